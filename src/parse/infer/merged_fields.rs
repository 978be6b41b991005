//! Makes one field of several that are the words of one value.

use std::cmp::Reverse;
use std::ops::Range;

use bstr::ByteSlice;

use super::look::{Look, is_product, may_end_agent};
use super::sample::SampleField;
use super::text::{TRIAL_LINES, spread};
use super::text_layout::{TextLayout, exact_parsers, with_roles};
use crate::model::Field;
use crate::parse::role::FieldRole;
use crate::parse::template::{FieldContent, Template};
use crate::parse::template_parser::{Matching, TemplateParser};
use crate::parse::values::present;

/// How many fields may be found to hold spaces. Each makes parsing slower, and less certain.
const MAX_LOOSENED: usize = 3;

/// Gives an unquoted user agent the ignored fields after it that often hold its last words. The line
/// that was split may have had an odd one, which was taken to end too soon.
pub(super) fn with_whole_agent(mut template: Template, layout: &TextLayout) -> Template {
    let (fields, bound) = (&layout.fields, &layout.template.fields);
    let Some(agent) = bound
        .iter()
        .position(|it| it.role() == Some(FieldRole::Agent) && !it.quoted)
    else {
        return template;
    };
    let is_word = |at: &usize| {
        bound[at - 1].separator == " "
            && bound[*at].content == FieldContent::Anything
            && !bound[*at].quoted
    };
    // A server's own name and version is the same on every line.
    let ends_agent = |at: &usize| match fields[*at].distinct() {
        1 => fields[agent].distinct() == 1 && fields[*at].has_share(1.0, is_apps_setting),
        _ => fields[*at].has_share(0.3, may_end_agent),
    };
    if let Some(last) = (agent + 1..bound.len())
        .take_while(is_word)
        .filter(ends_agent)
        .last()
    {
        template.fields[agent].separator = template.fields[last].separator.clone();
        template.fields.drain(agent + 1..=last);
    }
    template
}

/// Apps end their user agents in words such as `Theme/light`, which have no version.
fn is_apps_setting(word: &[u8]) -> bool {
    let is_name = matches!(
        word,
        [b'A'..=b'Z', b'a'..=b'z', ..] | [b'[', b'A'..=b'Z', ..]
    );
    is_name && word.contains(&b'/') && !is_product(word)
}

/// Lets ignored fields hold spaces where that makes more lines fit, as for a town's name.
pub(super) fn loosened(mut template: Template, lines: &[&[u8]]) -> Template {
    let trial = spread(lines, TRIAL_LINES);
    for _ in 0..MAX_LOOSENED {
        let layout = with_roles(template.clone(), &trial, &[]);
        let (fields, bound) = (&layout.fields, &layout.template);
        let exact = exact_parsers(bound);
        let misfits = lines
            .iter()
            .filter(|line| exact.iter().all(|it| it.split(line).is_none()));
        let misfits = Vec::from_iter(misfits.copied().take(TRIAL_LINES));
        let is_word = |at: usize| {
            let is_ignored =
                bound.fields[at].content == FieldContent::Anything && !bound.fields[at].quoted;
            is_ignored && fields[at].share(|look| look != Look::Other) < 0.5
        };
        // The line that was split may have had several of the words.
        let is_run = |run: &Range<usize>| {
            run.end <= fields.len()
                && run.clone().all(is_word)
                && (run.start..run.end - 1).all(|at| bound.fields[at].separator == " ")
        };
        let runs = (0..fields.len()).flat_map(|at| (1..=3).map(move |words| at..at + words));
        let gains = runs.filter(|run| !misfits.is_empty() && is_run(run));
        let gains = gains.map(|run| (gain_of_merging(&layout, run.clone(), &misfits), run));
        match gains.min_by_key(|(gain, _)| Reverse(*gain)) {
            Some((1.., run)) => template = merged(&template, run),
            _ => break,
        }
    }
    template
}

/// Counts the `misfits` that fit once a run of fields is one. A line that has further fields at its end may
/// fit too, but by swallowing a number, a dash or a quote, or by moving a dash into a value's place.
fn gain_of_merging(layout: &TextLayout, run: Range<usize>, misfits: &[&[u8]]) -> usize {
    let parser = TemplateParser::new(&merged(&layout.template, run.clone()), &[], Matching::Picky);
    let is_word = |it: &[u8]| !matches!(it, [b'0'..=b'9' | b'-' | b'"', ..]);
    let is_lost = |(field, value): (&SampleField, &Field<'_>)| {
        field.binding.is_some() && field.is_always_present() && present(value).is_empty()
    };
    let is_gain = |values: &Vec<Field<'_>>| {
        let mut later = layout.fields[run.end..]
            .iter()
            .zip(&values[run.start + 1..]);
        values[run.start].split_str(" ").skip(1).all(is_word) && !later.any(is_lost)
    };
    let rows = misfits.iter().filter_map(|line| parser.split(line));
    rows.filter(is_gain).count()
}

/// Returns a template in which a run of fields is one that may hold spaces.
fn merged(template: &Template, run: Range<usize>) -> Template {
    let mut merged = template.clone();
    merged.fields.drain(run.start..run.end - 1);
    merged.fields[run.start].content = FieldContent::Text;
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_agent_gets_its_last_words_back_but_not_the_servers_name() {
        let lines = [
            "Mozilla/5.0 (iPhone) Mobile/15E148 Shop/light [FBAN/FBIOS]",
            "Mozilla/5.0 (X11) AppleWebKit/537.36 Chrome/120.0 Safari/537.36",
            "Mozilla/5.0 (X11) AppleWebKit/537.36 Chrome/121.0 GPTBot/1.2",
        ]
        .map(|agent| format!("2026-03-02T10:00:00Z 192.0.2.1 /a 200 {agent} nginx/1.25 HIT"));
        let pattern = "{other-time} {} {path} {number} {agent} {} {} {} {}";
        let template: Template = pattern.parse().unwrap();
        let layout = with_roles(
            template.clone(),
            &lines.each_ref().map(String::as_bytes),
            &[],
        );
        assert_eq!(
            with_whole_agent(template, &layout).to_string(),
            "{other-time} {} {path} {number} {agent} {} {}"
        );
    }
}
