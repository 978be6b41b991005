//! Pages that worked earlier in the log, and have failed since some time.

mod devices;
mod onset;
mod outcomes;

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::activity::LONG_AGO;
use super::{Check, CheckContext, Detector, RaisedFinding, on_host};
use crate::analysis::sweep::{Merge, sweep_pages};
use crate::model::time::{HOUR, Period, Span, Timestamp};
use crate::model::url::{Url, UrlFamily};
use crate::model::{
    BotSender, Hit, HitFilter, Method, Purpose, Result, Status, Trust, UrlSet, UrlTest, Who,
};
use crate::report::{Finding, FindingCase, FindingKind, Severity};
use crate::scan::CrawlView;
use crate::scan::table::Page;
use crate::util::words::{count, date_and_time, list, percent};
use onset::{Breakage, BrokenPages};
use outcomes::Outcomes;

pub(in crate::analysis) static CHECK: Check = Check {
    kind: FindingKind {
        name: "errors.newly-broken",
        summary: "Pages that worked and now fail",
        when: "5 pages worked for bots or visitors from search up to one time, and have answered 404 or 5xx since; or the home page, a page that has lost 5 visits, or one that search crawlers got 10 times and then missed 10 times; or they got 20 pages of a pattern, and then only errors for 20 others. The odds of a failure in their patterns have grown fourfold, and have not fallen again. Server errors must have lasted an hour. 410 is taken to be meant.",
        severity: "High for the home page, or from 10 pages if a fifth of their patterns' requests fail, search crawlers' or visitors' among them. Medium from 2%, or with 5 lost visits; else low. A share counts only with 20 pages, or 10 failures for search crawlers and visitors.",
        why: "These pages had their place in search, and lose it within days. Their visitors are lost now.",
        fix: "Find what changed after they last worked: a release, a rewrite rule, a plugin or a move. Undo that, or redirect each page to its new address (301). If they were removed on purpose, answer 410.",
        misses: Some(
            "Pages that were last fetched before the report's period (in a weekly report, before the previous week), and missing style sheets, scripts and images, which come and go with each release.",
        ),
    },
    detector: Detector::PageHistory {
        collector: || Box::<BrokenPages>::default(),
        queries: &[],
        raise,
    },
    #[cfg(test)]
    example,
};

const MIN_PAGES: usize = 5;
const MIN_LOST_VISITS: u64 = 5;
/// It takes more pages to show a breakage if those that worked are not those that fail.
const MIN_UNSEEN_PAGES: usize = 20;
/// With fewer failures for search crawlers and visitors, it takes many pages to matter.
const MIN_FAILURES_FROM_SEARCH: u64 = 10;
const MANY_PAGES: u64 = 20;
/// Search is affected from this many failures, unless others fail over so many times as often.
const MIN_FAILURES_TO_AFFECT_SEARCH: u64 = 3;
const MAX_TIMES_AS_OFTEN: f64 = 4.0;
/// If search is not affected, so many good answers to it show that the pages work.
const ANSWERS_THAT_SHOW_HEALTH: u64 = 10;
/// One bot alone may be one that the site turns away.
const MIN_FAILING_BOTS: usize = 2;
const HIGH_PAGES: u64 = 10;
const HIGH_SHARE: f64 = 0.2;
const MEDIUM_SHARE: f64 = 0.02;
const MAX_EXAMPLE_IN_TITLE: usize = 60;
/// They ask for whatever they like, and sites refuse them in all sorts of ways.
const UNRELIABLE: [Purpose; 2] = [Purpose::Scanner, Purpose::Tool];
const SERVER_ERROR_FIX: &str = "Read the server's error log from that time, and find what changed: a release, a plugin, the database or a full disk.";
const PHONE_FIX: &str = "Find what changed for phones after they last worked: a mobile template, a rewrite rule or a plugin. Do not remove or redirect pages that still work on a desktop. Google indexes what its phone crawler gets.";

fn is_broken(status: Status) -> bool {
    status.0 == 404 || status.is_server_error()
}

fn is_watched(url: Url<'_>) -> bool {
    url.is_document() && url.is_content()
}

/// An answer that shows a page to work, or to be broken.
struct Answer {
    time: Timestamp,
    works: bool,
    is_server_error: bool,
    is_get: bool,
    /// `None` for a visitor.
    bot: Option<BotSender>,
}

