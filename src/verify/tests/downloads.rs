use std::io::Write;

use chrono::TimeDelta;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::super::methods::ListId;
use super::super::refresh::{ListSource, RefreshState, cached_snapshots, update_at};
use super::servers::dns::DnsServer;
use super::servers::http::{HttpServer, Reply};
use super::*;
use crate::net::{CacheFolder, DownloadError, download};
use Verdict::*;

const PATH: &str = "/list.json";
const LONG_TIMEOUT: Duration = Duration::from_secs(60);

/// A server with GPTBot's list.
fn with_http() -> (VerifierFixture, HttpServer) {
    let (mut fixture, server) = (VerifierFixture::new(), HttpServer::start());
    let url = server.serve(PATH, list(None, &["198.51.100.0/28"]));
    fixture.settings.list_urls = vec![("gptbot".to_owned(), url)];
    (fixture, server)
}

fn update(fixture: &VerifierFixture) -> Result<usize, String> {
    let mut updates = update_at(&fixture.settings, fixture.now).unwrap();
    assert_eq!(updates.len(), 1);
    updates.remove(0).result
}

#[test]
fn a_list_is_downloaded_once_a_day() {
    let (mut fixture, server) = with_http();
    for (hours_later, requests) in [(0, 1), (23, 1), (2, 2)] {
        fixture.now += TimeDelta::hours(hours_later);
        assert_eq!(fixture.verdict("gptbot", "198.51.100.1"), Verified);
        assert_eq!(fixture.verdict("gptbot", "203.0.113.9"), Spoofed);
        assert_eq!(server.requests(), requests);
    }
    fixture.settings.list_urls.clear();
    assert_eq!(fixture.verdict("gptbot", "198.51.100.1"), Verified);
}

#[test]
fn redirects_are_followed_but_not_for_ever() {
    let (fixture, server) = with_http();
    server.serve("/moved", list(None, &["192.0.2.0/28", "2001:db8::/48"]));
    server.reply(PATH, Reply::Redirect("/moved".to_owned()));
    assert_eq!(update(&fixture), Ok(2));
    server.reply(PATH, Reply::Redirect(PATH.to_owned()));
    assert!(update(&fixture).unwrap_err().contains("redirects"));
}

#[test]
fn a_bad_download_never_replaces_a_good_list() {
    let (mut fixture, server) = with_http();
    assert_eq!(update(&fixture), Ok(1));
    fixture.now += TimeDelta::days(2);
    let body = |text: &str| Reply::Body(text.into());
    for reply in [
        body(""),
        body("<html>Just a moment</html>"),
        body("203.0.113.9"),
        body(&list(None, &[])),
        body(&list(None, &["0.0.0.0/0"])),
        body(&(list(None, &["203.0.113.9"]) + &" ".repeat(10_000_000))),
        Reply::Status(503),
    ] {
        server.reply(PATH, reply);
        assert!(update(&fixture).unwrap_err().contains(PATH));
        let outcome = fixture.judge(&["198.51.100.1", "203.0.113.9"].map(|it| claim("gptbot", it)));
        assert_eq!(verdicts(&outcome), [Verified, Spoofed]);
        assert!(outcome.notes[0].starts_with("Could not download the gptbot IP list"));
    }
}

#[test]
fn dated_copies_judge_the_requests_of_their_time() {
    let (mut fixture, server) = with_http();
    for (day, prefix) in [
        ("2026-01-01", "198.51.100.0/28"),
        ("2026-01-10", "198.51.100.0/28"),
        ("2026-02-01", "198.51.100.16/28"),
    ] {
        fixture.now = noon(day);
        server.serve(PATH, list(None, &[prefix]));
        assert_eq!(update(&fixture), Ok(1));
    }
    let gptbot = ListId::named("gptbot").unwrap();
    assert_eq!(
        cached_snapshots(
            &CacheFolder::new(fixture.settings.cache_dir.clone()),
            gptbot
        )
        .len(),
        2
    );

    let days = ["2026-01-05", "2026-01-20", "2026-02-01", "2026-03-01"];
    let verdicts = |address| days.map(|day| fixture.verdict_on("gptbot", address, day));
    assert_eq!(
        verdicts("198.51.100.1"),
        [Verified, Verified, Spoofed, Suspect]
    );
    assert_eq!(verdicts("198.51.100.17"), [Verified; 4]);
    assert_eq!(
        verdicts("203.0.113.9"),
        [Spoofed, Suspect, Spoofed, Suspect]
    );
}

#[test]
fn an_unusable_or_damaged_cache_is_harmless() {
    let (mut fixture, _server) = with_http();
    assert_eq!(update(&fixture), Ok(1));
    for entry in fs::read_dir(fixture.folder.path().join("cache")).unwrap() {
        fs::write(entry.unwrap().path(), "[{").unwrap();
    }
    assert_eq!(fixture.verdict("gptbot", "198.51.100.1"), Verified);

    // Unlike a read-only folder, this stops root too.
    let file = fixture.folder.path().join("file");
    fs::write(&file, "").unwrap();
    fixture.settings.cache_dir = Some(file.join("cache"));
    assert_eq!(fixture.verdict("gptbot", "198.51.100.1"), Verified);
    assert!(update(&fixture).unwrap_err().starts_with("cannot write"));
}

