//! A referrer that is left empty when there is none, and ends the line after an unquoted user agent.
//! In trimmed lines, only what the user agents end in shows that there is such a field.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::Doubt;
use super::look::{Look, is_agents_word, is_browser, may_end_agent};
use super::text_layout;
use crate::parse::role::{FieldRole, RoleBinding};
use crate::parse::template::{FieldContent, Template, TemplateField};
use crate::util::words;

/// Returns `template` with a referrer after its last user agent if `lines` show one, and else without.
/// A bot's user agent may end in a link of its own.
pub(super) fn settled(mut template: Template, lines: &[&[u8]]) -> Template {
    let last = template.fields.len().saturating_sub(1);
    // The space before an empty referrer shows it, unless that has been trimmed.
    let has_spaces = 10 * lines.iter().filter(|it| it.ends_with(b" ")).count() > lines.len();
    if template.is_referrer_after_open_agent(last) {
        let referrers = text_layout::sample(&template, lines)
            .swap_remove(last)
            .values;
        let is_stand_in = |it: &Vec<u8>| !it.is_empty() && Look::of(it) == Look::Absent;
        if has_spaces || referrers.iter().any(is_stand_in) || !referrers.iter().any(Vec::is_empty) {
            return template;
        }
        template.fields.pop();
        template.fields[last - 1].separator.clear();
    }
    if links_after_browsers(&last_agents(&template, lines)).len() > usize::from(!has_spaces) {
        template.push_text(" ");
        template.push_field(FieldContent::Value(RoleBinding::new(FieldRole::Referrer)));
    }
    template
}

/// Returns a doubt if a browser's user agent ends in a link on some of `lines`, and not on others.
pub(super) fn doubt(template: &Template, lines: &[&[u8]]) -> Option<Doubt> {
    let agents = last_agents(template, lines);
    let mut parts = agents.iter().filter_map(|it| browser_and_link(it));
    let link = parts
        .find(|(browser, _)| agents.iter().any(|it| it == browser))?
        .1;
    Some(Doubt {
        role: Some(FieldRole::Referrer),
        text: format!(
            "{} was read as the end of a user agent. If it is the referrer, give --log-format {}.",
            words::excerpt(link),
            words::shell_quote(&words::inert(&format!("{template} {{referrer}}")))
        ),
    })
}

/// Whether a browser's user agent on one of `lines` has taken in what may be a referrer.
pub(super) fn may_be_hidden(template: &Template, lines: &[&[u8]]) -> bool {
    !links_after_browsers(&last_agents(template, lines)).is_empty()
}

/// Whether `template` has no referrer, and ends in an unquoted user agent after a space.
pub(super) fn has_room(template: &Template) -> bool {
    let is_open = |it: &TemplateField| {
        it.role() == Some(FieldRole::Agent) && !it.quoted && it.separator.is_empty()
    };
    template.fields.last().is_some_and(is_open)
        && template.last_gap() == " "
        && (template.fields.iter()).all(|it| it.role() != Some(FieldRole::Referrer))
}

/// Returns the user agents of `lines`, if a referrer could stand after them.
fn last_agents(template: &Template, lines: &[&[u8]]) -> Vec<Vec<u8>> {
    let sampled = has_room(template).then(|| text_layout::sample(template, lines).pop());
    sampled.flatten().map(|it| it.values).unwrap_or_default()
}

fn links_after_browsers(agents: &[Vec<u8>]) -> HashSet<&[u8]> {
    let parts = agents.iter().filter_map(|it| browser_and_link(it));
    parts.map(|(_, link)| link).collect()
}

fn browser_and_link(agent: &[u8]) -> Option<(&[u8], &[u8])> {
    let (browser, link) = agent.rsplit_once_str(" ")?;
    let is_whole = is_browser(browser) && may_end_agent(browser.fields().last()?);
    (is_whole && link.contains(&b'.') && !is_agents_word(link)).then_some((browser, link))
}
