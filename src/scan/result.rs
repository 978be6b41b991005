//! The result of a scan, with its claims verified.

use std::collections::{BTreeMap, BTreeSet};

use super::CrawlView;
use super::claim::ClaimKey;
use super::counter::Bucket;
use super::replay::Rereader;
use super::summary::{FileSummary, SourceNotes};
use crate::model::time::DAY;
use crate::model::time::Span;
use crate::model::{ClaimId, Status, Verdict};
use crate::verify::Judgement;

pub(crate) struct ScanResult {
    pub input: InputSummary,
    pub claims: Claims,
    pub crawl: CrawlView,
    pub(super) rereader: Option<Rereader>,
}

/// What was read.
#[derive(Default)]
pub(crate) struct InputSummary {
    pub files: Vec<FileSummary>,
    /// All counted requests by status, people's too.
    pub statuses: BTreeMap<Status, u64>,
    /// What the reader should know about the input and the checks.
    pub notes: Vec<String>,
    /// Those of the notes that are about the files.
    pub source_notes: SourceNotes,
    /// The note that suggests `--site`, if there is one.
    pub site_warning: Option<String>,
    /// The note that names the requests with stray dates, if there is one.
    pub stray_note: Option<String>,
    /// The note that says which URLs were counted, if not all were.
    pub url_note: Option<String>,
    /// Of all requests but those with stray dates, filtered ones too.
    pub believed_span: Span,
    /// Whether the requests came from stores rather than logs.
    pub is_history: bool,
    /// Whether only some bots were counted.
    pub filters_bots: bool,
}

impl ScanResult {
    /// The length of the log's period, or its days with requests if those are fewer.
    pub fn covered_days(&self) -> u32 {
        let length = self.crawl.span.seconds().saturating_add(DAY / 2) / DAY;
        length.min(self.input.logged_days())
    }
}

impl InputSummary {
    /// Adds up one figure over all files.
    pub fn sum(&self, figure: impl Fn(&FileSummary) -> u64) -> u64 {
        self.files.iter().map(figure).sum()
    }

    /// How many days in UTC have a request of the period, stray dates aside.
    pub fn logged_days(&self) -> u32 {
        let days = self
            .files
            .iter()
            .flat_map(|file| file.lines.days.as_slice());
        let counted = days.filter(|it| it.counted_span.meets(self.believed_span));
        BTreeSet::from_iter(counted.map(|it| it.day)).len() as u32
    }

    /// A note of each kind on logs that overlap, or that may have been counted twice.
    pub fn overlap_cautions(&self) -> Vec<String> {
        let notes = &self.source_notes;
        // Of many notes on repeats, the last gives their total.
        let each = [
            notes.warnings.first(),
            notes.on_repeats.last(),
            self.site_warning.as_ref(),
        ];
        each.into_iter().flatten().cloned().collect()
    }
}

/// Who claimed to be which bot, how often, and with what verdict.
pub(crate) struct Claims {
    /// By [`ClaimId`]. A claim whose requests were all filtered out is not judged.
    pub judged: Vec<(ClaimKey, Option<Judgement>)>,
    /// From each one's first request to its last, filtered ones too.
    pub spans: Vec<Span>,
    pub buckets: Vec<Bucket>,
}

impl Claims {
    /// A caution to go with any accusation, if the log lacks the requests that would show a proxy.
    pub fn proxy_caution(&self, input: &InputSummary) -> Option<&'static str> {
        let bot_requests: u64 = self.buckets.iter().map(|bucket| bucket.hits).sum();
        let mut judgements = self.judged.iter().filter_map(|(_, it)| it.as_ref());
        let is_blind = bot_requests == input.sum(|file| file.lines.all_requests())
            && judgements.all(|it| it.verdict != Verdict::Verified);
        is_blind.then_some(
            "The log has only bots' requests and none is verified, so the impostors may be your own proxy or firewall. Give botlog the whole log before you block them.",
        )
    }

    pub fn get(&self, id: ClaimId) -> &(ClaimKey, Option<Judgement>) {
        &self.judged[id.0 as usize]
    }

    pub fn is_spoofed(&self, id: ClaimId) -> bool {
        is_spoofed(self.get(id))
    }

    pub fn spoofed(&self) -> impl Iterator<Item = &ClaimKey> {
        let spoofed = self.judged.iter().filter(|claim| is_spoofed(claim));
        spoofed.map(|(key, _)| key)
    }
}

fn is_spoofed((_, judgement): &(ClaimKey, Option<Judgement>)) -> bool {
    (judgement.as_ref()).is_some_and(|it| it.verdict == Verdict::Spoofed)
}
