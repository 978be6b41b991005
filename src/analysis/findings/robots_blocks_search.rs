//! Rules that keep a search engine from what the site needs it to see.

use std::collections::{BTreeMap, BTreeSet};

use super::{Check, CheckContext, Detector, RaisedFinding, keep_first, on_host};
use crate::analysis::query::EXAMPLES;
use crate::analysis::site::{RobotsPolicy, closing_rule, forbidding_rule};
use crate::analysis::sweep::{Collector, sweep};
use crate::analysis::top_n::TopN;
use crate::model::Result;
use crate::report::{Finding, FindingKind, Section, Severity};
use crate::scan::Referrer;
use crate::scan::table::{Page, Shard};
use crate::site::{RobotsGroup, RobotsRule};
use crate::util::words::{count, list, shorten};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "robots.blocks-search",
        summary: "robots.txt keeps a search engine out",
        when: "With `--robots`: a rule keeps Googlebot or bingbot from the whole site, from pages that are in the sitemap or get visits from search, or from CSS or JavaScript. At most 5 rules are reported.",
        severity: "High if Googlebot loses the whole site, 10 pages and 10% of the sitemap, or 100 visits and 10%. Low if the rule only mentions CSS or JavaScript; else medium.",
        why: "Pages that cannot be fetched or rendered lose their text in search results, and their rank.",
        fix: "Remove or narrow the rule. Keep pages out of search with noindex.",
        misses: None,
    },
    detector: Detector::Section {
        section: Section::Robots,
        queries: &[],
        raise,
    },
    #[cfg(test)]
    example,
};

const MAX_FINDINGS: usize = 5;
/// Even pages that are rightly disallowed get the odd visit. A rule is reported from this many
/// visits, provided that they are also one in a hundred of all.
const NOTABLE_VISITS: u64 = 3;
/// A crawler that obeys leaves no trace of the styles and scripts that it is kept from, so rules
/// that mention them are tried on these.
const USUAL_ASSETS: [&str; 4] = ["/site.css", "/site.js", "/css/site.css", "/js/site.js"];

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let Some(policy) = context
        .site
        .policy
        .as_ref()
        .filter(|it| !it.engines.is_empty())
    else {
        return Ok(Vec::new());
    };
    let found = sweep(context.crawl, || BlockCollector::new(policy))?.finish();
    Ok(keep_first(found, MAX_FINDINGS, "rule", context))
}

/// What one rule keeps from search engines.
struct BlockedByRule<'a> {
    rule: &'a RobotsRule,
    /// Positions in [`RobotsPolicy::engines`].
    engines: BTreeSet<usize>,
    whole_site: bool,
    listed: u64,
    visits: u64,
    assets: u64,
    usual_assets: bool,
    examples: TopN<()>,
}

struct BlockCollector<'a> {
    policy: &'a RobotsPolicy<'a>,
    by_line: BTreeMap<usize, BlockedByRule<'a>>,
    /// All visits from search engines.
    visits: u64,
}

impl<'a> BlockCollector<'a> {
    fn new(policy: &'a RobotsPolicy<'a>) -> Self {
        Self {
            policy,
            by_line: BTreeMap::new(),
            visits: 0,
        }
    }

