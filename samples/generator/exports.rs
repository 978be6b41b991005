//! What a site crawler and Search Console would export for the shop.

use std::collections::BTreeMap;

use super::site::{ASSETS, ORIGIN, Site};
use super::traffic::Request;

/// Crawlers and visitors still come to these, but the site has stopped linking to them.
pub const UNLINKED: [&str; 2] = ["/guides/cleaning-a-stove", "/guides/cleaning-a-lantern"];
/// Marked noindex by mistake.
pub const HIDDEN: &str = "/shop/tents";
const PARTS: [&str; 10] = [
    "buckle", "burner", "guyline", "insole", "lace", "mantle", "peg", "pole", "strap", "zip",
];

/// Pages at the end of a long list, which no search crawler has reached.
pub fn buried() -> Vec<String> {
    let sizes = |part| ["s", "m", "l", "xl"].map(|size| format!("/spares/{part}-{size}"));
    PARTS.into_iter().flat_map(sizes).collect()
}

/// The main columns of Screaming Frog's `internal_all.csv`.
pub fn crawl() -> String {
    let site = Site::new();
    let mut rows = String::from(
        "Address,Content Type,Status Code,Indexability,Indexability Status,Meta Robots 1,\
         Canonical Link Element 1,Word Count,Crawl Depth,Folder Depth,Inlinks,Redirect URL,Crawl Timestamp\n",
    );
    let mut add = |path: &str, kind: &str, depth: usize, inlinks: usize| {
        let (url, target) = (format!("{ORIGIN}{path}"), site.redirect(path));
        let canonical = if kind == "text/html" && target.is_none() {
            &url
        } else {
            ""
        };
        let indexing = match target {
            Some(_) => "301,Non-Indexable,Redirected,",
            None if path == HIDDEN => "200,Non-Indexable,noindex,noindex",
            None => "200,Indexable,,",
        };
        let words = if canonical.is_empty() {
            0
        } else {
            120 + 17 * path.len()
        };
        let (folders, target) = (
            path.matches('/').count() - 1,
            target.map(|it| format!("{ORIGIN}{it}")).unwrap_or_default(),
        );
        rows += &format!(
            "{url},{kind},{indexing},{canonical},{words},{depth},{folders},{inlinks},{target},2026-10-12 09:30:00\n"
        );
    };
    add("/", "text/html", 0, 180);
    site.categories
        .iter()
        .for_each(|it| add(it, "text/html", 1, 180));
    for article in site
        .articles
        .iter()
        .filter(|it| !UNLINKED.contains(&it.as_str()))
    {
        let is_guide = article.starts_with("/guides/");
        add(
            article,
            "text/html",
            1 + usize::from(is_guide),
            if is_guide { 21 } else { 180 },
        );
    }
    for (rank, product) in site.products.iter().enumerate() {
        add(product, "text/html", 2 + rank / 60, 12 - rank / 12);
    }
    site.moved.iter().for_each(|it| add(it, "text/html", 3, 1));
    buried().iter().for_each(|it| add(it, "text/html", 5, 1));
    add(ASSETS[0], "text/css", 1, 180);
    add(ASSETS[1], "text/javascript", 1, 180);
    rows
}

/// `Pages.csv` of the performance report, with a click for each of the log's visits from Google.
pub fn search_console(requests: &[Request]) -> String {
    let mut clicks = BTreeMap::<&str, usize>::new();
    for request in requests
        .iter()
        .filter(|it| it.referrer == "https://www.google.com/")
    {
        *clicks.entry(&request.target).or_default() += 1;
    }
    let mut pages = Vec::from_iter(clicks);
    pages.sort_by_key(|(_, clicks)| std::cmp::Reverse(*clicks));
    let row = |(path, clicks): (&str, usize)| {
        let impressions = clicks * (9 + path.len());
        let (ratio, position) = (
            100.0 * clicks as f64 / impressions as f64,
            1.0 + path.len() as f64 / 4.0,
        );
        format!("{ORIGIN}{path},{clicks},{impressions},{ratio:.2}%,{position:.2}\n")
    };
    "Top pages,Clicks,Impressions,CTR,Position\n".to_owned()
        + &String::from_iter(pages.into_iter().map(row))
}
