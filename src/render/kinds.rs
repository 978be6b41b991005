//! The kinds of finding, for `botlog explain` and for the manual.

use anstyle::Style;

use super::TextLayout;
use crate::report::{FindingKind, KindFamily};

/// Defines a term that the kinds about groups share.
const BURDEN: &str = "A group is a burden if it has a tenth of the requests on the days that it ran; or a tenth of the site's bytes and 1 GB, of its server time and 10 minutes, or of its server errors and 100, at twice the rate of other clients. So is one with 100,000 requests from one client in a day. A burden's severity is high from half of the site's whole and 20 times the least amount; else medium.";

/// Whether a kind's entry uses the term, and so needs its definition.
fn uses_burden(kind: &FindingKind) -> bool {
    kind.when.contains("burden")
}

/// The parts of a kind's entry, each with its heading.
fn parts(kind: &FindingKind) -> [(&'static str, String); 4] {
    let misses = kind.misses.map(|it| format!(" Known misses: {it}"));
    [
        ("When", kind.when.to_owned() + &misses.unwrap_or_default()),
        ("Severity", kind.severity.into()),
        ("Why it matters", kind.why.into()),
        ("What to do", kind.fix.into()),
    ]
}

/// The kinds by family, with the families in the order in which they first occur.
fn by_family<'a>(kinds: &[&'a FindingKind]) -> Vec<&'a FindingKind> {
    let mut sorted = kinds.to_vec();
    sorted.sort_by_key(|kind| kinds.iter().position(|it| it.family() == kind.family()));
    sorted
}

/// A line for each kind.
pub(crate) fn list(kinds: &[&FindingKind], page: TextLayout) -> String {
    let width = kinds.iter().map(|kind| kind.name.len()).max().unwrap_or(0) + 2;
    let line = |kind: &&FindingKind| {
        page.wrap(
            kind.summary,
            &format!("{:width$}", kind.name),
            &" ".repeat(width),
        )
    };
    let hint = page.wrap(
        "`botlog explain KIND` says when one is raised, and what to do.",
        "",
        "",
    );
    format!(
        "{}\n{hint}",
        String::from_iter(by_family(kinds).iter().map(line))
    )
}

/// One kind in full.
pub(crate) fn entry(kind: &FindingKind, page: TextLayout) -> String {
    let bold = |text: &str| page.paint(Style::new().bold(), text);
    let title = page.wrap(&format!("{}: {}", kind.name, kind.summary), "", "");
    let parts = parts(kind)
        .map(|(heading, text)| format!("\n{}\n{}", bold(heading), page.wrap(&text, "  ", "  ")));
    let term = uses_burden(kind).then(|| format!("\n{}", page.wrap(BURDEN, "", "")));
    let (title, term) = (bold(title.trim_end()), term.unwrap_or_default());
    format!("{title}\n{}{term}", parts.concat())
}

/// A table for each family of kinds. A text that all its rows share stands once, above it.
pub(crate) fn markdown(kinds: &[&FindingKind]) -> String {
    let mut page = String::from(
        "# Kinds of finding\n\n\
         `botlog explain KIND` prints one entry, and `botlog explain --format markdown` writes this page.\n",
    );
    for family in by_family(kinds).chunk_by(|a, b| a.family() == b.family()) {
        page += &format!("\n## {}\n\n", family[0].family());
        if KindFamily::Automated.has(family[0].name) {
            page += &format!("{BURDEN}\n\n");
        }
        let rows = Vec::from_iter(family.iter().map(|kind| parts(kind)));
        let is_shared =
            |at: &usize| rows.len() > 1 && rows.iter().all(|row| row[*at] == rows[0][*at]);
        let (shared, columns): (Vec<_>, Vec<_>) = (0..rows[0].len()).partition(is_shared);
        for (heading, text) in shared.into_iter().map(|at| &rows[0][at]) {
            page += &format!("**{heading}:** {text}\n\n");
        }
        let line = |first: &str, cell: &dyn Fn(usize) -> String| {
            let cells = String::from_iter(columns.iter().map(|at| format!(" {} |", cell(*at))));
            format!("| {first} |{cells}\n")
        };
        page += &line("Kind", &|at| rows[0][at].0.into());
        page += &line("---", &|_| "---".into());
        for (kind, row) in family.iter().zip(&rows) {
            let name = format!("`{}`: {}", kind.name, kind.summary);
            page += &line(&name, &|at| row[at].1.replace('|', "\\|"));
        }
    }
    page
}

#[test]
fn a_burden_is_defined_for_every_kind_that_speaks_of_one_or_is_about_groups() {
    for kind in crate::analysis::finding_kinds() {
        let speaks_of_it = parts(kind).iter().any(|(_, text)| text.contains("burden"));
        let needs_it = speaks_of_it || KindFamily::Automated.has(kind.name);
        assert_eq!(uses_burden(kind), needs_it, "{}", kind.name);
    }
}
