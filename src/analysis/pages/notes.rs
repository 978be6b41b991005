//! What limits the conclusions that the joined table allows.

use polars::prelude::*;

use super::PageTable;
use crate::model::Result;
use crate::model::time::Day;
use crate::site::{ColumnRole, Site};
use crate::util::words::{count, number};

/// Screaming Frog's free version stops here. Its export lacks the external URLs among them.
const FREE_CRAWL_ROWS: std::ops::RangeInclusive<usize> = 498..=500;
/// Search Console's own export stops here.
const SEARCH_CONSOLE_ROWS: std::ops::RangeInclusive<usize> = 999..=1000;
/// A crawl that is this many days from the log may be of other pages.
const MAX_CRAWL_DISTANCE: i32 = 14;
const MIN_UNLOGGED_FETCHES: u64 = 5;

impl PageTable {
    pub(super) fn add_notes(&mut self, site: &Site) -> Result<()> {
        let [first, last] = [self.span.first, self.span.last].map(|it| self.zone.day(it));
        for crawl in &site.crawls {
            let name = &crawl.name;
            if FREE_CRAWL_ROWS.contains(&crawl.rows) && site.crawls.len() == 1 {
                self.is_crawl_cut = true;
                self.notes.push(format!(
                    "{name} has {} rows, where Screaming Frog's free version stops. A page that it lacks may well be linked, so none is called an orphan.",
                    crawl.rows
                ));
            }
            let Some(date) = crawl.crawled_on.filter(|_| !self.span.is_empty()) else {
                continue;
            };
            let (day, date) = (Day::of(date), date.format("%-d %b %Y"));
            let distance = [
                (day.0 - last.0, "after the end"),
                (first.0 - day.0, "before the start"),
            ];
            if let Some((days, side)) = distance.into_iter().find(|it| it.0 >= MAX_CRAWL_DISTANCE) {
                let days = count(days as u64, "day");
                self.doubts.push(format!("The crawl is of {date}, {days} {side} of the log, so the site may have had other pages and links."));
            }
        }
        if !site.crawls.is_empty() && !self.knows_indexability {
            self.notes.push("The crawl has no column of statuses or of indexability, so all its pages count as indexable.".into());
        }
        for export in &site.search_console {
            if SEARCH_CONSOLE_ROWS.contains(&export.rows) && export.has(ColumnRole::Clicks) {
                let name = &export.name;
                self.notes.push(format!("{name} has Search Console's limit of 1,000 rows, so other pages may have clicks too."));
            }
        }
        let with_clicks = site
            .search_console
            .iter()
            .filter(|it| it.has(ColumnRole::Clicks));
        if let exports @ 2.. = with_clicks.count() {
            self.notes.push(format!("The clicks of {exports} exports are added up, so those should be of different days or pages."));
        }
        if self.has_bot_filter && site.exports().next().is_some() {
            self.notes.push("With --bot, the figures on pages count only the named bots as search crawlers, so no page is called uncrawled.".into());
        }
        self.doubts.extend(self.unlogged_fetches(first, last)?);
        self.notes.extend(self.doubts.iter().cloned());
        Ok(())
    }

    /// Search Console's dates are in a zone of its own, so the log's first and last days are left out.
    fn unlogged_fetches(&self, first: Day, last: Day) -> Result<Option<String>> {
        if self.has_bot_filter && self.count(col("googlebot_hits").gt(lit(0)))? == 0 {
            return Ok(None);
        }
        let day = || col("google_last_crawl").cast(DataType::Int32);
        let is_dated = col("covered")
            .and(day().gt(lit(first.0)))
            .and(day().lt(lit(last.0)));
        let is_unlogged = is_dated.clone().and(col("googlebot_hits").eq(lit(0)));
        let (dated, unlogged) = (self.count(is_dated)?, self.count(is_unlogged)?);
        Ok((unlogged >= MIN_UNLOGGED_FETCHES && 4 * unlogged >= dated).then(|| {
            format!(
                "The log lacks Googlebot's fetch of {} of the {} that Search Console dates within its period, so a cache, another server or a gap hides some of the crawl.",
                number(unlogged),
                count(dated, "page")
            )
        }))
    }
}
