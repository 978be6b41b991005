//! `botlog compare`: one period against another.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use ipnetwork::IpNetwork;

use super::export::choose_output;
use super::site::SiteArgs;
use super::source::{HeadingArgs, SourceArgs};
use super::{exit_code, output, print_message};
use crate::model::time::{Period, PeriodBound, PeriodRange, Timestamp, Zone};
use crate::model::{Error, Result};
use crate::pipeline::canonical_network;
use crate::pipeline::{self, BlockSubjects, HostPattern, KnownChange, MigrationPatterns};
use crate::render::export::{ExportEncoding, RowWriter};
use crate::render::{TextLayout, compare};
use crate::report::compare::PeriodComparison;
use crate::report::{Severity, State};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum CompareFormat {
    #[value(alias = "txt")]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "htm")]
    Html,
    Csv,
    #[value(alias = "ndjson")]
    Jsonl,
    Parquet,
}

#[derive(clap::Args)]
#[command(
    override_usage = "botlog compare LOG... --at TIME [OPTIONS]\n       botlog compare LOG... --before A..B --after C..D [OPTIONS]"
)]
#[command(after_help = "Examples:
  botlog compare access.log --at 2026-10-07
  botlog compare --store history --before 2026-09-01..2026-09-14 --after 2026-10-01..
  botlog compare access.log --at 2026-10-07T14:00 --old /item/ --new /product/
  botlog compare access.log --at 2d --block GPTBot")]
pub(super) struct CompareArgs {
    /// When the change was made: all before it is compared with all from then on
    #[arg(long, value_name = "TIME", conflicts_with_all = ["before", "after"])]
    at: Option<PeriodBound>,
    /// The earlier period; a date at its end includes that day
    #[arg(long, value_name = "A..B", requires = "after")]
    before: Option<PeriodRange>,
    /// The later period
    #[arg(long, value_name = "C..D", requires = "before")]
    after: Option<PeriodRange>,
    /// The form of the output [default: text, or what -o's extension says]
    #[arg(long)]
    format: Option<CompareFormat>,
    /// Write to this file, not standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Rows in each ranked list [default: 10; all in csv, jsonl and parquet]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    #[command(flatten)]
    heading: HeadingArgs,
    /// Exit 1 if a finding that is new or continuing is at least this severe
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    #[command(flatten)]
    change: ChangeArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    site: SiteArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What was changed")]
struct ChangeArgs {
    /// A migration's old URLs: /item/ or old.example.com/ [default: pages that stopped working]
    #[arg(long, value_name = "PATTERN")]
    old: Vec<HostPattern>,
    /// Its new URLs [default: pages of a kind that was not served before]
    #[arg(long, value_name = "PATTERN")]
    new: Vec<HostPattern>,
    /// Show how these bots, or bots of this purpose, were answered
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    block: Vec<String>,
    /// The same for these addresses or networks
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    block_address: Vec<IpNetwork>,
    /// The same for these groups of automated clients
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    block_group: Vec<String>,
}

impl CompareArgs {
    fn periods(&self, zone: Zone) -> Result<[Period; 2]> {
        let [before, after] = match (self.at, self.before.zip(self.after)) {
            (Some(at), _) => {
                let (start, at, end) = (Timestamp(0), at.as_start(zone), Timestamp::MAX);
                return Ok([Period { start, end: at }, Period { start: at, end }]);
            }
            (_, Some((before, after))) => [before, after].map(|it| it.in_zone(zone)),
            _ => {
                return Err(Error::usage(
                    "say when the change was made with --at TIME, or give --before A..B and --after C..D",
                ));
            }
        };
        let fault = if before.seconds() == 0 {
            "--before ends before it starts"
        } else if after.seconds() == 0 {
            "--after ends before it starts"
        } else if before.overlap(after) > 0 {
            "--before and --after overlap; a date at the end of a period includes that whole day"
        } else if after.start < before.start {
            "--after is earlier than --before; swap them"
        } else {
            return Ok([before, after]);
        };
        Err(Error::usage(fault))
    }
}

impl CompareFormat {
    fn encoding(self) -> Option<ExportEncoding> {
        match self {
            Self::Csv => Some(ExportEncoding::Csv),
            Self::Jsonl => Some(ExportEncoding::JsonLines),
            Self::Parquet => Some(ExportEncoding::Parquet),
            _ => None,
        }
    }

    fn write(
        self,
        comparison: &PeriodComparison,
        out: &mut (dyn Write + Send),
        page: TextLayout,
    ) -> io::Result<()> {
        if let Some(encoding) = self.encoding() {
            let mut sheet = RowWriter::new(out, encoding, compare::COLUMNS)?;
            compare::for_each_row(comparison, |row| sheet.write(row))?;
            comparison.notes.iter().for_each(|note| print_message(note));
            return sheet.finish();
        }
        let text = match self {
            Self::Json => return output::write_json(&mut io::BufWriter::new(out), comparison),
            Self::Markdown => compare::as_markdown(comparison),
            Self::Html => compare::as_html(comparison)?,
            _ => compare::as_text(comparison, page),
        };
        out.write_all(text.as_bytes())
    }
}

pub(super) fn run(args: &CompareArgs, hits_arguments: Vec<String>) -> Result<ExitCode> {
    let mut settings = args.source.settings()?;
    args.site.apply(&mut settings);
    settings.set_hits_arguments(hits_arguments);
    let periods = args.periods(settings.options.zone)?;
    let endings = ".txt, .json, .md, .html, .csv, .jsonl or .parquet";
    let (destination, format) = choose_output(args.output.as_deref(), args.format, endings)?;
    let format = format.unwrap_or(CompareFormat::Text);
    settings.inputs().check([&destination])?;
    if format == CompareFormat::Parquet {
        destination.refuse_parquet_on_terminal()?;
    }
    settings.set_heading(&args.heading);
    let report = &mut settings.options.report;
    let usual_top = format.encoding().map_or(report.top, |_| usize::MAX);
    report.top = args.top.map_or(usual_top, |top| top as usize);
    let flags = &args.change;
    let change = KnownChange {
        migration: MigrationPatterns {
            old: flags.old.clone(),
            new: flags.new.clone(),
        },
        blocked: BlockSubjects {
            bots: flags.block.clone(),
            groups: flags.block_group.clone(),
            addresses: flags
                .block_address
                .iter()
                .copied()
                .map(canonical_network)
                .collect(),
        },
    };
    let comparison = pipeline::compare(&settings.logs, &settings.options, periods, &change)?;
    let page = output::layout_for(args.output.as_deref());
    destination.write(|out| {
        format
            .write(&comparison, out, page)
            .map_err(|cause| destination.failure(cause))
    })?;
    let findings = comparison.findings.iter().map(|it| &it.finding);
    Ok(exit_code(
        findings.filter(|it| it.state != Some(State::Resolved)),
        args.fail_on,
    ))
}
