//! What a store keeps of the clients that name no bot, and the groups that it gives.

use std::collections::BTreeSet;
use std::fs;
use std::io::Cursor;

use polars_io::prelude::{ParquetReader, SerReader};
use serde_json::{Value, json};

use super::traffic::{self, GROUP_KINDS, PRIVATE, chrome};
use super::{files_in, ingest, stored};
use crate::support::{Line, Report, Sandbox, assert_says, log};

const DAY: i64 = 86_400;

pub fn feed(sandbox: &Sandbox, text: &str, args: &[&str]) -> Value {
    sandbox.write("piece.log", text);
    ingest(sandbox, &[&["piece.log"], args].concat())
}

/// A report's `traffic` and `groups`, without what a store words or counts in another way.
pub fn classes(report: &Value) -> [Value; 2] {
    let mut groups = report["groups"].clone();
    for group in groups.as_array_mut().unwrap() {
        for key in ["command", "evidence", "addresses_estimated"] {
            group[key].take();
        }
        // Its one address has no name, and so counts on each day.
        if group["kind"] == "prefetch" {
            group["addresses"].take();
        }
    }
    [report["traffic"].clone(), groups]
}

pub fn kinds(report: &Value) -> Vec<&str> {
    let groups = report["groups"].as_array().unwrap().iter();
    let kinds = BTreeSet::from_iter(groups.map(|group| group["kind"].as_str().unwrap()));
    kinds.into_iter().collect()
}

/// All the text in the store's files, with Parquet decoded.
pub fn all_text(sandbox: &Sandbox) -> String {
    let mut text = String::new();
    for (name, bytes) in files_in(&sandbox.path("store")) {
        if !name.ends_with(".parquet") {
            text += &String::from_utf8(bytes).unwrap();
            continue;
        }
        let frame = ParquetReader::new(Cursor::new(bytes)).finish().unwrap();
        for column in frame.columns().iter().filter_map(|it| it.str().ok()) {
            text += &log(BTreeSet::from_iter(column.iter().flatten()));
        }
    }
    text
}

fn open_days(sandbox: &Sandbox) -> Vec<String> {
    let keys = fs::read(sandbox.path("store/keys.json")).unwrap_or(b"{}".into());
    let keys: Value = serde_json::from_slice(&keys).unwrap();
    keys.as_object().unwrap().keys().cloned().collect()
}

/// Makes it seem that every key was last used this many hours earlier.
fn age_keys(sandbox: &Sandbox, hours: u64) {
    let mut keys: Value = serde_json::from_str(&sandbox.read("store/keys.json")).unwrap();
    for key in keys.as_object_mut().unwrap().values_mut() {
        key["used"] = json!(key["used"].as_u64().unwrap() - 3600 * hours);
    }
    sandbox.write("store/keys.json", keys.to_string());
}

/// The distinct values of some columns of `hits --store`.
fn listed(sandbox: &Sandbox, args: &[&str], columns: &[&str]) -> Value {
    let hits = sandbox.botlog(&["hits", "--store", "store", "--format", "jsonl"]);
    let text = hits.args(args).text();
    let mut rows = Vec::from_iter(text.lines().map(|line| {
        let row: Value = serde_json::from_str(line).unwrap();
        Value::from_iter(columns.iter().map(|column| row[column].clone()))
    }));
    rows.sort_by_key(Value::to_string);
    rows.dedup();
    rows.into()
}

#[test]
fn the_groups_are_those_of_the_log_however_the_store_was_fed() {
    let (hours, days) = (traffic::hours(), traffic::days());
    let one_off = Sandbox::new();
    let expected = one_off.report(days.concat(), &[]);
    assert_eq!(kinds(&expected), GROUP_KINDS);
    let weekly = ["weekly", "--week", "2026-W10"];
    let expected_week = one_off.botlog(&weekly).arg("access.log").report();
    assert_eq!(kinds(&expected_week), GROUP_KINDS);

    let reversed = Vec::from_iter(hours.iter().rev().cloned());
    let growing = Vec::from_iter((1..=hours.len()).map(|end| hours[..end].concat()));
    for pieces in [vec![days.concat()], days, hours, reversed, growing] {
        let sandbox = Sandbox::new();
        for piece in &pieces {
            let summary = feed(&sandbox, piece, &[]);
            assert!(!summary["notes"].to_string().contains("forgotten"));
        }
        let week = sandbox.botlog(&weekly).args(&["--store", "store"]).report();
        for (found, expected) in [(stored(&sandbox), &expected), (week, &expected_week)] {
            let [found, expected] = [&found, expected].map(classes);
            assert_eq!(found, expected, "{} pieces", pieces.len());
        }
    }
}

