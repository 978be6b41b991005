//! A line on each section that the short report leaves out, with its name for `--only`.

use crate::bots::Bot;
use crate::render::pages;
use crate::render::text::TextLayout;
use crate::report::{
    AiOperator, Budget, Class, Compliance, Coverage, Errors, Report, Section, Trap, Verification,
};
use crate::util::words::{count, list, number, percent};

pub(super) fn lines(report: &Report, page: TextLayout) -> String {
    let has_bots = !report.bots.is_empty();
    let of_bots = [
        (
            Section::Verification,
            report.verification.as_ref().map(verification),
        ),
        (Section::Budget, report.budget.as_deref().and_then(budget)),
        (Section::Errors, report.errors.as_ref().map(errors)),
        (Section::Traps, report.traps.as_deref().map(traps)),
    ];
    let others = [
        (Section::Robots, report.robots.as_ref().map(robots)),
        (Section::Coverage, report.coverage.as_ref().map(coverage)),
        (Section::Pages, report.pages.as_ref().map(pages::headline)),
        (Section::Ai, report.ai.as_deref().and_then(ai)),
    ];
    let line = |(section, figure): (Section, Option<String>)| {
        Some(page.clip(&figure?, &format!(" {section:<14}"), "", 1))
    };
    let sections = of_bots.into_iter().filter(|_| has_bots).chain(others);
    sections.filter_map(line).collect()
}

fn verification(verification: &Verification) -> String {
    let verdicts = verification.verdicts;
    let open = verdicts.suspect + verdicts.unverifiable + verdicts.unchecked;
    let (verified, spoofed) = (number(verdicts.verified), number(verdicts.spoofed));
    let counts = [
        (verdicts.verified, format!("{verified} verified")),
        (verdicts.spoofed, format!("{spoofed} spoofed")),
        (open, format!("{} not settled", number(open))),
    ];
    let counts = counts.into_iter().filter(|(requests, _)| *requests > 0);
    let counts = Vec::from_iter(counts.map(|(_, words)| words));
    format!("Bot requests: {}", counts.join(", "))
}

fn budget(all: &[Budget]) -> Option<String> {
    let googlebot = all.iter().find(|it| it.bot == Bot::GOOGLEBOT);
    let main = (googlebot.or(all.iter().find(|it| it.crawler))).or(all.first())?;
    let pages = main.classes.iter().filter(|it| it.class == Class::Pages);
    Some(format!(
        "{} of {}'s {} went to plain pages{}",
        percent(pages.map(|it| it.hits).sum(), main.hits),
        main.bot,
        count(main.hits, "hit"),
        String::from_iter(main.host.iter().map(|host| format!(" on {host}")))
    ))
}

fn errors(errors: &Errors) -> String {
    let all: u64 = errors.by_bot.iter().map(|it| it.hits).sum();
    if all == 0 {
        return "No bot got an error".into();
    }
    let server_errors = errors.by_bot.iter().map(|it| it.server_errors).sum();
    let incidents = errors.incidents.len() as u64;
    let parts = [
        (server_errors, format!("{} 5xx", number(server_errors))),
        (errors.probes, count(errors.probes, "probe")),
    ];
    let parts = Vec::from_iter(parts.into_iter().filter(|it| it.0 > 0).map(|it| it.1));
    let mut text = format!("{} to bots", count(all, "error"));
    text.extend((!parts.is_empty()).then(|| format!(", with {}", list(&parts, 2))));
    text.extend((incidents > 0).then(|| format!("; {}", count(incidents, "incident"))));
    text
}

fn traps(traps: &[Trap]) -> String {
    match traps.len() as u64 {
        0 => "None found".into(),
        found => format!(
            "{}, with {} on {}",
            count(found, "trap"),
            count(traps.iter().map(|it| it.hits).sum(), "hit"),
            count(traps.iter().map(|it| it.urls).sum(), "URL")
        ),
    }
}

fn robots(robots: &Compliance) -> String {
    match (robots.violations.first(), robots.disallowed_today.first()) {
        (Some(it), _) => format!("{} broke one rule {}", it.bot, count(it.hits, "time")),
        (_, Some(it)) => format!(
            "A rule of today disallows {} of {}",
            count(it.hits, "hit"),
            it.bot
        ),
        _ => "No crawler fetched what robots.txt disallows".into(),
    }
}

fn coverage(coverage: &Coverage) -> String {
    match coverage.listed {
        0 => "The sitemap lists no page on this log's hosts".into(),
        listed => format!(
            "Search crawlers fetched {} of {} ({})",
            number(coverage.crawled),
            count(listed, "listed page"),
            percent(coverage.crawled, listed)
        ),
    }
}

fn ai(ledger: &[AiOperator]) -> Option<String> {
    (!ledger.is_empty()).then(|| {
        format!(
            "{} by AI bots, and {} from assistants",
            count(ledger.iter().map(|it| it.fetches).sum(), "fetch"),
            count(ledger.iter().map(|it| it.visits).sum(), "visit")
        )
    })
}
