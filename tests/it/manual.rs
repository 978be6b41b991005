//! The commands and output of the README and of the audit guide, and the help.

use std::fs;

use crate::servers::http::{HttpServer, Reply};
use crate::support::{Sandbox, assert_says, repository};

/// The lines of the README's code blocks in this language.
fn code(language: &str) -> Vec<String> {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let blocks = readme.split("```").skip(1).step_by(2);
    let lines = blocks.filter_map(|block| block.strip_prefix(language));
    lines.flat_map(str::lines).map(String::from).collect()
}

fn with_samples() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in [
        "access.log",
        "robots.txt",
        "sitemap.xml",
        "crawl.csv",
        "search-console.csv",
    ] {
        let path = format!("samples/{name}");
        sandbox.write(&path, fs::read(repository(&path)).unwrap());
    }
    sandbox
}

#[test]
fn every_command_in_the_readme_runs() {
    let (sandbox, mut ran) = (with_samples(), 0);
    for line in code("sh") {
        let command = line.strip_prefix("botlog ");
        if let Some(args) = command.or(line.strip_prefix("cargo run --release -- ")) {
            let args = shlex::split(args).unwrap();
            let args = Vec::from_iter(args.iter().map(String::as_str));
            let output = sandbox.botlog(&args).text();
            match args.iter().position(|arg| *arg == "-o") {
                Some(at) => assert!(!sandbox.read(args[at + 1]).is_empty(), "{line}"),
                None => assert!(!output.is_empty(), "{line}"),
            }
            ran += 1;
        }
    }
    assert!(ran >= 5, "the README has {ran} commands");
}

#[test]
fn every_command_of_the_audit_guide_gives_what_it_is_there_for() {
    let guide = fs::read_to_string(repository("docs/audit.md")).unwrap();
    let commands = Vec::from_iter(guide.lines().filter_map(|it| it.strip_prefix("botlog ")));
    let expected: [&[&str]; 9] = [
        &["now fail for crawlers", "clicks from the start page"],
        &["404", "/outlet/"],
        &["noindex", "/shop/tents"],
        &["/spares/buckle-s,page,0,0"],
        &["orphan", "/guides/cleaning-a-stove"],
        &["GPTBot", "color="],
        &["hits go to noindex pages"],
        &["[new] MEDIUM: GPTBot is stuck"],
        &["2026-10-06,0,", "2026-10-11,"],
    ];
    assert_eq!(commands.len(), expected.len(), "{commands:#?}");
    let (sandbox, shop) = (with_samples(), HttpServer::start());
    shop.reply(
        "/shop/tents",
        Reply::Full(200, &["X-Robots-Tag: noindex"], b"<p>Tents".into()),
    );
    for (command, phrases) in commands.into_iter().zip(expected) {
        let command = command.replace("https://shop.example.com", &(shop.url("") + " --delay 0"));
        let args = Vec::from_iter(command.split(' '));
        let mut output = sandbox.botlog(&args).text();
        if let [.., "-o", file] = args[..] {
            output = sandbox.read(file);
        }
        assert_says(&output, phrases);
    }
}

#[test]
fn the_readme_shows_real_output() {
    let report = with_samples().botlog(&["samples/access.log"]).text();
    let mut shown = code("text");
    shown.retain(|line| !matches!(line.trim(), "" | "…"));
    assert!(shown.len() > 10);
    let mut real = report.lines();
    for line in shown {
        assert!(
            real.any(|real| real == line),
            "{line:?} is not in:\n{report}"
        );
    }
}

#[test]
fn every_command_has_help_with_an_example_and_a_man_page() {
    let sandbox = Sandbox::new();
    sandbox.botlog(&["man", "--dir", "man"]).text();
    let help = sandbox.botlog(&["--help"]).text();
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed
        .take_while(|line| !line.is_empty())
        .filter(|line| !line.starts_with("   "));
    let names = Vec::from_iter(listed.filter_map(|line| line.split_whitespace().next()));
    assert!(names.len() > 10, "{help}");
    for name in names.into_iter().filter(|name| *name != "help") {
        let help = sandbox.botlog(&[name, "--help"]).text();
        let examples = help.split_once("Examples:").unwrap_or_default().1;
        assert_says(examples, &[&format!("botlog {name}")]);
        assert_says(
            &sandbox.read(&format!("man/botlog-{name}.1")),
            &[".SH NAME"],
        );
    }
    assert_says(&sandbox.botlog(&["man"]).text(), &[".TH botlog 1"]);
}

#[test]
fn completions_know_the_commands_and_flags() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_says(
            &sandbox.botlog(&["completions", shell]).text(),
            &["weekly", "trusted-proxy"],
        );
    }
    sandbox
        .botlog(&["completions", "bash"])
        .closed_stdout()
        .run()
        .exits(0);
}
