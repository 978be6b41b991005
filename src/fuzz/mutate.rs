//! Small changes to text, of the kinds that break parsers.

use fastrand::Rng;

const LONGEST: usize = 16 << 10;
const SYNTAX: &[u8] = b"\"'\\{}[]()<>|,:;#%$&?=*/.+- \t\r\n\0\x1b\x80\xff";
const WORDS: &str = "é 😀 \u{202e} \u{feff} %0A %25 %c3 \\x22 \\u00e9 \\ud83d &amp; &#0; null -1 0 00 \
    1e400 0.0000000001 60 999 65536 4294967295 4294967296 17592186044415 9223372036854775807 \
    18446744073709551616 1969 1970 2106 9999 ::ffff:192.0.2.1 /0 /129 ../ // <x-tag>";

/// A changed copy of one of the `texts`, perhaps with parts of others.
pub fn mutate(random: &mut Rng, texts: &[Vec<u8>]) -> Vec<u8> {
    let mut text = random.choice(texts).unwrap().clone();
    for _ in 0..random.usize(1..5) {
        let place = span(random, &text);
        let other = random.choice(texts).unwrap();
        let new = match random.u8(..16) {
            0..3 => vec![*random.choice(SYNTAX).unwrap()],
            3 => vec![random.u8(..)],
            4..6 => Vec::new(),
            6..10 => word(random).into(),
            10 => [&text[place.clone()], word(random).as_bytes()].concat(),
            11 => text[place.clone()].repeat(random.usize(2..80)),
            12..14 => other[span(random, other)].into(),
            14 => [b"\n", &other[..], b"\n"].concat(),
            _ => {
                text.truncate(place.start);
                continue;
            }
        };
        text.splice(place, new);
        // After each change, or a repeat of a repeat would take gigabytes.
        text.truncate(LONGEST);
    }
    text
}

fn word(random: &mut Rng) -> &'static str {
    random.choice(Vec::from_iter(WORDS.split(' '))).unwrap()
}

/// A few bytes, or a whole word or number.
fn span(random: &mut Rng, text: &[u8]) -> std::ops::Range<usize> {
    let at = random.usize(..=text.len());
    if random.bool() {
        let most = 1 << random.u8(..6);
        return at..text.len().min(at + random.usize(..=most));
    }
    let (before, after) = text.split_at(at);
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric();
    at - before.iter().rev().take_while(is_word).count()
        ..at + after.iter().take_while(is_word).count()
}
