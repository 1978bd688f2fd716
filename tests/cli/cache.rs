//! Jobs on fresh runners that share one stand-in for the Actions cache.

use std::path::Path;

use serde_json::json;
use testkit::cache_service::{CacheService, SIGNATURE, State, TOKEN};

use crate::sandbox::*;

/// Sizes of cuRAND's header. The large one needs several frames, blocks and ranges.
pub const SMALL: usize = 10;
pub const LARGE: usize = 9_000_000;
pub const DEFAULT_PACKAGES: &str = "cuda_cudart cuda_nvcc";
const BUDGET_FILE: &str = "temp/setup-cuda-cache-budget";

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    V1,
    V2,
}

pub struct Jobs {
    pub sandbox: Sandbox,
    pub service: CacheService,
    origin: Server,
    run_id: u32,
}

/// The log of a job's main and post steps, and what it did.
pub struct Job {
    pub log: String,
    pub hit: bool,
    /// The packages that came from the origin.
    pub downloaded: String,
}

impl Jobs {
    pub fn new(protocol: Protocol, curand_size: usize) -> Self {
        let (mut sandbox, release) = Sandbox::with_cuda();
        let curand = Archive::new()
            .file("top/include/curand.h", noise(curand_size, 5))
            .link("top/include/alias.h", "curand.h");
        release.add_bytes("libcurand", "1", &curand.pack(Format::Tar));

        let service = CacheService::start();
        for (name, value) in service.variables(protocol == Protocol::V2) {
            sandbox.set(name, value);
        }
        sandbox.set("RUNNER_ENVIRONMENT", "github-hosted");
        sandbox.set("GITHUB_EVENT_NAME", "push");
        sandbox.set("SETUP_CUDA_TIMEOUT", 3);
        Self {
            origin: sandbox.serve(),
            sandbox,
            service,
            run_id: 0,
        }
    }

    /// Runs the main step of a new workflow run's job, on a fresh runner.
    pub fn start(&mut self, components: &str) -> Step {
        self.run_id += 1;
        self.sandbox.set("GITHUB_RUN_ID", self.run_id);
        self.sandbox.use_new_root();
        self.sandbox.start_job();
        let inputs = [("cuda-version", "13.0.99"), ("components", components)];
        self.sandbox.action("main", &inputs)
    }

    /// Runs the post step, and checks that neither step logged a secret.
    pub fn finish(&self, step: Step) -> Job {
        let post_log = self.sandbox.post(&step).all();
        let log = step.run.ok().all() + &post_log;
        for secret in [TOKEN, SIGNATURE, "/blob/"] {
            assert!(!log.contains(secret), "{log}");
        }
        let downloaded = requested(&self.origin).replace("redistrib_13.0.99.json", "");
        Job {
            log,
            hit: step.outputs["cache-hit"] == "true",
            downloaded: downloaded.trim().to_owned(),
        }
    }

    pub fn run(&mut self, components: &str) -> Job {
        let step = self.start(components);
        self.finish(step)
    }

    /// Runs another job of the last workflow run, as in a matrix.
    pub fn run_sibling(&mut self, components: &str) -> Job {
        self.run_id -= 1;
        self.run(components)
    }

    pub fn saved_count(&self) -> usize {
        self.service.saved_keys().len()
    }

    /// Whether the service got a v2 request since the last call.
    pub fn spoke_v2(&self) -> bool {
        let requests = self.service.server.take_requests();
        requests
            .iter()
            .any(|request| request.path.starts_with("/twirp"))
    }

    /// Makes the service give `reply()` to each request whose path has this end.
    pub fn answer_with(&self, path_end: &'static str, reply: fn() -> Reply) {
        self.service.inject(move |request, _| {
            if request.path.ends_with(path_end) {
                return Some(reply());
            }
            None
        });
    }

    pub fn clear_fault(&self) {
        self.service.inject(|_, _| None);
    }

    /// Changes the bytes of cuRAND's entry in the cache.
    pub fn spoil_curand(&self, spoil: fn(&mut Vec<u8>)) {
        let mut state = self.service.state();
        let mut entries = state.entries.iter_mut();
        let entry = entries.find(|entry| entry.key.contains("libcurand"));
        let entry = entry.unwrap();
        let mut bytes = entry.bytes.to_vec();
        spoil(&mut bytes);
        entry.bytes = bytes.into();
    }
}

