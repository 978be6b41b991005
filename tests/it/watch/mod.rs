//! `botlog watch`. The tests wait for what they expect, and never time it.

mod alerts;
mod following;
mod guide;
mod screen;
mod start;

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Line, Report, Sandbox, assert_has, assert_says, gzip, log};

/// Far longer than a busy machine needs.
const PATIENCE: Duration = Duration::from_secs(90);

/// A running watch that prints JSON Lines.
struct Watcher {
    child: Child,
    views: Receiver<Value>,
}

impl Watcher {
    /// Returns once the watch has read what was there.
    fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        let watch = ["watch", "--format", "jsonl", "--interval", "0.1"];
        let mut child = sandbox.botlog(&watch).args(args).spawn();
        let (lines, (sender, views)) = (
            BufReader::new(child.stdout.take().unwrap()).lines(),
            mpsc::channel(),
        );
        thread::spawn(move || {
            let mut views = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap());
            views.try_for_each(|view| sender.send(view))
        });
        let watcher = Self { child, views };
        watcher.until(|_| true);
        watcher
    }

    #[track_caller]
    fn until(&self, is_expected: impl Fn(&Value) -> bool) -> Value {
        let (start, mut last) = (Instant::now(), Value::Null);
        while let Ok(view) = self
            .views
            .recv_timeout(PATIENCE.saturating_sub(start.elapsed()))
        {
            if is_expected(&view) {
                return view;
            }
            last = view;
        }
        panic!("the last view was {last:#}");
    }

    /// Waits for so many requests, and checks that there are no more.
    #[track_caller]
    fn counts(&self, requests: u64) -> Value {
        let view = self.until(|view| view["requests"].as_u64() >= Some(requests));
        assert_has(&view, json!({"requests": requests, "rejected": 0}));
        view
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Makes changes that all fall between two of its looks.
    fn unseen(&self, change: impl FnOnce()) {
        self.signal("STOP");
        change();
        self.signal("CONT");
    }

    /// Lets it look a few more times, stops it, and returns its last view.
    #[track_caller]
    fn stop(mut self) -> Value {
        self.views.try_iter().for_each(drop);
        (0..3).for_each(|_| drop(self.until(|_| true)));
        self.signal("TERM");
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
        self.views.iter().last().unwrap()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Lines that all differ, and are all of one length.
fn lines(numbers: Range<u32>) -> String {
    log(numbers.map(|n| Line::browser(format!("/p/{n:07}"))))
}

fn append(sandbox: &Sandbox, name: &str, bytes: impl AsRef<[u8]>) {
    let file = File::options()
        .append(true)
        .create(true)
        .open(sandbox.path(name));
    file.unwrap().write_all(bytes.as_ref()).unwrap();
}
