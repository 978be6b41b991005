//! Draws the live screen. It is made for 80 columns and 24 rows, and uses any more that there are.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Sparkline};

use super::{LiveTable, rate, window_length};
use crate::report::live::{LiveStep, LiveView};
use crate::util::words::{count, inert, percent, shorten, size};

const KEYS: &str =
    "Tab/↑↓ select  Enter profile  r rule  s sort  w window  p pause  ? help  q quit";
const TEXT_KEYS: &str = "↑↓/PgUp/PgDn scroll  r rule  Esc back  q quit";
const HELP: &str = "Keys
  Tab, ← →     Go to another table
  ↑ ↓, j k     Select a row
  Enter        The profile of the address, bot or group, or who asks for the URL
  r            Its rule, which is also printed when you quit
  s            Sort by requests, bytes, errors or time
  w            Look at the last 1, 5, 15 or 60 minutes
  p, Space     Pause the screen. Counting goes on.
  z            Give the table the whole screen
  q, Ctrl-C    Quit

An address marked in brackets may stand for many clients, so do not block it.
(≥) means that a table's figures are lower bounds, since rare rows were dropped.
";
/// The rows of the screen that alerts may take.
const ALERT_ROWS: usize = 3;
/// The levels of a chart that is one row high.
const LEVELS: u64 = 8;

/// What the user has chosen to see.
#[derive(Default)]
pub(crate) struct ScreenState {
    /// The logs' names.
    pub title: String,
    pub has_colour: bool,
    pub is_paused: bool,
    pub has_ended: bool,
    pub table: LiveTable,
    pub row: usize,
    pub is_zoomed: bool,
    /// Takes the place of the tables.
    pub page: Option<TextPage>,
    pub notes: Vec<String>,
    /// Takes the place of the keys, until the next is pressed.
    pub hint: Option<String>,
}

pub(crate) struct TextPage {
    pub text: String,
    /// Its first row on the screen.
    pub scroll: usize,
}

/// The keys, and every alert and note in full.
pub(crate) fn help(view: Option<&LiveView>, notes: &[String]) -> String {
    let alerts = view.iter().flat_map(|view| &view.alerts);
    let alerts = alerts.map(|it| {
        format!(
            "{}  {}: {}\n",
            it.first.format("%T"),
            it.kind.key(),
            it.message
        )
    });
    let notes = notes.iter().map(|note| format!("{note}\n"));
    let parts = [alerts.collect(), notes.collect(), String::from(HELP)];
    Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("\n")
}

pub(crate) fn draw(frame: &mut Frame<'_>, view: Option<&LiveView>, state: &mut ScreenState) {
    let [header, body, footer] =
        Layout::vertical([Length(2), Fill(1), Length(1)]).areas(frame.area());
    let keys = if state.page.is_some() {
        TEXT_KEYS
    } else {
        KEYS
    };
    let keys = inert(state.hint.as_deref().unwrap_or(keys));
    frame.render_widget(Paragraph::new(keys).reversed(), footer);
    let Some(view) = view else {
        return frame.render_widget(
            Line::from(format!("Reading {}…", inert(&state.title))),
            header,
        );
    };
    frame.render_widget(Paragraph::new(heading(view, state, header.width)), header);
    if let Some(page) = &mut state.page {
        return draw_text(frame, body, page);
    }
    let selected = |table| (table == state.table).then_some(state.row);
    let mut draw_table =
        |table: LiveTable, area| table.draw(frame, area, &view.window, selected(table));
    if state.is_zoomed {
        return draw_table(state.table, body);
    }
    let alerts = alert_lines(view, state, body.width);
    let heights = [
        Length(4),
        Length(alerts.len() as u16),
        Fill(6),
        Fill(5),
        Fill(5),
    ];
    let [chart, alerts_area, addresses, urls, senders] = Layout::vertical(heights).areas(body);
    let [bots, groups] = Layout::horizontal([Fill(1); 2]).spacing(2).areas(senders);
    draw_table(LiveTable::Addresses, addresses);
    draw_table(LiveTable::Urls, urls);
    draw_table(LiveTable::Bots, bots);
    draw_table(LiveTable::Groups, groups);
    frame.render_widget(Paragraph::new(alerts), alerts_area);
    draw_chart(frame, chart, view, state);
}

fn coloured(state: &ScreenState, colour: Color) -> Style {
    match state.has_colour {
        true => Style::new().fg(colour),
        false => Style::new(),
    }
}

