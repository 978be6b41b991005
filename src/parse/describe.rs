//! How a log was read: each field's role, and the flags that would pin that reading.

use std::io::{self, Read};

use bstr::ByteSlice;
use indexmap::IndexSet;

use super::combined::ExtraRole;
use super::formats::{CUSTOM_FORMAT, DEFINITIONS, FormatSyntax};
use super::infer::ExtrasSample;
use super::role::{FieldRole, RoleBinding};
use super::{DetectionError, Formats, LogLayout, NoRequest, Precedents, copied_text, infer, open};
use crate::model::Request;
use crate::report::formats::{FieldDescription, KnownFormat, LogDescription};
use crate::util::words;

const VALUES_SHOWN: usize = 3;

pub(crate) fn known_formats() -> Vec<KnownFormat> {
    let mut formats = Vec::<KnownFormat>::new();
    for entry in DEFINITIONS.iter() {
        if !formats.iter().any(|known| known.name == entry.name) {
            formats.push(KnownFormat {
                name: entry.name.clone(),
                also: entry.also.clone(),
                about: entry.about.clone(),
                sample: entry.sample.clone(),
            });
        }
    }
    formats
}

pub(super) fn field<'a>(
    key: Option<&str>,
    binding: Option<RoleBinding>,
    values: impl Iterator<Item = &'a [u8]>,
) -> FieldDescription {
    let distinct = IndexSet::<_>::from_iter(values.filter(|value| !value.is_empty()));
    FieldDescription {
        field: key.map(|key| words::excerpt(key.as_bytes())),
        role: binding.map(RoleBinding::name),
        values: distinct
            .into_iter()
            .take(VALUES_SHOWN)
            .map(words::excerpt)
            .collect(),
    }
}

impl Formats {
    /// Describes a log by its first lines.
    pub fn describe<'f>(
        &'f self,
        name: String,
        text: impl Read,
        precedents: &mut Precedents<'_, 'f>,
    ) -> io::Result<LogDescription> {
        let (mut text, mut detected) = self.open(text, precedents);
        if let Err(DetectionError::OwnOutput(super::OwnOutput::Hits)) = detected {
            (text, detected) = self.open_any(text, precedents);
        }
        let mut head = Vec::new();
        let read = text
            .take(open::INFERENCE_SAMPLE as u64)
            .read_to_end(&mut head);
        // A file that is cut short still shows its format.
        let length = read.or_else(|cause| {
            if detected.is_ok() {
                Ok(usize::MAX)
            } else {
                Err(cause)
            }
        })?;
        if length >= open::INFERENCE_SAMPLE {
            head.truncate(head.rfind_byte(b'\n').unwrap_or(head.len()));
        }
        let mut log = LogDescription {
            name,
            ..LogDescription::default()
        };
        match detected {
            Ok(layout) => layout.describe(&head, &mut log),
            Err(DetectionError::Empty) => {}
            Err(error) => {
                if let DetectionError::Other(_) = error {
                    let head = copied_text::original(&head);
                    let mut nearest = infer::improve(LogLayout::trial(self, &head), &head);
                    nearest.has_directives = false;
                    log.fields = infer::sampled_fields(&nearest, &head);
                }
                log.problem = error.cause();
            }
        }
        Ok(log)
    }
}

/// The values of the flags that make botlog read a log as it now does, without guessing.
#[derive(Default)]
struct PinnedFlags {
    fields: Vec<String>,
    format: Option<String>,
}

impl PinnedFlags {
    fn arguments(self) -> Vec<String> {
        let fields = self.fields.into_iter().map(|it| ["--field".into(), it]);
        let format = self.format.map(|it| ["--log-format".into(), it]);
        fields.chain(format).flatten().collect()
    }
}

