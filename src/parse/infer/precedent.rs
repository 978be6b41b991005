//! Whether the layout that was worked out for one log also suits another.
//!
//! A site's rotated logs nearly always share a layout. Searching again for each would cost more than
//! reading a small one, and a quiet day shows less about the fields than a busy one.

use std::cmp::Reverse;
use std::sync::Arc;

use bstr::ByteSlice;

use super::fields::fields;
use super::lines::{SAMPLE_LINES, Sample};
use super::look::Look;
use super::reading::Reading;
use super::sample::SampleField;
use super::search::{KnownFit, rejects_few};
use super::text::{self, TRIAL_LINES, spread};
use super::usual_values::UsualValues;
use super::{Doubt, keyed, last_referrer, reads_start, roles, text_layout};
use crate::parse::detect::FIRST_SAMPLE;
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::template::Template;
use crate::parse::template_parser::{Matching, TemplateParser};
use crate::parse::values::is_link;
use crate::parse::{LogLayout, copied_text, trim_line};

/// How many of its own lines show what a precedent's fields hold.
const SHOWN_LINES: usize = 200;

/// A layout that a search has found, with what its fields held.
pub(crate) struct Precedent<'f> {
    /// As it reads its own log. For a known format of text, a template tells the fields apart.
    layout: LogLayout<'f>,
    provisional: Arc<LogLayout<'f>>,
    known_fit: KnownFit,
    header: Option<Vec<u8>>,
    /// The length of its log, if that is too short to show what a longer one would.
    short_length: Option<usize>,
    fields: UsualValues,
    /// Whether another log may show a role that this one has not, and so needs a closer look.
    pub(in crate::parse) is_incomplete: bool,
}

impl<'f> Precedent<'f> {
    /// Returns `None` unless `layout` took a search, and is the only one in `sample`.
    pub(in crate::parse) fn of(
        layout: &LogLayout<'f>,
        known_fit: KnownFit,
        sample: &[u8],
    ) -> Option<Self> {
        let (provisional, inference) = (layout.provisional.clone()?, &layout.inference);
        let is_mixed = inference.second_format.is_some() && inference.required_fields.is_none();
        if is_mixed || inference.has_misplaced_values || layout.has_directives {
            return None;
        }
        let (mut layout, sample) = (layout.clone(), &*copied_text::original(sample));
        let shown = excerpt(&layout, sample, SHOWN_LINES);
        let lines = Sample::of(&shown, SAMPLE_LINES);
        let fields = fields(&layout, &shown).or_else(|| {
            let found = text::infer(&lines.inside(&layout).request_rows(), &[])?;
            layout.inference.template = Some(found.template);
            fields(&layout, &shown)
        })?;
        // A table whose first rows gave no request also has the template that a refusal would show.
        (layout.inference.template).take_if(|_| fields.iter().any(|it| it.is_keyed));
        let requests = Reading::of(&layout, &lines.0).count();
        Some(Self {
            provisional,
            known_fit,
            header: header(&layout, sample).map(Vec::from),
            short_length: Some(sample.len()).filter(|it| *it < FIRST_SAMPLE / 2),
            is_incomplete: may_hide_role(&fields, || shows_query(&layout, sample)),
            fields: UsualValues::of(&fields, layout.inference.template.as_ref(), requests),
            layout,
        })
    }

