//! A row per URL, joined with the sitemap and the exports.

use std::path::Path;

use super::Options;
use super::requests::RunInput;
use crate::analysis::pages::{PageSelection, PageTable};
use crate::model::{Error, Result};
use crate::report::{PageSource, Section};
use crate::site::SiteFiles;

/// The export that a selection depends on.
struct NeededExport {
    flag: &'static str,
    /// What it must tell of each page.
    figure: &'static str,
    is_given: bool,
}

impl NeededExport {
    fn of(selection: PageSelection, site: &SiteFiles) -> Option<Self> {
        Some(match selection.source()? {
            // A crawl's export may have clicks too.
            PageSource::SearchConsole => Self {
                flag: "--search-console",
                figure: "clicks",
                is_given: !(site.search_console.is_empty() && site.crawls.is_empty()),
            },
            _ => Self {
                flag: "--crawl",
                figure: "links",
                is_given: !site.crawls.is_empty(),
            },
        })
    }
}

/// `selection` is only checked: it must be one that the inputs allow.
pub(crate) fn pages(
    logs: &[impl AsRef<Path>],
    options: &Options,
    selection: Option<PageSelection>,
) -> Result<PageTable> {
    let site = &options.site;
    let needed = selection.and_then(|it| NeededExport::of(it, site));
    if selection == Some(PageSelection::Hidden) && site.crawls.is_empty() {
        return Err(Error::usage("this --only needs --crawl FILE"));
    }
    if let Some(NeededExport { flag, .. }) = needed.as_ref().filter(|it| !it.is_given) {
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
    if let (Some(selection), Some(NeededExport { flag, figure, .. })) = (selection, needed)
        && !table.can_select(selection)?
    {
        return Err(Error::usage(format!(
            "this --only needs a {flag} export that matches the log and tells of all its pages' {figure}"
        )));
    }
    Ok(table)
}