    /// Calls `note` once for each rule that `pick` finds for any engine.
    fn record(
        &mut self,
        pick: impl Fn(&'a RobotsGroup) -> Option<&'a RobotsRule>,
        note: impl Fn(&mut BlockedByRule<'a>),
    ) {
        let mut noted = None;
        for (engine, (_, group)) in self.policy.engines.iter().enumerate() {
            let Some(rule) = pick(group) else { continue };
            let blocked = self
                .by_line
                .entry(rule.line)
                .or_insert_with(|| BlockedByRule {
                    rule,
                    engines: BTreeSet::new(),
                    whole_site: false,
                    listed: 0,
                    visits: 0,
                    assets: 0,
                    usual_assets: false,
                    examples: TopN::new(EXAMPLES),
                });
            blocked.engines.insert(engine);
            if noted.replace(rule.line) != Some(rule.line) {
                note(blocked);
            }
        }
    }

    fn observe_page(&mut self, page: Page<'_>) {
        let (url, crawl) = (page.url, self.policy.crawl);
        let visits = page.visits.iter();
        let visits = visits
            .filter(|visit| visit.status.is_success() && !Referrer::get(visit.sender).is_assistant);
        let visits = visits.count() as u64;
        self.visits += visits;
        if visits > 0 {
            // Visits are filed without their query, so skip paths where a query could change the decision.
            let by_query = |rule: &RobotsRule| rule.allow && rule.pattern.as_str().contains('?');
            let pick = |group: &'a RobotsGroup| {
                forbidding_rule(group, url.text)
                    .filter(|_| forbidding_rule(group, &format!("{}?", url.text)).is_some())
                    .filter(|_| {
                        !group.rules().iter().any(|rule| {
                            by_query(rule) && rule.pattern.as_str().starts_with(url.text)
                        })
                    })
            };
            self.record(pick, |blocked| {
                blocked.visits += visits;
                blocked.examples.offer(visits, url.text, || ());
            });
        }
        let mut hits = page.hits.iter();
        if url.is_style_or_script()
            && hits.any(|hit| hit.status.is_success() && crawl.is_crawler(hit.sender.bot))
            && !url.is_probe()
        {
            self.record(
                |group| forbidding_rule(group, url.text),
                |blocked| {
                    blocked.assets += 1;
                    blocked.examples.offer(0, url.text, || ());
                },
            );
        }
    }

    fn finish(mut self) -> Vec<RaisedFinding> {
        let policy = self.policy;
        self.record(closing_rule, |blocked| blocked.whole_site = true);
        for url in USUAL_ASSETS {
            let mentions = |rule: &&RobotsRule| {
                ["css", "js"]
                    .iter()
                    .any(|word| rule.pattern.as_str().contains(word))
            };
            self.record(
                |group| forbidding_rule(group, url).filter(mentions),
                |blocked| blocked.usual_assets = true,
            );
        }
        let mut all_listed = 0;
        let pages = policy
            .sitemap
            .iter()
            .flat_map(|sitemap| sitemap.pages_as_listed());
        for (_, url) in pages.filter(|(host, _)| policy.governs(*host)) {
            all_listed += 1;
            self.record(
                |group| forbidding_rule(group, url),
                |blocked| {
                    blocked.listed += 1;
                    blocked.examples.offer(0, url, || ());
                },
            );
        }
        let by_line = self.by_line.into_values();
        let mut found: Vec<_> = by_line
            .filter_map(|blocked| finding(policy, blocked, all_listed, self.visits))
            .collect();
        found.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let mut ids = BTreeSet::new();
        found.retain(|finding| ids.insert(finding.id.clone()));
        found.into_iter().map(Into::into).collect()
    }
}

impl Collector for BlockCollector<'_> {
    fn observe(&mut self, shard: &Shard) -> Result<()> {
        let hosts = &self.policy.hosts;
        let pages = shard.pages().filter(|page| hosts.contains(&page.host));
        pages.for_each(|page| self.observe_page(page));
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        self.visits += other.visits;
        for (line, mut blocked) in other.by_line {
            if let Some(own) = self.by_line.remove(&line) {
                blocked.engines.extend(own.engines);
                blocked.visits += own.visits;
                blocked.assets += own.assets;
                blocked.examples.merge(own.examples);
            }
            self.by_line.insert(line, blocked);
        }
        Ok(())
    }
}

fn finding(
    policy: &RobotsPolicy<'_>,
    blocked: BlockedByRule<'_>,
    all_listed: u64,
    all_visits: u64,
) -> Option<Finding> {
    let BlockedByRule {
        rule,
        listed,
        visits,
        assets,
        ..
    } = blocked;
    let engines = || {
        blocked
            .engines
            .iter()
            .map(|engine| policy.engines[*engine].0)
    };
    let loses_visits = visits >= NOTABLE_VISITS && 100 * visits >= all_visits;
    let mut lost = Vec::new();
    lost.extend((listed > 0).then(|| format!("{} in the sitemap", count(listed, "page"))));
    lost.extend(
        loses_visits.then(|| format!("pages that got {} from search", count(visits, "visit"))),
    );
    lost.extend((assets > 0 || blocked.usual_assets).then(|| "CSS or JavaScript".to_owned()));
    let is_grave = blocked.whole_site
        || (listed >= 10 && 10 * listed >= all_listed)
        || (visits >= 100 && 10 * visits >= all_visits);
    let severity = if is_grave && engines().any(|bot| bot.is_run_by_google()) {
        Severity::High
    } else if is_grave || listed > 0 || loses_visits || assets > 0 {
        Severity::Medium
    } else if blocked.usual_assets {
        Severity::Low
    } else {
        return None;
    };
    let what = if blocked.whole_site {
        "the whole site".into()
    } else {
        list(&lost, 3)
    };
    let (harm, remedy) = if blocked.whole_site || listed > 0 || loses_visits {
        (
            "Pages that cannot be fetched lose their text in search results, and their rank.",
            "If the pages are meant to stay out of search, take them out of the sitemap and use noindex.",
        )
    } else {
        (
            "Search engines render pages, and misjudge those whose styles and scripts they cannot load.",
            "Or add a longer Allow line for the styles and scripts.",
        )
    };
    let bots: Vec<_> = engines().map(|bot| bot.name.clone()).collect();
    let place = on_host(policy.host);
    let mut examples = blocked.examples.labels();
    examples.dedup();
    // The id names the bots, since the same rule in two groups is two causes, and no line number,
    // since that changes when the file is edited.
    let detail = format!("{}{}", bots.join("-"), rule.pattern);
    Some(Finding {
        title: format!("robots.txt keeps {} from {what}{place}", list(&bots, 2)),
        evidence: format!(
            "Line {} says {}. {harm}",
            rule.line,
            shorten(&rule.text, 80)
        ),
        bots,
        examples,
        fix: format!("Remove or narrow line {}. {remedy}", rule.line),
        ..CHECK.finding(policy.host, Some(&detail), severity)
    })
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    Example::of([Line::googlebot("/")]).robots("User-agent: *\nDisallow: /\n")
}
