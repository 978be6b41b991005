use super::super::{Cdn, HiddenCause, TrustedProxy};
use super::*;
use crate::model::parse_address;
use Verdict::*;

fn behind_proxy() -> VerifierFixture {
    let mut fixture = VerifierFixture::new();
    fixture.settings.trusted_proxies = vec!["203.0.113.240/28".parse().unwrap()];
    fixture.give(
        "common-crawlers.json",
        &list(None, &["192.0.2.0/27"]),
        TODAY,
    );
    fixture
}

#[test]
fn addresses_are_read_in_every_logged_form() {
    for (text, expected) in [
        ("192.0.2.1", "192.0.2.1"),
        ("192.0.2.1:443", "192.0.2.1"),
        ("192.000.002.001", "192.0.2.1"),
        ("::ffff:192.0.2.1", "192.0.2.1"),
        ("[::ffff:192.0.2.1]:80", "192.0.2.1"),
        ("2001:DB8::5", "2001:db8::5"),
        ("[2001:db8::5]", "2001:db8::5"),
        ("[2001:db8::5]:40000", "2001:db8::5"),
        ("2001:db8::5:40000", "2001:db8::5"),
        ("2001:db8:0:0:0:0:0:5:80", "2001:db8::5"),
        ("::ffff:192.0.2.1:80", "192.0.2.1"),
        ("fe80::1%eth0", "fe80::1"),
        ("[fe80::1%25eth0]:80", "fe80::1"),
    ] {
        assert_eq!(parse_address(text.as_bytes()), Some(ip(expected)), "{text}");
    }
    let junk = "- 192.0.2 192.0.2. 192.0.2.256 192.0.2.1111 192.0.2.1.5 192.0.2.1: 192..2.1 \
                192.0.2.1.example.com [::1 [::1]x unknown é";
    for text in junk.split(' ').chain([""]) {
        assert_eq!(parse_address(text.as_bytes()), None, "{text}");
    }
    assert_eq!(parse_address(b"\xff:\xfe"), None);
}

#[test]
fn the_client_is_the_rightmost_untrusted_hop() {
    let mut verifier = behind_proxy().start().unwrap();
    for (peer, forwarded, client, verdict) in [
        ("203.0.113.241", "192.0.2.1", "192.0.2.1", Verified),
        (
            "203.0.113.241",
            "192.0.2.1, 203.0.113.9",
            "203.0.113.9",
            Spoofed,
        ),
        ("192.0.2.2", "-", "192.0.2.2", Verified),
        ("203.0.113.9", "192.0.2.1", "203.0.113.9", Spoofed),
        ("203.0.113.241", "-", "203.0.113.241", Unverifiable),
        (
            "10.0.0.1",
            "junk, 192.0.2.1,+162.158.0.1,%2010.0.0.2",
            "192.0.2.1",
            Verified,
        ),
        ("10.0.0.1", "10.0.0.3, 10.0.0.2", "10.0.0.3", Unverifiable),
        ("-", "203.0.113.9, 192.0.2.1:5000", "192.0.2.1", Verified),
        ("10.0.0.1", "192.0.2.1, unknown", "-", Unverifiable),
        ("-", "", "-", Unverifiable),
        ("35.191.3.8", "192.0.2.1,34.120.1.9", "192.0.2.1", Verified),
        ("35.191.3.8", "192.0.2.1", "192.0.2.1", Verified),
        (
            "10.0.0.1",
            "192.0.2.1,34.120.1.9, 130.211.0.7",
            "192.0.2.1",
            Verified,
        ),
        (
            "35.191.3.8",
            "192.0.2.1,34.120.1.9, 35.191.3.8",
            "192.0.2.1",
            Verified,
        ),
        (
            "35.191.3.8",
            "192.0.2.1,203.0.113.9,34.120.1.9",
            "203.0.113.9",
            Spoofed,
        ),
        (
            "10.0.0.1",
            "proto=https;For=\"192.0.2.1:80\"",
            "192.0.2.1",
            Verified,
        ),
        (
            "10.0.0.1",
            "for=192.0.2.1, for=203.0.113.9;by=192.0.2.1",
            "203.0.113.9",
            Spoofed,
        ),
        ("10.0.0.1", "for=192.0.2.1, for=_hidden", "-", Unverifiable),
    ] {
        let address = verifier
            .proxies()
            .client(peer.parse().ok(), forwarded.as_bytes());
        assert_eq!(address, client.parse().ok(), "{peer} {forwarded}");
        let claim = Claim {
            address,
            ..claim("google-common", "192.0.2.1")
        };
        assert_eq!(verdicts(&verifier.judge(&[claim])), [verdict]);
    }
}

