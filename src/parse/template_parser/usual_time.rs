//! Finds the end of a time in one of the usual spellings by the places of its marks. That is quicker
//! than the grammar of times, and leaves it to the `TimeParser` to say whether the time is valid.

use crate::parse::datetime::{after_digits, after_fraction};
use crate::parse::grammar::{ParseResult, no_match};

/// The text of a time, with any fraction and zone. It fails where only the grammar can tell the end.
#[inline]
pub(super) fn usual_time(input: &[u8]) -> ParseResult<'_, &[u8]> {
    let rest = after_seconds(input)
        .map(after_fraction)
        .and_then(after_zone);
    let rest = rest
        .or_else(|| after_ctime(input))
        .or_else(|| after_number(input));
    rest.map_or_else(no_match, |rest| {
        Ok((rest, &input[..input.len() - rest.len()]))
    })
}

/// `02/Mar/2026:10:00:00`, `2026-03-02T10:00:00`, `2026/03/02 10:00:00`, `02.03.2026 10:00:00` or `10:00:00`.
#[inline(always)]
pub(super) fn after_seconds(input: &[u8]) -> Option<&[u8]> {
    let (date, rest) = input.split_first_chunk::<10>()?;
    match (date, rest) {
        ([b'0'..=b'2', _, b':', ..], _) => after_clock(input),
        ([b'0'..=b'9', _, b'/', _, _, _, b'/', _, _, _], [_, b':', clock @ ..])
        | (
            [b'0'..=b'9', _, _, _, b'-' | b'/', _, _, b'-' | b'/', _, _]
            | [
                b'0'..=b'9',
                _,
                b'/' | b'.',
                _,
                _,
                b'/' | b'.',
                _,
                _,
                _,
                b'0'..=b'9',
            ],
            [b'T' | b' ', clock @ ..],
        ) => after_clock(clock),
        _ => None,
    }
}

#[inline(always)]
fn after_clock(text: &[u8]) -> Option<&[u8]> {
    match text {
        [_, _, b':', _, _, b':', _, b'0'..=b'9', rest @ ..] => Some(rest),
        _ => None,
    }
}

/// Returns `None` if anything but `Z` or an offset in digits may belong to the time.
#[inline(always)]
fn after_zone(text: &[u8]) -> Option<&[u8]> {
    let rest = match text.strip_prefix(b" ").unwrap_or(text) {
        [b'+' | b'-', b'0'..=b'2', _, b':', _, b'0'..=b'9', rest @ ..]
        | [
            b'+' | b'-',
            b'0'..=b'2',
            _,
            b'0'..=b'5',
            b'0'..=b'9',
            rest @ ..,
        ]
        | [b'Z', rest @ ..] => rest,
        [b'+' | b'-', b'0'..=b'9', ..]
        | [b'A' | b'a' | b'P' | b'p' | b'G', b'M' | b'm', ..]
        | [b'U', b'T', ..] => return None,
        _ => text,
    };
    matches!(rest, [] | [b' ' | b',' | b'"', ..]).then_some(rest)
}

/// `Mon Mar  2 10:00:00 2026`.
fn after_ctime(input: &[u8]) -> Option<&[u8]> {
    let (date, clock) = input.split_first_chunk()?;
    let is_date = matches!(
        date,
        [b'A'..=b'Z', _, _, b' ', b'A'..=b'Z', _, _, b' ', _, _, b' ']
    );
    match after_clock(clock).filter(|_| is_date)? {
        [b' ', b'1' | b'2', _, _, b'0'..=b'9', rest @ ..] => Some(rest),
        _ => None,
    }
}

/// Seconds or milliseconds since 1970, or `20260302100000`.
fn after_number(input: &[u8]) -> Option<&[u8]> {
    let rest = after_digits(input);
    match (input, input.len() - rest.len(), rest) {
        // From 1990 on, the first four digits could be the year of a compact time.
        ([b'1', b'0'..=b'8', ..], 10 | 13, [b'.', b'0'..=b'9', more @ ..]) => {
            Some(after_digits(more))
        }
        ([b'1', b'0'..=b'8', ..], 10 | 13, _) => Some(rest),
        ([b'2', b'0', ..], 14, _) => after_zone(after_fraction(rest)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;
    use crate::parse::datetime;

    #[test]
    fn a_usual_time_ends_where_the_grammar_says() {
        let times = [
            "02/Mar/2026:10:00:00",
            "2026-03-02T10:00:00",
            "2026/03/02 10:00:00",
            "03/02/2026 10:00:00",
            "02.03.2026 10:00:00",
            "10:00:00.25",
            "Mon Mar  2 10:00:00 2026",
            "20260302100000",
            "1772445600",
            "1772445600123",
        ];
        let fractions = ["", ".5", ".123456", ",123", ",12", "."];
        let zones = [
            "", "Z", " +0100", "-07:00", " +01", " UTC", " GMT+1", " PM", "am", "Z+01",
        ];
        let after = [
            "",
            " 192.0.2.1",
            ",200",
            " GET",
            " - -",
            " -1",
            " -100",
            " Zeus",
            " amazon.example",
        ];
        for time in times {
            assert_eq!(usual_time(time.as_bytes()).unwrap().1, time.as_bytes());
            for (fraction, zone) in fractions.iter().flat_map(|it| zones.map(|zone| (it, zone))) {
                for line in after.map(|more| format!("{time}{fraction}{zone}{more}")) {
                    let by_grammar = datetime::any(line.as_bytes()).ok().map(|it| it.0.as_bstr());
                    if let Ok((rest, _)) = usual_time(line.as_bytes()) {
                        assert_eq!(Some(rest.as_bstr()), by_grammar, "{line}");
                    }
                }
            }
        }
    }
}
