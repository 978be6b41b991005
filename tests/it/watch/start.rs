//! Where a watch begins, what it reads, what it prints and what it refuses.

use std::io::{Seek, SeekFrom};

use super::*;
use crate::support::Metrics;

/// A request every ten seconds for an hour.
fn hour() -> String {
    log((0..360).map(|n| Line::gptbot(format!("/{n}")).later(10 * n)))
}

#[test]
fn it_starts_from_the_last_five_minutes_even_of_ten_gigabytes() {
    let sandbox = Sandbox::new();
    let mut file = File::create(sandbox.path("access.log")).unwrap();
    file.write_all(lines(0..200).as_bytes()).unwrap();
    file.seek(SeekFrom::Start(10 << 30)).unwrap();
    file.write_all(format!("\n{}", hour()).as_bytes()).unwrap();
    let view = Watcher::start(&sandbox, &["access.log"]).stop();
    assert_has(
        &view,
        json!({"requests": 31, "rejected": 0, "last_request": "2026-03-02T10:59:50Z"}),
    );
}

#[test]
fn since_reads_as_far_back_as_it_takes() {
    let (sandbox, padding) = (Sandbox::new(), "x".repeat(4_000));
    let line = |n: i64| Line::gptbot(format!("/?{padding}")).later(n / 3);
    sandbox.write("access.log", log((0..10_800).map(line)));
    let args = [
        "access.log",
        "--since",
        "2026-03-02T10:20",
        "--window",
        "1h",
    ];
    let view = Watcher::start(&sandbox, &args).counts(7_200);
    assert_eq!(view["window"]["requests"], 7_200);
}

#[test]
fn a_header_at_the_start_of_a_long_log_holds_for_its_new_lines() {
    let padding = "x".repeat(4_000);
    let logs = [
        (
            "#Version: 1.0\n#Fields: date time c-ip cs-method cs-uri-stem sc-status cs(User-Agent) x-note\n",
            format!("2026-03-02 TIME 203.0.113.5 GET /a 200 GPTBot/1.2 {padding}\n"),
        ),
        (
            "time,ip,method,url,status,user_agent,note\n",
            format!("2026-03-02TTIMEZ,203.0.113.5,GET,/a,200,GPTBot/1.2,{padding}\n"),
        ),
    ];
    for (header, row) in logs {
        let sandbox = Sandbox::new();
        let [old, new] = ["09:00:00", "10:00:00"].map(|time| row.replace("TIME", time));
        sandbox.write("access.log", [header, &old.repeat(4_300), &new].concat());
        let watcher = Watcher::start(&sandbox, &["access.log"]);
        append(&sandbox, "access.log", new.repeat(2));
        assert_eq!(watcher.counts(3)["window"]["bots"][0]["key"], "GPTBot");
    }
}

#[test]
fn json_utf16_and_crlf_are_followed() {
    let record = json!({"time": "2026-03-02T10:00:00Z", "remote_addr": "203.0.113.5", "request": "GET / HTTP/1.1", "status": 200, "http_user_agent": "curl/8"});
    let utf16 = lines(0..1)
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for line in [
        format!("{record}\n").into_bytes(),
        utf16,
        lines(0..1).replace('\n', "\r\n").into(),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("access.log", &line);
        let watcher = Watcher::start(&sandbox, &["access.log"]);
        append(&sandbox, "access.log", line.repeat(2));
        watcher.counts(3);
    }
}

#[test]
fn a_request_with_a_wrong_date_is_shown_and_stops_no_clock() {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", lines(0..1));
    let watcher = Watcher::start(&sandbox, &["access.log"]);
    let dated = ["2099-01-01T00:00:00Z", "2001-01-01T00:00:00Z"].map(|it| Line::gptbot("/").at(it));
    append(&sandbox, "access.log", log(dated));
    let view = watcher.counts(3);
    assert_has(&view, json!({"last_request": "2026-03-02T10:00:00Z"}));
    assert_eq!(view["window"]["requests"], 3);
}

#[test]
fn one_line_from_two_hours_ahead_sets_no_clock_but_a_whole_log_does() {
    let now = chrono::Utc::now().to_rfc3339();
    let line = |seconds| Line::gptbot("/").at(&now).later(seconds);
    let watch = |times: Vec<i64>| {
        let sandbox = Sandbox::new();
        sandbox.write("access.log", log(times.into_iter().map(line)));
        Watcher::start(&sandbox, &["access.log"]).stop()["requests"].clone()
    };
    assert_eq!(watch(Vec::from_iter((-9..=0).chain([7_200]))), 11);
    assert_eq!(watch(Vec::from_iter((0..=120).map(|n| 60 * n))), 6);
}

