//! Serves the package repositories, at `/packages/`.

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

/// A store has the files, by their path below `/packages/`.
pub enum Store {
    /// The indexes are in memory, and the packages are read in place from the bundle's layers.
    Bundle {
        index: BTreeMap<String, Vec<u8>>,
        pool: BTreeMap<String, FileRange>,
    },
    /// A file comes from the first folder that has it.
    Folders(Vec<PathBuf>),
}

/// Returns the routes below `/packages/`.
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
    let file = match &*store {
        Store::Bundle { index, pool } => {
            if let Some(bytes) = index.get(&path) {
                return bytes.clone().into_response();
            }
            pool.get(&path).cloned()
        }
        Store::Folders(folders) => open_in_folders(folders, &path),
    };
    match file {
        Some(file) => content::respond(&file, "application/octet-stream", &request),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

fn open_in_folders(folders: &[PathBuf], path: &str) -> Option<FileRange> {
    // This keeps out absolute paths, `..` and hidden files.
    if path
        .split('/')
        .any(|segment| segment.is_empty() || segment.starts_with('.'))
    {
        return None;
    }
    let file = folders
        .iter()
        .map(|folder| folder.join(path))
        .find(|file| file.is_file())?;
    fs_err::File::open(file).and_then(FileRange::whole).ok()
}
