//! The Markdown report.

use std::fs;

use crate::support::{Line, Sandbox, assert_says, repository};

fn markdown(log: impl AsRef<[u8]>, args: &[&str]) -> String {
    Sandbox::with_ranges()
        .analyse(log, &["--format", "markdown"])
        .args(args)
        .text()
}

/// What is left of a line once its code spans are taken out.
fn outside_code(line: &str) -> String {
    let Some((before, _)) = line.split_once('`') else {
        return line.into();
    };
    let ticks = |text: &str| text.len() - text.trim_start_matches('`').len();
    let mut rest = &line[before.len()..];
    let opening = ticks(rest);
    rest = &rest[opening..];
    loop {
        rest = &rest[rest.find('`').expect("a code span is left open")..];
        let closing = ticks(rest);
        rest = &rest[closing..];
        if closing == opening {
            return before.to_owned() + &outside_code(rest);
        }
    }
}

#[test]
fn the_sample_has_findings_tables_and_lines_to_paste() {
    let sandbox = Sandbox::new();
    let log = fs::read(repository("samples/access.log")).unwrap();
    sandbox.analyse(log, &["-o", "report.md"]).text();
    let text = sandbox.read("report.md");
    assert!(text.starts_with("# Crawler report\n"));
    assert_says(
        &text,
        &[
            "## Needs attention ### 1. HIGH:",
            "| Bot | Purpose | Hits |",
            "| --- | --- | --: |",
            "``` Disallow: /*?brand=",
            "`botlog hits access.log --finding trap.facets`",
        ],
    );
}

#[test]
fn log_text_stays_text() {
    let marks = [
        "a|b",
        "a\\x5c|b",
        "`a``b",
        "[a](//example.com)",
        "<img/src=a>",
        "@everyone",
        "*a*_b_~c~",
        "www.example.com",
        "&amp;",
        "a\\x0a\\x1b[2J",
    ];
    let missing = |mark| {
        Line::googlebot(format!("/{mark}/{mark}"))
            .status(404)
            .times(30)
    };
    let agent = |mark| Line::browser("/").agent(format!("{mark}Bot/1.0")).times(30);
    let text = markdown(
        marks.map(missing).concat() + &marks.map(agent).concat(),
        &["--top", "50"],
    );
    assert_says(&text, &["`/@everyone/@everyone`", "| `/a\\|b/a\\|b` |"]);
    assert!(!text.contains('\x1b'));

    let mut cells = None;
    for line in text.lines().filter(|line| !line.starts_with("**")) {
        let bare = outside_code(line).replace("<1%", "");
        assert!(
            !bare.contains(['[', '<', '@', '*', '_', '~', '&']) && !bare.contains("example.com"),
            "{line}"
        );
        let borders = line
            .starts_with('|')
            .then(|| line.replace("\\|", "").matches('|').count());
        assert!(
            cells.is_none() || borders.is_none() || cells == borders,
            "{line}"
        );
        assert!(!line.contains("\\\\|"), "{line}");
        cells = borders;
    }
}

#[test]
fn an_empty_log_and_a_single_section_make_a_report() {
    assert_says(&markdown("", &[]), &["no requests"]);
    let text = markdown(Line::googlebot("/").times(1), &["--only", "bots"]);
    assert_eq!(
        Vec::from_iter(text.lines().filter(|line| line.starts_with("##"))),
        ["## Bots"]
    );
}
