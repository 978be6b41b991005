//! Exports as people save them.

use rust_xlsxwriter::Workbook;

use super::*;
use crate::support::{gzip, zip};

const CRAWL: &str = "\
Address|Content Type|Status Code|Indexability|Indexability Status|Title 1|Word Count|Folder Depth|Crawl Depth|Inlinks
https://example.com/|text/html|200|Indexable||Home|1200|0|0|2500
https://example.com/café|text/html|200|Non-Indexable|Canonicalised|Café|80|0|2|3
https://example.com/x/y|text/html|301|Non-Indexable|Redirected||0|1|3|1
";

fn crawl(separator: &str) -> String {
    CRAWL.replace('|', separator)
}

/// What `botlog pages` gives for these columns, and what it prints besides.
#[track_caller]
fn read(flag: &str, content: impl AsRef<[u8]>, columns: &[&str]) -> (Value, String) {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("export", content);
    let args = [flag, "export", "--sort", "url", "--json"];
    let output = pages(
        &sandbox,
        &log(["/", "/caf%C3%A9", "/x/y"].map(Line::googlebot)),
        &args,
    )
    .run()
    .exits(0);
    let answer: Value = serde_json::from_str(&output.stdout).unwrap();
    (
        columns.iter().map(|it| answer["rows"].column(it)).collect(),
        output.stderr,
    )
}

#[track_caller]
fn assert_is_the_crawl(content: impl AsRef<[u8]>) {
    let (read, stderr) = read(
        "--crawl",
        content,
        &[
            "indexability",
            "crawl_status",
            "word_count",
            "depth",
            "inlinks",
        ],
    );
    let expected = json!([
        ["indexable", "canonicalised", "redirected"],
        [200, 200, 301],
        [1200, 80, 0],
        [0, 2, 3],
        [2500, 3, 1]
    ]);
    assert_eq!((read, &*stderr), (expected, ""));
}

#[track_caller]
fn refusal(flag: &str, content: impl AsRef<[u8]>) -> String {
    let sandbox = Sandbox::with_ranges();
    sandbox.write("export.csv", content);
    let error = pages(
        &sandbox,
        &Line::googlebot("/").times(1),
        &[flag, "export.csv"],
    )
    .error();
    assert_says(&error, &["export.csv"]);
    error
}

/// Each sheet is a name, and rows with `|` between their cells.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut workbook = Workbook::new();
    for (name, rows) in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        for (row, cells) in (0..).zip(rows.lines()) {
            for (column, cell) in (0..).zip(cells.split('|')).filter(|it| !it.1.is_empty()) {
                match cell.parse::<f64>() {
                    Ok(number) => sheet.write(row, column, number).unwrap(),
                    Err(_) => sheet.write(row, column, cell).unwrap(),
                };
            }
        }
    }
    workbook.save_to_buffer().unwrap()
}

#[test]
fn any_separator_encoding_and_line_ending() {
    for separator in [",", ";", "\t", "|", ", "] {
        assert_is_the_crawl(crawl(separator));
    }
    let text = format!("\u{feff}{}", crawl("\t").replace('\n', "\r\n"));
    assert_is_the_crawl(&text);
    assert_is_the_crawl(Vec::from_iter(
        text.encode_utf16().flat_map(u16::to_le_bytes),
    ));
    assert_is_the_crawl(encoding_rs::WINDOWS_1252.encode(&crawl(";")).0);
    assert_is_the_crawl(crawl(",").replace('\n', "\r"));
    assert_is_the_crawl(gzip(crawl(",")));
}

#[test]
fn titles_empty_rows_and_quoted_cells() {
    assert_is_the_crawl(format!("\"Internal - All\"\n{}", crawl(",")));
    assert_is_the_crawl(format!(
        "sep=;\nCrawl of https://example.com/;;\n;;\n{};;;\n\n",
        crawl(";")
    ));
    assert_is_the_crawl(crawl(",").replace("Home", "\"Home, \"\"sweet\"\"\nhome; yes\""));
}

#[test]
fn headers_values_and_numbers_in_other_languages() {
    for (header, words, thousands) in [
        (
            "Adresse;Inhaltstyp;Status-Code;Indexierbarkeit;Indexierbarkeitsstatus;Titel 1;Wortanzahl;Ordnertiefe;Crawltiefe;Inlinks",
            [
                "Nicht indexierbar",
                "Indexierbar",
                "Kanonisiert",
                "Umgeleitet",
            ],
            ".",
        ),
        (
            "Adresse;Type de contenu;Code HTTP;Indexabilité;Statut d'indexabilité;Title 1;Nombre de mots;Profondeur du dossier;Crawl profondeur;Liens entrants",
            ["Non indexable", "Indexable", "Canonisé", "Redirigé"],
            "\u{202f}",
        ),
        (
            "Dirección;Tipo de contenido;Código de respuesta;Indexabilidad;Estado de indexabilidad;Título 1;Recuento de palabras;Profundidad de carpeta;Nivel de profundidad;Enlaces internos",
            ["No indexable", "Indexable", "Canonicalizada", "Redirigido"],
            ".",
        ),
        (
            "Indirizzo;Tipo di contenuto;Codice di stato;Indicizzabilità;Stato di indicizzabilità;Titolo 1;Conteggio delle parole;Profondità cartella;Livello di scansione;Link in entrata",
            [
                "Non indicizzabile",
                "Indicizzabile",
                "Canonicalizzato",
                "Reindirizzato",
            ],
            "'",
        ),
    ] {
        let mut rows = crawl(";").split_once('\n').unwrap().1.to_owned();
        for (english, word) in [
            ";Non-Indexable",
            ";Indexable",
            ";Canonicalised",
            ";Redirected",
        ]
        .into_iter()
        .zip(words)
        {
            rows = rows.replace(english, &format!(";{word}"));
        }
        let rows = rows
            .replace("1200", &format!("1{thousands}200"))
            .replace("2500", &format!("2{thousands}500"));
        assert_is_the_crawl(format!("{header}\n{rows}"));
    }
}

