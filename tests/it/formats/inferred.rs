//! Layouts that are worked out from their lines, and what is said where that is uncertain.

use serde_json::json;

use super::{hits_in, notes_on, refusal};
use crate::support::{
    BROWSER, GOOGLEBOT, Line, Report, Sandbox, assert_has, assert_says, log, report,
};

pub(super) const TIME: &str = "02/Mar/2026:10:00:00 +0000";

/// Eight requests, each written by `line` from its number and its size.
pub(super) fn lines(line: impl Fn(usize, u32) -> String) -> String {
    log([9100, 250, 48_000, 1200, 77_000, 5300, 640, 21_000]
        .into_iter()
        .enumerate()
        .map(|(at, size)| line(at, size)))
}

#[test]
fn a_number_between_the_request_and_the_status_is_no_status() {
    let text = lines(|at, size| {
        format!(
            r#"192.0.2.1 - - [{TIME}] "GET /{at} HTTP/1.1" {} 200 {size} "-" "{GOOGLEBOT}""#,
            333 + 7 * (at % 3)
        )
    });
    assert_has(
        &hits_in(text, &[])[0],
        json!({"status": 200, "bytes": 9100}),
    );
}

#[test]
fn a_user_agent_before_the_referrer_is_found() {
    let text = lines(|at, size| {
        format!(
            r#"192.0.2.1 - - [{TIME}] "GET /{at} HTTP/1.1" 200 {size} "{GOOGLEBOT}" "https://example.com/""#
        )
    });
    assert_has(
        &hits_in(text, &[])[0],
        json!({"bot": "Googlebot", "referrer": "https://example.com/"}),
    );
}

#[test]
fn one_user_agent_on_every_line_is_found_but_not_the_servers_name() {
    let opera = "Opera/9.51 (Windows; U; en)";
    let text = lines(|at, size| {
        format!(
            "{TIME}|192.0.2.1|Apache/2.4 (Unix)|Servlet/3.0; JBoss|GET /{at} HTTP/1.1|200|{size}|{opera}"
        )
    });
    assert_eq!(hits_in(text, &["--all"])[0]["user_agent"], opera);
}

#[test]
fn a_quoted_number_before_the_headers_is_no_referrer() {
    let text = lines(|at, size| {
        format!(
            r#"192.0.2.1 - - [{TIME}] "GET /{at} HTTP/1.1" 200 {size} "0.131" "-" "{}""#,
            if at < 2 { GOOGLEBOT } else { "-" }
        )
    });
    assert_has(
        &hits_in(text, &[])[0],
        json!({"bot": "Googlebot", "referrer": null, "response_ms": 131.0}),
    );
}

#[test]
fn iis_own_format_with_commas_is_read() {
    let text = lines(|at, size| {
        format!(
            "192.0.2.1, -, 03/30/26, 7:13:55, W3SVC2, WEB1, 10.0.0.15, 19, 533, {size}, 200, 0, GET, /{at}, {},",
            ["a=1", "-"][at % 2]
        )
    });
    let expected = json!({"time": "2026-03-30T07:13:55Z", "address": "192.0.2.1", "url": "/0?a=1", "bytes": 9100});
    assert_has(&hits_in(text, &["--all"])[0], expected);
}

