//! `botlog.toml`: the settings that a cron job repeats.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ipnetwork::IpNetwork;
use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::args::ByteSize;
use super::overwrite::ProtectedInputs;
use super::progress::StderrObserver;
use crate::model::time::Zone;
use crate::model::url::{NamedSections, Pattern};
use crate::model::{Error, Result};
use crate::pipeline::{
    Bot, DateOrder, FieldChoice, FormatChoice, HostAlias, KnownBots, NamedInput, Options, SiteRule,
    TrustedProxy,
};
use crate::util::words;

const DEFAULT_FILE: &str = "botlog.toml";

#[derive(clap::Args)]
pub(super) struct ConfigArgs {
    /// A file of settings [default: botlog.toml in this folder, if there is one]
    #[arg(
        long,
        value_name = "FILE",
        env = "BOTLOG_CONFIG",
        hide_env_values = true
    )]
    config: Option<PathBuf>,
}

/// The file's contents. Its keys have the names of the flags.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Config {
    pub store: OneOrMany<PathBuf>,
    pub source: Option<String>,
    pub tz: Option<FromText<Zone>>,
    pub robots: Option<String>,
    pub sitemap: OneOrMany<String>,
    pub crawl: OneOrMany<PathBuf>,
    pub search_console: OneOrMany<PathBuf>,
    pub host_alias: OneOrMany<HostAlias>,
    pub trusted_proxy: OneOrMany<TrustedProxy>,
    pub ignore_address: OneOrMany<IpNetwork>,
    pub site: OneOrMany<SiteRule>,
    pub log_format: Option<FromText<FormatChoice>>,
    pub log_tz: Option<FromText<Zone>>,
    pub date_order: Option<DateOrder>,
    pub memory: Option<FromText<ByteSize>>,
    pub field: OneOrMany<FieldChoice>,
    pub ranges: Option<PathBuf>,
    pub asn: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    pub mute: OneOrMany<String>,
    pub full: bool,
    pub title: Option<String>,
    pub note: Option<String>,
    sections: BTreeMap<String, OneOrMany<Pattern>>,
    bots: Vec<Bot>,
    #[serde(skip)]
    known_bots: KnownBots,
    /// The file that this was read from.
    #[serde(skip)]
    path: Option<PathBuf>,
}

impl ConfigArgs {
    pub fn load(&self) -> Result<Config> {
        let found = Some(Path::new(DEFAULT_FILE)).filter(|path| path.exists());
        let Some(path) = self.config.as_deref().or(found) else {
            return Ok(Config::default());
        };
        let text =
            std::fs::read_to_string(path).map_err(|cause| Error::read(path.display(), cause))?;
        let mut config: Config = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start));
            let line = before.map_or(1, |before| before.matches('\n').count() + 1);
            Error::usage(format!(
                "{}:{line}: {}",
                path.display(),
                explain(error.message())
            ))
        })?;
        config.path = Some(path.into());
        config.resolve_paths(path.parent().unwrap_or(Path::new("")));
        config.known_bots = KnownBots::with_extra(std::mem::take(&mut config.bots))
            .map_err(|why| Error::usage(format!("{}: {why}", path.display())))?;
        Ok(config)
    }
}

/// Turns serde's list of the keys that it expected into a suggestion.
fn explain(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(key) = quoted
        .next()
        .filter(|_| message.starts_with("unknown field"))
    else {
        return message.into();
    };
    let meant = if key.contains("zone") { "tz" } else { key };
    match words::closest(meant, quoted.clone()) {
        Some(closest) => format!("unknown key '{key}'; did you mean {closest}?"),
        None => format!(
            "unknown key '{key}'; the keys are {}",
            Vec::from_iter(quoted).join(", ")
        ),
    }
}

impl Config {
    /// Returns the options that every command starts from.
    pub fn options(&self) -> Options {
        Options {
            bots: self.known_bots,
            observer: Some(&StderrObserver),
            ..Options::default()
        }
    }

    /// Returns the inputs in `options`, this file, and all that it names. A run may not need them
    /// all, but the next one will.
    pub fn inputs<'a>(&self, options: &'a Options) -> ProtectedInputs<'a> {
        ProtectedInputs::new(options)
            .with(self.path.clone().map(NamedInput::Configuration))
            .with(self.store.0.iter().cloned().map(NamedInput::Store))
            .with(self.robots.clone().map(NamedInput::Robots))
            .with(self.sitemap.0.iter().cloned().map(NamedInput::Sitemap))
            .with(
                self.crawl
                    .0
                    .iter()
                    .chain(&self.search_console.0)
                    .cloned()
                    .map(NamedInput::Export),
            )
            .with(self.ranges.clone().map(NamedInput::Ranges))
            .with(self.asn.clone().map(NamedInput::AsnDatabase))
    }

    pub fn sections(&self) -> NamedSections {
        let patterns = self.sections.iter().flat_map(|(name, patterns)| {
            patterns
                .0
                .iter()
                .map(|pattern| (pattern.clone(), name.clone()))
        });
        NamedSections::new(patterns.collect())
    }

    /// Makes paths relative to the file's own folder, since cron may start a job in any folder.
    fn resolve_paths(&mut self, folder: &Path) {
        let paths = self
            .store
            .0
            .iter_mut()
            .chain(&mut self.crawl.0)
            .chain(&mut self.search_console.0)
            .chain(&mut self.ranges)
            .chain(&mut self.asn)
            .chain(&mut self.cache_dir);
        paths.for_each(|path| *path = folder.join(&path));
        let files = self.sitemap.0.iter_mut().chain(&mut self.robots);
        for file in files.filter(|file| !file.contains("://")) {
            *file = folder.join(&file).display().to_string();
        }
    }
}

/// A value that is parsed from a string, in the same way as its flag.
pub(super) struct FromText<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for FromText<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map(Self).map_err(D::Error::custom)
    }
}

/// One value that is parsed from a string, or a list of them.
pub(super) struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> OneOrMany<T> {
    /// Returns the flags' values if there are any. Flags replace the file's values; they do not add to them.
    pub fn overridden_by(&self, flags: &[T]) -> Vec<T> {
        if flags.is_empty() { &self.0 } else { flags }.to_vec()
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de, T: FromStr<Err: Display>> Visitor<'de> for OneOrMany<T> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string or a list of strings")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Self, E> {
        Ok(Self(vec![text.parse().map_err(E::custom)?]))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(FromText(value)) = list.next_element()? {
            self.0.push(value);
        }
        Ok(self)
    }
}
