//! `errors.flapping`.

use super::*;

fn offers(pause: i64, status: impl Fn(i64) -> u16) -> impl Iterator<Item = Line> {
    let hit = move |n: i64| {
        Line::googlebot("/offers/")
            .later(n / 2 * HOUR / 2 + n % 2 * pause)
            .status(status(n))
    };
    crawl(7).chain((0..600).map(hit))
}

#[test]
fn a_page_that_alternates_is_not_called_an_old_address_or_missing() {
    for (status, detail) in [(302, "redirect"), (404, "missing"), (403, "refusal")] {
        let report = Site::of(offers(900, |n| if n % 2 == 0 { status } else { 200 })).report();
        assert_eq!(
            report["findings"].column("id"),
            json!([format!("errors.flapping:{detail}")])
        );
        assert_has(
            &report["findings"][0],
            json!({"hits": 300, "examples": ["/offers/"]}),
        );
    }
}

#[test]
fn a_redirect_back_to_the_same_path_gets_its_own_advice() {
    let report = Site::of(offers(2, |n| if n % 2 == 0 { 302 } else { 200 })).report();
    assert_says(
        &text(report.finding("errors.flapping")),
        &["has not moved", "make it a 301"],
    );
}

#[test]
fn permanent_redirects_from_http_are_neither_flapping_nor_old_addresses() {
    let report = Site::of(offers(2, |n| if n % 2 == 0 { 301 } else { 200 })).report();
    assert_eq!(
        report["findings"].column("kind"),
        json!(["waste.redirects"])
    );
    assert_says(
        &text(&report["findings"][0]),
        &["paths that are also served"],
    );
}

#[test]
fn a_page_that_moved_once_or_answers_each_bot_in_one_way_does_not_flap() {
    let moved = offers(900, |n| if n < 560 { 200 } else { 302 });
    let bingbot = (0..60).map(|n| Line::bingbot("/guides/1").later(n * HOUR).status(302));
    assert_eq!(kinds(moved.chain(bingbot)), json!([]));
}
