//! `rules --limit`: the rate that it takes from a log, its replay, and nginx's answers.

use serde_json::{Value, json};

use crate::rules::{active, plan, rules};
use crate::rules_clients::{SCANNER, chrome, site_with, swarm, swarm_among_its_like};
use crate::support::{BROWSER, GOOGLEBOT, Line, Sandbox, WebServer, assert_has, assert_says, log};

fn limited(log: &str, args: &[&str]) -> Value {
    let args = [&["--for", "nginx", "--only-named", "--limit"], args].concat();
    plan(&Sandbox::with_ranges(), log, &args)
}

/// So many requests of GPTBot in each of ten minutes, evenly spaced, from ten addresses.
pub fn gptbot(per_minute: i64) -> impl Iterator<Item = Line> {
    (0..10 * per_minute).map(move |n| {
        let line = Line::gptbot(format!("/product/{n}")).later(n * 60 / per_minute);
        line.address(format!("198.51.100.{}", 1 + n % 10))
    })
}

fn flood() -> impl Iterator<Item = Line> {
    (0..3000).map(|n| Line::browser("/search").address(SCANNER).later(n / 10))
}

#[test]
fn the_replay_plays_the_bucket_in_the_order_of_time() {
    let burst = |second| vec![Line::gptbot("/a").later(second); 30];
    let lines = [burst(10), burst(0), vec![Line::gptbot("/robots.txt"); 9]].concat();
    let plan = limited(&log(lines), &["GPTBot", "--rate", "1/s"]);
    let rule = &plan["rules"][0];
    assert_eq!(
        rule["limit"],
        json!({"per_minute": 60, "burst": 15, "key": "shared"})
    );
    // 16 fit the empty bucket, and 10 more have room ten seconds later.
    let expected = json!({"admitted": 26, "requests": 34, "bots": {"GPTBot": 34}});
    assert_has(&rule["replay"], expected);
    assert_says(
        plan["file"].as_str().unwrap(),
        &["429 to 34 of 60 requests"],
    );
}

#[test]
fn the_rate_follows_the_log() {
    for (pace, rate) in [(40, 20), (600, 60)] {
        let plan = limited(&site_with(gptbot(pace)), &["ai-training"]);
        assert_has(
            &plan["rules"][0]["limit"],
            json!({"per_minute": rate, "key": "shared"}),
        );
        assert!(plan["rules"][0]["replay"]["requests"].as_i64() > Some(4 * pace));
    }
}

#[test]
fn search_crawlers_are_limited_only_by_name() {
    let images = Line::googlebot("/a.png").agent("Googlebot-Image/1.0");
    let log = Line::googlebot("/").times(100) + &images.times(100);
    let by_purpose = limited(&log, &["search"]);
    assert_has(
        &by_purpose["rules"][0]["replay"],
        json!({"requests": 0, "admitted": 0}),
    );
    let replay = &limited(&log, &["googlebot"])["rules"][0]["replay"];
    assert_eq!(
        replay["bots"],
        json!({"Googlebot": replay["verified_crawlers"]})
    );
    assert!(replay["verified_crawlers"].as_u64() > Some(80));
}

#[test]
fn a_swarm_shares_one_bucket_unless_people_would_be_in_it() {
    let plan = limited(&site_with(swarm(|_| chrome(65))), &["swarm"]);
    let rule = &plan["rules"][0];
    assert_has(&rule["limit"], json!({"per_minute": 60, "key": "shared"}));
    assert!(rule["replay"]["automated"].as_u64() > Some(250));
    assert_has(rule, json!({"withheld": null}));

    let plan = limited(&swarm_among_its_like(), &["swarm"]);
    assert_eq!(plan["rules"][0]["replay"]["people"]["count"], 3);
    assert!(active(plan["file"].as_str().unwrap()).is_empty());
    assert_eq!(plan["http"], Value::Null);
}

#[test]
fn a_flood_is_limited_by_address_unless_that_is_a_proxy_s() {
    let rule = &limited(&site_with(flood()), &["flood"])["rules"][0];
    assert_eq!(rule["limit"]["key"], "address");
    assert!(rule["replay"]["automated"].as_u64() > Some(2500));
    assert_eq!(rule["replay"]["people"]["count"], 0);

    let proxied = flood().map(|line| line.address("10.0.0.1").forwarded(SCANNER));
    let plan = limited(&log(proxied), &["flood"]);
    assert!(
        !plan["file"]
            .as_str()
            .unwrap()
            .contains("$binary_remote_addr")
    );
    assert_says(&plan.to_string(), &["set_real_ip_from"]);
}

