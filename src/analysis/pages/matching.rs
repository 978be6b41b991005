//! How well a sitemap or an export matches the log, and why not.

use std::collections::BTreeMap;

use foldhash::HashSet;
use polars::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::hosts::{HostMap, JoinedHost};
use super::listed::PageListing;
use super::{flags, is_page, numbers, texts};
use crate::analysis::query::{collect, count_where, read_one};
use crate::model::url::{Url, likely_duplicate_hash};
use crate::model::{Indexability, Result};
use crate::report::PageInput;
use crate::util::words::{count, list, number};

/// A list is of another site if under one in this many of its pages, and of the log's, are shared,
const FEW: u64 = 10;
/// unless this many are.
const ENOUGH: u64 = 50;
/// Fewer pages that nearly match show no pattern.
const MIN_NEAR_MISSES: u64 = 5;

type UrlHash = fn(&str) -> u64;

/// Ways in which a list and a log may spell the same pages differently. Each has a hash that ignores it.
const DIFFERENCES: [(&str, UrlHash); 3] = [
    ("in letter case, a final slash or index.html", |url| {
        likely_duplicate_hash(url.as_bytes())
    }),
    ("in their queries", |url| {
        likely_duplicate_hash(Url::new(url).path.as_bytes())
    }),
    ("in their folders or extensions", |url| {
        let name = Url::new(url).segments().next_back().unwrap_or_default();
        xxh3_64(
            name.split('.')
                .next()
                .unwrap_or(name)
                .to_ascii_lowercase()
                .as_bytes(),
        )
    }),
];

/// Also returns notes on it. `listed` is the listing's keyed rows. `pages` is the joined table, with `covered`.
pub(super) fn judge(
    listing: &PageListing<'_>,
    listed: &DataFrame,
    pages: &DataFrame,
    hosts: &HostMap,
) -> Result<(PageInput, Vec<String>)> {
    let keys = listed
        .clone()
        .lazy()
        .select([col("key")])
        .unique(None, UniqueKeepStrategy::Any);
    let needed = [
        "key",
        "host",
        "url",
        "covered",
        "last",
        "served",
        "kind",
        "indexability",
    ];
    let marked = pages.clone().lazy().select([cols(needed).as_expr()]);
    let marked = marked.left_join(
        keys.with_column(lit(true).alias("listed")),
        col("key"),
        col("key"),
    );
    let is_listed = col("listed").fill_null(lit(false));
    let marked =
        collect(marked.with_columns([is_listed, col("last").is_not_null().alias("logged")]))?;

    let (is_listed_here, is_served) = (col("listed").and(col("covered")), col("served").gt(lit(0)));
    let totals = marked.clone().lazy().select([
        count_where(col("listed"), "urls"),
        count_where(col("listed").and(col("covered").not()), "on_other_hosts"),
        count_where(col("listed").and(col("logged")), "matched"),
        count_where(is_listed_here.clone().and(is_page()), "listed_pages"),
        count_where(
            is_listed_here.and(is_page()).and(col("logged")),
            "shared_pages",
        ),
        count_where(is_served.and(is_page()), "logged_pages"),
    ]);
    let columns = listing.export.iter().flat_map(|it| &it.columns);
    let (mut input, [listed_pages, shared, logged_pages]) = read_one(totals, |row| {
        let input = PageInput {
            source: listing.source,
            name: listing.name().into(),
            urls: row.get("urls")?,
            on_other_hosts: row.get("on_other_hosts")?,
            matched: row.get("matched")?,
            mismatched: false,
            columns: columns
                .clone()
                .map(|(role, title)| (<&str>::from(role).into(), title.clone()))
                .collect(),
        };
        Ok((
            input,
            [
                row.get::<u64>("listed_pages")?,
                row.get("shared_pages")?,
                row.get("logged_pages")?,
            ],
        ))
    })?;

    let mut notes = Vec::new();
    let (name, all) = (listing.name(), count(input.urls, "URL"));
    let few = format!(
        "Only {} of the {all} in {name} are in the log",
        number(input.matched)
    );
    if input.on_other_hosts > 0 {
        input.mismatched = input.on_other_hosts == input.urls;
        notes.push(other_hosts_note(&input, &marked, hosts)?);
    }
    let possible = listed_pages.min(logged_pages);
    if input.mismatched || 2 * shared >= possible {
        return Ok((input, notes));
    }
    let is_few = FEW * shared < possible && shared < ENOUGH;
    if let Some(cause) = near_misses(&marked, shared)? {
        input.mismatched = true;
        notes.push(format!("{few}, so it raises no finding. {cause}"));
    } else if is_few {
        input.mismatched = true;
        notes.push(format!("{few}, so it raises no finding. It may be of another site, or of this one before its URLs changed."));
    }
    Ok((input, notes))
}

