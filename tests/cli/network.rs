//! Downloads from servers that fail, lie, redirect or ask for credentials.

use std::fs;
use std::io::{self, Read};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::sandbox::*;
use crate::wheels;

/// How much the program asks for in one request.
pub const RANGE_SIZE: u64 = 4 << 20;
/// Enough for three ranges.
pub const LARGE_FILE_SIZE: usize = 9_000_000;
/// The seed of the large file's content.
pub const SEED: u64 = 3;
pub const INSTALL: &str = "install 13.0.99 --components curand";

pub fn large_archive(seed: u64) -> Vec<u8> {
    Archive::new()
        .file("top/include/curand.h", noise(LARGE_FILE_SIZE, seed))
        .pack(Format::Tar)
}

pub fn with_large_file() -> Sandbox {
    let (mut sandbox, release) = Sandbox::with_cuda();
    release.add_bytes("libcurand", "1", &large_archive(SEED));
    sandbox.set("SETUP_CUDA_TIMEOUT", 2);
    sandbox
}

pub fn is_large(request: &Request) -> bool {
    request.path.contains("libcurand")
}

pub fn requests_for_large_file(server: &Server) -> Vec<Request> {
    let mut requests = server.take_requests();
    requests.retain(is_large);
    requests
}

pub fn range_start(request: &Request) -> Option<u64> {
    let (start, _) = request.range()?;
    Some(start)
}

#[track_caller]
pub fn installs_correctly(sandbox: &Sandbox) {
    let toolkit = sandbox.install("13.0.99 --components curand");
    let installed = fs::read(toolkit.join("include/curand.h")).unwrap();
    assert!(installed == noise(LARGE_FILE_SIZE, SEED));
}

/// The install must fail, leave nothing behind, and succeed once the server behaves.
#[track_caller]
pub fn fails_cleanly(sandbox: &mut Sandbox, why: &str) {
    sandbox.run(INSTALL).exits(1).says(why).says("hint: ");
    assert!(sandbox.listed("toolkits").is_empty());
    assert!(sandbox.listed("staging").is_empty());
    let _honest = sandbox.serve();
    installs_correctly(sandbox);
}

#[test]
fn cuts_and_stalls_resume_from_the_last_byte() {
    const BYTES_PER_REPLY: u64 = 1_000_000;
    let mut sandbox = with_large_file();
    let replies = AtomicUsize::new(0);
    let server = sandbox.serve_with(move |request, reply| {
        if !is_large(request) {
            return reply;
        }
        let is_second_reply = replies.fetch_add(1, SeqCst) == 1;
        if is_second_reply {
            reply.stall_after(BYTES_PER_REPLY)
        } else {
            reply.cut_after(BYTES_PER_REPLY)
        }
    });
    installs_correctly(&sandbox);

    let requests = requests_for_large_file(&server);
    let mut starts: Vec<_> = requests.iter().filter_map(range_start).collect();
    starts.sort_unstable();
    // Each full range takes five replies, and the short last range takes one.
    let mut expected = Vec::new();
    for range in [0, RANGE_SIZE] {
        for reply in 0..5 {
            expected.push(range + reply * BYTES_PER_REPLY);
        }
    }
    expected.push(2 * RANGE_SIZE);
    assert_eq!(starts, expected);
}

#[test]
fn a_download_adds_connections_as_its_bytes_are_read() {
    let mut sandbox = with_large_file();
    let server = sandbox.serve_with(|request, reply| match range_start(request) {
        Some(0) => reply.stall_after(1_000),
        Some(1_000) => reply.stall_after(2_000_000),
        _ => reply,
    });
    installs_correctly(&sandbox);

    let requests = requests_for_large_file(&server);
    let starts: Vec<_> = requests.iter().filter_map(range_start).collect();
    // The third range waits during the first stall, but not during the second.
    assert_eq!(starts, [0, RANGE_SIZE, 1_000, 2 * RANGE_SIZE, 2_001_000]);
}

