//! A row per URL, joined with the sitemap and the exports.

use std::path::Path;

use super::Options;
use super::requests::RunInput;
use crate::analysis::pages::{PageSelection, PageTable};
use crate::model::{Error, Result};
use crate::report::{PageSource, Section};

/// `selection` is only checked: it must be one that the inputs allow.
pub(crate) fn pages(
    logs: &[impl AsRef<Path>],
    options: &Options,
    selection: Option<PageSelection>,
) -> Result<PageTable> {
    let site = &options.site;
    let needed = selection
        .and_then(PageSelection::source)
        .map(|source| match source {
            PageSource::SearchConsole => (
                "--search-console",
                "clicks",
                site.search_console.len() + site.crawls.len(),
            ),
            _ => ("--crawl", "links", site.crawls.len()),
        });
    if selection == Some(PageSelection::Hidden) && site.crawls.is_empty() {
        return Err(Error::usage("this --only needs --crawl FILE"));
    }
    if let Some((flag, _, 0)) = needed {
        return Err(Error::usage(format!("this --only needs {flag} FILE")));
    }
    let options = &options.for_section(Section::Pages);
    let site = options.load_site()?.narrowed(&options.filter)?;
    let table = PageTable::join(
        &RunInput::open(logs, options)?.scan_and_print_notes(options)?,
        &site,
    )?;
    table
        .mismatches
        .iter()
        .for_each(|it| options.observer().warn(it));
    table
        .notes
        .iter()
        .for_each(|it| options.observer().note(it));
    if selection.map_or(Ok(false), |it| table.needs_filtered_out_bots(it))? {
        return Err(Error::usage(
            "this --only is about crawlers that --bot leaves out; drop --bot, or for Googlebot alone use --only missed-by-googlebot",
        ));
    }
    if let (Some(selection), Some((flag, what, _))) = (selection, needed)
        && !table.can_select(selection)?
    {
        return Err(Error::usage(format!(
            "this --only needs a {flag} export that matches the log and tells of all its pages' {what}"
        )));
    }
    Ok(table)
}
