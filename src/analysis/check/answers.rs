//! What one checked page's answer shows: a move, another canonical URL, or a missing page.

use crate::model::url::{decode_punctuation, without_www};
use crate::report::check::CheckedPage;
use crate::site::fetch::{path_of, web_url};

fn path_in(url: &str) -> Option<String> {
    web_url(url).map(|it| path_of(&it))
}

/// Whether it redirects to another path. A step from HTTP to HTTPS leads to the same page.
pub(crate) fn has_moved(page: &CheckedPage) -> bool {
    !page.redirects.is_empty() && path_in(page.final_url()) != path_in(&page.url)
}

/// Whether its canonical URL is another page's. A copy of a site may name the site itself.
pub(crate) fn is_canonicalised(page: &CheckedPage) -> bool {
    const COPIES: [&str; 7] = [
        "localhost",
        "staging",
        "stage",
        "dev",
        "test",
        "preview",
        "beta",
    ];
    let canonical = page
        .content
        .canonical
        .as_deref()
        .filter(|_| page.content.has_valid_canonical);
    let Some((canonical, own)) = canonical.and_then(web_url).zip(web_url(page.final_url())) else {
        return false;
    };
    let [path, own_path] = [&canonical, &own].map(|url| {
        let path = decode_punctuation(&path_of(url)).into_owned();
        // Servers give a file under several spellings.
        match page.saved_from {
            Some(_) => path
                .trim_end_matches("index.html")
                .trim_end_matches(".html")
                .trim_end_matches('/')
                .into(),
            None => path,
        }
    });
    let [host, own_host] = [&canonical, &own].map(|url| url.domain().map(without_www));
    let is_copy = own_host.is_none_or(|it| {
        it.split(['.', '-'])
            .next()
            .is_some_and(|it| COPIES.contains(&it))
    });
    path != own_path || (host != own_host && !is_copy)
}

/// Whether a page that works is empty, says that it was not found, or is the one that any URL gets. The
/// start page is no such page, although sites often give it to missing URLs.
pub(in crate::analysis) fn is_soft_404(page: &CheckedPage, made_up: Option<&CheckedPage>) -> bool {
    let is_like = |other: &CheckedPage| {
        other.works()
            && !has_moved(other)
            && (&other.content.title, &other.content.text)
                == (&page.content.title, &page.content.text)
    };
    // A static site's own page for missing URLs.
    let is_error_file =
        page.status.is_none() && page.url.split(['/', '\\', '.']).any(|it| it == "404");
    (page.content.says_not_found == Some(true) && !is_error_file)
        || (page.status == Some(200) && page.bytes == Some(0))
        || (made_up.is_some_and(is_like)
            && page.content.needs_browser == Some(false)
            && path_in(&page.url).as_deref() != Some("/"))
}

/// `/a → 302 /b → 302 /a`.
pub(crate) fn chain(page: &CheckedPage) -> String {
    let origin = web_url(&page.url)
        .map(|it| it.origin().ascii_serialization())
        .unwrap_or_default();
    let short = |url: &'_ str| {
        url.strip_prefix(&origin)
            .filter(|it| it.starts_with('/'))
            .unwrap_or(url)
            .to_owned()
    };
    let hops = page
        .redirects
        .iter()
        .map(|it| format!(" → {} {}", it.status, short(&it.to)));
    short(&page.url) + &String::from_iter(hops)
}
