//! Values that can be read in two ways: a port after IPv6, a host before a path, and a word after one.

use serde_json::json;

use super::inferred::TIME;
use super::{hits_in, notes_on};
use crate::support::{GOOGLEBOT, Report, log};

/// A combined log's peer and its chain, a key, and a field of an inferred layout.
const LAYOUTS: [fn(&str) -> String; 4] = [
    |it| format!(r#"{it} - - [{TIME}] "GET / HTTP/1.1" 200 9 "-" "{GOOGLEBOT}""#),
    |it| format!(r#"10.0.0.1 - - [{TIME}] "GET / HTTP/1.1" 200 9 "-" "{GOOGLEBOT}" "{it}""#),
    |it| {
        json!({"time": TIME, "client": it, "url": "/", "status": 200, "ua": GOOGLEBOT}).to_string()
    },
    |it| format!("{TIME}|{it}|GET / HTTP/1.1|200|9|{GOOGLEBOT}"),
];

#[track_caller]
fn assert_read_as(logged: [&str; 3], addresses: [&str; 3]) {
    for line in LAYOUTS {
        let text = log(logged.map(line));
        assert_eq!(
            hits_in(&text, &[]).column("address"),
            json!(addresses),
            "{text}"
        );
    }
}

#[test]
fn four_digits_are_a_port_where_the_other_addresses_have_one() {
    let clients = ["192.0.2.1", "2001:db8::1", "2001:db8::2"];
    assert_read_as(
        ["192.0.2.1:50123", "2001:db8::1:2345", "2001:db8::2:50123"],
        clients,
    );
}

#[test]
fn four_digits_are_a_part_of_the_address_where_the_others_show_no_such_port() {
    let clients = ["192.0.2.1", "2001:db8::1:2345", "2001:db8::2"];
    assert_read_as(clients, clients);
    assert_read_as(
        ["192.0.2.1:50123", "2001:db8::1:2345", "2001:db8::2"],
        clients,
    );
    assert_read_as(
        ["192.0.2.1:50123", "2001:db8::1:2345", "[2001:db8::2]:50123"],
        clients,
    );
}

#[test]
fn one_ipv6_address_without_a_port_outweighs_many_of_ipv4_with_one() {
    let clients = [
        vec!["192.0.2.1:50123"; 30],
        vec!["2001:db8::a1", "2001:db8::7:2345"],
    ]
    .concat();
    let text = log(clients.into_iter().map(LAYOUTS[0]));
    assert_eq!(hits_in(text, &[])[31]["address"], "2001:db8::7:2345");
}

#[test]
fn a_request_line_may_have_a_host_before_its_path_unless_the_server_refused_it() {
    let layouts: [fn(String, u16) -> String; 4] = [
        |it, status| format!(r#"192.0.2.1 - - [{TIME}] "{it}" {status} 9 "-" "{GOOGLEBOT}""#),
        |it, status| {
            format!(
                r#"192.0.2.1:50123 [02/Mar/2026:10:00:00.000] www app/a 0/0/1/2/3 {status} 9 - - ---- 1/1/0/0/0 0/0 {{{GOOGLEBOT}}} "{it}""#
            )
        },
        |it, status| {
            json!({"time": TIME, "request": it, "status": status, "ua": GOOGLEBOT}).to_string()
        },
        |it, status| format!("{TIME}|192.0.2.1|{it}|{status}|9|{GOOGLEBOT}"),
    ];
    let requests = [
        ("/a", 200),
        ("example.com/", 200),
        ("example.com/b?c=http://d/", 200),
        ("203.0.113.5/e", 404),
        ("example.com/admin", 400),
        ("index.php/admin", 404),
    ];
    for line in layouts {
        let text = log(requests.map(|(it, status)| line(format!("GET {it} HTTP/1.1"), status)));
        let hits = hits_in(&text, &[]);
        assert_eq!(
            hits.column("host"),
            json!([
                null,
                "example.com",
                "example.com",
                "203.0.113.5",
                null,
                null
            ]),
            "{text}"
        );
        assert_eq!(
            hits.column("url"),
            json!(["/a", "/", "/b?c=http://d/", "/e", null, null])
        );
        assert!(!notes_on(&text, &[]).contains("no path"), "{text}");
    }
}

#[test]
fn bare_words_after_a_path_are_its_query_if_some_values_there_have_a_key() {
    let queries = ["rsd", "-", "p=", "-", "rsd", "-"];
    let line = |query| format!("{TIME}|192.0.2.1|GET|/a.php|{query}|200|9|{GOOGLEBOT}");
    let urls = hits_in(log(queries.map(line)), &[]).column("url");
    assert_eq!(
        [&urls[0], &urls[1], &urls[2]],
        ["/a.php?rsd", "/a.php", "/a.php?p="]
    );
}
