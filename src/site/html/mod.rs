//! Reads a page as a crawler without a browser does.

mod directives;
#[cfg(test)]
mod fuzz;
mod json_ld;
mod link_header;
mod parse;
mod signs;
mod text;

use ego_tree::NodeRef;
use ego_tree::iter::Edge;
use encoding_rs::Encoding;
use html5ever::ns;
use indexmap::IndexSet;
use scraper::Node;
use scraper::node::Element;
use url::Url;

use crate::model::url::without_www;
use crate::report::check::{Alternate, Heading, PageContent, PageLink};
use crate::util::words::{list, shorten};
use signs::ScriptSigns;
use text::{one_line, visible_text};

pub(crate) use directives::forbids_indexing;
pub(crate) use signs::{has_challenge_header, is_challenge};

const FEED_TYPES: [&str; 3] = [
    "application/rss+xml",
    "application/atom+xml",
    "application/feed+json",
];
/// The text of a heading or a link is cut to this width.
const LABEL_WIDTH: usize = 200;

/// Each link is resolved against the base, so a long one can multiply a page's size.
const MOST_LINK_BYTES: usize = 50_000_000;

/// Names in lower case, and values.
pub(crate) type Headers = [(String, String)];

/// Returns the media type that the headers state.
pub(crate) fn media_type(headers: &Headers) -> Option<mime::Mime> {
    let (_, value) = headers.iter().rfind(|it| it.0 == "content-type")?;
    value
        .parse()
        .ok()
        .or_else(|| value.split(';').next()?.trim().parse().ok())
}

/// `url` is where the page came from, if that is known. The error is a reason.
pub(crate) fn read_page(
    bytes: &[u8],
    url: Option<&Url>,
    headers: &Headers,
) -> Result<PageContent, &'static str> {
    let charset = media_type(headers).and_then(|it| {
        Encoding::for_label_no_replacement(it.get_param(mime::CHARSET)?.as_str().as_bytes())
    });
    let html = parse::parse(bytes, charset)?;
    let elements = elements(html.tree.root());
    let mut reader = PageReader::new(url, headers);
    let base = elements
        .iter()
        .find_map(|(_, it)| it.attr("href").filter(|_| it.name() == "base"));
    reader.base = base.and_then(|href| reader.join(href)).or(reader.base);
    let (base_bytes, mut link_bytes) = (reader.base.as_ref().map_or(0, |it| it.as_str().len()), 0);
    for (node, element) in &elements {
        let is_link = element
            .attr("href")
            .or(element.attr("http-equiv"))
            .is_some();
        link_bytes += base_bytes * usize::from(is_link);
        if link_bytes > MOST_LINK_BYTES {
            return Err("its links pass the limit of 50 MB");
        }
        reader.add(*node, element);
    }
    Ok(reader.finish(visible_text(html.tree.root())))
}

/// What the headers alone say, of a file that is no HTML.
pub(crate) fn read_headers(url: &Url, headers: &Headers) -> PageContent {
    let mut reader = PageReader::new(Some(url), headers);
    reader.settle_indexing();
    reader.content
}

/// The HTML elements in order, without those in templates and those of SVG, which has a `title` too.
fn elements(root: NodeRef<'_, Node>) -> Vec<(NodeRef<'_, Node>, &Element)> {
    let (mut elements, mut templates) = (Vec::new(), 0);
    for edge in root.traverse() {
        let (Edge::Open(node) | Edge::Close(node)) = edge;
        match (node.value().as_element(), edge) {
            (Some(element), Edge::Open(_)) if element.name() == "template" => templates += 1,
            (Some(element), Edge::Close(_)) if element.name() == "template" => templates -= 1,
            (Some(element), Edge::Open(_)) if templates == 0 && element.name.ns == ns!(html) => {
                elements.push((node, element))
            }
            _ => {}
        }
    }
    elements
}

/// The text directly in an element, as a script or a title has it.
fn own_text(node: NodeRef<'_, Node>) -> String {
    node.children()
        .filter_map(|it| it.value().as_text().map(|text| &**text))
        .collect()
}

