//! Finding what may be a date in a URL.

use chrono::{DateTime, Datelike};

use crate::analysis::traps::{ParameterRole, hints};
use crate::model::url::{Url, is_number};

/// A calendar that uses Unix times gives midnight in some time zone, which is a multiple of half an
/// hour.
const CLOCK_STEP: i64 = 1800;
/// What may stand between the parts of a packed value, such as `action~month|date~2031-05`.
const PACKING_MARKS: &[&str] = &["~", "|", ":", "=", ",", "%7C", "%3A", "%3D", "%2C", "%3B"];
/// What else may come before a date in a path.
const PATH_MARKS: &[u8] = b"/-_.";
/// Bytes of a URL past this many are ignored.
const MAX_URL_BYTES: usize = 512;

/// How a date is written, from least to most distinctive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum DateFormat {
    /// `2087`.
    Year,
    /// `2087/3`, `208703` or `y=2087&m=3`. Ids can look the same.
    Loose,
    /// `2087/03`.
    Month,
    /// `2087-03-15`, `15.03.2087`.
    Day,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum DatePosition<'a> {
    /// In the path, after this many slashes.
    Path(usize),
    /// In the query, under this key.
    Key(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct UrlDate<'a> {
    pub year: i32,
    /// `None` where the number in its place is no month, and for a year alone.
    pub month: Option<u32>,
    pub format: DateFormat,
    pub position: DatePosition<'a>,
    /// The path before the date. For a date in the query, this is the whole path.
    pub before: &'a str,
    /// The path after the date, unless that holds further packed settings.
    pub after: &'a str,
    /// For a date that is packed with other settings, its name and mark, such as `date~`.
    pub label: &'a str,
    /// Its digits, if it is a Unix time.
    pub unix_time: Option<&'a str>,
}

fn ends_in_mark(text: &str) -> bool {
    PACKING_MARKS.iter().any(|mark| text.ends_with(mark))
}

/// The name and mark that `before` ends in, not counting a day or a month after them.
fn label(before: &str) -> &str {
    let before = before.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '.');
    let Some(named) = PACKING_MARKS
        .iter()
        .find_map(|mark| before.strip_suffix(mark))
    else {
        return "";
    };
    let rest = named.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '_');
    // The name must not take the letters of an escape before it.
    let escape_end = rest.rfind('%').map_or(0, |at| at + 3);
    let start = rest.len().max(escape_end);
    before
        .get(start..)
        .filter(|_| start < named.len())
        .unwrap_or("")
}

/// Splits `text` before each number that follows a packing mark or one of `marks`.
fn numbers<'a>(text: &'a str, marks: &'a [u8]) -> impl Iterator<Item = (&'a str, &'a str)> {
    let pairs = text.as_bytes().windows(2).enumerate();
    let starts = pairs.filter(|(_, pair)| pair[1].is_ascii_digit() && !pair[0].is_ascii_digit());
    starts.filter_map(move |(at, pair)| {
        let (before, rest) = text.split_at_checked(at + 1)?;
        (marks.contains(&pair[0]) || ends_in_mark(before)).then_some((before, rest))
    })
}

/// The Unix time in seconds that `text` starts with. It may be written in milliseconds.
fn unix_time(text: &str) -> Option<&str> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let is_whole = digits == 10 || (digits == 13 && text.get(10..13) == Some("000"));
    text.get(..10).filter(|_| is_whole)
}

/// Whether a name, or one of its words, is that of a date: `month`, `exact_date`.
pub(super) fn is_date_name(name: &str) -> bool {
    let words = name.split(|c: char| !c.is_ascii_alphabetic());
    (words.chain([name])).any(|word| hints::role_of_name(word) == Some(ParameterRole::Date))
}

fn month(digits: &str) -> Option<u32> {
    digits.parse().ok().filter(|month| (1..=12).contains(month))
}

/// Reads a separator and one or two digits. Returns the digits and the rest.
fn next_part(text: &str) -> Option<(&str, &str)> {
    let separators = ["-", "/", ".", "_", "%2F"];
    let text = separators.iter().find_map(|mark| text.strip_prefix(mark))?;
    let (part, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let ends = !rest.starts_with(|c: char| c.is_ascii_alphabetic() && c != 'T');
    (matches!(part.len(), 1 | 2) && ends).then_some((part, rest))
}

struct LeadingDate<'a> {
    year: i32,
    month: Option<u32>,
    format: DateFormat,
    /// The text after the date.
    rest: &'a str,
}

