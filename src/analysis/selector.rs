//! Which requests a finding is about.

use std::sync::Arc;

use crate::http::Status;
use crate::table::{BotId, HostId, Trust};
use crate::time::Timestamp;
use crate::url::Url;
use crate::verify::Verdict;

/// A bot's request, after verification.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Judged<'a> {
    pub bot: BotId,
    pub verdict: Verdict,
    /// `None` for an impostor.
    pub trust: Option<Trust>,
    /// Whether it is a search engine's, as far as can be known.
    pub wanted: bool,
    pub host: HostId,
    pub url: Url<'a>,
    pub time: Timestamp,
    pub status: Status,
}

/// Accepts exactly the requests that a finding's `hits` counts.
pub(crate) type Selector = Arc<dyn Fn(&Judged<'_>) -> bool + Send + Sync>;