#[test]
fn a_seeded_mix_of_faults_ends_in_a_correct_toolkit() {
    for seed in 0..3 {
        let mut sandbox = with_large_file();
        let dir = sandbox.mirror.0.clone();
        let random = Mutex::new(fastrand::Rng::with_seed(seed));
        let replies = AtomicUsize::new(0);
        let _server = sandbox.serve_with(move |request, reply| {
            let mut random = random.lock().unwrap();
            let fault = random.u8(..5);
            // Only every other one of the first ten fails, or the program would rightly give up.
            let number = replies.fetch_add(1, SeqCst);
            if number % 2 == 1 || number >= 10 {
                return reply;
            }
            match fault {
                0 => Reply::new([500, 502, 503][random.usize(..3)], "busy"),
                1 => Reply::new(429, "").header("retry-after", "0"),
                2 => serve_folder(&dir, &request.without_range()),
                _ => reply.cut_after(random.u64(..3_000_000)),
            }
        });
        installs_correctly(&sandbox);
    }
}

#[test]
fn a_server_without_ranges_or_lengths_works_even_when_cut() {
    let mut sandbox = with_large_file();
    let dir = sandbox.mirror.0.clone();
    let replies = AtomicUsize::new(0);
    let server = sandbox.serve_with(move |request, _| {
        let mut reply = serve_folder(&dir, &request.without_range());
        reply.length = None;
        if is_large(request) && replies.fetch_add(1, SeqCst) == 0 {
            return reply.cut_after(5_000_000);
        }
        reply
    });
    installs_correctly(&sandbox);
    assert_eq!(requests_for_large_file(&server).len(), 2);
}

#[test]
fn retry_after_is_waited_for() {
    let mut sandbox = with_large_file();
    let times = Arc::new(Mutex::new(Vec::new()));
    let server_times = Arc::clone(&times);
    let _server = sandbox.serve_with(move |_, reply| {
        let mut times = server_times.lock().unwrap();
        times.push(Instant::now());
        if times.len() == 1 {
            return Reply::new(429, "").header("retry-after", "2");
        }
        reply
    });
    sandbox.plan("13.0.99");
    let times = times.lock().unwrap();
    assert!(times[1] - times[0] >= Duration::from_secs(2));
}

#[test]
fn a_long_retry_after_is_not_waited_for() {
    let mut sandbox = with_large_file();
    let _server = sandbox.serve_with(|_, _| Reply::new(429, "").header("retry-after", "3600"));
    fails_cleanly(&mut sandbox, "429 Too Many Requests");
}

#[test]
fn a_file_that_changes_between_ranges_is_refused() {
    let changed: Arc<[u8]> = large_archive(SEED + 1).into();
    let mut sandbox = with_large_file();
    let _server = sandbox.serve_with(move |request, reply| {
        if range_start(request).is_some_and(|start| start > 0) {
            return Reply::bytes(&changed, request);
        }
        reply
    });
    fails_cleanly(&mut sandbox, "wrong SHA-256");
}

#[test]
fn an_endless_file_is_refused() {
    let mut sandbox = with_large_file();
    let dir = sandbox.mirror.0.clone();
    let _server = sandbox.serve_with(move |request, reply| {
        if !is_large(request) {
            return reply;
        }
        let mut endless = serve_folder(&dir, &request.without_range());
        endless.length = None;
        endless.body = Box::new(endless.body.chain(io::repeat(0)));
        endless
    });
    fails_cleanly(&mut sandbox, "longer than promised");
}

#[test]
fn a_login_page_in_place_of_a_manifest_is_refused() {
    let mut sandbox = with_large_file();
    let _server = sandbox.serve_with(|_, _| Reply::new(200, "<html>Sign in</html>"));
    fails_cleanly(&mut sandbox, "is not a manifest");
}

