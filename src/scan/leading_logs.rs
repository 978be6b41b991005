//! The few logs of a run whose layouts are tried on the others. They are chosen by name and size, so
//! the order in which threads come to the files changes nothing.

use std::cmp::Reverse;
use std::sync::OnceLock;

use crate::input::LogInput;
use crate::parse::{Formats, Precedent, PrecedentSource, Precedents};

const MAX_LEADS: usize = 8;
/// A lead is opened twice, and other threads wait for it.
const FILES_PER_LEAD: usize = 8;

pub(crate) struct LeadingLogs<'f> {
    formats: &'f Formats,
    inputs: &'f [LogInput],
    /// Only a log that is not plainly in a known format asks for them.
    precedents: OnceLock<Vec<Precedent<'f>>>,
}

impl<'f> LeadingLogs<'f> {
    pub fn among(inputs: &'f [LogInput], formats: &'f Formats) -> Self {
        Self {
            formats,
            inputs,
            precedents: OnceLock::new(),
        }
    }

    /// Returns a file of each stretch of names, since another host or year may have another layout.
    /// It is of middling size, because the largest is often a flood.
    fn leads(&self) -> Vec<&'f LogInput> {
        let mut files = Vec::from_iter(self.inputs.iter().filter(|it| it.is_regular_file()));
        if files.len() < 2 {
            return Vec::new();
        }
        let (all, count) = (
            files.len(),
            (files.len() / FILES_PER_LEAD).clamp(1, MAX_LEADS),
        );
        let middling = |at: usize| {
            let stretch = &mut files[at * all / count..(at + 1) * all / count];
            stretch.sort_by_key(|it| it.length);
            stretch[2 * stretch.len() / 3]
        };
        let mut leads = Vec::from_iter((0..count).map(middling));
        leads.sort_by_key(|it| Reverse(it.length));
        leads
    }

    /// What cannot be read is reported when its turn comes.
    fn work_out(&self) -> Vec<Precedent<'f>> {
        let mut precedents = Precedents::default();
        for lead in self.leads() {
            lead.unpack_first(|stream| drop(self.formats.open(stream.text, &mut precedents)));
        }
        precedents.into_own()
    }
}

impl<'f> PrecedentSource<'f> for LeadingLogs<'f> {
    fn precedents(&self) -> &[Precedent<'f>] {
        self.precedents.get_or_init(|| self.work_out())
    }
}