impl Job {
    #[track_caller]
    pub fn assert_logged(&self, text: &str) {
        assert!(self.log.contains(text), "no `{text}` in:\n{}", self.log);
    }

    #[track_caller]
    pub fn assert_one_line_starts_with(&self, start: &str) {
        let lines = self.log.lines().filter(|line| line.starts_with(start));
        assert_eq!(lines.count(), 1, "{}", self.log);
    }
}

// The methods of protocol v2.
pub const LOOK_UP: &str = "GetCacheEntryDownloadURL";
pub const RESERVE: &str = "CreateCacheEntry";
pub const FINALIZE: &str = "FinalizeCacheEntryUpload";

fn is_lookup(request: &Request) -> bool {
    request.path.ends_with(LOOK_UP)
}

#[test]
fn both_protocols_save_in_the_post_step_and_restore_package_by_package() {
    let header = if cfg!(unix) {
        "include/alias.h"
    } else {
        "include/curand.h"
    };
    for protocol in [Protocol::V2, Protocol::V1] {
        let mut jobs = Jobs::new(protocol, LARGE);
        let step = jobs.start("curand");
        assert!(jobs.service.state().entries.is_empty());
        assert!(!jobs.finish(step).hit);
        assert_eq!(jobs.saved_count(), 3);
        assert_eq!(jobs.spoke_v2(), protocol == Protocol::V2);

        let step = jobs.start("curand");
        let toolkit = Path::new(&step.outputs["cuda-path"]);
        // `assert_eq!` would print megabytes.
        assert!(std::fs::read(toolkit.join(header)).unwrap() == noise(LARGE, 5));
        let restored = jobs.finish(step);
        assert!(restored.hit, "{}", restored.log);
        assert_eq!(restored.downloaded, "");

        assert_eq!(jobs.run("cublas").downloaded, "libcublas");
        assert_eq!(jobs.saved_count(), 4);
    }
}

#[test]
fn enterprise_server_speaks_v1_whatever_the_flag_says() {
    let mut jobs = Jobs::new(Protocol::V2, SMALL);
    let server = "https://git.example.test";
    jobs.sandbox.set("GITHUB_SERVER_URL", server);
    jobs.run("");
    assert!(jobs.run("").hit);
    assert!(!jobs.spoke_v2());
}

#[test]
fn the_input_and_the_runner_decide_what_is_read_and_written() {
    for (variable, value, reads, writes) in [
        ("SETUP_CUDA_CACHE", "false", false, false),
        ("SETUP_CUDA_CACHE", "restore-only", true, false),
        ("RUNNER_ENVIRONMENT", "self-hosted", false, false),
        ("GITHUB_REF", "refs/tags/v1", false, false),
        ("GITHUB_EVENT_NAME", "release", false, false),
        ("GITHUB_EVENT_NAME", "pull_request_target", false, false),
        ("GITHUB_EVENT_NAME", "workflow_run", false, false),
        ("GITHUB_EVENT_NAME", "issue_comment", false, false),
        ("GITHUB_EVENT_NAME", "yet_to_be_invented", false, false),
        ("GITHUB_EVENT_NAME", "pull_request", true, true),
        ("ACTIONS_CACHE_MODE", "none", false, false),
        ("ACTIONS_CACHE_MODE", "read", true, false),
        ("ACTIONS_CACHE_MODE", "write-only", false, true),
    ] {
        let mut jobs = Jobs::new(Protocol::V2, SMALL);
        jobs.run("");
        jobs.sandbox.set(variable, value);
        let job = jobs.run("curand");
        let restored_the_defaults = job.downloaded == "libcurand";
        let saved_curand = jobs.saved_count() == 3;
        assert_eq!(restored_the_defaults, reads, "{variable}={value}");
        assert_eq!(saved_curand, writes, "{variable}={value}");
    }
}

#[test]
fn with_the_cache_off_nothing_from_it_is_used() {
    let mut jobs = Jobs::new(Protocol::V2, SMALL);
    jobs.run("");
    assert!(jobs.run("").hit);

    // The first install replaces the entries that came from the cache. The second reuses them.
    jobs.sandbox.run("install 13.0.99 --cache false").ok();
    assert_eq!(requested(&jobs.origin), DEFAULT_PACKAGES);
    jobs.sandbox.run("install 13.0.99 --cache false").ok();
    assert_eq!(requested(&jobs.origin), "");
}

