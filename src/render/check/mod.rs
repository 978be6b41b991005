//! The result of `botlog check`, as text or as rows.

mod details;
mod rows;

use super::document::{Cell, ContentBlock, DatedFinding, Document, DocumentSection, TableColumn};
use super::{TextLayout, text};
use crate::analysis::check::{has_moved, is_canonicalised};
use crate::bots::Bot;
use crate::report::check::{CheckedPage, PageCheck, PageOutcome, PageSample};
use crate::util::words::{count, list, number, percent};

pub(crate) use rows::{COLUMNS, export_row};

/// So many named pages are each shown in full. More get a line each.
const MOST_IN_DETAIL: usize = 5;
/// How many of a log's pages are shown, of those with remarks and of the others.
const NOTABLE_PAGES: usize = 30;
const PLAIN_PAGES: usize = 10;

pub(crate) fn as_text(result: &PageCheck, is_full: bool, layout: TextLayout) -> String {
    let has_details = is_full || (result.sample.is_none() && result.pages.len() <= MOST_IN_DETAIL);
    let mut document = Document {
        headline: headline(result),
        ..Document::default()
    };
    attention(result, document.section("Needs attention"));
    if !result.suspicions.is_empty() {
        let lines = result
            .suspicions
            .iter()
            .map(|it| format!("[{}] {}. {}.", it.verdict, it.title, it.evidence.join("; ")));
        document
            .section("What the log suspected")
            .blocks
            .push(ContentBlock::List(lines.collect()));
    }
    if !has_details && !result.pages.is_empty() {
        overview(result, document.section("Pages"));
    }
    let notes = Vec::from_iter(
        result
            .sample
            .iter()
            .flat_map(sample_notes)
            .chain(result.notes.iter().cloned()),
    );
    if !notes.is_empty() {
        document
            .section("Notes")
            .blocks
            .push(ContentBlock::Notes(notes));
    }
    let pages = result.pages.iter().filter(|_| has_details);
    String::from_iter(pages.map(|page| details::details(page, is_full, layout) + "\n"))
        + &text::document(&document, layout)
}

fn unchecked(result: &PageCheck) -> u64 {
    let pages = result.pages.iter();
    pages
        .filter(|it| {
            matches!(
                it.outcome,
                PageOutcome::CouldNotCheck | PageOutcome::NotFetched
            )
        })
        .count() as u64
}

fn headline(result: &PageCheck) -> Vec<String> {
    let mut phrases = match &result.sample {
        None => vec![count(result.pages.len() as u64, "page")],
        Some(sample) => vec![
            sample.origin.clone(),
            format!(
                "{} of {}, with {} of search and AI bots' requests for pages",
                number(sample.fetched_pages),
                count(sample.pages, "crawled page"),
                percent(sample.fetched_hits, sample.hits.max(1))
            ),
        ],
    };
    phrases.extend(
        Some(unchecked(result))
            .filter(|it| *it > 0)
            .map(|it| format!("could not check {}", number(it))),
    );
    phrases
}

fn attention<'a>(result: &'a PageCheck, section: &mut DocumentSection<'a>) {
    let findings = Vec::from_iter(result.findings.iter().map(|finding| DatedFinding {
        finding,
        when: None,
        chart: None,
    }));
    let read = result
        .pages
        .iter()
        .filter(|it| it.outcome == PageOutcome::Read)
        .count();
    match (findings.is_empty(), read) {
        (false, _) => section.blocks.push(ContentBlock::Findings {
            first: 1,
            findings,
            brief: false,
        }),
        (true, 0) if result.pages.is_empty() => {
            section.paragraph("The log has no page that a search or AI bot fetched.")
        }
        (true, 0) => section.paragraph("No page could be read, so nothing is known of them."),
        (true, _) if read < result.pages.len() => section.paragraph(format!(
            "Nothing, in the {} that could be read.",
            count(read as u64, "page")
        )),
        (true, _) => section.paragraph("Nothing."),
    }
}

