//! Mistyped commands, and wildcards that no shell has expanded.

use serde_json::json;

use super::{crawl, sandbox, words};
use crate::support::{Line, Report, Sandbox, assert_says};

#[test]
fn a_mistyped_command_gets_a_suggestion() {
    let sandbox = sandbox();
    for (line, advice) in [
        ("verfy 192.0.2.1 --as Googlebot", "`botlog verify`?"),
        ("tpo access.log", "`botlog top`?"),
        ("-q Weekly access.log", "`botlog weekly`?"),
        ("rule access.log --for nginx", "`botlog rules`?"),
        ("compl bash", "`botlog completions`?"),
        ("version", "`botlog --version`?"),
        ("analyze access.log", "`botlog LOG`"),
        (
            "--since 1h top access.log",
            "put the command before its flags",
        ),
    ] {
        let error = sandbox.botlog(&words(line)).error();
        assert_says(&error, &[advice]);
        assert!(!error.contains("cannot read"), "{error}");
    }
}

#[test]
fn any_other_missing_file_is_just_missing() {
    for name in [
        "acces.log",
        "logs",
        "www",
        "nginx",
        "top.log",
        "./tpo",
        "top/",
    ] {
        let error = Sandbox::new().botlog(&[name]).error();
        assert_says(&error, &[&format!("cannot read {name}")]);
    }
}

#[test]
fn a_file_that_is_named_like_a_command_is_read() {
    for name in ["verfy", "report", "top"] {
        let sandbox = Sandbox::new();
        sandbox.write(name, crawl());
        for args in [&[name][..], &["-q", name]] {
            assert_eq!(sandbox.botlog(args).report()["input"]["requests"], 303);
        }
    }
}

fn sites() -> Sandbox {
    let sandbox = Sandbox::new();
    let names = [
        "shop/a.log",
        "shop/b[1].log",
        "shop/.c.log",
        "blog/a.log",
        "blog/a.log.1",
    ];
    for (hour, name) in (0..).zip(names) {
        sandbox.write(name, Line::googlebot("/x").later(hour * 3600).times(1));
    }
    sandbox
}

#[test]
fn wildcards_in_a_logs_name_are_expanded() {
    let sandbox = sites();
    for (pattern, files) in [
        ("shop/*.log", json!(["shop/a.log", "shop/b[1].log"])),
        ("*/a.log", json!(["blog/a.log", "shop/a.log"])),
        ("blog/a.log.?", json!(["blog/a.log.1"])),
        ("shop/b[1]*", json!(["shop/b[1].log"])),
        ("b**", json!(["blog/a.log", "blog/a.log.1"])),
    ] {
        let report = sandbox.botlog(&[pattern]).report();
        let names = report["input"]["files"].column("name").to_string();
        assert_eq!(names.replace(r"\\", "/"), files.to_string(), "{pattern}");
    }
    let error = sandbox.botlog(&["shop/*.gz"]).error();
    assert_says(&error, &["cannot read shop/*.gz: no such file"]);
    let overwrite = sandbox.botlog(&words("shop/* --format json -o shop/a.log"));
    assert_says(&overwrite.error(), &["will not be overwritten"]);
}

#[test]
fn wildcards_in_a_flags_value_are_left_alone() {
    let sandbox = sites();
    let line = "hits shop/a.* --url /* --site shop/*=shop.example --json";
    let row: serde_json::Value =
        serde_json::from_str(&sandbox.botlog(&words(line)).text()).unwrap();
    assert_eq!([&row["host"], &row["url"]], ["shop.example", "/x"]);
}

#[cfg(unix)]
#[test]
fn a_file_whose_name_has_a_wildcard_stands_for_itself() {
    let sandbox = sites();
    sandbox.write("shop/*.log", crawl());
    assert_eq!(
        sandbox.botlog(&["shop/*.log"]).report()["input"]["requests"],
        303
    );
}