#[test]
fn a_request_newer_than_the_copy_causes_a_refresh() {
    let (mut fixture, server) = with_http();
    assert_eq!(update(&fixture), Ok(1));
    server.serve(PATH, list(None, &["198.51.100.0/27"]));
    let mut judge_after = |hours, address| {
        fixture.now += TimeDelta::hours(hours);
        let time = fixture.now;
        let verdict = fixture
            .judgement(Claim {
                time,
                ..claim("gptbot", address)
            })
            .verdict;
        (verdict, server.requests())
    };
    assert_eq!(judge_after(3, "198.51.100.1"), (Verified, 1));
    assert_eq!(judge_after(0, "198.51.100.20"), (Verified, 2));
    assert_eq!(judge_after(1, "203.0.113.9"), (Spoofed, 2));
    assert_eq!(judge_after(1, "203.0.113.9"), (Spoofed, 3));
    server.reply(PATH, Reply::Status(503));
    assert_eq!(judge_after(2, "203.0.113.9"), (Suspect, 4));
}

/// What the next run would do, this many minutes later, if `url` were GPTBot's operator's own.
fn refresh_state(fixture: &VerifierFixture, url: &str, minutes: i64) -> RefreshState {
    let operator = ListSource {
        list: ListId::named("gptbot").unwrap(),
        url: url.into(),
        named: false,
    };
    let cache = CacheFolder::new(fixture.settings.cache_dir.clone());
    operator.refresh_state(&cache, fixture.now + TimeDelta::minutes(minutes))
}

#[test]
fn a_stalled_download_leaves_time_for_dns_and_is_tried_again() {
    let (mut fixture, server) = with_http();
    let dns = DnsServer::start();
    let url = server.reply(PATH, Reply::Silence);
    fixture.settings.resolver = Some(dns.address());
    fixture.settings.budget = Some(Duration::from_secs(5));
    let outcome = fixture.judge(&["gptbot", "yandex"].map(|it| claim(it, "203.0.113.9")));
    assert_eq!(verdicts(&outcome), [Unchecked, Spoofed]);
    assert!(matches!(
        refresh_state(&fixture, &url, 0),
        RefreshState::Due
    ));

    // A link that never delivers gets a short pause.
    fixture.settings.budget = Some(Duration::from_millis(10));
    for is_paused in [false, true] {
        fixture.now += TimeDelta::seconds(10);
        assert_eq!(fixture.verdict("gptbot", "203.0.113.9"), Unchecked);
        let state = refresh_state(&fixture, &url, 4);
        assert_eq!(matches!(state, RefreshState::FailedRecently(_)), is_paused);
    }
    assert!(matches!(
        refresh_state(&fixture, &url, 6),
        RefreshState::Due
    ));
}

#[test]
fn a_refused_download_is_not_soon_repeated() {
    let (fixture, server) = with_http();
    let url = server.reply(PATH, Reply::Status(503));
    assert_eq!(fixture.verdict("gptbot", "203.0.113.9"), Unchecked);
    let state = |minutes| refresh_state(&fixture, &url, minutes);
    assert!(matches!(state(59), RefreshState::FailedRecently(_)));
    assert!(matches!(state(61), RefreshState::Due));
}

#[test]
fn updating_offline_needs_a_named_source() {
    let fixture = VerifierFixture::new();
    assert!(matches!(
        update_at(&fixture.settings, fixture.now),
        Err(VerifyError::Offline)
    ));
}

fn fetch(url: &str, limit: u64, timeout: Duration) -> Result<Vec<u8>, DownloadError> {
    download(url, limit, timeout, &|_| true).map(|file| file.bytes)
}

#[test]
fn downloads_are_bounded_in_size_and_time() {
    let server = HttpServer::start();
    let url = server.serve("/five", "12345");
    assert_eq!(fetch(&url, 5, Duration::MAX).unwrap(), b"12345");
    assert_eq!(fetch(&url, 2, LONG_TIMEOUT).unwrap(), b"123");

    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&[0; 100_000]).unwrap();
    let url = server.reply("/packed", Reply::Gzip(gzip.finish().unwrap()));
    assert_eq!(fetch(&url, 10_000, LONG_TIMEOUT).unwrap().len(), 10_001);

    // The second reply is endless empty gzip members, so only the time limit can stop it.
    let nothing = GzEncoder::new(Vec::new(), Compression::default()).finish();
    for reply in [Reply::Silence, Reply::EndlessGzip(nothing.unwrap())] {
        let result = fetch(&server.reply("/slow", reply), 5, Duration::from_millis(100));
        assert!(
            matches!(result, Err(DownloadError::TimedOut { .. })),
            "{result:?}"
        );
    }
    let result = fetch(&server.url("/absent"), 5, LONG_TIMEOUT);
    assert!(matches!(
        result,
        Err(DownloadError::Status { status: 404, .. })
    ));
}

#[test]
fn bad_urls_and_failed_handshakes_are_errors() {
    let server = HttpServer::start();
    let with_scheme = |scheme| server.url("/").replacen("http", scheme, 1);
    for url in [
        "",
        "not a url",
        "/robots.txt",
        &with_scheme("ftp"),
        &with_scheme("https"),
    ] {
        assert!(fetch(url, 5, Duration::from_millis(500)).is_err(), "{url}");
    }
}

#[test]
fn nobody_is_accused_while_another_of_the_operators_lists_cannot_be_had() {
    let (mut fixture, server) = with_http();
    let url = server.url("/users.json");
    fixture
        .settings
        .list_urls
        .push(("chatgpt-user".to_owned(), url));
    assert_eq!(fixture.verdict("gptbot", "203.0.113.9"), Suspect);
    let reason = fixture.reason("gptbot", "203.0.113.9");
    assert!(
        reason.contains("the chatgpt-user list, which may hold it"),
        "{reason}"
    );

    server.serve("/users.json", list(None, &["192.0.2.0/28"]));
    fixture.now += TimeDelta::hours(2);
    assert_eq!(fixture.verdict("gptbot", "203.0.113.9"), Spoofed);
}