#[test]
fn sorting_by_time_without_response_times_gets_a_note() {
    let sandbox = Sandbox::new();
    let watch = sandbox.botlog(&["watch", "-", "--sort", "time"]);
    assert_says(
        &watch.stdin(lines(0..3)).run().exits(0).stderr,
        &["no response times"],
    );
}

#[test]
fn filters_apply() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "access.log",
        hour() + &Line::googlebot("/").later(3_590).times(2),
    );
    let view = Watcher::start(&sandbox, &["access.log", "--bot", "Googlebot"]).stop();
    assert_eq!(view["requests"], 2);
}

#[test]
fn without_a_terminal_it_prints_lines_in_which_a_logs_text_is_inert() {
    let hostile = Line::browser("/\u{1b}[2J").agent("evil\u{1b}]0;x\u{7}bot/1.0");
    let output = Sandbox::new()
        .botlog(&["watch", "-"])
        .stdin(hostile.times(400) + "stray\n")
        .run()
        .exits(0);
    assert_says(
        &output.stdout,
        &[
            "ALERT flood: 400 requests in a minute (100%) from 203.0.113.5",
            "400 requests in all",
        ],
    );
    assert_says(
        &output.stderr,
        &["A line of standard input was rejected", "stray"],
    );
    assert!(
        !output.stdout.contains(['\u{1b}', '\u{7}']),
        "{}",
        output.stdout
    );
}

#[test]
fn a_reader_that_leaves_ends_it() {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", lines(0..1));
    sandbox
        .botlog(&["watch", "access.log", "--format", "jsonl"])
        .closed_stdout()
        .run()
        .exits(0);
}

#[test]
fn what_cannot_be_followed_is_refused_with_its_name() {
    let sandbox = Sandbox::new();
    sandbox.write("old.log.gz", gzip(lines(0..9)));
    sandbox.write("notes.txt", "Dear reader,\nthis is no log.\n");
    sandbox.write("access.log", lines(0..9));
    for (args, phrase) in [
        (&["missing.log"][..], "missing.log"),
        (&["old.log.gz"], "old.log.gz is compressed"),
        (&["notes.txt"], "notes.txt"),
        (&["access.log", "--window", "2h"], "from 1m to 1h"),
        (&["access.log", "-o", "access.log"], "access.log is"),
        (&["--store", "history"], "name the log"),
    ] {
        assert_says(&sandbox.botlog(&["watch"]).args(args).error(), &[phrase]);
    }
    let all = ["access.log", "notes.txt", "old.log.gz"];
    assert_eq!(Watcher::start(&sandbox, &all).stop()["requests"], 9);
}

/// The metrics file of a running watch, once it has counted a flood of an unlisted bot.
fn metrics() -> Metrics {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", Line::gptbot("/").times(3));
    let watch = [
        "watch",
        "access.log",
        "--interval",
        "0.1",
        "-o",
        "live.prom",
    ];
    let watcher = Watcher {
        child: sandbox.botlog(&watch).spawn(),
        views: mpsc::channel().1,
    };
    let odd = Line::browser("/secret").agent("203.0.113.5-crawler/1.0");
    append(&sandbox, "access.log", odd.times(400));
    let start = Instant::now();
    loop {
        let text = std::fs::read_to_string(sandbox.path("live.prom")).unwrap_or_default();
        if text.contains("botlog_watch_alerts{kind=\"flood\"} 1") {
            drop(watcher);
            return Metrics::parse(&text);
        }
        assert!(start.elapsed() < PATIENCE, "{text}");
        thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_metrics_file_is_kept_up_to_date_and_names_no_client() {
    let metrics = metrics();
    assert_eq!(metrics.sum("botlog_watch_requests_total", &[]), Some(403.0));
    let of = |bot: &str| {
        metrics.sum(
            "botlog_watch_window_bot_requests",
            &[&format!("bot=\"{bot}\"")],
        )
    };
    assert_eq!([of("GPTBot"), of("unlisted")], [Some(3.0), Some(400.0)]);
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics() {
    metrics().assert_promtool_accepts();
}