fn heading(view: &LiveView, state: &ScreenState, width: u16) -> Vec<Line<'static>> {
    let (window, totals) = (&view.window, view.totals);
    let mode = match (state.is_paused, state.has_ended) {
        (true, _) => " PAUSED ",
        (false, true) => " ENDED ",
        (false, false) => "",
    };
    let time = view.time.format(" · %-d %b %Y %T %:z ").to_string();
    let room = usize::from(width).saturating_sub(time.len() + mode.len());
    let title = format!("botlog watch {}", inert(&state.title));
    let title = shorten(&title, room).into_owned();
    let mut figures = vec![
        format!("Now {}", rate(view.rate)),
        format!(
            "last {}: {}, {}",
            window_length(window.length),
            count(window.usage.requests, "request"),
            size(window.usage.bytes)
        ),
        format!("by {}", window.sort.heading().to_lowercase()),
    ];
    figures.extend(
        (totals.rejected > 0).then(|| format!("{} rejected", count(totals.rejected, "line"))),
    );
    figures.extend(
        (!state.notes.is_empty())
            .then(|| format!("{} (?)", count(state.notes.len() as u64, "note"))),
    );
    vec![
        Line::from(vec![title.bold(), time.into(), mode.reversed()]),
        Line::from(figures.join(" · ")),
    ]
}

fn alert_lines(view: &LiveView, state: &ScreenState, width: u16) -> Vec<Line<'static>> {
    let style = coloured(state, Color::Red).bold();
    let more = view.alerts.len().saturating_sub(ALERT_ROWS);
    let mut lines = Vec::from_iter(view.alerts.iter().take(ALERT_ROWS).map(|alert| {
        let kind = Span::styled(format!("! {}: ", alert.kind.key()), style);
        let room = usize::from(width).saturating_sub(kind.width());
        let message = shorten(&inert(&alert.message), room).into_owned();
        Line::from(vec![kind, message.into()])
    }));
    match lines.last_mut() {
        None if view.lacks_baseline => lines
            .push("No alerts, but too few visitors load assets to tell swarms from people".into()),
        None => lines.push("No alerts".dim().into()),
        Some(last) if more > 0 => {
            *last = Line::styled(format!("! {} more alerts: press ?", more + 1), style)
        }
        Some(_) => {}
    }
    lines
}

/// All four rows have one scale.
fn draw_chart(frame: &mut Frame<'_>, area: Rect, view: &LiveView, state: &ScreenState) {
    type Count = fn(&LiveStep) -> u64;
    let series: [(&str, Color, Count); 4] = [
        ("Declared", Color::Blue, |it| it.classes.declared),
        ("Automated", Color::Yellow, |it| it.classes.automated),
        ("People", Color::Green, |it| it.classes.person),
        ("5xx", Color::Red, |it| it.server_errors),
    ];
    let (window, steps) = (&view.window, &view.window.steps);
    let highest = (series.iter())
        .flat_map(|(.., count)| steps.iter().map(count))
        .max();
    for ((name, colour, count), row) in series.into_iter().zip(area.rows()) {
        let [label, chart] = Layout::horizontal([Length(15), Fill(1)]).areas(row);
        let share = percent(steps.iter().map(count).sum(), window.usage.requests);
        frame.render_widget(Line::from(format!("{name:<9} {share:>4}")), label);
        let columns = usize::from(chart.width);
        let level = |column: usize| {
            let (first, next) = (
                column * steps.len() / columns,
                (column + 1) * steps.len() / columns,
            );
            let most = steps[first..next.max(first + 1)].iter().map(count).max();
            (LEVELS * most.unwrap_or(0)).div_ceil(highest.unwrap_or(0).max(1))
        };
        let line = Sparkline::default()
            .data((0..columns).map(level))
            .max(LEVELS);
        frame.render_widget(line.style(coloured(state, colour)), chart);
    }
}

fn draw_text(frame: &mut Frame<'_>, area: Rect, page: &mut TextPage) {
    let lines = Vec::from_iter(
        page.text
            .lines()
            .map(|line| inert(&line.replace('\t', "  ")).into_owned()),
    );
    let width = usize::from(area.width).max(1);
    // The rest of a rule's comment must not look like a line of the rule.
    let rows = Vec::from_iter(lines.iter().flat_map(|line| {
        let indent = if line.starts_with('#') { "#   " } else { "" };
        textwrap::wrap(
            line,
            textwrap::Options::new(width).subsequent_indent(indent),
        )
    }));
    page.scroll = page
        .scroll
        .min(rows.len().saturating_sub(area.height.into()));
    let shown = rows.into_iter().skip(page.scroll).take(area.height.into());
    frame.render_widget(Paragraph::new(Vec::from_iter(shown.map(Line::from))), area);
}
