//! Logs as servers, CDNs, collectors and spreadsheets write them.

mod ambiguous_values;
mod applications;
mod copied_text;
mod custom;
mod described;
mod empty_values;
mod envelopes;
mod every_format;
mod extra_fields;
mod floods;
mod further_fields;
mod gained_fields;
mod inferred;
mod layout_changes;
mod layouts;
mod long_values;
mod meaning;
mod packing;
mod parquet;
mod real_servers;
mod response_times;
mod rotated_logs;
mod second_logs;
mod sizes;
mod tables;

use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::Value;

use crate::support::{Report, Sandbox, shared};

/// The bots' requests in the sandbox's files, as an array.
#[track_caller]
fn hits(sandbox: &Sandbox, args: &[&str]) -> Value {
    let rows = sandbox.botlog(&["hits", "--format", "jsonl"]).args(args);
    let rows = rows.text();
    let parse = |row| serde_json::from_str::<Value>(row).unwrap();
    rows.lines().map(parse).collect()
}

#[track_caller]
fn hits_in(log: impl AsRef<[u8]>, args: &[&str]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", log);
    hits(&sandbox, &[&["access.log"], args].concat())
}

/// The notes of the report on `log`, as one text.
#[track_caller]
fn notes_on(log: impl AsRef<[u8]>, args: &[&str]) -> String {
    let notes = &Sandbox::new().report(log, args)["notes"];
    let texts = notes.as_array().unwrap().iter().filter_map(Value::as_str);
    Vec::from_iter(texts).join("\n")
}

/// A URL as botlog shows it, with bytes beyond ASCII encoded.
fn shown(url: &str) -> String {
    utf8_percent_encode(url, CONTROLS).to_string()
}

/// The message with which `log` is refused.
#[track_caller]
fn refusal(log: impl AsRef<[u8]>, args: &[&str]) -> String {
    Sandbox::new().analyse(log, args).error()
}

/// A unit test in `parse::shared_samples` checks each file's own count and fields.
#[test]
#[ignore = "reads ../shared"]
fn one_run_reads_every_sample_file() {
    let sandbox = Sandbox::new();
    let botlog = sandbox.botlog(&["--only", "bots"]);
    let report = botlog.arg(shared("logs/formats")).report();
    assert_eq!(report["input"]["files"].as_array().unwrap().len(), 41);
    let [requests, .., rejected] = report.line_counts();
    assert_eq!((requests, rejected), (1656, 4));
}
