//! Runs NVIDIA's nvcc in the launcher's place, with the same streams, signals and exit status.

pub use self::system::run;

#[cfg(unix)]
mod system {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::Command;
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Relaxed;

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

    /// Returns only if nvcc cannot start. It will take `name` for its own path.
    pub fn run(mut nvcc: Command, name: &Path) -> io::Error {
        if CALLER_IGNORES_SIGPIPE.load(Relaxed) {
            let ignore_again = || {
                // SAFETY: ignoring a signal installs no handler.
                unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
                Ok(())
            };
            // SAFETY: `signal` is async-signal-safe.
            unsafe { nvcc.pre_exec(ignore_again) };
        }
        nvcc.arg0(name).exec()
    }
}

#[cfg(windows)]
mod system {
    use std::os::windows::io::AsRawHandle;
    use std::path::Path;
    use std::process::{self, Child, Command};
    use std::{io, ptr};

    use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
    use windows_sys::Win32::System::JobObjects::{
        AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
        JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
        JobObjectExtendedLimitInformation, SetInformationJobObject,
    };

    /// Returns only if nvcc cannot start.
    pub fn run(mut nvcc: Command, _name: &Path) -> io::Error {
        // nvcc gets Ctrl-C from the console too, and its answer is the one to pass on.
        // SAFETY: the handler does nothing.
        unsafe { SetConsoleCtrlHandler(Some(keep_waiting), 1) };
        let status = nvcc.spawn().and_then(|mut child| {
            end_with_this_process(&child);
            child.wait()
        });
        match status {
            Ok(status) => process::exit(status.code().unwrap_or(1)),
            Err(cause) => cause,
        }
    }

    extern "system" fn keep_waiting(_event: u32) -> i32 {
        1
    }

    /// Its own children stay out of the job: mspdbsrv.exe serves other compiles, and must live on.
    fn end_with_this_process(child: &Child) {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
        // SAFETY: `limits` has the type and size that its class requires. A call that fails leaves
        // nvcc running on its own, and the job's handle is closed by our exit.
        unsafe {
            let job = CreateJobObjectW(ptr::null(), ptr::null());
            SetInformationJobObject(
                job,
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            );
            AssignProcessToJobObject(job, child.as_raw_handle());
        }
    }
}
