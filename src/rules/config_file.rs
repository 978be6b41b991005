//! Writes rules as a configuration file, with their notes and replay results in `#` comments.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt::{self, Write};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::effect::RuleEffect;
use super::{ProposedRule, RuleAction, RuleKind, RulePlan, RuleTarget};
use crate::util::words::{count, inert, list, number, size};

const WIDTH: usize = 98;
/// Apache joins lines at a final backslash, and Caddy expands `{$NAME}` even in a comment.
const UNSAFE_IN_COMMENT: &AsciiSet = &CONTROLS.add(b'\\').add(b'{').add(b'}');

impl RulePlan {
    /// What the target is to read. That is the `Display` form, except for a bare list.
    pub fn file(&self) -> String {
        if self.target != RuleTarget::List {
            return self.to_string();
        }
        let mut listed = HashSet::new();
        let active = self.rules.iter().filter(|rule| rule.withheld.is_none());
        let lines = active.flat_map(|rule| rule.text.split_inclusive('\n'));
        lines.filter(|line| listed.insert(*line)).collect()
    }

    /// The notes and the replays that [`Self::file`] has no place for, without [`Self::unmet`].
    pub fn remarks(&self) -> Vec<String> {
        if self.target != RuleTarget::List {
            return Vec::new();
        }
        let (active, withheld) = self.active_and_withheld();
        let rules = (active.into_iter().chain(withheld)).flat_map(ProposedRule::remarks);
        let notes = self.notes.iter().filter(|it| !self.declined.contains(it));
        let remarks = notes.cloned().chain(rules);
        let empty = self
            .rules
            .is_empty()
            .then(|| "There is no address to list.".into());
        remarks
            .chain(empty)
            .map(|it| inert(&it).into_owned())
            .collect()
    }

    /// Says of each bot, address, group or limit that was named and has no usable rule, why not.
    pub fn unmet(&self) -> Vec<String> {
        let (active, withheld) = self.active_and_withheld();
        let is_unmet = |rule: &&ProposedRule| match rule.kind {
            RuleKind::Group => {
                !(active.iter()).any(|it| it.kind == rule.kind && it.group == rule.group)
            }
            kind => matches!(kind, RuleKind::Address | RuleKind::Block | RuleKind::Limit),
        };
        let withheld = withheld.into_iter().filter(is_unmet);
        let withheld = withheld.filter_map(|it| {
            Some(format!(
                "Left out the rule {}: {}",
                it.id,
                it.withheld.as_ref()?
            ))
        });
        let unmet = self.declined.iter().cloned().chain(withheld);
        unmet.map(|it| inert(&it).into_owned()).collect()
    }

    fn active_and_withheld(&self) -> (Vec<&ProposedRule>, Vec<&ProposedRule>) {
        self.rules.iter().partition(|rule| rule.withheld.is_none())
    }

    /// Records that [`Self::setup`] is in a file, so that the comments do not ask for one.
    pub fn mark_setup_written(&mut self) {
        if let Some(setup) = &mut self.frame.setup {
            setup.usage = setup.usage_of_file;
        }
    }

    /// The lines that belong in another file: nginx's `http` block, or fail2ban's jail.
    pub fn setup(&self) -> Option<&str> {
        self.frame.setup.as_ref().map(|setup| setup.text.as_str())
    }
}

impl fmt::Display for RulePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (active, withheld) = self.active_and_withheld();
        if self.rules.len() > 1 && self.rules.iter().all(|it| it.kind != RuleKind::Draft) {
            let (written, left_out) = (active.len(), withheld.len());
            comment(
                f,
                &format!("Rules written: {written}. Left out: {left_out}."),
            )?;
        }
        self.notes.iter().try_for_each(|note| comment(f, note))?;
        if self.rules.is_empty() {
            comment(f, "There is no rule to show.")?;
        }
        if let Some(setup) = &self.frame.setup {
            writeln!(f, "#")?;
            comment(f, setup.usage)?;
            (setup.text.lines()).try_for_each(|line| writeln!(f, "#   {line}"))?;
        }
        f.write_str(self.frame.preamble)?;
        active.iter().try_for_each(|rule| write!(f, "\n{rule}"))?;
        f.write_str(&self.frame.epilogue)?;
        withheld.iter().try_for_each(|rule| write!(f, "\n{rule}"))
    }
}

impl ProposedRule {
    fn remarks(&self) -> Vec<String> {
        let effect = &self.replay;
        let mut lines = match &self.withheld {
            Some(why) => vec![
                format!("Left out: {why}"),
                format!("The rule would be: {}", self.title),
            ],
            None => Vec::from_iter(self.idle.iter().chain([&self.title]).cloned()),
        };
        if self.idle.is_none() || effect.admitted > 0 {
            lines.extend(self.replay_lines());
        }
        lines.extend(self.notes.iter().cloned());
        lines
    }

