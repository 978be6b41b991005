//! The key figures at the top of the HTML page.

use super::document::KeyFigure;
use crate::report::{Report, Section, Severity};
use crate::util::words::{count, number, percent};

pub(super) fn figures(report: &Report) -> Vec<KeyFigure> {
    let (totals, all) = (report.totals(), report.input.requests);
    let figure = |label, value, note| KeyFigure {
        label,
        value,
        note,
        alarming: false,
    };
    let mut figures = Vec::new();
    if report.settings.shows(Section::Findings) {
        let open = report.open_findings();
        let high = open
            .iter()
            .filter(|finding| finding.severity == Severity::High);
        let high = high.count() as u64;
        let note = match high {
            0 if open.is_empty() => "nothing needs attention".into(),
            0 => "none of high severity".into(),
            _ => format!("{} of high severity", number(high)),
        };
        figures.push(KeyFigure {
            alarming: high > 0,
            ..figure("Findings", number(open.len() as u64), note)
        });
    }
    if let declared @ 1.. = report.input.bot_requests {
        let week = report.week.as_ref();
        let note = match week.and_then(|week| week.comparison.change_percent) {
            Some(change) => format!("hits {} on the week before", super::week::signed(change)),
            None => format!(
                "of requests, from {}",
                count(report.bots.len() as u64, "bot")
            ),
        };
        figures.push(figure("Declared bots", percent(declared, all), note));
    }
    if let Some(automated @ 1..) = report.traffic.as_ref().map(|it| it.automated.requests) {
        let note = "of requests, at least; they name no bot".into();
        figures.push(figure("Automated clients", percent(automated, all), note));
    }
    if totals.hits > 0 {
        let errors = match totals.search_errors {
            0 => "requests".into(),
            errors => format!("requests, {} with errors", percent(errors, totals.search)),
        };
        let share = format!("requests, {} of all", percent(totals.ai, all));
        figures.extend([
            figure("Search engines", number(totals.search), errors),
            figure("AI bots", number(totals.ai), share),
        ]);
    }
    // If no claim could be checked, the figure is left out, since a zero would suggest that all is
    // well.
    if totals.verified + totals.spoofed > 0 {
        let checkable = report.bots.iter().filter(|bot| bot.verifiable);
        let claimed: u64 = checkable.map(|bot| bot.claimed).sum();
        let is_thorough = report.unchecked_warning.is_none()
            && totals.verified + totals.spoofed >= claimed - claimed / 10;
        let note = match is_thorough {
            true => "requests in a bot's name".into(),
            false => "requests; not all were checked".into(),
        };
        figures.push(figure("Impostors", number(totals.spoofed), note));
    }
    figures
}
