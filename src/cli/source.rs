//! Where a command's requests come from, and reading them with a progress bar.

use std::path::PathBuf;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::args::{FilterArgs, ReadArgs, VerifyArgs};
use super::tell;
use crate::error::{Error, Result};
use crate::input::Inputs;
use crate::options::Options;
use crate::scan::Crawl;
use crate::verify::Verifier;

/// Anything smaller is read before a bar could be seen.
const WORTH_A_BAR: u64 = 20 << 20;

#[derive(clap::Args)]
pub(super) struct Source {
    /// Log files, folders of them, or - for standard input; archives are unpacked
    #[arg(value_name = "LOG")]
    pub logs: Vec<PathBuf>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    verify: VerifyArgs,
}

impl Source {
    pub fn options(&self) -> Result<Options> {
        self.filter.apply(Options {
            verify: self.verify.settings(),
            reading: self.read.settings(),
            ..Options::default()
        })
    }

    fn inputs(&self) -> Result<Inputs> {
        if self.logs.is_empty() {
            return Err(Error::usage(
                "no log given; name a file or a folder, or - for standard input",
            ));
        }
        Inputs::discover(&self.logs)
    }

    pub fn crawl(&self, options: &Options) -> Result<Crawl> {
        Self::scan(self.inputs()?, options)
    }

    /// A crawl that can be replayed, even if it comes from a pipe.
    pub fn crawl_for_replay(&self, options: &Options) -> Result<Crawl> {
        let mut inputs = self.inputs()?;
        inputs.make_rereadable()?;
        Self::scan(inputs, options)
    }

    fn scan(inputs: Inputs, options: &Options) -> Result<Crawl> {
        let mut verifier = Verifier::start(&options.verify)?;
        let bar = progress_bar(inputs.length());
        let progress = bar.clone();
        let crawl = options
            .scan(inputs, Some(Arc::new(move |bytes| progress.inc(bytes))))
            .run(&mut verifier);
        bar.finish_and_clear();
        crawl.inspect(warn_of_losses)
    }
}

/// indicatif draws nothing unless standard error is a terminal.
fn progress_bar(length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
        Some(..WORTH_A_BAR) => return ProgressBar::hidden(),
        Some(length) => (
            ProgressBar::new(length),
            "Reading {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left",
        ),
        None => (
            ProgressBar::no_length(),
            "Reading {spinner} {decimal_bytes}",
        ),
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// What could not be read is said on standard error too, since the output may go to a script.
fn warn_of_losses(crawl: &Crawl) {
    const SHOWN: usize = 3;
    for file in &crawl.files {
        if let Some(damage) = &file.damage {
            tell(&format!(
                "warning: {} is cut short or damaged ({damage}); the lines before that are counted",
                file.name
            ));
        }
    }
    let rejections = crawl
        .files
        .iter()
        .flat_map(|file| file.lines.rejections.iter().map(move |line| (file, line)));
    for (file, line) in rejections.take(SHOWN) {
        tell(&format!(
            "warning: {}:{}: {}\n  {}",
            file.name, line.line, line.reason, line.excerpt
        ));
    }
    let rejected: u64 = crawl.files.iter().map(|file| file.lines.rejected).sum();
    if rejected > SHOWN as u64 {
        tell(&format!(
            "warning: {} rejected in all",
            crate::words::count(rejected, "line")
        ));
    }
}
