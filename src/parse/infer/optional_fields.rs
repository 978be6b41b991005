//! Finds last fields that only some lines have, and warns where they cost a value.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::Doubt;
use super::lines::{SAMPLE_LINES, Sample};
use super::look::{Look, may_end_agent};
use super::sample::{SampleField, quantile};
use super::text_layout::{self, TextLayout};
use crate::parse::LogLayout;
use crate::parse::role::FieldRole;
use crate::parse::template::{Template, TemplateField};
use crate::parse::template_parser::{MAX_GAINED_FIELDS, Matching, TemplateParser};
use crate::util::words;

pub(super) const ADVICE: &str = "Have the server write a dash where a field has no value.";

/// Counts the further fields that a user agent at the line's end has taken in on most lines. The lines
/// without them show where it really ends.
pub(super) fn fields_in_last_agent(template: &Template, lines: &[&[u8]]) -> usize {
    let gap = template.last_gap();
    let is_open = |it: &TemplateField| it.role() == Some(FieldRole::Agent) && !it.quoted;
    if gap.trim_matches(' ').is_empty() || !template.fields.last().is_some_and(is_open) {
        return 0;
    }
    let parser = TemplateParser::new(template, &[], Matching::Picky);
    let agents = Vec::from_iter(lines.iter().filter_map(|line| parser.split(line)?.pop()));
    let distinct = HashSet::from_iter(agents.iter().map(|it| &**it));
    let further = agents.iter().map(|agent| {
        let mut gaps = agent.rfind_iter(gap).take(MAX_GAINED_FIELDS);
        let last = gaps.position(|at| distinct.contains(&agent[..at]));
        last.map_or(0.0, |it| it as f64 + 1.0)
    });
    quantile(further, 0.5).unwrap_or(0.0) as usize
}

/// Returns the fields that `longer` has after those of `shorter`, with their values in `sample`.
pub(super) fn further_fields(
    sample: &Sample<'_>,
    layout: &LogLayout<'_>,
    longer: &Template,
    shorter: &Template,
) -> Vec<SampleField> {
    text_layout::sample(longer, &sample.inside(layout).request_rows())
        .split_off(shorter.fields.len())
}

/// Returns a doubt if a field that a few of the lines in `sample` end in looks like a client or a query.
pub(in crate::parse) fn unread_optional_field(
    layout: &LogLayout<'_>,
    sample: &[u8],
) -> Option<Doubt> {
    let count = layout.optional_fields.count;
    let template = layout.inference.used_template().filter(|_| count > 0)?;
    let longer = template.with_ignored_fields(count);
    let fields = further_fields(&Sample::of(sample, SAMPLE_LINES), layout, &longer, template);
    let doubt = |field: &SampleField| {
        let role = if field.share(Look::is_address) >= 0.8 && field.networks() > 0 {
            FieldRole::Forwarded
        } else {
            field.mostly(Look::Query).then_some(FieldRole::Query)?
        };
        let text = format!(
            "some lines end in a further field, such as {}, which may be the {} and was not read. {ADVICE}",
            words::excerpt(field.present().next()?),
            role.noun()
        );
        let role = Some(role);
        Some(Doubt { role, text })
    };
    fields.iter().find_map(doubt)
}

/// Returns a doubt if some lines lack the field after an unquoted user agent, whose last word then fills it.
pub(super) fn cut_agents(layout: &TextLayout) -> Option<Doubt> {
    let mut fields = layout.template.fields.iter();
    let agent = fields
        .position(|it| it.role() == Some(FieldRole::Agent) && !it.quoted && it.separator == " ")?;
    let next = (layout.fields.get(agent + 1)).filter(|it| it.role().is_none())?;
    // A field with a product on most lines is the server's own name.
    let products = next.share_where(may_end_agent);
    (0.01..0.5).contains(&products).then(|| Doubt {
        role: Some(FieldRole::Agent),
        text: format!(
            "some lines seem to lack {}, and their user agents lose their last word to it. {ADVICE}",
            next.name()
        ),
    })
}
