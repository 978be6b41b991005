//! `botlog verify`: claims and their evidence.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use chrono::{NaiveDate, Utc};

use super::destination::Destination;
use super::export::TableFormat;
use super::overwrite::ProtectedInputs;
use super::source::{SourceArgs, has_piped_input};
use super::{USAGE_OR_INPUT_ERROR, output, print_error, print_message};
use crate::model::{Error, Result, Verdict, parse_address};
use crate::pipeline::{self, AddressList, AddressVerdict, ClaimedBot, NamedInput};
use crate::render::export::RowWriter;
use crate::render::verdicts::{CheckedAddress, VerdictRow};
use crate::util::words::count;

/// A shorter list is checked before anyone wonders what is happening.
const LONG_LIST: usize = 500;

#[derive(clap::Args)]
#[command(override_usage = "botlog verify ADDRESS --as BOT [OPTIONS]
       botlog verify - --as BOT [OPTIONS] < ADDRESSES
       botlog verify LOG... [OPTIONS]")]
#[command(
    after_help = "With one address, exits 0 if it is verified, 1 if spoofed or suspect, and 3 otherwise.

Examples:
  botlog verify 66.249.66.1 --as Googlebot
  botlog verify - --as Googlebot < addresses.txt
  botlog verify access.log --verdict spoofed"
)]
pub(super) struct VerifyArgs {
    /// The bot that the addresses claim to be: its name or its user agent
    #[arg(long = "as", value_name = "BOT")]
    claimed: Option<String>,
    /// The day of the request [default: today]
    #[arg(long, value_name = "DATE", requires = "claimed")]
    on: Option<NaiveDate>,
    /// List only addresses with these verdicts
    #[arg(long, value_delimiter = ',')]
    verdict: Vec<Verdict>,
    /// The form of the output [default: text, or what -o's extension says]
    #[arg(long)]
    format: Option<TableFormat>,
    /// Write to this file, not standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
}

pub(super) fn run(args: &VerifyArgs) -> Result<ExitCode> {
    let logs = args.source.input.logs.as_slice();
    let address = match logs {
        [only] => parse_address(only.as_os_str().as_encoded_bytes())
            .filter(|_| args.claimed.is_some() || !only.exists()),
        _ => None,
    };
    match (address, &args.claimed) {
        (Some(address), Some(claimed)) => one_claim(args, address, claimed),
        (Some(address), None) => Err(Error::usage(format!(
            "say which bot {address} claims to be, as in --as Googlebot"
        ))),
        (None, Some(claimed)) if logs == [Path::new("-")] => listed_claims(args, claimed),
        (None, Some(claimed)) if logs.is_empty() && has_piped_input() => {
            listed_claims(args, claimed)
        }
        (None, Some(_)) if logs.is_empty() => Err(Error::usage(
            "no address given; name one, or pipe in a list of them",
        )),
        (None, Some(_)) => {
            let given = Vec::from_iter(logs.iter().map(|log| log.display().to_string()));
            Err(Error::usage(format!(
                "--as needs one IP address, or - for a list on standard input, not '{}'; to pick a bot in a log, use --bot",
                given.join(" ")
            )))
        }
        (None, None) => every_claim(args),
    }
}

impl VerifyArgs {
    fn day(&self) -> NaiveDate {
        self.on.unwrap_or_else(|| Utc::now().date_naive())
    }

    fn lists(&self, verdict: Verdict) -> bool {
        self.verdict.is_empty() || self.verdict.contains(&verdict)
    }

    fn open_output(&self, inputs: &ProtectedInputs<'_>) -> Result<VerdictOutput> {
        let (destination, format) = TableFormat::open(self.output.as_deref(), self.format, inputs)?;
        Ok(VerdictOutput {
            destination,
            format,
        })
    }
}

