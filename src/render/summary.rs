//! What happened, in a few sentences for a reader who has never seen a log.

use super::period::FindingPeriod;
use crate::model::Purpose;
use crate::report::{Finding, FindingCase, Report, Severity};
use crate::util::words::{count, date, number, percent};

/// Findings in plain words, by the start of their id. The first match counts. `{bot}` is the
/// finding's main bot, and "has been" or "have been" becomes the past tense once it has ended.
#[rustfmt::skip]
const PLAIN_WORDS: &[(&str, &str)] = &[
    ("spam.", "search engines have been fetching spam pages that the site never had, a sign that it was hacked"),
    ("errors.newly-broken", "pages that used to work have been failing"),
    ("errors.flapping", "some pages have been working only part of the time"),
    ("errors.soft-404", "the site has been passing off missing pages as real ones"),
    ("errors.incident", "the server has been failing"),
    ("errors.blocked", "the site has been turning away {bot}"),
    ("errors.broken", "the site has been asked for pages or files that it does not have"),
    ("errors.slow", "some pages have been slow to load"),
    ("errors.", "the site has been answering with errors"),
    ("robots.ignored", "{bot} has been ignoring the site's rules for crawlers"),
    ("robots.blocks-search", "the site's rules for crawlers have been keeping {bot} from its pages"),
    ("robots.", "search engines have been unable to read the site's rules for crawlers"),
    ("coverage.uncrawled", "search engines have been passing over pages that the sitemap lists"),
    ("coverage.broken", "the sitemap has been sending search engines to pages that do not work"),
    ("coverage.crawl-drop", "{bot} has been visiting far less than in the week before"),
    ("coverage.", "search engines have been busy with pages that the sitemap leaves out"),
    ("page.failing", "pages that bring visitors from Google have been failing"),
    ("page.hidden", "pages that bring visitors from Google have been closed to search engines"),
    ("page.uncrawled", "search engines have been passing over pages that could be in their results"),
    ("page.orphans", "some working pages have been without any link to them"),
    ("page.non-indexable", "search engines have been busy with pages that cannot be in their results"),
    ("page.depth", "search engines have been passing over pages that lie deep in the site"),
    ("page.neglected", "Google has been passing over pages that bring visitors"),
    ("page.", "some pages have not been giving crawlers what they should"),
    ("trap.redirect-loop", "{bot} has been sent round in circles by redirects"),
    ("trap.catch-all", "the site has been passing off missing pages as real ones"),
    ("trap.facets", "{bot} has been lost in endless combinations of the site's filters"),
    ("trap.calendar", "{bot} has been lost in an endless calendar"),
    ("trap.search", "{bot} has been lost in the site's own search results"),
    ("trap.", "{bot} has been lost in endless variations of the same pages"),
    ("waste.downloads", "the same large files have been downloaded again and again"),
    ("waste.redirects", "search engines have been asking for addresses that only lead to others"),
    ("waste.surge", "{bot} has been visiting far more than in the week before"),
    ("waste.", "{bot} has been fetching the same pages under many addresses"),
    ("automated.login", "robots have been trying the site's login or forms"),
    ("automated.scanner:injection", "attackers have been trying to run their own commands through the site's pages"),
    ("automated.scanner", "scanners have been probing the site for weak spots"),
    ("automated.", "robots that pose as people have been crawling the site"),
    ("load.downloads", "a large file has been sent again and again, under addresses that no cache can reuse"),
    ("load.", "the site has been flooded with requests"),
    ("spoofing", "impostors have been posing as {bot}"),
    ("log.hidden-client", "the log has been hiding where requests come from"),
    ("log.no-user-agent", "the log has been leaving out who sent each request"),
    ("log.stale", "the log has stopped"),
    ("log.", "a part of the log is missing or unreadable, so the figures are too low"),
];
/// The kind whose harm is not in the number of its requests.
const MEASURED_IN_BYTES: &str = "waste.downloads";
/// The kind whose hits leave out the people who met the same fault.
const COUNTS_ONLY_ENGINES: &str = "errors.broken";

