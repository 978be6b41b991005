//! No output changes an input, and what the shell opened is added to. These run in a real shell.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};

use crate::support::{Line, Output, Sandbox, assert_says, gzip, log};

fn shell(sandbox: &Sandbox, script: &str) -> Output {
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", &format!("botlog() {{ \"$0\" \"$@\"; }}; {script}")])
        .arg(env!("CARGO_BIN_EXE_botlog"))
        .current_dir(sandbox.path(""))
        .env("BOTLOG_OFFLINE", "1")
        .env("BOTLOG_CACHE_DIR", "cache")
        .env_remove("BOTLOG_CONFIG")
        .stdin(Stdio::null());
    shell.output().unwrap().into()
}

fn files(sandbox: &Sandbox) -> BTreeMap<String, Option<Vec<u8>>> {
    let read = |name: String| (name.clone(), fs::read(sandbox.path(&name)).ok());
    sandbox.contents().into_iter().map(read).collect()
}

/// A site with inputs of every kind.
fn site() -> Sandbox {
    let sandbox = Sandbox::with_ranges();
    let requests = |page| {
        log([
            Line::googlebot(page),
            Line::gptbot(page),
            Line::browser(page),
        ])
    };
    sandbox.write("logs/access.txt", requests("/a"));
    sandbox.write("logs/old/access.gz", gzip(requests("/b")));
    sandbox.write("a.txt", requests("/c"));
    sandbox.write("robots.txt", "User-agent: *\nDisallow: /cart\n");
    sandbox.write("pages.csv", "https://example.com/a\n");
    sandbox.write(
        "maps/index.xml",
        "<sitemapindex><sitemap><loc>https://example.com/part.txt</loc></sitemap></sitemapindex>",
    );
    sandbox.write("maps/part.txt", "https://example.com/a\n");
    sandbox.write("cache/list-gptbot.json", "[]");
    sandbox.write(
        "etc/site.toml",
        "store = '../history'\nrobots = '../robots.txt'\nranges = '../ranges'\n\
        sitemap = ['../maps/index.xml', '../pages.csv']",
    );
    let links = "ln -s logs/access.txt soft.txt; ln logs/access.txt hard.txt; ln -s logs linked";
    let store = "botlog ingest a.txt --store history; ln history/store.json hard.json";
    let moved = "mv history/people elsewhere; ln -s ../elsewhere history/people";
    shell(&sandbox, &format!("{links}; {store}; {moved}")).exits(0);
    sandbox
}

/// Each line is a script, then ` => ` and what its error says.
#[track_caller]
fn assert_refused(cases: &str) {
    let sandbox = site();
    let before = files(&sandbox);
    for case in cases.lines() {
        let (script, message) = case.split_once(" => ").unwrap();
        let output = shell(&sandbox, script);
        assert_eq!(output.code, Some(2), "{script}: {}", output.stderr);
        assert_says(&output.stderr, &[message]);
        assert!(files(&sandbox) == before, "{script} changed a file");
    }
}

