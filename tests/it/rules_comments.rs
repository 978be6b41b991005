//! What stops a rule against a group, and what `rules` says of the rules that it writes or leaves out.

use serde_json::{Value, json};

use crate::rules::{active, rules};
use crate::rules_clients::{
    CLOUDFLARE_EDGE, SCANNER, chrome, named, scanner, site_with, swarm, swarm_among_its_like, visit,
};
use crate::rules_limits::gptbot;
use crate::support::{Line, Sandbox, assert_has, assert_says, log};

const BLOCK: [&str; 2] = ["--block-group", "swarm"];
const LIMIT: [&str; 2] = ["--limit", "swarm"];

/// The output for nginx, with each wrapped comment on one line.
fn file(log: &str, args: &[&str]) -> String {
    let plan = named(log, "nginx", args);
    plan["file"].as_str().unwrap().replace("\n#   ", " ")
}

/// A request like the swarm's, which a CDN passed on while the swarm was at its busiest.
fn relayed(n: u32, version: u32) -> Line {
    let line = Line::browser(format!("/product/{n}")).agent(chrome(version));
    line.address(CLOUDFLARE_EDGE).later((200 + n).into())
}

#[test]
fn a_few_strays_do_not_stop_a_rule_on_an_outdated_browser() {
    let log = site_with(swarm(|_| chrome(65)).chain((0..4).map(|n| relayed(n, 65))));
    for args in [BLOCK, LIMIT] {
        let rule = &named(&log, "nginx", &args)["rules"][0];
        assert_has(rule, json!({"withheld": null}));
        assert_eq!(rule["replay"]["people"]["count"], 4);
        assert_eq!(rule["replay"]["strays"], 4);
        let said = ["unproven people at 1 address", "4 requests from people"];
        assert_says(&file(&log, &args), &said);
    }
}

#[test]
fn many_strays_a_sign_of_life_or_a_current_browser_stop_it() {
    let many = Vec::from_iter((0..20).map(|n| relayed(n, 65)));
    let alive = Vec::from(visit(relayed(0, 65)));
    for (version, others) in [(65, many), (65, alive), (109, vec![relayed(0, 109)])] {
        let log = site_with(swarm(|_| chrome(version)).chain(others));
        let file = file(&log, &BLOCK);
        assert!(active(&file).is_empty(), "{file}");
        assert_says(&file, &["Left out: it would refuse people."]);
    }
}

#[test]
fn a_withheld_rule_says_so_first_comes_last_and_keeps_its_lines() {
    let log = swarm_among_its_like() + &log(gptbot(40));
    let plan = named(
        &log,
        "nginx",
        &[BLOCK, ["--limit", "swarm,GPTBot"]].concat(),
    );
    let file = plan["file"].as_str().unwrap();
    assert!(
        file.starts_with("# Rules written: 1. Left out: 2.\n"),
        "{file}"
    );
    let (usable, left_out) = file.split_once("\n\n# Left out: ").unwrap();
    assert!(usable.contains("\nlimit_req zone=botlog_gptbot"), "{file}");
    assert!(active(&format!("#{left_out}")).is_empty(), "{file}");
    assert_says(left_out, &["limit_req_zone $botlog_swarm"]);
    let rules = plan["rules"].as_array().unwrap().iter();
    let withheld = rules.filter(|rule| rule["withheld"] != Value::Null);
    let lines = Vec::from_iter(withheld.flat_map(|rule| rule["text"].as_str().unwrap().lines()));
    assert!(lines.len() > 6);
    for line in lines {
        assert!(left_out.contains(&format!("\n#   {line}\n")), "{file}");
    }
}

#[test]
fn a_signature_s_replay_says_how_much_it_rests_on() {
    let with_people = |people: i64, seconds_apart: i64| {
        let page = |n| Line::browser("/").address(format!("14.{}.{}.7", n / 200, n % 200));
        let more = (0..people).flat_map(|n| visit(page(n).later(n * seconds_apart)));
        site_with(swarm(|_| chrome(65)).chain(more))
    };
    for args in [BLOCK, LIMIT] {
        let said = [
            "Warning: the replay rests on 200 requests from people, in 50 min",
            "under a day",
        ];
        assert_says(&file(&with_people(0, 0), &args), &said);
    }
    let few = file(&with_people(10, 20_000), &BLOCK);
    assert_says(&few, &["Warning", "only 110 addresses"]);
    let enough = file(&with_people(1000, 260), &BLOCK);
    assert_says(&enough, &["rests on 2,200 requests from people, in 3 days"]);
    assert!(!enough.contains("Warning"), "{enough}");
}

