//! Traps and their look-alikes, on generated sites with varied names and sizes.

/// Makes a test of each function that adds a trap of one kind to a site.
macro_rules! forms {
    ($kind:literal: $($part:ident),+) => {
        mod found {
            $(#[test]
            fn $part() {
                crate::traps::assert_kinds(crate::traps::SEEDS, &[super::$part], &[$kind]);
            })+
        }
    };
}

mod by_hits;
mod endless;
mod escapes;
mod facets;
mod harm;
mod look_alikes;
mod parameters;
mod repeating;
mod routes;
mod sessions;
mod shapes;
mod site;

use std::io::Read;
use std::ops::Range;

use serde_json::Value;

use crate::support::shared;
use site::{Part, Site, traps_in};

/// Each way of sizing, and both ways of naming. Widen this when changing a detector.
const SEEDS: Range<u64> = 1..4;

fn text<'a>(finding: &'a Value, field: &str) -> &'a str {
    finding[field].as_str().unwrap()
}

fn kinds(findings: &[Value]) -> Vec<&str> {
    let mut kinds = Vec::from_iter(findings.iter().map(|finding| text(finding, "kind")));
    kinds.sort_unstable();
    kinds
}

fn assert_kinds(seeds: Range<u64>, parts: &[Part], expected: &[&str]) {
    for seed in seeds {
        let findings = Site::with(seed, parts).traps();
        assert_eq!(kinds(&findings), expected, "seed {seed}: {findings:#?}");
    }
}

#[test]
fn look_alikes_together_are_no_trap() {
    assert_kinds(0..2, look_alikes::ALL, &[]);
}

#[test]
fn traps_are_found_among_look_alikes() {
    // Twice each, to be a material share of so large a crawl.
    let traps: [Part; 3] = [
        facets::in_query,
        sessions::new_on_each_request,
        repeating::one_segment,
    ];
    let parts = [look_alikes::ALL, &traps, &traps].concat();
    assert_kinds(
        2..4,
        &parts,
        &["trap.facets", "trap.repeating-path", "trap.session"],
    );
}

#[test]
fn a_finding_says_what_it_costs_and_what_to_paste() {
    let findings = Site::with(0, &[facets::in_query]).traps();
    let finding = &findings[0];
    assert_eq!(
        (text(finding, "id"), text(finding, "severity")),
        ("trap.facets", "low")
    );
    assert!(
        text(finding, "title").contains(" is stuck in filter combinations: "),
        "{finding}"
    );
    assert!(
        text(finding, "fix").contains("\nDisallow: /*?color=\nDisallow: /*&color="),
        "{finding}"
    );
    assert_eq!(finding["examples"].as_array().unwrap().len(), 3);
}

#[test]
fn no_rule_blocks_a_style_sheet() {
    let mut site = Site::with(0, &[facets::in_query]);
    site.get("/theme.css?color=dark");
    let findings = site.traps();
    let fix = text(&findings[0], "fix");
    assert!(
        fix.contains("*?color=") && !fix.contains("Disallow: /*?color="),
        "{fix}"
    );
}

#[test]
fn the_order_of_lines_does_not_matter() {
    let site = Site::with(
        1,
        &[
            facets::in_query,
            sessions::new_on_each_request,
            repeating::one_segment,
        ],
    );
    let reversed = String::from_iter(site.log().lines().rev().flat_map(|line| [line, "\n"]));
    assert_eq!(site.traps(), traps_in(&reversed));
}

#[test]
fn a_trap_found_in_a_sample_is_counted_exactly() {
    let mut site = Site::new(2);
    for item in 0..40_000 {
        site.get(&format!("/product?id={item}"));
    }
    for _ in 0..12_000 {
        let url = format!("/shop?sid={}", site.hex(32));
        site.answer(&url, 200, "shop");
    }
    let findings = site.traps();
    assert_eq!(kinds(&findings), ["trap.session"]);
    assert_eq!(
        (&findings[0]["hits"], text(&findings[0], "severity")),
        (&12_000.into(), "high")
    );
}

#[test]
fn very_long_urls_are_counted_but_not_printed_whole() {
    let mut site = Site::new(0);
    for depth in 0..12 {
        site.get(&"/again".repeat(20_000 + depth));
    }
    let findings = site.traps();
    assert_eq!(findings[0]["hits"], 12);
    assert!(findings[0].to_string().len() < 4_000);
}

#[test]
#[ignore = "reads ../shared"]
fn of_the_real_logs_only_the_shop_has_a_trap() {
    for file in std::fs::read_dir(shared("logs/real")).unwrap() {
        let path = file.unwrap().path();
        let mut log = std::fs::read(&path).unwrap();
        if path.extension().is_some_and(|extension| extension == "gz") {
            let packed = std::mem::take(&mut log);
            flate2::read::MultiGzDecoder::new(&packed[..])
                .read_to_end(&mut log)
                .unwrap();
        }
        let expected: &[&str] = if path.to_string_lossy().contains("zanbil") {
            &["trap.facets"]
        } else {
            &[]
        };
        assert_eq!(
            kinds(&traps_in(&String::from_utf8_lossy(&log))),
            expected,
            "{}",
            path.display()
        );
    }
}
