//! `botlog who`: one address or network.

use std::process::ExitCode;

use ipnetwork::IpNetwork;

use super::args::TextOrJson;
use super::output;
use super::source::SourceArgs;
use crate::model::{Result, parse_address};
use crate::pipeline::{self, OwnServicePolicy, parse_network};
use crate::render::who;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  botlog who 203.0.113.9 access.log
  botlog who 203.0.113.0/24 /var/log/nginx --since 24h")]
pub(super) struct WhoArgs {
    /// The client's address, or a network
    #[arg(value_name = "ADDRESS|CIDR", value_parser = client)]
    client: IpNetwork,
    /// Rows in each list [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// Give rules even if one of the site's own services calls from there
    #[arg(long)]
    block_own: bool,
    /// The form of the output
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    source: SourceArgs,
}

/// An address may be pasted from a log, with its port or brackets.
pub(super) fn network(text: &str) -> Option<IpNetwork> {
    let address = parse_address(text.as_bytes()).map(IpNetwork::from);
    let network = address.or_else(|| parse_network(text))?;
    IpNetwork::new(network.network(), network.prefix()).ok()
}

fn client(text: &str) -> Result<IpNetwork, String> {
    network(text).ok_or_else(|| "give an IP address or a network first, and then the logs".into())
}

pub(super) fn run(args: &WhoArgs, hits_arguments: Vec<String>) -> Result<ExitCode> {
    let mut settings = args.source.settings()?;
    let report = &mut settings.options.report;
    report.top = args.top.map_or(report.top, |top| top as usize);
    settings.set_hits_arguments(hits_arguments);
    settings.inputs().check_stdout()?;
    let own_services = OwnServicePolicy::from_flag(args.block_own);
    let profile = pipeline::who(&settings.logs, &settings.options, args.client, own_services)?;
    match args.format {
        TextOrJson::Json => output::json_to_stdout(&profile),
        TextOrJson::Text => {
            let text = who::text(&profile, output::terminal_layout());
            output::to_stdout(|out| out.write_all(text.as_bytes()))
        }
    }?;
    Ok(ExitCode::SUCCESS)
}
