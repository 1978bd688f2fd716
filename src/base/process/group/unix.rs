//! Process groups on Unix, and the signal handler that kills them when we are told to stop.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

const MAX_RUNNING: usize = 32;
const FREE_SLOT: i32 = 0;
/// Shells report a death by signal as this plus the signal's number.
const SIGNAL_EXIT_BASE: i32 = 128;

/// The IDs of the running groups. They are atomics because a signal handler must not take a lock.
static RUNNING: [AtomicI32; MAX_RUNNING] = [const { AtomicI32::new(FREE_SLOT) }; MAX_RUNNING];

pub struct GroupHandle {
    id: i32,
}

pub fn spawn(mut command: Command) -> io::Result<(Child, GroupHandle)> {
    // With 0, the child leads a new group that has the child's ID.
    command.process_group(0);
    #[cfg(target_os = "linux")]
    // SAFETY: prctl is async-signal-safe and touches no memory of the forked process.
    unsafe {
        command.pre_exec(|| {
            // The child dies even if we get SIGKILL, which no handler sees.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    let child = command.spawn()?;
    let id = child.id().cast_signed();
    replace_in_running(FREE_SLOT, id);
    Ok((child, GroupHandle { id }))
}

impl GroupHandle {
    pub fn kill(&self) {
        kill_group(self.id);
    }
}

impl Drop for GroupHandle {
    fn drop(&mut self) {
        replace_in_running(self.id, FREE_SLOT);
    }
}

/// Writes `new` into the first slot that holds `old`, if any does.
fn replace_in_running(old: i32, new: i32) {
    for slot in &RUNNING {
        if slot.compare_exchange(old, new, SeqCst, SeqCst).is_ok() {
            return;
        }
    }
}

fn kill_group(id: i32) {
    // SAFETY: killpg is async-signal-safe, and the id names a group that we made.
    unsafe { libc::killpg(id, libc::SIGKILL) };
}

/// Makes SIGINT and SIGTERM kill our children and then end this process. A container's first
/// process would otherwise ignore both. No files are cleaned up, since the next run does that.
pub fn end_children_on_signals() {
    let handler = handle_signal as *const () as libc::sighandler_t;
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler makes only async-signal-safe calls.
        unsafe { libc::signal(signal, handler) };
    }
}

extern "C" fn handle_signal(signal: i32) {
    for slot in &RUNNING {
        let id = slot.load(SeqCst);
        if id != FREE_SLOT {
            kill_group(id);
        }
    }
    // SAFETY: _exit is async-signal-safe.
    unsafe { libc::_exit(SIGNAL_EXIT_BASE + signal) }
}
