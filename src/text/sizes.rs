//! Writes and reads numbers of bytes as people do.

/// Writes a size such as `1.50 GiB`.
pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

/// Reads a size such as `20M`, `4GiB` or `1.5 GB`. A unit without an `i` is a power of `thousand`.
pub fn parse_size(text: &str, thousand: u64) -> Option<u64> {
    let typed = text.trim().to_lowercase();
    let unit_start = typed.find(char::is_alphabetic).unwrap_or(typed.len());
    let (number, unit) = typed.split_at(unit_start);
    let number: f64 = number.trim().parse().ok()?;
    let unit = unit.strip_suffix('b').unwrap_or(unit);
    let base = if unit.ends_with('i') { 1024 } else { thousand };
    let power = match unit.strip_suffix('i').unwrap_or(unit) {
        "" => 0,
        "k" => 1,
        "m" => 2,
        "g" => 3,
        "t" => 4,
        _ => return None,
    };
    Some((number * base.pow(power) as f64).round() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_decimal_unless_they_say_otherwise() {
        for (typed, expected) in [
            ("4G", Some(4_000_000_000)),
            ("4 gb", Some(4_000_000_000)),
            ("4GiB", Some(4 << 30)),
            ("4.7G", Some(4_700_000_000)),
            ("700Mi", Some(700 << 20)),
            ("512", Some(512)),
            ("4X", None),
            ("G", None),
        ] {
            assert_eq!(parse_size(typed, 1000), expected, "{typed}");
        }
    }
}
