//! Which field is the site's host.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::Assigner;
use super::texts::extends;
use crate::parse::infer::look::{Look, is_site_name};
use crate::parse::infer::names::Hint;
use crate::parse::infer::sample::SampleField;
use crate::parse::restore;
use crate::parse::role::{FieldRole, RoleBinding};

/// Returns a host's name without a scheme or a port.
pub(super) fn name_in(value: &[u8]) -> Vec<u8> {
    let host = restore::host(value);
    host.split_str(":").next().unwrap_or(host).into()
}

impl Assigner<'_> {
    pub(super) fn host(&mut self) {
        if (self.target_field()).is_some_and(|target| target.mostly(Look::Link)) {
            return;
        }
        let is_host = |field: &SampleField| {
            field.share(|look| look == Look::Host) >= 0.6 && field.presence() >= 0.6
        };
        let possible = self.candidates(FieldRole::Host, |it| {
            is_host(it) || links_to_site(it, self.target_field())
        });
        let sites = possible.iter().map(|at| &self.fields[*at]);
        let sites = Vec::from_iter(sites.filter(|it| self.is_site(it)).map(|it| &it.key));
        let is_site = |field: &SampleField| sites.contains(&&field.key);
        let is_likely = |field: &SampleField| {
            field.words.is_empty() && is_host(field)
                || field.hint(FieldRole::Host) == Hint::For
                || is_site(field)
        };
        // One name under an unknown key may be the machine's, and a link the upstream's.
        let mut candidates = possible.clone();
        candidates.retain(|at| {
            let field = &self.fields[*at];
            is_likely(field) || is_host(field) && field.distinct() > 1
        });
        let preference = |field: &SampleField| (is_site(field), is_host(field), field.distinct());
        let Some(best) = self.best(&candidates, preference) else {
            if let Some(&first) = possible.first() {
                self.doubt_unread(first, RoleBinding::new(FieldRole::Host));
            }
            return;
        };
        let taken = &self.fields[best];
        candidates.retain(|at| {
            let field = &self.fields[*at];
            is_site(field) == is_site(taken)
                && !field.agrees(0.5, taken, |a, b| name_in(a) == name_in(b))
        });
        let is_guess = !is_likely(taken);
        self.give(best, FieldRole::Host);
        match is_guess {
            true => self.doubt_about(best),
            false => self.doubt_between(best, candidates),
        }
    }

    fn is_site(&self, field: &SampleField) -> bool {
        let referrers = self.holder(FieldRole::Referrer);
        referrers.is_some_and(|referrers| is_linked(field, referrers))
            || field.present().any(|it| it.starts_with(b"www."))
    }
}

/// Whether a referrer is on one of the field's hosts. A site's pages link to each other, and never to
/// the machine that serves them.
pub(super) fn is_linked(field: &SampleField, referrers: &SampleField) -> bool {
    let site = |value: &[u8]| {
        let name = name_in(value);
        name.strip_prefix(b"www.").unwrap_or(&name).to_vec()
    };
    let linked = HashSet::from_iter(referrers.present().map(site));
    field.present().any(|host| linked.contains(&site(host)))
}

/// Whether every record has `https://example.com`, alone or before its URL. An upstream's has a
/// port, and few requests have an Origin header.
pub(super) fn links_to_site(field: &SampleField, urls: Option<&SampleField>) -> bool {
    let names_site = |link: &[u8]| {
        let host = restore::host(link);
        is_site_name(host) && !host.contains(&b':')
    };
    let has_no_path = |link: &[u8]| link.find_iter("/").count() == 2;
    field.mostly(Look::Link)
        && field.is_always_present()
        && field.has_share(0.6, names_site)
        && (field.has_share(0.95, has_no_path) || urls.is_some_and(|urls| extends(field, urls)))
}
