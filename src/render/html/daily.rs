//! The small chart beside a finding.

use super::plot::Percent;
use crate::render::chart::DailyChartData;
use crate::util::words::number;

/// In percent. It keeps a quiet day apart from one without requests.
const MIN_HEIGHT: u32 = 6;

pub(super) struct DailyChart {
    pub slots: usize,
    /// The slot and height of each bar that is not empty.
    pub bars: Vec<(usize, u32)>,
    pub caption: String,
    pub ends: [String; 2],
}

impl DailyChart {
    pub fn new(chart: &DailyChartData) -> Self {
        let highest = chart.bars.iter().copied().max().unwrap_or(0);
        let height = |hits| (Percent::of(hits, highest).0.ceil() as u32).max(MIN_HEIGHT);
        let bars = chart.bars.iter().copied().enumerate();
        let bars = bars.filter(|(_, hits)| *hits > 0);
        Self {
            slots: chart.bars.len(),
            bars: bars.map(|(slot, hits)| (slot, height(hits))).collect(),
            caption: format!("Requests per {} (peak {})", chart.step, number(highest)),
            ends: chart.ends.clone(),
        }
    }
}
