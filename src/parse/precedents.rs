//! The layouts of a run's other logs, which are tried on a log before one is worked out for it.

use std::cmp::Reverse;

use super::Precedent;

/// How many layouts are kept beside the shared ones.
const MAX_OWN: usize = 8;

/// Precedents that all logs of a run share.
pub(crate) trait PrecedentSource<'f> {
    fn precedents(&self) -> &[Precedent<'f>];
}

/// For logs that are opened one after another, as an archive's are.
#[derive(Default)]
pub(crate) struct Precedents<'s, 'f> {
    shared: Option<&'s dyn PrecedentSource<'f>>,
    own: Vec<Precedent<'f>>,
}

/// Shares only its own.
impl<'f> PrecedentSource<'f> for Precedents<'_, 'f> {
    fn precedents(&self) -> &[Precedent<'f>] {
        &self.own
    }
}

impl<'s, 'f> Precedents<'s, 'f> {
    pub fn sharing(source: &'s dyn PrecedentSource<'f>) -> Self {
        Self {
            shared: Some(source),
            own: Vec::new(),
        }
    }

    pub fn into_own(self) -> Vec<Precedent<'f>> {
        self.own
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Precedent<'f>> {
        let shared = self.shared.map(|it| it.precedents()).unwrap_or_default();
        shared.iter().chain(&self.own)
    }

    /// The surest come first, and of those the latest.
    pub(super) fn add(&mut self, precedent: Precedent<'f>) {
        self.own.insert(0, precedent);
        self.own.sort_by_key(|it| Reverse(it.certainty()));
        self.own.truncate(MAX_OWN);
    }
}
