//! The busiest addresses, networks, user agents or URLs: the result of `botlog top`.

use serde::Serialize;

use super::{Owner, Time};
use crate::model::{ClientClass, Verdict};

/// What requests are counted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RankBy {
    /// The client's address
    #[value(alias = "ip")]
    Address,
    /// Its /24, or for IPv6 its /48
    Network,
    /// The owner of its network; needs --asn
    #[value(alias = "asn")]
    Owner,
    /// The user agent
    #[value(alias = "user-agent")]
    Agent,
    /// The URL, with its query
    Url,
    /// The URL, without its query
    Path,
    /// The referring URL
    Referrer,
    #[value(skip)]
    Method,
    #[value(skip)]
    Status,
    #[value(skip)]
    Minute,
    /// One key for all requests.
    #[value(skip)]
    Nothing,
}

impl RankBy {
    /// What one of its keys is called.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Address => "address",
            Self::Network => "network",
            Self::Owner => "owner",
            Self::Agent => "user agent",
            Self::Url => "URL",
            Self::Path => "path",
            Self::Referrer => "referrer",
            Self::Method => "method",
            Self::Status => "status",
            Self::Minute => "minute",
            Self::Nothing => "row",
        }
    }
}

/// The figure that decides a ranking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RankOrder {
    Requests,
    Bytes,
    Time,
    Errors,
}

impl RankOrder {
    /// The title of the figure's column.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Requests => "Requests",
            Self::Bytes => "Bytes",
            Self::Time => "Time",
            Self::Errors => "Errors",
        }
    }
}

/// What some requests cost the server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Usage {
    pub requests: u64,
    pub bytes: u64,
    /// Answers of 4xx and 5xx.
    pub errors: u64,
    /// The sum of the response times. `None` if no request has one.
    #[serde(rename = "seconds", serialize_with = "as_seconds")]
    pub micros: Option<u64>,
}

fn as_seconds<S: serde::Serializer>(micros: &Option<u64>, to: S) -> Result<S::Ok, S::Error> {
    micros.map(seconds).serialize(to)
}

fn seconds(micros: u64) -> f64 {
    micros as f64 / 1e6
}

impl Usage {
    #[inline]
    pub fn add(&mut self, more: Self) {
        self.requests += more.requests;
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.errors += more.errors;
        if let Some(micros) = more.micros {
            self.micros = Some(micros.saturating_add(self.micros.unwrap_or(0)));
        }
    }

    pub fn without(self, part: Self) -> Self {
        Self {
            requests: self.requests - part.requests,
            bytes: self.bytes.saturating_sub(part.bytes),
            errors: self.errors - part.errors,
            micros: (self.micros).map(|all| all.saturating_sub(part.micros.unwrap_or(0))),
        }
    }

    pub fn seconds(self) -> Option<f64> {
        self.micros.map(seconds)
    }

    pub fn figure(self, order: RankOrder) -> u64 {
        match order {
            RankOrder::Requests => self.requests,
            RankOrder::Bytes => self.bytes,
            RankOrder::Time => self.micros.unwrap_or(0),
            RankOrder::Errors => self.errors,
        }
    }
}

/// Requests by class.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct ClassCounts {
    pub declared: u64,
    pub automated: u64,
    pub person: u64,
    pub unclassified: u64,
}

impl ClassCounts {
    pub fn named(self) -> [(&'static str, u64); 4] {
        [
            (ClientClass::Declared.key(), self.declared),
            (ClientClass::Automated.key(), self.automated),
            (ClientClass::Person.key(), self.person),
            (ClientClass::Unclassified.key(), self.unclassified),
        ]
    }
}

/// Serialised, it is the output of `botlog top --format json`.
#[derive(Serialize)]
pub(crate) struct Ranking {
    pub schema: u32,
    pub by: RankBy,
    pub sort: RankOrder,
    pub rows: Vec<RankedRow>,
    pub rows_omitted: u64,
    /// The requests that are in none of the rows.
    pub remainder: Usage,
    pub total: Usage,
    pub notes: Vec<String>,
}

/// All the requests that share a key.
#[derive(Default, Serialize)]
pub(crate) struct RankedRow {
    /// [`Self::NO_KEY`] for the requests that have none.
    pub key: String,
    /// The host of a URL or a path, where the log names one.
    pub host: Option<String>,
    #[serde(flatten)]
    pub usage: Usage,
    /// Distinct client addresses.
    pub addresses: u64,
    pub first: Option<Time>,
    pub last: Option<Time>,
    /// The class with the most requests. `None` only if there are no requests.
    pub class: Option<&'static str>,
    pub classes: ClassCounts,
    /// The busiest bot and verdict, if the class is `declared`.
    pub bot: Option<String>,
    pub verdict: Option<Verdict>,
    /// The busiest group, if the class is `automated`.
    pub group: Option<String>,
    /// How many other bots or groups of that class there are.
    pub other_senders: u64,
    /// Why an address, or one in a network, is not a single client's.
    pub hidden: Option<&'static str>,
    /// For an address, or a network whose addresses all have the same.
    pub owner: Option<Owner>,
}

impl RankedRow {
    pub const NO_KEY: &str = "-";
}
