//! Listings that answer 200 past their last page, and link to one more.

use constcat::concat;
use foldhash::HashMap;

use super::{Check, Detector};
use crate::analysis::traps::{
    HostSample, MinTrapSize, ParameterRole, SHARE_OF_CRAWL, SampleEntry, SizeRange, TRAP_SEVERITY,
    TrapCandidate, TrapDescription, TrapDetector, TrapSearch, disallow, hints, sizes,
};
use crate::model::Status;
use crate::model::url::Url;
use crate::report::FindingKind;
use crate::util::counting::{group_by_key, share_of};
use crate::util::words;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.pagination",
        summary: "Pagination past the last page",
        when: concat!(
            "A listing has 24 URLs with 12 page numbers, and its late pages have one size, unlike the early ones, or are much smaller; or half its page numbers are over 10,000. ",
            SHARE_OF_CRAWL
        ),
        severity: TRAP_SEVERITY,
        why: "Each empty page links to one more, so crawlers follow the listing without end.",
        fix: "Answer 404 past the last page, and leave out its link to the next. Do not disallow pagination: crawlers need the real pages.",
        misses: Some("Sites where an empty page is as large as a full one."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in endless pagination",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// A series with this many URLs in the sample is judged alone. Shorter ones are judged together.
const LONG_SERIES: usize = 24;
/// Fewer different numbers than this show no trend.
const MIN_NUMBERS: usize = 12;
/// How widely the sizes of the empty pages past the end may spread.
const EMPTY_PAGE_SPREAD: f64 = 0.15;
/// The same unless they are at most [`EMPTY_PAGE_SHARE`] of the size of the early pages.
const IDENTICAL_PAGE_SPREAD: f64 = 0.02;
const EMPTY_PAGE_SHARE: f64 = 0.7;
/// It takes this many early pages of another size. The first alone often differs from the rest.
const MIN_EARLY_PAGES: i64 = 2;
/// Pages with numbers up to this count as early.
const LAST_EARLY_PAGE: u64 = 5;
/// No listing has most of its pages beyond this one.
const MAX_PLAUSIBLE_PAGE: u64 = 10_000;

#[derive(Clone, Copy)]
struct NumberedPage<'a> {
    /// The path. If the number is in the path, only the part before it.
    series: &'a str,
    number: u64,
    entry: &'a SampleEntry,
}

/// The last real page of each series.
#[derive(Default)]
struct LastPages {
    /// By series. `u64::MAX` for one that has no empty pages.
    known: HashMap<String, u64>,
    pooled: Vec<PooledSeries>,
}

/// Short series that were judged together.
struct PooledSeries {
    folder: String,
    /// The word before their numbers. Empty for a query key.
    word: String,
    last_page: u64,
}

/// What the key or word before the numbers says that they count.
#[derive(Clone, Copy, PartialEq)]
enum Counted {
    Unknown,
    /// As an offset does.
    Items,
    Pages,
}

impl LastPages {
    fn is_past(&self, series: &str, number: u64) -> bool {
        let pooled = || {
            let mut pools = self.pooled.iter();
            pools.find(|PooledSeries { folder, word, .. }| {
                series.starts_with(folder) && (word.is_empty() || last_word(series) == word)
            })
        };
        self.known
            .get(series)
            .copied()
            .or_else(|| Some(pooled()?.last_page))
            .is_some_and(|end| number > end)
    }
}

/// Splits `/news/page/7/`, `/news/page-7` or `/news/p7.html` at the number.
fn in_path(path: &str) -> Option<(&str, u64)> {
    let path = path
        .strip_suffix('/')
        .or_else(|| path.strip_suffix(".html"))
        .unwrap_or(path);
    let series = path.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((series, path[series.len()..].parse().ok()?))
}

fn last_word(series: &str) -> &str {
    series
        .rsplit(['/', '-', '_', '=', ':'])
        .find(|word| !word.is_empty())
        .unwrap_or("/")
}

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let keys = sample.keys.iter().filter(|key| {
        key.values.len() >= MIN_NUMBERS
            && matches!(key.hint, None | Some(ParameterRole::Page))
            && key.is_numeric()
    });
    let in_query = keys.filter_map(|key| {
        let numbered = key.uses.iter().filter_map(|&(value, entry)| {
            Some(NumberedPage {
                series: entry.url().path,
                number: value.parse().ok()?,
                entry,
            })
        });
        let mut last_pages = LastPages::default();
        let endless = pages_past_the_end(sample, key.name, "", numbered.collect(), &mut last_pages);
        let name = key.name.to_owned();
        candidate(&endless, &format!("?{name}=*"), move |url| {
            let value = url.parameters().find(|&(key, _)| key == name);
            value
                .and_then(|(_, value)| value.parse().ok())
                .is_some_and(|number| last_pages.is_past(url.path, number))
        })
    });
    let mut candidates = sample.first_places(in_query);

    let numbered = sample.pages().filter_map(|entry| {
        let (series, number) = in_path(entry.url().path)?;
        Some((
            last_word(series),
            NumberedPage {
                series,
                number,
                entry,
            },
        ))
    });
    let (mut last_pages, mut endless) = (LastPages::default(), Vec::new());
    for (word, pages) in group_by_key(numbered)
        .into_iter()
        .filter(|(_, pages)| pages.len() >= LONG_SERIES)
    {
        endless.extend(pages_past_the_end(
            sample,
            word,
            word,
            pages,
            &mut last_pages,
        ));
    }
    candidates.extend(candidate(&endless, "*", move |url| {
        in_path(url.path).is_some_and(|(series, number)| last_pages.is_past(series, number))
    }));
    candidates
}

