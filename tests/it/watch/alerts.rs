//! Each alert, beside what looks like it.

use super::*;
use crate::support::IMPOSTOR;

/// Visitors from search who load their page's style sheet, over the five minutes to 10:05.
fn visitors() -> impl Iterator<Item = Line> {
    (0..60).flat_map(|n| {
        let line = |url| {
            Line::browser(url)
                .address(format!("198.18.{n}.7"))
                .later(5 * n + 5)
        };
        [
            line("/").referrer("https://www.google.com/"),
            line("/site.css").referrer("https://example.com/"),
        ]
    })
}

/// So many requests in the last minute.
fn last_minute(requests: i64, line: impl Fn(i64) -> Line) -> impl Iterator<Item = Line> {
    (0..requests).map(move |n| line(n).later(245 + 55 * n / requests))
}

/// The view once these requests have come among the visitors'.
fn view(lines: impl Iterator<Item = Line>) -> Value {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("access.log", log(visitors().chain(lines)));
    Watcher::start(&sandbox, &["access.log", "--ranges", "ranges"]).stop()
}

fn alerts(lines: impl Iterator<Item = Line>) -> Vec<String> {
    let view = view(lines);
    let alerts = view["alerts"].as_array().unwrap().iter();
    alerts
        .map(|it| format!("{} {}", it["kind"], it["subject"]).replace('"', ""))
        .collect()
}

#[test]
fn a_flood_names_its_address_unless_that_is_a_proxys() {
    let search = |n| Line::browser(format!("/search?q={n}"));
    assert_eq!(alerts(last_minute(400, search)), ["flood 203.0.113.5"]);
    let gallery = |n| Line::browser(format!("/img/{n}.jpg"));
    let proxied = |n| search(n).address("127.0.0.1");
    let crawl = |n| Line::googlebot(format!("/p/{n}"));
    for line in [&gallery as &dyn Fn(_) -> _, &proxied, &crawl] {
        assert_eq!(alerts(last_minute(400, line)), [""; 0], "{}", line(0));
    }
}

#[test]
fn an_address_that_changes_its_name_is_one_flood() {
    let names = ["curl/8.5", "Wget/1.21", "python-requests/2.32"];
    let search = |n| Line::browser(format!("/search?q={n}")).agent(names[n as usize % 3]);
    assert_eq!(alerts(last_minute(2_100, search)), ["flood 203.0.113.5"]);
}

#[test]
fn a_burst_that_is_dying_down_gives_its_whole_size() {
    let failure = |second| Line::googlebot("/").status(502).later(second);
    let view = view((180..210).chain(290..295).map(failure));
    let message = view["alerts"].row("kind", "error-burst")["message"].to_string();
    assert_says(
        &message,
        &["5 server errors in a minute", "; 35 in 3 minutes"],
    );
}

#[test]
fn a_flood_from_many_addresses_names_its_bot() {
    let crawl = |n| Line::gptbot(format!("/p/{n}")).address(format!("198.51.100.{}", n % 15));
    assert_eq!(alerts(last_minute(3_000, crawl)), ["flood GPTBot"]);
}

#[test]
fn a_burst_of_server_errors_is_one_and_missing_pages_are_none() {
    let answered = |status| {
        last_minute(30, move |n| {
            Line::googlebot(format!("/p/{n}")).status(status)
        })
    };
    assert_eq!(alerts(answered(502)), ["error-burst "]);
    assert_eq!(alerts(answered(404)), [""; 0]);
}

#[test]
fn a_swarm_is_a_group_and_none_of_its_addresses_is_blamed() {
    let old = "Mozilla/5.0 (Windows NT 10.0) AppleWebKit/537.36 Chrome/65.0.3325.181 Safari/537.36";
    let member = |n| {
        Line::browser(format!("/product/{n}"))
            .agent(old)
            .address(format!("198.19.{n}.9"))
    };
    let view = view(last_minute(250, member));
    assert_eq!(view["alerts"].column("kind"), json!(["swarm"]));
    assert_has(
        &view["window"]["groups"][0],
        json!({"key": "swarm:chrome-65", "requests": 250}),
    );
    assert_has(
        &view["window"]["classes"],
        json!({"automated": 250, "person": 120}),
    );
}

