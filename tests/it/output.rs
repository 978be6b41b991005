//! What reaches the terminal, pipes and files.

use std::fs;

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::support::{IMPOSTOR, Line, Report, Sandbox, assert_says, log, repository};

fn sample() -> Vec<u8> {
    fs::read(repository("samples/access.log")).unwrap()
}

#[test]
fn a_clean_log_on_a_pipe_leaves_stderr_empty() {
    for format in ["text", "json"] {
        let output = Sandbox::new()
            .analyse(sample(), &["--format", format])
            .run()
            .exits(0);
        assert_eq!(output.stderr, "");
        assert_says(&output.stdout, &["Googlebot"]);
        assert!(!output.stdout.contains('\x1b'), "colour on a pipe");
    }
}

#[test]
fn each_output_file_takes_its_format_from_its_extension() {
    let (sandbox, log) = (Sandbox::new(), Line::googlebot("/").times(3));
    sandbox.write("report.json", "stale ".repeat(10_000));
    assert_eq!(
        sandbox
            .analyse(&log, &["-o", "report.json", "-o", "report.txt"])
            .text(),
        ""
    );
    let written: Value = serde_json::from_str(&sandbox.read("report.json")).unwrap();
    assert_eq!(written, sandbox.report(&log, &[]));
    assert_eq!(
        sandbox.read("report.txt"),
        sandbox.analyse(&log, &[]).text()
    );
}

#[test]
fn a_failed_run_leaves_the_old_output_file() {
    let sandbox = Sandbox::new();
    sandbox.write("report.json", "last week's");
    sandbox
        .analyse("Buy milk.\n", &["-o", "report.json"])
        .error();
    assert_eq!(sandbox.read("report.json"), "last week's");
}

#[test]
fn an_output_file_that_cannot_be_written_is_named() {
    let log = Line::googlebot("/").times(1);
    let error = Sandbox::new()
        .analyse(log, &["-o", "absent/report.json"])
        .error();
    assert_says(&error, &["absent/report.json"]);
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", Line::bingbot("/").times(1));
    for args in [
        &["access.log"][..],
        &["access.log", "--format", "json"],
        &["verify", "access.log"],
        &["bots"],
        &["bots", "--identify"],
    ] {
        let output = sandbox.botlog(args).stdin("curl/8\n").closed_stdout().run();
        assert_eq!(
            (output.code, output.stderr.as_str()),
            (Some(0), ""),
            "{args:?}"
        );
    }
}

#[test]
fn a_closed_pipe_does_not_hide_bad_news() {
    let sandbox = Sandbox::with_ranges();
    let impostor = Line::googlebot("/").address(IMPOSTOR);
    sandbox.write("access.log", impostor.times(300));
    sandbox.write("robots.txt", "User-agent: *\nDisallow: /\n");
    for (command, code) in [
        ("access.log --ranges ranges --fail-on medium", 1),
        ("access.log --ranges ranges --fail-on low --format html", 1),
        (
            "weekly access.log --week 2026-W10 --ranges ranges --fail-on low",
            1,
        ),
        ("verify 203.0.113.9 --as Googlebot --ranges ranges", 1),
        ("verify 203.0.113.9 --as Bytespider", 3),
        ("robots robots.txt --as GPTBot /", 1),
    ] {
        let args = Vec::from_iter(command.split(' '));
        let output = sandbox.botlog(&args).closed_stdout().run();
        assert_eq!(output.code, Some(code), "{command}: {}", output.stderr);
    }
}

#[test]
fn a_closed_pipe_does_not_cut_the_work_short() {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", Line::googlebot("/").times(3));
    for store in ["a", "b"] {
        sandbox
            .botlog(&["ingest", "access.log", "--store", store])
            .text();
    }
    let prune = sandbox.botlog(&["prune", "--keep", "1d", "--store", "a", "--store", "b"]);
    prune.closed_stdout().run().exits(0);
    assert!(!sandbox.contents().iter().any(|it| it.contains("date=")));
}

