//! What is going on in logs that are being followed: the result of `botlog watch`.

use serde::Serialize;
use strum::{IntoStaticStr, VariantArray};

use super::{ClassCounts, RankOrder, Time, Usage};
use crate::model::time::{HOUR, MINUTE, Timestamp};
use crate::model::{GroupKind, Verdict};

/// Which view is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ViewSettings {
    /// In seconds.
    pub window: u32,
    pub sort: RankOrder,
    /// In each table.
    pub rows: usize,
    /// The end of the window, if that is not the present.
    pub until: Option<Timestamp>,
}

impl ViewSettings {
    pub const WINDOWS: [u32; 4] = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR];
    pub const LONGEST_WINDOW: u32 = HOUR;
}

/// Serialised, it is a line of `botlog watch --format jsonl`.
#[derive(Serialize)]
pub(crate) struct LiveView {
    pub schema: u32,
    /// By the logs' clock: the time of the latest request, and what has passed since it was read.
    pub time: Time,
    #[serde(flatten)]
    pub totals: LiveTotals,
    /// Requests a second, just now.
    pub rate: f64,
    pub last_request: Option<Time>,
    pub alerts: Vec<Alert>,
    /// Whether too few visitors load assets for swarms to be told from people.
    pub lacks_baseline: bool,
    pub window: LiveWindow,
}

/// Since the start of the run.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub(crate) struct LiveTotals {
    pub requests: u64,
    pub bytes: u64,
    /// Answers of 4xx and 5xx.
    pub errors: u64,
    pub server_errors: u64,
    /// Lines that could not be read.
    pub rejected: u64,
}

#[derive(Serialize)]
pub(crate) struct LiveWindow {
    /// Its length in seconds.
    pub length: u32,
    pub sort: RankOrder,
    #[serde(flatten)]
    pub usage: Usage,
    pub server_errors: u64,
    pub classes: ClassCounts,
    /// Whether the figures of addresses and URLs are lower bounds, since the rarest were dropped.
    pub estimated: bool,
    pub addresses: Vec<LiveRow>,
    pub urls: Vec<LiveRow>,
    pub bots: Vec<LiveRow>,
    pub groups: Vec<LiveRow>,
    /// Equal steps from its start to its end.
    #[serde(skip)]
    pub steps: Vec<LiveStep>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct LiveStep {
    pub classes: ClassCounts,
    pub server_errors: u64,
}

#[derive(Clone, Default, Serialize)]
pub(crate) struct LiveRow {
    pub key: String,
    #[serde(flatten)]
    pub usage: Usage,
    /// These four are of its busiest sender. A URL has none.
    pub class: Option<&'static str>,
    pub bot: Option<String>,
    /// `None` too until a new claim has been checked.
    pub verdict: Option<Verdict>,
    pub group: Option<String>,
    #[serde(skip)]
    pub group_kind: Option<GroupKind>,
    /// Whether a row of the bots is that of one in the catalogue.
    #[serde(skip)]
    pub is_listed: bool,
    /// Why an address is not a single client's.
    pub hidden: Option<&'static str>,
}

impl LiveRow {
    /// Such as `verified Googlebot` or `scanner`.
    pub fn sender(&self) -> String {
        match (&self.bot, self.verdict, &self.group) {
            (Some(bot), None | Some(Verdict::Unverifiable), _) => bot.clone(),
            (Some(bot), Some(verdict), _) => format!("{verdict} {bot}"),
            (None, _, Some(group)) => group.clone(),
            (None, _, None) => "no sign of a bot".into(),
        }
    }
}

/// The most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum AlertKind {
    Flood,
    ErrorBurst,
    Swarm,
    Impostor,
}

impl AlertKind {
    pub fn key(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Serialize)]
pub(crate) struct Alert {
    pub kind: AlertKind,
    /// An address, a bot or a group. Empty for an error burst.
    pub subject: String,
    pub message: String,
    /// When it was raised.
    pub first: Time,
    /// Whether no earlier view had it.
    pub new: bool,
}

/// A row of the screen that can be looked into.
#[derive(Clone)]
pub(crate) enum LiveSubject {
    Address(std::net::IpAddr),
    Url(String),
    Bot(String),
    /// Those who pose as this bot.
    Impostors(String),
    Group(String),
}
