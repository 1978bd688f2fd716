//! Kills commands in the middle of their work, and checks that they leave nothing broken.
//!
//! KILL_ROUNDS sets how many kills must land in each test; `cargo xtask full` asks for 200.

use std::fs;
use std::path::Path;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::cache_service::CacheService;

use crate::sandbox::*;

const WANTED: &str = "13.0.99 --components curand";
const HEADER_COUNT: u64 = 60;
const HEADER_SIZE: usize = 20_000;

const DEFAULT_KILLS: u32 = 6;
/// A test fails if the kills have not landed after this many rounds for each.
const MOST_ROUNDS_PER_KILL: u32 = 20;
/// Short, since a prune's work takes only milliseconds.
const POLL_INTERVAL: Duration = Duration::from_micros(100);

fn sandbox_with_many_files() -> Sandbox {
    let (sandbox, release) = Sandbox::with_cuda();
    let mut archive = Archive::new();
    for number in 0..HEADER_COUNT {
        archive = archive.file(&format!("include/{number}.h"), noise(HEADER_SIZE, number));
    }
    release.add("libcurand", "1", archive);
    sandbox
}

fn is_whole(toolkit: &Path) -> bool {
    (0..HEADER_COUNT).all(|number| {
        let header = fs::read(toolkit.join(format!("include/{number}.h")));
        header.is_ok_and(|bytes| bytes == noise(HEADER_SIZE, number))
    })
}

/// Whether the root has staging folders or store entries, but no toolkit.
///
/// An install or a restore starts with none of the three, and makes the toolkit last. A prune
/// starts with a toolkit, removes it first, and ends with none of the three. So for each of them,
/// this holds only once the work has begun and before it is done.
fn is_half_done(sandbox: &Sandbox) -> bool {
    let has_parts = !sandbox.listed("staging").is_empty() || !sandbox.listed("store").is_empty();
    has_parts && toolkits(sandbox).is_empty()
}

/// What is being deleted has a hidden name.
fn toolkits(sandbox: &Sandbox) -> Vec<String> {
    let mut names = sandbox.listed("toolkits");
    names.retain(|name| !name.starts_with('.'));
    names
}

/// A command that ends by itself must have succeeded.
fn has_ended(child: &mut Child) -> bool {
    let Some(status) = child.try_wait().unwrap() else {
        return false;
    };
    assert!(status.success(), "the command failed: {status}");
    true
}

/// Starts a command, and returns once its work shows on the disk or it has ended.
fn start_work(sandbox: &Sandbox, line: &str) -> Child {
    assert!(!is_half_done(sandbox), "the root is half done already");
    let mut command = sandbox.command(line);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    while !is_half_done(sandbox) && !has_ended(&mut child) {
        sleep(POLL_INTERVAL);
    }
    child
}

/// The time from the first sign of a command's work to its end.
fn measure_work(sandbox: &Sandbox, line: &str) -> Duration {
    let mut child = start_work(sandbox, line);
    let start = Instant::now();
    let status = child.wait().unwrap();
    assert!(status.success(), "the command failed: {status}");
    start.elapsed()
}

/// Kills a command `delay` after its work began. Returns whether that left the work half done.
fn kill_after(delay: Duration, sandbox: &Sandbox, line: &str) -> bool {
    let mut child = start_work(sandbox, line);
    sleep(delay);
    if has_ended(&mut child) {
        return false;
    }
    // On Windows, this fails if the command has just ended.
    let _ = child.kill();
    let was_killed = !child.wait().unwrap().success();
    was_killed && is_half_done(sandbox)
}

/// Runs `prepare` and then kills the command `line` at a seeded moment, until enough kills have
/// landed in the middle of its work. After every round, an install must succeed.
fn kill_repeatedly(sandbox: &mut Sandbox, line: &str, prepare: fn(&mut Sandbox)) {
    let wanted = match std::env::var("KILL_ROUNDS") {
        Ok(number) => number.parse().unwrap(),
        Err(_) => DEFAULT_KILLS,
    };
    prepare(sandbox);
    let usual_time = measure_work(sandbox, line);

    let mut random = fastrand::Rng::with_seed(7);
    let mut longest_delay = usual_time;
    let mut landed = 0;
    let mut round = 0;
    while landed < wanted {
        assert!(
            round < wanted * MOST_ROUNDS_PER_KILL,
            "only {landed} of {round} kills landed in the middle of `{line}`; {wanted} must"
        );
        round += 1;
        prepare(sandbox);
        if kill_after(longest_delay.mul_f64(random.f64()), sandbox, line) {
            landed += 1;
            longest_delay = usual_time;
        } else {
            // The kill came too late. The machine may have been busier during the measurement.
            longest_delay /= 2;
        }
        assert_recovers(sandbox, round);
    }
    assert_prune_leaves_nothing(sandbox);
}

