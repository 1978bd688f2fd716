//! The HTTP client: the runner's proxy and certificate rules, and no way down from HTTPS.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Certificate, Client, NoProxy, Proxy, redirect};
use tokio::runtime::{Builder, Runtime};

use crate::base::error::{Error, Result};
use crate::base::vars::Vars;

pub(super) fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let threads = (*crate::base::budget::CORES / 2).clamp(1, 4);
    let runtime = RUNTIME.get_or_init(|| {
        Builder::new_multi_thread()
            .worker_threads(threads)
            .enable_all()
            .build()
    });
    runtime
        .as_ref()
        .map_err(|cause| Error::machine(format!("cannot start network threads: {cause}")))
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    runtime()?.block_on(work)
}

pub(super) fn build(vars: &Vars) -> Result<Client> {
    #[expect(
        deprecated,
        reason = "ring builds far faster; docs/security.md says what it lacks"
    )]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only if a provider is already installed.
    let _ = provider.install_default();
    let (private, proxies) = (private_roots(vars)?, proxies(vars)?);
    let builder = || {
        let builder = Client::builder()
            .user_agent(concat!("setup-cuda/", env!("CARGO_PKG_VERSION")))
            // Ranges gain from connections of their own, and NVIDIA's CDN has cut HTTP/2 streams.
            .http1_only()
            .connect_timeout(Duration::from_secs(15))
            .redirect(redirect::Policy::custom(follow))
            .no_proxy();
        proxies
            .iter()
            .cloned()
            .fold(builder, reqwest::ClientBuilder::proxy)
    };
    // Mozilla's roots serve a machine that has none. Windows always has, and keeps them up to date.
    let mozilla = || {
        webpki_root_certs::TLS_SERVER_ROOT_CERTS
            .iter()
            .flat_map(|der| Certificate::from_der(der))
    };
    let with_system = builder()
        .tls_certs_merge(mozilla().filter(|_| !cfg!(windows)).chain(private.clone()))
        .build();
    // Not every system's verifier takes further roots.
    let client =
        with_system.or_else(|_| builder().tls_certs_only(mozilla().chain(private)).build());
    client.map_err(|cause| {
        Error::machine(format!("cannot set up HTTPS: {}", describe_failure(cause)))
    })
}

fn follow(attempt: redirect::Attempt) -> redirect::Action {
    if attempt.url().scheme() != "https"
        && attempt.previous().iter().any(|url| url.scheme() == "https")
    {
        attempt.error("it redirects from HTTPS to plain HTTP")
    } else if attempt.previous().len() > 10 {
        attempt.error("it redirects in a circle")
    } else {
        attempt.follow()
    }
}

fn private_roots(vars: &Vars) -> Result<Vec<Certificate>> {
    let mut roots = Vec::new();
    for name in ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"] {
        // Like Node.js and OpenSSL, pass over a file that is not there: containers inherit such paths.
        let Some(pem) = vars.path(name).and_then(|path| std::fs::read(path).ok()) else {
            continue;
        };
        roots.extend(Certificate::from_pem_bundle(&pem).map_err(|_| {
            Error::request(format!("{name} does not name a file of PEM certificates"))
                .hint("correct it or unset it")
        })?);
    }
    Ok(roots)
}

/// As the runner has it: lower case first, and loopback never through a proxy.
fn proxies(vars: &Vars) -> Result<Vec<Proxy>> {
    let either_case = |name: &str| vars.get(name).or(vars.get(&name.to_uppercase()));
    let exempt = format!(
        "localhost,127.0.0.0/8,::1,{}",
        either_case("no_proxy").unwrap_or_default()
    );
    let mut proxies = Vec::new();
    for name in ["https_proxy", "http_proxy", "all_proxy"] {
        let Some(url) = either_case(name).map(str::trim) else {
            continue;
        };
        let proxy = match name {
            "https_proxy" => Proxy::https(url),
            "http_proxy" => Proxy::http(url),
            _ => Proxy::all(url),
        };
        let bad = |_| {
            Error::request(format!("{name} is not a proxy's URL"))
                .hint("write it as http://host:port")
        };
        proxies.push(proxy.map_err(bad)?.no_proxy(NoProxy::from_string(&exempt)));
    }
    Ok(proxies)
}

/// The innermost cause, without the URL, which may be signed.
pub fn describe_failure(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
        cause.source()
    });
    causes.last().map(ToString::to_string).unwrap_or_default()
}
