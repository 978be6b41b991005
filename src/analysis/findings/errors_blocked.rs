//! Search crawlers that the site turns away.

use std::cmp::Reverse;

use foldhash::HashMap;
use polars::prelude::col;

use super::by_section::{HostSummary, counts_of, examples_of};
use super::{Check, CheckContext, Detector, RaisedFinding, on_host};
use crate::analysis::query::{Query, read};
use crate::model::{BotId, HitFilter, HostId, Result, Status, Trust, UrlKind};
use crate::report::{Finding, FindingKind, Section, Severity};
use crate::scan::CrawlView;
use crate::util::words::{list, percent};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "errors.blocked",
        summary: "The site refuses a search crawler",
        when: "Googlebot or bingbot gets 401, 403 or 444 for 10 requests that are 2% of its requests to a host; if verified, 5 that are 10% suffice. Another verified engine needs 5 that are 25%. Only verified requests count, and those whose client the log hides unless that name also probes for holes. Probes, APIs, logins, admin pages, folder listings and queries with several parameters or a phrase are rightly refused, and do not count.",
        severity: "High if verified Googlebot or bingbot is refused in 10% of its requests; else medium. Low for another engine.",
        why: "Refused pages leave the index.",
        fix: "Let verified crawlers through the firewall or bot rule. To slow one down, answer 429.",
        misses: None,
    },
    detector: Detector::Section {
        section: Section::Errors,
        queries: &[&COUNTS, &EXAMPLE_URLS, &HIDDEN_PROBES],
        raise,
    },
    #[cfg(test)]
    example,
};

/// An unproven claim that is refused may be an impostor whom the site is right to refuse. It is
/// right to keep even a verified crawler from login pages, APIs, filters and removed spam.
fn refused_hits() -> HitFilter {
    HitFilter::search_crawlers()
        .min_trust(Trust::Hidden)
        .status(Status::is_refusal)
        .url_is_not(UrlKind::OftenGuarded)
        .url_is(UrlKind::Content)
}

static COUNTS: Query = counts_of(|_| refused_hits());
static EXAMPLE_URLS: Query = examples_of(|_| refused_hits());
/// Behind a proxy, a scanner that poses as a crawler cannot be told from the real one.
static HIDDEN_PROBES: Query = counts_of(|_| {
    let probes = HitFilter::search_crawlers()
        .status(Status::is_error)
        .url_is(UrlKind::Attack);
    HitFilter {
        trust: Some(Trust::Hidden..=Trust::Hidden),
        ..probes
    }
});

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let hosts = HostSummary::all(context.tables, &COUNTS, &EXAMPLE_URLS)?;
    let probes = context
        .tables
        .get(&HIDDEN_PROBES)?
        .group_by(["host"])
        .agg([col("hits").sum()]);
    let probes = HashMap::<HostId, u64>::from_iter(read(probes, |row| {
        Ok((row.get("host")?, row.get("hits")?))
    })?);
    let raise = |host: HostSummary<'_>| {
        let probes = probes.get(&host.host).copied().unwrap_or(0);
        finding(context.crawl, host, probes)
    };
    Ok(hosts.into_iter().filter_map(raise).collect())
}

fn finding(crawl: &CrawlView, refused: HostSummary<'_>, probes: u64) -> Option<RaisedFinding> {
    let is_verified = 2 * refused.verified > refused.bots.total();
    if !is_verified && 10 * probes >= refused.bots.total() {
        return None;
    }
    // Some refusals are meant, as of a members' area; and many sites block the smaller engines.
    let harm = |(bot, hits): (BotId, u64)| {
        let (all, bot) = (crawl.hits_on(bot, refused.host), crawl.bot(bot));
        let severity = match (bot.is_major_engine(), hits) {
            (true, 5..) if 10 * hits >= all && is_verified => Severity::High,
            (true, 10..) if 50 * hits >= all => Severity::Medium,
            (false, 5..) if 4 * hits >= all && is_verified => Severity::Low,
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
    let (host, bots) = (crawl.host(refused.host), refused.bots.names(crawl));
    let (site, share, place) = (
        on_host(host),
        percent(hits, all),
        refused.main_section_remark(),
    );
    let finding = Finding {
        title: format!("The site refuses {who}{name}{site}: {share} of its requests{place}"),
        evidence: format!(
            "{} got 401, 403 or 444. Refused pages leave the index.{doubt}",
            list(&bots, 3),
        ),
        hits: refused.bots.total(),
        bots,
        examples: refused.examples,
        fix: FIX.into(),
        ..CHECK.finding(host, None, severity)
    };
    Some(finding.about(refused_hits().on_host(host)))
}

const FIX: &str = "Unless this is meant, let verified crawlers through the firewall or bot rule. To slow one down, answer 429, not 403.";

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let urls = ["/a", "/b", "/.env", "/favicon.ico"];
    Example::of((0..40).map(|n| Line::googlebot(urls[n % 4]).status(403)))
}
