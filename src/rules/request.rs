//! What a user asks rules for, and what its names stand for in one log.

use ipnetwork::IpNetwork;

use super::named_bots::NamedBots;
use super::{OwnServicePolicy, RuleTarget};
use crate::model::{Error, GroupId, Result};
use crate::scan::ScanResult;
use crate::util::words::list;

/// What to write rules for.
#[derive(Clone)]
pub(crate) struct RuleRequest {
    pub target: RuleTarget,
    /// Bots and purposes to keep off the whole site.
    pub blocks: Vec<String>,
    /// Bots, purposes and groups to slow down.
    pub limits: Vec<String>,
    /// Requests a minute for every limit. `None` takes each one's rate from the log.
    pub rate: Option<u32>,
    pub addresses: Vec<IpNetwork>,
    /// The ids or kinds of groups to block.
    pub groups: Vec<String>,
    pub own_services: OwnServicePolicy,
    /// Whether to leave out the rules for the log's traps and impostors.
    pub only_named: bool,
}

impl RuleRequest {
    /// Asks only for the rules against traps and impostors.
    pub fn new(target: RuleTarget) -> Self {
        Self {
            target,
            blocks: Vec::new(),
            limits: Vec::new(),
            rate: None,
            addresses: Vec::new(),
            groups: Vec::new(),
            own_services: OwnServicePolicy::Spare,
            only_named: false,
        }
    }
}

/// The bots and groups that a request names, each once.
#[derive(Default)]
pub(crate) struct Subjects<'a> {
    pub(super) blocked_bots: Vec<NamedBots<'a>>,
    pub(super) limited_bots: Vec<NamedBots<'a>>,
    pub(super) blocked_groups: Vec<GroupId>,
    pub(super) limited_groups: Vec<GroupId>,
}

impl<'a> Subjects<'a> {
    /// Fails on a name that neither the catalogue nor the log knows.
    pub fn find(request: &RuleRequest, scanned: &'a ScanResult) -> Result<Self> {
        let (mut subjects, clients) = (Self::default(), &scanned.crawl.clients);
        for name in &request.blocks {
            let bots = NamedBots::find(name, scanned).map_err(|hint| {
                let flag = match clients.groups_named(name.trim()) {
                    Ok(_) => "for a group, use --block-group".into(),
                    Err(_) => hint,
                };
                Error::usage(format!(
                    "cannot block '{}': no bot or purpose is called that; {flag}",
                    name.trim()
                ))
            })?;
            add_bots(&mut subjects.blocked_bots, bots);
        }
        for name in &request.groups {
            let groups = clients.groups_named(name.trim())?;
            subjects.blocked_groups.extend(groups);
        }
        for name in request.limits.iter().map(|name| name.trim()) {
            // `scanner` is both a purpose and a kind of group, and then means both.
            match (NamedBots::find(name, scanned), clients.groups_named(name)) {
                (Err(hint), Err(_)) => return Err(unknown_limit(name, &hint, scanned)),
                (bots, groups) => {
                    subjects.limited_groups.extend(groups.into_iter().flatten());
                    if let Ok(bots) = bots {
                        add_bots(&mut subjects.limited_bots, bots);
                    }
                }
            }
        }
        for groups in [&mut subjects.blocked_groups, &mut subjects.limited_groups] {
            groups.sort_unstable();
            groups.dedup();
        }
        Ok(subjects)
    }

    pub(super) fn bots(&self) -> impl Iterator<Item = &NamedBots<'a>> {
        self.blocked_bots.iter().chain(&self.limited_bots)
    }

    pub(super) fn has_groups(&self) -> bool {
        !(self.blocked_groups.is_empty() && self.limited_groups.is_empty())
    }
}

fn add_bots<'a>(all: &mut Vec<NamedBots<'a>>, bots: NamedBots<'a>) {
    if all.iter().all(|it| it.name != bots.name) {
        all.push(bots);
    }
}

fn unknown_limit(name: &str, hint: &str, scanned: &ScanResult) -> Error {
    let ids = Vec::from_iter(scanned.crawl.clients.groups().map(|(_, it)| &it.id));
    let groups = match ids[..] {
        [] => "these requests give no group".into(),
        _ => format!("the groups are {}", list(&ids, 20)),
    };
    Error::usage(format!(
        "cannot limit '{name}': no bot, purpose or group is called that; {groups}; for bots, {hint}"
    ))
}