#[test]
fn odd_layouts_give_the_same_request_with_and_without_their_pin() {
    let request = |at| format!("GET /{at} HTTP/1.1");
    for text in [
        lines(|at, size| {
            format!("2026-03-02T11:00:00+01:00\t192.0.2.1\tGET\t/{at}\t200\t{size}\t-\t{GOOGLEBOT}")
        }),
        lines(|at, size| {
            format!(
                "2026-03-02\t11:00:00\t+0100\t192.0.2.1\t{}\t200\t{size}\t{GOOGLEBOT}",
                request(at)
            )
        }),
        lines(|at, size| {
            format!(
                "[{TIME}] client 192.0.2.1 \"{}\" status 200 bytes {size} \"{GOOGLEBOT}\"",
                request(at)
            )
        }),
        lines(|at, size| {
            format!(
                "[{TIME}] ip: 192.0.2.1, request: \"{}\", status: 200, bytes: {size}, agent: \"{GOOGLEBOT}\"",
                request(at)
            )
        }),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("own.log", &text);
        let pin = sandbox.botlog(&["formats", "own.log"]).json()["logs"][0]["flags"].clone();
        let pin = Vec::from_iter(pin.as_array().unwrap().iter().filter_map(|it| it.as_str()));
        assert!(!pin.is_empty(), "{text}");
        let expected = json!({"time": "2026-03-02T10:00:00Z", "address": "192.0.2.1", "url": "/0", "status": 200, "bytes": 9100});
        assert_has(&hits_in(&text, &[])[0], expected.clone());
        assert_has(&hits_in(&text, &pin)[0], expected);
    }
}

#[test]
fn the_afternoon_in_a_field_of_its_own_counts() {
    let text = lines(|at, size| {
        format!("2026-03-02\t03:00:00\tPM\t192.0.2.1\tGET /{at} HTTP/1.1\t200\t{size}\t{GOOGLEBOT}")
    });
    assert_eq!(hits_in(text, &[])[0]["time"], "2026-03-02T15:00:00Z");
}

#[test]
fn a_hosts_port_ends_no_prefix() {
    let text = lines(|at, size| {
        format!(
            r#"example.com:443 192.0.2.1 - - [{TIME}] "GET /{at} HTTP/1.1" 200 {} {size} "-" "{GOOGLEBOT}""#,
            333 + at % 3
        )
    });
    assert_has(
        &hits_in(text, &[])[0],
        json!({"host": "example.com", "bytes": 9100}),
    );
}

#[test]
fn a_delimiter_in_a_user_agent_moves_no_other_field() {
    let agent = |at| {
        if at == 7 {
            "GPTBot/1.2;other/1"
        } else {
            "GPTBot/1.2"
        }
    };
    let text = lines(|at, _| format!("{TIME};192.0.2.1;GET;/{at};301;162;-;{};0.015", agent(at)));
    assert_has(
        &hits_in(text, &[])[7],
        json!({"url": "/7", "status": 301, "bytes": 162}),
    );
}

#[test]
fn two_sizes_get_a_warning_with_flags_that_each_settle_it() {
    let text = lines(|at, size| {
        format!(
            "{TIME}|192.0.2.1|GET /{at} HTTP/1.1|200|{size}|{}|{GOOGLEBOT}",
            size + 300
        )
    });
    let sandbox = Sandbox::new();
    sandbox.write("access.log", &text);
    let warning = sandbox.botlog(&["top", "access.log"]).run().exits(0).stderr;
    assert_says(
        &warning,
        &[
            "access.log, field 5",
            "response size",
            "--field bytes=5 or --field bytes=6",
        ],
    );
    for (choice, size) in [("bytes=5", 9100), ("bytes=6", 9400)] {
        assert_eq!(hits_in(&text, &["--field", choice])[0]["bytes"], size);
        assert!(!notes_on(&text, &["--field", choice]).contains("could also be"));
    }
}

#[test]
fn the_common_format_with_a_further_number_is_read_as_before_but_not_in_silence() {
    let text = lines(|at, size| {
        format!(
            r#"192.0.2.1 - - [{TIME}] "GET /{at} HTTP/1.1" 200 {size} {} "-" "{GOOGLEBOT}""#,
            90_000 / (at * 5 % 8 + 1)
        )
    });
    let report = report(&text, &[]);
    assert_eq!(report["input"]["files"][0]["format"], "combined");
    assert_says(
        &report["notes"].to_string(),
        &["--field bytes=7 or --field bytes=8"],
    );
    assert_eq!(hits_in(&text, &["--field", "bytes=8"])[0]["bytes"], 90_000);
}

