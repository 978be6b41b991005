//! The fields that sites add to the combined format.

use serde_json::{Value, json};

use super::{hits_in, notes_on};
use crate::support::{GOOGLEBOT, Report, Sandbox, assert_has, assert_says, log};

/// Twelve requests from a proxy. In `extras`, `N` stands for each one's number.
fn combined(extras: &str) -> String {
    log((1..=12).map(|number| {
        let extras = extras.replace('N', &number.to_string());
        format!(
            r#"10.0.0.1 - - [02/Mar/2026:10:00:00 +0000] "GET /{number} HTTP/1.1" 200 512 "https://example.com/" "{GOOGLEBOT}" {extras}"#
        )
    }))
}

fn described(text: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("access.log", text);
    sandbox.botlog(&["formats", "access.log"]).json()["logs"][0].take()
}

#[test]
fn a_field_whose_values_leave_no_doubt_is_read_under_any_label() {
    for (extras, expected) in [
        ("kunde=66.N.66.1", json!({"address": "66.1.66.1"})),
        ("HIT 66.N.66.1", json!({"address": "66.1.66.1"})),
        ("cip:66.N.66.1", json!({"address": "66.1.66.1"})),
        ("d=example.com", json!({"host": "example.com"})),
        (r#""https://example.com""#, json!({"host": "example.com"})),
        ("https://example.com/N", json!({"host": "example.com"})),
        ("443 took=0.25N", json!({"response_ms": 251.0})),
        (
            "203.0.113.10 \"66.N.66.1\"",
            json!({"address": "66.1.66.1"}),
        ),
        (
            "web1.example.net example.com",
            json!({"host": "example.com"}),
        ),
        ("3.123 ms", json!({"response_ms": 3.123})),
        ("12 ms HIT", json!({"response_ms": 12.0})),
        (r#""75μs""#, json!({"response_ms": 0.075})),
        ("0/96152", json!({"response_ms": 96.152})),
        ("**2/2000500**", json!({"response_ms": 2000.5})),
        ("606N(us)", json!({"response_ms": 6.061})),
        (
            "[0.251] [example.com]",
            json!({"response_ms": 251.0, "host": "example.com"}),
        ),
        ("HIT (66.N.66.1)", json!({"address": "66.1.66.1"})),
        ("[2001:db8::N]", json!({"address": "2001:db8::1"})),
        ("rt:0.250", json!({"response_ms": 250.0})),
        ("time_ms=N0", json!({"response_ms": 10.0})),
    ] {
        let text = combined(extras);
        assert_has(&hits_in(&text, &[])[0], expected);
        let shown = described(&text);
        assert_has(&shown, json!({"format": "combined", "notes": []}));
    }
}

#[test]
fn a_field_that_may_have_a_role_is_left_out_with_a_warning_whose_flags_work() {
    #[rustfmt::skip]
    let cases = [
        ("lb=a.example.net", "host=lb", "host", json!(null), json!("a.example.net")),
        ("https://www.example.net", "host=extra1", "host", json!(null), json!("www.example.net")),
        ("example.com aN.example.com", "host=extra2", "host", json!("example.com"), json!("a1.example.com")),
        ("at=66.249.66.1", "forwarded=at", "address", json!("10.0.0.1"), json!("66.249.66.1")),
        ("to=52.1.2.N", "forwarded=to", "address", json!("10.0.0.1"), json!("52.1.2.1")),
        ("a=66.N.1.1 b=77.N.1.1", "forwarded=a", "address", json!("10.0.0.1"), json!("66.1.1.1")),
        ("took=N000 2500", "duration-us=took", "response_ms", json!(2.5), json!(1.0)),
        (r#"args="a=N&b=2""#, "query=args", "url", json!("/1"), json!("/1?a=1&b=2")),
        ("HIT ?a=N", "query=extra2", "url", json!("/1"), json!("/1?a=1")),
    ];
    for (extras, choice, key, unread, read) in cases {
        // One line is on the site's first host.
        let text = combined(extras).replace("a12.example.com", "example.com");
        let advice = format!("Give --field {choice} if it is, or --log-format combined if not");
        assert_says(&notes_on(&text, &[]), &[&advice]);
        assert_eq!(hits_in(&text, &[])[0][key], unread, "{extras}");
        for (flags, value) in [
            (["--field", choice], read),
            (["--log-format", "combined"], unread),
        ] {
            assert_eq!(hits_in(&text, &flags)[0][key], value, "{flags:?}");
            assert!(
                !notes_on(&text, &flags).contains("was not read"),
                "{flags:?}"
            );
        }
    }
}

#[test]
fn upstreams_and_other_usual_fields_get_no_role_and_no_warning() {
    for extras in [
        "ua=\"198.51.100.N:8080\" us=\"200\" urt=\"0.12N\" cs=HIT",
        "N \"web@docker\" \"http://app.example.net:80\" 443",
        "upstream=198.51.100.N node=webN.example.net",
        "43N 5N20",
        "msec_frac=80N usec=N0",
        "openresty/1.21.4.1 v1.2.3.4 \"Admin::PostsController#index\"",
        "TLSv1.3 \"session=N\" text/html",
    ] {
        let text = combined(extras);
        let expected = json!({"address": "10.0.0.1", "host": null, "response_ms": null});
        assert_has(&hits_in(&text, &[])[0], expected);
        assert_eq!(described(&text)["notes"], json!([]), "{extras}");
    }
}

#[test]
fn formats_lists_every_extra_field_and_pins_those_that_it_gave_a_role() {
    let shown = described(&combined("0.010 0.010 cache=HIT d=example.com"));
    let fields = shown["fields"].as_array().unwrap();
    let extras = fields.iter().filter(|it| !it["field"].is_null());
    assert_eq!(
        Value::from_iter(extras.cloned()),
        json!([
            {"field": "extra1", "role": "duration", "values": ["0.010"]},
            {"field": "extra2", "role": null, "values": ["0.010"]},
            {"field": "cache", "role": null, "values": ["HIT"]},
            {"field": "d", "role": "host", "values": ["example.com"]},
        ])
    );
    assert_eq!(
        shown["fields"].row("role", "status")["values"],
        json!(["200"])
    );
    assert_eq!(
        shown["flags"],
        json!(["--field", "host=d", "--log-format", "combined"])
    );
}

#[test]
fn field_overrides_what_an_extra_field_looks_like() {
    let text = combined("0.010 0.250 a.example.net 7N");
    let first = |flag| hits_in(&text, &["--field", flag])[0].take();
    assert_eq!(first("duration=extra2")["response_ms"], 250.0);
    assert_eq!(first("duration=-")["response_ms"], json!(null));
    assert_eq!(first("host=-")["host"], json!(null));
    assert_eq!(first("bytes=extra4")["bytes"], 71);
    assert!(!notes_on(&text, &["--field", "duration=extra2"]).contains("several response times"));
    let notes = notes_on(&text, &["--field", "status=extra4"]);
    assert_says(&notes, &["the role status, which has its own place"]);
}

#[test]
fn a_chosen_field_is_read_as_in_any_other_layout() {
    let first = |extras, flag| hits_in(combined(extras), &["--field", flag])[0].take();
    let chain = first("cip=9.9.9.9, 66.249.66.N", "client=cip");
    assert_eq!(chain["address"], "66.249.66.1");
    let agent = first("ua=curl/8%20(x)", "agent=ua");
    assert_eq!(agent["user_agent"], "curl/8 (x)");
    let referrer = first("from=https%3A%2F%2Fa.example%2F", "referrer=from");
    assert_eq!(referrer["referrer"], "https://a.example/");
    assert_eq!(first("sent=1,20N", "bytes=sent")["bytes"], 1201);
    let notes = notes_on(combined("sent=many"), &["--field", "bytes=sent"]);
    assert_says(&notes, &["no response size"]);
}

#[test]
fn a_role_that_is_denied_is_left_out_or_gets_a_warning() {
    let text = combined("HIT");
    for (flag, key, value) in [
        ("agent=-", "user_agent", json!(null)),
        ("referrer=-", "referrer", json!(null)),
        ("client=-", "address", json!(null)),
        ("bytes=-", "bytes", json!(0)),
    ] {
        let hits = hits_in(&text, &["--all", "--field", flag]);
        assert_eq!(hits[0][key], value, "{flag}");
    }
    let notes = notes_on(&text, &["--field", "status=-"]);
    assert_says(&notes, &["--field status=- has no effect"]);
}

#[test]
fn visitors_addresses_within_other_text_get_a_warning() {
    const WARNING: &str = "addresses such as 66.1.66.1, which may be the clients'";
    let text = combined(r#"Headers:"66.N.66.1 https""#);
    let piped = text.replace(" - - [", "|").replace("] ", "|");
    let json = log((1..=12).map(|number| {
        let route = format!("66.{number}.66.1:40000->10.0.0.1:443");
        let time = "2026-03-02T10:00:00Z";
        json!({"time": time, "ip": "10.0.0.1", "url": "/", "status": 200, "route": route})
            .to_string()
    }));
    let one_visitor = combined(r#"Headers:"66.1.66.1 https""#);
    let as_user = combined("").replace(" - - ", " - 66.1.66.1 ");
    for text in [&text, &piped, &json, &one_visitor, &as_user] {
        assert_says(&notes_on(text, &[]), &[WARNING]);
        assert!(!notes_on(text, &["--field", "forwarded=-"]).contains(WARNING));
    }
    let format = r#"%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i" Headers:"%{X-Forwarded-For}i %{X-Forwarded-Proto}i""#;
    let pinned = hits_in(&text, &["--log-format", format]);
    assert_eq!(pinned[0]["address"], "66.1.66.1");
    let shipped = combined("").replace("10.0.0.1", "Mar  2 10:00:00 51.15.2.9 nginx: 10.0.0.1");
    assert_eq!(described(&shipped)["notes"], json!([]));
    // Behind no proxy, the other addresses are no more varied than the clients.
    let direct = combined(r#""via 77.N.1.1 x""#);
    let direct =
        (direct.lines().zip(1..)).map(|(line, at)| line.replace("10.0.", &format!("66.{at}.")));
    assert_eq!(described(&log(direct))["notes"], json!([]));
}

#[test]
fn the_standard_forwarded_header_gets_a_warning_whose_advice_works() {
    let text = combined(r#""for=\x2266.N.66.1:2675\x22;proto=https""#);
    let start = r#"$remote_addr - - [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent""#;
    // Few proxies write the header, so a visitor may have: its name alone does not make it the chain.
    let [logged, advised] =
        ["forwarded", "x_forwarded_for"].map(|name| format!(r#"{start} "$http_{name}""#));
    for flags in [&[][..], &["--log-format", &logged]] {
        assert_says(&notes_on(&text, flags), &["addresses such as 66.1.66.1"]);
    }
    for flags in [["--field", "forwarded=extra1"], ["--log-format", &advised]] {
        assert_eq!(hits_in(&text, &flags)[0]["address"], "66.1.66.1");
        assert!(!notes_on(&text, &flags).contains("addresses such as"));
    }
}

#[test]
fn a_choice_that_gives_nothing_is_named() {
    let text = combined("HIT 0.25N");
    let notes = notes_on(&text, &["--field", "duration=extra1"]);
    assert_says(
        &notes,
        &["--field duration=extra1 gives a log's first requests no response time"],
    );
    assert!(!notes_on(&text, &["--field", "duration=extra2"]).contains("no response time"));
    let notes = notes_on(&text, &["--field", "bytes=7", "--field", "host=extra1"]);
    assert_says(
        &notes,
        &["--field names field extra1, but the fields are 1 to 11"],
    );
}

/// Returns the hit of one more line with `odd` fields, which comes first in the log.
fn odd_hit(usual: &str, odd: &str, flags: &[&str]) -> Value {
    let first = combined(odd).lines().next().unwrap().to_owned();
    hits_in(first + "\n" + &combined(usual), flags)[0].take()
}

#[test]
fn a_visitor_cannot_choose_the_address_through_an_extra_field() {
    for (usual, forged, address) in [
        (r#"user="-""#, r#"user="9.9.9.9""#, "10.0.0.1"),
        ("HIT -", "HIT 9.9.9.9", "10.0.0.1"),
        (
            r#""-" cip=66.N.66.1"#,
            r#""cip: 9.9.9.9" cip=77.1.1.1"#,
            "77.1.1.1",
        ),
        (
            r#""-" cip=66.N.66.1"#,
            r#""9.9.9.9" cip=77.1.1.1"#,
            "77.1.1.1",
        ),
        ("cip=66.N.66.1", "cip=9.9.9.9, 77.1.1.1", "77.1.1.1"),
        ("xff=66.N.66.1", "xff=9.9.9.9, 77.1.1.1", "77.1.1.1"),
        ("200 66.N.66.1", "502, 200 9.9.9.9, 77.1.1.1", "77.1.1.1"),
    ] {
        assert_eq!(odd_hit(usual, forged, &[])["address"], address, "{forged}");
    }
    let chosen = odd_hit(
        "- cf=66.N.66.1",
        "9.9.9.9 cf=-",
        &["--field", "forwarded=cf"],
    );
    assert_eq!(chosen["address"], "10.0.0.1");
}

#[test]
fn a_header_is_not_the_client_because_the_peer_never_changes() {
    let text = combined("HIT 66.N.66.1").replace("10.0.0.1", "52.1.2.3");
    let text = text.replace(" 512 ", " 512 example.com ");
    assert_eq!(hits_in(&text, &[])[0]["address"], "52.1.2.3");
    let trusted = hits_in(&text, &["--trusted-proxy", "52.1.2.3"]);
    assert_eq!(trusted[0]["address"], "66.1.66.1");
}

#[test]
fn a_field_of_unknown_meaning_does_not_displace_apaches_response_time() {
    for (usual, odd) in [
        (r#"tag="-" 2N00"#, r#"tag="5ms" 2500"#),
        ("ttl=60s 2N00", "ttl=60s 2500"),
    ] {
        assert_eq!(odd_hit(usual, odd, &[])["response_ms"], 2.5, "{odd}");
    }
}

#[test]
fn apaches_response_time_is_found_beside_the_bytes_received_and_sent() {
    let times = [
        9100, 250, 48_000, 1200, 77_000, 5300, 640, 21_000, 300, 8000, 150, 60_000,
    ];
    for order in ["431 812 TIME", "TIME 431 812"] {
        let text = combined(order);
        let lines = text.lines().zip(times);
        let text = log(lines.map(|(line, time)| line.replace("TIME", &time.to_string())));
        assert_eq!(hits_in(&text, &[])[0]["response_ms"], 9.1, "{order}");
        assert_says(&notes_on(&text, &[]), &["response time in microseconds"]);
    }
}

#[test]
fn a_label_may_follow_the_user_agent_without_a_space() {
    let text = combined(r#"rt=0.145 uct="0.001" urt="0.144""#).replace("\" rt=", "\"rt=");
    let expected = json!({"user_agent": GOOGLEBOT, "response_ms": 145.0});
    assert_has(&hits_in(text, &[])[0], expected);
}

#[test]
fn a_longer_time_is_named_even_if_few_requests_have_an_upstream() {
    let text =
        combined("- - 0.000").repeat(3) + combined("0.001 0.356 0.357").lines().next().unwrap();
    assert_says(&notes_on(&text, &[]), &["--field duration=extra3"]);
    assert_says(
        &notes_on(&text, &["--field", "host=dd"]),
        &["--field names dd"],
    );
}
