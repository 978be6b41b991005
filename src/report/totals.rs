//! Sums over all bots, for a report's key figures.

use super::{BotRow, Report};
use crate::model::Purpose;

/// Every field but `spoofed` leaves impostors' requests out.
pub(crate) struct BotTotals {
    pub hits: u64,
    pub search: u64,
    /// Answers of 4xx and 5xx to search engines.
    pub search_errors: u64,
    pub ai: u64,
    pub spoofed: u64,
    pub verified: u64,
}

impl Report {
    pub(crate) fn totals(&self) -> BotTotals {
        use Purpose::{AiAssistant, AiSearch, AiTraining, Search};
        let sum = |part: &dyn Fn(&BotRow) -> u64| self.bots.iter().map(part).sum();
        let hits_for = |purposes: &[Purpose]| {
            sum(&|bot| bot.hits * u64::from(purposes.contains(&bot.purpose)))
        };
        BotTotals {
            hits: sum(&|bot| bot.hits),
            search: hits_for(&[Search]),
            ai: hits_for(&[AiTraining, AiSearch, AiAssistant]),
            search_errors: sum(&|bot| match bot.purpose {
                Search => bot.outcomes()[2..].iter().sum(),
                _ => 0,
            }),
            spoofed: sum(&|bot| bot.verdicts.spoofed),
            verified: sum(&|bot| bot.verdicts.verified),
        }
    }
}
