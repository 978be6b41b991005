//! Finding the stretches of time in which failures are far above a site's usual rate.

use std::ops::RangeInclusive;

/// The failure rate that a burst is tested for.
const BURST_RATE: f64 = 0.25;
/// The usual rate is taken to lie within these bounds while bursts are sought.
const USUAL_RATES: (f64, f64) = (0.005, 0.03);
/// A burst is at least e^20 times likelier than chance, so that none shows by luck in a long log.
const MIN_LOG_LIKELIHOOD: f64 = 20.0;
const LEAST_FAILURES: u64 = 8;
/// A burst has at least this many times the failures that the usual rate would give.
const MIN_EXCESS: f64 = 4.0;
/// Failures are spread evenly if there are more candidates than this, with over a tenth of the requests.
const MANY_CANDIDATES: usize = 20;
/// Failures further apart than this many minutes are separate events.
const MAX_GAP_MINUTES: u32 = 120;
/// A quiet site may get no request at all for this long while it is down.
const MAX_SILENT_MINUTES: u32 = 12 * 60;
/// Failures with this many good answers between them are separate events too,
const RECOVERY_SUCCESSES: u64 = 100;
/// if those last for more than this many minutes.
const RECOVERY_MINUTES: u32 = 10;

/// A minute in which there were requests.
#[derive(Clone, Copy, Debug)]
pub(in crate::analysis) struct MinuteCount {
    /// Minutes since 1970.
    pub at: u32,
    pub requests: u64,
    pub failed: u64,
}

fn totals(minutes: &[MinuteCount]) -> (f64, f64) {
    let sum = |field: fn(&MinuteCount) -> u64| minutes.iter().map(field).sum::<u64>() as f64;
    (sum(|minute| minute.failed), sum(|minute| minute.requests))
}

/// The first and last minute of each burst, in order.
pub(in crate::analysis) fn find(series: &[MinuteCount]) -> Vec<RangeInclusive<u32>> {
    let (all_failed, all) = totals(series);
    let candidates = candidates(
        series,
        (all_failed / all).clamp(USUAL_RATES.0, USUAL_RATES.1),
    );
    let (failed_inside, inside) = candidates
        .iter()
        .map(|burst| totals(burst))
        .fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
    // Where failures are spread evenly, every stretch is a candidate and none stands out.
    let usual = if candidates.len() > MANY_CANDIDATES && inside > all / 10.0 {
        all_failed / all
    } else {
        (all_failed - failed_inside) / (all - inside).max(1.0)
    };
    let usual = usual.max(USUAL_RATES.0);
    let stands_out = |burst: &&[MinuteCount]| {
        let (failed, requests) = totals(burst);
        let expected = usual * requests;
        failed >= LEAST_FAILURES as f64
            && failed >= MIN_EXCESS * expected
            && failed * (failed / expected).ln() - (failed - expected) >= MIN_LOG_LIKELIHOOD
    };
    candidates
        .into_iter()
        .filter(stands_out)
        .map(|burst| burst[0].at..=burst[burst.len() - 1].at)
        .collect()
}

/// The stretches with the greatest likelihood ratio of a burst to the usual rate (Kadane's method).
fn candidates(series: &[MinuteCount], usual: f64) -> Vec<&[MinuteCount]> {
    let (per_failure, per_success) = (
        (BURST_RATE / usual).ln(),
        ((1.0 - BURST_RATE) / (1.0 - usual)).ln(),
    );
    let gain = |minute: &MinuteCount| {
        minute.failed as f64 * per_failure
            + minute.requests.saturating_sub(minute.failed) as f64 * per_success
    };
    let (mut found, mut start) = (Vec::new(), 0);
    while start < series.len() {
        let (mut score, mut best, mut end) = (0.0, 0.0, start);
        for (index, minute) in series.iter().enumerate().skip(start) {
            score += gain(minute);
            let recovered = best - score > RECOVERY_SUCCESSES as f64 * -per_success
                && minute.at - series[end].at > RECOVERY_MINUTES;
            let is_all_down = series[end..=index]
                .iter()
                .all(|it| it.failed == it.requests);
            let max_gap = if is_all_down {
                MAX_SILENT_MINUTES
            } else {
                MAX_GAP_MINUTES
            };
            if score <= 0.0 || recovered || minute.at - series[end].at > max_gap {
                break;
            }
            if score > best {
                (best, end) = (score, index);
            }
        }
        if best >= MIN_LOG_LIKELIHOOD / 2.0 {
            found.push(&series[start..=end]);
        }
        start = end + 1;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn week(seed: u64, per_minute: u64, rate: impl Fn(u32) -> f64) -> Vec<MinuteCount> {
        let mut random = fastrand::Rng::with_seed(seed);
        let minute = |at| MinuteCount {
            at,
            requests: per_minute,
            failed: (0..per_minute).filter(|_| random.f64() < rate(at)).count() as u64,
        };
        (0..7 * 24 * 60).map(minute).collect()
    }

    #[test]
    fn steady_failures_are_no_burst() {
        for (seed, rate) in [0.001, 0.01, 0.05, 0.08, 0.12].into_iter().enumerate() {
            for per_minute in [1, 30] {
                assert_eq!(
                    find(&week(seed as u64, per_minute, |_| rate)),
                    [],
                    "{rate} of {per_minute} a minute"
                );
            }
        }
    }

    #[test]
    fn two_outages_are_found_to_the_minute() {
        let down = |at| (130..=185).contains(&at) || (245..=260).contains(&at);
        assert_eq!(
            find(&week(1, 30, |at| if down(at) { 0.7 } else { 0.01 })),
            [130..=185, 245..=260]
        );
    }
}
