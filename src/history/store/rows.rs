//! The columns of the two tables of requests, and their rows.

use std::ops::{Index, IndexMut};

use polars::prelude::*;
use strum::{EnumCount, IntoStaticStr};

use super::traits;
use crate::bots::Browser;
use crate::model::time::Timestamp;
use crate::model::{Hit, LinePosition, Method, Micros, Request, Result, Status};
use crate::scan::{RequestSigns, RequestTraits};
use crate::util::intern::Memo;
use crate::util::parquet::instants;

const RESPONSE: &str = "response_us";
const HAS_AGENT: &str = "has_agent";
/// How many columns `people` had in format 1. The others follow them.
const FORMAT_1_PEOPLE_COLUMNS: usize = 9;

/// A table of requests: those of bots in full, or the little that is kept of all others.
#[derive(Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum StoreTable {
    Hits,
    People,
}

/// A column of text. Empty text is stored as null.
#[derive(Clone, Copy, EnumCount)]
pub(crate) enum TextColumn {
    Source,
    Host,
    Url,
    Referrer,
    Bot,
    Purpose,
    Verdict,
    Reason,
    Hidden,
    Address,
    Peer,
    Forwarded,
    Method,
    Agent,
    Browser,
    Pattern,
}

impl StoreTable {
    pub const ALL: [Self; 2] = [Self::Hits, Self::People];

    pub(super) fn folder(self) -> &'static str {
        self.into()
    }

    /// The text columns with their names, in the order in which they are stored.
    fn texts(self) -> &'static [(TextColumn, &'static str)] {
        use TextColumn::*;
        match self {
            Self::Hits => &[
                (Source, "source"),
                (Host, "host"),
                (Method, "method"),
                (Url, "url"),
                (Referrer, "referrer"),
                (Agent, "user_agent"),
                (Bot, "bot"),
                (Purpose, "purpose"),
                (Verdict, "verdict"),
                (Reason, "reason"),
                (Hidden, "hidden"),
                (Address, "address"),
                (Peer, "peer"),
                (Forwarded, "forwarded"),
            ],
            Self::People => &[
                (Source, "source"),
                (Host, "host"),
                (Referrer, "referred_by"),
                (Url, "landing_path"),
                (Browser, "browser"),
                (Pattern, "pattern"),
            ],
        }
    }
}

/// A row of either table. What its table has no column for is left empty.
#[derive(Clone)]
pub(crate) struct StoredHit<'a> {
    /// Unique within a store. The same line of the same server always gets the same id.
    pub id: u64,
    /// Its sender and host are among the texts, because their numbers hold only within one run.
    pub hit: Hit<(), ()>,
    /// Whether the request had a user agent. A person's is not stored.
    pub has_agent: bool,
    /// `None` for a bot, and for a request that was stored in format 1.
    pub traits: Option<RequestTraits>,
    /// By [`TextColumn`].
    pub texts: StoredTexts<'a>,
}

pub(crate) type StoredTexts<'a> = [&'a str; TextColumn::COUNT];

impl<'a> StoredHit<'a> {
    /// Returns what the client is judged by. `browsers` remembers what each name stands for.
    #[inline]
    pub fn classified(&self, browsers: &mut Memo<Browser>) -> Option<(RequestTraits, Browser)> {
        let (traits, name) = (self.traits?, self[TextColumn::Browser]);
        Some((
            traits,
            browsers.get_or(name, || name.parse().unwrap_or_default()),
        ))
    }

    /// Returns as much of the logged request as was stored. A pattern stands in for a missing path.
    pub fn request(&self) -> Request<'a> {
        let field = |column: TextColumn| self[column].as_bytes().into();
        let signs = self.traits.map(|it| it.signs).unwrap_or_default();
        Request {
            time: self.hit.time,
            peer: field(TextColumn::Peer),
            forwarded: field(TextColumn::Forwarded),
            host: field(TextColumn::Host),
            method: match signs.contains(RequestSigns::POST) {
                true => b"POST".into(),
                false => field(TextColumn::Method),
            },
            target: match self[TextColumn::Url] {
                "" => field(TextColumn::Pattern),
                _ => field(TextColumn::Url),
            },
            status: self.hit.status,
            bytes: self.hit.bytes,
            referrer: field(TextColumn::Referrer),
            agent: field(TextColumn::Agent),
            duration: self.hit.duration,
            missing: Default::default(),
        }
    }
}

impl<'a> Index<TextColumn> for StoredHit<'a> {
    type Output = &'a str;

    fn index(&self, column: TextColumn) -> &&'a str {
        &self.texts[column as usize]
    }
}

impl IndexMut<TextColumn> for StoredHit<'_> {
    fn index_mut(&mut self, column: TextColumn) -> &mut Self::Output {
        &mut self.texts[column as usize]
    }
}

/// The rows of one part.
pub(crate) struct PartRows {
    table: StoreTable,
    frame: DataFrame,
}

impl PartRows {
    /// Fails if the frame lacks one of the table's columns, unless format 1 lacked it too.
    pub(super) fn of(table: StoreTable, mut frame: DataFrame) -> PolarsResult<Self> {
        let expected = PartBuilder::new(table).finish_frame()?;
        let is_format_1 = table == StoreTable::People && frame.width() == FORMAT_1_PEOPLE_COLUMNS;
        for (index, (name, dtype)) in expected.schema().iter().enumerate() {
            if is_format_1 && index >= FORMAT_1_PEOPLE_COLUMNS {
                frame.with_column(Column::full_null(name.clone(), frame.height(), dtype))?;
            }
            frame.column(name)?;
        }
        Ok(Self { table, frame })
    }

