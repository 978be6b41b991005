//! Calendars whose links to the next and the previous month never end.

mod dates;

use std::ops::RangeInclusive;

use chrono::{DateTime, Datelike};
use constcat::concat;

use super::{Check, Detector};
use crate::analysis::traps::disallow::{self, common_folder, covering_pattern, is_literal};
use crate::analysis::traps::{
    HostSample, MinTrapSize, ProtectedUrls, SHARE_OF_CRAWL, SampleEntry, TRAP_SEVERITY,
    TrapCandidate, TrapDescription, TrapDetector, TrapSearch, sizes,
};
use crate::model::Status;
use crate::model::url::{Pattern, Url};
use crate::report::FindingKind;
use crate::util::counting::{by_frequency, count_each, group_by_key, share, share_of};
use dates::{DateFormat, DatePosition, UrlDate, is_date_name};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.calendar",
        summary: "An endless calendar",
        when: concat!(
            "A calendar has its date in the path, in a parameter, or packed with other settings, as in `/action~month/date~2031-05/`. It serves dates beyond next year, counted from the log's date; or dates before 1990 with pages of one size; or, where response sizes say nothing about content, dates before 1600. ",
            SHARE_OF_CRAWL
        ),
        severity: TRAP_SEVERITY,
        why: "Links to the next and the previous month lead crawlers through empty pages without end.",
        fix: "End the next and previous links where the events end, and answer 404 beyond.",
        misses: Some("Years that pass for Thai, Hebrew, Islamic, Persian or Nepali ones."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in an endless calendar",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// Next year has real events. Dates after it are a trap, provided that some lie two or more years
/// after it.
const YEARS_AHEAD: i32 = 1;
/// Before the web, a date is either a real archive, whose sizes vary, or an empty page.
const EARLIEST_YEAR: i32 = 1990;
/// No archive has a page for each month this far back.
const EARLIEST_ARCHIVE: i32 = 1600;
/// The Thai, Hebrew, Islamic, Persian and Nepali eras: each one's offset from the Gregorian year,
/// and how many years back its archives reach. The Nepali reach is short, so that it does not cover
/// the near Gregorian future.
const ERAS: [(i32, i32); 5] = [(543, 100), (3760, 100), (-579, 100), (-621, 100), (57, 25)];
const MIN_URLS: usize = 12;
const NEARLY_ALL: f64 = 0.9;
/// A calendar visits every month about equally; page and variant numbers favour the low ones.
const MIN_MONTHS: usize = 9;
const MAX_MONTH_SHARE: f64 = 0.25;
/// A calendar has a few views of each date, whereas articles each have a slug after the date.
const MAX_DISTINCT_SUFFIX_SHARE: f64 = 0.25;

type DatedEntry<'a> = (UrlDate<'a>, &'a SampleEntry);

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let latest = sample.all.iter().map(|entry| entry.first_hit).max();
    let now = latest.unwrap_or_default().utc().year();
    let dated = sample.pages().filter_map(|entry| {
        let date = UrlDate::in_url(entry.url())?;
        // Years without a month are judged separately, since they may be the ids of a calendar's
        // events.
        let group = (
            section(entry.url(), &date),
            date.position,
            date.format == DateFormat::Year,
        );
        Some((group, (date, entry)))
    });
    let mut groups = group_by_key(dated);
    groups.retain(|(_, dates)| dates.len() >= MIN_URLS);
    groups.sort_by_key(|(_, dates)| std::cmp::Reverse(dates.len()));
    let calendars = groups.iter().filter_map(|((section, position, _), dates)| {
        let plausible = plausible_years(sample, dates, now)?;
        Some(candidate(sample, section, *position, dates, plausible))
    });
    sample.first_places(calendars)
}

fn section<'a>(url: Url<'a>, date: &UrlDate<'a>) -> &'a str {
    let section = url.parent_section();
    if date.before.starts_with(section) {
        section
    } else {
        "/"
    }
}

/// If `dates` belong to an endless calendar, returns the range of years that is not part of the
/// trap.
fn plausible_years(
    sample: &HostSample<'_>,
    dates: &[DatedEntry<'_>],
    now: i32,
) -> Option<RangeInclusive<i32>> {
    let latest = now + YEARS_AHEAD;
    let with_year = |test: &dyn Fn(i32) -> bool| -> Vec<DatedEntry<'_>> {
        dates
            .iter()
            .copied()
            .filter(|(date, _)| test(date.year))
            .collect()
    };
    let (future, past) = (
        with_year(&|year| year > latest),
        with_year(&|year| year < EARLIEST_YEAR),
    );
    let runs_forward =
        future.iter().any(|(date, _)| date.year > latest + 1) && is_calendar(sample, &future, now);
    let is_ancient = |(date, _): &DatedEntry<'_>| {
        date.year < EARLIEST_ARCHIVE && date.format >= DateFormat::Month
    };
    let runs_back = is_calendar(sample, &past, now)
        && (are_empty(sample, &past)
            || (!sample.sizes_are_reliable && (runs_forward || past.iter().any(is_ancient))));
    let first = if runs_back { EARLIEST_YEAR } else { i32::MIN };
    let last = if runs_forward { latest } else { i32::MAX };
    (runs_forward || runs_back).then_some(first..=last)
}

