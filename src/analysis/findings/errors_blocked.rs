//! Search crawlers that the site turns away.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::by_section::main_section_remark;
use super::{
    Check, CheckContext, Detector, ExampleUrls, HitsByBot, PageCollector, RaisedFinding, busiest,
    on_host,
};
use crate::analysis::sweep::{Merge, sweep_pages};
use crate::model::url::Url;
use crate::model::{BotId, HitFilter, HostId, Result, Status, Trust, UrlKind, UrlSet, UrlTest};
use crate::report::{Finding, FindingKind, Severity};
use crate::scan::CrawlView;
use crate::scan::table::Page;
use crate::util::words::{list, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "errors.blocked",
        summary: "The site refuses a search crawler",
        when: "Googlebot or bingbot gets 401, 403 or 444 for 10 requests that are 2% of its requests to a host; if verified, 5 that are 10% suffice. Another verified engine needs 5 that are 25%. Only verified requests count, and those whose client the log hides unless that name also probes for holes. Probes, APIs, logins, admin pages, folder listings and queries with several parameters or a phrase are rightly refused, and do not count. Nor does a script that was served to nobody, unless the home page is refused too.",
        severity: "High if verified Googlebot or bingbot is refused in 10% of its requests; else medium. Low for another engine.",
        why: "Refused pages leave the index.",
        fix: FIX,
        misses: None,
    },
    detector: Detector::PageHistory {
        collector: || Box::<RefusalSurvey>::default(),
        queries: &[],
        raise,
    },
    #[cfg(test)]
    example,
};

/// Fewer refusals raise nothing.
const MIN_REFUSALS: u64 = 5;

/// What the main pass shows of each host.
#[derive(Default)]
struct RefusalSurvey {
    refusals: HashMap<HostId, u64>,
    scripts: Scripts,
}

/// Tells a site's own scripts from the names that attackers guess and then link to.
#[derive(Clone, Default)]
struct Scripts {
    /// By the hashes of their paths.
    served: HashSet<(HostId, u64)>,
    /// Hosts that refuse even their home page, and so may have served nothing.
    closed_hosts: HashSet<HostId>,
    /// Hosts that have served any page.
    serving_hosts: HashSet<HostId>,
}

impl Scripts {
    fn key(host: HostId, url: Url<'_>) -> (HostId, u64) {
        (host, xxh3_64(url.path.as_bytes()))
    }

    fn is_guess(&self, host: HostId, url: Url<'_>) -> bool {
        url.is_script()
            && !url.path.starts_with("/index.")
            && (url.query.is_empty() || self.serving_hosts.contains(&host))
            && !self.closed_hosts.contains(&host)
            && !self.served.contains(&Self::key(host, url))
    }
}

impl PageCollector for RefusalSurvey {
    #[inline]
    fn observe(&mut self, page: Page<'_>, crawl: &CrawlView) {
        let refused = (page.hits.iter())
            .filter(|hit| hit.status.is_refusal() && hit.sender.trust >= Trust::Hidden)
            .filter(|hit| crawl.is_search_crawler(hit.sender));
        if let refusals @ 1.. = refused.count() as u64 {
            *self.refusals.entry(page.host).or_default() += refusals;
            (self.scripts.closed_hosts).extend((page.url.text == "/").then_some(page.host));
        }
        let is_served = || {
            page.hits.iter().any(|hit| hit.status.is_success())
                || page.visits.iter().any(|visit| visit.status.is_success())
                || crawl.clients.people.have_browsed(page.url)
        };
        if !self.scripts.serving_hosts.contains(&page.host) && page.url.is_document() && is_served()
        {
            self.scripts.serving_hosts.insert(page.host);
        }
        if page.url.is_script() && is_served() {
            (self.scripts.served).insert(Scripts::key(page.host, page.url));
        }
    }
}

impl Merge for RefusalSurvey {
    fn merge(&mut self, other: Self) {
        self.refusals.merge(other.refusals);
        self.scripts.served.extend(other.scripts.served);
        self.scripts
            .serving_hosts
            .extend(other.scripts.serving_hosts);
        (self.scripts.closed_hosts).extend(other.scripts.closed_hosts);
    }
}

/// An unproven claim that is refused may be an impostor whom the site is right to refuse. It is
/// right to keep even a verified crawler from login pages, APIs, filters and removed spam.
fn refused_hits(scripts: Arc<Scripts>) -> HitFilter {
    let pages = UrlSet::new(CHECK.kind.name, move |host, url| {
        url.is_content() && !url.is_often_guarded() && !scripts.is_guess(host, url)
    });
    HitFilter::search_crawlers()
        .min_trust(Trust::Hidden)
        .status(Status::is_refusal)
        .url(UrlTest::In(pages))
}

