//! Clients' ports after IPv6 addresses without brackets.

use serde_json::json;

use super::hits_in;
use super::inferred::TIME;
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
