//! Reads an export's cells, as tools and spreadsheets write them in any language.

use chrono::{Datelike, NaiveDate};

use crate::model::{Indexability, Status};

/// What tools write where they have no value.
const BLANKS: [&str; 8] = ["", "-", "–", "n/a", "na", "null", "nan", "none"];

/// No page has more of anything, and the sums of ten million rows must not overflow.
const LARGEST_COUNT: u64 = 10_000_000_000;

pub(super) fn is_blank(cell: &str) -> bool {
    BLANKS.iter().any(|it| it.eq_ignore_ascii_case(cell))
}

/// Keeps only letters and digits, in lower-case ASCII.
pub(super) fn folded(text: &str) -> String {
    let mut text = deunicode::deunicode(text);
    text.retain(|c| c.is_ascii_alphanumeric());
    text.to_ascii_lowercase()
}

/// Reads a whole number in any locale: `1,234`, `1.234`, `1 234`, `1'234`, `12,34,567`, `1234.0` or `1.2E+03`.
/// Counts have no fractions, so a mark before three digits is always one of thousands.
pub(super) fn count(cell: &str) -> Option<u64> {
    whole_number(cell).filter(|it| *it <= LARGEST_COUNT)
}

fn whole_number(cell: &str) -> Option<u64> {
    if let Ok(count) = cell.parse() {
        return Some(count);
    }
    if cell.contains(['E', 'e']) {
        let number = cell.replace(',', ".").parse::<f64>().ok();
        return number
            .filter(|it| *it >= 0.0 && it.fract() == 0.0)
            .map(|it| it as u64);
    }
    let is_zeros = |digits: &str| !digits.is_empty() && digits.bytes().all(|it| it == b'0');
    let whole = match cell.rsplit_once(['.', ',']) {
        Some((whole, fraction)) if is_zeros(fraction) && (fraction.len() != 3 || whole == "0") => {
            whole
        }
        _ => cell,
    };
    let groups = Vec::from_iter(whole.split(|c: char| c.is_whitespace() || ".,'’".contains(c)));
    let is_grouped = match groups[..] {
        [first, ref middle @ .., last] => {
            matches!(first.len(), 1..=3)
                && !first.starts_with('0')
                && middle.iter().all(|it| matches!(it.len(), 2 | 3))
                && last.len() == 3
        }
        _ => true,
    };
    groups.concat().parse().ok().filter(|_| is_grouped)
}

/// Reads `200`, or `404 Not Found`. Crawlers give 0 to a page that they did not get.
pub(super) fn status(cell: &str) -> Option<Status> {
    let code = count(cell).or_else(|| cell.split_once(' ')?.0.parse().ok())?;
    matches!(code, 0 | 100..=999).then_some(Status(code as u16))
}

pub(super) fn flag(cell: &str) -> Option<bool> {
    match folded(cell).as_str() {
        "true" | "yes" | "y" | "1" | "10" | "ja" | "wahr" | "oui" | "vrai" | "si" | "verdadero"
        | "vero" | "sim" => Some(true),
        "false" | "no" | "n" | "0" | "00" | "nein" | "falsch" | "non" | "faux" | "falso"
        | "nao" => Some(false),
        _ => None,
    }
}

/// Reads `Indexable`, `Non-Indexable` and their translations.
pub(super) fn indexable(cell: &str) -> Option<bool> {
    const WORDS: [&str; 4] = ["indexable", "indexierbar", "indicizzabile", "indexavel"];
    let text = folded(cell);
    match WORDS.iter().find_map(|word| text.strip_suffix(word))? {
        "" => Some(true),
        "non" | "not" | "no" | "nicht" | "nao" => Some(false),
        _ => None,
    }
}

