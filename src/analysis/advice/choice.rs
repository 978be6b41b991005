//! Picks for each line the form that blocks most and harms nothing.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::BlockedUrls;
use super::host_pages::HostPages;
use super::lines::{TrapLines, Variant, VariantSet};
use super::own_content::{self, ContentVerdict};
use super::wanted_pages::PageClaims;
use crate::analysis::traps::disallow::is_literal;
use crate::model::url::{Url, is_token};

const MAX_EXCEPTIONS: usize = 8;
/// More than one wanted page in this many blocked URLs are no strays: the line is wrong.
const URLS_PER_EXCEPTION: u64 = 100;
/// A form that blocks less than one in this many of its line's URLs is no remedy.
const LEAST_WORTHWHILE: u64 = 10;
const MAX_EXCEPTION_BYTES: usize = 160;

/// The outcome of one trap's replay.
#[derive(Default)]
pub(super) struct SafeLines {
    pub disallow: IndexSet<String>,
    pub allow: BTreeSet<String>,
    /// The proposed lines that narrower ones replace.
    pub narrowed: Vec<String>,
    pub withheld: Vec<String>,
    /// The crawled URLs that are blocked in the end.
    pub urls: u64,
    /// The landing pages that are blocked in the end, as no `Allow` line can name them.
    pub landing_pages: u64,
    /// What the proposed lines would have blocked.
    pub harm: ProposedHarm,
}

#[derive(Default)]
pub(super) struct ProposedHarm {
    pub own_content: bool,
    pub rendering: bool,
    pub landing_pages: u64,
    pub sitemap_pages: u64,
    /// Whether there were more pages than could be counted.
    pub is_cut: bool,
}

struct LineChooser<'a> {
    lines: &'a TrapLines,
    blocked: &'a BlockedUrls,
    content: ContentVerdict,
    /// The wanted pages that the forms chosen so far match.
    strays: BTreeSet<&'a str>,
}

pub(super) fn choose(lines: &TrapLines, blocked: &BlockedUrls, host: &HostPages) -> SafeLines {
    let mut chooser = LineChooser {
        lines,
        blocked,
        content: own_content::judge(lines, blocked, host),
        strays: BTreeSet::new(),
    };
    let (mut safe, mut chosen) = (SafeLines::default(), VariantSet::default());
    for (index, line) in lines.lines.iter().enumerate() {
        let proposed = line.forms[0].to_string();
        let Some(variant) = chooser.pick(index) else {
            safe.withheld.push(proposed);
            continue;
        };
        chosen.add(variant);
        safe.disallow.insert(line.forms[variant.form].to_string());
        safe.narrowed.extend((variant.form > 0).then_some(proposed));
    }
    safe.urls = chooser.count(chosen);
    for url in &chooser.strays {
        if chooser.can_allow(url) {
            safe.allow.insert(format!("{url}$"));
            safe.urls -= u64::from(blocked.wanted.pages[*url].0.contains(PageClaims::CRAWLED));
        } else {
            safe.landing_pages += 1;
        }
    }
    safe.harm = chooser.proposed_harm();
    safe
}

impl<'a> LineChooser<'a> {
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

    fn wanted(&self, variant: Variant) -> impl Iterator<Item = (&'a str, PageClaims)> + use<'a> {
        let pages = self.blocked.wanted.pages.iter();
        let pages = pages.filter(move |(_, (_, matched))| matched.has(variant));
        pages.map(|(url, (claims, _))| (url.as_str(), *claims))
    }

    /// In order of preference: a harmless form that does half of the line's work or more, the
    /// widest form that exceptions make harmless, and any harmless form that is worth having.
    fn pick(&mut self, line: usize) -> Option<Variant> {
        let proposed = self.urls(Variant { line, form: 0 });
        // A key that chooses pages anywhere is blocked only where it was seen not to.
        let is_suspect = self.key_chooses_pages(line);
        let forms = (0..self.lines.lines[line].forms.len()).map(|form| Variant { line, form });
        let forms = forms
            .filter(|it| !self.content.harmful.has(*it) && !self.blocked.wanted.overflow.has(*it));
        let mut forms = Vec::from_iter(forms.map(|it| (it, self.urls(it))));
        forms.retain(|(it, urls)| {
            urls * LEAST_WORTHWHILE >= proposed && (!is_suspect || self.content.useful.has(*it))
        });
        forms.sort_by_key(|(_, urls)| Reverse(*urls));
        let harmless = forms
            .iter()
            .find(|(it, _)| self.wanted(*it).next().is_none());
        let mended = || forms.iter().find(|(it, _)| self.can_except(*it));
        let ample = harmless.filter(|(_, urls)| 2 * urls >= proposed);
        let (variant, _) = *ample.or_else(mended).or(harmless)?;
        let strays = self.wanted(variant).map(|(url, _)| url);
        self.strays.extend(strays);
        Some(variant)
    }

    fn key_chooses_pages(&self, line: usize) -> bool {
        let key = self.lines.lines[line].key.as_deref();
        key.is_some() && self.lines.of_key(key, self.content.harmful).is_some()
    }

    /// Whether the variant's wanted pages are a few strays, which can be named or at least owned up
    /// to.
    fn can_except(&self, variant: Variant) -> bool {
        let most = (self.urls(variant) / URLS_PER_EXCEPTION).max(1);
        let mut strays = self.strays.clone();
        self.wanted(variant)
            .zip(1..)
            .all(|((url, claims), number)| {
                strays.insert(url);
                let is_only_landing = claims - PageClaims::CRAWLED == PageClaims::LANDING;
                number <= most
                    && strays.len() <= MAX_EXCEPTIONS
                    && (self.can_allow(url) || is_only_landing)
            })
    }

    /// Whether an `Allow` line for exactly this page is safe to print, and would win.
    fn can_allow(&self, text: &str) -> bool {
        let (url, (claims, matched)) = (Url::new(text), self.blocked.wanted.pages[text]);
        let mut lines = self.lines.lines.iter().enumerate();
        let is_longest = lines.all(|(line, it)| {
            let mut forms = it.forms.iter().enumerate();
            forms.all(|(form, it)| {
                !matched.has(Variant { line, form }) || it.as_str().len() <= text.len() + 1
            })
        });
        let mut pieces = text.split(['/', '?', '&', '=', ';']);
        // A script's URL changes with each release, and a sitemap's own spelling is not kept.
        let is_inexact = claims.contains(PageClaims::RENDERING)
            || (claims.contains(PageClaims::SITEMAP) && text.contains([',', '|', '[', ']', ':']));
        !is_inexact
            && is_longest
            && text.len() <= MAX_EXCEPTION_BYTES
            && pieces.all(|it| it.is_empty() || (is_literal(it) && !is_token(it)))
            && !(url.query.contains('@') || url.query.contains("%40"))
    }

    fn proposed_harm(&self) -> ProposedHarm {
        let pages = |claim| {
            let pages = self.blocked.wanted.pages.values();
            pages.filter(|(claims, _)| claims.contains(claim)).count() as u64
        };
        ProposedHarm {
            own_content: self.content.harmful != VariantSet::default()
                || pages(PageClaims::CONTENT) > 0,
            rendering: pages(PageClaims::RENDERING) > 0,
            landing_pages: pages(PageClaims::LANDING),
            sitemap_pages: pages(PageClaims::SITEMAP),
            is_cut: self.blocked.wanted.overflow != VariantSet::default(),
        }
    }
}
