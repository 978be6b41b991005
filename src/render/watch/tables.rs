//! The screen's tables of addresses, URLs, bots and groups.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Row, Table, TableState};
use strum::VariantArray;

use crate::model::Verdict;
use crate::report::RankOrder;
use crate::report::live::{LiveRow, LiveSubject, LiveWindow};
use crate::util::words::{duration, inert, number, percent, size};

/// A narrower table has only the figure that it is sorted by.
const FULL_WIDTH: u16 = 60;
const FIGURE_WIDTH: u16 = 9;
const SHARE_WIDTH: u16 = 5;
/// An address of IPv6 leaves room for one figure and its sender.
const LONG_ADDRESS: u16 = 20;
const WIDE_SCREEN: u16 = 110;

#[derive(Clone, Copy, Default, PartialEq, Eq, VariantArray)]
pub(crate) enum LiveTable {
    #[default]
    Addresses,
    Urls,
    Bots,
    Groups,
}

impl LiveTable {
    pub fn rows(self, window: &LiveWindow) -> &[LiveRow] {
        match self {
            Self::Addresses => &window.addresses,
            Self::Urls => &window.urls,
            Self::Bots => &window.bots,
            Self::Groups => &window.groups,
        }
    }

    /// What a row is called. No two of a table's rows have the same.
    pub fn label(self, row: &LiveRow) -> String {
        match (self, row.verdict) {
            (Self::Bots, Some(Verdict::Spoofed)) => format!("spoofed {}", row.key),
            _ => row.key.clone(),
        }
    }

    /// `None` for the requests that have no address.
    pub fn subject(self, row: &LiveRow) -> Option<LiveSubject> {
        let key = row.key.clone();
        match (self, row.verdict) {
            (Self::Addresses, _) => key.parse().ok().map(LiveSubject::Address),
            (Self::Urls, _) => Some(LiveSubject::Url(key)),
            (Self::Bots, Some(Verdict::Spoofed)) => Some(LiveSubject::Impostors(key)),
            (Self::Bots, _) => Some(LiveSubject::Bot(key)),
            (Self::Groups, _) => Some(LiveSubject::Group(key)),
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Addresses => "Addresses",
            Self::Urls => "URLs",
            Self::Bots => "Bots",
            Self::Groups => "Groups",
        }
    }

    /// `selected` is set for the table that has the focus.
    pub(super) fn draw(
        self,
        frame: &mut Frame<'_>,
        area: Rect,
        window: &LiveWindow,
        selected: Option<usize>,
    ) {
        let (rows, sort) = (self.rows(window), window.sort);
        let in_sight = rows
            .iter()
            .take(usize::from(area.height) + selected.unwrap_or(0));
        let key_width = in_sight.map(|it| it.key.len() as u16).max().unwrap_or(0);
        let has_sender = self == Self::Addresses;
        let is_crowded = has_sender && key_width > LONG_ADDRESS && area.width < WIDE_SCREEN;
        let mut figures = vec![RankOrder::Requests, RankOrder::Bytes, RankOrder::Errors];
        figures.extend(
            (window.usage.micros.is_some() || sort == RankOrder::Time).then_some(RankOrder::Time),
        );
        figures.retain(|it| *it != sort && area.width >= FULL_WIDTH && !is_crowded);
        if has_sender && area.width < WIDE_SCREEN && figures.len() > 2 {
            figures.retain(|it| *it != RankOrder::Bytes);
            figures.truncate(2);
        }
        figures.insert(0, sort);

        let cells = |key: String, mut numbers: Vec<String>, share: String, sender: String| {
            numbers.insert(1, share);
            let numbers = numbers.into_iter().map(|it| Line::from(it).right_aligned());
            let sender = has_sender.then(|| Line::from(format!(" {}", inert(&sender))));
            let key = Line::from(inert(&key).into_owned());
            Row::new([key].into_iter().chain(numbers).chain(sender))
        };
        let title = match self {
            Self::Addresses | Self::Urls if window.estimated => format!("{} (≥)", self.title()),
            _ => self.title().into(),
        };
        let headings = figures.iter().map(|it| it.heading().into()).collect();
        let header = cells(title, headings, "Share".into(), "Who".into())
            .bold()
            .underlined();
        let body = rows.iter().map(|row| {
            let numbers = figures.iter().map(|it| figure(row, *it)).collect();
            let share = percent(row.usage.figure(sort), window.usage.figure(sort));
            cells(self.label(row), numbers, share, who(row))
        });
        let mut widths = vec![Constraint::Length(FIGURE_WIDTH); figures.len()];
        widths.insert(1, Constraint::Length(SHARE_WIDTH));
        widths.extend(has_sender.then_some(Constraint::Fill(1)));
        let key = match has_sender {
            true => Constraint::Length(key_width.max("255.255.255.255".len() as u16)),
            false => Constraint::Fill(1),
        };
        widths.insert(0, key);
        let table = Table::new(body, widths)
            .header(header)
            .row_highlight_style(Style::new().reversed());
        frame.render_stateful_widget(table, area, &mut TableState::new().with_selected(selected));
    }
}

fn figure(row: &LiveRow, order: RankOrder) -> String {
    match order {
        RankOrder::Bytes => size(row.usage.bytes),
        RankOrder::Time => row.usage.seconds().map_or("-".into(), duration),
        _ => number(row.usage.figure(order)),
    }
}

/// An address's sender, after any reason not to take the address for that sender's own.
pub(super) fn who(row: &LiveRow) -> String {
    let hidden = row.hidden.map(|cause| format!("[{cause}] "));
    hidden.unwrap_or_default() + &row.sender()
}
