//! The short text report, and what every form says of a finding's period.

use std::fs;

use unicode_width::UnicodeWidthStr;

use crate::support::{IMPOSTOR, Line, Sandbox, assert_says, log, repository};

const DAY: i64 = 86_400;

fn sample() -> Vec<u8> {
    fs::read(repository("samples/access.log")).unwrap()
}

/// Three weeks of many hosts, each with its own faults, and many bots, impostors and bad lines.
fn troubled_log(random: &mut fastrand::Rng) -> String {
    let (hosts, url_length) = (random.usize(12..30), [4, 60, 400][random.usize(..3)]);
    let mut lines = Vec::new();
    for site in 0..hosts {
        let host = format!("{}{site}.example.com", "shop-".repeat(random.usize(1..9)));
        let folder = String::from_iter((0..url_length).map(|_| random.lowercase()));
        for n in 0..210 {
            let at = |line: Line| line.host(&host).later(n * DAY / 10);
            let filters = format!("color={}&size={}&brand={}", n % 5, n % 6, n % 7);
            // Each week has faults of its own, so that some are resolved.
            let missing = format!("/{}/{folder}/{}", ["a", "b", "c"][n as usize / 70], n % 20);
            lines.extend([
                at(Line::googlebot(missing).status(404)),
                at(Line::gptbot(format!("/{folder}/?{filters}"))),
                at(Line::bingbot("/robots.txt").status(503)),
                at(Line::googlebot("/").address(IMPOSTOR)),
                at(Line::browser("/").agent(format!("{}Bot/1.0", "Odd".repeat(1 + site)))),
            ]);
        }
    }
    log(lines) + &"junk\n".repeat(400)
}

/// The log in many files that repeat each other, among files that are no logs.
fn troubled_folder(seed: u64) -> Sandbox {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(seed));
    let folder = format!("logs/{}", "a-long-folder-name/".repeat(random.usize(..8)));
    sandbox.write(&format!("{folder}access.log"), troubled_log(&mut random));
    for n in 0..6 {
        let line = |at| {
            Line::googlebot(format!("/{n}/{at}"))
                .at("2026-03-10T00:00:00Z")
                .later(at)
        };
        for copy in ["log", "log.bak"] {
            sandbox.write(&format!("{folder}{n}.{copy}"), log((0..50).map(line)));
        }
        sandbox.write(&format!("{folder}{n}.txt"), "Buy milk.\n");
    }
    let rules = (0..30).map(|n| format!("Disalow: /{n}\nNoindex /{n}\nDisallow: /{n}/\n"));
    sandbox.write(
        "robots.txt",
        format!("User-agent: *\n{}", String::from_iter(rules)),
    );
    sandbox.write("urls.txt", "https://shop-0.example.com/never\n");
    sandbox
}

fn troubled_flags(words: &str) -> Vec<&str> {
    let site = ["--robots", "robots.txt", "--sitemap", "urls.txt"];
    [&["logs", "--title", words, "--note", words], &site[..]].concat()
}

#[track_caller]
fn assert_short(text: &str, width: usize) {
    let rows = text.lines().map(|line| line.width().div_ceil(width).max(1));
    let rows: usize = rows.sum();
    assert!((60..=100).contains(&rows), "{rows} rows:\n{text}");
    assert_says(
        text,
        &[
            "What happened",
            " 1 HIGH",
            "Not everything was verified",
            "--only findings gives all",
            "more bots: --only bots",
            "400 rejected",
            "counted once",
            "more notes: --full",
        ],
    );
}

