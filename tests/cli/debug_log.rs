//! The debug log: what turns it on, where it goes, what it records, and that it holds no secret.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use lazy_regex::Regex;
use serde_json::json;
use testkit::cache_service::{CacheService, SIGNATURE, TOKEN};

use crate::sandbox::*;

const SECRET: &str = "s3cret";

/// The log's lines, each without its time.
fn log_of(run: &Run) -> Vec<String> {
    let line = Regex::new(r"(?m)^debug \d+\.\d{3}s (\w+: .*)$").unwrap();
    assert!(!line.is_match(&run.stdout), "{}", run.stdout);
    line.captures_iter(&run.stderr)
        .map(|found| found[1].to_owned())
        .collect()
}

#[track_caller]
fn is_logged(run: Run) -> bool {
    !log_of(&run.ok()).is_empty()
}

/// Checks that the log has a line like `expected`, in which `TIME` stands for a duration and `...`
/// for any text.
#[track_caller]
fn assert_has_line(run: &Run, expected: &str) {
    let pattern = lazy_regex::regex::escape(expected)
        .replace("TIME", r"\d+\.\d+ ?[nµm]?s")
        .replace(r"\.\.\.", ".*");
    let pattern = Regex::new(&format!("^{pattern}$")).unwrap();
    let is_found = log_of(run).iter().any(|line| pattern.is_match(line));
    assert!(is_found, "no `{expected}` in:\n{}", run.stderr);
}

/// Checks that the run logged the line `request`, and showed none of `secrets`.
#[track_caller]
fn assert_logged_without(secrets: &[&str], run: Run, request: &str) {
    let run = run.ok();
    assert_has_line(&run, request);
    for secret in secrets {
        assert!(!run.all().contains(secret), "`{secret}` in:\n{}", run.all());
    }
    // A mask means that an event held a secret, and only the log's scrubbing saved it.
    run.omits("***");
}

#[test]
fn the_flag_turns_it_on_before_or_after_the_command() {
    let sandbox = Sandbox::new();
    assert!(!is_logged(sandbox.run("list")));
    for line in ["--verbose list", "list --verbose", "-v list", "list -vv"] {
        assert!(is_logged(sandbox.run(line)), "{line}");
    }
    let log = log_of(&sandbox.run("list -v"));
    let opening = format!(
        "base: setup-cuda {} on {}-{}",
        env!("CARGO_PKG_VERSION"),
        std::env::consts::OS,
        std::env::consts::ARCH
    );
    assert_eq!(log[0], opening);
}

#[test]
fn a_flag_in_the_command_of_exec_is_not_ours() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/tool", Some("ran"));
    let run = sandbox.run("exec 13.0.99 -- tool -v --verbose");
    assert!(!is_logged(run.says("ran")));
    assert!(is_logged(sandbox.run("exec 13.0.99 -v -- tool")));
}

#[test]
fn either_variable_turns_it_on_for_commands_and_for_every_step() {
    for (name, value, expected) in [
        ("RUNNER_DEBUG", "1", true),
        ("RUNNER_DEBUG", "0", false),
        ("SETUP_CUDA_LOG", "1", true),
        ("SETUP_CUDA_LOG", "debug", true),
        ("SETUP_CUDA_LOG", "", false),
        ("SETUP_CUDA_LOG", "0", false),
        ("SETUP_CUDA_LOG", "False", false),
        ("SETUP_CUDA_LOG", "off", false),
        ("SETUP_CUDA_LOG", "no", false),
    ] {
        let mut sandbox = Sandbox::new();
        sandbox.set(name, value);
        assert_eq!(is_logged(sandbox.run("list")), expected, "{name}={value}");
        let inputs = [
            ("cuda-version", "12.6.3"),
            ("cuda", "12.6.3"),
            ("dry-run", "true"),
        ];
        for step in ["main", "compat", "post"] {
            let run = sandbox.action(step, &inputs).run;
            assert_eq!(is_logged(run), expected, "{name}={value} in {step}");
        }
    }
}

#[test]
fn standard_output_is_the_same_with_it() {
    let (sandbox, _) = Sandbox::with_cuda();
    let installed = sandbox.run("install 13.0.99 --json -v").json();
    assert_eq!(installed["cuda-version"], "13.0.99");
    for line in [
        "install 13.0.99 --json",
        "list --json",
        "env",
        "lock 13.0.99 -o -",
    ] {
        let verbose = sandbox.run(&format!("-v {line}"));
        assert_eq!(verbose.stdout, sandbox.run(line).ok().stdout);
        assert!(is_logged(verbose), "{line}");
    }
}

