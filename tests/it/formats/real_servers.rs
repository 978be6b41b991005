//! Logs that the real servers have just written.

use std::fs;
use std::thread;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::json;

use super::{hits, shown};
use crate::support::{Report, Sandbox, WebServer, assert_has};

const HOST: &str = "shop.example";

/// Sends awkward requests, and finds them again in each log, read with its flags.
fn check(sandbox: &Sandbox, server: WebServer, logs: &[(&str, &[&str])]) {
    let long = format!("/long?{}", "colour=red&".repeat(600));
    let requests: [(&str, &[u8]); 5] = [
        ("/a?b=1", b"Mozilla/5.0 (compatible; GPTBot/1.2)"),
        (
            "/say\"hi\"?q=\"a\"",
            br#"GPTBot/1.2 "a" \ {b|c} #41 \x41 " 200"#,
        ),
        ("/café/日本?q=é%20", "GPTBot/1.2 (é 日本)".as_bytes()),
        (&long, b"GPTBot/1.2 (long)"),
        ("/latin-1", b"GPTBot/1.2 (\xe9\xff)"),
    ];
    let start = Utc::now().timestamp();
    for (url, agent) in requests {
        assert_eq!(server.status(HOST, agent, url), 200, "{url}");
    }
    // A server logs a request after it has answered it.
    for (file, _) in logs {
        let log = || {
            String::from_utf8_lossy(&fs::read(sandbox.path(file)).unwrap_or_default()).into_owned()
        };
        for _ in (0..600).take_while(|_| log().matches("GPTBot").count() < requests.len()) {
            thread::sleep(Duration::from_millis(50));
        }
    }
    drop(server);

    for (file, flags) in logs {
        let found = hits(sandbox, &[&[*file], *flags].concat());
        assert_eq!(found.column("bot"), json!(vec!["GPTBot"; 5]), "{file}");
        for (url, agent) in requests {
            let hit = found.row("url", &shown(url));
            assert_has(
                hit,
                json!({"address": "127.0.0.1", "method": "GET", "url": shown(url), "status": 200}),
            );
            if let Ok(agent) = str::from_utf8(agent) {
                assert_eq!(hit["user_agent"], agent, "{file}");
            }
            let time: DateTime<Utc> = hit["time"].as_str().unwrap().parse().unwrap();
            assert!(
                (start - 1..=Utc::now().timestamp()).contains(&time.timestamp()),
                "{file}: {time}"
            );
            if *file != "default.log" {
                assert!(
                    hit["host"] == HOST && hit["response_ms"].is_number(),
                    "{file}: {hit}"
                );
            }
        }
        let botlog = sandbox.botlog(&[file, "--only", "bots"]).args(flags);
        assert_eq!(botlog.report()["input"]["rejected"], 0, "{file}");
    }
}

#[test]
#[ignore = "needs nginx"]
fn nginx() {
    let own = r#"log_format own '$msec|$status|$host|$remote_addr|$request_time|'
        '"$http_user_agent"|$request_method $request_uri';"#;
    let json = r#"'{"time":"$time_iso8601","remote_addr":"$remote_addr","host":"$host",'
        '"request":"$request","status":$status,"request_time":$request_time,'
        '"http_user_agent":"$http_user_agent"}';"#;
    let advised = r#"log_format botlog '$host $remote_addr - $remote_user [$time_local] "$request" $status '
        '$body_bytes_sent "$http_referer" "$http_user_agent" "$http_x_forwarded_for" $request_time';"#;
    let formats =
        format!("{own} {advised} log_format json escape=json {json} log_format loose {json}");
    let logs = "access_log ROOT/default.log; access_log ROOT/own.log own; access_log ROOT/advised.log botlog;
        access_log ROOT/json.log json; access_log ROOT/loose.log loose;";
    let sandbox = Sandbox::new();
    let server = WebServer::nginx(&sandbox, &formats, logs);
    let logs: [(_, &[_]); 5] = [
        ("default.log", &[]),
        ("advised.log", &[]),
        ("own.log", &["--log-format", own]),
        ("json.log", &[]),
        ("loose.log", &[]),
    ];
    check(&sandbox, server, &logs);
}

#[test]
#[ignore = "needs Apache"]
fn apache() {
    let own = r#"LogFormat "%{%d.%m.%Y %T}t.%{msec_frac}t %{%z}t\t%>s\t%a\t%{Host}i\t%{ms}T\t%{User-Agent}i\t%r" own"#;
    let config = format!(
        r#"{own}
        CustomLog ROOT/own.log own
        CustomLog ROOT/default.log "%h %l %u %t \"%r\" %>s %O \"%{{Referer}}i\" \"%{{User-Agent}}i\""
        CustomLog ROOT/advised.log "%V %a %l %u %t \"%r\" %>s %b \"%{{Referer}}i\" \"%{{User-Agent}}i\" \"%{{X-Forwarded-For}}i\" %D""#
    );
    let sandbox = Sandbox::new();
    let server = WebServer::apache(&sandbox, &config);
    let logs: [(_, &[_]); 3] = [
        ("default.log", &[]),
        ("advised.log", &[]),
        ("own.log", &["--log-format", own]),
    ];
    check(&sandbox, server, &logs);
}

#[test]
#[ignore = "needs Caddy"]
fn caddy() {
    let sandbox = Sandbox::new();
    let server = WebServer::caddy(&sandbox, "log");
    check(&sandbox, server, &[("stderr", &[])]);

    let server = WebServer::caddy(
        &sandbox,
        "log {\n output file ROOT/console.log\n format console\n }",
    );
    check(&sandbox, server, &[("console.log", &[])]);
}

#[test]
#[ignore = "needs HAProxy"]
fn haproxy() {
    let frontend = "log stderr len 16384 format raw local0
        option httplog
        option accept-invalid-http-request
        capture request header Host len 128
        capture request header User-Agent len 512
        capture request header Referer len 256";
    let sandbox = Sandbox::new();
    let server = WebServer::haproxy(&sandbox, frontend);
    check(&sandbox, server, &[("stderr", &["--log-tz", "+05:30"])]);
}
