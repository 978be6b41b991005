//! URLs that worked before and have gone, what they answer now, and the URLs in their place.
//!
//! A log holds no `Location`, so an old URL is not paired with its new one.

mod pages;

use polars::prelude::*;
use strum::VariantArray;

use super::{RateScale, ScannedPeriod};
use crate::analysis::query::{
    Row, collect, count_where, full_join, hits, read, read_one, top_rows,
};
use crate::model::Result;
use crate::model::url::Url;
use crate::report::compare::{Migration, OldAnswer, OldAnswerCount, UrlGroup, UrlToMend};
use OldAnswer::*;

pub(crate) use pages::{HostPattern, MigrationPatterns};

/// A whole family of URLs has moved if so many of them have stopped working,
const MIN_MOVED: u64 = 5;
/// and they are this share of those that were asked for again.
const MOVED_SHARE: f64 = 0.8;
/// A page has moved by itself if it gives search crawlers this many temporary redirects, and nothing else.
const MIN_DETOURS: u64 = 3;
/// In the order of the URLs to mend, a lost visitor counts for this many of a crawler's requests.
const VISIT_WEIGHT: u64 = 10;
const PATTERNS_SHOWN: usize = 3;

/// `None` if no URL has moved.
pub(super) fn compare(
    periods: &[ScannedPeriod; 2],
    named: &MigrationPatterns,
    scale: RateScale,
    top: usize,
    notes: &mut Vec<String>,
) -> Result<Option<Migration>> {
    let pages = collect(marked(joined(periods, named)?, named))?.lazy();
    let old_pages = pages.clone().filter(col("is_old"));
    let (old, new) = (
        group(old_pages.clone(), scale)?,
        group(pages.clone().filter(col("is_new")), scale)?,
    );
    for (patterns, group, flag) in [(&named.old, &old, "--old"), (&named.new, &new, "--new")] {
        if !patterns.is_empty() && group.urls == 0 {
            notes.push(format!(
                "No page that search crawlers or visitors asked for matches {flag}."
            ));
        }
    }
    let requests = (col("hits_after") + col("visits_after"))
        .sum()
        .alias("requests");
    let answers = old_pages.group_by(["answer_after"]).agg([hits(), requests]);
    let answers = read(answers.sort(["answer_after"], Default::default()), |row| {
        Ok(OldAnswerCount {
            answer: answer(row)?,
            urls: row.get("hits")?,
            requests: row.get("requests")?,
        })
    })?;
    // Pages that only fail, with none in their place, are a breakage, which the findings tell of.
    let redirects = answers
        .iter()
        .any(|it| matches!(it.answer, PermanentRedirect | TemporaryRedirect));
    let is_move = old.urls > 0 && (redirects || new.urls > 0 || !named.old.is_empty());
    if !is_move && named.new.is_empty() {
        return Ok(None);
    }
    let needs_mending = (col("is_old").and(answer_is(&[
        TemporaryRedirect,
        NotFound,
        Error,
        StillServed,
    ])))
    .or(col("is_new").and(answer_is(&[NotFound, Error])));
    let faulty = pages
        .clone()
        .select([count_where(needs_mending.clone(), "urls")]);
    let faulty: u64 = read_one(faulty, |row| row.get("urls"))?;
    let weight =
        (col("visits") + col("visits_after")) * lit(VISIT_WEIGHT) + col("hits") + col("hits_after");
    let to_mend = pages
        .filter(needs_mending)
        .with_column(weight.alias("weight"));
    let to_mend = read(
        top_rows(to_mend, &[], "weight", &["host", "url"], top),
        |row| {
            Ok(UrlToMend {
                host: Some(row.get::<String>("host")?).filter(|it| !it.is_empty()),
                url: row.get("url")?,
                is_new: !row.get::<bool>("is_old")?,
                answer: answer(row)?,
                status: row.get("status_after")?,
                search_hits: scale.read(row, "hits")?,
                visits: scale.read(row, "visits")?,
            })
        },
    )?;
    let to_mend_omitted = faulty - to_mend.len() as u64;
    Ok(Some(Migration {
        old,
        new,
        answers,
        to_mend,
        to_mend_omitted,
    }))
}

