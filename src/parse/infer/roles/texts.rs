//! Which fields are the URL and its parts, the referrer and the user agent.

use bstr::ByteSlice;

use super::Assigner;
use super::host::links_to_site;
use crate::parse::infer::Doubt;
use crate::parse::infer::look::{Look, is_site_name};
use crate::parse::infer::names::Hint;
use crate::parse::infer::sample::SampleField;
use crate::parse::restore;
use crate::parse::role::{FieldRole, RoleBinding};
use crate::util::find;

/// A path that starts with one of these is a file on the server.
const SERVER_FOLDERS: [&str; 8] = [
    "/var/", "/usr/", "/srv/", "/opt/", "/home/", "/etc/", "/run/", "/aws/",
];

/// Words that no server has in its own name.
const CLIENT_WORDS: [&str; 6] = ["bot", "spider", "crawl", "curl", "wget", "client"];

/// The share of the records in which two fields for one URL may differ, as after a rewrite.
const MOST_MISSES: f64 = 0.2;

fn has_queries(field: &SampleField) -> bool {
    field.present().any(|value| value.contains(&b'?'))
}

/// Whether a few requests have a word that could be a whole query, as `rsd` is and `HIT` is not.
fn has_bare_words(field: &SampleField) -> bool {
    let is_word = |it: &[u8]| !it.contains(&b' ') && it.iter().any(u8::is_ascii_lowercase);
    field.words.is_empty()
        && field.presence() < 0.5
        && field.mostly(Look::Other)
        && field.has_share(0.5, is_word)
}

/// Returns the URL of a request line, or any other value as it is.
fn url_of(value: &[u8]) -> &[u8] {
    match value.contains(&b' ') && Look::of(value) == Look::Request {
        true => value.split(|it| *it == b' ').nth(1).unwrap_or(value),
        false => value,
    }
}

fn path_of(value: &[u8]) -> &[u8] {
    find::before(b'?', url_of(value))
}

/// Whether `longer` is the same URL as `shorter`, with its host or its query.
pub(super) fn extends(longer: &SampleField, shorter: &SampleField) -> bool {
    let is_same = |a: &[u8], b: &[u8]| path_of(a).ends_with(path_of(b));
    let agree = |misses: f64| longer.agrees(1.0 - misses, shorter, is_same);
    if longer.presence() < 0.9 * shorter.presence() || !agree(MOST_MISSES) {
        return false;
    }
    // A referrer such as `https://www.google.com/` ends in the home page's path too, so only other pages count.
    let other_pages = shorter.share_where(|it| path_of(it) != b"/");
    !longer.mostly(Look::Link) || other_pages > 0.0 && agree(MOST_MISSES * other_pages)
}

pub(in crate::parse::infer) fn is_server_file(field: &SampleField) -> bool {
    let is_file = |value: &[u8]| SERVER_FOLDERS.iter().any(|it| value.starts_with_str(it));
    // A site may have a /home/ of its own, but not for all of its pages.
    field.has_share(0.95, is_file) && !field.words.has("url uri request")
}

fn is_target(field: &SampleField) -> bool {
    // A link that many requests lack is the referrer.
    let least = if field.mostly(Look::Link) { 0.9 } else { 0.6 };
    field.share(Look::is_target) >= 0.6 && field.presence() >= least && !is_server_file(field)
}

