//! Masks IP addresses in text. URLs, notes and the ids of groups can all hold one.

const MASK: &str = "[address]";

/// When in doubt it masks, so a version number of four parts is masked too.
pub(super) fn without_addresses(text: &str) -> String {
    let text = mask(text, ipv6_length, is_ipv6);
    mask(&text, ipv4_length, is_ipv4)
}

/// Masks each run of address characters that `is_address` accepts. `length` gives the bytes of such
/// a character at the start of its text.
fn mask(text: &str, length: fn(&[u8]) -> Option<usize>, is_address: fn(&str) -> bool) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let mut end = 0;
        while let Some(more) = length(&rest.as_bytes()[end..]) {
            end += more;
        }
        let (run, after) = rest.split_at(end.max(first.len_utf8()));
        let core = run.trim_end_matches('.');
        if end > 0 && is_address(core) {
            masked.extend([MASK, &run[core.len()..]]);
        } else {
            masked.push_str(run);
        }
        rest = after;
    }
    masked
}

fn ipv4_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'0'..=b'9' | b'.', ..] => Some(1),
        [b'%', b'2', b'E' | b'e', ..] => Some(3),
        _ => None,
    }
}

fn ipv6_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'%', b'3', b'A' | b'a', ..] => Some(3),
        [byte, ..] if byte.is_ascii_hexdigit() || b":.".contains(byte) => Some(1),
        _ => None,
    }
}

/// Only the two middle parts must be octets. The outer ones may be joined to other digits, as after
/// `%20`.
fn is_ipv4(run: &str) -> bool {
    let run = run.to_ascii_lowercase().replace("%2e", ".");
    Vec::from_iter(run.split('.')).windows(4).any(|parts| {
        parts.iter().all(|part| !part.is_empty())
            && parts[1..3].iter().all(|part| part.parse::<u8>().is_ok())
    })
}

fn is_ipv6(run: &str) -> bool {
    let run = run.to_ascii_lowercase().replace("%3a", ":");
    let groups = run.split(':').filter(|group| !group.is_empty()).count();
    let has_digit = run.contains(|letter: char| letter.is_ascii_digit());
    groups >= 8 || (groups >= 2 && has_digit && run.contains("::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_go_however_they_are_embedded() {
        for (text, expected) in [
            ("from 203.0.113.9.", "from [address]."),
            ("/?ip=203.0.113.9:443&é", "/?ip=[address]:443&é"),
            ("/?q=a%20203%2E0%2E113%2E9", "/?q=a%[address]"),
            ("[2001:db8::1]:80", "[[address]]:80"),
            ("=2001%3Adb8%3A0%3A0%3A0%3A0%3A0%3A1", "=[address]"),
            ("::ffff:203.0.113.9", "[address]"),
        ] {
            assert_eq!(without_addresses(text), expected);
        }
    }

    #[test]
    fn times_versions_and_names_stay() {
        let text = "02:10:05-03:05, 1.3 GB, /v1.2.3/, /Foo::Bar, access.log:12: ...";
        assert_eq!(without_addresses(text), text);
    }
}
