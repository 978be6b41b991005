//! What clap's derived grammar cannot say: `--json`, flags before a command's name, and telling a
//! command from a log.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, ColorChoice, Command, CommandFactory, ValueEnum};

use super::{Cli, NEWER_COMMANDS, console};
use crate::model::{Error, Result};

const COLOUR_FLAGS: [&str; 2] = ["--color", "--colour"];
/// What people type who expect the report to have a command of its own.
const REPORT_WORDS: [&str; 3] = ["report", "analyse", "analyze"];

/// What people type who know what they want, and the command that does it.
const OTHER_WORDS: [(&str, &str); 6] = [
    ("tail", "watch"),
    ("follow", "watch"),
    ("live", "watch"),
    ("block", "rules"),
    ("ban", "rules"),
    ("limit", "rules"),
];

/// The whole grammar, as the help, the man pages and the completions show it.
pub(super) fn command() -> Command {
    with_json_flag(Cli::command()).mut_subcommands(with_json_flag)
}

/// Gives a command that has `--format` a short way to say its JSON form.
fn with_json_flag(command: Command) -> Command {
    let format = command.get_arguments().find(|arg| arg.get_id() == "format");
    let formats = format.map(Arg::get_possible_values).unwrap_or_default();
    let mut names = ["json", "jsonl"].into_iter();
    let Some(name) = names.find(|name| formats.iter().any(|it| it.get_name() == *name)) else {
        return command;
    };
    let json = Arg::new("json")
        .long("json")
        .action(ArgAction::SetTrue)
        .overrides_with("json")
        .conflicts_with("format")
        .help(format!("The same as --format {name}"))
        .help_heading("Display");
    // Unlike `mut_arg`, this keeps the flags in their order.
    command
        .arg(json)
        .mut_args(|arg| match arg.get_id().as_str() {
            "format" => arg.default_value_if("json", "true", name),
            _ => arg,
        })
}

/// Parses a command line, with the program's name first. clap's own errors end the process.
pub(super) fn parse(mut words: Vec<OsString>) -> Result<ArgMatches> {
    // The help and clap's errors are printed before there are any matches.
    console::set_colour(colour_choice(&words).unwrap_or_default());
    let mut grammar = command();
    let at = after_shared_flags(&words);
    let Some(first) = words.get(at).and_then(|word| word.to_str()) else {
        return Ok(grammar.get_matches_from(words));
    };
    let is_file = Path::new(first).exists();
    if is_file && NEWER_COMMANDS.contains(&first) {
        // clap cannot remove a command, so it gets a name that nobody types.
        grammar = grammar.mut_subcommand(first, |command| command.name("\0").hide(true));
    } else if first == "help" {
        words.drain(1..at);
    } else if grammar.find_subcommand(first).is_some() {
        // After any flag, clap would take the name for a log.
        words[1..=at].rotate_right(1);
    } else if !is_file {
        refuse_mistyped_command(first, &grammar)?;
    }
    Ok(grammar.get_matches_from(words))
}

/// Returns the place of the first argument that is no flag which every command takes.
fn after_shared_flags(words: &[OsString]) -> usize {
    let mut at = 1;
    while let Some(word) = words.get(at).and_then(|word| word.to_str()) {
        at += match word.split_once('=') {
            Some((flag, _)) if COLOUR_FLAGS.contains(&flag) => 1,
            _ if COLOUR_FLAGS.contains(&word) => 2,
            _ if matches!(word, "-q" | "--quiet" | "--json") => 1,
            _ => break,
        };
    }
    at
}

fn colour_choice(words: &[OsString]) -> Option<ColorChoice> {
    let words = words.iter().filter_map(|word| word.to_str());
    let parts = Vec::from_iter(words.flat_map(|word| word.splitn(2, '=')));
    let [_, value] = (parts.array_windows()).rfind(|[flag, _]| COLOUR_FLAGS.contains(flag))?;
    ColorChoice::from_str(value, false).ok()
}

fn refuse_mistyped_command(word: &str, grammar: &Command) -> Result<()> {
    let typed = word.to_lowercase();
    if !typed.chars().all(char::is_alphanumeric) {
        return Ok(());
    }
    let names = grammar.get_subcommands().map(Command::get_name);
    let meant = OTHER_WORDS
        .into_iter()
        .find_map(|(word, name)| (word == typed).then_some(name));
    let advice = match meant
        .or_else(|| nearest(&typed, names.chain(["help", "version"]).chain(REPORT_WORDS)))
    {
        None => return Ok(()),
        Some("version") => "did you mean `botlog --version`?".into(),
        Some(name) if REPORT_WORDS.contains(&name) => "for the report, run `botlog LOG`".into(),
        Some(name) => format!("did you mean `botlog {name}`?"),
    };
    Err(Error::usage(format!(
        "'{word}' is neither a command nor a file; {advice}"
    )))
}

/// Returns the name that `typed` starts, or misses by at most one slip in three letters.
fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let with_slips = names.map(|name| (strsim::osa_distance(typed, name), name));
    let is_near = |(slips, name): &(usize, &str)| {
        3 * slips <= name.len() || (typed.len() >= 3 && name.starts_with(typed))
    };
    let nearest = with_slips.filter(is_near).min_by_key(|(slips, _)| *slips);
    nearest.map(|(_, name)| name)
}

/// Refuses a command's name that was taken for the first log, because other flags came before it.
pub(super) fn refuse_late_command(first_log: &Path) -> Result<()> {
    match command().find_subcommand(first_log) {
        Some(late) if !first_log.exists() => Err(Error::usage(format!(
            "put the command before its flags, as in `botlog {} ...`",
            late.get_name()
        ))),
        _ => Ok(()),
    }
}
