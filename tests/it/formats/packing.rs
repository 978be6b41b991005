//! Archives, encodings and folders.

use serde_json::Value;

use super::hits;
use crate::support::{Line, PACKERS, Report, Sandbox, assert_says, gzip, log, tar, zip};

/// Random enough that half of the packed bytes hold about half of the lines.
fn pages(folder: &str, count: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    log((0..count).map(|_| Line::googlebot(format!("/{folder}/{}", random.u64(..))))).into()
}

#[track_caller]
fn report(sandbox: &Sandbox, path: &str) -> Value {
    sandbox.botlog(&[path, "--only", "bots"]).report()
}

#[test]
fn packing_is_known_by_content_whatever_the_name_and_however_nested() {
    let sandbox = Sandbox::new();
    for (outer, pack) in PACKERS {
        sandbox.write(&format!("logs/{outer}.txt"), pack(&pages(outer, 3)));
        for (inner, pack_first) in PACKERS {
            let name = format!("logs/{inner}-in-{outer}");
            sandbox.write(&name, pack(&pack_first(&pages(&name, 3))));
        }
    }
    sandbox.write("logs/plain.gz", pages("plain", 3));
    assert_eq!(report(&sandbox, "logs").line_counts(), [57 * 3, 0, 0, 0]);
}

#[test]
fn every_packing_can_come_from_standard_input() {
    let sandbox = Sandbox::new();
    for (kind, pack) in PACKERS {
        let botlog = sandbox.botlog(&["-", "--only", "bots"]);
        let report = botlog.stdin(pack(&pages(kind, 3))).report();
        assert_eq!(report.line_counts(), [3, 0, 0, 0], "{kind}");
    }
}

#[test]
fn a_truncated_archive_gives_what_it_holds_and_a_warning() {
    let sandbox = Sandbox::new();
    for (kind, pack) in PACKERS {
        let packed = pack(&pages(kind, 4000));
        sandbox.write(&format!("logs/cut.{kind}"), &packed[..packed.len() * 3 / 4]);
    }
    let botlog = sandbox.botlog(&["logs", "--only", "bots", "--format", "json"]);
    let output = botlog.run().exits(0);
    let report = output.report();
    let files = report["input"]["files"].as_array().unwrap();
    for (kind, _) in PACKERS {
        let name = format!("logs/cut.{kind}");
        let names = [name.clone(), format!("{name}/a.log")];
        let file = files
            .iter()
            .find(|file| names.iter().any(|name| file["name"] == *name));
        let file = file.expect(kind);
        assert!(
            (1500..3300).contains(&file["requests"].as_u64().unwrap()),
            "{file}"
        );
        assert!(file["damage"].is_string(), "{file}");
        assert_says(&output.stderr, &[&name]);
    }
}

#[test]
fn padding_after_gzip_is_no_damage_but_other_bytes_are() {
    let sandbox = Sandbox::new();
    let (member, padding) = (gzip(pages("a", 3)), vec![0; 200_000]);
    for (tail, is_damaged) in [(&b"\n"[..], false), (b"not gzip at all", true)] {
        sandbox.write("a.gz", [&member, &padding, &member, tail].concat());
        let report = report(&sandbox, "a.gz");
        assert_eq!(report.line_counts(), [6, 0, 0, 0]);
        assert_eq!(
            report["input"]["files"][0]["damage"].is_string(),
            is_damaged
        );
    }
}

#[test]
fn a_tar_header_has_a_limit_that_members_do_not() {
    let sandbox = Sandbox::new();
    let (large, log) = (vec![b'a'; 17 << 20], pages("a", 3));
    let packed = tar(&[(".hidden", &large), ("a.log", &log)]);
    let mut name = tar::Header::new_gnu();
    name.set_entry_type(tar::EntryType::GNULongName);
    name.set_size(2 << 30);
    name.set_cksum();
    sandbox.write("a.tar", [&packed[..], name.as_bytes(), &large].concat());
    let output = sandbox
        .botlog(&["a.tar", "--format", "json"])
        .run()
        .exits(0);
    assert_eq!(output.report().line_counts(), [3, 0, 0, 0]);
    assert_says(&output.stderr, &["a.tar", "16 MiB"]);
}

#[test]
fn an_archive_is_read_like_a_folder() {
    let (old, new) = (gzip(pages("old", 2)), pages("new", 3));
    let members = [
        ("logs/access.log", &new[..]),
        ("logs/access.log.1.gz", &old),
        (
            "logs/error.log",
            b"[Mon Mar 02 10:00:00.1 2026] [core:error] [pid 7] AH00037\n",
        ),
        ("README", b"The logs you asked for.\n"),
        ("__MACOSX/logs/._access.log", b"\0\x05\x16\x07"),
    ];
    for archive in [zip(&members), tar(&members)] {
        let report = Sandbox::new().report(archive, &["--only", "bots"]);
        assert_eq!(report.line_counts(), [5, 0, 0, 0]);
        let notes = [
            "logs/error.log (an error log)",
            "README (not an access log)",
        ];
        assert_says(&report.to_string(), &notes);
    }
}

