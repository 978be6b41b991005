//! The clock, the dice and the server's log.

use std::fmt;
use std::ops::Range;

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use fastrand::Rng;

use super::clients::Client;
use super::site::{self, Response, Site};

/// Times are seconds since this Monday began, in UTC.
const FIRST_DAY: NaiveDate = NaiveDate::from_ymd_opt(2026, 9, 28).unwrap();
pub const DAYS: u32 = 14;
pub const MINUTE: u32 = 60;
pub const HOUR: u32 = 60 * MINUTE;
pub const DAY: u32 = 24 * HOUR;
/// The application is down on the second Tuesday from 02:10 to 03:05.
pub const OUTAGE: Range<u32> = 8 * DAY + 130 * MINUTE..8 * DAY + 185 * MINUTE;

/// How busy each hour of the day is.
pub type Rhythm = [u32; 24];
pub const PEOPLE: Rhythm = [
    2, 1, 1, 1, 1, 1, 2, 4, 6, 7, 8, 8, 10, 9, 8, 8, 8, 9, 11, 13, 13, 10, 6, 3,
];
pub const MACHINES: Rhythm = [
    5, 6, 6, 6, 6, 5, 5, 4, 4, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 4, 4, 5,
];

pub struct Request {
    pub client: &'static Client,
    pub address: String,
    pub time: u32,
    pub target: String,
    pub referrer: String,
    pub response: Response,
}

impl Request {
    pub fn date_time(&self) -> DateTime<Utc> {
        FIRST_DAY.and_time(NaiveTime::MIN).and_utc() + TimeDelta::seconds(self.time.into())
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Response {
            status,
            bytes,
            millis,
        } = self.response;
        let time = self.date_time().format("%d/%b/%Y:%H:%M:%S %z");
        let protocol = if self.client.bot.is_some() {
            "1.1"
        } else {
            "2.0"
        };
        write!(f, "{} - - [{time}] ", self.address)?;
        write!(
            f,
            "\"GET {} HTTP/{protocol}\" {status} {bytes} ",
            self.target
        )?;
        write!(f, "\"{}\" \"{}\" ", self.referrer, self.client.agent)?;
        write!(f, "{}.{:03}", millis / 1000, millis % 1000)
    }
}

/// One client at one address, making requests one after another.
pub struct Visit {
    client: &'static Client,
    address: String,
    pub time: u32,
}

pub struct Traffic<'a> {
    pub site: &'a Site,
    /// Asked only for `u32`s, which come out the same on every platform.
    rng: Rng,
    requests: Vec<Request>,
}

impl<'a> Traffic<'a> {
    pub fn new(site: &'a Site, seed: u64) -> Self {
        Self {
            site,
            rng: Rng::with_seed(seed),
            requests: Vec::new(),
        }
    }

    pub fn number(&mut self, range: Range<u32>) -> u32 {
        self.rng.u32(range)
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.number(0..100) < percent
    }

    /// `usual`, give or take a quarter.
    pub fn about(&mut self, usual: u32) -> u32 {
        self.number(usual - usual / 4..usual + usual / 4 + 1)
    }

    pub fn any<'t, T>(&mut self, items: &'t [T]) -> &'t T {
        &items[self.number(0..items.len() as u32) as usize]
    }

    /// Favours the first items.
    pub fn popular<'t, T>(&mut self, items: &'t [T]) -> &'t T {
        let reach = self.number(0..items.len() as u32) as usize;
        self.any(&items[..=reach])
    }

    pub fn moment(&mut self, day: u32, rhythm: &Rhythm) -> u32 {
        let hours = (0..24).flat_map(|hour| (0..rhythm[hour as usize]).map(move |_| hour));
        day * DAY + self.any(&Vec::from_iter(hours)) * HOUR + self.number(0..HOUR)
    }

    /// A page that the site links to today.
    pub fn page(&mut self) -> &'a str {
        let site = self.site;
        match self.number(0..100) {
            0..7 => "/",
            7..24 => self.any::<String>(&site.categories),
            24..38 => self.popular::<String>(&site.articles),
            _ => self.popular::<String>(&site.products),
        }
    }

    pub fn arrive(&mut self, client: &'static Client, time: u32) -> Visit {
        let (prefix, hosts) = self.any(client.addresses);
        let address = format!("{prefix}{}", self.number(hosts.clone()));
        Visit {
            client,
            address,
            time,
        }
    }

    /// Logs a request, and returns its status.
    pub fn get(&mut self, visit: &Visit, target: &str, referrer: &str) -> u16 {
        let mut response = self.site.respond(target);
        if OUTAGE.contains(&visit.time) && !site::is_static(target) {
            response = Response {
                status: 502,
                bytes: 157,
                millis: 3,
            };
        } else if visit.client.revalidates && site::is_static(target) && self.chance(40) {
            response = Response {
                status: 304,
                bytes: 0,
                millis: 1,
            };
        }
        let slowdown = if self.chance(6) { self.number(2..6) } else { 1 };
        response.millis = self.about(response.millis * slowdown);
        let status = response.status;
        self.requests.push(Request {
            client: visit.client,
            address: visit.address.clone(),
            time: visit.time,
            target: target.into(),
            referrer: referrer.into(),
            response,
        });
        status
    }

    pub fn into_requests(mut self) -> Vec<Request> {
        self.requests.retain(|request| request.time < DAYS * DAY);
        self.requests.sort_by_key(|request| request.time);
        self.requests
    }
}