    /// Returns the layout of the log that starts with `text`, if this one suits it.
    pub(in crate::parse) fn lend(
        &self,
        known_fit: KnownFit,
        text: &[u8],
        is_whole: bool,
    ) -> Option<LogLayout<'f>> {
        let text = &*copied_text::original(text);
        let is_alike = known_fit == self.known_fit
            && header(&self.layout, text) == self.header.as_deref()
            && self.short_length.is_none_or(|it| text.len() <= 2 * it);
        let lent = (is_alike && self.suits(text)).then(|| LogLayout {
            // Each log's own dates show their order.
            date_order: self.layout.formats.settings.date_order,
            ..LogLayout::clone(&self.provisional)
        })?;
        let lent = (lent.settle(text, is_whole, Some(&self.layout))).ok()?;
        // A prefix takes in any field that is added to it, and a search may find the client there.
        (!may_miss_clients(&lent) || may_miss_clients(&self.layout)).then_some(lent)
    }

    /// Whether a template that a log's `start` has given lacks nothing, and suits its `later` lines as it would another log's.
    pub(in crate::parse) fn is_borne_out(
        layout: &LogLayout<'f>,
        start: &[u8],
        later: &[u8],
    ) -> bool {
        // Spaces that all the first lines have may be a field that later ones fill.
        layout
            .inference
            .used_template()
            .is_some_and(|it| !it.is_padded())
            && !layout.inference.margins.are_common()
            && layout.inference.doubts.is_empty()
            && Self::of(layout, KnownFit::Unread, start)
                .is_some_and(|it| !it.is_incomplete && it.suits(later))
    }

    /// Whether no known format read its own log.
    pub(in crate::parse) fn needed_inference(&self) -> bool {
        self.layout.inference.is_needed
    }

    pub(in crate::parse) fn reads(&self, lines: &[u8]) -> bool {
        !lines.is_empty() && reads_start(&self.layout, lines)
    }

    /// Orders precedents by their roles, and then by how few doubts they leave.
    pub(in crate::parse) fn certainty(&self) -> impl Ord + use<> {
        (
            self.fields.count_roles(),
            Reverse(self.layout.inference.doubts.len()),
        )
    }

    fn suits(&self, text: &[u8]) -> bool {
        let count = if self.is_incomplete {
            SAMPLE_LINES
        } else {
            TRIAL_LINES
        };
        let shown = excerpt(&self.layout, text, count);
        let reading = Reading::of(&self.layout, &Sample::of(&shown, SAMPLE_LINES).0);
        let (rejected, requests) = (&reading.rejected, reading.count());
        // A first line that is rejected may be a header.
        let has_one_layout = rejected.first().is_none_or(|first| {
            *first > 1 && 10 * rejected.len() <= requests && rejects_few(&self.layout, text)
        });
        has_one_layout
            && reading.looks_right()
            && 25 * reading.misplaced <= requests
            && !self.has_further_fields(text, &shown)
            && fields(&self.layout, &shown).is_some_and(|fields| {
                self.fields.resemble(&fields, requests) && self.keeps_roles(fields)
            })
            && !self.fills_open_field(text)
            && !self.hides_referrer(text)
            && !self.fills_spaces(text)
    }

    /// Whether lines of `text` end in more fields than its own did. One of those `shown` is reason to look.
    fn has_further_fields(&self, text: &[u8], shown: &[u8]) -> bool {
        let (parser, usual) = (self.layout.parser(), self.layout.optional_fields.count);
        parser.may_have_more_fields(shown, usual) && parser.optional_fields(text).count > usual
    }

    /// Whether a line of `text` has a value, however rare, that could give a field of the template a role.
    fn fills_open_field(&self, text: &[u8]) -> bool {
        let template = self.layout.inference.template.as_ref();
        let Some(template) = template.filter(|_| self.fields.has_open_field()) else {
            return false;
        };
        let parser = TemplateParser::new(template, &[], Matching::Picky);
        let lines = Sample::first(text).inside(&self.layout);
        let mut rows = lines.rows().into_iter().filter_map(|it| parser.split(it));
        rows.any(|values| self.fields.fills_open_field(&values))
    }

    /// Whether a line has a value where its own lines had only spaces, which passed for padding or a margin.
    fn fills_spaces(&self, text: &[u8]) -> bool {
        let inference = &self.layout.inference;
        let lines = || Sample::of(text, SAMPLE_LINES);
        let fills_margin = || lines().inside(&self.layout).own_margins().have_values();
        let fills_padding = || {
            let mut parser = self.layout.parser();
            let mut requests =
                (lines().0.into_iter()).flat_map(|(number, line)| parser.parse(number, line));
            requests.any(|it| {
                it.target.contains(&b' ') || is_link(&it.agent) && it.agent.contains(&b' ')
            })
        };
        inference.margins.are_common() && !inference.margins.have_values() && fills_margin()
            || inference.used_template().is_some_and(Template::is_padded) && fills_padding()
    }

    fn hides_referrer(&self, text: &[u8]) -> bool {
        let template = self.layout.inference.used_template();
        (template.filter(|it| last_referrer::has_room(it))).is_some_and(|template| {
            let lines = Sample::of(text, SAMPLE_LINES).inside(&self.layout);
            last_referrer::may_be_hidden(template, &lines.request_rows())
        })
    }

    /// Whether the values of `fields` suggest no role that they lack, as two numbers that have traded
    /// places would. They may be too few to prove their roles, but nothing else tells a response time.
    fn keeps_roles(&self, mut fields: Vec<SampleField>) -> bool {
        let choices = &self.layout.formats.settings.fields;
        let own = Vec::from_iter(fields.iter().map(|it| it.binding));
        let doubts = match self.layout.inference.template {
            Some(_) => text_layout::assign_numbered(&mut fields, choices),
            None => {
                for field in &mut fields {
                    field.binding = field.binding.filter(|it| !is_guess(*it));
                }
                keyed::refine(&mut fields, choices).unwrap_or_default()
            }
        };
        let meaning = |binding: Option<RoleBinding>| binding.map(|it| (it.role, it.unit));
        let is_kept = |(field, own): (&SampleField, &Option<RoleBinding>)| {
            let may_be_unproven = |own: RoleBinding| {
                (!field.is_keyed || is_guess(own))
                    && (own.role != FieldRole::Duration || field.presence() == 0.0)
            };
            // Scanners give the URL that they ask for as the referrer.
            let is_own_link = own.is_some_and(|it| it.role == FieldRole::Referrer)
                && field.role() == Some(FieldRole::Url);
            meaning(field.binding) == meaning(*own)
                || is_own_link
                || field.binding.is_none() && own.is_some_and(may_be_unproven)
        };
        let is_dealt_with = |doubt: &Doubt| {
            let mut unproven =
                (fields.iter()).filter_map(|it| Some(roles::guessed(it, it.binding?)));
            (self.layout.inference.doubts.iter()).any(|it| it.role == doubt.role)
                || unproven.any(|it| it == *doubt)
        };
        fields.iter().zip(&own).all(is_kept) && doubts.iter().all(is_dealt_with)
    }
}

