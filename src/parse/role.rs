//! What a field of a record means.

use std::str::FromStr;

use strum::{EnumCount, EnumString, IntoStaticStr, VariantArray};

use super::values::DurationUnit;

/// What a field means. `--field` and `formats.toml` use these names, or other spellings that users
/// are likely to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum FieldRole {
    /// A date with its time, or only the time of day.
    #[strum(to_string = "time", serialize = "timestamp")]
    Time,
    /// A time in the server's zone, in a format whose other times are UTC.
    LocalTime,
    Date,
    EndTime,
    /// What follows the time in a field of its own: an offset, or AM and PM.
    Zone,
    #[strum(to_string = "client", serialize = "ip", serialize = "address")]
    Client,
    Forwarded,
    Method,
    /// `GET /a HTTP/1.1`.
    Request,
    /// The target as it was requested.
    #[strum(to_string = "url", serialize = "uri")]
    Url,
    /// A target whose query is in a [`Self::Query`] field, unless the target has one itself.
    Path,
    Query,
    Host,
    Status,
    #[strum(to_string = "bytes", serialize = "size")]
    Bytes,
    #[strum(to_string = "referrer", serialize = "referer")]
    Referrer,
    #[strum(to_string = "agent", serialize = "user-agent", serialize = "ua")]
    Agent,
    Duration,
    /// An identifier that all records of one request share.
    RequestId,
    /// A CDN's word for what went wrong, which may blame its origin.
    Failure,
    /// A whole log line, in a collector's record.
    #[strum(to_string = "line", serialize = "message")]
    Line,
}

impl FieldRole {
    /// The roles that can give the URL.
    pub const TARGETS: [Self; 3] = [Self::Url, Self::Request, Self::Path];

    /// Returns the roles that take precedence over this one as the source of the target.
    pub fn outranked_by(self) -> &'static [Self] {
        match self {
            Self::Path => &[Self::Url, Self::Request],
            Self::Request => &[Self::Url],
            _ => &[],
        }
    }

    /// Returns the role's name in a sentence, without an article.
    pub fn noun(self) -> &'static str {
        self.description().trim_start_matches("a ")
    }

    /// Returns the role as rejection messages name it.
    pub fn description(self) -> &'static str {
        match self {
            Self::Time | Self::LocalTime | Self::EndTime => "a time",
            Self::Date => "a date",
            Self::Zone => "a time zone",
            Self::Client => "a client address",
            Self::Forwarded => "a forwarding chain",
            Self::Method => "a method",
            Self::Request => "a request",
            Self::Url | Self::Path => "a URL",
            Self::Query => "a query",
            Self::Host => "a host",
            Self::Status => "a status",
            Self::Bytes => "a response size",
            Self::Referrer => "a referrer",
            Self::Agent => "a user agent",
            Self::Duration => "a response time",
            Self::RequestId => "a request id",
            Self::Failure => "a cause of failure",
            Self::Line => "a log line",
        }
    }
}

/// Some roles, as a bit for each.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RoleSet(u32);

impl RoleSet {
    #[inline(always)]
    pub fn of(roles: impl IntoIterator<Item = FieldRole>) -> Self {
        Self((roles.into_iter()).fold(0, |bits, role| bits | 1 << role as u32))
    }

    #[inline(always)]
    pub fn extend(&mut self, other: Self) {
        self.0 |= other.0;
    }

    #[inline(always)]
    pub fn has(self, role: FieldRole) -> bool {
        self.has_any(&[role])
    }

    #[inline(always)]
    pub fn has_any(self, roles: &[FieldRole]) -> bool {
        self.0 & Self::of(roles.iter().copied()).0 != 0
    }
}

/// The role of one field, and its rank among the fields that have that role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// Three bytes would be copied in two pieces, which stalls the next read of them.
#[repr(align(4))]
pub(super) struct RoleBinding {
    pub role: FieldRole,
    /// The unit of a duration. If `None`, it is guessed from the file's values.
    pub unit: Option<DurationUnit>,
    /// Lower is better. Durations of one rank add up.
    pub rank: u8,
}

/// The names of [`FieldRole::Duration`], each of which also gives a unit.
const DURATIONS: [(&str, Option<DurationUnit>); 7] = [
    ("duration", Some(DurationUnit::Seconds)),
    ("duration-ms", Some(DurationUnit::Milliseconds)),
    ("duration-us", Some(DurationUnit::Microseconds)),
    ("duration-ns", Some(DurationUnit::Nanoseconds)),
    ("duration-go", Some(DurationUnit::SecondsOrNanos)),
    ("duration-w3c", Some(DurationUnit::MillisOrSeconds)),
    ("duration-any", None),
];

/// Names that only `formats.toml` needs, and that are not offered to users.
const INTERNAL_NAMES: [&str; 7] = [
    "local-time",
    "end-time",
    "request-id",
    "failure",
    "duration-go",
    "duration-w3c",
    "duration-any",
];

impl RoleBinding {
    pub fn new(role: FieldRole) -> Self {
        Self {
            role,
            unit: None,
            rank: 0,
        }
    }

    pub fn duration(unit: DurationUnit) -> Self {
        Self {
            unit: Some(unit),
            ..Self::new(FieldRole::Duration)
        }
    }

    /// Returns the name that `--field` and patterns take.
    pub fn name(self) -> &'static str {
        let duration = DURATIONS.iter().find(|(_, unit)| *unit == self.unit);
        match (self.role, duration) {
            (FieldRole::Duration, Some((name, _))) => name,
            (role, _) => role.into(),
        }
    }

    /// Whether the manual lists its name for `--field`.
    pub fn is_public(self) -> bool {
        !INTERNAL_NAMES.contains(&self.name())
    }

    pub fn ranked(self, rank: usize) -> Self {
        let rank = rank.min(usize::from(u8::MAX - 1)) as u8;
        Self { rank, ..self }
    }
}

impl FromStr for RoleBinding {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelled = text.to_ascii_lowercase().replace('_', "-");
        if let Some(&(_, unit)) = DURATIONS.iter().find(|(name, _)| *name == spelled) {
            return Ok(Self {
                unit,
                ..Self::new(FieldRole::Duration)
            });
        }
        spelled.parse().map(Self::new).map_err(|_| {
            let roles = FieldRole::VARIANTS
                .iter()
                .filter(|role| **role != FieldRole::Duration);
            let mut names = Vec::from_iter(roles.map(<&str>::from));
            names.extend(DURATIONS.map(|(name, _)| name));
            names.retain(|name| !INTERNAL_NAMES.contains(name));
            format!("unknown role '{text}'; choose from {}", names.join(", "))
        })
    }
}
