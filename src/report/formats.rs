//! What `botlog formats` says: the known formats, or how a log was read.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct KnownFormat {
    /// What `--log-format` takes.
    pub name: String,
    pub also: Vec<String>,
    pub about: String,
    pub sample: String,
}

/// How one log is read. The counts are of its first lines.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct LogDescription {
    pub name: String,
    /// `None` if the log is empty or cannot be read.
    pub format: Option<String>,
    /// Whether the roles were worked out from the values.
    pub inferred: bool,
    /// Why it cannot be read.
    pub problem: Option<String>,
    pub lines: u64,
    pub requests: u64,
    pub rejected: u64,
    pub fields: Vec<FieldDescription>,
    /// The arguments that pin this reading.
    pub flags: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct FieldDescription {
    /// Its key or number, as `--field` takes it. `None` for a known format of text's own fields.
    pub field: Option<String>,
    /// `None` if it is ignored.
    pub role: Option<&'static str>,
    /// A few different ones.
    pub values: Vec<String>,
}
