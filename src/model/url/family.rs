//! Families: the URLs that one piece of a site's code is likely to make.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::Url;
use super::shape::is_variable;

/// A hash of what its URLs share: the top folder, the depth, the extension and the query's first
/// key. It is short, so that a site with a new folder in every URL cannot exhaust memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct UrlFamily {
    place: u16,
    /// The same without the folder.
    pub shape: u8,
}

impl<'a> Url<'a> {
    pub fn family(self) -> UrlFamily {
        let shape = (self.segments().count(), self.extension(), self.first_key());
        let hash = FixedState::default().hash_one(shape);
        UrlFamily {
            place: FixedState::with_seed(hash).hash_one(self.family_folder()) as u16,
            shape: hash as u8,
        }
    }

    /// Describes its family: `/shop/*/*.html`, `/news/?view=*`.
    pub fn family_pattern(self) -> String {
        let folder = self.family_folder();
        let below = self
            .segments()
            .count()
            .saturating_sub(Url::new(folder).segments().count());
        let mut pattern = format!("{folder}{}", vec!["*"; below].join("/"));
        match self.extension() {
            _ if below == 0 => {}
            Some(extension) => pattern.extend([".", extension]),
            None => pattern.extend(self.bare_path().ends_with('/').then_some('/')),
        }
        match self.first_key() {
            Some("") => pattern + "?*",
            Some(key) => format!("{pattern}?{key}=*"),
            None => pattern,
        }
    }

    /// A top-level script that takes a query stands for itself.
    fn family_folder(self) -> &'a str {
        let path = self.bare_path();
        match self.query {
            "" => self.parent_section(),
            _ if self.section() == "/" && !is_variable(path.trim_matches('/')) => path,
            _ => self.section(),
        }
    }

    /// Empty if the query starts with a bare value.
    fn first_key(self) -> Option<&'a str> {
        let (key, value) = self.parameters().next()?;
        Some(if value.is_empty() || is_variable(key) {
            ""
        } else {
            key
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_with_one_pattern_are_one_family() {
        let families = [
            ("/*", ["/about", "/a-long-slug-of-a-post"]),
            ("/shop/*/*.html", ["/shop/a/1.html", "/shop/b/22.html"]),
            ("/news/?view=*", ["/news/?view=a", "/news/?view=b&x=1"]),
            ("/news/*/", ["/news/a/", "/news/b/"]),
            ("/index.php?id=*", ["/index.php?id=1", "/index.php?id=2"]),
            ("/?*", ["/?8812736", "/?k1827=5"]),
        ];
        for (pattern, urls) in families {
            let urls = urls.map(Url::new);
            assert_eq!(urls.map(Url::family_pattern), [pattern; 2]);
            assert_eq!(urls[0].family(), urls[1].family());
        }
        let distinct = families.map(|(_, urls)| Url::new(urls[0]).family());
        assert_eq!(
            std::collections::BTreeSet::from(distinct).len(),
            families.len()
        );
    }
}