impl Assigner<'_> {
    pub(super) fn target(&mut self) {
        if self
            .choices
            .iter()
            .any(|it| FieldRole::TARGETS.contains(&it.binding.role))
        {
            return;
        }
        let mut candidates =
            self.free(|it| it.hint(FieldRole::Url) != Hint::Against && is_target(it));
        let is_mostly = |field: &SampleField, wanted| field.share(|look| look == wanted) >= 0.5;
        if self.target_field().is_none() {
            let preference = |field: &SampleField| {
                let kind = (
                    is_mostly(field, Look::Request),
                    is_mostly(field, Look::Path),
                );
                (
                    kind,
                    field.hint(FieldRole::Url),
                    field.is_always_present(),
                    field.distinct(),
                )
            };
            let Some(best) = self.best(&candidates, preference) else {
                return;
            };
            let is_request = is_mostly(&self.fields[best], Look::Request);
            self.give(
                best,
                if is_request {
                    FieldRole::Request
                } else {
                    FieldRole::Path
                },
            );
            candidates.retain(|at| *at != best);
            // A path may be a rewritten one, and a link the referrer.
            let taken = &self.fields[best];
            let rivals = candidates.iter().copied().filter(|at| {
                let field = &self.fields[*at];
                let is_alike = is_mostly(field, Look::Path) == is_mostly(taken, Look::Path);
                !is_request
                    && is_alike
                    && field.hint(FieldRole::Url) == taken.hint(FieldRole::Url)
                    && field.is_always_present()
                    && 2 * field.distinct() > taken.distinct()
                    && !extends(field, taken)
                    && !extends(taken, field)
            });
            self.doubt_between(best, Vec::from_iter(rivals));
        }
        self.fuller_target(&candidates);
    }

    /// Takes another field for the URL if it has the query or the host that the present one lacks.
    fn fuller_target(&mut self, candidates: &[usize]) {
        let Some(taken) = self
            .target_field()
            .filter(|it| it.role() != Some(FieldRole::Url))
        else {
            return;
        };
        let has_query = has_queries(taken) || self.is_settled(FieldRole::Query);
        let has_host = taken.mostly(Look::Link) || self.is_settled(FieldRole::Host);
        let adds = |field: &SampleField| match has_queries(field) {
            true if !has_query => true,
            keeps_query => {
                !has_host && field.mostly(Look::Link) && keeps_query == has_queries(taken)
            }
        };
        let is_fuller =
            |at: &&usize| adds(&self.fields[**at]) && extends(&self.fields[**at], taken);
        if let Some(&fuller) = candidates.iter().find(is_fuller) {
            let is_request = self.fields[fuller].mostly(Look::Request);
            self.give(
                fuller,
                if is_request {
                    FieldRole::Request
                } else {
                    FieldRole::Url
                },
            );
        }
    }

    pub(super) fn agent(&mut self) {
        let browsers =
            |field: &SampleField| field.share_where(|value| value.starts_with(b"Mozilla"));
        let candidates = self.candidates(FieldRole::Agent, |field| {
            let is_named = field.words.has("ua agent* useragent browser");
            let products = field.share(|look| look == Look::Agent);
            // One product on every line is more likely the server's, which lists no platform.
            let is_client = |value: &[u8]| {
                let lower = value.to_ascii_lowercase();
                let comment = value.split_once_str("(").unwrap_or_default().1;
                comment.contains_str("; ") || CLIENT_WORDS.iter().any(|it| lower.contains_str(it))
            };
            let varies = || field.distinct() > 2 || field.present().any(is_client);
            browsers(field) >= 0.2 || products >= 0.3 && (is_named || varies())
        });
        let preference = |it: &SampleField| {
            (
                browsers(it) > 0.0,
                it.distinct() > 1,
                it.presence(),
                browsers(it),
            )
        };
        if let Some(best) = self.best(&candidates, preference) {
            self.give(best, FieldRole::Agent);
        }
    }

    pub(super) fn method(&mut self) {
        let candidates = self.candidates(FieldRole::Method, |field| field.mostly(Look::Method));
        if let (Some(&first), None) = (candidates.first(), self.holder(FieldRole::Request)) {
            self.give(first, FieldRole::Method);
        }
    }

    pub(super) fn query(&mut self) {
        let target = self.target_field();
        let Some(target) = target.filter(|it| !has_queries(it)) else {
            return;
        };
        let is_path = target.role() == Some(FieldRole::Path);
        let mut pairs = self.fields.windows(2);
        let after_path =
            pairs.find_map(|it| (it[0].role()? == FieldRole::Path).then_some(&it[1].key));
        // Cookies look much the same, until a request has two.
        let is_query = |field: &SampleField| {
            let may_be = field.share(|look| matches!(look, Look::Query | Look::Other)) >= 0.5;
            // Scanners send bare words, as in `?rsd`, and may send most of a small site's queries.
            let is_in_place = may_be && field.presence() < 0.9 && after_path == Some(&field.key);
            let has_pairs = field.share(|look| look == Look::Query) >= 0.5
                || is_in_place && field.present().any(|it| it.contains(&b'='));
            match field.hint(FieldRole::Query) {
                Hint::For => may_be,
                _ => has_pairs && !field.has_share(0.05, |it| it.contains_str("; ")),
            }
        };
        let candidates = self.candidates(FieldRole::Query, is_query);
        let marked = |field: &SampleField| {
            field.share_where(|it| it.starts_with(b"?") || it.contains(&b'&'))
        };
        let follows_path = |at: &usize| after_path == Some(&self.fields[*at].key);
        let next_to_path = candidates.iter().copied().find(follows_path);
        let Some(best) = next_to_path.or_else(|| self.best(&candidates, marked)) else {
            let words = self.candidates(FieldRole::Query, has_bare_words);
            if let Some(at) = words.into_iter().find(follows_path) {
                self.doubt_unread(at, RoleBinding::new(FieldRole::Query));
            }
            return;
        };
        if !is_path {
            // Only a path takes a query. A request line is complete as it is.
            if marked(&self.fields[best]) > 0.0 {
                let text = format!(
                    "{} looks like a query, and was not added to the URL. If it is one, give --log-format with {{path}} and {{query}}.",
                    self.fields[best].name()
                );
                self.doubts.push(Doubt {
                    role: Some(FieldRole::Query),
                    text,
                });
            }
            return;
        }
        self.give(best, FieldRole::Query);
        let taken = &self.fields[best];
        if taken.hint(FieldRole::Query) != Hint::For
            && marked(taken) == 0.0
            && next_to_path.is_none()
        {
            self.doubt_about(best);
        }
    }

    pub(super) fn referrer(&mut self) {
        let target = self.target_field();
        let candidates = self.candidates(FieldRole::Referrer, |field| {
            let is_named = field.hint(FieldRole::Referrer) == Hint::For;
            let is_own_url = target.is_some_and(|target| extends(field, target));
            // Any site has requests without a referrer, and an upstream's URL is always the same.
            let is_beside_agent = self.fields.windows(2).any(|pair| {
                pair.iter().any(|it| it.key == field.key)
                    && pair.iter().any(|it| it.role() == Some(FieldRole::Agent))
            });
            let could_be = field.presence() < 1.0
                || is_beside_agent
                || field.values.len() < 3
                // A few requests may well come from one page. No upstream's fixed URL has a query.
                || field.has_share(1.0, |it| it.contains(&b'?'))
                || field.distinct() > (field.values.len() / 20).clamp(1, 8);
            // Scanners send a bare host name.
            let links = field.share(|look| look == Look::Link);
            let hosts = if field.presence() < 0.6 {
                field.share(|look| look == Look::Host)
            } else {
                0.0
            };
            links + hosts >= 0.6 && (is_named || could_be && !is_own_url)
        });
        if let Some(best) = self.best(&candidates, SampleField::distinct) {
            return self.give(best, FieldRole::Referrer);
        }
        // No sampled request had one, but later ones will.
        let is_empty = |field: &SampleField| field.binding.is_none() && field.presence() == 0.0;
        let is_referrer = |at: &usize| {
            let (field, next) = (&self.fields[*at], self.fields.get(at + 1));
            let is_before_agent = next.is_some_and(|it| it.role() == Some(FieldRole::Agent));
            is_empty(field)
                && (field.hint(FieldRole::Referrer) == Hint::For
                    || field.words.is_empty() && is_before_agent)
        };
        let is_bound = self
            .fields
            .iter()
            .any(|it| it.role() == Some(FieldRole::Referrer));
        if is_bound || self.is_settled(FieldRole::Referrer) {
            return;
        }
        let empty = (0..self.fields.len()).find(is_referrer);
        // A dash between two values looks like an empty field, but has no name.
        if empty.is_none_or(|at| self.fields[at].words.is_empty()) {
            self.doubt_fixed_link();
        }
        if let Some(at) = empty {
            self.give(at, FieldRole::Referrer);
        }
    }

    /// The same link on every line is an upstream's, or the referrer of one client's flood.
    fn doubt_fixed_link(&mut self) {
        let target = self.target_field();
        let links = self.candidates(FieldRole::Referrer, |field| {
            let names_site = |link: &[u8]| is_site_name(restore::host(link));
            field.mostly(Look::Link)
                && field.has_share(0.6, names_site)
                && !links_to_site(field, target)
        });
        if let Some(&first) = links.first() {
            self.doubt_unread(first, RoleBinding::new(FieldRole::Referrer));
        }
    }
}