#[test]
fn a_file_that_a_step_changed_is_never_saved() {
    for keep_time in [true, false] {
        let mut jobs = Jobs::new(Protocol::V2, SMALL);
        let step = jobs.start("curand");
        let keys = jobs.sandbox.listed("store");
        let key = keys.iter().find(|key| key.starts_with("libcurand"));
        let header = format!("root/store/{}/files/top/include/curand.h", key.unwrap());
        tamper(&jobs.sandbox.path(&header), &"x".repeat(SMALL), keep_time);

        let job = jobs.finish(step);
        job.assert_logged("Not saving libcurand: a later step changed");
        assert_eq!(jobs.service.state().entries.len(), 2);
    }
}

#[test]
fn the_budget_goes_first_to_what_saves_most_time() {
    // Both pack to about 40 kB, but cuBLAS has far more to decode.
    let mut jobs = Jobs::new(Protocol::V2, 40_000);
    let compressible = [noise(40_000, 6), vec![0; 900_000]].concat();
    let cublas = Archive::new().file("include/a.h", compressible);
    let release = jobs.sandbox.mirror.release("cuda", "13.0.99", HOST);
    release.add("libcublas", "1", cublas);

    let step = jobs.start("curand cublas");
    write(jobs.sandbox.path(BUDGET_FILE), "60000");
    let job = jobs.finish(step);
    job.assert_logged("Not saving libcurand: over the budget");
    assert_eq!(jobs.run("curand cublas").downloaded, "libcurand");
}

/// Fills the cache, breaks the service, and checks that the next job falls back on the origin.
#[track_caller]
fn assert_failed_restore_costs_one_line(break_service: impl FnOnce(&Jobs)) {
    let mut jobs = Jobs::new(Protocol::V2, SMALL);
    jobs.run("");
    break_service(&jobs);
    jobs.sandbox.set("SETUP_CUDA_TIMEOUT", 1);
    jobs.sandbox.set("SETUP_CUDA_CACHE", "restore-only");
    let job = jobs.run("");
    job.assert_one_line_starts_with("Not restoring");
    assert_eq!(job.downloaded, DEFAULT_PACKAGES);
}

#[test]
fn a_failing_lookup_costs_one_line() {
    let replies: [fn() -> Reply; 5] = [
        || Reply::new(429, "").header("retry-after", "60"),
        || Reply::new(503, ""),
        || Reply::new(200, "<html>"),
        || Reply::json(403, json!({ "msg": "cache read denied: ##[x]" })),
        Reply::silence,
    ];
    for reply in replies {
        assert_failed_restore_costs_one_line(|jobs| jobs.answer_with(LOOK_UP, reply));
    }
}

#[test]
fn a_stalled_restore_costs_one_line() {
    fn stall_downloads(request: &Request, state: &mut State) -> Option<Reply> {
        if request.method == "GET" {
            return Some(state.answer(request).stall_after(0));
        }
        None
    }
    assert_failed_restore_costs_one_line(|jobs| jobs.service.inject(stall_downloads));
}

#[test]
fn a_corrupt_entry_is_replaced_even_within_the_run_that_saved_it() {
    const IN_THE_INDEX: usize = 20;
    const IN_A_FRAME: usize = 30_000;
    let spoilers: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes[IN_A_FRAME] ^= 1,
        |bytes| bytes.truncate(20_000),
        |bytes| bytes[IN_THE_INDEX] ^= 1,
    ];
    for spoil in spoilers {
        let mut jobs = Jobs::new(Protocol::V2, 50_000);
        jobs.run("curand");
        jobs.spoil_curand(spoil);

        let job = jobs.run_sibling("curand");
        job.assert_one_line_starts_with("Not restoring libcurand");
        assert_eq!(job.downloaded, "libcurand");
        assert!(jobs.run("curand").hit);
    }
}

#[test]
fn a_lost_entry_is_replaced() {
    let mut jobs = Jobs::new(Protocol::V2, SMALL);
    jobs.run("");
    jobs.answer_with("/blob/0", || Reply::new(404, ""));
    assert!(!jobs.run("").hit);
    assert!(jobs.run("").hit);
}

