use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use crate::sandbox::*;

/// Three ranges.
const SIZE: usize = 9_000_000;
const INSTALL: &str = "install 13.0.99 --components curand";

fn with_large_file() -> Sandbox {
    let (mut sandbox, release) = Sandbox::with_cuda();
    release.add_bytes(
        "libcurand",
        "1",
        &Archive::new()
            .file("top/include/curand.h", noise(SIZE, 3))
            .pack(Format::Tar),
    );
    sandbox.set("SETUP_CUDA_TIMEOUT", 2);
    sandbox
}

fn is_large(request: &Request) -> bool {
    request.path.contains("libcurand")
}

#[track_caller]
fn installs_correctly(sandbox: &Sandbox) {
    let toolkit = sandbox.install("13.0.99 --components curand");
    assert!(std::fs::read(toolkit.join("include/curand.h")).unwrap() == noise(SIZE, 3));
}

#[track_caller]
fn fails_cleanly(sandbox: &mut Sandbox, why: &str) {
    sandbox.run(INSTALL).exits(1).says(why).says("hint: ");
    assert!(sandbox.listed("toolkits").is_empty() && sandbox.listed("staging").is_empty());
    let _honest = sandbox.serve();
    installs_correctly(sandbox);
}

#[test]
fn cuts_and_stalls_resume_from_the_last_byte() {
    let mut sandbox = with_large_file();
    let stalls = AtomicUsize::new(0);
    let server = sandbox.serve_with(move |request, reply| match is_large(request) {
        true if stalls.fetch_add(1, SeqCst) == 1 => reply.stall_after(1_000_000),
        true => reply.cut_after(1_000_000),
        false => reply,
    });
    installs_correctly(&sandbox);
    let mut starts: Vec<_> = server
        .take_requests()
        .iter()
        .filter_map(|r| r.range().filter(|_| is_large(r)))
        .map(|(start, _)| start)
        .collect();
    starts.sort_unstable();
    let range = 4 << 20;
    let expected: Vec<_> = [0, range]
        .iter()
        .flat_map(|base| (0..5).map(move |cut| base + cut * 1_000_000))
        .chain([2 * range])
        .collect();
    assert_eq!(starts, expected);
}

