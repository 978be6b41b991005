//! One entry of the catalogue, and the defaults for what it leaves out.

use serde::Deserialize;

use crate::model::Purpose;

const DEFAULT_ROBOTS_CACHE_HOURS: u32 = 24;

/// Whether a bot is expected to follow robots.txt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Obedience {
    Obeys,
    /// Documented to ignore robots.txt, or of a kind that does not consult it.
    Exempt,
    /// Ought to obey, and is reported not to.
    Doubtful,
}

impl Obedience {
    /// robots.txt governs crawling, not single fetches that someone asked for.
    fn usual_for(purpose: Purpose) -> Self {
        use Purpose::*;
        match purpose {
            Search | AiTraining | AiSearch | Seo | Ads | Archive | Other => Self::Obeys,
            AiAssistant | Preview | Feed | Monitor | Scanner | Tool => Self::Exempt,
        }
    }
}

/// A known bot. The header of `bots.toml` documents the keys it is read from.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "BotDefinition")]
pub(crate) struct Bot {
    pub name: String,
    /// Empty when unknown.
    pub operator: String,
    pub purpose: Purpose,
    /// robots.txt tokens in fallback order, ending in `*` unless the bot ignores that group.
    pub robots: Vec<String>,
    pub obedience: Obedience,
    pub robots_cache_hours: u32,
    /// The id of a verification method, if there is one for this bot.
    pub method: Option<String>,
    pub sample: String,
    pub(super) tokens: Vec<String>,
    pub(super) any_address_marker: Option<String>,
    pub(super) split_by_device: bool,
}

impl Bot {
    pub const GOOGLEBOT: &str = "Googlebot";
    pub const MAJOR_ENGINES: [&str; 2] = [Self::GOOGLEBOT, "bingbot"];

    /// Whether it is Google's main crawler, and not one of its others.
    pub fn is_googlebot(&self) -> bool {
        self.name == Self::GOOGLEBOT
    }

    pub fn is_run_by_google(&self) -> bool {
        self.operator == "Google"
    }

    /// Whether it feeds an index that sends visitors. A guess from an unlisted name is not enough.
    pub fn is_search_engine(&self) -> bool {
        matches!(self.purpose, Purpose::Search | Purpose::AiSearch) && !self.operator.is_empty()
    }

    /// Whether it finds its URLs by following links. Monitors, previews and tools do not, and
    /// neither do the services that ignore robots.txt, such as a site's own cron or a webhook.
    pub fn follows_links(&self) -> bool {
        use Purpose::{AiSearch, AiTraining, Archive, Other, Search, Seo};
        match self.purpose {
            Search | AiTraining | AiSearch | Seo | Archive => true,
            Other => self.obedience != Obedience::Exempt,
            _ => false,
        }
    }

    /// Whether most sites would lose visitors by turning it away.
    pub fn is_major_engine(&self) -> bool {
        Self::MAJOR_ENGINES.contains(&self.name.as_str())
    }

    /// Whether it is software that anyone runs, such as curl, so that its name claims no operator.
    pub fn is_run_by_anyone(&self) -> bool {
        self.purpose == Purpose::Tool || self.operator == "open source"
    }

    /// The user-agent tokens that identify it, in the notation of `bots.toml`.
    pub fn tokens(&self) -> &[String] {
        &self.tokens
    }

    /// An entry for a bot of which only the name is known.
    pub fn unlisted(name: &str, purpose: Purpose) -> Self {
        Self::from(BotDefinition {
            name: name.to_owned(),
            purpose: Some(purpose),
            ..BotDefinition::default()
        })
    }
}

/// A bot as TOML gives it, before the defaults are filled in.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct BotDefinition {
    name: String,
    #[serde(default)]
    operator: String,
    purpose: Option<Purpose>,
    robots: Option<Vec<String>>,
    obedience: Option<Obedience>,
    robots_cache_hours: Option<u32>,
    method: Option<String>,
    sample: Option<String>,
    tokens: Option<Vec<String>>,
    any_address_marker: Option<String>,
    #[serde(default)]
    split_by_device: bool,
}

impl From<BotDefinition> for Bot {
    fn from(definition: BotDefinition) -> Self {
        let name = definition.name;
        let purpose = definition.purpose.unwrap_or(Purpose::Other);
        Self {
            operator: definition.operator,
            purpose,
            robots: definition
                .robots
                .unwrap_or_else(|| vec![name.clone(), "*".to_owned()]),
            obedience: definition
                .obedience
                .unwrap_or(Obedience::usual_for(purpose)),
            robots_cache_hours: definition
                .robots_cache_hours
                .unwrap_or(DEFAULT_ROBOTS_CACHE_HOURS),
            method: definition.method,
            sample: definition.sample.unwrap_or_else(|| name.clone()),
            tokens: definition.tokens.unwrap_or_else(|| vec![name.clone()]),
            any_address_marker: definition.any_address_marker,
            split_by_device: definition.split_by_device,
            name,
        }
    }
}
