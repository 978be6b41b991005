//! A client's profile as text.

use super::document::{Cell, ContentBlock, Document, DocumentSection, TableColumn};
use super::text::{self, TextLayout};
use super::top::{figures, key_text};
use crate::report::{BlockAdvice, ClientProfile, CutList, KeyUsage, RankedRow};
use crate::util::words::{count, duration, inert, number, percent};

pub(crate) fn text(profile: &ClientProfile, page: TextLayout) -> String {
    let summary = &profile.summary;
    let mut headline = vec![summary.key.clone()];
    headline.extend(summary.owner.as_ref().map(|owner| owner.to_string()));
    headline.extend(figures(summary.usage));
    // Tabs would be spelt out, as all control characters are.
    let rules = profile.block.iter().flat_map(|advice| &advice.rules);
    let rules = Vec::from_iter(rules.map(|rule| rule.text.replace('\t', "  ")));
    let mut document = Document {
        headline,
        ..Document::default()
    };
    match &profile.block {
        Some(advice) => {
            who(profile, document.section("Who"));
            when(profile, document.section("When"));
            what(profile, document.section("What"));
            blocking(advice, &rules, document.section("Blocking"));
        }
        None => document.headline = vec![absence(profile)],
    }
    if !profile.notes.is_empty() {
        let notes = ContentBlock::List(profile.notes.clone());
        document.section("Notes").blocks.push(notes);
    }
    let command = profile
        .command
        .as_ref()
        .map(|command| format!("\nEvery request:\n{}\n", page.command(&inert(command), " ")));
    let commands = profile.block.iter().flat_map(|advice| &advice.commands);
    let mut commands = String::from_iter(commands.map(|it| page.command(&inert(it), " ") + "\n"));
    if !commands.is_empty() {
        commands.insert_str(
            0,
            "\nRules replayed on the log, also for cloudflare, fail2ban and others:\n",
        );
    }
    text::document(&document, page) + &commands + &command.unwrap_or_default()
}

fn absence(profile: &ClientProfile) -> String {
    let key = &profile.summary.key;
    match profile.filtered {
        0 => format!(
            "No request from {key} is among the {} read.",
            count(profile.log_requests, "request")
        ),
        filtered => format!(
            "No request from {key} passes the filters, which left out {}.",
            number(filtered)
        ),
    }
}

fn who(profile: &ClientProfile, section: &mut DocumentSection<'_>) {
    let summary = &profile.summary;
    let classes = summary.classes.named().into_iter().filter(|it| it.1 > 0);
    let classes = classes.map(|(class, requests)| format!("{class} {}", number(requests)));
    let share = percent(summary.usage.requests, profile.log_requests);
    section.paragraph(format!(
        "{share} of all requests. By class: {}.",
        Vec::from_iter(classes).join(", ")
    ));
    let groups = profile.groups.iter().map(|group| {
        let (own, all) = (
            number(group.requests),
            count(group.group_requests, "request"),
        );
        format!(
            "Sent {own} of the {all} of the group {}: {}",
            group.id, group.evidence
        )
    });
    let claims = profile.claims.rows.iter().map(|claim| {
        let from = claim.address.filter(|_| summary.addresses > 1);
        format!(
            "{} as {}{}, {}: {}",
            count(claim.requests, "request"),
            claim.bot,
            from.map_or(String::new(), |address| format!(" from {address}")),
            claim.verdict,
            claim.reason
        )
    });
    let more_claims = more(profile.claims.rows_omitted, "claim");
    let senders = Vec::from_iter(groups.chain(claims).chain(more_claims));
    if !senders.is_empty() {
        section.blocks.push(ContentBlock::List(senders));
    }
    // A table would cut off the ends of user agents, which is where they differ.
    let agents = profile.agents.rows.iter().map(|agent| {
        let name = match agent.key.as_str() {
            RankedRow::NO_KEY => "(none)".into(),
            name => key_text(name, None),
        };
        format!("{}: {name}", number(agent.usage.requests))
    });
    let agents = agents.chain(more(profile.agents.rows_omitted, "user agent"));
    section.subheading("Requests by user agent");
    section.blocks.push(ContentBlock::List(agents.collect()));
    if summary.addresses > 1 {
        let title = TableColumn::label("Address");
        table(section, title, &profile.busiest_addresses, "address");
    }
    if summary.owner.is_none() {
        table(
            section,
            TableColumn::text("Owner"),
            &profile.owners,
            "owner",
        );
    }
}

fn more(omitted: u64, noun: &str) -> Option<String> {
    (omitted > 0).then(|| format!("and {}", count(omitted, &format!("more {noun}"))))
}

fn when(profile: &ClientProfile, section: &mut DocumentSection<'_>) {
    let summary = &profile.summary;
    let (Some(first), Some(last), Some(peak)) = (summary.first, summary.last, &profile.peak) else {
        return;
    };
    let [start, end] = [first, last].map(|time| time.format("%-d %b %Y %T"));
    let zone = last.format("%:z");
    section.paragraph(if first == last {
        format!("At {start} {zone}.")
    } else {
        format!(
            "From {start} to {end} {zone} ({}). The busiest minute was {}, with {}.",
            duration((last - first).as_seconds_f64()),
            peak.minute.format("%-d %b %R"),
            count(peak.requests, "request")
        )
    });
}

fn what(profile: &ClientProfile, section: &mut DocumentSection<'_>) {
    let share = |key: &str, requests| format!("{key} ({})", number(requests));
    let statuses = profile.status.iter().map(|(code, it)| share(code, *it));
    let methods = profile.methods.rows.iter();
    let methods = methods.map(|it| share(&key_text(&it.key, None), it.usage.requests));
    let methods = methods.chain(more(profile.methods.rows_omitted, "method"));
    section.paragraph(format!(
        "Methods: {}. Statuses: {}.",
        Vec::from_iter(methods).join(", "),
        Vec::from_iter(statuses).join(", ")
    ));
    table(section, TableColumn::text("URL"), &profile.urls, "URL");
    let title = TableColumn::text("Referrer");
    table(section, title, &profile.referrers, "referrer");
}

/// Adds a table, unless no request has such a key.
fn table(
    section: &mut DocumentSection<'_>,
    key: TableColumn,
    list: &CutList<KeyUsage>,
    noun: &str,
) {
    if list.rows_omitted == 0 && list.rows.iter().all(|row| row.key == RankedRow::NO_KEY) {
        return;
    }
    let mut columns = vec![key];
    columns.extend(["Requests", "Bytes", "Errors"].map(TableColumn::number));
    let rows = list.rows.iter().map(|row| {
        vec![
            Cell::text(key_text(&row.key, row.host.as_deref())),
            Cell::count(row.usage.requests),
            Cell::size(row.usage.bytes),
            Cell::count(row.usage.errors),
        ]
    });
    section.table(columns, rows, list.rows_omitted, noun);
}

/// `texts` are those of the advice's rules.
fn blocking<'a>(advice: &BlockAdvice, texts: &'a [String], section: &mut DocumentSection<'a>) {
    if let Some(why) = &advice.withheld {
        section.paragraph(format!("No rule is given. {why}"));
    }
    if !advice.warnings.is_empty() {
        let warnings = advice.warnings.iter().map(|it| format!("Warning: {it}"));
        section.blocks.push(ContentBlock::List(warnings.collect()));
    }
    for (rule, text) in advice.rules.iter().zip(texts) {
        section.subheading(rule.usage);
        section
            .blocks
            .push(ContentBlock::Code(text.lines().collect()));
    }
}
