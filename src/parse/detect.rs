//! Recognises a file's format from a sample of its lines.

use std::cmp::Reverse;
use std::mem::take;
use std::sync::Arc;

use bstr::ByteSlice;

use super::blanks::{trim_line, trim_row};
use super::columns::{ColumnLayout, MAX_TITLE_ROWS};
use super::combined::CombinedParser;
use super::formats::{FormatChoice, FormatSyntax, Formats, GENERIC_FORMAT, LogFormat};
use super::host_position::HostPosition;
use super::infer::{self, Inference, InferredRoles, UnreadAddresses};
use super::keys::KeyMap;
use super::own_output::OwnOutput;
use super::parser::{GainedFields, LineParser};
use super::ports::Ports;
use super::record::RecordSyntax;
use super::role::FieldRole;
use super::sample_stats::SampleStats;
use super::values::{self, DurationUnit};
use super::{DateOrder, copied_text, diagnose};

/// How many bytes of a file are sampled at first.
pub(super) const FIRST_SAMPLE: usize = 64 << 10;

/// How to read the lines of one file.
#[derive(Clone)]
pub(crate) struct LogLayout<'f> {
    pub(super) formats: &'f Formats,
    /// The formats of the first lines, commonest first.
    pub(super) usual: Vec<&'f LogFormat>,
    pub(super) combined: CombinedParser,
    /// See [`HostPosition::usual`].
    pub(super) host_position: Option<usize>,
    /// Set if most lines need nothing but one format. They skip the search through other formats.
    pub(super) plain: Option<PlainLines>,
    /// Whether lines are inside a wrapper such as syslog.
    pub(super) wrapped: bool,
    pub(super) ports: Ports,
    /// Whether `#Fields:` and `#Date:` lines are applied.
    pub(super) has_directives: bool,
    /// The line number of a CSV file's header, and its columns.
    pub(super) header: Option<(u64, Arc<ColumnLayout<'f>>)>,
    /// The unit of durations whose key names none.
    pub(super) unit: DurationUnit,
    pub(super) date_order: Option<DateOrder>,
    /// Whether this is the provisional layout with which detection parses the sample.
    pub(super) is_trial: bool,
    pub(super) inference: Inference<'f>,
    /// What a search found, before the sample settled the rest. Other logs may borrow it.
    pub(super) provisional: Option<Arc<Self>>,
    /// Whether the site chose some of the fields, so that other values could give them other roles.
    pub(super) depends_on_values: bool,
    /// The sample, if the file's first lines were too alike to be it.
    pub(super) varied_lines: Option<Arc<[u8]>>,
    /// What some of the first lines have after the layout's own fields.
    pub(super) optional_fields: GainedFields,
    pub name: String,
    /// The guesses made about the format, which the report lists as notes.
    pub assumptions: Vec<String>,
}

/// The format that a file's lines are tried in first.
#[derive(Clone, Copy)]
pub(super) enum PlainLines {
    Combined,
    /// [`LogLayout::first_format`].
    Other,
    /// The inferred format, inside the file's one envelope.
    Enveloped,
}

/// How sure it is that a file's fields mean what they are read as.
#[derive(Clone, Debug, Default)]
pub(crate) struct FormatCertainty {
    /// Whether their roles were worked out from their values.
    pub is_inferred: bool,
    /// Whether no known format reads any of the file.
    pub needs_inference: bool,
    /// Whether the site chose the fields, so that a missing value may be in one that has no role.
    pub is_sites_own: bool,
    /// Whether it is a vendor's JSON, which has no key where it has no value.
    pub omits_empty_fields: bool,
    /// The roles that the user says no field has.
    pub denied_roles: Vec<&'static str>,
    /// Sentences that follow "In FILE,".
    pub doubts: Vec<String>,
    pub inferred_roles: InferredRoles,
}

/// Why no format fits.
#[derive(Debug)]
pub(crate) enum DetectionError {
    /// Nothing but blank lines and comments.
    Empty,
    ErrorLog,
    /// botlog wrote it.
    OwnOutput(OwnOutput),
    /// The file is a log, but cannot be read without a setting.
    Ambiguous(String),
    Other(String),
}

