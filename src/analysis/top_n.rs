//! A bounded list of the highest-scoring items, the same in whatever order they come.

use std::cmp::Reverse;

/// Keeps the `most` items with the highest score; ties go to the lesser label.
#[derive(Clone, Debug)]
pub(super) struct TopN<T> {
    most: usize,
    items: Vec<(Reverse<u64>, String, T)>,
    /// The score and label that a new item must beat, once the list is full.
    threshold: Option<(Reverse<u64>, String)>,
    /// How many items were offered, kept or not.
    pub offered: u64,
}

impl<T> TopN<T> {
    pub fn new(most: usize) -> Self {
        Self {
            most,
            items: Vec::new(),
            threshold: None,
            offered: 0,
        }
    }

    /// `item` is called only if the item may be kept.
    #[inline]
    pub fn offer(&mut self, score: u64, label: &str, item: impl FnOnce() -> T) {
        self.offered += 1;
        if self
            .threshold
            .as_ref()
            .is_some_and(|(least, last)| (Reverse(score), label) > (*least, last.as_str()))
        {
            return;
        }
        self.items.push((Reverse(score), label.into(), item()));
        if self.items.len() > self.most.saturating_mul(2) {
            self.trim();
        }
    }

    fn trim(&mut self) {
        self.items.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
        if self.items.len() > self.most {
            self.items.truncate(self.most);
            self.threshold = self
                .items
                .last()
                .map(|(score, label, _)| (*score, label.clone()));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.offered += other.offered;
        self.items.extend(other.items);
        self.trim();
    }

    /// The labels and items, best first.
    pub fn finish(mut self) -> impl Iterator<Item = (String, T)> {
        self.trim();
        self.items.into_iter().map(|(_, label, item)| (label, item))
    }
}

impl TopN<()> {
    /// The labels, best first.
    pub fn labels(&self) -> Vec<String> {
        self.clone().finish().map(|(label, ())| label).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_go_to_the_lesser_label_in_any_order() {
        let mut offers: Vec<_> = (0..100).map(|n| (n % 7, format!("{n:03}"))).collect();
        for seed in 0..5 {
            fastrand::Rng::with_seed(seed).shuffle(&mut offers);
            let mut top = TopN::new(3);
            offers
                .iter()
                .for_each(|(score, label)| top.offer(*score, label, || ()));
            assert_eq!(top.labels(), ["006", "013", "020"]);
        }
    }
}
