//! The library's entry: options go in, the stages run in order, and a result comes out.
//!
//! Each command of the binary calls one function here.

mod address_list;
mod analyse;
mod catalogue;
mod check;
mod compare;
mod formats;
mod hits;
mod ingest;
mod named_inputs;
mod observer;
mod options;
mod pages;
mod requests;
mod robots;
mod rules;
mod series;
mod site;
#[cfg(test)]
mod tests;
mod top;
mod urls;
mod usual_logs;
mod verify;
mod watch;
mod weekly;

pub use crate::analysis::finding_kinds;
pub use analyse::analyse;
pub use ingest::{IngestSummary, ingest};
pub use options::Options;
pub use verify::{AddressVerdict, Claimants, claimants, verify};
pub use weekly::weekly;

pub(crate) use crate::analysis::{finding_kind, stale_log};
pub(crate) use crate::parse::known_formats;
pub(crate) use address_list::AddressList;
pub(crate) use catalogue::{KnownBot, KnownBots};
pub(crate) use check::{check_pages, check_site};
pub(crate) use compare::compare;
pub(crate) use formats::describe_logs;
pub(crate) use hits::{HitList, HitSelection, LeftOut};
pub(crate) use ingest::{only_store, prune};
pub(crate) use named_inputs::{FoundInput, NamedInput, piped_log_at};
pub(crate) use observer::Observer;
pub(crate) use pages::pages;
pub(crate) use robots::check_robots;
pub(crate) use rules::{RulesTask, rules};
pub(crate) use series::{DailySeries, SeriesKey};
pub(crate) use top::{top, who};
pub(crate) use urls::UrlList;
pub(crate) use usual_logs::{LogPlace, find_usual_logs};
pub(crate) use verify::{ClaimedBot, update_lists};
pub(crate) use watch::{RecentLog, Watch};

// Plain values that the command line parses for `Options`, or gets back.
pub(crate) use crate::analysis::IsoWeek;
pub(crate) use crate::analysis::compare::{
    BlockSubjects, HostPattern, KnownChange, MigrationPatterns,
};
pub(crate) use crate::analysis::pages::{PageOrder, PageSelection};
pub(crate) use crate::bots::Bot;
pub(crate) use crate::input::Progress;
pub(crate) use crate::parse::{DateOrder, FieldChoice, FormatChoice, FormatSettings};
pub(crate) use crate::rules::{OwnServicePolicy, RulePlan, RuleRequest, RuleTarget};
pub(crate) use crate::scan::SiteRule;
pub(crate) use crate::site::fetch::{FetchLimits, Origin};
pub(crate) use crate::site::{HostAlias, HostAliases};
pub(crate) use crate::verify::{TrustedProxy, VerifySettings, canonical_network, parse_network};
