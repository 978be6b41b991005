//! Works out how to read a log that the known formats read badly or not at all.
//!
//! `search` proposes layouts: other roles for keys (`keyed`), an envelope around each line
//! (`envelopes`), or a template (`text`). Each is run by the real parser on a sample, and replaces
//! the known formats only if its `Reading` is better. `roles` says what each field means.
//! A combined log keeps its parser, and `extras` gives roles to the fields that a site has added.

mod empty_values;
mod envelopes;
mod extras;
mod fields;
mod keyed;
mod last_referrer;
mod lines;
mod look;
mod margins;
mod merged_fields;
mod names;
mod optional_fields;
mod other_links;
mod precedent;
#[cfg(test)]
pub(super) mod random_layouts;
mod reading;
mod resampling;
mod right_values;
mod roles;
mod sample;
mod search;
mod tables;
mod text;
mod text_layout;
mod tokens;
mod unread_addresses;
mod usual_values;
mod varied_lines;

use std::sync::Arc;

use foldhash::HashMap;

use super::envelope::Envelope;
use super::formats::LogFormat;
use super::keys::{KeyHash, KeyMap};
use super::record::RecordSyntax;
use super::role::FieldRole;
use super::template::{Template, TemplateField};

pub(super) use empty_values::unplaced_empty_values;
pub(super) use extras::ExtrasSample;
pub(super) use fields::sampled_fields;
pub(super) use lines::{SAMPLE_LINES, margins_in};
pub(super) use look::{
    ends_in_brackets, holds_whole_request, is_agents_word, is_browser, is_method, is_product,
    is_site_name, is_status_code, mentions_request,
};
use margins::Margins;
pub(super) use optional_fields::unread_optional_field;
pub(crate) use precedent::Precedent;
pub(super) use resampling::{is_improvement, reads_start};
pub(super) use right_values::{
    count_faults, ends_in_version, has_misplaced_value, has_taken_host, has_taken_neighbour,
    is_code,
};
pub(super) use search::{KnownFit, improve};
pub(super) use unread_addresses::UnreadAddresses;
pub(super) use varied_lines::varied_lines;

/// What inference has added to the layout of a file. The default adds nothing.
#[derive(Clone, Default)]
pub(super) struct Inference<'f> {
    /// Around each line, the outermost first.
    pub envelopes: Vec<Envelope>,
    /// How many lines at the start are the envelope's header.
    pub title_lines: u64,
    /// How lines that are not JSON hold keys, if they do.
    pub labels: Option<RecordSyntax>,
    /// The keys that replace a known format's.
    pub keys: Option<(&'f LogFormat, Arc<KeyMap>)>,
    /// The layout of text, which is tried before the known formats.
    pub format: Option<Arc<LogFormat>>,
    /// Whether the known formats would misread the lines, and so are not tried at all.
    pub is_exclusive: bool,
    /// Of the lines that `format` or the user's pattern reads.
    pub margins: Margins,
    /// Whether the sample has them, so that the scan need not look for more.
    pub has_misplaced_values: bool,
    /// The layout of the sample's other lines, which is tried last.
    pub second_format: Option<Arc<LogFormat>>,
    /// The fields that were found in text. `format` is compiled from it. Where that is `None`, it only
    /// numbers the fields for a refusal or a doubt.
    pub template: Option<Template>,
    /// The same without its last fields, if some lines lack those.
    pub required_fields: Option<Template>,
    /// Whether no line could be read without guessing the roles of its fields.
    pub is_needed: bool,
    pub doubts: Vec<Doubt>,
}

/// Something that the sample leaves uncertain.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Doubt {
    pub role: Option<FieldRole>,
    /// A sentence that follows "In FILE,".
    pub text: String,
}

/// Which fields inference has given which roles. Logs of one format are read alike if these are equal.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct InferredRoles {
    by_place: Vec<Option<FieldRole>>,
    by_key: HashMap<KeyHash, FieldRole>,
}

impl Inference<'_> {
    pub fn roles(&self) -> InferredRoles {
        let fields = self.used_template().into_iter().flat_map(|it| &it.fields);
        let rules = self.keys.iter().flat_map(|(_, keys)| &keys.rules);
        let bound = rules.filter_map(|(key, rule)| Some((*key, rule.binding?.role)));
        InferredRoles {
            by_place: fields.map(TemplateField::role).collect(),
            by_key: bound.collect(),
        }
    }

    /// Returns the template, if the lines are read by it.
    fn used_template(&self) -> Option<&Template> {
        self.format.as_ref().and(self.template.as_ref())
    }

    /// Whether the lines are text in no known format.
    pub fn reads_text(&self) -> bool {
        self.format.is_some() || self.labels.is_some()
    }
}
