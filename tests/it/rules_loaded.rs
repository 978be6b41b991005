//! Generated rules, loaded into the real programs. `.ci/run` installs those.

use std::process::Command;

use crate::rules::{TRAP_URL, active, rules, trap};
use crate::rules_clients::{SCANNER, scanner, site_with};
use crate::support::{
    BROWSER, GOOGLEBOT, IMPOSTOR, Line, Report, Sandbox, WebServer, assert_says, log,
};

const HOST: &str = "shop.example";
const GPTBOT: &str = "Mozilla/5.0 (compatible; GPTBot/1.2)";
/// Characters that are syntax to some target, escaped as a log holds them.
const SYNTAX: &str = r"\x22;}{$HOME}${x}%{y}#`'\x0Areturn\x20200;\x5C";

/// A path with all the punctuation that still gets a rule. Much of it is regular expression syntax.
const PUNCTUATED: &str = "/a.b|c+[d]:e=f,g@h~%20i/tents";

/// A path that is not in its normal form: some escapes are in lower case, and some are needless.
const LOWER_CASE: &str = "/%7ecaf%c3%a9%5Fa%2eb/tents";

/// A test can connect only from loopback, which botlog never blocks, so its rules are edited.
fn with_loopback_for(address: &str, rules: &str) -> String {
    let in_regex = address.replace('.', r"\.");
    (rules.replace(address, "127.0.0.1")).replace(&in_regex, r"127\.0\.0\.1")
}

/// Traps with syntax in their host, path, query key or bot name, since rules are made from those.
fn hostile_traps() -> String {
    let with = |host: &str, part: &str, other: &str| {
        trap(|url| Line::gptbot(format!("http://{host}{}", url.replace(part, other))))
            // A style sheet with the same keys keeps the rule to the trap's own path.
            + &Line::gptbot(format!("http://{host}/a.css?color=1&size=2&brand=3")).times(1)
    };
    let syntax = r"a\x22'`{$HOME}\x0A\x5C";
    let agent = r"Odd.Crawler\x22;}{$HOME}\x5C/1.0";
    [
        with("plain.example", "/shop/tents", PUNCTUATED),
        with("lower.example", "/shop/tents", LOWER_CASE),
        with("path.example", "shop", syntax),
        with("key.example", "color", syntax),
        with(&format!("{syntax};.example"), "", ""),
        trap(|url| Line::browser(url).host("agent.example").agent(agent)),
    ]
    .concat()
}

/// Rules for traps, a blocked purpose and two impostors, from a log that is full of syntax.
fn generated(sandbox: &Sandbox, target: &str) -> String {
    let awkward = format!("{TRAP_URL}&q={SYNTAX}");
    let others = [
        Line::googlebot("/").address(IMPOSTOR),
        Line::googlebot("/").address("2001:db8:2::9"),
        Line::browser(&awkward).address(IMPOSTOR),
        Line::browser(&awkward).agent(format!("Odd{SYNTAX}Crawler/1.0")),
    ];
    let log = trap(|url| Line::gptbot(url).host(HOST))
        + &trap(|url| Line::googlebot(url).host(HOST))
        + &hostile_traps()
        + &log(others.map(|line| line.host(HOST)));
    let file = rules(
        sandbox,
        &log,
        &["--for", target, "--block", "CCBot,seo,scanner"],
    )
    .text();
    sandbox.write("rules.conf", &file);
    file
}

#[test]
fn log_text_stays_in_comments() {
    for target in [
        "robots",
        "nginx",
        "apache",
        "caddy",
        "nftables",
        "cloudflare",
        "fail2ban",
        "anubis",
    ] {
        let file = generated(&Sandbox::with_ranges(), target);
        assert!(
            file.contains("HOME") && !active(&file).concat().contains("HOME"),
            "{file}"
        );
        assert!(
            !file
                .lines()
                .any(|line| line.starts_with('#') && line.contains(['\\', '{']))
        );
    }
}

