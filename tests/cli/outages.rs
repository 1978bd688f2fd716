//! The faults of real CDNs, proxies and mirrors, which pass or can be worked around.

use std::fs;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use testkit::Throttle;

use crate::network::*;
use crate::sandbox::*;
use crate::wheels;

const PAGE: &str = "<!DOCTYPE html><html>Sign in</html>";

type Fault = fn(&Request) -> Reply;

/// Gives `fault`'s reply to the first `count` requests for the start of the large file.
fn fail_at_first(sandbox: &mut Sandbox, count: usize, fault: Fault) -> Server {
    let requests = AtomicUsize::new(0);
    sandbox.serve_with(move |request, reply| {
        let is_start = is_large(request) && range_start(request).unwrap_or(0) == 0;
        if is_start && requests.fetch_add(1, SeqCst) < count {
            return fault(request);
        }
        reply
    })
}

fn corrupt(request: &Request) -> Reply {
    Reply::bytes(&large_archive(SEED + 1).into(), request)
}

#[test]
fn an_outage_is_outlasted_with_one_line() {
    let mut sandbox = with_large_file();
    sandbox.set("SETUP_CUDA_RETRY_TIME", "");
    let _server = fail_at_first(&mut sandbox, 5, |_| Reply::new(503, ""));
    let log = sandbox.run(INSTALL).ok().all();
    assert_eq!(log.matches("Trying again: ").count(), 1, "{log}");
}

#[test]
fn a_refused_connection_is_retried_for_as_long_as_the_setting_says() {
    let mut sandbox = with_large_file();
    let gone = sandbox.serve();
    drop(gone);
    sandbox.run(INSTALL).exits(1).says("Trying again: ");
    sandbox.set("SETUP_CUDA_RETRY_TIME", 0);
    sandbox.run(INSTALL).exits(1).omits("Trying again: ");
    sandbox.set("SETUP_CUDA_RETRY_TIME", "long");
    sandbox.run(INSTALL).exits(2).says("number of seconds");
}

#[test]
fn the_catalog_or_the_next_source_answers_without_the_whole_wait() {
    let mut sandbox = wheels::with_index();
    sandbox.set("SETUP_CUDA_RETRY_TIME", 120);
    let server = sandbox.serve_with(|_, _| Reply::new(503, ""));
    // Retrying one URL for the whole time would take over 20 requests.
    assert_eq!(sandbox.plan("latest --source redist")["source"], "redist");
    assert!(server.take_requests().len() < 20);

    sandbox.set("SETUP_CUDA_SOURCE", "redist, wheels");
    assert_eq!(sandbox.run("install 13 --json").json()["source"], "wheels");
    let requests = server.take_requests();
    let first_path = &requests[0].path;
    assert!(requests.iter().filter(|r| r.path == *first_path).count() < 20);
}

#[test]
fn a_source_that_was_down_is_gone_back_to_if_the_next_has_nothing() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    sandbox.set("SETUP_CUDA_RETRY_TIME", 60);
    // Two seconds have room for six requests at most.
    let requests = AtomicUsize::new(0);
    let _server = sandbox.serve_with(move |_, reply| match requests.fetch_add(1, SeqCst) {
        ..6 => Reply::new(503, ""),
        _ => reply,
    });
    let run = sandbox.run("install 13.0.99 --source redist,system");
    run.ok().says("Going back to `redist`");
}

#[test]
fn a_web_page_is_not_locked_in_an_archives_place() {
    let (sandbox, _) = Sandbox::with_cuda();
    let server = Server::new(|_| Reply::new(200, PAGE));
    let archive = format!(
        "{}/cudnn-linux-x86_64-9.1.0.70_cuda13-archive.tar.xz",
        server.url()
    );
    for command in ["lock", "install"] {
        let run = sandbox.run(&format!("{command} 13.0.99 --cudnn-archive {archive}"));
        run.exits(1).says("it is a web page");
        assert_eq!(server.take_requests().len(), 2);
    }
}

