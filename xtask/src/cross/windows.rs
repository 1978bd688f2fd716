//! MinGW to build for Windows, and a Wine prefix to run the result.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{WINDOWS, target_variable};
use crate::files::{cached_dir, write};
use crate::shell::Run;
use crate::{apt, cmd};

/// Rust's standard library imports `ProcessPrng`, from a DLL that Wine 8 lacks.
const PROCESS_PRNG: &str = "\
#include <windows.h>
#include <bcrypt.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *buffer, SIZE_T length) {
    return BCryptGenRandom(NULL, buffer, (ULONG)length, BCRYPT_USE_SYSTEM_PREFERRED_RNG) == 0;
}
";

pub fn configure(cargo: &mut Command) -> Result<()> {
    use_prefix(cargo, &prefix()?);
    cargo.env(target_variable(WINDOWS, "runner"), "wine");
    Ok(())
}

pub fn use_prefix<'a>(command: &'a mut Command, prefix: &Path) -> &'a mut Command {
    // Without the overrides, Wine offers to download Mono and Gecko.
    command
        .env("WINEPREFIX", prefix)
        .env("WINEDEBUG", "-all")
        .env("WINEDLLOVERRIDES", "mscoree=;mshtml=")
}

/// Installs MinGW and Wine if need be, and returns the Wine prefix.
pub fn prefix() -> Result<PathBuf> {
    apt::install(&["gcc-mingw-w64-x86-64-win32", "wine", "wine64"])?;
    cached_dir("wine", |prefix| {
        use_prefix(&mut cmd!("wineboot", "--init"), prefix).run_quietly()?;
        use_prefix(&mut cmd!("wine", "winecfg", "-v", "win10"), prefix).run_quietly()?;
        add_process_prng(prefix)
    })
}

fn add_process_prng(prefix: &Path) -> Result<()> {
    let dll = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
    if dll.exists() {
        return Ok(());
    }
    let source = prefix.join("process_prng.c");
    write(&source, PROCESS_PRNG)?;
    cmd!("x86_64-w64-mingw32-gcc", "-shared", "-o", dll, source)
        .arg("-lbcrypt")
        .run()
}
