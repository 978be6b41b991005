//! What a crawler without a browser gets from files, from URLs, or from the pages of a log.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use url::Url;

use super::Options;
use super::named_inputs::holds_log;
use super::requests::RunInput;
use crate::analysis;
use crate::analysis::check::{self, CheckPlan, apply_robots, refusal_of_found, refusal_of_named};
use crate::model::{Error, Result, Status};
use crate::report::Section;
use crate::report::check::{CheckedPage, PageCheck, PageOutcome};
use crate::site::fetch::{FetchLimits, Origin, PageFetcher, path_of, web_url};
use crate::site::saved_pages::{is_html_name, page_files, read_saved_page};
use crate::site::{Robots, RobotsFile, page};
use crate::util::words::{count, duration};

/// A check of a log's pages stops when the server has answered 429 this many times in a row.
const MOST_429S_IN_A_ROW: usize = 3;
/// A fixed name, so that the site's owner can tell it in the log.
const MADE_UP_PATH: &str = "/botlog-check-no-such-page";

enum NamedPage {
    Url(Url),
    File(PathBuf),
}

/// Each origin's robots.txt, fetched once, unless the user has named a file for all.
struct RobotsFiles {
    named: Option<RobotsFile>,
    fetched: BTreeMap<String, Result<Robots, String>>,
}

impl RobotsFiles {
    fn new(options: &Options) -> Result<Self> {
        let named = options
            .site
            .robots
            .as_deref()
            .map(|it| options.load_robots(it))
            .transpose()?;
        Ok(Self {
            named,
            fetched: BTreeMap::new(),
        })
    }

    /// `fetcher` is `None` for a saved page, for which nothing is contacted.
    fn apply(
        &mut self,
        page: &mut CheckedPage,
        url: &Url,
        fetcher: Option<&mut PageFetcher>,
        options: &Options,
    ) {
        let origin = Origin::of(url);
        let robots = match (&self.named, fetcher) {
            (Some(file), _) => Some(&file.robots),
            (None, Some(fetcher)) if page.status.is_some() => {
                let fetch = || fetcher.robots(&origin);
                self.fetched
                    .entry(origin.name())
                    .or_insert_with(fetch)
                    .as_ref()
                    .ok()
            }
            _ => None,
        };
        if let Some(robots) = robots {
            apply_robots(page, &path_of(url), robots, options.bots.catalogue());
        }
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        let failed = self
            .fetched
            .iter()
            .filter_map(|(origin, robots)| Some((origin, robots.as_ref().err()?)));
        failed.map(|(origin, cause)| {
            format!("The robots.txt of {origin} is not known, because {cause}.")
        })
    }
}

/// Checks every one of `names`. `base` is the URL of a saved page, or of a folder of them.
pub(crate) fn check_pages(
    names: &[PathBuf],
    options: &Options,
    base: Option<&str>,
    limits: FetchLimits,
) -> Result<PageCheck> {
    let no_url = |text: &str| {
        Error::usage(format!(
            "'{text}' is not a URL that starts with http:// or https://"
        ))
    };
    let base = base
        .map(|it| web_url(it).ok_or_else(|| no_url(it)))
        .transpose()?;
    let mut named = Vec::new();
    for name in names {
        let text = name.to_string_lossy();
        if text.contains("://") && !name.exists() {
            let url = web_url(&text).ok_or_else(|| no_url(&text))?;
            named.push((NamedPage::Url(url.clone()), Some(url)));
            continue;
        }
        for file in saved_pages(name, options)? {
            let url = base.as_ref().map(|base| url_of_file(base, name, &file));
            named.push((NamedPage::File(file), url));
        }
    }
    let (mut fetcher, mut robots) = (
        PageFetcher::new(limits, refusal_of_found),
        RobotsFiles::new(options)?,
    );
    let progress = options.observer().start_checking(named.len() as u64);
    let mut pages = Vec::new();
    for (name, url) in named {
        let (mut page, fetcher) = match name {
            NamedPage::Url(url) => (fetcher.page(&url, refusal_of_named), Some(&mut fetcher)),
            NamedPage::File(path) => (read_saved_page(&path, url.as_ref())?, None),
        };
        if let Some(url) = &url {
            robots.apply(&mut page, url, fetcher, options);
        }
        pages.push(page);
        progress.iter().for_each(|advance| advance(1));
    }
    let mut notes = Vec::from_iter(robots.notes());
    if robots.named.is_some() && pages.iter().any(|it| it.robots.is_empty()) {
        notes.push("To test a saved page against robots.txt, give its URL with --base.".into());
    }
    drop(progress);
    Ok(check::conclude(pages, notes, &options.report))
}

