//! Splitting a URL at its marks. `str::split` costs several times as much on such short texts.

use crate::util::find;

/// The texts between two kinds of mark, without the empty ones. The marks must be ASCII.
#[derive(Clone)]
pub(super) struct Pieces<'a, const ONE: u8, const OTHER: u8>(pub &'a str);

impl<'a, const ONE: u8, const OTHER: u8> Iterator for Pieces<'a, ONE, OTHER> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let start = self.0.bytes().position(|it| it != ONE && it != OTHER)?;
        let text = &self.0[start..];
        let end = find::either(ONE, OTHER, text.as_bytes()).unwrap_or(text.len());
        let piece;
        (piece, self.0) = text.split_at(end);
        Some(piece)
    }
}

impl<const ONE: u8, const OTHER: u8> DoubleEndedIterator for Pieces<'_, ONE, OTHER> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let is_mark = |byte| byte == ONE || byte == OTHER;
        let text = &self.0[..=self.0.bytes().rposition(|it| !is_mark(it))?];
        let piece;
        (self.0, piece) = text.split_at(text.bytes().rposition(is_mark).map_or(0, |at| at + 1));
        Some(piece)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_are_those_of_split_from_either_end() {
        for text in [
            "",
            "&;",
            "a",
            "é&b;;ü&",
            ";a=1&&a-long-piece-of-more-than-16-bytes",
        ] {
            let pieces = Pieces::<b'&', b';'>(text);
            let expected = text.split(['&', ';']).filter(|it| !it.is_empty());
            assert!(pieces.clone().eq(expected.clone()), "{text}");
            assert!(pieces.rev().eq(expected.rev()), "{text}");
        }
    }
}