#[test]
fn unknown_headers_are_read_by_their_content() {
    let text = "番号,ページ,応答\n1,https://example.com/,200\n2,https://example.com/café,404\n3,https://example.com/x/y,301\n";
    let (read, _) = read("--crawl", text, &["indexability", "depth"]);
    assert_eq!(
        read,
        json!([["indexable", "broken", "redirected"], [null, null, null]])
    );
}

#[test]
fn a_workbook_is_read_from_the_sheet_that_lists_pages() {
    assert_is_the_crawl(workbook(&[
        ("Notes", "Client|Acme"),
        ("Internal", &format!("All pages\n\n{CRAWL}")),
    ]));
}

#[test]
fn search_consoles_zip_and_workbook_give_their_table_of_pages() {
    let tables = [
        (
            "Suchanfragen",
            "Häufigste Suchanfragen|Klicks|Impressionen|CTR|Position\nzelt|900|9000|10 %|1,5\n",
        ),
        (
            "Seiten",
            "Die häufigsten Seiten|Klicks|Impressionen|CTR|Position\nhttps://example.com/|1200|34000|3,53 %|2,5\n\
          https://example.com/x/y|5|100|5 %|9\nhttps://example.com/x/y#part|1|20|5 %|9\n",
        ),
        ("Filter", "Filter|Wert\nSuchtyp|Web\n"),
    ];
    let files = tables.map(|(name, rows)| {
        (
            format!("{name}.csv"),
            rows.replace('|', ";").replace("1200", "1.200"),
        )
    });
    let members = files
        .each_ref()
        .map(|(name, rows)| (name.as_str(), rows.as_bytes()));
    for content in [zip(&members), workbook(&tables)] {
        let (read, stderr) = read("--search-console", content, &["clicks", "impressions"]);
        assert_eq!(
            (read, &*stderr),
            (json!([[1200, null, 6], [34000, null, 120]]), "")
        );
    }
}

#[test]
fn the_indexing_report_gives_googles_last_crawl() {
    let table =
        "URL,Last crawled\nhttps://example.com/,2026-02-03\nhttps://example.com/x/y,1970-01-01\n";
    let (read, _) = read("--search-console", table, &["google_last_crawl"]);
    assert_eq!(read, json!([["2026-02-03", null, null]]));
}

#[test]
fn a_row_or_cell_that_cannot_be_read_is_named_with_its_line() {
    let text = crawl(",").replace(",80,", ",8.5,")
        + "Total,,,,,,1280\nhttps://example.com/z,text/html,200,Indexable,,A, b,5,0,1,1\n";
    let (read, stderr) = read("--crawl", text, &["word_count"]);
    assert_eq!(read, json!([[1200, null, 0]]));
    assert_says(
        &stderr,
        &[
            "export, line 3",
            "no whole number",
            "8.5",
            "export, line 5",
            "has no URL",
            "export, line 6",
            "more cells than the header",
        ],
    );
}

#[test]
fn what_is_no_such_export_is_refused_with_the_cause() {
    let clicks = "Top pages,Clicks,Impressions\nhttps://example.com/,1,2\n";
    let book = workbook(&[("Internal", CRAWL)]);
    let cases: [(&str, &[u8], &str); 9] = [
        ("--crawl", b"", "it is empty"),
        (
            "--crawl",
            b"Name,Price\ntent,5\n",
            "no column holds URLs; its headers are Name and Price",
        ),
        ("--crawl", b"Address,Status Code\n", "it has no rows"),
        (
            "--crawl",
            b"Source,Destination\nhttps://a.example/,https://a.example/b\n",
            "it lists links",
        ),
        ("--crawl", clicks.as_bytes(), "give it to --search-console"),
        ("--search-console", CRAWL.as_bytes(), "give it to --crawl"),
        (
            "--crawl",
            b"<?xml version=\"1.0\"?><urlset/>",
            "a sitemap goes to --sitemap",
        ),
        (
            "--crawl",
            b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0",
            "old or encrypted Excel file",
        ),
        (
            "--crawl",
            &book[..book.len() / 2],
            "the end of the zip file is missing",
        ),
    ];
    for (flag, content, cause) in cases {
        assert_says(&refusal(flag, content), &[cause]);
    }
    let endless = format!(
        "{}https://example.com/q,\"{}",
        crawl(","),
        "x".repeat(2 << 20)
    );
    assert_says(&refusal("--crawl", endless), &["line 5", "limit of 1 MiB"]);
}

#[test]
fn a_small_workbook_that_repeats_a_long_text_is_refused() {
    let long = format!("|{}", "x".repeat(30_000));
    let wide = format!("Address\nhttps://example.com/{}", long.repeat(40));
    assert_says(
        &refusal("--crawl", workbook(&[("A", &wide)])),
        &["line 2", "1 MiB"],
    );
    let tall = format!(
        "Address\n{}",
        format!("https://example.com/{}\n", long.repeat(30)).repeat(80)
    );
    assert_says(
        &refusal("--crawl", workbook(&[("A", &tall)])),
        &["limit for a workbook"],
    );
}
