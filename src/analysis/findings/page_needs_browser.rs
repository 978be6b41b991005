//! Pages that show nothing until a script has run.

use super::{Check, Detector};
use crate::analysis::check::CheckedSite;
use crate::report::{Finding, FindingKind, Severity};

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "page.needs-browser",
        summary: "Pages that are empty without JavaScript",
        when: "From `botlog check`: a page has a script and under 80 characters of text; or under 1,200 with a `noscript` that asks for JavaScript; or under 600 with an empty root element such as `<div id=\"root\">`. A `noscript` with 1,200 characters of text clears it.",
        severity: "High if such pages get half of an AI bot's requests; else medium. Low if the log shows no AI bot on them.",
        why: "Most AI crawlers run no JavaScript, so they see none of the content. Google and Bing do, but later.",
        fix: "Render these pages on the server, or build them as static HTML.",
        misses: Some("A page whose menus are in the HTML and whose content is not."),
    },
    detector: Detector::Checked(finding),
    #[cfg(test)]
    example,
};

fn finding(site: &CheckedSite<'_>) -> Option<Finding> {
    let affected = site.pages_with(|page| {
        page.content.needs_browser == Some(true) && page.content.refresh.is_none()
    })?;
    let main = affected.bots.iter().find(|it| it.bot.purpose.is_ai());
    let (severity, title) = match main {
        Some(main) => (
            if main.has_share(0.5) {
                Severity::High
            } else {
                Severity::Medium
            },
            format!(
                "{} fetched {} that {} empty without JavaScript",
                main.bot.name,
                main.pages(),
                if main.estimated.pages == 1 {
                    "is"
                } else {
                    "are"
                }
            ),
        ),
        None => (
            if site.is_from_log() {
                Severity::Low
            } else {
                Severity::Medium
            },
            format!("{} empty without JavaScript", affected.subject("is", "are")),
        ),
    };
    Some(affected.finding(&CHECK, severity, title, main, CHECK.kind.why))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::{Example, Line};

    let shell = "<div id=root></div><script src=app.js></script>";
    Example::of([Line::gptbot("/app")]).answer("/app", "200 OK", shell)
}
