//! Who may be called spoofed: never an operator's own address, and an impostor under all its names.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::history::ingest;
use crate::servers::dns::DnsServer;
use crate::support::{
    BROWSER, IMPOSTOR, Line, Report, Sandbox, assert_says, ip_list, log, verdicts, verified_report,
};

const BYTESPIDER: &str = "Mozilla/5.0 (compatible; Bytespider; spider-feedback@bytedance.com)";

fn claim(agent: &str, address: &str) -> Line {
    Line::googlebot("/").agent(agent).address(address)
}

fn probes(agents: &[&str], address: &str) -> String {
    let probe = |agent: &&str| Line::googlebot("/1/.env").agent(*agent).address(address);
    log(agents.iter().map(probe))
}

/// The addresses that the firewall rules for `input` name.
fn blocked(sandbox: &Sandbox, input: &[&str]) -> BTreeSet<String> {
    let botlog = sandbox.botlog(&["rules", "--for", "nftables", "--ranges", "ranges"]);
    let text = botlog.args(input).text();
    let members = text.lines().filter_map(|line| line.strip_prefix("\t\t\t"));
    members.map(|it| it.trim_end_matches(',').into()).collect()
}

#[test]
fn googles_addresses_are_never_spoofed_as_its_other_crawlers() {
    let sandbox = Sandbox::with_ranges();
    for fetchers in ["user-triggered-fetchers", "user-triggered-fetchers-google"] {
        let list = ip_list("2026-01-01", &["192.0.2.64/27"]);
        sandbox.write(&format!("ranges/{fetchers}.json"), list);
    }
    // No list of this run holds the last two addresses.
    let claims = [
        ("Mediapartners-Google", "192.0.2.1"),
        ("FeedFetcher-Google", "192.0.2.33"),
        ("Google-Site-Verification", "66.249.90.1"),
        ("Googlebot", "66.102.8.1"),
    ];
    let report = sandbox.report(log(claims.map(|(bot, from)| claim(bot, from))), &[]);
    for (bot, _) in claims {
        assert_eq!(verdicts(&report, bot), json!({"suspect": 1}), "{bot}");
    }
    assert_eq!(report["findings"], json!([]));
    assert!(!report["notes"].to_string().contains("botlog update"));
    assert_eq!(blocked(&sandbox, &["access.log"]), BTreeSet::new());
    let verify = sandbox.botlog(&["verify", "access.log", "--ranges", "ranges"]);
    assert_says(&verify.text(), &["but the address is Google's own"]);
}

#[test]
fn a_host_name_of_the_operator_clears_an_address_unless_it_is_rented() {
    for (bot, host, verdict) in [
        ("Googlebot", "rate-limited-proxy-1.google.com", "suspect"),
        ("AdsBot-Google", "crawl-1.googlebot.com", "suspect"),
        ("Google-Agent", "google-proxy-1.google.com", "suspect"),
        ("Googlebot", "1.gae.googleusercontent.com", "spoofed"),
        ("Googlebot", "msnbot-1.search.msn.com", "spoofed"),
    ] {
        let (sandbox, dns) = (Sandbox::with_ranges(), DnsServer::start());
        let agents = ip_list("2026-01-01", &["192.0.2.64/27"]);
        sandbox.write("ranges/user-triggered-agents.json", agents);
        dns.host(IMPOSTOR, host);
        let log = claim(bot, IMPOSTOR).recent().times(1);
        let report = sandbox.analyse(log, &[]).resolver(&dns).report();
        assert_eq!(verdicts(&report, bot), json!({verdict: 1}), "{bot} {host}");
    }
}

#[test]
fn a_filtered_host_name_of_the_operator_accuses_nobody() {
    let (sandbox, dns) = (Sandbox::with_ranges(), DnsServer::start());
    let host = "rate-limited-proxy-1.google.com";
    dns.ptr(IMPOSTOR, host).forward(host, "0.0.0.0");
    let log = claim("Googlebot", IMPOSTOR).recent().times(1);
    let report = sandbox.analyse(log, &[]).resolver(&dns).report();
    assert_eq!(verdicts(&report, "Googlebot"), json!({"unchecked": 1}));
}

