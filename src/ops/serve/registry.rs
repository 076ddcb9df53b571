//! A bundle as an OCI registry, at `/v2/`. Any folder may stand before an image's name, as `push` takes any.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use serde_json::{Value, json};

use super::content;
use crate::bundle::Bundle;
use crate::error::Result;
use crate::format::lock::{LockedImage, Role};
use crate::oci::naming;
use crate::oci::{Descriptor, Digest, Index, media, referrer_entry};

type Query = BTreeMap<String, String>;

pub fn router(bundle: Bundle) -> Router {
    ["/v2", "/v2/", "/v2/{*path}"]
        .into_iter()
        .fold(Router::new(), |router, path| {
            router.route(path, any(answer))
        })
        .with_state(Arc::new(bundle))
}

fn document(status: StatusCode, body: &Value) -> Response {
    (
        status,
        [(header::CONTENT_TYPE, "application/json")],
        body.to_string(),
    )
        .into_response()
}

fn refusal(status: StatusCode, code: &str, message: &str) -> Response {
    document(
        status,
        &json!({"errors": [{"code": code, "message": message}]}),
    )
}

async fn answer(
    State(bundle): State<Arc<Bundle>>,
    method: Method,
    uri: Uri,
    request: HeaderMap,
) -> Response {
    let query: Query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
        .into_owned()
        .collect();
    let path = uri.path().replace("%3A", ":").replace("%3a", ":");
    let response = match path
        .strip_prefix("/v2")
        .unwrap_or_default()
        .trim_start_matches('/')
    {
        _ if ![Method::GET, Method::HEAD].contains(&method) => refusal(
            StatusCode::METHOD_NOT_ALLOWED,
            "UNSUPPORTED",
            "this registry is a bundle, and read-only: use `install --no-push`",
        ),
        "" => document(StatusCode::OK, &json!({})),
        "_catalog" => {
            let names =
                bundle.lock.images.iter().map(|locked| {
                    naming::name(&locked.reference, bundle.lock.keep_paths).to_owned()
                });
            page(json!({}), "repositories", names.collect(), &path, &query)
        }
        rest => in_repository(&bundle, rest, &query, &request).unwrap_or_else(|error| {
            refusal(
                StatusCode::INTERNAL_SERVER_ERROR,
                "UNKNOWN",
                &error.to_string(),
            )
        }),
    };
    (
        [("docker-distribution-api-version", "registry/2.0")],
        response,
    )
        .into_response()
}

/// The images that `name` may mean, those whose whole upstream path it has first.
fn images_called<'a>(bundle: &'a Bundle, name: &str) -> Vec<&'a LockedImage> {
    let matching = |keep_paths: bool| {
        let is_called = move |locked: &&LockedImage| {
            format!("/{name}")
                .ends_with(&format!("/{}", naming::name(&locked.reference, keep_paths)))
        };
        bundle.lock.images.iter().filter(is_called)
    };
    let mut images: Vec<_> = matching(true).collect();
    images.sort_by_key(|locked| std::cmp::Reverse(locked.reference.repository.len()));
    images.extend(matching(false));
    images
}

fn tag(locked: &LockedImage) -> Option<String> {
    (locked.role != Role::Referrer).then(|| naming::tag(&locked.reference))
}

fn in_repository(
    bundle: &Bundle,
    path: &str,
    query: &Query,
    request: &HeaderMap,
) -> Result<Response> {
    let unknown = |code: &str| refusal(StatusCode::NOT_FOUND, code, "it is not in the bundle");
    let [last, kind, name] = path.rsplitn(3, '/').collect::<Vec<_>>()[..] else {
        return Ok(unknown("NAME_UNKNOWN"));
    };
    let (images, digest) = (images_called(bundle, name), last.parse::<Digest>().ok());
    let send = |blob: &Descriptor, media_type: &str| {
        let headers = [
            ("docker-content-digest", blob.digest.to_string()),
            ("etag", format!("\"{}\"", blob.digest)),
        ];
        Ok((
            headers,
            content::respond(&bundle.blob(blob.digest)?, media_type, request),
        )
            .into_response())
    };
    match (kind, last) {
        _ if images.is_empty() => Ok(unknown("NAME_UNKNOWN")),
        ("tags", "list") => {
            let tags = images.iter().filter_map(|locked| tag(locked)).collect();
            Ok(page(
                json!({"name": name}),
                "tags",
                tags,
                &format!("/v2/{path}"),
                query,
            ))
        }
        ("manifests", _) => {
            let tagged = images
                .iter()
                .find(|locked| tag(locked).as_deref() == Some(last))
                .map(|locked| locked.top());
            let found = tagged.or_else(|| {
                images
                    .iter()
                    .flat_map(|locked| locked.manifests())
                    .find(|manifest| Some(manifest.digest) == digest)
            });
            found.map_or_else(
                || Ok(unknown("MANIFEST_UNKNOWN")),
                |manifest| send(manifest, &manifest.media_type),
            )
        }
        ("blobs", _) => {
            let found = images
                .iter()
                .flat_map(|locked| locked.blobs())
                .find(|blob| Some(blob.digest) == digest);
            found.map_or_else(
                || Ok(unknown("BLOB_UNKNOWN")),
                |blob| send(blob, "application/octet-stream"),
            )
        }
        ("referrers", _) if digest.is_some() => {
            let mut entries = Vec::new();
            for locked in images
                .iter()
                .filter(|locked| locked.role == Role::Referrer && locked.subject == digest)
            {
                entries.push(referrer_entry(
                    locked.top(),
                    &bundle.blob(locked.top().digest)?.to_vec()?,
                )?);
            }
            Ok((
                [(header::CONTENT_TYPE, media::INDEX)],
                Index::assemble(media::INDEX, &crate::text::unique(entries))?,
            )
                .into_response())
        }
        _ => Ok(unknown("UNSUPPORTED")),
    }
}

/// Up to `n` of `names` after `last`, under `key`.
fn page(
    mut body: Value,
    key: &str,
    names: BTreeSet<String>,
    path: &str,
    query: &Query,
) -> Response {
    let limit = query
        .get("n")
        .and_then(|n| n.parse().ok())
        .unwrap_or(usize::MAX);
    let mut names: Vec<_> = names
        .into_iter()
        .filter(|name| query.get("last").is_none_or(|last| name > last))
        .collect();
    let has_more = names.len() > limit;
    names.truncate(limit);
    let link = names.last().filter(|_| has_more).map(|last| {
        [(
            header::LINK,
            format!("<{path}?n={limit}&last={last}>; rel=\"next\""),
        )]
    });
    body[key] = names.into();
    (link, document(StatusCode::OK, &body)).into_response()
}
