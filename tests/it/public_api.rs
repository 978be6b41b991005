//! Everything that version 0.1.0 of the library made public. A change that would break a user's
//! program fails to compile here, so add to this file, but do not edit it to make it pass.
//!
//! It uses none of the other tests' helpers, so that it can be built against any version alone.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::net::SocketAddr;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;
use std::{fs, io};

use botlog::report::*;
use botlog::{Error, Options, Purpose, UnknownPurpose, UnknownVerdict, Verdict, analyse};
use chrono::{DateTime, FixedOffset, Utc};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

const LOG: &str = "samples/access.log";

trait AutoTraits: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static {}
impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static> AutoTraits for T {}

/// Compiles only if each type meets the bounds.
macro_rules! implements {
    ([$($bounds:tt)+] $($type:ty),+) => {
        const _: () = {
            const fn check<T: $($bounds)+>() {}
            $(check::<$type>();)+
        };
    };
}

/// Returns the variants in an array, and checks that they are numbered in this order. With
/// `exhaustive`, it compiles only if a user can match the enum without a wildcard.
macro_rules! variants {
    (exhaustive $name:ident: $($variant:ident)+) => {{
        let _ = |it: $name| match it {
            $($name::$variant => (),)+
        };
        variants!($name: $($variant)+)
    }};
    ($name:ident: $($variant:ident)+) => {{
        let all = [$($name::$variant),+];
        assert!(all.iter().map(|it| *it as usize).eq(0..all.len()));
        all
    }};
}

mod structs;

