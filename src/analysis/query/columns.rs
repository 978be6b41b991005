//! The columns that a query can ask for, and how they are filled from hits.

use polars::prelude::{self as pl, DataFrame, IdxCa, IntoColumn, UInt32Chunked, UInt64Chunked};
use polars::prelude::{ChunkTake, StringChunkedBuilder};
use strum::IntoStaticStr;

use super::{BATCH_ROWS, PathLabels};
use crate::model::time::MINUTE;
use crate::model::url::Url;
use crate::model::{Hit, Micros, Result, Sender, TimeRank};
use crate::report::Class;
use crate::scan::table::Shard;
use crate::scan::{CrawlView, Referrer};
use crate::util::intern::Memo;

/// A batch is also cut at this much text, since text costs polars far more memory than numbers.
const BATCH_TEXT_BYTES: usize = 1 << 18;

/// In a frame, a column has its name in snake case. Flags are 0 or 1, so that their sum is a count.
#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(in crate::analysis) enum Column {
    /// A `BotId`. People's rows hold a number that no bot has.
    Bot,
    /// A `HostId`.
    Host,
    Status,
    /// Seconds since 1970.
    Time,
    /// The [`TimeRank`] whose least value in a group is its first hit's.
    First,
    /// The one whose greatest value is its last hit's.
    Last,
    /// Minutes since 1970.
    Minute,
    Bytes,
    /// The response time, or 0 where the log has none.
    Micros,
    /// The same to four significant digits, which keeps a histogram small.
    RoundedMicros,
    /// Flags a person's row.
    Visit,
    /// Flags the first row of each page.
    NewPage,
    /// Flags each bot's first row on each page.
    NewPageForBot,
    /// The `PathLabel` of the URL's top folder.
    Section,
    /// The same, unless the configuration gives the URL a named section.
    NamedSection,
    /// The `PathLabel` of the URL's template, such as `/product/*`.
    Template,
    /// The [`Class`] that the URL has when it is served.
    UrlClass,
    Url,
    /// Empty where the log names no host.
    HostName,
    /// The company behind a bot, or behind the assistant that sent a visitor.
    Operator,
}

/// A batch of hits on its way into a frame.
pub(super) struct FrameBuilder<'a> {
    crawl: &'a CrawlView,
    labels: &'a PathLabels,
    known_labels: Memo<u32>,
    columns: Vec<(Column, ColumnValues)>,
    rows: usize,
}

/// One column's values. Only the field for its type is used.
#[derive(Default)]
struct ColumnValues {
    /// For a text column, each row's position in `texts`.
    numbers: Vec<u32>,
    large_numbers: Vec<u64>,
    /// The texts, end to end. A run of rows with the same text stores it once.
    texts: String,
    text_ends: Vec<usize>,
}

/// Hits in order of page, each with the number of its page in the shard.
type SelectedHits = [(u32, Hit<Sender>)];

