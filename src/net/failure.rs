//! Turns failed connections and HTTP statuses into errors that name the cause.

use std::time::{Duration, SystemTime};

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Response, StatusCode};
use url::Url;

use crate::error::{Error, Kind, root_cause};
use crate::oci::Host;

/// `answered_before` tells a dropped link, which is worth waiting for, from a host that is not there.
pub fn of_connection(error: reqwest::Error, url: &Url, answered_before: bool) -> Error {
    let host = Host::of(url);
    // The error's own text would quote the URL, which may be signed.
    let (connecting, cause) = (error.is_connect(), root_cause(&error.without_url()));
    if ["CertificateRequired", "BadCertificate", "UnknownCA"]
        .iter()
        .any(|alert| cause.contains(alert))
    {
        return Error::new(
            Kind::Denied,
            format!("{host} wants a client certificate that it knows: {cause}"),
        );
    }
    if cause.contains("certificate") {
        let hint = if cause.contains("not valid for name") {
            "use a name that the certificate lists, or have it issued again with this name as a subjectAltName"
        } else if cause.contains("expired") || cause.contains("not valid yet") {
            "check this machine's clock, or have the certificate renewed"
        } else {
            "give the certificate of its CA with `--ca-file FILE`"
        };
        return Error::failed(format!("the certificate of {host} is not trusted: {cause}"))
            .hint(hint);
    }
    if cause.contains("corrupt message") {
        return Error::failed(format!("{host} does not speak HTTPS")).hint(format!(
            "if it is meant to be plain HTTP, add `--plain-http {host}`"
        ));
    }
    if answered_before || !connecting {
        return Error::transient(format!("the connection to {host} broke: {cause}"));
    }
    let proxy = url
        .as_str()
        .parse()
        .ok()
        .and_then(|uri| Matcher::from_env().intercept(&uri));
    let through = proxy
        .and_then(|proxy| Some(format!(" through the proxy {}", proxy.uri().authority()?)))
        .unwrap_or_default();
    Error::new(
        Kind::Unreachable,
        format!("cannot reach {host}{through}: {cause}"),
    )
}

pub fn kind_of(response: &Response) -> Kind {
    match response.status() {
        StatusCode::NOT_FOUND | StatusCode::GONE => Kind::NotFound,
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Kind::Denied,
        status if [408, 429, 500, 502, 503, 504].contains(&status.as_u16()) => {
            Kind::Transient(retry_after(response))
        }
        _ => Kind::Failed,
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = super::header(response, "retry-after")?;
    let until_date = || {
        httpdate::parse_http_date(value)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    value
        .trim()
        .parse()
        .map(Duration::from_secs)
        .ok()
        .or_else(until_date)
}
