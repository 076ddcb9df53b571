//! A small HTTP server on loopback, with control over every byte that it sends.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

#[derive(Clone, Default)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub target: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

#[derive(Clone, Default)]
pub struct Response {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn new(method: &str, target: &str) -> Self {
        Self {
            method: method.into(),
            target: target.into(),
            ..Self::default()
        }
    }

    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn query(&self, name: &str) -> Vec<String> {
        let query = self.target.split_once('?').unwrap_or_default().1;
        url::form_urlencoded::parse(query.as_bytes())
            .filter(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
            .collect()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// Sends it as HTTP/1.0, so that the answer is never chunked.
    pub fn send(&self, host: &str) -> Response {
        let mut headers = self.headers.clone();
        headers.entry("host".into()).or_insert(host.into());
        headers
            .entry("content-length".into())
            .or_insert(self.body.len().to_string());
        let mut stream = TcpStream::connect(host).unwrap();
        drop(
            stream
                .write_all(
                    head(
                        &format!("{} {} HTTP/1.0", self.method, self.target),
                        &headers,
                    )
                    .as_bytes(),
                )
                .and_then(|()| stream.write_all(&self.body)),
        );
        if headers["content-length"] != self.body.len().to_string() {
            drop(stream.shutdown(std::net::Shutdown::Write));
        }
        let mut reader = BufReader::new(stream);
        let Some((line, headers)) = read_head(&mut reader) else {
            return Response::new(502, "");
        };
        let mut body = Vec::new();
        drop(reader.read_to_end(&mut body));
        Response {
            status: line[1].parse().unwrap(),
            headers,
            body,
        }
    }
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            body: body.into(),
            ..Self::default()
        }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.insert(name.into(), value.to_string());
        self
    }

    pub fn head(&self) -> String {
        let mut headers = self.headers.clone();
        headers
            .entry("content-length".into())
            .or_insert(self.body.len().to_string());
        headers.insert("connection".into(), "close".into());
        head(&format!("HTTP/1.1 {} X", self.status), &headers)
    }
}

fn head(first_line: &str, headers: &BTreeMap<String, String>) -> String {
    format!(
        "{first_line}\r\n{}\r\n",
        headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect::<String>()
    )
}

fn read_head(reader: &mut impl BufRead) -> Option<(Vec<String>, BTreeMap<String, String>)> {
    let mut lines = reader
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let first: Vec<_> = lines.next()?.split(' ').map(str::to_owned).collect();
    let headers = lines.filter_map(|line| {
        line.split_once(": ")
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    });
    (first.len() >= 2).then(|| (first, headers.collect()))
}

pub struct Server {
    pub host: String,
    stopped: Arc<AtomicBool>,
}

impl Server {
    /// `handle` gets each request, and the connection to answer on.
    pub fn raw(handle: impl Fn(Request, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            host: listener.local_addr().unwrap().to_string(),
            stopped: Arc::default(),
        };
        let (handle, stopped) = (Arc::new(handle), server.stopped.clone());
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !stopped.load(SeqCst))
            {
                let handle = handle.clone();
                std::thread::spawn(move || {
                    let mut reader = BufReader::new(stream);
                    let Some((line, headers)) = read_head(&mut reader) else {
                        return;
                    };
                    let mut request = Request {
                        headers,
                        ..Request::new(&line[0], &line[1])
                    };
                    let length = request.header("content-length").parse().unwrap_or(0);
                    drop(reader.by_ref().take(length).read_to_end(&mut request.body));
                    handle(request, reader.get_mut());
                });
            }
        });
        server
    }

    pub fn new(handle: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::raw(move |request, stream| {
            let response = handle(&request);
            drop(
                stream
                    .write_all(response.head().as_bytes())
                    .and_then(|()| stream.write_all(&response.body)),
            );
        })
    }

    /// Serves the files below `root`.
    pub fn files(root: String) -> Self {
        Self::new(move |request| {
            std::fs::read(format!("{root}{}", request.path().replace("%2b", "+")))
                .map_or(Response::new(404, ""), |body| Response::new(200, body))
        })
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, SeqCst);
        drop(TcpStream::connect(&self.host));
    }
}

/// An address on which nothing listens. Port 1 is never handed out to another test.
pub const DEAD: &str = "127.0.0.1:1";