#[test]
fn a_stored_accusation_of_an_operators_address_is_taken_back() {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("access.log", claim("Googlebot", "192.0.2.70").times(1));
    ingest(&sandbox, &["access.log", "--ranges", "ranges"]);
    let stored = |args: &[&str]| {
        let report = sandbox.botlog(&["--store", "store"]).args(args).report();
        verdicts(&report, "Googlebot")
    };
    assert_eq!(stored(&[]), json!({"spoofed": 1}));

    let agents = ip_list("2026-01-01", &["192.0.2.64/27"]);
    sandbox.write("ranges/user-triggered-agents.json", agents);
    assert_eq!(stored(&["--ranges", "ranges"]), json!({"suspect": 1}));
    assert_eq!(blocked(&sandbox, &["--store", "store"]), BTreeSet::new());
    ingest(&sandbox, &["--reverify", "--ranges", "ranges"]);
    assert_eq!(stored(&[]), json!({"suspect": 1}));
}

#[test]
fn a_store_keeps_an_operators_address_cleared_without_the_list_that_showed_it() {
    let sandbox = Sandbox::with_ranges();
    let agents = ip_list("2026-01-01", &["192.0.2.64/27"]);
    sandbox.write("ranges/user-triggered-agents.json", agents);
    let claims = ["Googlebot", "GPTBot"].map(|bot| claim(bot, "192.0.2.70"));
    sandbox.write("access.log", log(claims));
    ingest(&sandbox, &["access.log", "--ranges", "ranges"]);
    let report = sandbox.botlog(&["--store", "store"]).report();
    assert_eq!(verdicts(&report, "GPTBot"), json!({"spoofed": 1}));
    assert_eq!(verdicts(&report, "Googlebot"), json!({"suspect": 1}));
}

#[test]
fn reverifying_without_the_list_does_not_accuse_an_operators_address() {
    let sandbox = Sandbox::with_ranges();
    sandbox.dated_list("chatgpt-user.json", "2026-03-02", &["192.0.2.64/27"]);
    sandbox.write("access.log", log([claim("GPTBot", "192.0.2.70")]));
    ingest(&sandbox, &["access.log", "--ranges", "ranges"]);
    std::fs::remove_file(sandbox.path("ranges/chatgpt-user.json")).unwrap();
    ingest(
        &sandbox,
        &["access.log", "--ranges", "ranges", "--reverify"],
    );
    let report = sandbox.botlog(&["--store", "store"]).report();
    assert_eq!(verdicts(&report, "GPTBot"), json!({"suspect": 1}));
}

#[test]
fn an_impostor_is_one_under_every_name_that_day() {
    let others = [BYTESPIDER, "MJ12bot/1.4", "NovelBot/1.0"];
    let names = ["Bytespider", "MJ12bot", "NovelBot"];
    let sandbox = Sandbox::with_ranges();
    let same_day = probes(&["Googlebot", "curl/8.5"], IMPOSTOR) + &probes(&others, IMPOSTOR);
    let next_day = log(others.map(|agent| claim(agent, IMPOSTOR).later(86_400)));
    let whole = same_day + &next_day;
    for args in [&[][..], &["--only", "bots"], &["--bot", &names.join(",")]] {
        let report = sandbox.report(&whole, args);
        for name in names {
            let expected = json!({"spoofed": 1, "unverifiable": 1});
            assert_eq!(verdicts(&report, name), expected, "{name} {args:?}");
        }
    }
    let report = sandbox.report(&whole, &[]);
    assert_eq!(verdicts(&report, "curl"), json!({"unverifiable": 1}));
    assert_eq!(report["ai"].row("operator", "ByteDance")["fetches"], 1);
    assert_eq!(report.finding("spoofing")["hits"], 4);
    let verify = ["verify", "access.log", "--ranges", "ranges"];
    assert_says(
        &sandbox.botlog(&verify).text(),
        &["NovelBot", "another claim"],
    );

    // A store that is fed a line at a time comes to the same.
    for line in whole.lines().rev() {
        sandbox.write("part.log", format!("{line}\n"));
        ingest(&sandbox, &["part.log", "--ranges", "ranges"]);
    }
    let stored = sandbox.botlog(&["--store", "store"]).report();
    assert_eq!(stored["bots"], report["bots"]);
}

