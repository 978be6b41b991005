//! What a scanner hands on, and the trait of all that receive it.

use std::net::IpAddr;

use super::clients::{ClientTable, RequestTraits, TextKey};
use super::summary::FileId;
use super::table::{HitTable, UnjudgedSender};
use crate::bots::{Browser, Device};
use crate::model::{ClaimId, ClientId, Hit, HostId, LinePosition, Request, Result};

/// A request as its log states it, with what the scanner has worked out about it.
pub(crate) struct ClassifiedRequest<'a> {
    pub request: &'a Request<'a>,
    pub file: FileId,
    /// Empty if the request did not come from a line.
    pub line: &'a [u8],
    /// Its place in the file.
    pub position: LinePosition,
    /// The client's address, which may have been found behind a proxy.
    pub client: Option<IpAddr>,
    /// `None` for other people, and for visitors too unless a sink [needs](Sink::needs_visits) them.
    pub sender: Option<UnjudgedSender>,
    /// The key of its user agent, unless that is a bot's or empty.
    pub agent: Option<TextKey>,
    /// Set only if a sink [needs](Sink::needs_traits) them and the request names no bot. Rows of
    /// store format 1 have none.
    pub traits: Option<(RequestTraits, Browser)>,
    /// Set whenever `traits` is.
    pub client_id: Option<ClientId>,
    /// The pattern that a store kept of the URL of a request that names no bot.
    pub stored_pattern: Option<&'a str>,
    /// The device that a bot crawls as.
    pub device: Option<Device>,
    /// Whether it is from a bot that monitors the site, such as a health check.
    pub is_monitor: bool,
    pub host: HostId,
    /// The host as the log or `--site` spells it.
    pub host_name: &'a [u8],
    /// The file's `--site` host, if the line has no host of its own. Otherwise empty.
    pub site: &'a str,
    /// The path and query, not yet normalised.
    pub url: &'a [u8],
    /// The normalised path that a visitor landed on. Empty for other senders.
    pub landing_path: &'a [u8],
    /// Whether it passes the filter's conditions on time, host and address, and so shows that the
    /// log has no gap here.
    pub shows_coverage: bool,
    /// Whether it passes those on URLs too.
    pub in_scope: bool,
    /// Whether it passes the condition on senders too.
    pub counted: bool,
}

impl ClassifiedRequest<'_> {
    #[inline]
    pub fn hit<S>(&self, sender: S) -> Hit<S> {
        Hit::new(self.request, self.position, self.host, sender)
    }

    /// `None` unless the sender says that it is a bot.
    #[inline]
    pub fn claim(&self) -> Option<ClaimId> {
        match self.sender {
            Some(UnjudgedSender::Bot(claim)) => Some(claim),
            _ => None,
        }
    }
}

/// Receives a scan's requests. Each thread has its own sink.
///
/// Sinks compose: a pair of sinks is a sink, and so is an optional one.
pub(crate) trait Sink: Send {
    /// Called for every request, filtered ones too.
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()>;

    /// Passes on what is buffered. It is called when the scan ends.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether the scanner should look for visits, which costs time for every person's request.
    fn needs_visits(&self) -> bool {
        false
    }

    /// Whether the scanner should work out the traits of the requests that name no bot.
    fn needs_traits(&self) -> bool {
        false
    }

    /// The client table that this sink fills, whose clients are classed when the scan ends.
    fn client_table(&self) -> Option<&ClientTable> {
        None
    }

    /// The hit table that this sink fills, which becomes part of the scan's result.
    fn hit_table(&self) -> Option<&HitTable> {
        None
    }
}

impl<A: Sink, B: Sink> Sink for (A, B) {
    #[inline]
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        self.0.accept(classified)?;
        self.1.accept(classified)
    }

    fn flush(&mut self) -> Result<()> {
        self.0.flush()?;
        self.1.flush()
    }

    #[inline]
    fn needs_visits(&self) -> bool {
        self.0.needs_visits() || self.1.needs_visits()
    }

    #[inline]
    fn needs_traits(&self) -> bool {
        self.0.needs_traits() || self.1.needs_traits()
    }

    fn client_table(&self) -> Option<&ClientTable> {
        self.0.client_table().or(self.1.client_table())
    }

    fn hit_table(&self) -> Option<&HitTable> {
        self.0.hit_table().or(self.1.hit_table())
    }
}

impl<S: Sink> Sink for Option<S> {
    #[inline]
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        self.as_mut().map_or(Ok(()), |sink| sink.accept(classified))
    }

    fn flush(&mut self) -> Result<()> {
        self.as_mut().map_or(Ok(()), S::flush)
    }

    #[inline]
    fn needs_visits(&self) -> bool {
        self.as_ref().is_some_and(S::needs_visits)
    }

    #[inline]
    fn needs_traits(&self) -> bool {
        self.as_ref().is_some_and(S::needs_traits)
    }

    fn client_table(&self) -> Option<&ClientTable> {
        self.as_ref()?.client_table()
    }

    fn hit_table(&self) -> Option<&HitTable> {
        self.as_ref()?.hit_table()
    }
}
