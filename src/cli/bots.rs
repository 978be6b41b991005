//! `botlog bots`: the catalogue, and names for user agents.

use std::io;
use std::process::ExitCode;

use serde_json::json;

use super::args::TextOrJson;
use super::config::ConfigArgs;
use super::output;
use crate::model::Result;
use crate::pipeline::{KnownBot, KnownBots, NamedInput};
use crate::render::{Cell, DisplayTable, TableColumn, TextLayout, text_table};
use crate::util::words::inert;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  botlog bots --format json
  botlog bots --identify < user-agents.txt")]
pub(super) struct BotsArgs {
    /// For each user agent on standard input, print the bot's name (- for a browser), its purpose,
    /// its operator and the user agent, separated by tabs
    #[arg(long)]
    identify: bool,
    /// The form of the output; with --identify, json is an object per line
    #[arg(long, default_value = "text")]
    format: TextOrJson,
    #[command(flatten)]
    config: ConfigArgs,
}

pub(super) fn run(args: &BotsArgs) -> Result<ExitCode> {
    let config = args.config.load()?;
    let options = config.options();
    let agents = args.identify.then_some(NamedInput::UserAgents);
    config.inputs(&options).with(agents).check_stdout()?;
    let known = options.bots;
    if args.identify {
        output::ignore_closed_pipe(identify(known, args.format))
    } else {
        list(known, args.format)
    }
    .map(|()| ExitCode::SUCCESS)
}

fn list(known: KnownBots, format: TextOrJson) -> Result<()> {
    let bots = known.list();
    if format == TextOrJson::Json {
        let entry = |KnownBot { bot, verification }: &KnownBot| json!({"name": bot.name, "operator": bot.operator, "purpose": bot.purpose, "robots": bot.robots, "verification": verification, "sample": bot.sample});
        return output::json_to_stdout(&bots.iter().map(entry).collect::<Vec<_>>());
    }
    let row = |KnownBot { bot, verification }: &KnownBot| {
        let method = verification.as_ref().map_or_else(Cell::none, Cell::text);
        vec![
            Cell::text(&bot.name),
            Cell::text(&bot.operator),
            Cell::text(bot.purpose.key()),
            method,
            Cell::text(bot.robots.join(" > ")),
        ]
    };
    let columns = ["Bot", "Operator", "Purpose", "Verification", "robots.txt"]
        .map(TableColumn::label)
        .into();
    let table = DisplayTable {
        columns,
        rows: bots.iter().map(row).collect(),
        footnote: None,
    };
    let page = TextLayout {
        width: usize::MAX,
        ..output::terminal_layout()
    };
    output::to_stdout(|out| out.write_all(text_table(&table, page, "").as_bytes()))
}

fn identify(known: KnownBots, format: TextOrJson) -> Result<()> {
    known.identify_lines(io::stdin(), "standard input", |agents| {
        output::stream_to_stdout(|out| {
            agents.iter().try_for_each(|(agent, bot)| {
                let agent = String::from_utf8_lossy(agent);
                if format == TextOrJson::Json {
                    let bot = bot.as_ref();
                    let (name, purpose) = (bot.map(|it| &it.name), bot.map(|it| it.purpose));
                    let operator = bot.map(|it| it.operator);
                    let row = json!({"bot": name, "purpose": purpose, "operator": operator, "user_agent": agent});
                    return writeln!(out, "{row}");
                }
                match bot {
                    Some(bot) => {
                        write!(out, "{}\t{}\t{}", bot.name, bot.purpose.key(), bot.operator)
                    }
                    None => write!(out, "-\t\t"),
                }?;
                writeln!(out, "\t{}", inert(&agent))
            })
        })
    })
}
