//! Generalising URLs: the section and the template that a path belongs to.

use super::{Pieces, Url, decode};

/// Two letters each, with one space between them.
const LANGUAGES: &str = "af am ar az be bg bn bs ca cs cy da de el en eo es et eu fa fi fr ga gl gu he hi hr hu \
    hy id is it ja ka kk km kn ko lt lv mk ml mn mr ms mt nb ne nl nn no pa pl pt ro ru si sk sl sq sr \
    sv sw ta te th tl tr uk ur uz vi zh";

pub(crate) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())
}

/// Whether text is a language tag, such as `fr`, `pt-BR` or `zh_Hans`.
pub(crate) fn is_language(text: &str) -> bool {
    let Some((language, rest)) = text.as_bytes().split_first_chunk::<2>() else {
        return false;
    };
    let has_region = match rest {
        [b'-' | b'_', region @ ..] => {
            matches!(region.len(), 2 | 4) && region.iter().all(u8::is_ascii_alphabetic)
        }
        _ => false,
    };
    (rest.is_empty() || has_region)
        && (LANGUAGES.as_bytes().chunks(3)).any(|known| known[..2].eq_ignore_ascii_case(language))
}

/// Whether text is long and looks random, like a hash or a session id. Slugs and numbers do not.
pub(crate) fn is_token(text: &str) -> bool {
    let allowed = |b: u8| b.is_ascii_alphanumeric() || b"-_.=!,".contains(&b);
    if text.len() < 16 || !text.bytes().all(allowed) {
        return false;
    }
    let class = |b: u8| (b.is_ascii_digit(), b.is_ascii_uppercase());
    let changes = |run: &str| {
        run.as_bytes()
            .windows(2)
            .filter(|pair| class(pair[0]) != class(pair[1]))
            .count()
    };
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric());
    // Random text switches between digits and letter cases every few characters; words do not.
    let changes: usize = runs.map(changes).sum();
    let hex = text.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-');
    changes * 5 >= text.len() || (hex && changes >= 2)
}

/// Whether a path segment names one item among many rather than a fixed part of the site.
pub(crate) fn is_variable(segment: &str) -> bool {
    let (mut digits, mut escapes, mut hyphens) = (0_usize, 0, 0);
    for byte in segment.bytes() {
        digits += usize::from(byte.is_ascii_digit());
        escapes += usize::from(byte == b'%');
        hyphens += usize::from(byte == b'-');
    }
    (digits > 0 && digits == segment.len())
        || digits.saturating_sub(2 * escapes) >= 3
        || segment.len() - 2 * escapes.min(segment.len() / 3) > 32
        || hyphens >= 3
}

impl<'a> Url<'a> {
    /// The top folder, after any language folder: `/shop/`, `/fr/blog/`, or `/` for top-level
    /// pages. `/*/` stands for folders that are ids or dates.
    pub fn section(self) -> &'a str {
        self.top_folder(true)
    }

    /// Like [`Self::section`], but a folder's own page counts under the folder above. That keeps
    /// together the pages of a site that ends every URL in a slash: `/shoes/`, `/boots/`.
    pub fn parent_section(self) -> &'a str {
        self.top_folder(false)
    }

    fn top_folder(self, includes_own_page: bool) -> &'a str {
        let path = self.bare_path();
        let mut end = 1;
        while let Some((folder, rest)) = path.get(end..).map(|rest| super::split_at(rest, b'/')) {
            // A slug with a final slash is a page, and no folder.
            let is_own_page = || includes_own_page && path.ends_with('/') && !is_variable(folder);
            if folder.is_empty() || (rest.is_empty() && !is_own_page()) {
                break;
            }
            if is_variable(folder) {
                return if end == 1 { "/*/" } else { &path[..end] };
            }
            let language = end == 1 && is_language(folder);
            end += folder.len() + 1;
            if !language {
                break;
            }
        }
        path.get(..end).unwrap_or("/")
    }

    /// A pattern for this path and its siblings: `/product/*`, `/blog/*/*/*`, `/index.php`.
    pub fn template(self) -> String {
        const DEEPEST: usize = 5;
        let section = self.section();
        let path = self.bare_path();
        let fixed = if section == "/*/" { "/" } else { section };
        let rest = path.get(fixed.len()..).unwrap_or("");
        if rest.is_empty() || (section == "/" && !is_variable(rest)) {
            return path.into();
        }
        let depth = Pieces::<b'/', b'/'>(rest).take(DEEPEST).count().max(1);
        let mut template = String::with_capacity(fixed.len() + 24);
        template.extend([fixed, &"*/*/*/*/*"[..2 * depth - 1]]);
        if let Some(extension) = self.extension() {
            template.extend([".", extension]);
        }
        template
    }

    /// Its path, unless that has something that may be a person's own.
    pub fn impersonal_path(self) -> Option<&'a str> {
        self.segments().all(is_plain_name).then_some(self.path)
    }

    /// Like [`Self::template`], with `*` also for what may be a person's own: an e-mail address, a
    /// token, or a query that has lost its question mark.
    pub fn impersonal_template(self) -> String {
        const LONGEST_EXTENSION: usize = 4;
        let template = self.template();
        let is_personal = |segment: &str| match segment.strip_prefix("*.") {
            // This tells `/team/ann.smith` from a file.
            Some(end) => end.len() > LONGEST_EXTENSION && !self.is_asset(),
            None => segment != "*" && !is_plain_name(segment),
        };
        if !Pieces::<b'/', b'/'>(&template).any(is_personal) {
            return template;
        }
        let segments = template
            .split('/')
            .map(|it| if is_personal(it) { "*" } else { it });
        Vec::from_iter(segments).join("/")
    }
}