fn are_alike(dates: &[DatedEntry<'_>]) -> bool {
    sizes::are_alike(&mut sizes::of(dates.iter().map(|&(_, entry)| entry)))
}

/// Whether the pages have one size, on a site where others do not.
fn are_empty(sample: &HostSample<'_>, dates: &[DatedEntry<'_>]) -> bool {
    are_alike(dates) && sizes::vary_elsewhere(sample, dates.iter().map(|&(_, entry)| entry))
}

fn is_calendar(sample: &HostSample<'_>, dated: &[DatedEntry<'_>], now: i32) -> bool {
    let dates = || dated.iter().map(|(date, _)| date);
    let nearly_all = |test: &dyn Fn(&UrlDate<'_>) -> bool| share_of(dates(), test) >= NEARLY_ALL;
    let in_era = |&(offset, years): &(i32, i32)| {
        let era = now + offset - years..=now + offset + YEARS_AHEAD + 1;
        nearly_all(&|date| era.contains(&date.year))
    };
    if dated.len() < MIN_URLS
        || ERAS.iter().any(in_era)
        || share(
            count_each(dates().map(|date| date.after)).len(),
            dated.len(),
        ) > MAX_DISTINCT_SUFFIX_SHARE
    {
        return false;
    }
    if nearly_all(&|date| date.format == DateFormat::Year) {
        return dates().next().is_some_and(is_named_as_date);
    }
    if !nearly_all(&|date| date.month.is_some()) {
        return false;
    }
    let months = count_each(dates().filter_map(|date| date.month));
    let even = months.len() >= MIN_MONTHS
        && months
            .values()
            .all(|&uses| share(uses, dated.len()) <= MAX_MONTH_SHARE);
    if nearly_all(&|date| date.format >= DateFormat::Month) {
        return even || nearly_all(&|date| date.format == DateFormat::Day);
    }
    // Ids and prices can be written the same way, but are not consecutive or differ in content.
    let years = count_each(dates().map(|date| date.year));
    let consecutive = share_of(years.keys(), |year| years.contains_key(&(year + 1))) >= 0.5;
    let one_page = !sample.sizes_are_reliable || are_alike(dated);
    even && ((consecutive && one_page) || dates().next().is_some_and(is_named_as_date))
}

fn is_named_as_date(date: &UrlDate<'_>) -> bool {
    is_date_name(date.name())
}

fn candidate(
    sample: &HostSample<'_>,
    folder: &str,
    position: DatePosition<'_>,
    dates: &[DatedEntry<'_>],
    plausible: RangeInclusive<i32>,
) -> TrapCandidate {
    let far = || {
        dates
            .iter()
            .map(|(date, _)| date)
            .filter(|date| !plausible.contains(&date.year))
    };
    let (key, depth) = match position {
        DatePosition::Key(key) => (Some(key.to_owned()), 0),
        DatePosition::Path(depth) => (None, depth),
    };
    let (own_folder, years, own_key) = (folder.to_owned(), plausible.clone(), key.clone());
    let bare_years = far().any(|date| date.format == DateFormat::Year);
    let rule = move |url: Url<'_>| {
        let position = own_key
            .as_deref()
            .map_or(DatePosition::Path(depth), DatePosition::Key);
        url.path.starts_with(&own_folder)
            && (own_key.is_none() || !url.query.is_empty())
            && UrlDate::in_url(url).is_some_and(|date| {
                date.position == position
                    && !years.contains(&date.year)
                    && (date.month.is_some() || (bare_years && date.format == DateFormat::Year))
                    && section(url, &date) == own_folder
            })
    };

    let label = by_frequency(far().map(|date| date.label))
        .first()
        .copied()
        .unwrap_or("");
    let place = CalendarPlace::of(far().map(|date| date.before), key.as_deref(), label);
    // The same calendar may show in several languages or sections.
    let names = by_frequency(far().map(UrlDate::name));
    let name = names.first().filter(|name| !name.is_empty());
    let cause = key.or_else(|| name.map(|name| format!("/{name}/")));
    // After more or fewer settings, the same date is another candidate's.
    let is_far_elsewhere = |url: Url<'_>| {
        let is_far = |date: UrlDate<'_>| date.label == label && !plausible.contains(&date.year);
        !label.is_empty() && UrlDate::in_url(url).is_some_and(is_far)
    };
    let disallow = disallow_patterns(
        &ProtectedUrls::of(sample, |url| rule(url) || is_far_elsewhere(url)),
        &place.starts,
        dates,
        &plausible,
    );
    let years = || far().map(|date| date.year);
    let extent = match (years().min(), years().max()) {
        (Some(first), Some(last)) if first < EARLIEST_YEAR && last > EARLIEST_YEAR => {
            format!("from the year {first} to {last}")
        }
        (Some(first), _) if first < EARLIEST_YEAR => format!("back to the year {first}"),
        (_, last) => format!("on to the year {}", last.unwrap_or_default()),
    };
    let evidence = format!("Dates run {extent}, and the server still answers with a page.");
    TrapCandidate::new(
        TrapDescription {
            pattern: place.pattern,
            evidence,
            disallow,
            parameters: Vec::from_iter(cause),
        },
        rule,
    )
    .with_id_detail(&place.id_detail)
}

