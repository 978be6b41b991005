//! The flags with which `hits` and `series` select among the counted requests.

use std::ops::RangeInclusive;

use ipnetwork::IpNetwork;

use crate::model::url::Pattern;
use crate::model::{HitFilter, StatusSet, Verdict, Who};
use crate::pipeline::canonical_network;
use crate::pipeline::{HitSelection, LeftOut, Options};
use crate::util::words::count;

#[derive(clap::Args)]
pub(super) struct SelectionArgs {
    /// Only the requests behind this finding
    #[arg(long, value_name = "ID")]
    finding: Option<String>,
    /// Find it as a report with this --url does; --url itself selects among a finding's requests
    #[arg(long, value_name = "PATTERN")]
    report_url: Vec<Pattern>,
    /// Only these verdicts: verified, spoofed, suspect, unverifiable, unchecked
    #[arg(long, value_delimiter = ',')]
    verdict: Vec<Verdict>,
    /// Only requests from these addresses or networks
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    address: Vec<IpNetwork>,
    /// Only these statuses: 404, 5xx
    #[arg(long, value_delimiter = ',', value_parser = statuses)]
    status: Vec<RangeInclusive<u16>>,
    /// People sent by search engines and assistants, in place of bots
    #[arg(long, conflicts_with_all = ["finding", "verdict", "bot"])]
    visits: bool,
    /// Every request, browsers' too, with its class and group
    #[arg(long, conflicts_with_all = ["visits", "verdict", "bot"])]
    all: bool,
    /// Only the automated clients of these groups, such as scanner
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["visits", "verdict", "bot"])]
    group: Vec<String>,
}

fn statuses(text: &str) -> Result<RangeInclusive<u16>, String> {
    let class = text
        .to_ascii_lowercase()
        .strip_suffix("xx")
        .and_then(|class| class.parse::<u16>().ok());
    match (class, text.parse()) {
        (Some(class @ 1..=9), _) => Ok(class * 100..=class * 100 + 99),
        (_, Ok(status @ ..=999)) => Ok(status..=status),
        _ => Err("give a status such as 404, or a class such as 5xx".into()),
    }
}

impl SelectionArgs {
    /// Takes over the options' filter on URLs, so that a finding is still looked for in all of them.
    pub fn apply(&self, options: &mut Options) -> HitSelection<'_> {
        let groups = self.group.iter().cloned().map(Who::Group);
        let filter = HitFilter {
            verdicts: self.verdict.clone(),
            addresses: self
                .address
                .iter()
                .copied()
                .map(canonical_network)
                .collect(),
            statuses: (!self.status.is_empty()).then(|| StatusSet::named(self.status.clone())),
            urls: std::mem::take(&mut options.filter.urls),
            ..HitFilter::of(groups.chain(self.visits.then_some(Who::Visitors)))
        };
        let patterns = self.report_url.iter().cloned();
        *options = patterns.fold(std::mem::take(options), Options::with_url);
        HitSelection {
            finding: self.finding.as_deref(),
            filter,
            all: self.all,
            with_coverage: false,
        }
    }

    pub fn note_left_out(&self, LeftOut(requests): LeftOut) {
        if !self.address.is_empty() && self.verdict.is_empty() && requests > 0 {
            super::print_message(&format!(
                "note: only bots are listed, which leaves out {} from browsers and other clients at these addresses; add --all to list them",
                count(requests, "request")
            ));
        }
    }
}
