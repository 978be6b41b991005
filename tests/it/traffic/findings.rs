//! Which groups and clients become findings, and which do not.

use serde_json::{Value, json};

use super::{DAY, each, probes, swarm, visitors};
use crate::support::{IMPOSTOR, Line, Report, assert_has, assert_says, log, verified_report};

/// The report on these lines among fifty visitors'.
fn report_with(lines: impl IntoIterator<Item = Line>) -> Value {
    verified_report(&log(visitors(50).into_iter().chain(lines)), &[])
}

fn repeated(line: Line, count: i64) -> Vec<Line> {
    (0..count).map(|n| line.clone().later(n / 10)).collect()
}

fn text<'a>(finding: &'a Value, key: &str) -> &'a str {
    finding[key].as_str().unwrap()
}

#[test]
fn a_swarm_is_as_severe_as_what_it_costs() {
    let severities = |lines| {
        let report = report_with(lines);
        assert_eq!(report["groups"].column("kind"), json!(["swarm"]));
        Vec::from_iter(
            report
                .findings("automated.")
                .iter()
                .map(|it| it["severity"].clone()),
        )
    };
    assert!(severities(swarm(100)).is_empty());
    assert_eq!(severities(swarm(300)), ["low"]);
    assert_eq!(severities(swarm(5000)), ["medium"]);
    assert_eq!(
        severities(each(swarm(100), |it| it.bytes(20_000_000))),
        ["medium"]
    );
    assert_eq!(
        severities(each(swarm(100), |it| it.millis(7000))),
        ["medium"]
    );
    assert_eq!(severities(each(swarm(2500), |it| it.status(503))), ["high"]);
}

#[test]
fn a_trickle_of_clients_over_months_is_no_finding() {
    let trickle = (0..).zip(swarm(300)).map(|(n, it)| it.later(n * DAY / 3));
    let report = report_with(trickle);
    assert_eq!(report["groups"].column("clients"), json!([300]));
    assert_eq!(report["findings"], json!([]));
}

#[test]
fn a_finding_says_when_its_group_ran_and_whether_it_still_does() {
    let early = report_with(swarm(300));
    let finding = early.finding("automated.swarm");
    assert_has(
        finding,
        json!({
            "id": "automated.swarm:chrome-65", "hits": 300, "ongoing": false,
            "first": "2026-03-02T10:00:00Z", "last": "2026-03-02T10:04:59Z",
        }),
    );
    assert_says(text(finding, "fix"), &["Do not block its addresses"]);
    let late = report_with(each(swarm(300), |it| it.later(2700)));
    assert_eq!(late.finding("automated.swarm")["ongoing"], true);
}

#[test]
fn scanning_is_no_finding_until_it_is_heavy() {
    let quiet = report_with(probes(6000));
    assert_eq!(quiet["groups"].column("requests"), json!([6000]));
    assert_eq!(quiet["findings"], json!([]));
    let guess = |n| Line::browser(format!("/guess/{n}")).agent("-").status(301);
    let redirected = report_with((0..6000).map(|n: i64| guess(n).later(n / 10)));
    assert_eq!(redirected["findings"], json!([]));
    let heavy = report_with(probes(20_000));
    assert_eq!(heavy.finding("automated.scanner")["severity"], "medium");
}

#[test]
fn injections_into_a_real_page_get_advice_of_their_own() {
    let inject = |n: i64| {
        let line = Line::browser(format!("/item.php?id={n}+union+select+1"));
        line.status(500).later(n)
    };
    let report = report_with((0..200).map(inject));
    let finding = report.finding("automated.scanner");
    assert_eq!(
        finding["title"],
        "Injection attempts from 1 address: 100% of the site's server errors"
    );
    assert_says(text(finding, "fix"), &["bound values"]);
}

