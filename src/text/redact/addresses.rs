//! Finds IP addresses, as distinct from the versions, times and PCI addresses that look like them.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{Span, compiled, line_before};

/// Gives each IP address a name, such as `ip-1`, that it keeps throughout. Loopback addresses stay.
pub fn addresses(text: &str) -> String {
    let mut found = Vec::new();
    for run in compiled(r"[[:xdigit:]:]*:[[:xdigit:]]*:[[:xdigit:]:.]*").find_iter(text.as_bytes())
    {
        if let Some(address) = ipv6(text, run.range()) {
            found.push(address);
        }
    }
    for run in compiled(r"[0-9]+(?:\.[0-9]+){3,}").find_iter(text.as_bytes()) {
        if let Some(address) = ipv4(text, run.range()) {
            found.push(address);
        }
    }
    found.sort_by_key(|(span, _)| span.start);

    let mut numbers = HashMap::new();
    let mut named = String::with_capacity(text.len());
    let mut copied = 0;
    for (span, address) in found {
        let address = address.to_canonical();
        // An IPv6 address may end with an IPv4 address, which was found too.
        if span.start < copied || address.is_loopback() || address.is_unspecified() {
            continue;
        }
        let next = numbers.len() + 1;
        named += &text[copied..span.start];
        named += &format!("ip-{}", numbers.entry(address).or_insert(next));
        copied = span.end;
    }
    named + &text[copied..]
}

/// Returns the address at the start of a run of numbers and dots.
fn ipv4(text: &str, run: Span) -> Option<(Span, IpAddr)> {
    let end = text[run.clone()]
        .match_indices('.')
        .nth(3)
        .map_or(run.end, |(offset, _)| run.start + offset);
    let address: Ipv4Addr = text[run.start..end].parse().ok()?;
    let before = line_before(text, run.start).to_ascii_lowercase();
    let label = before.trim_end_matches([' ', ':', '=', '"', '：']);
    let last_word = before
        .rsplit(|c: char| !c.is_ascii_alphabetic())
        .next()
        .unwrap_or_default();
    if last_word == "v"
        || before.ends_with(".so.")
        || label.ends_with("version")
        || label.ends_with("版本")
    {
        return None;
    }
    // A site's own addresses matter most, so weaker signs of a version do not count for them.
    let is_version =
        !address.is_private() && (end < run.end || is_in_version(&before, &text[end..], address));
    if is_version {
        None
    } else {
        Some((run.start..end, address.into()))
    }
}

/// Tells whether four numbers are part of a version, as in `5.8-1.0.1.1`, `12.1.3.1-1` or `cudnn 8.9.7.29`.
fn is_in_version(before: &str, after: &str, address: Ipv4Addr) -> bool {
    const PRODUCTS: [&str; 6] = ["cuda", "cudnn", "cublas", "tensorrt", "ofed", "firmware"];
    let is_number = |c: char| c.is_ascii_digit() || c == '.';
    // In a range of addresses, the other side of the dash has four numbers too.
    let is_short = |number: &str| !number.is_empty() && number.parse::<Ipv4Addr>().is_err();
    let left = before
        .strip_suffix('-')
        .and_then(|rest| rest.rsplit(|c| !is_number(c)).next());
    let right = after
        .strip_prefix('-')
        .and_then(|rest| rest.split(|c| !is_number(c)).next());
    let label = before.trim_end_matches([' ', ':', '=', '-', '_']);
    address.octets()[0] == 0
        || left.is_some_and(|number| number.contains('.') && is_short(number))
        || right.is_some_and(is_short)
        || after.starts_with('+')
        || after.starts_with("-microsoft")
        || before.ends_with("==")
        || PRODUCTS.iter().any(|product| label.ends_with(product))
}

/// Returns the address in a run of hex digits and colons, which may start with the end of a label and end with a
/// port.
fn ipv6(text: &str, run: Span) -> Option<(Span, IpAddr)> {
    let after_label = run.start + text[run.clone()].find(':')? + 1;
    for start in [run.start, after_label] {
        let whole = text[start..run.end].trim_end_matches('.');
        let without_port = whole
            .rsplit_once([':', '.'])
            .map_or(whole, |(address, _)| address);
        for candidate in [whole, without_port] {
            let Ok(address) = candidate.parse::<Ipv6Addr>() else {
                continue;
            };
            let end = start + candidate.len();
            // Real addresses start with a full group, and `Interface::add` has no digit.
            let is_routable = address.segments()[0] >= 0x2000 || candidate.starts_with("64:");
            let is_letter = |c: char| c.is_ascii_alphabetic();
            let touches_word =
                text[..start].ends_with(is_letter) || text[end..].starts_with(is_letter);
            let is_code = touches_word && !candidate.contains(|c: char| c.is_ascii_digit());
            if (is_routable && !is_code) || address.to_ipv4_mapped().is_some() {
                return Some((start..end, address.into()));
            }
        }
    }
    None
}
