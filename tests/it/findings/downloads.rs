//! Large files under URLs that defeat caches.

use super::*;

const SIZE: u64 = 80_000_000;

fn kinds_with(download: impl Fn(i64) -> Line) -> Value {
    kinds(crawl(2).chain((0..40).map(|n| download(n).later(n * HOUR))))
}

#[test]
fn a_file_that_only_browsers_download_under_new_urls_is_found() {
    for start in [
        "/files/app.apk?t=17000000",
        "/intro.mp4?17000000",
        "/a.zip?ver=",
    ] {
        let download = |n| person(n, format!("{start}{n}")).bytes(SIZE).later(n * HOUR);
        let report = Site::of(crawl(2).chain((0..40).map(download))).report();
        let expected = json!({"severity": "medium", "hits": 40, "ongoing": true});
        assert_has(report.finding("load.downloads"), expected);
        assert_says(
            &text(report.finding("load.downloads")),
            &["3.2 GB", "40 URLs"],
        );
    }
}

#[test]
fn signed_links_a_steady_version_and_different_files_are_no_waste() {
    let others: [fn(i64) -> Line; 3] = [
        |n| person(n, format!("/book.pdf?t={n}&signature=a{n}")).bytes(SIZE),
        |n| person(n, format!("/app.apk?v={}", n / 20)).bytes(SIZE),
        |n| person(n, format!("/clip.mp4?v={n}")).bytes(SIZE + 1_000_000 * n as u64),
    ];
    for download in others {
        assert_eq!(kinds_with(download), json!([]), "{}", download(1));
    }
}

#[test]
fn a_short_version_busts_crawlers_caches_too_and_browsers_join_that_finding() {
    let download = |n| match n % 2 {
        0 => Line::googlebot(format!("/a.zip?ver={n}")).bytes(SIZE),
        _ => person(n, format!("/a.zip?ver={n}")).bytes(SIZE),
    };
    assert_eq!(kinds_with(download), json!(["waste.downloads"]));
}
