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

/// As a collector or an editor may leave it.
fn trimmed(text: &str) -> String {
    log(text.lines().map(str::trim))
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
            let (agents, referrers): (Vec<_>, Vec<_>) = (headers.iter())
                .map(|(agent, from)| (*agent, Some(*from).filter(|it| !it.is_empty())))
                .unzip();
            for text in [lines(end, &headers), trimmed(&lines(end, &headers))] {
                let read = hits_in(text, &["--all"]);
                assert_eq!(read.column("user_agent"), json!(agents), "{end} {period}");
                assert_eq!(read.column("referrer"), json!(referrers), "{end} {period}");
            }
        }
    }
}

#[test]
fn a_last_space_shows_that_a_bots_own_link_is_no_referrer() {
    let bot = "WordPress/6.9; https://example.net";
    let headers = [(BROWSER, LINKS[0]), (bot, ""), (BROWSER, "")].repeat(20);
    let text = lines(AGENT_FIRST, &headers);
    for text in [text.replace('\n', "\r\n"), text.replace('\n', " \n"), text] {
        let read = hits_in(text, &["--all"]);
        let (agents, referrers) = ([BROWSER, bot, BROWSER], [Some(LINKS[0]), None, None]);
        assert_eq!(read.column("user_agent"), json!(agents.repeat(20)));
        assert_eq!(read.column("referrer"), json!(referrers.repeat(20)));
    }
}

#[test]
fn an_empty_first_value_is_read_as_one_whatever_is_around_the_line() {
    let wrappers: [fn(&str) -> String; 6] = [
        str::to_owned,
        |line| format!("  {line}"),
        |line| format!("Mar  2 10:00:00 web1 app[7]: {line}"),
        |line| format!("{TIME} {{job=\"web\"}} {line}"),
        |line| json!({"log": format!("{line}\n"), "stream": "stdout"}).to_string(),
        |line| format!("web1.example.net,{TIME},\"{line}\""),
    ];
    let referrers = [Some(LINKS[0]), None, None].repeat(20);
    for (wrap, gap) in wrappers
        .iter()
        .flat_map(|it| [" ", "\t", " - ", " | "].map(|gap| (it, gap)))
    {
        let text = log(referrers.iter().enumerate().map(|(at, referrer)| {
            let (client, size) = (format!("81.{at}.0.7"), (9100 + at % 3 * 7001).to_string());
            let first = referrer.unwrap_or_default();
            wrap(&[first, TIME, &client, "GET", "/a", "200", &size, BROWSER].join(gap))
        }));
        let header = match text.starts_with("web1") {
            true => "source,timestamp,message\n",
            false => "",
        };
        let read = hits_in(format!("{header}{text}"), &["--all"]);
        assert_eq!(read.column("referrer"), json!(referrers), "{text}");
        assert_eq!(read.column("user_agent"), json!([BROWSER].repeat(60)));
    }
}

#[test]
fn stray_spaces_at_the_ends_of_a_line_are_no_empty_values() {
    let clean = log((0..40).map(|at| format!("81.{at}.0.7 {BROWSER} {TIME} GET /a 200")));
    let all = log(clean.lines().map(|line| format!(" {line} ")));
    let one = clean.replacen("/a 200\n", "/a 200 \n", 1);
    let expected = hits_in(&clean, &["--all"]);
    for text in [all, one] {
        let read = hits_in(text, &["--all"]);
        for column in ["address", "user_agent", "url", "status"] {
            assert_eq!(read.column(column), expected.column(column));
        }
    }
}

#[test]
fn a_stray_space_does_not_move_the_last_value_into_the_user_agent() {
    let pattern = "{time} {client} {method} {path} {status} {bytes} {agent} {referrer}";
    let headers = [(BROWSER, LINKS[0]), (GOOGLEBOT, "-"), (BROWSER, "-")].repeat(400);
    let clean = lines(AGENT_FIRST, &headers);
    let pin = ["--log-format", pattern];
    let spaces: [fn(usize) -> usize; 6] = [
        |_| 1,
        |at| usize::from(at == 9),
        |at| usize::from(at % 7 == 0),
        |at| usize::from(at > 0),
        |at| usize::from(at > 1100),
        |at| at % 40,
    ];
    for (spaces, flags) in spaces.iter().flat_map(|it| [(it, &[][..]), (it, &pin)]) {
        let text =
            log((clean.lines().zip(0..))
                .map(|(line, at)| line.to_owned() + &" ".repeat(spaces(at))));
        let read = hits_in(text, &[&["--all"], flags].concat());
        let referrers = [Some(LINKS[0]), None, None].repeat(400);
        assert_eq!(read.column("referrer"), json!(referrers), "{flags:?}");
    }
}

