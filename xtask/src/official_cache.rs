//! GitHub's own cache client and Azure's blob emulator, as peers and as a baseline.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::shell::{Background, Run, kept, write};
use crate::{apt, cmd, tools};

pub fn prepare() -> Result<PathBuf> {
    apt::install(&["zstd"])?;
    let dir = kept("official-cache", |dir| {
        write(&dir.join("package.json"), "{}")?;
        let mut npm = cmd!(
            "npm",
            "install",
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            "@actions/cache@6",
            "azurite@3"
        );
        npm.env("PATH", tools::path()?)
            .current_dir(dir)
            .text()
            .map(drop)
    })?;
    write(&dir.join("client.mjs"), include_str!("official_cache.mjs"))?;
    Ok(dir)
}

/// The client, with these arguments: see official_cache.mjs.
pub fn client(arguments: &[&str]) -> Result<Command> {
    let mut client = cmd!(tools::bin()?.join("node"), prepare()?.join("client.mjs"));
    client.args(arguments);
    Ok(client)
}

/// Starts Azurite, and returns it with a signed URL that has `{}` for a blob's name.
pub fn azurite() -> Result<(Background, String)> {
    let port = crate::shell::free_port()?.to_string();
    let mut azurite = cmd!(
        tools::bin()?.join("node"),
        prepare()?.join("node_modules/azurite/dist/src/blob/main.js")
    );
    azurite.args([
        "--blobHost",
        "127.0.0.1",
        "--blobPort",
        &port,
        "--inMemoryPersistence",
        "--disableTelemetry",
        "--skipApiVersionCheck",
    ]);
    let server = Background::listening(
        azurite
            .env("AZURITE_ACCOUNTS", "test:dGVzdA==")
            .stdout(Stdio::null()),
        &port,
    )?;
    Ok((
        server,
        client(&["sign", &port])?
            .text()?
            .trim()
            .replacen('?', "/{}?", 1),
    ))
}
