//! Blocks spare what a site depends on, and say so.

use serde_json::{Value, json};

use crate::rules::{active, plan};
use crate::support::{IMPOSTOR, Line, Report, Sandbox, assert_has, assert_says, log};

const CHALLENGE: &str = "/.well-known/acme-challenge/Zm9vYmFyYmF6cXV4MTIzNDU2Nzg5MGFi";

fn call(agent: &str, url: &str) -> Line {
    Line::browser(url).agent(agent).address("203.0.113.40")
}

/// A site with an app, a payment provider, certificates, a monitor, and a scanner.
fn site(address: impl Fn(Line) -> Line) -> String {
    let app = (0..30).map(|n| call("okhttp/4.12", "/api/orders").address(format!("203.0.{n}.7")));
    let scanner =
        (0..30).map(|n| call("python-requests/2.32", &format!("/old/{n}.php")).status(404));
    let others = [
        call("GuzzleHttp/7", "/shop/payment/callback").post(),
        call(
            "Mozilla/5.0 (compatible; Let's Encrypt validation server)",
            CHALLENGE,
        ),
        call("Go-http-client/1.1", CHALLENGE),
        call("Uptime-Kuma/1.23", "/"),
        call("python-requests/2.32", "/").post(),
        Line::googlebot("/"),
    ];
    log(app.chain(scanner).chain(others).map(address))
}

fn blocked(log: &str, names: &str, more: &[&str]) -> Value {
    let args = [&["--for", "nginx", "--block", names], more].concat();
    plan(&Sandbox::with_ranges(), log, &args)
}

#[test]
fn a_purpose_spares_services_with_or_without_a_proxy() {
    for log in [site(|line| line), site(|line| line.address("127.0.0.1"))] {
        let plan = blocked(&log, "tool,other,monitor", &[]);
        let [tool, other, monitor] = [0, 1, 2].map(|n| &plan["rules"][n]);
        assert_eq!(
            tool["replay"]["bots"],
            json!({"python-requests": 31}),
            "{tool:#}"
        );
        assert_has(
            tool["spared"].row("name", "okhttp"),
            json!({"kind": "api-client", "requests": 30}),
        );
        assert_eq!(tool["spared"].row("name", "GuzzleHttp")["kind"], "webhook");
        assert_eq!(
            other["spared"].row("name", "Let's Encrypt")["kind"],
            "validation"
        );
        assert_eq!(other["spared"].row("name", "Stripe")["requests"], 0);
        assert_eq!(monitor["spared"].column("name"), json!(["Uptime-Kuma"]));
        let file = plan["file"].as_str().unwrap();
        let rules = active(file).concat();
        assert!(
            !rules.contains("okhttp") && !rules.contains("127.0.0.1"),
            "{file}"
        );
        assert_says(file, &["Spares okhttp (30 requests)", "--block-own"]);
    }
}

#[test]
fn robots_txt_does_not_name_them_either() {
    let args = ["--for", "robots", "--block", "tool"];
    let plan = plan(&Sandbox::with_ranges(), &site(|line| line), &args);
    let text = plan["rules"][0]["text"].as_str().unwrap();
    assert!(
        text.contains("python-requests") && !text.contains("okhttp"),
        "{text}"
    );
}

#[test]
fn a_named_service_is_blocked_with_a_warning_but_validation_never_is() {
    let log = site(|line| line);
    for plan in [
        blocked(&log, "okhttp", &[]),
        blocked(&log, "tool", &["--block-own"]),
    ] {
        let rule = &plan["rules"][0];
        assert_eq!(rule["replay"]["bots"]["okhttp"], 30);
        assert_eq!(rule["replay"]["bots"].get("Go-http-client"), None);
        assert_eq!(rule["cuts_off"].row("name", "okhttp")["kind"], "api-client");
        assert_says(
            plan["file"].as_str().unwrap(),
            &[
                "Warning: it would cut off okhttp",
                "from the site's own services",
            ],
        );
    }
}

