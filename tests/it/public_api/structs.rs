//! The public fields of the report's structs.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;

use botlog::report::*;
use botlog::{GroupKind, Purpose, Verdict};
use chrono::NaiveDate;
use serde::Serialize;

use super::AutoTraits;

/// Compiles only if each struct has the usual traits, and these fields with exactly these types.
macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty),+ $(,)? })+) => {$(
        implements!([Clone + Debug + PartialEq + Serialize + AutoTraits] $name);
        // Unlike a reference, a raw pointer is not coerced through `Deref`.
        const _: fn(&$name) = |it| {
            $(let _: *const $type = &raw const it.$field;)+
        };
    )+};
}

structs! {
    BotRow {
        name: String, operator: String, purpose: Purpose, verifiable: bool, claimed: u64,
        verdicts: Verdicts, hits: u64, bytes: u64, status: BTreeMap<u16, u64>,
        days: BTreeMap<NaiveDate, u64>, variants: BTreeMap<String, u64>,
        comparison: Option<Comparison>,
    }
    Verdicts { verified: u64, spoofed: u64, suspect: u64, unverifiable: u64, unchecked: u64 }
    PurposeRow { purpose: Purpose, bots: u64, hits: u64, bytes: u64 }
    Verification { verdicts: Verdicts, impostors: Vec<Claimant>, impostors_omitted: u64 }
    Claimant {
        address: Option<IpAddr>, bot: String, verdict: Verdict, requests: u64, first: NaiveDate,
        last: NaiveDate, reason: String, owner: Option<Owner>,
    }
    Owner { asn: u32, name: String }
    Budget {
        bot: String, host: Option<String>, crawler: bool, hits: u64, bytes: u64, urls: u64,
        classes: Vec<ClassShare>, sections: Vec<SectionShare>, other_sections_hits: u64,
        pages: Vec<CrawledPage>, peak: Peak, response_time: Option<ResponseTime>,
    }
    ClassShare { class: Class, hits: u64 }
    SectionShare { section: String, hits: u64, bytes: u64, urls: u64 }
    CrawledPage {
        url: String, hits: u64, first: Time, last: Time, last_status: u16,
        revisit_seconds: Option<u64>,
    }
    Peak { per_minute: u64, at: Time }
    ResponseTime { median_ms: f64, p95_ms: f64 }
    Coverage {
        listed: u64, crawled: u64, uncrawled: u64, disallowed: u64, broken: u64, unlisted: u64,
        unlisted_hits: u64, hits: u64, unverified_hits: u64, days: u32, by_bot: Vec<BotCoverage>,
        uncrawled_pages: Vec<CoveredPage>, stalest_pages: Vec<CoveredPage>,
        broken_pages: Vec<CoveredPage>, unlisted_pages: Vec<CoveredPage>,
    }
    BotCoverage { bot: String, crawled: u64 }
    CoveredPage {
        host: Option<String>, url: String, hits: u64, last: Option<Time>, status: Option<u16>,
        days_since_fetch: Option<u32>,
    }
    Errors {
        by_bot: Vec<BotErrors>, by_url: Vec<UrlErrors>, urls_omitted: u64, probes: u64,
        incidents: Vec<Incident>, broken: Vec<BrokenPattern>, broken_omitted: u64,
        redirects: Vec<Redirects>, robots_txt: Vec<RobotsHealth>, slow: Vec<SlowSection>,
    }
    BotErrors {
        bot: String, hits: u64, client_errors: u64, server_errors: u64, rate_limited: u64,
        refused: u64, abandoned: u64, first: Time, last: Time,
    }
    UrlErrors {
        host: Option<String>, url: String, hits: u64, status: BTreeMap<u16, u64>, bots: Vec<String>,
        first: Time, last: Time,
    }
    Incident {
        host: Option<String>, start: Time, end: Time, hits: u64, requests: u64,
        status: BTreeMap<u16, u64>, bots: Vec<String>, pattern: String, pattern_hits: u64,
    }
    BrokenPattern {
        host: Option<String>, pattern: String, urls: u64, hits: u64, visits: u64,
        examples: Vec<String>, first: Time, last: Time,
    }
    Redirects {
        host: Option<String>, hits: u64, requests: u64, section: String, section_hits: u64,
        examples: Vec<String>,
    }
    RobotsHealth {
        host: Option<String>, hits: u64, status: BTreeMap<u16, u64>, last: Time, last_status: u16,
    }
    SlowSection { host: Option<String>, section: String, hits: u64, response_time: ResponseTime }
    Finding {
        id: String, kind: String, severity: Severity, title: String, evidence: String, hits: u64,
        bots: Vec<String>, examples: Vec<String>, fix: String, command: Option<String>,
        first: Option<Time>, last: Option<Time>, ongoing: bool, includes: Vec<String>, state: Option<State>,
    }
    Trap {
        id: String, kind: String, host: Option<String>, pattern: String, urls: u64, hits: u64,
        bytes: u64, bots: Vec<TrappedBot>, examples: Vec<String>, disallow: Vec<String>,
        replay: Option<TrapReplay>,
    }
    TrapReplay { summary: String, urls: u64, narrowed: u64, withheld: u64 }
    TrappedBot { name: String, hits: u64, host_hits: u64 }
    Input {
        lines: u64, requests: u64, filtered: u64, skipped: u64, rejected: u64, bot_requests: u64,
        status: BTreeMap<u16, u64>, first: Option<Time>, last: Option<Time>, time_zone: String,
        files: Vec<InputFile>, rejections: Vec<RejectedLine>,
    }
    InputFile {
        name: String, format: Option<String>, lines: u64, requests: u64, rejected: u64,
        damage: Option<String>,
    }
    RejectedLine { file: String, line: u64, reason: String, text: String }
    AiOperator {
        operator: String, training: u64, search: u64, user_triggered: u64, fetches: u64, bytes: u64,
        visits: u64, crawl_to_refer: Option<f64>, fetched_pages: Vec<CountedPage>,
        landing_pages: Vec<CountedPage>,
    }
    CountedPage { host: Option<String>, url: String, hits: u64 }
    Report {
        schema: u32, input: Input, week: Option<Week>, bots: Vec<BotRow>, purposes: Vec<PurposeRow>,
        findings: Vec<Finding>, verification: Option<Verification>, budget: Option<Vec<Budget>>,
        errors: Option<Errors>, traps: Option<Vec<Trap>>, robots: Option<Compliance>,
        coverage: Option<Coverage>, ai: Option<Vec<AiOperator>>, notes: Vec<String>,
        traffic: Option<Traffic>, groups: Option<Vec<Group>>,
    }
    Traffic {
        declared: TrafficShare, automated: TrafficShare, people: TrafficShare,
        unclassified: TrafficShare,
    }
    TrafficShare { requests: u64, bytes: u64, server_seconds: Option<f64> }
    Group {
        id: String, kind: GroupKind, requests: u64, bytes: u64, server_seconds: Option<f64>,
        clients: u64, addresses: u64, addresses_estimated: bool, first: Time, last: Time, peak: Peak,
        evidence: String, status: BTreeMap<u16, u64>, posts: u64, hosts: Vec<String>,
        fetched: Vec<FetchedPattern>, other_requests: u64, browsers: Vec<PosedBrowser>,
        browsers_omitted: u64, command: Option<String>,
    }
    FetchedPattern { host: Option<String>, pattern: String, requests: u64, status: u16 }
    PosedBrowser { name: String, clients: u64 }
    Compliance {
        file: String, host: Option<String>, date: Option<Time>, violations: Vec<Disallowed>,
        violations_omitted: u64, disallowed_today: Vec<Disallowed>, disallowed_today_omitted: u64,
        ai: Vec<AiAccess>,
    }
    Disallowed {
        bot: String, rule: String, line: usize, hits: u64, verified: u64, last: Time,
        examples: Vec<String>,
    }
    AiAccess {
        name: String, purpose: Purpose, access: Access, group: Option<String>, token_only: bool,
        exempt: bool, hits: u64,
    }
    Week {
        name: String, start: Time, end: Time, gaps: Vec<Gap>, compared_days: u32, hits: u64,
        comparison: Comparison, changes: Vec<Change>,
    }
    Gap { start: Time, end: Time, scope: Option<String> }
    Comparison {
        previous_hits: Option<u64>, median_hits: Option<u64>, change_percent: Option<i64>,
        median_change_percent: Option<i64>,
    }
    Change { bot: String, trend: Trend, cause: Option<String> }
    Pages {
        days: u32, inputs: Vec<PageInput>, indexable: Option<u64>, uncrawled: Option<PageList>,
        missed_by_googlebot: Option<PageList>, orphans: Option<PageList>,
        non_indexable: Option<PageList>, failing: Option<PageList>, neglected: Option<PageList>,
        hidden: Option<PageList>, spend: Vec<CrawlSpend>, by_depth: Vec<PageGroup>,
        by_inlinks: Vec<PageGroup>, by_section: Vec<PageGroup>, sections_omitted: u64,
        first_seen: Option<FirstSeenPages>, assistants: AssistantPages,
    }
    PageInput {
        source: PageSource, name: String, urls: u64, on_other_hosts: u64, matched: u64,
        mismatched: bool, columns: BTreeMap<String, String>,
    }
    PageList { pages: u64, search_hits: u64, visits: u64, clicks: u64, first: Vec<JoinedPage> }
    JoinedPage {
        host: Option<String>, url: String, search_hits: u64, visits: u64, clicks: Option<u64>,
        depth: Option<u32>, indexability: Option<String>, last_crawl: Option<Time>,
        last_status: Option<u16>,
    }
    CrawlSpend { class: String, urls: u64, search_hits: u64 }
    PageGroup {
        name: String, pages: u64, crawled: u64, crawled_by_googlebot: u64, search_hits: u64,
        visits: u64,
    }
    FirstSeenPages { pages: u64, visited: u64, median_days_to_visit: Option<f64> }
    AssistantPages { fetched: u64, fetched_and_visited: u64, only_visited: u64 }
}