fn one_claim(args: &VerifyArgs, address: IpAddr, claimed: &str) -> Result<ExitCode> {
    if !args.verdict.is_empty() {
        return Err(Error::usage(
            "--verdict selects from a log or a list; for one address, the exit code tells",
        ));
    }
    let settings = args.source.settings()?;
    // The address stands where a log would, and is no file.
    let target = args.open_output(&settings.config.inputs(&settings.options))?;
    let checked = pipeline::verify(address, claimed, args.day(), &settings.options)?;
    checked.notes.iter().for_each(|note| print_message(note));
    let row = checked_row(address, &checked, None);
    match target.format {
        TableFormat::Text => target.write(|out| writeln!(out, "{}", row.sentence())),
        TableFormat::Json => target.write(|out| output::write_json(out, &row)),
        _ => target.write_rows(&[row]),
    }?;
    Ok(ExitCode::from(match checked.verdict {
        Verdict::Verified => 0,
        Verdict::Spoofed | Verdict::Suspect => 1,
        _ => 3,
    }))
}

fn listed_claims(args: &VerifyArgs, claimed: &str) -> Result<ExitCode> {
    let settings = args.source.settings()?;
    let inputs = settings.config.inputs(&settings.options);
    let target = args.open_output(&inputs.with([NamedInput::Addresses]))?;
    let bot = ClaimedBot::find(claimed, &settings.options)?;

    let list = AddressList::from_stdin()?;
    list.complaints.iter().for_each(print_error);
    if list.unreadable > list.complaints.len() as u64 {
        let lines = count(list.unreadable, "line");
        print_error(&format!("in all, {lines} could not be read"));
    }
    match list.addresses.len() {
        0 => print_message("standard input has no address"),
        length @ LONG_LIST.. if io::stderr().is_terminal() => {
            print_message(&format!("checking {}", count(length as u64, "address")));
        }
        _ => {}
    }
    let addresses = list.addresses.iter().map(|(_, address)| *address);
    let checked = bot.verify_all(addresses, args.day(), &settings.options)?;
    checked.notes.iter().for_each(|note| print_message(note));

    let rows = (list.addresses.iter())
        .map(|&(line, address)| checked_row(address, &checked.verdicts[&address], Some(line)));
    target.write_rows(&Vec::from_iter(rows.filter(|row| args.lists(row.verdict))))?;
    Ok(match list.unreadable {
        0 => ExitCode::SUCCESS,
        _ => ExitCode::from(USAGE_OR_INPUT_ERROR),
    })
}

fn checked_row(address: IpAddr, checked: &AddressVerdict, line: Option<u64>) -> CheckedAddress<'_> {
    CheckedAddress {
        address,
        bot: &checked.bot,
        verdict: checked.verdict,
        reason: &checked.reason,
        owner: checked.owner.as_ref(),
        line,
    }
}

fn every_claim(args: &VerifyArgs) -> Result<ExitCode> {
    let settings = args.source.settings()?;
    let target = args.open_output(&settings.inputs())?;
    let mut claimants = pipeline::claimants(&settings.logs, &settings.options)?.rows;
    claimants.retain(|it| args.lists(it.verdict));
    if claimants.is_empty() && target.format == TableFormat::Text {
        print_message("no such request claims to come from a bot that can be verified");
    }
    target.write_rows(&claimants).map(|()| ExitCode::SUCCESS)
}

struct VerdictOutput {
    destination: Destination,
    format: TableFormat,
}

impl VerdictOutput {
    fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.destination.write(|out| {
            let mut out = BufWriter::new(out);
            let written = write(&mut out).and_then(|()| out.flush());
            written.map_err(|cause| self.destination.failure(cause))
        })
    }

    fn write_rows<R: VerdictRow>(&self, rows: &[R]) -> Result<()> {
        self.write(|out| match self.format.encoding() {
            Some(encoding) => {
                let mut sheet = RowWriter::new(out, encoding, R::COLUMNS)?;
                rows.iter().try_for_each(|row| sheet.write(&row.export()))?;
                sheet.finish()
            }
            None if self.format == TableFormat::Json => output::write_json(out, &rows),
            None => R::write_lines(rows, out),
        })
    }
}
