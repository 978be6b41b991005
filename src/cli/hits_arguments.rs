//! Repeats a run's flags in the `botlog hits` command that a finding suggests.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args as _};

use super::site::{PageListArgs, SiteArgs};
use super::source::SourceArgs;

/// Returns the words after `botlog hits` that make it read and judge the same requests as this run did.
pub(super) fn of_run(matches: &ArgMatches, with_logs: bool) -> Vec<String> {
    let shared = SiteArgs::augment_args(SourceArgs::augment_args(clap::Command::new("hits")));
    let shared = PageListArgs::augment_args(shared);
    let mut words = Vec::new();
    for arg in shared.get_arguments() {
        let id = arg.get_id().as_str();
        if matches.try_contains_id(id).is_err()
            || matches.value_source(id) != Some(ValueSource::CommandLine)
        {
            continue;
        }
        let mut values: Vec<_> = matches
            .get_raw(id)
            .into_iter()
            .flatten()
            .map(|value| value.to_string_lossy().into_owned())
            .collect();
        // `hits --url` looks for a finding in all URLs, and then selects among its requests.
        match arg
            .get_long()
            .map(|flag| if flag == "url" { "report-url" } else { flag })
        {
            None if !with_logs => {}
            None => {
                values.sort();
                words.extend(values.into_iter().map(|log| {
                    if log.starts_with('-') && log != "-" {
                        format!("./{log}")
                    } else {
                        log
                    }
                }));
            }
            Some(flag) if arg.get_action().takes_values() => words.extend(
                values
                    .into_iter()
                    .flat_map(|value| [format!("--{flag}"), value]),
            ),
            Some(flag) => words.push(format!("--{flag}")),
        }
    }
    words
}
