//! Notices a breakage that phones meet above all. Its owner would test on a desktop, and see nothing.

use std::collections::BTreeMap;

use super::is_broken;
use super::onset::Breakage;
use super::outcomes::Tally;
use crate::analysis::findings::CheckContext;
use crate::bots::Device;
use crate::model::Trust;
use crate::util::words::percent;

const MIN_REQUESTS: u64 = 10;
const TIMES_AS_OFTEN: f64 = 3.0;

/// A sentence for the evidence, from a crawler that comes both as a phone and as a desktop.
pub(super) fn phones_remark(breakage: &Breakage, context: &CheckContext<'_>) -> Option<String> {
    let (crawl, day) = (context.crawl, context.crawl.zone.day(breakage.onset));
    let mut bots = BTreeMap::<&str, [Tally; 2]>::new();
    for bucket in &context.claims.buckets {
        let key = &bucket.key;
        if let Some(device) = key
            .device
            .filter(|_| key.host == breakage.host && key.day >= day)
            && let Some(sender) = crawl.sender_of(key.claim)
            && sender.trust > Trust::Spoofed
        {
            let both = bots.entry(&crawl.bot(sender.bot).name).or_default();
            let tally = &mut both[usize::from(device == Device::Desktop)];
            tally.failed += bucket.hits * u64::from(is_broken(key.status));
            tally.worked += bucket.hits * u64::from(key.status.is_success());
        }
    }
    let (name, [phone, desktop]) = bots.into_iter().find(|(_, [phone, desktop])| {
        phone.failed.min(desktop.all()) >= MIN_REQUESTS
            && phone.failing_share() >= TIMES_AS_OFTEN * desktop.failing_share()
    })?;
    Some(format!(
        " From that day on, {name} failed in {} of its requests as a phone, and in {} as a desktop: test the mobile site.",
        percent(phone.failed, phone.all()),
        percent(desktop.failed, desktop.all())
    ))
}
