//! No request is lost or doubled, however the logs are written and rotated.

use std::fs;

use super::*;

/// The watch of `access.log`, and that of its folder.
fn each_watch(test: impl Fn(&Sandbox, &Watcher) -> u64) {
    for path in ["logs/access.log", "logs"] {
        let sandbox = Sandbox::new();
        sandbox.write("logs/access.log", lines(0..100));
        sandbox.write("logs/access.log.9.gz", gzip(lines(900_000..900_050)));
        let watcher = Watcher::start(&sandbox, &[path]);
        watcher.counts(100);
        let expected = test(&sandbox, &watcher);
        watcher.counts(expected);
        assert_has(
            &watcher.stop(),
            json!({"requests": expected, "rejected": 0}),
        );
    }
}

const LOG: &str = "logs/access.log";

fn rename(sandbox: &Sandbox, from: &str, to: &str) {
    fs::rename(sandbox.path(from), sandbox.path(to)).unwrap();
}

fn copy_and_truncate(sandbox: &Sandbox, copy: &str) {
    fs::copy(sandbox.path(LOG), sandbox.path(copy)).unwrap();
    sandbox.write(LOG, "");
}

fn compress(sandbox: &Sandbox, name: &str) {
    sandbox.write(&format!("{name}.gz"), gzip(sandbox.read(name)));
    fs::remove_file(sandbox.path(name)).unwrap();
}

#[test]
fn a_half_written_line_counts_once_it_is_whole() {
    each_watch(|sandbox, watcher| {
        let text = lines(100..102);
        let (start, rest) = text.split_at(text.len() - 9);
        append(sandbox, LOG, start);
        watcher.counts(101);
        copy_and_truncate(sandbox, "logs/access.log.1");
        append(sandbox, LOG, rest);
        102
    });
}

#[test]
fn a_renamed_log_is_read_while_the_server_still_writes_to_it() {
    each_watch(|sandbox, watcher| {
        rename(sandbox, LOG, "logs/access.log.1");
        append(sandbox, "logs/access.log.1", lines(100..110));
        watcher.counts(110);
        append(sandbox, LOG, lines(110..130));
        watcher.counts(130);
        append(sandbox, "logs/access.log.1", lines(130..135));
        compress(sandbox, "logs/access.log.1");
        rename(sandbox, "logs/access.log.9.gz", "logs/access.log.10.gz");
        135
    });
}

#[test]
fn a_new_log_that_begins_like_the_old_one_is_no_copy() {
    each_watch(|sandbox, _| {
        rename(sandbox, LOG, "logs/access.log.1");
        append(sandbox, LOG, lines(0..100));
        200
    });
}

#[test]
fn a_truncated_logs_last_lines_are_read_from_its_copy() {
    for is_compressed in [false, true] {
        each_watch(|sandbox, watcher| {
            watcher.unseen(|| {
                append(sandbox, LOG, lines(100..150));
                copy_and_truncate(sandbox, "logs/access.log-20260302");
                is_compressed.then(|| compress(sandbox, "logs/access.log-20260302"));
                // As long as it was when it was last read.
                append(sandbox, LOG, lines(150..250));
            });
            250
        });
    }
}

#[test]
fn a_copy_that_is_seen_before_the_truncation_does_not_count() {
    each_watch(|sandbox, watcher| {
        fs::copy(sandbox.path(LOG), sandbox.path("logs/access.log.1")).unwrap();
        append(sandbox, LOG, lines(100..101));
        watcher.counts(101);
        sandbox.write(LOG, lines(101..105));
        watcher.counts(105);
        compress(sandbox, "logs/access.log.1");
        105
    });
}

#[test]
fn a_log_that_is_first_seen_together_with_its_copy_counts_once() {
    // logrotate's `extension` gives the second, which sorts before the log.
    for copy in ["logs/access.log.1", "logs/access.1.log"] {
        each_watch(|sandbox, watcher| {
            watcher.unseen(|| {
                copy_and_truncate(sandbox, "logs/access.log.2");
                append(sandbox, LOG, lines(100..200));
                sandbox.write(copy, lines(100..200));
            });
            watcher.counts(200);
            watcher.unseen(|| {
                rename(sandbox, LOG, "logs/access.log.3");
                fs::remove_file(sandbox.path(copy)).unwrap();
                append(sandbox, LOG, lines(200..300));
                sandbox.write(copy, lines(200..300));
            });
            300
        });
    }
}