/// A URL of the list or of the log.
struct Place<'a> {
    host: u32,
    url: &'a str,
    listed: bool,
    logged: bool,
}

fn places(marked: &DataFrame) -> Result<impl Iterator<Item = Place<'_>>> {
    let urls = numbers(marked, "host")?
        .flatten()
        .zip(texts(marked, "url")?);
    let marks = flags(marked, "listed")?.zip(flags(marked, "logged")?);
    Ok(urls
        .zip(marks)
        .map(|((host, url), (listed, logged))| Place {
            host,
            url,
            listed,
            logged,
        }))
}

fn other_hosts_note(input: &PageInput, marked: &DataFrame, hosts: &HostMap) -> Result<String> {
    let (mut others, mut logged) = (BTreeMap::<u32, u64>::new(), BTreeMap::<u32, u64>::new());
    let mut paths = HashSet::default();
    for Place { host, url, .. } in
        places(marked)?.filter(|it| it.listed && !hosts.is_covered(JoinedHost(it.host)))
    {
        *others.entry(host).or_default() += 1;
        paths.insert(xxh3_64(url.as_bytes()));
    }
    for Place { host, url, .. } in places(marked)?.filter(|it| it.logged) {
        *logged.entry(host).or_default() += u64::from(paths.contains(&xxh3_64(url.as_bytes())));
    }
    let ranked = |counts: &BTreeMap<u32, u64>| {
        let named = counts
            .iter()
            .filter_map(|(host, urls)| Some((hosts.name(JoinedHost(*host))?, *urls)));
        let mut ranked = Vec::from_iter(named);
        ranked.sort_by_key(|(_, urls)| std::cmp::Reverse(*urls));
        ranked.into_iter().unzip::<_, _, Vec<_>, Vec<_>>()
    };
    let ((others, _), (logged, shared)) = (ranked(&others), ranked(&logged));
    let (name, urls) = (&input.name, count(input.on_other_hosts, "URL"));
    if !input.mismatched {
        return Ok(format!(
            "Of {name}, {urls} on {} cannot be matched: the log has no bot's request there.",
            list(&others, 3)
        ));
    }
    let mut note = format!(
        "No URL in {name} matches the log, so it raises no finding. It is of {}",
        list(&others, 3)
    );
    note.extend((!logged.is_empty()).then(|| format!(", and the log of {}", list(&logged, 3))));
    note.push('.');
    if let (Some(listed), Some(logged), Some(&shared @ 1..)) =
        (others.first(), logged.first(), shared.first())
    {
        note += &format!(
            " They share {}; if they are one site, add --host-alias {listed}={logged}.",
            count(shared, "path")
        );
    }
    Ok(note)
}

/// Says how the listed pages differ from the log's, if more of them nearly match than the `shared` ones.
fn near_misses(marked: &DataFrame, shared: u64) -> Result<Option<String>> {
    let may_work = col("indexability")
        .fill_null(lit(0_u32))
        .lt(lit(Indexability::Redirected as u32));
    let is_candidate = (col("listed").and(col("logged").not()).and(may_work))
        .or(col("listed").not().and(col("served").gt(lit(0))));
    let pages = collect(
        marked
            .clone()
            .lazy()
            .filter(col("covered").and(is_page()).and(is_candidate)),
    )?;
    for (how, hash) in DIFFERENCES {
        let mut logged = foldhash::HashMap::<_, &str>::default();
        for Place { host, url, .. } in places(&pages)?.filter(|it| it.logged) {
            let known = logged.entry((host, hash(url))).or_insert(url);
            *known = url.min(known);
        }
        // Many listed pages may come down to one logged, as all of a script's queries do.
        let mut pairs = foldhash::HashMap::<&str, &str>::default();
        for Place { host, url, .. } in places(&pages)?.filter(|it| it.listed) {
            if let Some(twin) = logged.get(&(host, hash(url))) {
                let known = pairs.entry(twin).or_insert(url);
                *known = url.min(known);
            }
        }
        let example = pairs
            .iter()
            .min_by_key(|(twin, url)| (url.len(), **url, **twin));
        if let Some((twin, url)) =
            example.filter(|_| pairs.len() as u64 >= MIN_NEAR_MISSES.max(shared + 1))
        {
            let more = number(pairs.len() as u64);
            return Ok(Some(format!(
                "{more} more differ from the log's only {how}: it has {url} where the log has {twin}."
            )));
        }
    }
    Ok(None)
}
