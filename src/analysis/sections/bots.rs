//! The bots table: each bot's hits by status, verdict, day and device.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use polars::prelude::*;

use crate::analysis::query::{BATCH_ROWS, PartialResults, Row, add_up, read};
use crate::bots::Device;
use crate::model::time::Day;
use crate::model::{BotId, Purpose, Result, Status, Verdict};
use crate::report::{BotRow, PurposeRow};
use crate::scan::{Bucket, Claims, CrawlView};
use crate::verify::MethodId;

const KEYS: &[&str] = &["bot", "verdict", "status", "day", "device"];
/// The `device` column holds a position in this list.
const DEVICES: [Option<Device>; 3] = [None, Some(Device::Smartphone), Some(Device::Desktop)];

/// Built from the scan's buckets, so it needs no hit table.
pub(in crate::analysis) fn table(claims: &Claims, crawl: &CrawlView) -> Result<Vec<BotRow>> {
    if claims.buckets.is_empty() {
        return Ok(Vec::new());
    }
    let mut totals = PartialResults::new(|parts| add_up(parts, KEYS));
    for buckets in claims.buckets.chunks(BATCH_ROWS) {
        totals.add(add_up(judged_buckets(buckets, claims)?.lazy(), KEYS))?;
    }
    let claimed = totals.finish()?.lazy();
    let genuine = claimed
        .clone()
        .filter(col("verdict").neq(lit(Verdict::Spoofed as u32)));

    let mut table = BTreeMap::new();
    let mut by = |frame: &LazyFrame, key, fill: fn(&mut BotRow, u32, Row<'_>) -> Result<()>| {
        let sums = [col("hits").sum(), col("bytes").sum()];
        read(frame.clone().group_by(["bot", key]).agg(sums), |row| {
            let bot = row.get("bot")?;
            let entry = table.entry(bot).or_insert_with(|| empty_row(crawl, bot));
            fill(entry, row.get(key)?, row)
        })
    };
    by(&claimed, "verdict", |bot, verdict, row| {
        let hits = row.get("hits")?;
        bot.claimed += hits;
        bot.verdicts.add(Verdict::ALL[verdict as usize], hits);
        Ok(())
    })?;
    by(&genuine, "status", |bot, status, row| {
        let hits: u64 = row.get("hits")?;
        bot.hits += hits;
        bot.bytes = bot.bytes.saturating_add(row.get("bytes")?);
        bot.failed_origins += hits * u64::from(Status(status as u16) == Status::ORIGIN_FAILED);
        *bot.status.entry(Status(status as u16).code()).or_default() += hits;
        Ok(())
    })?;
    by(&genuine, "day", |bot, day, row| {
        bot.days
            .insert(Day(day.cast_signed()).date(), row.get("hits")?);
        Ok(())
    })?;
    by(&genuine, "device", |bot, device, row| {
        if let Some(device) = DEVICES[device as usize] {
            bot.variants.insert(device.key().into(), row.get("hits")?);
        }
        Ok(())
    })?;
    let mut table = Vec::from_iter(table.into_values());
    table.sort_by(|a, b| (b.hits, b.claimed, &a.name).cmp(&(a.hits, a.claimed, &b.name)));
    Ok(table)
}

/// A frame of the buckets, with each one's bot and verdict looked up from its claim.
fn judged_buckets(buckets: &[Bucket], claims: &Claims) -> Result<DataFrame> {
    let judged = buckets.iter().filter_map(|bucket| {
        let (claim, judgement) = claims.get(bucket.key.claim);
        Some((bucket, claim.bot, judgement.as_ref()?.verdict))
    });
    let rows = Vec::from_iter(judged);
    let key = |value: fn(&(&Bucket, BotId, Verdict)) -> u32| Vec::from_iter(rows.iter().map(value));
    let sum = |value: fn(&Bucket) -> u64| Vec::from_iter(rows.iter().map(|row| value(row.0)));
    Ok(df!(
        "bot" => key(|(_, bot, _)| bot.0.into()),
        "verdict" => key(|(.., verdict)| *verdict as u32),
        "status" => key(|(bucket, ..)| bucket.key.status.0.into()),
        "day" => key(|(bucket, ..)| bucket.key.day.0.cast_unsigned()),
        "device" => key(|(bucket, ..)| {
            DEVICES.iter().position(|it| *it == bucket.key.device).unwrap_or(0) as u32
        }),
        "hits" => sum(|bucket| bucket.hits),
        "bytes" => sum(|bucket| bucket.bytes),
    )?)
}

fn empty_row(crawl: &CrawlView, id: BotId) -> BotRow {
    let bot = crawl.bot(id);
    let method = MethodId::of(bot);
    let verifiable = method.is_some_and(MethodId::can_refute);
    BotRow {
        is_listed: crawl.catalogue.find(&bot.name).is_some(),
        ..BotRow::new(&bot.name, &bot.operator, bot.purpose, verifiable)
    }
}

/// The table's totals by purpose, busiest first.
pub(in crate::analysis) fn by_purpose(bots: &[BotRow]) -> Vec<PurposeRow> {
    let total = |purpose| {
        let bots = || {
            bots.iter()
                .filter(move |bot| bot.purpose == purpose && bot.hits > 0)
        };
        PurposeRow {
            purpose,
            bots: bots().count() as u64,
            hits: bots().map(|bot| bot.hits).sum(),
            bytes: bots().map(|bot| bot.bytes).fold(0, u64::saturating_add),
        }
    };
    let mut totals = Vec::from(Purpose::ALL.map(total));
    totals.retain(|row| row.hits > 0);
    totals.sort_by_key(|row| Reverse(row.hits));
    totals
}
