//! MinGW to build for Windows, and a Wine prefix to run the result.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{WINDOWS, target_variable};
use crate::files::{cached_dir, lock, write};
use crate::shell::Run;
use crate::{apt, cmd};

/// Debian's Wine has no preloader, so now and then a random heap address is one that Windows needs,
/// and that process fails to start. `setarch -R` turns the randomness off.
pub const WINE: [&str; 3] = ["setarch", "-R", "wine"];

/// Rust's standard library imports `ProcessPrng`, from a DLL that Wine 8 lacks.
const PROCESS_PRNG: &str = "\
#include <windows.h>
#include <bcrypt.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *buffer, SIZE_T length) {
    return BCryptGenRandom(NULL, buffer, (ULONG)length, BCRYPT_USE_SYSTEM_PREFERRED_RNG) == 0;
}
";

const SDK_REGISTRY_VALUES: [(&str, &str); 2] = [
    (
        r"HKLM\SOFTWARE\Wow6432Node\Microsoft\Windows Kits\Installed Roots",
        "KitsRoot10",
    ),
    (
        r"HKLM\SOFTWARE\Wow6432Node\Microsoft\Microsoft SDKs\Windows\v10.0",
        "InstallationFolder",
    ),
];
const SDK_FOLDERS: [&str; 4] = [
    "bin/10.0.26100.0/x64",
    "include/10.0.26100.0/ucrt",
    "include/10.0.26100.0/um",
    "lib/10.0.26100.0/ucrt/x64",
];

pub fn configure(cargo: &mut Command) -> Result<()> {
    use_prefix(cargo, &prefix()?);
    cargo.env(target_variable(WINDOWS, "runner"), WINE.join(" "));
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
    let prefix = cached_dir("wine", |prefix| {
        use_prefix(&mut cmd!("wineboot", "--init"), prefix).run_quietly()?;
        use_prefix(&mut cmd!("wine", "winecfg", "-v", "win10"), prefix).run_quietly()?;
        add_process_prng(prefix)
    })?;
    add_windows_sdk(&prefix)?;
    Ok(prefix)
}

/// A Windows SDK with no content. It is found through the registry, which all tests share, so it
/// is registered here and no test changes it.
fn add_windows_sdk(prefix: &Path) -> Result<()> {
    let _lock = lock("wine")?;
    let sdk = prefix.join("drive_c/Windows Kits/10");
    let last_file = sdk.join("lib/10.0.26100.0/um/x64/kernel32.lib");
    if last_file.exists() {
        return Ok(());
    }
    for (key, name) in SDK_REGISTRY_VALUES {
        let mut reg = cmd!("wine", "reg", "add", key, "/f", "/v", name);
        use_prefix(reg.args(["/d", r"C:\Windows Kits\10\"]), prefix).run_quietly()?;
    }
    // Wine saves the registry when its server ends, and a scenario starts a server of its own.
    use_prefix(&mut cmd!("wineserver", "--wait"), prefix).run_quietly()?;
    for folder in SDK_FOLDERS {
        std::fs::create_dir_all(sdk.join(folder))?;
    }
    write(&last_file, "")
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
