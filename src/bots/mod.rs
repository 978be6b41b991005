//! From a user agent to the bot it claims to be.
//!
//! The catalogue (`bots.toml`) knows bots by their tokens, and a heuristic names the rest by
//! how they describe themselves. Either way the result is only a claim: nothing is verified here.

mod bot;
mod browser;
mod catalogue;
mod keywords;
mod token;
mod unlisted;
mod user_agent;

#[cfg(test)]
mod catalogue_tests;
#[cfg(test)]
mod corpus_tests;
#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod tests;

pub(crate) use bot::{Bot, Obedience};
pub(crate) use browser::Browser;
pub(crate) use catalogue::BotCatalogue;

use crate::model::Purpose;

/// Tokens that exist only in robots.txt, to opt a site out of AI training. No request carries them,
/// because the operator's search crawler does the fetching.
pub(crate) const ROBOTS_ONLY_TOKENS: [&str; 2] = ["Google-Extended", "Applebot-Extended"];

/// What a user agent says it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum BotIdentity {
    /// A bot in the catalogue.
    Listed {
        /// Position in [`BotCatalogue::bots`].
        index: usize,
        /// Set only for bots that crawl as both kinds of device.
        device: Option<Device>,
        /// This form runs on its users' own machines, so no address can show it to be spoofed.
        any_address: bool,
    },
    /// A bot that only the heuristic recognises.
    Unlisted {
        /// Printable ASCII, 1 to 40 characters, and never the name of a listed bot.
        name: String,
        purpose: Purpose,
    },
}

/// The kind of device a search crawler presents itself as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Device {
    Smartphone,
    Desktop,
}

impl Device {
    pub fn key(self) -> &'static str {
        self.into()
    }
}