#[test]
fn encodings_line_ends_and_padding_change_nothing() {
    fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(order).collect()
    }
    let forms: [fn(&str) -> Vec<u8>; 9] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.trim_end().into(),
        |text| ("\0".repeat(1_200_000) + text).into(),
        |text| (text.to_owned() + &"\0".repeat(5000)).into(),
        |text| {
            utf16(
                &format!("\u{feff}{}", text.replace('\n', "\r\n")),
                u16::to_le_bytes,
            )
        },
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        |text| gzip(utf16(text, u16::to_le_bytes)),
    ];
    let json = r#"{"time":"2026-03-02T10:00:00Z","url":"/é/ID","status":200,"ua":"GPTBot/1.2"}"#;
    let logs = [
        Line::gptbot("/é/ID").times(2),
        log([json; 2]),
        format!("[\n{json},\n{json}\n]\n"),
        "time,url,status,ua\n".to_owned() + &log(["1772445600,/é/ID,200,GPTBot/1.2"; 2]),
        "#Fields: date time cs-uri-stem sc-status cs(User-Agent)\n".to_owned()
            + &log(["2026-03-02 10:00:00 /é/ID 200 GPTBot/1.2"; 2]),
    ];
    let (sandbox, mut expected) = (Sandbox::new(), Vec::new());
    for (kind, text) in logs.iter().enumerate() {
        for (form, write) in forms.iter().enumerate() {
            let id = format!("{kind}-{form}");
            sandbox.write(&format!("logs/{id}"), write(&text.replace("ID", &id)));
            expected.extend(vec![format!("/%C3%A9/{id}"); 2]);
        }
    }
    assert_eq!(
        hits(&sandbox, &["logs"]).column("url"),
        Value::from(expected)
    );
    assert_eq!(report(&sandbox, "logs")["input"]["rejected"], 0);
}

#[test]
fn a_copy_counts_once_even_if_it_is_packed() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/a.log", pages("a", 3));
    sandbox.write("logs/b.log", pages("a", 3));
    sandbox.write("logs/c.log.gz", gzip(pages("a", 3)));
    sandbox.write("logs/d.log", pages("d", 3));
    let report = report(&sandbox, "logs");
    assert_eq!(report.line_counts(), [6, 0, 0, 0]);
    let notes = [
        "b.log is a copy of logs/a.log",
        "c.log.gz is a copy of logs/a.log",
    ];
    assert_says(&report.to_string(), &notes);
    assert_eq!(hits(&sandbox, &["logs"]).as_array().unwrap().len(), 6);
}

#[test]
fn thousands_of_small_files() {
    let sandbox = Sandbox::new();
    for index in 0..2000 {
        let name = format!("logs/{}/{index}", index % 30);
        sandbox.write(&name, pages(&name, 2));
    }
    assert_eq!(report(&sandbox, "logs").line_counts(), [4000, 0, 0, 0]);
}

#[test]
fn a_sparse_member_of_a_tar_file_is_read() {
    let text = pages("a", 30);
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::GNUSparse);
    header.set_size(text.len() as u64);
    // As after copytruncate: a hole, and then the new lines.
    let gnu = header.as_gnu_mut().unwrap();
    gnu.set_real_size(4096 + text.len() as u64);
    gnu.sparse[0].set_offset(4096);
    gnu.sparse[0].set_length(text.len() as u64);
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_data(&mut header, "a.log", &*text).unwrap();
    let report = Sandbox::new().report(archive.into_inner().unwrap(), &[]);
    assert_eq!(report["input"]["requests"], 30);
}

#[test]
fn the_members_after_an_unreadable_one_are_read() {
    let (first, last) = (pages("a", 30), pages("b", 20));
    let with_middle = |middle: &[u8]| zip(&[("a.log", &first), ("odd", middle), ("b.log", &last)]);
    let mut encrypted = with_middle(b"secret");
    let entries = memchr::memmem::find_iter(&encrypted, b"PK\x01\x02");
    // The lowest bit of an entry's flags says that it is encrypted.
    let flags = entries.into_iter().nth(1).unwrap() + 8;
    encrypted[flags] |= 1;
    for archive in [encrypted, with_middle(b"PAR1\0\0\0\0 cut short")] {
        let sandbox = Sandbox::new();
        let output = sandbox.analyse(archive, &["--json"]).run().exits(2);
        assert_says(&output.stderr, &["cannot read access.log/odd"]);
        let report: Value = output.stdout.parse().unwrap();
        assert_eq!(report["input"]["requests"], 50);
    }
}
