//! Each target's syntax for signatures, networks and long rules.

use std::fs;
use std::process::Command;

use crate::rules::{active, plan, rules, trap};
use crate::rules_clients::{SCANNER, chrome, login_attack, scanner, site_with, swarm};
use crate::support::{BROWSER, GOOGLEBOT, IMPOSTOR, Line, Sandbox, WebServer, assert_says, log};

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

/// Checks that a server refuses the groups' signatures and a network, and nothing like them.
fn check_loaded(target: &str, start: impl Fn(&Sandbox) -> WebServer) {
    let sandbox = Sandbox::with_ranges();
    let nameless = (0..30).map(|n| Line::browser("/").agent("-").address(format!("14.0.{n}.1")));
    let old = swarm(|n| chrome(65).replace(".0.0.0", &format!(".0.{n}.0")));
    let log = site_with(old.chain(login_attack("-")).chain(nameless));
    let args = [
        "--block-group",
        "swarm,login,no-agent",
        "--block-address",
        "198.18.0.0/23,2001:db8:7::/124",
    ];
    let file = rules(&sandbox, &log, &["--for", target]).args(&args).text();
    sandbox.write("rules.conf", &file);
    let server = start(&sandbox);
    let (old, link) = (chrome(65), "Referer: https://a.example/\r\n");
    for (request, agent, more, status) in [
        ("GET /product/1", Some(&*old), "", 403),
        ("GET /product/1", Some(&old), link, 200),
        ("GET /product/1", Some(BROWSER), "", 200),
        (
            "GET /product/1",
            Some(&format!("{old} {GOOGLEBOT}")),
            "",
            200,
        ),
        ("POST /login", Some(BROWSER), "", 403),
        ("POST /login", Some(BROWSER), link, 200),
        ("GET /login", Some(BROWSER), "", 200),
        ("GET /", None, "", 403),
        ("GET /robots.txt", None, "", 200),
    ] {
        let agent = agent.map_or(String::new(), |agent| format!("User-Agent: {agent}\r\n"));
        let response = server.response("a.example", request, format!("{agent}{more}"));
        let expected = format!("HTTP/1.1 {status}");
        assert!(
            response.starts_with(&expected),
            "{request} {agent} {more}\n{response}\n{file}"
        );
    }
    drop(server);
    // The test can connect only from loopback, which botlog never blocks, so the rule is edited.
    let local = file
        .replace("198.18.0.0/", "127.0.0.0/")
        .replace(r"198\.18\.", r"127\.0\.");
    sandbox.write("rules.conf", local);
    assert_eq!(start(&sandbox).status("a.example", BROWSER, "/"), 403);
}

#[test]
#[ignore = "needs nginx, Apache and Caddy"]
fn servers_enforce_signatures_and_networks() {
    check_loaded("nginx", |sandbox| {
        WebServer::nginx(sandbox, "", "include ROOT/rules.conf;")
    });
    check_loaded("apache", |sandbox| {
        WebServer::apache(sandbox, "Include ROOT/rules.conf")
    });
    check_loaded("caddy", |sandbox| {
        WebServer::caddy(sandbox, "import ROOT/rules.conf")
    });
}

#[test]
#[ignore = "needs nginx"]
fn nginx_refuses_a_network_from_its_first_address_to_its_last() {
    let sandbox = Sandbox::with_ranges();
    let networks = "198.18.2.0/23,198.19.0.16/28,198.19.7.0/24,2001:db8:7::a40/122";
    let args = ["--for", "nginx", "--block-address", networks];
    sandbox.write("rules.conf", rules(&sandbox, &site_with([]), &args).text());
    let site = "set_real_ip_from 127.0.0.1; include ROOT/rules.conf;";
    let server = WebServer::nginx(&sandbox, "", site);
    let inside = "198.18.2.0 198.18.3.255 198.19.0.16 198.19.0.31 198.19.7.1 2001:db8:7::a40 2001:db8:7::a7f";
    let outside = "198.18.1.255 198.18.20.1 198.19.0.160 198.19.0.32 198.19.70.1 2001:db8:7::a3f 2001:db8:7::a80 32.1.13.184";
    for (addresses, status) in [(inside, "403"), (outside, "200")] {
        for address in addresses.split(' ') {
            let response = server.response("a", "GET /", format!("X-Real-IP: {address}\r\n"));
            assert_eq!(response.split(' ').nth(1), Some(status), "{address}");
        }
    }
}
