//! The bots that a name given to `--block` or `--limit` stands for.

use crate::bots::{Bot, ROBOTS_ONLY_TOKENS};
use crate::model::Purpose;
use crate::scan::ScanResult;
use crate::util::words::closest;

/// The bots of one argument.
pub(super) struct NamedBots<'a> {
    /// The purpose, bot or token, in its usual spelling.
    pub(super) name: String,
    /// Whether the user named this very bot, and not its purpose.
    pub(super) is_named_bot: bool,
    pub(super) bots: Vec<&'a Bot>,
    /// Tokens that only robots.txt can express.
    pub(super) robots_only: Vec<&'static str>,
}

impl<'a> NamedBots<'a> {
    /// Looks up `name` as a purpose, a robots.txt token, or a bot in the catalogue or the log. The
    /// error is a hint at the right name.
    pub fn find(name: &str, scanned: &'a ScanResult) -> Result<Self, String> {
        let name = name.trim();
        let bots = || scanned.crawl.bots().map(|(_, bot)| bot);
        let block = |name: &str, bots, robots_only| {
            Ok(Self {
                name: name.into(),
                is_named_bot: name.parse::<Purpose>().is_err(),
                bots,
                robots_only,
            })
        };
        if let Ok(purpose) = name.parse::<Purpose>() {
            // Unlisted bots are not blocked by purpose, because their purpose is only a guess.
            let listed = |bot: &Bot| {
                !bot.operator.is_empty() || scanned.crawl.catalogue.find(&bot.name).is_some()
            };
            let bots = bots().filter(|bot| bot.purpose == purpose && listed(bot));
            let tokens = ROBOTS_ONLY_TOKENS
                .into_iter()
                .filter(|_| purpose == Purpose::AiTraining);
            return block(purpose.key(), bots.collect(), tokens.collect());
        }
        if let Some(token) = ROBOTS_ONLY_TOKENS
            .into_iter()
            .find(|token| token.eq_ignore_ascii_case(name))
        {
            return block(token, Vec::new(), vec![token]);
        }
        if let Some(bot) = bots().find(|bot| bot.name.eq_ignore_ascii_case(name)) {
            return block(&bot.name, vec![bot], Vec::new());
        }
        let known = bots()
            .map(|bot| bot.name.as_str())
            .chain(ROBOTS_ONLY_TOKENS);
        let hint = closest(name, known.chain(Purpose::ALL.map(Purpose::key)))
            .map_or("`botlog bots` lists them".into(), |closest| {
                format!("did you mean {closest}?")
            });
        Err(hint)
    }
}