/// Reads the date that `text` starts with.
fn leading_date(text: &str) -> Option<LeadingDate<'_>> {
    let found = |year, month, format, rest| {
        Some(LeadingDate {
            year,
            month,
            format,
            rest,
        })
    };
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let year = || digits.get(..4)?.parse().ok();
    match digits.len() {
        1 | 2 => {
            let (second, rest) = next_part(rest).unwrap_or((digits, rest));
            let rest = rest
                .strip_prefix(['-', '.'])
                .or_else(|| rest.strip_prefix("%2F"))?;
            let (year, rest) = rest.split_at_checked(4)?;
            let whole = is_number(year) && !rest.starts_with(|c: char| c.is_ascii_alphanumeric());
            let year = year.parse().ok().filter(|_| whole)?;
            found(
                year,
                month(second).or(month(digits)),
                DateFormat::Loose,
                rest,
            )
        }
        _ if rest.starts_with(|c: char| c.is_ascii_alphabetic()) => None,
        4 => {
            if let Some((week, rest)) = rest.strip_prefix("-W").and_then(|r| r.split_at_checked(2))
            {
                let month = week.parse::<u32>().ok().map(|week| week * 12 / 54 + 1);
                return found(year()?, month, DateFormat::Month, rest);
            }
            let Some((part, rest)) = next_part(rest) else {
                return found(year()?, None, DateFormat::Year, rest);
            };
            let (format, rest) = match (part.len(), next_part(rest)) {
                (2, Some((day, rest))) if day.len() == 2 => (DateFormat::Day, rest),
                (2, None) => (DateFormat::Month, rest),
                (_, day) => (DateFormat::Loose, day.map_or(rest, |(_, rest)| rest)),
            };
            found(year()?, month(part), format, rest)
        }
        6 | 8 => found(year()?, month(&digits[4..6]), DateFormat::Loose, rest),
        10 | 13 => {
            let seconds: i64 = unix_time(digits)?.parse().ok()?;
            let date = DateTime::from_timestamp(seconds, 0)?;
            let month = (seconds % CLOCK_STEP == 0).then(|| date.month());
            found(date.year(), month, DateFormat::Loose, rest)
        }
        _ => None,
    }
}

impl<'a> UrlDate<'a> {
    /// The name that the URL gives to the date.
    pub fn name(&self) -> &'a str {
        let label = PACKING_MARKS
            .iter()
            .find_map(|mark| self.label.strip_suffix(mark));
        label.unwrap_or_else(|| match self.position {
            DatePosition::Key(key) => key,
            DatePosition::Path(_) => Url::new(self.before).segments().next_back().unwrap_or(""),
        })
    }

    /// Returns the most date-like part of a URL. A tie goes to the last.
    pub fn in_url(url: Url<'a>) -> Option<Self> {
        let url = url.text.get(..MAX_URL_BYTES).map_or(url, Url::new);
        let dates = Self::in_path(url.path)
            .chain(Self::in_query(url))
            .chain(Self::packed_in_query(url));
        dates.max_by_key(|date| (date.month.is_some(), date.format))
    }

    fn in_path(path: &'a str) -> impl Iterator<Item = Self> {
        numbers(path, PATH_MARKS).filter_map(|(before, rest)| {
            let date = leading_date(rest)?;
            let position = DatePosition::Path(before.bytes().filter(|&b| b == b'/').count());
            let label = label(before);
            let has_settings =
                !label.is_empty() && PACKING_MARKS.iter().any(|mark| date.rest.contains(mark));
            Some(Self {
                year: date.year,
                month: date.month,
                format: date.format,
                position,
                before,
                after: if has_settings { "" } else { date.rest },
                label,
                unix_time: unix_time(rest),
            })
        })
    }

    fn packed_in_query(url: Url<'a>) -> impl Iterator<Item = Self> {
        url.parameters().flat_map(move |(key, value)| {
            numbers(value, &[]).filter_map(move |(before, rest)| {
                let date = leading_date(rest)?;
                let label = label(before);
                let is_whole = date.rest.is_empty()
                    || PACKING_MARKS.iter().any(|mark| date.rest.starts_with(mark));
                // A bare number, such as the end of a range of prices, is a date only by its name.
                let is_date = || date.format >= DateFormat::Month || is_date_name(label);
                (is_whole && is_date()).then_some(Self {
                    year: date.year,
                    month: date.month,
                    format: date.format,
                    position: DatePosition::Key(key),
                    before: url.path,
                    after: "",
                    label,
                    unix_time: unix_time(rest),
                })
            })
        })
    }

    fn in_query(url: Url<'a>) -> impl Iterator<Item = Self> {
        url.parameters()
            .enumerate()
            .filter_map(move |(place, (key, value))| {
                let mut date = leading_date(value)
                    .filter(|date| date.rest.is_empty() || date.format == DateFormat::Day)?;
                if date.format == DateFormat::Year {
                    // The month is the nearest other value that can be one.
                    let others = url.parameters().enumerate();
                    let short =
                        others.filter(|(_, (_, value))| value.len() <= 2 && is_number(value));
                    let months = short.map(|(at, (_, value))| (month(value), at));
                    let nearest = months.min_by_key(|&(month, at)| {
                        (month.is_none(), at.abs_diff(place), at < place)
                    });
                    if let Some((month, _)) = nearest {
                        (date.month, date.format) = (month, DateFormat::Loose);
                    }
                }
                Some(Self {
                    year: date.year,
                    month: date.month,
                    format: date.format,
                    position: DatePosition::Key(key),
                    before: url.path,
                    after: "",
                    label: "",
                    unix_time: unix_time(value),
                })
            })
    }
}