#[test]
fn any_number_of_findings_and_notes_fits_100_lines() {
    let words = "A very long remark. ".repeat(100);
    for seed in 0..3 {
        let sandbox = troubled_folder(seed);
        let flags = troubled_flags(&words);
        let report = sandbox.botlog(&flags).json();
        let findings = report["findings"].as_array().unwrap().len();
        assert!(findings > 20 && report["notes"].as_array().unwrap().len() > 8);
        let text = sandbox.botlog(&flags).text();
        assert_short(&text, 100);
        assert_says(&text, &[&format!("gives all {findings} in full")]);
        let weekly = sandbox
            .botlog(&["weekly", "--week", "2026-W11"])
            .args(&flags);
        assert_short(&weekly.text(), 100);
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs util-linux's script, for a terminal"]
fn the_report_fits_100_rows_of_a_narrow_terminal() {
    let sandbox = troubled_folder(3);
    let words = "A very long remark. ".repeat(100);
    let flags = shlex::try_join(troubled_flags(&words)).unwrap();
    let botlog = shlex::try_quote(env!("CARGO_BIN_EXE_botlog")).unwrap();
    for command in ["", "weekly --week 2026-W11"] {
        let line = format!("stty cols 80 rows 24; {botlog} {command} {flags} 2>/dev/null");
        let output = std::process::Command::new("script")
            .args(["-qec", &line, "/dev/null"])
            .current_dir(sandbox.path(""))
            .envs([
                ("BOTLOG_OFFLINE", "1"),
                ("BOTLOG_CACHE_DIR", "cache"),
                ("NO_COLOR", "1"),
            ])
            .output()
            .unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.lines().all(|line| line.width() <= 80), "{text}");
        assert_short(&text, 80);
    }
}

#[test]
fn each_further_section_has_a_line_with_the_name_that_shows_it() {
    let sandbox = Sandbox::new();
    let [robots, sitemap] = ["samples/robots.txt", "samples/sitemap.xml"].map(repository);
    let site = [
        "--robots",
        robots.to_str().unwrap(),
        "--sitemap",
        sitemap.to_str().unwrap(),
    ];
    let run = |flags: &[&str]| sandbox.analyse(sample(), &site).args(flags).text();
    let (short, full) = (run(&[]), run(&["--full"]));
    assert!(short.lines().count() <= 100 && full.lines().count() > 150);
    let further = short
        .lines()
        .skip_while(|line| !line.starts_with("More"))
        .skip(1);
    let names = Vec::from_iter(further.map_while(|line| line.split_whitespace().next()));
    assert_eq!(
        names,
        [
            "verification",
            "budget",
            "errors",
            "traps",
            "robots",
            "coverage",
            "ai"
        ]
    );
    assert_says(&short, &["241 spoofed", "1 incident", "1 trap, with"]);
    for name in names {
        let section = run(&["--only", name]);
        let title = section
            .lines()
            .skip(2)
            .find(|line| !line.starts_with([' ', 'N']));
        assert!(full.lines().any(|line| Some(line) == title), "{section}");
    }

    sandbox.write("botlog.toml", "full = true");
    assert_eq!(run(&[]), full);
}

#[test]
fn lines_to_paste_are_shown_all_or_not_at_all() {
    let sandbox = Sandbox::new();
    let rules = |flags: &[&str]| {
        let text = sandbox.analyse(sample(), flags).text();
        text.lines()
            .filter(|line| line.trim().starts_with("Disallow:"))
            .count()
    };
    let all = rules(&["--only", "findings"]);
    assert!(all > 6);
    assert_eq!([rules(&[]), rules(&["--full"])], [0, all]);
    assert_says(
        &sandbox.analyse(sample(), &[]).text(),
        &["lines to paste: --only findings"],
    );
}

#[test]
fn top_sets_the_rows_and_search_engines_are_never_crowded_out() {
    let other = |n: u8| Line::browser("/").agent(format!("{}aBot/1.0", char::from(b'A' + n)));
    let log =
        String::from_iter((0..20).map(|n| other(n).times(9))) + &Line::googlebot("/").times(1);
    let sandbox = Sandbox::with_ranges();
    for (flags, others, omitted) in [
        (&[][..], 7, 13),
        (&["--top", "15"], 14, 6),
        (&["--top", "4"], 3, 17),
    ] {
        let text = sandbox.analyse(&log, flags).text();
        assert_eq!(text.matches("aBot ").count(), others, "{text}");
        assert_says(
            &text,
            &["Googlebot search 1", &format!("and {omitted} more bots")],
        );
    }
}

#[test]
fn the_library_writes_both_lengths() {
    let (sandbox, path) = (Sandbox::new(), repository("samples/access.log"));
    let options = botlog::Options::default()
        .offline(true)
        .cache_dir(sandbox.path("cache"));
    let report = botlog::analyse(&[&path], &options.title("Acme").note("For Ann")).unwrap();
    let (mut short, mut full) = (Vec::new(), Vec::new());
    report.write_short_text(&mut short).unwrap();
    report.write_text(&mut full).unwrap();
    let command = || {
        sandbox
            .botlog(&["--title", "Acme", "--note", "For Ann"])
            .arg(&path)
    };
    let text = command().text();
    assert!(
        text.starts_with("Acme\n") && text.contains("\nFor Ann\n"),
        "{text}"
    );
    assert_eq!(short, text.as_bytes());
    assert_eq!(full, command().arg("--full").text().as_bytes());
}

#[test]
fn the_share_of_bots_counts_those_that_do_not_say_so() {
    let scanner = Line::browser("/.env")
        .address("203.0.113.70")
        .agent("-")
        .status(404);
    let log = Line::googlebot("/").times(20) + &scanner.times(70) + &Line::browser("/").times(10);
    let sandbox = Sandbox::with_ranges();
    let summary = "at least 90% came from bots, including 70 from ones that do not say";
    assert_says(
        &sandbox.analyse(&log, &[]).text(),
        &["at least 90% from bots", summary],
    );
    assert_says(
        &sandbox.analyse(&log, &["--only", "bots"]).text(),
        &["20% from declared bots"],
    );
    assert_says(
        &sandbox.analyse(&log, &["--format", "html"]).text(),
        &[
            summary,
            "Automated clients</dt><dd class=\"value\">70%",
            "90% not people",
        ],
    );
}

/// Thirty days from 2 March 2026 at 10:00, in which missing pages are asked for on `days`.
pub fn missing_on(days: std::ops::Range<i64>) -> String {
    let line = |hour: i64| match days.contains(&(hour / 24)) {
        true => Line::googlebot(format!("/old/{}", hour % 30)).status(404),
        false => Line::googlebot("/"),
    };
    let working = |hour| Line::googlebot(format!("/page/{}", hour % 50));
    log((0..30 * 24).flat_map(|hour| {
        [working(hour), working(hour + 7), line(hour)].map(|it| it.later(hour * 3600))
    }))
}

#[test]
fn a_finding_says_when_it_began_and_whether_it_goes_on() {
    for (days, period, summary) in [
        (
            20..30,
            "Since 22 Mar 2026 10:00, still going on",
            "Since 22 Mar 2026, the site has been asked",
        ),
        (
            0..30,
            "Since 2 Mar 2026 or earlier, still going on",
            "Since 2 Mar 2026 or earlier, the site",
        ),
        (
            15..25,
            "17-27 Mar 2026, ended",
            "From 17 Mar 2026 to 27 Mar 2026, the site was asked",
        ),
        (
            0..25,
            "From 2 Mar 2026 or earlier to 27 Mar 2026, ended",
            "Until 27 Mar 2026, the site was asked",
        ),
    ] {
        let (sandbox, log) = (Sandbox::with_ranges(), missing_on(days));
        for flags in [
            &[][..],
            &["--full"],
            &["--format", "markdown"],
            &["--format", "html"],
        ] {
            assert_says(&sandbox.analyse(&log, flags).text(), &[period, summary]);
        }
    }
}

#[test]
fn a_lesser_problem_that_has_ended_is_not_the_headline() {
    let impostor = Line::googlebot("/").address(IMPOSTOR).later(2 * DAY);
    let log = missing_on(0..0) + &impostor.times(300);
    assert_says(
        &Sandbox::with_ranges().analyse(log, &[]).text(),
        &[
            "What happened Nothing serious is going on at the end of this period.",
            "On 4 Mar 2026, impostors were posing as Googlebot (300 requests), but that has ended.",
        ],
    );
}
