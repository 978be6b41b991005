//! `botlog watch` in a terminal. One thread counts, one reads keys, and the first draws.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};

use super::WatchArgs;
use super::keys::{Controls, Detail, KeyOutcome};
use crate::cli::{cleanup, output};
use crate::model::{Error, Result};
use crate::pipeline::{RecentLog, RuleTarget, Watch};
use crate::render::TextLayout;
use crate::render::watch::screen::{ScreenState, draw};
use crate::report::live::{LiveSubject, LiveView, ViewSettings};

/// What the drawing thread is told.
enum ScreenEvent {
    Terminal(io::Result<Event>),
    View(ViewSettings, Box<LiveView>),
    Notes(Vec<String>),
    InputEnded,
    Detail(DetailRequest, Result<String>),
    Stop(Result<()>),
}

/// What the counting thread is asked for.
enum Request {
    View(ViewSettings),
    Detail(DetailRequest),
}

struct DetailRequest {
    /// Counts up, so that the answer to an earlier request opens no page.
    number: u32,
    detail: Detail,
    subject: LiveSubject,
}

/// Gives the terminal back as it was, however the screen ends. ratatui does so for a panic.
struct TerminalGuard;

impl Drop for TerminalGuard {
    fn drop(&mut self) {
        let _ = ratatui::try_restore();
    }
}

pub(super) fn run(
    watch: Watch,
    settings: ViewSettings,
    args: &WatchArgs,
    title: String,
) -> Result<()> {
    let (events, inbox) = mpsc::channel();
    let (requests, asked) = mpsc::channel();
    let (stop, keys) = (events.clone(), events.clone());
    cleanup::on_first_signal(move || stop.send(ScreenEvent::Stop(Ok(()))).is_ok());
    cleanup::catch_terminal_signals();
    let counter = CountingThread {
        watch,
        settings,
        interval: args.interval,
        target: args.target,
        events,
    };
    let controls = Controls {
        screen: ScreenState {
            title,
            has_colour: output::terminal_layout().colour,
            ..ScreenState::default()
        },
        settings,
        view: None,
        subject: None,
        chosen: None,
    };
    let mut rules = Vec::new();
    let shown = {
        let _guard = TerminalGuard;
        let mut terminal = ratatui::try_init().map_err(terminal_failure)?;
        spawn(move || counter.run(&asked))?;
        spawn(move || while keys.send(ScreenEvent::Terminal(event::read())).is_ok() {})?;
        show(&mut terminal, controls, &inbox, &requests, &mut rules)
    };
    shown.and(output::to_stdout(|out| {
        out.write_all(rules.join("\n").as_bytes())
    }))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let spawned = thread::Builder::new().spawn(work);
    spawned.map(drop).map_err(terminal_failure)
}

/// Goes to the background until the shell's `fg`. In raw mode the terminal leaves Ctrl-Z to the program.
fn suspend(terminal: &mut DefaultTerminal) -> io::Result<()> {
    ratatui::try_restore()?;
    terminal.show_cursor()?;
    #[cfg(unix)]
    signal_hook::low_level::raise(signal_hook::consts::SIGTSTP)?;
    *terminal = ratatui::try_init()?;
    Ok(())
}

fn terminal_failure(cause: io::Error) -> Error {
    Error::usage(format!(
        "cannot show the screen: {cause}; --format text prints lines"
    ))
}

