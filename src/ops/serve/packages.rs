//! The package repositories, at `/packages/`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::content;
use crate::files::range::FileRange;

/// Where the files are, by path below `/packages/`.
pub enum Store {
    /// Read in place.
    Bundle {
        index: BTreeMap<String, Vec<u8>>,
        pool: BTreeMap<String, FileRange>,
    },
    /// The first folder that has the file.
    Folders(Vec<PathBuf>),
}

pub fn router(store: Store) -> Router {
    Router::new()
        .route("/packages/{*path}", get(answer))
        .with_state(Arc::new(store))
}

/// `path` arrives decoded, which apt needs: it asks for `~` as `%7e`.
async fn answer(
    State(store): State<Arc<Store>>,
    Path(path): Path<String>,
    request: HeaderMap,
) -> Response {
    let section = match &*store {
        Store::Bundle { index, .. } if index.contains_key(&path) => {
            return index[&path].clone().into_response();
        }
        Store::Bundle { pool, .. } => pool.get(&path).cloned(),
        Store::Folders(_)
            if path
                .split('/')
                .any(|segment| segment.is_empty() || segment.starts_with('.')) =>
        {
            None
        }
        Store::Folders(roots) => {
            let file = roots
                .iter()
                .map(|root| root.join(&path))
                .find(|file| file.is_file());
            file.and_then(|file| fs_err::File::open(file).and_then(FileRange::whole).ok())
        }
    };
    section.map_or(StatusCode::NOT_FOUND.into_response(), |file| {
        content::respond(&file, "application/octet-stream", &request)
    })
}
