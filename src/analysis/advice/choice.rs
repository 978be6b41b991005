//! Picks for each line the form that blocks most and harms nothing.

use std::cmp::Reverse;

use indexmap::IndexSet;

use super::BlockedUrls;
use super::host_pages::HostPages;
use super::lines::{TrapLines, Variant, VariantSet};
use super::own_content::{self, ContentVerdict};
use super::wanted_pages::PageClaims;

/// A form that blocks less than one in this many of its line's URLs is no remedy.
const MAX_NARROWING: u64 = 10;

/// The outcome of one trap's replay.
#[derive(Default)]
pub(super) struct SafeLines {
    pub disallow: IndexSet<String>,
    /// The proposed lines that narrower ones replace.
    pub narrowed: Vec<String>,
    pub withheld: Vec<String>,
    /// The crawled URLs that are blocked in the end.
    pub urls: u64,
    /// What the proposed lines would have blocked.
    pub harm: ProposedHarm,
}

#[derive(Default)]
pub(super) struct ProposedHarm {
    pub own_content: bool,
    pub rendering: bool,
    /// Whether a key is used in more places than could be judged.
    pub unjudged: bool,
    pub landing_pages: u64,
    pub sitemap_pages: u64,
    /// One of those pages. A landing that no bot fetched may have a person's own query, and is not named.
    pub example: Option<String>,
    /// Whether there were more pages than could be counted.
    pub is_cut: bool,
}

struct LineChooser<'a> {
    lines: &'a TrapLines,
    blocked: &'a BlockedUrls,
    content: ContentVerdict,
}

pub(super) fn choose(lines: &TrapLines, blocked: &BlockedUrls, host: &HostPages) -> SafeLines {
    let chooser = LineChooser {
        lines,
        blocked,
        content: own_content::judge(lines, blocked, host),
    };
    let (mut safe, mut chosen) = (SafeLines::default(), VariantSet::default());
    let picks = Vec::from_iter((0..lines.lines.len()).map(|line| chooser.pick(line)));
    let withheld = || lines.lines.iter().zip(&picks).filter(|it| it.1.is_none());
    for (line, pick) in lines.lines.iter().zip(&picks) {
        // A line that blocks nothing yet is there for the same pages with their keys in another order.
        let is_in_doubt = withheld().any(|(other, _)| other.key == line.key);
        let proposed = line.forms[0].to_string();
        let Some(variant) = pick.filter(|it| !is_in_doubt || chooser.urls(*it) > 0) else {
            safe.withheld.push(proposed);
            continue;
        };
        chosen.add(variant);
        safe.disallow.insert(line.forms[variant.form].to_string());
        safe.narrowed.extend((variant.form > 0).then_some(proposed));
    }
    safe.urls = chooser.count(chosen);
    safe.harm = chooser.proposed_harm();
    safe
}

impl LineChooser<'_> {
    fn count(&self, variants: VariantSet) -> u64 {
        let counts = self.blocked.counts.iter();
        let matched = counts.filter(|(matched, _)| matched.overlaps(variants));
        matched.map(|(_, urls)| urls).sum()
    }

    fn urls(&self, variant: Variant) -> u64 {
        let mut only = VariantSet::default();
        only.add(variant);
        self.count(only)
    }

    fn is_harmless(&self, variant: Variant) -> bool {
        let wanted = &self.blocked.wanted;
        !self.content.harmful.has(variant)
            && !wanted.overflow.has(variant)
            && !self.blocked.key_uses.overflow.has(variant)
            && !wanted
                .pages
                .values()
                .any(|(_, matched)| matched.has(variant))
    }

    /// The widest harmless form, if it is worth having.
    fn pick(&self, line: usize) -> Option<Variant> {
        let proposed = self.urls(Variant { line, form: 0 });
        // A key that chooses pages anywhere is blocked only where it was seen not to.
        let is_suspect = self.key_chooses_pages(line);
        let forms = (0..self.lines.lines[line].forms.len()).map(|form| Variant { line, form });
        let forms = forms
            .filter(|it| self.is_harmless(*it) && (!is_suspect || self.content.useful.has(*it)));
        let (variant, urls) = forms
            .map(|it| (it, self.urls(it)))
            .min_by_key(|it| Reverse(it.1))?;
        (urls * MAX_NARROWING >= proposed).then_some(variant)
    }

    fn key_chooses_pages(&self, line: usize) -> bool {
        let key = self.lines.lines[line].key.as_deref();
        key.is_some() && self.lines.of_key(key, self.content.harmful).is_some()
    }

    fn proposed_harm(&self) -> ProposedHarm {
        let pages = |claim| {
            let pages = self.blocked.wanted.pages.values();
            pages.filter(|(claims, _)| claims.contains(claim)).count() as u64
        };
        let is_public = |claims: PageClaims| {
            claims.contains(PageClaims::SITEMAP)
                || claims.contains(PageClaims::LANDING | PageClaims::CRAWLED)
        };
        let example = self
            .blocked
            .wanted
            .pages
            .iter()
            .find(|(_, it)| is_public(it.0));
        ProposedHarm {
            example: example.map(|(url, _)| url.clone()),
            own_content: self.content.harmful != VariantSet::default()
                || pages(PageClaims::CONTENT) > 0,
            unjudged: self.blocked.key_uses.overflow != VariantSet::default(),
            rendering: pages(PageClaims::RENDERING) > 0,
            landing_pages: pages(PageClaims::LANDING),
            sitemap_pages: pages(PageClaims::SITEMAP),
            is_cut: self.blocked.wanted.overflow != VariantSet::default(),
        }
    }
}
