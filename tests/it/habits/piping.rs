//! Standard input without a `-`.

use super::{crawl, sandbox, words};
use crate::support::{Line, Sandbox, assert_says, gzip};

const READERS: [&str; 8] = [
    "",
    "top",
    "who 203.0.113.9",
    "weekly --week 2026-W10",
    "hits",
    "urls",
    "verify",
    "rules --for nginx",
];

#[test]
fn every_command_reads_a_pipe_as_if_it_were_named() {
    let sandbox = sandbox();
    for command in READERS {
        let botlog = || sandbox.botlog(&words(command));
        let named = botlog().arg("-").stdin(crawl()).text();
        assert!(!named.is_empty(), "{command}");
        assert_eq!(botlog().stdin(crawl()).text(), named, "{command}");
    }
    let report = sandbox.botlog(&[]).stdin(gzip(crawl())).report();
    assert_eq!(report["input"]["requests"], 303);
}

#[test]
fn an_empty_input_is_a_usage_error() {
    let sandbox = sandbox();
    for command in READERS {
        for input in ["", " \r\n\n"] {
            let error = sandbox.botlog(&words(command)).stdin(input).error();
            assert_says(&error, &["no log given"]);
        }
    }
    assert_says(&Sandbox::new().botlog(&[]).error(), &["Usage:", "--help"]);
}

#[test]
fn a_log_or_a_store_leaves_standard_input_unread() {
    let sandbox = sandbox();
    let piped = |line| {
        sandbox
            .botlog(&words(line))
            .stdin(Line::gptbot("/").times(5))
    };
    assert_says(
        &piped("ingest --store store").error(),
        &["- for standard input"],
    );
    piped("ingest access.log --store store").text();
    for line in ["access.log", "--store store"] {
        assert_eq!(piped(line).report()["input"]["requests"], 303);
    }
    sandbox.write("botlog.toml", "store = 'store'");
    assert_says(&piped("").text(), &["303 requests"]);
}

#[test]
fn an_output_does_not_replace_the_log_that_may_feed_the_pipe() {
    let sandbox = sandbox();
    let botlog = sandbox.botlog(&words("--format json -o access.log"));
    assert_says(&botlog.stdin(crawl()).error(), &["will not be overwritten"]);
    assert_eq!(sandbox.read("access.log"), crawl());
}
