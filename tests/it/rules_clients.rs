//! `rules --block-address` and `--block-group`: whom they stop, and whom they never name.

use serde_json::{Value, json};

use crate::rules::{active, plan, rules};
use crate::support::{IMPOSTOR, Line, Output, Report, Sandbox, assert_has, assert_says, log};

pub const SCANNER: &str = "198.19.200.4";
pub const CLOUDFLARE_EDGE: &str = "104.16.0.9";
const ADDRESS_TARGETS: [&str; 8] = [
    "nginx",
    "apache",
    "caddy",
    "nftables",
    "cloudflare",
    "fail2ban",
    "anubis",
    "list",
];

pub fn chrome(version: u32) -> String {
    format!(
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0.0.0 Safari/537.36"
    )
}

/// A person's page, and its style sheet.
pub fn visit(page: Line) -> [Line; 2] {
    let style = page.clone().target("/site.css");
    [page, style.referrer("https://shop.example/product/1")]
}

/// These lines, among Googlebot and 100 people from a search engine.
pub fn site_with(lines: impl IntoIterator<Item = Line>) -> String {
    let people = (0..100).flat_map(|n| {
        let page = Line::browser(format!("/product/{}", n % 40)).address(format!("11.0.{n}.7"));
        visit(page.referrer("https://www.google.com/").later(30 * n))
    });
    let crawler = (0..50).map(|n| Line::googlebot(format!("/product/{n}")).later(60 * n));
    log(people.chain(crawler).chain(lines))
}

/// 600 addresses that each fetch one product, two a second.
pub fn swarm(agent: impl Fn(u32) -> String) -> impl Iterator<Item = Line> {
    (0..600).map(move |n| {
        let line = Line::browser(format!("/product/{n}")).agent(agent(n));
        (line.address(format!("12.{}.{}.9", n % 200, n / 200))).later(i64::from(n / 2))
    })
}

pub fn scanner(address: &str) -> Vec<Line> {
    let probe = |n| Line::browser(format!("/{n}/.env")).status(404).later(n);
    (0..20).map(|n| probe(n).address(address)).collect()
}

/// A swarm that some people cannot be told from: they have its browser, and came by a bookmark.
pub fn swarm_among_its_like() -> String {
    let bookmarks = (0..3).flat_map(|n| {
        let page = Line::browser("/product/1").agent(chrome(65));
        visit(page.address(format!("13.0.{n}.7")).later(100 + n))
    });
    site_with(swarm(|_| chrome(65)).chain(bookmarks))
}

fn lines_for(log: &str, target: &str, args: &[&str]) -> String {
    let sandbox = Sandbox::with_ranges();
    let run = rules(&sandbox, log, &["--for", target]).args(args);
    active(&run.text()).join("\n")
}

pub fn named(log: &str, target: &str, args: &[&str]) -> Value {
    let args = [&["--for", target, "--only-named"], args].concat();
    plan(&Sandbox::with_ranges(), log, &args)
}

#[test]
fn an_address_rule_says_whom_else_it_would_hit() {
    let neighbour = visit(Line::browser("/").address("198.19.200.77"));
    let impostor = Line::googlebot("/").address(IMPOSTOR);
    let log = site_with(
        scanner(SCANNER)
            .into_iter()
            .chain(neighbour)
            .chain([impostor]),
    );
    let plan = named(
        &log,
        "nginx",
        &["--block-address", "198.19.200.4,198.19.200.9/24"],
    );
    assert_eq!(plan["rules"].column("id"), json!(["addresses"]));
    let expected =
        json!({"requests": 22, "automated": 20, "people_addresses": 1, "verified_crawlers": 0});
    assert_has(&plan["rules"][0]["replay"], expected);
    let file = plan["file"].as_str().unwrap();
    assert_eq!(active(file).len(), 1, "{file}");
    assert_says(file, &["people at 1 address", "2 requests from people"]);
}