#[cfg(target_os = "linux")]
#[test]
fn an_output_that_is_closed_or_full_does_not_cost_the_others() {
    for (first, code) in [("/dev/stdout", 1), ("/dev/full", 2)] {
        let sandbox = Sandbox::with_ranges();
        let log = Line::googlebot("/").address(IMPOSTOR).times(300);
        let botlog = sandbox.analyse(log, &["--fail-on", "low", "-o", first, "-o", "report.txt"]);
        let output = botlog.closed_stdout().run().exits(code);
        assert_eq!(output.stderr.contains(first), code == 2);
        assert_says(&sandbox.read("report.txt"), &["Googlebot"]);
    }
}

#[track_caller]
fn assert_fits(text: &str) {
    assert_says(text, &["Googlebot"]);
    for line in text.lines() {
        assert!(line.width() <= 100, "{} columns: {line}", line.width());
    }
}

#[test]
fn the_sample_fits_100_columns() {
    for flags in [&[][..], &["--full"]] {
        assert_fits(&Sandbox::new().analyse(sample(), flags).text());
    }
}

#[test]
fn long_and_wide_text_fits_100_columns() {
    let host = format!("{}.example.com", ["a-rather-long-label"; 6].join("."));
    let paths = ["/segment".repeat(40), format!("/{}", "帳篷".repeat(80))];
    let mut lines = Vec::new();
    for day in 0..200 {
        for (path, status) in [(0, 200), (1, 200), (0, 404), (1, 503)] {
            let line = Line::googlebot(&paths[path]).host(&host).status(status);
            lines.push(line.bytes(9_876_543_210).millis(98_765).later(day * 86_400));
        }
        lines.push(Line::browser("/").agent(format!("{}Bot/1.0", "Long".repeat(30))));
    }
    let log = log(lines) + &"junk ".repeat(60);
    for flags in [&[][..], &["--full"]] {
        assert_fits(&Sandbox::with_ranges().analyse(&log, flags).text());
    }
}

#[test]
fn a_wrapped_command_can_be_pasted() {
    let host = ["a-rather-long-label"; 6].join(".");
    let log = Line::googlebot("/segment".repeat(40))
        .host(&host)
        .status(404)
        .times(30);
    let sandbox = Sandbox::with_ranges();
    let report = sandbox.analyse(&log, &[]).report();
    let command = report["findings"][0]["command"].as_str().unwrap();
    let id = command.rsplit(' ').next().unwrap();
    assert!(id.len() > 98, "it fits a line with its backslash: {id}");
    let joined = sandbox
        .analyse(&log, &["--full"])
        .text()
        .replace("\\\n", "");
    assert!(joined.split_whitespace().any(|word| word == id), "{joined}");
}

#[test]
fn control_characters_stay_text() {
    // Raw, as servers escape them, and as URLs encode them.
    let marks = [
        "\x1b[2J\x07\r\u{9b}\u{202e}",
        r"\x1b[2J\x07\n",
        "%1B[2J%07%0D",
    ];
    let lines = marks.map(|mark| {
        let page = Line::googlebot(format!("/marked{mark}/page"));
        page.times(30)
            + &page.clone().status(500).times(30)
            + &page.clone().address(IMPOSTOR).times(30)
            + &page.agent(format!("Odd{mark}Bot/1.0")).times(30)
            + &format!("junk {mark} junk\n")
    });
    let sandbox = Sandbox::with_ranges();
    let report = sandbox.report(lines.concat(), &[]);
    assert_eq!(report.line_counts(), [360, 0, 0, 3]);
    sandbox.write("junk.log", format!("junk {} junk\n", marks[0]));

    for (botlog, shown) in [
        (sandbox.analyse(lines.concat(), &[]), "Needs attention"),
        (sandbox.analyse(lines.concat(), &["--full"]), "/marked"),
        (sandbox.botlog(&["verify", "access.log"]), IMPOSTOR),
        (sandbox.botlog(&["junk.log"]), "junk"),
    ] {
        // Colour on, or the stripping of escapes for a pipe would hide a leak.
        let output = botlog.env("CLICOLOR_FORCE", "1").env("NO_COLOR", "").run();
        let text = output.stdout + &output.stderr;
        assert_says(&text, &[shown]);
        for control in ["\x1b[2J", "\x07", "\r", "\u{9b}", "\u{202e}"] {
            assert!(!text.contains(control), "{control:?} is in {text:?}");
        }
    }
}
