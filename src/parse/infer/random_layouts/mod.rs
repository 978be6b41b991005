//! A property test: logs in random layouts are read right, or else not in silence.
//!
//! `BOTLOG_FUZZ_TIMES` and `BOTLOG_FUZZ_SEED` give a longer run on other layouts.

mod layout;
mod traffic;

use std::io::read_to_string;

use bstr::ByteSlice;
use fastrand::Rng;
use rayon::prelude::*;

use crate::fuzz;
use crate::model::{Micros, Request};
use crate::parse::{FormatSettings, Formats, Precedents, values};
use layout::{Layout, Part};
use traffic::Visit;

const LAYOUTS: u64 = 300;

#[derive(Debug, PartialEq)]
enum Outcome {
    Right,
    /// Refused, with rejected lines, or wrong in a role that a note names.
    Told(String),
    Silent(String),
}

/// Returns a log in a random layout.
pub(in crate::parse) fn random_log(seed: u64, lines: usize) -> String {
    let mut random = Rng::with_seed(seed);
    let visits = traffic::visits(&mut random, lines);
    Layout::random(&mut random).write(&visits, &mut random)
}

/// Returns the roles in which a request differs from what was written.
fn wrong_roles(request: &Request<'_>, visit: &Visit, layout: &Layout) -> Vec<&'static str> {
    let has = |part| layout.parts.contains(&part);
    // The scan takes a private peer for a proxy.
    let client = match &*request.peer {
        [] | [b'1', b'0', b'.', ..] => values::last_hop(&request.forwarded),
        peer => peer,
    };
    let checks = [
        ("time", i64::from(request.time.0) == visit.time.timestamp()),
        ("client", client == visit.client.as_bytes()),
        (
            "host",
            request.host.as_bstr() == if has(Part::Host) { visit.host } else { "" },
        ),
        ("method", request.method.as_bstr() == visit.method),
        (
            if has(Part::Query) { "query" } else { "path" },
            request.target.as_bstr() == visit.url,
        ),
        ("status", request.status.0 == visit.status),
        ("bytes", request.bytes == visit.bytes),
        ("referrer", request.referrer.as_bstr() == visit.referrer),
        ("agent", request.agent.as_bstr() == visit.agent),
        (
            "duration",
            request.duration == has(Part::Seconds).then_some(Micros(visit.millis * 1000)),
        ),
    ];
    checks
        .into_iter()
        .filter(|it| !it.1)
        .map(|it| it.0)
        .collect()
}

fn outcome(formats: &Formats, seed: u64, make_layout: fn(&mut Rng) -> Layout) -> Outcome {
    outcome_after(formats, seed, make_layout, |_, _| String::new())
}

fn outcome_after_like_log(formats: &Formats, seed: u64) -> Outcome {
    let make_layout =
        [Layout::random, Layout::extended_combined][usize::from(seed.is_multiple_of(3))];
    outcome_after(formats, seed, make_layout, |layout, random| {
        let visits = traffic::visits(random, 60);
        layout.changed(random).write(&visits, random)
    })
}

/// The site's earlier log is read first, and may lend its layout.
fn outcome_after(
    formats: &Formats,
    seed: u64,
    make_layout: fn(&mut Rng) -> Layout,
    earlier_log: fn(&Layout, &mut Rng) -> String,
) -> Outcome {
    let mut random = Rng::with_seed(seed);
    let count = traffic::pick(&mut random, &[6, 30, 30, 120]);
    let visits = traffic::visits(&mut random, count);
    let layout = make_layout(&mut random);
    let text = layout.write(&visits, &mut random);
    let (earlier, mut precedents) = (earlier_log(&layout, &mut random), Precedents::default());
    drop(formats.open(earlier.as_bytes(), &mut precedents));

    // A table's header comes before the first visit's line.
    let line = |visit| text.lines().nth_back(count - 1 - visit).unwrap_or_default();
    let before = earlier.lines().last().unwrap_or_default();
    let context =
        |what: String, visit: usize| format!("seed {seed}: {what}\n{}\n{before}", line(visit));
    let (lines, Ok(found)) = formats.open(text.as_bytes(), &mut precedents) else {
        return Outcome::Told(context("refused".into(), 1));
    };
    let (lines, mut parser) = (read_to_string(lines).unwrap(), found.parser());
    let outcomes = Vec::from_iter(
        (1..)
            .zip(lines.lines())
            .map(|(number, line)| parser.parse(number, line.as_bytes())),
    );
    let notes = [found.certainty().doubts, found.assumptions.clone()]
        .concat()
        .join(" ")
        .replace("response time", "duration");
    let (mut told, has_sizes) = (None, outcomes.iter().flatten().any(|it| it.bytes > 0));
    let outcomes = outcomes[outcomes.len() - count..].iter();
    for (at, (outcome, visit)) in outcomes.zip(&visits).enumerate() {
        let request = match outcome {
            Ok(request) => request,
            Err(crate::parse::NoRequest::Skipped) => {
                return Outcome::Silent(context("a line was skipped".into(), at));
            }
            Err(_) => {
                told = Some(context("a line was rejected".into(), at));
                continue;
            }
        };
        let wrong = wrong_roles(request, visit, &layout);
        // The scan says so where no request has a size.
        let is_told = |role: &&str| {
            notes.contains(role)
                || notes.contains("any of their values")
                || *role == "bytes" && !has_sizes
        };
        let what = || {
            format!(
                "wrong {wrong:?} in {}, {:?}",
                found.name,
                found.inference.template.as_ref().map(|it| it.to_string())
            )
        };
        if !wrong.iter().all(is_told) {
            return Outcome::Silent(context(what(), at));
        }
        told = told.or((!wrong.is_empty()).then(|| context(what(), at)));
    }
    told.map_or(Outcome::Right, Outcome::Told)
}

#[test]
fn rare_layouts_are_not_misread_in_silence() {
    let formats = Formats::new(&FormatSettings::default());
    let seeds = [
        47_244_640_966,      // one referrer on every line
        47_244_644_238,      // a TLS version before the client
        47_244_648_056,      // a country before the client
        55_834_577_802,      // a duration before the time
        55_834_582_516,      // a duration before the time, after two addresses
        55_834_584_254,      // a query after a whole request line
        55_834_590_354,      // an IPv6 client after another field, whose start is no prefix
        55_834_590_373,      // one host, under an unknown key
        133_143_986_661,     // a request id before the client, after a collector's prefix
        330_712_487_650,     // a content type between the method and the protocol
        8_705_898_712_558,   // a request id before the client, inside a table
        5_158_255_729_354,   // upstreams before the client
        6_489_695_584_876,   // a query after a user agent and a path, between spaces
        117_892_557_316_470, // a counter before the size, in Docker
        350_164_388_684_319, // a time in the place of Tomcat's user, inside JSON
        398_216_482_793_079, // dashes between the fields, which are ELB's absent values
        687_199_062_344_009, // a query of two keys after a label with a colon
    ];
    let combined_seeds = [
        80,                  // a duration before the time, and a port at the end
        4_294_967_514,       // a host in the user agent's place
        4_294_968_140,       // a quote among Loki's labels
        4_294_968_478,       // a host before the time, in syslog
        8_589_934_599,       // the client in the place of the identity
        8_589_934_735,       // labelled fields at both ends
        12_884_903_567,      // the server's address after the client's
        377_957_127_629,     // an upstream and a host before the client
        425_201_768_397,     // the server's address and an upstream after the client's
        3_470_333_584_522,   // a labelled address before the request, in syslog
        8_705_898_713_712,   // a host after an upstream that half the lines lack, in syslog
        8_705_898_714_650,   // the same, in six lines
        8_705_898_717_329,   // the same, before a TLS version
        18_219_251_281_201,  // a labelled duration, and more labels before the client
        38_659_000_637_499,  // a counter before the size, and two numbers at the end
        117_892_557_308_214, // a counter before the size, in six lines
        224_888_782_590_732, // one host under an unknown label, before the time
        318_355_860_883_001, // a labelled address after the time, behind Loki's labels
        359_570_367_061_315, // a labelled host, and more labels before the client
    ];
    let mut silent = Vec::from(seeds.map(|seed| outcome(&formats, seed, Layout::random)));
    silent.extend(combined_seeds.map(|seed| outcome(&formats, seed, Layout::extended_combined)));
    let empty_seeds = [
        21_474_836_492,      // an empty first value before a tab, behind Loki's labels
        425_712_863_412_483, // two numbers after the status of a nearly combined line
        425_712_863_415_079, // a rare referrer after an empty first field
        449_807_629_944_520, // a first user agent that is seldom empty, behind Loki's labels
        474_606_771_114_012, // an empty first value, and dashes between the fields
        505_521_945_709_587, // a field between the referrer and the user agent
        558_358_633_392_627, // a bot's own link before an empty last referrer
        558_358_633_394_296, // a first field that looks like Docker Compose's prefix
        558_358_633_395_133, // the same, in syslog
        558_358_633_401_528, // a user agent that ends in a number, before the size and an empty referrer
        687_199_062_331_575, // a nearly combined line with an upstream before its user agent
    ];
    silent.extend(empty_seeds.map(|seed| outcome(&formats, seed, Layout::with_empty_values)));
    // The earlier log has no client, and labels at its start.
    silent.push(outcome_after_like_log(&formats, 601_334_076_149_058));
    silent.retain(|it| matches!(it, Outcome::Silent(_)));
    assert_eq!(silent, []);
}

#[test]
fn random_layouts_are_read_right_and_never_misread_in_silence() {
    assert_property(|formats, seed| outcome(formats, seed, Layout::random));
}

#[test]
fn combined_lines_with_added_fields_are_read_right_and_never_misread_in_silence() {
    assert_property(|formats, seed| outcome(formats, seed, Layout::extended_combined));
}

#[test]
fn combined_lines_with_added_fields_are_never_misread_in_silence_inside_docker() {
    let in_docker = |random: &mut Rng| Layout::extended_combined(random).in_docker();
    assert_property(|formats, seed| outcome(formats, seed, in_docker));
}

#[test]
fn random_layouts_with_empty_values_are_read_right_and_never_misread_in_silence() {
    assert_property(|formats, seed| outcome(formats, seed, Layout::with_empty_values));
}

#[test]
fn a_log_after_one_in_a_like_layout_is_read_right_and_never_misread_in_silence() {
    assert_property(outcome_after_like_log);
}

fn assert_property(outcome: impl Fn(&Formats, u64) -> Outcome + Sync) {
    let formats = Formats::new(&FormatSettings::default());
    let (count, first) = (LAYOUTS * fuzz::times(), fuzz::seed() << 32);
    let outcomes: Vec<_> = (first..first + count)
        .into_par_iter()
        .map(|seed| outcome(&formats, seed))
        .collect();
    let (mut silent, mut told) = (Vec::new(), Vec::new());
    for outcome in outcomes {
        match outcome {
            Outcome::Right => {}
            Outcome::Told(what) => told.push(what),
            Outcome::Silent(what) => silent.push(what),
        }
    }
    println!(
        "of {count} layouts, {} were misread in silence, and {} with a word",
        silent.len(),
        told.len()
    );
    let report = format!(
        "silent:\n{}\n\ntold:\n{}",
        silent.join("\n"),
        told.join("\n")
    );
    assert!(
        silent.is_empty() && 20 * told.len() as u64 <= count,
        "{report}"
    );
}