#[test]
fn a_seeded_mix_of_faults_ends_in_a_correct_toolkit() {
    for seed in 0..3 {
        let mut sandbox = with_large_file();
        let (random, dir, faults) = (
            Mutex::new(fastrand::Rng::with_seed(seed)),
            sandbox.mirror.0.clone(),
            AtomicUsize::new(0),
        );
        let _server = sandbox.serve_with(move |request, reply| {
            let mut random = random.lock().unwrap();
            // Every other answer at most, since a server that only fails is rightly given up.
            match random.u8(..5) {
                _ if faults.fetch_add(1, SeqCst) % 2 == 1 || faults.load(SeqCst) > 10 => reply,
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
    let (dir, count) = (sandbox.mirror.0.clone(), AtomicUsize::new(0));
    let server = sandbox.serve_with(move |request, _| {
        let mut reply = serve_folder(&dir, &request.without_range());
        reply.length = None;
        if is_large(request) && count.fetch_add(1, SeqCst) == 0 {
            reply.cut_after(5_000_000)
        } else {
            reply
        }
    });
    installs_correctly(&sandbox);
    assert_eq!(
        server
            .take_requests()
            .iter()
            .filter(|request| is_large(request))
            .count(),
        2
    );
}

#[test]
fn retry_after_is_waited_for_unless_it_is_too_long() {
    let mut sandbox = with_large_file();
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = times.clone();
    let _server = sandbox.serve_with(move |_, reply| {
        seen.lock().unwrap().push(std::time::Instant::now());
        if seen.lock().unwrap().len() == 1 {
            Reply::new(429, "").header("retry-after", "2")
        } else {
            reply
        }
    });
    sandbox.plan("13.0.99");
    let times = times.lock().unwrap();
    assert!((times[1] - times[0]).as_secs() >= 2);

    let _server = sandbox.serve_with(|_, _| Reply::new(429, "").header("retry-after", "3600"));
    fails_cleanly(&mut sandbox, "429 Too Many Requests");
}

#[test]
fn the_wrong_bytes_are_refused() {
    let changed: Arc<[u8]> = Archive::new()
        .file("top/include/curand.h", noise(SIZE, 4))
        .pack(Format::Tar)
        .into();
    let mut sandbox = with_large_file();
    let _server = sandbox.serve_with(move |request, reply| match request.range() {
        Some((1.., _)) => Reply::bytes(&changed, request),
        _ => reply,
    });
    fails_cleanly(&mut sandbox, "wrong SHA-256");

    let mut sandbox = with_large_file();
    let dir = sandbox.mirror.0.clone();
    let _server = sandbox.serve_with(move |request, reply| {
        let mut endless = serve_folder(&dir, &request.without_range());
        (endless.length, endless.body) = (
            None,
            Box::new(std::io::Read::chain(endless.body, std::io::repeat(0))),
        );
        if is_large(request) { endless } else { reply }
    });
    fails_cleanly(&mut sandbox, "longer than promised");

    let mut sandbox = with_large_file();
    let _server = sandbox.serve_with(|_, _| Reply::new(200, "<html>Sign in</html>"));
    fails_cleanly(&mut sandbox, "is not a manifest");
}

#[test]
fn credentials_go_to_the_mirror_alone() {
    let mut sandbox = with_large_file();
    let elsewhere = Server::folder(&sandbox.mirror.0);
    let target = elsewhere.url().replace("127.0.0.1", "localhost");
    let mirror = Server::new(move |request| match request.header("authorization") {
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
    assert!(
        elsewhere
            .take_requests()
            .iter()
            .all(|request| request.header("authorization").is_none())
    );
}

#[test]
fn a_proxy_is_used_except_for_loopback() {
    let mut sandbox = with_large_file();
    let dir = sandbox.mirror.0.clone();
    let proxy = Server::new(move |request| {
        serve_folder(
            &dir,
            &Request {
                path: request.path.replace("http://mirror.test", ""),
                ..request.clone()
            },
        )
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

#[test]
fn tls_is_verified_and_never_given_up() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let server = Server::folder_tls(&sandbox.mirror.0);
    // With these, the system has no certificates at all.
    sandbox
        .set("SSL_CERT_DIR", sandbox.path("temp").display())
        .set("SETUP_CUDA_MIRROR", server.url());
    sandbox
        .run("install 13.0.99")
        .exits(1)
        .says("certificate")
        .says("NODE_EXTRA_CA_CERTS");
    let authority = sandbox.path("ca.pem");
    write(&authority, server.ca_pem());
    for variable in ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"] {
        sandbox.use_new_root();
        Run::from(
            sandbox
                .command("install 13.0.99")
                .env(variable, &authority)
                .output()
                .unwrap(),
        )
        .ok();
    }

    let plain = Server::folder(&sandbox.mirror.0);
    let target = plain.url();
    let downgrading =
        Server::tls(move |request| Reply::redirect(&format!("{target}{}", request.path)));
    write(&authority, downgrading.ca_pem());
    sandbox
        .set("NODE_EXTRA_CA_CERTS", authority.display())
        .set("SETUP_CUDA_MIRROR", downgrading.url());
    sandbox
        .run("install 13.0.99")
        .exits(1)
        .says("from HTTPS to plain HTTP");
    assert_eq!(requested(&plain), "");
}

#[test]
fn a_bad_answer_is_not_remembered_when_another_source_succeeds() {
    let mut sandbox = crate::wheels::with_index();
    let release = sandbox.mirror.cuda("13.0.99", HOST);
    let manifest = read(release.manifest());
    write(release.manifest(), "<html>");
    sandbox.set("SETUP_CUDA_SOURCE", "redist, wheels");
    assert_eq!(sandbox.run("install 13 --json").json()["source"], "wheels");
    write(release.manifest(), manifest);
    assert_eq!(sandbox.run("install 13 --json").json()["source"], "redist");
}
