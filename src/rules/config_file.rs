//! Writes rules as a configuration file, with their notes and replay results in `#` comments.

use std::cmp::Reverse;
use std::fmt::{self, Write};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::effect::RuleEffect;
use super::{ProposedRule, RuleKind, RulePlan};
use crate::util::words::{count, list, number, size};

const WIDTH: usize = 98;
/// Apache joins lines at a final backslash, and Caddy expands `{$NAME}` even in a comment.
const UNSAFE_IN_COMMENT: &AsciiSet = &CONTROLS.add(b'\\').add(b'{').add(b'}');

impl fmt::Display for RulePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| comment(f, note))?;
        if self.rules.is_empty() {
            comment(f, "There is no rule to show.")?;
        }
        f.write_str(self.preamble)?;
        self.rules.iter().try_for_each(|rule| write!(f, "\n{rule}"))
    }
}

impl fmt::Display for ProposedRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        comment(f, &self.title)?;
        for line in removal_lines(&self.replay)
            .iter()
            .chain(&side_effect_lines(&self.replay))
            .chain(&self.notes)
        {
            comment(f, line)?;
        }
        match &self.withheld {
            Some(why) => comment(f, &format!("Left out: {why}"))?,
            None if self.kind != RuleKind::Draft => return f.write_str(&self.text),
            None => {}
        }
        self.text
            .lines()
            .try_for_each(|line| comment(f, &format!("  {line}")))
    }
}

/// Writes text as wrapped comment lines. The text may come from a log, so syntax is
/// percent-encoded.
fn comment(out: &mut impl Write, text: &str) -> fmt::Result {
    let text = utf8_percent_encode(text, UNSAFE_IN_COMMENT).to_string();
    let layout = textwrap::Options::new(WIDTH)
        .subsequent_indent("  ")
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&text, layout)
        .iter()
        .try_for_each(|line| writeln!(out, "# {line}"))
}

fn removal_lines(effect: &RuleEffect) -> Vec<String> {
    let mut bots = Vec::from_iter(&effect.bots);
    bots.sort_by_key(|(_, requests)| Reverse(**requests));
    let automated = (effect.automated > 0).then_some(("automated clients", &effect.automated));
    let senders = bots.into_iter().map(|(name, hits)| (name.as_str(), hits));
    let senders = senders.chain(automated);
    let bots = Vec::from_iter(senders.map(|(name, hits)| format!("{name} {}", number(*hits))));
    let mut lines = vec![format!(
        "Would have removed {} ({}){}{}.",
        count(effect.requests, "request"),
        size(effect.bytes),
        if bots.is_empty() { "" } else { ": " },
        list(&bots, 5)
    )];
    for (requests, why) in [
        (
            effect.ignored,
            "from impostors, or bots that do not obey robots.txt",
        ),
        (effect.allowed, "that an Allow line permits"),
        (
            effect.already_disallowed,
            "that the present robots.txt already forbids",
        ),
    ] {
        if requests > 0 {
            lines.push(format!(
                "Would not have stopped {} {why}.",
                count(requests, "request")
            ));
        }
    }
    lines
}

fn side_effect_lines(effect: &RuleEffect) -> Vec<String> {
    let mut lines = Vec::new();
    for (harm, noun, whose) in [
        (&effect.sitemap_pages, "sitemap page", ""),
        (&effect.landing_pages, "search landing page", ""),
        (&effect.wanted_crawlers, "request", " from wanted crawlers"),
        (
            &effect.own_services,
            "request",
            " from the site's own services",
        ),
        (&effect.people, "request", " from people"),
        (
            &effect.styles_and_scripts,
            "request",
            " for CSS or JavaScript",
        ),
    ] {
        if harm.count > 0 {
            lines.push(format!(
                "Also hits {}{whose}, such as:",
                count(harm.count, noun)
            ));
            lines.extend(harm.examples.iter().map(|example| format!("  {example}")));
        }
    }
    if lines.is_empty() {
        lines.push(
            "The replay found no page, wanted crawler, service or person that it would harm."
                .into(),
        );
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_escapes_a_comment() {
        let mut out = String::new();
        comment(&mut out, "a\r\nb\u{2028}{$HOME}\\").unwrap();
        assert_eq!(out, "# a%0D%0Ab%E2%80%A8%7B$HOME%7D%5C\n");
    }
}
