//! A claim: one address saying, on one day, that it is a certain bot.

use std::net::IpAddr;

use super::summary::FileId;
use crate::table::BotId;
use crate::time::Day;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClaimKey {
    pub bot: BotId,
    /// Left out for bots without an operator, of whose addresses nothing can be learnt.
    pub address: Option<IpAddr>,
    /// In UTC.
    pub day: Day,
    /// Whether addresses are masked or a proxy's is judged file by file.
    pub file: FileId,
    /// This form of the bot runs on its users' machines.
    pub any_address: bool,
    pub basis: Basis,
}

/// Where a claim's verdict is to come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Basis {
    /// Today's checks.
    Fresh,
    /// A store, by the number of its judgement.
    Saved(u32),
    /// Today's checks, for a stored request that was then taken for another bot's. What its log
    /// showed of proxies is lost, so they cannot prove it false.
    Renamed,
}