impl Answer {
    fn of<S>(hit: &Hit<S>, bot: Option<BotSender>, log: Span) -> Option<Self> {
        let works = hit.status.is_success();
        ((works || is_broken(hit.status)) && log.contains(hit.time)).then_some(Self {
            time: hit.time,
            works,
            is_server_error: hit.status.is_server_error(),
            is_get: hit.method == Method::Get,
            bot,
        })
    }

    fn is_visit(&self) -> bool {
        self.bot.is_none()
    }

    fn is_search_crawler(&self, crawl: &CrawlView) -> bool {
        self.bot.is_some_and(|it| crawl.is_search_crawler(it))
    }
}

fn answers(page: Page<'_>, crawl: &CrawlView) -> impl Iterator<Item = Answer> {
    let hits =
        (page.hits.iter()).filter(|hit| !UNRELIABLE.contains(&crawl.bot(hit.sender.bot).purpose));
    let hits = hits.filter_map(|hit| Answer::of(hit, Some(hit.sender), crawl.span));
    hits.chain(
        page.visits
            .iter()
            .filter_map(|visit| Answer::of(visit, None, crawl.span)),
    )
}

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let (crawl, breakages) = (
        context.crawl,
        context.collected::<BrokenPages>().breakages(),
    );
    let mut onsets = HashMap::default();
    for breakage in &breakages {
        onsets.extend(
            breakage
                .families
                .iter()
                .map(|it| ((breakage.host, *it), breakage.onset)),
        );
    }
    if onsets.is_empty() {
        return Ok(Vec::new());
    }
    let mut outcomes = sweep_pages(crawl, |outcomes: &mut HashMap<_, Outcomes>, page| {
        let key = (page.host, page.family());
        if let Some(onset) = onsets.get(&key) {
            outcomes.entry(key).or_default().add(page, *onset, crawl);
        }
    })?;
    let raise = |breakage: &Breakage| {
        let families = breakage.families.iter();
        let families = families
            .filter_map(|it| Some((*it, outcomes.remove(&(breakage.host, *it))?.settled())));
        finding(
            context,
            breakage,
            families.filter(|it| it.1.got_worse()).collect(),
        )
    };
    Ok(breakages.iter().filter_map(raise).collect())
}

/// `None` if the pages are too few, work again, or fail only for a bot that the site turns away.
fn severity(all: &Outcomes, onset: Timestamp, log: Span) -> Option<Severity> {
    let (share, from_search) = (all.after.failing_share(), all.from_search);
    let affects_search = from_search.failed >= MIN_FAILURES_TO_AFFECT_SEARCH
        && MAX_TIMES_AS_OFTEN * from_search.failing_share() >= share;
    let affects_all = affects_search
        || (from_search.worked < ANSWERS_THAT_SHOW_HEALTH
            && all.bots.iter().count() >= MIN_FAILING_BOTS);
    let is_enough = all.broken_pages >= MIN_PAGES as u64 || all.has_important_page;
    let is_young_incident = all.is_server_error() && log.last.since(onset) < HOUR;
    if !(is_enough && affects_all && all.lasts(log)) || is_young_incident {
        return None;
    }
    let matters =
        all.failures_from_search >= MIN_FAILURES_FROM_SEARCH || all.broken_pages >= MANY_PAGES;
    Some(
        if all.has_home_page
            || (all.broken_pages >= HIGH_PAGES && share >= HIGH_SHARE && affects_search && matters)
        {
            Severity::High
        } else if (share >= MEDIUM_SHARE && matters) || all.lost_visits >= MIN_LOST_VISITS {
            Severity::Medium
        } else {
            Severity::Low
        },
    )
}

