//! A hacked site: search crawlers fetch pages and sitemaps that someone else has put there.

mod census;
mod suspects;
mod traffic;
mod words;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use polars::prelude::*;

use super::{Check, CheckContext, Detector, RaisedFinding, on_host};
use crate::analysis::query::read;
use crate::analysis::sweep::{Merge, sweep_pages};
use crate::model::time::{MINUTE, Span, Timestamp};
use crate::model::url::Url;
use crate::model::{HitFilter, HostId, Result, Trust, UrlSet, UrlTest, Who};
use crate::report::{Finding, FindingCase, FindingKind, Severity};
use crate::scan::CrawlView;
use crate::util::words::{count, date, list};
use census::{PageCensus, PageCounts, PageKind};
use suspects::{CrawlStart, CrawledHost, MIN_HITS_BEFORE, Signs, Suspect};
use traffic::SpamTraffic;

pub(in crate::analysis) static CHECK: Check = Check {
    kind: FindingKind {
        name: "spam.injected",
        summary: "The site was hacked, and serves spam",
        when: "Search crawlers fetch pages, in patterns of 200, that the site's people do not read and that are not its search results or in its `--sitemap`. Either 200 have the words of gambling, pills and the like, and they appeared suddenly, have been removed, or are keywords in queries on several paths or beside sitemaps. Or 500 without such words came with sitemaps of their own and have keywords for queries. Or 500 appeared suddenly with numbers, codes or a few such words for names, and came with 5 sitemaps; or outnumber the rest of the site, with a sitemap or a redirect for visitors only; or lie in 30 new folders, with a sitemap or a clean-up. For removed pages with such words, 50 suffice.",
        severity: "High, also after a clean-up. Medium if only their names, number and sitemaps tell, as they might for a new catalogue, unless 3 sitemaps lie in their folder or came with 30 new folders. Low if the log shows hardly any such page being served.",
        why: "Someone else can put files on the server. Search engines warn visitors off a hacked site, or drop it.",
        fix: "Fetch an example with Googlebot's user agent, since spam often hides from visitors. Remove its files and sitemaps, look for back doors, update all software and change all passwords. Check Search Console for unknown owners. Answer 410 for these URLs, and do not disallow them: search engines must see that they are gone.",
        misses: Some(
            "Spam inside the site's own pages, and spam without such words that began before the log did.",
        ),
    },
    detector: Detector::PageHistory {
        collector: || Box::<PageCensus>::default(),
        queries: &[],
        raise,
    },
    #[cfg(test)]
    example,
};

const MIN_SPAM_URLS: u64 = 500;
const MIN_SPAM_URLS_WITH_WORDS: u64 = 200;
/// So many served pages are a hack, however many more were refused.
const MANY_SERVED: u64 = 100;
const DOUBTFUL_FIX: &str = "Fetch an example with Googlebot's user agent. If the page is yours, mute this finding. If not, the site was hacked: `botlog explain spam.injected` says how to clean up.";
const AFTERCARE: &str = "Keep refusing these URLs, best with 410, and do not disallow them: search engines must see that they are gone. If it has not been done, look for back doors, update all software, change all passwords, and check Search Console for unknown owners.";
const LEFTOVER_FIX: &str = "Keep refusing these URLs, best with 410, and do not disallow or redirect them. Search engines will stop asking.";

