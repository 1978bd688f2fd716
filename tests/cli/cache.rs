use serde_json::json;
use testkit::cache_service::{CacheService, SIGNATURE, State, TOKEN};

use crate::sandbox::*;

struct Jobs {
    sandbox: Sandbox,
    service: CacheService,
    origin: Server,
    run_id: u32,
}

/// The log of a job's main and post steps, and what it did.
struct Job {
    log: String,
    hit: bool,
    downloaded: String,
}

impl Jobs {
    fn new(v2: bool, curand_size: usize) -> Self {
        let ((mut sandbox, release), service) = (Sandbox::with_cuda(), CacheService::start());
        let curand = Archive::new()
            .file("top/include/curand.h", noise(curand_size, 5))
            .link("top/include/alias.h", "curand.h");
        release.add_bytes("libcurand", "1", &curand.pack(Format::Tar));
        service
            .variables(v2)
            .into_iter()
            .for_each(|(name, value)| _ = sandbox.set(name, value));
        sandbox
            .set("RUNNER_ENVIRONMENT", "github-hosted")
            .set("SETUP_CUDA_TIMEOUT", 3);
        Self {
            origin: sandbox.serve(),
            sandbox,
            service,
            run_id: 0,
        }
    }

    fn start(&mut self, components: &str) -> Step {
        self.run_id += 1;
        self.sandbox
            .set("GITHUB_RUN_ID", self.run_id)
            .use_new_root();
        let _ = std::fs::remove_file(self.sandbox.path("temp/setup-cuda-cache-budget"));
        self.sandbox.action(
            "main",
            &[("cuda-version", "13.0.99"), ("components", components)],
        )
    }

    fn finish(&self, step: Step) -> Job {
        let post = self.sandbox.post(&step).all();
        let log = step.run.ok().all() + &post;
        assert!(
            !log.contains(TOKEN) && !log.contains(SIGNATURE) && !log.contains("/blob/"),
            "{log}"
        );
        let downloaded = requested(&self.origin)
            .replace("redistrib_13.0.99.json", "")
            .trim()
            .to_owned();
        Job {
            log,
            hit: step.outputs["cache-hit"] == "true",
            downloaded,
        }
    }

    fn run(&mut self, components: &str) -> Job {
        let step = self.start(components);
        self.finish(step)
    }
}

impl Job {
    #[track_caller]
    fn complained_once(&self, start: &str) {
        assert_eq!(
            self.log
                .lines()
                .filter(|line| line.starts_with(start))
                .count(),
            1,
            "{}",
            self.log
        );
    }
}

fn is_lookup(request: &Request) -> bool {
    request.path.ends_with("DownloadURL")
}

#[test]
fn both_protocols_save_in_the_post_step_and_restore_package_by_package() {
    for v2 in [true, false] {
        let mut jobs = Jobs::new(v2, 9_000_000);
        let step = jobs.start("curand");
        assert!(jobs.service.state().entries.is_empty());
        assert!(!jobs.finish(step).hit);
        assert_eq!(jobs.service.saved_keys().len(), 3);
        assert_eq!(
            jobs.service
                .server
                .take_requests()
                .iter()
                .any(|request| request.path.starts_with("/twirp")),
            v2
        );

        let step = jobs.start("curand");
        let header = std::path::Path::new(&step.outputs["cuda-path"]).join(if cfg!(unix) {
            "include/alias.h"
        } else {
            "include/curand.h"
        });
        assert!(std::fs::read(header).unwrap() == noise(9_000_000, 5));
        let full = jobs.finish(step);
        assert!(full.hit && full.downloaded.is_empty(), "{}", full.log);
        assert_eq!(
            (
                jobs.run("cublas").downloaded,
                jobs.service.saved_keys().len()
            ),
            ("libcublas".into(), 4)
        );
    }
}

#[test]
fn enterprise_server_speaks_v1_whatever_the_flag_says() {
    let mut jobs = Jobs::new(true, 10);
    jobs.sandbox
        .set("GITHUB_SERVER_URL", "https://git.example.test");
    jobs.run("");
    assert!(
        jobs.run("").hit
            && !jobs
                .service
                .server
                .take_requests()
                .iter()
                .any(|request| request.path.starts_with("/twirp"))
    );
}

