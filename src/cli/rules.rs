//! `botlog rules`: rules to paste, replayed on the log.

use std::process::ExitCode;

use serde::Serialize;

use super::args::TextOrJson;
use super::output;
use super::site::SiteArgs;
use super::source::SourceArgs;
use crate::model::Result;
use crate::pipeline::{self, NamedInput, OwnServicePolicy, RulePlan, RuleTarget, RulesTask};

#[derive(clap::Args)]
#[command(
    override_usage = "botlog rules LOG... --for TARGET [OPTIONS]\n       botlog rules LOG... --try FILE [OPTIONS]"
)]
#[command(
    after_help = "Nothing is applied: read the comments, then paste or include the output.

Examples:
  botlog rules access.log --for robots --sitemap sitemap.xml
  botlog rules access.log --for nginx --block ai-training
  botlog rules access.log --try draft-robots.txt"
)]
#[command(group = clap::ArgGroup::new("task").args(["target", "draft"]).required(true))]
pub(super) struct RulesArgs {
    /// The program to write rules for
    #[arg(long = "for", value_name = "TARGET")]
    target: Option<RuleTarget>,
    /// Also keep these bots off the whole site, such as ai-training or Bytespider
    #[arg(
        long,
        value_name = "PURPOSE|BOT",
        value_delimiter = ',',
        conflicts_with = "draft"
    )]
    block: Vec<String>,
    /// Do not spare the site's own services, such as its app, cron jobs and monitors
    #[arg(long, conflicts_with = "draft")]
    block_own: bool,
    /// Replay a draft robots.txt of your own
    #[arg(long = "try", value_name = "FILE")]
    draft: Option<String>,
    /// The form of the output
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    site: SiteArgs,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Serialize)]
struct RulesJson<'a> {
    schema: u32,
    #[serde(flatten)]
    plan: &'a RulePlan,
    file: String,
}

pub(super) fn run(args: &RulesArgs) -> Result<ExitCode> {
    let mut settings = args.source.settings()?;
    args.site.apply(&mut settings);
    let draft = args.draft.clone().map(NamedInput::Robots);
    let target = args.target.unwrap_or(RuleTarget::Robots);
    let is_text = args.format == TextOrJson::Text;
    (settings.inputs())
        .writing_robots_lines(is_text && target == RuleTarget::Robots && draft.is_none())
        .with(draft)
        .check_stdout()?;
    let task = match &args.draft {
        Some(file) => RulesTask::TryDraft(file),
        None => RulesTask::Propose {
            target,
            blocked: &args.block,
            own_services: OwnServicePolicy::from_flag(args.block_own),
        },
    };
    let plan = pipeline::rules(&settings.logs, &settings.options, task)?;
    match args.format {
        TextOrJson::Text => output::to_stdout(|out| write!(out, "{plan}")),
        TextOrJson::Json => output::json_to_stdout(&RulesJson {
            schema: 1,
            plan: &plan,
            file: plan.to_string(),
        }),
    }?;
    Ok(ExitCode::SUCCESS)
}