impl DetectionError {
    /// Says why the file cannot be read. `None` if it is empty.
    pub fn cause(self) -> Option<String> {
        match self {
            Self::Empty => None,
            Self::ErrorLog => Some("it is an error log".into()),
            Self::OwnOutput(output) => Some(format!("it is {}", output.describe())),
            Self::Ambiguous(why) | Self::Other(why) => Some(why),
        }
    }
}

impl<'f> LogLayout<'f> {
    pub fn parser(&self) -> LineParser<'_> {
        LineParser::new(self)
    }

    /// Whether values, and not only a known format, have decided what the fields mean.
    pub(super) fn is_inferred(&self) -> bool {
        self.inference.is_needed || self.inference.format.is_some()
    }

    /// See [`FormatCertainty::is_sites_own`]. The names in W3C headers are the server's.
    fn is_sites_own(&self, format: Option<&LogFormat>, has_directives: bool) -> bool {
        self.is_inferred() || format.is_some_and(LogFormat::has_common_keys) && !has_directives
    }

    pub fn certainty(&self) -> FormatCertainty {
        let first = self.usual.first();
        let is_sites_own = self.is_sites_own(first.copied(), self.has_directives);
        let has_keys = first.is_some_and(|it| matches!(it.syntax, FormatSyntax::Keys(_)));
        let denied = (self.formats.settings.fields.iter()).filter(|it| it.denies_role());
        FormatCertainty {
            is_inferred: self.is_inferred(),
            needs_inference: self.inference.is_needed,
            is_sites_own,
            omits_empty_fields: has_keys && !is_sites_own && !self.has_directives,
            denied_roles: Vec::from_iter(denied.map(|it| it.binding.name())),
            doubts: Vec::from_iter(self.inference.doubts.iter().map(|it| it.text.clone())),
            inferred_roles: self.inference.roles(),
        }
    }

    /// Returns the inferred format, or else the commonest.
    #[inline]
    pub(super) fn first_format(&self) -> Option<&LogFormat> {
        (self.inference.format.as_deref()).or(self.usual.first().copied())
    }

    /// Returns a format's keys, as inference has amended them.
    #[inline]
    pub(super) fn keys_of<'a>(&'a self, format: &'a LogFormat) -> Option<&'a KeyMap> {
        match (&self.inference.keys, &format.syntax) {
            (Some((amended, keys)), _) if std::ptr::eq(*amended, format) => Some(keys),
            (_, FormatSyntax::Keys(keys)) => Some(keys),
            _ => None,
        }
    }

    /// Returns the provisional layout, which tries every known format.
    pub(super) fn trial(formats: &'f Formats, text: &[u8]) -> Self {
        Self {
            formats,
            usual: Vec::new(),
            combined: CombinedParser {
                lone_number_unit: Some(DurationUnit::Microseconds),
                extra_roles: Vec::new(),
            },
            host_position: None,
            plain: None,
            wrapped: true,
            ports: Ports::default(),
            has_directives: true,
            header: find_header(formats, text),
            unit: DurationUnit::Seconds,
            date_order: formats.settings.date_order,
            is_trial: true,
            inference: Inference::default(),
            provisional: None,
            depends_on_values: false,
            varied_lines: None,
            optional_fields: GainedFields::default(),
            name: String::new(),
            assumptions: Vec::new(),
        }
    }

    pub(super) fn detect(
        formats: &'f Formats,
        text: &[u8],
        is_whole: bool,
        date_order: Option<DateOrder>,
    ) -> Result<Self, DetectionError> {
        let text = &*copied_text::original(text);
        let known = Self {
            date_order,
            ..Self::trial(formats, text)
        };
        infer::improve(known, text).settle(text, is_whole, None)
    }

    /// Completes a provisional layout by what it reads in `text`, which is as the server wrote it.
    /// The log that has lent it, if any, spares some of the work.
    pub(super) fn settle(
        mut self,
        text: &[u8],
        is_whole: bool,
        lender: Option<&Self>,
    ) -> Result<Self, DetectionError> {
        if (self.formats.settings.format.as_ref()).is_some_and(FormatChoice::is_pattern) {
            self.inference.margins = infer::margins_in(&self, text);
        }
        let (formats, trial, mut layout) = (self.formats, self.clone(), self);
        let mut parser = trial.parser();
        let is_brief = lender.is_some_and(|it| !it.ports.need_stripping());
        let stats = SampleStats::of(&mut parser, &layout, text, is_brief);
        let is_unread =
            stats.requests == 0 && (stats.others == 0 || text.len() >= FIRST_SAMPLE / 2);
        if is_unread || stats.is_chance_fit() {
            let inferred = layout.inference.template.as_ref();
            return Err(diagnose::explain_failure(
                &Self::trial(formats, text),
                inferred,
                text,
            ));
        }
        let ambiguities = &parser.times.ambiguities;
        layout.date_order = layout.date_order.or(ambiguities.order);
        let doubt = match &ambiguities.ambiguous {
            Some(date) => Some(format!("the date {date} is ambiguous")),
            None => (ambiguities.has_symmetric_date && !is_whole)
                .then(|| "the first dates do not show how to read later ones".into()),
        };
        if let (Some(doubt), None) = (doubt, layout.date_order) {
            return Err(DetectionError::Ambiguous(format!(
                "{doubt}; give --date-order dmy if the day comes first, or mdy if the month does"
            )));
        }
        if ambiguities.no_zone {
            layout.assumptions.push(
                "Times that state no zone were read as UTC. If that is wrong, give --log-tz."
                    .into(),
            );
        }
        layout.has_directives = parser.has_seen_directive();
        layout.assumptions.extend(diagnose::unused_fields(
            &trial,
            parser.columns.as_deref(),
            text,
        ));
        layout.apply_sample(stats);
        layout.optional_fields = lender.map_or_else(
            || layout.parser().optional_fields(text),
            |it| it.optional_fields,
        );
        let doubts = [
            infer::unread_optional_field(&layout, text),
            infer::unplaced_empty_values(&layout, text),
        ];
        layout.inference.doubts.extend(doubts.into_iter().flatten());
        layout
            .assumptions
            .extend(diagnose::unread_duration(&layout, text));
        Ok(layout)
    }

    /// Turns the provisional layout into the final one.
    fn apply_sample(&mut self, mut stats: SampleStats<'f>) {
        stats
            .formats
            .sort_by_key(|(_, requests)| Reverse(*requests));
        self.usual = stats.formats.iter().map(|(format, _)| *format).collect();
        // An excerpt of a W3C log may have a header further down.
        self.has_directives |= self.inference.envelopes.is_empty()
            && self
                .usual
                .iter()
                .any(|format| matches!(format.name.as_str(), "iis" | "cloudfront"));
        let is_combined = matches!(
            self.usual[..],
            [
                LogFormat {
                    syntax: FormatSyntax::Combined,
                    ..
                },
                ..
            ]
        );
        self.name = self.display_name(&stats, is_combined);
        // With several JSON formats in one file, each record is matched to its own by its marks.
        let is_keyed = |format: &&LogFormat| matches!(format.syntax, FormatSyntax::Keys(_));
        if self.usual.iter().copied().filter(is_keyed).count() > 1 {
            self.usual.retain(|format| !is_keyed(format));
        }
        (self.wrapped, self.is_trial) = (stats.wrapper.is_some(), false);
        self.depends_on_values = self.certainty().is_sites_own || stats.extras.has_fields();
        self.apply_extras(&stats);
        self.doubt_unread_addresses(take(&mut stats.addresses));
        self.ports = stats.ports;
        self.host_position =
            HostPosition::usual_of(take(&mut stats.host_positions), stats.requests);
        let is_bare = self.inference.envelopes.is_empty() && !self.wrapped && !self.has_directives;
        self.plain = match is_combined && !self.inference.reads_text() {
            true => Some(PlainLines::Combined),
            false => self.header.is_none().then_some(PlainLines::Other),
        }
        .filter(|_| is_bare);
        let inference = &self.inference;
        if inference.format.is_some()
            && (inference.envelopes.len(), inference.title_lines) == (1, 0)
        {
            self.plain = Some(PlainLines::Enveloped);
        }
        self.assume_response_times(&stats);
    }

    /// Decides what the extra fields of combined lines mean.
    fn apply_extras(&mut self, stats: &SampleStats<'_>) {
        let found = stats.extras.roles(&self.formats.settings);
        self.combined.lone_number_unit =
            (stats.lone_number_unit()).filter(|_| !found.has(FieldRole::Duration));
        // A template that was not taken may have raised a doubt about the same field.
        let is_settled =
            |role| found.has(role) || found.doubts.iter().any(|it| it.role == Some(role));
        if self.inference.format.is_none() {
            (self.inference.doubts).retain(|it| !it.role.is_some_and(is_settled));
        }
        self.inference.doubts.extend(found.doubts);
        self.combined.extra_roles = found.roles;
    }

    /// Warns of visitors' addresses that no field has given, unless the client is settled or doubted.
    fn doubt_unread_addresses(&mut self, addresses: UnreadAddresses) {
        let settings = &self.formats.settings;
        let doubted = self.inference.doubts.iter().filter_map(|it| it.role);
        let given = self.combined.extra_roles.iter().map(|it| it.binding);
        let chosen = settings.fields.iter().map(|it| it.binding).chain(given);
        let mut roles = doubted.chain(chosen.map(|it| it.role));
        if !roles.any(|role| matches!(role, FieldRole::Client | FieldRole::Forwarded)) {
            self.inference.doubts.extend(addresses.doubt());
        }
    }

    /// Whether an address that `format` does not read may be a visitor's. A vendor's others are its own.
    pub(super) fn may_hide_clients(&self, format: &LogFormat, has_directives: bool) -> bool {
        match &self.formats.settings.format {
            // A server's format string may have them in a variable that botlog does not know.
            Some(choice) => choice.is_format_string(),
            None => {
                matches!(format.syntax, FormatSyntax::Combined)
                    || self.is_sites_own(Some(format), has_directives)
            }
        }
    }

    fn display_name(&self, stats: &SampleStats<'_>, is_combined: bool) -> String {
        let name: String = match (self.usual.first(), &self.header) {
            _ if self.inference.format.is_some() => "inferred".into(),
            (Some(format), _)
                if let Some(RecordSyntax::Labelled(syntax)) = self.inference.labels =>
            {
                match (&*format.name, syntax.name()) {
                    (GENERIC_FORMAT, kind) => kind.into(),
                    (name, kind) => format!("{name} as {kind}"),
                }
            }
            (Some(_), _) if is_combined && !stats.has_quoted_agent => "common".into(),
            (Some(format), Some((_, columns))) => {
                let table = if columns.delimiter == Some(b'\t') {
                    "tsv"
                } else {
                    "csv"
                };
                if format.name == GENERIC_FORMAT {
                    table.into()
                } else {
                    format!("{} as {table}", format.name)
                }
            }
            (format, _) => format.map(|format| format.name.clone()).unwrap_or_default(),
        };
        match stats.envelope.or(stats.wrapper) {
            Some(outermost) => format!("{name} in {outermost}"),
            None => name,
        }
    }

    /// Guesses the unit of response times, and notes each guess about them.
    fn assume_response_times(&mut self, stats: &SampleStats<'_>) {
        self.assumptions.extend(self.combined.lone_number_unit.map(|unit| {
            let directive = match unit {
                DurationUnit::Seconds => "%T",
                DurationUnit::Milliseconds => "%{ms}T",
                _ => "%D",
            };
            format!("The number at the end of each line was read as a response time in {unit} ({directive}). If it is none, give --field duration=-. For another unit, give the server's format with --log-format.")
        }));
        if let Some(unit) = values::guess_unit(stats.unitless_duration.iter().map(Vec::as_slice)) {
            self.unit = unit;
            self.assumptions.push(format!(
                "Response times that name no unit were read as {unit}. To choose, give --field duration=KEY, duration-ms=KEY or duration-us=KEY."
            ));
        }
    }
}

/// Finds a header row among the first lines, where it may follow a title. Returns its line number
/// too.
fn find_header<'f>(formats: &'f Formats, text: &[u8]) -> Option<(u64, Arc<ColumnLayout<'f>>)> {
    let lines = (1..).zip(text.lines()).take(MAX_TITLE_ROWS);
    // A header comes before any record.
    let is_data = |line: &[u8]| {
        line.starts_with(b"{") || line.starts_with(b"#Fields") || line.contains_str(" HTTP/")
    };
    lines
        .take_while(|(_, line)| !is_data(trim_line(line)))
        .filter(|(_, line)| !infer::mentions_request(line))
        .find_map(|(number, line)| {
            let columns = ColumnLayout::of_header(trim_row(line), formats)?;
            let empty_record = columns.empty_record();
            (empty_record.is_request() && empty_record.has_time())
                .then(|| (number, Arc::new(columns)))
        })
}