#[test]
fn logs_that_are_written_and_rotated_between_two_looks_are_read() {
    each_watch(|sandbox, watcher| {
        watcher.unseen(|| {
            for turn in 1..=4 {
                let rotated = format!("logs/access.log.{turn}");
                append(sandbox, LOG, lines(100 * turn..100 * turn + 100));
                match turn {
                    1 | 2 => copy_and_truncate(sandbox, &rotated),
                    _ => rename(sandbox, LOG, &rotated),
                }
                (turn % 2 == 0).then(|| compress(sandbox, &rotated));
            }
        });
        500
    });
}

#[test]
fn a_log_that_is_truncated_under_a_server_that_keeps_its_place_is_read() {
    each_watch(|sandbox, _| {
        let padding = vec![0; lines(0..100).len()];
        copy_and_truncate(sandbox, "logs/access.log.1");
        append(
            sandbox,
            LOG,
            [&padding, lines(100..120).as_bytes()].concat(),
        );
        120
    });
}

#[test]
fn a_folders_new_logs_are_read_and_its_other_files_are_not() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("logs")).unwrap();
    let watcher = Watcher::start(&sandbox, &["logs"]);
    sandbox.write(
        "logs/error.log",
        "2026/03/02 10:00:00 [error] 7#7: *1 open() failed\n",
    );
    sandbox.write("logs/shop/access.log", lines(0..10));
    watcher.counts(10);
    let archive = gzip(lines(10..5_010));
    let (start, rest) = archive.split_at(archive.len() / 2);
    append(&sandbox, "logs/delivery.gz", start);
    append(&sandbox, "logs/shop/access.log", lines(5_010..5_011));
    watcher.counts(11);
    append(&sandbox, "logs/delivery.gz", rest);
    watcher.counts(5_011);
    assert_eq!(watcher.stop()["requests"], 5_011);
}

#[test]
fn standard_input_is_counted_as_it_comes_and_ends_the_watch() {
    let sandbox = Sandbox::new();
    let mut watcher = Watcher::start(&sandbox, &["-"]);
    let mut pipe = watcher.child.stdin.take().unwrap();
    let greeting = "/docker-entrypoint.sh: Configuration complete; ready for start up\n";
    pipe.write_all((greeting.to_owned() + &lines(0..3)).as_bytes())
        .unwrap();
    watcher.until(|view| view["requests"] == 3);
    pipe.write_all(lines(3..5).trim_end().as_bytes()).unwrap();
    drop(pipe);
    assert_eq!(watcher.child.wait().unwrap().code(), Some(0));
    assert_has(
        &watcher.views.iter().last().unwrap(),
        json!({"requests": 5, "rejected": 0}),
    );
}

#[test]
fn more_lines_than_are_kept_are_each_counted_once() {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", "");
    let watcher = Watcher::start(&sandbox, &["access.log"]);
    let padding = "x".repeat(4_000);
    let line = |n: u32| Line::gptbot(format!("/{}?{padding}", n % 3)).later((n / 500).into());
    let mut written = 0;
    for more in [10, 9_000, 1, 1_500, 1_500, 1_500, 1_500, 9] {
        append(
            &sandbox,
            "access.log",
            log((written..written + more).map(line)),
        );
        written += more;
        watcher.counts(written.into());
    }
    let window = &watcher.stop()["window"];
    assert_has(window, json!({"requests": written, "estimated": false}));
    assert_eq!(window["bots"].row("key", "GPTBot")["requests"], written);
    assert_eq!(
        window["urls"].row("key", "/0?*")["requests"],
        written.div_ceil(3)
    );
}

#[test]
#[ignore = "needs logrotate"]
fn real_logrotate_loses_and_doubles_nothing() {
    for how in [
        "create",
        "create\ncompress\ndelaycompress",
        "copytruncate",
        "copytruncate\ncompress",
    ] {
        each_watch(|sandbox, watcher| {
            let path = sandbox.path(LOG);
            sandbox.write(
                "rotate.conf",
                format!("{} {{\nrotate 20\n{how}\n}}\n", path.display()),
            );
            for turn in 1..=12 {
                append(sandbox, LOG, lines(100 * turn..100 * turn + 100));
                let status = Command::new("logrotate")
                    .env("PATH", "/usr/sbin:/usr/bin:/bin")
                    .args(["--force", "--state", "rotate.state", "rotate.conf"])
                    .current_dir(sandbox.path(""))
                    .status();
                assert!(status.unwrap().success());
                if turn % 4 == 0 {
                    watcher.counts(100 * u64::from(turn) + 100);
                }
            }
            1_300
        });
    }
}

