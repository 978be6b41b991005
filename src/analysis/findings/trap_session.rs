//! Session ids in URLs, which give every page a new address on each visit.

use constcat::concat;
use foldhash::HashSet;

use super::{Check, Detector};
use crate::analysis::traps::hints::{self, is_page};
use crate::analysis::traps::{
    BasePages, HostSample, MANY_PAGES, MIN_PARAMETER_URLS, MinTrapSize, ParameterRole,
    ProtectedUrls, SHARE_OF_CRAWL, SampleEntry, TRAP_SEVERITY, TrapCandidate, TrapDescription,
    TrapDetector, TrapSearch, UrlParameter, disallow,
};
use crate::model::Status;
use crate::model::url::{Url, is_number, is_token};
use crate::report::FindingKind;
use crate::util::counting::{by_frequency, count_each, group_by_key, share, share_of};
use crate::util::words;

pub(super) static CHECK: Check = Check {
    kind: FindingKind {
        name: "trap.session",
        summary: "Session ids in URLs",
        when: concat!(
            "URLs carry 3 or more random ids, in a parameter that is named like a session or on pages that exist under other ids or none. ",
            SHARE_OF_CRAWL
        ),
        severity: TRAP_SEVERITY,
        why: "Every new session gives every page a new URL, so crawlers fetch the same site again and again.",
        fix: "Keep the session in a cookie, and 301 these URLs to the clean ones.",
        misses: Some("Short ids under an unknown name."),
    },
    detector: Detector::Trap(TrapDetector {
        search: TrapSearch::ByUrl(detect),
        title: "is stuck in session ids",
        is_live: Status::is_success,
        min_size: MinTrapSize::ShareOfCrawl,
    }),
    #[cfg(test)]
    example,
};

/// A bot may keep one session for many pages, but one or two values are a constant.
const MIN_IDS: usize = 3;
/// With no other evidence, it takes this many pages with this many ids each.
const VERY_MANY_PAGES: usize = 20;
const IDS_PER_PAGE: f64 = 3.0;
/// The share of the pages that must have been fetched without an id too, for that to be evidence.
const BARE_SHARE: f64 = 0.25;
/// Sessions are private, so URLs that several crawlers know are more likely items.
const SHARED_URLS: f64 = 0.5;
const SHA1_DIGITS: usize = 40;

fn detect(sample: &HostSample<'_>) -> Vec<TrapCandidate> {
    let in_keys = sample.keys.iter().filter_map(|key| in_query(sample, key));
    let mut candidates = sample.first_places(in_keys);
    candidates.extend(in_path(sample));
    candidates.extend(as_segment(sample));
    candidates
}

/// A key that is named as a session's may have shorter ids, or ids of digits or letters alone.
fn is_id(value: &str, named: bool) -> bool {
    let plain = || value.bytes().all(|b| b.is_ascii_alphanumeric());
    let mixed = || value.bytes().any(|b| b.is_ascii_digit()) && !is_number(value);
    match value.len() {
        ..8 => false,
        8..12 => named && plain() && mixed(),
        12..16 => plain() && (named || mixed()),
        _ => (named && plain()) || is_token(value),
    }
}

fn in_query(sample: &HostSample<'_>, key: &UrlParameter<'_>) -> Option<TrapCandidate> {
    let named = key.hint == Some(ParameterRole::Session);
    // Forums call their session `s`, which elsewhere is a search.
    if key.uses.len() < MIN_PARAMETER_URLS
        || !matches!(
            key.hint,
            None | Some(ParameterRole::Session | ParameterRole::Search)
        )
    {
        return None;
    }
    let uses: Vec<(&str, &SampleEntry)> = key
        .uses
        .iter()
        .copied()
        .filter(|(value, _)| is_id(value, named))
        .collect();
    let ids = count_each(uses.iter().map(|&(id, _)| id)).len();
    if uses.len() < MIN_PARAMETER_URLS
        || ids < MIN_IDS
        || (!named && uses.len() * 2 < key.uses.len())
    {
        return None;
    }
    let pages = BasePages::without(key.name, uses.iter().map(|&(_, entry)| entry));
    let same_content = pages.same_content(sample);
    let is_session = if named {
        // `sid` on a single script whose answers differ in size is a story's id.
        pages.0.len() >= MANY_PAGES || same_content != Some(false)
    } else {
        same_content != Some(false)
            && !is_file_or_item(&uses)
            && spreads_like_a_session(sample, &pages, ids, same_content)
    };
    if !is_session {
        return None;
    }
    let name = key.name.to_owned();
    let rule = move |url: Url<'_>| {
        url.query.contains(&name)
            && url
                .parameters()
                .any(|(key, value)| key == name && is_id(value, named))
            && is_page(url)
    };
    let paths = uses.iter().map(|(_, entry)| entry.url().path);
    let choices = ["/", disallow::common_folder(paths.clone())]
        .map(|folder| disallow::for_key(folder, key.name));
    let description = TrapDescription {
        pattern: format!("{}?{}=*", disallow::covering_pattern(paths), key.name),
        evidence: evidence(&format!("The parameter {}", words::shorten(key.name, 40))),
        disallow: ProtectedUrls::of(sample, &rule).first_safe(choices),
        parameters: vec![key.name.into()],
    };
    Some(TrapCandidate::new(description, rule))
}

