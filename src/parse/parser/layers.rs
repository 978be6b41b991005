//! Takes the envelopes and wrappers off a line, and parses what is inside.

use std::borrow::Cow;

use super::{LineParser, LineResult, trim_line};
use crate::model::Request;
use crate::parse::envelope::Envelope;
use crate::parse::wrapper::UnwrappedLine;
use crate::parse::{NoRequest, wrapper};

impl LineParser<'_> {
    /// Parses the line that is inside `envelopes`. It need not be trimmed.
    pub(super) fn parse_enveloped<'a>(
        &mut self,
        line: &'a [u8],
        envelopes: &[Envelope],
    ) -> LineResult<'a> {
        let Some((envelope, others)) = envelopes.split_first() else {
            return self.parse_content(line);
        };
        let outcome = envelope
            .open(line)
            .and_then(|layer| self.parse_opened(layer, others));
        match outcome {
            // A record may state its request in its own keys, where the others have a line.
            Err(NoRequest::Skipped) if let record @ [b'{', ..] = trim_line(line) => {
                self.parse_json(record).or(outcome)
            }
            outcome => outcome,
        }
    }

    /// Parses a line that is in the file's first format, inside its first envelope. It notes nothing for
    /// detection, and any error means only that the line needs the full search.
    #[inline(never)]
    pub(super) fn parse_plainly_enveloped<'a>(&mut self, line: &'a [u8]) -> LineResult<'a> {
        let envelope = self.layout.inference.envelopes.first();
        let (envelope, format) =
            (envelope.zip(self.layout.first_format())).ok_or(NoRequest::Skipped)?;
        let layer = match envelope {
            Envelope::Wrapper => (self.last_header.unwrap_line(line)).ok_or(NoRequest::Skipped)?,
            _ => envelope.open(line)?,
        };
        self.within(&layer, |parser| match &layer.inner {
            Cow::Borrowed(inner) => {
                parser.parse_as(format, parser.row(format, inner, trim_line(inner)))
            }
            Cow::Owned(inner) => {
                let row = parser.row(format, inner, trim_line(inner));
                parser.parse_as(format, row).map(Request::into_owned)
            }
        })
    }

    fn parse_opened<'a>(
        &mut self,
        layer: UnwrappedLine<'a>,
        others: &[Envelope],
    ) -> LineResult<'a> {
        let outcome = self.within(&layer, |parser| match &layer.inner {
            Cow::Borrowed(inner) => parser.parse_enveloped(inner, others),
            Cow::Owned(inner) => parser
                .parse_enveloped(inner, others)
                .map(Request::into_owned),
        });
        self.envelope = Some(layer.kind)
            .filter(|kind| !kind.is_empty())
            .or(self.envelope);
        outcome
    }

    /// Parses a line that may be inside up to `layers` wrappers. The innermost text is tried first,
    /// because a wrapper can be mistaken for a line's first field.
    pub(super) fn parse_wrapped<'a>(
        &mut self,
        line: &'a [u8],
        layers: usize,
        is_inner: bool,
    ) -> LineResult<'a> {
        let Some(layer) = self.last_header.unwrap_line(line).filter(|_| layers > 0) else {
            return self.parse_unwrapped(line, is_inner);
        };
        let inside = self.within(&layer, |parser| match &layer.inner {
            Cow::Owned(inner) => parser
                .parse_wrapped(trim_line(inner), layers - 1, true)
                .map(Request::into_owned),
            Cow::Borrowed(inner) => {
                let shorter = (layer.may_name_sender).then(|| wrapper::after_sender(inner));
                // If the shorter line has no client, the word taken for a sender was the client.
                let has_client = |request: &Request<'_>| {
                    !(request.peer.is_empty() && request.forwarded.is_empty())
                };
                let first = (shorter.flatten())
                    .map(|inner| parser.parse_unwrapped(inner, true))
                    .filter(|outcome| outcome.as_ref().is_ok_and(has_client));
                first.unwrap_or_else(|| parser.parse_wrapped(trim_line(inner), layers - 1, true))
            }
        });
        // Load balancers start their own lines with a time, which looks like a syslog header.
        if inside.is_err() && layer.may_name_sender {
            let nearest = self.nearest;
            match self.parse_unwrapped(line, is_inner) {
                Err(NoRequest::Rejected(_)) if self.layout.wrapped => self.nearest = nearest,
                outcome => return outcome,
            }
        }
        // A first field before ` | ` looks like the name of a service.
        if inside.is_err() && layer.kind == wrapper::COMPOSE {
            let nearest = self.nearest;
            match self.parse_unwrapped(line, is_inner) {
                Ok(request) => return Ok(request),
                Err(_) => self.nearest = nearest,
            }
        }
        self.wrapper = Some(layer.kind);
        inside
    }

    /// Runs `parse` with the time at which the collector of `layer` received the line.
    #[inline(always)]
    fn within<T>(&mut self, layer: &UnwrappedLine<'_>, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.times.received;
        self.times.received = layer.time.or(outer);
        let outcome = parse(self);
        self.times.received = outer;
        outcome
    }
}