#[test]
fn probing_as_several_operators_needs_no_list() {
    let spoofed = |log: String| {
        let report = Sandbox::new().report(log, &[]);
        report["verification"]["verdicts"]["spoofed"].clone()
    };
    let names = ["Googlebot", "GPTBot", BYTESPIDER];
    let all_ask = |target, status| {
        let ask = |name| Line::googlebot(target).agent(name).status(status);
        log(names.map(|name| ask(name).address(IMPOSTOR)))
    };
    assert_eq!(spoofed(probes(&names, IMPOSTOR)), 3);
    assert_eq!(spoofed(all_ask("/wp-login.php", 404)), 3);
    assert_eq!(spoofed(all_ask("/wp-login.php", 200)), 0);
    assert_eq!(spoofed(all_ask("/gone", 404)), 0);
    assert_eq!(spoofed(probes(&["GPTBot", "ChatGPT-User"], IMPOSTOR)), 0);
    assert_eq!(spoofed(probes(&["GPTBot", "Nessus"], IMPOSTOR)), 0);
    for hidden in ["10.0.0.1", "162.158.1.1", "203.0.113.0"] {
        assert_eq!(
            spoofed(probes(&["MJ12bot", "DotBot"], hidden)),
            0,
            "{hidden}"
        );
    }
}

#[test]
fn an_impostor_keeps_the_names_under_which_it_is_real() {
    let names = ["Googlebot", "GPTBot", "Chrome-Lighthouse", "AdsBot-Google"];
    let report = verified_report(&probes(&names, "192.0.2.1"), &[]);
    let expected = ["verified", "spoofed", "unverifiable", "suspect"];
    for (name, verdict) in names.into_iter().zip(expected) {
        assert_eq!(verdicts(&report, name), json!({verdict: 1}), "{name}");
    }
}

#[test]
fn reverify_clears_every_name_of_a_forgotten_proxy() {
    let sandbox = Sandbox::with_ranges();
    let claims = ["Googlebot", "MJ12bot"].map(|name| claim(name, IMPOSTOR));
    sandbox.write("access.log", log(claims));
    ingest(&sandbox, &["access.log", "--ranges", "ranges"]);
    let stored = || verdicts(&sandbox.botlog(&["--store", "store"]).report(), "MJ12bot");
    assert_eq!(stored(), json!({"spoofed": 1}));
    assert_eq!(ingest(&sandbox, &["--reverify"])["revised"], 0);
    ingest(&sandbox, &["--reverify", "--trusted-proxy", IMPOSTOR]);
    assert_eq!(stored(), json!({"unverifiable": 1}));
}

/// Lists, each with its operator. That of Google's customers' code has none.
const LISTS: [(&str, &str); 13] = [
    ("common-crawlers.json", "Google"),
    ("special-crawlers.json", "Google"),
    ("user-triggered-fetchers-google.json", "Google"),
    ("user-triggered-agents.json", "Google"),
    ("user-triggered-fetchers.json", ""),
    ("bingbot.json", "Microsoft"),
    ("gptbot.json", "OpenAI"),
    ("searchbot.json", "OpenAI"),
    ("chatgpt-user.json", "OpenAI"),
    ("anthropic-bots.json", "Anthropic"),
    ("perplexitybot.json", "Perplexity"),
    ("perplexity-user.json", "Perplexity"),
    ("duckduckbot.json", "DuckDuckGo"),
];

