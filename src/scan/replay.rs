//! A second pass over a scan's requests, now that their verdicts are known.

use std::net::IpAddr;
use std::sync::Arc;

use super::scanner::ScanContext;
use super::table::UnjudgedSender;
use super::{
    ClassifiedRequest, CrawlView, FileSummary, HitMatcher, RequestSource, ScanResult, Scanner, Sink,
};
use crate::model::url::{self, Url};
use crate::model::{BotId, ClaimId, ClientClass, Error, Hit, Request, Result, Sender};

/// A hit, with all that its source says of it.
pub(crate) struct ReplayedHit<'a> {
    pub hit: Hit<Sender>,
    /// A client that names no bot is a person unless the scan had a client table.
    pub class: ClientClass,
    pub url: Url<'a>,
    pub client: Option<IpAddr>,
    pub request: &'a Request<'a>,
    /// Empty if the request did not come from a line.
    pub line: &'a [u8],
}

impl ReplayedHit<'_> {
    pub fn matches(&self, matcher: &HitMatcher) -> bool {
        matcher.matches_request(&self.hit, self.url, self.client, self.request)
    }
}

/// A request that may have been left out, and so has no verdict or class.
pub(crate) struct UnjudgedRequest<'a> {
    pub request: &'a Request<'a>,
    pub url: Url<'a>,
    pub client: Option<IpAddr>,
    /// The bot that it claims to be from.
    pub bot: Option<BotId>,
    pub is_counted: bool,
}

type RequestVisitor<'v> = &'v mut (dyn FnMut(&ClassifiedRequest<'_>) -> Result<()> + Send);
type HitVisitor<'v> = &'v mut (dyn FnMut(&ReplayedHit<'_>) -> Result<()> + Send);
type FeedAgain = dyn Fn(&Scanner<ReplaySink<'_>>) -> Result<()> + Send + Sync;

/// A scan's source, and what is needed to classify its requests in the same way again.
#[derive(Clone)]
pub(super) struct Rereader {
    feed: Arc<FeedAgain>,
    context: Arc<ScanContext>,
}

impl Rereader {
    pub fn new(source: impl RequestSource, context: Arc<ScanContext>) -> Self {
        Self {
            feed: Arc::new(move |scanner| source.feed(scanner, None).map(drop)),
            context,
        }
    }
}

impl ScanResult {
    fn rereader(&self) -> Result<&Rereader> {
        let rereader = self.rereader.as_ref();
        rereader.ok_or_else(|| Error::usage("these requests cannot be read a second time"))
    }

    pub(super) fn context(&self) -> Result<&ScanContext> {
        Ok(&self.rereader()?.context)
    }

    /// Calls `visit` with each counted request, in the order of the input.
    pub fn replay(&self, visit: HitVisitor<'_>) -> Result<()> {
        let needs_traits = self.crawl.clients.groups().next().is_some();
        self.reread(needs_traits, &mut |classified| match classified.counted {
            true => replay_hit(&self.crawl, classified, visit),
            false => Ok(()),
        })
    }

    /// Calls `visit` with each request, whether or not the filters leave it out.
    pub fn replay_unfiltered(
        &self,
        mut visit: impl FnMut(UnjudgedRequest<'_>) + Send,
    ) -> Result<()> {
        self.reread(false, &mut |classified| {
            let claim = |id: ClaimId| self.claims.judged.get(id.0 as usize);
            let url = url::normalise(classified.url);
            visit(UnjudgedRequest {
                request: classified.request,
                url: Url::new(str::from_utf8(&url).unwrap_or_default()),
                client: classified.client,
                bot: classified.claim().and_then(claim).map(|(key, _)| key.bot),
                is_counted: classified.counted,
            });
            Ok(())
        })
    }

    fn reread(&self, needs_traits: bool, visit: RequestVisitor<'_>) -> Result<()> {
        let Rereader { feed, context } = self.rereader()?;
        // A finished scan has moved its claims out. Added in the same order, they get the same ids.
        for (key, _) in &self.claims.judged {
            context.ids.claim(key);
        }
        let sink = ReplaySink {
            needs_traits,
            visit,
        };
        let scanner = Scanner::with_sinks(Arc::clone(context), [sink]);
        feed(&scanner)?;
        let requests = |files: &[FileSummary]| -> u64 {
            files.iter().map(|file| file.lines.all_requests()).sum()
        };
        if requests(&scanner.files()) < requests(&self.input.files) {
            return Err(log_changed());
        }
        Ok(())
    }
}

fn log_changed() -> Error {
    Error::usage("a log changed while it was being read; run the command again")
}

fn replay_hit(
    crawl: &CrawlView,
    classified: &ClassifiedRequest<'_>,
    visit: HitVisitor<'_>,
) -> Result<()> {
    if usize::from(classified.host.0) >= crawl.hosts.len() {
        return Err(log_changed());
    }
    let group = (classified.client_id).and_then(|id| crawl.clients.group_of(id));
    let sender = match (classified.sender, group) {
        (Some(UnjudgedSender::Bot(claim)), _) => {
            let sender = crawl.senders.get(claim.0 as usize);
            Sender::Bot(sender.copied().flatten().ok_or_else(log_changed)?)
        }
        (_, Some(group)) => Sender::Automated(group),
        (Some(UnjudgedSender::Visitor(referrer, _)), _) => Sender::Visitor(referrer),
        (None, _) => Sender::Person,
    };
    let is_unclassified = classified.stored_pattern.is_some() && classified.traits.is_none();
    let class = match sender {
        Sender::Bot(_) => ClientClass::Declared,
        Sender::Automated(_) => ClientClass::Automated,
        _ if is_unclassified => ClientClass::Unclassified,
        _ => ClientClass::Person,
    };
    let url = url::normalise(classified.url);
    visit(&ReplayedHit {
        hit: classified.hit(sender),
        class,
        url: Url::new(str::from_utf8(&url).unwrap_or_default()),
        client: classified.client,
        request: classified.request,
        line: classified.line,
    })
}

struct ReplaySink<'v> {
    needs_traits: bool,
    visit: RequestVisitor<'v>,
}

impl Sink for ReplaySink<'_> {
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        (self.visit)(classified)
    }

    fn needs_visits(&self) -> bool {
        true
    }

    fn needs_traits(&self) -> bool {
        self.needs_traits
    }
}
