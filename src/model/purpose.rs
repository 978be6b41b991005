//! Why a bot fetches pages.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

/// Why a bot fetches pages.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Purpose {
    /// Builds a search engine's index.
    Search,
    /// Collects text or images to train models on.
    AiTraining,
    /// Builds the index that an assistant answers from.
    AiSearch,
    /// Fetches a page because someone asked an assistant.
    AiAssistant,
    /// Audits sites or maps their links.
    Seo,
    /// Checks landing pages and the pages that carry ads.
    Ads,
    /// Builds the card for a shared link.
    Preview,
    /// Polls feeds and podcasts.
    Feed,
    /// Checks uptime, health or speed.
    Monitor,
    /// Preserves pages.
    Archive,
    /// Surveys hosts or probes them for weaknesses.
    Scanner,
    /// A library or program that anyone can run for any reason.
    Tool,
    /// None of the above, or unknown.
    Other,
}

impl Purpose {
    pub(crate) fn is_ai(self) -> bool {
        matches!(self, Self::AiTraining | Self::AiSearch | Self::AiAssistant)
    }

    /// Every purpose, in sort order.
    pub const ALL: [Self; 13] = *Self::VARIANTS.as_array().unwrap();

    /// The stable name used in JSON and configuration, such as `ai-training`.
    pub fn key(self) -> &'static str {
        self.into()
    }

    /// The name shown to readers, such as `AI training`.
    pub fn label(self) -> &'static str {
        match self {
            Self::AiTraining => "AI training",
            Self::AiSearch => "AI search",
            Self::AiAssistant => "AI assistant",
            Self::Seo => "SEO",
            _ => self.key(),
        }
    }
}

/// The text is not the key of any [`Purpose`].
#[derive(Debug, thiserror::Error)]
#[error("unknown purpose {:?}; expected one of {}", .0, Purpose::ALL.map(Purpose::key).join(", "))]
pub struct UnknownPurpose(String);

impl FromStr for Purpose {
    type Err = UnknownPurpose;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::ALL
            .into_iter()
            .find(|purpose| purpose.key().eq_ignore_ascii_case(text))
            .ok_or_else(|| UnknownPurpose(text.to_owned()))
    }
}
