//! Which requests a finding is about.

use std::sync::Arc;

pub(crate) use crate::scan::Judged;

/// Accepts exactly the requests that a finding's `hits` counts.
pub(crate) type Selector = Arc<dyn Fn(&Judged<'_>) -> bool + Send + Sync>;