/// A row for each page of either period. The later period's columns end in `_after`.
fn joined([before, after]: &[ScannedPeriod; 2], named: &MigrationPatterns) -> Result<LazyFrame> {
    let frame =
        |period: &ScannedPeriod| pages::frame(&period.scanned.crawl, named).map(DataFrame::lazy);
    Ok(full_join(
        frame(before)?,
        frame(after)?,
        &pages::PAGE_COLUMNS,
        "_after",
    )
    .with_columns([
        col("status").is_not_null().alias("was_requested"),
        cols(["hits", "visits", "hits_after", "visits_after"])
            .as_expr()
            .fill_null(lit(0_u64)),
        cols(["was_served", "redirects_too", "was_served_after"])
            .as_expr()
            .fill_null(lit(false)),
        col("answer_after").fill_null(lit(NotRequested as u32)),
    ]))
}

/// Adds `is_old` and `is_new`.
fn marked(pages: LazyFrame, named: &MigrationPatterns) -> LazyFrame {
    let has_moved =
        answer_is(&[PermanentRedirect, TemporaryRedirect]).and(col("redirects_too").not());
    let has_stopped = col("was_served").and(has_moved.or(answer_is(&[NotFound, Gone])));
    let was_asked_again = col("was_served").and(answer_is(&[NotRequested]).not());
    let families = pages.clone().group_by(["family"]).agg([
        count_where(has_stopped.clone(), "stopped"),
        count_where(was_asked_again, "asked_again"),
        count_where(col("was_served"), "served"),
        count_where(col("was_served_after"), "served_after"),
    ]);
    let share = col("stopped").cast(DataType::Float64) / col("asked_again").cast(DataType::Float64);
    let family_has_moved = col("stopped")
        .gt_eq(lit(MIN_MOVED))
        .and(share.clone().gt_eq(lit(MOVED_SHARE)));
    // What was already missing or redirected is no part of this change.
    let may_have_worked = col("was_served").or(col("was_requested").not());
    // By itself, a rare temporary redirect is more likely a page that comes and goes.
    let may_return = col("was_served_after").or(col("hits_after").lt(lit(MIN_DETOURS)));
    let is_lone_detour = answer_is(&[TemporaryRedirect])
        .and(share.lt(lit(MOVED_SHARE)))
        .and(may_return);
    let is_of_moved_family = family_has_moved
        .and(col("was_served").or(may_have_worked.and(col("was_served_after").not())));
    let is_old = match named.old.is_empty() {
        true => (has_stopped.and(is_lone_detour.not()).or(is_of_moved_family)).and(col("is_page")),
        false => col("named_old").and(col("named_new").not()),
    };
    // A page of a known family that is first seen now is more likely one that is seldom crawled.
    let is_of_new_family = col("served")
        .eq(lit(0_u64))
        .and(col("served_after").gt(lit(1_u64)));
    let is_new = match named.new.is_empty() {
        true => (col("was_served_after")
            .or(answer_is(&[NotFound, Error]).and(col("was_requested").not())))
        .and(is_of_new_family)
        .and(col("is_page").and(is_old.clone().not())),
        false => col("named_new"),
    };
    let pages = pages.left_join(families, col("family"), col("family"));
    pages.with_columns([is_old.alias("is_old"), is_new.alias("is_new")])
}

fn group(pages: LazyFrame, scale: RateScale) -> Result<UrlGroup> {
    let example = cols(["host", "url"]).as_expr().min();
    let families = pages.clone().group_by(["family"]).agg([hits(), example]);
    let patterns = read(
        top_rows(families, &[], "hits", &["host", "url"], PATTERNS_SHOWN),
        |row| {
            Ok(row.get::<String>("host")? + &Url::new(&row.get::<String>("url")?).family_pattern())
        },
    )?;
    let sums = cols(["hits", "visits", "hits_after", "visits_after"])
        .as_expr()
        .sum();
    let failing = count_where(answer_is(&[NotFound, Error]), "failing");
    read_one(pages.select([hits().alias("urls"), failing, sums]), |row| {
        Ok(UrlGroup {
            urls: row.get("urls")?,
            failing: row.get("failing")?,
            patterns: patterns.clone(),
            search_hits: scale.read(row, "hits")?,
            visits: scale.read(row, "visits")?,
        })
    })
}

fn answer(row: Row<'_>) -> Result<OldAnswer> {
    Ok(OldAnswer::VARIANTS[row.get::<u32>("answer_after")? as usize])
}

fn answer_is(answers: &[OldAnswer]) -> Expr {
    let is = |answer: &OldAnswer| col("answer_after").eq(lit(*answer as u32));
    answers.iter().map(is).fold(lit(false), Expr::or)
}
