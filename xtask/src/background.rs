//! Third-party servers, run as child processes on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::shell::describe;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A server that is killed when this is dropped.
pub struct BackgroundServer(Child);

impl BackgroundServer {
    /// Starts the server, and waits until it accepts connections on `port`.
    pub fn start(command: &mut Command, port: u16) -> Result<Self> {
        let child = command.spawn().with_context(|| describe(command))?;
        let mut server = Self(child);
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            let is_running = server.0.try_wait()?.is_none();
            ensure!(is_running, "{} ended", describe(command));
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(server)
    }
}

impl Drop for BackgroundServer {
    fn drop(&mut self) {
        if self.0.kill().is_ok() {
            let _ = self.0.wait();
        }
    }
}

pub fn free_port() -> Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    Ok(listener.local_addr()?.port())
}