#[test]
fn a_log_is_kept_however_it_is_named() {
    assert_refused(
        "botlog logs/ -o logs/access.txt => logs/access.txt is a log to read, and will not be overwritten
        botlog logs/*.txt -o ./logs/../logs/access.txt => a log to read
        botlog logs -o soft.txt => soft.txt is the same file as logs/access.txt, a log
        botlog logs -o hard.txt => hard.txt is the same file as logs/access.txt, a log
        botlog hard.txt -o logs/access.txt => the same file as hard.txt
        botlog linked -o logs/access.txt => the same file as linked/access.txt
        botlog logs -o fine.json -o logs/old/access.gz --format text => access.gz is a log
        botlog - -o a.txt < a.txt => a.txt is the same file as standard input
        botlog /dev/stdin -o a.txt < a.txt => the same file as /dev/stdin
        cat a.txt | botlog - -o a.txt => perhaps the one that is piped in
        botlog hits logs --format raw -o logs/access.txt => a log to read
        botlog urls logs --format csv -o hard.txt => a log to read
        botlog weekly logs --store new -o logs/access.txt => a log to read",
    );
}

#[test]
fn the_other_inputs_are_kept_too() {
    assert_refused(
        "botlog a.txt --robots robots.txt -o robots.txt => robots.txt is a robots.txt to read
        botlog hits a.txt --sitemap pages.csv -o pages.csv => pages.csv is a sitemap or URL list
        botlog pages a.txt --crawl pages.csv -o pages.csv => pages.csv is an export
        botlog pages a.txt --search-console pages.csv -o pages.csv => pages.csv is an export
        botlog check pages.csv -o pages.csv => pages.csv is a
        botlog check a.txt --origin http://127.0.0.1:1 -o a.txt => a log to read
        botlog compare a.txt --at 2026-03-02 -o a.txt => a log to read
        botlog series a.txt --format csv -o a.txt => a log to read
        botlog a.txt --sitemap maps/index.xml -o maps/part.txt => part.txt is a sitemap
        botlog a.txt --ranges ranges -o ranges/gptbot.json => an IP list
        botlog a.txt --ranges ranges -o ranges/bingbot.json => an IP list
        botlog a.txt -o cache/list-gptbot.json => a part of the cache
        botlog --store history -o history/store.json => a part of the history
        botlog --store history -o hard.json => the same file as history/store.json
        botlog --store history --format text -o history/lock => a part of the history
        botlog hits --store history -o history/hits/*/00000.parquet => a part of the history
        botlog urls --store history -o history/hits/new.parquet => a part of the history
        botlog urls --store history -o elsewhere/new.parquet => history/people/new.parquet, a part
        botlog weekly logs --store history -o history/seen.json => a part of the history",
    );
}

#[test]
fn the_configuration_and_what_it_names_are_kept() {
    assert_refused(
        "botlog --config etc/site.toml --format text -o etc/site.toml => is the configuration
        BOTLOG_CONFIG=etc/site.toml botlog -o robots.txt => a robots.txt to read
        botlog --config etc/site.toml -o maps/part.txt => a sitemap
        botlog --config etc/site.toml -o ranges/gptbot.json => an IP list
        botlog urls --config etc/site.toml -o pages.csv => a sitemap
        botlog a.txt --config etc/site.toml -o history/store.json => a part of the history",
    );
}

#[test]
fn no_command_appends_to_an_input() {
    assert_refused(
        "botlog a.txt >> a.txt => standard output is the same file as a.txt, a log to read
        botlog logs -o /dev/stdout >> hard.txt => /dev/stdout is the same file as logs/access.txt
        botlog logs -o /dev/fd/7 7>> soft.txt => will not be written to
        botlog hits - --format raw < a.txt >> a.txt => standard input
        botlog urls logs >> logs/access.txt => a log to read
        botlog weekly logs >> logs/access.txt => a log to read
        botlog verify a.txt >> a.txt => a log to read
        botlog verify 192.0.2.1 --as Googlebot --ranges ranges >> ranges/gptbot.json => an IP list
        botlog ingest logs --store history >> logs/access.txt => a log to read
        botlog prune --keep 1d --store history >> history/store.json => the history
        botlog rules a.txt --try robots.txt >> robots.txt => a robots.txt to read
        botlog rules a.txt --for nginx --robots robots.txt >> robots.txt => a robots.txt to read
        botlog robots robots.txt --as GPTBot / >> robots.txt => a robots.txt to read
        botlog bots --identify < pages.csv >> pages.csv => the user agents to read
        botlog bots --config etc/site.toml >> etc/site.toml => the configuration
        botlog update >> cache/list-gptbot.json => the cache",
    );
}

#[test]
fn rules_for_robots_txt_can_be_added_to_it() {
    let sandbox = site();
    let before = sandbox.read("robots.txt");
    let rules = "botlog rules a.txt --for robots --block GPTBot --robots robots.txt";
    let lines = shell(&sandbox, rules).exits(0).stdout;
    assert_says(&lines, &["User-agent: GPTBot"]);
    shell(&sandbox, &format!("{rules} >> robots.txt")).exits(0);
    assert_eq!(sandbox.read("robots.txt"), before + &lines);
}

