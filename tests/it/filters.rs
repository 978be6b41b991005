//! Time zones, and the flags that narrow a report.

use serde_json::{Value, json};

use crate::support::{
    IMPOSTOR, Line, Report, Sandbox, assert_has, assert_says, log, verdicts, verified_report,
};

fn at(times: &[&str]) -> String {
    log(times.iter().map(|time| Line::googlebot("/").at(time)))
}

fn days(log: &str, args: &[&str]) -> Value {
    verified_report(log, args).bot("Googlebot")["days"].clone()
}

#[test]
fn offsets_are_applied_and_days_are_cut_in_the_chosen_zone() {
    let log = at(&["2026-03-02T01:00:00+05:30", "2026-03-01T19:30:00Z"]);
    assert_eq!(days(&log, &[]), json!({"2026-03-01": 2}));
    assert_eq!(
        days(&log, &["--tz", "Asia/Kolkata"]),
        json!({"2026-03-02": 2})
    );
    assert_eq!(days(&log, &["--tz", "+05:30"]), json!({"2026-03-02": 2}));
}

#[test]
fn the_repeated_hour_of_autumn_is_two_hours() {
    let log = at(&["2026-10-25T02:30:00+02:00", "2026-10-25T02:30:00+01:00"]);
    let report = verified_report(&log, &["--since", "2026-10-25T01:00:00Z"]);
    assert_eq!(report.line_counts(), [1, 1, 0, 0]);
}

#[test]
fn the_week_in_which_the_clocks_go_back_has_169_hours() {
    let first = Line::googlebot("/").at("2026-10-17T00:30:00Z");
    let hourly = log((0..240).map(|hour| first.clone().later(hour * 3600)));
    let week = [
        "--tz",
        "Europe/Berlin",
        "--since",
        "2026-10-19",
        "--until",
        "2026-10-25",
    ];
    let report = verified_report(&hourly, &week);
    assert_eq!(report.bot("Googlebot")["hits"], 169);
    assert_eq!(report.bot("Googlebot")["days"]["2026-10-25"], 25);
}

#[test]
fn since_and_until_take_whole_days_or_exact_times() {
    // The sizes tell which requests were counted.
    let lines = [
        ("2026-03-01T23:59:59Z", 1),
        ("2026-03-02T00:00:00Z", 2),
        ("2026-03-02T23:59:59Z", 4),
        ("2026-03-03T00:00:00Z", 8),
    ];
    let log = log(lines.map(|(time, bytes)| Line::googlebot("/").at(time).bytes(bytes)));
    for (args, bytes) in [
        (&["--since", "2026-03-02"][..], 2 + 4 + 8_u64),
        (&["--until", "2026-03-02"], 1 + 2 + 4),
        (&["--since", "2026-03-02", "--until", "2026-03-02"], 2 + 4),
        (&["--until", "2026-03-02 12:00"], 1 + 2),
        (
            &["--since", "2026-03-02", "--tz", "America/New_York"],
            4 + 8,
        ),
    ] {
        let report = verified_report(&log, args);
        let counted = u64::from(bytes.count_ones());
        assert_eq!(report.bot("Googlebot")["bytes"], bytes, "{args:?}");
        assert_eq!(
            report.line_counts(),
            [counted, 4 - counted, 0, 0],
            "{args:?}"
        );
    }
}

#[test]
fn a_filter_that_leaves_nothing_is_not_an_error() {
    let report = verified_report(&Line::googlebot("/").times(2), &["--since", "2026-04-01"]);
    assert_eq!(report.line_counts(), [0, 2, 0, 0]);
    assert_eq!(report["bots"], json!([]));
    assert_eq!(report["findings"], json!([]));
}

#[test]
fn bot_keeps_the_named_bots_in_any_letter_case() {
    let log = Line::googlebot("/").times(4)
        + &Line::gptbot("/").times(2)
        + &Line::bingbot("/").times(1)
        + &Line::browser("/").times(8);
    let report = verified_report(&log, &["--bot", "gptbot"]);
    assert_eq!(report["bots"].column("name"), json!(["GPTBot"]));
    assert_eq!(report.line_counts(), [2, 13, 0, 0]);

    let report = verified_report(&log, &["--bot", "bingbot", "--bot", "Googlebot"]);
    assert_eq!(
        report["bots"].column("name"),
        json!(["Googlebot", "bingbot"])
    );
}