fn finding(
    context: &CheckContext<'_>,
    breakage: &Breakage,
    mut families: Vec<(UrlFamily, Outcomes)>,
) -> Option<RaisedFinding> {
    let crawl = context.crawl;
    families.sort_by_key(|(family, it)| (Reverse(it.broken_pages), *family));
    let pattern = |it: &Outcomes| Some(Url::new(it.examples.urls().first()?).family_pattern());
    let patterns = IndexSet::<_>::from_iter(families.iter().filter_map(|it| pattern(&it.1)));
    let (mut all, mut members) = (Outcomes::default(), HashSet::default());
    for (family, outcomes) in families {
        members.insert(family);
        all.merge(outcomes);
    }
    let severity = severity(&all, breakage.onset, crawl.span)?;
    let (host, span, examples) = (
        crawl.host(breakage.host),
        all.failures.span(),
        all.examples.urls(),
    );
    let on_phones = devices::phones_remark(breakage, context);
    let case = on_phones.as_ref().map(|_| FindingCase::BrokenOnPhones);
    let (answer, fix) = match (all.is_server_error(), case) {
        (true, None) => ("with a server error", SERVER_ERROR_FIX),
        (true, Some(_)) => ("with a server error, above all on phones", SERVER_ERROR_FIX),
        (false, None) => ("404", CHECK.kind.fix),
        (false, Some(_)) => ("404, above all on phones", PHONE_FIX),
    };
    let what = title_subject(&all, &examples)?;
    let place = title_place(&all, &patterns, &examples);
    let failed = date_and_time(crawl.zone.local(span.first));
    let blank = CHECK.finding(host, patterns.first().map(String::as_str), severity);
    let finding = Finding {
        title: format!("{what} {answer}{}, since {failed}{place}", on_host(host)),
        evidence: evidence_text(&all, on_phones, crawl),
        hits: all.bots.total(),
        bots: all.bots.names(crawl),
        examples,
        fix: fix.into(),
        case,
        ..blank.lasting(span, crawl.span.last.since(span.last) < LONG_AGO, crawl)
    };
    let pages = UrlSet::new(&finding.id, move |_, url| {
        members.contains(&url.family()) && is_watched(url)
    });
    let evidence = HitFilter::of([Who::Bots])
        .min_trust(Trust::Doubted)
        .except(HitFilter::of(UNRELIABLE.map(Who::Purpose)))
        .on_host(host)
        .during(Period {
            start: breakage.onset,
            end: crawl.span.last.plus(1),
        })
        .status(is_broken)
        .url(UrlTest::In(pages));
    Some(finding.about(evidence))
}

/// The start of the title, up to the answer that the pages now give.
fn title_subject(all: &Outcomes, examples: &[String]) -> Option<String> {
    let pages = count(all.broken_pages, "page");
    Some(match all.broken_pages {
        1 => format!("{} worked and now answers", examples.first()?),
        _ if all.unseen_pages > 0 => format!("{pages} of a kind that worked now answer"),
        _ => format!("{pages} that worked now answer"),
    })
}

/// The end of the title: the pages' patterns, or an example where those are only wildcards.
fn title_place(all: &Outcomes, patterns: &IndexSet<String>, examples: &[String]) -> String {
    let is_wildcard = |it: &String| it.trim_matches(['/', '*']).is_empty();
    match all.broken_pages {
        1 => String::new(),
        _ if patterns.iter().all(is_wildcard) => {
            (examples.iter().find(|it| it.len() <= MAX_EXAMPLE_IN_TITLE))
                .map_or_else(String::new, |it| format!(", such as {it}"))
        }
        _ => format!(": {}", list(&Vec::from_iter(patterns), 2)),
    }
}

fn evidence_text(all: &Outcomes, on_phones: Option<String>, crawl: &CrawlView) -> String {
    let worked = date_and_time(crawl.zone.local(all.last_worked));
    let visits = match all.lost_visits {
        0 => String::new(),
        visits => format!(" {} from search met the error.", count(visits, "visitor")),
    };
    let remark = match on_phones {
        Some(remark) => remark,
        None if all.from_search.worked > 0 => {
            " If they work for you, try a phone, and each of the site's host names.".into()
        }
        None => String::new(),
    };
    format!(
        "They last worked on {worked}. Since then {} of {} from bots and search visitors for such pages have failed, against {} before.{visits}{remark}",
        percent(all.after.failed, all.after.all()),
        count(all.after.all(), "request"),
        percent(all.before.failed, all.before.all()),
    )
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let hit = |n: i64| Line::googlebot(format!("/blog/{}", n % 20)).later(600 * n);
    let curl = hit(70).agent("curl/8.5.0").status(404);
    Example::of(
        (0..80)
            .map(|n| hit(n).status(if n < 40 { 200 } else { 404 }))
            .chain([curl]),
    )
}
