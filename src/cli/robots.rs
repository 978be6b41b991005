//! `botlog robots`: whether a bot may fetch some URLs.

use std::process::ExitCode;

use serde_json::json;

use super::args::TextOrJson;
use super::output;
use crate::model::Result;
use crate::pipeline::{self, NamedInput};
use crate::util::words::inert;

#[derive(clap::Args)]
#[command(after_help = "Exits 1 if any URL is disallowed.

Examples:
  botlog robots robots.txt --as GPTBot / '/shop?color=red'")]
pub(super) struct RobotsArgs {
    /// A robots.txt, as a path or a URL
    file: String,
    /// A bot's name, its user agent, or any robots.txt token
    #[arg(long = "as", value_name = "BOT")]
    bot: String,
    /// Whole URLs, or paths such as /shop?page=2
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,
    /// The form of the output
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    config: super::config::ConfigArgs,
}

pub(super) fn run(args: &RobotsArgs) -> Result<ExitCode> {
    let config = args.config.load()?;
    let options = config.options();
    let file = NamedInput::Robots(args.file.clone());
    config.inputs(&options).with([file]).check_stdout()?;
    let decisions = pipeline::check_robots(&args.file, &args.bot, &args.urls, &options)?;
    let mut rows = decisions.iter().zip(&args.urls);
    match args.format {
        TextOrJson::Json => {
            output::json_to_stdout(&Vec::from_iter(rows.map(
                |(it, url)| json!({"url": url, "allowed": it.is_allowed, "reason": it.reason}),
            )))
        }
        TextOrJson::Text => output::to_stdout(|out| {
            rows.try_for_each(|(it, url)| {
                let word = if it.is_allowed {
                    "allowed"
                } else {
                    "disallowed"
                };
                writeln!(out, "{word}\t{}\t{}", inert(url), inert(&it.reason))
            })
        }),
    }?;
    let any_disallowed = decisions.iter().any(|it| !it.is_allowed);
    Ok(ExitCode::from(u8::from(any_disallowed)))
}
