//! Fetches pages from the servers that the user named, one request at a time.

use std::str::FromStr;
use std::time::{Duration, Instant};

use url::{Position, Url};

use super::Robots;
use super::html;
use super::page_body::{CHALLENGE, LARGEST_PAGE, read_body};
use crate::input::decode_text;
use crate::model::url::{escape_unprintable, normalise_to_string};
use crate::net::{HttpAnswer, HttpFailure, LONGEST_WAIT, MOST_REDIRECTS};
use crate::report::check::{CheckedPage, PageOutcome, RedirectHop};
use crate::util::words::{duration, excerpt};
use PageOutcome::*;

const LARGEST_ROBOTS_TXT: u64 = 500 << 10;
const ACCEPT: &str = "text/html,application/xhtml+xml,*/*;q=0.8";

#[derive(Clone, Copy)]
pub(crate) struct FetchLimits {
    /// For one page, with its redirects.
    pub timeout: Duration,
    /// Between two requests.
    pub pause: Duration,
    /// These two limit only the pages that are chosen from a log.
    pub pages: usize,
    pub total_time: Duration,
}

impl Default for FetchLimits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            pause: Duration::from_millis(100),
            pages: 100,
            total_time: Duration::from_secs(600),
        }
    }
}

/// A server's scheme, host and port.
#[derive(Clone)]
pub(crate) struct Origin(Url);

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = web_url(text).filter(|it| &it[Position::BeforePath..] == "/");
        url.map(Self).ok_or_else(|| {
            "give a scheme and a host without a path, as in https://www.example.com".into()
        })
    }
}