/// What is notable about a page, in a few words.
fn remarks(page: &CheckedPage, short: impl Fn(&str) -> String) -> String {
    let (content, works) = (&page.content, page.works());
    let closed = Vec::from_iter(page.robots.iter().filter(|it| !it.1.allowed).map(|it| it.0));
    let cause = page.cause.as_ref().map(|cause| match page.outcome {
        PageOutcome::CouldNotCheck => format!("could not check: {cause}"),
        _ => cause.clone(),
    });
    let remarks = [
        page.status
            .filter(|it| *it >= 300 && page.outcome == PageOutcome::Read)
            .map(|it| format!("ends in {it}")),
        cause,
        (has_moved(page) && page.cause.is_none())
            .then(|| format!("redirects to {}", short(page.final_url()))),
        (works && content.needs_browser == Some(true)).then(|| "needs JavaScript".into()),
        (works && content.says_not_found == Some(true)).then(|| "says not found".into()),
        (content.noindex == Some(true)).then(|| "noindex".into()),
        content
            .canonical
            .as_ref()
            .filter(|_| is_canonicalised(page))
            .map(|it| format!("canonical {}", short(it))),
        (!content.json_ld_errors.is_empty()).then(|| "invalid JSON-LD".into()),
        content
            .refresh
            .as_ref()
            .map(|to| format!("refreshes to {}", short(to))),
        (!content.remarks.is_empty())
            .then(|| content.remarks.join(" ").trim_end_matches('.').into()),
        page.is_oversized.then(|| "over 2 MB".into()),
        (!page.trap_links.is_empty()).then(|| "links into a trap".into()),
        closed
            .iter()
            .any(|bot| page.hits.contains_key(*bot) || *bot == Bot::GOOGLEBOT)
            .then(|| format!("disallowed for {}", list(&closed, 2))),
    ];
    Vec::from_iter(remarks.into_iter().flatten()).join("; ")
}

/// Lists the pages with remarks, and then has a table of the others.
fn overview(result: &PageCheck, section: &mut DocumentSection<'_>) {
    let origin = result.sample.as_ref().map_or("", |it| &it.origin);
    let short = |url: &str| {
        url.strip_prefix(origin)
            .filter(|it| it.starts_with('/'))
            .unwrap_or(url)
            .to_owned()
    };
    let hits = |page: &CheckedPage| result.sample.as_ref().map(|_| page.hits.values().sum());
    let (mut notable, mut plain) = (Vec::new(), Vec::new());
    for page in &result.pages {
        let (url, remarks) = (short(&page.url), remarks(page, short));
        if remarks.is_empty() {
            let mut row = vec![Cell::text(url)];
            row.extend(hits(page).map(Cell::count));
            row.extend([
                page.content.words.map_or_else(Cell::none, Cell::count),
                page.content
                    .title
                    .as_ref()
                    .map_or_else(Cell::none, Cell::text),
            ]);
            plain.push(row);
        } else {
            let hits = String::from_iter(hits(page).map(|it| format!(" ({})", count(it, "hit"))));
            notable.push(format!("{url}{hits}: {remarks}"));
        }
    }
    // Named pages are all shown.
    let most = |limit| {
        if result.sample.is_some() {
            limit
        } else {
            usize::MAX
        }
    };
    let more = notable
        .drain(most(NOTABLE_PAGES).min(notable.len())..)
        .len() as u64;
    notable.extend((more > 0).then(|| {
        format!(
            "And {} with remarks: --full, or -o pages.csv.",
            count(more, "more page")
        )
    }));
    section
        .blocks
        .extend((!notable.is_empty()).then_some(ContentBlock::List(notable)));
    let omitted = plain.drain(most(PLAIN_PAGES).min(plain.len())..).len() as u64;
    let mut columns = vec![TableColumn::text("Nothing to remark on")];
    columns.extend(result.sample.as_ref().map(|_| TableColumn::number("Hits")));
    columns.extend([TableColumn::number("Words"), TableColumn::text("Title")]);
    section.table(columns, plain, omitted, "page");
}

fn sample_notes(sample: &PageSample) -> Vec<String> {
    let mut notes = vec!["botlog fetched the pages today, under its own name. A crawler may get, or may have got, other ones.".to_owned()];
    notes.extend(
        sample
            .made_up_status
            .map(|status| format!("A made-up URL answers {status}.")),
    );
    notes.extend((sample.unsafe_pages > 0).then(|| {
        format!(
            "Never fetched, since they look like actions, attacks or tokens: {}.",
            count(sample.unsafe_pages, "URL")
        )
    }));
    notes
}
