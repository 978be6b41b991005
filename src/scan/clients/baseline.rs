//! How the site's own visitors behave, which is what the other clients are measured against.

use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::profile::{Behaviour, Client};
use crate::bots::Browser;
use crate::model::HostId;
use crate::model::time::Day;

/// Visitors that are needed to trust the share of them that load assets.
const MIN_VISITORS: u64 = 20;
/// Fewer are enough if they are all that the log has, and most of them load assets.
const MIN_FEW_VISITORS: u64 = 10;
/// Below this percentage, a client that loads no assets is too much like a person.
const MIN_PERCENT: u8 = 30;
/// At least this percentage of the people who log in get in, or do something else.
const LOGIN_PERCENT: u8 = 50;
/// A host with few visitors takes the whole log's baseline if this many clients rendered its pages.
const MIN_RENDERING: u64 = 5;
/// A browser is mostly robots if a smaller percentage of its clients load assets.
const MIN_PERCENT_OF_BROWSER: u8 = 10;
/// A host is taken to be down on a day when a smaller percentage of its people were served.
const MIN_SERVED_PERCENT: u8 = 50;

/// Clients, and how many of them did something.
#[derive(Clone, Copy, Default)]
struct Share {
    all: u64,
    some: u64,
}

impl Share {
    fn add(&mut self, is_among: bool) {
        self.all += 1;
        self.some += u64::from(is_among);
    }

    fn merge(&mut self, other: Self) {
        self.all += other.all;
        self.some += other.some;
    }

    /// False if there are too few clients to tell.
    fn is_below(self, percent: u8) -> bool {
        self.all >= MIN_FEW_VISITORS && self.percent() < percent
    }

    fn percent(self) -> u8 {
        (100 * self.some / self.all.max(1)) as u8
    }
}

/// Clients that were served a page, and whether they loaded assets. The first two kinds are likely
/// to be people.
#[derive(Clone, Copy, Default)]
struct Samples {
    /// From a search engine or an ad.
    arrivals: Share,
    /// From one page to another.
    navigators: Share,
    /// Those that came without a referrer, people or not. More of them have the assets cached.
    direct: Share,
}

impl Samples {
    fn merge(&mut self, other: Self) {
        self.arrivals.merge(other.arrivals);
        self.navigators.merge(other.navigators);
        self.direct.merge(other.direct);
    }

    /// The percentage of direct clients that load assets, in the median of the browsers that people
    /// are known to use.
    fn direct_percent(by_browser: &[Self]) -> Option<u8> {
        let is_known =
            |it: &&Self| it.arrivals.some >= MIN_RENDERING && it.direct.all >= MIN_FEW_VISITORS;
        let mut percents = Vec::from_iter(
            by_browser
                .iter()
                .filter(is_known)
                .map(|it| it.direct.percent()),
        );
        percents.sort_unstable();
        let median = (percents.len() >= 3).then(|| percents[percents.len() / 2]);
        median.filter(|percent| *percent >= MIN_PERCENT)
    }

    /// Robots forge referrers too, which only ever lowers a share. So a browser is left out if
    /// hardly any of its clients load assets, and navigators stand in if arrivals are no use.
    fn best(by_browser: impl Iterator<Item = Self>) -> Share {
        let (mut arrivals, mut navigators) = (Share::default(), Share::default());
        for samples in by_browser {
            for (sum, share) in [
                (&mut arrivals, samples.arrivals),
                (&mut navigators, samples.navigators),
            ] {
                if !share.is_below(MIN_PERCENT_OF_BROWSER) {
                    sum.merge(share);
                }
            }
        }
        let mut both = arrivals;
        both.merge(navigators);
        let is_large = |it: &Share| it.all >= MIN_VISITORS;
        let mut large = [arrivals, navigators].into_iter().filter(is_large);
        let usable = large.find(|it| it.percent() >= MIN_PERCENT);
        usable.unwrap_or(both)
    }
}

#[derive(Clone, Copy, Default)]
struct HostDay {
    rendering: u64,
    /// Likely people, and how many of them were served a page.
    served: Share,
    /// Those that were served, and how many of them loaded assets.
    loading: Share,
}

/// One thread's counts of the clients that it has seen.
#[derive(Default)]
pub(super) struct VisitorCounts {
    samples: HashMap<(HostId, Browser), Samples>,
    days: HashMap<(HostId, Day), HostDay>,
    /// The clients that render pages, by the binary logarithm of their requests.
    requests: HashMap<Day, [u64; 32]>,
    /// Requests, and how many of them came through a proxy.
    relayed: Share,
}

