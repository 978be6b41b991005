//! Signs that a page is not what it should be: an empty shell, a bot challenge or a "not found".

use scraper::node::Element;

use crate::report::check::PageContent;

/// A page with a script needs a browser if it has less text than this;
const EMPTY_CHARS: u64 = 80;
/// than this, with an empty root element;
const ROOT_CHARS: u64 = 600;
/// or than this, with a `noscript` that asks for JavaScript. No challenge has more.
const NOSCRIPT_CHARS: u64 = 1200;
/// Where frameworks mount an app.
const ROOT_IDS: [&str; 10] = [
    "root",
    "app",
    "__next",
    "__nuxt",
    "___gatsby",
    "svelte",
    "q-app",
    "react-root",
    "app-root",
    "ember-app",
];

/// Headers that only a challenge has.
const CHALLENGE_HEADERS: [&str; 4] = [
    "cf-mitigated",
    "x-amzn-waf-action",
    "x-vercel-mitigated",
    "sg-captcha",
];
/// In the source of a challenge. Some vendors' other scripts are on every page, and are not listed.
const CHALLENGE_CODE: [&str; 8] = [
    "_cf_chl_opt",
    "anubis_challenge",
    "geo.captcha-delivery.com",
    "px-captcha",
    "gokuProps",
    "/.well-known/sgcaptcha",
    "sucuri_cloudproxy_js",
    "Incapsula incident ID",
];
const CHALLENGE_TITLES: [&str; 9] = [
    "just a moment",
    "one moment, please",
    "attention required!",
    "making sure you're not a bot",
    "ddos-guard",
    "vercel security checkpoint",
    "pardon our interruption",
    "client challenge",
    "bot verification",
];
const CHALLENGE_WORDS: [&str; 5] = [
    "checking your browser",
    "verify you are human",
    "verify that you are human",
    "verifying you are human",
    "enable javascript and cookies to continue",
];

const NOT_FOUND_WORDS: [&str; 22] = [
    "not found",
    "t be found",
    "does not exist",
    "doesn't exist",
    "no longer available",
    "no longer exists",
    "nothing found",
    "no results",
    "no products found",
    "error 404",
    "404 error",
    "nicht gefunden",
    "introuvable",
    "non trouvée",
    "no encontrad",
    "no se ha encontrado",
    "non trovat",
    "não encontrad",
    "niet gevonden",
    "nie znaleziono",
    "не найден",
    "見つかりません",
];
/// An article about missing pages has a longer heading, one that starts so, or more text than menus make.
const NOT_FOUND_HEADING_WORDS: usize = 10;
const ARTICLE_WORDS: [&str; 6] = ["how", "why", "what", "fix", "fixing", "guide"];
const NOT_FOUND_CHARS: u64 = 3000;
/// In a page this short, the words count anywhere.
const BARE_CHARS: u64 = 300;

#[derive(Default)]
pub(super) struct ScriptSigns {
    pub has_script: bool,
    asks_for_javascript: bool,
    /// Whether a `noscript` holds the page's text, which a crawler without a browser then reads.
    has_fallback: bool,
    pub has_empty_root: bool,
}

impl ScriptSigns {
    /// `markup` is the content of a `noscript`, which the parser leaves as text.
    pub fn add_noscript(&mut self, markup: &str) {
        self.asks_for_javascript |= markup.to_lowercase().contains("javascript");
        let texts = markup
            .split('<')
            .map(|piece| piece.split_once('>').map_or(piece, |it| it.1));
        let chars = texts
            .flat_map(str::split_whitespace)
            .map(|word| word.chars().count() + 1);
        self.has_fallback |=
            !markup.contains("<style") && chars.sum::<usize>() as u64 >= NOSCRIPT_CHARS;
    }

    pub fn needs_browser(&self, text_chars: u64) -> bool {
        self.has_script
            && !self.has_fallback
            && (text_chars < EMPTY_CHARS
                || (text_chars < NOSCRIPT_CHARS && self.asks_for_javascript)
                || (text_chars < ROOT_CHARS && self.has_empty_root))
    }
}

pub(super) fn is_root(element: &Element) -> bool {
    element.name() == "app-root" || element.attr("id").is_some_and(|id| ROOT_IDS.contains(&id))
}

/// Whether a `script` of this type is run, as data and templates are not.
pub(super) fn is_program(kind: &str) -> bool {
    kind.is_empty() || kind.ends_with("script") || kind == "module"
}

pub(crate) fn has_challenge_header(headers: &[(String, String)]) -> bool {
    headers
        .iter()
        .any(|(name, _)| CHALLENGE_HEADERS.contains(&name.as_str()))
}

pub(crate) fn is_challenge(content: &PageContent, source: &[u8]) -> bool {
    let lower = |text: &Option<String>| {
        text.as_deref()
            .unwrap_or_default()
            .to_lowercase()
            .replace('’', "'")
    };
    let has_code = |code: &&str| memchr::memmem::find(source, code.as_bytes()).is_some();
    content.text_chars < Some(NOSCRIPT_CHARS) && {
        let (title, text) = (lower(&content.title), lower(&content.text));
        CHALLENGE_CODE.iter().any(has_code)
            || CHALLENGE_TITLES.iter().any(|it| title.starts_with(it))
            || CHALLENGE_WORDS
                .iter()
                .any(|it| text.contains(it) || title.contains(it))
    }
}

pub(super) fn says_not_found(content: &PageContent, text: &str, text_chars: u64) -> bool {
    let says_so = |text: &str| {
        let text = text.to_lowercase().replace('’', "'");
        text.trim() == "404" || NOT_FOUND_WORDS.iter().any(|it| text.contains(it))
    };
    let title = content.title.iter().flat_map(|it| {
        it.split(['|', '–', '—', '·'])
            .flat_map(|it| it.split(" - "))
    });
    let mut headings = title.chain(
        content
            .headings
            .iter()
            .filter(|it| it.level == 1)
            .map(|it| &*it.text),
    );
    match text_chars {
        ..BARE_CHARS if says_so(text) => true,
        ..NOT_FOUND_CHARS => {
            let is_article = |heading: &str| {
                let mut words = heading.split_whitespace();
                words.clone().count() > NOT_FOUND_HEADING_WORDS
                    || words.next().is_some_and(|first| {
                        ARTICLE_WORDS
                            .iter()
                            .any(|it| first.eq_ignore_ascii_case(it))
                    })
            };
            headings.any(|it| says_so(it) && !is_article(it))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_whose_text_is_in_noscript_needs_no_browser() {
        let needs_browser = |markup: &str| {
            let mut signs = ScriptSigns {
                has_script: true,
                ..ScriptSigns::default()
            };
            signs.add_noscript(markup);
            signs.needs_browser(0)
        };
        assert!(needs_browser(
            &"<img src='https://tracker.example/pixel'>Enable JavaScript".repeat(40)
        ));
        assert!(!needs_browser(
            &"<p>A sentence of the article.</p>".repeat(60)
        ));
    }
}
