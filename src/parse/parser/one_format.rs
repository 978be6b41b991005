//! Parses a line in one given format.

use super::{LineParser, LineResult};
use crate::parse::combined::LineExtras;
use crate::parse::fields::FieldValues;
use crate::parse::formats::{FormatSyntax, LogFormat};
use crate::parse::infer::plausibility;
use crate::parse::record::RecordSyntax;
use crate::parse::template_parser::{Fit, TemplateParser};
use crate::parse::{Mismatch, haproxy};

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
                self.assemble(format, &mut fields)
            }
            FormatSyntax::Templates(templates) => {
                let mut furthest = Mismatch::at("a request", line);
                let mut fields = FieldValues::new(self.layout.unit);
                for (index, template) in templates.iter().enumerate() {
                    match template.parse(line, &mut fields) {
                        Ok(Fit::Plain) => return self.assemble(format, &mut fields),
                        Ok(Fit::Stretched) => {
                            let first = self.assemble(format, &mut fields);
                            return self.best_reading(first, format, &templates[index + 1..], line);
                        }
                        Err(mismatch) => furthest = mismatch.further(furthest),
                    }
                }
                Err(furthest.into())
            }
        }
    }

    /// Returns `first`, unless one of the `others` gives the line more plausible values.
    #[cold]
    fn best_reading<'a>(
        &mut self,
        first: LineResult<'a>,
        format: &LogFormat,
        others: &[TemplateParser],
        line: &'a [u8],
    ) -> LineResult<'a> {
        let rating = |outcome: &LineResult<'a>| outcome.as_ref().ok().map(plausibility);
        let readings = others.iter().filter_map(|template| {
            let mut fields = FieldValues::new(self.layout.unit);
            template.parse(line, &mut fields).ok()?;
            Some(self.assemble(format, &mut fields))
        });
        readings.fold(first, |best, next| match rating(&next) > rating(&best) {
            true => next,
            false => best,
        })
    }

    #[inline]
    pub(super) fn assemble<'a>(
        &mut self,
        format: &LogFormat,
        fields: &mut FieldValues<'a>,
    ) -> LineResult<'a> {
        if self.layout.is_trial {
            self.unitless_duration = fields.unitless_duration().map(Vec::from);
        }
        fields.assemble(format, &mut self.times)
    }
}