/// Behind a proxy, a scanner that poses as a crawler cannot be told from the real one.
fn hidden_probes() -> HitFilter {
    let probes = HitFilter::search_crawlers()
        .status(Status::is_error)
        .url_is(UrlKind::Attack);
    HitFilter {
        trust: Some(Trust::Hidden..=Trust::Hidden),
        ..probes
    }
}

/// Those of one host.
#[derive(Default)]
struct Refusals {
    bots: HitsByBot,
    verified: u64,
    by_section: HashMap<String, u64>,
    examples: ExampleUrls,
    hidden_probes: u64,
}

impl Merge for Refusals {
    fn merge(&mut self, other: Self) {
        self.bots.merge(&other.bots);
        self.verified += other.verified;
        self.by_section.merge(other.by_section);
        self.examples.merge(other.examples);
        self.hidden_probes += other.hidden_probes;
    }
}

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let (crawl, survey) = (context.crawl, context.collected::<RefusalSurvey>());
    let is_suspect = |host| survey.refusals.get(&host) >= Some(&MIN_REFUSALS);
    if !survey.refusals.keys().copied().any(is_suspect) {
        return Ok(Vec::new());
    }
    let filter = refused_hits(Arc::new(survey.scripts.clone()));
    let [refused, probes] = [&filter, &hidden_probes()].map(|it| crawl.matcher(it));
    let hosts = sweep_pages(crawl, |hosts: &mut HashMap<_, Refusals>, page| {
        if !is_suspect(page.host) {
            return;
        }
        let (host, hits) = (hosts.entry(page.host).or_default(), refused.select_on(page));
        host.hidden_probes += probes.select_on(page).len() as u64;
        for sender in hits.iter().filter_map(|(_, hit)| hit.sender.bot()) {
            host.bots.add(sender.bot, 1);
            host.verified += u64::from(sender.trust == Trust::Verified);
        }
        if let hits @ 1.. = hits.len() as u64 {
            let section = page.url.section().into();
            *host.by_section.entry(section).or_default() += hits;
            host.examples.offer(page.url, hits);
        }
    })?;
    let raise = |(host, refusals): (HostId, Refusals)| {
        let evidence = filter.clone().on_host(crawl.host(host));
        Some(finding(crawl, host, &refusals)?.about(evidence))
    };
    Ok(hosts.into_iter().filter_map(raise).collect())
}

fn finding(crawl: &CrawlView, host: HostId, refused: &Refusals) -> Option<Finding> {
    let is_verified = 2 * refused.verified > refused.bots.total();
    if !is_verified && 10 * refused.hidden_probes >= refused.bots.total() {
        return None;
    }
    // Some refusals are meant, as of a members' area; and many sites block the smaller engines.
    let harm = |(bot, hits): (BotId, u64)| {
        let (all, bot) = (crawl.hits_on(bot, host), crawl.bot(bot));
        let severity = match (bot.is_major_engine(), hits) {
            (true, MIN_REFUSALS..) if 10 * hits >= all && is_verified => Severity::High,
            (true, 10..) if 50 * hits >= all => Severity::Medium,
            (false, MIN_REFUSALS..) if 4 * hits >= all && is_verified => Severity::Low,
            _ => return None,
        };
        Some((severity, hits, Reverse(&bot.name), all))
    };
    let (severity, hits, Reverse(name), all) = refused.bots.iter().filter_map(harm).max()?;
    let (who, doubt) = if is_verified {
        ("verified ", "")
    } else {
        (
            "",
            " The log hides these clients, so they may be impostors that are rightly refused.",
        )
    };
    let (host, bots) = (crawl.host(host), refused.bots.names(crawl));
    let sections = refused.by_section.iter();
    let main_section = busiest(sections.map(|(name, hits)| (name.as_str(), *hits)));
    let (site, share, place) = (
        on_host(host),
        percent(hits, all),
        main_section_remark(main_section, refused.bots.total()),
    );
    Some(Finding {
        title: format!("The site refuses {who}{name}{site}: {share} of its requests{place}"),
        evidence: format!(
            "{} got 401, 403 or 444. Refused pages leave the index.{doubt}",
            list(&bots, 3),
        ),
        hits: refused.bots.total(),
        bots,
        examples: refused.examples.urls(),
        fix: FIX.into(),
        ..CHECK.finding(host, None, severity)
    })
}

const FIX: &str = "Unless this is meant, let verified crawlers through the firewall or bot rule. To slow one down, answer 429, not 403.";

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let urls = ["/a", "/b", "/.env", "/favicon.ico"];
    Example::of((0..40).map(|n| Line::googlebot(urls[n % 4]).status(403)))
}