#[test]
fn no_target_names_an_address_that_must_not_be_blocked() {
    let proxied = Line::browser("/").address(CLOUDFLARE_EDGE);
    let log = site_with(scanner(SCANNER).into_iter().chain([proxied]));
    let refused = [
        ("192.0.2.1", "a verified address of Googlebot"),
        ("192.0.0.0/22", "a verified address of Googlebot"),
        ("192.0.2.30", "lists as its own"),
        (CLOUDFLARE_EDGE, "a Cloudflare edge address"),
        ("104.17.0.0/24", "a Cloudflare edge address"),
        ("10.1.2.3", "a private or loopback address"),
        ("::1", "a private or loopback address"),
        ("240.1.2.3", "a masked address"),
        ("0.0.0.0/0", "wider than /16"),
    ];
    let asked = refused.map(|(network, _)| network).join(",") + "," + SCANNER;
    for target in ADDRESS_TARGETS {
        let plan = named(&log, target, &["--block-address", &asked]);
        let lines = active(plan["file"].as_str().unwrap()).concat();
        assert!(lines.contains(SCANNER), "{lines}");
        for (network, why) in refused {
            assert!(!lines.contains(network), "{lines}");
            let mut notes = plan["notes"].as_array().unwrap().iter();
            let is_about = |note: &str| note.starts_with(&format!("No rule for {network}. "));
            let note = notes.find(|note| is_about(note.as_str().unwrap()));
            assert_says(note.unwrap().as_str().unwrap(), &[why]);
        }
    }
}

#[test]
fn a_forwarded_client_is_blocked_only_where_its_address_is_seen() {
    let lines = scanner(CLOUDFLARE_EDGE).into_iter();
    let log = log(lines.map(|line| line.forwarded(SCANNER)));
    for flag in [["--block-address", SCANNER], ["--block-group", "scanner"]] {
        for target in ADDRESS_TARGETS {
            let plan = named(&log, target, &flag);
            let lines = active(plan["file"].as_str().unwrap()).concat();
            let sees_client = ["cloudflare", "anubis", "list"].contains(&target);
            assert_eq!(lines.contains(SCANNER), sees_client, "{plan:#}");
            assert!(!lines.contains(CLOUDFLARE_EDGE));
            match sees_client {
                true => assert_eq!(plan["rules"][0]["replay"]["requests"], 20),
                false => assert_says(&plan["notes"].to_string(), &["set_real_ip_from"]),
            }
        }
    }
}

#[test]
fn a_group_s_list_leaves_out_the_addresses_that_others_use() {
    let (office, googles) = ("198.19.201.4", "192.0.2.20");
    let colleague = visit(Line::browser("/").agent(chrome(145)).address(office));
    let scanners = [SCANNER, office, googles, "10.0.0.8"].map(scanner).concat();
    let log = site_with(scanners.into_iter().chain(colleague));
    let sandbox = Sandbox::with_ranges();
    let args = [
        "--for",
        "list",
        "--block-group",
        "scanner",
        "--block-address",
        SCANNER,
    ];
    let output = rules(&sandbox, &log, &args).run().exits(0);
    assert_eq!(output.stdout, format!("{SCANNER}\n"));
    assert_says(
        &output.stderr,
        &[
            "1 address from which people came too",
            "lists as its own",
            "removed 20 requests",
        ],
    );
}

#[test]
fn an_attacker_s_many_user_agents_make_it_no_proxy_where_people_come_directly() {
    let post = |n: u32| Line::browser("/login").post().agent(chrome(100 + n % 40));
    let attack = || (0..800).map(|n| post(n).address(SCANNER).later(n.into()));
    let args = ["--block-address", SCANNER];
    assert_eq!(lines_for(&site_with(attack()), "list", &args), SCANNER);
    assert_eq!(lines_for(&log(attack()), "list", &args), "");
    let passenger = visit(Line::browser("/").address(SCANNER));
    assert_eq!(
        lines_for(&site_with(attack().chain(passenger)), "list", &args),
        ""
    );
}

#[test]
fn a_scraper_that_changes_its_user_agent_is_blocked_by_its_address() {
    let page = |n: u32| Line::browser(format!("/search?q={n}")).agent(chrome(140 + n % 12));
    let log = site_with((0..1_200).map(|n| page(n).address(SCANNER).later((n / 20).into())));
    assert_eq!(
        lines_for(&log, "list", &["--block-address", SCANNER]),
        SCANNER
    );
}

#[test]
fn filters_do_not_hide_that_an_address_is_shared() {
    let office = |browsers: u32| {
        let page = |n| Line::browser("/").agent(chrome(130 + n)).address(SCANNER);
        site_with((0..browsers).flat_map(|n| visit(page(n))))
    };
    for filter in [["--since", "2026-03-02T10:20"], ["--bot", "Googlebot"]] {
        let args = [&filter[..], &["--block-address", SCANNER]].concat();
        assert_eq!(named(&office(12), "list", &args)["rules"], json!([]));
        assert_eq!(
            named(&office(2), "list", &args)["rules"][0]["notes"],
            json!([format!(
                "{SCANNER}: The filters left out 4 requests from here, which may be people's."
            )])
        );
        let sandbox = Sandbox::with_ranges();
        sandbox.write("access.log", office(12));
        let who = sandbox
            .botlog(&["who", SCANNER, "access.log"])
            .args(&filter)
            .text();
        assert!(!who.contains("deny"), "{who}");
    }
}

