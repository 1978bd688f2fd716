//! A child process and its descendants, which end together and never outlive this process.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use process_wrap::std::{self as wrap, ChildWrapper, CommandWrap};

const MAX_RUNNING: usize = 32;
const FREE_SLOT: u32 = 0;

/// The IDs of the running groups. They are atomics because a signal handler must not take a lock.
static RUNNING: [AtomicU32; MAX_RUNNING] = [const { AtomicU32::new(FREE_SLOT) }; MAX_RUNNING];

pub struct ProcessGroup {
    leader: Box<dyn ChildWrapper>,
}

impl ProcessGroup {
    pub fn spawn(command: Command) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        let command = ending_with_us(command, rustix::process::Signal::KILL);
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(wrap::ProcessGroup::leader());
        // The child dies even if we are killed outright, which no handler sees.
        #[cfg(windows)]
        command.wrap(wrap::KillOnDrop).wrap(wrap::JobObject);

        let leader = command.spawn()?;
        replace_in_running(FREE_SLOT, leader.id());
        Ok(Self { leader })
    }

    /// The exit status of the process that was spawned, if it has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.leader.inner_mut().try_wait()
    }

    pub fn kill(&mut self) {
        let _ = self.leader.start_kill();
        // This waits only if the kill was allowed. With sudo it is not, and a wait might never end.
        let _ = self.leader.inner_mut().kill();
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        replace_in_running(self.leader.id(), FREE_SLOT);
    }
}

/// The child gets `signal` when the thread that starts it ends, even by a kill that no handler
/// sees. process-wrap's own way to do this does not compile for musl.
#[cfg(target_os = "linux")]
pub fn ending_with_us(mut command: Command, signal: rustix::process::Signal) -> Command {
    use std::os::unix::process::CommandExt;

    use rustix::process::{getpid, getppid, set_parent_process_death_signal};

    let us = getpid();
    let watch_us = move || {
        set_parent_process_death_signal(Some(signal))?;
        if getppid() != Some(us) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        Ok(())
    };
    // SAFETY: it makes only system calls.
    unsafe { command.pre_exec(watch_us) };
    command
}

/// Writes `new` into the first slot that holds `old`, if any does.
fn replace_in_running(old: u32, new: u32) {
    for slot in &RUNNING {
        if slot.compare_exchange(old, new, SeqCst, SeqCst).is_ok() {
            return;
        }
    }
}

/// Makes SIGINT and SIGTERM kill our children and then end this process. A container's first
/// process would otherwise ignore both. No files are cleaned up, since the next run does that.
pub fn end_children_on_signals() {
    #[cfg(unix)]
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler makes only async-signal-safe calls.
        unsafe { libc::signal(signal, handle_signal as *const () as libc::sighandler_t) };
    }
}

#[cfg(unix)]
extern "C" fn handle_signal(signal: i32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    /// Shells report a death by signal as this plus the signal's number.
    const SIGNAL_EXIT_BASE: i32 = 128;

    for slot in &RUNNING {
        if let Some(group) = Pid::from_raw(slot.load(SeqCst).cast_signed()) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
    // SAFETY: _exit is async-signal-safe.
    unsafe { libc::_exit(SIGNAL_EXIT_BASE + signal) }
}
