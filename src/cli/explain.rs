//! `botlog explain`: what a kind of finding means.

use std::process::ExitCode;

use clap::ValueEnum;

use super::output;
use crate::model::Result;
use crate::pipeline::{finding_kind, finding_kinds};
use crate::render::kinds;

#[derive(Clone, Copy, ValueEnum)]
enum ExplainFormat {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  botlog explain
  botlog explain trap.facets")]
pub(super) struct ExplainArgs {
    /// A kind such as errors.broken, or a finding's id [default: list them all]
    kind: Option<String>,
    /// The form of the output
    #[arg(long, default_value = "text")]
    format: ExplainFormat,
}

pub(super) fn run(args: &ExplainArgs) -> Result<ExitCode> {
    let one = args.kind.as_deref().map(finding_kind).transpose()?;
    let all = one.map_or_else(|| finding_kinds().collect(), |kind| vec![kind]);
    let print = |text: String| output::to_stdout(|out| out.write_all(text.as_bytes()));
    match (args.format, one) {
        (ExplainFormat::Text, Some(kind)) => print(kinds::entry(kind, output::terminal_layout())),
        (ExplainFormat::Text, None) => print(kinds::list(&all, output::terminal_layout())),
        (ExplainFormat::Json, Some(kind)) => output::json_to_stdout(kind),
        (ExplainFormat::Json, None) => output::json_to_stdout(&all),
        (ExplainFormat::Markdown, _) => print(kinds::markdown(&all)),
    }?;
    Ok(ExitCode::SUCCESS)
}