/// Where in its URLs a calendar has the date.
struct CalendarPlace {
    id_detail: String,
    /// As the report shows it.
    pattern: String,
    /// `Disallow` patterns that end where the year begins.
    starts: Vec<String>,
}

impl CalendarPlace {
    /// `befores` and `label` are those of [`UrlDate`]. `key` is `None` for dates in the path.
    fn of<'a>(
        befores: impl Iterator<Item = &'a str> + Clone,
        key: Option<&str>,
        label: &str,
    ) -> Self {
        let place = covering_pattern(befores.clone());
        let (id_detail, mut pattern, mut starts) = match key {
            Some(key) => {
                let starts = disallow::for_key(place.trim_end_matches('*'), key);
                (format!("{place}/{key}"), format!("{place}?{key}="), starts)
            }
            None => {
                let safe = is_literal(place.trim_end_matches('*'));
                let start = place.replace('*', "*/");
                let id_detail = common_folder(befores).to_owned();
                (
                    id_detail,
                    format!("{}*", place.trim_end_matches('*')),
                    Vec::from_iter(safe.then_some(start)),
                )
            }
        };
        if !label.is_empty() {
            // The date may stand anywhere among the settings, and its year may come last.
            if key.is_none() {
                pattern = id_detail.clone();
                starts = Vec::from_iter(is_literal(&pattern).then(|| pattern.clone()));
            }
            pattern = format!("{pattern}*{label}*");
            let forms = |start| ["", "*-", "*."].map(|before| format!("{start}*{label}{before}"));
            let safe = starts.iter().filter(|_| is_literal(label));
            starts = safe.flat_map(forms).collect();
        }
        Self {
            id_detail,
            pattern,
            starts,
        }
    }
}

/// Appends the first digits of the implausible years to each of `starts`, and keeps the patterns
/// that are needed and safe.
fn disallow_patterns(
    protected: &ProtectedUrls<'_>,
    starts: &[String],
    dates: &[DatedEntry<'_>],
    plausible: &RangeInclusive<i32>,
) -> Vec<String> {
    let far = dates
        .iter()
        .filter_map(|(date, entry)| Some((far_digits(date, plausible)?, entry.url().text)));
    let used = group_by_key(far)
        .into_iter()
        .take(disallow::MAX_PATTERNS)
        .flat_map(|(digits, urls)| {
            let disallow_patterns = starts.iter().map(move |start| format!("{start}{digits}"));
            disallow_patterns.filter(move |rule| {
                let rule = Pattern::new(rule);
                urls.iter().any(|url| rule.matches(url))
            })
        });
    used.filter(|rule| protected.are_allowed_by(rule)).collect()
}

/// The shortest prefix of the date's year, or of its Unix time, that no plausible one starts with.
fn far_digits(date: &UrlDate<'_>, plausible: &RangeInclusive<i32>) -> Option<String> {
    if let Some(time) = date.unix_time {
        let first_year = |prefix: &str| {
            let seconds = format!("{prefix:0<10}");
            Some(DateTime::from_timestamp(seconds.parse().ok()?, 0)?.year())
        };
        let mut prefixes = (1..=3).filter_map(|digits| time.get(..digits));
        let is_far = |prefix: &&str| first_year(prefix) > Some(*plausible.end());
        return prefixes.find(is_far).map(String::from);
    }
    let year = date.year;
    let clear = |&(_, span): &(usize, i32)| {
        let first = year / span * span;
        first > *plausible.end() || first + span <= *plausible.start()
    };
    let (digits, _) = (1..).zip([1000, 100, 10, 1]).find(clear)?;
    format!("{year:04}").get(..digits).map(String::from)
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    let url = |n| format!("/events/{}/{:02}", 2026 + n / 12, n % 12 + 1);
    trap_example((0..96).map(url).map(Line::googlebot))
}
