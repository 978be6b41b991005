//! Fuzz tests: mutated logs and format strings.

use std::io::Read;

use bstr::ByteSlice;

use super::formats::DEFINITIONS;
use super::{FormatSettings, Formats, NoRequest, Precedents, trim_line};
use crate::fuzz;

/// Parses all of `text`, and returns whether it holds a request.
fn read(formats: &Formats, text: &[u8]) -> bool {
    read_after(formats, b"", text)
}

/// The same, after another log that may lend its layout.
fn read_after(formats: &Formats, earlier: &[u8], text: &[u8]) -> bool {
    let precedents = || {
        let mut precedents = Precedents::default();
        drop(formats.open(earlier, &mut precedents));
        precedents
    };
    if let Ok(log) = formats.describe(String::new(), text, &mut precedents()) {
        (log.notes
            .iter()
            .chain(log.fields.iter().flat_map(|it| &it.values)))
        .for_each(|it| fuzz::assert_inert(it));
    }
    let (mut reader, Ok(layout)) = formats.open(text, &mut precedents()) else {
        return false;
    };
    let mut lines = Vec::new();
    reader.read_to_end(&mut lines).unwrap();
    layout.parser().apply_directives(&lines);
    let (mut parser, mut requests) = (layout.parser(), 0);
    parser.follow_gained_fields(&lines);
    for (number, line) in (1..).zip(lines.split_str("\n")) {
        match parser.parse(number, line) {
            Ok(request) => {
                assert!(
                    request.status.0 < 1000 && request.bytes < 1 << 50,
                    "{request:?}"
                );
                requests += 1;
            }
            Err(NoRequest::Rejected(mismatch)) => {
                fuzz::assert_inert(&mismatch.describe(trim_line(line)))
            }
            Err(NoRequest::Skipped) => {}
        }
    }
    requests > 0
}

fn detect(seeds: impl IntoIterator<Item = String>) {
    let formats = Formats::new(&FormatSettings::default());
    fuzz::run(400, seeds, |text| read(&formats, text));
}

fn samples(are_json: bool) -> impl Iterator<Item = String> {
    let all = DEFINITIONS.iter().map(|entry| entry.sample.clone());
    all.filter(move |sample| sample.starts_with('{') == are_json)
}

#[test]
fn a_table_whose_broken_rows_suggest_fewer_fields_gives_its_one_request() {
    let start =
        "ip\ttimestamp\trequest\tstate\tduration\n\t1772445600123\tGET \n/a HT//P/2\t200\t25ms\n";
    let text = start.to_owned() + &"999/2\t200\t25ms\n".repeat(50);
    let formats = Formats::new(&FormatSettings::default());
    assert!(read(&formats, text.as_bytes()));
}

#[test]
fn text_logs() {
    let line = r#"a.example:443 192.0.2.1, ::1 - Ann Lee [02/Mar/2026:10:00:00 +0100] "GET /\x22 HTTP/1.1" 200 5 "-" "A/1" "10.0.0.1" rt=0.025"#;
    detect(samples(false).chain([line.into()]));
}

#[test]
fn added_fields() {
    let start = r#"10.0.0.1 - - [02/Mar/2026:10:00:00 +0000] "GET /a HTTP/1.1" 200 5 "https://a.example/" "A/1""#;
    let extras = [
        r#"rt=0.1 cip=9.9.9.9, 66.1.1.1 d:"a.example" "https://a.example" ?a=1&b=2"#,
        r#" 431 812 9100 **0/96152** [a b] "X-Real-IP: 66.1.1.1" took:12"#,
        " b.example a.example 0.001 0.356 203.0.113.5 66.1.1.1",
        r#" 61(us) (0.250) "for=\x22[2001:db8::1]:80\x22" up=77.1.1.1:443"#,
    ];
    let seeds = extras.map(|extras| format!("{start}{extras}\n").repeat(3));
    let choices = [
        "client=cip",
        "agent=extra2",
        "bytes=extra1",
        "duration-ms=took",
        "host=-",
    ];
    let settings = FormatSettings {
        fields: choices.map(|it| it.parse().unwrap()).into(),
        ..FormatSettings::default()
    };
    let chosen = Formats::new(&settings);
    fuzz::run(100, seeds.clone(), |text| read(&chosen, text));
    detect(seeds);
}