/// Loads the generated rules into a server, and checks which requests it refuses.
fn check(target: &str, start: impl Fn(&Sandbox) -> WebServer) {
    let sandbox = Sandbox::with_ranges();
    let file = generated(&sandbox, target);
    let server = start(&sandbox);
    let query = &TRAP_URL[TRAP_URL.find('?').unwrap()..];
    let punctuated = format!("{PUNCTUATED}{query}");
    for (host, agent, url, status) in [
        (HOST, GPTBOT, TRAP_URL, 403),
        ("Shop.Example:80", GPTBOT, TRAP_URL, 403),
        ("plain.example", GPTBOT, &punctuated, 403),
        ("plain.example", GPTBOT, &punctuated.replace('.', "x"), 200),
        ("plain.example", GPTBOT, &format!("/a.b{query}"), 200),
        (
            "lower.example",
            GPTBOT,
            &format!("{LOWER_CASE}{query}"),
            403,
        ),
        (
            "lower.example",
            GPTBOT,
            &format!("/~caf%C3%A9_a.b/tents{query}"),
            403,
        ),
        (
            "lower.example",
            GPTBOT,
            &format!("/~CAF%C3%A9/tents{query}"),
            200,
        ),
        ("path.example", GPTBOT, "/about", 200),
        ("key.example", GPTBOT, "/shop/tents", 200),
        ("key.example", BROWSER, TRAP_URL, 200),
        ("agent.example", "Odd.Crawler/1.0", TRAP_URL, 403),
        ("agent.example", "OddxCrawler/1.0", TRAP_URL, 200),
        ("agent.example", BROWSER, TRAP_URL, 200),
        (HOST, "CCBot/2.0", "/about", 403),
        (
            "other.example",
            "Mozilla/5.0 (compatible; ahrefsbot/7.0)",
            "/about",
            403,
        ),
        (HOST, "CCBot/2.0", "/robots.txt", 200),
        (HOST, "CCBot/2.0", "/.well-known/security.txt?a=1", 200),
        (HOST, "CCBot/2.0", "/.well-known/../about", 403),
        (HOST, "CCBot/2.0", "/.well-known/%2e%2e/about", 403),
        (HOST, "CCBot/2.0", "/.well-known/..;/about", 403),
        (
            HOST,
            "CCBot/2.0",
            "/apple-app-site-association/../about",
            403,
        ),
        (HOST, "CCBot/2.0", "/about;/robots.txt", 403),
        (HOST, "CCBot/2.0", "/index.php/robots.txt", 403),
        (HOST, "CCBot/2.0", "/robots.txt;/../about", 403),
        (HOST, GPTBOT, &format!("/shop/tents;/app.css{query}"), 403),
        (
            HOST,
            GPTBOT,
            &format!("/shop/tents.css;/../tents{query}"),
            403,
        ),
        (HOST, GPTBOT, &format!("/shop/tents.css;v=1{query}"), 200),
        ("other.example", GPTBOT, TRAP_URL, 200),
        (HOST, GPTBOT, "/shop/tents", 200),
        (HOST, GPTBOT, "/shop/tents?bgcolor=c1", 200),
        (HOST, GPTBOT, &format!("/shop/tents.css{query}"), 200),
        (HOST, GPTBOT, &format!("/shop/tents/app.JS{query}"), 200),
        (HOST, BROWSER, TRAP_URL, 200),
        (HOST, BROWSER, "/about", 200),
        (HOST, GOOGLEBOT, TRAP_URL, 200),
        (HOST, GOOGLEBOT, "/about", 200),
    ] {
        assert_eq!(
            server.status(host, agent, url),
            status,
            "{host} {agent} {url}\n{file}"
        );
    }
    drop(server);

    sandbox.write("rules.conf", with_loopback_for(IMPOSTOR, &file));
    let server = start(&sandbox);
    assert_eq!(server.status(HOST, BROWSER, "/about"), 403);
}

#[test]
#[ignore = "needs nginx"]
fn nginx_enforces_its_rules() {
    check("nginx", |sandbox| {
        let include = "include ROOT/rules.conf;";
        let other_site = format!(
            "server {{ listen 127.0.0.1:PORT; server_name other.example; {include}
                location / {{ return 200; }} }}"
        );
        WebServer::nginx(sandbox, &other_site, &format!("server_name ~.; {include}"))
    });
}

#[test]
#[ignore = "needs Apache"]
fn apache_enforces_its_rules() {
    check("apache", |sandbox| {
        let two_sites = "ServerName second.example
            Include ROOT/rules.conf
            </VirtualHost>
            <VirtualHost *>
            ServerAlias *
            Include ROOT/rules.conf";
        WebServer::apache(sandbox, two_sites)
    });
}

#[test]
#[ignore = "needs Caddy"]
fn caddy_enforces_its_rules() {
    check("caddy", |sandbox| {
        WebServer::caddy(sandbox, "import ROOT/rules.conf")
    });
}

#[test]
#[ignore = "needs Caddy"]
fn one_import_in_each_caddy_site_covers_its_inner_blocks() {
    check("caddy", |sandbox| {
        let advice = "import this file once, at the top of each site block";
        assert_says(&sandbox.read("rules.conf"), &[advice]);
        let blocks = [
            "handle /shop/*",
            "handle_path /about*",
            "route /a.b*",
            "handle",
        ];
        let blocks = blocks
            .map(|block| format!("{block} {{\nrespond 200\n}}\n"))
            .concat();
        let site = format!("import ROOT/rules.conf\n{blocks}");
        let second = "http://other.example:PORT {\nbind 127.0.0.1\nimport ROOT/rules.conf";
        WebServer::caddy(sandbox, &format!("{site}}}\n{second}"))
    });
}

