//! Stands in front of a real registry and injects faults. All content comes from the real one.

use std::collections::HashMap;
use std::io::Write;
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use super::http::{Request, Response, Server};
use super::registry::Registry;

/// What happens to one request.
#[derive(Clone)]
pub enum Glitch {
    Answer(Response),
    /// The connection closes after this many bytes of the answer's body.
    Cut(usize),
    /// The same, but it stays open and silent.
    Stall(usize),
    WrongByte,
    /// The registry gets half of the request's body, and the client no answer.
    HalfUpload,
}

pub type Script = Box<dyn FnMut(&Request) -> Option<Glitch> + Send>;

/// Ways of bending the specification, each as some real registry does.
#[derive(Default)]
pub struct Switches {
    /// Tokens are required, and each is good for this many requests. An expired one draws a challenge for
    /// a realm that refuses everyone, as on nvcr.io.
    pub token_uses: Option<usize>,
    /// Blobs are on another host, which refuses credentials, behind URLs of which every third has expired.
    pub redirect: bool,
    pub ignore_range: bool,
    pub one_tag_a_page: bool,
    /// Larger requests get a proxy's 413.
    pub body_limit: Option<usize>,
    pub refuse_mounts: bool,
    pub keep_last_chunk: bool,
    /// It says how much of a broken upload it has, as distribution 3 does and 2.8 does not.
    pub resumable: bool,
    pub script: Option<Script>,
}

#[derive(Default)]
struct State {
    switches: Switches,
    token_uses: Vec<usize>,
    redirects: usize,
    /// By upload: the bytes received, where they are held back from the registry.
    held: HashMap<String, Vec<u8>>,
    /// By digest: the wrong size of what was stored.
    truncated: HashMap<String, usize>,
    log: Vec<String>,
    sent: usize,
    received: usize,
}

pub struct Front {
    pub host: String,
    state: Arc<Mutex<State>>,
    _servers: [Server; 2],
}

pub fn is_blob(request: &Request) -> bool {
    request.method == "GET" && request.path().contains("/blobs/sha256:")
}

pub fn html(status: u16) -> Response {
    Response::new(
        status,
        "<html><head><title>Oops</title></head><body>nginx</body></html>",
    )
    .with("content-type", "text/html")
}

impl Front {
    pub fn new(registry: &Registry, switches: Switches) -> Self {
        let state = Arc::new(Mutex::new(State {
            switches,
            ..State::default()
        }));
        let serve = |storage: Option<String>| {
            let (state, real) = (state.clone(), registry.host.clone());
            Server::raw(move |request, stream| {
                Exchange {
                    state: &state,
                    real: &real,
                    storage: storage.as_deref(),
                }
                .run(request, stream)
            })
        };
        let storage = serve(None);
        let front = serve(Some(storage.url("")));
        Self {
            host: front.host.clone(),
            state,
            _servers: [front, storage],
        }
    }

    pub fn scripted(
        registry: &Registry,
        script: impl FnMut(&Request) -> Option<Glitch> + Send + 'static,
    ) -> Self {
        Self::new(
            registry,
            Switches {
                script: Some(Box::new(script)),
                ..Switches::default()
            },
        )
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.host)
    }

    pub fn set_script(&self, script: Option<Script>) {
        self.state.lock().unwrap().switches.script = script;
    }

    /// How many lines of `METHOD TARGET RANGE -> STATUS` hold all of `parts`.
    pub fn count(&self, parts: &[&str]) -> usize {
        self.state
            .lock()
            .unwrap()
            .log
            .iter()
            .filter(|line| parts.iter().all(|part| line.contains(part)))
            .count()
    }

    /// The bytes of answers' bodies that were written to clients.
    pub fn sent(&self) -> usize {
        self.state.lock().unwrap().sent
    }

    /// The bytes of requests' bodies that got through.
    pub fn received(&self) -> usize {
        self.state.lock().unwrap().received
    }
}

struct Exchange<'a> {
    state: &'a Mutex<State>,
    real: &'a str,
    /// None when this is the storage host.
    storage: Option<&'a str>,
}