#[test]
fn hidden_clients_are_never_accused() {
    let fixture = behind_proxy();
    for (address, hidden) in [
        ("127.0.0.1", HiddenCause::Private),
        ("100.64.0.1", HiddenCause::Private),
        ("::ffff:10.0.0.1", HiddenCause::Private),
        ("fd00::1", HiddenCause::Private),
        ("0.1.2.3", HiddenCause::Masked),
        ("::", HiddenCause::Masked),
        ("172.70.1.1", HiddenCause::Edge(Cdn::Cloudflare)),
        ("2606:4700::1", HiddenCause::Edge(Cdn::Cloudflare)),
        ("151.101.1.1", HiddenCause::Edge(Cdn::Fastly)),
        ("130.176.1.1", HiddenCause::Edge(Cdn::CloudFront)),
        ("35.191.3.8", HiddenCause::GoogleBalancer),
        ("203.0.113.255", HiddenCause::TrustedProxy),
    ] {
        let judgement = fixture.judgement(claim("google-common", address));
        assert_eq!(judgement.verdict, Unverifiable);
        assert_eq!(judgement.reason.hidden(), Some(hidden), "{address}");
    }
    let hidden = Some(HiddenCause::ProbableProxy);
    let claim = Claim {
        hidden,
        ..claim("google-common", "203.0.113.9")
    };
    assert_eq!(fixture.judgement(claim).reason.hidden(), hidden);
}

#[test]
fn test_ranges_and_addresses_ending_in_zero_are_public() {
    let verifier = behind_proxy().start().unwrap();
    for address in [
        "192.0.2.0",
        "198.18.0.1",
        "100.128.0.1",
        "203.0.113.239",
        "2001:db8::1",
    ] {
        assert_eq!(verifier.proxies().hides(ip(address)), None, "{address}");
    }
}

#[test]
fn a_cdns_list_adds_to_its_edges() {
    let mut fixture = VerifierFixture::new();
    fixture.give("cdn/cloudflare-ips-v4.txt", "198.51.100.0/24", TODAY);
    let verifier = fixture.start().unwrap();
    for address in ["198.51.100.7", "172.70.1.1"] {
        let hidden = verifier.proxies().hides(ip(address));
        assert_eq!(hidden, Some(HiddenCause::Edge(Cdn::Cloudflare)));
    }
}

#[test]
fn trusted_proxies_are_networks_addresses_or_cdns() {
    for text in [
        "10.0.0.0/8",
        "192.0.2.1",
        "::/0",
        "cloudflare",
        "CloudFront",
    ] {
        assert!(text.parse::<TrustedProxy>().is_ok(), "{text}");
    }
    for text in ["akamai", "192.0.2", "192.0.2.0/33", ""] {
        assert!(text.parse::<TrustedProxy>().is_err(), "{text}");
    }
}

#[test]
fn the_names_in_a_store_are_read_back() {
    let keys =
        "no-address private masked cloudflare fastly cloudfront trusted-proxy probable-proxy";
    for key in keys.split(' ') {
        assert_eq!(HiddenCause::named(key).map(HiddenCause::key), Some(key));
    }
    assert_eq!(HiddenCause::named(""), None);
}