/// A suspect, with all that is known of it.
struct Spam {
    suspect: Suspect,
    traffic: SpamTraffic,
    signs: Signs,
    example: String,
}

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let (crawl, census) = (context.crawl, context.collected::<PageCensus>());
    let crawled_since = crawled_since(context)?;
    let (mut hosts, mut places) = (Vec::new(), HashMap::default());
    for (&id, pages) in &census.pages {
        let host = CrawledHost {
            pages,
            sitemaps: census.sitemaps.get(&id).map_or(&[], Vec::as_slice),
            crawled_since: crawled_since.get(&id).copied(),
        };
        let suspects = host.suspects();
        // A new section is common, and not worth another pass without a second sign.
        let may_be_spam = |it: &Suspect| {
            it.counts.words.count() > 1
                || host.sitemaps_from(it.counts.onset()).next().is_some()
                || (host.is_new(it.counts.onset()) && it.counts.has_codes())
        };
        if suspects.iter().any(may_be_spam) {
            for (index, suspect) in suspects.iter().enumerate() {
                let appeared = Some(suspect.counts.onset()).filter(|it| host.is_new(*it));
                places.extend(
                    suspect
                        .kinds
                        .iter()
                        .map(|kind| ((id, *kind), (index, appeared))),
                );
            }
            hosts.push((id, host, suspects));
        }
    }
    if hosts.is_empty() {
        return Ok(Vec::new());
    }
    let mut traffic = sweep_pages(crawl, |traffic: &mut HashMap<_, SpamTraffic>, page| {
        let place = PageKind::of(page.url).and_then(|it| places.get(&(page.host, it.0)));
        if let Some(&(index, appeared)) = place {
            (traffic.entry((page.host, index)).or_default()).add(page, appeared, context);
        }
    })?;
    let raise = |(id, host, suspects): (HostId, CrawledHost<'_>, Vec<Suspect>)| {
        let own = host.own_pages(&suspects);
        let examine = |(index, suspect): (usize, &Suspect)| {
            let traffic = traffic.remove(&(id, index))?;
            let example = traffic.examples.urls().into_iter().next()?;
            let mut signs = host.signs(suspect, Url::new(&example), &own, &suspects);
            (signs.is_removed, signs.is_cloaked) = (traffic.is_removed(), traffic.is_cloaked());
            (traffic.own_urls <= signs.most_own_urls(suspect.counts.urls)).then(|| Spam {
                suspect: suspect.clone(),
                traffic,
                signs,
                example,
            })
        };
        let unread = suspects.iter().enumerate().filter_map(examine).collect();
        finding(crawl, id, &host, HostSpam::of(proven(&host, unread)))
    };
    Ok(hosts.into_iter().filter_map(raise).collect())
}

/// Returns the suspects whose signs suffice. If there are any, similar suspects need fewer signs.
fn proven(host: &CrawledHost<'_>, mut unread: Vec<Spam>) -> Vec<Spam> {
    if (unread.iter()).any(|it| it.signs.has_own_sitemaps && it.signs.has_phrases) {
        unread.iter_mut().for_each(|it| it.signs.has_company = true);
    }
    let mut spam = Vec::from_iter(unread.extract_if(.., |it| it.signs.suffice()));
    let keys = HashSet::from_iter(spam.iter().filter_map(|it| it.suspect.key()));
    let is_alike = |Spam { suspect, signs, .. }: &Spam| {
        let has_key = suspect.key().is_some_and(|it| keys.contains(&it));
        match suspect.counts.has_phrases() {
            true => {
                has_key
                    || host.has_words(&suspect.counts)
                    || (signs.has_phrases && (signs.has_own_sitemaps || signs.is_removed))
            }
            false => has_key && signs.has_words,
        }
    };
    if !spam.is_empty() {
        spam.extend(unread.into_iter().filter(is_alike));
    }
    spam
}

fn crawled_since(context: &CheckContext<'_>) -> Result<HashMap<HostId, CrawlStart>> {
    let start = context.crawl.span.first.0 / MINUTE;
    let first_minutes = (context.tables.per_minute())
        .filter(
            col("search_hits")
                .gt(lit(0u64))
                .and(col("minute").gt_eq(lit(start))),
        )
        .sort(["minute"], SortMultipleOptions::default())
        .group_by(["host"])
        .agg([col("minute"), col("search_hits")].map(|it| it.head(Some(MIN_HITS_BEFORE as usize))));
    let hosts = read(first_minutes, |row| {
        let (minutes, mut hits) = (row.pairs::<u32, u64>("minute", "search_hits")?, 0);
        let enough = minutes.iter().find(|(_, more)| {
            hits += more;
            hits >= MIN_HITS_BEFORE
        });
        let (host, both) = (row.get("host")?, minutes.first().zip(enough));
        let time = |minute: u32| Timestamp(minute.saturating_mul(MINUTE));
        let start = both.map(|(first, enough)| CrawlStart {
            first: time(first.0),
            enough: time(enough.0 + 1),
        });
        Ok(start.map(|start| (host, start)))
    })?;
    Ok(hosts.into_iter().flatten().collect())
}

