//! From a changed log to every form of the report, and to rules.

use std::collections::BTreeSet;
use std::fs;

use bstr::ByteSlice;
use clap::ValueEnum;
use xxhash_rust::xxh3::xxh3_64;

use super::assert_inert;
use crate::pipeline::{self, Options, RuleRequest, RuleTarget, RulesTask};

const LINES: usize = 240;
const ROBOTS: &str = "User-agent: *\nDisallow: /shop/\nDisallow: /*.css$\nAllow: /shop/a";
const SITEMAP: &str = "https://a.example/\nhttps://a.example/p/1\nhttps://a.example/shop/b";

/// Traps and incidents take many lines, so a seed is a pattern that is written out many times.
/// In it, `@` and a letter stand for a value that changes from one copy to the next.
fn expand(pattern: &[u8]) -> Vec<u8> {
    let lines = Vec::from_iter(ByteSlice::lines(pattern));
    let mut log = Vec::new();
    for (index, line) in lines.iter().cycle().take(LINES).enumerate() {
        let n = index / lines.len();
        let mut pieces = line.split_str("@");
        log.extend(pieces.next().unwrap_or_default());
        for (mark, rest) in pieces.filter_map(<[u8]>::split_first) {
            let value = match mark {
                b'a' => (n % 5).to_string(),
                b'b' => (n / 5 % 7).to_string(),
                b'c' => (n / 35).to_string(),
                b'd' => (10 + n / 20).to_string(),
                b'e' => "25".repeat(n % 9),
                b'p' => "/x/y".repeat(n % 12),
                b'r' => format!("{:016x}", xxh3_64(&n.to_le_bytes())),
                b't' => format!("{:02}:{:02}", n / 60, n % 60),
                _ => n.to_string(),
            };
            log.extend([value.as_bytes(), rest].concat());
        }
        log.push(b'\n');
    }
    log
}

fn seeds() -> impl Iterator<Item = String> {
    let google = ("66.249.66.1", "Googlebot/2.1");
    let odd = ("203.0.113.@a", "OddCrawler/1.0 <x-tag>");
    let person = ("203.0.113.@n", "Mozilla/5.0 (X11; Linux) Firefox/148.0");
    let swarm = (
        "203.0.@n.9",
        "Mozilla/5.0 (<x-tag>\\\"';{}) Chrome/65.0.3325.146 Safari/537.36",
    );
    let line = |(address, agent), target: &str, status: u16| {
        format!(
            "a.example {address} - - [@d/Mar/2026:10:@t +0000] \"GET {target} HTTP/1.1\" {status} 900 \"https://www.google.com/\" \"{agent}\" 1.2@a0\n"
        )
    };
    [
        line(odd, "/shop/<x-tag>?color=c@a&size=s@b&brand=b@c", 200),
        line(odd, "/shop/color/c@a/size/s@b/brand/b@c", 200),
        line(odd, "/list?f=c@a,s@b,b@c&sort=@a&page=@n", 200),
        line(google, "/p/@a;jsessionid=@r?utm_source=@b", 200),
        line(google, "/events/2@d@a/0@b/?t=177244@n", 200),
        line(odd, "/docs@p/@n", 200) + &line(odd, "/login?next=/login%3Fnext%@e2F@n", 302),
        line(odd, "/search?q=red+@r", 200) + &line(odd, "/cart?add-to-cart=@n", 302),
        line(odd, "/r/commit/@r@r", 200) + &line(odd, "/w/index.php?title=A&oldid=@n", 200),
        line(google, "/p/@n", 503) + &line(google, "/robots.txt", 500) + &line(person, "/", 200),
        line(google, "/loop", 301) + &line(google, "/P/@a/", 404) + &line(google, "/a.css", 200),
        line(swarm, "/<x-tag>/@a/.env", 404) + &line(person, "/a.css", 200),
        line(("203.0.113.9", google.1), "/.env", 200) + &line(person, "/p/@a", 404),
    ]
    .into_iter()
}

/// A rule may name a user agent, but only inside a string.
fn is_tag_outside_quotes(line: &str) -> bool {
    let unescaped = line.replace(r"\\", "").replace(r#"\""#, "");
    let pieces = Vec::from_iter(unescaped.split('"'));
    let mut outside = pieces.iter().step_by(2);
    line.contains("<x-tag")
        && (pieces.len() % 2 == 0 || outside.any(|it| it.contains("<x-tag") || it.contains("';{}")))
}

#[test]
fn logs_to_reports_and_rules() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, content: &[u8]| {
        let path = folder.path().join(name);
        fs::write(&path, content).unwrap();
        path.to_str().unwrap().to_owned()
    };
    let options = Options::default()
        .offline(true)
        .cache_dir(folder.path())
        .robots(write("robots.txt", ROBOTS.as_bytes()))
        .sitemap(write("sitemap.txt", SITEMAP.as_bytes()));
    let mut kinds = BTreeSet::new();
    super::run(8, seeds(), |pattern| {
        let logs = [write("access.log", &expand(pattern))];
        let report = match pipeline::analyse(&logs, &options) {
            Ok(report) => report,
            // A changed log may no longer be one. Any other error is a fault.
            Err(error) => {
                let message = error.to_string();
                assert!(message.contains("access.log"), "{message}");
                return false;
            }
        };
        kinds.extend(
            report
                .findings
                .iter()
                .map(|finding| finding.kind.to_string()),
        );
        let mut out: [Vec<u8>; 4] = Default::default();
        report.write_json(&mut out[0]).unwrap();
        report.write_text(&mut out[1]).unwrap();
        let mut short = Vec::new();
        report.write_short_text(&mut short).unwrap();
        assert!(short.iter().filter(|byte| **byte == b'\n').count() <= 100);
        out[1].extend(short);
        report.write_markdown(&mut out[2]).unwrap();
        report.write_html(&mut out[3]).unwrap();
        let mut metrics = Vec::new();
        report.write_prometheus(&mut metrics).unwrap();
        assert!(!metrics.contains_str("<x-tag"));
        let [json, text, markdown, html] = out.map(|out| String::from_utf8(out).unwrap());
        serde_json::from_str::<serde_json::Value>(&json).unwrap();
        assert_inert(&text);
        assert_inert(&markdown);
        assert!(!html.contains("<x-tag"));

        let targets = RuleTarget::value_variants();
        let target = targets[pattern.len() % targets.len()];
        let request = RuleRequest {
            limits: vec!["ai-training".into()],
            groups: report
                .groups
                .iter()
                .flatten()
                .map(|it| it.id.clone())
                .collect(),
            ..RuleRequest::new(target)
        };
        let plan = pipeline::rules(&logs, &options, RulesTask::Propose(&request)).unwrap();
        let file = plan.to_string();
        assert_inert(&file);
        let mut active = file.lines().filter(|line| !line.starts_with('#'));
        assert!(
            active.all(|line| line.is_ascii() && !is_tag_outside_quotes(line)),
            "{file}"
        );
        true
    });
    assert!(
        kinds.len() >= 12,
        "the seeds reach too little of the analysis: {kinds:?}"
    );
}