impl Exchange<'_> {
    fn run(&self, mut request: Request, stream: &mut TcpStream) {
        let glitch = self
            .state
            .lock()
            .unwrap()
            .switches
            .script
            .as_mut()
            .and_then(|script| script(&request));
        if matches!(glitch, Some(Glitch::HalfUpload)) {
            request.body.truncate(request.body.len() / 2);
        }
        let line = format!(
            "{} {} {}",
            request.method,
            request.target,
            request.header("range")
        );
        let (is_head, received) = (request.method == "HEAD", request.body.len());
        let mut response = match &glitch {
            Some(Glitch::Answer(response)) => response.clone(),
            _ => self.answer(request),
        };
        {
            let mut state = self.state.lock().unwrap();
            state.log.push(format!("{line} -> {}", response.status));
            state.received += received;
        }
        let (head, length) = (
            response.head(),
            if is_head { 0 } else { response.body.len() },
        );
        let end = match glitch {
            Some(Glitch::HalfUpload) => return,
            Some(Glitch::Cut(after) | Glitch::Stall(after)) => after.min(length.saturating_sub(1)),
            Some(Glitch::WrongByte) if length > 0 => {
                response.body[length / 2] ^= 1;
                length
            }
            _ => length,
        };
        drop(stream.write_all(head.as_bytes()));
        for piece in response.body[..end]
            .chunks(64 << 10)
            .take_while(|piece| stream.write_all(piece).is_ok())
        {
            self.state.lock().unwrap().sent += piece.len();
        }
        if matches!(glitch, Some(Glitch::Stall(_))) {
            drop(std::io::copy(stream, &mut std::io::sink()));
        }
    }

    fn answer(&self, mut request: Request) -> Response {
        let mut state = self.state.lock().unwrap();
        let early = match self.storage {
            Some(storage) => state
                .authorize(&request)
                .or_else(|| state.redirect(&request, storage))
                .or_else(|| state.hold_upload(&mut request)),
            None => (!request.header("authorization").is_empty()
                || request.query("expired") == ["true"])
            .then(|| Response::new(403, "<Error>Denied</Error>")),
        };
        if let Some(response) = early {
            return response;
        }
        if state.switches.ignore_range {
            request.headers.remove("range");
        }
        if state.switches.refuse_mounts && !request.query("mount").is_empty() {
            request.target = request.path().into();
        }
        let paged = state.switches.one_tag_a_page && request.path().ends_with("/tags/list");
        let wrong_size = state
            .truncated
            .iter()
            .find(|(digest, _)| request.method == "HEAD" && request.path().ends_with(*digest))
            .map(|(_, size)| *size);
        drop(state);
        let response = request.send(self.real);
        match wrong_size {
            Some(size) => response.with("content-length", size),
            None if paged && response.status == 200 => page(&request, &response),
            None => response,
        }
    }
}

impl State {
    fn authorize(&mut self, request: &Request) -> Option<Response> {
        let limit = self.switches.token_uses?;
        let challenge = |realm: &str| {
            Response::new(401, "").with(
                "www-authenticate",
                format!("Bearer realm=\"http://{}/{realm}\"", request.header("host")),
            )
        };
        match (
            request.path(),
            request.header("authorization").strip_prefix("Bearer "),
        ) {
            ("/proxy_auth", _) => {
                self.token_uses.push(0);
                Some(Response::new(
                    200,
                    format!(
                        r#"{{"token": "{}", "expires_in": 600}}"#,
                        self.token_uses.len() - 1
                    ),
                ))
            }
            ("/second_realm", _) => Some(html(401)),
            (_, None) => Some(challenge("proxy_auth")),
            (_, Some(token)) => {
                let uses = &mut self.token_uses[token.parse::<usize>().unwrap()];
                *uses += 1;
                (*uses > limit).then(|| challenge("second_realm"))
            }
        }
    }

    fn redirect(&mut self, request: &Request, storage: &str) -> Option<Response> {
        (self.switches.redirect && is_blob(request)).then(|| {
            self.redirects += 1;
            Response::new(307, "").with(
                "location",
                format!(
                    "{storage}{}?signature=SIGNED&expired={}",
                    request.path(),
                    self.redirects.is_multiple_of(3)
                ),
            )
        })
    }

    /// Keeps chunks here until the closing PUT, to stand for registries that treat them differently.
    fn hold_upload(&mut self, request: &mut Request) -> Option<Response> {
        if self
            .switches
            .body_limit
            .is_some_and(|limit| request.body.len() > limit)
        {
            return Some(html(413));
        }
        if !(self.switches.resumable || self.switches.keep_last_chunk)
            || !request.path().contains("/blobs/uploads/")
            || request.method == "POST"
        {
            return None;
        }
        let held = self.held.entry(request.path().into()).or_default();
        let whole = request.header("content-length").parse() == Ok(request.body.len());
        let start = request
            .header("content-range")
            .split('-')
            .next()
            .unwrap()
            .parse()
            .unwrap_or(held.len());
        if start != held.len() {
            return Some(Response::new(416, ""));
        }
        let was_chunked = !held.is_empty();
        held.append(&mut request.body);
        if request.method != "PUT" || !whole {
            let location = request.target.split("&digest=").next().unwrap();
            return Some(
                Response::new(if request.method == "GET" { 204 } else { 202 }, "")
                    .with("location", location)
                    .with("range", format!("0-{}", held.len().max(1) - 1)),
            );
        }
        request.body = std::mem::take(held);
        request.headers.remove("content-length");
        let digest = request.query("digest").concat();
        if was_chunked && self.switches.keep_last_chunk {
            self.truncated.insert(digest, 1)
        } else {
            self.truncated.remove(&digest)
        };
        None
    }
}

fn page(request: &Request, whole: &Response) -> Response {
    let mut tags: Vec<String> = serde_json::from_value(
        serde_json::from_slice::<serde_json::Value>(&whole.body).unwrap()["tags"].take(),
    )
    .unwrap();
    tags.sort();
    tags.retain(|tag| *tag > request.query("last").concat());
    let response = Response::new(200, serde_json::json!({"tags": [tags[0]]}).to_string());
    if tags.len() == 1 {
        response
    } else {
        response.with(
            "link",
            format!("<{}?n=1&last={}>; rel=\"next\"", request.path(), tags[0]),
        )
    }
}
