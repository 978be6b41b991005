//! Groups one host's missing pages by cause, and rates and words each cause.

use foldhash::HashSet;

use super::bad_links::BadLink;
use super::patterns::{MissingPages, MissingPattern, missing_hits};
use super::{CHECK, FIX, GooglebotMisses, sum};
use crate::analysis::findings::{RaisedFinding, on_host};
use crate::analysis::query::OTHER_LABEL;
use crate::analysis::sections::errors::HostDemand;
use crate::model::time::DAY;
use crate::model::url::{Url, is_language};
use crate::model::{HostId, UrlSet, UrlTest};
use crate::report::{Finding, FindingCase, Severity};
use crate::scan::CrawlView;
use crate::util::counting::group_by_key;
use crate::util::words::{count, list, number, percent};

const FILE_FIX: &str = "Put the files back, or correct the pages that ask for them.";
const LINK_FIX: &str = "Correct the link in the template or page that has it, most likely by starting it with a slash. URLs that were never pages need no redirects.";
const SITE_FIX: &str = "If the site has moved or been rebuilt, redirect each old address to its new page (301), and submit a new sitemap. If this server is not meant to be in search, nothing needs doing.";
/// Any site has stray 404s. A pattern is a finding from this many hits or visits, provided that
/// they are also one in a hundred of the host's.
const MIN_HITS: u64 = 20;
const MIN_VISITS: u64 = 5;
/// What it takes to say that a site as a whole is missing.
const MIN_SITE_HITS: u64 = 30;
const MIN_SITE_URLS: u64 = 15;
const MIN_SITE_PATTERNS: usize = 3;

/// Makes the findings of one host.
pub(super) struct HostJudge<'a> {
    pub crawl: &'a CrawlView,
    pub host: HostId,
    pub all: HostDemand,
}