#[test]
fn the_input_and_the_runner_decide_what_is_read_and_written() {
    for (variable, value, reads, writes) in [
        ("SETUP_CUDA_CACHE", "false", false, false),
        ("SETUP_CUDA_CACHE", "restore-only", true, false),
        ("RUNNER_ENVIRONMENT", "self-hosted", false, false),
        ("GITHUB_REF", "refs/tags/v1", false, false),
        ("GITHUB_EVENT_NAME", "release", false, false),
        ("ACTIONS_CACHE_MODE", "none", false, false),
        ("ACTIONS_CACHE_MODE", "read", true, false),
        ("ACTIONS_CACHE_MODE", "write-only", false, true),
    ] {
        let mut jobs = Jobs::new(true, 10);
        jobs.run("");
        jobs.sandbox.set(variable, value);
        let job = jobs.run("curand");
        assert_eq!(
            (
                job.downloaded == "libcurand",
                jobs.service.saved_keys().len() == 3
            ),
            (reads, writes),
            "{variable}={value}"
        );
    }
}

#[test]
fn with_the_cache_off_nothing_from_it_is_used() {
    let mut jobs = Jobs::new(true, 10);
    jobs.run("");
    assert!(jobs.run("").hit);
    for expected in ["cuda_cudart cuda_nvcc", ""] {
        jobs.sandbox.run("install 13.0.99 --cache false").ok();
        assert_eq!(requested(&jobs.origin), expected);
    }
}

#[test]
fn a_file_that_a_step_changed_is_never_saved() {
    for keep_time in [true, false] {
        let mut jobs = Jobs::new(true, 10);
        let step = jobs.start("curand");
        let key = jobs
            .sandbox
            .listed("store")
            .into_iter()
            .find(|key| key.starts_with("libcurand"))
            .unwrap();
        tamper(
            &jobs
                .sandbox
                .path(&format!("root/store/{key}/files/top/include/curand.h")),
            "0123456789",
            keep_time,
        );
        assert!(
            jobs.finish(step)
                .log
                .contains("Not saving libcurand: a later step changed")
        );
        assert_eq!(jobs.service.state().entries.len(), 2);
    }
}

#[test]
fn the_budget_goes_first_to_what_saves_most_time() {
    let mut jobs = Jobs::new(true, 40_000);
    let release = jobs.sandbox.mirror.release("cuda", "13.0.99", HOST);
    release.add(
        "libcublas",
        "1",
        Archive::new().file("include/a.h", [noise(40_000, 6), vec![0; 900_000]].concat()),
    );
    let step = jobs.start("curand cublas");
    write(jobs.sandbox.path("temp/setup-cuda-cache-budget"), "60000");
    assert!(
        jobs.finish(step)
            .log
            .contains("Not saving libcurand: over the budget")
    );
    assert_eq!(jobs.run("curand cublas").downloaded, "libcurand");
}

#[test]
fn a_failing_restore_costs_one_line() {
    type Fault = fn(&Request, &mut State) -> Option<Reply>;
    let faults: [Fault; 6] = [
        |request, _| is_lookup(request).then(|| Reply::new(429, "").header("retry-after", "60")),
        |request, _| is_lookup(request).then(|| Reply::new(503, "")),
        |request, _| is_lookup(request).then(|| Reply::new(200, "<html>")),
        |request, _| {
            is_lookup(request)
                .then(|| Reply::json(403, json!({ "msg": "cache read denied: ##[x]" })))
        },
        |request, _| is_lookup(request).then(Reply::silence),
        |request, state| (request.method == "GET").then(|| state.answer(request).stall_after(0)),
    ];
    for fault in faults {
        let mut jobs = Jobs::new(true, 10);
        jobs.run("");
        jobs.service.inject(fault);
        jobs.sandbox
            .set("SETUP_CUDA_TIMEOUT", 1)
            .set("SETUP_CUDA_CACHE", "restore-only");
        let job = jobs.run("");
        job.complained_once("Not restoring");
        assert_eq!(job.downloaded, "cuda_cudart cuda_nvcc");
    }
}

