//! Expressions and steps that many queries share.

use polars::prelude::*;

use crate::model::{Status, StatusSet};

/// How many URLs a finding shows.
pub(in crate::analysis) const EXAMPLES: usize = 3;

/// The number of rows, as `hits`.
pub(in crate::analysis) fn hits() -> Expr {
    len().cast(DataType::UInt64).alias("hits")
}

/// The number of rows in which a condition or a flag column is set.
pub(in crate::analysis) fn count_where(condition: Expr, name: &str) -> Expr {
    condition.sum().cast(DataType::UInt64).alias(name)
}

/// The `first` and the `last` of a group, for [`Row::time`](super::Row::time) to read.
pub(in crate::analysis) fn first_and_last() -> [Expr; 2] {
    [col("first").min(), col("last").max()]
}

/// Whether the `status` column passes a test such as [`Status::is_error`].
pub(in crate::analysis) fn status_is(test: fn(Status) -> bool) -> Expr {
    let ranges = StatusSet::matching(test).0.into_iter().map(|codes| {
        let [least, most] = [codes.start(), codes.end()].map(|code| lit(u32::from(*code)));
        col("status").gt_eq(least).and(col("status").lt_eq(most))
    });
    ranges.reduce(Expr::or).unwrap_or(lit(false))
}

/// Gives one row per key, with the least `first`, the greatest `last` and the sum of each other column.
pub(in crate::analysis) fn add_up(frame: LazyFrame, keys: &[&str]) -> LazyFrame {
    let if_present = |names: &[&str]| by_name(names.iter().copied(), false, false);
    let others = all() - if_present(keys) - if_present(&["first", "last"]);
    let totals = [
        others.as_expr().sum(),
        if_present(&["first"]).as_expr().min(),
        if_present(&["last"]).as_expr().max(),
    ];
    if keys.is_empty() {
        return frame.select(totals);
    }
    frame.group_by(columns(keys)).agg(totals)
}

/// Keeps the `most` rows with the highest `score` for each key, best first.
/// Ties go to the row with the lesser values in the `tie_breakers`.
pub(in crate::analysis) fn top_rows(
    frame: LazyFrame,
    keys: &[&str],
    score: &str,
    tie_breakers: &[&str],
    most: usize,
) -> LazyFrame {
    let order = [&[score], tie_breakers].concat();
    let descending = order.iter().map(|name| *name == score);
    let options = SortMultipleOptions::default().with_order_descending_multi(descending);
    let sorted = frame.sort_by_exprs(columns(&order), options);
    if keys.is_empty() {
        return sorted.limit(IdxSize::try_from(most).unwrap_or(IdxSize::MAX));
    }
    let most = most.min(IdxSize::MAX as usize);
    sorted.group_by_stable(columns(keys)).head(Some(most))
}

/// Gives a row for each key of either frame. `suffix` is added to the right one's other columns,
/// where the left one has them too.
pub(in crate::analysis) fn full_join(
    left: LazyFrame,
    right: LazyFrame,
    keys: &[&str],
    suffix: &str,
) -> LazyFrame {
    let args = JoinArgs::new(JoinType::Full)
        .with_coalesce(JoinCoalesce::CoalesceColumns)
        .with_suffix(Some(suffix.into()));
    left.join(right, columns(keys), columns(keys), args)
}

/// A group's bots and their hits, as the lists that [`Row::hits_by_bot`](super::Row) reads.
pub(in crate::analysis) fn bot_lists() -> [Expr; 2] {
    [col("bot").alias("bots"), col("hits").alias("bot_hits")]
}

fn columns(names: &[&str]) -> Vec<Expr> {
    names.iter().map(|name| col(*name)).collect()
}
