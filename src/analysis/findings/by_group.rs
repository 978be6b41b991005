//! What the findings about groups of automated clients share: whether a group matters to the site.

use std::cmp::Reverse;

use super::{Activity, Check, CheckContext, RaisedFinding, keep_first};
use crate::analysis::sweep::Merge;
use crate::model::time::{DAY, MINUTE, Span, Timestamp};
use crate::model::{GroupKind, HitFilter, Status, Who};
use crate::report::{FetchedPattern, Finding, Group, Severity};
use crate::scan::ClientGroup;
use crate::util::words::{command_line, count, duration, percent, size};

/// A group is a burden from a tenth of the site's whole, and from these amounts.
const MIN_BYTES: u64 = 1_000_000_000;
const MIN_SERVER_SECONDS: u64 = 600;
const MIN_SERVER_ERRORS: u64 = 100;
const MIN_DAILY_PROBES: u64 = 20_000;
/// So many requests from one client in a day matter to a site of any size.
pub(super) const HUGE_DAY: u64 = 100_000;
/// A burden is of high severity from half of the site's whole, and this many times its least amount.
const SEVERE_TIMES: u64 = 20;
const MOST_OF_A_KIND: usize = 5;

/// A group as the report shows it, with what it was made from.
#[derive(Clone, Copy)]
pub(super) struct GroupCase<'a> {
    pub context: &'a CheckContext<'a>,
    pub group: &'a Group,
    pub clients: &'a ClientGroup,
}

/// The way in which a group weighs on the site.
pub(super) struct Burden {
    pub severity: Severity,
    /// Such as `64% of the site's bytes (12 GB)`.
    pub words: String,
}

/// The findings that `finding` raises for the groups of some kinds, busiest first.
pub(super) fn raise_for(
    context: &CheckContext<'_>,
    kinds: &[GroupKind],
    finding: impl Fn(GroupCase<'_>) -> Option<Finding>,
) -> Vec<RaisedFinding> {
    let raise = |group: &Group| {
        let mut sources = context.crawl.clients.groups();
        let (_, clients) = sources.find(|(_, it)| it.id == group.id)?;
        let case = GroupCase {
            context,
            group,
            clients,
        };
        let raised = finding(case)?.about(HitFilter::of([Who::Group(group.id.clone())]));
        let minutes = clients.by_minute.iter().copied();
        Some(raised.with_activity(Activity::of_minutes(minutes, case.span())))
    };
    let groups = context.report.groups.iter().flatten();
    let wanted = groups.filter(|group| kinds.contains(&group.kind));
    let mut findings = Vec::from_iter(wanted.filter_map(raise));
    findings.sort_by_key(|it| Reverse(it.finding.severity));
    keep_first(findings, MOST_OF_A_KIND, "group", context)
}

/// Replaces the findings that pass `is_part` with one, if there are several. `whole` words it from
/// their groups and the first of them.
pub(super) fn join(
    mut findings: Vec<RaisedFinding>,
    context: &CheckContext<'_>,
    is_part: impl Fn(&Finding) -> bool,
    whole: impl FnOnce(&[&Group], &Finding) -> Finding,
) -> Vec<RaisedFinding> {
    if findings.iter().filter(|it| is_part(&it.finding)).count() < 2 {
        return findings;
    }
    let parts = Vec::from_iter(findings.extract_if(.., |it| is_part(&it.finding)));
    let filters = parts.iter().flat_map(|it| &it.evidence);
    let senders = Vec::from_iter(filters.flat_map(|it| it.senders.clone()));
    let groups = context.report.groups.iter().flatten();
    let groups = Vec::from_iter(groups.filter(|it| senders.contains(&Who::Group(it.id.clone()))));
    let finding = Finding {
        hits: groups.iter().map(|it| it.requests).sum(),
        ..whole(&groups, &parts[0].finding)
    };
    let (mut whole, mut activity) = (finding.about(HitFilter::of(senders)), Activity::default());
    for mut part in parts {
        activity.merge(part.activity.take().unwrap_or_default());
        whole.include(part);
    }
    findings.push(whole.with_activity(activity));
    findings
}

/// The sentence of a finding's advice that says how to get rules. `flag` takes `names`.
pub(super) fn rules_advice<'a>(flag: &str, names: impl IntoIterator<Item = &'a String>) -> String {
    let names = command_line(&[Vec::from_iter(names.into_iter().cloned()).join(",")]);
    format!("botlog rules with {flag} {names} writes a rule, and shows whom it would hit.")
}