impl VisitorCounts {
    pub fn add(&mut self, client: &Client) {
        let is_relayed = client.did(Behaviour::RELAYED);
        self.relayed.all += u64::from(client.requests);
        let is_hidden = is_relayed && client.suspicions.is_empty();
        self.relayed.some += u64::from(client.requests) * u64::from(is_hidden);
        if is_relayed || !client.browser.is_known() || !client.did(Behaviour::ASKED_FOR_PAGE) {
            return;
        }
        let (renders, is_served) = (client.renders_pages(), client.did(Behaviour::GOT_PAGE));
        let is_arrival = client.did(Behaviour::FROM_SEARCH | Behaviour::PAID_CLICK);
        let is_likely = client.suspicions.is_empty()
            && !client.did(Behaviour::POSTED_LOGIN)
            && (is_arrival || client.did(Behaviour::NAVIGATED));
        if is_served && client.is_direct() && client.suspicions.is_empty() {
            let samples = self.samples.entry((client.host, client.browser));
            samples.or_default().direct.add(renders);
        }
        if !renders && !is_likely {
            return;
        }
        let day = self.days.entry((client.host, client.day())).or_default();
        day.rendering += u64::from(renders);
        if renders {
            let requests = self.requests.entry(client.day()).or_default();
            requests[client.requests.max(1).ilog2() as usize] += 1;
        }
        if is_likely {
            day.served.add(is_served);
        }
        if is_likely && is_served {
            day.loading.add(renders);
            let key = (client.host, client.browser);
            let samples = self.samples.entry(key).or_default();
            match is_arrival {
                true => samples.arrivals.add(renders),
                false => samples.navigators.add(renders),
            }
        }
    }

    fn merge(mut self, other: Self) -> Self {
        for (key, samples) in other.samples {
            self.samples.entry(key).or_default().merge(samples);
        }
        for (key, more) in other.days {
            let day = self.days.entry(key).or_default();
            day.rendering += more.rendering;
            day.served.merge(more.served);
            day.loading.merge(more.loading);
        }
        for (day, more) in other.requests {
            let counts = self.requests.entry(day).or_default().iter_mut();
            counts.zip(more).for_each(|(count, more)| *count += more);
        }
        self.relayed.merge(other.relayed);
        self
    }
}

/// How far a log supports the tests that compare clients with its visitors.
#[derive(Clone, Debug, Default)]
pub(crate) struct Calibration {
    /// The clients that were taken as the sample of people, over all hosts.
    pub visitors: u64,
    /// How many of those loaded assets.
    pub loading_assets: u64,
    /// Whether the tests ran on any host.
    pub is_usable: bool,
    /// Browsers that asked for pages on a host or day where the tests could not run.
    pub untested_clients: u64,
    /// Browsers that asked for pages, tested or not. Those behind a proxy are in neither figure.
    pub page_clients: u64,
    /// The requests that name no bot, and how many of them pass for people's behind a proxy.
    pub requests: u64,
    pub relayed_requests: u64,
}

impl Calibration {
    /// Whether the sample is too small, as opposed to loading too few assets.
    pub fn has_too_few_visitors(&self) -> bool {
        self.visitors < MIN_VISITORS
    }
}

/// What is usual on a host where enough people load assets.
struct HostBaseline {
    /// The percentage of them that do.
    percent: u8,
    /// The same for those that come without a referrer, if it is known and high enough.
    direct_percent: Option<u8>,
    /// How many clients render pages on a fairly good day.
    usual_rendering: u64,
    /// From the first day on which many did to the last. Assets may have moved since.
    active_days: RangeInclusive<Day>,
}

impl HostBaseline {
    /// `days` has each day with the clients that rendered pages on it, and is not empty.
    fn new(percent: u8, direct_percent: Option<u8>, mut days: Vec<(u64, Day)>) -> Self {
        days.sort_unstable();
        let (most, best_day) = days[days.len() - 1];
        let active = days.iter().filter(|it| !is_far_quieter(it.0, most));
        let (first, last) = active.fold((best_day, best_day), |(first, last), &(_, day)| {
            (first.min(day), last.max(day))
        });
        Self {
            percent,
            direct_percent,
            usual_rendering: days[days.len() * 3 / 4].0,
            active_days: first..=last,
        }
    }
}

pub(super) struct Baseline {
    hosts: HashMap<HostId, HostBaseline>,
    days: HashMap<(HostId, Day), HostDay>,
    usual_requests: HashMap<Day, u32>,
    pub calibration: Calibration,
}

