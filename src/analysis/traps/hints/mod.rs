//! What the names and values of parameters suggest. Sites name things as they like, so a hint may
//! tip a decision that structure leaves open but never makes one alone.

mod words;

use std::sync::LazyLock;

use super::{SampleEntry, UrlParameter};
use crate::model::url::{self, Url, is_language, is_number};
use crate::util::counting::share_of;
use words::{ACTION_PHRASES, NAMES, PREFIXES, PRESENTATION_WORDS, ROUTERS, SEARCH_PAGES};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::analysis) enum ParameterRole {
    /// Does something, such as adding to a cart.
    Action,
    Date,
    Filter,
    /// Says which item or page is meant.
    Identity,
    Language,
    Page,
    /// Sort order, layout or page size.
    Presentation,
    /// Holds the URL to go back to.
    Return,
    /// A version of a file, a commit or a wiki page.
    Revision,
    Search,
    Session,
    /// Part of a signed or expiring link.
    Signature,
    Tracking,
}

/// No site offers more orders or layouts.
pub(in crate::analysis) const MAX_PRESENTATIONS: usize = 16;

/// Answers of this size or more are files, whatever their URLs look like.
const FILE_SIZE: u64 = 1_000_000;

static ROLES: LazyLock<foldhash::HashMap<&str, ParameterRole>> = LazyLock::new(|| {
    NAMES
        .iter()
        .flat_map(|&(role, names)| names.split(' ').map(move |name| (name, role)))
        .collect()
});

/// Spells a name as the lists in [`words`] do.
fn normalise_name(name: &str) -> String {
    let mut name = url::decode(name).to_lowercase();
    name.truncate(name.find('[').unwrap_or(name.len()));
    name.retain(|letter| !matches!(letter, '-' | '_' | '/'));
    name
}

fn is_among(names: &str, name: &str) -> bool {
    let name = normalise_name(name);
    (names.as_bytes().split(|byte| *byte == b' ')).any(|known| known == name.as_bytes())
}

pub(in crate::analysis) fn is_action_phrase(name: &str) -> bool {
    /// Longer texts are slugs, which may mention anything.
    const MAX_BYTES: usize = 32;
    static EACH: LazyLock<Vec<&str>> = LazyLock::new(|| ACTION_PHRASES.split(' ').collect());
    let name = normalise_name(name);
    name.len() <= MAX_BYTES
        && EACH
            .iter()
            .any(|phrase| name.starts_with(phrase) || name.ends_with(phrase))
}

/// Whether the key is one such as `action` or `view`, whose value may choose a page.
pub(in crate::analysis) fn is_router(name: &str) -> bool {
    is_among(ROUTERS, name)
}

pub(in crate::analysis) fn is_search_page(name: &str) -> bool {
    is_among(SEARCH_PAGES, name)
}

/// Whether a pagination key counts items rather than pages.
pub(in crate::analysis) fn is_offset(name: &str) -> bool {
    is_among("start offset skip limitstart", name)
}

/// Whether the key is surely for tracking. `ref` and `source` have other uses too.
pub(in crate::analysis) fn is_campaign(name: &str) -> bool {
    let is_googles = name.starts_with("gad_") || matches!(name, "gbraid" | "wbraid");
    let name = normalise_name(name);
    is_googles
        || name.starts_with("utm")
        || name.starts_with("mtm")
        || name.ends_with("clid")
        || name == "srsltid"
}

pub(in crate::analysis) fn role_of_name(name: &str) -> Option<ParameterRole> {
    let name = normalise_name(name);
    let by_prefix = || {
        PREFIXES
            .iter()
            .find(|(_, prefix)| name.starts_with(prefix))
            .map(|&(role, _)| role)
    };
    let by_stem = || {
        name.contains("sess")
            .then_some(ParameterRole::Session)
            .filter(|_| !name.contains("assess") && !name.contains("ccess"))
    };
    ROLES
        .get(name.as_str())
        .copied()
        .or_else(by_prefix)
        .or_else(by_stem)
        .or_else(|| is_action_phrase(&name).then_some(ParameterRole::Action))
}

/// What a key's name and values suggest together.
pub(in crate::analysis) fn role_of(key: &UrlParameter<'_>) -> Option<ParameterRole> {
    match role_of_name(key.name) {
        // `page=contact` is no page number.
        Some(ParameterRole::Page) if !key.mostly(|it| it.is_empty() || is_number(it)) => {
            role_of_values(key).or(Some(ParameterRole::Identity))
        }
        None if key.is_numeric() => role_of_page_word(key.name).or_else(|| role_of_values(key)),
        role => role.or_else(|| role_of_values(key)),
    }
}

/// The role of a number whose name has "page" in it, as `itemsperpage` and `currentpage` do.
fn role_of_page_word(name: &str) -> Option<ParameterRole> {
    let name = normalise_name(name);
    name.contains("page").then(|| {
        if name.ends_with("id") {
            ParameterRole::Identity
        } else if name.contains("perpage") || name.contains("size") {
            ParameterRole::Presentation
        } else {
            ParameterRole::Page
        }
    })
}

