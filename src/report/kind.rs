//! The manual's entry for a kind of finding.

use serde::Serialize;
use strum::{IntoStaticStr, VariantArray};

/// What one kind of finding means. The texts are Markdown, with no markup but `code`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FindingKind {
    /// As in [`Finding::kind`](super::Finding::kind), such as `trap.facets`.
    pub name: &'static str,
    /// What it is about, in a few words.
    pub summary: &'static str,
    /// When it is raised.
    pub when: &'static str,
    /// How its severity is decided.
    pub severity: &'static str,
    /// Why it matters.
    pub why: &'static str,
    /// What to do about it.
    pub fix: &'static str,
    /// Cases of it that botlog is known not to find.
    pub misses: Option<&'static str>,
}

impl FindingKind {
    /// The part of the name before the dot, such as `trap`.
    pub(crate) fn family(&self) -> &'static str {
        family_of(self.name)
    }
}

/// The families whose kinds are treated alike somewhere. A kind joins one by its name.
#[derive(Clone, Copy, Debug, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum KindFamily {
    Automated,
    Errors,
    Log,
    Spam,
    Trap,
    Waste,
}

impl KindFamily {
    /// Whether the kind with this name belongs to it.
    pub fn has(self, kind: &str) -> bool {
        family_of(kind) == <&str>::from(self)
    }
}

fn family_of(kind: &str) -> &str {
    kind.split_once('.').map_or(kind, |(family, _)| family)
}
