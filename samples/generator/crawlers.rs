//! What the bots do in a day.

use super::clients::{self, Client};
use super::site::{ASSETS, FACETS};
use super::traffic::{DAY, HOUR, MACHINES, MINUTE, PEOPLE, Traffic, Visit};

/// Filter URLs that GPTBot fetches each day, once it has found the filters in the second week.
const TRAPPED: [u32; 14] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 70, 210, 300, 330, 350];
const PROBES: [&str; 6] = [
    "/.env",
    "/.git/config",
    "/wp-login.php",
    "/xmlrpc.php",
    "/phpinfo.php",
    "/actuator/health",
];

pub fn crawl(traffic: &mut Traffic, day: u32) {
    for (client, pages, stale_percent) in [
        (&clients::GOOGLEBOT_SMARTPHONE, 48, 24),
        (&clients::GOOGLEBOT_DESKTOP, 16, 24),
        (&clients::BINGBOT, 40, 6),
        (&clients::APPLEBOT, 8, 0),
        (&clients::GPTBOT, 20, 0),
        (&clients::OAI_SEARCHBOT, 9, 0),
        (&clients::CLAUDEBOT, 24, 0),
        (&clients::SEMRUSHBOT, 14, 10),
    ] {
        fetch(traffic, client, day, "/robots.txt");
        follow_links(traffic, client, day, pages, stale_percent);
    }
    follow_links(traffic, &clients::BYTESPIDER, day, 22, 0);
    google_extras(traffic, day);
    filter_combinations(traffic, day);
    impostors(traffic, day);
    for _ in 0..traffic.about(5) {
        let (time, page) = (traffic.moment(day, &PEOPLE), traffic.page());
        let visit = traffic.arrive(&clients::CHATGPT_USER, time);
        traffic.get(&visit, page, "-");
    }
    for hour in 0..24 {
        let visit = traffic.arrive(&clients::MONITOR, day * DAY + hour * HOUR + 30 * MINUTE);
        traffic.get(&visit, "/", "-");
    }
    if day % 3 == 1 {
        let mut visit = arrive(traffic, &clients::SCANNER, day);
        for probe in PROBES {
            traffic.get(&visit, probe, "-");
            visit.time += 1;
        }
    }
}

fn arrive(traffic: &mut Traffic, client: &'static Client, day: u32) -> Visit {
    let time = traffic.moment(day, &MACHINES);
    traffic.arrive(client, time)
}

fn fetch(traffic: &mut Traffic, client: &'static Client, day: u32, target: &str) {
    let mut visit = arrive(traffic, client, day);
    if traffic.get(&visit, target, "-") == 301
        && let Some(page) = traffic.site.redirect(target)
    {
        visit.time += 2;
        traffic.get(&visit, page, "-");
    }
}

/// Crawlers that have known the site for long also return to pages that have gone or moved.
fn follow_links(
    traffic: &mut Traffic,
    client: &'static Client,
    day: u32,
    pages: u32,
    stale_percent: u32,
) {
    let site = traffic.site;
    for _ in 0..traffic.about(pages) {
        let target = if !traffic.chance(stale_percent) {
            traffic.page()
        } else if traffic.chance(65) {
            traffic.popular(&site.retired).as_str()
        } else {
            traffic.any(&site.moved).as_str()
        };
        fetch(traffic, client, day, target);
    }
}

fn google_extras(traffic: &mut Traffic, day: u32) {
    let site = traffic.site;
    fetch(traffic, &clients::GOOGLEBOT_DESKTOP, day, "/sitemap.xml");
    for asset in ASSETS {
        fetch(traffic, &clients::GOOGLEBOT_SMARTPHONE, day, asset);
    }
    for _ in 0..traffic.about(14) {
        let image = traffic.popular(&site.images);
        fetch(traffic, &clients::GOOGLEBOT_IMAGE, day, image);
    }
    // A nightly pass over prices and stock, which runs into the outage.
    let mut visit = traffic.arrive(&clients::GOOGLEBOT_SMARTPHONE, day * DAY + 2 * HOUR);
    for _ in 0..48 {
        visit.time += traffic.about(90);
        let product = traffic.popular(&site.products);
        traffic.get(&visit, product, "-");
    }
}

fn filter_combinations(traffic: &mut Traffic, day: u32) {
    let site = traffic.site;
    let mut visit = arrive(traffic, &clients::GPTBOT, day);
    for count in 0..TRAPPED[day as usize] {
        if count % 35 == 0 {
            visit = arrive(traffic, &clients::GPTBOT, day);
        }
        // Links append a filter to those already chosen, so every order occurs.
        let mut unused = FACETS.to_vec();
        let filters = (0..traffic.number(2..6)).map(|_| {
            let (name, values) = unused.remove(traffic.number(0..unused.len() as u32) as usize);
            format!("{name}={}", traffic.any(values))
        });
        let query = Vec::from_iter(filters).join("&");
        let category = traffic.popular(&site.categories);
        visit.time += traffic.number(1..6);
        traffic.get(&visit, &format!("{category}?{query}"), "-");
    }
}

/// Price scrapers that borrow a crawler's name.
fn impostors(traffic: &mut Traffic, day: u32) {
    let site = traffic.site;
    for (client, pages) in [(&clients::FAKE_GOOGLEBOT, 13), (&clients::FAKE_GPTBOT, 4)] {
        let mut visit = arrive(traffic, client, day);
        for _ in 0..traffic.about(pages) {
            visit.time += traffic.number(1..4);
            let product = traffic.any(&site.products);
            traffic.get(&visit, product, "-");
        }
    }
}
