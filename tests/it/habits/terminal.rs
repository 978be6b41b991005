//! botlog in a real terminal.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::{crawl, sandbox};
use crate::support::{Output, Sandbox, assert_says};

const BOTLOG: &str = env!("CARGO_BIN_EXE_botlog");

/// Runs a shell's line, in which `$BOTLOG` is the binary. Everything printed is in `stdout`.
fn in_terminal(sandbox: &Sandbox, line: &str) -> Command {
    let mut script = Command::new("script");
    script.args(["-qec", line, "/dev/null"]).env_clear();
    script.current_dir(sandbox.path(""));
    script.env("HOME", sandbox.path("home")).envs([
        ("PATH", "/usr/bin:/bin"),
        ("TERM", "xterm"),
        ("BOTLOG", BOTLOG),
        ("BOTLOG_OFFLINE", "1"),
    ]);
    script
}

fn run(command: &mut Command) -> Output {
    command.output().unwrap().into()
}

#[test]
#[ignore = "needs util-linux's script, for a terminal"]
fn run_bare_it_shows_examples_that_work_on_the_logs_that_it_finds() {
    let sandbox = Sandbox::new();
    sandbox.write("my site.log", crawl());
    sandbox.write("changelog.txt", "Fixed a bug.\n");
    sandbox.write("home/access-logs/example.com", crawl());
    sandbox.write("home/logs/php.log", "PHP Warning: something\n");
    let text = run(&mut in_terminal(&sandbox, "$BOTLOG")).exits(2).stdout;
    let found = ["'./my site.log' in this folder", "home/access-logs cPanel"];
    assert_says(&text, &found);
    assert!(
        !text.contains("changelog") && !text.contains("home/logs"),
        "{text}"
    );

    let examples = Vec::from_iter(text.lines().filter_map(|it| it.strip_prefix("  botlog ")));
    assert_eq!(examples.len(), 3, "{text}");
    for example in examples {
        let args = shlex::split(example).unwrap();
        let args = Vec::from_iter(args.iter().map(String::as_str));
        sandbox.botlog(&args).run().exits(0);
    }
}

#[test]
#[ignore = "needs util-linux's script, for a terminal"]
fn a_log_that_may_not_be_read_is_said_to_need_sudo() {
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::new();
    sandbox.write("access.log", crawl());
    sandbox.write("error.log", "closed");
    sandbox.write("home/logs/access.log", crawl());
    let set_mode =
        |name, mode| fs::set_permissions(sandbox.path(name), Permissions::from_mode(mode));
    for (name, mode) in [
        ("", 0o755),
        ("access.log", 0),
        ("error.log", 0),
        ("home/logs", 0),
    ] {
        set_mode(name, mode).unwrap();
    }
    let mut script = in_terminal(&sandbox, "$BOTLOG");
    // Permissions do not stop root, and another user may not reach the build folder.
    if fs::metadata(sandbox.path("")).unwrap().uid() == 0 {
        run(Command::new("cp").arg(BOTLOG).arg(sandbox.path("program"))).exits(0);
        script.uid(NOBODY).env("BOTLOG", "./program");
    }
    let text = run(&mut script).exits(2).stdout;
    set_mode("home/logs", 0o755).unwrap();
    let closed = [
        "./access.log in this folder, needs sudo",
        "home/logs in your home, needs sudo",
    ];
    assert_says(&text, &closed);
    assert!(!text.contains("error.log"), "{text}");
}

#[test]
#[ignore = "needs util-linux's script, for a terminal"]
fn a_terminal_is_never_waited_on_for_a_log() {
    for line in ["$BOTLOG top", "$BOTLOG --full", "$BOTLOG top < /dev/null"] {
        let text = run(&mut in_terminal(&sandbox(), line)).exits(2).stdout;
        assert_says(&text, &["no log given"]);
    }
}

#[test]
#[ignore = "needs util-linux's script, for a terminal"]
fn a_terminal_gets_colour_and_progress_unless_they_are_turned_off() {
    let sandbox = sandbox();
    for (line, has_escapes) in [
        ("$BOTLOG access.log", true),
        ("NO_COLOR=1 $BOTLOG access.log", false),
        ("$BOTLOG access.log --color never", false),
        ("cat access.log | $BOTLOG -o report.txt", true),
        ("cat access.log | $BOTLOG -o report.txt -q", false),
    ] {
        let text = run(&mut in_terminal(&sandbox, line)).exits(0).stdout;
        assert_eq!(text.contains('\x1b'), has_escapes, "{line}: {text}");
    }
}
