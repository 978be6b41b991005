//! What a vendor's fields mean, and which records are not a client's requests.

use serde_json::{Value, json};

use super::{hits, hits_in};
use crate::support::{GOOGLEBOT, Line, Report, Sandbox, assert_has, log, report, verdicts};

const TIME: &str = "2026-03-02T10:00:00Z";

/// Reads each log as a file of its own, and gives one column of their hits.
#[track_caller]
fn column_of(logs: &[String], key: &str) -> Value {
    let sandbox = Sandbox::new();
    for (index, text) in logs.iter().enumerate() {
        sandbox.write(&format!("logs/{index:02}"), text);
    }
    hits(&sandbox, &["logs"]).column(key)
}

#[test]
fn a_quarter_of_a_second_in_every_unit() {
    let combined = Line::googlebot("/");
    let caddy = |duration: Value| json!({"ts": TIME, "request": {"uri": "/", "headers": {"User-Agent": [GOOGLEBOT]}}, "status": 200, "duration": duration});
    let own = |key: &str, value: Value| json!({"time": TIME, "url": "/", "status": 200, "ua": GOOGLEBOT, key: value});
    let w3c = |extra: &str, taken| {
        format!(
            "#Fields: date time {extra} cs-uri-stem sc-status cs(User-Agent) time-taken\n2026-03-02 10:00:00 x / 200 GPTBot/1 {taken}"
        )
    };
    let records = [
        caddy(json!(0.25)),
        caddy(json!("250ms")),
        caddy(json!(250_000_000)),
        own("request_time", json!("0.250")),
        own("duration_ms", json!(250)),
        own("duration_us", json!(250_000)),
        own("duration", json!(250)),
        own("duration", json!(0.25)),
        json!({"StartUTC": TIME, "RequestPath": "/", "DownstreamStatus": 200, "Duration": 250_000_000, "request_User-Agent": GOOGLEBOT}),
        json!({"EdgeStartTimestamp": 1_772_445_600_900_000_000_u64, "EdgeEndTimestamp": 1_772_445_601_150_000_000_u64, "ClientRequestURI": "/", "ClientRequestUserAgent": GOOGLEBOT}),
        json!({"timestamp": TIME, "httpRequest": {"requestUrl": "/", "latency": "0.25s", "userAgent": GOOGLEBOT}}),
        json!({"reqTimeSec": "1772445600", "reqPath": "a", "UA": "GPTBot/1", "turnAroundTimeMSec": "50", "transferTimeMSec": "200"}),
    ];
    let mut logs = vec![
        format!("{combined} 250000"),
        format!("{combined} rt=0.250"),
        format!(r#"{combined} 7 "web" "http://10.0.0.9" 250ms"#),
        format!("{combined} 90 0.250 [app] [] 10.0.0.9:80 9 0.100 200 7c1d"),
        w3c("s-sitename", "250"),
        w3c("x-edge-location", "0.250"),
        w3c("cs-method", "0.250000"),
    ];
    logs.extend(records.iter().map(Value::to_string));
    assert_eq!(
        column_of(&logs, "response_ms"),
        json!(vec![250.0; logs.len()])
    );
}

#[test]
fn encoded_user_agents_get_their_spaces_back() {
    let plain = "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)";
    let logs = ["+", "%20", "%2520"].map(|space| {
        let names = "#Fields: date time cs-uri-stem sc-status cs(User-Agent)";
        format!(
            "{names}\n2026-03-02 10:00:00 / 200 {}",
            plain.replace(' ', space)
        )
    });
    assert_eq!(column_of(&logs, "user_agent"), json!([plain, plain, plain]));
}

#[test]
fn caddy_clients_are_verified_in_each_spelling() {
    let clients = [
        json!({"remote_ip": "203.0.113.241", "client_ip": "192.0.2.1"}),
        json!({"remote_addr": "[2001:db8:1::5]:40000"}),
        json!({"remote_addr": "192.0.2.1:40000"}),
        json!({"remote_ip": "::ffff:192.0.2.1"}),
    ];
    let log = log(clients.map(|mut request| {
        request["uri"] = "/a".into();
        request["headers"] = json!({"User-Agent": [GOOGLEBOT]});
        json!({"ts": 1_772_445_600.5, "request": request, "status": 200, "duration": 0.25})
    }));
    let report = Sandbox::with_ranges().report(&log, &["--only", "bots"]);
    assert_eq!(verdicts(&report, "Googlebot"), json!({"verified": 4}));
    for hit in hits_in(&log, &[]).as_array().unwrap() {
        assert_has(hit, json!({"time": TIME, "response_ms": 250.0}));
    }
}

#[test]
fn a_vercel_request_counts_once_with_the_status_of_any_of_its_records() {
    let record = |id: &str, status: Value| json!({"deploymentId": "d", "requestId": id, "statusCode": status, "proxy": {"timestamp": 1_772_445_600_000_u64, "path": format!("/{id}"), "userAgent": [GOOGLEBOT]}});
    let records = [
        record("a", Value::Null),
        record("b", json!(404)),
        json!({"deploymentId": "d", "requestId": "a", "timestamp": 1_772_445_600_000_u64, "path": "/api", "message": "hello"}),
        record("a", json!(200)),
        record("b", Value::Null),
    ];
    assert_eq!(
        hits_in(json!(records).to_string(), &[]).column("status"),
        json!([200, 404])
    );
    assert_eq!(
        report(&log(&records), &["--only", "bots"]).line_counts(),
        [2, 0, 3, 0]
    );
}

#[test]
fn subrequests_probes_and_other_loggers_are_skipped() {
    let cloudflare = |source, worker| json!({"EdgeStartTimestamp": TIME, "ClientRequestURI": "/", "EdgeResponseStatus": 200, "ClientRequestSource": source, "WorkerSubrequest": worker});
    let front_door = |category| json!({"time": TIME, "category": category, "properties": {"requestUri": "/", "httpStatusCode": "200"}});
    let gateway = |client| json!({"timeStamp": TIME, "category": "ApplicationGatewayAccessLog", "properties": {"clientIP": client, "requestUri": "/", "httpStatus": 200}});
    let caddy = |logger| json!({"level": "error", "ts": TIME, "logger": logger, "request": {"uri": "/"}, "status": 502});
    let logs = [
        [
            cloudflare("edgeWorkerFetch", false),
            cloudflare("eyeball", false),
            cloudflare("eyeball", true),
        ],
        [
            "FrontDoorHealthProbeLog",
            "FrontdoorAccessLog",
            "FrontDoorWebApplicationFirewallLog",
        ]
        .map(front_door),
        ["127.0.0.1", "192.0.2.1", "127.0.0.1"].map(gateway),
["1", "0", "2"].map(|hops| json!({"reqTimeSec": "1772445600", "reqPath": "a", "statusCode": "200", "isMidgress": hops})),
        [
            caddy("http.log.error.log0"),
            caddy("http.log.access.log0"),
            json!({"ts": TIME, "logger": "tls", "msg": "renewed"}),
        ],
    ];
    for records in logs {
        let report = report(&log(&records), &["--only", "bots"]);
        assert_eq!(report.line_counts(), [1, 0, 2, 0], "{}", records[1]);
    }
}

#[test]
fn caddy_s_console_format_has_one_request_for_each_access_record() {
    let record = json!({"request": {"remote_ip": "192.0.2.1", "proto": "HTTP/2.0", "uri": "/a", "headers": {"User-Agent": [GOOGLEBOT]}}, "status": 502, "duration": "1m2.5s"});
    let line = |logger| {
        format!(
            "2026/03/02 10:00:00.120\t\x1b[31mERROR\x1b[0m\thttp.log.{logger}\thandled request\t{record}"
        )
    };
    let found = hits_in(log(["error", "access.log0"].map(line)), &[]);
    assert_eq!(found.column("time"), json!([TIME]));
    assert_has(&found[0], json!({"url": "/a", "response_ms": 62_500.0}));
}

#[test]
fn only_what_azure_adds_is_taken_out_of_a_query() {
    let rows = [
        "X-ARR-LOG-ID=1",
        "a=1&X-ARR-LOG-ID=1&b",
        "MY-X-ARR-LOG-ID=1",
    ];
    let rows = rows.map(|query| format!("2026-03-02 10:00:00 /p {query} 200 GPTBot/1"));
    let text = format!(
        "#Fields: date time cs-uri-stem cs-uri-query sc-status cs(User-Agent)\n{}",
        log(rows)
    );
    assert_eq!(
        hits_in(text, &[]).column("url"),
        json!(["/p", "/p?a=1&b", "/p?MY-X-ARR-LOG-ID=1"])
    );
}

#[test]
fn an_aem_request_without_an_answer_is_rejected_and_two_servers_numbers_are_apart() {
    let lines = [
        "[1] -> GET /a HTTP/1.1 [x]",
        "[1] -> GET /b HTTP/1.1 [y]",
        "[2] -> GET /c HTTP/1.1 [x]",
        "[1] <- 404 text/html; charset=utf-8 9ms [x]",
        "[1] <- 200 - 25ms [y]",
    ];
    let text = log(lines.map(|line| format!("02/Mar/2026:10:00:00 +0000 {line}")));
    assert_eq!(report(&text, &[]).line_counts(), [2, 0, 2, 1]);
    assert_has(
        &hits_in(&text, &["--all"])[0],
        json!({"url": "/a", "status": 404, "response_ms": 9.0}),
    );
}

#[test]
fn a_header_that_only_looks_like_x_forwarded_for_is_not_believed() {
    for fake in ["X_forwarded_for", "Xforwardedfor", "X-Forwarded-For-"] {
        let real = r#""X-Forwarded-For":["203.0.113.9"]"#;
        let fake = format!(r#""{fake}":["192.0.2.1"]"#);
        for headers in [format!("{real},{fake}"), format!("{fake},{real}")] {
            let line = format!(
                r#"{{"ts":1772445600,"logger":"http.log.access","request":{{"remote_ip":"10.0.0.1","method":"GET","host":"example.com","uri":"/","headers":{{"User-Agent":["{GOOGLEBOT}"],{headers}}}}},"size":5,"status":200}}"#
            );
            assert_eq!(hits_in(log([line]), &[])[0]["address"], "203.0.113.9");
        }
    }
}

#[test]
fn a_host_that_is_an_address_is_not_the_client() {
    let start = format!(
        r#"10.0.0.5 - - [02/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "{GOOGLEBOT}""#
    );
    for layout in [
        format!(r#"{start} "HOST" "192.0.2.1""#),
        format!(r#"{start} "-" "HOST" "192.0.2.1""#),
        format!(
            r#"10.0.0.5:4711 [02/Mar/2026:10:00:00.120] web app/one 0/0/1/24/25 200 5 - - ---- 1/1/0/0/0 0/0 {{HOST|{GOOGLEBOT}|192.0.2.1}} "GET / HTTP/1.1""#
        ),
    ] {
        let hosts = ["example.com", "example.com", "198.51.100.7"];
        let hits = hits_in(log(hosts.map(|host| layout.replace("HOST", host))), &[]);
        assert_has(
            &hits[2],
            json!({"address": "192.0.2.1", "host": "198.51.100.7"}),
        );
    }
    let by_port = start.replace("10.0.0.5", "10.0.0.5:8080 192.0.2.1");
    assert_has(
        &hits_in(log([by_port]), &[])[0],
        json!({"address": "192.0.2.1", "host": "10.0.0.5"}),
    );
}

#[test]
fn a_named_client_header_serves_where_there_is_no_chain() {
    let line = Line::googlebot("/").address("10.0.0.5");
    for extras in [
        r#"cf_connecting_ip="192.0.2.1""#,
        r#"x_real_ip="192.0.2.1" xff="-""#,
        r#"x_real_ip="198.51.100.7" xff="192.0.2.1""#,
        r#"xff="192.0.2.1" x_real_ip="198.51.100.7""#,
        r#"x_real_ip="198.51.100.7" "192.0.2.1""#,
        r#"x_real_ip="-" cf_connecting_ip="192.0.2.1""#,
        r#"True-Client-IP="192.0.2.1""#,
        r#"http_x_real_ip=192.0.2.1"#,
        r#""X-Real-IP: 192.0.2.1" "Host: shop.example""#,
        r#""Host: 198.51.100.7" "X-Forwarded-For: 192.0.2.1""#,
        r#""192.0.2.1" "X-Forwarded-For: 198.51.100.7""#,
    ] {
        let hits = hits_in(log([format!("{line} {extras}")]), &[]);
        assert_eq!(hits[0]["address"], "192.0.2.1", "{extras}");
    }
}

#[test]
fn a_quoted_field_before_the_status_is_no_part_of_the_url() {
    for (field, host) in [
        ("", None),
        ("-", None),
        ("user=ann", None),
        ("shop.example", Some("shop.example")),
    ] {
        let line = |n| Line::googlebot(format!("/page/{n}")).later(n).to_string();
        let lines = (0..30).map(|n| line(n).replace("\" 200 ", &format!("\" \"{field}\" 200 ")));
        let hits = hits_in(log(lines), &[]);
        assert_eq!(hits.as_array().unwrap().len(), 30, "{field}");
        assert_has(&hits[7], json!({"url": "/page/7", "host": host}));
    }
}

#[test]
fn a_stray_name_or_a_list_of_upstreams_does_not_turn_an_address_into_the_host() {
    let line = |extras: &str| format!("{} {extras}\n", Line::googlebot("/").address("10.0.0.5"));
    let client = line("\"192.0.2.1\"");
    let hits = hits_in(line("\"proxy.example\"") + &client.repeat(5), &[]);
    assert_has(&hits[5], json!({"address": "192.0.2.1", "host": null}));

    let retry = line("0.020 10.1.0.5:80, 10.1.0.6:80 example.com");
    let hits = hits_in(
        line("0.020 10.1.0.5:80 example.com").repeat(5) + &retry,
        &[],
    );
    assert_eq!(hits[5]["host"], "example.com");
}