fn assert_recovers(sandbox: &Sandbox, round: u32) {
    for name in toolkits(sandbox) {
        let toolkit = sandbox.path("root/toolkits").join(name);
        assert!(is_whole(&toolkit), "round {round} left half a toolkit");
    }
    let toolkit = sandbox.install(WANTED);
    assert!(is_whole(&toolkit), "round {round} broke the next install");
}

fn assert_prune_leaves_nothing(sandbox: &Sandbox) {
    sandbox.run("prune --max-size 0").ok();
    for folder in ["staging", "store", "toolkits"] {
        let left = sandbox.listed(folder);
        assert!(left.is_empty(), "{folder} still holds {left:?}");
    }
}

#[test]
fn an_install_can_be_killed() {
    let mut sandbox = sandbox_with_many_files();
    let _server = sandbox.serve();
    let install = format!("install {WANTED}");
    kill_repeatedly(&mut sandbox, &install, Sandbox::use_new_root);
}

#[test]
fn a_restore_can_be_killed() {
    let mut sandbox = sandbox_with_many_files();
    let service = CacheService::start();
    let is_v2 = true;
    for (name, value) in service.variables(is_v2) {
        sandbox.set(name, value);
    }
    sandbox.set("SETUP_CUDA_CACHE", "true");
    sandbox.install(WANTED);
    // From here on, only the cache has the package.
    fs::remove_dir_all(sandbox.path("mirror/compute/cuda/redist/libcurand")).unwrap();
    let install = format!("install {WANTED}");
    kill_repeatedly(&mut sandbox, &install, Sandbox::use_new_root);
}

#[test]
fn a_prune_can_be_killed() {
    let mut sandbox = sandbox_with_many_files();
    kill_repeatedly(&mut sandbox, "prune --max-size 0", |sandbox| {
        sandbox.install(WANTED);
    });
}

#[cfg(unix)]
#[test]
fn an_interrupt_ends_a_stalled_download() {
    let mut sandbox = sandbox_with_many_files();
    let server = sandbox.serve_with(|request, reply| {
        if request.path.contains("libcurand") {
            reply.stall_after(9000)
        } else {
            reply
        }
    });
    let mut command = sandbox.command(&format!("install {WANTED}"));
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while !requested(&server).contains("libcurand") {
        assert!(!has_ended(&mut child), "libcurand was never requested");
        sleep(Duration::from_millis(20));
    }
    interrupt(&mut child);

    let _working_server = sandbox.serve();
    sandbox.install(WANTED);
}

/// Sends SIGINT, and asserts that the child exits within two seconds.
#[cfg(unix)]
pub fn interrupt(child: &mut Child) {
    const INTERRUPTED: i32 = 130;
    let mut kill = std::process::Command::new("/bin/sh");
    kill.args(["-c", &format!("kill -INT {}", child.id())]);
    assert!(kill.status().unwrap().success());

    for _ in 0..100 {
        sleep(Duration::from_millis(20));
        if let Some(status) = child.try_wait().unwrap() {
            assert_eq!(status.code(), Some(INTERRUPTED));
            return;
        }
    }
    panic!("the command still runs two seconds after SIGINT");
}

/// Fails if the stand-in's child is still alive, which it shows by appending to a file.
pub fn assert_no_survivor(sandbox: &Sandbox) {
    const PAUSE: Duration = Duration::from_millis(400);
    let heartbeats = sandbox.path("calls.beats");
    sleep(PAUSE);
    let before = read(&heartbeats).len();
    sleep(PAUSE);
    let after = read(&heartbeats).len();
    assert_eq!(before, after, "the stand-in's child is still running");
}
