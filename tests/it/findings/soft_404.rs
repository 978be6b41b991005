//! `errors.soft-404`.

use super::*;

fn products(bytes: impl Fn(u64) -> u64) -> impl Iterator<Item = Line> {
    let hit = move |n: u64| {
        Line::googlebot(format!("/product/{n}"))
            .bytes(bytes(n))
            .later(600 * n as i64)
    };
    crawl(3).chain((0..400).map(hit))
}

#[test]
fn pages_of_one_or_two_small_sizes_are_found_among_real_ones() {
    let bytes = |n: u64| match n % 4 {
        0 => 1_800 + n % 9,
        1 => 2_700,
        _ => 25_000 + 53 * n,
    };
    let report = Site::of(products(bytes)).report();
    assert_eq!(
        report["findings"].column("id"),
        json!(["errors.soft-404:/product/_"])
    );
    assert_has(
        &report["findings"][0],
        json!({"severity": "medium", "hits": 200}),
    );
    assert_says(
        &text(&report["findings"][0]),
        &["200 URLs of /product/*", "2.7 kB or 1.8 kB"],
    );
}

#[test]
fn a_whole_pattern_may_be_empty() {
    assert_eq!(kinds(products(|_| 900)), json!(["errors.soft-404"]));
    assert_eq!(
        kinds(products(|n| 2_200 + n % 2 * 60)),
        json!(["errors.soft-404"])
    );
}

#[test]
fn thin_pages_short_listings_and_endpoints_are_not_empty_pages() {
    let cases: [fn(u64) -> u64; 3] = [
        |n| 3_000 + 7 * n,
        |n| if n % 2 == 0 { 6_000 } else { 6_500 + 9 * n },
        |_| 43,
    ];
    for bytes in cases {
        assert_eq!(kinds(products(bytes)), json!([]));
    }
}

#[test]
fn the_shell_of_a_single_page_app_is_not_an_empty_page() {
    let home = Line::googlebot("/").bytes(1_900);
    assert_eq!(kinds(products(|_| 1_900).chain([home])), json!([]));
}

#[test]
fn copies_of_a_small_sites_listing_are_no_missing_pages_and_no_alarm() {
    let copy = |n: i64| {
        let (sort, view) = (["new", "old", "top", "az"], ["grid", "list", "wide"]);
        let (sort, view) = (sort[n as usize / 29 % 4], view[n as usize / 116 % 3]);
        let tag = char::from(b'a' + (n % 26) as u8);
        let url = format!("/blog?tag=t{tag}&sort={sort}&view={view}");
        Line::googlebot(url).bytes(9_000).later(n * HOUR)
    };
    let report = Site::of(crawl(30).chain((0..700).map(copy))).report();
    assert_eq!(report["findings"].column("severity"), json!(["low"]));
}