#[test]
fn a_target_without_limits_says_so() {
    let (sandbox, log) = (Sandbox::with_ranges(), site_with(gptbot(40)));
    for target in [
        "robots", "apache", "caddy", "nftables", "fail2ban", "anubis", "list",
    ] {
        let plan = plan(&sandbox, &log, &["--for", target, "--limit", "GPTBot"]);
        assert_eq!(plan["rules"], json!([]));
        assert_says(&plan["notes"].to_string(), &["No rule for --limit GPTBot"]);
    }
    let plan = plan(
        &sandbox,
        &log,
        &["--for", "cloudflare", "--limit", "GPTBot"],
    );
    assert_eq!(plan["rules"][0]["limit"]["key"], "address");
    assert_says(plan["file"].as_str().unwrap(), &["A rate limiting rule"]);
}

#[test]
fn the_http_lines_are_a_comment_a_key_and_a_file() {
    let (sandbox, log) = (Sandbox::with_ranges(), site_with(gptbot(40)));
    let args = [
        "--for",
        "nginx",
        "--http-file",
        "http.conf",
        "--limit",
        "GPTBot",
    ];
    let plan = plan(&sandbox, &log, &args);
    let (file, http) = (plan["file"].as_str().unwrap(), sandbox.read("http.conf"));
    assert!(http.starts_with("limit_req_zone ") && plan["http"] == http);
    assert!(file.contains(&format!("#   {http}")));
    assert!(!active(file).concat().contains("limit_req_zone"));

    rules(&sandbox, &log, &args[..4]).text();
    assert_eq!(sandbox.read("http.conf"), "");
    let error = rules(
        &sandbox,
        &log,
        &["--for", "nginx", "--http-file", "access.log"],
    )
    .error();
    assert_says(&error, &["will not be overwritten"]);
    let error = rules(&sandbox, &log, &["--for", "caddy", "--http-file", "a"]).error();
    assert_says(&error, &["--for nginx"]);
}

#[test]
#[ignore = "needs nginx"]
fn nginx_answers_429_as_the_replay_says() {
    const GPTBOT: &str = "GPTBot/1.2";
    let sandbox = Sandbox::with_ranges();
    let log = site_with(flood()) + &Line::gptbot("/").times(20);
    let args = [
        "--for",
        "nginx",
        "--limit",
        "GPTBot,flood",
        "--rate",
        "1/m",
        "--http-file",
        "http.conf",
    ];
    let plan = plan(&sandbox, &log, &args);
    sandbox.write("rules.conf", plan["file"].as_str().unwrap());
    sandbox.write("page", "a page");
    // nginx runs a `return` before any limit, so the requests are for a file.
    let site = "set_real_ip_from 127.0.0.1; include ROOT/rules.conf;
        location ~ . { root ROOT/; add_header X-Own 1; try_files /page =404; }";
    let server = WebServer::nginx(&sandbox, "include ROOT/http.conf;", site);
    let get = |agent: &str, address: u8, url: &str| {
        let headers = format!("User-Agent: {agent}\r\nX-Real-IP: 203.0.113.{address}\r\n");
        server.response("a.example", &format!("GET {url}"), headers)
    };
    let is_served = |response: &String| response.starts_with("HTTP/1.1 200");

    let served = (0..20)
        .map(|n| get(GPTBOT, n, "/"))
        .filter(is_served)
        .count();
    assert_eq!(plan["rules"][0]["replay"]["admitted"], served);
    assert_says(&get(GPTBOT, 99, "/"), &["HTTP/1.1 429", "Retry-After: 60"]);
    assert_says(&get(GPTBOT, 99, "/.well-known/../page"), &["HTTP/1.1 429"]);
    assert!(is_served(&get(GPTBOT, 1, "/robots.txt")));

    let served = (0..20)
        .map(|_| get(BROWSER, 1, "/search"))
        .filter(is_served);
    assert_eq!(served.count(), 6);
    assert!(is_served(&get(BROWSER, 2, "/search")));
    assert!((0..20).all(|_| is_served(&get(GOOGLEBOT, 1, "/search"))));
}
