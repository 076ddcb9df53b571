//! Streams a stretch of a file, or the range of it that was asked for.

use std::ops::Range;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::files::range::FileRange;

const PIECE: u64 = 128 << 10;

/// None for a header that is to be ignored: a malformed one, or several ranges. Empty if it is past the end.
fn range(header: &str, length: u64) -> Option<Range<u64>> {
    let (start, end) = match header.strip_prefix("bytes=")?.trim().split_once('-')? {
        ("", last) => (length.saturating_sub(last.parse().ok()?), length),
        (first, "") => (first.parse().ok()?, length),
        (first, last) => {
            let (first, last): (u64, u64) = first
                .parse()
                .ok()
                .zip(last.parse().ok())
                .filter(|(first, last)| first <= last)?;
            (first, last.saturating_add(1))
        }
    };
    Some(start.min(length)..end.min(length))
}

pub fn respond(content: &FileRange, media_type: &str, request: &HeaderMap) -> Response {
    let length = content.length;
    match request
        .get(header::RANGE)
        .and_then(|header| range(header.to_str().ok()?, length))
    {
        None => stream(content.clone(), media_type),
        Some(span) if span.is_empty() => (
            StatusCode::RANGE_NOT_SATISFIABLE,
            [(header::CONTENT_RANGE, format!("bytes */{length}"))],
        )
            .into_response(),
        Some(Range { start, end }) => {
            let stated = [(
                header::CONTENT_RANGE,
                format!("bytes {start}-{}/{length}", end - 1),
            )];
            (
                StatusCode::PARTIAL_CONTENT,
                stated,
                stream(content.slice(start, end - start), media_type),
            )
                .into_response()
        }
    }
}

fn stream(section: FileRange, media_type: &str) -> Response {
    let headers = [
        (header::CONTENT_LENGTH, section.length.to_string()),
        (header::CONTENT_TYPE, media_type.into()),
        (header::ACCEPT_RANGES, "bytes".into()),
    ];
    let pieces = futures::stream::try_unfold(section, async |rest| {
        let (piece, rest) = (rest.slice(0, PIECE), rest.slice(PIECE, u64::MAX));
        let bytes = tokio::task::spawn_blocking(move || piece.to_vec()).await??;
        Ok::<_, std::io::Error>((!bytes.is_empty()).then_some((bytes, rest)))
    });
    (headers, Body::from_stream(pieces)).into_response()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranges_are_read_as_http_defines_them() {
        for (header, expected) in [
            ("bytes=2-4", Some(2..5)),
            ("bytes=2-", Some(2..10)),
            ("bytes=-3", Some(7..10)),
            ("bytes=-30", Some(0..10)),
            ("bytes=2-18446744073709551615", Some(2..10)),
            ("bytes=10-", Some(10..10)),
            ("bytes=4-2", None),
            ("bytes=0-1,3-4", None),
            ("lines=1-2", None),
        ] {
            assert_eq!(super::range(header, 10), expected, "{header}");
        }
    }
}
