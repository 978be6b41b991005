//! The HTML report's markup. The tests in `browser` open it in Chromium.

mod browser;
mod client;
mod driver;
mod privacy;

use std::fs;
use std::ops::Range;

use crate::support::{IMPOSTOR, Line, Sandbox, assert_says, log, repository};

const HTML: [&str; 2] = ["--format", "html"];
const DAY: i64 = 86_400;
/// Markup with no space or double quote, so that it fits in a request line.
const MARKUP: &str = "</td></title></pre><script>window.ran=1</script><img/src='/leak'>";

fn page(log: &str, args: &[&str]) -> String {
    Sandbox::with_ranges().analyse(log, &HTML).args(args).text()
}

fn sample() -> String {
    fs::read_to_string(repository("samples/access.log")).unwrap()
}

/// A log with [`MARKUP`] in URLs, sections, a finding and a user agent.
fn marked_up_log() -> String {
    let missing = |index| {
        Line::googlebot(format!("/<b>/{MARKUP}{index}"))
            .status(404)
            .times(20)
    };
    let agent = Line::browser("/").agent(format!("{MARKUP}Bot/1.0 (+{MARKUP})"));
    (0..12).map(missing).collect::<String>() + &agent.times(30)
}

/// The hover texts of the chart that has this title.
fn hints<'a>(page: &'a str, title: &str) -> Vec<&'a str> {
    let (_, figure) = page
        .split_once(&format!("<figcaption>{title}<"))
        .expect(title);
    let titles = figure
        .split_once("</figure>")
        .unwrap()
        .0
        .split("<title>")
        .skip(1);
    titles
        .map(|rest| rest.split_once("</title>").unwrap().0)
        .collect()
}

/// The sum of a series over the hover texts.
fn sum(hints: &[&str], series: &str) -> u64 {
    let lines = hints.iter().flat_map(|hint| hint.lines());
    let values = lines.filter_map(|line| {
        line.strip_prefix(series)?
            .strip_prefix(": ")?
            .split(' ')
            .next()
    });
    values
        .filter_map(|value| value.replace(',', "").parse::<u64>().ok())
        .sum()
}

#[test]
fn actions_come_first_and_every_part_is_there() {
    let sandbox = Sandbox::new();
    sandbox
        .analyse(sample(), &["-o", "a.html", "-o", "b.HTM"])
        .text();
    let page = sandbox.read("a.html");
    assert_eq!(page, sandbox.read("b.HTM"));
    let headings = page.split("<h2>").skip(1);
    assert_eq!(
        Vec::from_iter(headings.map(|rest| rest.split_once('<').unwrap().0)),
        [
            "Needs attention",
            "Traffic",
            "Activity",
            "Bots",
            "Automated clients",
            "Verification",
            "Crawl budget",
            "Errors",
            "Traps",
            "AI ledger",
            "What this log cannot show"
        ]
    );
    let (_, traps) = page.split_once("<h2>Traps").unwrap();
    assert_says(traps, &["GPTBot is stuck", "Disallow: /*?color="]);
}

#[test]
fn the_charts_add_up_to_the_json_report() {
    let sandbox = Sandbox::new();
    let report = sandbox.report(sample(), &["--tz", "Asia/Kathmandu"]);
    let page = sandbox
        .analyse(sample(), &["--tz", "Asia/Kathmandu"])
        .args(&HTML)
        .text();
    let bots = report["bots"].as_array().unwrap();
    let hits = |bots: &[serde_json::Value]| {
        bots.iter()
            .map(|bot| bot["hits"].as_u64().unwrap())
            .sum::<u64>()
    };

    let by_bot = hints(&page, "Hits per 6 hours, by bot");
    for bot in &bots[..6] {
        assert_eq!(bot["hits"], sum(&by_bot, bot["name"].as_str().unwrap()));
    }
    assert_eq!(sum(&by_bot, "All other bots"), hits(&bots[6..]));
    let by_hour = hints(&page, "Hits by day and hour (Asia/Kathmandu)");
    assert_eq!(sum(&by_hour, "Hits"), hits(bots));

    let by_status = hints(&page, "Status mix per 6 hours");
    let errors = report["errors"]["by_bot"].as_array().unwrap().iter();
    let server_errors: u64 = errors
        .map(|bot| bot["server_errors"].as_u64().unwrap())
        .sum();
    assert_eq!(sum(&by_status, "5xx server error"), server_errors);
    let incidents = by_status.iter().filter(|hint| hint.starts_with("Incident"));
    assert_eq!(
        incidents.count(),
        report["errors"]["incidents"].as_array().unwrap().len()
    );
}

