//! A server on loopback, with a thread for each connection and a record of what it was asked.

use std::io::{self, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustls::pki_types::PrivateKeyDer;

use crate::{Reply, Request};

/// Bytes a second.
#[derive(Clone, Copy, Default)]
pub struct Throttle {
    pub in_all: Option<u64>,
    pub each_connection: Option<u64>,
}

pub struct Server {
    address: SocketAddr,
    authority: Option<String>,
    shared: Arc<Shared>,
}

struct Shared {
    handler: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    throttle: Mutex<Throttle>,
    /// When the line is next free.
    line: Mutex<Instant>,
    stopped: AtomicBool,
}

/// Answers as a static web server does.
pub fn serve_folder(dir: &Path, request: &Request) -> Reply {
    let index = if request.path.ends_with('/') {
        "index.html"
    } else {
        ""
    };
    Reply::file(
        &dir.join(format!("{}{index}", request.path.trim_start_matches('/'))),
        request,
    )
}

impl Server {
    pub fn new(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(Box::new(handler), None)
    }

    /// With a certificate for 127.0.0.1 from an authority of its own.
    pub fn tls(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let mut authority = rcgen::CertificateParams::default();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(rcgen::DnType::CommonName, "test authority");
        let authority =
            rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap())
                .unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        let certificate = rcgen::CertificateParams::new(["127.0.0.1".to_owned()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key);
        let mut server = Self::start(Box::new(handler), Some(Arc::new(config.unwrap())));
        server.authority = Some(authority.pem());
        server
    }

    pub fn folder(dir: &Path) -> Self {
        let dir = dir.to_owned();
        Self::new(move |request| serve_folder(&dir, request))
    }

    pub fn folder_tls(dir: &Path) -> Self {
        let dir = dir.to_owned();
        Self::tls(move |request| serve_folder(&dir, request))
    }

    fn start(
        handler: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
        tls: Option<Arc<rustls::ServerConfig>>,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (requests, throttle, line) = (
            Mutex::default(),
            Mutex::default(),
            Mutex::new(Instant::now()),
        );
        let shared = Arc::new(Shared {
            handler,
            requests,
            throttle,
            line,
            stopped: AtomicBool::new(false),
        });
        let server = Self {
            address: listener.local_addr().unwrap(),
            authority: None,
            shared: shared.clone(),
        };
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !shared.stopped.load(SeqCst))
            {
                let (shared, tls, _) = (shared.clone(), tls.clone(), stream.set_nodelay(true));
                std::thread::spawn(move || match tls {
                    Some(tls) => shared.converse(rustls::StreamOwned::new(
                        rustls::ServerConnection::new(tls).unwrap(),
                        stream,
                    )),
                    None => shared.converse(stream),
                });
            }
        });
        server
    }

    /// Without a slash at its end.
    pub fn url(&self) -> String {
        format!(
            "{}://{}",
            if self.authority.is_some() {
                "https"
            } else {
                "http"
            },
            self.address
        )
    }

    pub fn ca_pem(&self) -> String {
        self.authority.clone().expect("a TLS server")
    }

    pub fn throttle(&self, throttle: Throttle) {
        *self.shared.throttle.lock().unwrap() = throttle;
    }

    /// The requests since the last call, without their bodies.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.shared.requests.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn converse(&self, stream: impl Read + Write) -> io::Result<()> {
        let (mut stream, mut own_line) = (BufReader::new(stream), Instant::now());
        let mut buffer = vec![0; 128 * 1024];
        while let Some(mut request) =
            Request::read(&mut stream).filter(|_| !self.stopped.load(SeqCst))
        {
            let reply = (self.handler)(&request);
            let is_head = request.method == "HEAD";
            request.body = Vec::new();
            self.requests.lock().unwrap().push(request);
            let is_whole =
                reply.cut.is_none_or(|cut| Some(cut) >= reply.length) && reply.status != 0;
            if reply.status != 0 {
                let length = reply.length.map_or("connection: close".into(), |length| {
                    format!("content-length: {length}")
                });
                let headers: String = reply
                    .headers
                    .iter()
                    .map(|(name, value)| format!("{name}: {value}\r\n"))
                    .collect();
                stream.get_mut().write_all(
                    format!("HTTP/1.1 {} -\r\n{headers}{length}\r\n\r\n", reply.status).as_bytes(),
                )?;
            }
            let mut body = reply.body.take(if is_head {
                0
            } else {
                reply.cut.unwrap_or(u64::MAX)
            });
            while let length @ 1.. = body.read(&mut buffer)? {
                self.pace(length, &mut own_line);
                stream.get_mut().write_all(&buffer[..length])?;
            }
            stream.get_mut().flush()?;
            if reply.stalls && !is_whole {
                io::copy(&mut stream, &mut io::sink())?;
            }
            if !is_whole || reply.length.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Waits for as long as the bytes would take on the slower of the two lines.
    fn pace(&self, bytes: usize, own_line: &mut Instant) {
        let throttle = *self.throttle.lock().unwrap();
        let book = |line: &mut Instant, rate: u64| {
            // A thread that wakes a little late may catch up, as a router's buffer lets it.
            *line = (*line).max(Instant::now() - Duration::from_millis(20))
                + Duration::from_secs_f64(bytes as f64 / rate as f64);
            *line
        };
        let shared = throttle
            .in_all
            .map(|rate| book(&mut self.line.lock().unwrap(), rate));
        if let Some(until) = shared.max(throttle.each_connection.map(|rate| book(own_line, rate))) {
            std::thread::sleep(until.saturating_duration_since(Instant::now()));
        }
    }
}
