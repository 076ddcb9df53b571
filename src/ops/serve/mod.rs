//! A read-only HTTP server: a registry at `/v2/`, and the package repositories at `/packages/`.

mod content;
pub mod packages;
pub mod registry;
mod tls;

use std::sync::Arc;

use axum::Router;
use rustls::ServerConfig;
use tokio::net::TcpListener;

use crate::error::Result;
use crate::util::signals;

/// Until Ctrl-C or SIGTERM.
pub async fn run(listener: TcpListener, router: Router, tls: Option<ServerConfig>) -> Result<()> {
    let stop = signals::stop_requested()?;
    let serve = async {
        match tls {
            Some(config) => {
                axum::serve(tls::Listener::new(listener, Arc::new(config)), router).await
            }
            None => axum::serve(listener, router).await,
        }
    };
    tokio::select! {
        outcome = serve => Ok(outcome?),
        () = stop => Ok(()),
    }
}
