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
const FADING_DAYS_OF_SMALL_CROWD: i32 = 2;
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
    swarm_browsers: HashMap<(TextKey, Day), u16>,
}

/// The clients without assets that came for one URL on one day.
#[derive(Clone, Copy, Default)]
struct UrlDay {
    clients: u32,
    old_clients: u32,
    /// The clients of its commonest browser, and that browser's number.
    commonest: (u32, u16),
}

impl UrlDay {
    fn is_too_alike(&self) -> bool {
        let alike = self.old_clients.max(self.commonest.0);
        100 * u64::from(alike) >= MAX_ALIKE * u64::from(self.clients)
    }
}

/// Counts of the clients without assets. Small counts are left out, apart from those by day.
#[derive(Default)]
struct AssetlessCounts {
    url_days: BTreeMap<Day, HashMap<TextKey, UrlDay>>,
    by_url: HashMap<TextKey, u32>,
    by_day: HashMap<Day, u32>,
    /// Only the clients that show no sign of life at all.
    by_browser: HashMap<(u16, Day), u32>,
}

impl AssetlessCounts {
    fn count(clients: &ClientList, baseline: &Baseline, memory: usize) -> Result<Self> {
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
        let mut assetless = Self::default();
        for (day, clients) in days.into_iter().flatten() {
            *assetless.by_day.entry(day).or_default() += clients;
        }
        let large = |it, counts: CohortCounts| {
            (counts.clients >= MIN_SMALL_CROWD / 2).then_some((it, counts))
        };
        for (cohort, counts) in counter.finish(writers, large)? {
            assetless.add(cohort, counts);
        }
        Ok(assetless)
    }

    fn add(&mut self, cohort: Cohort, counts: CohortCounts) {
        let (url, browser) = (TextKey(cohort.value as u32), (cohort.value >> 32) as u16);
        let day = Day(cohort.period as i32);
        if cohort.is_within(Window::Run) {
            self.by_url.insert(url, counts.clients);
        } else if cohort.is_by(Likeness::Browser) {
            self.by_browser.insert((browser, day), counts.clients);
        } else {
            let url_day = self.url_days.entry(day).or_default();
            let url_day = url_day.entry(url).or_default();
            if cohort.is_by(Likeness::Url) {
                (url_day.clients, url_day.old_clients) = (counts.clients, counts.marked);
            } else {
                url_day.commonest = url_day.commonest.max((counts.clients, browser));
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

/// A popular URL's visitors are spared from the day before its crowd until interest has faded.
fn spared_days(url: TextKey, day: Day, fading: i32) -> impl Iterator<Item = (TextKey, Day)> {
    (-1..=fading).map(move |later| (url, Day(day.0 + later)))
}

impl Crowds {
    pub fn includes(&self, client: &Client) -> bool {
        let place = (client.url, client.day());
        self.places.contains(&place)
            && self.swarm_browsers.get(&place) != Some(&client.browser.number())
    }

    pub fn find(clients: &ClientList, baseline: &Baseline, memory: usize) -> Result<Self> {
        let assetless = AssetlessCounts::count(clients, baseline, memory)?;
        let usual_day = assetless.usual_day();
        let (mut places, mut swarm_browsers) = (HashSet::default(), HashMap::default());
        let mut swarmed = HashSet::default();
        for (&day, url_days) in &assetless.url_days {
            let mut sizes = Vec::from_iter(url_days.values().map(|it| it.clients));
            sizes.sort_unstable_by_key(|clients| Reverse(*clients));
            let fifth = sizes.get(4).copied().unwrap_or(0);
            let least = MIN_CROWD.max(fifth.saturating_mul(TIMES_FIFTH_URL));
            let at_favourites: u32 = sizes.iter().filter(|clients| **clients >= least).sum();
            let elsewhere = assetless.by_day[&day] - at_favourites;
            // A link sends people to one page, and leaves the rest of the site as on any day.
            let is_site_wide = elsewhere >= MIN_CROWD.max(at_favourites / FAVOURITE_PER_OTHER)
                && usual_day.is_some_and(|usual| elsewhere / TIMES_USUAL > usual);

            for (&url, url_day) in url_days {
                let (alike, browser) = url_day.commonest;
                let all_alike = assetless
                    .by_browser
                    .get(&(browser, day))
                    .copied()
                    .unwrap_or(0);
                let others = (alike / FAVOURITE_PER_OTHER * 2).max(MIN_SMALL_CROWD);
                if alike > url_day.clients / 2 && all_alike >= alike + others {
                    swarm_browsers.insert((url, day), browser);
                }
                if url_day.is_too_alike() || is_site_wide {
                    swarmed.extend((url_day.clients >= MIN_CROWD).then_some((url, day)));
                } else if url_day.clients >= least {
                    places.extend(spared_days(url, day, FADING_DAYS));
                } else if assetless.is_small_crowd(url, day, url_day.clients) {
                    places.extend(spared_days(url, day, FADING_DAYS_OF_SMALL_CROWD));
                }
            }
        }
        // A swarm must not hide in the days of another day's crowd.
        places.retain(|place| !swarmed.contains(place));
        Ok(Self {
            places,
            swarm_browsers,
        })
    }
}
