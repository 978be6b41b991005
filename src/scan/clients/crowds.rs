//! Links that many people follow at once. A viral post or a newsletter sends clients that load no
//! assets if the page is cached, and they would pass for a swarm.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::baseline::Baseline;
use super::cohort_counter::{Cohort, CohortCounter, CohortCounts, Likeness, Window};
use super::cohorts::is_candidate;
use super::profile::{Behaviour, Client};
use super::{ClientList, TextKey, for_each_shard};
use crate::model::Result;
use crate::model::time::Day;

/// This many clients in a day make a URL popular, if it has several times as many as the day's
/// fifth URL.
const MIN_CROWD: u32 = 100;
const TIMES_FIFTH_URL: u32 = 3;
/// So do fewer, if they are most of the day's clients and far more than the URL usually has.
const MIN_SMALL_CROWD: u32 = 20;
const TIMES_USUAL: u32 = 3;
/// Interest in a link fades over about this many days.
const FADING_DAYS: i32 = 14;
/// People have many browsers, and mostly new ones. A crowd with this percentage alike is no crowd.
const MAX_ALIKE: u64 = 85;
/// A swarm wants other pages too: at least one for this many requests of its favourite.
const FAVOURITE_PER_OTHER: u32 = 10;
/// The days that a log needs for one of them to be unusual.
const MIN_DAYS: usize = 4;

pub(super) struct Crowds {
    /// The URLs and days on which a client may be part of a crowd.
    places: HashSet<(TextKey, Day)>,
    /// A browser that makes up most of a place's clients, and crawls other pages as well.
    intruders: HashMap<(TextKey, Day), u16>,
}

/// The clients without assets that came for one URL on one day.
#[derive(Clone, Copy, Default)]
struct Gathering {
    clients: u32,
    old_clients: u32,
    /// The clients of its commonest browser, and that browser's number.
    commonest: (u32, u16),
}

impl Gathering {
    fn is_too_alike(&self) -> bool {
        let alike = self.old_clients.max(self.commonest.0);
        100 * u64::from(alike) >= MAX_ALIKE * u64::from(self.clients)
    }
}

/// Counts of the clients without assets. Small counts are left out, apart from those by day.
#[derive(Default)]
struct Census {
    gatherings: BTreeMap<Day, HashMap<TextKey, Gathering>>,
    by_url: HashMap<TextKey, u32>,
    by_day: HashMap<Day, u32>,
    /// Only the clients that show no sign of life at all.
    by_browser: HashMap<(u16, Day), u32>,
}

impl Census {
    fn take(clients: &ClientList, baseline: &Baseline, memory: usize) -> Result<Self> {
        let counter = CohortCounter::new(memory);
        let new_state = || (counter.writer(), HashMap::<Day, u32>::default());
        let states = for_each_shard(new_state, |(writer, by_day), shard| {
            for client in clients.shard(shard)? {
                if client.did(Behaviour::LOADED_ASSETS) || !is_candidate(&client, baseline) {
                    continue;
                }
                *by_day.entry(client.day()).or_default() += 1;
                let counts = CohortCounts {
                    clients: 1,
                    marked: client.did(Behaviour::OLD_BROWSER).into(),
                    ..CohortCounts::default()
                };
                let mut add = |likeness, value, window| {
                    writer.add(Cohort::new(likeness, value, window, client.time), counts)
                };
                let url = u64::from(client.url.0);
                let browser = u64::from(client.browser.number()) << 32;
                add(Likeness::Url, url, Window::Run)?;
                add(Likeness::Url, url, Window::Day)?;
                add(Likeness::UrlAndBrowser, browser | url, Window::Day)?;
                if !client.shows_life() {
                    add(Likeness::Browser, browser, Window::Day)?;
                }
            }
            Ok(())
        })?;
        let (writers, days): (Vec<_>, Vec<_>) = states.into_iter().unzip();
        let mut census = Self::default();
        for (day, clients) in days.into_iter().flatten() {
            *census.by_day.entry(day).or_default() += clients;
        }
        let large = |it, counts: CohortCounts| {
            (counts.clients >= MIN_SMALL_CROWD / 2).then_some((it, counts))
        };
        for (cohort, counts) in counter.finish(writers, large)? {
            census.add(cohort, counts);
        }
        Ok(census)
    }

