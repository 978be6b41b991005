//! Fuzzes the reading of exports, as text and as the parts of a workbook.

use std::io::{Cursor, Read, Write};

use super::PageExport;
use crate::fuzz;
use crate::report::PageSource;
use crate::site::HostAliases;

fn is_read(content: &[u8]) -> bool {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content).unwrap();
    let read = |source| match PageExport::load(file.path(), source, &HostAliases::default()) {
        Ok(export) => {
            export.warnings.iter().for_each(|it| fuzz::assert_inert(it));
            export
                .hosts
                .iter()
                .for_each(|it| fuzz::assert_printable(it));
            let urls = export.frame.column("url").unwrap().str().unwrap();
            assert!(urls.iter().all(|url| url.unwrap().starts_with('/')));
            true
        }
        Err(cause) => {
            fuzz::assert_inert(&cause.to_string());
            false
        }
    };
    read(PageSource::Crawl) || read(PageSource::SearchConsole)
}

#[test]
fn tables() {
    let seeds = [
        &b"\xef\xbb\xbfInternal\r\nAddress,Status Code,Indexability,Title 1,Crawl Depth,Canonical,Crawl Timestamp\r\n\
           https://a.example/\xe9,200,Non-Indexable,\"a,\n\"\"b\",1,/b,2026-02-03 10:00\r\nhttp://a.example/,301,,,0,,\r\n"[..],
        b"Seite;Klicks;Impressionen;CTR;Position\nhttps://a.example/#b;1.200;3 400;35,29 %;1,5\n",
        b"URL\tLast crawled\nwww.a.example/?q\t13/02/2026\n/b\tFeb 3, 2026\n",
    ];
    fuzz::run(150, seeds, is_read);
}

/// Each part is changed inside the zip file, whose checksums would otherwise stop every change.
#[test]
fn workbooks() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    let dated = rust_xlsxwriter::Format::new().set_num_format("yyyy-mm-dd");
    sheet
        .write_row(0, 0, ["URL", "Clicks", "Last crawled", "Indexable"])
        .unwrap();
    sheet
        .write(1, 0, "https://a.example/")
        .unwrap()
        .write(1, 1, 5)
        .unwrap();
    sheet
        .write_with_format(1, 2, 46_000, &dated)
        .unwrap()
        .write(1, 3, true)
        .unwrap();
    let mut original =
        zip::ZipArchive::new(Cursor::new(workbook.save_to_buffer().unwrap())).unwrap();
    for part in [
        "worksheets/sheet1.xml",
        "sharedStrings.xml",
        "workbook.xml",
        "styles.xml",
        "_rels/workbook.xml.rels",
    ] {
        let (name, mut seed) = (format!("xl/{part}"), Vec::new());
        original
            .by_name(&name)
            .unwrap()
            .read_to_end(&mut seed)
            .unwrap();
        fuzz::run(60, [seed], |changed| {
            let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
            for at in 0..original.len() {
                let member = original.by_index_raw(at).unwrap();
                if member.name_raw() == name.as_bytes() {
                    zip.start_file(&name, zip::write::SimpleFileOptions::default())
                        .unwrap();
                    zip.write_all(changed).unwrap();
                } else {
                    zip.raw_copy_file(member).unwrap();
                }
            }
            is_read(&zip.finish().unwrap().into_inner())
        });
    }
}
