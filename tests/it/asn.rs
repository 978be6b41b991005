//! `--asn`: the owners of networks.

use serde_json::{Value, json};

use crate::support::{IMPOSTOR, Line, Sandbox, asn_database, assert_says, gzip, log, mmdb};

const NETWORK: &str = "203.0.113.0/24";

fn owners() -> Vec<u8> {
    asn_database(&[
        (NETWORK, 64496, "Example Hosting"),
        ("2001:db8:9::/48", 64497, "Six <b>\x1b[2J"),
    ])
}

/// A sandbox with `asn.mmdb`, and three impostors in `access.log`. The last has no owner.
fn with_database(database: Vec<u8>) -> Sandbox {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("asn.mmdb", database);
    let impostors = [
        IMPOSTOR,
        IMPOSTOR,
        IMPOSTOR,
        "2001:db8:9::1",
        "2001:db8:9::1",
    ];
    let addresses = impostors.into_iter().chain(["198.51.100.200"]);
    let lines = addresses.map(|address| Line::gptbot("/").address(address));
    sandbox.write("access.log", log(lines.chain([Line::gptbot("/")])));
    sandbox
}

const RUN: [&str; 5] = ["access.log", "--ranges", "ranges", "--asn", "asn.mmdb"];

#[test]
fn impostors_get_their_owners_in_the_report() {
    let sandbox = with_database(owners());
    let report = sandbox.botlog(&RUN).report();
    let impostors = &report["verification"]["impostors"];
    let owner = json!({"asn": 64496, "name": "Example Hosting"});
    assert_eq!(impostors[0]["owner"], owner);
    assert_eq!(impostors[1]["owner"]["asn"], 64497);
    assert_eq!(impostors[2].get("owner"), None);

    let text = sandbox.botlog(&RUN).arg("--full").text();
    let row = "203.0.113.9 GPTBot 3 Example Hosting (AS64496)";
    assert_says(&text, &[row, r"Six <b>\x1b[2J"]);
    let page = sandbox.botlog(&RUN).args(&["--format", "html"]).text();
    assert_says(&page, &["from a network of Example Hosting (AS64496)"]);
    assert!(!page.contains("203.0.113"));
    assert!(
        !sandbox
            .botlog(&RUN[..3])
            .arg("--full")
            .text()
            .contains("Owner")
    );
}

#[test]
fn verify_names_the_owner() {
    let sandbox = with_database(owners());
    let listed = sandbox.botlog(&["verify"]).args(&RUN).text();
    let lines = Vec::from_iter(listed.lines());
    assert!(lines[0].ends_with("; owner: Example Hosting (AS64496)"));
    assert!(lines[1].ends_with(r"; owner: Six <b>\x1b[2J (AS64497)"));
    assert!(!lines[2].contains("owner:"));

    let claim = ["verify", IMPOSTOR, "--as", "GPTBot", "--format", "json"];
    let checked = sandbox.botlog(&claim).args(&RUN[1..]).run().exits(1);
    let checked: Value = serde_json::from_str(&checked.stdout).unwrap();
    assert_eq!(checked["owner"]["name"], "Example Hosting");
}

#[test]
fn each_publishers_layout_is_read() {
    for (kind, record, name) in [
        (
            "DBIP-ASN-Lite (compat=GeoLite2-ASN)",
            json!({"autonomous_system_number": 64500, "autonomous_system_organization": "A"}),
            "A",
        ),
        (
            "ipinfo bundle_location_lite.mmdb",
            json!({"asn": "AS64500", "as_name": "B", "as_domain": "b.example", "country": "X"}),
            "B",
        ),
        (
            "ipinfo generic_asn_free.mmdb",
            json!({"asn": "AS64500", "name": "C", "domain": "c.example"}),
            "C",
        ),
        ("numbers only", json!({"asn": 64500}), ""),
    ] {
        // IPinfo Lite also lists networks that nobody announces.
        let records = [("1.0.0.0/24", json!({"country": "X"})), (NETWORK, record)];
        let report = with_database(mmdb(kind, &records)).botlog(&RUN).report();
        let owner = &report["verification"]["impostors"][0]["owner"];
        assert_eq!(*owner, json!({"asn": 64500, "name": name}), "{kind}");
    }
}

#[test]
fn an_unusable_database_is_refused_before_the_log_is_read() {
    let countries = [(NETWORK, json!({"country": {"iso_code": "NL"}}))];
    let mut damaged = owners();
    let name = damaged.windows(7).position(|it| it == b"Example").unwrap();
    damaged[name] = 0xff;
    for (database, cause) in [
        (Vec::new(), "is not a database in MaxMind's format"),
        (owners()[..200].to_vec(), "or is cut short"),
        (gzip(owners()), "is compressed; unpack it"),
        (damaged, "is damaged"),
        (
            mmdb("GeoLite2-Country", &countries),
            "is a GeoLite2-Country database, which names no network's owner",
        ),
    ] {
        let sandbox = with_database(database);
        sandbox.write("access.log", "not a log\n");
        assert_says(&sandbox.botlog(&RUN).error(), &["asn.mmdb", cause]);
    }
    let missing = ["access.log", "--asn", "gone.mmdb"];
    let error = with_database(owners()).botlog(&missing).error();
    assert_says(&error, &["cannot read gone.mmdb"]);
}

#[test]
fn no_changed_byte_of_a_database_causes_a_panic() {
    let (sandbox, good) = (with_database(Vec::new()), owners());
    let options = botlog::Options::default()
        .offline(true)
        .cache_dir(sandbox.path("cache"))
        .asn(sandbox.path("asn.mmdb"));
    let (address, day) = (IMPOSTOR.parse().unwrap(), "2026-03-02".parse().unwrap());
    let mut refused = 0;
    for at in (0..good.len()).step_by(13) {
        let mut changed = good.clone();
        changed[at] ^= 0x55;
        sandbox.write("asn.mmdb", changed);
        refused += usize::from(botlog::verify(address, "GPTBot", day, &options).is_err());
    }
    assert!(refused > 50, "{refused}");
}

#[test]
fn the_configuration_names_the_database_and_no_output_replaces_it() {
    let sandbox = with_database(owners());
    sandbox.write("etc/botlog.toml", "asn = \"../asn.mmdb\"\n");
    let configured = ["--config", "etc/botlog.toml"];
    let text = sandbox.botlog(&RUN[..3]).args(&configured).text();
    assert_says(&text, &["Example Hosting"]);
    for naming in [&configured, &RUN[3..]] {
        let overwriting = ["access.log", "--format", "json", "-o", "asn.mmdb"];
        let error = sandbox.botlog(&overwriting).args(naming).error();
        assert_says(&error, &["the ASN database, and will not be overwritten"]);
    }
    assert_eq!(std::fs::read(sandbox.path("asn.mmdb")).unwrap(), owners());
}
