//! An HTTP server that answers 404 unless told otherwise.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use tiny_http::{Header, Response, Server};

#[derive(Clone, Debug)]
pub enum Reply {
    Body(Vec<u8>),
    /// The same, after this long.
    Slow(Duration, Vec<u8>),
    /// Bytes that are already compressed, sent with `Content-Encoding: gzip`.
    Gzip(Vec<u8>),
    /// These bytes over and over.
    Endless(Vec<u8>),
    /// The same, sent with `Content-Encoding: gzip`.
    EndlessGzip(Vec<u8>),
    Status(u16),
    /// A status, headers as `Name: value`, and a body.
    Full(u16, &'static [&'static str], Vec<u8>),
    /// A 301 to this path or URL.
    Redirect(String),
    Silence,
}

#[derive(Default)]
struct Routes {
    replies: HashMap<String, Reply>,
    requests: Vec<String>,
    /// The method and the user agent of each request.
    senders: Vec<String>,
}

pub struct HttpServer {
    server: Arc<Server>,
    site: Arc<Mutex<Routes>>,
}

impl HttpServer {
    pub fn start() -> Self {
        let this = Self {
            server: Arc::new(Server::http("127.0.0.1:0").unwrap()),
            site: Arc::default(),
        };
        let (server, site) = (this.server.clone(), this.site.clone());
        thread::spawn(move || run(&server, &site));
        this
    }

    pub fn address(&self) -> SocketAddr {
        self.server.server_addr().to_ip().unwrap()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.server.server_addr())
    }

    /// Serves `body` at `path`, and returns its URL.
    pub fn serve(&self, path: &str, body: impl Into<Vec<u8>>) -> String {
        self.reply(path, Reply::Body(body.into()))
    }

    /// Answers `path` with `reply` from now on, and returns its URL.
    pub fn reply(&self, path: &str, reply: Reply) -> String {
        let mut site = self.site.lock().unwrap();
        site.replies.insert(path.to_owned(), reply);
        self.url(path)
    }

    pub fn requests(&self) -> usize {
        self.site.lock().unwrap().requests.len()
    }

    /// The targets that were asked for, in order.
    pub fn targets(&self) -> Vec<String> {
        self.site.lock().unwrap().requests.clone()
    }

    /// Each request's method and user agent, as `GET curl/8`.
    pub fn senders(&self) -> Vec<String> {
        self.site.lock().unwrap().senders.clone()
    }

    pub fn requests_for(&self, path: &str) -> usize {
        let site = self.site.lock().unwrap();
        site.requests.iter().filter(|it| *it == path).count()
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn run(server: &Server, site: &Mutex<Routes>) {
    // tiny_http answers a request that is dropped, so silence means holding on to it.
    let mut unanswered = Vec::new();
    for request in server.incoming_requests() {
        let reply = {
            let mut site = site.lock().unwrap();
            site.requests.push(request.url().to_owned());
            let agent = request
                .headers()
                .iter()
                .find(|it| it.field.equiv("User-Agent"));
            let agent = agent.map_or("", |it| it.value.as_str());
            site.senders.push(format!("{} {agent}", request.method()));
            site.replies.get(request.url()).cloned()
        };
        let header = |name: &str, value: &str| Header::from_bytes(name, value).unwrap();
        let gzip = || header("Content-Encoding", "gzip");
        let empty = |status: u16| Response::empty(status).boxed();
        let endless = |part| {
            let body = Endless(Cursor::new(part));
            Response::empty(200).with_data(body, None).boxed()
        };
        let mut delay = Duration::ZERO;
        let response = match reply.unwrap_or(Reply::Status(404)) {
            Reply::Body(body) => Response::from_data(body).boxed(),
            Reply::Slow(after, body) => {
                delay = after;
                Response::from_data(body).boxed()
            }
            Reply::Gzip(body) => Response::from_data(body).with_header(gzip()).boxed(),
            Reply::Endless(part) => endless(part),
            Reply::EndlessGzip(part) => endless(part).with_header(gzip()),
            Reply::Status(status) => empty(status),
            Reply::Full(status, headers, body) => {
                let headers = headers.iter().map(|it| it.parse::<Header>().unwrap());
                let response = Response::from_data(body).with_status_code(status);
                headers.fold(response, Response::with_header).boxed()
            }
            Reply::Redirect(target) => empty(301).with_header(header("Location", &target)),
            Reply::Silence => {
                unanswered.push(request);
                continue;
            }
        };
        // A client that stops reading must not hold up the others.
        thread::spawn(move || {
            thread::sleep(delay);
            request.respond(response).ok()
        });
    }
}

struct Endless(Cursor<Vec<u8>>);

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.position() == self.0.get_ref().len() as u64 {
            self.0.set_position(0);
        }
        self.0.read(buffer)
    }
}
