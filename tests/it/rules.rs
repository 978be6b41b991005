//! `botlog rules`: what is proposed, and what the replay says of it.

use serde_json::{Value, json};

use crate::support::{Botlog, IMPOSTOR, Line, Sandbox, assert_has, assert_says, log};

/// The number of requests in [`trap`].
const TRAPPED: usize = 1200;
pub const TRAP_URL: &str = "/shop/tents?color=c1&size=s2&brand=b3";

/// A crawler that tries every combination of three filters, and some ordinary pages.
pub fn trap(crawler: impl Fn(String) -> Line) -> String {
    let filtered = (0..TRAPPED).map(|n| {
        let (color, size, brand) = (n % 10, n / 10 % 10, n / 100);
        format!("/shop/tents?color=c{color}&size=s{size}&brand=b{brand}")
    });
    let ordinary = ["/", "/shop/tents", "/about"].map(String::from);
    log(filtered
        .chain(ordinary)
        .zip(0..)
        .map(|(url, n)| crawler(url).later(n)))
}

pub fn rules<'a>(sandbox: &'a Sandbox, log: &str, args: &[&str]) -> Botlog<'a> {
    sandbox.write("access.log", log);
    sandbox
        .botlog(&["rules", "access.log", "--ranges", "ranges"])
        .args(args)
}

pub fn plan(sandbox: &Sandbox, log: &str, args: &[&str]) -> Value {
    serde_json::from_str(&rules(sandbox, log, args).args(&["--format", "json"]).text()).unwrap()
}

/// The lines that are not comments.
pub fn active(file: &str) -> Vec<&str> {
    file.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect()
}

fn agents(file: &str) -> Vec<&str> {
    file.lines()
        .filter_map(|line| line.strip_prefix("User-agent: "))
        .collect()
}

#[test]
fn a_trap_rule_removes_only_requests_of_bots_that_obey() {
    let others = [
        Line::gptbot(TRAP_URL)
            .agent("Bytespider")
            .address("203.0.113.70"),
        Line::googlebot(TRAP_URL).address(IMPOSTOR),
        Line::browser(TRAP_URL),
    ];
    let plan = plan(
        &Sandbox::with_ranges(),
        &(trap(Line::gptbot) + &log(others)),
        &["--for", "robots"],
    );
    let expected = json!({"requests": TRAPPED, "bytes": TRAPPED * 100, "ignored": 2});
    assert_has(&plan["rules"][0]["replay"], expected);
    let file = plan["file"].as_str().unwrap();
    assert_eq!(agents(file), ["*"]);
    assert_says(
        file,
        &[
            "robots.txt was not given",
            "cannot stop impostors",
            "Bytespider",
        ],
    );
}

#[test]
fn a_rule_joins_the_groups_that_are_obeyed_and_yields_to_a_longer_allow() {
    let sandbox = Sandbox::with_ranges();
    let allow = "Allow: /shop/tents?color=c0&size=";
    let present = format!("User-agent: *\nDisallow: /cart\n\nUser-agent: GPTBot\n{allow}\n");
    sandbox.write("robots.txt", present);
    let log = trap(Line::gptbot) + &trap(Line::googlebot);
    let plan = plan(
        &sandbox,
        &log,
        &["--for", "robots", "--robots", "robots.txt"],
    );
    let tokens = agents(plan["file"].as_str().unwrap()).join(" ");
    assert_eq!(tokens.to_lowercase(), "* gptbot");
    let expected = json!({"requests": 2 * TRAPPED - TRAPPED / 10, "allowed": TRAPPED / 10});
    assert_has(&plan["rules"][0]["replay"], expected);
    assert_eq!(
        plan["rules"][0]["replay"]["wanted_crawlers"]["count"],
        TRAPPED
    );
}

#[test]
fn sitemap_and_landing_pages_are_spared_by_a_rule_and_named_for_a_draft() {
    let sandbox = Sandbox::with_ranges();
    let listed = "/shop/tents?color=new&amp;size=s1&amp;brand=b1";
    let page = |url| format!("<url><loc>https://example.com{url}</loc></url>");
    sandbox.write(
        "sitemap.xml",
        format!("<urlset>{}{}</urlset>", page(listed), page("/about")),
    );
    let visit = Line::browser(TRAP_URL)
        .referrer("https://www.google.com/")
        .times(2);
    let log = trap(Line::gptbot) + &visit;
    for target in ["robots", "nginx"] {
        let args = ["--for", target, "--sitemap", "sitemap.xml"];
        let file = rules(&sandbox, &log, &args).text();
        assert!(active(&file).is_empty(), "{file}");
        assert_says(
            &file.replace("\n#", ""),
            &["1 search landing page and 1 sitemap page"],
        );
    }
    sandbox.write("draft.txt", "User-agent: *\nDisallow: /*?color=\n");
    let args = ["--try", "draft.txt", "--sitemap", "sitemap.xml"];
    assert_says(
        &rules(&sandbox, &log, &args).text(),
        &[
            "1 sitemap page",
            "color=new",
            "1 search landing page",
            TRAP_URL,
        ],
    );
}