fn evidence(location: &str) -> String {
    format!("{location} holds a random id, so the same pages keep getting new URLs.")
}

/// Signed downloads, commits and items with random ids have tokens too.
fn is_file_or_item(uses: &[(&str, &SampleEntry)]) -> bool {
    let is_file = |entry: &SampleEntry| {
        hints::is_file(entry)
            || entry
                .url()
                .parameters()
                .any(|(_, value)| hints::is_unix_time(value))
    };
    share_of(uses, |&(id, entry)| {
        id.len() == SHA1_DIGITS || is_file(entry)
    }) >= 0.5
        || share_of(uses, |(_, entry)| entry.bots > 1) >= SHARED_URLS
}

fn spreads_like_a_session(
    sample: &HostSample<'_>,
    pages: &BasePages<'_>,
    ids: usize,
    same_content: Option<bool>,
) -> bool {
    let fetched_bare = pages.bare_share(sample) >= BARE_SHARE;
    let pages = &pages.0;
    let urls: usize = pages.iter().map(|(_, entries)| entries.len()).sum();
    if pages.len() < MANY_PAGES {
        // A listing and its items can share a script, so only sizes show that these URLs are one
        // page.
        let fetched_once = share_of(pages.iter().flat_map(|(_, entries)| entries), |entry| {
            entry.hits == 1
        });
        return fetched_bare && same_content == Some(true) && fetched_once >= 0.9;
    }
    let ids_per_page = share(urls, pages.len());
    let pages_per_id = share(urls, ids);
    fetched_bare
        || same_content == Some(true)
        || (pages.len() >= VERY_MANY_PAGES && ids_per_page.max(pages_per_id) >= IDS_PER_PAGE)
}

/// Returns the text that introduces a session id in a path: `;jsessionid=` or the like, or
/// ASP.NET's `(S(`.
fn marker(path: &str) -> Option<&str> {
    let at = memchr::memchr2(b';', b'(', path.as_bytes())?;
    if let Some((_, rest)) = path.split_once("(S(") {
        return rest
            .split_once(')')
            .filter(|(id, _)| is_id(id, true))
            .map(|_| "(S(");
    }
    path[at..]
        .match_indices(';')
        .take(4)
        .find_map(|(offset, _)| {
            let rest = &path[at + offset..];
            let (name, value) = rest.split_once('=')?;
            let value = value.split([';', '/']).next()?;
            // Servlet containers append the name of the node.
            let id = value.split(['.', '!', ':']).next()?;
            (is_token(value)
                || is_id(
                    id,
                    hints::role_of_name(&name[1..]) == Some(ParameterRole::Session),
                ))
            .then(|| &rest[..=name.len()])
        })
}

