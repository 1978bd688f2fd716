//! Runs NVIDIA's nvcc in the launcher's place, with the same streams, signals and exit status.
//!
//! `run` returns only if nvcc cannot start. A call that is to be measured or stored uses `spawn`,
//! and ends with `exit_like`. `spawn` also returns a way to ask for the peak memory of the call's
//! largest process.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::Instant;

pub use self::system::{exit_like, run};
use crate::compiler_cache::{Cost, Diagnostics};

pub struct Compile {
    pub status: ExitStatus,
    pub cost: Cost,
    /// `None` if they were not asked for, or are not whole.
    pub diagnostics: Option<Diagnostics>,
}

pub fn measure(nvcc: Command) -> io::Result<Compile> {
    let start = Instant::now();
    finish(system::spawn(nvcc)?, start, None)
}

/// What nvcc prints is passed on as it comes, and also kept.
pub fn measure_and_keep(mut nvcc: Command) -> io::Result<Compile> {
    let start = Instant::now();
    let (stdout, to_stdout) = io::pipe()?;
    let (stderr, to_stderr) = io::pipe()?;
    nvcc.stdout(Stdio::from(to_stdout)).stderr(to_stderr);
    // The thread comes first, so that nothing has run if there can be none.
    let reader = thread::Builder::new().spawn(|| pass_on(stdout, io::stdout()))?;
    let running = system::spawn(nvcc)?;
    let stderr = pass_on(stderr, io::stderr());
    let both = reader.join().ok().flatten().zip(stderr);
    let diagnostics = both.map(|(stdout, stderr)| Diagnostics { stdout, stderr });
    finish(running, start, diagnostics)
}

fn finish(
    (mut child, peak_memory): (Child, impl FnOnce() -> u64),
    start: Instant,
    diagnostics: Option<Diagnostics>,
) -> io::Result<Compile> {
    let status = child.wait()?;
    let cost = Cost {
        seconds: start.elapsed().as_secs_f64(),
        peak_memory: peak_memory(),
    };
    Ok(Compile {
        status,
        cost,
        diagnostics,
    })
}

/// Returns all that it read, unless that is too much to store.
fn pass_on(mut from: impl Read, mut to: impl Write) -> Option<Vec<u8>> {
    let mut kept = Some(Vec::new());
    let mut buffer = [0; 8192];
    loop {
        let piece = match from.read(&mut buffer) {
            Ok(0) => return kept,
            Ok(length) => &buffer[..length],
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            Err(_) => return None,
        };
        let _ = to.write_all(piece).and_then(|()| to.flush());
        kept = kept.filter(|kept| (kept.len() + piece.len()) as u64 <= Diagnostics::LIMIT);
        if let Some(kept) = &mut kept {
            kept.extend_from_slice(piece);
        }
    }
}
