//! The formats that a run can read: those of `formats.toml`, adjusted by the user's settings.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::Deserialize;

use super::fields::{FormatQuirk, FormatQuirks};
use super::keys::{KeyHash, KeyMap, RecordFilter};
use super::role::RoleBinding;
use super::template::{MAX_FIELDS, Template};
use super::template_parser::{Matching, TemplateParser};
use super::{DateOrder, format_string};
use crate::model::time::Zone;
use crate::util::words;

/// The format whose keys are shared by all formats with the `aliases` quirk.
pub(super) const GENERIC_FORMAT: &str = "json";
/// The name of the format that `--log-format` spells out.
pub(super) const CUSTOM_FORMAT: &str = "custom";
/// The first rank of shared keys, which puts them below a format's own.
const SHARED: usize = 16;

/// A `[[format]]` of `formats.toml`, whose header explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FormatDefinition {
    pub name: String,
    #[serde(default)]
    pub also: Vec<String>,
    #[serde(default)]
    pub about: String,
    reader: Option<BuiltInParser>,
    #[serde(default)]
    patterns: Vec<String>,
    #[serde(default)]
    keys: BTreeMap<String, String>,
    #[serde(default)]
    marks: Vec<String>,
    #[serde(default)]
    only: BTreeMap<String, String>,
    #[serde(default)]
    never: BTreeMap<String, String>,
    #[serde(default)]
    quirks: Vec<FormatQuirk>,
    #[serde(default)]
    added_keys: Vec<String>,
    pub sample: String,
    add_agent: Option<String>,
}

/// A parser that is written in code.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum BuiltInParser {
    Combined,
    Haproxy,
}

pub(super) static DEFINITIONS: LazyLock<Vec<FormatDefinition>> = LazyLock::new(|| {
    let mut file: BTreeMap<String, Vec<FormatDefinition>> =
        toml::from_str(include_str!("formats.toml")).expect("tests load the built-in formats");
    file.remove("format").unwrap_or_default()
});

impl FormatDefinition {
    fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name)
            .chain(&self.also)
            .map(String::as_str)
    }

    fn compile(&self, choices: &[FieldChoice]) -> Result<LogFormat, String> {
        let syntax = match self.reader {
            Some(BuiltInParser::Combined) => FormatSyntax::Combined,
            Some(BuiltInParser::Haproxy) => FormatSyntax::Haproxy,
            None if self.patterns.is_empty() => FormatSyntax::Keys(self.compile_keys(choices)?),
            None => FormatSyntax::Templates(
                self.patterns
                    .iter()
                    .map(|pattern| {
                        Ok(TemplateParser::new(
                            &pattern.parse()?,
                            &self.quirks,
                            Matching::Literal,
                        ))
                    })
                    .collect::<Result<_, String>>()?,
            ),
        };
        Ok(LogFormat {
            name: self.name.clone(),
            syntax,
            with_gained_fields: Vec::new(),
            quirks: FormatQuirks::of(&self.quirks),
            added_keys: self.added_keys.clone(),
        })
    }

    fn compile_keys(&self, choices: &[FieldChoice]) -> Result<KeyMap, String> {
        let mut keys = KeyMap {
            anywhere: self.name == GENERIC_FORMAT,
            ..KeyMap::default()
        };
        let shared = DEFINITIONS
            .iter()
            .find(|entry| entry.name == GENERIC_FORMAT)
            .filter(|_| self.quirks.contains(&FormatQuirk::Aliases));
        for (entry, first_rank) in shared
            .map(|entry| (entry, SHARED))
            .into_iter()
            .chain([(self, 1)])
        {
            // Durations in several units are one role, and must not share a rank and so add up.
            let mut next_ranks = BTreeMap::new();
            let mut roles: Vec<_> = entry.keys.iter().collect();
            roles.sort_by_key(|(role, _)| role.ends_with("-any"));
            for (role, names) in roles {
                let binding: RoleBinding = role.parse()?;
                let rank = next_ranks
                    .entry(binding.role as usize)
                    .or_insert(first_rank);
                for sum in names.split_whitespace() {
                    sum.split('+')
                        .for_each(|name| keys.bind(name, binding.ranked(*rank)));
                    *rank += 1;
                }
            }
        }
        for choice in choices {
            // The user's choice must win even over a key whose role would take precedence.
            keys.unbind(choice.binding.role.outranked_by());
            if choice.denies_role() {
                keys.unbind(&[choice.binding.role]);
            }
        }
        choices
            .iter()
            .filter(|choice| !choice.denies_role())
            .for_each(|choice| keys.bind(&choice.key, choice.binding));
        for (conditions, wanted) in [(&self.only, true), (&self.never, false)] {
            for (name, starts) in conditions {
                let starts = starts.split(' ').map(String::from).collect();
                keys.rules.entry(KeyHash::of(name)).or_default().condition =
                    Some(RecordFilter { starts, wanted });
            }
        }
        let part = |text: &str| {
            let (name, start) = text.split_once('=').unwrap_or((text, ""));
            (KeyHash::of(name), start.to_owned())
        };
        keys.marks = self
            .marks
            .iter()
            .map(|mark| mark.split(' ').map(part).collect())
            .collect();
        Ok(keys)
    }
}

