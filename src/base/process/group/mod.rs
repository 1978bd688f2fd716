//! A child process and its descendants, which end together and never outlive this process.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;
use std::process::{Child, Command, ExitStatus};

pub use self::system::end_children_on_signals;
#[cfg(unix)]
use self::unix as system;
#[cfg(windows)]
use self::windows as system;

pub struct ProcessGroup {
    leader: Child,
    handle: system::GroupHandle,
}

impl ProcessGroup {
    pub fn spawn(command: Command) -> io::Result<Self> {
        let (leader, handle) = system::spawn(command)?;
        Ok(Self { leader, handle })
    }

    /// The exit status of the process that was spawned, if it has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.leader.try_wait()
    }

    pub fn kill(&mut self) {
        self.handle.kill();
        // We may not be allowed to kill it, as with sudo, and then a wait could last for ever.
        if self.leader.kill().is_ok() {
            let _ = self.leader.wait();
        }
    }
}