#[test]
fn another_key_or_another_packages_bytes_are_not_restored() {
    let mut jobs = Jobs::new(Protocol::V2, SMALL);
    jobs.run("");
    jobs.sandbox.set("SETUP_CUDA_CACHE", "restore-only");
    {
        let mut state = jobs.service.state();
        state.entries[0].bytes = state.entries[1].bytes.clone();
        state.entries[1].key += "-of-someone-else";
    }
    let job = jobs.run("");
    job.assert_logged("holds another package");
    assert_eq!(job.downloaded, DEFAULT_PACKAGES);
}

#[test]
fn a_url_that_expires_in_mid_restore_is_renewed() {
    let only_curand = "-compiler -cudart curand";
    let mut jobs = Jobs::new(Protocol::V2, LARGE);
    jobs.run(only_curand);
    // The first URL works only for the first range.
    jobs.service.inject(|request, state| {
        if request.range().is_some_and(|(start, _)| start > 0) {
            state.url_generation = 1;
        }
        None
    });
    jobs.service.server.take_requests();

    assert!(jobs.run(only_curand).hit);
    let requests = jobs.service.server.take_requests();
    assert_eq!(requests.into_iter().filter(is_lookup).count(), 2);
}

/// Fails one step of saving, and checks that the next run saves all the same.
#[track_caller]
fn assert_failed_save_is_harmless(path_end: &'static str, reply: fn() -> Reply) {
    let mut jobs = Jobs::new(Protocol::V2, SMALL);
    jobs.answer_with(path_end, reply);
    jobs.run("").assert_one_line_starts_with("Not saving");
    jobs.clear_fault();
    assert!(!jobs.run("").hit);
    assert!(jobs.run("").hit);
}

#[test]
fn a_refused_reservation_costs_one_line() {
    assert_failed_save_is_harmless(RESERVE, || {
        Reply::json(409, json!({ "code": "already_exists" }))
    });
    assert_failed_save_is_harmless(RESERVE, || {
        let message = "cache write denied: read-only token";
        Reply::json(200, json!({ "ok": false, "message": message }))
    });
    assert_failed_save_is_harmless(RESERVE, || {
        Reply::json(403, json!({ "msg": "insufficient usage" }))
    });
    assert_failed_save_is_harmless(RESERVE, || Reply::json(429, json!({})));
}

#[test]
fn an_abandoned_reservation_costs_one_line_and_blocks_no_later_run() {
    assert_failed_save_is_harmless("/blob/0", || Reply::json(500, json!({})));
    assert_failed_save_is_harmless(FINALIZE, || Reply::json(200, json!({ "ok": false })));
}

#[test]
fn a_matrix_saves_each_package_once_and_a_lagging_finalize_is_retried() {
    let mut jobs = Jobs::new(Protocol::V2, SMALL);
    let mut has_finalize_lagged = false;
    jobs.service.inject(move |request, _| {
        let not_found = Reply::json(404, json!({ "code": "not_found" }));
        if request.path.ends_with(FINALIZE) && !has_finalize_lagged {
            has_finalize_lagged = true;
            return Some(not_found);
        }
        // Lookups lag too, so the second job learns of the first only when it reserves.
        if is_lookup(request) {
            return Some(not_found);
        }
        None
    });
    jobs.run("");
    let sibling = jobs.run_sibling("");
    sibling.assert_logged("another job is saving the same");
    assert_eq!(jobs.saved_count(), 2);
}

#[test]
fn a_cancelled_run_saves_nothing_and_still_ends_its_lease() {
    let mut jobs = Jobs::new(Protocol::V2, SMALL);
    for (status, saved) in [("cancelled", 0), ("failure", 2)] {
        let step = jobs.start("");
        let pending: serde_json::Value = serde_json::from_str(&step.state["pending"]).unwrap();
        let lease = Path::new(pending["lease"].as_str().unwrap());
        assert!(lease.exists());

        jobs.sandbox.set("INPUT_JOB-STATUS", status);
        let log = jobs.finish(step).log;
        assert_eq!(jobs.saved_count(), saved, "{log}");
        assert_eq!(log.contains("the run was cancelled"), saved == 0, "{log}");
        assert!(!lease.exists());
    }
}
