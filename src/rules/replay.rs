//! Replays the log and the sitemap against a set of rules, and counts what each rule would do.

use foldhash::HashSet;

use super::ProposedRule;
use super::effect::RuleEffect;
use super::own_services::OwnServices;
use crate::model::url::Url;
use crate::model::{Result, Trust, Verdict};
use crate::scan::{ReplayedHit, ScanResult};
use crate::site::Site;

/// What becomes of a request that a rule matches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RuleOutcome {
    /// A server refuses or challenges it.
    Refused,
    /// A limit counts it, and lets it through.
    Admitted,
    /// A bot that obeys robots.txt does not send it.
    Unsent,
    /// The sender does not obey robots.txt.
    Ignored,
    /// An `Allow` line in the present robots.txt overrides the rule.
    Allowed,
    /// The present robots.txt forbids it already.
    AlreadyDisallowed,
}

/// Rules that can be replayed. Each is identified by its position in the list given to [`run`].
pub(super) trait RuleSet: Send {
    /// Calls `record` for each rule that matches the request.
    fn test_request(&mut self, replayed: &ReplayedHit<'_>, record: impl FnMut(usize, RuleOutcome));

    /// Calls `record` for each rule that closes the page to a crawler that the site may want.
    fn test_page(&self, host: Option<&str>, url: Url<'_>, record: impl FnMut(usize));
}

/// Fills in each rule's effect.
pub(super) fn run(
    scanned: &ScanResult,
    site: &Site,
    services: &OwnServices,
    rule_set: &mut impl RuleSet,
    rules: &mut [ProposedRule],
) -> Result<()> {
    if rules.is_empty() {
        return Ok(());
    }
    (rules.iter_mut()).for_each(|rule| rule.replay.lacks_people = !super::sees_people(scanned));
    let refuted = scanned.claims.spoofed();
    let refuted: HashSet<_> = refuted.map(|key| (key.bot, key.address)).collect();
    scanned.replay(&mut |replayed: &ReplayedHit<'_>| {
        let host = scanned.crawl.host(replayed.hit.host);
        // An address that was spoofed on one day also counts as an impostor on days without
        // evidence.
        let is_impostor = replayed.hit.sender.bot().is_some_and(|hit| {
            hit.trust < Trust::Hidden && refuted.contains(&(hit.bot, replayed.client))
        });
        rule_set.test_request(replayed, |rule, outcome| {
            let is_removed = matches!(outcome, RuleOutcome::Refused | RuleOutcome::Unsent);
            if let Some(sender) = replayed.hit.sender.bot()
                && is_removed
                && services.made(replayed)
            {
                let (name, page) = (
                    &scanned.crawl.bot(sender.bot).name,
                    page(host, replayed.url),
                );
                rules[rule]
                    .replay
                    .own_services
                    .add(&format!("{name} {page}"));
            }
            record(
                scanned,
                replayed,
                is_impostor,
                outcome,
                &mut rules[rule].replay,
            );
        });
        if replayed.hit.sender.referrer().is_some() && !replayed.request.status.is_error() {
            rule_set.test_page(host, replayed.url, |rule| {
                rules[rule]
                    .replay
                    .landing_pages
                    .add_once(&page(host, replayed.url));
            });
        }
        Ok(())
    })?;
    for (host, url) in site
        .sitemap
        .iter()
        .flat_map(|sitemap| sitemap.pages_as_listed())
    {
        // Leave the sitemap's host out if the log names no hosts, so that the examples look alike.
        let (host, url) = (host.filter(|_| scanned.crawl.has_hosts()), Url::new(url));
        rule_set.test_page(host, url, |rule| {
            rules[rule].replay.sitemap_pages.add_once(&page(host, url));
        });
    }
    Ok(())
}

fn page(host: Option<&str>, url: Url<'_>) -> String {
    format!("{}{}", host.unwrap_or(""), url.text)
}

fn record(
    scanned: &ScanResult,
    replayed: &ReplayedHit<'_>,
    is_impostor: bool,
    outcome: RuleOutcome,
    effect: &mut RuleEffect,
) {
    match outcome {
        RuleOutcome::Admitted => effect.admitted += 1,
        RuleOutcome::Ignored => effect.ignored += 1,
        RuleOutcome::Allowed => effect.allowed += 1,
        RuleOutcome::AlreadyDisallowed => effect.already_disallowed += 1,
        RuleOutcome::Refused | RuleOutcome::Unsent => {
            record_removal(scanned, replayed, is_impostor, outcome, effect)
        }
    }
}

fn record_removal(
    scanned: &ScanResult,
    replayed: &ReplayedHit<'_>,
    is_impostor: bool,
    outcome: RuleOutcome,
    effect: &mut RuleEffect,
) {
    effect.requests += 1;
    effect.bytes = effect.bytes.saturating_add(replayed.request.bytes);
    let page = || page(scanned.crawl.host(replayed.hit.host), replayed.url);
    if let Some(group) = replayed.hit.sender.group() {
        let id = &scanned.crawl.clients.group(group).id;
        *effect.groups.entry(id.clone()).or_default() += 1;
        effect.automated += 1;
        return;
    }
    let Some(judged) = replayed.hit.sender.bot() else {
        let client = replayed
            .client
            .map_or("-".into(), |client| client.to_string());
        effect.people_addresses.insert(replayed.client);
        return effect.people.add(&format!("{client} {}", page()));
    };
    let bot = scanned.crawl.bot(judged.bot);
    *effect.bots.entry(bot.name.clone()).or_default() += 1;
    if bot.is_search_engine() && !is_impostor {
        effect.verified_crawlers += u64::from(judged.verdict == Verdict::Verified);
        effect
            .wanted_crawlers
            .add(&format!("{} {}", bot.name, page()));
    }
    if outcome == RuleOutcome::Unsent && replayed.url.is_style_or_script() {
        effect.styles_and_scripts.add(&page());
    }
}
