//! What each key does to the live screen.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use strum::VariantArray;

use crate::model::time::Timestamp;
use crate::render::watch::LiveTable;
use crate::render::watch::screen::{self, ScreenState, TextPage};
use crate::report::RankOrder;
use crate::report::live::{LiveSubject, LiveView, ViewSettings};

const PAGE_ROWS: isize = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Profile,
    Rule,
}

/// What a key needs beyond a change of the screen.
pub(super) enum KeyOutcome {
    Done,
    Open(Detail, LiveSubject),
    Suspend,
    Quit,
}

pub(super) struct Controls {
    pub screen: ScreenState,
    pub settings: ViewSettings,
    pub view: Option<LiveView>,
    /// What the open page is about.
    pub subject: Option<LiveSubject>,
    /// The label of the row that the user has moved to. The selection follows it as rows change places.
    pub chosen: Option<String>,
}

impl Controls {
    pub fn show(&mut self, view: LiveView) {
        let (table, rows) = (self.screen.table, self.screen.table.rows(&view.window));
        let chosen = rows
            .iter()
            .position(|row| self.chosen == Some(table.label(row)));
        self.screen.row = chosen.unwrap_or(self.screen.row.min(rows.len().saturating_sub(1)));
        self.view = Some(view);
    }

    pub fn open_page(&mut self, text: String) {
        self.screen.page = Some(TextPage { text, scroll: 0 });
    }

    pub fn press(&mut self, key: KeyEvent) -> KeyOutcome {
        use KeyCode::*;

        self.screen.hint = None;
        let has_page = self.screen.page.is_some();
        match key.code {
            Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return KeyOutcome::Quit,
            Char('z') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return KeyOutcome::Suspend;
            }
            Char('q') => return KeyOutcome::Quit,
            Up | Char('k') => self.move_by(-1),
            Down | Char('j') => self.move_by(1),
            PageUp => self.move_by(-PAGE_ROWS),
            PageDown => self.move_by(PAGE_ROWS),
            Home => self.move_by(isize::MIN),
            End => self.move_by(isize::MAX),
            Char('r') => return self.open(Detail::Rule),
            Esc | Enter | Backspace | Char('?') if has_page => {
                (self.screen.page, self.subject) = (None, None)
            }
            Char('p' | ' ') => self.pause(),
            _ if has_page => {}
            Enter => return self.open(Detail::Profile),
            Esc => self.screen.is_zoomed = false,
            Tab | Right => self.go_to_table(1),
            BackTab | Left => self.go_to_table(LiveTable::VARIANTS.len() - 1),
            Char('z') => self.screen.is_zoomed ^= true,
            Char('s') => self.sort_by_next(),
            Char('w') => {
                let longer = ViewSettings::WINDOWS
                    .into_iter()
                    .find(|it| *it > self.settings.window);
                self.settings.window = longer.unwrap_or(ViewSettings::WINDOWS[0]);
            }
            Char('?' | 'h') => self.open_page(screen::help(self.view.as_ref(), &self.screen.notes)),
            _ => {}
        }
        KeyOutcome::Done
    }

    fn move_by(&mut self, rows: isize) {
        if let Some(page) = &mut self.screen.page {
            page.scroll = page.scroll.saturating_add_signed(rows);
        } else if let Some(view) = &self.view {
            let (table, all) = (self.screen.table, self.screen.table.rows(&view.window));
            self.screen.row =
                (self.screen.row.saturating_add_signed(rows)).min(all.len().saturating_sub(1));
            self.chosen = all.get(self.screen.row).map(|row| table.label(row));
        }
    }

    fn go_to_table(&mut self, steps: usize) {
        let tables = LiveTable::VARIANTS;
        self.screen.table = tables[(self.screen.table as usize + steps) % tables.len()];
        (self.screen.row, self.chosen) = (0, None);
    }

    fn sort_by_next(&mut self) {
        let has_times = (self.view.as_ref()).is_some_and(|it| it.window.usage.micros.is_some());
        self.settings.sort = match self.settings.sort {
            RankOrder::Requests => RankOrder::Bytes,
            RankOrder::Bytes => RankOrder::Errors,
            RankOrder::Errors if has_times => RankOrder::Time,
            _ => RankOrder::Requests,
        };
        (self.screen.row, self.chosen) = (0, None);
    }

    fn pause(&mut self) {
        let shown = self.view.as_ref().filter(|_| !self.screen.is_paused);
        self.settings.until = shown.map(|view| Timestamp::clamped(view.time.timestamp()));
        self.screen.is_paused = self.settings.until.is_some();
    }

    fn open(&mut self, detail: Detail) -> KeyOutcome {
        let table = self.screen.table;
        let selected =
            |view: &LiveView| table.subject(table.rows(&view.window).get(self.screen.row)?);
        self.subject = self
            .subject
            .take()
            .or_else(|| self.view.as_ref().and_then(selected));
        let Some(subject) = self.subject.clone() else {
            self.screen.hint = Some("Select a row first.".into());
            return KeyOutcome::Done;
        };
        self.open_page("Looking at the recent lines…".into());
        KeyOutcome::Open(detail, subject)
    }
}
