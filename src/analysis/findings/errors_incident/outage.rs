//! Times at which a host failed for everyone. Search crawlers alone may not show them: on a small
//! site they come seldom, and once robots.txt fails they ask for nothing else.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::analysis::findings::{Activity, HitsByBot, PageCollector};
use crate::analysis::sections::bursts::{self, MinuteCount};
use crate::analysis::sweep::Merge;
use crate::model::time::{MINUTE, Span};
use crate::model::{BotId, HostId, Purpose};
use crate::scan::table::Page;
use crate::scan::{Asked, CrawlView, MinuteAnswers, ServerErrors};

const MIN_FAILURES: u64 = 20;
const MIN_FAILED_PAGES: u64 = 5;
/// These two are enough on a quiet site, if no page at all is served meanwhile.
const MIN_TOTAL_FAILURES: u64 = 10;
const MIN_TOTAL_FAILED_PAGES: u64 = 3;
/// Fewer may be one person's trouble, or bots that the site turns away.
const MIN_SENDERS: u64 = 5;
const MANY_SENDERS: u64 = 30;
/// A restart is shorter, and matters only on a busy site.
const MIN_SECONDS: u32 = 5 * MINUTE;
const MANY_FAILURES: u64 = 100;
/// A sender's retries count up to this many a minute, so that one cannot outweigh all others.
const MAX_RETRIES: u64 = 3;
/// An outage is over if it would give the good answers after it less often than this.
const MAX_CHANCE: f64 = 0.001;

#[derive(Default)]
pub(super) struct BotAnswers {
    answers: MinuteAnswers,
    /// By the host and the minute.
    errors_by_bot: HashMap<(HostId, u32, BotId), u64>,
    outages: OnceLock<Vec<Outage>>,
}

impl BotAnswers {
    /// Returns the outages of all hosts, each host's in order of time.
    pub fn outages(&self, crawl: &CrawlView) -> &[Outage] {
        self.outages.get_or_init(|| find(self, crawl))
    }
}

impl PageCollector for BotAnswers {
    fn observe(&mut self, page: Page<'_>, crawl: &CrawlView) {
        let is_document = page.url.is_document();
        let is_content = LazyCell::new(|| is_document && page.url.is_content());
        for (id, hits) in page.by_bot() {
            let bot = crawl.bot(id);
            // A health check may be answered while the site is down.
            let shows_health = is_document && crawl.is_crawler(id);
            for hit in hits {
                if shows_health && hit.status.is_success() {
                    self.answers.add_served_page(page.host, hit.time);
                } else if hit.status.is_server_error() {
                    let asked = match bot.purpose {
                        Purpose::Scanner | Purpose::Tool => Asked::Other,
                        _ if page.url.is_robots_txt() => Asked::RobotsTxt,
                        _ if *is_content => Asked::Page,
                        _ => Asked::Other,
                    };
                    (self.answers).add_error(
                        page.host,
                        hit.time,
                        asked,
                        xxh3_64(bot.name.as_bytes()),
                    );
                    *self
                        .errors_by_bot
                        .entry((page.host, hit.time.0 / MINUTE, id))
                        .or_default() += 1;
                }
            }
        }
    }
}

impl Merge for BotAnswers {
    fn merge(&mut self, other: Self) {
        self.answers.merge(other.answers);
        self.errors_by_bot.merge(other.errors_by_bot);
    }
}

/// All figures are of the whole minutes that its span touches.
pub(super) struct Outage {
    pub host: HostId,
    pub errors: ServerErrors,
    pub peoples_errors: u64,
    pub bots: HitsByBot,
    pub served_pages: u64,
    served_to_people: u64,
    pub activity: Activity,
    pub has_ended: bool,
}

impl Outage {
    /// Adds up the `minutes` of a burst of errors. The later ones show whether it has ended.
    fn of_burst(
        host: HostId,
        minutes: &BTreeMap<u32, Minute>,
        burst: RangeInclusive<u32>,
        log: Span,
    ) -> Self {
        let (mut all, later) = (Minute::default(), minutes.range(burst.end() + 1..));
        for minute in minutes.range(burst.clone()).map(|it| it.1) {
            all.served += minute.served;
            all.served_to_people += minute.served_to_people;
            all.errors.merge(&minute.errors);
            all.peoples_errors += minute.peoples_errors;
            all.bots.merge(&minute.bots);
        }
        let errors = minutes
            .range(burst)
            .map(|(at, minute)| (*at, minute.errors.all));
        let activity = Activity::of_minutes(errors.filter(|it| it.1 > 0), all.errors.span);
        // A cache may serve a few pages while the site is down, so one good answer shows no end.
        let served_later: u64 = later
            .take(MIN_FAILURES as usize)
            .map(|it| it.1.served)
            .sum();
        let served_share = (all.served + 1) as f64 / (all.served + all.errors.on_pages + 2) as f64;
        let has_recovered = served_share.powf(served_later as f64) < MAX_CHANCE;
        let span = all.errors.span;
        let is_unanswered = served_later == 0 && log.last.since(span.last) < span.seconds();
        Self {
            host,
            errors: all.errors,
            peoples_errors: all.peoples_errors,
            bots: all.bots,
            served_pages: all.served,
            served_to_people: all.served_to_people,
            has_ended: has_recovered || !(is_unanswered || activity.is_ongoing(log)),
            activity,
        }
    }