#[test]
fn it_has_each_request_and_the_cause_of_a_retry() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let has_failed = AtomicBool::new(false);
    let server = sandbox.serve_with(move |_, reply| {
        if has_failed.swap(true, Relaxed) {
            reply
        } else {
            Reply::new(503, "")
        }
    });
    let run = sandbox.run("-v install 13.0.99 --dry-run").ok();
    let url = manifest_at(&server.url());
    for line in [
        format!("fetch: GET {url}... got 503 Service Unavailable in TIME"),
        format!("fetch: retrying in TIME: cannot get {url}: the server answered 503 ..."),
        format!("fetch: GET {url}... got 206 Partial Content in TIME"),
    ] {
        assert_has_line(&run, &line);
    }
}

#[test]
fn it_has_a_lock_that_was_waited_for() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.install("13.0.99");
    let lock = File::open(sandbox.path("root/setup-cuda.lock")).unwrap();
    lock.lock().unwrap();

    let mut command = sandbox.command("-v prune --older-than 1d");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    let mut log = String::new();
    while !log.contains("Waiting for another process") {
        assert_ne!(stderr.read_line(&mut log).unwrap(), 0, "{log}");
    }
    drop(lock);
    stderr.read_to_string(&mut log).unwrap();

    let mut run = Run::from(child.wait_with_output().unwrap());
    run.stderr = log;
    let run = run.ok();
    assert_has_line(&run, "store: waiting for the lock ...setup-cuda.lock");
    assert_has_line(&run, "store: got the lock ...setup-cuda.lock after TIME");
}

#[test]
fn it_says_why_a_source_a_release_and_its_packages_were_chosen() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("13.99.0", "linux-ppc64le");
    let run = sandbox.run("-v install 13 --check-latest --components cublas --dry-run");
    let run = run.ok();
    for line in [
        "source: `auto` means `redist`, since CUDA 13 matches a pinned redist release",
        &format!("source: passing over CUDA 13.99.0, which is not built for {HOST}"),
        &format!("source: chose CUDA ..., the newest match for {HOST}"),
        "select: the compiler, the components [cublas] and what they need are, ...: ...cublas...",
    ] {
        assert_has_line(&run, line);
    }
}

#[cfg(unix)]
#[test]
fn it_has_each_child_process_and_why_a_host_compiler_was_chosen() {
    let (sandbox, release) = Sandbox::with_cuda();
    let limits = "#if __GNUC__ > 12\n#error no\n#endif\n";
    let nvcc = Archive::new()
        .program("bin/nvcc", "#!/bin/sh\n")
        .file("include/crt/host_config.h", limits);
    release.add("cuda_nvcc", "1", nvcc);
    sandbox.stand_in("bin/g++", Some("gcc version 13.2.0"));
    sandbox.stand_in("bin/g++-12", Some("gcc version 12.1.0"));

    let run = sandbox.run("-v install 13.0.99").ok();
    for line in [
        "base: running ...g++-12 -v",
        "base: ...g++-12 ended after TIME with exit status: 0",
        "toolkit: passing over GCC 13 ..., which is too new",
        "toolkit: the host compiler is ...g++-12, ...",
    ] {
        assert_has_line(&run, line);
    }
}

fn manifest_at(mirror: &str) -> String {
    format!("{mirror}/compute/cuda/redist/redistrib_13.0.99.json")
}

/// The line for a request that succeeded.
fn got(url: &str) -> String {
    format!("fetch: GET {url}... got 20... in TIME")
}

/// Downloads CUDA 13.0.99 from `mirror`, in each of the ways that there are.
#[track_caller]
fn assert_downloads_are_logged_without(secrets: &[&str], sandbox: &mut Sandbox, mirror: &str) {
    for command in ["lock", "mirror copy", "install"] {
        // A remembered manifest would need no request.
        sandbox.use_new_root();
        let run = sandbox.run(&format!("-v {command} 13.0.99"));
        assert_logged_without(secrets, run, &got(&manifest_at(mirror)));
    }
}

/// The credentials in a header, which must stay out of the log in their encoded form too.
fn credentials_in(request: &Request, header: &str) -> String {
    let (_scheme, credentials) = request.header(header).unwrap().split_once(' ').unwrap();
    credentials.to_owned()
}

#[test]
fn a_mirrors_password_and_query_are_not_logged() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let server = sandbox.serve();
    let url = server.url().replace("://", &format!("://ci:{SECRET}@"));
    sandbox.set("SETUP_CUDA_MIRROR", format!("{url}/?sig={SECRET}"));
    sandbox.plan("13.0.99");
    let request = server.take_requests().remove(0);
    assert_eq!(request.query["sig"], SECRET);

    let encoded = credentials_in(&request, "authorization");
    assert_downloads_are_logged_without(&[SECRET, &encoded], &mut sandbox, &server.url());
}

#[test]
fn a_password_that_parses_as_a_port_and_a_path_is_refused_unseen() {
    let (sandbox, _) = Sandbox::with_cuda();
    let url = format!("http://ci:12/{SECRET}@mirror.test/cudnn.tar");
    for flag in ["--mirror", "--cudnn-archive"] {
        let run = sandbox.run(&format!("-v install 13.0.99 {flag} {url}"));
        run.exits(2).says("percent-encode").omits(SECRET);
    }
}

