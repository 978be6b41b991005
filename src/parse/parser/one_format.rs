//! Parses a line in one given format.

use super::{LineParser, LineResult};
use crate::model::Request;
use crate::parse::combined::LineExtras;
use crate::parse::fields::FieldValues;
use crate::parse::formats::{FormatSyntax, LogFormat};
use crate::parse::infer::{count_faults, has_misplaced_value, has_taken_host};
use crate::parse::record::RecordSyntax;
use crate::parse::role::FieldRole;
use crate::parse::template_parser::{Fit, TemplateParser};
use crate::parse::{Mismatch, haproxy, values};

impl<'l> LineParser<'l> {
    pub(super) fn parse_as<'a>(&mut self, format: &'l LogFormat, line: &'a [u8]) -> LineResult<'a> {
        match &format.syntax {
            FormatSyntax::Combined => {
                let mut extras = self.layout.is_trial.then(LineExtras::default);
                let (times, hosts) = (&mut self.times, &mut self.hosts);
                let parser = &self.layout.combined;
                let request = parser.parse_keeping(line, times, hosts, extras.as_mut())?;
                self.extras = extras;
                Ok(request)
            }
            FormatSyntax::Haproxy => Ok(haproxy::parse(line, &mut self.times, &mut self.hosts)?),
            FormatSyntax::Keys(keys) => {
                let mut fields = FieldValues::new(self.layout.unit);
                let labels = self
                    .layout
                    .inference
                    .labels
                    .filter(|_| !line.starts_with(b"{"));
                let keys = self.layout.keys_of(format).unwrap_or(keys);
                labels
                    .unwrap_or(RecordSyntax::Json)
                    .read(line, keys, &mut fields)?;
                if !fields.is_request() {
                    return Err(Mismatch::Value("a URL, a status and a client").into());
                }
                self.assemble(format, &fields)
            }
            FormatSyntax::Templates(templates) => self.parse_by_templates(format, templates, line),
        }
    }

    #[inline(always)]
    fn parse_by_templates<'a>(
        &mut self,
        format: &LogFormat,
        templates: &[TemplateParser],
        line: &'a [u8],
    ) -> LineResult<'a> {
        let mut furthest = Mismatch::at("a request", line);
        let expects_gain =
            self.gained.count > 0 && (self.gained.are_usual || !templates[0].seems_to_end(line));
        if expects_gain && let Some(request) = self.parse_with_gained_fields(format, line) {
            return Ok(request);
        }
        let mut fields = FieldValues::new(self.layout.unit);
        for (index, template) in templates.iter().enumerate() {
            let fit = template.parse(line, &mut fields);
            if index == 0
                && matches!(fit, Ok(Fit::LongerAgent) | Err(_))
                && let Some(request) =
                    self.parse_by_other_layouts(format, line, !expects_gain && fit.is_err())
            {
                return Ok(request);
            }
            self.has_extra_separator = fit.is_ok_and(|fit| fit != Fit::Clear);
            match fit {
                Ok(Fit::Doubtful) => {
                    return self.best_reading(&fields, format, &templates[index..], line);
                }
                Ok(_) => return self.assemble(format, &fields),
                Err(mismatch) => furthest = mismatch.further(furthest),
            }
        }
        Err(furthest.into())
    }

    /// A close fit to another layout that the file is known to have beats a loose fit to `format`.
    #[inline(never)]
    fn parse_by_other_layouts<'a>(
        &mut self,
        format: &LogFormat,
        line: &'a [u8],
        may_have_gained: bool,
    ) -> Option<Request<'a>> {
        if may_have_gained && let Some(request) = self.parse_with_gained_fields(format, line) {
            return Some(request);
        }
        let inferred = self.layout.inference.format.as_deref()?;
        std::ptr::eq(inferred, format).then(|| self.parse_by_second_format(line))?
    }

    #[inline(always)]
    fn parse_with_gained_fields<'a>(
        &mut self,
        format: &LogFormat,
        line: &'a [u8],
    ) -> Option<Request<'a>> {
        let template = (format.with_gained_fields).get(self.gained.count.checked_sub(1)?)?;
        let mut fields = FieldValues::new(self.layout.unit);
        let sure = template.parse_surely(line, &mut fields)?;
        let request = self.assemble(format, &fields).ok()?;
        self.has_gained_fields = sure.has_gained_fields;
        self.has_extra_separator = sure.has_gained_fields || sure.fit != Fit::Clear;
        Some(request)
    }

    /// Spares a line of the file's second layout the search through all known formats. Detection has
    /// to know which format read a line, and so takes no such short cut.
    pub(super) fn parse_by_second_format<'a>(&mut self, line: &'a [u8]) -> Option<Request<'a>> {
        let layout = self.layout;
        let has_no_third = !layout.is_trial && layout.usual.len() <= 1;
        let format = (layout.inference.second_format.as_ref()).filter(|_| has_no_third)?;
        let FormatSyntax::Templates(templates) = &format.syntax else {
            return None;
        };
        let mut fields = FieldValues::new(layout.unit);
        templates.first()?.parse_surely(line, &mut fields)?;
        self.assemble(format, &fields).ok()
    }

    /// Returns the request of `first`, unless `templates` can cut the line into values with fewer faults.
    #[inline(never)]
    fn best_reading<'a>(
        &mut self,
        first: &FieldValues<'a>,
        format: &LogFormat,
        templates: &[TemplateParser],
        line: &'a [u8],
    ) -> LineResult<'a> {
        let request = self.assemble(format, first)?;
        let (mut fewest, mut best) = (faults_of(&request, first), None);
        // Spaces allow very many cuts, and further fields are the usual cause of doubt between them.
        let is_likely = |it: &&TemplateParser| it.allows_further_fields && !it.has_delimiter;
        let others = templates.iter().filter(|it| !is_likely(it));
        for template in templates.iter().filter(is_likely).chain(others) {
            if fewest == 0 {
                break;
            }
            template.each_reading(line, self.layout.unit, |reading| {
                if let Ok(other) = reading.assemble(format, &mut self.times)
                    && !(template.allows_further_fields && changes_sender(&request, &other))
                    && let faults = faults_of(&other, &reading)
                    && faults < fewest
                {
                    (fewest, best) = (faults, Some(reading));
                    self.has_moved_value =
                        !template.allows_further_fields && has_misplaced_value(&request);
                }
                fewest == 0
            });
        }
        best.map_or(Ok(request), |best| self.assemble(format, &best))
    }

    #[inline(always)]
    pub(super) fn assemble<'a>(
        &mut self,
        format: &LogFormat,
        fields: &FieldValues<'a>,
    ) -> LineResult<'a> {
        if self.layout.is_trial {
            self.unitless_duration = fields.unitless_duration().map(Vec::from);
        }
        fields.assemble(format, &mut self.times)
    }
}

fn faults_of(request: &Request<'_>, fields: &FieldValues<'_>) -> usize {
    let has_lost_host = fields.has_any_role(&[FieldRole::Host]) && has_taken_host(request);
    count_faults(request) + usize::from(fields.has_odd_duration) + usize::from(has_lost_host)
}

/// A client could end a header in any address it likes, and so pass its real one off as a further field.
fn changes_sender(first: &Request<'_>, other: &Request<'_>) -> bool {
    let is_sound = |field: &[u8]| field.is_empty() || values::is_address(values::last_hop(field));
    first.peer != other.peer && is_sound(&first.peer)
        || first.forwarded != other.forwarded && is_sound(&first.forwarded)
}