/// Records in `last_pages` where the series under one key or word end, and returns the pages beyond
/// that.
fn pages_past_the_end<'a>(
    sample: &HostSample<'_>,
    name: &str,
    word: &str,
    pages: Vec<NumberedPage<'a>>,
    last_pages: &mut LastPages,
) -> Vec<NumberedPage<'a>> {
    let (mut endless, mut short) = (Vec::new(), Vec::new());
    let hint = hints::role_of_name(name);
    if !matches!(hint, None | Some(ParameterRole::Page)) {
        return endless;
    }
    // A one-letter name is no evidence: `p` is as often a post or a product.
    let counted = match hint.is_some() && name.len() > 1 {
        true if hints::is_offset(name) => Counted::Items,
        true => Counted::Pages,
        false => Counted::Unknown,
    };
    for (series, mut pages) in group_by_key(pages.into_iter().map(|page| (page.series, page))) {
        if pages.len() < LONG_SERIES {
            short.extend(pages);
            continue;
        }
        let end = last_page(sample, &mut pages, counted).unwrap_or(u64::MAX);
        last_pages.known.insert(series.into(), end);
        endless.extend(pages.into_iter().filter(|page| page.number > end));
    }
    if let Some(end) = last_page(sample, &mut short, counted) {
        let folder = disallow::common_folder(short.iter().map(|page| page.series));
        last_pages.pooled.push(PooledSeries {
            folder: folder.into(),
            word: word.into(),
            last_page: end,
        });
        endless.extend(short.into_iter().filter(|page| page.number > end));
    }
    endless
}

/// Returns the number of the last real page, if later numbers are served too.
fn last_page(
    sample: &HostSample<'_>,
    pages: &mut [NumberedPage<'_>],
    counted: Counted,
) -> Option<u64> {
    let named = counted != Counted::Unknown;
    pages.sort_by_key(|page| page.number);
    if pages.len() < LONG_SERIES
        || pages.chunk_by(|a, b| a.number == b.number).count() < MIN_NUMBERS
    {
        return None;
    }
    let late = &pages[pages.len() * 2 / 3..];
    let entries = || pages.iter().map(|page| page.entry);
    let range = SizeRange::of(&mut sizes::of(late.iter().map(|page| page.entry)));
    if let Some(range) = range.filter(|range| range.spread() <= EMPTY_PAGE_SPREAD) {
        // Counting from the start, the end is where real pages most outnumber those of the empty
        // pages' size.
        let (mut lead, mut best_lead, mut end) = (0, 0, 0);
        for page in pages.iter() {
            lead += page
                .entry
                .size
                .map_or(0, |size| if range.is_near(size) { -1 } else { 1 });
            if lead > best_lead {
                (best_lead, end) = (lead, page.number);
            }
        }
        // Old pages of a real listing may be a little smaller than new ones, and much alike.
        let early = pages.iter().take_while(|page| page.number <= end);
        let full = sizes::median(&mut sizes::of(early.map(|page| page.entry))).unwrap_or(0);
        let are_empty = range.spread() <= IDENTICAL_PAGE_SPREAD
            || range.high() <= full as f64 * EMPTY_PAGE_SHARE;
        if are_empty && best_lead >= MIN_EARLY_PAGES + i64::from(!named) {
            return Some(end);
        }
        let early_unknown = pages
            .get(1)
            .is_some_and(|page| page.number > LAST_EARLY_PAGE);
        if named
            && early_unknown
            && range.spread() <= IDENTICAL_PAGE_SPREAD
            && sizes::vary_elsewhere(sample, entries())
        {
            return Some(end.max(LAST_EARLY_PAGE));
        }
    } else if sample.sizes_are_reliable {
        return None;
    }
    (counted == Counted::Pages
        && share_of(pages.iter(), |page| page.number > MAX_PLAUSIBLE_PAGE) >= 0.5)
        .then_some(MAX_PLAUSIBLE_PAGE)
}

fn candidate(
    endless: &[NumberedPage<'_>],
    ending: &str,
    rule: impl Fn(Url<'_>) -> bool + Send + Sync + 'static,
) -> Option<TrapCandidate> {
    let numbers = || endless.iter().map(|page| page.number);
    let (first, last) = (numbers().min()?, numbers().max()?);
    let path_pattern = disallow::covering_pattern(endless.iter().map(|page| page.series));
    let description = TrapDescription {
        pattern: format!("{path_pattern}{ending}").replace("**", "*"),
        evidence: format!(
            "The listing seems to run out before {}, but numbers as high as {} still answer 200.",
            words::number(first),
            words::number(last)
        ),
        disallow: Vec::new(),
        parameters: Vec::new(),
    };
    let id_detail = description.pattern.clone();
    Some(TrapCandidate::new(description, rule).with_id_detail(&id_detail))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::trap_example;

    trap_example((1..=70).map(|n| {
        let line = Line::googlebot(format!("/blog?page={n}"));
        line.bytes(if n <= 5 { 20_000 } else { 4_000 })
    }))
}
