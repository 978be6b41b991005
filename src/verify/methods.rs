//! How each operator's crawlers are verified. The facts are in `methods.toml`.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Cdn;
use super::list_formats::ListFormat;
use super::networks::NetworkList;
use super::snapshots::ListSnapshot;
use crate::bots::Bot;

pub(super) static METHOD_CATALOGUE: LazyLock<MethodCatalogue> = LazyLock::new(|| {
    toml::from_str(include_str!("methods.toml")).expect("methods.toml is checked by the tests")
});

/// The lists of each method, resolved from their names.
static METHOD_LISTS: LazyLock<Vec<Vec<ListId>>> = LazyLock::new(|| {
    let resolve = |name: &String| ListId::named(name).expect("list names are checked by the tests");
    let methods = METHOD_CATALOGUE.methods.iter();
    methods
        .map(|method| method.lists.iter().map(resolve).collect())
        .collect()
});

static SIBLINGS: LazyLock<Vec<Vec<MethodId>>> = LazyLock::new(|| {
    let siblings = |method: MethodId| {
        let same = MethodId::all().filter(|other| other.get().operator == method.get().operator);
        same.collect()
    };
    MethodId::all().map(siblings).collect()
});

/// The content of `methods.toml`, whose comments explain the keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MethodCatalogue {
    pub private: NetworkList,
    pub masked: NetworkList,
    pub google_balancers: NetworkList,
    pub documentation: NetworkList,
    pub canaries: Vec<IpAddr>,
    pub rented_hosts: Vec<HostPattern>,
    pub own_networks: BTreeMap<String, NetworkList>,
    pub methods: Vec<VerificationMethod>,
    lists: Vec<IpListSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct VerificationMethod {
    pub id: String,
    pub operator: String,
    lists: Vec<String>,
    pub hosts: Vec<HostPattern>,
    confirm_only: bool,
    hosts_confirm_only: bool,
    hosts_ipv4_only: bool,
    pub forward_may_be_missing: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct IpListSpec {
    pub name: String,
    pub url: Option<String>,
    pub file: Option<String>,
    pub shape: ListFormat,
    pub confirm_only: bool,
    pub stable: bool,
    pub rented: bool,
    pub cdn: Option<Cdn>,
    pub known: Vec<ListSnapshot>,
}

/// `example.com` matches that domain; `crawl-*.example.com` matches one label directly in it.
#[derive(Deserialize)]
pub(super) struct HostPattern(String);

impl HostPattern {
    /// `name` must be in lower case, with no final dot.
    pub fn matches(&self, name: &str) -> bool {
        // An escaped dot is part of a label, and must not pass for a boundary.
        if name.contains('\\') {
            return false;
        }
        match self.0.split_once('*') {
            Some((start, end)) => name
                .strip_prefix(start)
                .and_then(|rest| rest.strip_suffix(end))
                .is_some_and(|middle| !middle.contains('.')),
            None => name
                .strip_suffix(&self.0)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
        }
    }
}

impl VerificationMethod {
    /// Whether `host` is one of this crawler's host names.
    pub fn owns(&self, host: &str) -> bool {
        self.hosts.iter().any(|pattern| pattern.matches(host))
    }

    pub fn uses_dns_for(&self, address: IpAddr) -> bool {
        !self.hosts.is_empty() && (address.is_ipv4() || !self.hosts_ipv4_only)
    }

    /// Whether a denial by DNS can show a claim to be spoofed.
    pub fn dns_refutes(&self) -> bool {
        !self.hosts.is_empty() && !self.confirm_only && !self.hosts_confirm_only
    }
}

/// One way of verifying a crawler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct MethodId(u8);

impl MethodId {
    /// Returns the method that verifies `bot`, if it has one.
    pub fn of(bot: &Bot) -> Option<Self> {
        Self::named(bot.method.as_deref()?)
    }

    pub fn named(id: &str) -> Option<Self> {
        Self::all().find(|method| method.get().id == id)
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..=u8::MAX).take(METHOD_CATALOGUE.methods.len()).map(Self)
    }

    /// Every method of this one's operator, this one included.
    pub(super) fn siblings(self) -> &'static [Self] {
        &SIBLINGS[usize::from(self.0)]
    }

    /// Returns any one method of the operator, which leads to the others.
    pub(super) fn of_operator(operator: &str) -> Option<Self> {
        Self::all().find(|method| method.get().operator == operator)
    }

    /// The lists of all the operator's crawlers. One may come more than once.
    pub(super) fn operator_lists(self) -> impl Iterator<Item = ListId> {
        let siblings = self.siblings().iter();
        siblings.flat_map(|method| method.lists()).copied()
    }

    /// Names the kinds of evidence, such as "IP list, reverse DNS".
    pub fn describe(self) -> String {
        let kinds = match (self.lists().is_empty(), self.get().hosts.is_empty()) {
            (false, false) => "IP list, reverse DNS",
            (false, true) => "IP list",
            (true, _) => "reverse DNS",
        };
        if self.can_refute() {
            kinds.to_owned()
        } else {
            format!("{kinds} (confirms only)")
        }
    }

    /// Whether a claim can ever be found spoofed.
    pub fn can_refute(self) -> bool {
        self.get().dns_refutes() || self.refuting_lists().next().is_some()
    }

    pub(super) fn get(self) -> &'static VerificationMethod {
        &METHOD_CATALOGUE.methods[usize::from(self.0)]
    }

    pub(super) fn lists(self) -> &'static [ListId] {
        &METHOD_LISTS[usize::from(self.0)]
    }

    /// The lists that together hold every address of the crawler.
    pub(super) fn refuting_lists(self) -> impl Iterator<Item = ListId> {
        let lists = self.lists().iter().copied();
        lists.filter(move |list| !self.get().confirm_only && !list.get().confirm_only)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ListId(u8);

impl ListId {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..=u8::MAX).take(METHOD_CATALOGUE.lists.len()).map(Self)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|list| list.name() == name)
    }

    pub fn name(self) -> &'static str {
        &self.get().name
    }

    pub fn get(self) -> &'static IpListSpec {
        &METHOD_CATALOGUE.lists[usize::from(self.0)]
    }
}