implements!([Copy + Debug + Eq + AutoTraits] Purpose, Verdict, Severity, Class, Section, Access, Trend, State, Verdicts);
implements!([Copy] ResponseTime);
implements!([Default] Verdicts, AiOperator, Comparison);
implements!([Ord] Purpose, Verdict, Severity, Class);
implements!([Hash + DeserializeOwned] Purpose, Verdict);
implements!([Clone + Debug + Default + AutoTraits] Options);
implements!([std::error::Error + AutoTraits] UnknownPurpose, UnknownVerdict);
implements!([std::error::Error + Send + Sync + Unpin + 'static] Error);
implements!([From<polars::error::PolarsError>] Error);
implements!([FromStr<Err = UnknownPurpose>] Purpose);
implements!([FromStr<Err = UnknownVerdict>] Verdict);
implements!([FromStr<Err = String>] Section, Severity);

const _: fn(Time) -> DateTime<FixedOffset> = |time| time;
const _: fn(botlog::Report) -> Report = |report| report;
const _: fn() -> ExitCode = botlog::run_command_line;
const _: [fn(Purpose) -> &'static str; 2] = [Purpose::key, Purpose::label];
const _: fn(Verdict) -> &'static str = Verdict::key;

type Setter<T, R = Options> = fn(Options, T) -> R;
type Parsed = Result<Options, Error>;

const _: Setter<bool> = Options::offline;
const _: Setter<SocketAddr> = Options::resolver;
const _: Setter<Section> = Options::only;
const _: [Setter<usize>; 2] = [Options::top, Options::memory];
const _: [Setter<DateTime<Utc>>; 2] = [Options::since, Options::until];
const _: [fn(Options, &str) -> Options; 2] = [Options::bot, Options::host];
const _: fn(Options, &str, &str) -> Parsed = Options::field;
const _: fn(Options, &str) -> Parsed = Options::url;
const _: [fn(Options, &str) -> Parsed; 4] = [
    Options::trusted_proxy,
    Options::time_zone,
    Options::log_format,
    Options::log_time_zone,
];

// The generic functions, called with nothing but their documented bounds.

fn with_folders(ranges: impl Into<PathBuf>, cache: impl Into<PathBuf>) -> Options {
    let options = Options::default().offline(true);
    options.ranges(ranges).cache_dir(cache)
}

fn with_site(options: Options, robots: impl Into<String>, sitemap: impl Into<String>) -> Options {
    options.robots(robots).sitemap(sitemap)
}

fn with_exports(
    options: Options,
    crawl: impl Into<PathBuf>,
    clicks: impl Into<PathBuf>,
) -> Options {
    options.crawl(crawl).search_console(clicks)
}

#[test]
fn exports_add_the_pages_section() {
    let exports = |it| {
        Ok(with_exports(
            it,
            "samples/crawl.csv",
            "samples/search-console.csv",
        ))
    };
    let pages: Pages = run(LOG, exports).unwrap().pages.unwrap();
    let sources = Vec::from_iter(pages.inputs.iter().map(|it| it.source));
    assert_eq!(sources, [PageSource::Crawl, PageSource::SearchConsole]);
    assert_eq!(pages.hidden.unwrap().first[0].url, "/shop/tents");
}

fn run(log: impl AsRef<Path>, configure: impl Fn(Options) -> Parsed) -> Result<Report, Error> {
    let folder = TempDir::new().unwrap();
    let options = with_folders(folder.path(), folder.path().join("cache"));
    analyse(&[log], &configure(options)?)
}

fn write(
    report: &Report,
    [json, text, markdown, html]: [impl io::Write; 4],
) -> [io::Result<()>; 4] {
    [
        report.write_json(json),
        report.write_text(text),
        report.write_markdown(markdown),
        report.write_html(html),
    ]
}

/// The names that these values have in JSON.
fn serialised(values: &[impl Serialize]) -> String {
    let name = |value| json!(value).as_str().unwrap().to_owned();
    Vec::from_iter(values.iter().map(name)).join(" ")
}

/// The values as displayed, after checking that they can be padded.
fn displayed(values: &[impl Display]) -> String {
    let names = Vec::from_iter(values.iter().map(ToString::to_string));
    for (value, name) in values.iter().zip(&names) {
        assert_eq!(format!("{value:>20}"), format!("{name:>20}"));
    }
    names.join(" ")
}

/// Checks that the names are read as these values in any letter case.
fn assert_parses<T: FromStr + PartialEq + Debug>(names: &str, values: &[T]) {
    for names in [names, &names.to_uppercase()] {
        let parsed = names.split(' ').filter_map(|name| name.parse::<T>().ok());
        assert_eq!(Vec::from_iter(parsed), values);
    }
}

#[test]
fn purposes() {
    let all = variants!(Purpose: Search AiTraining AiSearch AiAssistant Seo Ads Preview Feed Monitor Archive Scanner Tool Other);
    let names = "search ai-training ai-search ai-assistant seo ads preview feed monitor archive scanner tool other";
    let listed: [Purpose; 13] = Purpose::ALL;
    assert!(listed == all && all.is_sorted());
    assert_eq!(all.map(Purpose::key).join(" "), names);
    assert_eq!(serialised(&all), names);
    assert_eq!(Vec::<Purpose>::deserialize(json!(all)).unwrap(), all);
    assert_parses(names, &all);
    assert_eq!(
        all.map(Purpose::label)[..5],
        ["search", "AI training", "AI search", "AI assistant", "SEO"]
    );
    assert_eq!(
        "x".parse::<Purpose>().unwrap_err().to_string(),
        format!(
            "unknown purpose \"x\"; expected one of {}",
            names.replace(' ', ", ")
        )
    );
}

#[test]
fn verdicts() {
    let all = variants!(exhaustive Verdict: Verified Spoofed Suspect Unverifiable Unchecked);
    let names = "verified spoofed suspect unverifiable unchecked";
    let listed: [Verdict; 5] = Verdict::ALL;
    assert!(listed == all && all.is_sorted() && size_of::<Verdict>() == 1);
    assert_eq!(all.map(Verdict::key).join(" "), names);
    assert_eq!([serialised(&all), displayed(&all)], [names; 2]);
    assert_eq!(Vec::<Verdict>::deserialize(json!(all)).unwrap(), all);
    assert_parses(names, &all);
    assert_eq!(
        "x".parse::<Verdict>().unwrap_err().to_string(),
        "\"x\" is not a verdict: use verified, spoofed, suspect, unverifiable or unchecked"
    );
}

#[test]
fn sections_and_severities() {
    let all = variants!(Section: Findings Bots Verification Budget Errors Traps Robots Coverage Ai Traffic);
    let names = "findings bots verification budget errors traps robots coverage ai traffic";
    assert_eq!(displayed(&all), names);
    assert_parses(names, &all);
    // Later sections follow these.
    let choice = format!(
        "unknown section 'x'; choose from {}",
        names.replace(' ', ", ")
    );
    assert!("x".parse::<Section>().unwrap_err().starts_with(&choice));
    assert_parses("pages", &[Section::Pages]);

    let all = variants!(exhaustive Severity: Low Medium High);
    assert!(all.is_sorted());
    assert_eq!([serialised(&all), displayed(&all)], ["low medium high"; 2]);
    assert_parses("low medium high", &all);
    assert_eq!(
        "x".parse::<Severity>().unwrap_err(),
        "unknown severity 'x'; choose high, medium or low"
    );
}

#[test]
fn the_other_enums() {
    let all = variants!(Class: Pages Parameters Assets Redirects Errors);
    assert!(all.is_sorted());
    assert_eq!(serialised(&all), "pages parameters assets redirects errors");

    let all = variants!(exhaustive Access: Allowed Partly Disallowed);
    assert_eq!(serialised(&all), "allowed partly disallowed");

    let all = variants!(Trend: New Gone Surging Falling NewlyRecognised);
    assert_eq!(
        serialised(&all),
        "new gone surging falling newly-recognised"
    );
    assert_eq!(displayed(&all), "new gone surging falling newly recognised");

    let all = variants!(exhaustive State: New Continuing Resolved);
    assert_eq!(
        [serialised(&all), displayed(&all)],
        ["new continuing resolved"; 2]
    );
}

#[test]
fn the_sample_report_has_every_section_and_every_form() {
    let site = |options| {
        Ok(with_site(
            options,
            "samples/robots.txt",
            "samples/sitemap.xml",
        ))
    };
    let report = run(LOG, site).unwrap();
    let mut forms = [const { Vec::new() }; 4];
    assert!(write(&report, forms.each_mut()).iter().all(Result::is_ok));
    let [json, text, markdown, html] = forms.map(|form| String::from_utf8(form).unwrap());
    assert_eq!(Value::from_str(&json).unwrap()["bots"], json!(report.bots));
    assert!(text.starts_with("samples/access.log · combined"));
    assert!(markdown.starts_with("# Crawler report") && html.starts_with("<!doctype html>"));

    assert_eq!((report.schema, &report.week), (1, &None));
    assert_eq!(
        (report.input.requests, report.input.bot_requests),
        (7762, 5915)
    );
    assert_eq!(report.input.files[0].format.as_deref(), Some("combined"));
    let bot = &report.bots[0];
    assert_eq!((&*bot.name, bot.purpose), ("Googlebot", Purpose::Search));
    assert_eq!((bot.hits, bot.verdicts.spoofed), (1754, 186));
    assert_eq!(report.purposes[0].hits, 2656);
    let finding = &report.findings[0];
    assert_eq!(
        (&*finding.kind, finding.severity),
        ("errors.incident", Severity::High)
    );
    let impostor = &report.verification.unwrap().impostors[0];
    assert_eq!(
        (impostor.verdict, impostor.requests),
        (Verdict::Spoofed, 60)
    );
    let budget = &report.budget.unwrap()[0];
    assert_eq!(
        (budget.classes[0].class, budget.classes[0].hits),
        (Class::Pages, 1450)
    );
    assert_eq!(budget.response_time.unwrap().median_ms, 103.0);
    let errors = report.errors.unwrap();
    assert_eq!(errors.incidents[0].status, BTreeMap::from([(502, 44)]));
    assert_eq!(errors.broken[0].pattern, "/outlet/*");
    let trap = &report.traps.unwrap()[0];
    assert_eq!((trap.urls, &*trap.bots[0].name), (1216, "GPTBot"));
    assert_eq!(report.robots.unwrap().ai[0].access, Access::Partly);
    let coverage = report.coverage.unwrap();
    assert_eq!((coverage.listed, coverage.crawled), (148, 134));
    let operator = &report.ai.unwrap()[0];
    assert_eq!((&*operator.operator, operator.visits), ("OpenAI", 27));
}

#[test]
fn options_narrow_the_report() {
    let midnight = |day| format!("2026-10-{day}T00:00:00Z").parse().unwrap();
    let report = run(LOG, |options| {
        let options = options.since(midnight("06")).until(midnight("07"));
        let options = options.bot("Googlebot").only(Section::Budget).top(2);
        options
            .memory(1 << 20)
            .log_format("combined")?
            .time_zone("Europe/Berlin")
    });
    let report = report.unwrap();
    assert_eq!(report.input.time_zone, "Europe/Berlin");
    assert_eq!((report.bots.len(), report.bots[0].hits), (1, 129));
    assert_eq!(
        (report.budget.unwrap()[0].pages.len(), report.errors),
        (2, None)
    );
}

#[test]
fn options_say_how_to_read_a_log() {
    let folder = TempDir::new().unwrap();
    let log = folder.path().join("access.log");
    let line = |host| {
        json!({
            "time": "2026-10-06 12:00:00", "host": host, "uri": "/", "status": 200, "who": "Googlebot/2.1",
            "remote_addr": "192.0.2.1", "http_x_forwarded_for": "66.249.70.34",
        })
    };
    fs::write(
        &log,
        format!("{}\n{}\n", line("a.example"), line("b.example")),
    )
    .unwrap();
    let report = run(&log, |options| {
        let options = options.host("A.example").field("agent", "who")?;
        options
            .log_time_zone("+02:00")?
            .trusted_proxy("192.0.2.0/24")
    });
    let Report { input, bots, .. } = report.unwrap();
    assert_eq!((input.requests, input.filtered), (1, 1));
    assert_eq!(
        input.first.unwrap().to_rfc3339(),
        "2026-10-06T10:00:00+00:00"
    );
    assert_eq!(bots[0].verdicts.verified, 1);
}

#[test]
fn errors_name_the_value_at_fault() {
    let options = Options::default;
    for error in [
        run("nonesuch.log", Ok).unwrap_err(),
        options().trusted_proxy("nonesuch").unwrap_err(),
        options().time_zone("nonesuch").unwrap_err(),
        options().log_time_zone("nonesuch").unwrap_err(),
        options().field("nonesuch", "key").unwrap_err(),
    ] {
        assert!(error.to_string().contains("nonesuch"), "{error}");
    }
    let error = options().log_format("nonesuch").unwrap_err();
    assert!(error.to_string().starts_with("no format has this name"));
}

#[test]
fn a_findings_command_repeats_the_options_that_select_its_requests() {
    let since = "2026-01-01T00:00:00Z".parse().unwrap();
    let report = run(LOG, |it| Ok(it.bot("Googlebot").since(since))).unwrap();
    let command = report
        .findings
        .iter()
        .find_map(|it| it.command.as_deref())
        .unwrap();
    assert!(
        command.contains("--bot Googlebot --since 2026-01-01T00:00:00Z"),
        "{command}"
    );
}