impl HostJudge<'_> {
    /// Returns the findings, each with its harm.
    pub fn causes(
        &self,
        patterns: &[MissingPattern],
        links: Vec<BadLink>,
    ) -> Vec<(u64, RaisedFinding)> {
        let mut patterns = Vec::from_iter(patterns.iter().filter(|it| it.template != OTHER_LABEL));
        let mut causes = Vec::new();
        for link in links {
            let Some(mut whole) = self.of_link(&link) else {
                continue;
            };
            let is_explained = |it: &mut &MissingPattern| {
                let explained = link.counts.by_template.get(&it.template);
                explained.is_some_and(|harm| 3 * harm >= 2 * it.pages.harm())
            };
            let parts = patterns
                .extract_if(.., is_explained)
                .filter_map(|it| self.of_pattern(it));
            parts.for_each(|part| whole.include(part));
            causes.push((link.counts.pages.harm(), whole));
        }
        // Pages and files go missing for different reasons.
        let place = |it: &MissingPattern| {
            let url = Url::new(&it.template);
            (url.section().to_owned(), url.is_document())
        };
        for ((folder, is_document), patterns) in
            group_by_key(patterns.into_iter().map(|it| (place(it), it)))
        {
            let raised = patterns
                .iter()
                .filter_map(|it| Some((it.pages.harm(), self.of_pattern(it)?)));
            let parts = Vec::from_iter(raised);
            let is_one_cause = parts.len() > 1 && !["/", "/*/"].contains(&folder.as_str());
            match self
                .of_folder(&folder, is_document, &patterns)
                .filter(|_| is_one_cause)
            {
                Some(mut whole) => {
                    parts.into_iter().for_each(|(_, part)| whole.include(part));
                    causes.push((sum(patterns).harm(), whole));
                }
                None => causes.extend(parts),
            }
        }
        causes
    }

    fn loses_visitors(&self, pages: &MissingPages) -> bool {
        pages.visits >= MIN_VISITS && 100 * pages.visits >= self.all.visits
    }

    pub fn severity(&self, pages: &MissingPages) -> Option<Severity> {
        let (hits, visits, all) = (pages.bots.total(), pages.visits, self.all);
        let wastes_crawl =
            hits >= MIN_HITS && 100 * hits >= all.search_hits && 2 * pages.gone < hits;
        match (self.loses_visitors(pages), wastes_crawl) {
            (true, _) if visits >= 100 && 10 * visits >= all.visits => Some(Severity::High),
            (true, _) => Some(Severity::Medium),
            (_, true) if hits >= 100 && 10 * hits >= all.search_hits => Some(Severity::Medium),
            (_, true) => Some(Severity::Low),
            _ => None,
        }
    }

    /// `what` starts the title, and `detail` ends the id.
    fn finding(&self, pages: &MissingPages, what: &str, detail: &str) -> Option<Finding> {
        let (hits, visits, host) = (pages.bots.total(), pages.visits, self.crawl.host(self.host));
        let mut askers = Vec::new();
        askers.extend((visits > 0).then(|| count(visits, "visit")));
        askers.extend((hits > 0).then(|| count(hits, "search crawler hit")));
        let (share, whole) = match self.loses_visitors(pages) {
            true => (
                percent(visits, self.all.visits),
                "the people whom search engines and assistants sent",
            ),
            false => (
                percent(hits, self.all.search_hits),
                "search crawlers' requests",
            ),
        };
        let examples = pages.examples.urls();
        let is_asset = examples.iter().all(|it| Url::new(it).is_asset());
        let bots = pages.bots.names(self.crawl);
        let most = match &bots[..] {
            [] => String::new(),
            [only] => format!(" The crawler is {only}."),
            [first, ..] => format!(" Of the crawlers, {first} asks most."),
        };
        let finding = Finding {
            title: format!("{what} not found{}: {}", on_host(host), list(&askers, 2)),
            evidence: format!("That is {share} of {whole}.{most}"),
            hits,
            bots,
            examples,
            fix: if is_asset { FILE_FIX } else { FIX }.into(),
            ..CHECK.finding(host, Some(detail), self.severity(pages)?)
        };
        // Its times are otherwise those of the crawlers' hits.
        let pause = u64::from(pages.span.seconds()) / visits.max(1);
        let silence = self.crawl.span.last.since(pages.span.last);
        Some(match hits {
            0 => finding.lasting(
                pages.span,
                u64::from(silence) <= (5 * pause).max(DAY.into()),
                self.crawl,
            ),
            _ => finding,
        })
    }

    fn about(&self, finding: Finding, test: UrlTest) -> RaisedFinding {
        finding.about(missing_hits().on_host(self.crawl.host(self.host)).url(test))
    }

    pub fn of_pattern(
        &self,
        MissingPattern {
            template, pages, ..
        }: &MissingPattern,
    ) -> Option<RaisedFinding> {
        // Scanners forge search referrers, and ask for scripts that no search engine knows. A
        // visit's query is not kept, so `/?author=2` looks like the home page.
        if pages.bots.total() == 0 && (template == "/" || Url::new(template).is_script()) {
            return None;
        }
        let what = match pages.examples.urls().first() {
            Some(url) if pages.urls == 1 => format!("{url} is"),
            _ => format!("{} of {template} are", count(pages.urls, "URL")),
        };
        let finding = self.finding(pages, &what, template)?;
        Some(self.about(finding, UrlTest::HasTemplate(template.clone())))
    }

    fn of_folder(
        &self,
        folder: &str,
        is_document: bool,
        patterns: &[&MissingPattern],
    ) -> Option<RaisedFinding> {
        let pages = sum(patterns.iter().copied());
        let noun = if is_document { "page" } else { "file" };
        let what = format!("{} in {folder} are", count(pages.urls, noun));
        let finding = self.finding(&pages, &what, &format!("{folder}all-{noun}s"))?;
        let templates = HashSet::from_iter(patterns.iter().map(|it| it.template.clone()));
        let urls = UrlSet::new(&finding.id, move |_, url| {
            templates.contains(&url.template())
        });
        Some(self.about(finding, UrlTest::In(urls)))
    }

    fn of_link(&self, link: &BadLink) -> Option<RaisedFinding> {
        let (pages, templates) = (&link.counts.pages, &link.counts.by_template);
        let only_template = templates.keys().next().filter(|_| templates.len() == 1);
        // Many items may well lack a picture of the same name.
        let is_picture = |template: &String| {
            Url::new(template).is_asset() && !Url::new(template).is_style_or_script()
        };
        // A page that is gone is gone in every language.
        let is_translated = link.rule.right_prefix.is_none()
            && link
                .prefixes
                .iter()
                .all(|it| is_language(it.trim_matches('/')));
        if link.prefixes.len() < 2 || is_translated || only_template.is_some_and(is_picture) {
            return None;
        }
        let prefixes = Vec::from_iter(&link.prefixes);
        let what = format!(
            "One bad link under {}{} prefixes: {} such as {} are",
            if link.is_sampled { "at least " } else { "" },
            number(prefixes.len() as u64),
            count(pages.urls, "URL"),
            link.pattern
        );
        let mut finding = self.finding(pages, &what, only_template.unwrap_or(&link.pattern))?;
        finding.evidence += &format!(" The same paths are asked for under {}", list(&prefixes, 3));
        finding.evidence += &match &link.rule.right_prefix {
            Some(prefix) => format!(", and exist under {prefix}."),
            None => ".".into(),
        };
        (finding.fix, finding.case) = (LINK_FIX.into(), Some(FindingCase::BadLink));
        let rule = link.rule.clone();
        let urls = UrlSet::new(&finding.id, move |_, url| rule.matches(url));
        Some(self.about(finding, UrlTest::In(urls)))
    }

    /// `None` unless most of what Googlebot asks for is missing, and no one cause explains that.
    pub fn of_site(
        &self,
        patterns: &[MissingPattern],
        googlebot: &GooglebotMisses,
        causes: &[(u64, RaisedFinding)],
    ) -> Option<RaisedFinding> {
        let (pages, all) = (sum(patterns), self.crawl.hits_on(googlebot.bot, self.host));
        let (own, hits) = (pages.bots.of(googlebot.bot), pages.bots.total());
        let is_explained = causes
            .iter()
            .any(|(_, it)| 10 * it.finding.hits >= 9 * hits);
        let is_widespread = pages.urls >= MIN_SITE_URLS && patterns.len() >= MIN_SITE_PATTERNS;
        if own < MIN_SITE_HITS
            || 2 * own <= all
            || 2 * pages.gone >= hits
            || is_explained
            || !is_widespread
        {
            return None;
        }
        let severity = if own >= 100 {
            Severity::High
        } else {
            Severity::Medium
        };
        let severity = causes
            .iter()
            .map(|it| it.1.finding.severity)
            .fold(severity, Severity::max);
        let host = self.crawl.host(self.host);
        let main = Vec::from_iter(patterns.iter().map(|it| &it.template));
        let finding = Finding {
            title: format!(
                "Most of what Googlebot asks for{} is not found: {} of its {}",
                on_host(host),
                percent(googlebot.hits, all),
                count(all, "request")
            ),
            evidence: format!(
                "Apart from robots.txt and the like, search crawlers asked {} for {}, in {}. Search engines drop such pages, and all that their links have earned.",
                count(hits, "time"),
                count(pages.urls, "missing URL"),
                list(&main, 3)
            ),
            hits,
            bots: pages.bots.names(self.crawl),
            examples: pages.examples.urls(),
            fix: SITE_FIX.into(),
            case: Some(FindingCase::MissingSite),
            ..CHECK.finding(host, None, severity)
        };
        Some(finding.about(missing_hits().on_host(host)))
    }
}