/// Returns advice for a log of this format that has no user agents. Any lines after the first are
/// configuration to paste.
pub(crate) fn how_to_log_agents(format: &str) -> &'static str {
    let format = format.split(' ').next().unwrap_or(format);
    let mut entries = DEFINITIONS
        .iter()
        .filter(|entry| entry.names().any(|name| name == format));
    entries
        .find_map(|entry| entry.add_agent.as_deref())
        .unwrap_or("Add the User-Agent header to the log's format.")
}

/// A format that is ready to parse lines.
#[derive(Debug)]
pub(super) struct LogFormat {
    pub name: String,
    pub syntax: FormatSyntax,
    /// For an inferred or a pinned pattern: the parsers for lines with one more field, two more, and so on.
    pub with_gained_fields: Vec<TemplateParser>,
    pub quirks: FormatQuirks,
    /// The query keys that the platform adds to what a client asked for.
    pub added_keys: Vec<String>,
}

impl LogFormat {
    fn of_template(name: &str, template: &Template, matchings: &[Matching]) -> Self {
        use FormatQuirk::{Apostrophes, NullWords};
        let has_apostrophes = template.fields.iter().any(|it| it.separator.contains('\''));
        Self {
            name: name.into(),
            syntax: FormatSyntax::Templates(TemplateParser::with_fallbacks(template, matchings)),
            with_gained_fields: match matchings {
                Matching::INFERRED => TemplateParser::with_gained_fields(template),
                _ => Vec::new(),
            },
            quirks: match matchings {
                Matching::INFERRED if has_apostrophes => {
                    FormatQuirks::of(&[NullWords, Apostrophes])
                }
                Matching::INFERRED => FormatQuirks::of(&[NullWords]),
                _ => FormatQuirks::default(),
            },
            added_keys: Vec::new(),
        }
    }

    pub fn inferred(template: &Template) -> Self {
        Self::of_template("inferred", template, Matching::INFERRED)
    }

    /// For a file in which some lines lack the last fields of `template`, and so fit `shorter`.
    pub fn with_optional_end(template: &Template, shorter: &Template) -> Self {
        let mut format = Self::inferred(template);
        if let FormatSyntax::Templates(parsers) = &mut format.syntax {
            parsers[0].allow_shorter(shorter);
        }
        format
    }

    /// Whether a site chooses the keys, so that a name may be unknown or mean something else.
    pub fn has_common_keys(&self) -> bool {
        self.name == GENERIC_FORMAT || self.quirks.has(FormatQuirk::Aliases)
    }
}

#[derive(Debug)]
pub(super) enum FormatSyntax {
    Combined,
    Haproxy,
    Templates(Vec<TemplateParser>),
    Keys(KeyMap),
}

/// A format's name, a server's format string, or a pattern.
#[derive(Clone, Debug)]
pub(crate) struct FormatChoice(ChosenFormat);

#[derive(Clone, Debug)]
enum ChosenFormat {
    Named(String),
    Custom(Template),
    Pattern(Template),
}

impl FormatChoice {
    pub(super) fn is_pattern(&self) -> bool {
        matches!(self.0, ChosenFormat::Pattern(_))
    }

    pub(super) fn is_format_string(&self) -> bool {
        matches!(self.0, ChosenFormat::Custom(_))
    }
}