/// Reads why a page cannot be indexed. Of several reasons, the first here counts.
pub(super) fn reason(cell: &str) -> Option<Indexability> {
    const STEMS: [(Indexability, &[&str]); 5] = [
        (
            Indexability::Blocked,
            &["robotstxt", "block", "bloq", "blocc"],
        ),
        (
            Indexability::Redirected,
            &["redir", "reindir", "geleitet", "leitung"],
        ),
        (Indexability::Noindex, &["noindex"]),
        (Indexability::Canonicalised, &["canoni", "kanoni"]),
        (
            Indexability::Broken,
            &[
                "error",
                "erreur",
                "fehler",
                "respon",
                "repons",
                "antwort",
                "respuesta",
                "risposta",
            ],
        ),
    ];
    let text = folded(cell);
    let found = STEMS
        .iter()
        .find(|(_, stems)| stems.iter().any(|it| text.contains(it)));
    found.map(|(reason, _)| *reason)
}

/// Whether the day or the month comes first in `03/02/2026`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SlashOrder {
    DayFirst,
    MonthFirst,
}

impl SlashOrder {
    /// Returns the order that fits all of a column's dates, unless both do.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut orders = vec![Self::DayFirst, Self::MonthFirst];
        for cell in cells.filter(|it| !is_blank(it)) {
            orders.retain(|order| date(cell, Some(*order)).is_some());
        }
        orders.first().copied().filter(|_| orders.len() == 1)
    }
}

/// Reads a date, and ignores any time after it.
pub(super) fn date(cell: &str, order: Option<SlashOrder>) -> Option<NaiveDate> {
    const FORMATS: [&str; 10] = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%d-%m-%Y",
        "%B %d, %Y",
        "%d %B %Y",
        "%d-%b-%Y",
        "%d-%b-%y",
        "%Y.%m.%d",
    ];
    let with_slashes: &[&str] = match order {
        Some(SlashOrder::DayFirst) => &["%d/%m/%Y", "%d/%m/%y"],
        Some(SlashOrder::MonthFirst) => &["%m/%d/%Y", "%m/%d/%y"],
        None => &[],
    };
    FORMATS.iter().chain(with_slashes).find_map(|format| {
        let (date, rest) = NaiveDate::parse_and_remainder(cell, format).ok()?;
        let is_whole = rest.is_empty() || rest.starts_with([' ', 'T', ',']);
        (is_whole && (1970..2106).contains(&date.year())).then_some(date)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_read_in_any_locale_and_a_fraction_is_refused() {
        for cell in [
            "1234",
            "1,234",
            "1.234",
            "1 234",
            "1\u{202f}234",
            "1'234",
            "1234.0",
            "1.234,00",
            "1,234.00",
            "1,234E+03",
        ] {
            assert_eq!(count(cell), Some(1234), "{cell}");
        }
        assert_eq!(
            ["12,34,567", "1.000", "0.000"].map(count),
            [1_234_567, 1000, 0].map(Some)
        );
        for cell in [
            "1,5", "12.34", "0.123", "1234,567", "1.2K", "1e30", "-3", "5%", "", ",", "1,,234",
        ] {
            assert_eq!(count(cell), None, "{cell}");
        }
    }

    #[test]
    fn a_date_with_slashes_needs_a_column_that_shows_its_order() {
        let day = NaiveDate::from_ymd_opt(2026, 2, 3);
        for cell in [
            "2026-02-03",
            "2026-02-03 14:04:25",
            "03.02.2026",
            "3.2.26",
            "Feb 3, 2026",
        ] {
            assert_eq!(date(cell, None), day, "{cell}");
        }
        assert_eq!(date("03/02/2026", None), None);
        assert!(SlashOrder::of(["03/02/2026"].into_iter()).is_none());
        assert_eq!(
            date(
                "03/02/26",
                SlashOrder::of(["03/02/26", "", "13/02/26"].into_iter())
            ),
            day
        );
        assert_eq!(
            date("2/3/2026", SlashOrder::of(["2/13/2026"].into_iter())),
            day
        );
    }
}