#[test]
fn one_wrong_answer_is_downloaded_again_and_a_second_is_fatal() {
    let faults: [(Fault, &str); 3] = [
        (|_| Reply::new(403, ""), "403 Forbidden"),
        (|_| Reply::new(200, PAGE), "it is a web page"),
        (corrupt, "wrong SHA-256"),
    ];
    for (fault, why) in faults {
        let mut sandbox = with_large_file();
        let _server = fail_at_first(&mut sandbox, 1, fault);
        installs_correctly(&sandbox);

        sandbox.use_new_root();
        let _server = fail_at_first(&mut sandbox, 2, fault);
        fails_cleanly(&mut sandbox, why);
    }
}

#[test]
fn a_proxy_is_asked_for_a_fresh_copy_of_what_it_spoiled() {
    let mut sandbox = with_large_file();
    let _server = sandbox.serve_with(|request, reply| match request.header("cache-control") {
        Some("no-cache") => reply,
        _ => Reply::new(200, PAGE),
    });
    installs_correctly(&sandbox);
}

#[test]
fn a_range_that_crawls_is_asked_for_again() {
    let mut sandbox = with_large_file();
    // The other ranges keep the download as a whole useful for this long.
    sandbox.set("SETUP_CUDA_TIMEOUT", 6);
    let _server = sandbox.serve_with(|request, reply| match range_start(request) {
        Some(RANGE_SIZE) => reply.crawl(),
        _ => reply,
    });
    sandbox.run(INSTALL).ok().says("far slower than the others");
    installs_correctly(&sandbox);
}

#[test]
fn a_download_that_only_crawls_ends_with_an_error() {
    let mut sandbox = with_large_file();
    sandbox.set("SETUP_CUDA_TIMEOUT", 1);
    let _server = sandbox.serve_with(|request, reply| {
        if is_large(request) {
            return reply.crawl();
        }
        reply
    });
    fails_cleanly(&mut sandbox, "under 10 kB a second");
}

/// A reply's body, which counts as open until the server is done with it.
struct Counted {
    body: Box<dyn Read + Send>,
    open: Arc<AtomicUsize>,
    sent: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.body.read(buffer)?;
        self.sent.fetch_add(length as u64, SeqCst);
        Ok(length)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.open.fetch_sub(1, SeqCst);
    }
}

#[derive(Clone, Default)]
struct Meter {
    open: Arc<AtomicUsize>,
    sent: Arc<AtomicU64>,
}

impl Meter {
    fn count(&self, mut reply: Reply) -> Reply {
        self.open.fetch_add(1, SeqCst);
        reply.body = Box::new(Counted {
            body: reply.body,
            open: Arc::clone(&self.open),
            sent: Arc::clone(&self.sent),
        });
        reply
    }
}

const HUGE_SIZE: u64 = 10 * RANGE_SIZE;

fn with_huge_file() -> Sandbox {
    let (sandbox, release) = Sandbox::with_cuda();
    let archive = Archive::new().file("top/include/curand.h", vec![7; HUGE_SIZE as usize]);
    release.add_bytes("libcurand", "1", &archive.pack(Format::Tar));
    sandbox
}

#[test]
fn a_mirror_that_allows_two_connections_gets_fewer() {
    for status in [429, 503] {
        let mut sandbox = with_huge_file();
        // The download takes longer than this, so plain retries would not do.
        sandbox.set("SETUP_CUDA_RETRY_TIME", 0.5);
        let meter = Meter::default();
        let server = sandbox.serve_with(move |_, reply| {
            if meter.open.load(SeqCst) >= 2 {
                return Reply::new(status, "");
            }
            meter.count(reply)
        });
        server.throttle(Throttle {
            each_connection: Some(10_000_000),
            ..Throttle::default()
        });
        sandbox.run(INSTALL).ok();
        assert!(requests_for_large_file(&server).len() < 35);
    }
}

/// Changes the range that a request asks for, or takes it away.
type RangeFault = fn(u64, u64) -> Option<(u64, u64)>;

