//! Finds the clients that pass every test one by one, but together load far fewer assets than people.

use foldhash::HashMap;

use super::baseline::Baseline;
use super::cohort_counter::{Cohort, CohortCounter, CohortCounts, CohortWriter, Likeness, Window};
use super::crowds::Crowds;
use super::profile::{Behaviour, Client};
use super::{ClientList, for_each_shard, single};
use crate::model::{GroupKind, Result};

const MIN_COHORT: u32 = 20;
/// There are many hours, and so it takes more to rule out chance in one.
const MIN_COHORT_IN_AN_HOUR: u32 = 100;
/// A cohort fails if it surely loads assets at most this fraction as often as people do.
const MAX_SHARE_OF_BASELINE: f64 = 0.25;
/// The normal quantile for the 95% interval.
const Z: f64 = 1.96;
/// Search visitors that show a pattern's pages to have no assets, as downloads have none.
const MIN_SEARCHERS_WITHOUT_ASSETS: u32 = 5;

/// Whether a client poses as a browser that wants a page, where that can be tested.
pub(super) fn is_candidate(client: &Client, baseline: &Baseline) -> bool {
    client.browser.is_known()
        && client.did(Behaviour::ASKED_FOR_PAGE)
        && !client.did(Behaviour::RELAYED)
        && baseline.share_for(client).is_some()
        && single::kind(client, baseline).is_none()
}

/// Visits each cohort that a client belongs to, and says whether the client is evidence about it. One
/// that got no page had no assets to load, which on a bad day goes for people too.
#[inline(always)]
fn for_each_cohort(client: &Client, baseline: &Baseline, mut visit: impl FnMut(Cohort, bool)) {
    use Window::{Day, Hour, Run};

    let (browser, pattern) = (client.browser.number().into(), client.pattern.0.into());
    let by_url = match client.url == client.pattern {
        true => Likeness::Page,
        false => Likeness::Pattern,
    };
    let (posts, is_up) = (client.did(Behaviour::POSTED_FORM), baseline.is_up(client));
    let is_served = client.did(Behaviour::GOT_PAGE | Behaviour::LOADED_ASSETS);
    let mut join = |likeness: Likeness, value: u64, windows: &[Window]| {
        for &window in windows {
            let counts_errors =
                is_up && window != Hour && likeness != by_url && likeness != Likeness::Direct;
            let cohort = Cohort::new(likeness, value, window, client.time);
            visit(cohort, is_served || counts_errors);
        }
    };
    if posts {
        return join(Likeness::Form, client.form.0.into(), &[Run, Day]);
    }
    let is_tagged = client.did(Behaviour::TAGGED);
    if client.did(Behaviour::OLD_BROWSER) {
        join(Likeness::OldBrowser, is_tagged.into(), &[Run, Day]);
    }
    // A campaign's readers are people with or without assets, unless robots have copied its link.
    if is_tagged && !client.did(Behaviour::LOADED_ASSETS) {
        return;
    }
    join(Likeness::Browser, browser, &[Run, Day, Hour]);
    if client.is_direct() && baseline.direct_share_for(client).is_some() {
        join(Likeness::Direct, browser, &[Run, Day, Hour]);
    }
    join(Likeness::Agent, client.agent.into(), &[Day]);
    join(by_url, pattern, &[Run, Day, Hour]);
    join(by_url, browser << 32 | pattern, &[Run, Day]);
    if !client.did(Behaviour::PRIVATE) {
        join(Likeness::Network, client.network.into(), &[Day]);
        join(Likeness::WideNetwork, client.wide_network.into(), &[Day]);
    }
}

/// Whether a client has a reason to load no assets.
fn is_excused(client: &Client, crowds: &Crowds) -> bool {
    client.did(Behaviour::PAID_CLICK)
        || (!client.did(Behaviour::POSTED_FORM)
            && (client.did(Behaviour::POLLS) || crowds.includes(client)))
}

fn count(client: &Client, baseline: &Baseline, writer: &mut CohortWriter<'_>) -> Result<()> {
    let loads_assets = client.did(baseline.signs_for(client));
    let from_search = client.did(Behaviour::FROM_SEARCH);
    let shares = [
        baseline.share_for(client),
        baseline.direct_share_for(client),
    ];
    let [counts, direct_counts] = shares.map(|percent| CohortCounts {
        clients: 1,
        marked: loads_assets.into(),
        searchers: from_search.into(),
        marked_searchers: (from_search && loads_assets).into(),
        expected: percent.unwrap_or(0).into(),
    });
    for_each_cohort(client, baseline, |cohort, is_evidence| {
        match cohort.is_by(Likeness::Direct) {
            _ if !is_evidence => {}
            true => writer.push(cohort, direct_counts),
            false => writer.push(cohort, counts),
        }
    });
    writer.settle()
}