#[test]
fn a_job_in_one_place_is_spared_by_its_address() {
    let checks = (0..40).map(|n| {
        call("curl/8.5", "/status")
            .address("203.0.113.77")
            .later(n * 3600)
    });
    let log = site(|line| line)
        + &log(checks)
        + &call("curl/8.5", "/jobs").address("127.0.0.1").times(2)
        + &call("curl/8.5", "/backup.zip").status(404).times(3);
    let rule = &blocked(&log, "tool", &[])["rules"][0];
    let expected = json!({"addresses": ["127.0.0.1", "203.0.113.77"], "requests": 42});
    assert_has(rule["spared"].row("name", "curl"), expected);
    assert_eq!(rule["replay"]["bots"]["curl"], 3);
}

#[test]
fn a_proxy_that_names_its_clients_is_not_spared_but_a_call_from_its_machine_is() {
    let log = site(|line| line.address("127.0.0.1").forwarded("203.0.113.40"))
        + &call("Wget/1.21", "/jobs")
            .address("127.0.0.1")
            .forwarded("-")
            .times(2);
    let rule = &blocked(&log, "tool", &[])["rules"][0];
    assert_has(
        rule["spared"].row("name", "Wget"),
        json!({"kind": "local", "addresses": []}),
    );
    assert_eq!(rule["replay"]["bots"], json!({"python-requests": 31}));
}

#[test]
fn a_crawler_that_fetches_an_api_is_no_service() {
    let log = log((0..50).map(|n| Line::gptbot(format!("/wp-json/wp/v2/posts/{n}"))));
    let rule = &blocked(&log, "ai-training", &[])["rules"][0];
    assert_eq!(rule["spared"], json!([]));
    assert_eq!(rule["replay"]["requests"], 50);
}

#[test]
fn the_server_itself_is_not_blocked_as_an_impostor_or_by_who() {
    let cron = call(
        "WordPress/6.8; https://example.com",
        "/wp-cron.php?doing_wp_cron=17",
    );
    let log = log([
        cron.post().address(IMPOSTOR),
        Line::googlebot("/").address(IMPOSTOR),
        Line::googlebot("/"),
    ]);
    let sandbox = Sandbox::with_ranges();
    for (more, is_blocked) in [(&[][..], false), (&["--block-own"][..], true)] {
        let plan = plan(&sandbox, &log, &[&["--for", "nftables"], more].concat());
        let file = plan["file"].as_str().unwrap();
        assert_eq!(
            active(file).concat().contains(IMPOSTOR),
            is_blocked,
            "{file}"
        );
        assert_says(
            &plan["notes"].to_string(),
            &["runs the site's scheduled jobs"],
        );
        let who = sandbox.botlog(&["who", IMPOSTOR, "access.log", "--ranges", "ranges"]);
        let advice = &who.args(more).json()["block"];
        assert_eq!(advice["withheld"].is_null(), is_blocked, "{advice:#}");
        assert_says(&advice.to_string(), &["runs the site's scheduled jobs"]);
    }
}

#[test]
fn one_request_like_a_services_does_not_spare_a_scraper() {
    let curl = |url: &str| call("curl/8.5.0", url);
    for odd in [
        curl("/glossary?acronym=NATO"),
        curl("/?callback=x").post().address("203.0.113.41"),
        curl(CHALLENGE).status(404),
    ] {
        let pages = (0..500).map(|n| curl(&format!("/p/{n}")));
        let plan = blocked(&log(pages.chain([odd.clone()])), "tool", &[]);
        assert_eq!(plan["rules"][0]["spared"], json!([]), "{odd}");
    }
}

#[test]
fn a_flood_on_one_url_is_no_poller() {
    let spared = |addresses: i64, requests: i64, per_minute: i64| {
        let poll = |n: i64| {
            let line = call("python-requests/2.32", "/search?q=shoes");
            (line.address(format!("203.0.113.{}", 1 + n % addresses))).later(60 * n / per_minute)
        };
        let plan = blocked(&log((0..requests).map(poll)), "tool", &[]);
        plan["rules"][0]["spared"].column("kind")
    };
    assert_eq!(spared(1, 300, 60), json!(["poller"]));
    assert_eq!(spared(1, 300, 600), json!([]));
    assert_eq!(spared(20, 2_000, 20), json!(["poller"]));
    assert_eq!(spared(20, 2_000, 1_000), json!([]));
}
