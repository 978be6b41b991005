//! Joining the traps of one host that have the same cause, so that they make one finding.

use std::cmp::Reverse;

use super::TrapCost;
use super::costs::CostKey;
use super::detector::TrapKind;
use super::finding::TrapPart;
use crate::model::url::Url;
use crate::util::counting::share_of;

/// A trap lies within another if that one's rules match this share of its URLs.
const WITHIN_SHARE: f64 = 0.9;

/// The rules that make one finding.
pub(super) struct RuleGroup {
    pub kind: TrapKind,
    /// The first gives the finding its id.
    pub keys: Vec<CostKey>,
    pub parts: Vec<TrapPart>,
}

/// A group with what it costs by itself.
pub(super) struct CountedGroup {
    pub group: RuleGroup,
    pub cost: TrapCost,
    pub is_reported: bool,
}

impl RuleGroup {
    fn parameters(&self) -> impl Iterator<Item = &String> {
        (self.parts.iter()).flat_map(|part| &part.description.parameters)
    }

    /// Whether every parameter that causes `other` causes this one too.
    fn explains(&self, other: &Self) -> bool {
        let is_own = |name| self.parameters().any(|own| own == name);
        other.parameters().next().is_some() && other.parameters().all(is_own)
    }

    fn absorb(&mut self, other: Self) {
        self.keys.extend(other.keys);
        self.parts.extend(other.parts);
    }
}

/// Joins the groups of one host. `matches` applies the rule with a key to a URL.
pub(super) fn join(
    mut groups: Vec<CountedGroup>,
    matches: impl Fn(CostKey, Url<'_>) -> bool,
) -> Vec<RuleGroup> {
    groups.sort_by_cached_key(|it| {
        let priority = TrapKind::all().position(|kind| kind.name() == it.group.kind.name());
        let size = Reverse(it.cost.hits());
        (!it.is_reported, priority, size, it.group.keys.clone())
    });
    // The same parameter under other paths, or as another kind.
    let mut groups = absorb_each(groups, |first, later| {
        (first.is_reported || first.group.kind.name() == later.group.kind.name())
            && first.group.explains(&later.group)
    });
    // A small trap within a large one is mended with it.
    groups.sort_by_key(|it| Reverse(it.cost.hits()));
    let groups = absorb_each(groups, |large, small| {
        let is_within = |url| large.group.keys.iter().any(|&key| matches(key, url));
        large.is_reported
            && small.is_reported
            && share_of(small.cost.draw.urls(), is_within) >= WITHIN_SHARE
    });
    groups.into_iter().map(|it| it.group).collect()
}

/// Adds each group to the first earlier one that `takes` it.
fn absorb_each(
    groups: Vec<CountedGroup>,
    takes: impl Fn(&CountedGroup, &CountedGroup) -> bool,
) -> Vec<CountedGroup> {
    let mut kept = Vec::<CountedGroup>::new();
    for later in groups {
        match kept.iter_mut().find(|first| takes(first, &later)) {
            Some(first) => first.group.absorb(later.group),
            None => kept.push(later),
        }
    }
    kept
}