#[test]
fn no_file_ever_holds_the_address_agent_or_query_of_a_person_or_a_swarm() {
    let sandbox = Sandbox::new();
    let next_week = log([Line::googlebot("/").later(7 * DAY)]);
    for piece in traffic::hours().into_iter().chain([next_week]) {
        feed(&sandbox, &piece, &[]);
        let text = all_text(&sandbox).replace("\"secret\":", "");
        assert_says(&text, &["203.0.113.1", "Chrome 65 on Windows", "/blog/*?"]);
        for private in PRIVATE {
            assert!(!text.contains(private), "{private}");
        }
    }
    assert!(!sandbox.path("store/keys.json").exists());
}

#[test]
fn the_same_client_has_other_hashes_on_another_day_and_in_another_store() {
    let mut found = BTreeSet::new();
    for sandbox in [Sandbox::new(), Sandbox::new()] {
        let lines = [0, 1, DAY].map(|time| Line::browser("/").later(time));
        feed(&sandbox, &log(lines), &[]);
        for part in files_in(&sandbox.path("store/people")).into_values() {
            let frame = ParquetReader::new(Cursor::new(part)).finish().unwrap();
            for name in [
                "address_key",
                "agent_key",
                "network_key",
                "wide_network_key",
            ] {
                let values = frame.column(name).unwrap().as_materialized_series().iter();
                found.extend(values.map(|value| value.to_string()));
            }
        }
    }
    assert_eq!(found.len(), 2 * 2 * 4);
}

#[test]
fn plainly_automated_clients_are_listed_with_their_names() {
    let sandbox = Sandbox::new();
    for piece in traffic::hours() {
        feed(&sandbox, &piece, &[]);
    }
    let (report, robot) = (stored(&sandbox), chrome(140, "OddBuild"));
    let group = |kind: &str, columns| {
        let id = report["groups"].row("kind", kind)["id"].as_str().unwrap();
        listed(&sandbox, &["--group", id], columns)
    };
    let who = &["address", "user_agent"];
    assert_eq!(group("scanner", who), json!([["203.0.113.1", robot]]));
    assert_eq!(group("scraper", who), json!([["203.0.113.2", robot]]));
    assert_eq!(group("no-agent", who), json!([["203.0.113.3", null]]));
    assert_eq!(group("login", who), json!([["203.0.113.5", robot]]));
    assert_eq!(group("prefetch", who), json!([[null, null]]));
    let what = &["address", "url"];
    assert_eq!(
        group("flood", what),
        json!([["203.0.113.4", "/img/missing.png"]])
    );
    assert_eq!(group("swarm", what), json!([[null, "/blog/*?"]]));

    let prune = ["prune", "--keep", "1d", "--store", "store"];
    sandbox.botlog(&prune).text();
    assert!(!all_text(&sandbox).contains("203.0.113."));
    assert!(open_days(&sandbox).is_empty());
}

#[test]
fn a_floods_path_is_not_kept_if_it_may_be_a_persons_own() {
    let retry = |n: i64| {
        Line::browser("/avatar/ann@example.org.png")
            .status(404)
            .later(n / 10)
    };
    let sandbox = Sandbox::new();
    feed(&sandbox, &log((0..20_000).map(retry)), &[]);
    assert_eq!(kinds(&stored(&sandbox)), ["flood"]);
    assert!(!all_text(&sandbox).contains("ann@"));
}

#[test]
fn a_client_that_loads_assets_later_loses_its_name() {
    let sandbox = Sandbox::new();
    let page = |number| Line::browser(format!("/shop/{number}")).later(number);
    let first = page(0).referrer("https://www.google.com/");
    feed(
        &sandbox,
        &log([first].into_iter().chain((1..60).map(page))),
        &[],
    );
    let who = || listed(&sandbox, &["--all"], &["class", "address"]);
    assert_eq!(who(), json!([["automated", "203.0.113.5"]]));

    let asset = |number| Line::browser(format!("/{number}.png")).later(3600);
    feed(&sandbox, &log((0..20).map(asset)), &[]);
    assert_eq!(who(), json!([["person", null]]));
    assert!(!all_text(&sandbox).contains("203.0.113.5"));
}

#[test]
fn a_scanner_that_shares_its_address_with_a_visitor_is_not_named() {
    let sandbox = Sandbox::new();
    let probe = Line::browser("/.env").agent(chrome(140, "OddBuild"));
    feed(&sandbox, &log([probe.status(404)]), &[]);
    assert!(all_text(&sandbox).contains("203.0.113.5"));
    feed(&sandbox, &log(["/", "/site.css"].map(Line::browser)), &[]);
    assert!(!all_text(&sandbox).contains("203.0.113.5"));
    assert_eq!(kinds(&stored(&sandbox)), ["scanner"]);
}