#[test]
fn a_replay_lists_people_among_the_senders_and_the_largest_first() {
    let neighbour = visit(Line::browser("/").address("198.19.200.77"));
    let tool = Line::browser("/")
        .agent("curl/8.5")
        .address("198.19.200.78");
    let log = site_with(scanner(SCANNER).into_iter().chain(neighbour).chain([tool]));
    let plan = named(&log, "nginx", &["--block-address", "198.19.200.0/24"]);
    assert_says(
        plan["file"].as_str().unwrap(),
        &["automated clients 20, people 2 and curl 1."],
    );
}

#[test]
fn a_swarm_gets_a_rule_on_its_signature_and_never_a_list() {
    let log = site_with(swarm(|_| chrome(65)));
    for target in ADDRESS_TARGETS {
        let plan = named(&log, target, &["--block-group", "swarm"]);
        assert!(!plan["file"].as_str().unwrap().contains("12.1"), "{plan:#}");
        if ["nftables", "fail2ban", "list"].contains(&target) {
            assert_eq!(plan["rules"], json!([]));
            assert_says(&plan["notes"].to_string(), &["people's homes", "challenge"]);
            continue;
        }
        let rule = plan["rules"].row("kind", "group");
        assert_has(rule, json!({"action": "refuse", "withheld": null}));
        let expected = json!({"requests": 600, "automated": 600, "people_addresses": 0});
        assert_has(&rule["replay"], expected);
    }
}

#[test]
fn a_swarm_that_people_resemble_is_challenged_and_not_refused() {
    let (log, args) = (swarm_among_its_like(), ["--block-group", "swarm:chrome-65"]);
    let plan = named(&log, "nginx", &args);
    let file = plan["file"].as_str().unwrap();
    assert!(active(file).is_empty(), "{file}");
    assert_says(
        file,
        &["people at 3 addresses", "Left out", "--for cloudflare"],
    );
    for (target, action) in [
        ("cloudflare", "Managed Challenge"),
        ("anubis", "action: CHALLENGE"),
    ] {
        let plan = named(&log, target, &args);
        let rule = plan["rules"].row("action", "challenge");
        let expected = json!({"automated": 600, "people_addresses": 3, "verified_crawlers": 0});
        assert_has(&rule["replay"], expected);
        assert_says(plan["file"].as_str().unwrap(), &[action]);
    }
}

#[test]
fn a_challenge_spares_images_and_follows_the_refusals() {
    let image = Line::browser("/product/1.png")
        .agent(chrome(65))
        .address("13.0.0.7");
    let impostor = Line::googlebot("/").address(IMPOSTOR);
    let log = swarm_among_its_like() + &log([image, impostor]);
    let args = ["--for", "anubis", "--block-group", "swarm"];
    let rules = &plan(&Sandbox::with_ranges(), &log, &args)["rules"];
    assert_eq!(rules.column("action"), json!(["refuse", "challenge"]));
    assert_eq!(rules[1]["replay"]["people"]["count"], 3);
}

#[test]
fn a_page_that_people_read_is_not_closed_to_bookmarks() {
    let log = site_with(swarm(|n| format!("{} Build/{n}", chrome(140 + n % 6))));
    assert_eq!(lines_for(&log, "nginx", &["--block-group", "swarm"]), "");
    assert_says(
        &lines_for(&log, "anubis", &["--block-group", "swarm"]),
        &["CHALLENGE"],
    );
}

/// 300 addresses that each post twice to a login.
pub fn login_attack(referrer: &str) -> impl Iterator<Item = Line> {
    (0..600).map(move |n| {
        let line = Line::browser("/login").post().referrer(referrer);
        let line = line.agent(format!("{} Build/{}", chrome(145), n / 2));
        (line.address(format!("12.{}.{}.9", n / 2 % 200, n / 400))).later(n)
    })
}

#[test]
fn a_login_stays_open_to_an_owner_whom_the_log_lacks() {
    let args = ["--block-group", "login"];
    let forged = site_with(login_attack("https://shop.example/login"));
    for target in ["nginx", "list"] {
        assert_eq!(lines_for(&forged, target, &args), "");
    }
    let plan = named(&site_with(login_attack("-")), "nginx", &args);
    assert_says(
        plan["rules"][0]["title"].as_str().unwrap(),
        &["POSTs for /login with no referrer"],
    );
    assert_has(&plan["rules"][0], json!({"withheld": null}));
}

