//! The busiest addresses, networks, user agents or URLs, and the profile of one client.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use ipnetwork::IpNetwork;

use super::Options;
use super::observer::warn_of_losses;
use super::requests::{RunInput, ScanRunner, remove_flag};
use crate::analysis;
use crate::model::{Error, GroupKind, Result};
use crate::report::{ClientProfile, RankBy, RankOrder, Ranking};
use crate::rules;
use crate::scan::tally::{Tally, TallySettings, TallySink, TallyTable};
use crate::scan::{ClientSink, ClientTable, ScanResult};
use crate::util::words::command_line;
use crate::verify::Verifier;

/// Ranks all counted requests. The options' `top` is the number of rows.
pub(crate) fn top(
    logs: &[impl AsRef<Path>],
    options: &Options,
    by: RankBy,
    order: RankOrder,
) -> Result<Ranking> {
    if by == RankBy::Owner && options.asn.is_none() {
        return Err(Error::usage(
            "--by owner needs an ASN database; name one with --asn FILE",
        ));
    }
    rank(&RunInput::open(logs, options)?, options, by, order)
}

pub(super) fn rank(
    input: &RunInput,
    options: &Options,
    by: RankBy,
    order: RankOrder,
) -> Result<Ranking> {
    let mut verifier = Verifier::start(&options.verify)?;
    let (scanned, table) = scan(input, options, &mut verifier, vec![by], None)?;
    let most = options.report.top;
    let mut ranking = analysis::rank(&scanned, &table.by(by), order, most)?;
    if order == RankOrder::Time && ranking.total.requests > 0 && ranking.total.micros.is_none() {
        return Err(Error::usage(
            "cannot sort by time: these requests have no response times. Log nginx's $request_time or Apache's %D, or sort by requests, bytes or errors",
        ));
    }
    ranking.notes.extend(scanned.input.notes);
    Ok(ranking)
}

/// Tells who is at an address or in a network, what they did, and how to block them.
pub(crate) fn who(
    logs: &[impl AsRef<Path>],
    options: &Options,
    network: IpNetwork,
    own_services: rules::OwnServicePolicy,
) -> Result<ClientProfile> {
    let input = RunInput::open(logs, options)?.rereadable()?;
    profile(&input, options, network, own_services)
}

pub(super) fn profile(
    input: &RunInput,
    options: &Options,
    network: IpNetwork,
    own_services: rules::OwnServicePolicy,
) -> Result<ClientProfile> {
    let mut verifier = Verifier::start(&options.verify)?;
    let mut keys = vec![
        RankBy::Nothing,
        RankBy::Address,
        RankBy::Agent,
        RankBy::Url,
        RankBy::Referrer,
        RankBy::Method,
        RankBy::Status,
        RankBy::Minute,
    ];
    keys.extend(options.asn.as_ref().map(|_| RankBy::Owner));
    let (scanned, table) = scan(input, options, &mut verifier, keys, Some(network))?;
    let most = options.report.top;
    let mut profile = analysis::profile(&scanned, &table, network, most)?;
    if profile.summary.usage.requests > 0 {
        let seen = || addresses_in(&table.by(RankBy::Address));
        let mut advice = rules::block_advice(
            network,
            &profile,
            seen,
            &scanned,
            own_services,
            &mut verifier,
        )?;
        let arguments = input.hits_arguments(options);
        let input = command_line(&arguments);
        advice.commands = rules_commands(arguments, &profile, advice.withheld.is_none());
        profile.block = Some(advice);
        let key = &profile.summary.key;
        profile.command = Some(format!("botlog hits {input} --all --address {key}"));
    }
    if scanned.input.is_history {
        profile.notes.push(
            "A history keeps the addresses of only bots and plainly automated clients, so the requests of people and swarms are not here.".into(),
        );
    }
    profile.notes.extend(scanned.input.notes);
    Ok(profile)
}

/// With `arguments`, `botlog hits` reads the same requests.
fn rules_commands(
    mut arguments: Vec<String>,
    profile: &ClientProfile,
    is_blockable: bool,
) -> Vec<String> {
    const MOST_GROUPS: usize = 3;
    // A rule is replayed on all URLs.
    remove_flag(&mut arguments, "--report-url");
    let input = command_line(&arguments);
    let address = is_blockable.then(|| format!("--block-address {}", profile.summary.key));
    let groups = (profile.groups.iter()).filter(|group| group.kind != GroupKind::Prefetch);
    let groups = groups.take(MOST_GROUPS);
    let flags = groups.map(|group| format!("--block-group {}", group.id));
    let command = |flag| format!("botlog rules {input} --for nginx --only-named {flag}");
    address.into_iter().chain(flags).map(command).collect()
}

/// Classifies every client, and counts the requests from `network` by each of `keys`.
fn scan(
    input: &RunInput,
    options: &Options,
    verifier: &mut Verifier,
    keys: Vec<RankBy>,
    network: Option<IpNetwork>,
) -> Result<(ScanResult, Arc<TallyTable>)> {
    let mut runner = ScanRunner::new(input, options, verifier, 1);
    let memory = options.row_memory() / 2;
    let settings = TallySettings {
        keys,
        network,
        owners: runner.owners()?,
        memory,
    };
    let (scanned, (table, _)) = runner.scan(
        &options.filter,
        || {
            (
                TallyTable::new(&settings),
                ClientTable::new(options.filter.period, memory),
            )
        },
        |(table, clients)| (ClientSink::new(clients), TallySink::new(table)),
    )?;
    warn_of_losses(options.observer(), &scanned.input);
    Ok((scanned, table))
}

fn addresses_in(tally: &Tally) -> Result<BTreeSet<IpAddr>> {
    let mut addresses = BTreeSet::new();
    for shard in tally.shards() {
        tally.read(shard, |row| {
            addresses.extend(row.address);
            Ok(())
        })?;
    }
    Ok(addresses)
}
