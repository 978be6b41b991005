//! `botlog formats`: the known formats, or how a log is read.

use std::process::ExitCode;

use serde_json::json;

use super::args::{ReadArgs, TextOrJson};
use super::config::ConfigArgs;
use super::{USAGE_OR_INPUT_ERROR, output, source};
use crate::model::Result;
use crate::pipeline::{self, NamedInput};
use crate::render::formats as text;

#[derive(clap::Args)]
#[command(after_help = "Exits 2 if a named log cannot be read, or none can.

Examples:
  botlog formats
  botlog formats access.log
  botlog formats access.log --field bytes=8")]
pub(super) struct FormatsArgs {
    /// Log files, folders, archives, or - for standard input [default: list the known formats]
    #[arg(value_name = "LOG")]
    logs: Vec<std::path::PathBuf>,
    /// The form of the output
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    read: ReadArgs,
}

pub(super) fn run(args: &FormatsArgs) -> Result<ExitCode> {
    let config = args.config.load()?;
    let mut options = config.options();
    args.read.apply(&config, &mut options);
    let mut paths = source::expand_wildcards(&args.logs)?;
    paths.extend((paths.is_empty() && source::has_piped_input()).then(|| "-".into()));
    let inputs = paths.iter().cloned().map(NamedInput::Log);
    config.inputs(&options).with(inputs).check_stdout()?;
    let print = |json, text: String| match args.format {
        TextOrJson::Json => output::json_to_stdout(&json),
        TextOrJson::Text => output::to_stdout(|out| out.write_all(text.as_bytes())),
    };
    let page = output::terminal_layout();
    if paths.is_empty() {
        let formats = pipeline::known_formats();
        print(
            json!({"schema": 1, "formats": formats}),
            text::known_formats(&formats, page),
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let found = pipeline::describe_logs(&paths, &options)?;
    let has_failed = found
        .iter()
        .any(|(log, is_named)| *is_named && log.problem.is_some())
        || found.iter().all(|(log, _)| log.problem.is_some());
    let logs = Vec::from_iter(found.into_iter().map(|(log, _)| log));
    print(
        json!({"schema": 1, "logs": logs}),
        text::log_descriptions(&logs, page),
    )?;
    Ok(ExitCode::from(if has_failed {
        USAGE_OR_INPUT_ERROR
    } else {
        0
    }))
}
