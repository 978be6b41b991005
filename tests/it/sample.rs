//! The report on `samples/access.log`, against what its generator planted.

#[path = "../../samples/generator/mod.rs"]
mod generator;

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use generator::clients::{
    FAKE_GOOGLEBOT, FAKE_GPTBOT, GOOGLEBOT_DESKTOP, GOOGLEBOT_SMARTPHONE, GPTBOT,
};
use generator::site::RETIRED;
use generator::traffic::Request;
use serde_json::{Value, json};

use crate::support::{Report, Sandbox, assert_has, assert_says, report, repository, verdicts};

const SEARCH_CRAWLERS: [&str; 5] = [
    "OAI-SearchBot",
    "Googlebot",
    "Googlebot-Image",
    "bingbot",
    "Applebot",
];

static REQUESTS: LazyLock<Vec<Request>> = LazyLock::new(generator::requests);
static REPORT: LazyLock<Value> = LazyLock::new(|| report(&committed(), &[]));

fn committed() -> String {
    fs::read_to_string(repository("samples/access.log")).unwrap()
}

#[test]
fn robots_txt_and_the_sitemap_show_what_was_planted() {
    let [robots, sitemap] = ["samples/robots.txt", "samples/sitemap.xml"].map(repository);
    assert_eq!(
        fs::read_to_string(&robots).unwrap(),
        generator::files::robots()
    );
    assert_eq!(
        fs::read_to_string(&sitemap).unwrap(),
        generator::files::sitemap()
    );
    let [robots, sitemap] = [&robots, &sitemap].map(|path| path.to_str().unwrap());
    let flags = [
        "--robots",
        robots,
        "--robots-date",
        "2026-09-01",
        "--sitemap",
        sitemap,
        // Some products were not fetched either, and the list would be cut.
        "--top",
        "20",
    ];
    let report = report(&committed(), &flags);
    let hits = count(|request| is_real(request, "Bytespider"));
    assert_has(
        report.finding("robots.ignored"),
        json!({"bots": ["Bytespider"], "hits": hits}),
    );
    let uncrawled = report["coverage"]["uncrawled_pages"].column("url");
    for orphan in generator::files::ORPHANS {
        assert!(uncrawled.as_array().unwrap().contains(&orphan.into()));
    }
    assert_eq!(
        report.finding("coverage.broken")["examples"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn the_exports_show_what_was_planted() {
    use generator::exports::{HIDDEN, UNLINKED, buried, crawl, search_console};
    let paths = ["samples/crawl.csv", "samples/search-console.csv"].map(repository);
    let committed_exports = paths.each_ref().map(|it| fs::read_to_string(it).unwrap());
    assert_eq!(committed_exports, [crawl(), search_console(&REQUESTS)]);
    let [crawl, console] = paths.each_ref().map(|path| path.to_str().unwrap());
    let exports = ["--crawl", crawl, "--search-console", console];
    let listed = |only: &str| {
        let (sandbox, log) = (Sandbox::new(), repository("samples/access.log"));
        let pages = sandbox.botlog(&["pages", "--only", only]).arg(log);
        let answer = pages.args(&exports).json();
        let mut urls: Vec<String> = serde_json::from_value(answer["rows"].column("url")).unwrap();
        urls.sort();
        urls
    };
    assert_eq!(listed("hidden"), [HIDDEN]);
    let (orphans, uncrawled) = (listed("orphans"), listed("uncrawled"));
    assert!(UNLINKED.iter().all(|it| orphans.contains(&(*it).into())));
    assert!(buried().iter().all(|it| uncrawled.contains(it)));
    let crawled = |url: &String| {
        let is_search = |it: &Request| SEARCH_CRAWLERS.iter().any(|bot| is_real(it, bot));
        count(|it| it.target == *url && is_search(it))
    };
    assert_eq!(uncrawled.iter().map(crawled).sum::<usize>(), 0);
    let report = report(&committed(), &exports);
    assert_eq!(report.findings("page.hidden").len(), 1);
    assert_eq!(report.findings("page.uncrawled").len(), 1);
}

fn count(wanted: impl Fn(&Request) -> bool) -> usize {
    REQUESTS.iter().filter(|request| wanted(request)).count()
}

fn is_fake(request: &Request) -> bool {
    [FAKE_GOOGLEBOT, FAKE_GPTBOT].contains(request.client)
}

fn is_real(request: &Request, bot: &str) -> bool {
    request.client.bot == Some(bot) && !is_fake(request)
}

fn tally<'a, K: ToString>(
    requests: impl IntoIterator<Item = &'a Request>,
    key: impl Fn(&Request) -> K,
) -> Value {
    let mut counts = BTreeMap::<String, u64>::new();
    for request in requests {
        *counts.entry(key(request).to_string()).or_default() += 1;
    }
    json!(counts)
}

#[test]
fn the_committed_file_is_what_the_generator_gives() {
    let committed = committed();
    assert!(
        committed == generator::log(&REQUESTS),
        "run `cargo run --example generate-sample`"
    );
    assert!(committed.len() <= 2_000_000);
}

#[test]
fn every_request_is_counted() {
    assert_eq!(REPORT.line_counts(), [REQUESTS.len() as u64, 0, 0, 0]);
    assert_eq!(
        REPORT["input"]["status"],
        tally(&*REQUESTS, |it| it.response.status)
    );
}

#[test]
fn every_bot_has_its_verdicts_and_figures() {
    let expected = [
        ("Googlebot", "verified"),
        ("Googlebot-Image", "verified"),
        ("bingbot", "verified"),
        ("Applebot", "verified"),
        ("GPTBot", "verified"),
        ("OAI-SearchBot", "verified"),
        ("ClaudeBot", "verified"),
        ("SemrushBot", "verified"),
        ("ChatGPT-User", "unchecked"),
        ("Bytespider", "unverifiable"),
        ("UptimeRobot", "unverifiable"),
        ("zgrab", "unverifiable"),
    ];
    assert_eq!(REPORT["bots"].as_array().unwrap().len(), expected.len());
    for (name, verdict) in expected {
        let real = || REQUESTS.iter().filter(|it| is_real(it, name));
        let mut expected = json!({verdict: real().count()});
        if let fake @ 1.. = count(|it| it.client.bot == Some(name) && is_fake(it)) {
            expected["spoofed"] = fake.into();
        }
        assert_eq!(verdicts(&REPORT, name), expected, "{name}");
        let bot = REPORT.bot(name);
        assert_eq!(
            bot["bytes"],
            real().map(|it| it.response.bytes).sum::<u32>(),
            "{name}"
        );
        assert_eq!(
            bot["status"],
            tally(real(), |it| it.response.status),
            "{name}"
        );
        assert_eq!(
            bot["days"],
            tally(real(), |it| it.date_time().date_naive()),
            "{name}"
        );
    }
    let variants = json!({
        "smartphone": count(|it| *it.client == GOOGLEBOT_SMARTPHONE),
        "desktop": count(|it| *it.client == GOOGLEBOT_DESKTOP),
    });
    assert_eq!(REPORT.bot("Googlebot")["variants"], variants);
}

#[test]
fn the_impostors_are_found() {
    let findings = REPORT.findings("spoofing");
    let hits: u64 = findings.iter().map(|it| it["hits"].as_u64().unwrap()).sum();
    assert_eq!(hits, count(is_fake) as u64);
    assert!(REPORT.findings("log.").is_empty());
}

#[test]
fn the_trap_is_found_and_nothing_else_is_called_one() {
    assert_eq!(REPORT.findings("trap.").len(), 1);
    let trap = REPORT.finding("trap.facets");
    assert_eq!(trap["bots"], json!(["GPTBot"]));
    assert_eq!(
        trap["hits"],
        count(|it| *it.client == GPTBOT && it.target.contains('?'))
    );
    assert_says(trap["fix"].as_str().unwrap(), &["Disallow:", "color="]);
}

#[test]
fn the_outage_is_one_incident() {
    let failed = |it: &&Request| {
        it.response.status == 502 && SEARCH_CRAWLERS.iter().any(|bot| is_real(it, bot))
    };
    let failed = Vec::from_iter(REQUESTS.iter().filter(failed));
    let incidents = &REPORT["errors"]["incidents"];
    assert_eq!(incidents.column("hits"), json!([failed.len()]));
    let (first, last) = (failed[0].date_time(), failed[failed.len() - 1].date_time());
    assert_has(&incidents[0], json!({"start": first, "end": last}));
}

#[test]
fn the_retired_section_is_one_pattern_of_broken_links() {
    let retired = |it: &Request| it.target.starts_with(RETIRED) && it.response.status == 404;
    let broken = &REPORT["errors"]["broken"];
    assert_eq!(broken.column("pattern"), json!([format!("{RETIRED}*")]));
    let crawled = count(|it| retired(it) && SEARCH_CRAWLERS.iter().any(|bot| is_real(it, bot)));
    let visited = count(|it| retired(it) && it.client.bot.is_none());
    assert_has(&broken[0], json!({"hits": crawled, "visits": visited}));
}

#[test]
fn the_text_report_leads_with_what_was_planted() {
    let text = Sandbox::new().analyse(committed(), &[]).text();
    let (first_screen, _) = text.split_once("Purpose").unwrap();
    assert_says(
        first_screen,
        &[
            "Needs attention",
            "server errors",
            "/shop/",
            RETIRED,
            "posed as",
        ],
    );
}
