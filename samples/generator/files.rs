//! The shop's robots.txt and sitemap.

use super::site::{ORIGIN, Site};

/// Pages that nothing links to yet.
pub const ORPHANS: [&str; 3] = [
    "/guides/repairing-a-jacket",
    "/guides/repairing-a-stove",
    "/guides/repairing-a-tent",
];

pub fn robots() -> String {
    format!(
        "User-agent: *\nDisallow: /cart\nDisallow: /checkout\n\n\
         User-agent: Bytespider\nUser-agent: CCBot\nDisallow: /\n\n\
         Sitemap: {ORIGIN}/sitemap.xml\n"
    )
}

pub fn sitemap() -> String {
    let site = Site::new();
    let forgotten = &site.retired[..2];
    let pages = [&site.categories, &site.products, &site.articles, forgotten].concat();
    let pages = ["/"].into_iter().chain(pages.iter().map(String::as_str));
    let entries: String = pages
        .chain(ORPHANS)
        .map(|page| format!("  <url><loc>{ORIGIN}{page}</loc></url>\n"))
        .collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <urlset xmlns=\"http://www.sitemaps.org/schemas/sitemap/0.9\">\n{entries}</urlset>\n"
    )
}
