//! Ranks a tally's keys. One pass over the shards finds the leading keys, and a second looks at who
//! is behind those few.

mod profile;
mod senders;

use std::collections::BTreeMap;
use std::sync::Mutex;

use foldhash::HashMap;
use polars::prelude::*;

use super::SCHEMA;
use super::query::{BATCH_ROWS, PartialResults, add_up, read, top_rows};
use super::sections::traffic;
use super::top_n::TopN;
use crate::model::Result;
use crate::report::{RankBy, RankOrder, RankedRow, Ranking, Usage};
use crate::scan::ScanResult;
use crate::scan::tally::{Tally, TallyShard, split_host};
use crate::util::threads::{lock, map_bounded};
use crate::util::words::count;

pub(crate) use profile::profile;
use senders::{KeyDetails, KeySummary};

/// Each worker holds a shard's distinct keys, so their number bounds the memory.
const MAX_WORKERS: usize = 4;
/// A batch ends early if its keys are long.
const BATCH_KEY_BYTES: usize = 4 << 20;

/// The `most` keys with the highest figure. Ties go to the key that is first as text.
pub(crate) fn rank(
    scanned: &ScanResult,
    tally: &Tally,
    order: RankOrder,
    most: usize,
) -> Result<Ranking> {
    let by = tally.by;
    let leaders = Leaders::find(scanned, tally, order, most)?;
    let mut summaries = leaders.summaries(scanned, tally)?;
    if matches!(by, RankBy::Address | RankBy::Network) {
        senders::describe_addresses(&mut summaries, scanned)?;
    }
    let rows = Vec::from_iter(summaries.into_iter().map(|summary| summary.row));
    let without = |rest: Usage, row: &RankedRow| rest.without(row.usage);
    let notes = history_note(scanned, by, leaders.keyless).into_iter();
    Ok(Ranking {
        schema: SCHEMA,
        by,
        sort: order,
        rows_omitted: leaders.omitted,
        remainder: rows.iter().fold(leaders.total, without),
        total: leaders.total,
        notes: notes.chain(traffic::notes(scanned)).collect(),
        rows,
    })
}

/// Says what a history cannot show. `keyless` requests were left out of the ranking.
fn history_note(scanned: &ScanResult, by: RankBy, keyless: u64) -> Option<String> {
    match by {
        _ if !scanned.input.is_history => None,
        RankBy::Url | RankBy::Path => Some(
            "For clients that name no bot, a history keeps only the pattern of most URLs, and no query. Rank the logs for exact URLs.".into(),
        ),
        _ => (keyless > 0).then(|| {
            format!(
                "The history has no {} for {}, which count only in the remainder. Rank the logs to see people and swarms too.",
                by.noun(),
                count(keyless, "request")
            )
        }),
    }
}

struct Leaders {
    /// Best first.
    keys: Vec<(String, TallyShard)>,
    /// How many other keys there are.
    omitted: u64,
    total: Usage,
    /// A history's requests whose key it has not kept.
    keyless: u64,
}

/// What a shard holds besides its leading keys.
#[derive(Default)]
struct ShardTotals {
    keys: u64,
    usage: Usage,
    keyless: u64,
}

impl Leaders {
    fn find(scanned: &ScanResult, tally: &Tally, order: RankOrder, most: usize) -> Result<Self> {
        let best = Mutex::new(TopN::new(most));
        let skips_keyless = scanned.input.is_history && tally.by != RankBy::Nothing;
        let shards = map_bounded(&tally.shards(), workers(), |_, &shard| -> Result<_> {
            let (scores, totals) = score_keys(tally, shard, order, skips_keyless)?;
            let leading = top_rows(scores.lazy(), &[], "score", &["key"], most);
            let leading: Vec<(u64, String)> =
                read(leading, |row| Ok((row.get("score")?, row.get("key")?)))?;
            let mut best = lock(&best);
            for (score, key) in leading {
                best.offer(score, &key, || shard);
            }
            Ok(totals)
        })?;
        let keys = Vec::from_iter(std::mem::replace(&mut *lock(&best), TopN::new(0)).finish());
        let mut total = Usage::default();
        shards.iter().for_each(|shard| total.add(shard.usage));
        Ok(Self {
            omitted: shards.iter().map(|it| it.keys).sum::<u64>() - keys.len() as u64,
            keyless: shards.iter().map(|it| it.keyless).sum(),
            keys,
            total,
        })
    }

    /// Reads the leaders' shards again, and returns a summary of each leader, best first.
    fn summaries(&self, scanned: &ScanResult, tally: &Tally) -> Result<Vec<KeySummary>> {
        let mut by_shard = BTreeMap::<_, Vec<_>>::new();
        for (rank, (key, shard)) in self.keys.iter().enumerate() {
            by_shard.entry(*shard).or_default().push((rank, &**key));
        }
        let summarise = |_, (shard, keys): &(TallyShard, Vec<(usize, &str)>)| -> Result<_> {
            let empty = |&(rank, key)| (key, (rank, KeyDetails::default()));
            let mut details: HashMap<&str, _> = keys.iter().map(empty).collect();
            tally.read(*shard, |row| {
                if let Some((_, details)) = details.get_mut(row.key) {
                    details.add(&row, scanned);
                }
                Ok(())
            })?;
            let summaries = details.into_iter().map(|(key, (rank, details))| {
                (rank, details.finish(split_host(tally.by, key), scanned))
            });
            Ok(Vec::from_iter(summaries))
        };
        let summaries = map_bounded(&Vec::from_iter(by_shard), workers(), summarise)?;
        let mut summaries = Vec::from_iter(summaries.into_iter().flatten());
        summaries.sort_unstable_by_key(|(rank, _)| *rank);
        Ok(summaries.into_iter().map(|(_, it)| it).collect())
    }
}

fn workers() -> usize {
    rayon::current_num_threads().min(MAX_WORKERS)
}

/// Returns a frame with each `key` of the shard and its `score`.
fn score_keys(
    tally: &Tally,
    shard: TallyShard,
    order: RankOrder,
    skips_keyless: bool,
) -> Result<(DataFrame, ShardTotals)> {
    let mut sums = PartialResults::new(|rows| add_up(rows, &["key"]));
    let (mut batch, mut totals) = (ScoreBatch::new(), ShardTotals::default());
    tally.read(shard, |row| {
        totals.usage.add(row.usage);
        if skips_keyless && row.key == RankedRow::NO_KEY {
            totals.keyless += row.usage.requests;
        } else if batch.push(row.key, row.usage.figure(order)) {
            sums.add(std::mem::replace(&mut batch, ScoreBatch::new()).into_frame()?)?;
        }
        Ok(())
    })?;
    sums.add(batch.into_frame()?)?;
    let scores = sums.finish()?;
    totals.keys = scores.height() as u64;
    Ok((scores, totals))
}

struct ScoreBatch {
    keys: StringChunkedBuilder,
    scores: Vec<u64>,
    key_bytes: usize,
}

impl ScoreBatch {
    fn new() -> Self {
        Self {
            keys: StringChunkedBuilder::new("key".into(), 0),
            scores: Vec::new(),
            key_bytes: 0,
        }
    }

    /// Returns whether the batch is full.
    fn push(&mut self, key: &str, score: u64) -> bool {
        self.keys.append_value(key);
        self.scores.push(score);
        self.key_bytes += key.len();
        self.scores.len() >= 4 * BATCH_ROWS || self.key_bytes >= BATCH_KEY_BYTES
    }

    fn into_frame(self) -> Result<LazyFrame> {
        Ok(df!("key" => self.keys.finish().into_series(), "score" => self.scores)?.lazy())
    }
}