/// The news, then what else was found or how search engines fared, then who the traffic is.
/// It is empty for a report of only some sections.
pub(super) fn summary(report: &Report) -> Vec<String> {
    if !report.settings.only.is_empty() {
        return Vec::new();
    }
    let open = report.open_findings();
    let mut serious = Vec::from_iter(open.iter().filter(|it| it.severity > Severity::Low));
    // A fault of the log is no news of the site, unless it leaves little to go by.
    serious.sort_by_key(|it| it.is_about_log() && it.severity < Severity::High);
    let (news, first) = (|finding| news(finding, report), serious.first().copied());
    let is_over = |it: &Finding| !it.ongoing && it.severity < Severity::High;
    let mut sentences = match first {
        None => vec![nothing_serious(report)],
        Some(first)
            if is_over(first) && !serious.iter().any(|it| it.ongoing && !it.is_about_log()) =>
        {
            let earlier = capitalised(&news(first)) + ", but that has ended.";
            vec![
                "Nothing serious is going on at the end of this period.".into(),
                earlier,
            ]
        }
        Some(first) => {
            let other = serious
                .iter()
                .find(|it| plain_words(it) != plain_words(first));
            let also = other.map(|it| format!("Also, {}.", news(it)));
            [capitalised(&news(first)) + "."]
                .into_iter()
                .chain(also)
                .collect()
        }
    };
    if report.input.requests > 0 {
        sentences.extend((sentences.len() < 2).then(|| search_engines(report)));
        sentences.push(bots_share(report));
    }
    sentences
}

fn plain_words(finding: &Finding) -> Option<&'static str> {
    let mut known = PLAIN_WORDS.iter();
    let found = known.find(|(start, _)| finding.id.starts_with(start));
    finding
        .case
        .and_then(words_of_case)
        .or(found.map(|(_, words)| *words))
}

/// `None` if the words of its kind will do.
#[rustfmt::skip]
fn words_of_case(case: FindingCase) -> Option<&'static str> {
    Some(match case {
        FindingCase::ServedSecret => "the site has been giving scanners a hidden file that may hold its passwords",
        FindingCase::MissingSite => "most of the pages that Google asks for have been missing",
        FindingCase::BadLink => "a faulty link on the site's pages has been leading to addresses that do not exist",
        FindingCase::BrokenOnPhones => "pages that used to work have been failing, above all on phones",
        FindingCase::DoubtfulSpam => "search crawlers have been fetching many new pages that may be a hacker's spam",
        FindingCase::StuckBrowser => "a visitor's browser has been asking for one missing file again and again",
        FindingCase::WordPressLogin => return None,
    })
}

/// A sentence without its capital and full stop.
fn news(finding: &Finding, report: &Report) -> String {
    let Some(words) = plain_words(finding) else {
        return finding.title.clone();
    };
    let period = FindingPeriod::of(finding, report).filter(|_| finding.hits > 0);
    let mut words = words.to_owned();
    if finding.bots.len() > 1 {
        words = (words.replace("{bot} has", "{bot} have")).replace("{bot}", "{bot} and others");
    }
    if period.is_some_and(|it| !it.is_ongoing) {
        words = words
            .replace("has been", "was")
            .replace("have been", "were");
    }
    // The title names the bot that matters, which need not be the busiest.
    let place = |bot: &&String| finding.title.find(*bot).unwrap_or(usize::MAX);
    let bot = finding.bots.iter().min_by_key(place);
    let what = words.replace("{bot}", bot.map_or("a crawler", |it| it));
    let Some(period) = period else {
        return what;
    };
    let (first, last) = (period.first, period.last);
    let is_one_day = first.date_naive() == last.date_naive();
    let when = match (period.is_ongoing, period.may_be_older) {
        (true, true) => format!("since {} or earlier", date(first)),
        (true, false) => format!("since {}", date(first)),
        (false, true) => format!("until {}", date(last)),
        (false, false) if is_one_day => format!("on {}", date(first)),
        (false, false) => format!("from {} to {}", date(first), date(last)),
    };
    // The hits of these are not the measure of what is said.
    match (finding.case, finding.kind.as_str()) {
        (Some(FindingCase::ServedSecret | FindingCase::MissingSite | FindingCase::BadLink), _)
        | (_, MEASURED_IN_BYTES) => return format!("{when}, {what}"),
        (_, COUNTS_ONLY_ENGINES) => {
            let times = count(finding.hits, "time");
            return format!("{when}, {what} ({times} by search engines alone)");
        }
        _ => {}
    }
    // Requests may go on after their cause has ended, as for spam that has been removed.
    let later = finding.days.iter().filter(|it| *it.0 > last.date_naive());
    let hits = finding.hits.saturating_sub(later.map(|it| it.1).sum());
    format!("{when}, {what} ({})", count(hits, "request"))
}

