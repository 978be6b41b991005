//! Fuzzes the parsers of IP lists and addresses.

use std::net::IpAddr;

use super::super::list_formats::{ListFormat, parse};
use super::super::networks::{NetworkList, NetworkSet};
use super::VerifierFixture;
use crate::fuzz;
use crate::model::parse_address;

#[test]
fn ip_lists() {
    use ListFormat::*;
    let dated = r#"{"creationTime":"2026-03-02T23:00:00-05:00","prefixes":["192.0.2.0/27","192.0.2.8/29"]}"#;
    let seeds = super::list_formats::published().map(|(_, text)| text);
    fuzz::run(500, seeds.chain([dated]), |text| {
        let list_formats = [Json, Text, Page, Locations, Cloudfront, Sail];
        let lists = Vec::from_iter(
            list_formats
                .iter()
                .filter_map(|shape| parse(text, *shape).ok()),
        );
        for networks in lists.iter().map(|list| &list.networks) {
            let saved = String::from(networks.clone());
            assert_eq!(NetworkList::try_from(saved).as_ref(), Ok(networks));
            let set = NetworkSet::new(&networks.0);
            for address in networks.0.iter().map(|network| network.ip().to_canonical()) {
                let is_listed = networks.0.iter().any(|network| network.contains(address));
                assert_eq!(set.contains(address), is_listed, "{address}");
            }
        }
        !lists.is_empty()
    });
}

#[test]
fn addresses() {
    let seeds = [
        "192.0.2.1",
        "192.000.002.001:80",
        "[2001:db8::1%eth0]:443",
        "::ffff:192.0.2.1",
    ];
    fuzz::run(5000, seeds, |text| {
        let address = parse_address(text);
        if let Ok(standard) = String::from_utf8_lossy(text).parse::<IpAddr>() {
            assert_eq!(address, Some(standard.to_canonical()));
        }
        address.is_some()
    });
}

/// Whatever a visitor puts before the hop that the proxy adds, that hop is the client.
#[test]
fn forwarding_chains() {
    let verifier = VerifierFixture::new().start().unwrap();
    let client_of = |peer: &str, chain: &[u8]| verifier.proxies().client_of(peer.as_bytes(), chain);
    let seeds = [
        "192.0.2.1, 10.0.0.2,+162.158.0.1",
        "192.0.2.1,34.120.1.9, 35.191.3.8",
        r#"for="[2001:db8::1]:80";proto=https, for=2001:db8::5:40000"#,
    ];
    fuzz::run(3000, seeds, |text| {
        for (peer, added) in [
            ("10.0.0.1", ", 203.0.113.9"),
            ("35.191.3.8", ",203.0.113.9,34.120.1.9"),
        ] {
            let chain = [text, added.as_bytes()].concat();
            assert_eq!(client_of(peer, &chain), "203.0.113.9".parse().ok());
        }
        client_of("10.0.0.1", text).is_some()
    });
}
