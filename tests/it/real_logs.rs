//! Public logs of real sites. The expected counts come from a regular expression, not from botlog.

use serde_json::{Value, json};

use crate::support::{Report, Sandbox, shared, verdicts};

#[track_caller]
fn check(file: &str, requests: u64, rejected: u64, claims: &[(&str, u64)]) -> Value {
    let report = Sandbox::new()
        .botlog(&[])
        .arg(shared(&format!("logs/real/{file}")))
        .report();
    assert_eq!(report.line_counts(), [requests, 0, 0, rejected]);
    for &(bot, claimed) in claims {
        assert_eq!(report.bot(bot)["claimed"], claimed, "{bot}");
    }
    report
}

#[test]
#[ignore = "reads ../shared"]
fn a_blog_with_a_cut_line() {
    let claims = [
        ("Googlebot", 509),
        ("Googlebot-Image", 13),
        ("Googlebot-Mobile", 20),
        ("bingbot", 58),
        ("Baiduspider", 83),
        ("Baiduspider-image", 1),
        ("YandexBot", 64),
        ("MJ12bot", 39),
    ];
    let report = check("semicomplete-2015.log.gz", 9999, 1, &claims);
    let status = json!({"200": 9125, "206": 45, "301": 164, "304": 445, "403": 2, "404": 213, "416": 2, "500": 3});
    assert_eq!(report["input"]["status"], status);
    // Today's networks cannot refute a request of 2015.
    assert!(report.findings("spoofing").is_empty());
}

#[test]
#[ignore = "reads ../shared"]
fn a_site_partly_behind_cloudflare() {
    let claims = [
        ("Googlebot", 62),
        ("Googlebot-Image", 4),
        ("bingbot", 41),
        ("AhrefsBot", 18),
        ("OAI-SearchBot", 8),
        ("ClaudeBot", 4),
    ];
    let report = check("rootly-wordpress-2025.log.gz", 4775, 0, &claims);
    assert_eq!(
        verdicts(&report, "Googlebot"),
        json!({"verified": 29, "unverifiable": 33})
    );
    assert_eq!(report.findings("log.hidden-client").len(), 1);
}

#[test]
#[ignore = "reads ../shared"]
fn a_shop_with_forwarded_addresses() {
    let claims = [
        ("Googlebot", 160),
        ("Googlebot-Image", 14),
        ("bingbot", 104),
        ("AhrefsBot", 45),
    ];
    let report = check("zanbil-shop-2019.log.gz", 1000, 0, &claims);
    assert_eq!(verdicts(&report, "Googlebot"), json!({"verified": 160}));
}

#[test]
#[ignore = "reads ../shared"]
fn many_sites_in_one_file() {
    let claims = [
        ("Googlebot", 7),
        ("Googlebot-Image", 5),
        ("bingbot", 35),
        ("SemrushBot", 53),
        ("MJ12bot", 33),
    ];
    check("huhu-multisite-2019.log", 1000, 0, &claims);
}

#[test]
#[ignore = "reads ../shared"]
fn a_small_site_with_scanner_noise() {
    let claims = [
        ("Googlebot", 17),
        ("PetalBot", 13),
        ("Bytespider", 10),
        ("AhrefsBot", 8),
    ];
    let report = check("advertools-2021.log", 1000, 0, &claims);
    assert!(report.findings("trap.").is_empty());
}

#[test]
#[ignore = "reads ../shared"]
fn health_checks_are_neither_crawlers_nor_traps() {
    let monitor = "Amazon-Route53-Health-Check-Service";
    let claims = [(monitor, 73_134), ("DotBot", 17), ("Googlebot", 15)];
    let report = check("scielo-2022.log.gz", 90_549, 0, &claims);
    assert_eq!(report.bot(monitor)["purpose"], "monitor");
    assert!(report.findings("trap.").is_empty());
}

#[test]
#[ignore = "reads ../shared"]
fn a_log_with_masked_addresses() {
    let report = check(
        "caltech-authors-2025.log",
        41,
        0,
        &[("Bytespider", 34), ("YandexBot", 7)],
    );
    assert_eq!(verdicts(&report, "YandexBot"), json!({"unverifiable": 7}));
    assert_eq!(report.findings("log.hidden-client").len(), 1);
}
