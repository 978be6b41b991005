//! A bot that fetches what robots.txt disallows.

use std::cmp::Reverse;

use super::{Check, CheckContext, Detector, RaisedFinding, keep_first, on_host};
use crate::analysis::query::EXAMPLES;
use crate::analysis::sections::robots::BotViolations;
use crate::analysis::site::{BotRules, RobotsPolicy};
use crate::model::time::Period;
use crate::model::{HitFilter, Result, UrlSet, UrlTest, Who};
use crate::report::{Finding, FindingKind, Section, Severity};
use crate::util::words::{count, percent, shorten};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "robots.ignored",
        summary: "A bot ignores robots.txt",
        when: "With `--robots`: a bot fetched what it must have known to be disallowed. The 5 busiest such bots are reported.",
        severity: "Medium from 100 requests; else low.",
        why: "The rules do not keep this bot out, or the site serves other rules than you think.",
        fix: "Check that this is the file that the site serves, and that the bot can fetch it. If so, refuse it these URLs at the server, unless it is Googlebot or bingbot.",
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
/// From this many requests the finding is of medium severity.
const MANY_HITS: u64 = 100;

fn raise(context: &CheckContext<'_>) -> Result<Vec<RaisedFinding>> {
    let mut bots = Vec::from_iter(&context.site.violations);
    bots.sort_by_key(|it| {
        let hits: u64 = it.rows.iter().map(|row| row.hits).sum();
        (Reverse(hits), &context.crawl.bot(it.bot).name)
    });
    let finding = |violations| finding(context.site.policy.as_ref()?, violations);
    let findings = bots.into_iter().filter_map(finding).collect();
    Ok(keep_first(findings, MAX_FINDINGS, "bot", context))
}

fn finding(policy: &RobotsPolicy<'_>, violations: &BotViolations) -> Option<RaisedFinding> {
    let (bot, rows) = (violations.bot, &violations.rows);
    let (main, last) = (rows.first()?, rows.iter().map(|row| row.last).max()?);
    let name = &main.bot;
    let hits = rows.iter().map(|row| row.hits).sum();
    let unverified = hits - rows.iter().map(|row| row.verified).sum::<u64>();
    let mut evidence = format!(
        "Line {} ({}) covers {} of them; the last was on {}. Requests from before the bot could \
         know the file are not counted.",
        main.line,
        shorten(&main.rule, 80),
        percent(main.hits, hits),
        last.format("%-d %b %Y"),
    );
    if unverified > 0 {
        let share = percent(unverified, hits);
        evidence +=
            &format!(" {share} of its requests are not verified, and may be someone else's.");
    }
    let fix = if violations.was_refused_the_file {
        evidence += " It got only 4xx answers for /robots.txt, which mean that all is allowed.";
        format!("Let {name} fetch /robots.txt, even if it is kept from everything else.")
    } else if policy.crawl.bot(bot).is_major_engine() {
        // Refusing it would cost the site its place in search.
        format!(
            "{name} obeys robots.txt, so it has probably read other rules. Check that this is the \
             file that the site serves, and that it has held since its date."
        )
    } else {
        format!(
            "Check that this is the file that the site serves. If so, only the server can stop \
             {name}: answer its requests for these URLs with 403."
        )
    };
    let severity = if hits >= MANY_HITS {
        Severity::Medium
    } else {
        Severity::Low
    };
    let place = policy
        .hosts
        .first()
        .map(|host| on_host(policy.crawl.host(*host)));
    let finding = Finding {
        title: format!(
            "{name} made {} that robots.txt disallows{}",
            count(hits, "request"),
            place.unwrap_or_default()
        ),
        evidence,
        hits,
        bots: vec![name.clone()],
        examples: rows
            .iter()
            .flat_map(|row| &row.examples)
            .take(EXAMPLES)
            .cloned()
            .collect(),
        fix,
        ..CHECK.finding(policy.host, Some(name), severity)
    };
    Some(finding.about(disallowed_hits(
        policy,
        name,
        policy.rules_for(bot)?.clone(),
    )?))
}

fn disallowed_hits(policy: &RobotsPolicy<'_>, bot: &str, rules: BotRules) -> Option<HitFilter> {
    let known = Period {
        start: rules.known_from?,
        ..Period::default()
    };
    let disallowed = UrlSet::new(
        format!("disallowed by {}", policy.file.name),
        move |_, url| rules.forbids(url).is_some(),
    );
    let filter = HitFilter::of([Who::Bot(bot.into())])
        .min_trust(BotRules::MIN_TRUST)
        .during(known)
        .url(UrlTest::In(disallowed));
    let hosts = policy.hosts.iter().map(|host| policy.crawl.host(*host));
    Some(hosts.fold(filter, HitFilter::on_host))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let too_early = Line::gptbot("/private/a").at("2025-12-01T00:00:00Z");
    let hits = ["/private/a", "/private/b", "/public"].map(Line::gptbot);
    Example::of(hits.into_iter().chain([too_early])).robots("User-agent: *\nDisallow: /private/\n")
}
