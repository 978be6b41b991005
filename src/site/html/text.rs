//! The text that a page shows without scripts.

use ego_tree::NodeRef;
use ego_tree::iter::Edge;
use scraper::Node;

/// What the last three hold is markup for browsers that lack them.
const UNSEEN: [&str; 9] = [
    "head", "title", "script", "style", "template", "noscript", "iframe", "noembed", "noframes",
];
const BLOCKS: &str = "address article aside blockquote br caption dd details dialog div dl dt fieldset figcaption \
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol option p pre section summary \
    table tr ul";

/// Returns a line for each block under `root`, and for each table row whatever its cells hold.
pub(super) fn visible_text(root: NodeRef<'_, Node>) -> String {
    let (mut text, mut separator) = (String::new(), None);
    let (mut unseen, mut cells) = (0_usize, 0_usize);
    for edge in root.traverse() {
        let (node, is_open) = match edge {
            Edge::Open(node) => (node, true),
            Edge::Close(node) => (node, false),
        };
        let step = |depth: &mut usize| *depth = if is_open { *depth + 1 } else { *depth - 1 };
        match node.value() {
            Node::Element(element) if UNSEEN.contains(&element.name()) => step(&mut unseen),
            _ if unseen > 0 => {}
            Node::Element(element) if matches!(element.name(), "td" | "th") => {
                step(&mut cells);
                separator = separator.or(Some(' '));
            }
            Node::Element(element) if BLOCKS.split(' ').any(|it| it == element.name()) => {
                separator = if cells > 0 {
                    separator.or(Some(' '))
                } else {
                    Some('\n')
                };
            }
            Node::Text(words) if is_open => {
                for letter in words.chars() {
                    if letter.is_whitespace() {
                        separator = separator.or(Some(' '));
                    } else {
                        text.extend(separator.take().filter(|_| !text.is_empty()));
                        text.push(letter);
                    }
                }
            }
            _ => {}
        }
    }
    text
}

/// Joins a text's words by single spaces.
pub(super) fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}