/// What has become of a host's spam by the end of the log.
#[derive(Clone, Copy, PartialEq)]
enum SpamState {
    /// Crawlers still ask for it, but the log shows hardly any being served.
    Leftover,
    CleanedUp,
    /// It is served, and may be the site's own new pages.
    Doubtful,
    Served,
}

/// All the spam of one host.
#[derive(Default)]
struct HostSpam {
    /// One URL of each part, the largest part first.
    examples: Vec<String>,
    is_sure: bool,
    has_words: bool,
    counts: PageCounts,
    traffic: SpamTraffic,
    kinds: HashSet<PageKind>,
    /// The site's own pages among those kinds.
    older: HashSet<String>,
}

impl HostSpam {
    fn of(mut spam: Vec<Spam>) -> Self {
        spam.sort_by(|a, b| {
            (Reverse(a.suspect.counts.urls), &a.example)
                .cmp(&(Reverse(b.suspect.counts.urls), &b.example))
        });
        let mut all = Self::default();
        for part in spam {
            all.examples.push(part.example);
            all.is_sure |= part.signs.are_sure();
            all.has_words |= part.signs.has_words;
            all.counts.merge(part.suspect.counts);
            all.traffic.merge(part.traffic);
            all.kinds.extend(part.suspect.kinds);
        }
        all.older.extend(std::mem::take(&mut all.traffic.older));
        all
    }

    fn urls(&self) -> u64 {
        self.counts.urls.saturating_sub(self.older.len() as u64)
    }

    /// `None` if there is too little spam to report.
    fn state(&self) -> Option<SpamState> {
        let (urls, served) = (self.urls(), self.counts.served);
        let was_served = served >= MANY_SERVED || 20 * served >= urls.max(1);
        let least = match self.has_words {
            true => MIN_SPAM_URLS_WITH_WORDS,
            false => MIN_SPAM_URLS,
        };
        match self.traffic.is_removed() {
            true if !was_served && self.has_words => Some(SpamState::Leftover),
            _ if urls < least || !was_served => None,
            true => Some(SpamState::CleanedUp),
            false if self.is_sure => Some(SpamState::Served),
            false => Some(SpamState::Doubtful),
        }
    }
}

/// The start of the evidence: the pages' patterns and words, their sitemaps and their visitors.
fn describe(spam: &HostSpam, state: SpamState, host: &CrawledHost<'_>) -> String {
    let (counts, traffic) = (&spam.counts, &spam.traffic);
    let examples = || spam.examples.iter().map(|it| Url::new(it));
    let patterns = IndexSet::<_>::from_iter(examples().map(|it| it.family_pattern()));
    let beside = examples().flat_map(|it| host.sitemaps_beside(it));
    let mut sitemaps = BTreeSet::from_iter(beside.map(|it| it.url.as_str()));
    if sitemaps.is_empty() {
        sitemaps.extend(host.sitemaps_from(counts.onset()).map(|it| it.url.as_str()));
    }
    let mut evidence = format!("They are {}", list(&Vec::from_iter(patterns), 4));
    evidence += &match spam.has_words {
        true => format!(
            ", with words such as {}.",
            list(&Vec::from_iter(counts.words.list().into_iter().take(3)), 3)
        ),
        false => {
            ", which the site's visitors do not read. If you did not add them, someone else did."
                .into()
        }
    };
    if !sitemaps.is_empty() && state != SpamState::Leftover {
        evidence += &format!(
            " With them came the sitemaps {}.",
            list(&Vec::from_iter(sitemaps), 2)
        );
    }
    if traffic.visits > 0 {
        evidence += &format!(
            " {} from search landed on them.",
            count(traffic.visits, "visitor")
        );
    }
    evidence
}

