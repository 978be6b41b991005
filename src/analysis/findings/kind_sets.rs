//! The kinds of finding that other analyses treat apart from the rest.

use super::{
    Check, automated_swarm, errors_soft_404, page_depth, page_orphans, spam_injected,
    trap_catch_all, trap_forge, trap_redirect_loop, trap_unbounded, trap_wiki,
};

pub(in crate::analysis) struct KindSet(&'static [&'static Check]);

impl KindSet {
    /// Whether the kind with this name belongs to it.
    pub fn has(&self, kind: &str) -> bool {
        self.0.iter().any(|check| check.kind.name == kind)
    }
}

/// Traps whose URLs are revisions, each with content of its own.
pub(in crate::analysis) static HISTORIES: KindSet =
    KindSet(&[&trap_wiki::CHECK, &trap_forge::CHECK]);

/// Traps whose URLs are said to hold nothing.
pub(in crate::analysis) static JUNK: KindSet = KindSet(&[&trap_unbounded::CHECK]);

/// Suspected redirect loops, which fetching an example can settle.
pub(in crate::analysis) static LOOPS: KindSet = KindSet(&[&trap_redirect_loop::CHECK]);

/// Pages suspected of having no content, which fetching an example can settle.
pub(in crate::analysis) static EMPTY_PAGES: KindSet =
    KindSet(&[&errors_soft_404::CHECK, &trap_catch_all::CHECK]);

/// The requests behind these go on when the fault is mended.
pub(in crate::analysis) static OUTLASTING: KindSet = KindSet(&[
    &errors_soft_404::CHECK,
    &trap_catch_all::CHECK,
    &spam_injected::CHECK,
    &page_depth::CHECK,
    &page_orphans::CHECK,
]);

/// These are found only where there are people to compare with.
pub(in crate::analysis) static NEEDING_BASELINE: KindSet = KindSet(&[&automated_swarm::CHECK]);
