//! GitHub's own cache client, and Azurite, the emulator of Azure Blob Storage.
//!
//! The end-to-end suite checks compatibility with both. The client is also a benchmark baseline.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::background::{BackgroundServer, free_port};
use crate::files::{cached_dir, write};
use crate::shell::Run;
use crate::{apt, cmd, tools};

/// The name and key of a made-up storage account. official_cache.mjs has the same ones.
const AZURITE_ACCOUNT: &str = "test:dGVzdA==";

/// Installs the client and Azurite if need be, and returns their folder.
pub fn install() -> Result<PathBuf> {
    apt::install(&["zstd"])?;
    let dir = cached_dir("official-cache", |dir| {
        write(&dir.join("package.json"), "{}")?;
        cmd!("npm", "install")
            .args(["--ignore-scripts", "--no-audit", "--no-fund"])
            .args(["@actions/cache@6", "azurite@3"])
            .env("PATH", tools::search_path()?)
            .current_dir(dir)
            .run_quietly()
    })?;
    write(&dir.join("client.mjs"), include_str!("official_cache.mjs"))?;
    Ok(dir)
}

/// A command that runs the client. official_cache.mjs describes the arguments.
pub fn client(arguments: &[&str]) -> Result<Command> {
    let mut client = node("client.mjs")?;
    client.args(arguments);
    Ok(client)
}

fn node(script: &str) -> Result<Command> {
    let node = tools::bin_dir()?.join("node");
    Ok(cmd!(node, install()?.join(script)))
}

/// A running Azurite, with one container.
pub struct Azurite {
    /// A signed URL with `{}` in place of a blob's name.
    pub blob_url_template: String,
    _server: BackgroundServer,
}

impl Azurite {
    pub fn start() -> Result<Self> {
        let port = free_port()?;
        let mut azurite = node("node_modules/azurite/dist/src/blob/main.js")?;
        azurite
            .args(["--blobHost", "127.0.0.1"])
            .args(["--blobPort", &port.to_string()])
            .arg("--inMemoryPersistence")
            .arg("--disableTelemetry")
            .arg("--skipApiVersionCheck")
            .env("AZURITE_ACCOUNTS", AZURITE_ACCOUNT)
            .stdout(Stdio::null());
        let server = BackgroundServer::start(&mut azurite, port)?;
        let container_url = client(&["sign", &port.to_string()])?.read_stdout()?;
        Ok(Self {
            blob_url_template: container_url.trim().replacen('?', "/{}?", 1),
            _server: server,
        })
    }
}