#[test]
fn a_mirrors_token_is_not_logged() {
    for token in [SECRET, &format!("ci:{SECRET}")] {
        let (mut sandbox, _) = Sandbox::with_cuda();
        let server = sandbox.serve();
        sandbox.set("SETUP_CUDA_MIRROR_TOKEN", token);
        sandbox.plan("13.0.99");

        let sent = credentials_in(&server.take_requests()[0], "authorization");
        assert_downloads_are_logged_without(&[SECRET, &sent], &mut sandbox, &server.url());
    }
}

#[test]
fn the_query_of_a_cudnn_archive_is_not_logged() {
    let (sandbox, _) = Sandbox::with_cuda();
    let archive = Archive::of(&["include/cudnn.h", "lib/libcudnn.so"]).under("top");
    write(sandbox.path("files/cudnn.tar"), archive.pack(Format::Tar));
    let server = Server::folder(&sandbox.path("files"));

    let url = format!("{}/cudnn.tar", server.url());
    let arguments = format!("13.0.99 --cudnn-archive {url}?sig={SECRET}");
    for (command, line) in [
        ("lock", got(&url).as_str()),
        ("install", got(&url).as_str()),
        ("mirror copy", "ops: not mirroring cudnn, ..."),
    ] {
        let run = sandbox.run(&format!("-v {command} {arguments}"));
        assert_logged_without(&[SECRET], run, line);
    }
    assert_eq!(server.take_requests()[0].query["sig"], SECRET);
}

#[test]
fn a_proxys_password_is_not_logged() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let dir = sandbox.path("mirror");
    let proxy = Server::new(move |request| {
        let mut request = request.clone();
        request.path = request.path.replace("http://mirror.test", "");
        serve_folder(&dir, &request)
    });
    let url = proxy.url().replace("://", &format!("://ci:{SECRET}@"));
    sandbox.set("http_proxy", url);
    sandbox.set("SETUP_CUDA_MIRROR", "http://mirror.test");
    sandbox.plan("13.0.99");

    let encoded = credentials_in(&proxy.take_requests()[0], "proxy-authorization");
    assert_downloads_are_logged_without(&[SECRET, &encoded], &mut sandbox, "http://mirror.test");
}

#[test]
fn the_cache_services_token_and_signed_urls_are_not_logged() {
    let secrets = [TOKEN, SIGNATURE, "/blob/", "/tenant"];
    let inputs = [("cuda-version", "13.0.99"), ("cache", "true")];
    for (is_v2, lookup, upload) in [
        (false, "GET 127.0.0.1 (cache)", "PATCH 127.0.0.1 (caches/1)"),
        (
            true,
            "POST 127.0.0.1 (GetCacheEntryDownloadURL)",
            "PUT ... (Put Blob)",
        ),
    ] {
        let (mut sandbox, _) = Sandbox::with_cuda();
        let service = CacheService::start();
        for (name, value) in service.variables(is_v2) {
            sandbox.set(name, value);
        }
        sandbox.set("RUNNER_DEBUG", "1");

        let saving = sandbox.action("main", &inputs);
        let upload = format!("fetch: {upload} got 20... in TIME");
        assert_logged_without(&secrets, sandbox.post(&saving), &upload);
        let lookup = format!("fetch: {lookup} got 20... in TIME");
        assert_logged_without(&secrets, saving.run, &lookup);
        assert!(!service.saved_keys().is_empty());

        sandbox.use_new_root();
        let restoring = sandbox.action("main", &inputs);
        assert_eq!(restoring.outputs["cache-hit"], "true");
        assert_logged_without(&secrets, restoring.run, &got("the cached entry"));
    }
}

#[test]
fn githubs_token_is_not_logged() {
    let entry = json!({
        "id": 1,
        "ref": "refs/heads/main",
        "key": format!("setup-cuda-1-libx-1-{:032x}-0000000a", 1),
        "version": "v",
        "created_at": "2020-01-01T00:00:00Z",
        "last_accessed_at": "2020-01-01T00:00:00Z",
        "size_in_bytes": 1,
    });
    let page = json!({ "total_count": 1, "actions_caches": [entry] });
    let api = Server::new(move |request| match request.method.as_str() {
        "GET" => Reply::json(200, page.clone()),
        _ => Reply::json(404, json!({ "message": "Not Found" })),
    });
    let mut sandbox = Sandbox::new();
    sandbox.set("GITHUB_API_URL", api.url());
    sandbox.set("GITHUB_TOKEN", SECRET);

    let run = sandbox.run("cache prune --repo org/app --older-than 1d -v");
    let path = "/repos/org/app/actions/caches";
    let listing = format!("cache: GET {path} (page 1) got 200 OK in TIME");
    assert_has_line(&run, &listing);
    let deletion = format!("cache: DELETE {path}/1 got 404 Not Found in TIME");
    assert_logged_without(&[SECRET], run, &deletion);
}
