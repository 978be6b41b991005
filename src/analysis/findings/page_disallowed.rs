//! Pages that robots.txt keeps from the major search engines.

use super::{Check, Detector};
use crate::analysis::check::CheckedSite;
use crate::bots::Bot;
use crate::report::check::CheckedPage;
use crate::report::{Finding, FindingKind, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.disallowed",
        summary: "Pages that robots.txt disallows",
        when: "From `botlog check`: robots.txt disallows a working page for Googlebot or bingbot. With a log, that crawler must have fetched the page there.",
        severity: "Medium.",
        why: "The crawler will not fetch the page, and so sees neither its text nor any noindex or canonical tag.",
        fix: "If the page should be found, narrow the rule or add an Allow line.",
        misses: None,
    },
    detector: Detector::Checked(finding),
    #[cfg(test)]
    example,
};

fn finding(site: &CheckedSite<'_>) -> Option<Finding> {
    let is_closed_to = |bot: &str, page: &CheckedPage| {
        page.robots.get(bot).is_some_and(|it| !it.allowed)
            && (!site.is_from_log() || page.hits.contains_key(bot))
    };
    let (bot, affected) = Bot::MAJOR_ENGINES
        .into_iter()
        .find_map(|bot| Some((bot, site.pages_with(|page| is_closed_to(bot, page))?)))?;
    let (first, title) = (
        affected.pages[0],
        format!(
            "{} disallowed for {bot} by robots.txt",
            affected.subject("is", "are")
        ),
    );
    let detail = format!("{} meets {}.", first.url, first.robots[bot].rule.as_ref()?);
    Some(affected.finding(&CHECK, Severity::Medium, title, None, &detail))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let example = Example::of([Line::googlebot("/a")]).answer("/a", "200 OK", "<p>A page");
    example.answer("/robots.txt", "200 OK", "User-agent: *\nDisallow: /a\n")
}
