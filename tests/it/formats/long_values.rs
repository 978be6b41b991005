//! Unquoted user agents and URLs that hold the separator of an inferred layout.

use serde_json::json;

use super::hits_in;
use super::inferred::TIME;
use crate::support::{GOOGLEBOT, assert_has, log};

const CHATGPT: &str = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; ChatGPT-User/1.0; +https://openai.com/bot";

/// Writes 120 lines. `pattern` has `@` between its fields.
fn lines(pattern: &str, separator: &str, values: impl Fn(usize) -> [String; 2]) -> String {
    log((0..120).map(|at| {
        let [url, agent] = values(at);
        let size = [9100, 250, 48_000, 1200, 77_000][at % 5] + at;
        (pattern.replace('@', separator).replace("TIME", TIME))
            .replace("ADDRESS", &format!("192.0.2.{at}"))
            .replace("SIZE", &size.to_string())
            .replace("FROM", &referrer(at).unwrap_or("-".into()))
            .replace("URL", &url)
            .replace("AGENT", &agent)
    }))
}

fn referrer(at: usize) -> Option<String> {
    (!at.is_multiple_of(3)).then(|| format!("https://example.com/from-{at}"))
}

#[track_caller]
fn assert_reads(pattern: &str, separator: &str, values: impl Fn(usize) -> [String; 2]) {
    let text = lines(pattern, separator, &values);
    let hits = hits_in(&text, &["--all"]);
    assert_eq!(hits.as_array().unwrap().len(), 120, "{text}");
    for at in 0..120 {
        let [url, agent] = values(at);
        let expected = json!({
            "address": format!("192.0.2.{at}"),
            "url": url.replace(' ', "%20"),
            "status": 200,
            "user_agent": agent,
            "referrer": referrer(at),
        });
        assert_has(&hits[at], expected);
    }
}

#[test]
fn a_user_agent_keeps_its_separators_whatever_follows_it() {
    for (separator, agent) in [
        ("; ", CHATGPT),
        ("; ", "WordPress/6.9; https://blog.example.org"),
        ("; ", "Uptime monitoring; https://monitor.example/"),
        ("; ", "Chrome/21.0; Spider(new; http://spider.example/help)"),
        ("; ", "Mozilla/5.0 (X11) Chrome/140.0; 360Spider"),
        (";", "facebookexternalhit/1.1;line-poker/1.0"),
        (", ", "Hello from a scanner, see https://scan.example/about"),
        (",", "Mozilla/5.0 (iPhone) Version/15.6,2 Mobile/15E148"),
    ] {
        for pattern in [
            "TIME@ADDRESS@URL@200@SIZE@FROM@AGENT@0.025",
            "TIME@ADDRESS@URL@200@SIZE@FROM@AGENT@HIT",
            "TIME@ADDRESS@URL@200@SIZE@AGENT@FROM",
            "TIME@URL@200@SIZE@FROM@AGENT@ADDRESS",
            "TIME@ADDRESS@URL@AGENT@200@SIZE@FROM",
            "TIME@ADDRESS@AGENT@GET URL HTTP/1.1@200@SIZE@FROM",
        ] {
            assert_reads(pattern, separator, |at| {
                let agent = if at % 2 == 0 { agent } else { GOOGLEBOT };
                [format!("/{at}"), agent.into()]
            });
        }
    }
}

#[test]
fn a_decoded_path_keeps_its_spaces() {
    for pattern in [
        "ADDRESS@TIME@GET URL HTTP/1.1@200@SIZE@FROM@AGENT@0.025",
        "ADDRESS@TIME@URL@200@SIZE@FROM@AGENT",
    ] {
        assert_reads(pattern, " ", |at| {
            let name = if at % 10 == 7 { "Our 2026 report" } else { "" };
            [format!("/{at}/{name}.pdf"), GOOGLEBOT.into()]
        });
    }
}

#[test]
fn a_user_agent_keeps_its_separators_where_a_last_field_is_optional() {
    for pattern in [
        "TIME@ADDRESS@URL@200@SIZE@FROM@AGENT@0.025",
        "TIME@ADDRESS@URL@200@SIZE@FROM@AGENT@HIT",
    ] {
        let agent = |at: usize| match at % 4 {
            1 => CHATGPT.into(),
            _ => format!("{GOOGLEBOT} Chrome/{at}.0"),
        };
        let text = lines(pattern, "; ", |at| [format!("/{at}"), agent(at)]);
        let more = |at: usize| if at % 8 == 2 { "; retried" } else { "" };
        let longer = text
            .lines()
            .enumerate()
            .map(|(at, it)| it.to_owned() + more(at));
        let hits = hits_in(log(longer), &[]);
        for at in 0..120 {
            assert_has(&hits[at], json!({"user_agent": agent(at)}));
        }
    }
}

#[test]
fn a_number_in_a_url_or_user_agent_is_not_taken_for_the_status() {
    let spaced = "ADDRESS@TIME@GET URL HTTP/2@200@SIZE@FROM@AGENT";
    let bare = "ADDRESS@TIME@GET@URL@200@SIZE@FROM@AGENT";
    let piped = "TIME@ADDRESS@URL@FROM@AGENT@200@SIZE";
    for (pattern, separator, url, agent) in [
        (spaced, " ", "/docs/Error 404 2024 report.pdf", GOOGLEBOT),
        (spaced, " ", "/a x 418 12", GOOGLEBOT),
        (bare, " ", "/cars/Peugeot new 208", GOOGLEBOT),
        (piped, "|", "/a", "Mozilla/5.0 (X11) Foo/1.0|x|418"),
    ] {
        assert_reads(pattern, separator, |at| match at {
            100 => [url.into(), agent.into()],
            _ => [format!("/{at}"), GOOGLEBOT.into()],
        });
    }
}

#[test]
fn a_url_and_the_user_agent_after_it_keep_their_own_pieces() {
    for (separator, url, agent) in [
        ("|", "/a", "myapp|Android 12|Pixel"),
        ("|", "/a?v=x|app/1.2|y", GOOGLEBOT),
        (";", "/a;jsessionid=1;v/1.0", GOOGLEBOT),
    ] {
        let pattern = "TIME@ADDRESS@FROM@200@SIZE@URL@AGENT@0.025";
        assert_reads(pattern, separator, |at| match at {
            100 => [url.into(), agent.into()],
            _ => [format!("/{at}"), GOOGLEBOT.into()],
        });
    }
}

#[test]
fn a_last_user_agent_does_not_start_with_the_end_of_the_referrer() {
    let usual = |at| [format!("/{at}"), GOOGLEBOT.into()];
    let text = lines("TIME@ADDRESS@URL@200@SIZE@FROM@AGENT", ", ", usual);
    let hits = hits_in(text.replace("from-100", "?q=Paris, France"), &[]);
    let referrer = "https://example.com/?q=Paris, France";
    assert_has(
        &hits[100],
        json!({"referrer": referrer, "user_agent": GOOGLEBOT}),
    );
}

#[test]
fn a_user_agent_with_very_many_separators_is_still_whole() {
    let long = format!("{CHATGPT}{}", "; a/1".repeat(60));
    assert_reads("TIME@ADDRESS@URL@200@SIZE@FROM@AGENT@0.025", "; ", |at| {
        let agent = if at % 10 == 3 { &long } else { GOOGLEBOT };
        [format!("/{at}"), agent.into()]
    });
}