    pub fn span(&self) -> Span {
        self.errors.span
    }

    pub fn failed_pages(&self) -> u64 {
        self.errors.on_pages + self.errors.on_robots_txt
    }

    fn is_notable(&self) -> bool {
        let (failed, senders) = (self.failed_pages(), self.errors.senders());
        // Crawlers may spend days on one failing corner of a site that people can use.
        let works_for_people = self.served_to_people > self.peoples_errors.max(MIN_FAILED_PAGES);
        let (least, least_pages) = match self.served_pages {
            0 => (MIN_TOTAL_FAILURES, MIN_TOTAL_FAILED_PAGES),
            served => (MIN_FAILURES, MIN_FAILED_PAGES.max(served)),
        };
        failed >= least
            && !works_for_people
            && self.errors.on_pages >= least_pages
            && senders >= (self.served_pages / 4).clamp(MIN_SENDERS, MANY_SENDERS)
            && (self.span().seconds() >= MIN_SECONDS || failed >= MANY_FAILURES)
    }
}

#[derive(Default)]
struct Minute {
    served: u64,
    served_to_people: u64,
    errors: ServerErrors,
    peoples_errors: u64,
    bots: HitsByBot,
}

/// A tree is filled several times as fast in the order of its keys.
fn in_order<'a, K: Copy + Ord + 'a, V>(
    entries: impl IntoIterator<Item = (&'a K, V)>,
) -> std::vec::IntoIter<(K, V)> {
    let mut entries = Vec::from_iter(entries.into_iter().map(|(key, value)| (*key, value)));
    entries.sort_unstable_by_key(|it| it.0);
    entries.into_iter()
}

fn find(bots: &BotAnswers, crawl: &CrawlView) -> Vec<Outage> {
    let (people, log) = (&crawl.clients.people.answers, crawl.span);
    let mut hosts = HashMap::<HostId, BTreeMap<u32, Minute>>::default();
    for (answers, is_people) in [(&bots.answers, false), (people, true)] {
        for ((host, at), errors) in in_order(&answers.errors).filter(|it| it.1.span.meets(log)) {
            let minute = hosts.entry(host).or_default().entry(at).or_default();
            minute.errors.merge(errors);
            if is_people {
                minute.peoples_errors += errors.all;
            }
        }
    }
    hosts.retain(|_, minutes| {
        minutes.values().map(|it| it.errors.all).sum::<u64>() >= MIN_TOTAL_FAILURES
    });
    for (answers, is_people) in [(&bots.answers, false), (people, true)] {
        let is_failing = |(key, _): &(&(HostId, u32), _)| hosts.contains_key(&key.0);
        for ((host, at), &served) in in_order(answers.served_pages.iter().filter(is_failing)) {
            if let Some(minutes) = hosts.get_mut(&host) {
                let minute = minutes.entry(at).or_default();
                minute.served += u64::from(served);
                if is_people {
                    minute.served_to_people += u64::from(served);
                }
            }
        }
    }
    for ((host, at, bot), &errors) in in_order(&bots.errors_by_bot) {
        if let Some(minute) = hosts.get_mut(&host).and_then(|it| it.get_mut(&at)) {
            minute.bots.add(bot, errors);
        }
    }
    let hosts = hosts.iter();
    hosts
        .flat_map(|(host, minutes)| on_host(*host, minutes, log))
        .collect()
}

fn on_host(host: HostId, minutes: &BTreeMap<u32, Minute>, log: Span) -> Vec<Outage> {
    let count = |(&at, minute): (&u32, &Minute)| {
        let (failed, senders) = (
            minute.errors.on_pages + minute.errors.on_robots_txt,
            minute.errors.senders(),
        );
        let failed = if senders < MANY_SENDERS {
            failed.min(MAX_RETRIES * senders)
        } else {
            failed
        };
        let requests = failed + minute.served;
        (requests > 0).then_some(MinuteCount {
            at,
            requests,
            failed,
        })
    };
    let series = Vec::from_iter(minutes.iter().filter_map(count));
    let outage = |burst| Outage::of_burst(host, minutes, burst, log);
    let outages = bursts::find(&series).into_iter().map(outage);
    outages.filter(Outage::is_notable).collect()
}
