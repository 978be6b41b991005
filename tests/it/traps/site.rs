//! A seeded site whose crawl is written as a combined log.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use fastrand::Rng;
use serde_json::Value;

use crate::support::report;

/// Bots with no published addresses, so that no verdict bears on these tests.
const CRAWLERS: [&str; 2] = [
    "Mozilla/5.0 (compatible; Bytespider; spider-feedback@bytedance.com)",
    "Mozilla/5.0 (compatible; MJ12bot/v1.4.8; http://mj12bot.com/)",
];

pub type Part = fn(&mut Site);

#[derive(Clone, Copy)]
enum Sizes {
    ByContent,
    Random,
    Constant,
}

pub struct Site {
    pub rng: Rng,
    sizes: Sizes,
    /// Whether parameters have their English names or made-up ones.
    english: bool,
    log: String,
    requests: usize,
    /// Paths of the ordinary pages.
    pub pages: Vec<String>,
}

impl Site {
    /// Any six seeds in a row give each way of sizing with each way of naming.
    pub fn new(seed: u64) -> Self {
        let sizes = [Sizes::ByContent, Sizes::Random, Sizes::Constant][seed as usize % 3];
        let english = seed.is_multiple_of(2);
        let mut site = Self {
            rng: Rng::with_seed(seed),
            sizes,
            english,
            log: String::new(),
            requests: 0,
            pages: Vec::new(),
        };
        let sections = site.words(3);
        for index in 0..60 {
            let page = format!("/{}/{}", sections[index % 3], site.slug());
            site.get(&page);
            site.get(&page);
            site.pages.push(page);
        }
        site
    }

    pub fn with(seed: u64, parts: &[Part]) -> Self {
        let mut site = Self::new(seed);
        parts.iter().for_each(|part| part(&mut site));
        site
    }

    pub fn number(&mut self, range: RangeInclusive<usize>) -> usize {
        self.rng.usize(range)
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn page(&mut self) -> String {
        self.pages[self.rng.usize(..self.pages.len())].clone()
    }

    pub fn word(&mut self) -> String {
        let syllables = self.number(3..=4);
        (0..syllables)
            .flat_map(|_| [self.pick(b"bdfgklmnprtvz"), self.pick(b"aeiou")])
            .map(char::from)
            .collect()
    }

    pub fn words(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.word()).collect()
    }

    pub fn slug(&mut self) -> String {
        self.words(3).join("-")
    }

    pub fn name(&mut self, english: &str) -> String {
        if self.english {
            english.into()
        } else {
            self.word()
        }
    }

    pub fn hex(&mut self, digits: usize) -> String {
        (0..digits).map(|_| self.rng.digit(16)).collect()
    }

    pub fn uuid(&mut self) -> String {
        [8, 4, 4, 4, 12].map(|digits| self.hex(digits)).join("-")
    }

    /// Some of `items`, in their order.
    pub fn some<T: Clone>(&mut self, items: &[T], count: RangeInclusive<usize>) -> Vec<T> {
        let count = self.number(count);
        let chosen = BTreeSet::from_iter(self.rng.choose_multiple(0..items.len(), count));
        chosen
            .into_iter()
            .map(|index| items[index].clone())
            .collect()
    }

    /// A crawl of a few hundred URLs, each with content of its own.
    pub fn crawl(&mut self, mut url: impl FnMut(&mut Self) -> String) {
        for _ in 0..self.number(300..=700) {
            let url = url(self);
            self.get(&url);
        }
    }

    pub fn get(&mut self, url: &str) {
        self.answer(url, 200, url);
    }

    /// A crawler's request for a URL that shows `content`.
    pub fn answer(&mut self, url: &str, status: u16, content: &str) {
        let agent = CRAWLERS[usize::from(self.number(0..=4) == 0)];
        self.request(agent, url, status, content);
    }

    pub fn request(&mut self, agent: &str, url: &str, status: u16, content: &str) {
        let mut hasher = DefaultHasher::new();
        content.hash(&mut hasher);
        let bytes = match self.sizes {
            Sizes::ByContent => 8_000 + hasher.finish() % 60_000 + self.rng.u64(..80),
            Sizes::Random => self.rng.u64(2_000..90_000),
            Sizes::Constant => 5_120,
        };
        let (hour, minute, second) = (
            self.requests / 3600 % 24,
            self.requests / 60 % 60,
            self.requests % 60,
        );
        self.requests += 1;
        let time = format!("02/Mar/2026:{hour:02}:{minute:02}:{second:02} +0000");
        writeln!(
            self.log,
            r#"198.51.100.7 - - [{time}] "GET {url} HTTP/1.1" {status} {bytes} "-" "{agent}""#
        )
        .unwrap();
    }

    pub fn traps(&self) -> Vec<Value> {
        traps_in(&self.log)
    }

    pub fn log(&self) -> &str {
        &self.log
    }
}

/// The findings about traps and waste.
pub fn traps_in(log: &str) -> Vec<Value> {
    let is_trap = |finding: &&Value| {
        ["trap.", "waste."]
            .iter()
            .any(|start| finding["kind"].as_str().unwrap().starts_with(start))
    };
    report(log, &[])["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(is_trap)
        .cloned()
        .collect()
}
