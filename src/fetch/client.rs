//! The HTTP client. It follows the runner's proxy and certificate settings, and never follows a
//! redirect from HTTPS to plain HTTP.

use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, io, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Certificate, Client, ClientBuilder, Proxy, redirect};
use tokio::runtime::{Builder, Runtime};
use tracing::debug;
use webpki_root_certs::TLS_SERVER_ROOT_CERTS;

use super::failure::describe_failure;
use super::no_proxy;
use crate::base::budget::CORES;
use crate::base::error::{Error, Result};
use crate::base::vars::Vars;

const MAX_NETWORK_THREADS: usize = 4;
/// For resolving names, splitting a stream and decoding it.
const SPARE_THREADS: usize = 4;
const PRIVATE_ROOT_VARIABLES: [&str; 2] = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];
const MAX_REDIRECTS: usize = 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const USER_AGENT: &str = concat!("setup-cuda/", env!("CARGO_PKG_VERSION"));

/// The threads on which all requests run. They start at the first call.
pub(super) fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
    RUNTIME
        .get_or_init(start_runtime)
        .as_ref()
        .map_err(|cause| Error::of_exhaustion(cause).unwrap_or(Error::out_of("threads", cause)))
}

/// Starts the network's threads before other work can take all that the system allows.
pub fn start_threads() -> Result<()> {
    runtime().map(|_| ())
}

fn start_runtime() -> io::Result<Runtime> {
    // Tokio panics if it cannot start a worker, so first see how many can be started.
    let wanted = (*CORES / 2).clamp(1, MAX_NETWORK_THREADS);
    let workers = if can_start(wanted + SPARE_THREADS).is_ok() {
        wanted
    } else {
        can_start(2)?;
        1
    };
    Builder::new_multi_thread()
        .worker_threads(workers)
        .enable_all()
        .build()
}

/// Whether `count` more threads can run at once.
fn can_start(count: usize) -> io::Result<()> {
    if count == 0 {
        return Ok(());
    }
    let thread = thread::Builder::new().spawn(move || can_start(count - 1))?;
    thread.join().unwrap_or(Ok(()))
}

/// Runs network code to its end, from a thread that is not async.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    runtime()?.block_on(work)
}

pub(super) fn build(vars: &Vars) -> Result<Client> {
    install_crypto_provider();
    let private_roots = private_roots(vars)?;
    let proxies = proxies(vars)?;

    // Mozilla's roots serve a machine that has none. Windows always has its own, and updates them.
    let mut extra_roots = Vec::new();
    if !cfg!(windows) {
        extra_roots.extend(mozilla_roots());
    }
    extra_roots.extend(private_roots.iter().cloned());
    if let Ok(client) = builder(&proxies).tls_certs_merge(extra_roots).build() {
        return Ok(client);
    }

    // Not every system's verifier takes extra roots, so try again without the system's.
    let roots = mozilla_roots().chain(private_roots);
    let client = builder(&proxies).tls_certs_only(roots).build();
    client.map_err(|cause| {
        Error::machine(format!("cannot set up HTTPS: {}", describe_failure(cause)))
    })
}

fn install_crypto_provider() {
    #[expect(
        deprecated,
        reason = "ring builds far faster; docs/security.md says what it lacks"
    )]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only if a provider is already installed.
    let _ = provider.install_default();
}

/// Every setting except the root certificates.
fn builder(proxies: &[Proxy]) -> ClientBuilder {
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        // Ranges gain from connections of their own, and NVIDIA's CDN has cut HTTP/2 streams.
        .http1_only()
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::custom(follow_redirect))
        // This turns off reqwest's own search for proxies.
        .no_proxy();
    for proxy in proxies {
        builder = builder.proxy(proxy.clone());
    }
    builder
}

fn follow_redirect(attempt: redirect::Attempt) -> redirect::Action {
    let was_https = attempt.previous().iter().any(|url| url.scheme() == "https");
    if was_https && attempt.url().scheme() != "https" {
        return attempt.error("it redirects from HTTPS to plain HTTP");
    }
    if attempt.previous().len() > MAX_REDIRECTS {
        return attempt.error("it redirects too many times");
    }
    attempt.follow()
}

fn mozilla_roots() -> impl Iterator<Item = Certificate> {
    TLS_SERVER_ROOT_CERTS
        .iter()
        .filter_map(|der| Certificate::from_der(der).ok())
}

/// What we trust on a machine that has no certificates, as PEM, for another program.
pub fn trusted_roots(vars: &Vars) -> Vec<u8> {
    let mut pem = Vec::new();
    for der in TLS_SERVER_ROOT_CERTS {
        pem.extend(b"-----BEGIN CERTIFICATE-----\n");
        for line in BASE64_STANDARD.encode(der).as_bytes().chunks(64) {
            pem.extend(line);
            pem.push(b'\n');
        }
        pem.extend(b"-----END CERTIFICATE-----\n");
    }
    for path in PRIVATE_ROOT_VARIABLES
        .iter()
        .filter_map(|name| vars.path(name))
    {
        pem.extend(fs::read(path).unwrap_or_default());
        pem.push(b'\n');
    }
    pem
}

fn private_roots(vars: &Vars) -> Result<Vec<Certificate>> {
    let mut roots = Vec::new();
    for name in PRIVATE_ROOT_VARIABLES {
        let Some(path) = vars.path(name) else {
            continue;
        };
        // Node.js and OpenSSL also ignore a missing file. Containers inherit such paths.
        let Ok(pem) = fs::read(path) else {
            continue;
        };
        let Ok(certificates) = Certificate::from_pem_bundle(&pem) else {
            let error = Error::request(format!("{name} does not name a file of PEM certificates"));
            return Err(error.hint("correct it or unset it"));
        };
        roots.extend(certificates);
    }
    Ok(roots)
}

/// The proxies, in the order in which they are tried.
fn proxies(vars: &Vars) -> Result<Vec<Proxy>> {
    let no_proxy = proxy_variable(vars, "no_proxy").unwrap_or_default();
    let mut proxies = Vec::new();
    for scheme in ["https", "http", "all"] {
        let name = format!("{scheme}_proxy");
        let Some(address) = proxy_variable(vars, &name) else {
            continue;
        };
        if Proxy::all(address).is_err() {
            let error = Error::request(format!("{name} is not a proxy's URL"));
            return Err(error.hint("write it as http://host:port"));
        }
        let shown = address.rsplit('@').next().unwrap_or_default();
        debug!("using {shown} as {name}, except for loopback and [{no_proxy}]");
        let address = address.to_owned();
        let no_proxy = no_proxy.to_owned();
        proxies.push(Proxy::custom(move |url| {
            let applies = scheme == "all" || scheme == url.scheme();
            (applies && !no_proxy::exempts(&no_proxy, url)).then(|| address.clone())
        }));
    }
    Ok(proxies)
}

/// Like the runner, we prefer the name in lower case.
fn proxy_variable<'a>(vars: &'a Vars, name: &str) -> Option<&'a str> {
    let value = vars.get(name).or(vars.get(&name.to_uppercase()))?;
    Some(value.trim())
}