/// Headings and links may be nested in one another, which must not cost the square of their number.
fn label(node: NodeRef<'_, Node>) -> String {
    const MOST_NODES: usize = 200;
    const MOST_BYTES: usize = 20_000;
    let bytes = || {
        node.descendants()
            .filter_map(|it| it.value().as_text())
            .map(|it| it.len())
            .sum::<usize>()
    };
    if node.descendants().nth(MOST_NODES).is_some() || bytes() > MOST_BYTES {
        let texts = node
            .descendants()
            .take(MOST_NODES)
            .filter_map(|it| it.value().as_text());
        return shorten(
            &one_line(&String::from_iter(
                texts.flat_map(|it| it.chars().take(LABEL_WIDTH)),
            )),
            LABEL_WIDTH,
        )
        .into();
    }
    shorten(&visible_text(node).replace('\n', " "), LABEL_WIDTH).into()
}

struct CanonicalLink {
    url: String,
    /// Whether it is in the head or a header. Google ignores any other.
    is_in_head: bool,
}

#[derive(Default)]
struct PageReader {
    url: Option<Url>,
    base: Option<Url>,
    content: PageContent,
    canonicals: Vec<CanonicalLink>,
    links: Vec<PageLink>,
    images: u64,
    images_without_alt: u64,
    scripts: ScriptSigns,
}

impl PageReader {
    fn new(url: Option<&Url>, headers: &Headers) -> Self {
        let mut reader = Self {
            url: url.cloned(),
            base: url.cloned(),
            ..Self::default()
        };
        for (name, value) in headers {
            match name.as_str() {
                "x-robots-tag" => reader
                    .content
                    .directives
                    .extend(directives::of_header(value)),
                "link" => link_header::links(value)
                    .iter()
                    .for_each(|it| reader.add_relation(it.target, |name| it.parameter(name), true)),
                _ => {}
            }
        }
        reader
    }

    fn join(&self, href: &str) -> Option<Url> {
        Url::options()
            .base_url(self.base.as_ref())
            .parse(href.trim())
            .ok()
    }

    /// A relative URL stays as it is if the page's own is not known.
    fn resolve(&self, href: &str) -> String {
        self.join(href)
            .map_or_else(|| href.trim().into(), String::from)
    }

