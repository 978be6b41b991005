//! The test that every kind of finding is raised by its example, with evidence that matches its count.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::time::Duration;

use chrono::{DateTime, Utc};

use super::{CHECKS, Check};
use crate::pipeline::{self, FetchLimits, HitList, HitSelection, Options};

#[allow(dead_code, reason = "the integration tests use the rest")]
#[path = "../../../tests/it/support/line.rs"]
mod line;

pub(in crate::analysis) use line::{IMPOSTOR, Line};

/// A small log, and what is needed beside it.
#[derive(Default)]
pub(in crate::analysis) struct Example {
    log: Vec<u8>,
    robots: Option<&'static str>,
    sitemap: Option<&'static str>,
    crawl: Option<String>,
    search_console: Option<&'static str>,
    is_weekly: bool,
    /// For `check`: each path, with the whole of its answer after `HTTP/1.1`.
    answers: Vec<(&'static str, String)>,
}

impl Example {
    pub fn of(lines: impl IntoIterator<Item = impl Display>) -> Self {
        Self::of_bytes(line::log(lines).into())
    }

    pub fn of_bytes(log: Vec<u8>) -> Self {
        Self {
            log,
            ..Self::default()
        }
    }

    /// The file is dated 1 January 2026.
    pub fn robots(mut self, text: &'static str) -> Self {
        self.robots = Some(text);
        self
    }

    pub fn sitemap(mut self, text: &'static str) -> Self {
        self.sitemap = Some(text);
        self
    }

    pub fn crawl(mut self, table: &str) -> Self {
        self.crawl = Some(table.into());
        self
    }

    pub fn search_console(mut self, table: &'static str) -> Self {
        self.search_console = Some(table);
        self
    }

    /// Has the log's pages checked on a server that gives this answer. `head` is a status, and any
    /// headers on further lines.
    pub fn answer(mut self, path: &'static str, head: &str, body: &str) -> Self {
        let (head, length) = (head.replace('\n', "\r\n"), body.len());
        self.answers.push((
            path,
            format!("{head}\r\nContent-Length: {length}\r\n\r\n{body}"),
        ));
        self
    }

    /// Returns the origin of a server that gives the answers, and 404 for any other path.
    fn serve(&self) -> String {
        let (listener, answers) = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            self.answers.clone(),
        );
        let origin = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let found = answers
                    .iter()
                    .find(|it| head[0].split(' ').nth(1) == Some(it.0));
                let answer = found.map_or("404 No\r\nContent-Length: 0\r\n\r\n", |it| &it.1);
                stream
                    .write_all(format!("HTTP/1.1 {answer}").as_bytes())
                    .ok();
            }
        });
        origin
    }

    pub fn weekly(mut self) -> Self {
        self.is_weekly = true;
        self
    }

    /// Writes the files, with IP lists that verify [`Line::googlebot`] and [`Line::gptbot`].
    fn set_up(&self, folder: &Path) -> Options {
        let write = |name: &str, content: &[u8]| {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, content).unwrap();
            path.to_str().unwrap().to_owned()
        };
        write("access.log", &self.log);
        for (file, network) in [
            ("common-crawlers", "192.0.2.0/27"),
            ("gptbot", "198.51.100.0/28"),
        ] {
            let list = serde_json::json!({
                "creationTime": "2026-01-01T00:00:00.000000",
                "prefixes": [{"ipv4Prefix": network}],
            });
            write(&format!("ranges/{file}.json"), list.to_string().as_bytes());
        }
        let mut options = Options::default()
            .offline(true)
            .cache_dir(folder.join("cache"))
            .ranges(folder.join("ranges"));
        if let Some(text) = self.robots {
            let path = write("robots.txt", text.as_bytes());
            let date: DateTime<Utc> = "2026-01-01T00:00:00Z".parse().unwrap();
            let file = File::options().write(true).open(&path).unwrap();
            file.set_modified(date.into()).unwrap();
            options = options.robots(path);
        }
        if let Some(text) = self.sitemap {
            options = options.sitemap(write("sitemap.txt", text.as_bytes()));
        }
        if let Some(table) = &self.crawl {
            options = options.crawl(write("crawl.csv", table.as_bytes()));
        }
        if let Some(table) = self.search_console {
            options = options.search_console(write("Pages.csv", table.as_bytes()));
        }
        options
    }
}

fn assert_raised_with_its_evidence(check: &Check) {
    let (kind, example) = (check.kind.name, (check.example)());
    let folder = tempfile::tempdir().unwrap();
    let options = example.set_up(folder.path());
    let logs = [folder.path().join("access.log")];
    if example.is_weekly {
        let report = pipeline::weekly(&logs, &options).unwrap();
        let finding = report.findings.iter().find(|finding| finding.kind == kind);
        assert_eq!(finding.map(|it| &it.command), Some(&None), "{kind}");
        return;
    }
    if !example.answers.is_empty() {
        let limits = FetchLimits {
            pause: Duration::ZERO,
            ..FetchLimits::default()
        };
        let origin = example.serve().parse().unwrap();
        let findings = pipeline::check_site(&logs, &options, &origin, limits)
            .unwrap()
            .findings;
        return assert!(
            findings.iter().any(|it| it.kind == kind),
            "no {kind} in {findings:#?}"
        );
    }
    let findings = pipeline::analyse(&logs, &options).unwrap().findings;
    assert!(
        findings.iter().any(|it| it.kind == kind),
        "no {kind} in {findings:#?}"
    );
    for finding in findings.iter().filter(|it| it.command.is_some()) {
        // This is what `botlog hits --finding` lists.
        let selection = HitSelection {
            finding: Some(&finding.id),
            ..HitSelection::default()
        };
        let hits = HitList::select(&logs, &options, selection);
        let mut matches = 0;
        let listed = hits.unwrap().for_each_line(|_| {
            matches += 1;
            Ok(())
        });
        listed.unwrap();
        assert_eq!(
            matches, finding.hits,
            "{} in the example of {kind}",
            finding.id
        );
    }
}

#[test]
fn every_kind_is_raised_by_its_example_and_counts_the_hits_that_its_evidence_lists() {
    CHECKS
        .iter()
        .copied()
        .for_each(assert_raised_with_its_evidence);
}

#[test]
fn no_kind_is_listed_twice() {
    let names = BTreeSet::from_iter(CHECKS.iter().map(|check| check.kind.name));
    assert_eq!(names.len(), CHECKS.len());
}
