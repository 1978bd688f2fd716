//! The compiler cache from job to job, on fresh runners that share a stand-in for the Actions cache.

use std::path::Path;
use std::sync::Arc;

use testkit::cache_service::CacheService;

use crate::compiler_cache::{compiles, with_sources};
use crate::sandbox::*;

struct Workflow {
    sandbox: Sandbox,
    service: CacheService,
    run_id: u32,
}

/// What a job compiled for want of a result, and what its steps said.
struct Build {
    compiled: String,
    log: String,
    summary: String,
}

impl Workflow {
    fn new(is_v2: bool) -> Self {
        let (mut sandbox, service) = (with_sources(), CacheService::start());
        for (name, value) in service.variables(is_v2) {
            sandbox.set(name, value);
        }
        sandbox
            .set("RUNNER_ENVIRONMENT", "github-hosted")
            .set("GITHUB_EVENT_NAME", "push");
        sandbox.set(
            "GITHUB_WORKFLOW_REF",
            "org/app/.github/workflows/ci.yml@refs/heads/main",
        );
        sandbox
            .set("INPUT_JOB-STATUS", "success")
            .set("SETUP_CUDA_TIMEOUT", 3);
        Self {
            sandbox,
            service,
            run_id: 0,
        }
    }

    fn start(&mut self) -> Step {
        self.run_id += 1;
        self.sandbox.set("GITHUB_RUN_ID", self.run_id).start_job();
        self.use_action()
    }

    fn use_action(&self) -> Step {
        let inputs = [("cuda-version", "13.0.99"), ("compiler-cache", "true")];
        self.sandbox.action("main", &inputs)
    }

    /// A job that compiles the `sources`, on the same runner as the last.
    fn run_here(&mut self, sources: &str) -> Build {
        let step = self.start();
        let toolkit = Path::new(&step.outputs["cuda-path"]);
        let mut compiled: Vec<_> = sources.split_whitespace().collect();
        compiled.retain(|source| compiles(&self.sandbox, toolkit, &format!("{source}.cu")));
        let summary = self.sandbox.path("temp/summary");
        self.sandbox.set("GITHUB_STEP_SUMMARY", summary.display());
        let post = self.sandbox.post(&step);
        Build {
            compiled: compiled.join(" "),
            log: step.run.ok().all() + &post.all(),
            summary: read(summary),
        }
    }

    fn run(&mut self, sources: &str) -> Build {
        self.sandbox.use_new_root();
        self.run_here(sources)
    }

    fn entries(&self) -> usize {
        let keys = self.service.saved_keys();
        keys.iter()
            .filter(|key| key.contains("-compiled1-"))
            .count()
    }

    fn edit(&self, source: &str, text: &str) {
        write(self.sandbox.path(&format!("work/{source}.cu")), text);
    }

    fn replace_newest_entry(&self, edit: impl FnOnce(&[u8]) -> Vec<u8>) {
        let mut state = self.service.state();
        let entry = state
            .entries
            .iter_mut()
            .rfind(|entry| entry.key.contains("compiled"))
            .unwrap();
        entry.bytes = Arc::from(edit(&entry.bytes));
        entry.size = entry.bytes.len() as u64;
    }
}

#[test]
fn a_second_run_compiles_nothing_and_saves_nothing() {
    for is_v2 in [false, true] {
        let mut workflow = Workflow::new(is_v2);
        let first = workflow.run("a b");
        assert_eq!(first.compiled, "a b");
        assert!(
            first.log.contains("Saved 2 of nvcc's results"),
            "{}",
            first.log
        );

        let pull_request = "org/app/.github/workflows/ci.yml@refs/pull/1/merge";
        workflow.sandbox.set("GITHUB_WORKFLOW_REF", pull_request);
        let second = workflow.run("a b");
        assert_eq!((second.compiled.as_str(), workflow.entries()), ("", 1));
        assert!(second.log.contains("Hits: 2. Misses: 0."), "{}", second.log);
        assert!(second.summary.contains("Peak memory") && second.summary.contains("| a.cu |"));
    }
}

#[test]
fn each_workflow_job_and_row_has_its_own_entry() {
    let mut workflow = Workflow::new(true);
    workflow.run("a");
    let with_a_url = "{\n  \"index\": \"https://user:secret@example.test/x\"\n}";
    for (name, value) in [
        ("GITHUB_JOB", "other"),
        ("INPUT_JOB-MATRIX", with_a_url),
        (
            "GITHUB_WORKFLOW_REF",
            "org/app/.github/workflows/other.yml@refs/heads/main",
        ),
    ] {
        workflow.sandbox.set(name, value);
        assert_eq!(workflow.run("a").compiled, "a", "{name}");
    }
    assert_eq!(workflow.entries(), 4);
}

#[test]
fn a_build_that_failed_or_ran_out_of_time_resumes() {
    let mut workflow = Workflow::new(true);
    workflow.edit("c", "c");
    for (status, sources, compiled) in [
        ("cancelled", "a", "a"),
        ("failure", "b", "b"),
        ("success", "a b c", "c"),
    ] {
        workflow.sandbox.set("INPUT_JOB-STATUS", status);
        assert_eq!(workflow.run(sources).compiled, compiled);
    }
}

