//! On Linux, nvcc replaces the launcher wherever that is possible.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, Command, ExitStatus};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, mem};

static CALLER_IGNORES_SIGPIPE: AtomicBool = AtomicBool::new(false);

/// Rust changes SIGPIPE before `main`, so the caller's choice is noted before that.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = note_sigpipe;

extern "C" fn note_sigpipe() {
    // SAFETY: no thread exists yet, and Rust is about to ignore the signal anyway.
    let earlier = unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    CALLER_IGNORES_SIGPIPE.store(earlier == libc::SIG_IGN, Relaxed);
}

fn restore_sigpipe(nvcc: &mut Command) {
    let restore = || {
        if CALLER_IGNORES_SIGPIPE.load(Relaxed) {
            // SAFETY: ignoring a signal installs no handler.
            unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        }
        Ok(())
    };
    // SAFETY: `signal` is async-signal-safe.
    unsafe { nvcc.pre_exec(restore) };
}

pub fn run(mut nvcc: Command) -> io::Error {
    restore_sigpipe(&mut nvcc);
    nvcc.exec()
}

/// Whatever signal ends the launcher, nvcc then gets SIGTERM, on which it removes its files.
pub fn spawn(mut nvcc: Command) -> io::Result<(Child, impl FnOnce() -> u64)> {
    restore_sigpipe(&mut nvcc);
    #[cfg(target_os = "linux")]
    let mut nvcc = crate::base::process::ending_with_us(nvcc, rustix::process::Signal::TERM);
    Ok((nvcc.spawn()?, peak_memory))
}

fn peak_memory() -> u64 {
    // SAFETY: zeros are a valid `rusage`, which the call then fills.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    u64::try_from(usage.ru_maxrss).unwrap_or(0) * 1024
}

pub fn exit_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // SAFETY: the default action ends this process.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    process::exit(status.code().unwrap_or(1))
}
