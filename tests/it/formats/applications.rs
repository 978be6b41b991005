//! What applications and their logging libraries write, and web servers do not.

use serde_json::{Value, json};

use super::inferred::TIME;
use super::{hits_in, notes_on, refusal};
use crate::support::{BROWSER, GOOGLEBOT, Report, Sandbox, assert_says, log};

const LINES: usize = 300;
const LINK: &str = "https://example.com/links";

fn lines(pattern: impl Fn(usize) -> String) -> String {
    log((0..LINES).map(|at| {
        (pattern(at).replace("TIME", TIME))
            .replace("ADDRESS", &address(at))
            .replace("URL", &format!("/page-{}", at % 3))
            .replace("SIZE", &size(at).to_string())
    }))
}

fn address(at: usize) -> String {
    format!("81.{}.0.7", at % 250)
}

fn size(at: usize) -> usize {
    [9100, 250, 48_000][at % 3]
}

fn column<T: Into<Value>>(value: impl Fn(usize) -> T) -> Value {
    (0..LINES).map(value).collect()
}

/// Gives one request in `period` a value.
fn rare(period: usize, value: &'static str) -> impl Fn(usize) -> Option<&'static str> + Copy {
    move |at| (at % period == 1).then_some(value)
}

#[test]
fn a_languages_word_for_nothing_is_no_user_agent_or_referrer() {
    let (agent, referrer) = (rare(2, GOOGLEBOT), rare(3, LINK));
    for (header, nothing) in [
        ("", "None"),
        ("", "<nil>"),
        (
            "time,ip,method,url,status,bytes,referer,user_agent\n",
            "NULL",
        ),
    ] {
        let text = lines(|at| {
            let [agent, referrer] = [agent(at), referrer(at)].map(|it| it.unwrap_or(nothing));
            format!("TIME,ADDRESS,GET,URL,200,SIZE,{referrer},{agent}")
        });
        let read = hits_in(header.to_owned() + &text, &["--all"]);
        assert_eq!(read.column("user_agent"), column(agent), "{nothing}");
        assert_eq!(read.column("referrer"), column(referrer), "{nothing}");
    }
}

#[test]
fn padding_beside_a_level_or_a_number_is_no_empty_field() {
    for words in [["INFO ", "ERROR"], [" INFO", "ERROR"], ["  1ms", "215ms"]] {
        for period in [2, 9, 70] {
            let text = lines(|at| {
                let word = words[usize::from(at % period == 1)];
                format!(r#"TIME {word} ADDRESS GET URL 200 SIZE "-" "{BROWSER}""#)
            });
            let read = hits_in(&text, &["--all"]);
            assert_eq!(read.column("address"), column(address), "{words:?}");
            let notes = notes_on(&text, &[]);
            assert!(!notes.contains("empty value"), "{words:?} {notes}");
        }
    }
}

#[test]
fn a_line_may_end_where_its_unquoted_headers_are_empty() {
    for period in [2, 20] {
        let (agent, referrer) = (rare(period, BROWSER), rare(2 * period, LINK));
        let text = lines(|at| {
            let [agent, referrer] = [agent(at), referrer(at)].map(Option::unwrap_or_default);
            format!("TIME ADDRESS GET URL 200 SIZE {referrer} {agent}")
        });
        let read = hits_in(text, &["--all"]);
        assert_eq!(read.column("user_agent"), column(agent), "{period}");
        assert_eq!(read.column("referrer"), column(referrer), "{period}");
    }
}

#[test]
fn a_query_in_its_own_field_may_be_nearly_always_empty_or_always_start_alike() {
    for period in [1, 100] {
        let query = |at: usize| (at % period == period / 2).then(|| format!("id={at}&page=2"));
        let text = lines(|at| {
            let query = query(at).unwrap_or_default();
            format!(r#"TIME ADDRESS GET /a {query} 200 SIZE "-" "{BROWSER}""#)
        });
        let url = |at| query(at).map_or("/a".into(), |it| format!("/a?{it}"));
        assert_eq!(hits_in(text, &["--all"]).column("url"), column(url));
    }
}

#[test]
fn a_url_that_ends_in_a_comma_does_not_take_the_next_field() {
    let url = |at| rare(40, "/pasted,")(at).unwrap_or("/a");
    let text = lines(|at| format!(r#"TIME ADDRESS GET {} 200 SIZE "{BROWSER}""#, url(at)));
    assert_eq!(hits_in(text, &["--all"]).column("url"), column(url));
}

#[test]
fn a_size_may_end_in_its_unit() {
    let text = lines(|_| r#"TIME "GET URL HTTP/1.1" from ADDRESS - 200 SIZEB in 1.2ms"#.into());
    assert_eq!(hits_in(text, &["--all"]).column("bytes"), column(size));
}

#[test]
fn the_same_link_on_every_line_gets_a_warning_with_the_flag_that_reads_it() {
    let text = lines(|_| format!(r#"TIME {LINK} ADDRESS GET URL 200 SIZE "{BROWSER}""#));
    assert_says(&notes_on(&text, &[]), &["--field referrer=2"]);
    assert!(!notes_on(&text, &["--field", "referrer=-"]).contains("referrer"));
}

#[test]
fn the_same_link_on_every_line_gets_that_warning_between_dashes_too() {
    let text = lines(|_| format!("TIME ADDRESS GET URL 200 SIZE - {LINK} - {BROWSER}"));
    assert_says(&notes_on(&text, &[]), &["may be the referrer"]);
}

#[test]
fn the_same_link_is_the_referrer_where_only_a_separator_parts_it_from_the_user_agent() {
    let text = lines(|_| format!("TIME - ADDRESS - GET URL - 200 - SIZE - {LINK} - {BROWSER}"));
    assert_eq!(
        hits_in(text, &["--all"]).column("referrer"),
        column(|_| LINK)
    );
}

#[test]
fn bare_words_after_the_path_get_a_warning_with_the_flag_that_reads_them_as_queries() {
    let with = |word| {
        let word = rare(10, word);
        lines(|at| {
            format!(
                "TIME|ADDRESS|GET|/a|{}|200|SIZE|{BROWSER}",
                word(at).unwrap_or("-")
            )
        })
    };
    assert_says(&notes_on(with("rsd"), &[]), &["--field query=5"]);
    assert!(!notes_on(with("HIT"), &[]).contains("query"));
    let read = hits_in(with("rsd"), &["--all", "--field", "query=5"]);
    let url = |at| rare(10, "/a?rsd")(at).unwrap_or("/a");
    assert_eq!(read.column("url"), column(url));
}

#[test]
fn a_user_agent_may_have_its_quotes_within_the_requests() {
    for (period, errors) in [(2, 7), (30, 7), (2, 2)] {
        let (agent, error) = (rare(period, BROWSER), rare(errors, "Error #01: no \"a\"\n"));
        let text = lines(|at| {
            let [agent, error] = [agent(at), error(at)].map(Option::unwrap_or_default);
            format!(r#"ADDRESS - [TIME] "GET URL HTTP/1.1 200 1.3ms "{agent}" {error}""#)
        });
        let read = hits_in(&text, &["--all"]);
        assert_eq!(read.column("user_agent"), column(agent), "{period}");
        assert_eq!(Sandbox::new().report(text, &[])["input"]["rejected"], 0);
    }
}

#[test]
fn a_space_before_a_requests_closing_quote_opens_no_value() {
    let referrer = rare(2, LINK);
    let text = lines(|at| {
        let referrer = referrer(at).unwrap_or_default();
        format!(r#"ADDRESS - - [TIME] "GET URL HTTP/2 200 SIZE " "{referrer}" "{BROWSER}""#)
    });
    let read = hits_in(text, &["--all"]);
    assert_eq!(read.column("referrer"), column(referrer));
}

#[test]
fn a_protocol_in_another_spelling_is_no_part_of_the_url() {
    for protocol in ["1.1", "2", "HTTP_1_1", "HTTP/1.1 ", ""] {
        let text = lines(|_| COMMON.replace("HTTP/1.1", protocol));
        let url = |at| format!("/page-{}", at % 3);
        let read = hits_in(text, &["--all"]);
        assert_eq!(read.column("url"), column(url), "{protocol:?}");
    }
}

#[test]
fn a_dictionary_may_have_none_in_place_of_a_quoted_referrer() {
    let referrer = rare(2, LINK);
    let text = lines(|at| {
        let from = referrer(at).map_or("None".into(), |it| format!("'{it}'"));
        format!(
            "{{'time': 'TIME', 'ip': 'ADDRESS', 'url': 'URL', 'status': 200, 'referer': {from}, 'ua': '{BROWSER}'}}"
        )
    });
    let read = hits_in(text, &["--all"]);
    assert_eq!(read.column("referrer"), column(referrer));
}

#[test]
fn a_log_that_names_no_client_is_refused_for_that() {
    let text = lines(|_| "TIME [INF] Request finished GET URL - 200 SIZE text/html 1.2ms".into());
    assert_says(&refusal(text, &[]), &["a client address or a user agent"]);
}

#[test]
fn a_size_needs_no_warning_if_a_quoted_key_or_its_unit_names_it() {
    for pattern in [
        "TIME {'ip': 'ADDRESS', 'url': 'URL', 'status': 200, 'request_size': OTHER, 'size': SIZE, 'ua': 'AGENT'}",
        r#"{:time=>"TIME", :ip=>"ADDRESS", :url=>"URL", :status=>200, :queue=>OTHER, :bytes=>SIZE, :ua=>"AGENT"}"#,
        "TIME GET URL from ADDRESS -> 200 (SIZE bytes, OTHER ms) UA: AGENT",
    ] {
        let other = |at: usize| (60 + at * 7919 % 911).to_string();
        let text = lines(|at| {
            pattern
                .replace("OTHER", &other(at))
                .replace("AGENT", BROWSER)
        });
        assert_eq!(hits_in(&text, &["--all"]).column("bytes"), column(size));
        let notes = notes_on(&text, &[]);
        assert!(!notes.contains("response size"), "{notes}");
    }
}

const COMMON: &str = r#"ADDRESS - - [02/Mar/2026:10:00:00 +0000] "GET URL HTTP/1.1" 200 SIZE"#;

#[test]
fn an_unquoted_referrer_in_a_combined_line_is_read_with_a_warning() {
    let referrer = rare(2, LINK);
    for end in [r#""AGENT" FROM"#, r#"FROM "AGENT""#] {
        let end = end.replace("AGENT", BROWSER);
        let text =
            lines(|at| format!("{COMMON} {end}").replace("FROM", referrer(at).unwrap_or("-")));
        assert_says(&notes_on(&text, &[]), &["--field referrer=extra1"]);
        let read = hits_in(text, &["--all"]);
        assert_eq!(read.column("referrer"), column(referrer), "{end}");
    }
}

#[test]
fn an_origin_or_a_location_in_a_combined_line_is_read_as_the_referrer_only_with_the_flag() {
    for (link, status) in [("https://example.org", " 200 "), (LINK, " 301 ")] {
        let link = rare(2, link);
        let text = lines(|at| match link(at) {
            Some(link) => format!(r#"{COMMON} "-" "{BROWSER}" {link}"#).replace(" 200 ", status),
            None => format!(r#"{COMMON} "-" "{BROWSER}" -"#),
        });
        assert_says(&notes_on(&text, &[]), &["--field referrer=extra1"]);
        let read = hits_in(&text, &["--all"]);
        assert_eq!(read.column("referrer"), column(|_| Value::Null), "{status}");
        let read = hits_in(text, &["--all", "--field", "referrer=extra1"]);
        assert_eq!(read.column("referrer"), column(link), "{status}");
    }
}

#[test]
fn the_later_of_two_numbers_may_be_the_size_where_some_lines_lack_a_last_field() {
    let text = lines(|at| {
        let received = format!("{} SIZE", 300 + at * 7 % 90);
        let upstream = ["", " 10.0.0.8:8080", " 10.0.0.9:8080"][at / 2 % 3];
        format!(r#"{COMMON} "-" "{BROWSER}"{upstream}"#).replace("SIZE", &received)
    });
    assert_eq!(hits_in(text, &["--all"]).column("bytes"), column(size));
}

#[test]
fn a_user_agent_before_the_referrer_is_found_where_few_requests_have_one() {
    let agent = |at: usize| rare(20, GOOGLEBOT)(at).filter(|_| at > 50);
    let text = lines(|at| format!(r#"{COMMON} "{}" "-""#, agent(at).unwrap_or("-")));
    let read = hits_in(text, &["--all"]);
    assert_eq!(read.column("user_agent"), column(agent));
    assert_eq!(read[61]["referrer"], json!(null));
}

#[test]
fn a_dash_for_the_referrer_is_no_date_after_a_user_agent_that_ends_in_a_link() {
    let agent = "WordPress/6.8; https://blog.example.net";
    let pattern = "{request} {agent} {referrer} {date} {time} {bytes} {status} {client}";
    let line = format!("GET /2 HTTP/1.1 {agent} - 2026-03-02 00:19:54 +0000 3602 200 81.0.0.7\n");
    let read = hits_in(line, &["--all", "--log-format", pattern]);
    assert_eq!(read.column("user_agent"), json!([agent]));
}