fn capitalised(text: &str) -> String {
    match text.split_at_checked(1) {
        Some((first, rest)) => first.to_ascii_uppercase() + rest,
        None => text.into(),
    }
}

fn nothing_serious(report: &Report) -> String {
    match report.open_findings().len() as u64 {
        _ if report.input.requests == 0 && report.input.first.is_some() => {
            "No request of this period passes the filters.".into()
        }
        _ if report.input.requests == 0 => "The log has no request from this period.".into(),
        0 if report.unchecked_warning.is_some() => {
            "No problem was found, but not all bots could be checked.".into()
        }
        0 => "No problem was found.".into(),
        small => format!(
            "Nothing serious was found, only {} to tidy up.",
            count(small, "small thing")
        ),
    }
}

fn search_engines(report: &Report) -> String {
    let totals = report.totals();
    let engines = report
        .bots
        .iter()
        .filter(|it| it.purpose == Purpose::Search);
    let Some(busiest) = engines.min_by_key(|it| std::cmp::Reverse(it.hits)) else {
        return "No search engine is among the requests counted.".into();
    };
    let who = match busiest.hits {
        0 => return "No real search engine is among the requests counted.".into(),
        hits if hits == totals.search => format!("{}, the only search engine,", busiest.name),
        _ => format!("Search engines, led by {},", busiest.name),
    };
    format!("{who} made {}.", count(totals.search, "request"))
}

/// They count as automated, but a reader would not call a visitor's browser a bot.
pub(super) fn stuck_browsers_requests(report: &Report) -> u64 {
    let findings = report.open_findings().iter();
    let stuck = findings.filter(|it| it.case == Some(FindingCase::StuckBrowser));
    stuck.map(|it| it.hits).sum()
}

fn bots_share(report: &Report) -> String {
    let stuck = stuck_browsers_requests(report);
    let all = report.input.requests.saturating_sub(stuck);
    let declared = report.input.bot_requests;
    let automated = report.traffic.as_ref();
    let automated = automated.map_or(0, |it| it.automated.requests.saturating_sub(stuck));
    let of_all = format!(
        "Of {}",
        count(
            all,
            if stuck > 0 {
                "other request"
            } else {
                "request"
            }
        )
    );
    let share = percent(declared + automated, all);
    let least = if share == "100%" { "" } else { "at least " };
    let undeclared = "that do not say who they are";
    match (declared, automated) {
        (0, 0) => format!("{of_all}, none was recognised as a bot's."),
        (_, 0) => format!("{of_all}, {share} came from bots."),
        (0, _) => format!("{of_all}, {least}{share} came from bots {undeclared}."),
        _ => format!(
            "{of_all}, {least}{share} came from bots, including {} from ones {undeclared}.",
            number(automated)
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_has_plain_words() {
        for kind in crate::analysis::finding_kinds() {
            let is_its = |(start, _): &(&str, &str)| kind.name.starts_with(start);
            assert!(PLAIN_WORDS.iter().any(is_its), "{}", kind.name);
        }
    }

    #[test]
    fn only_kinds_that_exist_are_named() {
        let starts = PLAIN_WORDS.iter().map(|(start, _)| *start);
        for start in starts.chain([MEASURED_IN_BYTES, COUNTS_ONLY_ENGINES]) {
            let exists = match start.strip_suffix('.') {
                Some(family) => crate::analysis::finding_kinds().any(|it| it.family() == family),
                None => crate::analysis::finding_kind(start).is_ok(),
            };
            assert!(exists, "{start}");
        }
    }
}
