//! Formats numbers, sizes and untrusted text for people to read.

use std::borrow::Cow;

use chrono::{DateTime, FixedOffset};
use std::fmt::Write;

use indicatif::HumanCount;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Formats `1234567` as `1,234,567`.
pub(crate) fn number(value: u64) -> String {
    HumanCount(value).to_string()
}

/// Formats a count with its noun: `1 request`, `2 addresses`.
pub(crate) fn count(value: u64, noun: &str) -> String {
    let ending = match (value, noun.ends_with('s') || noun.ends_with("ch")) {
        (1, _) => "",
        (_, true) => "es",
        (_, false) => "s",
    };
    format!("{} {noun}{ending}", number(value))
}

/// Formats a share, which shows as 0% or 100% only when it is exactly that.
pub(crate) fn percent(part: u64, whole: u64) -> String {
    if whole == 0 {
        return "-".into();
    }
    match (100.0 * part as f64 / whole as f64).round() as u64 {
        0 if part > 0 => "<1%".into(),
        100 if part < whole => ">99%".into(),
        rounded => format!("{rounded}%"),
    }
}

/// `2 Mar 2026`.
pub(crate) fn date(time: DateTime<FixedOffset>) -> String {
    time.format("%-d %b %Y").to_string()
}

/// `2 Mar 2026 14:05`.
pub(crate) fn date_and_time(time: DateTime<FixedOffset>) -> String {
    time.format("%-d %b %Y %R").to_string()
}

/// `Mon 2 Mar 2026 14:05`.
pub(crate) fn weekday_and_time(time: DateTime<FixedOffset>) -> String {
    time.format("%a %-d %b %Y %R").to_string()
}

/// Formats a size in decimal units.
pub(crate) fn size(bytes: u64) -> String {
    let mut value = bytes as f64;
    for unit in ["B", "kB", "MB", "GB", "TB", "PB"] {
        if value < 999.5 {
            let decimals = usize::from(value < 9.95 && unit != "B");
            return format!("{value:.decimals$} {unit}");
        }
        value /= 1000.0;
    }
    format!("{value:.1} EB")
}

/// Formats a length of time in its largest useful unit.
pub(crate) fn duration(seconds: f64) -> String {
    match seconds {
        ..0.00995 => format!("{:.1} ms", seconds * 1000.0),
        ..0.9995 => format!("{:.0} ms", seconds * 1000.0),
        ..10.0 => format!("{seconds:.1} s"),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.0} h", seconds / 3600.0),
        _ => format!("{:.0} days", seconds / 86_400.0),
    }
}

/// Formats a list as `a`, `a and b`, or with more than `most` items, `a, b and 3 more`.
pub(crate) fn list<T: AsRef<str>>(items: &[T], most: usize) -> String {
    let mut shown: Vec<String> = items
        .iter()
        .take(most)
        .map(|item| item.as_ref().into())
        .collect();
    if items.len() > most {
        shown.push(format!("{} more", number((items.len() - most) as u64)));
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// Returns the candidate that `typed` is most likely a misspelling of, if any is close.
pub(crate) fn closest<'a>(
    typed: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored =
        candidates.map(|candidate| (strsim::jaro(&typed, &candidate.to_lowercase()), candidate));
    scored
        .filter(|(score, _)| *score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Spells out control and direction-changing characters, so that text cannot steer a terminal.
pub(crate) fn inert(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        c.is_control()
            || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let _ = match u32::from(c) {
            _ if !steers(c) => safe.write_char(c),
            code @ ..=0xff => write!(safe, "\\x{code:02x}"),
            code => write!(safe, "\\u{{{code:x}}}"),
        };
    }
    safe.into()
}

/// Cuts text to a display width, marking the cut.
pub(crate) fn shorten(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(1);
        used < width
    };
    text.chars()
        .take_while(fits)
        .chain(['…'])
        .collect::<String>()
        .into()
}

/// Returns the start of a log line in a form that is safe to print.
pub(crate) fn excerpt(line: &[u8]) -> String {
    let start = String::from_utf8_lossy(&line[..line.len().min(400)]);
    shorten(&inert(&start), 200).into_owned()
}

/// Joins arguments into a command line, quoted as a shell needs them.
pub(crate) fn command_line(arguments: &[String]) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let joined = quoter.join(arguments.iter().map(String::as_str));
    joined.unwrap_or_default()
}

/// Quotes one argument, unless a shell takes it as it is. shlex would also quote `=`, and break a
/// pattern up at each backslash.
pub(crate) fn shell_quote(argument: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "=_-.@".contains(letter);
    match argument.chars().all(is_plain) {
        true => argument.into(),
        false => format!("'{}'", argument.replace('\'', r"'\''")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_never_round_to_all_or_nothing() {
        let shares = [0, 1, 500, 999, 1000].map(|part| percent(part, 1000));
        assert_eq!(shares, ["0%", "<1%", "50%", ">99%", "100%"]);
    }

    #[test]
    fn sizes_and_counts_read_well() {
        assert_eq!(
            [999, 1300, 999_999, 455_000_000].map(size),
            ["999 B", "1.3 kB", "1.0 MB", "455 MB"]
        );
        assert_eq!(count(1_234_567, "address"), "1,234,567 addresses");
        assert_eq!(list(&["a", "b", "c", "d"], 2), "a, b and 2 more");
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(inert("a\x1b[2J\u{9b}\u{202e}é"), "a\\x1b[2J\\x9b\\u{202e}é");
    }
}
