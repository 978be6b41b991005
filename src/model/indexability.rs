//! Whether a site crawl found that a page can be indexed.

use strum::{IntoStaticStr, VariantArray};

/// Where a crawl has several rows for one page, such as its `http:` and its `https:` address, the
/// earliest of these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Indexability {
    Indexable,
    Noindex,
    Canonicalised,
    /// For a reason that the crawl does not give.
    NonIndexable,
    /// By robots.txt.
    Blocked,
    Redirected,
    /// An error, or no answer.
    Broken,
    Unknown,
}
