//! Logs in an inferred layout whose lines gain fields at their end: all later ones, or some.

use serde_json::{Value, json};

use super::inferred::TIME;
use super::{hits_in, notes_on};
use crate::support::{Report, Sandbox, assert_has, assert_says, log};

/// More than a layout is worked out from, and more than one thread gets at a time.
const PART: usize = 4000;

fn agent(at: usize) -> String {
    format!(
        "Mozilla/5.0 (compatible; Googlebot/2.1) Chrome/{}.0",
        at % 97
    )
}

fn size(at: usize) -> usize {
    [9100, 250, 48_000, 1200, 77_000][at % 5] + at
}

/// Writes the lines `numbers`. Each has `rest(number)` after its address, with placeholders.
fn part<'a>(numbers: std::ops::Range<usize>, rest: impl Fn(usize) -> &'a str) -> String {
    log(numbers.map(|at| {
        let rest = (rest(at).replace("AGENT", &agent(at)))
            .replace("URL", &format!("/{at}"))
            .replace("SIZE", &size(at).to_string());
        format!("{TIME}|192.0.2.{}|{rest}", at % 200)
    }))
}

fn column(hits: &Value, key: &str) -> Vec<String> {
    let values = hits.as_array().unwrap().iter();
    Vec::from_iter(values.map(|hit| hit[key].as_str().unwrap().to_owned()))
}

#[track_caller]
fn assert_whole_agents(hits: &Value, count: usize) {
    let (urls, agents) = (column(hits, "url"), column(hits, "user_agent"));
    assert_eq!(urls.len(), count);
    for (url, found) in urls.iter().zip(agents) {
        assert_eq!(found, agent(url[1..].parse().unwrap()), "{url}");
    }
}

#[test]
fn a_user_agent_takes_in_no_field_that_all_later_lines_have_gained() {
    for (usual, longer) in [
        ("URL|200|SIZE|-|AGENT", "URL|200|SIZE|-|AGENT|fra1"),
        (
            "URL|200|SIZE|-|AGENT|HIT",
            "URL|200|SIZE|-|AGENT|HIT|fra1|DE",
        ),
    ] {
        let text = part(0..PART, |_| usual) + &part(PART..2 * PART, |_| longer);
        assert_whole_agents(&hits_in(&text, &[]), 2 * PART);
        assert_says(&notes_on(&text, &[]), &["after line 4000 have more fields"]);
    }
}

#[test]
fn a_pinned_pattern_follows_gained_fields_too() {
    let text = part(0..PART, |_| "URL|200|SIZE|AGENT")
        + &part(PART..PART + 100, |_| "URL|200|SIZE|AGENT|fra1");
    let pattern = "{time}|{client}|{path}|{status}|{bytes}|{agent}";
    assert_whole_agents(&hits_in(text, &["--log-format", pattern]), PART + 100);
}

#[test]
fn a_field_that_only_some_lines_have_is_not_taken_into_the_user_agent() {
    for usual in ["URL|200|SIZE|-|AGENT|HIT", "URL|200|SIZE|-|AGENT"] {
        let longer = format!("{usual}|retried");
        for share in [1, 3, 5] {
            let rest = |at| if at % 7 < share { &longer } else { usual };
            assert_whole_agents(&hits_in(part(0..PART, rest), &[]), PART);
        }
    }
}

#[test]
fn a_field_that_is_dropped_again_is_no_longer_expected() {
    let usual = "URL|200|SIZE|-|AGENT|HIT";
    let text = part(0..PART, |_| usual)
        + &part(PART..2 * PART, |_| "URL|200|SIZE|-|AGENT|HIT|fra1")
        + &part(2 * PART..3 * PART, |_| usual)
        + &part(
            3 * PART..3 * PART + 1,
            |_| "URL|200|SIZE|-|GPTBot/1.2|beta|HIT",
        );
    assert_has(
        &hits_in(text, &[])[3 * PART],
        json!({"user_agent": "GPTBot/1.2|beta"}),
    );
}

#[test]
fn a_flood_whose_values_hold_the_separator_is_no_new_layout() {
    for (usual, flood, key, end) in [
        (
            "URL|200|SIZE|AGENT|HIT",
            "URL|200|SIZE|GPTBot/1.2|beta|HIT",
            "user_agent",
            "|beta",
        ),
        (
            "URL|200|SIZE|AGENT",
            "URL|200|SIZE|AGENT|GPTBot/1.2",
            "user_agent",
            "|GPTBot/1.2",
        ),
        (
            "URL|200|SIZE|AGENT",
            "URL|200|SIZE|AGENT|GPTBot",
            "user_agent",
            "|GPTBot",
        ),
        (
            "200|SIZE|AGENT|URL",
            "200|SIZE|AGENT|URL?f=red|xl",
            "url",
            "|xl",
        ),
        (
            "URL|200|SIZE|AGENT|https://example.com/from",
            "URL|200|SIZE|AGENT|https://example.com/?f=red|xl",
            "referrer",
            "|xl",
        ),
    ] {
        let hits = hits_in(
            part(0..PART, |_| usual) + &part(PART..PART + 300, |_| flood),
            &[],
        );
        let whole = column(&hits, key)
            .into_iter()
            .filter(|it| it.ends_with(end));
        assert_eq!(whole.count(), 300, "{flood}");
    }
}

#[test]
fn user_agents_that_end_in_an_address_cannot_make_the_client_a_gained_field() {
    let line = |at: usize, forged: &str| {
        let size = size(at);
        format!(
            "{TIME}|/{at}|200|{size}|{}{forged}|192.0.2.{}",
            agent(at),
            at % 200
        )
    };
    let forged = (PART..PART + 300).map(|at| line(at, "|66.249.66.1"));
    let hits = hits_in(log((0..PART).map(|at| line(at, "")).chain(forged)), &[]);
    let own = column(&hits, "address")
        .into_iter()
        .filter(|it| it.starts_with("192.0.2."));
    assert_eq!(own.count(), PART + 300);
}

