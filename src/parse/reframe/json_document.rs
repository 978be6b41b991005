//! Streams the records out of JSON that is not one record to a line: arrays, indented objects and
//! wrappers such as `{"records": [...]}`.

use std::io::{self, BufRead, BufReader, Read};

use bstr::ByteSlice;

use super::record_list::list_key;
use crate::input::MAX_LINE;
use crate::parse::trim_line;

/// The keys under which exports list their records.
const WRAPPERS: [&str; 8] = [
    "records", "Records", "logs", "entries", "data", "result", "results", "value",
];

/// Returns the text after the comments or the Markdown fence that a pasted document may start with.
fn after_remarks(head: &[u8]) -> &[u8] {
    let mut rest = trim_line(head);
    while let [b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..] = rest {
        rest = trim_line(rest.split_once_str("\n").unwrap_or_default().1);
    }
    rest
}

/// Finds the records in JSON that arrives in pieces, and writes each as one line.
#[derive(Default)]
pub(super) struct JsonSplitter {
    /// The record so far, without the white space between its tokens.
    record: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// Whether a list of records is open.
    in_list: bool,
    /// Whether that list is inside an object, the rest of which is not a record.
    in_wrapper: bool,
    met_wrapper: bool,
    /// The key of the lists of records, if it is none of [`WRAPPERS`] or lies deeper.
    list_key: Option<Vec<u8>>,
    /// Whether the document is a list of lists.
    has_rows: bool,
    /// The depth of the object that the open list is in.
    wrapper_depth: usize,
    /// If the record is a list, how many of its items have begun. They get their numbers as keys.
    items: Option<usize>,
    /// Whether the current line is not JSON. Such a line is passed on whole, for the parser to
    /// reject.
    in_text: bool,
    after_line_end: bool,
}

impl JsonSplitter {
    /// Returns `None` unless a file that starts with `head` is such JSON.
    pub fn for_log(head: &[u8]) -> Option<Self> {
        let (list_key, head) = (list_key(after_remarks(head)), trim_line(head));
        let first_item = head.strip_prefix(b"[").map(<[u8]>::trim_ascii_start);
        let is_list = matches!(first_item, Some([] | [b'{' | b']', ..] | [b'[', b'"', ..]));
        if !(list_key.is_some() || is_list || head.starts_with(b"{")) {
            return None;
        }
        let (mut trial, mut out) = (Self::default(), Vec::new());
        trial.feed(head, &mut out);
        let first_length = |text: &[u8]| {
            let line = ByteSlice::lines(text).next()?;
            Some(
                line.iter()
                    .filter(|b| !b.is_ascii_whitespace() && **b != b',')
                    .count(),
            )
        };
        let is_reframed = !out.is_empty() && first_length(&out) != first_length(head);
        (list_key.is_some() || is_list || trial.met_wrapper || is_reframed).then(|| Self {
            // The usual wrappers are split as they always were, since a history knows each line.
            list_key: list_key.filter(|_| !trial.met_wrapper),
            has_rows: first_item.is_some_and(|it| it.starts_with(b"[\"")),
            ..Self::default()
        })
    }

    fn feed(&mut self, mut input: &[u8], out: &mut Vec<u8>) {
        while let Some((&byte, rest)) = input.split_first() {
            if self.in_string && !self.escaped && !matches!(byte, b'"' | b'\\' | b'\n') {
                let (plain, rest) = input
                    .split_at(memchr::memchr3(b'"', b'\\', b'\n', input).unwrap_or(input.len()));
                self.keep(plain);
                input = rest;
                continue;
            }
            self.step(byte, out);
            (input, self.after_line_end) = (rest, byte == b'\n');
        }
    }

    fn step(&mut self, byte: u8, out: &mut Vec<u8>) {
        match byte {
            b'\n' if self.in_string || self.in_text => self.end_record(out),
            _ if self.in_text => self.keep(&[byte]),
            _ if self.in_string => {
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
                self.keep(&[byte]);
            }
            _ if byte.is_ascii_whitespace() => {}
            _ if self.depth == 0 => self.between_records(byte),
            b',' if self.depth == 1 && self.items.is_some() => self.start_item(b","),
            b']' if self.depth == 1 && self.items.is_some() => {
                self.keep(b"}");
                self.end_record(out);
            }
            // A nested object would be indented, so this starts a new record and the last was cut
            // off.
            b'{' if self.after_line_end
                && !self.record.ends_with(b"[")
                && !self.record.ends_with(b":") =>
            {
                self.end_record(out);
                self.between_records(byte);
            }
            b'{' | b'[' if self.opens_list(byte) => {
                self.record.clear();
                self.wrapper_depth = self.depth - 1;
                (self.depth, self.in_list, self.in_wrapper, self.met_wrapper) =
                    (0, true, true, true);
                self.between_records(byte);
            }
            _ => {
                self.keep(&[byte]);
                match byte {
                    b'"' => self.in_string = true,
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' if self.depth == 1 => self.end_record(out),
                    b'}' | b']' => self.depth -= 1,
                    _ => {}
                }
            }
        }
    }

