//! The words of the trades that hacked sites are made to advertise.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::model::url::{self, Url};

/// Gambling, pills, adult sites, loans and counterfeits. Any site may have a few of these, so only
/// many pages with several of them count. There must be at most 64.
const WORDS: [&str; 56] = [
    "casino",
    "slot",
    "slots",
    "pgslot",
    "slotxo",
    "poker",
    "baccarat",
    "roulette",
    "jackpot",
    "lottery",
    "lotto",
    "bet",
    "betting",
    "ufa",
    "ufabet",
    "sbobet",
    "togel",
    "gacor",
    "judi",
    "maxwin",
    "bahis",
    "kumar",
    "cassino",
    "kasyno",
    "viagra",
    "cialis",
    "levitra",
    "kamagra",
    "tadalafil",
    "sildenafil",
    "xanax",
    "tramadol",
    "pills",
    "porn",
    "porno",
    "xxx",
    "sexy",
    "escort",
    "payday",
    "replica",
    "สล็อต",
    "บาคาร่า",
    "คาสิโน",
    "หวย",
    "แทงบอล",
    "казино",
    "ставки",
    "카지노",
    "바카라",
    "토토",
    "博彩",
    "彩票",
    "赌场",
    "カジノ",
    "激安",
    "コピー",
];

/// A bit for each of the words that some URLs have.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct SpamWords(u64);

impl SpamWords {
    pub fn of(url: Url<'_>) -> Self {
        static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
            let mut builder = AhoCorasick::builder();
            builder
                .ascii_case_insensitive(true)
                .match_kind(MatchKind::LeftmostLongest);
            builder.build(WORDS).expect("a few short patterns fit")
        });
        let text = url::decode(url.text);
        let is_letter = |at: Option<usize>| {
            at.and_then(|at| text.as_bytes().get(at))
                .is_some_and(u8::is_ascii_alphabetic)
        };
        let whole = FINDER.find_iter(&*text);
        let whole =
            whole.filter(|it| !is_letter(it.start().checked_sub(1)) && !is_letter(Some(it.end())));
        Self(whole.fold(0, |bits, word| bits | 1 << word.pattern().as_u32()))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    pub fn list(self) -> Vec<String> {
        let words = (0..).zip(WORDS).filter(|(bit, _)| self.0 >> bit & 1 == 1);
        let mut words = Vec::from_iter(words.map(|(_, word)| word));
        // One of "slot" and "slots" is enough.
        words.dedup_by(|later, earlier| later.contains(*earlier));
        words
            .into_iter()
            .map(|word| format!("\"{word}\""))
            .collect()
    }
}