#[test]
fn a_history_cannot_show_that_a_signature_spares_people() {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", site_with(swarm(|_| chrome(65))));
    sandbox
        .botlog(&["ingest", "access.log", "--store", "store"])
        .text();
    let run = sandbox.botlog(&[
        "rules",
        "--store",
        "store",
        "--for",
        "nginx",
        "--only-named",
    ]);
    let plan = run
        .args(&["--block-group", "swarm", "--limit", "swarm"])
        .json();
    assert_eq!(plan["rules"], json!([]));
    assert_says(
        &plan["notes"].to_string(),
        &["cannot show that a rule spares people"],
    );
}

#[test]
fn an_unknown_group_is_an_error_that_lists_the_log_s_groups() {
    let (sandbox, log) = (Sandbox::with_ranges(), site_with(swarm(|_| chrome(65))));
    for (flag, value, said) in [
        ("--block-group", "swarm:chrome-66", "swarm:chrome-65"),
        ("--limit", "flood", "swarm:chrome-65"),
        ("--limit", "GTPBot", "did you mean GPTBot?"),
        ("--block", "swarm", "use --block-group"),
        ("--block-address", "192.0.2", "give an IP address"),
    ] {
        let error = rules(&sandbox, &log, &["--for", "nginx", flag, value]).error();
        assert_says(&error, &[value, said]);
    }
}

#[test]
fn the_commands_that_who_suggests_give_rules() {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", site_with(scanner(SCANNER)));
    let profile = sandbox.botlog(&["who", SCANNER, "access.log"]).json();
    let commands = profile["block"]["commands"].as_array().unwrap();
    assert_eq!(commands.len(), 2);
    for command in commands {
        let words = Vec::from_iter(command.as_str().unwrap().split(' ').skip(1));
        assert!(
            active(&sandbox.botlog(&words).text())
                .concat()
                .contains(SCANNER)
        );
    }
}

#[test]
fn a_groups_rule_warns_of_the_requests_that_a_filter_hides() {
    let elsewhere = Line::browser("/").host("b.example").address(SCANNER);
    let log = log(scanner(SCANNER)
        .into_iter()
        .map(|line| line.host("a.example"))
        .chain([elsewhere]));
    let plan = named(
        &log,
        "nginx",
        &["--block-group", "scanner", "--host", "a.example"],
    );
    assert_says(
        &plan["rules"][0]["notes"].to_string(),
        &["the filters left out 1 request"],
    );
}

#[test]
fn an_impostor_whose_other_claim_is_unchecked_is_not_listed() {
    let unchecked = Line::browser("/")
        .agent("Mozilla/5.0 (compatible; YandexBot/3.0)")
        .later(86_400);
    let log = site_with([Line::googlebot("/"), unchecked].map(|line| line.address(IMPOSTOR)));
    assert_eq!(lines_for(&log, "list", &[]), "");
}

#[test]
fn a_group_whose_user_agent_every_signature_spares_gets_a_reason() {
    let log = site_with(swarm(|_| {
        chrome(65).replace("Windows NT 10.0; Win64; x64", "Linux; Android 9; CUBOT X19")
    }));
    let plan = named(&log, "nginx", &["--block-group", "swarm"]);
    assert_says(
        &plan["notes"].to_string(),
        &["a word that marks wanted bots"],
    );
}

/// The nginx rules against the scanner, from a store that has taken in `log`.
fn rules_against_stored_scanner(log: String) -> Output {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("access.log", log);
    crate::history::ingest(&sandbox, &["access.log"]);
    let args = [
        "rules",
        "--store",
        "store",
        "--for",
        "nginx",
        "--block-address",
        SCANNER,
    ];
    sandbox.botlog(&args).run()
}

#[test]
fn a_stored_scanner_gets_a_rule_that_does_not_claim_to_spare_people() {
    let output = rules_against_stored_scanner(site_with(scanner(SCANNER)));
    let file = output.exits(0).stdout;
    assert!(
        active(&file).iter().any(|line| line.ends_with(SCANNER)),
        "{file}"
    );
    assert_says(&file, &["The replay cannot see people."]);
}

#[test]
fn a_stored_scanner_is_taken_to_come_through_the_proxy_that_the_bots_use() {
    let relayed = |line: Line, client| line.address("10.0.0.1").forwarded(client);
    let bots = (0..30).map(|n| relayed(Line::googlebot("/").later(n), "192.0.2.1"));
    let probes = scanner(SCANNER)
        .into_iter()
        .map(|line| relayed(line, SCANNER));
    let file = rules_against_stored_scanner(log(bots.chain(probes))).stdout;
    assert_says(&file, &["known only from X-Forwarded-For"]);
}