impl LogLayout<'_> {
    fn describe(&self, head: &[u8], log: &mut LogDescription) {
        let (mut parser, mut requests) = (self.parser(), Vec::new());
        for (number, line) in (1..).zip(head.lines()) {
            log.lines += 1;
            match parser.parse(number, line) {
                Ok(request) => requests.push(request),
                Err(NoRequest::Rejected(_)) => log.rejected += 1,
                Err(NoRequest::Skipped) => {}
            }
        }
        log.requests = requests.len() as u64;
        log.format = Some(self.name.clone());
        log.inferred = self.is_inferred();
        let sample = self.varied_lines.as_deref().unwrap_or(head);
        log.fields = infer::sampled_fields(self, &copied_text::original(sample));
        let pin = self.pin(&log.fields);
        // Text before a line can make a pattern fit in the wrong place.
        if self.requests_with(&pin, head).as_ref() == Some(&requests) {
            log.flags = pin.arguments();
        }
        if log.fields.is_empty() {
            let extras = self.extra_fields(sample);
            let role = |it: &FieldDescription| Some(it.role?.parse::<RoleBinding>().ok()?.role);
            log.fields = fields_by_role(&requests);
            (log.fields).retain(|own| extras.iter().all(|extra| role(extra) != role(own)));
            log.fields.extend(extras);
        }
        let doubts = self
            .inference
            .doubts
            .iter()
            .map(|doubt| format!("In {}, {}", log.name, doubt.text));
        log.notes = self.assumptions.iter().cloned().chain(doubts).collect();
    }

    /// Describes the fields that the combined lines in `head` have beside their own.
    fn extra_fields(&self, head: &[u8]) -> Vec<FieldDescription> {
        let mut layout = self.clone();
        (layout.plain, layout.is_trial) = (None, true);
        let (mut parser, mut sample) = (layout.parser(), ExtrasSample::default());
        for (number, line) in (1..).zip(head.lines()) {
            if let (Ok(request), Some(extras)) = (parser.parse(number, line), parser.extras.take())
            {
                sample.push(request, extras);
            }
        }
        sample.describe(&self.combined.extra_roles)
    }

    /// Returns the requests that `head` gives with the flags of `pin` added. They are parsed as
    /// the command line would parse them.
    fn requests_with<'a>(&self, pin: &PinnedFlags, head: &'a [u8]) -> Option<Vec<Request<'a>>> {
        let mut settings = self.formats.settings.clone();
        for field in &pin.fields {
            settings.fields.push(field.parse().ok()?);
        }
        if let Some(format) = &pin.format {
            settings.format = Some(format.parse().ok()?);
        }
        let formats = Formats::new(&settings);
        let layout = formats.open_any(head, &mut Precedents::default()).1.ok()?;
        let (mut parser, lines) = (layout.parser(), (1..).zip(head.lines()));
        Some(
            lines
                .filter_map(|(number, line)| parser.parse(number, line).ok())
                .collect(),
        )
    }

    fn pin(&self, fields: &[FieldDescription]) -> PinnedFlags {
        let lines = self
            .inference
            .envelopes
            .iter()
            .filter_map(|it| it.field_name());
        let mut pin = PinnedFlags {
            fields: lines.map(|name| format!("line={name}")).collect(),
            format: None,
        };
        match (
            &self.inference.format,
            &self.inference.template,
            &self.usual[..],
        ) {
            // A pattern allows for further fields.
            (Some(_), _, []) if let Some(required) = &self.inference.required_fields => {
                pin.format = Some(required.to_string());
            }
            // One pattern would reject the other lines.
            _ if self.inference.second_format.is_some() => return PinnedFlags::default(),
            (Some(_), Some(template), []) => pin.format = Some(template.to_string()),
            (None, _, [format])
                if matches!(format.syntax, FormatSyntax::Keys(_)) && format.has_common_keys() =>
            {
                for (key, role) in fields
                    .iter()
                    .filter_map(|it| it.field.as_ref().zip(it.role))
                {
                    let is_only = fields.iter().filter(|it| it.role == Some(role)).count() == 1;
                    if is_only
                        && role
                            .parse::<RoleBinding>()
                            .is_ok_and(RoleBinding::is_public)
                    {
                        pin.fields.push(format!("{role}={key}"));
                    }
                }
            }
            (None, _, [format]) if format.name != CUSTOM_FORMAT => {
                pin.format = Some(format.name.clone());
                let flag =
                    |it: &ExtraRole| Some(format!("{}={}", it.binding.name(), it.key.as_ref()?));
                (pin.fields).extend(self.combined.extra_roles.iter().filter_map(flag));
            }
            _ => {}
        }
        pin
    }
}

/// The values that requests have, for a format whose fields have no names.
fn fields_by_role(requests: &[Request<'_>]) -> Vec<FieldDescription> {
    use FieldRole::{
        Agent, Bytes, Client, Duration, Forwarded, Host, Method, Referrer, Status, Time, Url,
    };
    let roles = [
        Time, Client, Forwarded, Host, Method, Url, Status, Bytes, Referrer, Agent, Duration,
    ];
    let describe = |role: FieldRole| {
        let values = Vec::from_iter(requests.iter().map(|request| value(request, role)));
        let field = field(None, None, values.iter().map(Vec::as_slice));
        FieldDescription {
            role: Some(role.into()),
            ..field
        }
    };
    let mut fields = Vec::from_iter(roles.map(describe));
    fields.retain(|field| !field.values.is_empty());
    fields
}

/// Returns what a request has in a role, as text.
pub(super) fn value(request: &Request<'_>, role: FieldRole) -> Vec<u8> {
    match role {
        FieldRole::Time => request.time.utc().to_rfc3339().into(),
        FieldRole::Client => request.peer.to_vec(),
        FieldRole::Forwarded => request.forwarded.to_vec(),
        FieldRole::Host => request.host.to_vec(),
        FieldRole::Method => request.method.to_vec(),
        FieldRole::Url => request.target.to_vec(),
        FieldRole::Status => request.status.code().to_string().into(),
        FieldRole::Bytes => request.bytes.to_string().into(),
        FieldRole::Referrer => request.referrer.to_vec(),
        FieldRole::Agent => request.agent.to_vec(),
        FieldRole::Duration => (request.duration)
            .map(|time| format!("{} ms", time.millis()).into())
            .unwrap_or_default(),
        _ => Vec::new(),
    }
}