    fn replay_lines(&self) -> Vec<String> {
        let mut lines = removal_lines(&self.replay, self.action);
        let side_effects = side_effect_lines(&self.replay);
        match self.kind {
            RuleKind::Address | RuleKind::Group | RuleKind::Limit => {
                lines.push(people_and_crawlers(&self.replay));
                // Nobody is hit by a rule that is left out, so examples would only hide the others.
                if self.withheld.is_some() {
                    return lines;
                }
            }
            _ if side_effects.is_empty() && self.replay.lacks_people => lines.push(
                "The replay found no page, wanted crawler or service that it would harm. It cannot see people.".into(),
            ),
            _ if side_effects.is_empty() => lines.push(
                "The replay found no page, wanted crawler, service or person that it would harm."
                    .into(),
            ),
            _ => {}
        }
        lines.extend(side_effects);
        lines.extend((self.replay.strays > 0).then(|| {
            "Those are probably the group's own, and so do not stop the rule: they have its outdated browser, loaded no assets, and followed no link or came through a proxy.".into()
        }));
        lines
    }
}

impl fmt::Display for ProposedRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.remarks().iter()).try_for_each(|line| comment(f, line))?;
        let mut lines = self.text.lines();
        if self.withheld.is_none() && self.kind != RuleKind::Draft {
            f.write_str(&self.text)
        } else if self.action == RuleAction::Disallow {
            lines.try_for_each(|line| comment(f, &format!("  {line}")))
        } else {
            // They are already escaped for the target, and work once the `#` is taken off.
            lines.try_for_each(|line| writeln!(f, "#   {line}"))
        }
    }
}

fn people_and_crawlers(effect: &RuleEffect) -> String {
    let addresses = count(effect.people_addresses.len() as u64, "address");
    let people = match effect.people.count {
        0 => "no person".into(),
        all if all == effect.strays => format!("unproven people at {addresses}"),
        _ => format!("people at {addresses}"),
    };
    let crawlers = match effect.verified_crawlers {
        0 => "no verified search crawler".into(),
        requests => format!("{} of verified search crawlers", count(requests, "request")),
    };
    match effect.lacks_people && effect.people.count == 0 {
        true => format!("The replay cannot see people. It would have hit {crawlers}."),
        false => format!("It would have hit {people}, and {crawlers}."),
    }
}

/// Writes text as wrapped comment lines. The text may come from a log, so syntax is
/// percent-encoded.
fn comment(out: &mut impl Write, text: &str) -> fmt::Result {
    let text = utf8_percent_encode(text, UNSAFE_IN_COMMENT).to_string();
    let layout = textwrap::Options::new(WIDTH)
        .subsequent_indent("  ")
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&text, layout)
        .iter()
        .try_for_each(|line| writeln!(out, "# {line}"))
}

fn removal_lines(effect: &RuleEffect, action: RuleAction) -> Vec<String> {
    let bots = effect.bots.iter().map(|(name, hits)| (&**name, *hits));
    let others = [
        ("automated clients", effect.automated),
        ("people", effect.people.count),
    ];
    let mut senders = Vec::from_iter(bots.chain(others).filter(|(_, hits)| *hits > 0));
    senders.sort_by_key(|(_, hits)| Reverse(*hits));
    let senders = senders
        .iter()
        .map(|(name, hits)| format!("{name} {}", number(*hits)));
    let senders = Vec::from_iter(senders);
    let requests = count(effect.requests, "request");
    let done = match action {
        RuleAction::Disallow | RuleAction::Refuse => format!("removed {requests}"),
        RuleAction::Challenge => format!("challenged {requests}"),
        RuleAction::Limit => format!(
            "answered 429 to {} of {}",
            number(effect.requests),
            count(effect.requests + effect.admitted, "request")
        ),
    };
    let mut lines = vec![format!(
        "Would have {done} ({}){}{}.",
        size(effect.bytes),
        if senders.is_empty() { "" } else { ": " },
        list(&senders, 5)
    )];
    for (requests, why) in [
        (
            effect.ignored,
            "from impostors, or bots that do not obey robots.txt",
        ),
        (effect.allowed, "that an Allow line permits"),
        (
            effect.already_disallowed,
            "that the present robots.txt already forbids",
        ),
    ] {
        if requests > 0 {
            lines.push(format!(
                "Would not have stopped {} {why}.",
                count(requests, "request")
            ));
        }
    }
    lines
}

fn side_effect_lines(effect: &RuleEffect) -> Vec<String> {
    let mut lines = Vec::new();
    for (harm, noun, whose) in [
        (&effect.sitemap_pages, "sitemap page", ""),
        (&effect.landing_pages, "search landing page", ""),
        (&effect.wanted_crawlers, "request", " from wanted crawlers"),
        (
            &effect.own_services,
            "request",
            " from the site's own services",
        ),
        (&effect.people, "request", " from people"),
        (
            &effect.styles_and_scripts,
            "request",
            " for CSS or JavaScript",
        ),
    ] {
        if harm.count > 0 {
            lines.push(format!(
                "Also hits {}{whose}, such as:",
                count(harm.count, noun)
            ));
            lines.extend(harm.examples.iter().map(|example| format!("  {example}")));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_escapes_a_comment() {
        let mut out = String::new();
        comment(&mut out, "a\r\nb\u{2028}{$HOME}\\").unwrap();
        assert_eq!(out, "# a%0D%0Ab%E2%80%A8%7B$HOME%7D%5C\n");
    }
}
