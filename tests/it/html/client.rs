//! What makes the page readable for a client: its opening, decoded URLs, dates and daily charts.

use super::{DAY, HTML, page, sample};
use crate::short_report::missing_on;
use crate::support::{Line, Sandbox, assert_says, log};

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let (_, rest) = text.split_once(start).expect(start);
    rest.split_once(end).expect(end).0
}

#[test]
fn the_title_and_the_note_stay_text() {
    let (title, note) = (
        "<b>Acme</b> & Sons",
        "Ask ann@agency.example.\n\n# <i>Soon</i>\x1b[2J",
    );
    let sandbox = Sandbox::new();
    let log = Line::googlebot("/").times(3);
    let run = |format| {
        sandbox
            .analyse(
                &log,
                &["--title", title, "--note", note, "--format", format],
            )
            .text()
    };
    let page = run("html");
    assert_says(
        &page,
        &[
            "<title>&#60;b&#62;Acme&#60;/b&#62; &#38; Sons</title>",
            "<h1>&#60;b&#62;Acme",
            ">Ask ann@agency.example.</p>",
            "># &#60;i&#62;Soon&#60;/i&#62;\\x1b[2J</p>",
        ],
    );
    assert!(run("markdown").starts_with("# `<b>Acme</b>` `&` Sons\n"));
    assert!(!run("text").contains('\x1b'));

    sandbox.write("botlog.toml", "title = 'From the file'\nnote = 'Its note'");
    let weekly = sandbox.botlog(&[
        "weekly",
        "access.log",
        "--week",
        "2026-W10",
        "--note",
        "A flag",
    ]);
    let page = weekly.args(&HTML).text();
    assert_says(&page, &["<h1>From the file</h1>", ">A flag</p>"]);
    assert!(!page.contains("Its note"));
}

#[test]
fn the_page_opens_with_the_three_sentences_of_the_text() {
    for log in [
        sample(),
        Line::googlebot("/").times(3),
        Line::browser("/").times(1),
    ] {
        let page = page(&log, &[]);
        let summary = between(&page, "<p class=\"summary\">", "</p>").replace("&#39;", "'");
        let sentences = summary.split("<span>").skip(1);
        let sentences = Vec::from_iter(sentences.map(|it| it.split_once("</span>").unwrap().0));
        assert_eq!(sentences.len(), 3, "{summary}");
        assert_says(
            &Sandbox::with_ranges().analyse(&log, &[]).text(),
            &[&sentences.join(" ")],
        );
    }
}

#[test]
fn urls_are_decoded_for_reading_but_not_for_pasting() {
    let shown = [
        ("/%E0%B8%82%E0%B9%88%E0%B8%B2%E0%B8%A7", "/ข่าว"),
        (
            "/%D0%BC%D0%B8%D1%80%20%D1%82%D1%80%D1%83%D0%B4",
            "/мир труд",
        ),
        (
            "/%D0%B0%E2%80%AE%D0%B1%E2%80%8B%0A",
            "/а%E2%80%AEб%E2%80%8B%0A",
        ),
        ("/a%2Fb%3Fc%2525%20", "/a%2Fb%3Fc%2525%20"),
        ("/%EC%E8%F0", "/%EC%E8%F0"),
    ];
    let missing = shown.map(|(url, _)| Line::googlebot(url).status(404).times(3));
    let filters = |n: u32| {
        format!(
            "/%D0%BC%D0%B8%D1%80/?%D1%86%D0%B2%D0%B5%D1%82={}&size={}&brand={}",
            n % 9,
            n % 10,
            n % 11
        )
    };
    let trap = log((0..990).map(|n| Line::gptbot(filters(n))));
    let page = page(
        &(missing.concat() + &trap),
        &["--site", "*=xn--e1afmkfd.example"],
    );
    for (_, url) in shown {
        assert_says(&page, &[&format!(">пример.example{url}</td>")]);
    }
    assert_says(
        between(&page, "class=\"examples\"", "</ul>"),
        &["/мир/?цвет="],
    );
    let pasted = between(&page, "<pre>", "</pre>");
    assert!(
        pasted.is_ascii() && pasted.contains("%D1%86%D0%B2"),
        "{pasted}"
    );
}

#[test]
fn every_date_has_its_year() {
    // A tick has its year on a second line.
    let page = page(&sample(), &[]).replace("</text><text x=\"5\" y=\"31\">", " ");
    let mut dates = 0;
    for month in [" Sep", " Oct"] {
        for (at, _) in page.match_indices(month) {
            let rest = &page[at + month.len()..];
            let has_year = rest.starts_with(" 2026") || rest.starts_with(" - ");
            assert!(
                has_year,
                "{}",
                &page[page.floor_char_boundary(at - 60)..page.ceil_char_boundary(at + 30)]
            );
            dates += 1;
        }
    }
    assert!(dates > 300);
}

#[test]
fn a_finding_has_a_daily_chart_over_the_whole_log() {
    let page = page(&missing_on(20..30), &[]);
    let chart = between(&page, "<span class=\"daily\">", "</summary>");
    assert_says(
        chart,
        &[
            "Requests per day (peak 24)",
            "viewBox=\"0 0 31 100\"",
            "d=\"M20.5 100v-59M21.5 100v-100",
            "2 Mar 2026",
            "1 Apr 2026",
        ],
    );
    assert_eq!(chart.matches(" 100v-").count(), 11);
}

#[test]
fn the_daily_chart_of_many_years_is_small() {
    let line = |day: i64| {
        Line::googlebot(format!("/old/{}", day % 30))
            .at("2016-01-04T10:00:00Z")
            .later(day * DAY)
    };
    let page = page(&log((0..3650).map(|day| line(day).status(404))), &[]);
    let chart = between(&page, "<span class=\"daily\">", "</summary>");
    assert_says(chart, &["Requests per 3 weeks (peak 21)"]);
    assert!(chart.len() < 4000, "{}", chart.len());
}
