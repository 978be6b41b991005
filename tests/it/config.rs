//! `botlog.toml`.

use serde_json::json;

use crate::support::{IMPOSTOR, Line, Report, Sandbox, assert_has, assert_says, log, verdicts};

#[test]
fn the_file_holds_what_a_cron_job_repeats_and_flags_win() {
    let sandbox = Sandbox::with_ranges();
    let proxied = Line::googlebot("/p/tent")
        .address("203.0.113.200")
        .forwarded("192.0.2.1");
    let own = Line::browser("/p/help/a").agent("Mozilla/5.0 (X11) Firefox/148.0 Warmer/2");
    sandbox.write(
        "access.log",
        log([proxied, own, Line::gptbot("/").address(IMPOSTOR)]),
    );
    sandbox.write("etc/robots.txt", "User-agent: *\nDisallow: /cart\n");
    sandbox.write("etc/pages.txt", "https://shop.example/p/tent\n");
    sandbox.write(
        "etc/site.toml",
        r#"store = "history"
        tz = "-11:00"
        ranges = "../ranges"
        robots = "robots.txt"
        sitemap = ["pages.txt"]
        trusted-proxy = "203.0.113.200"
        site = ["access.*=shop.example"]
        mute = ["spoofing"]
        [sections]
        Products = "/p/"
        Help = ["/p/help/", "/faq"]
        [[bots]]
        name = "Warmer"
        purpose = "seo""#,
    );
    let botlog = |args| sandbox.botlog(args).args(&["--config", "etc/site.toml"]);
    botlog(&["ingest", "access.log"]).text();
    assert!(sandbox.path("etc/history/store.json").exists());

    let report = botlog(&[]).report();
    assert_eq!(report.bot("Googlebot")["days"], json!({"2026-03-01": 1}));
    assert_eq!(verdicts(&report, "Googlebot"), json!({"verified": 1}));
    for (bot, section) in [("Googlebot", "Products"), ("Warmer", "Help")] {
        let budget = report["budget"].row("bot", bot);
        assert_eq!(budget["host"], "shop.example");
        assert_has(&budget["sections"][0], json!({"section": section}));
    }
    assert!(report["robots"].is_object() && report["coverage"].is_object());
    assert!(report.findings("spoofing").is_empty());
    assert_says(
        &report["notes"].to_string(),
        &["Muted in the configuration: spoofing"],
    );

    let flags = botlog(&[
        "access.log",
        "--tz",
        "UTC",
        "--trusted-proxy",
        "203.0.113.1",
    ])
    .report();
    assert_eq!(flags["input"]["time_zone"], "UTC");
    assert_eq!(verdicts(&flags, "Googlebot"), json!({"spoofed": 1}));
    assert_says(
        &botlog(&["bots", "--identify"]).stdin("Warmer/2\n").text(),
        &["Warmer seo"],
    );
}

#[test]
fn a_mistake_in_the_file_is_named_with_its_line() {
    let sandbox = Sandbox::new();
    let cases = [
        (
            "\ntrusted_proxies = []",
            "botlog.toml:2: unknown key 'trusted_proxies'; did you mean trusted-proxy?",
        ),
        ("zone = 'UTC'", "did you mean tz?"),
        ("xyz = 1", "the keys are store, source"),
        (
            "[[bots]]\nname = 'A'\npurpse = 'seo'",
            "botlog.toml:3: unknown key 'purpse'; did you mean purpose?",
        ),
        ("tz = 'Mars'", "botlog.toml:1: unknown time zone 'Mars'"),
        ("date-order = 'ymd'", "expected `dmy` or `mdy`"),
        ("memory = 'lots'", "botlog.toml:1: give a size such as 256M"),
        ("sitemap = 3", "a string or a list of strings"),
        (
            "bots = [{ name = 'A', method = 'none' }]",
            "unknown verification method",
        ),
        ("store = ", "botlog.toml:1:"),
    ];
    for (text, message) in cases {
        sandbox.write("botlog.toml", text);
        assert_says(
            &sandbox.analyse(log([Line::googlebot("/")]), &[]).error(),
            &[message],
        );
    }
    let missing = sandbox.botlog(&["access.log", "--config", "other.toml"]);
    assert_says(&missing.error(), &["cannot read other.toml"]);
}

/// Flags that choose what one run does, or how it reaches the network, and so have no key.
const FLAGS_OF_ONE_RUN: &str = "help version config format output only top fail-on quiet json color week \
    since until bot host url force reverify robots-date offline resolver list-url verify-budget";

#[test]
fn every_flag_that_describes_a_log_is_a_key() {
    let sandbox = Sandbox::new();
    sandbox.write("botlog.toml", "xyz = 1");
    let error = sandbox.botlog(&["bots"]).error();
    let keys = error.split_once("the keys are ").unwrap().1;
    let keys = Vec::from_iter(keys.trim().split(", "));
    for command in [&["-h"][..], &["weekly", "-h"], &["ingest", "-h"]] {
        let help = sandbox.botlog(command).text();
        // A flag's name starts in the seventh column, after any short form.
        let flags = help
            .lines()
            .filter_map(|line| line.get(6..)?.strip_prefix("--"));
        let mut flags = Vec::from_iter(flags.filter_map(|rest| rest.split(' ').next()));
        assert!(flags.contains(&"log-format"), "{help}");
        flags.retain(|flag| !keys.contains(flag));
        flags.retain(|flag| !FLAGS_OF_ONE_RUN.split(' ').any(|it| it == *flag));
        assert_eq!(flags, [""; 0], "each needs a key in botlog.toml");
    }
}

#[test]
fn the_date_order_can_be_configured() {
    let sandbox = Sandbox::new();
    let log = "time,ip,url,status,user_agent\n03/02/2026 10:00:00,192.0.2.1,/,200,Googlebot/2.1\n";
    assert_says(&sandbox.analyse(log, &[]).error(), &["--date-order"]);
    sandbox.write("botlog.toml", "date-order = 'dmy'\nmemory = '64M'");
    let days = |flags| sandbox.report(log, flags).bot("Googlebot")["days"].clone();
    assert_eq!(days(&[]), json!({"2026-02-03": 1}));
    assert_eq!(days(&["--date-order", "mdy"]), json!({"2026-03-02": 1}));
}

#[test]
fn an_entry_in_mute_either_works_or_gets_a_warning() {
    let sandbox = Sandbox::with_ranges();
    let log = Line::googlebot("/").address(IMPOSTOR).times(30);
    sandbox.write("access.log", log);
    for (entry, warning) in [
        ("trap.facetts", "did you mean trap.facets?"),
        (
            "trap.facetts@example.com:/shop/",
            "did you mean trap.facets?",
        ),
        ("facets", "did you mean trap.facets?"),
        ("trap", "trap.facets, "),
        ("errors.*", "errors.broken, "),
        ("", "`botlog explain` lists them"),
        ("Spoofing", ""),
    ] {
        sandbox.write("botlog.toml", format!("mute = ['{entry}']"));
        for command in [&[][..], &["weekly", "--week", "2026-W10"]] {
            let flags = ["access.log", "--ranges", "ranges", "--format", "json"];
            let output = sandbox.botlog(command).args(&flags).run().exits(0);
            let works = output.report().findings("spoofing").is_empty();
            assert_eq!(works, warning.is_empty(), "{entry}");
            assert_eq!(output.stderr.matches("mute").count(), usize::from(!works));
            assert_says(&output.stderr, &[warning]);
        }
    }
}