#[test]
fn blocking_a_purpose_covers_the_catalogue_and_the_robots_only_tokens() {
    let sandbox = Sandbox::with_ranges();
    let log = log([
        Line::gptbot("/"),
        Line::gptbot("/robots.txt"),
        Line::googlebot("/"),
    ]);
    let file = rules(
        &sandbox,
        &log,
        &["--for", "robots", "--block", "ai-training"],
    )
    .text();
    for token in ["GPTBot", "CCBot", "Google-Extended", "Applebot-Extended"] {
        assert!(agents(&file).contains(&token), "{file}");
    }
    assert_says(
        &file,
        &[
            "removed 1 request (100 B)",
            "ignore robots.txt: Bytespider",
            "ignores the * group",
        ],
    );
    let file = rules(
        &sandbox,
        &log,
        &["--for", "nginx", "--block", "ai-training"],
    )
    .text();
    assert_says(
        &file,
        &["removed 1 request (100 B)", "Only robots.txt can express"],
    );
    assert!(!active(&file).concat().contains("Google"));
}

#[test]
fn a_user_agent_rule_counts_every_bot_that_it_matches() {
    let log = log([
        Line::googlebot("/"),
        Line::googlebot("/a.png").agent("Googlebot-Image/1.0"),
    ]);
    let plan = plan(
        &Sandbox::with_ranges(),
        &log,
        &["--for", "caddy", "--block", "googlebot"],
    );
    assert_eq!(plan["rules"][0]["replay"]["wanted_crawlers"]["count"], 2);
}

#[test]
fn an_unknown_name_gets_a_suggestion() {
    let (sandbox, log) = (Sandbox::with_ranges(), Line::gptbot("/").times(1));
    for (typed, meant) in [("ai-trainig", "ai-training"), ("GTPBot", "GPTBot")] {
        let error = rules(&sandbox, &log, &["--for", "nginx", "--block", typed]).error();
        assert_says(&error, &[typed, &format!("did you mean {meant}?")]);
    }
}

#[test]
fn only_addresses_with_nothing_in_their_favour_are_blocked() {
    let log = log([
        Line::googlebot("/").address(IMPOSTOR).forwarded("-"),
        Line::browser("/cart").address(IMPOSTOR).forwarded("-"),
        Line::gptbot("/").forwarded("-"),
        Line::googlebot("/").address("198.51.100.1").forwarded("-"),
        Line::googlebot("/")
            .address("10.0.0.1")
            .forwarded("203.0.113.20"),
        Line::googlebot("/")
            .address("203.0.113.21")
            .forwarded("192.0.2.1"),
        Line::googlebot("/")
            .address("203.0.113.22")
            .at("2024-01-01T00:00:00Z")
            .forwarded("-"),
    ]);
    let plan = plan(&Sandbox::with_ranges(), &log, &["--for", "nginx"]);
    let file = plan["file"].as_str().unwrap();
    assert_eq!(
        active(file),
        [format!(
            r#"if ($remote_addr ~ "^(?:::ffff:)?203\.0\.113\.9$") {{ return 403; }} # {IMPOSTOR}"#
        )]
    );
    assert_says(
        file,
        &[
            "removed 2 requests",
            "1 request from people",
            "known only from X-Forwarded-For",
        ],
    );
}

#[test]
fn a_firewall_says_what_it_cannot_express() {
    let args = ["--for", "nftables", "--block", "GPTBot"];
    let file = rules(&Sandbox::with_ranges(), &trap(Line::gptbot), &args).text();
    assert_says(
        &file,
        &["No rule for --block GPTBot", "No rule for the trap /shop/"],
    );
}

#[test]
fn rules_keep_to_the_host_of_their_trap() {
    let sandbox = Sandbox::with_ranges();
    let on = |host| trap(|url| Line::gptbot(url).host(host));
    let log = on("a.example") + &on("b.example");
    let servers = plan(&sandbox, &log, &["--for", "caddy"]);
    assert_eq!(servers["rules"][0]["replay"]["requests"], TRAPPED);
    assert_says(
        servers["file"].as_str().unwrap(),
        &["host a.example", "host b.example"],
    );
    let file = rules(&sandbox, &log, &["--for", "robots"]).text();
    assert_eq!(agents(&file), ["*"]);
    assert_says(&file, &["Left out: it belongs in the robots.txt of"]);
}

#[test]
fn a_draft_is_replayed_line_by_line() {
    let sandbox = Sandbox::with_ranges();
    sandbox.write(
        "draft.txt",
        "User-agent: *\nDisallow: /a\nAllow: /about\nDisallow: /*.css\n",
    );
    sandbox.write("robots.txt", "User-agent: *\nDisallow: /cart\n");
    let log = log(["/a/1", "/a/2", "/about", "/site.css", "/cart"].map(Line::googlebot));
    let plan = plan(
        &sandbox,
        &log,
        &["--try", "draft.txt", "--robots", "robots.txt"],
    );
    assert_eq!(plan["rules"][0]["id"], "line.2");
    assert_eq!(plan["rules"][0]["replay"]["requests"], 2);
    let file = plan["file"].as_str().unwrap();
    assert_says(
        file,
        &[
            "removed 3 requests",
            "1 request for CSS",
            "It permits 1 request",
        ],
    );
    assert_says(
        &rules(&sandbox, &log, &["--try", "absent.txt"]).error(),
        &["absent.txt"],
    );
}

#[test]
fn an_impostor_is_not_a_wanted_crawler_on_a_day_without_evidence() {
    let impostor = Line::googlebot("/").address(IMPOSTOR);
    let text = log([impostor.clone().at("2025-06-01T10:00:00Z"), impostor]);
    let plan = plan(
        &Sandbox::with_ranges(),
        &text,
        &["--for", "nginx", "--block", "Googlebot"],
    );
    let replay = &plan["rules"][0]["replay"];
    assert_eq!(replay["requests"], 2, "{plan}");
    assert_eq!(replay["wanted_crawlers"]["count"], 0);
}
