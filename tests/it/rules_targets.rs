//! Rules for Cloudflare, Anubis and fail2ban.

use std::fs;
use std::process::Command;

use crate::rules::{active, plan, rules, trap};
use crate::rules_clients::{SCANNER, scanner, site_with};
use crate::support::{IMPOSTOR, Line, Sandbox, assert_says, log};

#[test]
fn cloudflare_s_long_rules_are_split_and_lose_nothing() {
    let addresses = Vec::from_iter((0..700).map(|n| format!("198.19.{}.{}", n / 200, 1 + n % 200)));
    let log = log(addresses.iter().map(|it| Line::googlebot("/").address(it)));
    let sandbox = Sandbox::with_ranges();
    let args = ["--for", "cloudflare", "--block", "other,seo,ai-training"];
    let file = rules(&sandbox, &(log + &trap(Line::gptbot)), &args).text();
    let expressions = active(&file);
    for expression in &expressions {
        assert!(expression.len() <= 4096 && !expression.contains(" matches "));
        assert_eq!(
            expression.matches('(').count(),
            expression.matches(')').count()
        );
        let spares_robots_txt =
            expression.contains("not http.request.uri.path in {\"/robots.txt\"");
        assert!(expression.starts_with("(ip.src in {") || spares_robots_txt);
    }
    let words = Vec::from_iter(expressions.iter().flat_map(|it| it.split(['{', ' ', '}'])));
    assert!(addresses.iter().all(|it| words.contains(&it.as_str())));
    assert_says(
        &file,
        &[
            "contains \"ahrefsbot\"",
            "http.request.uri strict wildcard \"/",
            "It takes 3 rules",
        ],
    );
}

#[test]
fn cloudflare_s_replay_finds_a_name_inside_a_word_as_cloudflare_does() {
    let log = log([Line::browser("/").agent("XCCBotX/1.0")]);
    for (target, requests) in [("nginx", 0), ("cloudflare", 1)] {
        let plan = plan(
            &Sandbox::with_ranges(),
            &log,
            &["--for", target, "--block", "CCBot"],
        );
        assert_eq!(plan["rules"][0]["replay"]["requests"], requests);
    }
}

#[test]
fn the_replay_spares_only_plain_spellings_of_the_open_files() {
    let open = [
        "/robots.txt",
        "/robots.txt?a",
        "/.well-known/acme-challenge/a_b-1",
    ];
    let closed = [
        "/.well-known/../shop",
        "/.well-known/..%2Fshop",
        "/shop;/robots.txt",
    ];
    for (urls, requests) in [(open, 0), (closed, 3)] {
        let args = ["--for", "nginx", "--block", "GPTBot"];
        let plan = plan(&Sandbox::with_ranges(), &log(urls.map(Line::gptbot)), &args);
        assert_eq!(plan["rules"][0]["replay"]["requests"], requests);
    }
}

#[test]
fn an_anubis_policy_has_the_documented_shape() {
    let log = trap(Line::gptbot) + &Line::googlebot("/").address(IMPOSTOR).times(1);
    let file = rules(&Sandbox::with_ranges(), &log, &["--for", "anubis"]).text();
    assert_says(
        &active(&file).join("\n"),
        &[
            "bots: - name: botlog-1 action: DENY expression: all: - 'userAgent.matches(r\"(?i)\\bGPTBot\\b\")'",
            "\"color\" in query",
            "- name: botlog-impostors action: DENY remote_addresses: - '203.0.113.9/32'",
        ],
    );
}

/// A fail2ban of its own, which bans by writing to a file. It is stopped when this is dropped.
struct Fail2ban<'a>(&'a Sandbox);

impl Fail2ban<'_> {
    /// Runs a script in which `fail2ban-client` talks to this one.
    fn run(&self, script: &str) -> std::process::Output {
        let script = format!(
            "set -e; fail2ban-client() {{ command fail2ban-client -c \"$PWD/etc\" \"$@\"; }}\n{script}"
        );
        let mut bash = Command::new("bash");
        bash.args(["-c", &script])
            .current_dir(self.0.path(""))
            .output()
            .unwrap()
    }
}

impl Drop for Fail2ban<'_> {
    fn drop(&mut self) {
        self.run("fail2ban-client stop");
    }
}

#[test]
#[ignore = "needs fail2ban"]
fn fail2ban_loads_the_jail_and_bans_the_addresses() {
    let sandbox = Sandbox::with_ranges();
    let root = sandbox.path("").display().to_string();
    let settings = format!(
        "[Definition]\nsocket = {root}socket\npidfile = {root}pid\ndbfile = :memory:
logtarget = {root}log\nloglevel = INFO\nsyslogsocket = auto\ndbpurgeage = 1d\n"
    );
    sandbox.write("etc/fail2ban.conf", settings);
    sandbox.write(
        "etc/jail.conf",
        format!("[DEFAULT]\naction = dummy[target={root}bans]\n"),
    );
    let action = fs::read("/etc/fail2ban/action.d/dummy.conf").unwrap();
    sandbox.write("etc/action.d/dummy.conf", action);
    sandbox.write("etc/jail.d/botlog.conf", "");
    let args = [
        "--block-group",
        "scanner",
        "--block-address",
        "2001:db8:7::/124",
    ];
    let script = rules(&sandbox, &site_with(scanner(SCANNER)), &args)
        .args(&["--for", "fail2ban", "--jail-file", "etc/jail.d/botlog.conf"])
        .text();
    let server = Fail2ban(&sandbox);
    let output = server.run(&format!("fail2ban-client start\n{script}"));
    assert!(output.status.success(), "{output:?}\n{script}");
    assert_says(
        &sandbox.read("bans"),
        &[&format!("+{SCANNER}"), "+2001:db8:7::/124"],
    );
}