#[test]
fn the_clients_of_a_log_without_user_agents_are_not_accused_of_sending_none() {
    let sandbox = Sandbox::new();
    let common = |line: Line| line.agent("-").to_string().replace(r#" "-" "-""#, "");
    sandbox.write(
        "common.log",
        log(["/a", "/b", "/c"].map(Line::browser).map(common)),
    );
    sandbox.write(
        "combined.log",
        log([Line::browser("/").address("203.0.113.6")]),
    );
    ingest(&sandbox, &["common.log", "combined.log"]);
    let who = listed(&sandbox, &["--all"], &["class", "address"]);
    assert_eq!(who, json!([["person", null]]));
}

#[test]
fn a_key_is_deleted_two_days_on_and_late_lines_get_another() {
    let sandbox = Sandbox::new();
    let on_day = |day: i64| Line::browser("/").later(day * DAY);
    feed(&sandbox, &log([on_day(0)]), &[]);
    let first: Value = serde_json::from_str(&sandbox.read("store/keys.json")).unwrap();
    let secret = first["2026-03-02"]["secret"].to_string();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let file = fs::metadata(sandbox.path("store/keys.json")).unwrap();
        assert_eq!(file.permissions().mode() & 0o777, 0o600);
    }
    let stray = log([on_day(0).at("2046-01-01T00:00:00Z").agent("curl/8.5.0")]);
    feed(&sandbox, &(on_day(1).times(20) + &stray), &[]);
    assert_eq!(open_days(&sandbox), ["2026-03-02", "2026-03-03"]);
    assert!(all_text(&sandbox).contains(&secret));

    feed(&sandbox, &log([on_day(2)]), &[]);
    assert_eq!(open_days(&sandbox), ["2026-03-03", "2026-03-04"]);
    feed(&sandbox, &log([on_day(0)]), &["--force"]);
    assert_eq!(open_days(&sandbox), ["2026-03-03", "2026-03-04"]);

    let late = feed(&sandbox, &log([on_day(0).later(1)]), &[]);
    assert_says(&late["notes"].to_string(), &["2026-03-02", "counts as two"]);
    assert_eq!(open_days(&sandbox).len(), 3);
    assert!(!all_text(&sandbox).contains(&secret));
}

#[test]
fn an_idle_key_is_deleted_by_ingest_and_by_prune() {
    for command in [&["ingest", "piece.log"][..], &["prune", "--keep", "9999d"]] {
        let sandbox = Sandbox::new();
        feed(&sandbox, &log([Line::browser("/")]), &[]);
        for (hours, open) in [(71, 1), (2, 0)] {
            age_keys(&sandbox, hours);
            sandbox.botlog(command).args(&["--store", "store"]).text();
            assert_eq!(open_days(&sandbox).len(), open, "{command:?}");
        }
    }
}

#[test]
fn servers_behind_a_load_balancer_share_their_clients() {
    let (sandbox, whole) = (Sandbox::new(), traffic::days().concat());
    let (assets, pages): (Vec<_>, Vec<_>) = whole.lines().partition(|it| it.contains(".css"));
    feed(&sandbox, &log(pages), &["--source", "web1"]);
    feed(&sandbox, &log(assets), &["--source", "web2"]);
    let (found, expected) = (stored(&sandbox), sandbox.report(&whole, &[]));
    assert_eq!(kinds(&found), GROUP_KINDS);
    assert_eq!(found["traffic"], expected["traffic"]);

    age_keys(&sandbox, 13);
    let later = log([Line::googlebot("/").later(3 * DAY)]);
    feed(&sandbox, &later, &["--source", "web1"]);
    assert_eq!(open_days(&sandbox), ["2026-03-04"]);
}

#[test]
fn a_damaged_key_file_costs_only_the_link_between_two_ingests() {
    let sandbox = Sandbox::new();
    feed(&sandbox, &log([Line::browser("/")]), &[]);
    sandbox.write("store/keys.json", "{\"2026-03-02\": 7");
    let summary = feed(&sandbox, &log([Line::browser("/more")]), &[]);
    assert_says(&summary["notes"].to_string(), &["counts as two"]);
    assert_eq!(stored(&sandbox)["traffic"]["people"]["requests"], 2);
    assert_eq!(open_days(&sandbox), ["2026-03-02"]);
}

#[test]
fn damaged_names_are_refused_and_can_be_moved_away() {
    let (sandbox, path) = (
        Sandbox::new(),
        "store/automated/date=2026-03-02/00000.parquet",
    );
    feed(&sandbox, &log([Line::browser("/.env").status(404)]), &[]);
    sandbox.write(path, "junk");
    let error = sandbox.botlog(&["--store", "store"]).error();
    assert_says(&error.replace('\\', "/"), &[path, "is damaged"]);
    fs::remove_file(sandbox.path(path)).unwrap();
    assert_eq!(kinds(&stored(&sandbox)), ["scanner"]);
}