#[test]
fn a_served_secret_is_told_from_a_page_that_stands_in_for_any_url() {
    let get = |url, bytes| Line::browser(url).address("203.0.113.66").bytes(bytes);
    let with = |more: Vec<Line>| report_with([probes(20), more].concat());
    let leak = with(vec![get("/.env", 400), get("/", 9000)]);
    assert_has(
        leak.finding("automated.scanner"),
        json!({"severity": "high", "examples": ["/.env"]}),
    );
    let (missing, served) = (get("/.env", 150).status(404), get("/.env", 400));
    let exposed = with(vec![missing.clone(), served.clone().later(600)]);
    assert_eq!(exposed.finding("automated.scanner")["severity"], "high");
    for report in [
        with(vec![served, missing.later(600)]),
        with(vec![get("/.env", 9010), get("/", 9000)]),
        with(vec![get("/.env", 0)]),
        with(
            [
                each(probes(30).split_off(20), |it| it.status(200)),
                vec![get("/.env", 400)],
            ]
            .concat(),
        ),
    ] {
        assert_eq!(report["groups"].column("id"), json!(["scanner"]));
        assert_eq!(report["findings"], json!([]));
    }
}

#[test]
fn a_login_attack_is_a_finding_unless_it_is_turned_away() {
    let attack = |status| {
        let post = |n: i64| {
            Line::browser("/wp-login.php")
                .post()
                .status(status)
                .later(5 * n)
        };
        report_with((0..600).map(post))
    };
    let report = attack(200);
    assert_says(
        text(report.finding("automated.login"), "title"),
        &["600 POSTs from 1 address, most to the login /wp-login.php"],
    );
    for status in [403, 404, 429] {
        assert_eq!(attack(status)["findings"], json!([]), "{status}");
    }
}

#[test]
fn a_stuck_tab_is_mended_and_not_blocked() {
    let report = report_with(repeated(Line::browser("/img/gone.png").status(404), 6000));
    let finding = report.finding("load.flood");
    assert_has(
        finding,
        json!({"hits": 6000, "examples": ["/img/gone.png"]}),
    );
    assert_says(
        text(finding, "fix"),
        &["Put the missing file there", "block nobody"],
    );
}

#[test]
fn a_flood_under_a_bots_name_is_a_finding_too() {
    let curl = Line::browser("/").agent("curl/8.5.0").address(IMPOSTOR);
    let impostor = Line::gptbot("/").address(IMPOSTOR);
    for (line, id, who) in [
        (curl, "load.flood:curl", "One address of curl"),
        (impostor, "load.flood:GPTBot", "An impostor of GPTBot"),
    ] {
        let report = report_with(repeated(line, 12_000));
        let title = format!("{who} sent 12,000 requests in a day");
        assert_has(
            report.finding("load.flood"),
            json!({"id": id, "title": title, "hits": 12_000}),
        );
    }
}

#[test]
fn a_real_crawler_a_health_check_and_a_busy_sites_usual_client_are_no_flood() {
    let curl = Line::browser("/").agent("curl/8.5.0");
    let crawl = repeated(Line::googlebot("/"), 15_000);
    let busy_site = [
        crawl.clone(),
        each(crawl, |it| it.address("192.0.2.2").later(DAY)),
    ];
    for lines in [
        repeated(Line::googlebot("/"), 12_000),
        repeated(curl.clone().address("127.0.0.1"), 12_000),
        [busy_site.concat(), repeated(curl.address(IMPOSTOR), 12_000)].concat(),
    ] {
        assert!(report_with(lines).findings("load.").is_empty());
    }
}

#[test]
fn attacks_on_both_of_wordpresss_logins_are_one_finding() {
    let attack = |url: &'static str, address: &'static str| {
        (0..600).map(move |n| Line::browser(url).post().address(address).later(5 * n))
    };
    let lines = attack("/wp-login.php", "203.0.113.5").chain(attack("/xmlrpc.php", "203.0.113.6"));
    let parts = ["automated.login:wp-login.php", "automated.login:xmlrpc.php"];
    assert_has(
        report_with(lines).finding("automated.login"),
        json!({"hits": 1_200, "includes": parts, "severity": "medium"}),
    );
}
