//! Pagination that never ends, and other spaces without limit.

use super::site::{Part, Site, traps_in};
use super::{assert_kinds, text};
use crate::support::{Line, log};

/// Sizes follow content on these, under English and under made-up names.
const SIZED: [u64; 2] = [0, 3];

fn assert_sized(parts: &[Part], expected: &[&str]) {
    SIZED
        .into_iter()
        .for_each(|seed| assert_kinds(seed..seed + 1, parts, expected));
}

fn series(site: &mut Site, real: usize, served: usize, spell: impl Fn(usize) -> String) {
    for number in 1..=served {
        let url = spell(number);
        site.answer(&url, 200, if number <= real { &url } else { "empty" });
    }
}

fn page_key(site: &mut Site) {
    let key = site.name("page");
    series(site, 12, 300, |number| format!("/blog?{key}={number}"));
    series(site, 300, 300, |number| format!("/honest?{key}={number}"));
}

fn offset_key(site: &mut Site) {
    let key = site.name("start");
    series(site, 5, 300, |number| {
        format!("/forum?{key}={}", number * 20)
    });
}

fn page_folder(site: &mut Site) {
    let folder = site.name("page");
    series(site, 40, 300, |number| format!("/news/{folder}/{number}/"));
}

fn many_short_series(site: &mut Site) {
    let key = site.name("page");
    for tag in site.words(20) {
        series(site, 3, 20, |number| format!("/tag/{tag}?{key}={number}"));
    }
}

#[test]
fn pages_past_the_end_are_found() {
    for part in [page_key, offset_key, page_folder, many_short_series] {
        assert_sized(&[part], &["trap.pagination"]);
    }
}

#[test]
fn two_causes_have_two_ids_and_no_disallow() {
    let findings = Site::with(0, &[page_key, offset_key]).traps();
    let found = Vec::from_iter(
        findings
            .iter()
            .map(|finding| (text(finding, "id"), finding["hits"].as_u64())),
    );
    assert_eq!(
        found,
        [
            ("trap.pagination:forum.start", Some(295)),
            ("trap.pagination:blog.page", Some(288))
        ]
    );
    assert!(
        findings
            .iter()
            .all(|finding| !text(finding, "fix").contains("Disallow:"))
    );
}

#[test]
fn absurd_page_numbers_need_no_sizes() {
    let absurd: Part = |site| site.crawl(|site| format!("/blog?page={}", site.number(1..=900_000)));
    assert_kinds(1..3, &[absurd], &["trap.pagination"]);
}

fn junk(site: &mut Site, count: usize, spell: impl Fn(&mut Site) -> String) {
    for _ in 0..count {
        let url = spell(site);
        site.answer(&url, 200, "one page");
    }
}

fn junk_values(site: &mut Site) {
    let key = site.word();
    site.answer("/landing", 200, "one page");
    junk(site, 1_200, |site| {
        format!("/landing?{key}={}", site.hex(10))
    });
}

fn junk_keys(site: &mut Site) {
    junk(site, 300, |site| {
        format!("/?{}={}", site.word(), site.word())
    });
}

fn maze(site: &mut Site) {
    junk(site, 1_200, |site| {
        let depth = site.number(1..=5);
        format!("/maze/{}", site.words(depth).join("/"))
    });
}

mod unbounded {
    use super::{junk_keys, junk_values, maze};

    forms!("trap.unbounded": junk_values, junk_keys, maze);
}

#[test]
fn ids_are_no_junk_even_with_pages_of_one_size() {
    let items: Part = |site| {
        let id = site.name("id");
        junk(site, 400, |site| {
            format!("/product.php?{id}={}", site.number(1..=90_000))
        });
        junk(site, 400, |site| format!("/?p={}", site.number(1..=90_000)));
        junk(site, 400, |site| {
            format!("/item/{}", site.number(1..=90_000))
        });
    };
    assert_sized(&[items], &[]);
}

/// Googlebot gets each URL once with its size, on a site whose other pages vary.
fn traps_among(pages: impl Iterator<Item = (String, usize)>) -> Vec<serde_json::Value> {
    let others = (0..40).map(|n| (format!("/about/{}", n / 2), 5_000 + n / 2 * 3_000));
    let line = |(url, size): (String, usize)| Line::googlebot(url).bytes(size as u64);
    traps_in(&log(others.chain(pages).map(line)))
}

#[test]
fn real_pages_that_a_heavy_template_makes_alike_are_no_trap() {
    let mut site = Site::new(0);
    let chapters = site.words(5);
    let mut urls = Vec::new();
    for _ in 0..300 {
        let folders = site.some(&chapters, 1..=3).join("/");
        urls.push(format!("/docs/{folders}/{}", site.word()));
        urls.push(format!("/places/{}", site.slug()));
        urls.push(format!("/show.php?name={}", site.slug()));
    }
    let pages = urls
        .into_iter()
        .map(|url| (url, site.number(90_000..=93_000)));
    assert_eq!(traps_among(pages), [] as [serde_json::Value; 0]);
}

#[test]
fn old_pages_of_a_listing_are_empty_only_if_much_smaller() {
    let traps = |late: usize| {
        let size = |page: usize| {
            if page <= 40 {
                30_000
            } else {
                late + page * 37 % 1_500
            }
        };
        traps_among((1..=300).map(|page| (format!("/blog?page={page}"), size(page))))
    };
    assert_eq!([traps(24_000).len(), traps(12_000).len()], [0, 1]);
}
