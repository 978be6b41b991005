//! `botlog rules`: rules to paste, replayed on the log.

use std::path::PathBuf;
use std::process::ExitCode;

use ipnetwork::IpNetwork;
use serde::Serialize;

use super::args::TextOrJson;
use super::destination::Destination;
use super::progress::StderrObserver;
use super::site::SiteArgs;
use super::source::SourceArgs;
use super::{console, output, who};
use crate::model::{Error, Result};
use crate::pipeline::{
    self, NamedInput, Observer, OwnServicePolicy, RulePlan, RuleRequest, RuleTarget, RulesTask,
};

#[derive(clap::Args)]
#[command(
    override_usage = "botlog rules LOG... --for TARGET [OPTIONS]\n       botlog rules LOG... --try FILE [OPTIONS]"
)]
#[command(
    after_help = "Nothing is applied: read the comments, then paste or include the output.

Examples:
  botlog rules access.log --for robots --sitemap sitemap.xml
  botlog rules access.log --for nginx --block ai-training
  botlog rules access.log --for nginx --limit GPTBot --http-file http.conf
  botlog rules access.log --for cloudflare --only-named --block-group swarm
  botlog rules access.log --for fail2ban --block-address 203.0.113.9
  botlog rules access.log --try draft-robots.txt"
)]
#[command(group = clap::ArgGroup::new("task").args(["target", "draft"]).required(true))]
#[command(mut_arg("url", |arg| arg.hide(true)))]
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
    /// Answer 429 to these when they go too fast, at a rate taken from the log
    #[arg(
        long,
        value_name = "BOT|PURPOSE|GROUP",
        value_delimiter = ',',
        conflicts_with = "draft"
    )]
    limit: Vec<String>,
    /// The rate of each limit instead, such as 30/m or 2/s
    #[arg(long, value_parser = per_minute, requires = "limit")]
    rate: Option<u32>,
    /// Block these addresses or networks, unless that is unsafe
    #[arg(long, value_name = "ADDRESS|CIDR", value_delimiter = ',', value_parser = network, conflicts_with = "draft")]
    block_address: Vec<IpNetwork>,
    /// Block these groups of automated clients, by id (swarm:chrome-65) or kind (scanner)
    #[arg(
        long,
        value_name = "ID",
        value_delimiter = ',',
        conflicts_with = "draft"
    )]
    block_group: Vec<String>,
    /// Leave out the rules for the log's traps and impostors
    #[arg(long, conflicts_with = "draft")]
    only_named: bool,
    /// Do not spare the site's own services, such as its app, cron jobs and monitors
    #[arg(long, conflicts_with = "draft")]
    block_own: bool,
    /// Replay a draft robots.txt of your own
    #[arg(long = "try", value_name = "FILE")]
    draft: Option<String>,
    /// With --for nginx, write the lines for the http block to this file
    #[arg(long, value_name = "FILE", conflicts_with = "jail_file")]
    http_file: Option<PathBuf>,
    /// With --for fail2ban, write the jail to this file
    #[arg(long, value_name = "FILE")]
    jail_file: Option<PathBuf>,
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
    http: Option<&'a str>,
    jail: Option<&'a str>,
}

fn network(text: &str) -> Result<IpNetwork, &'static str> {
    who::network(text.trim()).ok_or("give an IP address, or a network such as 203.0.113.0/24")
}

fn per_minute(text: &str) -> Result<u32, &'static str> {
    const MOST: u32 = 6_000_000;
    let rate = text.split_once('/').and_then(|(requests, unit)| {
        let requests: u32 = requests
            .strip_suffix('r')
            .unwrap_or(requests)
            .parse()
            .ok()?;
        match unit {
            "s" => requests.checked_mul(60),
            "m" | "min" => Some(requests),
            _ => None,
        }
    });
    rate.filter(|rate| (1..=MOST).contains(rate))
        .ok_or("give requests a minute or a second, from 1/m to 100000/s")
}

impl RulesArgs {
    /// Opens the file for the lines that do not go with the rules, if one is named.
    fn setup_file(&self) -> Result<Option<Destination>> {
        match (&self.http_file, &self.jail_file, self.target) {
            (None, None, _) => Ok(None),
            (Some(path), _, Some(RuleTarget::Nginx))
            | (_, Some(path), Some(RuleTarget::Fail2ban)) => Destination::open(path).map(Some),
            (Some(_), ..) => Err(Error::usage("--http-file goes with --for nginx")),
            (None, ..) => Err(Error::usage("--jail-file goes with --for fail2ban")),
        }
    }
}

pub(super) fn run(args: &RulesArgs) -> Result<ExitCode> {
    let mut settings = args.source.settings()?;
    args.site.apply(&mut settings);
    let draft = args.draft.clone().map(NamedInput::Robots);
    let target = args.target.unwrap_or(RuleTarget::Robots);
    let is_text = args.format == TextOrJson::Text;
    let setup_file = args.setup_file()?;
    (settings.inputs())
        .writing_robots_lines(is_text && target == RuleTarget::Robots && draft.is_none())
        .with(draft)
        .check([&Destination::STDOUT].into_iter().chain(&setup_file))?;
    let request = RuleRequest {
        blocks: args.block.clone(),
        limits: args.limit.clone(),
        rate: args.rate,
        addresses: args.block_address.clone(),
        groups: args.block_group.clone(),
        own_services: OwnServicePolicy::from_flag(args.block_own),
        only_named: args.only_named,
        ..RuleRequest::new(target)
    };
    let task = match &args.draft {
        Some(file) => RulesTask::TryDraft(file),
        None => RulesTask::Propose(&request),
    };
    let mut plan = pipeline::rules(&settings.logs, &settings.options, task)?;
    // It is written even if empty, since the zones of an earlier run would no longer load.
    if let Some(file) = &setup_file {
        let text = plan.setup().unwrap_or_default().as_bytes();
        file.write(|out| out.write_all(text).map_err(|cause| file.failure(cause)))?;
        plan.mark_setup_written();
    }
    // The exit code is 0 and the output may go to a file, so nothing else would tell the user.
    (plan.unmet().iter()).for_each(|why| console::print_always(why));
    match args.format {
        TextOrJson::Text => {
            (plan.remarks().iter()).for_each(|remark| StderrObserver.note(remark));
            output::to_stdout(|out| out.write_all(plan.file().as_bytes()))
        }
        TextOrJson::Json => output::json_to_stdout(&RulesJson {
            schema: 1,
            plan: &plan,
            file: plan.file(),
            http: plan.setup().filter(|_| target == RuleTarget::Nginx),
            jail: plan.setup().filter(|_| target == RuleTarget::Fail2ban),
        }),
    }?;
    Ok(ExitCode::SUCCESS)
}
