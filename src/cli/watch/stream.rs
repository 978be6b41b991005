//! `botlog watch` without a screen: lines, JSON or metrics at each interval.

use std::io::{self, Write};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::WatchFormat;
use crate::cli::cleanup;
use crate::cli::destination::Destination;
use crate::cli::output::ignore_closed_pipe;
use crate::cli::progress::StderrObserver;
use crate::model::Result;
use crate::pipeline::{Observer, Watch};
use crate::render;
use crate::report::live::{LiveTotals, LiveView, ViewSettings};

/// Unchanged metrics are written this often, so that the file's age shows whether the watch runs.
const HEARTBEAT: Duration = Duration::from_secs(15);
/// More than the catalogue and a scan's unlisted bots together.
const ALL_BOTS: usize = 10_000;

pub(super) fn run(
    mut watch: Watch,
    mut settings: ViewSettings,
    interval: Duration,
    format: WatchFormat,
    destination: &Destination,
) -> Result<()> {
    let (stop, stopped) = mpsc::channel();
    cleanup::on_first_signal(move || stop.send(()).is_ok());
    if format == WatchFormat::Prometheus {
        settings.rows = ALL_BOTS;
    }
    let mut writer = ViewWriter {
        format,
        destination,
        last: None,
    };
    let mut due = Instant::now();
    let written = loop {
        let has_more = watch.step()?;
        print_notes(&mut watch);
        if !watch.has_ended() && Instant::now() >= due {
            due = (due + interval).max(Instant::now());
            if let Err(error) = writer.write(&watch.view(settings)) {
                break Err(error);
            }
        }
        let pause = Watch::PAUSE.min(due.saturating_duration_since(Instant::now()));
        let pause = if has_more { Duration::ZERO } else { pause };
        if watch.has_ended() || stopped.recv_timeout(pause).is_ok() {
            watch.finish()?;
            break writer.write(&watch.view(settings));
        }
    };
    print_notes(&mut watch);
    ignore_closed_pipe(written)
}

fn print_notes(watch: &mut Watch) {
    (watch.take_notes().iter()).for_each(|note| StderrObserver.note(note));
}

struct ViewWriter<'a> {
    format: WatchFormat,
    destination: &'a Destination,
    /// The totals that were last written, and when.
    last: Option<(LiveTotals, Instant)>,
}

impl ViewWriter<'_> {
    fn write(&mut self, view: &LiveView) -> Result<()> {
        let has_alert = view.alerts.iter().any(|alert| alert.new);
        let unchanged = self.last.filter(|it| it.0 == view.totals && !has_alert);
        let (destination, mut text) = (self.destination, Vec::new());
        let rendered = match (self.format, unchanged) {
            (WatchFormat::Text, Some(_)) => return Ok(()),
            (WatchFormat::Text, None) => write!(text, "{}", render::watch::lines(view)),
            (WatchFormat::Jsonl, _) => serde_json::to_writer(&mut text, view)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(text)),
            (WatchFormat::Prometheus, Some((_, at))) if at.elapsed() < HEARTBEAT => return Ok(()),
            (WatchFormat::Prometheus, _) => render::prometheus::write_view(view, &mut text),
        };
        let failed = |cause| destination.failure(cause);
        rendered.map_err(failed)?;
        self.last = Some((view.totals, Instant::now()));
        match self.format == WatchFormat::Prometheus && destination.replaces() {
            true => destination.write(|out| out.write_all(&text).map_err(failed)),
            false => destination.append(&text),
        }
    }
}