#[test]
fn a_server_that_mishandles_ranges_sends_about_twice_the_size_at_most() {
    let faults: [RangeFault; 5] = [
        |first, last| (first == 0).then_some((first, last)),
        |first, last| {
            (first / RANGE_SIZE)
                .is_multiple_of(2)
                .then_some((first, last))
        },
        |_, last| Some((0, last)),
        |first, _| Some((first, u64::MAX - 1)),
        |first, last| Some((first, last.min(first + 1_000_000))),
    ];
    for (number, fault) in faults.into_iter().enumerate() {
        let mut sandbox = with_huge_file();
        let dir = sandbox.mirror.0.clone();
        let meter = Meter::default();
        let sent = Arc::clone(&meter.sent);
        let server = sandbox.serve_with(move |request, _| {
            let mut changed = request.without_range();
            if let Some((first, last)) = request.range().and_then(|(a, b)| fault(a, b)) {
                let range = format!("bytes={first}-{last}");
                changed.headers.insert("range".into(), range);
            }
            meter.count(serve_folder(&dir, &changed))
        });
        // Unthrottled, a reply that nobody reads would count for as much as the sockets buffer.
        server.throttle(Throttle {
            each_connection: Some(60_000_000),
            ..Throttle::default()
        });
        sandbox.run(INSTALL).ok();
        let sent = sent.load(SeqCst);
        assert!(sent < HUGE_SIZE * 5 / 2, "fault {number}: {sent} bytes");
    }
}

#[test]
fn a_server_that_cannot_resume_and_keeps_breaking_is_given_up() {
    let mut sandbox = with_large_file();
    let dir = sandbox.mirror.0.clone();
    let replies = AtomicU64::new(0);
    let server = sandbox.serve_with(move |request, reply| {
        if !is_large(request) {
            return reply;
        }
        let length = 4_000_000 + replies.fetch_add(1, SeqCst) * 100_000;
        serve_folder(&dir, &request.without_range()).cut_after(length)
    });
    sandbox.run(INSTALL).exits(1).says("cannot resume");
    assert!(requests_for_large_file(&server).len() <= 4);
}

#[test]
fn an_index_that_fails_is_not_taken_for_an_unknown_name() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    sandbox.set("SETUP_CUDA_RETRY_TIME", 0);
    let _server = sandbox.serve_with(|request, reply| {
        if request.path.contains("/cuda/") {
            return reply;
        }
        Reply::new(503, "")
    });
    for wanted in ["--components cunewproduct", "--cudnn 9.99"] {
        let run = sandbox.run(&format!("install 13.0.99 {wanted}")).exits(1);
        run.says("error: cannot look up")
            .says("503 Service Unavailable");
    }
}

#[test]
fn a_damaged_remembered_manifest_is_fetched_again() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let server = sandbox.serve();
    sandbox.install("13.0.99");
    for damage in ["", "{\"cuda_nv", "\0\0\0\0", "{}"] {
        for name in sandbox.listed("metadata/v1") {
            fs::write(sandbox.path(&format!("root/metadata/v1/{name}")), damage).unwrap();
        }
        server.take_requests();
        sandbox.install("13.0.99");
        assert!(requested(&server).contains("redistrib"), "{damage}");
        sandbox.install("13.0.99");
        assert_eq!(requested(&server), "");
    }
}

#[test]
fn a_lasting_failure_does_not_wait_for_a_silent_server() {
    let silences: [fn(Reply) -> Reply; 2] = [|_| Reply::silence(), |reply| reply.stall_after(9)];
    for silence in silences {
        let (mut sandbox, _) = Sandbox::with_cuda();
        let _server = sandbox.serve_with(move |request, reply| {
            if is_large(request) {
                return silence(reply);
            }
            if request.path.contains("nvcc") {
                return Reply::new(404, "").after(std::time::Duration::from_millis(300));
            }
            reply
        });
        let run = sandbox.run(&format!("{INSTALL} --verbose")).exits(1);
        run.says("404 Not Found").omits("was silent for");
    }
}
