//! Earlier lines that show how the site's visitors behave.
//!
//! A swarm is told from people by comparing the two, and a large one leaves hardly any people among
//! the latest lines. So these lines are scanned with those, and are not counted.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::scan::live::LineBatch;

/// The bytes that are kept.
pub(super) const REFERENCE: usize = 4 << 20;
/// After this time any newer lines will do, since a site changes.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// Batches in a row, so that each visitor's page and assets are together.
#[derive(Default)]
struct Stretch {
    batches: Vec<Arc<LineBatch>>,
    bytes: usize,
    /// People's requests for assets.
    signs_of_life: u64,
}

pub(super) struct ReferenceLines {
    kept: Stretch,
    kept_at: Instant,
    next: Stretch,
}

impl ReferenceLines {
    pub fn new() -> Self {
        Self {
            kept: Stretch::default(),
            kept_at: Instant::now(),
            next: Stretch::default(),
        }
    }

    pub fn batches(&self) -> &[Arc<LineBatch>] {
        &self.kept.batches
    }

    /// Adds lines from long before the backlog.
    pub fn add_samples(&mut self, samples: Vec<Arc<LineBatch>>) {
        self.kept.batches.extend(samples);
    }

    /// Takes the batches that a scan has settled. `signs_of_life` are by batch: first those of
    /// [`Self::batches`], and then those of `settled`.
    pub fn offer(&mut self, settled: &[Arc<LineBatch>], signs_of_life: &[u64]) {
        let (own, others) = signs_of_life.split_at(self.kept.batches.len());
        self.kept.signs_of_life = own.iter().sum();
        for (batch, signs) in settled.iter().zip(others) {
            self.next.batches.push(Arc::clone(batch));
            self.next.bytes += batch.bytes();
            self.next.signs_of_life += signs;
            if self.next.bytes >= REFERENCE {
                let next = std::mem::take(&mut self.next);
                if next.signs_of_life >= self.kept.signs_of_life
                    || self.kept_at.elapsed() > LIFETIME
                {
                    (self.kept, self.kept_at) = (next, Instant::now());
                }
            }
        }
    }
}
