//! `botlog hits`: the requests behind a number.

use std::io::{BufWriter, Write};
use std::ops::RangeInclusive;
use std::process::ExitCode;

use ipnetwork::IpNetwork;

use super::args::url_tests;
use super::export::ExportArgs;
use super::site::SiteArgs;
use super::source::SourceArgs;
use crate::model::url::Pattern;
use crate::model::{Error, HitFilter, Result, StatusSet, Verdict, Who};
use crate::pipeline::{HitList, HitSelection, LeftOut};
use crate::render::export::RowWriter;
use crate::util::words::{count, inert};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  botlog hits access.log --bot Googlebot --status 5xx
  botlog hits access.log --all --address 203.0.113.7
  botlog hits access.log --group scanner
  botlog hits access.log --finding trap.facets -o trap.csv")]
pub(super) struct HitsArgs {
    /// Only the requests behind this finding
    #[arg(long, value_name = "ID")]
    finding: Option<String>,
    /// Only these verdicts: verified, spoofed, suspect, unverifiable, unchecked
    #[arg(long, value_delimiter = ',')]
    verdict: Vec<Verdict>,
    /// Only requests from these addresses or networks
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    address: Vec<IpNetwork>,
    /// Only these statuses: 404, 5xx
    #[arg(long, value_delimiter = ',', value_parser = statuses)]
    status: Vec<RangeInclusive<u16>>,
    /// Only URLs that match, as in robots.txt: /shop/*?color=
    #[arg(long, value_name = "PATTERN")]
    url: Vec<Pattern>,
    /// People sent by search engines and assistants, in place of bots
    #[arg(long, conflicts_with_all = ["finding", "verdict", "bot"])]
    visits: bool,
    /// Every request, browsers' too, with its class and group
    #[arg(long, conflicts_with_all = ["visits", "verdict", "bot"])]
    all: bool,
    /// Only the automated clients of these groups, such as scanner
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["visits", "verdict", "bot"])]
    group: Vec<String>,
    #[command(flatten)]
    export: ExportArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    site: SiteArgs,
}

fn statuses(text: &str) -> Result<RangeInclusive<u16>, String> {
    let class = text
        .to_ascii_lowercase()
        .strip_suffix("xx")
        .and_then(|class| class.parse::<u16>().ok());
    match (class, text.parse()) {
        (Some(class @ 1..=9), _) => Ok(class * 100..=class * 100 + 99),
        (_, Ok(status @ ..=999)) => Ok(status..=status),
        _ => Err("give a status such as 404, or a class such as 5xx".into()),
    }
}

impl HitsArgs {
    /// The flags that select among the counted requests.
    fn filter(&self) -> HitFilter {
        let groups = self.group.iter().cloned().map(Who::Group);
        HitFilter {
            verdicts: self.verdict.clone(),
            addresses: self.address.clone(),
            statuses: (!self.status.is_empty()).then(|| StatusSet(self.status.clone())),
            urls: url_tests(&self.url),
            ..HitFilter::of(groups.chain(self.visits.then_some(Who::Visitors)))
        }
    }
}

pub(super) fn run(args: &HitsArgs) -> Result<ExitCode> {
    let mut settings = args.source.settings()?;
    args.site.apply(&mut settings);
    let export = args.export.prepare(&settings)?;
    if export.encoding.is_none() && !settings.options.stores.is_empty() {
        return Err(Error::usage(
            "a history keeps no raw lines; choose csv, jsonl or parquet",
        ));
    }
    let selection = HitSelection {
        finding: args.finding.as_deref(),
        filter: args.filter(),
        all: args.all,
    };
    let hits = HitList::select(&settings.logs, &settings.options, selection)?;
    let mut left_out = 0;
    export.write(|out, to_error| {
        if let Some(encoding) = export.encoding {
            let mut sheet = RowWriter::new(out, encoding, hits.columns()).map_err(to_error)?;
            LeftOut(left_out) = hits.for_each_row(|row| sheet.write(row).map_err(to_error))?;
            return sheet.finish().map_err(to_error);
        }
        let (mut out, terminal) = (BufWriter::new(out), export.is_terminal());
        LeftOut(left_out) = hits.for_each_line(|line| {
            let written = if terminal {
                out.write_all(inert(&String::from_utf8_lossy(line)).as_bytes())
            } else {
                out.write_all(line)
            };
            written.and_then(|()| writeln!(out)).map_err(to_error)
        })?;
        out.flush().map_err(to_error)
    })?;
    if !args.address.is_empty() && args.verdict.is_empty() && left_out > 0 {
        super::print_message(&format!(
            "note: only bots are listed, which leaves out {} from browsers and other clients at these addresses; add --all to list them",
            count(left_out, "request")
        ));
    }
    Ok(ExitCode::SUCCESS)
}