fn may_miss_clients(layout: &LogLayout<'_>) -> bool {
    let mut doubts = layout.inference.doubts.iter();
    doubts.any(|it| it.role == Some(FieldRole::Forwarded))
}

/// Whether a key has its role from its values, and not from its name.
fn is_guess(binding: RoleBinding) -> bool {
    binding == binding.ranked(roles::INFERRED)
}

/// Whether a role is missing that a spare field could have: one that was empty, left out, or a number.
fn may_hide_role(fields: &[SampleField], has_queries: impl Fn() -> bool) -> bool {
    let lacks = |role| fields.iter().all(|it| it.role() != Some(role));
    let mut spare = fields.iter().filter(|it| it.binding.is_none());
    let leaves_out = |it: &SampleField| it.is_keyed && it.values.iter().any(Vec::is_empty);
    let has_room = fields.iter().any(|it| it.is_open() || leaves_out(it));
    let lacks_text = || {
        lacks(FieldRole::Agent)
            || lacks(FieldRole::Referrer)
            || lacks(FieldRole::Query) && !has_queries()
    };
    has_room && lacks_text() || lacks(FieldRole::Bytes) && spare.any(|it| it.mostly(Look::Integer))
}

/// Whether a URL in `sample` has its query with it.
fn shows_query(layout: &LogLayout<'_>, sample: &[u8]) -> bool {
    let mut parser = layout.parser();
    let mut lines = (1..)
        .zip(sample.lines())
        .filter(|it| it.1.contains(&b'?'))
        .take(SAMPLE_LINES);
    lines.any(|(number, line)| {
        parser
            .parse(number, line)
            .is_ok_and(|it| it.target.contains(&b'?'))
    })
}

/// Returns the number of the last line above the first request, or zero.
fn title_lines(layout: &LogLayout<'_>) -> usize {
    let header = layout.header.as_ref().map_or(0, |(number, _)| *number);
    header.max(layout.inference.title_lines) as usize
}

fn header<'t>(layout: &LogLayout<'_>, text: &'t [u8]) -> Option<&'t [u8]> {
    let last = title_lines(layout).checked_sub(1)?;
    text.lines().nth(last).map(trim_line)
}

/// Returns any header, the first and the last line of the usual sample, and `count` from between them.
fn excerpt(layout: &LogLayout<'_>, text: &[u8], count: usize) -> Vec<u8> {
    let mut lines = Vec::from_iter(text.lines().take(SAMPLE_LINES));
    let mut middle = lines.split_off((title_lines(layout) + 1).min(lines.len()));
    let last = middle.pop();
    lines.extend(spread(&middle, count).into_iter().chain(last));
    bstr::join("\n", lines)
}