    fn add(&mut self, node: NodeRef<'_, Node>, element: &Element) {
        let (content, attribute) = (&mut self.content, |name: &str| element.attr(name));
        let lower = |name| {
            attribute(name)
                .unwrap_or_default()
                .trim()
                .to_ascii_lowercase()
        };
        match element.name() {
            "html" => {
                content.language = attribute("lang").map(one_line).filter(|it| !it.is_empty())
            }
            "title" => {
                _ = content
                    .title
                    .get_or_insert_with(|| one_line(&own_text(node)))
            }
            "meta" => self.add_meta(
                [lower("name"), lower("property"), lower("http-equiv")],
                attribute("content").unwrap_or_default(),
            ),
            "link" => {
                let is_in_head = node
                    .parent()
                    .and_then(|it| it.value().as_element())
                    .is_some_and(|it| it.name() == "head");
                self.add_relation(attribute("href").unwrap_or_default(), attribute, is_in_head);
            }
            "a" | "area" => self.add_link(node, element),
            "img" => {
                self.images += 1;
                self.images_without_alt += u64::from(attribute("alt").is_none());
            }
            "noscript" => self.scripts.add_noscript(&own_text(node)),
            "script" if lower("type").starts_with("application/ld+json") => {
                match json_ld::items(&own_text(node)) {
                    Ok(items) => content.json_ld_items.extend(items),
                    Err(cause) => content.json_ld_errors.push(cause.to_string()),
                }
            }
            "script" => self.scripts.has_script |= signs::is_program(&lower("type")),
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                content.headings.push(Heading {
                    level: name.as_bytes()[1] - b'0',
                    text: label(node),
                });
            }
            _ if signs::is_root(element) => self.scripts.has_empty_root |= label(node).is_empty(),
            _ => {}
        }
    }

    fn add_meta(&mut self, [name, property, header]: [String; 3], value: &str) {
        if header == "refresh" {
            let target = value
                .split_once('=')
                .map(|(_, url)| self.resolve(url.trim().trim_matches(['\'', '"'])));
            self.content.refresh = self.content.refresh.take().or(target);
        }
        let content = &mut self.content;
        content.directives.extend(directives::of_meta(&name, value));
        if name == "description" {
            content.description.get_or_insert_with(|| one_line(value));
        }
        if let Some(key) = property.strip_prefix("og:").or(name.strip_prefix("og:")) {
            content
                .open_graph
                .entry(key.into())
                .or_insert_with(|| one_line(value));
        }
    }

    /// Adds a `<link>`, or a link of a header.
    fn add_relation<'a>(
        &mut self,
        href: &str,
        attribute: impl Fn(&str) -> Option<&'a str>,
        is_in_head: bool,
    ) {
        let relations = attribute("rel").unwrap_or_default().to_ascii_lowercase();
        let is = |relation| {
            relations.split_whitespace().any(|it| it == relation) && !href.trim().is_empty()
        };
        let is_feed = attribute("type").is_some_and(|kind| {
            FEED_TYPES
                .iter()
                .any(|it| it.eq_ignore_ascii_case(kind.trim()))
        });
        if is("canonical") {
            let url = self.resolve(href);
            self.canonicals.push(CanonicalLink { url, is_in_head });
        } else if let Some(lang) = attribute("hreflang").filter(|_| is("alternate")) {
            self.content.hreflang.push(Alternate {
                lang: one_line(lang),
                url: self.resolve(href),
            });
        } else if is("alternate") && is_feed {
            self.content.feeds.push(self.resolve(href));
        }
    }

    /// Leaves out what a crawler cannot follow: a place on the page, a script or a mail address.
    fn add_link(&mut self, node: NodeRef<'_, Node>, element: &Element) {
        let Some(href) = element
            .attr("href")
            .map(str::trim)
            .filter(|it| !it.is_empty() && !it.starts_with('#'))
        else {
            return;
        };
        if self
            .join(href)
            .is_some_and(|it| !matches!(it.scheme(), "http" | "https"))
        {
            return;
        }
        let alt = || {
            node.children()
                .find_map(|it| it.value().as_element()?.attr("alt"))
                .map(one_line)
        };
        let text = Some(label(node))
            .filter(|it| !it.is_empty())
            .or_else(alt)
            .unwrap_or_default();
        let rel = element.attr("rel").map(one_line);
        self.links.push(PageLink {
            url: self.resolve(href),
            text,
            rel,
            internal: true,
        });
    }

    fn settle_indexing(&mut self) {
        let content = &mut self.content;
        content.noindex = Some(content.forbids_indexing_by("googlebot"));
        content.nofollow = Some(
            content
                .directives
                .iter()
                .any(|it| it.forbids_following_by("googlebot")),
        );
        let in_head = self.canonicals.iter().filter(|it| it.is_in_head);
        let valid = IndexSet::<_>::from_iter(in_head.map(|it| &it.url));
        content.canonical = valid
            .first()
            .copied()
            .or(self.canonicals.first().map(|it| &it.url))
            .cloned();
        content.has_valid_canonical = valid.len() == 1;
        if valid.len() > 1 {
            let urls = list(&Vec::from_iter(valid), 3);
            content.remarks.push(format!(
                "It names several canonical URLs, so search engines use none: {urls}."
            ));
        } else if valid.is_empty() && content.canonical.is_some() {
            content
                .remarks
                .push("Its canonical link is outside the head, where Google ignores it.".into());
        }
    }

    fn finish(mut self, text: String) -> PageContent {
        self.settle_indexing();
        let (mut content, text_chars) = (self.content, text.chars().count() as u64);
        // A copy on another host still links to the site under its public name.
        let own = self
            .url
            .iter()
            .map(Url::as_str)
            .chain(content.canonical.as_deref());
        let own = Vec::from_iter(own.filter_map(bare_host));
        for link in &mut self.links {
            link.internal = bare_host(&link.url).is_none_or(|host| own.contains(&host));
        }
        let types = content
            .json_ld_items
            .iter()
            .flat_map(|it| &it.types)
            .cloned();
        content.json_ld = IndexSet::<_>::from_iter(types).into_iter().collect();
        let mut seen = IndexSet::new();
        content
            .hreflang
            .retain(|it| seen.insert((it.lang.clone(), it.url.clone())));
        PageContent {
            text_chars: Some(text_chars),
            words: Some(text.split_whitespace().count() as u64),
            needs_browser: Some(self.scripts.needs_browser(text_chars)),
            says_not_found: Some(signs::says_not_found(&content, &text, text_chars)),
            links: Some(self.links.len() as u64),
            internal_links: Some(self.links.iter().filter(|it| it.internal).count() as u64),
            images: Some(self.images),
            images_without_alt: Some(self.images_without_alt),
            text: Some(text),
            link_list: Some(self.links),
            ..content
        }
    }
}

/// The host of an absolute URL, without `www.`.
fn bare_host(url: &str) -> Option<String> {
    let url = match url.strip_prefix("//") {
        Some(rest) => Url::parse(&format!("http://{rest}")),
        None => Url::parse(url),
    };
    Some(without_www(url.ok()?.host_str()?).into())
}
