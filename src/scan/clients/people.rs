//! What the site's people asked for, and how they were answered.

use foldhash::HashSet;

use super::baseline::Baseline;
use super::profile::{Behaviour, Client};
use super::table::RequestRow;
use super::{RequestSigns as Signs, RequestTraits, TextKey};
use crate::model::ClientId;
use crate::model::url::Url;
use crate::scan::{Asked, MinuteAnswers};

#[derive(Default)]
pub(crate) struct People {
    pub answers: MinuteAnswers,
    /// The pages that were served to someone who showed a sign of life, whatever the filter.
    browsed: HashSet<TextKey>,
}

impl People {
    /// Whether a person has read the page, on any host.
    pub fn have_browsed(&self, url: Url<'_>) -> bool {
        self.browsed.contains(&RequestTraits::url_key(url))
    }

    /// Returns those of `clients` who read the pages that they are served. Someone whom a page
    /// sends away at once, as spam does, loads none of its assets.
    pub(super) fn readers(clients: &[Client], baseline: &Baseline) -> HashSet<ClientId> {
        let reads = |client: &&Client| match baseline.share_for(client) {
            Some(_) => client.did(Behaviour::LOADED_ASSETS | Behaviour::NAVIGATED),
            None => client.did(Behaviour::FROM_SEARCH) || client.shows_life(),
        };
        clients
            .iter()
            .filter(reads)
            .map(|client| client.id)
            .collect()
    }

    #[inline]
    pub(super) fn add(&mut self, row: &RequestRow, client: ClientId, readers: &HashSet<ClientId>) {
        let is_page = row.traits.signs & (Signs::PAGE | Signs::PROBE) == Signs::PAGE;
        if is_page && row.status.is_success() {
            self.browsed
                .extend(readers.contains(&client).then_some(row.traits.url));
            if row.is_counted() {
                self.answers.add_served_page(row.host, row.time);
            }
        } else if row.status.is_server_error() && row.is_counted() {
            let asked = if is_page { Asked::Page } else { Asked::Other };
            self.answers.add_error(row.host, row.time, asked, client.0);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.answers.merge(other.answers);
        self.browsed.extend(other.browsed);
    }
}