impl<'a> FrameBuilder<'a> {
    pub fn new(columns: &[Column], crawl: &'a CrawlView, labels: &'a PathLabels) -> Self {
        Self {
            crawl,
            labels,
            known_labels: Memo::default(),
            columns: columns
                .iter()
                .map(|it| (*it, ColumnValues::default()))
                .collect(),
            rows: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn is_full(&self) -> bool {
        let has_much_text =
            |(_, values): &(_, ColumnValues)| values.texts.len() >= BATCH_TEXT_BYTES;
        self.rows >= BATCH_ROWS || self.columns.iter().any(has_much_text)
    }

    /// Adds a row for each of `hits`, which come page by page, each with its page's number in `shard`.
    pub fn extend(&mut self, shard: &Shard, hits: &SelectedHits) {
        let (crawl, labels) = (self.crawl, self.labels);
        let mut label = |name: &str| self.known_labels.get_or(name, || labels.number(name));
        let bot = |hit: &Hit<Sender>| hit.sender.bot().map_or(u32::MAX, |it| it.bot.0.into());
        let micros = |hit: &Hit<Sender>| hit.duration.unwrap_or(Micros(0));
        for (column, values) in &mut self.columns {
            match column {
                Column::Bot => values.per_hit(hits, bot),
                Column::Host => values.per_hit(hits, |hit| hit.host.0.into()),
                Column::Status => values.per_hit(hits, |hit| hit.status.0.into()),
                Column::Time => values.per_hit(hits, |hit| hit.time.0),
                Column::Minute => values.per_hit(hits, |hit| hit.time.0 / MINUTE),
                Column::First => values.large(hits, |hit| TimeRank::for_first(hit, crawl.span).0),
                Column::Last => values.large(hits, |hit| TimeRank::for_last(hit, crawl.span).0),
                Column::Bytes => values.large(hits, |hit| hit.bytes),
                Column::Micros => values.per_hit(hits, |hit| micros(hit).0),
                Column::RoundedMicros => values.per_hit(hits, |hit| rounded(micros(hit))),
                Column::Visit => values.per_hit(hits, |hit| hit.sender.bot().is_none().into()),
                Column::NewPage => values.flag_changes(hits, |_| 0),
                Column::NewPageForBot => values.flag_changes(hits, bot),
                Column::Section => values.per_page(shard, hits, |url| label(url.section())),
                Column::NamedSection => values.per_page(shard, hits, |url| {
                    label(
                        labels
                            .named_sections
                            .name_of(url)
                            .unwrap_or_else(|| url.section()),
                    )
                }),
                Column::Template => values.per_page(shard, hits, |url| label(&url.template())),
                Column::UrlClass => values.per_page(shard, hits, |url| Class::of_url(url) as u32),
                Column::Url => values.text(hits, |page, _| shard.url(page).text),
                Column::HostName => values.text(hits, |_, hit| crawl.host(hit.host).unwrap_or("")),
                Column::Operator => values.text(hits, |_, hit| operator(crawl, hit.sender)),
            }
        }
        self.rows += hits.len();
    }

    /// Returns the rows so far, and starts a new batch.
    pub fn take(&mut self) -> Result<DataFrame> {
        self.rows = 0;
        let columns = self.columns.iter_mut();
        let columns = columns.map(|(column, values)| std::mem::take(values).into_column(*column));
        Ok(DataFrame::new_infer_height(
            columns.collect::<Result<_>>()?,
        )?)
    }
}

impl ColumnValues {
    fn per_hit(&mut self, hits: &SelectedHits, value: impl Fn(&Hit<Sender>) -> u32) {
        self.numbers.extend(hits.iter().map(|(_, hit)| value(hit)));
    }

    fn large(&mut self, hits: &SelectedHits, value: impl Fn(&Hit<Sender>) -> u64) {
        self.large_numbers
            .extend(hits.iter().map(|(_, hit)| value(hit)));
    }

    fn per_page(
        &mut self,
        shard: &Shard,
        hits: &SelectedHits,
        mut value: impl FnMut(Url<'_>) -> u32,
    ) {
        for page in hits.chunk_by(|a, b| a.0 == b.0) {
            let value = value(shard.url(page[0].0));
            self.numbers.extend(std::iter::repeat_n(value, page.len()));
        }
    }

    /// Flags each row whose page or `key` differs from the row before.
    fn flag_changes(&mut self, hits: &SelectedHits, key: impl Fn(&Hit<Sender>) -> u32) {
        let mut last = None;
        self.numbers.extend(hits.iter().map(|(page, hit)| {
            let this = (*page, key(hit));
            u32::from(last.replace(this) != Some(this))
        }));
    }

    fn text<'t>(&mut self, hits: &SelectedHits, value: impl Fn(u32, &Hit<Sender>) -> &'t str) {
        let mut last = None;
        for (page, hit) in hits {
            let text = value(*page, hit);
            // Equal texts at different addresses are rare, and merely stored twice.
            if !last
                .replace(text)
                .is_some_and(|last| std::ptr::eq(last, text))
            {
                self.texts.push_str(text);
                self.text_ends.push(self.texts.len());
            }
            self.numbers.push(self.text_ends.len() as u32 - 1);
        }
    }

    fn into_column(self, column: Column) -> Result<pl::Column> {
        let name = <&str>::from(column).into();
        Ok(match column {
            Column::Bytes | Column::First | Column::Last => {
                UInt64Chunked::from_vec(name, self.large_numbers).into_column()
            }
            Column::Url | Column::HostName | Column::Operator => {
                let (mut texts, mut start) = (StringChunkedBuilder::new(name, 0), 0);
                for end in self.text_ends {
                    texts.append_value(&self.texts[std::mem::replace(&mut start, end)..end]);
                }
                let positions = IdxCa::from_vec("".into(), self.numbers);
                texts.finish().take(&positions)?.into_column()
            }
            _ => UInt32Chunked::from_vec(name, self.numbers).into_column(),
        })
    }
}

/// Whole milliseconds below ten seconds stay exact.
fn rounded(time: Micros) -> u32 {
    let unit = 10u32.pow(time.0.max(1).ilog10().saturating_sub(3));
    time.0 / unit * unit
}

/// A bot whose operator is unknown stands for itself.
fn operator(crawl: &CrawlView, sender: Sender) -> &str {
    match sender {
        Sender::Bot(sender) => match crawl.bot(sender.bot) {
            bot if bot.operator.is_empty() => &bot.name,
            bot => &bot.operator,
        },
        Sender::Visitor(referrer) => Referrer::get(referrer).operator,
        Sender::Automated(_) | Sender::Person => "",
    }
}
