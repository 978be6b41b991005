//! What people do in a day.

use super::clients::BROWSERS;
use super::site::{ASSETS, ORIGIN};
use super::traffic::{PEOPLE, Traffic};

pub fn visit(traffic: &mut Traffic, day: u32) {
    let weekend = day % 7 >= 5;
    for _ in 0..traffic.about(if weekend { 40 } else { 30 }) {
        browse(traffic, day);
    }
}

/// The first page of a visit, and its referrer.
fn landing(traffic: &mut Traffic) -> (String, &'static str) {
    let (site, page) = (traffic.site, traffic.page());
    match traffic.number(0..100) {
        0..7 => (
            traffic.popular(&site.retired).clone(),
            "https://www.google.com/",
        ),
        7..52 => (page.into(), "https://www.google.com/"),
        52..60 => (page.into(), "https://www.bing.com/"),
        60..66 => (
            format!("{page}?utm_source=chatgpt.com"),
            "https://chatgpt.com/",
        ),
        // The apps send no referrer.
        66..69 => (format!("{page}?utm_source=chatgpt.com"), "-"),
        69..73 => (page.into(), "https://www.perplexity.ai/"),
        73..85 => (page.into(), "-"),
        _ => ("/".into(), "-"),
    }
}

fn browse(traffic: &mut Traffic, day: u32) {
    let (client, time) = (traffic.any(BROWSERS), traffic.moment(day, &PEOPLE));
    let mut visit = traffic.arrive(client, time);
    let (mut page, source) = landing(traffic);
    let mut referrer = source.to_owned();
    for step in 0..*traffic.popular(&[1, 2, 3, 5]) {
        if traffic.get(&visit, &page, &referrer) != 200 {
            return;
        }
        referrer = format!("{ORIGIN}{page}");
        let uncached = ASSETS.into_iter().filter(|_| step == 0);
        for asset in uncached.chain(traffic.site.image(&page)) {
            traffic.get(&visit, asset, &referrer);
        }
        visit.time += traffic.number(8..120);
        page = traffic.page().into();
    }
}
