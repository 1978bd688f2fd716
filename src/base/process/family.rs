//! A child process and its descendants, which end together and never outlive this process.

use std::io;
use std::process::{Child, Command};

pub use self::system::end_children_on_signals;

pub struct Family {
    pub child: Child,
    group: system::Group,
}

impl Family {
    pub fn spawn(command: Command) -> io::Result<Self> {
        system::spawn(command).map(|(child, group)| Self { child, group })
    }

    pub fn kill(&mut self) {
        self.group.kill();
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[cfg(unix)]
mod system {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command};
    use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

    /// The process groups that are running. A signal handler can read these but take no lock.
    static RUNNING: [AtomicI32; 32] = [const { AtomicI32::new(0) }; 32];

    pub struct Group(i32);

    pub fn spawn(mut command: Command) -> io::Result<(Child, Group)> {
        command.process_group(0);
        #[cfg(target_os = "linux")]
        // SAFETY: prctl is async-signal-safe and touches no memory of the forked process.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
        let child = command.spawn()?;
        let id = child.id().cast_signed();
        exchange(0, id);
        Ok((child, Group(id)))
    }

    fn exchange(old: i32, new: i32) {
        let _ = RUNNING
            .iter()
            .any(|slot| slot.compare_exchange(old, new, SeqCst, SeqCst).is_ok());
    }

    fn kill_group(id: i32) {
        // SAFETY: killpg is async-signal-safe, and the id names a group that we made.
        unsafe { libc::killpg(id, libc::SIGKILL) };
    }

    impl Group {
        pub fn kill(&self) {
            kill_group(self.0);
        }
    }

    impl Drop for Group {
        fn drop(&mut self) {
            exchange(self.0, 0);
        }
    }

    /// Nothing needs cleaning up after a signal, since the next run undoes unfinished work. The
    /// handler is there for the children, and for a container's first process, which has no default.
    pub fn end_children_on_signals() {
        extern "C" fn handle(signal: i32) {
            RUNNING
                .iter()
                .map(|slot| slot.load(SeqCst))
                .filter(|id| *id != 0)
                .for_each(kill_group);
            // SAFETY: _exit is async-signal-safe.
            unsafe { libc::_exit(128 + signal) }
        }
        for signal in [libc::SIGINT, libc::SIGTERM] {
            // SAFETY: the handler makes only async-signal-safe calls.
            unsafe { libc::signal(signal, handle as *const () as libc::sighandler_t) };
        }
    }
}

#[cfg(windows)]
mod system {
    use std::io;
    use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
    use std::process::{Child, Command};

    use windows_sys::Win32::System::JobObjects as jobs;

    /// A job object that kills its processes when its last handle closes, however we end.
    pub struct Group(OwnedHandle);

    pub fn spawn(mut command: Command) -> io::Result<(Child, Group)> {
        // SAFETY: both arguments may be null.
        let job = unsafe { jobs::CreateJobObjectW(std::ptr::null(), std::ptr::null()) };
        if job.is_null() {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the handle is valid, and nothing else owns it.
        let group = Group(unsafe { OwnedHandle::from_raw_handle(job) });
        let mut limits = jobs::JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = jobs::JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let child = command.spawn()?;
        // SAFETY: both handles are open, and the size is that of the structure.
        unsafe {
            let (class, size) = (
                jobs::JobObjectExtendedLimitInformation,
                size_of_val(&limits) as u32,
            );
            jobs::SetInformationJobObject(job, class, (&raw const limits).cast(), size);
            jobs::AssignProcessToJobObject(job, child.as_raw_handle());
        }
        Ok((child, group))
    }

    impl Group {
        pub fn kill(&self) {
            // SAFETY: the handle is open.
            unsafe { jobs::TerminateJobObject(self.0.as_raw_handle(), 1) };
        }
    }

    /// The job objects see to it.
    pub fn end_children_on_signals() {}
}