/// Draws until the user quits. Adds the rules that were asked for to `rules`.
fn show(
    terminal: &mut DefaultTerminal,
    mut controls: Controls,
    inbox: &Receiver<ScreenEvent>,
    requests: &Sender<Request>,
    rules: &mut Vec<String>,
) -> Result<()> {
    let mut last_request = 0;
    loop {
        let drawn =
            terminal.draw(|frame| draw(frame, controls.view.as_ref(), &mut controls.screen));
        drawn.map_err(terminal_failure)?;
        let settings = controls.settings;
        match inbox.recv().unwrap_or(ScreenEvent::Stop(Ok(()))) {
            ScreenEvent::Terminal(event) => {
                let key = event.map_err(terminal_failure)?.as_key_press_event();
                match key.map(|key| controls.press(key)) {
                    Some(KeyOutcome::Quit) => return Ok(()),
                    Some(KeyOutcome::Suspend) => suspend(terminal).map_err(terminal_failure)?,
                    Some(KeyOutcome::Open(detail, subject)) => {
                        last_request += 1;
                        let _ = requests.send(Request::Detail(DetailRequest {
                            number: last_request,
                            detail,
                            subject,
                        }));
                    }
                    _ => {}
                }
            }
            ScreenEvent::View(of, view) if of == settings => controls.show(*view),
            ScreenEvent::View(..) => {}
            ScreenEvent::Notes(notes) => controls.screen.notes.extend(notes),
            ScreenEvent::InputEnded => controls.screen.has_ended = true,
            ScreenEvent::Detail(DetailRequest { number, detail, .. }, text) => {
                let rule = text
                    .as_ref()
                    .ok()
                    .filter(|it| detail == Detail::Rule && !rules.contains(it));
                rules.extend(rule.cloned());
                if number == last_request && controls.subject.is_some() {
                    let is_rule = detail == Detail::Rule && text.is_ok();
                    controls.screen.hint = is_rule.then(|| {
                        "This is printed when you quit.  ↑↓ scroll  Esc back  q quit".into()
                    });
                    controls.open_page(text.unwrap_or_else(|error| error.to_string()));
                }
            }
            ScreenEvent::Stop(outcome) => return outcome,
        }
        if controls.settings != settings {
            let _ = requests.send(Request::View(controls.settings));
        }
    }
}

struct CountingThread {
    watch: Watch,
    settings: ViewSettings,
    interval: Duration,
    target: RuleTarget,
    events: Sender<ScreenEvent>,
}

impl Drop for CountingThread {
    /// A panic here must not leave a screen that looks alive.
    fn drop(&mut self) {
        self.send(ScreenEvent::Stop(Err(Error::usage("the watch has failed"))));
    }
}

impl CountingThread {
    fn send(&self, event: ScreenEvent) {
        let _ = self.events.send(event);
    }

    fn run(mut self, requests: &Receiver<Request>) {
        let outcome = self.count(requests);
        self.send(ScreenEvent::Stop(outcome));
    }

    fn count(&mut self, requests: &Receiver<Request>) -> Result<()> {
        let (mut due, mut has_ended) = (Instant::now(), false);
        loop {
            let has_more = self.watch.step()?;
            if let notes @ [_, ..] = &self.watch.take_notes()[..] {
                self.send(ScreenEvent::Notes(notes.into()));
            }
            if self.watch.has_ended() && !std::mem::replace(&mut has_ended, true) {
                self.watch.finish()?;
                self.send(ScreenEvent::InputEnded);
            }
            if Instant::now() >= due {
                due = Instant::now() + self.interval;
                if self.settings.until.is_none() {
                    self.send_view();
                }
            }
            let pause = Watch::PAUSE.min(due.saturating_duration_since(Instant::now()));
            match requests.recv_timeout(if has_more { Duration::ZERO } else { pause }) {
                Ok(Request::View(settings)) => {
                    self.settings = settings;
                    self.send_view();
                }
                Ok(Request::Detail(request)) => {
                    let (recent, target, events) =
                        (self.watch.recent(), self.target, self.events.clone());
                    spawn(move || {
                        let text = describe(&recent, request.detail, &request.subject, target);
                        let _ = events.send(ScreenEvent::Detail(request, text));
                    })?;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
    }

    fn send_view(&mut self) {
        let view = Box::new(self.watch.view(self.settings));
        self.send(ScreenEvent::View(self.settings, view));
    }
}

fn describe(
    recent: &RecentLog,
    detail: Detail,
    subject: &LiveSubject,
    target: RuleTarget,
) -> Result<String> {
    let page = TextLayout {
        colour: false,
        ..output::terminal_layout()
    };
    match detail {
        Detail::Profile => recent.profile(subject, page),
        Detail::Rule => recent.rule(subject, target),
    }
}