#[test]
fn no_listed_address_is_spoofed_as_its_operators_bot_or_blocked() {
    let catalogue = Sandbox::new().botlog(&["bots", "--format", "json"]).text();
    let catalogue: Vec<Value> = serde_json::from_str(&catalogue).unwrap();
    let has_list = |bot: &&Value| {
        LISTS
            .iter()
            .any(|(_, operator)| bot["operator"] == *operator)
    };
    let bots = Vec::from_iter(catalogue.iter().filter(has_list));
    for seed in 0..4 {
        let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(seed));
        // List N holds 198.18.N.0/24 and 2001:db8:N::/48, where N has two decimal digits.
        for (number, (file, _)) in (10..).zip(LISTS) {
            let networks = [
                format!("198.18.{number}.0/24"),
                format!("2001:db8:{number}::/48"),
            ];
            let list = ip_list("2026-01-01", &[&networks[0], &networks[1]]);
            sandbox.write(&format!("ranges/{file}"), list);
        }
        let owner = |address: &str| {
            let number: usize = address.split(['.', ':']).nth(2).unwrap().parse().unwrap();
            LISTS.get(number - 10).map_or("", |(_, operator)| operator)
        };
        let lines = (0..1500).map(|_| {
            let (number, host) = (random.usize(10..12 + LISTS.len()), random.u8(1..12));
            let address = match random.bool() {
                true => format!("198.18.{number}.{host}"),
                false => format!("2001:db8:{number}::{host}"),
            };
            let name = random.choice(&bots).unwrap()["name"].as_str().unwrap();
            let line = Line::googlebot(random.choice(["/", "/a", "/.env"]).unwrap());
            let line = line.agent(format!("{name}/1.0")).address(address);
            line.later(random.i64(0..200_000))
        });
        sandbox.write("access.log", log(lines));
        ingest(&sandbox, &["access.log", "--ranges", "ranges"]);

        for input in [&["access.log"][..], &["--store", "store"]] {
            let verify = sandbox.botlog(&["verify", "--verdict", "spoofed", "--format", "json"]);
            let spoofed = verify.args(&["--ranges", "ranges"]).args(input).text();
            let spoofed: Vec<Value> = serde_json::from_str(&spoofed).unwrap();
            assert!(spoofed.len() > 100, "seed {seed}: {}", spoofed.len());
            for claimant in spoofed {
                let bot = catalogue.iter().find(|bot| bot["name"] == claimant["bot"]);
                let owner = owner(claimant["address"].as_str().unwrap());
                let is_own = bot.is_some_and(|bot| bot["operator"] == owner);
                assert!(!is_own, "seed {seed}: {claimant}");
            }
            let blocked = blocked(&sandbox, input);
            let owners = BTreeSet::from_iter(blocked.iter().map(|address| owner(address)));
            assert_eq!(owners, BTreeSet::from([""]), "seed {seed}");
        }
    }
}

#[test]
fn a_proxy_is_known_by_its_peoples_images_of_any_type() {
    for image in ["/a.png", "/a.PNG", "/a.avif", "/a.gif"] {
        let direct = (0..100).map(|n| Line::browser("/").address(format!("81.{n}.7.9")));
        let relayed = (0..6).map(|n| Line::browser(image).agent(format!("{BROWSER} {n}")));
        let relayed = relayed
            .chain([Line::googlebot("/")])
            .map(|line| line.address(IMPOSTOR));
        let report = verified_report(&log(direct.chain(relayed)), &[]);
        assert_eq!(
            verdicts(&report, "Googlebot"),
            json!({"unverifiable": 1}),
            "{image}"
        );
    }
}

#[test]
fn a_load_balancers_health_checks_do_not_hide_that_a_log_is_masked() {
    let masked = (0..20).map(|n| Line::browser("/").address(format!("81.{n}.7.0")));
    let checks = (2..6).map(|n| Line::browser("/up").address(format!("100.64.1.{n}")));
    let bot = Line::googlebot("/").address("84.2.2.0");
    let report = verified_report(&log(masked.chain(checks).chain([bot])), &[]);
    assert_eq!(verdicts(&report, "Googlebot"), json!({"unverifiable": 1}));
}

#[test]
fn an_address_may_be_named_as_a_dual_stack_server_logs_it() {
    let proxy = "::ffff:84.7.7.7";
    let text = Line::googlebot("/")
        .address(proxy)
        .forwarded("192.0.2.1")
        .times(5);
    let trusted = verified_report(&text, &["--trusted-proxy", proxy]);
    assert_eq!(verdicts(&trusted, "Googlebot"), json!({"verified": 5}));
    let text = text + &Line::gptbot("/").times(1);
    let ignored = verified_report(&text, &["--ignore-address", "::ffff:84.7.7.0/120"]);
    assert_eq!(ignored["input"]["requests"], 1);
}