pub(in crate::analysis) fn role_of_values(key: &UrlParameter<'_>) -> Option<ParameterRole> {
    /// Sort orders are often named after fields, so only some of a key's values are known words.
    const MIN_KNOWN_SHARE: f64 = 0.4;
    if key.mostly(is_language) {
        Some(ParameterRole::Language)
    } else if key.mostly(is_date) {
        Some(ParameterRole::Date)
    } else if key.mostly(is_link) {
        Some(ParameterRole::Return)
    } else {
        let has_known_words =
            || share_of(key.values.keys(), |value| is_presentation(value)) >= MIN_KNOWN_SHARE;
        (key.values.len() <= MAX_PRESENTATIONS && (has_known_words() || are_page_sizes(key)))
            .then_some(ParameterRole::Presentation)
    }
}

/// Whether the values are round numbers, each well above the last, such as 12, 24 and 48. Offsets
/// and shoe sizes lie closer together.
fn are_page_sizes(key: &UrlParameter<'_>) -> bool {
    const ROUND: [u32; 19] = [
        10, 12, 15, 16, 20, 24, 25, 30, 32, 36, 40, 48, 50, 60, 64, 72, 96, 100, 200,
    ];
    let size = |value: &&str| value.parse().ok().filter(|size| ROUND.contains(size));
    let sizes: Option<Vec<u32>> = key.values.keys().map(size).collect();
    let mut sizes = sizes.unwrap_or_default();
    sizes.sort_unstable();
    sizes.len() >= 3 && sizes.windows(2).all(|pair| pair[1] * 3 >= pair[0] * 4)
}

fn is_presentation(value: &str) -> bool {
    let mut words = value.split(|c: char| !c.is_ascii_alphabetic());
    words.any(|word| {
        PRESENTATION_WORDS
            .split(' ')
            .any(|known| known.eq_ignore_ascii_case(word))
    })
}

pub(in crate::analysis) fn is_colour(value: &str) -> bool {
    const COLOURS: &str = "black white grey gray red green blue yellow brown pink purple orange beige navy \
        schwarz weiss rot gruen blau gelb noir blanc rouge vert bleu negro blanco rojo verde azul";
    COLOURS.split(' ').any(|colour| colour == value)
}

/// Accepts `2026-03` and `2026-03-02`, but not a range such as `1000-2000`.
fn is_date(value: &str) -> bool {
    let mut parts = value.split('-');
    let mut next_has = |length| {
        parts
            .next()
            .is_some_and(|part| part.len() == length && is_number(part))
    };
    next_has(4) && next_has(2)
}

/// Whether the value is seconds or milliseconds since 1970, from 2001 to 2065.
pub(in crate::analysis) fn is_unix_time(value: &str) -> bool {
    matches!(value.len(), 10 | 13) && is_number(value) && value.starts_with(['1', '2'])
}

/// Whether letters and digits alternate at random. Slugs and UUIDs have hyphens, and product codes
/// change from letters to digits only once.
pub(in crate::analysis) fn looks_random(value: &str) -> bool {
    let changes = value
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    !value.contains('-') && changes.count() >= 2
}

/// Whether a program made the value up, as a hash, a random id or Base64. Nobody types those.
pub(in crate::analysis) fn is_opaque(value: &str) -> bool {
    const MIN_BYTES: usize = 6;
    let value = url::decode(value);
    let bytes = value.as_bytes();
    let humps = bytes
        .windows(2)
        .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_one_run = bytes.len() >= MIN_BYTES && bytes.iter().all(u8::is_ascii_alphanumeric);
    url::is_token(&value.replace('/', "_"))
        || (is_one_run && (looks_random(&value) || humps.count() >= 2))
}

/// Whether a value is a Unix time, with or without a fraction.
pub(in crate::analysis) fn is_precise_time(value: &str) -> bool {
    value.split('.').next().is_some_and(is_unix_time)
}

/// Values are free text, such as search terms, if this share of them is several words.
pub(in crate::analysis) const TYPED_SHARE: f64 = 0.3;

/// Whether an escaped value has a space in it.
pub(in crate::analysis) fn has_spaces(value: &str) -> bool {
    value.contains('+') || value.contains("%20")
}

/// Whether a value is several words, without the capital of a title or a name.
pub(in crate::analysis) fn is_typed(value: &str) -> bool {
    has_spaces(value) && !value.starts_with(|c: char| c.is_ascii_uppercase())
}

/// Whether the value is a path or a whole URL, escaped or not.
pub(in crate::analysis) fn is_link(value: &str) -> bool {
    ["/", "%2F", "%25", "http:", "https:", "http%", "https%"]
        .iter()
        .any(|start| value.starts_with(start))
}

/// Whether the path is that of a program, which names no listing by itself.
pub(in crate::analysis) fn names_no_listing(path: &str) -> bool {
    path == "/"
        || Url::new(path)
            .extension()
            .is_some_and(|it| !it.starts_with("htm"))
}

pub(in crate::analysis) fn is_page(url: Url<'_>) -> bool {
    url.is_document() || !(url.is_asset() || url.is_download())
}

/// Whether the entry is a download or a signed link.
pub(in crate::analysis) fn is_file(entry: &SampleEntry) -> bool {
    let signs = |(key, _): (&str, &str)| role_of_name(key) == Some(ParameterRole::Signature);
    let url = entry.url();
    entry.size >= Some(FILE_SIZE) || url.path.contains("download") || url.parameters().any(signs)
}
