//! All that was read of one page, as labelled lines.

use anstyle::Style;

use crate::analysis::check::chain;
use crate::render::TextLayout;
use crate::report::check::{CheckedPage, DirectiveSource, PageContent, PageOutcome};
use crate::util::words::{count, list, number, shorten, size};

const LABEL_WIDTH: usize = 14;
const ITEMS_SHOWN: usize = 8;
const TEXT_SHOWN: usize = 240;

pub(super) fn details(page: &CheckedPage, is_full: bool, layout: TextLayout) -> String {
    let most = if is_full { usize::MAX } else { ITEMS_SHOWN };
    let mut lines = vec![
        ("Answer", answer(page)),
        (
            "Redirects",
            (!page.redirects.is_empty()).then(|| chain(page)),
        ),
    ];
    lines.push(match page.outcome {
        PageOutcome::CouldNotCheck => ("Could not check", page.cause.clone()),
        _ => ("Not read", page.cause.clone()),
    });
    lines.extend([
        ("Indexing", indexing(&page.content)),
        ("robots.txt", robots(page)),
    ]);
    if page.outcome == PageOutcome::Read {
        lines.extend(content(&page.content, most));
    } else {
        lines.push(("Canonical", page.content.canonical.clone()));
    }
    lines.extend(
        page.content
            .remarks
            .iter()
            .map(|it| ("Remark", Some(it.clone()))),
    );
    let text = page.content.text.as_deref().unwrap_or_default();
    if is_full {
        let links = page.content.link_list.iter().flatten().map(|link| {
            let rel = String::from_iter(link.rel.iter().map(|it| format!(" ({it})")));
            format!("{}{rel} {}", link.url, link.text)
        });
        lines.extend(links.map(|it| ("Link", Some(it))));
        lines.extend(
            text.lines()
                .enumerate()
                .map(|(at, line)| (if at == 0 { "Text" } else { "" }, Some(line.into()))),
        );
    } else if !text.is_empty() {
        lines.push((
            "It begins",
            Some(shorten(&text.replace('\n', " "), TEXT_SHOWN).into()),
        ));
    }
    let indent = " ".repeat(LABEL_WIDTH + 3);
    let line = |(label, value): (&str, Option<String>)| {
        Some(layout.wrap(
            &value?,
            &format!(" {label:<width$}", width = LABEL_WIDTH + 2),
            &indent,
        ))
    };
    let title = layout.paint(
        Style::new().bold(),
        layout.wrap(&page.url, "", "").trim_end(),
    );
    title + "\n" + &String::from_iter(lines.into_iter().filter_map(line))
}

fn answer(page: &CheckedPage) -> Option<String> {
    let parts = [
        page.status.map(|it| it.to_string()),
        page.content_type.clone(),
        page.bytes.map(size),
    ];
    Some(Vec::from_iter(parts.into_iter().flatten()).join(", ")).filter(|it| !it.is_empty())
}

fn indexing(content: &PageContent) -> Option<String> {
    content.noindex?;
    let rules = content.directives.iter().map(|it| {
        let place = match it.source {
            DirectiveSource::Meta => "meta tag",
            DirectiveSource::Header => "X-Robots-Tag",
        };
        let bot = String::from_iter(it.bot.iter().map(|bot| format!(" for {bot}")));
        format!("{}{bot} ({place})", it.rule)
    });
    Some(match content.directives.is_empty() {
        true => "no noindex or nofollow".into(),
        false => list(&Vec::from_iter(rules), ITEMS_SHOWN),
    })
}

fn robots(page: &CheckedPage) -> Option<String> {
    let (allowed, mut closed): (Vec<_>, Vec<_>) = page.robots.iter().partition(|it| it.1.allowed);
    let names =
        |bots: &[(&String, _)]| list(&Vec::from_iter(bots.iter().map(|it| it.0)), usize::MAX);
    closed.sort_by_key(|it| &it.1.rule);
    let by_rule = closed.chunk_by(|a, b| a.1.rule == b.1.rule);
    let mut parts = Vec::from_iter(by_rule.map(|bots| {
        format!(
            "disallowed for {} ({})",
            names(bots),
            bots[0].1.rule.as_deref().unwrap_or_default()
        )
    }));
    parts.extend((!allowed.is_empty()).then(|| format!("allowed for {}", names(&allowed))));
    Some(parts.join("; ")).filter(|it| !it.is_empty())
}

fn content(content: &PageContent, most: usize) -> Vec<(&'static str, Option<String>)> {
    let or_none =
        |text: Option<String>| Some(text.filter(|it| !it.is_empty()).unwrap_or("none".into()));
    let listed = |items: Vec<String>| (!items.is_empty()).then(|| list(&items, most));
    let figure = |value: Option<u64>| value.unwrap_or(0);
    let items = content.json_ld_items.iter().map(|it| {
        it.types.join("+") + &String::from_iter(it.name.iter().map(|name| format!(" ({name})")))
    });
    let faults = content
        .json_ld_errors
        .iter()
        .map(|it| format!("an invalid block ({it})"));
    let (links, internal) = (figure(content.links), figure(content.internal_links));
    let browser = match content.needs_browser {
        Some(true) => "needed: without it, the page is next to empty",
        _ => "not needed",
    };
    vec![
        ("Title", or_none(content.title.clone())),
        ("Description", or_none(content.description.clone())),
        ("Language", content.language.clone()),
        ("Canonical", or_none(content.canonical.clone())),
        (
            "hreflang",
            listed(
                content
                    .hreflang
                    .iter()
                    .map(|it| format!("{} {}", it.lang, it.url))
                    .collect(),
            ),
        ),
        ("Refreshes to", content.refresh.clone()),
        ("JavaScript", Some(browser.into())),
        (
            "Visible text",
            Some(format!(
                "{}, {}",
                count(figure(content.words), "word"),
                count(figure(content.text_chars), "character")
            )),
        ),
        (
            "Headings",
            or_none(listed(
                content
                    .headings
                    .iter()
                    .map(|it| format!("h{} {}", it.level, it.text))
                    .collect(),
            )),
        ),
        ("JSON-LD", or_none(listed(items.chain(faults).collect()))),
        (
            "Open Graph",
            listed(content.open_graph.keys().cloned().collect()),
        ),
        (
            "Links",
            Some(format!(
                "{} internal, {} external",
                number(internal),
                number(links - internal)
            )),
        ),
        (
            "Images",
            content.images.filter(|it| *it > 0).map(|all| {
                format!(
                    "{}, {} without alt",
                    number(all),
                    number(figure(content.images_without_alt))
                )
            }),
        ),
        ("Feeds", listed(content.feeds.clone())),
    ]
}