#[test]
fn an_optional_field_lets_no_user_agent_choose_the_address() {
    let line = |at: usize, forged: &str, more: &str| {
        let (size, agent) = (size(at), agent(at));
        format!("{TIME}|/{at}|200|{size}|{agent}{forged}|192.0.2.7|0.25{more}")
    };
    let pattern = "{time}|{path}|{status}|{bytes}|{agent}|{client}|{duration}";
    let usual = (0..200).map(|at| line(at, "", if at % 3 == 0 { "|retried" } else { "" }));
    let text = log(usual.chain([line(200, "|66.249.66.1", "")]));
    let hits = hits_in(text, &["--log-format", pattern]);
    assert_eq!(column(&hits, "address"), ["192.0.2.7"; 201]);
}

#[test]
fn the_comma_in_many_devices_names_starts_no_field() {
    let line = |at: usize| {
        let model = if at >= PART { " iPhone14,2" } else { "" };
        let (size, agent) = (size(at), agent(at));
        format!("{TIME},192.0.2.7,/{at},200,{size},{agent}{model}")
    };
    let agents = column(&hits_in(log((0..PART + 100).map(line)), &[]), "user_agent");
    assert_eq!(agents[PART + 50], agent(PART + 50) + " iPhone14,2");
}

#[test]
fn a_field_that_many_lines_add_does_not_hide_the_response_time() {
    for every in [2, 3, 5] {
        let rest = |at| match at % every {
            1 => "URL|200|SIZE|-|AGENT|HIT|0.125|17",
            _ => "URL|200|SIZE|-|AGENT|HIT|0.250",
        };
        let hits = hits_in(part(0..600, rest), &[]);
        assert_whole_agents(&hits, 600);
        assert_eq!(
            [&hits[0]["response_ms"], &hits[1]["response_ms"]],
            [250.0, 125.0]
        );
    }
}

#[test]
fn a_field_on_every_third_line_is_not_required_of_the_others() {
    for first in 0..3 {
        let rest = |at| match at % 3 == first {
            true => "URL|200|SIZE|-|AGENT|0.250|retried",
            false => "URL|200|SIZE|-|AGENT|0.250",
        };
        assert_whole_agents(&hits_in(part(0..PART, rest), &[]), PART);
    }
}

#[test]
fn a_last_field_on_few_or_most_lines_is_one_layout_with_one_pin() {
    for tenths in [3, 7] {
        let text = part(0..600, |at| match at % 10 < tenths {
            true => "URL|200|SIZE|-|AGENT|0.025|fra1",
            false => "URL|200|SIZE|-|AGENT|0.025",
        });
        let sandbox = Sandbox::new();
        sandbox.write("own.log", text);
        let found = &sandbox.botlog(&["formats", "own.log"]).json()["logs"][0];
        let pattern = "{time}|{client}|{path}|{status}|{bytes}|{referrer}|{agent}|{duration}";
        let expected = json!({"notes": [], "flags": ["--log-format", pattern]});
        assert_has(found, expected);
        let duration = found["fields"].row("role", "duration");
        assert_eq!(duration["values"], json!(["0.025"]));
    }
}

#[test]
fn one_clients_user_agent_takes_in_no_field_that_most_lines_have() {
    for hundredths in [60, 90, 98] {
        let text = part(0..600, |at| match at * 37 % 100 < hundredths {
            true => "URL|200|SIZE|-|Mozilla/5.0 (X11) Chrome/140.0|HIT",
            false => "URL|200|SIZE|-|Mozilla/5.0 (X11) Chrome/140.0",
        });
        let agents = column(&hits_in(text, &["--all"]), "user_agent");
        assert_eq!(
            agents,
            vec!["Mozilla/5.0 (X11) Chrome/140.0"; 600],
            "{hundredths}"
        );
    }
}

#[test]
fn an_optional_field_that_may_have_a_role_is_not_passed_over_in_silence() {
    let line = |at: usize| {
        let (edge, size, agent) = (at % 200, size(at), agent(at));
        let more = if at % 10 < 8 { " 203.0.113.9" } else { "" };
        format!(r#"198.51.100.{edge} 200 {TIME} "GET /{at} HTTP/1.1" {size} "{agent}" "-"{more}"#)
    };
    assert_says(&notes_on(log((0..300).map(line)), &[]), &["another layout"]);
}

#[test]
fn a_client_or_a_query_at_the_end_of_a_few_lines_is_named() {
    for (longer, value) in [
        (
            "URL|200|SIZE|-|AGENT|0.025|page=2",
            "page=2, which may be the query",
        ),
        (
            "URL|200|SIZE|-|AGENT|0.025|203.0.113.9",
            "203.0.113.9, which may be the forwarding",
        ),
    ] {
        let text = part(0..600, |at| match at % 10 {
            3 | 4 => longer,
            _ => "URL|200|SIZE|-|AGENT|0.025",
        });
        assert_says(&notes_on(text, &[]), &["further field", value]);
    }
}

#[test]
fn a_word_that_some_lines_lack_after_an_unquoted_user_agent_is_not_misread_in_silence() {
    let text = part(0..600, |at| match at % 25 {
        11 => "URL|200|SIZE|-|AGENT",
        _ => "URL|200|SIZE|-|AGENT|HIT",
    });
    let notes = notes_on(text.replace('|', " "), &[]);
    assert_says(&notes, &["seem to lack field 8", "lose their last word"]);
}
