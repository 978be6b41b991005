//! The sink that fills the hit table.

use super::sink::{ClassifiedRequest, Sink};
use super::table::{HitTable, TableWriter, UnjudgedSender};
use super::{Referrer, TextKey, referrer};
use crate::model::{ReferrerId, Result, url};
use crate::util::intern::Memo;

/// Adds a row for each counted bot request, and for each visit a row and a landing.
pub(crate) struct HitRowSink {
    table: HitTable,
    writer: TableWriter,
    search_engines: Memo<bool>,
}

impl HitRowSink {
    pub fn new(table: &HitTable) -> Self {
        Self {
            table: table.clone(),
            writer: table.writer(),
            search_engines: Memo::default(),
        }
    }

    fn add_dead_link(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        let is_search =
            |site: &[u8]| (self.search_engines).get_or(site, || Referrer::of_host(site).is_some());
        let Some(page) =
            referrer::linking_page(&classified.request.referrer, classified.url, is_search)
        else {
            return Ok(());
        };
        // Of a person, only the client matters here.
        let person =
            UnjudgedSender::Visitor(ReferrerId(0), classified.client_id.unwrap_or_default());
        let hit = classified.hit(classified.sender.unwrap_or(person));
        self.writer
            .push_dead_link(hit, &url::normalise(classified.url), page)
    }
}

impl Sink for HitRowSink {
    #[inline]
    fn accept(&mut self, classified: &ClassifiedRequest<'_>) -> Result<()> {
        let hit = |sender| classified.hit(sender);
        if classified.request.status.is_missing() && classified.in_scope {
            self.add_dead_link(classified)?;
        }
        match classified.sender {
            Some(bot @ UnjudgedSender::Bot(_)) if classified.counted => {
                self.writer.push(hit(bot), &url::normalise(classified.url))
            }
            // Visits are kept under `--bot` too, since they are evidence about that bot's pages.
            Some(visitor @ UnjudgedSender::Visitor(..)) if classified.in_scope => {
                let (path, writer) = (classified.landing_path, &mut self.writer);
                writer.push(hit(visitor), path)?;
                match classified.traits {
                    Some((traits, _))
                        if classified.stored_pattern.is_some()
                            && traits.url != TextKey::of(path) =>
                    {
                        writer.push_hashed_landing(hit(visitor), path, traits.url)
                    }
                    _ => writer.push_landing(hit(visitor), &url::normalise(classified.url)),
                }
            }
            _ => Ok(()),
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.writer.flush()
    }

    #[inline]
    fn needs_visits(&self) -> bool {
        true
    }

    fn hit_table(&self) -> Option<&HitTable> {
        Some(&self.table)
    }
}