#[test]
fn a_referrer_that_the_first_lines_or_days_leave_empty_is_not_taken_for_padding() {
    let text = |headers: &[_]| lines("200 SIZE FROM AGENT", headers);
    let none = [(BROWSER, ""), (GOOGLEBOT, "")].repeat(600);
    let few = [&[(BROWSER, LINKS[0]); 10], &none[..200]].concat();
    let sandbox = Sandbox::new();
    sandbox.write("one.log", text(&[&none[..], &few].concat()));
    sandbox.write("logs/1.log", text(&none));
    sandbox.write("logs/2.log", text(&few).replace("81.", "82."));
    for logs in ["one.log", "logs"] {
        let referrers = hits(&sandbox, &[logs, "--all"]).column("referrer");
        let referrers = referrers.as_array().unwrap().iter();
        assert_eq!(referrers.filter(|it| it.is_string()).count(), 10, "{logs}");
    }
}

#[test]
fn a_rare_word_in_a_field_that_passes_for_padding_stays_out_of_the_url() {
    let text = log((0..300).map(|at| {
        let query = if at % 100 == 7 { "rsd" } else { "" };
        format!(
            "{TIME} 81.{}.0.7 GET /a {query} 200 \"{BROWSER}\"",
            at % 250
        )
    }));
    assert_eq!(
        hits_in(&text, &["--all"]).column("url"),
        json!(["/a"].repeat(300))
    );
    assert_says(&notes_on(&text, &[]), &["may be the query"]);
}

#[test]
fn a_single_last_referrer_is_found_among_lines_that_end_in_its_space() {
    let none = [(BROWSER, ""), (GOOGLEBOT, "")].repeat(200);
    let one = [&none[..100], &[(GOOGLEBOT, LINKS[0])]].concat();
    let sandbox = Sandbox::new();
    sandbox.write("logs/1.log", lines(AGENT_FIRST, &none));
    sandbox.write("logs/2.log", lines(AGENT_FIRST, &one).replace("81.", "82."));
    for logs in ["logs/2.log", "logs"] {
        let referrers = hits(&sandbox, &[logs, "--all"]).column("referrer");
        assert!(
            referrers.as_array().unwrap().contains(&json!(LINKS[0])),
            "{logs}"
        );
    }
}

#[test]
fn a_few_requests_of_one_app_keep_the_last_words_of_its_user_agent() {
    let app = "Mozilla/5.0 (iPhone) Mobile/15E148 Shop iOS/698 Theme/light Language/vn";
    let text = lines("200 SIZE FROM AGENT", &[(app, LINKS[0]); 8]);
    assert_eq!(
        hits_in(text, &["--all"]).column("user_agent"),
        json!([app].repeat(8))
    );
}

#[test]
fn a_line_whose_dashes_happen_to_fit_a_known_format_makes_no_log() {
    let chance = "- 2026-03-02 01:15:36 +0000 - 0 - 304 - a - b -  - 0.005 - c";
    let sandbox = Sandbox::new();
    sandbox.write("a.log", format!("{chance}\n{}", "no request\n".repeat(30)));
    assert_says(
        &sandbox.botlog(&["a.log"]).error(),
        &["a.log", "botlog formats"],
    );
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
    let text = trimmed(&lines(AGENT_FIRST, &headers(400)));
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
    let app = "Mozilla/5.0 (iPhone) (KHTML, like Gecko)  Mobile/16B91";
    assert!(!warns(&lines(
        AGENT_FIRST,
        &[(app, "-"), (BROWSER, LINKS[0])].repeat(20)
    )));
    let plain = lines("200 SIZE AGENT", &headers(3));
    let starting = |words: [&str; 2]| {
        log((plain.lines().enumerate()).map(|(at, line)| format!("{} {line}", words[at % 2])))
    };
    assert!(!warns(&starting(["https://example.com/a", ""])));
    assert!(warns(&plain.replacen('\n', "\n ", 3)));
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
