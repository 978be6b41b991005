//! What the library tells its caller.

use super::Options;

#[test]
fn an_ingest_tells_its_caller_of_lines_that_it_could_not_read() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("access.log");
    let line = r#"192.0.2.1 - - [02/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 1 "-" "curl""#;
    std::fs::write(&log, format!("{line}\n{line}\n{line}\nstray text\n")).unwrap();
    let options = Options::default()
        .offline(true)
        .store(folder.path().join("history"));
    let summary = super::ingest(&[log], &options.cache_dir(folder.path())).unwrap();
    assert_eq!((summary.added, summary.rejected), (3, 1));
    assert_eq!(summary.warnings.len(), 1);
    assert!(summary.warnings[0].contains("access.log:4: "));
}