#[test]
fn the_client_is_neither_the_server_nor_a_header_that_it_sent() {
    let forged = |at| if at == 3 { "192.0.2.7" } else { "-" };
    let text = lines(|at, size| {
        format!(
            "203.0.113.5;{};10.0.0.9:8080;{TIME};{}.0.2.1;GET /{at} HTTP/1.1;200;{size};{GOOGLEBOT}",
            forged(at),
            20 + at
        )
    });
    let expected = Vec::from_iter((20..28).map(|first| format!("{first}.0.2.1")));
    assert_eq!(hits_in(text, &[]).column("address"), json!(expected));
}

#[test]
fn behind_a_proxy_the_chain_gives_the_client() {
    let text = lines(|at, size| {
        format!(
            "10.0.0.2 {}.0.2.1{} [{TIME}] GET /{at} 200 {size} {GOOGLEBOT}",
            20 + at,
            if at == 0 { ", 10.0.0.1" } else { "" }
        )
    });
    assert_eq!(hits_in(text, &[])[0]["address"], "20.0.2.1");
}

#[test]
fn junk_requests_padding_and_words_of_any_length_cost_no_line() {
    let towns = ["Oslo", "New York", "Rio de Janeiro"];
    let request = |at| {
        if at == 5 {
            r"\x16\x03\x01".into()
        } else {
            format!("GET /{at} HTTP/1.1")
        }
    };
    for text in [
        lines(|at, size| {
            format!(
                "{TIME} 192.0.2.1 {} 200 {size} {} \"{BROWSER}\"",
                request(at),
                towns[at % 3]
            )
        }),
        lines(|at, size| {
            format!(
                "{TIME} | {:>15} | 200 | {size:>6} | {} | {BROWSER}",
                format!("192.0.2.{}", at * 20),
                request(at)
            )
        }),
        lines(|at, size| {
            format!(
                "{TIME} 192.0.2.1 200 {size:>6} \"{}\" {BROWSER}",
                request(at)
            )
        }),
    ] {
        let found = hits_in(&text, &["--all"]);
        assert_eq!(
            found.column("user_agent"),
            json!(vec![BROWSER; 8]),
            "{text}"
        );
        assert_eq!(found.column("bytes")[1], 250, "{text}");
    }
}

#[test]
fn values_decide_where_a_key_misleads() {
    let record = |at: usize, size: u32| {
        json!({"time": 0.25, "t": "2026-03-02T10:00:00Z", "host": format!("192.0.2.{at}"), "path": "/var/log/nginx/access.log", "u": format!("/{at}"), "code": "DE", "rc": 200, "req": {"size": 300}, "res": {"size": size}, "b": GOOGLEBOT}).to_string()
    };
    let expected = json!({"time": "2026-03-02T10:00:00Z", "address": "192.0.2.0", "host": null, "url": "/0", "status": 200, "bytes": 9100, "response_ms": 250.0});
    assert_has(&hits_in(lines(record), &[])[0], expected);
}

#[test]
fn a_spreadsheets_numbers_are_found_under_unknown_names() {
    let rows = lines(|at, size| {
        format!(
            "{TIME},/{at},200.0,\"{},{:03}\",{GOOGLEBOT}",
            size / 1000 + 1,
            size % 1000
        )
    });
    let found = hits_in(format!("wann,seite,antwort,groesse,kennung\n{rows}"), &[]);
    assert_has(&found[0], json!({"status": 200, "bytes": 10_100}));
}

