//! A made-up shop and a fortnight of its traffic.
//!
//! `site` is what the shop serves, `clients` who asks, and `crawlers` and `visitors` what they
//! ask for. `files` are its robots.txt and sitemap, and `exports` what an SEO would bring.

pub mod clients;
mod crawlers;
pub mod exports;
pub mod files;
pub mod site;
pub mod traffic;
mod visitors;

use site::Site;
use traffic::{Request, Traffic};

const SEED: u64 = 20_260_928;

/// Every request, in the order of the log.
pub fn requests() -> Vec<Request> {
    let site = Site::new();
    let mut traffic = Traffic::new(&site, SEED);
    for day in 0..traffic::DAYS {
        crawlers::crawl(&mut traffic, day);
        visitors::visit(&mut traffic, day);
    }
    traffic.into_requests()
}

pub fn log(requests: &[Request]) -> String {
    requests
        .iter()
        .map(|request| format!("{request}\n"))
        .collect()
}