impl GroupCase<'_> {
    /// Adds to some advice how to get a rule for the group.
    pub fn with_rule(self, advice: &str, flag: &str) -> String {
        format!("{advice} {}", rules_advice(flag, [&self.group.id]))
    }

    /// A finding with all but its title. Its evidence is the group's, and its advice the manual's.
    pub fn finding(self, check: &Check, severity: Severity) -> Finding {
        let group = self.group;
        let label = match group.id.split_once(':') {
            Some((_, label)) => Some(label),
            None => Some(&*group.id).filter(|id| !check.kind.name.ends_with(id)),
        };
        let url = |it: &FetchedPattern| {
            format!("{}{}", it.host.as_deref().unwrap_or_default(), it.pattern)
        };
        let named = group.fetched.iter().filter(|it| !it.pattern.is_empty());
        Finding {
            evidence: group.evidence.clone(),
            hits: group.requests,
            examples: named.take(3).map(url).collect(),
            fix: check.kind.fix.into(),
            ..check.finding(None, label, severity)
        }
    }

    /// The time from its first request to its last, in whole days.
    pub fn days(self) -> u64 {
        self.span().seconds().div_ceil(DAY).max(1).into()
    }

    fn span(self) -> Span {
        let [first, last] = [self.group.first, self.group.last];
        Span {
            first: Timestamp::clamped(first.timestamp()),
            last: Timestamp::clamped(last.timestamp()),
        }
    }

    /// The group's worst burden, if it has one. It takes `min_requests` to be one by requests.
    pub fn burden(self, min_requests: u64) -> Option<Burden> {
        self.scaled_burden(min_requests, 1)
    }

    /// The same, with every least amount multiplied by `scale`.
    fn scaled_burden(self, min_requests: u64, scale: u64) -> Option<Burden> {
        let (group, input) = (self.group, self.context.input);
        let site = self.context.report.traffic.as_ref()?.total();
        let weigh = |part: u64, whole: u64, least: u64, what: &str| {
            let least = least.saturating_mul(scale);
            let severity = match part >= whole / 2 && part / SEVERE_TIMES >= least {
                true => Severity::High,
                false => Severity::Medium,
            };
            let words = format!("{} of the site's {what}", percent(part, whole));
            (part >= least && part >= whole / 10).then_some(Burden { severity, words })
        };
        let [micros, site_micros] = [group.server_seconds, site.server_seconds]
            .map(|seconds| (seconds.unwrap_or(0.0) * 1e6) as u64);
        let errors = group.answered(Status::is_server_error);
        let site_errors = input.statuses.iter().filter(|it| it.0.is_server_error());
        let site_errors: u64 = site_errors.map(|(_, requests)| requests).sum();
        // When a site is down, everyone gets errors, and no group is to blame.
        let fails_more = u128::from(errors) * u128::from(site.requests - group.requests)
            >= 2 * u128::from(site_errors - errors) * u128::from(group.requests);
        let requests = self.requests_on_its_days();
        let what = match requests < site.requests {
            true => "requests while it ran",
            false => "requests",
        };
        let time = format!("server time ({})", duration(micros as f64 / 1e6));
        let bytes = format!("bytes ({})", size(group.bytes));
        let burdens = [
            weigh(errors, site_errors, MIN_SERVER_ERRORS, "server errors").filter(|_| fails_more),
            weigh(group.requests, requests, min_requests, what),
            weigh(micros, site_micros, MIN_SERVER_SECONDS * 1_000_000, &time),
            weigh(group.bytes, site.bytes, MIN_BYTES, &bytes),
        ];
        let huge = (self.clients.busiest_client >= HUGE_DAY).then(|| Burden {
            severity: Severity::Medium,
            words: format!(
                "{} from one client in a day",
                count(self.clients.busiest_client, "request")
            ),
        });
        (burdens.into_iter().flatten().chain(huge)).min_by_key(|it| Reverse(it.severity))
    }

    /// Every site is scanned, and one word list can have thousands of paths. So scanning is a
    /// burden only by what it costs in a day.
    pub fn burden_as_scanning(self) -> Option<Burden> {
        self.scaled_burden(MIN_DAILY_PROBES, self.days())
    }

    /// All requests on the UTC days from the group's first to its last, so that a long log does not
    /// dilute a short burst.
    fn requests_on_its_days(self) -> u64 {
        const MINUTES: u32 = DAY / MINUTE;
        let Span { first, last } = self.clients.span;
        let minutes = first.0 / DAY * MINUTES..(last.0 / DAY + 1) * MINUTES;
        let counts = self.context.crawl.clients.by_minute.range(minutes);
        counts.flat_map(|(_, by_class)| by_class).sum()
    }
}

/// Visitors from a search engine who load each page's style sheet, as a baseline for an example.
#[cfg(test)]
pub(super) fn visitors() -> impl Iterator<Item = super::example::Line> {
    use super::example::Line;

    (1..=40).flat_map(|n| {
        let line = |url| {
            Line::browser(url)
                .address(format!("198.18.{n}.7"))
                .later(60 * n)
        };
        [
            line("/").referrer("https://www.google.com/"),
            line("/site.css").referrer("https://example.com/"),
        ]
    })
}
