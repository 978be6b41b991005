use super::*;
use crate::model::Micros;
use crate::model::Status;

const TIME: &str = "[02/Mar/2026:10:00:00 +0000]";

fn parse(line: &str) -> Result<Request<'static>, Mismatch> {
    let line = line.replace("{T}", TIME);
    let format = CombinedParser {
        lone_number_unit: Some(DurationUnit::Microseconds),
        ..CombinedParser::default()
    };
    format
        .parse(
            line.as_bytes(),
            &mut TimeParser::default(),
            &mut Default::default(),
        )
        .map(Request::into_owned)
}

fn text(field: &[u8]) -> &str {
    str::from_utf8(field).unwrap()
}

#[test]
fn quotes_in_fields_are_unescaped() {
    for agent in [r#"Slate 8\" Reader/2"#, r"Slate 8\x22 Reader/2"] {
        let request = parse(&format!(
            r#"203.0.113.5 - - {{T}} "GET /a HTTP/1.1" 200 10 "-" "{agent}""#
        ))
        .unwrap();
        assert_eq!(text(&request.agent), r#"Slate 8" Reader/2"#);
    }
    let request =
        parse(r#"203.0.113.5 - - {T} "GET /a"b c HTTP/1.1" 200 10 "/x" y" "Say "hi"/1""#).unwrap();
    assert_eq!(
        [&request.target, &request.referrer, &request.agent].map(|f| text(f)),
        [r#"/a"b c"#, r#"/x" y"#, r#"Say "hi"/1"#]
    );
}

/// A user name in place of the second dash sends a line through the other alternative of the
/// client's grammar.
#[test]
fn changed_lines_read_the_same_with_and_without_a_user_name() {
    let fields = format!(r#"{TIME} "GET /a?b HTTP/1.1" 200 512 "-" "Ex/1 (a)" 0.012"#);
    let (mut random, mut read) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let mut fields = fields.clone().into_bytes();
        for _ in 0..random.u8(..4) {
            let at = random.usize(..fields.len());
            let new = random.choice(*b" \t\"\\-,[]1x").filter(|_| random.bool());
            fields.splice(at..at + random.usize(..2), new);
        }
        let [anonymous, named] = ["192.0.2.1 - - ", "192.0.2.1 - ann "]
            .map(|client| [client.as_bytes(), &fields].concat());
        let format = CombinedParser::default();
        if let Ok(request) = format.parse(
            &anonymous,
            &mut TimeParser::default(),
            &mut Default::default(),
        ) {
            let expected =
                format.parse(&named, &mut TimeParser::default(), &mut Default::default());
            assert_eq!(Ok(request), expected, "{}", anonymous.as_bstr());
            read += 1;
        }
    }
    assert!(read > 5000);
}

#[test]
fn wrapped_lines_equal_plain_ones() {
    let line = r#"192.0.2.1 - - {T} "GET /a HTTP/1.1" 200 10 "-" "Googlebot/2.1""#;
    let plain = parse(line).unwrap();
    assert_eq!(parse(&format!("\"{line}\"")).unwrap(), plain);
    assert_eq!(
        parse(&format!("\"{}\"", line.replace('"', "\"\""))).unwrap(),
        plain
    );
}

#[test]
fn junk_requests_count_but_have_no_target() {
    for (request, status) in [("-", 408), (r"\x16\x03\x01", 400), ("", 400), (r"\n", 400)] {
        let parsed = parse(&format!(
            r#"203.0.113.5 - - {{T}} "{request}" {status} - "-" "-""#
        ))
        .unwrap();
        assert_eq!(
            (parsed.status, parsed.bytes, text(&parsed.target)),
            (Status(status), 0, "")
        );
    }
}

#[test]
fn what_stands_before_the_time() {
    for (before, host, peer, forwarded) in [
        ("192.0.2.1 - Ann [x] Lee", "", "192.0.2.1", ""),
        ("192.0.2.1 -", "", "192.0.2.1", ""),
        ("2001:db8::1 - -", "", "2001:db8::1", ""),
        ("crawler.example.net - -", "", "crawler.example.net", ""),
        (
            "example.com:443 192.0.2.1 - -",
            "example.com:443",
            "192.0.2.1",
            "",
        ),
        (
            "example.com crawler.example.net - -",
            "example.com",
            "crawler.example.net",
            "",
        ),
        ("- 192.0.2.1 - -", "", "192.0.2.1", ""),
        ("10.0.0.1:80 192.0.2.1 - -", "10.0.0.1:80", "192.0.2.1", ""),
        ("192.0.2.1 example.com -", "example.com", "192.0.2.1", ""),
        ("192.0.2.1 - ann.lee", "", "192.0.2.1", ""),
        (
            "192.0.2.1, 10.0.0.2, 10.0.0.1 - -",
            "",
            "10.0.0.1",
            "192.0.2.1, 10.0.0.2",
        ),
        ("192.0.2.1,10.0.0.1 - -", "", "10.0.0.1", "192.0.2.1"),
        (
            "\"192.0.2.1, 10.0.0.2\" 10.0.0.1 - -",
            "",
            "10.0.0.1",
            "192.0.2.1, 10.0.0.2",
        ),
        (
            "10.0.0.1 (192.0.2.1, 10.0.0.2) - -",
            "",
            "10.0.0.1",
            "192.0.2.1, 10.0.0.2",
        ),
        ("192.0.2.1 - [192.0.2.1] - -", "", "192.0.2.1", ""),
    ] {
        let request = parse(&format!(r#"{before} {{T}} "GET / HTTP/1.1" 200 1 "-" "A""#)).unwrap();
        assert_eq!(
            [&request.host, &request.peer, &request.forwarded].map(|f| text(f)),
            [host, peer, forwarded],
            "{before}"
        );
    }
}

#[test]
fn what_stands_after_the_user_agent() {
    for (after, host, forwarded, micros) in [
        (r#""-""#, "", "", None),
        (r#""www.example.com""#, "www.example.com", "", None),
        (
            r#""192.0.2.1, 10.0.0.1" 0.239 0.223 ."#,
            "",
            "192.0.2.1, 10.0.0.1",
            Some(239_000),
        ),
        (r#""-" "2.75" "0.010" TLSv1.3"#, "", "", Some(10_000)),
        (
            r#"uct="0.001" rt=0.500 host=example.com xff="192.0.2.1""#,
            "example.com",
            "192.0.2.1",
            Some(500_000),
        ),
        ("184", "", "", Some(184)),
        ("431 5120", "", "", None),
        (
            "502 0.001 [web-80] [] 10.0.0.9:80 13 0.000 200 04f1",
            "",
            "",
            Some(1000),
        ),
        (
            r#"262 "web@docker" "http://10.0.0.9:80" 2ms"#,
            "",
            "",
            Some(2000),
        ),
    ] {
        let request = parse(&format!(
            r#"10.0.0.1 - - {{T}} "GET / HTTP/1.1" 200 1 "-" "A" {after}"#
        ))
        .unwrap();
        let found = (
            text(&request.host),
            text(&request.forwarded),
            request.duration,
        );
        assert_eq!(found, (host, forwarded, micros.map(Micros)), "{after}");
    }
}

#[test]
fn only_the_first_hundred_extra_fields_are_read() {
    for (before, host) in [(99, "example.com"), (100, "")] {
        let extras = "x ".repeat(before);
        let line =
            format!(r#"192.0.2.1 - - {TIME} "GET / HTTP/1.1" 200 1 "-" "A" {extras}example.com"#);
        assert_eq!(text(&parse(&line).unwrap().host), host);
        assert_eq!(ExtraField::all([extras.as_bytes(), b"x"]).count(), 100);
    }
}

#[test]
fn hosters_layouts() {
    let request =
        parse(r#"192.0.2.1 - - {T} "GET / HTTP/1.1" 200 512 example.org "-" "A" "-""#).unwrap();
    assert_eq!(
        (text(&request.host), text(&request.agent)),
        ("example.org", "A")
    );
    let request =
        parse(r#"example.org 192.0.2.1 - - {T} (0 s) "GET / HTTP/1.1" 200 512 "-" "A""#).unwrap();
    assert_eq!((text(&request.host), request.bytes), ("example.org", 512));
}

#[test]
fn a_cut_line_says_where_it_stops() {
    let cut =
        parse(r#"192.0.2.1 - - {T} "GET / HTTP/1.1" 200 1 "-" "Mozilla/5.0 (comp"#).unwrap_err();
    assert_eq!(
        cut,
        Mismatch::At {
            expected: "a user agent with its closing quote",
            remaining: 18
        }
    );
}