    /// Whether `first` starts the first record of a list.
    fn opens_list(&self, first: u8) -> bool {
        let before = self.record.strip_suffix(b"\":[");
        let Some(key) = before.and_then(|before| before.rsplit_str("\"").next()) else {
            return false;
        };
        match &self.list_key {
            Some(wanted) => key == wanted && !(self.in_list && self.in_wrapper),
            None => {
                (first, self.depth, self.in_list) == (b'{', 2, false)
                    && WRAPPERS.iter().any(|wrapper| key == wrapper.as_bytes())
            }
        }
    }

    fn start_item(&mut self, before: &[u8]) {
        let number = self.items.unwrap_or(0) + 1;
        self.keep(before);
        self.keep(format!("\"{number}\":").as_bytes());
        self.items = Some(number);
    }

    fn between_records(&mut self, byte: u8) {
        match byte {
            b'[' if self.in_list && (self.in_wrapper || self.has_rows) => {
                self.depth = 1;
                self.start_item(b"{");
            }
            b'[' => self.in_list = true,
            b']' if self.in_wrapper => (self.in_list, self.depth) = (false, self.wrapper_depth),
            b']' => self.in_list = false,
            // Separators, padding and a byte-order mark.
            b',' | 0 | 0x1e | 0xef | 0xbb | 0xbf => {}
            _ => {
                (self.depth, self.in_text) = (usize::from(byte == b'{'), byte != b'{');
                self.keep(&[byte]);
            }
        }
    }

    fn keep(&mut self, text: &[u8]) {
        if self.record.len() <= MAX_LINE {
            self.record.extend_from_slice(text);
        }
    }

    fn end_record(&mut self, out: &mut Vec<u8>) {
        let is_wrapper_end = self.in_wrapper && !self.in_list;
        if !is_wrapper_end && !self.record.is_empty() {
            super::write_line(&[&self.record], out);
        }
        self.record.clear();
        self.in_wrapper &= !is_wrapper_end;
        self.items = None;
        (self.depth, self.in_string, self.escaped, self.in_text) = (0, false, false, false);
    }
}

/// Reads a JSON document as one record to a line.
pub(super) struct JsonRecordReader<R> {
    text: BufReader<R>,
    splitter: JsonSplitter,
    out: io::Cursor<Vec<u8>>,
}

impl<R: Read> JsonRecordReader<R> {
    pub fn new(text: R, splitter: JsonSplitter) -> Self {
        Self {
            text: BufReader::with_capacity(64 << 10, text),
            splitter,
            out: io::Cursor::default(),
        }
    }
}

impl<R: Read> Read for JsonRecordReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.out.position() == self.out.get_ref().len() as u64 {
            self.out.set_position(0);
            let out = self.out.get_mut();
            out.clear();
            let input = self.text.fill_buf()?;
            let length = input.len();
            if length == 0 {
                self.splitter.end_record(out);
                break;
            }
            self.splitter.feed(input, out);
            self.text.consume(length);
        }
        self.out.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn records(text: &str) -> Option<String> {
        let splitter = JsonSplitter::for_log(text.as_bytes())?;
        Some(io::read_to_string(JsonRecordReader::new(text.as_bytes(), splitter)).unwrap())
    }

    #[test]
    fn every_framing_gives_the_same_lines() {
        let (a, b) = (r#"{"a":"} \"]","n":[{"m":1}]}"#, r#"{"b":2}"#);
        for text in [
            format!("\u{feff}[{a}, {b}]"),
            format!("[\n{a},\n{b}\n]\n"),
            format!("[{a}]\n[{b}]\n"),
            format!("{a}{b}"),
            format!("{a}{b}").replace(',', ",\n  "),
            format!(r#"{{"n": 2, "records": [{a},{b}], "next": {{"x": "y"}}}}"#),
            format!("{{\"records\":[{a}]}}\n{{\"records\":[{b}]}}\n"),
        ] {
            assert_eq!(records(&text), Some(format!("{a}\n{b}\n")), "{text}");
        }
    }

    #[test]
    fn joined_batches_survive_a_cut_one_and_may_have_other_keys() {
        let record = r#"{"m":"192.0.2.1 GET /a HTTP/1.1 200"}"#;
        let text = format!(
            "{{\"records\":[{record},{record}]}}\n{{\"records\":[{{\"m\":1\n{record}\n]}}\n{{\"data\":[{record},{record}]}}\n"
        );
        let lines = records(&text).unwrap();
        assert_eq!(
            lines.lines().filter(|line| *line == record).count(),
            5,
            "{lines}"
        );
    }

    #[test]
    fn json_lines_are_left_alone_even_if_the_first_is_cut() {
        for first in [r#"{"a": 1}"#, r#"{"a": 1,"#, r#"{"a": "b"#] {
            assert_eq!(
                records(&format!("{first}\n{{\"b\": 2}}\n")),
                None,
                "{first}"
            );
        }
    }

    #[test]
    fn a_cut_array_keeps_its_last_record_to_be_rejected() {
        assert_eq!(
            records(r#"[{"a":1},{"b":"#).unwrap(),
            "{\"a\":1}\n{\"b\":\n"
        );
    }
}
