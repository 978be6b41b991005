//! `noindex`, `nofollow` and `none`, in a robots meta tag or an `X-Robots-Tag` header.

use crate::report::check::{Directive, DirectiveSource};

/// These have a value after a colon, which may be `none`.
const SETTINGS: [&str; 4] = [
    "max-snippet",
    "max-image-preview",
    "max-video-preview",
    "unavailable_after",
];
/// The meta names of crawlers that do not have `bot` or `spider` in theirs.
const OTHER_NAMES: [&str; 3] = ["yandex", "slurp", "google-extended"];

/// Reads a list such as `googlebot: noindex, nofollow`. A name holds for the rest of the list.
fn parse(list: &str, mut bot: Option<String>, source: DirectiveSource) -> Vec<Directive> {
    let mut directives = Vec::new();
    for mut item in list.to_ascii_lowercase().split([',', ';']) {
        let is_name = |name: &str| !name.contains(' ') && !SETTINGS.contains(&name);
        if let Some((name, rest)) = item.split_once(':').filter(|it| is_name(it.0.trim())) {
            (bot, item) = (
                Some(name.trim().into()).filter(|it| it != "*" && it != "robots"),
                rest,
            );
        }
        let words = item.split(':').next().unwrap_or(item).split_whitespace();
        let rules = words.filter_map(|word| word.parse().ok());
        directives.extend(rules.map(|rule| Directive {
            bot: bot.clone(),
            rule,
            source,
        }));
    }
    directives
}

pub(super) fn of_header(value: &str) -> Vec<Directive> {
    parse(value, None, DirectiveSource::Header)
}

/// `name` is in lower case.
pub(super) fn of_meta(name: &str, content: &str) -> Vec<Directive> {
    let is_bot = name.contains("bot") || name.ends_with("spider") || OTHER_NAMES.contains(&name);
    match name {
        "robots" => parse(content, None, DirectiveSource::Meta),
        _ if is_bot => parse(content, Some(name.into()), DirectiveSource::Meta),
        _ => Vec::new(),
    }
}

/// Whether such a list keeps a page out of Google's index.
pub(crate) fn forbids_indexing(list: &str) -> bool {
    (of_header(list).iter()).any(|it| it.forbids_indexing_by("googlebot"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rule_for_all_or_for_googlebot_forbids_indexing() {
        for list in [
            "noindex",
            "NONE",
            "follow,NoIndex",
            "noindex nofollow",
            "bingbot: nofollow, googlebot: noindex",
            "max-snippet:5, noindex",
        ] {
            assert!(forbids_indexing(list), "{list}");
        }
        for list in [
            "index, nofollow",
            "max-image-preview:none",
            "max-image-preview: none",
            "googlebot: max-image-preview: none",
            "otherbot: nofollow, noindex",
            "unavailable_after: Wed, 03 Dec 2025 13:09:53 GMT",
            "noimageindex",
        ] {
            assert!(!forbids_indexing(list), "{list}");
        }
    }
}