#[test]
fn copied_text_and_ports() {
    let line = |client| {
        format!(
            r#"{client} - - [02/Mar/2026:10:00:00 +0000] "GET a.example/b HTTP/1.1" 200 5 "-" "A/1""#
        )
    };
    let coloured = format!("\x1b[01;31m\x1b[K{}\x1b[m", line("192.0.2.1"));
    detect([
        line("192.0.2.1:50123") + "\n" + &line("2001:db8::1:2345"),
        line("192.0.2.1").replace(' ', "\u{a0}"),
        serde_json::json!({"MESSAGE": coloured.as_bytes()}).to_string(),
        coloured,
    ]);
}

#[test]
fn json_logs() {
    let framings = |line: String| {
        let indented = line.replace(",\"", ",\n  \"");
        [
            format!("[{line},\n{line}]"),
            format!("{{\"records\":[{indented}]}}"),
            line,
        ]
    };
    detect(samples(true).flat_map(framings));
}

#[test]
fn tables() {
    detect([
        "time,url,status,user_agent\n2026-03-02T10:00:00.5+01:00,/a,200,\"A \"\"b\"\"\nc\"\n",
        "Title\n\nDate;Time;URL;Status;Size (bytes);User-Agent\n22.03.2026;10:00:00;/a;200;1.234;A+(b)\n",
        "ip\ttimestamp\trequest\tstatus\tduration\n\t1772445600123\tGET /a HTTP/2\t200\t25ms\n",
        "time,url,status\n3/22/2026 1:00:00 PM,https://a.example/,200\n\"Mon, 02 Mar 2026 10:00:00 GMT\",/,200\n",
        "#Date: 2026-03-02 10:00:00\n#Fields: time c-ip cs-uri-stem sc-status\n10:00:00 192.0.2.1 /a 200\n",
    ].map(String::from));
}

#[test]
fn wrapped_logs() {
    let one_liners = DEFINITIONS
        .iter()
        .filter(|entry| ["combined", "caddy"].contains(&&*entry.name));
    detect(one_liners.flat_map(|entry| super::tests::wrappings(&entry.sample)));
}

/// The first line is the format, and the rest a log.
#[test]
fn format_strings() {
    let seeds = super::tests::FORMAT_STRINGS
        .map(|(format, line)| format!("{}\n{line}", format.replace('\n', " ")));
    fuzz::run(600, seeds, |text| {
        let (format, log) = text.split_once_str("\n").unwrap_or((text, b""));
        format.to_str_lossy().parse().is_ok_and(|format| {
            let settings = FormatSettings {
                format: Some(format),
                ..FormatSettings::default()
            };
            read(&Formats::new(&settings), log)
        })
    });
}

#[test]
fn inferred_layouts() {
    let formats = Formats::new(&FormatSettings::default());
    let logs = (0..40).map(|seed| super::infer::random_layouts::random_log(seed, 3));
    let seeds = Vec::from_iter(logs.filter(|log| read(&formats, log.as_bytes())));
    assert!(seeds.len() > 30);
    detect(seeds);
}

/// A blank line parts the two logs.
#[test]
fn borrowed_layouts() {
    let formats = Formats::new(&FormatSettings::default());
    let logs = (40..80).map(|seed| super::infer::random_layouts::random_log(seed, 3));
    let logs = logs.filter(|log| read(&formats, log.as_bytes()));
    fuzz::run(200, logs.map(|log| format!("{log}\n{log}")), |text| {
        let (earlier, text) = text.split_once_str("\n\n").unwrap_or((b"", text));
        read_after(&formats, earlier, text)
    });
}

#[test]
fn lists_of_records_and_paired_lines() {
    let line = r#""192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] \"GET /a HTTP/1.1\" 200 5""#;
    detect([
        format!(r#"{{"hits":{{"total":2,"hits":[{{"_source":{{"m":{line}}}}},{{"_source":{{"m":{line}}}}}]}}}}"#),
        format!(r#"{{"data":{{"result":[{{"values":[["1",{line}],["2",{line}]]}}]}}}}"#),
        "02/Mar/2026:10:00:00 +0000 [7] -> GET /a HTTP/1.1 [n]\n02/Mar/2026:10:00:00 +0000 [7] <- 200 - 25ms [n]".into(),
    ]);
}