#[test]
fn a_long_lived_browser_counts_as_current() {
    let firefox = "Mozilla/5.0 (Windows NT 6.1; rv:109.0) Gecko/20100101 Firefox/115.0";
    let safari = "Mozilla/5.0 (Macintosh) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/15.6 Safari/605.1.15";
    let edge = chrome(109) + " Edg/109.0.0.0";
    for agent in [firefox, safari, &edge, &chrome(116)] {
        let log = site_with(swarm(|_| agent.into()));
        assert_says(&file(&log, &BLOCK), &["it names a current browser"]);
        let plan = named(&log, "cloudflare", &BLOCK);
        assert_eq!(plan["rules"][0]["action"], "challenge", "{plan:#}");
    }
    assert!(!file(&site_with(swarm(|_| chrome(108))), &BLOCK).contains("current browser"));
}

#[test]
fn a_rule_names_the_other_groups_that_it_stops() {
    let probe = |line: Line| line.agent(chrome(65)).target("/product/.env");
    let log = site_with(swarm(|_| chrome(65)).chain(scanner(SCANNER).into_iter().map(probe)));
    let said = [
        "This group sent 600 of those",
        "other groups sent 20 requests: scanner 20.",
    ];
    assert_says(&file(&log, &BLOCK), &said);
}

#[test]
fn the_comment_asks_for_a_second_file_only_if_there_is_none() {
    let (log, limit) = (site_with(gptbot(40)), ["--limit", "GPTBot"]);
    assert_says(&file(&log, &limit), &["botlog-http.conf", "--http-file"]);
    let given = file(&log, &[limit, ["--http-file", "zones.conf"]].concat());
    assert!(!given.contains("--http-file"), "{given}");
    let jail = named(&log, "fail2ban", &["--jail-file", "jail.conf"]);
    assert!(!jail["file"].as_str().unwrap().contains("--jail-file"));
}

#[test]
fn quiet_does_not_hide_that_something_named_got_no_rule() {
    let (sandbox, log) = (Sandbox::with_ranges(), swarm_among_its_like());
    let stderr = |target, args: &[&str]| {
        let run = rules(&sandbox, &log, &["--for", target]).args(args);
        run.run().exits(0).stderr
    };
    for (target, args, said) in [
        (
            "list",
            ["--block-address", "10.0.0.1"],
            "No rule for 10.0.0.1",
        ),
        ("list", BLOCK, "No rule for the group swarm:chrome-65"),
        ("robots", BLOCK, "No rule for --block-group"),
        ("apache", LIMIT, "No rule for --limit swarm"),
        ("nginx", BLOCK, "Left out the rule group.swarm:chrome-65"),
        (
            "nginx",
            LIMIT,
            "Left out the rule limit.group.swarm:chrome-65",
        ),
    ] {
        assert_says(&stderr(target, &[args[0], args[1], "-q"]), &[said]);
        assert_eq!(stderr(target, &args).matches(said).count(), 1);
    }
    assert_eq!(stderr("list", &["--block-address", SCANNER, "-q"]), "");
}

#[test]
fn a_limit_that_limits_nobody_says_so_first() {
    let log = site_with([Line::gptbot("/")]);
    for (name, why) in [
        ("search", "search crawlers, which it spares"),
        ("Bytespider", "no request matches it"),
        ("GPTBot", "never went faster"),
    ] {
        let file = file(&log, &["--limit", name]);
        assert!(
            file.contains("\n\n# This limits nobody in this log: "),
            "{file}"
        );
        assert_says(&file, &[why]);
        assert!(!file.contains("0 of 0"), "{file}");
        assert_eq!(file.contains("never went"), name == "GPTBot");
    }
}