fn finding(
    crawl: &CrawlView,
    id: HostId,
    host: &CrawledHost<'_>,
    spam: HostSpam,
) -> Option<RaisedFinding> {
    let state = spam.state()?;
    let (counts, traffic, name) = (&spam.counts, &spam.traffic, crawl.host(id));
    let (site, mut evidence) = (on_host(name), describe(&spam, state, host));
    let noun = if spam.is_sure { "spam URL" } else { "new URL" };
    let urls = count(spam.urls(), noun);
    let [began, ended] =
        [counts.onset(), traffic.served.span().last].map(|it| date(crawl.zone.local(it)));
    let since = match host.is_new(counts.onset()) {
        true => format!("from {began}"),
        false => format!("that were there before {began}"),
    };
    let (title, severity, fix) = match state {
        SpamState::Leftover => {
            evidence += " The site does not serve them. It was hacked before this log began, or spammers link to pages that it never had.";
            let title = format!("Search crawlers still ask for {urls}{site}");
            (title, Severity::Low, LEFTOVER_FIX)
        }
        SpamState::CleanedUp => {
            let refusals = count(traffic.late_refusals(), "request");
            evidence += &format!(
                " Since the last was served, {refusals} for them got no page, as is right."
            );
            let title = format!(
                "The site{site} was hacked: search crawlers fetched {urls} {since}. It seems to have been cleaned up on {ended}"
            );
            (title, Severity::High, AFTERCARE)
        }
        SpamState::Doubtful => {
            let title =
                format!("The site{site} may be hacked: search crawlers fetched {urls} {since}");
            (title, Severity::Medium, DOUBTFUL_FIX)
        }
        SpamState::Served => {
            evidence += &format!(" The log shows no clean-up: one was last served on {ended}.");
            let title = format!(
                "The site{site} looks hacked: search crawlers fetched {urls} {since}, and it is not cleaned up"
            );
            (title, Severity::High, CHECK.kind.fix)
        }
    };
    let span = Span {
        first: counts.onset(),
        last: match state {
            SpamState::CleanedUp => traffic.served.span().last.max(counts.onset()),
            _ => traffic.crawled.span().last,
        },
    };
    let is_ongoing = match state {
        SpamState::Leftover => traffic.crawled.is_ongoing(crawl.span),
        SpamState::CleanedUp => false,
        SpamState::Doubtful | SpamState::Served => true,
    };
    let finding = Finding {
        title,
        evidence,
        hits: traffic.bots.total(),
        bots: traffic.bots.names(crawl),
        examples: if spam.examples.len() > 1 {
            spam.examples
        } else {
            traffic.examples.urls()
        },
        fix: fix.into(),
        case: (!spam.is_sure).then_some(FindingCase::DoubtfulSpam),
        ..CHECK
            .finding(name, None, severity)
            .lasting(span, is_ongoing, crawl)
    };
    let (kinds, older) = (spam.kinds, spam.older);
    let pages = UrlSet::new(&finding.id, move |_, url| {
        PageKind::of(url).is_some_and(|it| kinds.contains(&it.0)) && !older.contains(url.text)
    });
    let crawlers = HitFilter::of([Who::Crawlers]).min_trust(Trust::Doubted);
    Some(finding.about(crawlers.on_host(name).url(UrlTest::In(pages))))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let own = (0..50).map(|n| Line::googlebot(format!("/courses/{n}")).later(3600 * n));
    let words = ["casino", "slot", "poker", "lottery"];
    let spam = (0..600).map(|n| {
        Line::googlebot(format!("/media/?k={}+{n}", words[n % 4])).later(200_000 + 60 * n as i64)
    });
    Example::of(own.chain(spam))
}
