//! Logs that write nothing, and not a dash, where a request has no value.

use serde_json::json;

use super::inferred::TIME;
use super::{hits, hits_in, notes_on};
use crate::support::{BROWSER, GOOGLEBOT, Report, Sandbox, assert_says, log};

const AGENT_FIRST: &str = "200 SIZE AGENT FROM";
const AGENTS: [&str; 6] = [
    BROWSER,
    GOOGLEBOT,
    "Sogou web spider/4.0(+http://www.sogou.com/docs/help/webmasters.htm#07)",
    "Amazon CloudFront",
    "Mozilla/5.0 (compatible; MJ12bot/v1.4.8; http://mj12bot.com/)",
    "Mozilla/5.0 (Windows NT 6.1; Trident/7.0; rv:11.0) like Gecko",
];
const LINKS: [&str; 3] = [
    "https://example.com/a",
    "www.example.org",
    "https://example.com/b_(c)",
];

fn lines(end: &str, headers: &[(&str, &str)]) -> String {
    log(headers.iter().enumerate().map(|(at, (agent, referrer))| {
        let end = (end.replace("SIZE", &[9100, 250, 48_000][at % 3].to_string()))
            .replace("AGENT", agent)
            .replace("FROM", referrer);
        format!("{TIME} 81.{}.0.7 GET /{} {end}", at % 250, at % 3)
    }))
}

/// Of every `period` requests, one is a browser's with a referrer.
fn headers(period: usize) -> Vec<(&'static str, &'static str)> {
    Vec::from_iter((0..400).map(|at| match at % period {
        1 => (BROWSER, LINKS[at / period % 3]),
        _ => (AGENTS[at % 6], ""),
    }))
}

#[test]
fn an_empty_referrer_leaves_the_user_agent_before_it_whole() {
    for end in [AGENT_FIRST, "AGENT FROM 200 SIZE"] {
        for period in [2, 7, 130] {
            let headers = headers(period);
            let read = hits_in(lines(end, &headers), &["--all"]);
            let (agents, referrers): (Vec<_>, Vec<_>) = (headers.iter())
                .map(|(agent, from)| (*agent, Some(*from).filter(|it| !it.is_empty())))
                .unzip();
            assert_eq!(read.column("user_agent"), json!(agents), "{end} {period}");
            assert_eq!(read.column("referrer"), json!(referrers), "{end} {period}");
        }
    }
}

#[test]
fn the_links_that_bots_end_their_user_agents_in_are_no_referrers() {
    let bots = [
        "Terracotta https://example.org/bot",
        "WordPress/6.9; https://example.net",
    ];
    let agents = [&AGENTS[..], &bots].concat().repeat(20);
    let text = lines(
        "200 SIZE AGENT",
        &Vec::from_iter(agents.iter().map(|it| (*it, ""))),
    );
    assert_eq!(
        hits_in(&text, &["--all"]).column("user_agent"),
        json!(agents)
    );
    assert!(!notes_on(&text, &[]).contains("referrer"));
}

#[test]
fn a_single_link_after_a_browser_gets_a_warning_with_the_pattern_that_reads_it() {
    let text = lines(AGENT_FIRST, &headers(400));
    let pattern = "{time} {client} {method} {path} {status} {bytes} {agent} {referrer}";
    assert_says(&notes_on(&text, &[]), &[LINKS[0], pattern]);
    let read = hits_in(&text, &["--all", "--log-format", pattern]);
    assert_eq!(read[1]["referrer"], LINKS[0]);
}

#[test]
fn days_without_referrers_do_not_hide_those_of_another() {
    let sandbox = Sandbox::new();
    for day in 1..=3 {
        let text = lines(AGENT_FIRST, &AGENTS.map(|it| (it, "")).repeat(100));
        sandbox.write(
            &format!("logs/{day}.log"),
            text.replace("81.", &format!("8{day}.")),
        );
    }
    sandbox.write(
        "logs/4.log",
        lines(AGENT_FIRST, &headers(130)).replace("81.", "84."),
    );
    let referrers = hits(&sandbox, &["logs", "--all"]).column("referrer");
    let referrers = referrers.as_array().unwrap().iter();
    assert_eq!(referrers.filter(|it| it.is_string()).count(), 4);
}

#[test]
fn an_empty_value_between_spaces_gets_a_warning_unless_it_has_been_read_as_one() {
    let warns = |text: &str| notes_on(text, &[]).contains("an empty value beside a space");
    for end in ["200 SIZE FROM AGENT", AGENT_FIRST] {
        assert!(!warns(&lines(end, &headers(3))), "{end}");
    }
    let plain = lines("200 SIZE AGENT", &headers(3));
    let starting = |words: [&str; 2]| {
        log((plain.lines().enumerate()).map(|(at, line)| format!("{} {line}", words[at % 2])))
    };
    assert!(warns(&starting(["https://example.com/a", ""])));
    assert!(!warns(&starting(["edge    ", "upstream"])));
}

#[test]
fn an_empty_first_or_last_value_beside_a_spaced_bar_leaves_no_space_in_the_others() {
    for is_first in [true, false] {
        let query = |at: usize| ["", "", "page=2"][at % 3];
        let text = log((0..30).map(|at| {
            let mut fields = vec![format!("{TIME} | 81.{at}.0.7 | GET | /a | 200 | {BROWSER}")];
            fields.insert(usize::from(!is_first), query(at).into());
            fields.join(" | ")
        }));
        let urls = ["/a", "/a", "/a?page=2"].repeat(10);
        assert_eq!(hits_in(text, &["--all"]).column("url"), json!(urls));
    }
}