#[test]
fn credentials_go_to_the_mirror_alone() {
    let mut sandbox = with_large_file();
    let other_host = Server::folder(&sandbox.mirror.0);
    let target = other_host.url().replace("127.0.0.1", "localhost");
    let mirror = Server::new(move |request| match request.header("authorization") {
        // The second is `ci:s3cret`.
        Some("Bearer s3cret" | "Basic Y2k6czNjcmV0") => {
            Reply::redirect(&format!("{target}{}", request.path))
        }
        _ => Reply::new(401, ""),
    });
    sandbox.set("SETUP_CUDA_MIRROR", mirror.url());
    sandbox
        .run(INSTALL)
        .exits(1)
        .says("SETUP_CUDA_MIRROR_TOKEN");

    let with_password = mirror.url().replace("//", "//ci:s3cret@");
    sandbox
        .run(&format!("install 13.0.99 --json --mirror {with_password}"))
        .ok()
        .omits("s3cret");
    sandbox
        .run(&format!("install 13.0.98 --mirror {with_password}"))
        .exits(2)
        .omits("s3cret");

    sandbox.set("SETUP_CUDA_MIRROR_TOKEN", "s3cret");
    installs_correctly(&sandbox);
    for request in other_host.take_requests() {
        assert_eq!(request.header("authorization"), None);
    }
}

#[test]
fn a_proxy_is_used_except_for_loopback() {
    let mut sandbox = with_large_file();
    let dir = sandbox.mirror.0.clone();
    let proxy = Server::new(move |request| {
        let mut forwarded = request.clone();
        forwarded.path = request.path.replace("http://mirror.test", "");
        serve_folder(&dir, &forwarded)
    });
    sandbox
        .set("http_proxy", proxy.url())
        .set("SETUP_CUDA_MIRROR", "http://mirror.test");
    installs_correctly(&sandbox);
    assert!(requested(&proxy).contains("libcurand"));

    let _direct = sandbox.serve();
    sandbox.install("13.0.99 --components cublas");
    assert_eq!(requested(&proxy), "");
}

/// Makes `server` the mirror, on a system that has no root certificates.
fn use_tls_mirror(sandbox: &mut Sandbox, server: &Server) {
    let empty_folder = sandbox.path("temp");
    sandbox
        .set("SSL_CERT_DIR", empty_folder.display())
        .set("SETUP_CUDA_MIRROR", server.url());
}

#[test]
fn a_private_ca_is_trusted_only_once_it_is_named() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let server = Server::folder_tls(&sandbox.mirror.0);
    use_tls_mirror(&mut sandbox, &server);
    sandbox
        .run("install 13.0.99")
        .exits(1)
        .says("certificate")
        .says("NODE_EXTRA_CA_CERTS");

    let authority = sandbox.path("ca.pem");
    write(&authority, server.ca_pem());
    for variable in ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"] {
        sandbox.use_new_root();
        let mut install = sandbox.command("install 13.0.99");
        install.env(variable, &authority);
        Run::from(install.output().unwrap()).ok();
    }
}

#[test]
fn a_redirect_from_https_to_http_is_refused() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let plain = Server::folder(&sandbox.mirror.0);
    let target = plain.url();
    let secure = Server::tls(move |request| Reply::redirect(&format!("{target}{}", request.path)));
    use_tls_mirror(&mut sandbox, &secure);
    let authority = sandbox.path("ca.pem");
    write(&authority, secure.ca_pem());
    sandbox.set("NODE_EXTRA_CA_CERTS", authority.display());

    sandbox
        .run("install 13.0.99")
        .exits(1)
        .says("from HTTPS to plain HTTP");
    assert_eq!(requested(&plain), "");
}

#[test]
fn a_bad_answer_is_not_remembered_when_another_source_succeeds() {
    let mut sandbox = wheels::with_index();
    let release = sandbox.mirror.cuda("13.0.99", HOST);
    let manifest = read(release.manifest());
    write(release.manifest(), "<html>");
    sandbox.set("SETUP_CUDA_SOURCE", "redist, wheels");
    assert_eq!(sandbox.run("install 13 --json").json()["source"], "wheels");

    write(release.manifest(), manifest);
    assert_eq!(sandbox.run("install 13 --json").json()["source"], "redist");
}