/// Refuses what is likelier a slip than a page.
fn saved_pages(name: &Path, options: &Options) -> Result<Vec<PathBuf>> {
    let shown = name.display();
    let is_address =
        || !name.is_absolute() && !is_html_name(name) && page(&format!("{shown}/")).is_some();
    if name.is_file() && !is_html_name(name) && holds_log(name, options).unwrap_or(false) {
        return Err(Error::usage(format!(
            "{shown} is an access log; add --origin URL to check the pages in it"
        )));
    }
    page_files(name).map_err(|error| match is_address() && !name.exists() {
        true => Error::usage(format!("{error}; if it is a URL, start it with https://")),
        false => error,
    })
}

fn url_of_file(base: &Url, named: &Path, file: &Path) -> Url {
    let mut url = base.clone();
    let below = file
        .strip_prefix(named)
        .into_iter()
        .flatten()
        .map(|it| it.to_string_lossy());
    let below = Vec::from_iter(below.map(|it| if it == "index.html" { "".into() } else { it }));
    if let (Ok(mut segments), false) = (url.path_segments_mut(), below.is_empty()) {
        segments.pop_if_empty().extend(below);
    }
    url
}

/// Checks the pages that the logs' crawlers fetch most, and what the report only suspects.
pub(crate) fn check_site(
    logs: &[impl AsRef<Path>],
    options: &Options,
    origin: &Origin,
    limits: FetchLimits,
) -> Result<PageCheck> {
    let mut robots = RobotsFiles::new(options)?;
    let options = &options.for_section(Section::Findings);
    let scanned = RunInput::open(logs, options)?.scan_and_print_notes(options)?;
    let analysis = analysis::analyse(&scanned, &options.report, &Default::default())?;
    let mut plan = CheckPlan::new(&scanned.crawl, &analysis, origin, limits.pages)?;

    let (mut fetcher, started) = (PageFetcher::new(limits, refusal_of_found), Instant::now());
    let progress = options.observer().start_checking(plan.pages().len() as u64);
    let (mut pages, mut stop) = (Vec::new(), None);
    for logged in plan.pages() {
        let url = origin.with_path(&logged.url);
        let mut page = fetcher.page(&url, refusal_of_found);
        robots.apply(&mut page, &url, Some(&mut fetcher), options);
        plan.annotate(&mut page, logged);
        pages.push(page);
        progress.iter().for_each(|advance| advance(1));
        stop = cause_to_stop(&pages, started, limits);
        if stop.is_some() {
            break;
        }
    }
    let is_reachable = stop.is_none() && pages.iter().any(|it| it.outcome == PageOutcome::Read);
    let made_up =
        is_reachable.then(|| fetcher.page(&origin.with_path(MADE_UP_PATH), refusal_of_found));
    drop(progress);
    if let (Some(cause), left @ 1..) = (stop, plan.pages().len() - pages.len()) {
        plan.notes.push(format!(
            "It stopped with {} to go, because {cause}.",
            count(left as u64, "page")
        ));
    }
    plan.notes
        .extend(robots.notes().chain(scanned.input.url_note.clone()));
    Ok(plan.conclude(pages, made_up.as_ref(), origin, &options.report))
}

/// Says why no more of a log's pages are to be fetched, if that is so.
fn cause_to_stop(pages: &[CheckedPage], started: Instant, limits: FetchLimits) -> Option<String> {
    let latest = pages
        .iter()
        .rev()
        .take_while(|it| it.status.map(Status) == Some(Status::TOO_MANY_REQUESTS));
    if latest.count() >= MOST_429S_IN_A_ROW {
        return Some("the server keeps answering 429; try a longer --delay".into());
    }
    (started.elapsed() > limits.total_time).then(|| {
        let time = duration(limits.total_time.as_secs_f64());
        format!("the check has taken {time}; --max-time allows more")
    })
}
