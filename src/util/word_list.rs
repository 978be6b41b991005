//! A fixed list of words that can refuse most other words without comparing any.

/// The words must be ASCII, and not empty.
pub(crate) struct WordList {
    words: &'static [&'static str],
    /// For each letter, a bit for the length of each word that starts with it.
    by_first: [u32; 32],
    by_last: [u32; 32],
}

impl WordList {
    pub const fn new(words: &'static [&'static str]) -> Self {
        let (mut by_first, mut by_last, mut at) = ([0; 32], [0; 32], 0);
        while at < words.len() {
            let word = words[at].as_bytes();
            by_first[place(word[0])] |= length_bit(word);
            by_last[place(word[word.len() - 1])] |= length_bit(word);
            at += 1;
        }
        Self {
            words,
            by_first,
            by_last,
        }
    }

    #[inline]
    pub fn contains(&self, word: &str) -> bool {
        self.may_contain(word.as_bytes()) && self.words.contains(&word)
    }

    #[inline]
    pub fn contains_in_any_case(&self, word: &str) -> bool {
        self.may_contain(word.as_bytes())
            && self.words.iter().any(|it| it.eq_ignore_ascii_case(word))
    }

    #[inline(always)]
    fn may_contain(&self, word: &[u8]) -> bool {
        let (Some(&first), Some(&last)) = (word.first(), word.last()) else {
            return false;
        };
        self.by_first[place(first)] & self.by_last[place(last)] & length_bit(word) != 0
    }
}

/// The same for a letter in either case.
const fn place(letter: u8) -> usize {
    letter as usize % 32
}

const fn length_bit(word: &[u8]) -> u32 {
    1 << (word.len() % 32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_words_are_found() {
        let list = WordList::new(&["login", "_", "7z"]);
        let found = |test: fn(&WordList, &str) -> bool| {
            ["login", "LOGIN", "_", "7Z", "lapin", "logins", ""].map(|word| test(&list, word))
        };
        assert_eq!(
            found(WordList::contains),
            [true, false, true, false, false, false, false]
        );
        assert_eq!(
            found(WordList::contains_in_any_case),
            [true, true, true, true, false, false, false]
        );
    }
}
