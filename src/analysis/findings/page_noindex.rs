//! Pages that ask not to be indexed.

use super::{Check, Detector};
use crate::analysis::check::CheckedSite;
use crate::bots::Bot;
use crate::report::check::{CheckedPage, DirectiveSource};
use crate::report::{Finding, FindingKind, Severity};
use crate::site::split_address;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.noindex",
        summary: "Pages marked noindex",
        when: "From `botlog check`: a robots meta tag or an `X-Robots-Tag` header says `noindex` or `none`, to all crawlers or to Googlebot or bingbot.",
        severity: "High for the start page; medium for a page that was named, or from a tenth of a search crawler's requests; else low.",
        why: "Such a page is in no search results, and still costs the requests that find that out.",
        fix: "Remove the noindex from pages that should be found. Where it is meant, link to the pages less.",
        misses: None,
    },
    detector: Detector::Checked(finding),
    #[cfg(test)]
    example,
};

fn finding(site: &CheckedSite<'_>) -> Option<Finding> {
    let is_hidden_from = |bot: &str, page: &CheckedPage| page.content.forbids_indexing_by(bot);
    // A rule for one crawler says nothing about another's requests.
    let (bot, affected) = Bot::MAJOR_ENGINES
        .into_iter()
        .find_map(|bot| Some((bot, site.pages_with(|page| is_hidden_from(bot, page))?)))?;
    let main = affected
        .search_crawler()
        .into_iter()
        .chain(&affected.bots)
        .find(|it| {
            it.bot.is_search_engine()
                && affected
                    .pages
                    .iter()
                    .all(|page| is_hidden_from(&it.bot.name, page))
        });
    let has_start_page = affected.pages.iter().any(|it| {
        split_address(it.final_url()).is_some_and(|(host, path)| host.is_some() && path == "/")
    });
    let severity = match main {
        _ if has_start_page => Severity::High,
        _ if !site.is_from_log() => Severity::Medium,
        Some(main) if main.has_share(0.1) => Severity::Medium,
        _ => Severity::Low,
    };
    let title = match main {
        Some(main) => format!("{} go to noindex pages", main.share()),
        None => format!("{} marked noindex", affected.subject("is", "are")),
    };
    let first = affected.pages[0];
    let rule = first
        .content
        .directives
        .iter()
        .find(|it| it.forbids_indexing_by(bot))?;
    let place = match rule.source {
        DirectiveSource::Meta => "a meta tag",
        DirectiveSource::Header => "an X-Robots-Tag header",
    };
    let whom = String::from_iter(rule.bot.iter().map(|bot| format!(" for {bot}")));
    Some(affected.finding(
        &CHECK,
        severity,
        title,
        main,
        &format!("{} says \"{}\" in {place}{whom}.", first.url, rule.rule),
    ))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    Example::of([Line::googlebot("/tag")]).answer(
        "/tag",
        "200 OK\nX-Robots-Tag: noindex",
        "<p>Tags",
    )
}