#[test]
fn only_a_whole_successful_build_drops_what_it_did_not_use() {
    let mut workflow = Workflow::new(true);
    workflow.edit("c", "c");
    workflow.run("a b c");
    workflow.edit("a", "second");
    assert!(workflow.run("a").log.contains("Saved 4 of"));
    workflow.edit("a", "third");
    let whole = workflow.run("a b c");
    assert!(
        whole.compiled == "a" && whole.log.contains("Saved 3 of"),
        "{}",
        whole.log
    );
    workflow.edit("a", "second");
    assert_eq!(workflow.run("a b c").compiled, "a");
}

#[test]
fn the_summary_says_what_differed_from_the_restored_entry() {
    let mut workflow = Workflow::new(true);
    assert!(!workflow.run("a b").summary.contains("Nearly everything"));
    workflow.sandbox.set("NVCC_APPEND_FLAGS", "-O1");
    let summary = workflow.run("a b").summary;
    assert!(summary.contains("Nearly everything missed") && summary.contains("the flags"));
}

#[test]
fn the_modes_and_events_of_the_cache_apply() {
    let mut workflow = Workflow::new(true);
    workflow.run("a");
    workflow.sandbox.set("SETUP_CUDA_CACHE", "restore-only");
    assert_eq!(
        (workflow.run("a b").compiled.as_str(), workflow.entries()),
        ("b", 1)
    );

    // The restored result is still on this runner's disk, beside the one that was compiled here.
    workflow
        .sandbox
        .set("SETUP_CUDA_CACHE", "auto")
        .set("GITHUB_REF", "refs/tags/v1");
    assert_eq!(
        (
            workflow.run_here("a b").compiled.as_str(),
            workflow.entries()
        ),
        ("a", 1)
    );
}

#[test]
fn a_self_hosted_runner_keeps_the_results_and_counts_each_job_alone() {
    let mut workflow = Workflow::new(true);
    workflow
        .sandbox
        .set("RUNNER_ENVIRONMENT", "self-hosted")
        .set("RUNNER_NAME", "a");
    workflow.run_here("a");
    let second = workflow.run_here("a b");
    assert!(second.log.contains("Hits: 1. Misses: 1."), "{}", second.log);
    assert_eq!(workflow.entries(), 0);
}

#[test]
fn a_second_use_in_a_job_neither_restores_nor_saves_again() {
    let mut workflow = Workflow::new(true);
    let first = workflow.start();
    let toolkit = Path::new(&first.outputs["cuda-path"]);
    compiles(&workflow.sandbox, toolkit, "a.cu");
    let second = workflow.use_action();
    compiles(&workflow.sandbox, toolkit, "b.cu");
    workflow.sandbox.post(&second).omits("nvcc's results");
    workflow
        .sandbox
        .post(&first)
        .says("Saved 2 of nvcc's results");
    second.run.omits("nvcc's results");
}

#[test]
fn two_toolkits_of_one_release_have_an_entry_each() {
    let mut workflow = Workflow::new(true);
    let first = workflow.start();
    workflow.sandbox.set("INPUT_INSTALL-DIR", "own");
    for step in [workflow.use_action(), first] {
        compiles(
            &workflow.sandbox,
            Path::new(&step.outputs["cuda-path"]),
            "a.cu",
        );
        workflow.sandbox.post(&step).says("Saved 1 of");
    }
    assert_eq!(workflow.entries(), 2);
}

#[test]
fn a_job_that_builds_other_files_drops_nothing() {
    let mut workflow = Workflow::new(true);
    workflow.run("a");
    workflow.run("b");
    assert_eq!(workflow.run("a b").compiled, "");
}

#[test]
fn a_damaged_entry_or_a_failing_service_costs_only_compiles() {
    let mut workflow = Workflow::new(true);
    workflow.run("a b");
    workflow.replace_newest_entry(|bytes| bytes[..bytes.len() / 2].to_vec());
    assert_eq!(workflow.run("a b").compiled.len(), 1);
    assert_eq!(workflow.run("a b").compiled, "");

    let outside = Archive::of(&["../../../outside"]).pack(Format::Tar);
    for bytes in [outside, noise(5000, 1)] {
        workflow.replace_newest_entry(|_| bytes);
        let build = workflow.run("a");
        assert!(
            build.compiled == "a" && build.log.contains("Restored only 0"),
            "{}",
            build.log
        );
    }
    workflow.service.inject(|_, _| Some(Reply::new(500, "")));
    assert!(workflow.run("a").log.contains("Not saving nvcc's results"));
}

#[test]
fn an_entry_and_a_log_of_format_1() {
    let mut workflow = Workflow::new(true);
    workflow.run("a");
    workflow.replace_newest_entry(|_| include_bytes!("../stored/compiled-1.bin").to_vec());
    // The sample's key has another machine's paths. It is saved again only if it is intact.
    workflow.sandbox.set("INPUT_JOB-STATUS", "failure");
    let build = workflow.run("a");
    assert!(build.log.contains("Saved 2 of") && build.log.contains("Nearly everything"));

    workflow.start();
    let records = workflow.sandbox.listed("compiler-cache/v1/records");
    let log = records
        .iter()
        .find(|name| name.ends_with(".nvcc-calls"))
        .unwrap();
    let log = workflow
        .sandbox
        .path(&format!("root/compiler-cache/v1/records/{log}"));
    write(log, include_str!("../stored/calls-1.jsonl"));
    let figures = workflow.sandbox.run("compiler-cache").ok();
    figures.says("Hits: 1. Misses: 1. Not cached: 1. Failed: 1. Minutes saved: 1.5.");
}
