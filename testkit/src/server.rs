//! A loopback server with a thread for each connection. It records the requests that it gets.

use std::io::{self, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use rustls::{ServerConnection, StreamOwned};

use crate::throttle::Link;
use crate::tls::Tls;
use crate::{Reply, Request, Throttle};

const CHUNK_BYTES: usize = 128 * 1024;

type Handler = Box<dyn Fn(&Request) -> Reply + Send + Sync>;

pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
}

/// What the server's threads share.
struct Shared {
    handler: Handler,
    tls: Option<Tls>,
    requests: Mutex<Vec<Request>>,
    throttle: Mutex<Throttle>,
    /// Carries the bytes of all connections.
    uplink: Mutex<Link>,
    stopped: AtomicBool,
}

/// Answers as a static web server does.
pub fn serve_folder(dir: &Path, request: &Request) -> Reply {
    let mut file = request.path.trim_start_matches('/').to_owned();
    if request.path.ends_with('/') {
        file.push_str("index.html");
    }
    Reply::file(&dir.join(file), request)
}

impl Server {
    pub fn new(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(Box::new(handler), None)
    }

    /// Serves HTTPS. Clients must trust [`Server::ca_pem`].
    pub fn tls(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(Box::new(handler), Some(Tls::generate()))
    }

    pub fn folder(dir: &Path) -> Self {
        let dir = dir.to_owned();
        Self::new(move |request| serve_folder(&dir, request))
    }

    pub fn folder_tls(dir: &Path) -> Self {
        let dir = dir.to_owned();
        Self::tls(move |request| serve_folder(&dir, request))
    }

    fn start(handler: Handler, tls: Option<Tls>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::new(Shared {
            handler,
            tls,
            requests: Mutex::default(),
            throttle: Mutex::default(),
            uplink: Mutex::new(Link::new()),
            stopped: AtomicBool::new(false),
        });
        let server = Self {
            address: listener.local_addr().unwrap(),
            shared: shared.clone(),
        };
        thread::spawn(move || accept_connections(&listener, &shared));
        server
    }

    /// The base URL, with no trailing slash.
    pub fn url(&self) -> String {
        let scheme = match self.shared.tls {
            Some(_) => "https",
            None => "http",
        };
        format!("{scheme}://{}", self.address)
    }

    pub fn ca_pem(&self) -> String {
        let tls = self.shared.tls.as_ref().expect("a TLS server");
        tls.ca_pem.clone()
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
        self.shared.stopped.store(true, Ordering::SeqCst);
        // Wakes the accepting thread, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

fn accept_connections(listener: &TcpListener, shared: &Arc<Shared>) {
    for stream in listener.incoming().flatten() {
        if shared.is_stopped() {
            break;
        }
        let _ = stream.set_nodelay(true);
        let shared = shared.clone();
        thread::spawn(move || shared.serve_connection(stream));
    }
}

impl Shared {
    fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::SeqCst)
    }

    fn serve_connection(&self, stream: TcpStream) -> io::Result<()> {
        let Some(tls) = &self.tls else {
            return self.serve_requests(stream);
        };
        let connection = ServerConnection::new(tls.config.clone()).unwrap();
        self.serve_requests(StreamOwned::new(connection, stream))
    }

    fn serve_requests(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let mut link = Link::new();
        while let Some(request) = Request::read(&mut stream) {
            if self.is_stopped() {
                break;
            }
            let mut reply = (self.handler)(&request);
            let wants_body = request.method != "HEAD";
            self.record(request);
            thread::sleep(reply.delay);

            let output = stream.get_mut();
            if !reply.is_silence() {
                output.write_all(reply.head().as_bytes())?;
            }
            if wants_body {
                self.send_body(&mut reply, output, &mut link)?;
            }
            output.flush()?;

            if reply.is_incomplete() {
                if reply.stalls {
                    // Holds the connection open until the client gives up.
                    io::copy(&mut stream, &mut io::sink())?;
                }
                break;
            }
            // Only closing the connection can end a body of unknown length.
            if reply.length.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn record(&self, mut request: Request) {
        request.body = Vec::new();
        self.requests.lock().unwrap().push(request);
    }

    fn send_body(
        &self,
        reply: &mut Reply,
        output: &mut impl Write,
        link: &mut Link,
    ) -> io::Result<()> {
        let limit = reply.cut_after.unwrap_or(u64::MAX);
        let mut body = reply.body.by_ref().take(limit);
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let length = body.read(&mut buffer)?;
            if length == 0 {
                return Ok(());
            }
            self.wait_for_bandwidth(length, link);
            output.write_all(&buffer[..length])?;
        }
    }

    /// Sleeps until both the uplink and the connection's own link have carried the bytes.
    fn wait_for_bandwidth(&self, bytes: usize, link: &mut Link) {
        let throttle = *self.throttle.lock().unwrap();
        let mut until = Instant::now();
        if let Some(rate) = throttle.in_all {
            until = until.max(self.uplink.lock().unwrap().reserve(bytes, rate));
        }
        if let Some(rate) = throttle.each_connection {
            until = until.max(link.reserve(bytes, rate));
        }
        thread::sleep(until.saturating_duration_since(Instant::now()));
    }
}
