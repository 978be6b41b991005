//! The search among templates of text.

use std::sync::Arc;

use super::{Candidate, SearchStep};
use crate::parse::LogLayout;
use crate::parse::formats::{FieldChoice, LogFormat};
use crate::parse::infer::lines::Sample;
use crate::parse::infer::look::{Look, looks_like_json, mentions_request};
use crate::parse::infer::optional_fields::further_fields;
use crate::parse::infer::reading::Reading;
use crate::parse::infer::sample::SampleField;
use crate::parse::infer::text_layout::TextLayout;
use crate::parse::infer::{Doubt, roles, text};
use crate::parse::role::{FieldRole, RoleBinding};
use crate::util::words;

/// Fewer unread lines than this are broken ones, and have no layout of their own.
pub(super) const SECOND_LAYOUT_LINES: usize = 5;

impl<'f> SearchStep<'_, 'f> {
    pub(super) fn best_of_text(&self, mut best: Candidate<'f>) -> Candidate<'f> {
        let is_pinned = self.base.formats.settings.format.is_some();
        let Some(found) = (!is_pinned)
            .then(|| text::infer(&self.inner.request_rows(), self.choices()))
            .flatten()
        else {
            return best;
        };
        let mut layout = self.base.clone();
        (layout.header, layout.has_directives, layout.wrapped) = (None, false, false);
        layout.inference.format = Some(Arc::new(LogFormat::inferred(&found.template)));
        layout.inference.template = Some(found.template.clone());
        layout.inference.doubts.clone_from(&found.doubts);
        layout.inference.is_exclusive = true;
        layout.inference.margins = self.inner.margins;
        let mut candidate = self.accepted(layout, &found.fields).map(|it| {
            // A known format may read more lines only because it lets them lack a last field.
            match it.reading.count() < self.known.count() {
                true => (self.sample).try_layout(self.sample.with_second_layout(it)),
                false => it,
            }
        });
        if let Some(Candidate {
            layout,
            reading,
            is_correction,
        }) = &mut candidate
        {
            layout.inference.is_exclusive =
                2 * reading.common_times(&self.known).count() > self.known.count();
            *is_correction = self.corrects(&found, reading, &best);
        }
        let is_plain = !best.layout.inference.reads_text()
            && best.layout.inference.envelopes == self.base.inference.envelopes;
        if is_plain && best.reading.count() == 0 {
            best.layout.inference.template = Some(found.template);
        } else if is_plain && best.reading.is_combined() {
            let doubts = doubts_about_combined(&found, &best.reading);
            if !doubts.is_empty() {
                // `botlog formats` shows the template, for its fields' numbers.
                let doubted = Vec::from_iter(doubts.iter().filter_map(|it| it.role));
                best.layout.inference.doubts = doubts;
                best.layout.inference.template = Some(found.as_combined(&doubted));
            }
        }
        best.or_better(candidate)
    }

    /// Whether a template finds a value that `best` has missed or mistaken.
    fn corrects(&self, found: &TextLayout, reading: &Reading<'_>, best: &Candidate<'_>) -> bool {
        let other = &best.reading;

        if best.layout.inference.labels.is_some() {
            // Text that is only partly labelled.
            return reading.gains_extra_over(other) && !reading.loses_extras_of(other);
        }
        let is_chosen = self.choices().iter().any(FieldChoice::is_numbered);
        let has_other_size = found.later_size().is_some()
            && reading.sizes.iter().sum::<u64>() != other.sizes.iter().sum::<u64>();
        let gains_host =
            reading.hosts > other.hosts + other.count() / 10 && !reading.loses_extras_of(other);
        let gains_duration = reading.durations > other.durations + other.count() / 2
            && !reading.loses_extras_of(other)
            && !(found.doubts.iter()).any(|it| it.role == Some(FieldRole::Duration));
        let gains_clients = (other.distinct_clients == 1 || other.public_clients == 0)
            && found.visitors().is_some();
        // Where few requests have one, counting does not show that it was read as the referrer.
        let frees_agents = reading.agents > 2 * other.agents + SECOND_LAYOUT_LINES
            && 2 * reading.misplaced < other.misplaced;
        is_chosen
            || frees_agents
            || !other.looks_right() && reading.looks_right()
            || other.is_combined()
                && (has_other_size || gains_host || gains_duration || gains_clients)
    }
}

