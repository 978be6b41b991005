//! `botlog verify - --as BOT`, and `verify`'s rows.

use serde_json::{Value, json};

use crate::servers::dns::{DnsServer, Fault};
use crate::support::{Botlog, IMPOSTOR, Line, Report, Sandbox, assert_has, assert_says, gzip, log};

fn check(sandbox: &Sandbox, list: impl Into<Vec<u8>>) -> Botlog<'_> {
    let args = ["verify", "-", "--as", "Googlebot", "--ranges", "ranges"];
    sandbox.botlog(&args).stdin(list)
}

/// The verdict and the address of each line.
fn verdicts(text: &str) -> Vec<String> {
    let first_two = |line: &str| Vec::from_iter(line.split_whitespace().take(2)).join(" ");
    text.lines().map(first_two).collect()
}

#[test]
fn each_line_gets_a_verdict_in_order_and_each_address_one_look_up() {
    let (sandbox, dns) = (Sandbox::with_ranges(), DnsServer::start());
    dns.host("203.0.113.200", "crawl-200.googlebot.com");
    dns.fail("203.0.113.7", Fault::ServFail);
    let expected = [
        "verified 203.0.113.200",
        "spoofed 203.0.113.9",
        "verified 192.0.2.1",
        "unverifiable 10.0.0.1",
        "unchecked 203.0.113.7",
        "spoofed 203.0.113.9",
    ];
    let list = log(expected.map(|line| line.split_once(' ').unwrap().1));
    let output = check(&sandbox, list).resolver(&dns).run().exits(0);
    assert_eq!(verdicts(&output.stdout), expected);
    assert_says(&output.stdout, &["crawl-200.googlebot.com"]);
    assert_says(&output.stderr, &["SERVFAIL"]);
    assert_eq!(
        [IMPOSTOR, "192.0.2.1"].map(|it| dns.queries_for(it)),
        [1, 0]
    );
}

#[test]
fn lists_are_read_as_people_and_programs_write_them() {
    let list = "# Seen today\r\n\r\n192.0.2.1:443\r\n     17 203.0.113.9\r\n[2001:db8:1::5]:80\r\n\
                192.0.2.2/32  # 40 requests\r\n\"192.0.2.3\",12\r\n::ffff:192.0.2.4 192.0.2.5";
    let marked = format!("\u{feff}{list}");
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    let sandbox = Sandbox::with_ranges();
    for bytes in [
        list.into(),
        marked.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        gzip(list),
    ] {
        let rows = check(&sandbox, bytes).json();
        let addresses =
            "192.0.2.1 203.0.113.9 2001:db8:1::5 192.0.2.2 192.0.2.3 192.0.2.4 192.0.2.5";
        assert_eq!(
            rows.column("address"),
            Value::from_iter(addresses.split(' '))
        );
        assert_eq!(rows.column("line"), json!([3, 4, 5, 6, 7, 8, 8]));
    }
}

#[test]
fn a_line_that_is_no_address_is_named_and_costs_no_other() {
    let visitor = Line::browser("/");
    let list = format!("192.0.2.999\n192.0.2.1\n192.0.2.0/24\n42\n{visitor}\n\x1b[2J\n");
    let sandbox = Sandbox::with_ranges();
    let output = check(&sandbox, list).arg("-q").run().exits(2);
    assert_eq!(verdicts(&output.stdout), ["verified 192.0.2.1"]);
    let complaints = [
        "line 1: not an IP address: 192.0.2.999",
        "line 3: a network",
        "line 4: not an IP address: 42",
        "line 5: more than an address (for a log, use --bot",
        r"line 6: not an IP address: \x1b[2J",
    ];
    assert_says(&output.stderr, &complaints);

    let error = check(&sandbox, "junk\n".repeat(5000)).error();
    assert!(error.lines().count() < 110);
    assert_says(&error, &["5,000 lines could not be read"]);
}

#[test]
fn a_long_list_is_not_cut_short_by_the_budget_for_one() {
    let (sandbox, dns) = (Sandbox::with_ranges(), DnsServer::start());
    let addresses = Vec::from_iter((1..=1000).map(|n| format!("2001:db8:2::{n:x}")));
    // These are asked first, and their time-outs outlast the usual budget.
    for address in &addresses[..150] {
        dns.fail(address, Fault::Silence);
    }
    dns.host(&addresses[999], "crawl-last.googlebot.com");
    let resolver = ["--resolver", &dns.address().to_string()];
    let rows = check(&sandbox, log(&addresses)).args(&resolver).json();
    assert_eq!(rows.column("address"), json!(addresses));
    assert_eq!(rows[999]["verdict"], "verified");
    assert!(!rows.to_string().contains("budget"));

    let limited = check(&sandbox, log(&addresses[..3])).args(&resolver);
    let text = limited.args(&["--verify-budget", "0"]).text();
    assert_says(&text, &["unchecked", "the time budget was spent"]);
}

#[test]
fn verdicts_can_be_selected_and_exported() {
    let sandbox = Sandbox::with_ranges();
    let list = log(["192.0.2.1", IMPOSTOR]);
    let fakes = |flags| {
        let botlog = check(&sandbox, list.clone()).args(&["--verdict", "spoofed"]);
        botlog.args(flags).text()
    };
    let row = serde_json::from_str(&fakes(&["--format", "jsonl"])).unwrap();
    let expected =
        json!({"address": IMPOSTOR, "bot": "Googlebot", "verdict": "spoofed", "line": 2});
    assert_has(&row, expected);
    assert_eq!(fakes(&["-o", "fakes.csv"]), "");
    let start = "address,bot,verdict,reason,owner,line\n203.0.113.9,Googlebot,spoofed,not in";
    assert!(sandbox.read("fakes.csv").starts_with(start));

    let one = [
        "verify",
        IMPOSTOR,
        "--as",
        "Googlebot",
        "--ranges",
        "ranges",
    ];
    let csv = sandbox.botlog(&one).args(&["--format", "csv"]).run();
    assert!(csv.exits(1).stdout.starts_with(start));
}

#[test]
fn without_a_bot_standard_input_is_a_log() {
    let sandbox = Sandbox::with_ranges();
    let log = Line::googlebot("/").address(IMPOSTOR).times(3);
    let botlog = sandbox.botlog(&["verify", "-", "--ranges", "ranges", "--format", "csv"]);
    let csv = botlog.stdin(log).text();
    let start = "address,bot,verdict,requests,first,last,reason,owner\n\
                 203.0.113.9,Googlebot,spoofed,3,2026-03-02,2026-03-02,";
    assert!(csv.starts_with(start), "{csv}");
}

#[test]
fn the_dash_may_be_left_out_but_then_the_list_may_not_be_empty() {
    let sandbox = Sandbox::with_ranges();
    let bare = || sandbox.botlog(&["verify", "--as", "Googlebot", "--ranges", "ranges"]);
    let text = bare().stdin("192.0.2.1").text();
    assert_eq!(verdicts(&text), ["verified 192.0.2.1"]);
    assert_says(&bare().error(), &["no address given"]);
    assert_eq!(check(&sandbox, "").json(), json!([]));
}