impl Baseline {
    pub fn new(counts: Vec<VisitorCounts>) -> Self {
        let counts = counts.into_iter().reduce(VisitorCounts::merge);
        let counts = counts.unwrap_or_default();
        let mut by_host = HashMap::<HostId, (Vec<Samples>, Vec<(u64, Day)>)>::default();
        let mut by_browser = HashMap::<Browser, Samples>::default();
        for (&(host, browser), &samples) in &counts.samples {
            by_host.entry(host).or_default().0.push(samples);
            by_browser.entry(browser).or_default().merge(samples);
        }
        for (&(host, day), counts) in &counts.days {
            by_host
                .entry(host)
                .or_default()
                .1
                .push((counts.rendering, day));
        }
        let overall = Samples::best(by_browser.into_values());

        let mut hosts = HashMap::default();
        for (host, (samples, days)) in by_host {
            let direct_percent = Samples::direct_percent(&samples);
            let own = Samples::best(samples.into_iter());
            let rendering: u64 = days.iter().map(|(rendering, _)| rendering).sum();
            let may_borrow = own.all < MIN_VISITORS && rendering >= MIN_RENDERING;
            let percent = usable_percent(own).or(usable_percent(overall).filter(|_| may_borrow));
            hosts.extend(
                percent.map(|percent| (host, HostBaseline::new(percent, direct_percent, days))),
            );
        }
        let median = |(&day, counts): (&Day, &[u64; 32])| (day, median_requests(counts));
        Self {
            usual_requests: counts.requests.iter().map(median).collect(),
            calibration: Calibration {
                visitors: overall.all,
                loading_assets: overall.some,
                is_usable: !hosts.is_empty(),
                requests: counts.relayed.all,
                relayed_requests: counts.relayed.some,
                ..Calibration::default()
            },
            hosts,
            days: counts.days,
        }
    }

    /// The percentage of people in this client's place who load assets. `None` if that is not
    /// known, or too low to go by.
    pub fn share_for(&self, client: &Client) -> Option<u8> {
        let Some((host, day)) = self.place_of(client) else {
            return client.did(Behaviour::POSTED_LOGIN).then_some(LOGIN_PERCENT);
        };
        // Forged referrers lower the day's share too, but do not keep people away.
        let has_moved_assets = day.loading.is_below(host.percent / 2)
            && (is_far_quieter(day.rendering, host.usual_rendering)
                || !host.active_days.contains(&client.day()));
        // Whoever logs in goes on to other pages, with or without assets.
        (!has_moved_assets || client.did(Behaviour::POSTED_LOGIN)).then_some(host.percent)
    }

    /// What counts as a sign of life in a cohort. Without a baseline only logins are tested, and
    /// assets cannot be expected.
    pub fn signs_for(&self, client: &Client) -> Behaviour {
        match self.hosts.contains_key(&client.host) {
            true => Behaviour::LOADED_ASSETS,
            false => Behaviour::LOADED_ASSETS | Behaviour::NAVIGATED | Behaviour::SIGNED_IN,
        }
    }

    /// Like [`Self::share_for`], among the clients that come without a referrer.
    pub fn direct_share_for(&self, client: &Client) -> Option<u8> {
        self.hosts.get(&client.host)?.direct_percent
    }

    /// Whether people were being served on this client's host and day, so that an error says
    /// something of the client.
    pub fn is_up(&self, client: &Client) -> bool {
        self.place_of(client).is_some_and(|(host, day)| {
            !day.served.is_below(MIN_SERVED_PERCENT)
                && !is_far_quieter(day.rendering, host.usual_rendering)
        })
    }

    fn place_of(&self, client: &Client) -> Option<(&HostBaseline, HostDay)> {
        let day = self.days.get(&(client.host, client.day())).copied();
        Some((self.hosts.get(&client.host)?, day.unwrap_or_default()))
    }

    /// About how many requests that day's median visitor sent. Zero if there were too few.
    pub fn usual_requests(&self, day: Day) -> u32 {
        self.usual_requests.get(&day).copied().unwrap_or(0)
    }
}

/// Whether so few clients rendered pages, compared with another day, that it is not by chance.
fn is_far_quieter(rendering: u64, on_another_day: u64) -> bool {
    on_another_day >= MIN_FEW_VISITORS && rendering < on_another_day / 4
}

fn usable_percent(share: Share) -> Option<u8> {
    let least = match share.all {
        MIN_VISITORS.. => MIN_PERCENT,
        MIN_FEW_VISITORS.. => 2 * MIN_PERCENT,
        _ => return None,
    };
    Some(share.percent()).filter(|percent| *percent >= least)
}

fn median_requests(by_logarithm: &[u64; 32]) -> u32 {
    let (all, mut below) = (by_logarithm.iter().sum::<u64>(), 0);
    let median = by_logarithm.iter().position(|count| {
        below += count;
        2 * below >= all
    });
    median
        .filter(|_| all >= MIN_RENDERING)
        .map_or(0, |it| 1 << it)
}
