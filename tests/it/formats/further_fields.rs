//! Lines with more separators than their inferred layout: further fields, or values that hold one.

use serde_json::{Value, json};

use super::hits_in;
use super::inferred::{TIME, lines};
use crate::support::{GOOGLEBOT, assert_has};

fn with_quoted_fields(at: usize, size: u32, agent: &str) -> String {
    format!(
        r#"192.0.2.1 [{TIME}] GET "/{at}" 200 "https://example.com/" "{agent}" 10.0.0.9 "/index.php" - - {size} 0.087 0.087"#
    )
}

#[test]
fn further_fields_on_one_line_move_none_of_its_values() {
    let layouts: [fn(usize, u32) -> String; 4] = [
        |at, size| {
            format!(
                r#"[{TIME}] - 192.0.2.1 - 200 - GET - HTTP/2 - {size} - "{GOOGLEBOT}" - "/{at}""#
            )
        },
        |at, size| with_quoted_fields(at, size, GOOGLEBOT),
        |at, size| {
            format!(
                r#"[{TIME}] 192.0.2.1 "GET /{at} HTTP/1.1" 200 {size} MISS "{GOOGLEBOT}" "text/html""#
            )
        },
        |at, size| {
            format!(r#"{TIME} | 200 | {size:>9} | 192.0.2.1 | "{GOOGLEBOT}" | GET   "/{at}""#)
        },
    ];
    for line in layouts {
        let plain = hits_in(lines(line) + &line(9, 1243), &[]);
        assert_has(
            &plain[8],
            json!({"url": "/9", "user_agent": GOOGLEBOT, "bytes": 1243}),
        );
        for more in ["HIT", "HIT fra1", r#""a b""#] {
            let text = format!("{}{} {more}\n", lines(line), line(9, 1243));
            assert_eq!(hits_in(&text, &[]), plain, "{text}");
        }
    }
}

#[test]
fn further_fields_stretch_no_url_or_header() {
    type Layout = fn(usize, u32) -> String;
    let layouts: [(Layout, &str); 4] = [
        (
            |at, size| with_bars(at, size, "https://example.com/", GOOGLEBOT),
            "|",
        ),
        (|at, size| with_bars(at, size, "-", "GPTBot/1.2"), "|"),
        (
            |at, size| {
                format!(
                    r#"20260302100000 192.0.2.{at} example.com /{at} {size} 22 2 404 - 39 "{GOOGLEBOT}" "-" GET HTTPS miss"#
                )
            },
            " ",
        ),
        (
            |at, size| {
                format!(
                    r#"[{TIME}] "GET /{at} HTTP/1.1" "{GOOGLEBOT}" from 192.0.2.{at} - 200 {size}B in 2{at}.5ms"#
                )
            },
            " ",
        ),
    ];
    for (line, mark) in layouts {
        let before = lines(line).repeat(10);
        let plain = hits_in(before.clone() + &lines(line), &[]);
        assert_eq!(plain[87]["url"], "/7", "{before}");
        for more in ["HIT", &format!("HIT{mark}fra1"), r#""a b""#] {
            let after = lines(|at, size| format!("{}{mark}{more}", line(at, size)));
            assert_eq!(hits_in(before.clone() + &after, &[]), plain, "{after}");
        }
    }
}

fn with_bars(at: usize, size: u32, referrer: &str, agent: &str) -> String {
    format!(
        "{TIME}|192.0.2.1|GET /{at} HTTP/1.1|200|{size}|{referrer}|{agent}|https|DE|example.com"
    )
}

#[test]
fn a_header_that_holds_the_separator_is_not_taken_for_further_fields() {
    let before = lines(|at, size| with_bars(at, size, "https://example.com/", GOOGLEBOT));
    for (referrer, agent) in [
        ("https://example.com/?f=a|b", GOOGLEBOT),
        ("https://example.com/", "GPTBot/1.2|beta"),
    ] {
        let text = before.repeat(10) + &with_bars(9, 1243, referrer, agent);
        assert_has(
            &hits_in(text, &[])[80],
            json!({"referrer": referrer, "user_agent": agent, "host": "example.com"}),
        );
    }
}

/// Reads `last` after lines that set the layout. Both have `|` where the log has `mark`.
fn last_hit(mark: &str, usual: &str, last: &str) -> Value {
    let line = |at, size, rest: &str| {
        let rest = rest
            .replace("AGENT", GOOGLEBOT)
            .replace("AT", &format!("{at}"));
        format!(
            "{TIME}|192.0.2.{at}|{}",
            rest.replace("SIZE", &format!("{size}"))
        )
        .replace('|', mark)
    };
    let text = lines(|at, size| line(at, size, usual)).repeat(10) + &line(9, 1243, last);
    hits_in(text, &[])[80].clone()
}

#[test]
fn a_further_field_is_not_taken_into_the_last_value() {
    let right = json!({"url": "/9", "user_agent": GOOGLEBOT, "bytes": 1243});
    for usual in ["200|SIZE|AGENT|/AT", "/AT|200|SIZE|AGENT"] {
        assert_has(
            &last_hit("\t", usual, &format!("{usual}|HIT")),
            right.clone(),
        );
    }
    for mark in ["\t", "|", ";"] {
        let usual = "/AT|200|SIZE|AGENT|0.2AT5";
        let hit = last_hit(mark, usual, &format!("{usual}|0.004"));
        assert_has(&hit, right.clone());
        assert_eq!(hit["response_ms"], 295.0, "{mark}");
    }
}

#[test]
fn a_short_user_agent_takes_in_no_response_time_before_further_fields() {
    for (mark, time) in [("|", "0.2AT5"), (";", "0.2AT5"), (",", "0.2AT5")] {
        let line = |agent| format!("/AT|200|SIZE|https://example.com/|{agent}|{time}");
        let last = line("GPTBot/1.2") + "|web1.example.net|154";
        assert_has(
            &last_hit(mark, &line("AGENT"), &last),
            json!({"user_agent": "GPTBot/1.2", "response_ms": 295.0}),
        );
    }
}

#[test]
fn a_last_url_after_spaces_keeps_its_bars() {
    for more in ["", " HIT", "\tHIT"] {
        let line =
            |at, size, url: &str| format!("{TIME} 192.0.2.{at} 200 {size} {GOOGLEBOT} {url}");
        let before = lines(|at, size| line(at, size, &format!("/{at}"))).repeat(10);
        assert_has(
            &hits_in(before + &line(9, 1243, "/css?family=A|B") + more, &[])[80],
            json!({"url": "/css?family=A|B", "user_agent": GOOGLEBOT}),
        );
    }
}

#[test]
fn an_app_before_a_browser_stays_in_the_user_agent() {
    let agent = format!("ShopApp/4.1|{GOOGLEBOT}");
    for usual in [
        "200|SIZE|AGENT|/AT",
        "/AT|200|SIZE|https://example.com/|AGENT",
    ] {
        assert_has(
            &last_hit("|", usual, &usual.replace("AGENT", &agent)),
            json!({"url": "/9", "user_agent": agent}),
        );
    }
}

#[test]
fn a_further_dash_takes_the_place_of_no_value() {
    for mark in ["\t", "|", ";"] {
        let line = |agent| format!("/AT|200|SIZE|{agent}|www.example.com");
        for agent in [GOOGLEBOT, "Googlebot"] {
            assert_has(
                &last_hit(mark, &line(GOOGLEBOT), &(line(agent) + "|-")),
                json!({"user_agent": agent, "host": "www.example.com"}),
            );
        }
    }
}

#[test]
fn an_odd_value_before_further_fields_is_not_taken_into_a_quoted_one() {
    for url in ["/AT", r#""/AT""#] {
        for mark in ["\t", "|"] {
            let line = |host| format!(r#"{url}|200|SIZE|"AGENT"|"{host}""#);
            assert_has(
                &last_hit(
                    mark,
                    &line("www.example.com"),
                    &(line("localhost") + r#"|"-""#),
                ),
                json!({"user_agent": GOOGLEBOT, "host": "localhost"}),
            );
        }
    }
}

#[test]
fn an_empty_field_before_the_user_agent_does_not_take_its_place() {
    let hit = last_hit(
        "\t",
        "/AT|200|SIZE|https://example.com/|AGENT",
        "/AT|200|SIZE|https://example.com/||AGENT",
    );
    assert_eq!(hit["user_agent"], GOOGLEBOT);
}

#[test]
fn the_end_of_a_user_agent_is_not_taken_for_the_next_field() {
    for (mark, after, agent, right) in [
        (
            "|",
            r#""www.example.com""#,
            "GPTBot/1.2|openai.com",
            json!({"host": "www.example.com"}),
        ),
        (
            "; ",
            "www.example.com",
            "GPTBot/1.2; openai.com",
            json!({"host": "www.example.com"}),
        ),
        (
            "|",
            "www.example.com|HIT",
            "GPTBot/1.2|openai.com",
            json!({"host": "www.example.com"}),
        ),
        (
            ",",
            "0.2AT5",
            "GPTBot/1.2 iPhone14,2",
            json!({"response_ms": 295.0}),
        ),
        (
            ",",
            "2AT5ms",
            "GPTBot/1.2 Model/iPad13,16",
            json!({"response_ms": 295.0}),
        ),
        (
            "|",
            "www.example.com",
            "GPTBot/1.2|openai.com",
            json!({"host": "www.example.com"}),
        ),
        (
            ";",
            "0.2AT5",
            "Mozilla/5.0 (X11) GPTBot/1.2;",
            json!({"response_ms": 295.0}),
        ),
        (
            ";",
            "0.2AT5|HIT",
            "GPTBot/1.2;",
            json!({"response_ms": 295.0}),
        ),
    ] {
        let line = |agent| format!("/AT|200|SIZE|{agent}|{after}");
        let hit = last_hit(mark, &line("AGENT"), &line(agent));
        assert_has(&hit, right);
        assert_eq!(hit["user_agent"], agent);
    }
}

#[test]
fn a_host_after_a_user_agent_is_found_between_rare_marks_too() {
    for mark in ["^", "~"] {
        let line = |agent| format!("/AT|200|SIZE|{agent}|www.example.com");
        let hit = last_hit(mark, &line("AGENT"), &line("GPTBot/1.2|openai.com"));
        assert_eq!(hit["host"], "www.example.com", "{mark}");
    }
}

#[test]
fn a_user_agent_before_the_status_or_size_gives_no_piece_to_them() {
    for (mark, usual, last) in [
        (",", "/AT|200|AGENT|SIZE", "/AT|200|AGENT iPhone14,2|SIZE"),
        (
            "|",
            "/AT|AGENT|200|SIZE",
            "/AT|Firefox/120.0|404|5|AGENT|200|SIZE",
        ),
    ] {
        let right = json!({"bot": "Googlebot", "status": 200, "bytes": 1243});
        assert_has(&last_hit(mark, usual, last), right);
    }
}

#[test]
fn a_referrer_cannot_pass_the_user_agent_off_as_a_further_field() {
    let line = |path| format!("/AT|200|SIZE|https://example.com/{path}|AGENT|0.2AT5");
    let hit = last_hit(
        "|",
        &line(""),
        &line("|Mozilla/5.0 (X11) Firefox/120.0|0.001"),
    );
    assert_has(&hit, json!({"bot": "Googlebot", "response_ms": 295.0}));
}

#[test]
fn the_end_of_a_referrer_is_not_taken_for_a_user_agent() {
    let chatgpt = "Mozilla/5.0 (KHTML, like Gecko); compatible; ChatGPT-User/1.0";
    for (mark, path, agent, after) in [
        (";", "a;jsessionid=AB12", chatgpt, ""),
        (",", "1,mexico,town/66725/", GOOGLEBOT, ""),
        ("|", "1|town/66725|12", GOOGLEBOT, "|0.2AT5"),
        ("|", "?ids=101|202|303", "Googlebot", "|0.2AT5|HIT"),
    ] {
        let line = |path, agent| format!("/AT|200|SIZE|https://example.com/{path}|{agent}{after}");
        assert_has(
            &last_hit(mark, &line("", "AGENT"), &line(path, agent)),
            json!({"referrer": format!("https://example.com/{path}"), "user_agent": agent}),
        );
    }
}

#[test]
fn a_url_that_holds_the_separator_gives_no_piece_to_the_fields_after_it() {
    for (mark, usual, last, right) in [
        (
            "|",
            "200|SIZE|/AT|https://example.com/|AGENT",
            "200|SIZE|/css?family=Roboto|Lato|-|AGENT",
            json!({"url": "/css?family=Roboto|Lato", "referrer": null}),
        ),
        (
            ";",
            "GET|/AT|200|SIZE|https://example.com/|AGENT",
            "GET|/.env||404|146|-|AGENT",
            json!({"url": "/.env;", "status": 404, "bytes": 146}),
        ),
        (
            ";",
            "GET|/AT|200|SIZE|https://example.com/|AGENT",
            "GET|/p?f=a|404|404|/x|200|3582|-|AGENT",
            json!({"url": "/p?f=a;404;404;/x", "status": 200, "bytes": 3582}),
        ),
        (
            "|",
            "GET /AT HTTP/1.1|200|SIZE|https://example.com/|AGENT|www.example.com",
            "GET /a|b HTTP/1.1|200|146|-|AGENT|www.example.com",
            json!({"url": "/a|b", "status": 200, "bytes": 146}),
        ),
        (
            "|",
            "200|SIZE|AGENT|/AT|0.2AT5",
            "200|SIZE|AGENT|/f?c=red|12|-",
            json!({"url": "/f?c=red|12", "response_ms": null}),
        ),
        (
            "|",
            "200|SIZE|AGENT|/AT|www.example.com",
            "200|SIZE|AGENT|/f?s=a|other.com|-",
            json!({"url": "/f?s=a|other.com", "host": null}),
        ),
        (
            ";",
            "/AT;200;SIZE;AGENT;https://example.com/from-AT;www.example.com",
            "/a;200;146;AGENT;https://example.com/;www.example.com;-",
            json!({"referrer": "https://example.com/", "host": "www.example.com"}),
        ),
    ] {
        let hit = last_hit(mark, usual, last);
        assert_has(&hit, right);
        assert_eq!(hit["user_agent"], GOOGLEBOT, "{last}");
    }
}

#[test]
fn an_address_in_a_user_agent_does_not_displace_the_client_after_it() {
    for mark in ["|", "\t"] {
        let line = |at: usize, size, agent: &str, more: &str| {
            format!("{TIME}|/{at}|200|{size}|{agent}|192.0.2.{at}{more}").replace('|', mark)
        };
        let before = lines(|at, size| line(at, size, GOOGLEBOT, "")).repeat(10);
        let forged = format!("{GOOGLEBOT}|66.249.66.1|1");
        for last in [line(9, 5, &forged, ""), line(9, 5, GOOGLEBOT, "|HIT")] {
            let hits = hits_in(before.clone() + &last, &[]);
            assert_eq!(hits[80]["address"], "192.0.2.9", "{last}");
        }
    }
}

#[test]
fn a_user_agent_with_quotes_of_its_own_is_not_taken_for_further_fields() {
    let before = lines(|at, size| with_quoted_fields(at, size, GOOGLEBOT));
    let agent = r#"GPTBot/1.2 "a b" c"#;
    assert_has(
        &hits_in(before + &with_quoted_fields(9, 1243, agent), &[])[8],
        json!({"user_agent": agent, "bytes": 1243}),
    );
}

#[test]
fn a_url_and_a_referrer_on_one_line_may_both_hold_the_separator() {
    for mark in ["|", ",", ";"] {
        for usual in [
            "GET|/AT|HTTP/1.1|200|SIZE|https://example.com/|AGENT|0.2AT5",
            "200|SIZE|/AT|https://example.com/|AGENT",
            "200|SIZE|https://example.com/|AGENT|/AT",
        ] {
            for agent in [GOOGLEBOT, "Sogou web spider/4.0", "GPTBot/1.2"] {
                let [url, referrer] = ["/1|usa|town/66725", "https://example.com/?f=a||12"];
                let last = (usual.replace("/AT", url).replace("AGENT", agent))
                    .replace("https://example.com/", referrer);
                let [url, referrer] = [url, referrer].map(|it| it.replace('|', mark));
                assert_has(
                    &last_hit(mark, usual, &last),
                    json!({"url": url, "referrer": referrer, "user_agent": agent, "bytes": 1243}),
                );
            }
        }
    }
}

#[test]
fn a_user_agents_own_separator_gives_no_piece_to_a_referrer() {
    for (mark, usual, agent) in [
        (
            "|",
            "/AT|200|SIZE|AGENT|https://example.com/|0.2AT5",
            "GPTBot/1.2|beta",
        ),
        (
            ",",
            "/AT|200|SIZE|https://example.com/|AGENT|0.2AT5",
            "Scanner, a research tool|v2",
        ),
        (
            ",",
            "/AT|200|SIZE|https://example.com/|AGENT",
            "iPhone14|2 GPTBot/1.2",
        ),
        (
            ",",
            "/AT|200|SIZE|https://example.com/|AGENT|0.2AT5",
            "ShopApp/12|b GPTBot/1.2",
        ),
    ] {
        assert_has(
            &last_hit(mark, usual, &usual.replace("AGENT", agent)),
            json!({"referrer": "https://example.com/", "user_agent": agent.replace('|', mark)}),
        );
    }
}

#[test]
fn commas_in_many_urls_do_not_hide_the_referrer() {
    let line = |at: usize, size| {
        let (url, referrer) = match at % 4 {
            0 => (format!("/{at}"), "-"),
            1 => (format!("/{at}"), "https://example.com/1,usa,town/"),
            _ => (format!("/1,usa,town/{at}"), "-"),
        };
        format!("{TIME},192.0.2.1,200,{size},{url},{referrer},{GOOGLEBOT},0.2{at}5")
    };
    let hits = hits_in(lines(line).repeat(10), &[]);
    assert_has(
        &hits[1],
        json!({"url": "/1", "referrer": "https://example.com/1,usa,town/"}),
    );
    assert_has(&hits[2], json!({"url": "/1,usa,town/2", "referrer": null}));
}
