//! A page's bytes to a tree, in the encoding that the page declares and within limits.

use std::time::{Duration, Instant};

use encoding_rs::Encoding;
use html5ever::TokenizerResult;
use html5ever::tendril::TendrilSink;
use scraper::{Html, HtmlTreeSink};

use crate::input::decode_text;

/// The limits are tested after each piece of this many bytes.
const PIECE: usize = 4096;
/// The parser's time grows with the square of the depth. Browsers flatten a page at 512.
const DEEPEST: usize = 2_000;
const MOST_NODES: usize = 2_000_000;
/// For whatever else makes the parser slow, such as a tag with a million attributes.
const LONGEST: Duration = Duration::from_secs(10);

/// `declared` is the encoding that a header names. The error is a reason.
pub(super) fn parse(
    bytes: &[u8],
    declared: Option<&'static Encoding>,
) -> Result<Html, &'static str> {
    // As in a browser, a byte-order mark beats a header, and that beats a `<meta>`.
    let mut encoding = Encoding::for_bom(bytes)
        .map(|(encoding, _)| encoding)
        .or(declared);
    let deadline = Instant::now() + LONGEST;
    'restart: loop {
        let text = encoding.map_or_else(|| decode_text(bytes), |it| it.decode(bytes).0);
        let parser =
            html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), Default::default());
        let mut rest = &*text;
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.ceil_char_boundary(PIECE));
            parser.input_buffer.push_back(piece.into());
            loop {
                match parser.tokenizer.feed(&parser.input_buffer) {
                    TokenizerResult::Done => break,
                    TokenizerResult::EncodingIndicator(label) if encoding.is_none() => {
                        // A page that can say UTF-16 in ASCII is not in UTF-16.
                        encoding = Encoding::for_label_no_replacement(label.as_bytes())
                            .map(Encoding::output_encoding);
                        if encoding.is_some() {
                            continue 'restart;
                        }
                    }
                    _ => {}
                }
            }
            check_limits(&parser.tokenizer.sink.sink.0.borrow(), deadline)?;
        }
        return Ok(parser.finish());
    }
}

fn check_limits(html: &Html, deadline: Instant) -> Result<(), &'static str> {
    let mut nodes = html.tree.nodes();
    if nodes.len() > MOST_NODES {
        Err("it has more than the limit of 2,000,000 elements and texts")
    } else if nodes
        .next_back()
        .is_some_and(|last| last.ancestors().nth(DEEPEST).is_some())
    {
        Err("its elements are nested deeper than the limit of 2,000")
    } else if Instant::now() > deadline {
        Err("its HTML takes longer to parse than the limit of 10 s")
    } else {
        Ok(())
    }
}
