//! A cache service that is slow, or limits how often it may be called.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::cache::*;
use crate::sandbox::*;

/// With 40 more components, `part00` to `part39`, each larger than the one before.
fn with_parts(protocol: Protocol) -> Jobs {
    let jobs = Jobs::new(protocol, SMALL);
    let release = jobs.sandbox.mirror.release("cuda", "13.0.99", HOST);
    for number in 0..40 {
        let content = noise(1000 + number * 10, number as u64);
        let archive = Archive::new().file(&format!("top/include/part{number:02}.h"), content);
        release.add_bytes(&format!("part{number:02}"), "1", &archive.pack(Format::Tar));
    }
    jobs
}

fn parts(numbers: impl IntoIterator<Item = usize>) -> String {
    let names: Vec<_> = numbers.into_iter().map(|n| format!("part{n:02}")).collect();
    names.join(" ")
}

fn entry_count(jobs: &Jobs) -> usize {
    jobs.service.state().entries.len()
}

#[test]
fn a_job_of_thirty_packages_reserves_under_ten_entries_and_all_come_back() {
    for protocol in [Protocol::V2, Protocol::V1] {
        let mut jobs = with_parts(protocol);
        jobs.run(&parts(0..28));
        assert_eq!(entry_count(&jobs), 8);
        jobs.run_sibling(&parts(0..28));
        let job = jobs.run(&parts(0..28));
        assert!(job.hit, "{}", job.log);
        assert_eq!(entry_count(&jobs), 8);

        assert_eq!(jobs.run(&parts(0..29)).downloaded, "part28");
        assert!(jobs.run(&parts([3, 28])).hit);
    }
}

#[test]
fn a_later_bundle_leads_to_the_packages_of_an_earlier_one() {
    let mut jobs = with_parts(Protocol::V2);
    jobs.run(&parts(0..20));
    assert_eq!(jobs.run(&parts(10..40)).downloaded, parts(20..40));
    assert!(jobs.run(&parts(0..40)).hit);
    assert_eq!(entry_count(&jobs), 16);
}

#[test]
fn a_job_that_gains_a_component_finds_its_bundle_though_another_saved_at_the_same_time() {
    let mut jobs = with_parts(Protocol::V2);
    jobs.sandbox.set("GITHUB_JOB", "build");
    jobs.run(&parts(0..20));
    jobs.sandbox.set("GITHUB_JOB", "test");
    jobs.answer_with(LOOK_UP, || Reply::json(200, json!({ "ok": false })));
    jobs.run(&parts(20..39));
    jobs.clear_fault();

    jobs.sandbox.set("GITHUB_JOB", "build");
    assert_eq!(jobs.run(&parts((0..20).chain([39]))).downloaded, "part39");
}

#[test]
fn a_neighbouring_patch_shares_bundled_packages() {
    let mut jobs = with_parts(Protocol::V2);
    jobs.run(&parts(0..20));
    let manifest = |label| jobs.sandbox.mirror.release("cuda", label, HOST).manifest();
    std::fs::copy(manifest("13.0.99"), manifest("13.0.98")).unwrap();
    jobs.sandbox.use_new_root();
    let inputs = [("cuda-version", "13.0.98"), ("components", &parts(0..20))];
    assert_eq!(
        jobs.sandbox.action("main", &inputs).outputs["cache-hit"],
        "true"
    );
}

#[test]
fn a_bundle_that_is_corrupt_or_evicted_is_replaced() {
    let spoilers: [fn(&mut testkit::cache_service::Entry); 4] = [
        |entry| entry.is_final = false,
        |entry| entry.bytes = entry.bytes[..entry.bytes.len() - 100].into(),
        |entry| entry.bytes = entry.bytes[..entry.bytes.len() / 2].into(),
        |entry| entry.bytes = entry.bytes[1..].into(),
    ];
    for spoil in spoilers {
        let mut jobs = with_parts(Protocol::V2);
        jobs.run(&parts(0..20));
        for entry in &mut jobs.service.state().entries {
            if entry.key.contains("-bundle-") {
                spoil(entry);
            }
        }
        assert!(!jobs.run(&parts(0..20)).hit);
        let job = jobs.run(&parts(0..20));
        assert!(job.hit, "{}", job.log);
    }
}