    pub(super) fn into_frame(self) -> DataFrame {
        self.frame
    }

    pub fn len(&self) -> usize {
        self.frame.height()
    }

    pub fn for_each(&self, mut visit: impl FnMut(&StoredHit<'_>) -> Result<()>) -> Result<()> {
        let numbers = |name| -> PolarsResult<Vec<_>> {
            let column = self.frame.column(name)?.to_physical_repr();
            Ok(column.cast(&DataType::Int64)?.i64()?.iter().collect())
        };
        let (ids, times, statuses) = (numbers("id")?, numbers("time")?, numbers("status")?);
        let (sizes, durations) = (numbers("bytes")?, numbers(RESPONSE)?);
        let (agents, all_traits) = match self.table {
            StoreTable::Hits => Default::default(),
            StoreTable::People => (numbers(HAS_AGENT)?, traits::of_rows(&self.frame)?),
        };
        let text = |(_, name): &(TextColumn, &str)| Ok(self.frame.column(name)?.str()?.rechunk());
        let texts = self.table.texts().iter().map(text);
        let texts = texts.collect::<PolarsResult<Vec<_>>>()?;
        let text_columns = Vec::from_iter(texts.iter().map(|text| text.downcast_as_array()));

        for row in 0..self.len() {
            let number = |column: &[Option<i64>]| column[row].unwrap_or(0);
            let mut texts = StoredTexts::default();
            for ((column, _), values) in self.table.texts().iter().zip(&text_columns) {
                texts[*column as usize] = values.get(row).unwrap_or_default();
            }
            visit(&StoredHit {
                id: number(&ids).cast_unsigned(),
                hit: Hit {
                    sender: (),
                    host: (),
                    time: Timestamp::clamped(number(&times) / 1000),
                    position: LinePosition(row as u32),
                    method: Method::of(texts[TextColumn::Method as usize].as_bytes()),
                    status: Status(number(&statuses) as u16),
                    bytes: number(&sizes).cast_unsigned(),
                    duration: durations[row].map(|micros| Micros(micros as u32)),
                },
                has_agent: self.table == StoreTable::Hits || number(&agents) != 0,
                traits: all_traits.get(row).copied().flatten(),
                texts,
            })?;
        }
        Ok(())
    }
}

/// Collects rows for one part.
pub(crate) struct PartBuilder {
    table: StoreTable,
    ids: Vec<i64>,
    millis: Vec<i64>,
    statuses: Vec<i32>,
    sizes: Vec<i64>,
    durations: Vec<Option<i64>>,
    /// These two are for `people` only.
    has_agents: Vec<bool>,
    traits: Vec<Option<RequestTraits>>,
    texts: Vec<StringChunkedBuilder>,
    text_bytes: usize,
}

impl PartBuilder {
    /// A part is read whole, so these limits bound the memory of each thread that reads.
    pub const MAX_ROWS: usize = 131_072;
    const MAX_TEXT_BYTES: usize = 48 << 20;

    pub fn new(table: StoreTable) -> Self {
        let builder = |(_, name): &(TextColumn, &str)| StringChunkedBuilder::new((*name).into(), 0);
        Self {
            table,
            ids: Vec::new(),
            millis: Vec::new(),
            statuses: Vec::new(),
            sizes: Vec::new(),
            durations: Vec::new(),
            has_agents: Vec::new(),
            traits: Vec::new(),
            texts: table.texts().iter().map(builder).collect(),
            text_bytes: 0,
        }
    }

    pub fn is_full(&self) -> bool {
        self.ids.len() >= Self::MAX_ROWS || self.text_bytes >= Self::MAX_TEXT_BYTES
    }

    /// Numbers are signed, because Spark has no unsigned ones.
    pub fn push(&mut self, row: &StoredHit<'_>) {
        self.ids.push(row.id.cast_signed());
        self.millis.push(i64::from(row.hit.time.0) * 1000);
        self.statuses.push(row.hit.status.0.into());
        self.sizes
            .push(row.hit.bytes.try_into().unwrap_or(i64::MAX));
        (self.durations).push(row.hit.duration.map(|micros| micros.0.into()));
        if self.table == StoreTable::People {
            self.has_agents.push(row.has_agent);
            self.traits.push(row.traits);
        }
        for ((column, _), builder) in self.table.texts().iter().zip(&mut self.texts) {
            let text = row[*column];
            self.text_bytes += text.len();
            builder.append_option(Some(text).filter(|text| !text.is_empty()));
        }
    }

    pub fn finish(self) -> Result<PartRows> {
        Ok(PartRows {
            table: self.table,
            frame: self.finish_frame()?,
        })
    }

    fn finish_frame(self) -> PolarsResult<DataFrame> {
        let durations = Column::new(RESPONSE.into(), self.durations);
        let mut columns = vec![
            Int64Chunked::from_vec("id".into(), self.ids).into_column(),
            instants(Int64Chunked::from_vec("time".into(), self.millis)),
            Int32Chunked::from_vec("status".into(), self.statuses).into_column(),
            Int64Chunked::from_vec("bytes".into(), self.sizes).into_column(),
            match self.table {
                StoreTable::Hits => durations.clone(),
                StoreTable::People => Column::new(HAS_AGENT.into(), self.has_agents),
            },
        ];
        let texts = self.texts.into_iter();
        columns.extend(texts.map(|builder| builder.finish().into_column()));
        if self.table == StoreTable::People {
            columns.push(durations);
            columns.extend(traits::columns(&self.traits));
        }
        DataFrame::new_infer_height(columns)
    }
}