#[test]
fn an_impostor_is_raised_once_and_is_counted_apart_from_the_real_bot() {
    let sandbox = Sandbox::with_ranges();
    let real = Line::gptbot("/").recent();
    sandbox.write("access.log", real.times(3));
    let watcher = Watcher::start(&sandbox, &["access.log", "--ranges", "ranges"]);
    append(&sandbox, "access.log", real.address(IMPOSTOR).times(2));
    let view = watcher.until(|view| view["alerts"] != json!([]));
    assert_has(
        &view["alerts"][0],
        json!({"kind": "impostor", "subject": IMPOSTOR, "new": true}),
    );
    let last = watcher.stop();
    assert_eq!(last["alerts"].column("new"), json!([false]));
    assert_eq!(
        last["window"]["bots"].column("verdict"),
        json!(["verified", "spoofed"])
    );
}

#[test]
fn an_alert_ends_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", lines(0..400));
    let watcher = Watcher::start(&sandbox, &["access.log"]);
    watcher.until(|view| view["alerts"][0]["kind"] == "flood");
    append(
        &sandbox,
        "access.log",
        Line::gptbot("/").later(120).times(1),
    );
    assert_eq!(watcher.counts(401)["alerts"], json!([]));
}

#[test]
fn its_classes_are_those_of_the_report_on_the_same_lines() {
    let probes = [
        "/.env",
        "/.git/config",
        "/wp-config.php.bak",
        "/phpinfo.php",
        "/shell.php",
    ];
    let scanner = |n: i64| Line::browser(probes[n as usize % 5]).status(404);
    let lines = || last_minute(20, scanner).chain(last_minute(9, |_| Line::googlebot("/")));
    let report = Sandbox::with_ranges().report(log(visitors().chain(lines())), &[]);
    let [declared, automated, person] =
        ["declared", "automated", "people"].map(|it| &report["traffic"][it]["requests"]);
    assert_eq!(automated, 20);
    let expected = json!({"declared": declared, "automated": automated, "person": person});
    assert_has(&view(lines())["window"]["classes"], expected);
}

#[test]
fn a_swarm_that_fills_all_the_recent_lines_is_compared_with_earlier_visitors() {
    let (old, padding) = (
        "Mozilla/5.0 (Windows NT 10.0) AppleWebKit/537.36 Chrome/65.0.3325.181 Safari/537.36",
        "x".repeat(4_000),
    );
    let member = |n: i64| {
        let line = Line::browser(format!("/product/{n}?{padding}")).agent(old);
        line.address(format!("198.19.{}.{}", n % 250, 1 + n / 250))
            .later(400 + n / 50)
    };
    let earlier = log(visitors().chain((0..1_200).map(|_| Line::gptbot(format!("/?{padding}")))));
    let (sandbox, swarm) = (Sandbox::new(), log((0..4_500).map(member)));
    let is_all_swarm = |requests: u64| {
        move |view: &Value| view["window"]["groups"][0]["requests"].as_u64() >= Some(requests)
    };

    sandbox.write("access.log", &earlier);
    let before = Watcher::start(&sandbox, &["access.log"]);
    append(&sandbox, "access.log", &swarm);
    before.until(is_all_swarm(4_500));
    let during = Watcher::start(&sandbox, &["access.log"]);
    assert_eq!(during.stop()["alerts"].column("kind"), json!(["swarm"]));
    append(&sandbox, "access.log", log((4_500..9_000).map(member)));
    before.until(is_all_swarm(9_000));

    sandbox.write("alone.log", &swarm);
    assert_eq!(
        Watcher::start(&sandbox, &["alone.log"]).stop()["lacks_baseline"],
        true
    );
}
