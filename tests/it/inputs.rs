//! Files, folders, pipes and compression.

mod any_split;
mod overlap;
mod own_output;
#[cfg(unix)]
mod rotation;
#[cfg(unix)]
mod unreadable;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Line, Report, Sandbox, assert_says, gzip, log, repository};

fn pages(count: usize) -> String {
    log((0..count).map(|page| Line::googlebot(format!("/page/{page}"))))
}

#[track_caller]
fn requests(sandbox: &Sandbox, args: &[&str]) -> Value {
    let mut report = sandbox.botlog(args).args(&["--only", "bots"]).report();
    report["input"]["requests"].take()
}

/// A report without the parts that name the files.
fn content(mut report: Value) -> Value {
    report["input"]["files"].take();
    report["input"]["rejections"].take();
    for finding in report["findings"].as_array_mut().unwrap() {
        finding["command"].take();
    }
    report
}

#[test]
fn the_report_does_not_depend_on_how_the_log_arrives() {
    let sandbox = Sandbox::new();
    let sample = fs::read_to_string(repository("samples/access.log")).unwrap();
    let lines = Vec::from_iter(sample.lines());
    let (early, late) = lines.split_at(lines.len() / 3);
    let (early, late) = (log(early), log(late));
    sandbox.write("whole.log", &sample);
    sandbox.write("reversed.log", log(lines.iter().rev()));
    sandbox.write("logs/old/access.log.1.gz", gzip(&early));
    sandbox.write("logs/access.log", &late);
    // Gzip is known by its content, not by the name.
    sandbox.write("members", [gzip(&early), gzip(&late)].concat());

    let expected = content(sandbox.botlog(&["whole.log"]).report());
    assert_eq!(expected["input"]["requests"], lines.len());
    for (way, botlog) in [
        ("reversed lines", sandbox.botlog(&["reversed.log"])),
        ("a folder", sandbox.botlog(&["logs"])),
        ("gzip members", sandbox.botlog(&["members"])),
        ("stdin", sandbox.botlog(&["-"]).stdin(sample.as_str())),
        (
            "gzip on stdin and a file",
            sandbox
                .botlog(&["-", "logs/access.log"])
                .stdin(gzip(&early)),
        ),
    ] {
        assert_eq!(content(botlog.report()), expected, "{way}");
    }
}

#[test]
fn the_report_does_not_depend_on_the_machine_or_on_file_order() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", fs::read(repository("samples/access.log")).unwrap());
    sandbox.write("b.log", pages(50) + "junk\n");
    let run = |[first, second]: [&str; 2], threads, zone, locale| {
        let botlog = sandbox.botlog(&[first, second, "--format", "json"]);
        let botlog = botlog
            .env("RAYON_NUM_THREADS", threads)
            .env("POLARS_MAX_THREADS", threads);
        botlog.env("TZ", zone).env("LC_ALL", locale).text()
    };
    let expected = run(["a.log", "b.log"], "1", "UTC", "C");
    assert_eq!(run(["b.log", "a.log"], "1", "UTC", "C"), expected);
    assert_eq!(run(["a.log", "b.log"], "7", "UTC", "C"), expected);
    assert_eq!(
        run(["a.log", "b.log"], "1", "Pacific/Auckland", "de_DE.UTF-8"),
        expected
    );
}

#[test]
fn a_truncated_gzip_gives_what_it_holds_and_a_warning() {
    let sandbox = Sandbox::new();
    let mut second = gzip(pages(4000));
    second.truncate(second.len() / 2);
    sandbox.write("cut.log.gz", [gzip(pages(100)), second].concat());

    let output = sandbox
        .botlog(&["cut.log.gz", "--format", "json"])
        .run()
        .exits(0);
    let [requests, .., rejected] = output.report().line_counts();
    assert!((1500..2700).contains(&requests), "{requests}");
    assert!(rejected <= 1, "only the line at the cut may be rejected");
    assert_says(&output.stderr, &["cut.log.gz"]);
}

#[test]
fn other_files_in_a_folder_are_passed_over_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/access.log", pages(3));
    sandbox.write(
        "logs/error.log",
        "2026/03/02 10:00:00 [error] 7#7: *1 open() failed\n",
    );
    sandbox.write("logs/empty.log", "");
    let output = sandbox.botlog(&["logs", "--format", "json"]).run().exits(0);
    assert_eq!(output.report().line_counts(), [3, 0, 0, 0]);
    assert_says(&(output.stdout + &output.stderr), &["error.log"]);
}

#[test]
fn a_file_given_twice_counts_once() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/access.log", pages(3));
    let report = sandbox.botlog(&["logs", "./logs/access.log"]).report();
    assert_eq!(report.line_counts(), [3, 0, 0, 0]);
}

#[test]
fn a_missing_file_is_an_error_even_beside_a_good_one() {
    let error = Sandbox::new().analyse(pages(1), &["absent.log"]).error();
    assert_says(&error, &["cannot read absent.log", "os error 2"]);
}

#[test]
fn a_file_that_is_not_a_log_is_an_error() {
    let sandbox = Sandbox::new();
    for (name, content, cause) in [
        ("notes.txt", &b"Buy milk.\n"[..], "not an access log"),
        (
            "logo.png",
            b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
            "not an access log",
        ),
        (
            "site.log",
            b"2026/03/02 10:00:00 [error] 7#7: *1 open() failed\n",
            "an error log",
        ),
    ] {
        sandbox.write(name, content);
        assert_says(&sandbox.botlog(&[name]).error(), &[name, cause]);
    }
}

#[test]
fn a_folder_without_logs_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("papers/notes.txt", "Buy milk.\n");
    assert_says(
        &sandbox.botlog(&["papers"]).error(),
        &["no access log", "papers"],
    );
}

/// A log is empty just after rotation, which must not fail a scheduled run.
#[test]
fn an_empty_file_gives_an_empty_report() {
    let sandbox = Sandbox::new();
    let report = sandbox.report("", &[]);
    assert_eq!(report.line_counts(), [0; 4]);
    assert_eq!(report["bots"], json!([]));
    assert_says(&sandbox.analyse("", &[]).text(), &["access.log"]);
}

#[cfg(unix)]
#[test]
fn a_folder_with_many_ways_to_it_is_searched_once() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/40/access.log", Line::googlebot("/").times(3));
    for level in 0..40 {
        std::fs::create_dir(sandbox.path(&format!("logs/{level}"))).unwrap();
        for name in ["a", "b"] {
            let link = sandbox.path(&format!("logs/{level}/{name}"));
            std::os::unix::fs::symlink(format!("../{}", level + 1), link).unwrap();
        }
    }
    let report = sandbox.botlog(&["logs/5"]).report();
    assert_eq!(report["input"]["requests"], 3);
}