/// The upper end of Wilson's interval for a share.
fn upper_bound(some: u32, all: u32) -> f64 {
    let (all, share) = (f64::from(all), f64::from(some) / f64::from(all));
    let spread = Z * (share * (1.0 - share) / all + Z * Z / (4.0 * all * all)).sqrt();
    (share + Z * Z / (2.0 * all) + spread) / (1.0 + Z * Z / all)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Failure {
    /// It loads too few assets.
    Whole,
    /// So do its arrivals from search by themselves, whose referrer is therefore forged.
    SearchersToo,
    /// Nobody ever loaded assets for this pattern's pages, which may have none.
    HasNoAssets,
}

fn is_by_url(cohort: Cohort) -> bool {
    cohort.is_by(Likeness::Pattern) || cohort.is_by(Likeness::Page)
}

/// `None` if the cohort passes.
fn test(cohort: Cohort, counts: CohortCounts) -> Option<Failure> {
    let least = match cohort.is_within(Window::Hour) {
        true => MIN_COHORT_IN_AN_HOUR,
        false => MIN_COHORT,
    };
    let expected = counts.expected as f64 / f64::from(counts.clients) / 100.0;
    let limit = MAX_SHARE_OF_BASELINE * expected;
    let fails = |some, all| all >= least && upper_bound(some, all) <= limit;
    if !fails(counts.marked, counts.clients) {
        return None;
    }
    let is_whole_pattern =
        is_by_url(cohort) && cohort.is_within(Window::Run) && cohort.value >> 32 == 0;
    let is_for_people =
        cohort.is_by(Likeness::Page) || counts.searchers >= MIN_SEARCHERS_WITHOUT_ASSETS;
    Some(if is_whole_pattern && counts.marked == 0 && is_for_people {
        Failure::HasNoAssets
    } else if !is_by_url(cohort) && fails(counts.marked_searchers, counts.searchers) {
        Failure::SearchersToo
    } else {
        Failure::Whole
    })
}

pub(super) struct FailedCohorts(HashMap<Cohort, Failure>);

impl FailedCohorts {
    pub fn find(
        clients: &ClientList,
        baseline: &Baseline,
        crowds: &Crowds,
        counter: &CohortCounter,
    ) -> Result<Self> {
        let new_writer = || counter.writer();
        let writers = for_each_shard(new_writer, |writer, shard| {
            for client in clients.shard(shard)? {
                let is_excused =
                    !client.did(Behaviour::LOADED_ASSETS) && is_excused(&client, crowds);
                if !is_excused && is_candidate(&client, baseline) {
                    count(&client, baseline, writer)?;
                }
            }
            Ok(())
        })?;
        let failed = counter.finish(writers, |it, counts| Some((it, test(it, counts)?)))?;
        Ok(Self(failed.into_iter().collect()))
    }

    /// Returns what a client is, if it shows no sign of life and is in a cohort that failed.
    pub fn kind(&self, client: &Client, baseline: &Baseline, crowds: &Crowds) -> Option<GroupKind> {
        let posts = client.did(Behaviour::POSTED_FORM);
        // A form's page is the natural referrer for a robot too.
        let link = if posts {
            Behaviour::NAVIGATED
        } else {
            Behaviour::FOLLOWED_LINK
        };
        if self.0.is_empty() {
            return None;
        }
        let is_spared = client.did(baseline.signs_for(client) | link) || is_excused(client, crowds);
        if is_spared || !is_candidate(client, baseline) {
            return None;
        }
        let (is_up, from_search) = (baseline.is_up(client), client.did(Behaviour::FROM_SEARCH));
        let (mut by_url, mut by_other, mut has_no_assets) = (false, false, false);
        for_each_cohort(client, baseline, |cohort, _| match self.0.get(&cohort) {
            Some(Failure::HasNoAssets) => has_no_assets = true,
            Some(Failure::Whole) if from_search && !posts => {}
            Some(_) if is_by_url(cohort) => by_url = true,
            Some(_) => by_other = true,
            None => {}
        });
        let is_member = by_other || (by_url && !has_no_assets);
        let had_a_chance = is_up || !client.did(Behaviour::ONLY_FAILURES);
        let kind = if posts {
            GroupKind::Login
        } else {
            GroupKind::Swarm
        };
        (is_member && had_a_chance).then_some(kind)
    }
}
