//! Pages with clicks from Google that now answer crawlers with errors.

use super::joined_pages::{about_clicks, with_search_hits};
use super::{Check, CheckContext, Detector, RaisedFinding};
use crate::analysis::pages::{PageSelection, PageTable};
use crate::model::Result;
use crate::report::{Finding, FindingKind, Pages};
use crate::util::words::count;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.failing",
        summary: "Pages with clicks that fail",
        when: "With `--search-console`: a page with clicks last answered search crawlers with 404 or 410, or with other errors for a day, or 3 times and never without. A later visit that worked clears it, unless crawlers are refused.",
        severity: "High if they have 20 clicks and a twentieth of all clicks; medium from 10 clicks or a hundredth; else low.",
        why: "Google drops a page that keeps failing, and its clicks go with it.",
        fix: "Restore each page, or redirect it to the nearest one that works. `botlog pages --only failing` lists them all.",
        misses: Some("A page that no search crawler has asked for since it broke."),
    },
    detector: Detector::Joined(finding),
    #[cfg(test)]
    example,
};

fn finding(
    context: &CheckContext<'_>,
    pages: &Pages,
    table: &PageTable,
) -> Result<Option<RaisedFinding>> {
    let Some(failing) = pages.failing.as_ref().filter(|it| it.pages > 0) else {
        return Ok(None);
    };
    let verb = if failing.pages == 1 { "fails" } else { "fail" };
    let finding = Finding {
        title: format!(
            "{} with {} from Google now {verb} for crawlers",
            count(failing.pages, "page"),
            count(failing.clicks, "click")
        ),
        ..about_clicks(&CHECK, failing, table, |it| {
            it.last_status.unwrap_or(0).to_string()
        })?
    };
    with_search_hits(finding, PageSelection::Failing, context, table).map(Some)
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let lines = [
        Line::googlebot("/a"),
        Line::googlebot("/b"),
        Line::googlebot("/b").later(60).status(404),
    ];
    Example::of(lines).search_console("Top pages,Clicks,Impressions\n/a,5,50\n/b,30,400\n")
}
