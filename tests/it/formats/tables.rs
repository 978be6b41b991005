//! Logs whose columns a header names: W3C, CSV and TSV.

use serde_json::json;

use super::{hits, hits_in, notes_on, refusal};
use crate::support::{Report, Sandbox, assert_has, assert_says, log};

#[test]
fn fields_that_change_within_a_large_file_are_honoured_by_every_thread() {
    let (mut text, padding) = (String::new(), "a".repeat(200));
    // Either kind of row would also parse, wrongly, under the other's header.
    for (block, rows) in [1, 3000, 2, 700, 2300, 1300, 997, 3700]
        .into_iter()
        .enumerate()
    {
        let (names, values) = [
            ("sc-status sc-bytes", "200 404"),
            ("sc-bytes sc-status", "500 301"),
        ][block % 2];
        text += &format!("#Date: 2026-03-0{} 00:00:00\r\n", block % 2 + 1);
        text += &format!("#Fields: time c-ip cs-uri-stem {names} cs(User-Agent)\r\n");
        text += &format!("10:00:00 192.0.2.1 /{padding} {values} GPTBot/1.2\r\n").repeat(rows);
    }
    assert!(text.len() > 2 << 20);
    for threads in ["1", "4"] {
        let sandbox = Sandbox::new();
        let botlog = sandbox.analyse(&text, &["--only", "bots"]);
        let report = botlog.env("RAYON_NUM_THREADS", threads).report();
        let expected = json!({
            "status": {"200": 3300, "301": 8700},
            "days": {"2026-03-01": 3300, "2026-03-02": 8700},
            "bytes": 3300 * 404 + 8700 * 500,
        });
        assert_has(report.bot("GPTBot"), expected);
    }
}

#[test]
fn exports_as_spreadsheets_save_them() {
    let exports = [
        "Timestamp;Client IP;URL;Status Code;Bytes;User Agent\n14.03.2026 15:04:05;192.0.2.1;/a,b;404;1.234;GPTBot/1.2\n",
        "Access log\nMarch 2026,,\n\nTIME,IP,URL,STATUS,SIZE,USER_AGENT\n3/14/2026 3:04:05 PM,192.0.2.1,\"/a,b\",404,\"1,234\",GPTBot/1.2\n,,,,,\n",
        "sep=;\ndate;time;ip;path;status;bytes;ua\n2026-03-14;15:04:05;192.0.2.1;/a,b;404;1234;GPTBot/1.2\n",
        "\ttime\tip\turl\tstatus\tbytes\tagent\n0\t14 Mar 2026 15:04:05\t192.0.2.1\t/a,b\t404.0\t1234.0\tGPTBot/1.2\n",
        "note,Time (UTC),ip,url,status,Size (bytes),ua\n\"two\nlines\",2026/03/14 15:04:05,192.0.2.1,\"/a,b\",404,1234,GPTBot/1.2\n",
        "EdgeStartTimestamp,ClientIP,ClientRequestURI,EdgeResponseStatus,EdgeResponseBytes,ClientRequestUserAgent\n2026-03-14T15:04:05Z,192.0.2.1,\"/a,b\",404,1234,GPTBot/1.2\n",
    ];
    let sandbox = Sandbox::new();
    for (index, export) in exports.iter().enumerate() {
        sandbox.write(&format!("logs/{index}.csv"), export);
    }
    let found = hits(&sandbox, &["logs"]);
    assert_eq!(found.column("bot"), json!(vec!["GPTBot"; exports.len()]));
    for hit in found.as_array().unwrap() {
        let expected = json!({"time": "2026-03-14T15:04:05Z", "address": "192.0.2.1", "url": "/a,b", "status": 404, "bytes": 1234});
        assert_has(hit, expected);
    }
}

fn on_days(days: &[&str]) -> String {
    let rows = days
        .iter()
        .map(|day| format!("{day} 10:00,/a,200,GPTBot/1.2"));
    "time,url,status,agent\n".to_owned() + &log(rows)
}

#[test]
fn an_ambiguous_date_needs_an_order_unless_another_date_shows_it() {
    let export = on_days(&["03/02/2026"]);
    assert_says(
        &refusal(&export, &[]),
        &["03/02/2026 is ambiguous", "--date-order"],
    );
    for (order, time) in [
        ("dmy", "2026-02-03T10:00:00Z"),
        ("mdy", "2026-03-02T10:00:00Z"),
    ] {
        assert_eq!(hits_in(&export, &["--date-order", order])[0]["time"], time);
    }
    let shown = hits_in(on_days(&["03/02/2026", "03/13/2026"]), &[]);
    assert_eq!(shown[0]["time"], "2026-03-02T10:00:00Z");
}

#[test]
fn a_first_day_that_reads_the_same_either_way_settles_nothing() {
    let mut days = vec!["03/03/2026"; 3000];
    let report = Sandbox::new().report(on_days(&days), &["--only", "bots"]);
    assert_eq!(report["input"]["requests"], 3000);
    days.push("03/04/2026");
    assert_says(&refusal(on_days(&days), &[]), &["03/04/2026 is ambiguous"]);
}

#[test]
fn an_excerpt_with_unknown_columns_is_not_shifted() {
    let row = "2026-03-02 10:00:00 10.0.0.9 GET /a - 443 - 192.0.2.1 GPTBot/1 - example.com 404 0 0 512 90 25\n";
    let expected =
        json!({"bot": "GPTBot", "address": "192.0.2.1", "host": "example.com", "status": 404});
    assert_has(&hits_in(row, &[])[0], expected);
    assert_says(&notes_on(row, &[]), &["read as the response size, but"]);
}

#[test]
fn two_stray_quotes_do_not_swallow_the_rows_between_them() {
    let row = |n: usize| {
        let agent = match n {
            3 => "\"odd",
            9 => "odd\"",
            _ => "curl/8.5.0",
        };
        format!("2026-03-02T10:00:00Z\t192.0.2.1\t/{n}\t200\t500\t{agent}\n")
    };
    let text = "time\tclient_ip\turl\tstatus\tbytes\tuser_agent\n".to_owned()
        + &String::from_iter((0..20).map(row));
    assert_eq!(crate::support::report(&text, &[])["input"]["requests"], 20);
}