#[test]
fn three_uses_in_one_job_reserve_ten_entries() {
    let mut jobs = with_parts(Protocol::V2);
    let mut steps = vec![jobs.start(&parts(0..12))];
    for more in [parts(12..24), parts(24..36)] {
        let inputs = [("cuda-version", "13.0.99"), ("components", &more)];
        steps.push(jobs.sandbox.action("main", &inputs));
    }
    for step in steps.into_iter().rev() {
        jobs.finish(step);
    }
    assert_eq!(entry_count(&jobs), 10);
    let job = jobs.run(&parts(0..36));
    assert!(job.hit, "{}", job.log);
}

#[test]
fn entries_are_saved_side_by_side() {
    const DELAY: Duration = Duration::from_secs(2);
    let mut jobs = Jobs::new(Protocol::V2, SMALL);
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let recorded = Arc::clone(&arrivals);
    jobs.service.inject(move |request, state| {
        if !request.path.ends_with(RESERVE) {
            return None;
        }
        recorded.lock().unwrap().push(Instant::now());
        Some(state.answer(request).after(DELAY))
    });
    jobs.run("curand cublas");
    assert_eq!(jobs.saved_count(), 4);
    // The second came before the first was answered.
    let arrivals = arrivals.lock().unwrap();
    assert!(arrivals[1] - arrivals[0] < DELAY);
}

#[test]
fn a_save_waits_as_long_as_it_is_asked_to_within_a_total() {
    for (asked, saved) in [("4", 3), ("3600", 2)] {
        let mut jobs = Jobs::new(Protocol::V2, SMALL);
        jobs.sandbox.set("SETUP_CUDA_RETRY_TIME", 60);
        let mut refusal = Some(Reply::json(429, json!({})).header("retry-after", asked));
        jobs.service
            .inject(move |request, _| refusal.take_if(|_| request.path.ends_with(RESERVE)));
        jobs.run("curand");
        assert_eq!(jobs.saved_count(), saved);
    }
}

#[test]
fn a_slow_commit_is_waited_for_and_one_that_never_ends_drops_no_other() {
    for (timeout, saved) in [(30, 3), (1, 2)] {
        let mut jobs = Jobs::new(Protocol::V2, SMALL);
        jobs.sandbox.set("SETUP_CUDA_TIMEOUT", timeout);
        jobs.service.inject(move |request, state| {
            let is_curand = String::from_utf8_lossy(&request.body).contains("libcurand");
            if !is_curand || !request.path.ends_with(FINALIZE) {
                return None;
            }
            if timeout == 1 {
                return Some(Reply::silence());
            }
            Some(state.answer(request).after(Duration::from_secs(5)))
        });
        let job = jobs.run("curand");
        assert_eq!(job.log.matches("Saved ").count(), saved, "{}", job.log);
    }
}

#[test]
fn a_restore_that_crawls_is_left_for_the_origin() {
    let mut jobs = Jobs::new(Protocol::V2, LARGE);
    jobs.run("curand");
    jobs.sandbox.set("SETUP_CUDA_TIMEOUT", 1);
    jobs.sandbox.set("SETUP_CUDA_CACHE", "restore-only");
    jobs.service.inject(|request, state| {
        let reply = state.answer(request);
        let is_large = reply.length.is_some_and(|length| length > 100_000);
        Some(if is_large { reply.crawl() } else { reply })
    });
    let job = jobs.run("curand");
    job.assert_one_line_starts_with("Not restoring libcurand");
    assert_eq!(job.downloaded, "libcurand");
}

#[test]
fn answers_that_each_come_in_time_but_add_up_are_left_for_the_origin() {
    let mut jobs = with_parts(Protocol::V2);
    jobs.run(&parts(0..40));
    jobs.sandbox.set("SETUP_CUDA_TIMEOUT", 1);
    jobs.sandbox.set("SETUP_CUDA_CACHE", "restore-only");
    let delay = Duration::from_millis(600);
    jobs.service
        .inject(move |request, state| Some(state.answer(request).after(delay)));
    let job = jobs.run(&parts(0..40));
    job.assert_one_line_starts_with("Not restoring");
    assert!(!job.hit);
}