#[test]
fn host_ignores_letter_case_and_the_port() {
    let hosts = [
        "shop.example.com",
        "Shop.Example.com:443",
        "blog.example.com",
    ];
    let log = log(hosts.map(|host| Line::googlebot("/").host(host)));
    let report = verified_report(&log, &["--host", "shop.example.com"]);
    assert_eq!(report.line_counts(), [2, 1, 0, 0]);
    assert_eq!(report.bot("Googlebot")["hits"], 2);
}

#[test]
fn ignored_addresses_are_filtered_even_behind_a_proxy() {
    let line = Line::googlebot("/");
    let log = log([
        line.clone(),
        line.clone().address(IMPOSTOR),
        line.clone().address("10.0.0.7").forwarded(IMPOSTOR),
        line.address("2001:db8:9::1"),
        Line::browser("/"),
    ]);
    let args = [
        "--ignore-address",
        "203.0.113.0/24",
        "--ignore-address",
        "2001:db8:9::1",
    ];
    let report = verified_report(&log, &args);
    assert_eq!(report.line_counts(), [1, 4, 0, 0]);
    assert_eq!(verdicts(&report, "Googlebot"), json!({"verified": 1}));
}

#[test]
fn top_cuts_lists_and_says_what_it_left_out() {
    let mut lines = Vec::new();
    for n in 1..=5 {
        lines.push(Line::googlebot(format!("/part{n}x/page")).times(n));
        lines.push(Line::gptbot(format!("/gone-{n}")).status(404).times(n));
        lines.push(
            Line::googlebot("/")
                .address(format!("203.0.113.{n}"))
                .times(n),
        );
    }
    let report = verified_report(
        &(lines.concat() + &Line::bingbot("/").times(1)),
        &["--top", "2"],
    );

    assert_eq!(report["bots"].column("hits"), json!([15, 15, 1]));
    let budget = report["budget"].row("bot", "Googlebot");
    assert_eq!(budget["pages"].column("hits"), json!([5, 4]));
    assert_eq!(budget["sections"].column("hits"), json!([5, 4]));
    assert_has(budget, json!({"urls": 5, "other_sections_hits": 6}));
    assert_eq!(
        report["errors"]["by_url"].column("url"),
        json!(["/gone-5", "/gone-4"])
    );
    assert_eq!(report["errors"]["urls_omitted"], 3);
    let verification = &report["verification"];
    assert_eq!(
        verification["impostors"].column("address"),
        json!(["203.0.113.5", "203.0.113.4"])
    );
    assert_eq!(verification["impostors_omitted"], 3);
}

#[test]
fn only_leaves_out_other_sections_and_changes_no_figure() {
    let sandbox = Sandbox::with_ranges();
    let log = Line::googlebot("/page").times(3) + &Line::gptbot("/gone").status(404).times(2);
    let whole = sandbox.report(&log, &[]);
    for only in ["bots", "budget", "errors,traps", "verification"] {
        let part = sandbox.report(&log, &["--only", only]);
        assert_has(
            &part,
            json!({"input": whole["input"], "bots": whole["bots"]}),
        );
        for section in ["budget", "errors", "traps", "verification"] {
            let expected = only.contains(section).then_some(&whole[section]);
            assert_eq!(part.get(section), expected, "{section} with --only {only}");
        }
    }
    let text = sandbox.analyse(&log, &["--only", "errors"]).text();
    assert!(text.contains("/gone") && !text.contains("/page"), "{text}");
}

#[test]
fn a_bad_value_is_refused_by_name() {
    let sandbox = Sandbox::new();
    for [flag, value] in [
        ["--since", "2026-02-30"],
        ["--until", "soon"],
        ["--tz", "Mars/Olympus"],
        ["--ignore-address", "192.0.2.0/33"],
        ["--trusted-proxy", "nobody"],
        ["--ranges", "absent"],
        ["--top", "many"],
        ["--only", "gossip"],
        ["--format", "yaml"],
    ] {
        let error = sandbox
            .analyse(Line::googlebot("/").times(1), &[flag, value])
            .error();
        assert_says(&error, &[value]);
    }
}
