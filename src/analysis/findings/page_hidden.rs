//! Pages with clicks from Google that now tell it to stay away.

use super::joined_pages::about_clicks;
use super::{Check, CheckContext, Detector, RaisedFinding};
use crate::analysis::pages::PageTable;
use crate::model::Result;
use crate::report::{Finding, FindingKind, Pages};
use crate::util::words::count;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.hidden",
        summary: "Pages with clicks that are noindex or blocked",
        when: "With `--crawl` and `--search-console`: the crawl finds a page with clicks marked noindex, or blocked by robots.txt.",
        severity: "High if they have 20 clicks and a twentieth of all clicks; medium from 10 clicks or a hundredth; else low.",
        why: "Google drops a noindex page at its next fetch, and shows a blocked one without its text. Such rules often slip in from a staging site.",
        fix: "Unless it is meant, remove the noindex or the rule. `botlog pages --only hidden` lists them all.",
        misses: None,
    },
    detector: Detector::Joined(finding),
    #[cfg(test)]
    example,
};

fn finding(
    _: &CheckContext<'_>,
    pages: &Pages,
    table: &PageTable,
) -> Result<Option<RaisedFinding>> {
    let Some(hidden) = pages.hidden.as_ref().filter(|it| it.pages > 0) else {
        return Ok(None);
    };
    let verb = if hidden.pages == 1 { "is" } else { "are" };
    let finding = Finding {
        title: format!(
            "{} with {} from Google {verb} now closed to search engines",
            count(hidden.pages, "page"),
            count(hidden.clicks, "click")
        ),
        ..about_clicks(&CHECK, hidden, table, |it| {
            it.indexability.clone().unwrap_or_default()
        })?
    };
    Ok(Some(finding.into()))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let example = Example::of([Line::googlebot("/a")]).crawl("Address,Meta Robots 1\n/a,noindex\n");
    example.search_console("Top pages,Clicks,Impressions\n/a,5,50\n")
}
