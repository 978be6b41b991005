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
    for (extras, flag, key, unread, read) in [
        (
            "lb=a.example.net",
            "host=lb",
            "host",
            json!(null),
            json!("a.example.net"),
        ),
        (
            "https://a.example.net",
            "host=extra1",
            "host",
            json!(null),
            json!("a.example.net"),
        ),
        (
            "at=66.249.66.1",
            "forwarded=at",
            "address",
            json!("10.0.0.1"),
            json!("66.249.66.1"),
        ),
        (
            "took=N000",
            "duration-us=took",
            "response_ms",
            json!(null),
            json!(1.0),
        ),
        (
            r#"args="a=N&b=2""#,
            "query=args",
            "url",
            json!("/1"),
            json!("/1?a=1&b=2"),
        ),
        (
            "HIT ?a=N",
            "query=extra2",
            "url",
            json!("/1"),
            json!("/1?a=1"),
        ),
    ] {
        let text = combined(extras);
        let refusal = format!("{}=-", flag.split_once('=').unwrap().0);
        let said = [
            "was not read",
            &format!("--field {flag} "),
            &format!("--field {refusal} "),
        ];
        assert_says(&notes_on(&text, &[]), &said);
        assert_eq!(hits_in(&text, &[])[0][key], unread, "{extras}");
        for (choice, value) in [(flag, read), (&refusal, unread)] {
            let flags = ["--field", choice];
            assert_eq!(hits_in(&text, &flags)[0][key], value, "{choice}");
            assert!(
                !notes_on(&text, &flags).contains("was not read"),
                "{choice}"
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
fn a_list_that_moves_a_field_does_not_give_its_role_to_another() {
    let retried = combined("502, 200 66.N.66.1");
    let text = combined("200 66.N.66.1") + retried.lines().next().unwrap();
    let hits = hits_in(text, &[]);
    assert_eq!(
        [&hits[0]["address"], &hits[12]["address"]],
        ["66.1.66.1", "10.0.0.1"]
    );
}
