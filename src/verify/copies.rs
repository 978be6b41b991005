//! Dated copies of one IP list, and what they say about an address on a given day.

use std::net::IpAddr;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::methods::ListId;
use super::networks::{NetworkSet, Networks};
use super::shapes::ParsedList;

/// How far a list that hardly ever loses a prefix reaches beyond its own dates.
const STABLE_MARGIN_DAYS: i64 = 30;

/// The content of a list, with the days between which it is known to have held.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Edition {
    pub from: NaiveDate,
    pub until: NaiveDate,
    pub complete: bool,
    pub networks: Networks,
}

impl Edition {
    pub fn new(list: ParsedList, downloaded: NaiveDate) -> Self {
        Self {
            from: list.created.unwrap_or(downloaded).min(downloaded),
            until: downloaded,
            complete: list.complete,
            networks: list.networks,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    BuiltIn,
    Downloaded,
    Given,
}

/// Names a copy in a reason.
#[derive(Clone, Copy, Debug)]
pub(super) struct Citation {
    pub list: ListId,
    pub origin: Origin,
    pub date: NaiveDate,
}

/// What the lists say about an address that none of them confirms, weakest first.
#[derive(Clone, Copy, Debug)]
pub(super) enum Miss {
    NoCopy(ListId),
    /// The nearest copy is this many days older than the request; newer, if negative.
    OtherTime(Citation, i32),
    InForce(Citation),
}

impl Miss {
    pub fn strength(&self) -> u8 {
        match self {
            Self::NoCopy(_) => 0,
            Self::OtherTime(..) => 1,
            Self::InForce(_) => 2,
        }
    }
}

#[derive(Debug)]
struct Dated {
    origin: Origin,
    from: NaiveDate,
    until: NaiveDate,
    complete: bool,
    networks: NetworkSet,
}

#[derive(Debug)]
pub(super) struct Copies {
    list: ListId,
    /// Newest first.
    copies: Vec<Dated>,
}

impl Copies {
    pub fn new(list: ListId, editions: &[(Origin, &Edition)]) -> Self {
        // A list that the user gave is judged on its own terms: the others may still confirm.
        let given = editions.iter().any(|(origin, _)| *origin == Origin::Given);
        let mut copies: Vec<_> = editions
            .iter()
            .map(|&(origin, edition)| Dated {
                origin,
                from: edition.from,
                until: edition.until,
                complete: edition.complete && (origin == Origin::Given || !given),
                networks: NetworkSet::new(&edition.networks.0),
            })
            .collect();
        copies.sort_by_key(|copy| (copy.until, copy.from));
        copies.reverse();
        Self { list, copies }
    }

    /// A copy that holds the address, unless the address had left the list by `day`.
    ///
    /// A later copy counts, since operators crawl from new addresses before they list them.
    pub fn confirm(&self, address: IpAddr, day: NaiveDate) -> Option<Citation> {
        for copy in &self.copies {
            if self.has_expired(copy, day) && self.is_superseded(copy, day) {
                continue;
            }
            if copy.networks.contains(address) {
                return Some(self.cite(copy));
            }
        }
        None
    }

    /// The weight of a miss on `day`.
    pub fn miss(&self, day: NaiveDate) -> Miss {
        let complete = || self.copies.iter().filter(|copy| copy.complete);
        let in_force = |copy: &&Dated| self.has_begun(copy, day) && !self.has_expired(copy, day);
        if let Some(copy) = complete().find(in_force) {
            return Miss::InForce(self.cite(copy));
        }
        // Built-in networks age with the program, and are no ground for suspicion once they have.
        complete()
            .filter(|copy| copy.origin != Origin::BuiltIn)
            .map(|copy| {
                let date = if day > copy.until {
                    copy.until
                } else {
                    copy.from
                };
                let citation = Citation {
                    date,
                    ..self.cite(copy)
                };
                (citation, day.to_epoch_days() - date.to_epoch_days())
            })
            .min_by_key(|(_, days)| days.abs())
            .map_or(Miss::NoCopy(self.list), |(citation, days)| {
                Miss::OtherTime(citation, days)
            })
    }

    fn is_superseded(&self, old: &Dated, day: NaiveDate) -> bool {
        let mut newer = self.copies.iter().take_while(|copy| copy.until > old.until);
        newer.any(|copy| copy.complete && copy.from <= day)
    }

    fn has_begun(&self, copy: &Dated, day: NaiveDate) -> bool {
        (copy.from - day).num_days() <= self.margin()
    }

    fn has_expired(&self, copy: &Dated, day: NaiveDate) -> bool {
        (day - copy.until).num_days() > 1 + self.margin()
    }

    fn margin(&self) -> i64 {
        if self.list.get().stable {
            STABLE_MARGIN_DAYS
        } else {
            0
        }
    }

    fn cite(&self, copy: &Dated) -> Citation {
        Citation {
            list: self.list,
            origin: copy.origin,
            date: copy.until,
        }
    }
}