#[test]
fn the_heat_map_is_in_the_reports_zone_and_tells_quiet_hours_from_unlogged_ones() {
    let first = Line::googlebot("/").at("2026-03-02T18:40:00Z");
    let page = page(
        &(first.times(3) + &first.later(2 * DAY).times(1)),
        &["--tz", "+05:30"],
    );
    let hours = hints(&page, "Hits by day and hour (+05:30)");
    assert_eq!(hours.len(), 3 * 24);
    assert_eq!(
        hours[..2],
        [
            "Tue 3 Mar 2026 00:00\nHits: 3",
            "Tue 3 Mar 2026 01:00\nHits: 0"
        ]
    );
    assert_eq!(hours[49], "Thu 5 Mar 2026 01:00\nHits: not in the log");
}

#[test]
fn a_year_is_charted_by_week_and_weekday() {
    let days = (0..364).map(|day| Line::googlebot("/").later(day * DAY).times(2));
    let page = page(&days.collect::<String>(), &[]);
    let weeks = hints(&page, "Hits per week, by bot");
    assert_eq!(
        (weeks.len(), weeks[0]),
        (52, "2-8 Mar 2026\nGooglebot: 14 (100%)")
    );
    assert!(hints(&page, "Hits by weekday and hour (UTC)").contains(&"Sun 10:00\nHits: 104"));
}

/// The report on the second of two weeks in which Googlebot comes every ten minutes, but for `gap`.
fn weekly(gap: Range<i64>, more: &str, format: &str) -> String {
    let monday = Line::googlebot("/").at("2026-03-02T00:00:00Z");
    let times = (0..14 * DAY)
        .step_by(600)
        .filter(|time| !gap.contains(time));
    let sandbox = Sandbox::with_ranges();
    sandbox.write(
        "access.log",
        log(times.map(|time| monday.clone().later(time))) + more,
    );
    let args = [
        "--ranges", "ranges", "--week", "2026-W11", "--format", format,
    ];
    sandbox.botlog(&["weekly", "access.log"]).args(&args).text()
}

#[test]
fn a_weekly_page_says_what_became_of_findings() {
    let missing = |section, day| {
        let line = |index| Line::googlebot(format!("/{section}/{index}")).status(404);
        log((0..300).map(|index| line(index % 30).later(day * DAY + index)))
    };
    let errors = missing("old", 1) + &missing("fresh", 8);
    let page = weekly(0..0, &errors, "html");
    let (open, resolved) = page.split_once("<h2>Resolved").unwrap();
    assert_says(
        open,
        &[
            "<h1>Weekly crawler report",
            "on the week before",
            "<code>/fresh/*</code>",
            ">new</span>",
        ],
    );
    assert_says(resolved, &["<code>/old/*</code>", "<h2>Changes"]);
    assert_says(
        &weekly(0..0, &errors, "markdown"),
        &[", new: ", "## Resolved", "`/old/*`"],
    );
}

#[test]
fn a_gap_is_charted_as_a_gap_and_not_as_no_hits() {
    let page = weekly(9 * DAY..9 * DAY + DAY / 2, "", "html");
    let slots = hints(&page, "Hits per 2 hours, by bot");
    assert_says(slots[0], &["Gap in the log:", "to Wed 11 Mar 2026 12:00"]);
    assert!(!slots.iter().any(|hint| hint.ends_with("Hits: 0")));
    let hours = hints(&page, "Hits by day and hour (UTC)");
    assert!(hours.contains(&"Wed 11 Mar 2026 05:00\nHits: not in the log"));
}