/// Checks that a server lets through what a rule spares, and refuses the rest.
fn check_spared(target: &str, start: impl Fn(&Sandbox) -> WebServer) {
    const OWN_HOST: &str = "10.1.2.3";
    const BRIDGE: &str = "TillBridge/2.0 python-requests/2.32";
    let sandbox = Sandbox::with_ranges();
    let log = trap(Line::gptbot)
        + &Line::browser("/till/queue").agent(BRIDGE).post().times(5)
        + &Line::browser("/jobs")
            .agent("curl/8.5")
            .address(OWN_HOST)
            .times(1);
    let file = rules(&sandbox, &log, &["--for", target, "--block", "tool"]).text();
    sandbox.write("rules.conf", &file);
    let server = start(&sandbox);
    for (agent, url, status) in [
        (GPTBOT, TRAP_URL, 403),
        (BRIDGE, "/about", 200),
        ("python-requests/2.32", "/about", 403),
        ("curl/8.5", "/about", 403),
        ("curl/8.5", "/.well-known/acme-challenge/token", 200),
    ] {
        assert_eq!(
            server.status(HOST, agent, url),
            status,
            "{agent} {url}\n{file}"
        );
    }
    drop(server);
    sandbox.write("rules.conf", with_loopback_for(OWN_HOST, &file));
    assert_eq!(start(&sandbox).status(HOST, "curl/8.5", "/about"), 200);
}

#[test]
#[ignore = "needs nginx, Apache and Caddy"]
fn servers_let_through_what_is_spared() {
    check_spared("nginx", |sandbox| {
        WebServer::nginx(sandbox, "", "include ROOT/rules.conf;")
    });
    check_spared("apache", |sandbox| {
        WebServer::apache(sandbox, "Include ROOT/rules.conf")
    });
    check_spared("caddy", |sandbox| {
        WebServer::caddy(sandbox, "import ROOT/rules.conf")
    });
}

#[test]
#[ignore = "needs nftables"]
fn nftables_accepts_its_rules() {
    let sandbox = Sandbox::with_ranges();
    let file = generated(&sandbox, "nftables");
    let args = [
        "--for",
        "nftables",
        "--block-group",
        "scanner",
        "--block-address",
        "198.18.0.0/23,198.18.1.1,2001:db8:7::/124",
    ];
    let named = rules(&sandbox, &site_with(scanner(SCANNER)), &args).text();
    assert!(active(&named).concat().contains(SCANNER));
    assert!(active(&file).concat().contains(IMPOSTOR));
    // Twice, since the advice is that a later load replaces the table.
    sandbox.write(
        "rules.conf",
        file.repeat(2) + &named + &rules_of_who(&Sandbox::new(), "nftables").concat(),
    );
    // nft needs root even to check a file. For other users, `.ci/run` sets this variable to `sudo`.
    let runner = std::env::var("BOTLOG_TEST_SUDO").unwrap_or("env".into());
    let output = Command::new(runner)
        .args(["/usr/sbin/nft", "-c", "-f"])
        .arg(sandbox.path("rules.conf"))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}\n{file}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// The rules that `botlog who` gives for this target, for an address, a network and one of IPv6.
fn rules_of_who(sandbox: &Sandbox, target: &str) -> [String; 3] {
    let lines = [IMPOSTOR, "2001:db8:2::9"].map(|it| Line::browser("/").address(it));
    sandbox.write("access.log", log(lines));
    [IMPOSTOR, "203.0.113.0/24", "2001:db8:2::/48"].map(|client| {
        let profile = sandbox.botlog(&["who", client, "access.log"]).json();
        let rule = profile["block"]["rules"].row("target", target);
        rule["text"].as_str().unwrap().to_owned()
    })
}

/// Checks that the rules of `botlog who` load together, and that each refuses only its own client.
fn check_who(target: &str, url: &str, start: impl Fn(&Sandbox) -> WebServer) {
    let sandbox = Sandbox::new();
    let file = rules_of_who(&sandbox, target).concat();
    for (rules, status) in [
        (file.clone(), 200),
        (with_loopback_for(IMPOSTOR, &file), 403),
        (file.replace("203.0.113.0/", "127.0.0.0/"), 403),
    ] {
        sandbox.write("rules.conf", &rules);
        assert_eq!(
            start(&sandbox).status(HOST, BROWSER, url),
            status,
            "{rules}"
        );
    }
}

#[test]
#[ignore = "needs nginx, Apache and Caddy"]
fn servers_enforce_the_rules_of_who() {
    // nginx runs a `return` before any `deny`, so the request is for a file.
    check_who("nginx", "/access.log", |sandbox| {
        let site = "include ROOT/rules.conf; location /access.log { root ROOT/; }";
        WebServer::nginx(sandbox, "", site)
    });
    check_who("apache", "/", |sandbox| {
        WebServer::apache(sandbox, "Include ROOT/rules.conf")
    });
    check_who("caddy", "/", |sandbox| {
        WebServer::caddy(sandbox, "import ROOT/rules.conf")
    });
}