#[test]
fn two_outputs_cannot_be_one_file() {
    assert_refused(
        "botlog a.txt -o new.json -o logs/../new.json => new.json and logs/../new.json are one file
        botlog a.txt -o logs/new.txt -o linked/new.txt => are one file
        botlog a.txt -o hard.txt -o soft.txt => are one file
        botlog a.txt -o /dev/stdout -o robots.txt >> robots.txt => are one file",
    );
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_work() {
    assert_refused(
        "botlog weekly logs --store history -o new/r.txt => new/r.txt: its folder does not exist
        botlog a.txt --format text -o new/ => cannot write new/: is a directory
        botlog a.txt --format text -o logs => cannot write logs: is a directory
        botlog a.txt -o /dev/fd/99 => cannot write /dev/fd/99",
    );
}

#[test]
fn what_is_not_read_may_be_replaced_wherever_it_lies() {
    for script in [
        "botlog logs -o logs/r.html -o logs/r.json -o logs/r.md -o logs/r.txt",
        "botlog weekly logs --store history --week 2026-W10 -o history/r.json -o logs/r.json",
        "botlog logs > logs/r.txt",
        "botlog logs >> logs/r.txt",
        "botlog hits logs -o logs/hits.csv",
        "botlog hits logs -o logs/hits.jsonl",
        "botlog hits logs -o logs/hits.parquet",
        "botlog hits logs >> logs/hits.csv",
        "cat a.txt | botlog hits - -o hits.csv",
        "botlog urls logs -o logs/urls.csv",
        "botlog hits logs --status 418 -o logs/none.jsonl",
        "botlog a.txt --ranges ranges -o ranges/r.json -o cache/r.json",
        "cat a.txt | botlog - -o r.json",
        "cat a.txt | botlog hits - --format raw -o bots.log",
        "botlog a.txt --robots /dev/null -o /dev/null -o /dev/null",
    ] {
        let output = shell(&site(), &format!("{script}; {script}"));
        assert_eq!(output.code, Some(0), "{script}: {}", output.stderr);
    }
}

#[test]
fn a_link_stays_and_its_target_is_written() {
    let sandbox = site();
    shell(&sandbox, "ln -s ../week.txt maps/latest.txt").exits(0);
    // The target is missing the first time.
    for (flags, bot) in [("--bot GPTBot", "GPTBot"), ("", "Googlebot")] {
        shell(
            &sandbox,
            &format!("botlog a.txt {flags} -o maps/latest.txt"),
        )
        .exits(0);
        assert!(sandbox.path("maps/latest.txt").is_symlink());
        assert_says(&sandbox.read("week.txt"), &[bot]);
    }
}

#[test]
fn a_file_that_the_shell_opened_is_added_to() {
    let sandbox = site();
    shell(&sandbox, "ln -s /dev/stdout screen").exits(0);
    let mut outputs = vec![
        "/dev/stdout >>",
        "screen >>",
        "/dev/stderr 2>>",
        "/dev/fd/1 >>",
        "/dev/fd/7 7>>",
    ];
    outputs.extend(cfg!(target_os = "linux").then_some("/proc/self/fd/7 7>>"));
    for command in ["botlog a.txt", "botlog hits a.txt"] {
        let expected = shell(&sandbox, command).exits(0).stdout;
        for output in &outputs {
            sandbox.write("out", "earlier\n");
            shell(&sandbox, &format!("{command} -o {output} out")).exits(0);
            assert_eq!(sandbox.read("out"), format!("earlier\n{expected}"));
        }
        if cfg!(target_os = "linux") {
            let shells_own = format!("exec 7>> out; {command} -o /proc/$$/fd/7");
            sandbox.write("out", "earlier\n");
            shell(&sandbox, &shells_own).exits(0);
            assert_eq!(sandbox.read("out"), format!("earlier\n{expected}"));
        }
        let group = format!("{{ echo A; {command} -o /dev/stdout; echo B; }} > out");
        shell(&sandbox, &group).exits(0);
        assert_eq!(sandbox.read("out"), format!("A\n{expected}B\n"));
        let fifo = format!("rm -f fifo; mkfifo fifo; cat fifo & {command} -o fifo; wait");
        assert_eq!(shell(&sandbox, &fifo).exits(0).stdout, expected);
    }
}
