//! Settles the findings that a log can only suspect, by what their examples answer now.

use super::{has_moved, is_soft_404};
use crate::analysis::findings::kind_sets::{EMPTY_PAGES, LOOPS};
use crate::model::Status;
use crate::report::Finding;
use crate::report::check::{CheckedPage, PageOutcome, Suspicion, SuspicionVerdict};
use crate::util::words::count;
use SuspicionVerdict::*;

/// A page with less text than this has none of its own.
const EMPTY_CHARS: u64 = 80;

pub(super) fn is_suspicion(finding: &Finding) -> bool {
    LOOPS.has(&finding.kind) || EMPTY_PAGES.has(&finding.kind)
}

/// `examples` are the finding's URLs, each with its page unless that was not fetched. `made_up` is
/// what a URL that does not exist gave.
pub(super) fn settle(
    finding: &Finding,
    examples: &[(&str, Option<&CheckedPage>)],
    made_up: Option<&CheckedPage>,
) -> Suspicion {
    let fetched = Vec::from_iter(examples.iter().filter_map(|it| it.1));
    let judge = |page: Option<&CheckedPage>| match page {
        None => (CouldNotCheck, "was not fetched".into()),
        Some(page) if LOOPS.has(&finding.kind) => judge_loop(page),
        Some(page) => judge_content(page, &fetched, made_up),
    };
    let judged = Vec::from_iter(examples.iter().map(|(url, page)| (url, judge(*page))));
    let has = |verdict| judged.iter().any(|(_, it)| it.0 == verdict);
    Suspicion {
        finding: finding.id.clone(),
        title: finding.title.clone(),
        verdict: [Confirmed, CouldNotCheck, Cleared]
            .into_iter()
            .find(|it| has(*it))
            .unwrap_or(CouldNotCheck),
        evidence: judged
            .iter()
            .map(|(url, (_, what))| format!("{url} {what}"))
            .collect(),
    }
}

fn unsettled(page: &CheckedPage) -> (SuspicionVerdict, String) {
    let cause = page
        .cause
        .clone()
        .unwrap_or_else(|| format!("it answers {}", page.status.unwrap_or(0)));
    (CouldNotCheck, format!("is not settled: {cause}"))
}

fn judge_loop(page: &CheckedPage) -> (SuspicionVerdict, String) {
    match (page.outcome, page.status) {
        (PageOutcome::RedirectLoop, _) => {
            (Confirmed, format!("never arrives: {}", super::chain(page)))
        }
        (PageOutcome::Read | PageOutcome::NotHtml, Some(status @ ..500)) => (
            Cleared,
            format!(
                "ends in {status} after {}",
                count(page.redirects.len() as u64, "redirect")
            ),
        ),
        _ => unsettled(page),
    }
}

fn judge_content(
    page: &CheckedPage,
    all: &[&CheckedPage],
    made_up: Option<&CheckedPage>,
) -> (SuspicionVerdict, String) {
    let (content, status) = (&page.content, page.status.unwrap_or(0));
    let is_twin = |other: &&CheckedPage| other.works() && other.content.text == content.text;
    match page.outcome {
        PageOutcome::Read | PageOutcome::NotHtml if Status(status).is_missing() => {
            (Cleared, format!("now answers {status}"))
        }
        _ if !page.works() => unsettled(page),
        _ if has_moved(page) => (Cleared, format!("now redirects to {}", page.final_url())),
        _ if content.says_not_found == Some(true) => (
            Confirmed,
            format!("answers {status}, and says that it was not found"),
        ),
        _ if content.needs_browser == Some(true) => (
            CouldNotCheck,
            "is not settled: it needs JavaScript to show anything".into(),
        ),
        _ if content.text_chars < Some(EMPTY_CHARS) => {
            (Confirmed, format!("answers {status} with next to no text"))
        }
        _ if is_soft_404(page, made_up) => (
            Confirmed,
            format!("answers {status} with the same text as a made-up URL"),
        ),
        _ if all.len() > 1 && all.iter().all(is_twin) => (
            Confirmed,
            format!("answers {status} with the same text as the other examples"),
        ),
        _ => (
            Cleared,
            format!(
                "has {} of its own",
                count(content.words.unwrap_or(0), "word")
            ),
        ),
    }
}