#[test]
fn any_report_makes_a_page() {
    let at = |time| Line::googlebot("/").at(time).times(1);
    let ages = at("1970-01-01T00:00:01Z") + &at("2105-12-31T23:59:59Z");
    let impostor = Line::googlebot("/").address(IMPOSTOR).times(1);
    for (log, args, phrase) in [
        (String::new(), &[][..], "no requests"),
        (
            Line::browser("/").times(1),
            &[],
            "No request says that it comes from a bot",
        ),
        (Line::googlebot("/").times(1), &[], "Hits per minute"),
        (impostor, &[], "1 address posed as Googlebot"),
        (ages, &["--tz", "Pacific/Apia"], "Hits per 5 years"),
        (sample(), &["--bot", "Applebot", "--top", "1"], "Applebot"),
    ] {
        let page = page(&log, args);
        assert_says(&page, &[phrase, "</html>"]);
        assert!(!page.contains("NaN%") && !page.contains("inf%"), "{phrase}");
    }
    for (section, headings) in [("bots", 1), ("traps", 1), ("errors", 2)] {
        let page = page(&sample(), &["--only", section]);
        let limits = page.matches("<h2>What this log").count();
        assert_eq!(page.matches("<h2>").count() - limits, headings, "{section}");
    }
}

#[test]
fn markup_in_the_log_is_escaped() {
    let page = page(&marked_up_log(), &[]);
    assert_says(&page, &["&#60;script&#62;window.ran=1"]);
    assert_eq!(page.matches("<script").count(), 1);
    assert!(!page.contains("<img") && !page.contains("<b>"));
}

#[test]
fn no_address_is_on_the_page() {
    let proxied = [
        Line::googlebot("/"),
        Line::gptbot("/"),
        Line::bingbot("/"),
        Line::browser("/"),
    ];
    let proxied = proxied
        .map(|line| line.address("203.0.113.77").times(300))
        .concat();
    let direct = Line::googlebot("/").address(IMPOSTOR).times(200)
        + &Line::gptbot("/").address("2001:db8:bad::9").times(200)
        + &Line::googlebot("/whois/203.0.113.20?next=2001:db8:bad::20")
            .status(404)
            .times(50)
        + &"203.0.113.30 - - [never] \"GET / HTTP/1.1\" 200 1\n".repeat(9);
    for log in [proxied, direct] {
        let args = ["--ignore-address", "203.0.113.40"];
        let text = Sandbox::with_ranges().analyse(&log, &args).text();
        assert_says(&text, &["203.0.113."]);
        let page = page(&log, &args);
        assert_says(&page, &["[address]"]);
        assert!(
            !page.contains("203.0.113") && !page.contains("db8"),
            "{page}"
        );
    }
    assert_says(
        &page(&Line::googlebot("/").address(IMPOSTOR).times(1), &[]),
        &["<code>botlog verify</code>"],
    );
}

#[test]
fn a_hostile_log_gives_a_small_page_that_says_what_it_cut() {
    // Each of these letters takes five bytes once it is escaped.
    let long = "<'>".repeat(100);
    let name = |index: usize| {
        String::from_iter(
            [index / 676, index / 26, index].map(|place| char::from(b'a' + (place % 26) as u8)),
        )
    };
    let lines = (0..2100).flat_map(|index| {
        let (name, day) = (name(index), index as i64 % 31 * DAY);
        let line = Line::googlebot(format!("/{name}{long}/{long}")).later(day);
        let unlisted = line.clone().agent(format!("Odd{name}Bot/1.0"));
        [
            line.clone(),
            line.clone(),
            line.status(404),
            unlisted.status(500),
        ]
    });
    let endless = Line::googlebot(format!("/{}", "\u{200b}".repeat(100_000))).status(404);
    let page = page(&(log(lines) + &endless.times(5)), &["--top", "100000"]);
    assert!((500_000..2_000_000).contains(&page.len()), "{}", page.len());
    assert_says(
        &page,
        &["Left out to keep this page small", "more rows", "…</td>"],
    );
}

#[test]
fn the_page_is_the_same_on_any_number_of_threads_and_from_the_library() {
    let path = repository("samples/access.log");
    let sandbox = Sandbox::new();
    let run = |threads| {
        sandbox
            .botlog(&HTML)
            .arg(&path)
            .env("RAYON_NUM_THREADS", threads)
            .text()
    };
    let page = run("1");
    assert!(page == run("5"));

    let options = botlog::Options::default()
        .offline(true)
        .cache_dir(sandbox.path("cache"));
    let mut written = Vec::new();
    botlog::analyse(&[path], &options)
        .unwrap()
        .write_html(&mut written)
        .unwrap();
    assert!(page.as_bytes() == written);
}