fn in_path(sample: &HostSample<'_>) -> Option<TrapCandidate> {
    let marked: Vec<(&str, &str)> = sample
        .pages()
        .filter_map(|entry| Some((marker(entry.url().path)?, entry.url().path)))
        .collect();
    let is_session = |(marker, paths): &(&str, Vec<&str>)| {
        let pages: HashSet<_> = paths.iter().map(|path| path.split(marker).next()).collect();
        let named = *marker == "(S("
            || hints::role_of_name(marker.trim_matches([';', '='])) == Some(ParameterRole::Session);
        paths.len() >= MIN_PARAMETER_URLS
            && (named || (pages.len() >= MANY_PAGES && pages.len() * 2 <= paths.len()))
    };
    let sessions: Vec<_> = group_by_key(marked)
        .into_iter()
        .filter(is_session)
        .collect();
    let main = *by_frequency(
        sessions
            .iter()
            .flat_map(|(marker, paths)| paths.iter().map(move |_| *marker)),
    )
    .first()?;
    let markers: Vec<String> = sessions.iter().map(|&(marker, _)| marker.into()).collect();
    let literal = |marker: &&String| *marker == "(S(" || disallow::is_literal(&marker[1..]);
    let patterns: Vec<String> = markers
        .iter()
        .filter(literal)
        .map(|marker| format!("/*{marker}"))
        .collect();
    let is_marked = move |url: Url<'_>| {
        marker(url.path).is_some_and(|marker| markers.iter().any(|known| known == marker))
    };
    let description = TrapDescription {
        pattern: format!("/*{main}*"),
        evidence: evidence(&format!("The path, after {},", words::shorten(main, 40))),
        disallow: ProtectedUrls::of(sample, &is_marked).first_safe([patterns]),
        parameters: Vec::new(),
    };
    Some(TrapCandidate::new(description, move |url| {
        is_marked(url) && is_page(url)
    }))
}

/// Splits a path around its first segment that is a random id.
fn around_id(path: &str) -> Option<(&str, &str, &str)> {
    let mut start = 0;
    path.split('/').find_map(|segment| {
        let (before, after) = (&path[..start], &path[start + segment.len()..]);
        start += segment.len() + 1;
        (is_token(segment) && !segment.contains('.')).then_some((before, segment, after))
    })
}

/// Finds ids that are a whole path segment, as in `/9f2c…/about`. Items have such ids too, so the
/// rest of the path must be a page by itself.
fn as_segment(sample: &HostSample<'_>) -> Option<TrapCandidate> {
    let split = sample.pages().filter_map(|entry| {
        let (before, id, after) = around_id(entry.url().path)?;
        let rest = after.strip_prefix('/').unwrap_or(after);
        let whole = if after.is_empty() {
            before.trim_end_matches('/').into()
        } else {
            format!("{before}{rest}")
        };
        // The id may come with a folder of its own, as in `/s/9f2c…/about`.
        let page = if sample.served(&whole).is_none()
            && !rest.is_empty()
            && sample.served(after).is_some()
        {
            after.into()
        } else {
            whole
        };
        Some((entry.url().parent_section(), (page, id, entry)))
    });
    let is_session = |uses: &[(String, &str, &SampleEntry)]| {
        let ids = Vec::from_iter(uses.iter().map(|&(_, id, entry)| (id, entry)));
        let pages = BasePages(group_by_key(
            uses.iter().map(|(page, _, entry)| (page.clone(), *entry)),
        ));
        pages.0.len() >= MANY_PAGES
            && count_each(ids.iter().map(|&(id, _)| id)).len() >= MIN_IDS
            && share(uses.len(), pages.0.len()) >= IDS_PER_PAGE
            && pages.bare_share(sample) >= BARE_SHARE
            && !is_file_or_item(&ids)
            && pages.same_content(sample).unwrap_or(
                // Without sizes, an id at the end of the path may be an item below a listing,
                // unless it recurs.
                share_of(&ids, |(id, entry)| {
                    entry.url().path.trim_end_matches('/').ends_with(id)
                }) < 0.5
                    || share(uses.len(), count_each(ids.iter().map(|&(id, _)| id)).len())
                        >= IDS_PER_PAGE,
            )
    };
    let sessions = group_by_key(split)
        .into_iter()
        .filter(|(_, uses)| is_session(uses));
    let sections: Vec<String> = sessions.map(|(section, _)| section.into()).collect();
    let description = TrapDescription {
        pattern: format!("{}*", sections.first()?),
        evidence: evidence("A segment of the path"),
        disallow: Vec::new(),
        parameters: Vec::new(),
    };
    Some(TrapCandidate::new(description, move |url| {
        around_id(url.path).is_some()
            && sections
                .iter()
                .any(|section| section == url.parent_section())
            && is_page(url)
    }))
}

#[cfg(test)]
fn example() -> super::example::Example {
    use super::example::Line;
    use crate::analysis::traps::example::{random_id, trap_example};

    let url = |n| format!("/page/{}?PHPSESSID={}", n % 10, random_id(n, 32));
    trap_example((0..60).map(url).map(Line::googlebot))
}
