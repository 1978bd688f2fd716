//! Kills at seeded moments. KILL_ROUNDS sets how many; `cargo xtask full` asks for 200.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use testkit::cache_service::CacheService;

use crate::sandbox::*;

const WANTED: &str = "13.0.99 --components curand";
const HEADERS: u64 = 60;

fn with_many_files() -> Sandbox {
    let (sandbox, release) = Sandbox::with_cuda();
    release.add(
        "libcurand",
        "1",
        (0..HEADERS).fold(Archive::new(), |all, n| {
            all.file(&format!("include/{n}.h"), noise(20_000, n))
        }),
    );
    sandbox
}

/// Kills `command` at random moments within the time that it takes, each time after `prepare`.
fn kill_repeatedly(
    sandbox: &mut Sandbox,
    command: impl Fn(&Sandbox) -> Command,
    prepare: impl Fn(&mut Sandbox),
) {
    let rounds = std::env::var("KILL_ROUNDS").map_or(6, |rounds| rounds.parse().unwrap());
    let is_whole = |toolkit: &std::path::Path| {
        (0..HEADERS).all(|n| {
            std::fs::read(toolkit.join(format!("include/{n}.h")))
                .is_ok_and(|bytes| bytes == noise(20_000, n))
        })
    };
    prepare(sandbox);
    let start = Instant::now();
    Run::from(command(sandbox).output().unwrap()).ok();
    let (usual, mut random, mut interrupted) = (start.elapsed(), fastrand::Rng::with_seed(7), 0);
    for round in 0..rounds {
        prepare(sandbox);
        let mut child = command(sandbox)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(usual.mul_f64(if round == 0 { 0.0 } else { random.f64() }));
        let _ = child.kill();
        interrupted += usize::from(!child.wait().unwrap().success());
        for toolkit in sandbox.listed("toolkits") {
            assert!(
                is_whole(&sandbox.path("root/toolkits").join(toolkit)),
                "round {round} left half a toolkit"
            );
        }
        assert!(is_whole(&sandbox.install(WANTED)), "round {round}");
    }
    assert!(interrupted > 0);
    sandbox.run("prune --max-size 0").ok();
    assert!(
        ["staging", "store", "toolkits"]
            .iter()
            .all(|folder| sandbox.listed(folder).is_empty())
    );
}

#[test]
fn an_install_can_be_killed() {
    let mut sandbox = with_many_files();
    let _server = sandbox.serve();
    kill_repeatedly(
        &mut sandbox,
        |sandbox| sandbox.command(&format!("install {WANTED}")),
        Sandbox::use_new_root,
    );
}

#[test]
fn a_restore_can_be_killed() {
    let (mut sandbox, service) = (with_many_files(), CacheService::start());
    service
        .variables(true)
        .into_iter()
        .for_each(|(name, value)| _ = sandbox.set(name, value));
    sandbox.set("SETUP_CUDA_CACHE", "true").install(WANTED);
    std::fs::remove_dir_all(sandbox.mirror.0.join("compute/cuda/redist/libcurand")).unwrap();
    kill_repeatedly(
        &mut sandbox,
        |sandbox| sandbox.command(&format!("install {WANTED}")),
        Sandbox::use_new_root,
    );
}

#[test]
fn a_prune_can_be_killed() {
    kill_repeatedly(
        &mut with_many_files(),
        |sandbox| sandbox.command("prune --max-size 0"),
        |sandbox| drop(sandbox.install(WANTED)),
    );
}

#[cfg(unix)]
#[test]
fn an_interrupt_ends_a_stalled_download() {
    let mut sandbox = with_many_files();
    let server = sandbox.serve_with(|request, reply| {
        if request.path.contains("libcurand") {
            reply.stall_after(9000)
        } else {
            reply
        }
    });
    let mut child = sandbox
        .command(&format!("install {WANTED}"))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while !requested(&server).contains("libcurand") {
        std::thread::sleep(Duration::from_millis(20));
    }
    interrupt(&mut child);
    let _honest = sandbox.serve();
    sandbox.install(WANTED);
}

/// Sends SIGINT, and allows the two seconds that are promised.
#[cfg(unix)]
pub fn interrupt(child: &mut std::process::Child) {
    assert!(
        Command::new("/bin/sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    let pause = |()| std::thread::sleep(Duration::from_millis(20));
    let status = std::iter::repeat_n((), 100)
        .map(pause)
        .find_map(|()| child.try_wait().unwrap());
    assert_eq!(status.and_then(|status| status.code()), Some(130));
}

/// Fails if the stand-in's child still beats.
pub fn assert_no_survivor(sandbox: &Sandbox) {
    let beats = || {
        std::thread::sleep(Duration::from_millis(400));
        read(sandbox.path("calls.beats")).len()
    };
    assert_eq!(beats(), beats());
}
