//! Keeps a verifier fit for a run that has no end.

use std::time::{Duration, Instant};

use crate::verify::{Verifier, VerifyError, VerifySettings};

/// How long scans may wait for DNS and downloads, unless the user gives a budget.
const DEFAULT_BUDGET: Duration = Duration::from_secs(1);
/// The budget is renewed after this many times its length, which bounds the time spent waiting.
const BUDGET_INTERVAL_FACTOR: u32 = 10;
/// A new verifier takes up newer lists, and starts without the DNS answers in memory.
const LIFETIME: Duration = Duration::from_secs(3600);

pub(super) struct WatchVerifier {
    pub current: Verifier,
    started: Instant,
    /// When it was last given time to wait.
    budget_given: Option<Instant>,
}

impl WatchVerifier {
    pub fn start(settings: &VerifySettings) -> Result<Self, VerifyError> {
        Ok(Self {
            current: Verifier::start(settings)?,
            started: Instant::now(),
            budget_given: None,
        })
    }

    /// After an error, the old verifier serves for another lifetime.
    pub fn restart_if_old(&mut self, settings: &VerifySettings) -> Result<(), VerifyError> {
        if self.started.elapsed() > LIFETIME {
            self.started = Instant::now();
            self.current = Verifier::start(settings)?;
            self.make_budget_due();
        }
        Ok(())
    }

    pub fn make_budget_due(&mut self) {
        self.budget_given = None;
    }

    pub fn renew_budget_if_due(&mut self, settings: &VerifySettings) {
        let budget = settings.budget.unwrap_or(DEFAULT_BUDGET);
        let is_due = |given: Instant| given.elapsed() >= BUDGET_INTERVAL_FACTOR * budget;
        if self.budget_given.is_none_or(is_due) {
            self.current.renew_budget(budget);
            self.budget_given = Some(Instant::now());
        }
    }
}