#[test]
fn a_header_that_a_client_sends_gives_no_role() {
    let items: [fn(&str, &str) -> String; 2] = [
        |name, value| format!(r#"{{"name": "{name}", "value": "{value}"}}"#),
        |name, value| format!(r#"{{"value": "{value}", "name": "{name}"}}"#),
    ];
    for item in items {
        let headers = [
            ("Status", "500"),
            ("Client-IP", "192.0.2.9"),
            ("User-Agent", GOOGLEBOT),
        ];
        let record = json!({"a": {"headers": ["ITEMS"]}, "b": {"client_ip": "203.0.113.9", "status": 200, "url": "/"}, "time": TIME});
        let text = record.to_string().replace(
            r#""ITEMS""#,
            &headers.map(|(name, value)| item(name, value)).join(","),
        );
        assert_has(
            &hits_in(text, &[])[0],
            json!({"bot": "Googlebot", "address": "203.0.113.9", "status": 200}),
        );
    }
}

#[test]
fn a_size_under_an_unknown_key_may_be_saved_with_a_decimal_point() {
    let text = lines(|at, size| {
        json!({"time": TIME, "url": format!("/{at}"), "ua": GOOGLEBOT, "answer": {"code": 200.0, "payload_size": f64::from(size)}}).to_string()
    });
    assert_has(
        &hits_in(text, &[])[0],
        json!({"status": 200, "bytes": 9100}),
    );
}

#[test]
fn a_missing_size_status_or_user_agent_is_said() {
    for (record, says) in [
        (
            json!({"status": 200, "ua": GOOGLEBOT}),
            ["no response size", "--field bytes=FIELD"],
        ),
        (
            json!({"bytes": 5, "ua": GOOGLEBOT}),
            ["no status", "--field status=FIELD"],
        ),
        (
            json!({"bytes": 5, "status": 200}),
            ["no user agent", "--field agent=FIELD"],
        ),
    ] {
        let mut record = record;
        (record["time"], record["url"], record["ip"]) =
            (TIME.into(), "/".into(), "192.0.2.1".into());
        assert_says(&notes_on(record.to_string(), &[]), &says);
    }
    let iis = "#Fields: date time c-ip cs-uri-stem sc-status cs(User-Agent)\n2026-03-02 10:00:00 192.0.2.1 / 200 GPTBot/1";
    let output = Sandbox::new().analyse(iis, &[]).run();
    assert_says(&output.stdout, &["no response size"]);
    assert!(
        !output.stderr.contains("size"),
        "no flag can mend it: {}",
        output.stderr
    );
    assert!(!notes_on(Line::googlebot("/").status(304).bytes(0).times(3), &[]).contains("size"));
}

#[test]
fn what_is_no_access_log_is_still_refused() {
    let nginx_error = format!(
        r#"2026/03/02 10:00:00 [error] 404#404: *200 open() failed, client: 192.0.2.1, request: "GET /a HTTP/1.1", agent: "{BROWSER}""#
    );
    for line in [
        format!("Mar  2 10:00:00 web1 nginx[7]: {nginx_error}"),
        json!({"MESSAGE": nginx_error, "time": TIME}).to_string(),
        "2026-03-02T10:00:00Z INFO Started GET \"/a\" for 192.0.2.1".into(),
        "2026-03-02 10:00:00 web1 sshd[404]: Failed password from 192.0.2.1 port 50022 for /root".into(),
        "On 2026-03-02 10:00:00 we saw 404 visitors at https://example.com/a, which was a record.".into(),
        "2026-03-02 10:00:00 [scrapy.core.engine] DEBUG: Crawled (200) <GET https://example.com/a>".into(),
        "Address,Status Code,Size,Crawl Timestamp\nhttps://example.com/,200,5120,2026-03-02 10:00:00".into(),
    ] {
        assert_says(&refusal(log([&line; 8]), &[]), &["access.log"]);
    }
}

#[test]
fn a_log_without_statuses_is_read_once_the_user_says_so() {
    let text = lines(|at, size| {
        format!(
            r#"[{TIME}] 192.0.2.1 TLSv1.3 "GET /{at} HTTP/1.1" {}"#,
            size + 1000
        )
    });
    assert_says(
        &refusal(&text, &[]),
        &[
            "no field in its lines looks like a status",
            "botlog formats",
        ],
    );
    assert_eq!(
        report(&text, &["--field", "status=-"])["input"]["status"],
        json!({"0": 8})
    );
}

#[test]
fn hits_says_what_was_assumed_or_missing() {
    let sandbox = Sandbox::new();
    let line = |at, size| format!("2026-03-02 10:00:00|GET /{at} HTTP/1.1|200|{size}|{GOOGLEBOT}");
    sandbox.write("own.log", lines(line));
    assert_says(
        &sandbox.botlog(&["hits", "own.log"]).run().stderr,
        &["no zone were read as UTC", "no client address"],
    );
}

#[test]
fn marks_beside_the_client_or_the_host_do_not_hide_it() {
    let rest = format!(r#"- - [{TIME}] "GET / HTTP/1.1" 200 512 "-" "{GOOGLEBOT}""#);
    for (line, expected) in [
        (
            format!("10.0.0.2 192.0.2.1, 10.0.0.3 {rest}"),
            json!({"address": "192.0.2.1"}),
        ),
        (
            format!("2026-03-02T10:00:00+00:00\tweb.log\t{{\"message\":\"192.0.2.1 {rest}\"}}"),
            json!({"address": "192.0.2.1"}),
        ),
        (
            format!(r#"192.0.2.1 {rest} "0.002" "0.014"www.example.com:443"#),
            json!({"host": "www.example.com", "response_ms": 2.0}),
        ),
    ] {
        assert_has(&hits_in(log([&line; 8]), &[])[0], expected);
    }
}

#[test]
fn the_visitor_is_found_in_what_application_servers_write() {
    let request = format!(r#"[{TIME}] "GET / HTTP/1.1" 200 512 "-" "{GOOGLEBOT}""#);
    let keys = json!({"time": TIME, "remote_addr": "127.0.0.1:0", "remote_ip": "192.0.2.1", "uri": "/", "status": 200, "user_agent": GOOGLEBOT});
    for line in [
        format!("[412] 192.0.2.1 - - {request}"),
        format!(r#"10.0.0.3 - - {request} "192.0.2.1 10.0.0.9""#),
        format!(
            r#"I, [2026-03-02T10:00:00.123456 #412]  INFO -- : method=GET path=/ status=200 ip=192.0.2.1 ua="{GOOGLEBOT}""#
        ),
        keys.to_string(),
    ] {
        let expected = json!({"address": "192.0.2.1", "host": null, "status": 200});
        assert_has(&hits_in(log([&line; 8]), &[])[0], expected);
    }
}

#[test]
fn a_request_id_before_the_client_is_no_host() {
    for id in [
        "def83f163f14b3174d3757ce2fb01b7",
        "0b7e1c52-9f0a-4c1e-8d6b-3a5f2e9c7d1",
        "8a1b2c3d4e5f678-FR",
        "ZfLx2QoAAAEAAGq9k3sAAAA",
    ] {
        let text = lines(|at, size| {
            format!(
                r#"{id}{at} 192.0.2.1 - - [{TIME}] "GET /{at} HTTP/1.1" 200 {size} "-" "{GOOGLEBOT}""#
            )
        });
        assert_has(
            &hits_in(text, &[])[0],
            json!({"host": null, "address": "192.0.2.1", "bytes": 9100}),
        );
    }
}

#[test]
fn a_request_that_is_only_a_path_takes_its_query() {
    let record = json!({"time": "2026-03-02T10:00:00Z", "remoteIP": "192.0.2.1", "request": "/a", "query": "?b=1", "method": "GET", "status": "200", "userAgent": GOOGLEBOT});
    let text = record.to_string();
    assert_eq!(hits_in(&text, &[])[0]["url"], "/a?b=1");
    assert_says(&notes_on(&text, &[]), &["--field bytes=FIELD"]);
    assert!(!notes_on(&text, &["--field", "bytes=-"]).contains("--field bytes"));
}

#[test]
fn urls_without_a_path_get_a_warning() {
    let text = lines(|at, size| format!("{TIME}|192.0.2.1|/{at}|HIT|200|{size}|{GOOGLEBOT}"));
    assert!(!notes_on(&text, &[]).contains("no path"));
    assert_says(
        &notes_on(text, &["--field", "url=4"]),
        &["most URLs have no path"],
    );
}
