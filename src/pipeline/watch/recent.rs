//! Profiles and rules from the lines that a watch has kept, made as `who`, `top` and `rules` make them.

use crate::analysis;
use crate::analysis::live::ScannedLines;
use crate::model::{Error, Result, Verdict, Who};
use crate::pipeline::requests::{RunInput, scan_settings};
use crate::pipeline::rules::rules_for;
use crate::pipeline::{Options, OwnServicePolicy, RuleRequest, RuleTarget, parse_network, top};
use crate::render::{self, TextLayout};
use crate::report::live::LiveSubject;
use crate::report::{RankBy, RankOrder, Ranking, Section};
use crate::scan::live::{KnownSenders, LiveRequests, RecentLines};
use crate::verify::Verifier;

/// The busiest addresses of a bot or a URL that are listed, or blocked.
const MAX_ADDRESSES: usize = 200;

pub(crate) struct RecentLog {
    lines: RecentLines,
    input: RunInput,
    options: Options,
}

impl RecentLog {
    pub(super) fn new(lines: RecentLines, options: &Options) -> Self {
        Self {
            input: RunInput::Recent(lines.clone()),
            lines,
            options: Options {
                // A warning would be printed over the screen.
                observer: None,
                ..options.clone()
            },
        }
    }

    pub fn profile(&self, subject: &LiveSubject, page: TextLayout) -> Result<String> {
        let Self {
            lines,
            input,
            options,
        } = self;
        Ok(match subject {
            LiveSubject::Address(address) => {
                let profile =
                    top::profile(input, options, (*address).into(), OwnServicePolicy::Spare)?;
                render::who::text(&profile, page)
            }
            LiveSubject::Bot(name) | LiveSubject::Impostors(name) => {
                let ranking = self.addresses_of(name)?;
                format!(
                    "Under the name {name}:\n{}",
                    render::top::text(&ranking, page)
                )
            }
            LiveSubject::Url(url) => {
                let (settings, mut verifier) = (
                    scan_settings(options, &options.filter),
                    Verifier::start(&options.verify)?,
                );
                let (requests, mut result) =
                    LiveRequests::scan_fully(lines, &settings, &mut verifier)?;
                let scanned = ScannedLines {
                    lines,
                    requests: &requests,
                    senders: &KnownSenders::of(&mut result),
                    reference: 0,
                    counted: 0,
                };
                render::watch::askers(url, &scanned.askers(url, MAX_ADDRESSES))
            }
            LiveSubject::Group(id) => {
                let groups =
                    analysis::groups(&input.scan(&options.for_section(Section::Traffic))?)?;
                let group = groups.iter().find(|group| group.id == *id);
                group.map_or_else(
                    || format!("The recent lines no longer show {id}."),
                    render::watch::group,
                )
            }
        })
    }

    /// A real bot gets a limit, and anything else a block.
    pub fn rule(&self, subject: &LiveSubject, target: RuleTarget) -> Result<String> {
        let mut request = RuleRequest {
            only_named: true,
            ..RuleRequest::new(target)
        };
        match subject {
            LiveSubject::Address(address) => request.addresses.push((*address).into()),
            LiveSubject::Url(_) => {
                return Err(Error::usage(
                    "A URL has no rule. Enter shows who asks for it.",
                ));
            }
            LiveSubject::Bot(name) => request.limits.push(name.clone()),
            LiveSubject::Impostors(name) => {
                let rows = self.addresses_of(name)?.rows.into_iter();
                let spoofed = rows.filter(|row| row.verdict == Some(Verdict::Spoofed));
                request
                    .addresses
                    .extend(spoofed.filter_map(|row| parse_network(&row.key)));
            }
            LiveSubject::Group(id) => request.groups.push(id.clone()),
        }
        // A rule applies to the whole site, so it is replayed on all of it.
        let mut options = self.options.clone();
        options.filter.urls.clear();
        Ok(rules_for(&self.input, &options, &request)?.to_string())
    }

    fn addresses_of(&self, bot: &str) -> Result<Ranking> {
        let mut options = self.options.clone();
        options.filter.senders = vec![Who::Bot(bot.into())];
        options.report.top = MAX_ADDRESSES;
        top::rank(&self.input, &options, RankBy::Address, RankOrder::Requests)
    }
}