impl FromStr for FormatChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let has_target = |name| {
            text.match_indices(name)
                .any(|(at, _)| !text[..at].ends_with(['$', '%']))
        };
        if ["{request}", "{url}", "{path}"].into_iter().any(has_target) {
            return match text.parse::<Template>()? {
                template if template.fields.len() > MAX_FIELDS => {
                    Err(format!("it has more than {MAX_FIELDS} fields"))
                }
                template => Ok(Self(ChosenFormat::Pattern(template))),
            };
        }
        if format_string::is_format_string(text) {
            return format_string::compile(text)
                .map(|template| Self(ChosenFormat::Custom(template)));
        }
        let mut names: Vec<_> = DEFINITIONS
            .iter()
            .flat_map(FormatDefinition::names)
            .collect();
        if let Some(name) = names.iter().find(|name| name.eq_ignore_ascii_case(text)) {
            return Ok(Self(ChosenFormat::Named((*name).into())));
        }
        names.sort_unstable();
        names.dedup();
        let hint = words::closest(text, names.iter().copied())
            .map(|name| format!(" Did you mean {name}?"));
        Err(format!(
            "no format has this name.{} Give an nginx log_format or Apache LogFormat string in single quotes, or one of {}",
            hint.unwrap_or_default(),
            names.join(", ")
        ))
    }
}

/// The role that the user gives a key or column, written `ROLE=KEY`.
#[derive(Clone, Debug)]
pub(crate) struct FieldChoice {
    pub(super) binding: RoleBinding,
    pub(super) key: String,
}

impl FieldChoice {
    /// The key that says that no field has the role.
    pub(super) const NO_KEY: &str = "-";

    pub(super) fn denies_role(&self) -> bool {
        self.key == Self::NO_KEY
    }

    /// Whether it names a field of text, by its number.
    pub(super) fn is_numbered(&self) -> bool {
        self.key.bytes().all(|byte| byte.is_ascii_digit())
    }
}

impl FromStr for FieldChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').filter(|(_, key)| !key.is_empty());
        let (role, key) = parts.ok_or("give a role and a key, as in agent=browser")?;
        Ok(Self {
            binding: role.parse()?,
            key: key.into(),
        })
    }
}

/// What the user has said about how to read the logs.
#[derive(Clone, Debug, Default)]
pub(crate) struct FormatSettings {
    pub format: Option<FormatChoice>,
    pub fields: Vec<FieldChoice>,
    pub zone: Option<Zone>,
    pub date_order: Option<DateOrder>,
}

/// The formats to try: all known ones, or only the one that the user chose.
pub(crate) struct Formats {
    pub(super) all: Vec<LogFormat>,
    pub(super) settings: FormatSettings,
}

impl Formats {
    pub fn new(settings: &FormatSettings) -> Self {
        let compile = |entry: &FormatDefinition| {
            entry
                .compile(&settings.fields)
                .expect("tests compile the built-in formats")
        };
        let all = match settings.format.as_ref().map(|choice| &choice.0) {
            None => DEFINITIONS.iter().map(compile).collect(),
            Some(ChosenFormat::Named(name)) => DEFINITIONS
                .iter()
                .filter(|entry| entry.names().any(|known| known == name))
                .map(compile)
                .collect(),
            Some(ChosenFormat::Custom(template)) => vec![LogFormat::of_template(
                CUSTOM_FORMAT,
                template,
                &[Matching::Literal],
            )],
            Some(ChosenFormat::Pattern(template)) => vec![LogFormat::of_template(
                CUSTOM_FORMAT,
                template,
                Matching::INFERRED,
            )],
        };
        Self {
            all,
            settings: settings.clone(),
        }
    }

    /// Returns the index of a format in `all`, unless it is an inferred one.
    pub(super) fn position(&self, format: &LogFormat) -> Option<usize> {
        self.all
            .iter()
            .position(|known| std::ptr::eq(known, format))
    }

    /// Returns the format of a JSON record or a header row. A format that the user named is taken
    /// without checking its marks.
    pub(super) fn for_record(&self, record: &[(KeyHash, &[u8])]) -> Option<(&LogFormat, &KeyMap)> {
        self.all.iter().find_map(|format| match &format.syntax {
            FormatSyntax::Keys(keys) if self.settings.format.is_some() || keys.fit(record) => {
                Some((format, keys))
            }
            _ => None,
        })
    }
}
