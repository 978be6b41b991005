//! Reading a query's result into Rust values.

use polars::prelude::*;

use super::{PathLabel, collect};
use crate::analysis::findings::HitsByBot;
use crate::model::time::Timestamp;
use crate::model::{BotId, HostId, Micros, Result, Status, TimeRank};

/// Runs a query and converts each row of its result.
pub(in crate::analysis) fn read<T>(
    query: LazyFrame,
    mut convert: impl FnMut(Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut frame = collect(query)?;
    // Finding a cell takes a search through the chunks, whose number grows with the rows.
    frame.rechunk_mut();
    let frame = &frame;
    let rows = (0..frame.height()).map(|index| convert(Row { frame, index }));
    rows.collect()
}

/// Like [`read`], for a query that gives one row of totals.
pub(in crate::analysis) fn read_one<T>(
    query: LazyFrame,
    convert: impl FnMut(Row<'_>) -> Result<T>,
) -> Result<T> {
    let no_row = || polars_err!(NoData: "a query gave no totals");
    Ok(read(query, convert)?.pop().ok_or_else(no_row)?)
}

#[derive(Clone, Copy)]
pub(in crate::analysis) struct Row<'a> {
    frame: &'a DataFrame,
    index: usize,
}

impl Row<'_> {
    pub fn get<T: FromCell>(self, name: &str) -> Result<T> {
        let cell = self.frame.column(name)?.get(self.index)?;
        let wrong_type = || polars_err!(SchemaMismatch: "the column {name} has another type");
        Ok(T::from_cell(cell).ok_or_else(wrong_type)?)
    }

    /// Reads the column `first` or `last`.
    pub fn time(self, name: &str) -> Result<Timestamp> {
        Ok(TimeRank(self.get(name)?).time())
    }

    /// Reads the `host_name` column. `None` where the log names no host.
    pub fn host_name(self) -> Result<Option<String>> {
        Ok(Some(self.get::<String>("host_name")?).filter(|name| !name.is_empty()))
    }

    /// The items of two list columns, side by side.
    pub fn pairs<A: FromCell, B: FromCell>(self, one: &str, other: &str) -> Result<Vec<(A, B)>> {
        let (one, other): (Vec<A>, Vec<B>) = (self.get(one)?, self.get(other)?);
        Ok(one.into_iter().zip(other).collect())
    }

    /// Reads the columns of [`bot_lists`](super::bot_lists).
    pub fn hits_by_bot(self) -> Result<HitsByBot> {
        // People's rows have no hits, and no bot's number.
        let rows = self.pairs::<u32, u64>("bots", "bot_hits")?.into_iter();
        Ok(rows.map(|(bot, hits)| (BotId(bot as u16), hits)).collect())
    }
}

pub(in crate::analysis) trait FromCell: Sized {
    fn from_cell(cell: AnyValue<'_>) -> Option<Self>;
}

impl FromCell for String {
    fn from_cell(cell: AnyValue<'_>) -> Option<Self> {
        cell.get_str().map(Self::from)
    }
}

impl FromCell for bool {
    fn from_cell(cell: AnyValue<'_>) -> Option<Self> {
        cell.extract_bool()
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: AnyValue<'_>) -> Option<Self> {
        match cell {
            AnyValue::Null => Some(None),
            cell => T::from_cell(cell).map(Some),
        }
    }
}

impl<T: FromCell> FromCell for Vec<T> {
    fn from_cell(cell: AnyValue<'_>) -> Option<Self> {
        let AnyValue::List(items) = cell else {
            return None;
        };
        items.rechunk().iter().map(T::from_cell).collect()
    }
}

macro_rules! from_integer {
    ($($target:ty => $wrap:expr),*) => {$(
        impl FromCell for $target {
            fn from_cell(cell: AnyValue<'_>) -> Option<Self> {
                cell.extract().map($wrap)
            }
        }
    )*};
}

from_integer!(
    u16 => |number: u16| number,
    u32 => |number: u32| number,
    u64 => |number: u64| number,
    f64 => |number: f64| number,
    BotId => BotId,
    HostId => HostId,
    PathLabel => PathLabel,
    Micros => Micros,
    Status => Status
);