    fn add(&mut self, cohort: Cohort, counts: CohortCounts) {
        let (url, browser) = (TextKey(cohort.value as u32), (cohort.value >> 32) as u16);
        let day = Day(cohort.period as i32);
        if cohort.is_within(Window::Run) {
            self.by_url.insert(url, counts.clients);
        } else if cohort.is_by(Likeness::Browser) {
            self.by_browser.insert((browser, day), counts.clients);
        } else {
            let gathering = self.gatherings.entry(day).or_default();
            let gathering = gathering.entry(url).or_default();
            if cohort.is_by(Likeness::Url) {
                (gathering.clients, gathering.old_clients) = (counts.clients, counts.marked);
            } else {
                gathering.commonest = gathering.commonest.max((counts.clients, browser));
            }
        }
    }

    /// The clients of the median day. `None` if the log is too short to tell.
    fn usual_day(&self) -> Option<u32> {
        let mut days = Vec::from_iter(self.by_day.values().copied());
        days.sort_unstable();
        (days.len() >= MIN_DAYS).then(|| days[days.len() / 2])
    }

    fn is_small_crowd(&self, url: TextKey, day: Day, clients: u32) -> bool {
        let (days, on_other_days) = (self.by_day.len(), self.by_url[&url] - clients);
        let is_unusual = days < MIN_DAYS || clients / TIMES_USUAL >= on_other_days / days as u32;
        (MIN_SMALL_CROWD..MIN_CROWD).contains(&clients)
            && clients / 2 >= self.by_day[&day] / 3
            && is_unusual
    }
}

impl Crowds {
    pub fn includes(&self, client: &Client) -> bool {
        let place = (client.url, client.day());
        self.places.contains(&place) && self.intruders.get(&place) != Some(&client.browser.number())
    }

    pub fn find(clients: &ClientList, baseline: &Baseline, memory: usize) -> Result<Self> {
        let census = Census::take(clients, baseline, memory)?;
        let usual_day = census.usual_day();
        let (mut places, mut intruders) = (HashSet::default(), HashMap::default());
        let mut swarmed = HashSet::default();
        for (&day, gatherings) in &census.gatherings {
            let mut sizes = Vec::from_iter(gatherings.values().map(|it| it.clients));
            sizes.sort_unstable_by_key(|clients| Reverse(*clients));
            let least = MIN_CROWD.max(
                sizes
                    .get(4)
                    .map_or(0, |it| it.saturating_mul(TIMES_FIFTH_URL)),
            );
            let at_favourites: u32 = sizes.iter().filter(|clients| **clients >= least).sum();
            let elsewhere = census.by_day[&day] - at_favourites;
            // A link sends people to one page, and leaves the rest of the site as on any day.
            let is_site_wide = elsewhere >= MIN_CROWD.max(at_favourites / FAVOURITE_PER_OTHER)
                && usual_day.is_some_and(|usual| elsewhere / TIMES_USUAL > usual);

            for (&url, gathering) in gatherings {
                let (alike, browser) = gathering.commonest;
                let all_alike = census.by_browser.get(&(browser, day)).copied().unwrap_or(0);
                let others = (alike / FAVOURITE_PER_OTHER * 2).max(MIN_SMALL_CROWD);
                if alike > gathering.clients / 2 && all_alike >= alike + others {
                    intruders.insert((url, day), browser);
                }
                if gathering.is_too_alike() || is_site_wide {
                    swarmed.extend((gathering.clients >= MIN_CROWD).then_some((url, day)));
                } else if gathering.clients >= least {
                    places.extend((-1..=FADING_DAYS).map(|later| (url, Day(day.0 + later))));
                } else if census.is_small_crowd(url, day, gathering.clients) {
                    places.extend((-1..=2).map(|later| (url, Day(day.0 + later))));
                }
            }
        }
        // A swarm must not hide in the days of another day's crowd.
        places.retain(|place| !swarmed.contains(place));
        Ok(Self { places, intruders })
    }
}
