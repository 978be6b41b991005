//! A row per bot and URL.

use std::path::Path;

use super::Options;
use super::requests::RunInput;
use crate::model::{BotId, Hit, Result, Status, Trust};
use crate::render::export::{ExportSchema, ExportType, ExportValue};
use crate::report::Section;
use crate::scan::ScanResult;
use crate::scan::table::{Page, SHARDS};

/// Rows are sorted in runs of about this many URLs, which bounds the memory.
const SORTED_PAGES: usize = 1_000_000;

const COLUMNS: ExportSchema = &[
    ("bot", ExportType::Text),
    ("host", ExportType::Text),
    ("url", ExportType::Text),
    ("hits", ExportType::Count),
    ("verified", ExportType::Count),
    ("redirects", ExportType::Count),
    ("errors", ExportType::Count),
    ("bytes", ExportType::Count),
    ("first_crawl", ExportType::Time),
    ("last_crawl", ExportType::Time),
    ("last_status", ExportType::Count),
];

/// The URLs that bots requested.
pub(crate) struct UrlList {
    scanned: ScanResult,
}

impl UrlList {
    pub const COLUMNS: ExportSchema = COLUMNS;

    pub fn select(logs: &[impl AsRef<Path>], options: &Options) -> Result<Self> {
        let mut options = options.for_section(Section::Budget);
        options.report.visits = false;
        Ok(Self {
            scanned: RunInput::open(logs, &options)?.scan_and_print_notes(&options)?,
        })
    }

    /// Visits the values for [`Self::COLUMNS`] of each bot and URL.
    pub fn for_each_row(
        &self,
        mut visit: impl FnMut(&[ExportValue<'_>]) -> Result<()>,
    ) -> Result<()> {
        let crawl = &self.scanned.crawl;
        let (mut shards, mut pages): (Vec<_>, _) = (Vec::new(), 0);
        for index in 0..SHARDS {
            pages += shards.push_mut(crawl.shard(index)?).pages().count();
            if pages < SORTED_PAGES && index + 1 < SHARDS {
                continue;
            }
            let mut rows: Vec<_> = shards
                .iter()
                .flat_map(|shard| shard.pages())
                .filter(|page| !page.url.text.is_empty())
                .flat_map(|page| page.by_bot().map(move |(bot, hits)| (page, bot, hits)))
                .collect();
            rows.sort_unstable_by_key(|(page, bot, _)| {
                (crawl.host(page.host), page.url.text, &crawl.bot(*bot).name)
            });
            for (page, bot, hits) in rows {
                visit(&row(&self.scanned, page, bot, hits))?;
            }
            (shards, pages) = (Vec::new(), 0);
        }
        Ok(())
    }
}

fn row<'a>(
    scanned: &'a ScanResult,
    page: Page<'a>,
    bot: BotId,
    hits: &[Hit],
) -> [ExportValue<'a>; COLUMNS.len()] {
    let dated = scanned.crawl.without_strays(hits);
    let (first, last) = (dated[0], dated[dated.len() - 1]);
    let answered = |test: fn(Status) -> bool| {
        ExportValue::Count(hits.iter().filter(|hit| test(hit.status)).count() as u64)
    };
    [
        ExportValue::text(&scanned.crawl.bot(bot).name),
        ExportValue::text(scanned.crawl.host(page.host).unwrap_or_default()),
        ExportValue::text(page.url.text),
        ExportValue::Count(hits.len() as u64),
        ExportValue::Count(
            hits.iter()
                .filter(|hit| hit.sender.trust == Trust::Verified)
                .count() as u64,
        ),
        answered(Status::is_redirect),
        answered(Status::is_error),
        ExportValue::Count(
            hits.iter()
                .map(|hit| hit.bytes)
                .fold(0, u64::saturating_add),
        ),
        ExportValue::Time(scanned.crawl.zone.local(first.time)),
        ExportValue::Time(scanned.crawl.zone.local(last.time)),
        ExportValue::Count(last.status.code().into()),
    ]
}