/// Whether a path segment is made of words, in any script.
fn is_plain_name(segment: &str) -> bool {
    let text = decode(segment);
    let pairs = || segment.as_bytes().windows(2);
    let humps = pairs().filter(|it| !it[0].is_ascii_uppercase() && it[1].is_ascii_uppercase());
    // Short links mix cases and digits more often than `wlwManifest2` does.
    let is_code = !segment.contains('%') && humps.count() * 4 > segment.len();
    let is_plain =
        |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | '~');
    text.chars().all(is_plain) && !is_code && !is_token(segment)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_and_templates() {
        for (url, section, template) in [
            ("/", "/", "/"),
            ("/about", "/", "/about"),
            ("/shop/", "/shop/", "/shop/"),
            ("/shop/?x=1", "/shop/", "/shop/"),
            ("/shop/;jsessionid=a/b", "/shop/", "/shop/"),
            ("/fr/", "/fr/", "/fr/"),
            ("/fr/shop/?x=1", "/fr/shop/", "/fr/shop/"),
            ("/fr/how-to-pitch-a-tent/", "/fr/", "/fr/*"),
            ("/how-to-pitch-a-tent/", "/", "/*"),
            ("/shop/tent?color=red", "/shop/", "/shop/*"),
            ("/fr/blog/a/b.html", "/fr/blog/", "/fr/blog/*/*.html"),
            ("/2026/01/post", "/*/", "/*/*/*"),
            ("/cart;jsessionid=a/b", "/", "/cart"),
        ] {
            let url = Url::new(url);
            assert_eq!(
                (url.section(), url.template().as_str()),
                (section, template)
            );
        }
    }

    #[test]
    fn an_impersonal_template_keeps_only_the_sites_own_words() {
        for (url, template) in [
            ("/wp-login.php", "/wp-login.php"),
            ("/.env", "/.env"),
            ("/ContactUs/", "/ContactUs/"),
            ("/caf%C3%A9/menu.html", "/caf%C3%A9/*.html"),
            ("/fonts/a.woff2", "/fonts/*.woff2"),
            ("/ann@example.com", "/*"),
            ("/ann%40example.com/inbox", "/*/*"),
            ("/team/ann.smith", "/team/*"),
            ("/search&q=rash", "/*"),
            ("/search%3Fq%3Drash", "/*"),
            ("/call%20ann", "/*"),
            ("/kXwQp7L", "/*"),
            ("/kXwQpLmZtRvBnaTe/invoice", "/*/*"),
        ] {
            assert_eq!(Url::new(url).impersonal_template(), template);
        }
    }

    #[test]
    fn tokens_are_told_from_slugs() {
        assert!(is_token("9f2c4e1ab07d4c55a3e8d1f0b6c7a291"));
        assert!(is_token("550e8400-e29b-41d4-a716-446655440000"));
        assert!(is_token("kXw9QpLm2ZtR7vBn"));
        assert!(!is_token("alpine-wool-jacket-2026"));
        assert!(!is_token("History_of_Great_Britain"));
        assert!(!is_token("12345678901234567890"));
    }
}
