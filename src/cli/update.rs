//! `botlog update`: download the operators' IP lists.

use std::process::ExitCode;

use serde_json::json;

use super::args::{TextOrJson, VerificationArgs};
use super::config::ConfigArgs;
use super::console::{is_quiet, print_always};
use super::output;
use crate::model::Result;
use crate::pipeline;
use crate::util::words::number;

#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 if any list could not be updated. Its earlier copies stay in use.

Examples:
  botlog update --cache-dir /var/cache/botlog"
)]
pub(super) struct UpdateArgs {
    /// The form of the output
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    verify: VerificationArgs,
}

pub(super) fn run(args: &UpdateArgs) -> Result<ExitCode> {
    let config = args.config.load()?;
    let mut options = config.options();
    options.verify = args.verify.settings(&config);
    config.inputs(&options).check_stdout()?;
    let updates = pipeline::update_lists(&options.verify)?;
    for update in &updates {
        let (list, url) = (&update.list, &update.url);
        match &update.result {
            Ok(_) if is_quiet() || args.format == TextOrJson::Json => {}
            Ok(prefixes) => {
                let prefixes = number(*prefixes as u64);
                output::to_stdout(|out| writeln!(out, "{list}: {prefixes} prefixes from {url}"))?;
            }
            Err(why) => print_always(&format!("{list} was not updated: {why}")),
        }
    }
    if args.format == TextOrJson::Json {
        let rows = updates.iter().map(|it| {
            let (prefixes, error) = (it.result.as_ref().ok(), it.result.as_ref().err());
            json!({"list": it.list, "url": it.url, "prefixes": prefixes, "error": error})
        });
        output::json_to_stdout(&Vec::from_iter(rows))?;
    }
    Ok(ExitCode::from(u8::from(
        updates.iter().any(|update| update.result.is_err()),
    )))
}