#[test]
fn a_copy_in_a_subfolder_serves_too() {
    each_watch(|sandbox, watcher| {
        fs::create_dir(sandbox.path("logs/old")).unwrap();
        watcher.unseen(|| {
            append(sandbox, LOG, lines(100..150));
            copy_and_truncate(sandbox, "logs/old/access.log.1");
        });
        150
    });
}

#[test]
fn a_longer_copy_that_replaces_the_log_and_a_backup_of_it_add_only_what_is_new() {
    each_watch(|sandbox, _| {
        sandbox.write("logs/before-the-move.txt", lines(0..100));
        sandbox.write("synced", lines(0..130));
        rename(sandbox, "synced", LOG);
        130
    });
}

#[test]
fn a_pattern_finds_new_files_and_a_log_may_be_missing_after_its_rotation() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/a.log", lines(0..10));
    sandbox.write("access.log.1", lines(100..200));
    let watcher = Watcher::start(&sandbox, &["logs/*.log", "access.log"]);
    sandbox.write("logs/b.log", lines(10..15));
    sandbox.write("access.log", lines(15..18));
    watcher.counts(18);
    assert_eq!(watcher.stop()["requests"], 18);
}

#[test]
fn a_copy_that_is_there_at_the_start_counts_only_if_it_grows() {
    for copied in [3, 100, 105] {
        let sandbox = Sandbox::new();
        sandbox.write(LOG, lines(0..105));
        sandbox.write("logs/access.log.1", lines(0..copied));
        let watcher = Watcher::start(&sandbox, &["logs"]);
        watcher.counts(105);
        append(&sandbox, "logs/access.log.1", lines(200..202));
        watcher.counts(107);
        assert_eq!(watcher.stop()["requests"], 107);
    }
}

#[cfg(unix)]
#[test]
fn the_copy_of_a_linked_log_is_found_beside_its_target() {
    let sandbox = Sandbox::new();
    sandbox.write("var/log/access.log", lines(0..10));
    fs::create_dir(sandbox.path("logs")).unwrap();
    std::os::unix::fs::symlink("../var/log/access.log", sandbox.path(LOG)).unwrap();
    let watcher = Watcher::start(&sandbox, &[LOG]);
    watcher.unseen(|| {
        append(&sandbox, LOG, lines(10..15));
        copy_and_truncate(&sandbox, "var/log/access.log.1");
    });
    watcher.counts(15);
}

#[test]
fn an_inferred_layout_is_worked_out_again_as_a_new_log_grows() {
    let line =
        |agent| format!("02/Mar/2026:10:00:00 +0000|192.0.2.1|{agent}|GET /a HTTP/1.1|200|512\n");
    let sandbox = Sandbox::new();
    let path = sandbox.write("access.log", line("-"));
    let watcher = Watcher::start(&sandbox, &["access.log"]);
    let mut file = File::options().append(true).open(path).unwrap();
    file.write_all(line("GPTBot/1.2").as_bytes()).unwrap();
    watcher.until(|view| view.to_string().contains("GPTBot"));
}

#[test]
fn a_user_agent_cannot_pass_for_a_w3c_header() {
    let sandbox = Sandbox::new();
    let row = |agent: &str| format!("2026-03-02 10:00:00 192.0.2.1 GET / 200 {agent}\n");
    let header = "#Fields: date time c-ip cs-method cs-uri-stem sc-status cs(User-Agent)\n";
    sandbox.write(LOG, header.to_owned() + &row("curl/8.5.0").repeat(10));
    let watcher = Watcher::start(&sandbox, &[LOG]);
    watcher.counts(10);
    append(&sandbox, LOG, row("x#Fields:a"));
    watcher.counts(11);
    append(&sandbox, LOG, row("curl/8.5.0").repeat(5));
    watcher.counts(16);
    assert_has(&watcher.stop(), json!({"requests": 16, "rejected": 0}));
}
