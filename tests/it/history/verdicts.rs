//! Verdicts in a store.

use serde_json::{Value, json};

use super::{ingest, stored};
use crate::servers::dns::{DnsServer, Fault};
use crate::support::{IMPOSTOR, Line, Sandbox, ip_list, log, verdicts};

const PROXY: &str = "203.0.113.200";

fn googlebot(sandbox: &Sandbox) -> Value {
    verdicts(&stored(sandbox), "Googlebot")
}

#[test]
fn a_verdict_outlives_its_evidence() {
    let sandbox = Sandbox::with_ranges();
    sandbox.write(
        "access.log",
        log([Line::googlebot("/"), Line::googlebot("/").address(IMPOSTOR)]),
    );
    ingest(&sandbox, &["access.log", "--ranges", "ranges"]);
    assert_eq!(googlebot(&sandbox), json!({"verified": 1, "spoofed": 1}));

    sandbox.write(
        "ranges/common-crawlers.json",
        ip_list("2026-01-01", &["198.51.100.0/24"]),
    );
    assert_eq!(
        ingest(&sandbox, &["--reverify", "--ranges", "ranges"])["revised"],
        0
    );
    assert_eq!(googlebot(&sandbox), json!({"verified": 1, "spoofed": 1}));
}

#[test]
fn unchecked_claims_are_tried_again_by_the_next_ingest() {
    let (sandbox, dns) = (Sandbox::new(), DnsServer::start());
    sandbox.write("access.log", Line::googlebot("/").recent().times(2));
    let run = || {
        let botlog = sandbox.botlog(&["ingest", "access.log", "--store", "store"]);
        botlog.resolver(&dns).text();
        googlebot(&sandbox)
    };
    dns.fail_unknown(Fault::ServFail);
    assert_eq!(run(), json!({"unchecked": 2}));
    dns.clear()
        .host("192.0.2.1", "crawl-192-0-2-1.googlebot.com");
    assert_eq!(run(), json!({"verified": 2}));
}

#[test]
fn reverify_mends_a_forgotten_proxy_and_never_forgets_one() {
    let sandbox = Sandbox::with_ranges();
    let proxied = Line::googlebot("/").address(PROXY);
    let lines = ["192.0.2.1", IMPOSTOR].map(|client| proxied.clone().forwarded(client));
    sandbox.write("access.log", log(lines) + &log([proxied.forwarded("-")]));
    ingest(&sandbox, &["access.log", "--ranges", "ranges"]);
    assert_eq!(googlebot(&sandbox), json!({"spoofed": 3}));

    let mended = json!({"verified": 1, "spoofed": 1, "unverifiable": 1});
    let reverify = ["--reverify", "--ranges", "ranges", "--trusted-proxy", PROXY];
    assert_eq!(ingest(&sandbox, &reverify)["revised"], 3);
    assert_eq!(googlebot(&sandbox), mended);
    assert_eq!(ingest(&sandbox, &reverify[..3])["revised"], 0);
    assert_eq!(googlebot(&sandbox), mended);
}

#[test]
fn reverify_does_not_accuse_a_second_proxy() {
    let sandbox = Sandbox::with_ranges();
    let lines = [Line::googlebot("/"), Line::gptbot("/")];
    sandbox.write(
        "access.log",
        log(lines.map(|line| line.address(PROXY).forwarded(IMPOSTOR))),
    );
    ingest(&sandbox, &["access.log", "--ranges", "ranges"]);
    ingest(
        &sandbox,
        &["--reverify", "--ranges", "ranges", "--trusted-proxy", PROXY],
    );
    assert_eq!(googlebot(&sandbox), json!({"unverifiable": 1}));
}