#[test]
fn a_corrupt_or_lost_entry_is_replaced_by_a_new_generation() {
    let spoilers: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes[30_000] ^= 1,
        |bytes| bytes.truncate(20_000),
        |bytes| bytes[20] ^= 1,
    ];
    for spoil in spoilers {
        let mut jobs = Jobs::new(true, 50_000);
        jobs.run("curand");
        let mut state = jobs.service.state();
        let entry = state
            .entries
            .iter_mut()
            .find(|entry| entry.key.contains("libcurand"))
            .unwrap();
        let mut bytes = entry.bytes.to_vec();
        spoil(&mut bytes);
        entry.bytes = bytes.into();
        drop(state);
        // Even within the run that saved it.
        jobs.run_id -= 1;
        let job = jobs.run("curand");
        job.complained_once("Not restoring libcurand");
        assert_eq!(job.downloaded, "libcurand");
        assert!(jobs.run("curand").hit);
    }
    let mut jobs = Jobs::new(true, 10);
    jobs.run("");
    jobs.service
        .inject(|request, _| (request.path == "/blob/0").then(|| Reply::new(404, "")));
    assert!(!jobs.run("").hit && jobs.run("").hit);
}

#[test]
fn another_key_or_another_packages_bytes_are_not_restored() {
    let mut jobs = Jobs::new(true, 10);
    jobs.run("");
    jobs.sandbox.set("SETUP_CUDA_CACHE", "restore-only");
    let mut state = jobs.service.state();
    state.entries[0].bytes = state.entries[1].bytes.clone();
    state.entries[1].key += "-of-someone-else";
    drop(state);
    let job = jobs.run("");
    assert!(
        job.log.contains("holds another package") && job.downloaded == "cuda_cudart cuda_nvcc",
        "{}",
        job.log
    );
}

#[test]
fn a_url_that_expires_in_mid_restore_is_renewed() {
    let mut jobs = Jobs::new(true, 9_000_000);
    jobs.run("-compiler -cudart curand");
    jobs.service.inject(|request, state| {
        state.url_generation |= u32::from(request.range().is_some_and(|(start, _)| start > 0));
        None
    });
    jobs.service.server.take_requests();
    assert!(jobs.run("-compiler -cudart curand").hit);
    assert_eq!(
        jobs.service
            .server
            .take_requests()
            .iter()
            .filter(|request| is_lookup(request))
            .count(),
        2
    );
}

#[test]
fn a_failing_save_costs_one_line_and_dooms_no_later_run() {
    let reserving = |status, body: serde_json::Value| ("CreateCacheEntry", status, body);
    for (step, status, body) in [
        reserving(409, json!({ "code": "already_exists" })),
        reserving(
            200,
            json!({ "ok": false, "message": "cache write denied: read-only token" }),
        ),
        reserving(403, json!({ "msg": "insufficient usage" })),
        reserving(429, json!({})),
        // These two abandon a reservation.
        ("/blob/0", 500, json!({})),
        ("FinalizeCacheEntryUpload", 200, json!({ "ok": false })),
    ] {
        let mut jobs = Jobs::new(true, 10);
        jobs.service.inject(move |request, _| {
            request
                .path
                .ends_with(step)
                .then(|| Reply::json(status, body.clone()))
        });
        jobs.run("").complained_once("Not saving");
        jobs.service.inject(|_, _| None);
        assert!(!jobs.run("").hit && jobs.run("").hit, "{step} {status}");
    }
}

#[test]
fn a_matrix_saves_each_package_once_and_a_lagging_finalize_is_retried() {
    let mut jobs = Jobs::new(true, 10);
    let mut lagged = false;
    // Lookups lag too, so the second job learns of the first only when it reserves.
    jobs.service.inject(move |request, _| {
        let lags = is_lookup(request)
            || request.path.ends_with("Upload") && !std::mem::replace(&mut lagged, true);
        lags.then(|| Reply::json(404, json!({ "code": "not_found" })))
    });
    jobs.run("");
    jobs.run_id -= 1;
    assert!(jobs.run("").log.contains("another job is saving the same"));
    assert_eq!(jobs.service.saved_keys().len(), 2);
}