/// Returns what a template shows to be uncertain or lost, should the `combined` reading be kept.
fn doubts_about_combined(found: &TextLayout, combined: &Reading<'_>) -> Vec<Doubt> {
    let is_on_size = |doubt: &&Doubt| doubt.role == Some(FieldRole::Bytes);
    let on_size = found.doubts.iter().filter(is_on_size).cloned();
    let lost = found.fields.iter().filter_map(|field| {
        let binding = field.binding?;
        let read = match binding.role {
            FieldRole::Host => combined.hosts,
            FieldRole::Duration if field.mostly(Look::Integer) => {
                combined.durations + combined.lone_numbers
            }
            FieldRole::Duration => combined.durations,
            _ => return None,
        };
        (10 * read < 9 * field.present().count()).then(|| roles::unread_in_combined(field, binding))
    });
    let other_size = (found.second_number_without_size().or(found.later_size()))
        .map(|field| roles::unread_in_combined(field, RoleBinding::new(FieldRole::Bytes)));
    let on_size = (on_size.filter(|_| found.has_second_size()))
        .chain(other_size)
        .take(1);
    // A chain and a proxy look just like a client and the server's own address.
    let on_client = found.visitors().filter(|_| combined.public_clients == 1);
    let on_client = on_client.map(|field| Doubt {
        role: Some(FieldRole::Client),
        text: format!(
            "{} was read as a forwarding chain, and the one address that every line has as a proxy's. If that is the server's own, give --field client={}, and otherwise --log-format combined.",
            field.name(),
            field.key
        ),
    });
    // A virtual host without a name is logged as an address too.
    let on_host = (found.first_upstreams())
        .map(|field| roles::guessed(field, RoleBinding::new(FieldRole::Host)));
    let has_no_host = |it: &&Doubt| it.role == Some(FieldRole::Host) && combined.hosts == 0;
    let unread_host = (found.doubts.iter().filter(has_no_host))
        .filter(|_| (found.fields.iter()).all(|it| it.role() != Some(FieldRole::Host)));
    on_size
        .chain(unread_host.cloned())
        .chain(lost)
        .chain(on_client)
        .chain(on_host)
        .collect()
}

impl Sample<'_> {
    /// Adds a layout for the lines that `best` rejects, as where a site has changed its format.
    pub(super) fn with_second_layout<'f>(&self, best: Candidate<'f>) -> LogLayout<'f> {
        let Candidate {
            mut layout,
            reading,
            ..
        } = best;
        let unread = self
            .0
            .iter()
            .filter(|it| reading.rejected.binary_search(&it.0).is_ok());
        let unread = Sample(unread.copied().collect()).inside(&layout);
        let lines = Vec::from_iter(
            unread
                .rows()
                .into_iter()
                .filter(|it| mentions_request(it) && !looks_like_json(it)),
        );
        // A few lines can only be an inferred layout's own, without its last fields.
        let are_many = lines.len() >= reading.count() / 20;
        let is_worth_trying = reading.count() > 0
            && layout.inference.second_format.is_none()
            && lines.len() >= SECOND_LAYOUT_LINES
            && (are_many || layout.inference.used_template().is_some());
        if !is_worth_trying || layout.header.is_some() || layout.formats.settings.format.is_some() {
            return layout;
        }
        let is_whole = |found: &TextLayout| {
            let has_agent = found
                .fields
                .iter()
                .any(|it| it.role() == Some(FieldRole::Agent));
            // Lines that were cut short have a layout too.
            let is_cut = 2 * reading.agents > reading.count() && !has_agent;
            roles::are_enough(&found.fields, false, &[])
                && 2 * found.fields[0].values.len() > lines.len()
                && !is_cut
        };
        let Some(second) = text::infer(&lines, &[]).filter(is_whole) else {
            return layout;
        };
        let longer = (layout.inference.used_template()).filter(|it| it.extends(&second.template));
        if longer.is_none() && !are_many {
            return layout;
        }
        // Fewer lines show less of a field, so one that may have a role is not passed over in silence.
        let is_plain = |field: &SampleField| field.share(|look| look != Look::Other) < 0.5;
        let lacks_plain_words = longer.is_some_and(|longer| {
            let fields = further_fields(self, &layout, longer, &second.template);
            fields.iter().all(is_plain)
        });
        if let Some(longer) = longer {
            let format = LogFormat::with_optional_end(longer, &second.template);
            layout.inference.format = Some(Arc::new(format));
        }
        let inference = &mut layout.inference;
        inference.second_format = Some(Arc::new(LogFormat::inferred(&second.template)));
        if lacks_plain_words {
            inference.required_fields = Some(second.template);
        } else {
            let text = format!(
                "some lines have another layout, which was read as {}. To check it, give those lines to botlog formats.",
                words::excerpt(second.template.to_string().as_bytes())
            );
            inference.doubts.push(Doubt { role: None, text });
        }
        layout
    }
}