impl Origin {
    pub fn of(url: &Url) -> Self {
        let mut root = url.clone();
        root.set_path("/");
        root.set_query(None);
        root.set_fragment(None);
        Self(root)
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub fn name(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    /// Unlike a link, a logged path such as `//other.example/` cannot change the host.
    pub fn with_path(&self, logged: &str) -> Url {
        let (mut url, logged) = (self.0.clone(), crate::model::url::Url::new(logged));
        url.set_path(logged.path);
        url.set_query(logged.text.contains('?').then_some(logged.query));
        url
    }
}

/// `None` unless the text is an HTTP or HTTPS URL.
pub(crate) fn web_url(text: &str) -> Option<Url> {
    Url::parse(text)
        .ok()
        .filter(|it| matches!(it.scheme(), "http" | "https") && it.has_host())
}

/// A URL's path with its query, normalised.
pub(crate) fn path_of(url: &Url) -> String {
    normalise_to_string(&url[Position::BeforePath..Position::AfterQuery])
}

/// Without a user name or a password.
fn public(url: &Url) -> Url {
    let mut url = url.clone();
    let _ = (url.set_username(""), url.set_password(None));
    url
}

/// Says why a normalised path must not be fetched, if it must not.
pub(crate) type PathGuard = fn(&str) -> Option<&'static str>;

pub(crate) struct PageFetcher {
    limits: FetchLimits,
    /// For the paths that redirects lead to.
    redirect_guard: PathGuard,
    /// When the next request may be sent.
    next: Instant,
}

/// Where a chain of redirects has ended.
struct Arrival {
    url: Url,
    answer: HttpAnswer,
}

impl PageFetcher {
    pub fn new(limits: FetchLimits, redirect_guard: PathGuard) -> Self {
        Self {
            limits,
            redirect_guard,
            next: Instant::now(),
        }
    }

    /// Whatever goes wrong is told in the page's `outcome` and `cause`.
    pub fn page(&mut self, url: &Url, guard: PathGuard) -> CheckedPage {
        let mut page = CheckedPage {
            url: public(url).into(),
            ..CheckedPage::default()
        };
        let arrival = match guard(&path_of(url)) {
            Some(why) => Err((NotFetched, why.into())),
            None => self.follow(url, &mut page),
        };
        if let Err((outcome, cause)) = arrival.and_then(|it| self.read(it, &mut page)) {
            (page.outcome, page.cause) = (outcome, Some(cause));
        }
        self.next = Instant::now() + self.limits.pause;
        page
    }

    /// Returns the origin's rules, or why they are not known. A missing file allows everything.
    pub fn robots(&mut self, origin: &Origin) -> Result<Robots, String> {
        let arrival = self.follow(
            &origin.with_path("/robots.txt"),
            &mut CheckedPage::default(),
        );
        let answer = arrival.map_err(|(_, cause)| cause)?.answer;
        match answer.status() {
            _ if html::has_challenge_header(&headers_of(&answer)) => {
                Err("it is a bot challenge".into())
            }
            200..=299 => Ok(Robots::parse(
                &answer
                    .body(LARGEST_ROBOTS_TXT)
                    .map_err(|it| self.failure(it).1)?,
            )),
            status if (400..500).contains(&status) && !is_refusal(status) => Ok(Robots::default()),
            status => Err(format!("it answers {status}")),
        }
    }

    fn follow(
        &mut self,
        start: &Url,
        page: &mut CheckedPage,
    ) -> Result<Arrival, (PageOutcome, String)> {
        let is_start =
            |url: &Url| path_of(url).trim_end_matches('/') == path_of(start).trim_end_matches('/');
        let (mut url, mut time_left) = (start.clone(), self.limits.timeout.min(LONGEST_WAIT));
        let (mut visited, mut sets_cookie) = (Vec::new(), false);
        loop {
            url.set_fragment(None);
            std::thread::sleep(self.next.saturating_duration_since(Instant::now()));
            let deadline = Instant::now() + time_left;
            let answer = HttpAnswer::get(url.as_str(), ACCEPT, deadline);
            (time_left, self.next) = (
                deadline.saturating_duration_since(Instant::now()),
                Instant::now() + self.limits.pause,
            );
            page.status = answer.as_ref().ok().map(HttpAnswer::status);
            let answer = answer.map_err(|failure| self.failure(failure))?;
            let Some(location) = answer.location() else {
                return Ok(Arrival { url, answer });
            };
            let joined = url
                .join(&String::from_utf8_lossy(&escape_unprintable(location)))
                .ok();
            let mut to = joined.ok_or_else(|| {
                (
                    RedirectNotFollowed,
                    format!("it redirects to {}, which is no URL", excerpt(location)),
                )
            })?;
            page.redirects.push(RedirectHop {
                status: answer.status(),
                to: public(&to).into(),
            });
            sets_cookie |= answer.headers().any(|(name, _)| name == "set-cookie");
            to.set_fragment(None);
            visited.push(url);
            // Only a change between HTTP and HTTPS may change the port.
            if web_url(to.as_str()).is_none()
                || to.host() != start.host()
                || to.port() != start.port()
            {
                return Err((
                    RedirectNotFollowed,
                    format!("it redirects to {}, on another host", public(&to)),
                ));
            } else if visited.contains(&to) || visited.len() > MOST_REDIRECTS {
                return Err((RedirectLoop, loop_cause(visited.contains(&to), sets_cookie)));
            } else if let Some(why) =
                (self.redirect_guard)(&path_of(&to)).filter(|_| !is_start(&to))
            {
                return Err((
                    RedirectNotFollowed,
                    format!("it redirects to {}, and {why}", path_of(&to)),
                ));
            }
            url = to;
        }
    }

    fn read(
        &self,
        Arrival { url, answer }: Arrival,
        page: &mut CheckedPage,
    ) -> Result<(), (PageOutcome, String)> {
        let (status, headers, url) = (answer.status(), headers_of(&answer), public(&url));
        let media_type = html::media_type(&headers);
        page.content_type = media_type.as_ref().map(|it| it.essence_str().into());
        if html::has_challenge_header(&headers) {
            return Err((CouldNotCheck, CHALLENGE.into()));
        } else if is_refusal(status) {
            return Err((
                CouldNotCheck,
                format!("the server refuses botlog with {status}; a crawler may be let in"),
            ));
        }
        let is_html = media_type
            .as_ref()
            .map(|it| matches!(it.subtype().as_str(), "html" | "xhtml"));
        if let (Some(false), Some(kind)) = (is_html, &page.content_type) {
            page.content = html::read_headers(&url, &headers);
            return Err((NotHtml, format!("it is {kind}, and not HTML")));
        }
        if let Some((_, packing)) = headers
            .iter()
            .find(|it| it.0 == "content-encoding" && !matches!(&*it.1, "gzip" | "identity" | ""))
        {
            return Err((
                CouldNotCheck,
                format!(
                    "it is packed with {}, which botlog did not ask for",
                    excerpt(packing.as_bytes())
                ),
            ));
        }
        let bytes = answer
            .body(LARGEST_PAGE)
            .map_err(|failure| self.failure(failure))?;
        read_body(page, &bytes, Some(&url), &headers, is_html.is_some());
        Ok(())
    }

    fn failure(&self, failure: HttpFailure) -> (PageOutcome, String) {
        let cause = match failure {
            HttpFailure::TimedOut => format!(
                "it is too slow, and timed out after {}",
                duration(self.limits.timeout.as_secs_f64())
            ),
            HttpFailure::Other(cause) => format!("the request failed ({cause})"),
        };
        (CouldNotCheck, cause)
    }
}

fn is_refusal(status: u16) -> bool {
    matches!(status, 401..=403 | 406 | 407 | 429 | 451)
}

fn headers_of(answer: &HttpAnswer) -> Vec<(String, String)> {
    answer
        .headers()
        .map(|(name, value)| (name.into(), decode_text(value).into()))
        .collect()
}

fn loop_cause(repeats: bool, sets_cookie: bool) -> String {
    let what = match repeats {
        true => "its redirects form a loop".into(),
        false => format!("it still redirects after {MOST_REDIRECTS} steps"),
    };
    what + if sets_cookie {
        "; it sets a cookie, which crawlers do not keep"
    } else {
        ""
    }
}
