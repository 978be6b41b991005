use std::io::read_to_string;

use bstr::ByteSlice;

use super::formats::DEFINITIONS;
use super::{FormatSettings, Formats};
use crate::model::time::Timestamp;
use crate::model::url::split_target;
use crate::model::{Method, Micros, Request, Status};

pub(super) fn read(text: &str, settings: &FormatSettings) -> (String, Vec<Request<'static>>) {
    let formats = Formats::new(settings);
    let (lines, layout) = formats.open(text.as_bytes(), &mut Default::default());
    let layout = layout.unwrap_or_else(|why| panic!("{why:?}"));
    let (lines, mut parser) = (read_to_string(lines).unwrap(), layout.parser());
    let requests = (1..)
        .zip(lines.lines())
        .filter_map(|(number, line)| parser.parse(number, line.as_bytes()).ok());
    let requests = requests.map(Request::into_owned).collect();
    (layout.name.clone(), requests)
}

fn chosen(format: &str) -> FormatSettings {
    FormatSettings {
        format: Some(format.parse().unwrap()),
        ..FormatSettings::default()
    }
}

#[track_caller]
fn assert_is_the_sample(requests: &[Request<'_>], context: &str) {
    let [request] = requests else {
        panic!("{context}: {requests:?}")
    };
    let client = [&request.peer, &request.forwarded]
        .iter()
        .any(|text| text.starts_with(b"192.0.2.1"));
    let (host, url) = split_target(&request.target);
    let host = if request.host.is_empty() {
        host
    } else {
        &request.host
    };
    let found = (
        request.time,
        Method::of(&request.method),
        url.as_bstr(),
        request.status,
        request.agent.as_bstr(),
        client,
    );
    let expected = (
        Timestamp(1_772_445_600),
        Method::Get,
        "/a?b=1".into(),
        Status(200),
        "Ex/1 (test)".into(),
        true,
    );
    assert_eq!(found, expected, "{context}");
    assert!(
        matches!(request.bytes, 0 | 512) && request.referrer.is_empty(),
        "{context}: {request:?}"
    );
    assert!(
        host.is_empty() || host.starts_with(b"example.com"),
        "{context}: {request:?}"
    );
    assert!(
        matches!(request.duration, None | Some(Micros(25_000))),
        "{context}: {request:?}"
    );
}

#[test]
fn each_sample_is_detected_as_its_own_format_and_can_be_named() {
    assert!(DEFINITIONS.len() > 20);
    for entry in DEFINITIONS.iter() {
        let (name, requests) = read(&entry.sample, &FormatSettings::default());
        assert_eq!(name.split(' ').next(), Some(entry.name.as_str()));
        assert_is_the_sample(&requests, &entry.name);
        assert_eq!(
            read(&entry.sample, &chosen(&entry.name)).1,
            requests,
            "{}",
            entry.name
        );
    }
}

pub(super) fn wrappings(line: &str) -> [String; 9] {
    let json = serde_json::to_string(&format!("{line}\n")).unwrap();
    let (start, end) = line.split_at(30);
    [
        format!("Mar  2 10:00:01 web1 app[7]: {line}"),
        format!("<134>Mar  2 10:00:01 app: {line}"),
        format!("2026-03-02T11:00:01.5+01:00 198.51.100.7 app: {line}"),
        format!("<134>1 2026-03-02T10:00:01Z web1 app 7 - [x@1 a=\"b c\"] {line}"),
        format!("{{\"log\":{json},\"stream\":\"stdout\",\"time\":\"2026-03-02T10:00:01Z\"}}"),
        format!("2026-03-02T10:00:01Z stdout P {start}\n2026-03-02T10:00:01Z stdout F {end}"),
        format!("\x1b[36mweb-1  |\x1b[0m {line}"),
        format!("[pod/web-1/app] {line}"),
        format!("web-1  | 2026-03-02T10:00:01.000000000Z {line}"),
    ]
}

#[test]
fn each_sample_reads_the_same_in_every_wrapper() {
    let one_liners = DEFINITIONS
        .iter()
        .filter(|entry| !entry.sample.contains('\n') && entry.name != "tomcat");
    for entry in one_liners {
        for wrapped in wrappings(&entry.sample) {
            assert_is_the_sample(&read(&wrapped, &FormatSettings::default()).1, &wrapped);
        }
    }
}

/// Format strings, each with a line in that format.
pub(super) const FORMAT_STRINGS: [(&str, &str); 5] = [
    (
        "log_format main escape=json '$time_local $remote_addr:$remote_port '\n  '$upstream_addr $status \"$http_user_agent\" $request_method $scheme://$host$request_uri ${request_time}s';",
        r#"02/Mar/2026:11:00:00 +0100 192.0.2.1:4711 10.0.0.8:80, 10.0.0.9:80 200 "Ex\u002f1 (test)" GET https://example.com/a?b=1 0.025s"#,
    ),
    (
        "$msec $http_user_agent $status $request_method $uri$is_args$args $remote_addr",
        "1772445600.120 Ex/1 (test) 200 GET /a?b=1 192.0.2.1",
    ),
    (
        r#"'{"t":"$time_iso8601","a":"$remote_addr","r":"$request","s":$status,"u":"$http_user_agent"}'"#,
        r#"{"t":"2026-03-02T10:00:00+00:00","a":"192.0.2.1","r":"GET /a?b=1 HTTP/1.1","s":200,"u":"Ex/1 (test)"}"#,
    ),
    (
        r#"LogFormat "%V\t%a %u %t %m \"%U%q\" %>s %O \"%{User-agent}i\" %{ms}T 100%%" mine"#,
        "example.com\t192.0.2.1 Ann Lee [02/Mar/2026:10:00:00 +0000] GET \"/a?b=1\" 200 512 \"Ex/1 (test)\" 25 100% more",
    ),
    (
        r#"[%{%d.%m.%Y %T}t.%{msec_frac}t %{%z}t] %{X-Forwarded-For}i "%r" %s %D "%{User-Agent}i""#,
        r#"[02.03.2026 05:00:00.120 -0500] 192.0.2.1, 10.0.0.1 "GET /a?b=1 HTTP/1.1" 200 25000 "Ex/1 (test)""#,
    ),
];

#[test]
fn format_strings_as_they_stand_in_a_configuration() {
    for (format, line) in FORMAT_STRINGS {
        assert_is_the_sample(&read(line, &chosen(format)).1, format);
    }
}
