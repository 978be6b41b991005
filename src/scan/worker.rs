//! One thread's share of a scan: the loop that parses, classifies and hands on each request.

use std::borrow::Cow;
use std::net::IpAddr;

use bstr::ByteSlice;

use super::TextKey;
use super::claim::VerdictSource;
use super::classify::{Classifier, ClientKind};
use super::overlap::OverlapCheck;
use super::sink::{ClassifiedRequest, Sink};
use super::summary::{FileId, FilterOutcome, LineCounts, LineRejection};
use super::table::UnjudgedSender;
use crate::input::{Chunk, MAX_LINE};
use crate::model::time::Day;
use crate::model::url::Url;
use crate::model::{HitFilter, LinePosition, Request, Result, url};
use crate::parse::{LineParser, NoRequest, trim_line};
use crate::util::words;

pub(crate) struct ScanWorker<S> {
    pub classifier: Classifier,
    pub(super) sink: S,
}

impl<S: Sink> ScanWorker<S> {
    /// `site` is the host of lines that name none, and may be empty.
    pub(super) fn push_chunk(
        &mut self,
        file: FileId,
        site: &str,
        mut parser: LineParser<'_>,
        chunk: &Chunk,
        overlaps: &mut OverlapCheck<'_>,
    ) -> Result<LineCounts> {
        let mut lines = LineCounts::default();
        // A store knows a request by its line as it stands in the file, so both are kept.
        let restored = parser.restore_ahead(chunk.text());
        let mut restored_lines = matches!(restored, Cow::Owned(_)).then(|| restored.lines());
        for (number, raw) in chunk.lines() {
            let text = (restored_lines.as_mut()).map_or(raw, |it| it.next().unwrap_or_default());
            if overlaps.is_repeated(number) {
                parser.apply_directives(raw);
                continue;
            }
            let line = trim_line(raw);
            overlaps.add_line(text);
            let rejection = |reason| LineRejection {
                line: number,
                reason,
                excerpt: words::excerpt(line),
            };
            if line.len() > MAX_LINE {
                lines.reject(|| rejection("longer than the limit of 1 MiB".into()));
                continue;
            }
            match parser.parse(number, text) {
                Ok(ref request) => {
                    let proxies = &self.classifier.context.proxies;
                    let client = proxies.client_of(&request.peer, &request.forwarded);
                    let bot = self
                        .classifier
                        .bot_of_agent(&request.agent, self.sink.needs_traits());
                    overlaps.mark_request(request, bot.is_ok_and(|bot| bot.is_monitor));
                    let kind = match bot {
                        Ok(bot) => ClientKind::Bot(bot, VerdictSource::Fresh),
                        Err(agent) => ClientKind::Unnamed(agent),
                    };
                    let place = (file, LinePosition::of_line(number));
                    let outcome = self.push(place, site, line, request, client, kind)?;
                    lines.add_request(number, request.time, !request.agent.is_empty(), outcome);
                    lines.add_values(number, request, client.is_some());
                    lines.add_fit(number, parser.has_extra_separator);
                    lines
                        .misplaced
                        .add_if(parser.doubts_layout(number, request), number);
                }
                Err(NoRequest::Skipped) => lines.skipped += 1,
                Err(NoRequest::Rejected(mismatch)) => {
                    lines.reject(|| rejection(mismatch.describe(line)));
                }
            }
        }
        Ok(lines)
    }

    /// Takes a request whose client the caller has identified.
    pub fn push_identified(
        &mut self,
        place: (FileId, LinePosition),
        request: &Request<'_>,
        client: Option<IpAddr>,
        kind: ClientKind<'_>,
    ) -> Result<FilterOutcome> {
        self.push(place, "", b"", request, client, kind)
    }

    #[inline(always)]
    fn push(
        &mut self,
        (file, position): (FileId, LinePosition),
        site: &str,
        line: &[u8],
        request: &Request<'_>,
        client: Option<IpAddr>,
        kind: ClientKind<'_>,
    ) -> Result<FilterOutcome> {
        let classifier = &mut self.classifier;
        let (target_host, url) = url::split_target(&request.target);
        let (host_name, site) = match (&*request.host, target_host) {
            (b"" | b"-" | b"_", b"") => (site.as_bytes(), site),
            (b"", host) | (host, _) => (host, ""),
        };
        let (host, is_wanted_host) = classifier.host(host_name);
        let filter = &classifier.context.settings.filter;
        let shows_coverage =
            is_wanted_host && filter.matches_time(request.time) && filter.matches_address(client);
        let bot = match kind {
            ClientKind::Bot(bot, _) => Some(bot),
            _ => None,
        };
        let in_scope = shows_coverage && (filter.urls.is_empty() || is_wanted_url(filter, &url));
        let is_wanted_sender = bot.map_or(filter.senders.is_empty(), |bot| bot.is_wanted);
        let counted = in_scope && is_wanted_sender;

        let visit = match kind {
            _ if !(in_scope && self.sink.needs_visits()) => None,
            ClientKind::Bot(..) => None,
            ClientKind::Unnamed(_) => classifier.visit(request, &url),
            // The path may have been normalised by an older release, which spelt it differently.
            ClientKind::Stored(stored) => stored.referrer.map(|it| (it, url::normalise(&url))),
        };
        let (traits, stored_pattern) = match kind {
            ClientKind::Unnamed(agent) if self.sink.needs_traits() => {
                let proxies = &classifier.context.proxies;
                let traits = classifier
                    .traits
                    .traits(request, &url, (client, agent.key), proxies);
                (Some((traits, agent.browser)), None)
            }
            ClientKind::Stored(stored) => (stored.traits, Some(stored.pattern)),
            _ => (None, None),
        };
        let client_id = traits.map(|(traits, _)| traits.client_id(Day::utc(request.time)));
        let sender = match (kind, &visit) {
            (ClientKind::Bot(bot, source), _) => {
                let claim = classifier.claim((bot, source), client, Day::utc(request.time), file);
                Some(UnjudgedSender::Bot(claim))
            }
            (_, Some((referrer, _))) => Some(UnjudgedSender::Visitor(
                *referrer,
                client_id.unwrap_or_default(),
            )),
            _ => None,
        };
        self.sink.accept(&ClassifiedRequest {
            request,
            file,
            line,
            position,
            client,
            sender,
            agent: match kind {
                _ if request.agent.is_empty() => None,
                ClientKind::Bot(..) => None,
                ClientKind::Unnamed(agent) => Some(agent.key),
                ClientKind::Stored(_) => Some(TextKey::of(&request.agent)),
            },
            traits,
            client_id,
            stored_pattern,
            device: bot.and_then(|bot| bot.device),
            is_monitor: bot.is_some_and(|bot| bot.is_monitor),
            host,
            host_name,
            site,
            url: &url,
            landing_path: visit.as_ref().map_or(b"", |(_, path)| path),
            shows_coverage,
            in_scope,
            counted,
        })?;
        Ok(match counted {
            true => FilterOutcome::Counted,
            false if shows_coverage && is_wanted_sender => FilterOutcome::OtherUrl,
            false => FilterOutcome::Filtered,
        })
    }
}

#[inline(never)]
fn is_wanted_url(filter: &HitFilter, logged: &[u8]) -> bool {
    let url = url::normalise(logged);
    filter.matches_listed_url(Url::new(str::from_utf8(&url).unwrap_or_default()))
}
