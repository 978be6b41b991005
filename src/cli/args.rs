//! The flags that several commands share.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::FalseyValueParser;
use ipnetwork::IpNetwork;

use super::config::Config;
use crate::model::time::{PeriodBound, Zone};
use crate::model::url::Pattern;
use crate::model::{Error, Result};
use crate::pipeline::canonical_network;
use crate::pipeline::{
    DateOrder, FieldChoice, FormatChoice, FormatSettings, Options, SiteRule, TrustedProxy,
    VerifySettings,
};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum TextOrJson {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub(super) struct ReadArgs {
    /// A format's name, an nginx log_format or Apache LogFormat string, or a pattern from `botlog formats LOG` [default: detected]
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<FormatChoice>,
    /// The key, column or field number of a role, as in agent=browser or bytes=8; may repeat
    #[arg(long, value_name = "ROLE=KEY")]
    field: Vec<FieldChoice>,
    /// The zone of logged times that state none [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    log_tz: Option<Zone>,
    /// Whether the day or the month comes first in 03/02/2026
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// The host of files whose lines name none, as in 'shop*=shop.example.com'; may repeat
    #[arg(long, value_name = "GLOB=HOST")]
    site: Vec<SiteRule>,
    /// The memory to aim at; hits beyond half of it go to a temporary file [default: 512M]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
}

impl ReadArgs {
    pub fn apply(&self, config: &Config, options: &mut Options) {
        let format = config.log_format.as_ref().map(|format| &format.0);
        options.format = FormatSettings {
            format: self.log_format.as_ref().or(format).cloned(),
            fields: config.field.overridden_by(&self.field),
            zone: self.log_tz.or(config.log_tz.as_ref().map(|zone| zone.0)),
            date_order: self.date_order.or(config.date_order),
        };
        let memory = self.memory.or(config.memory.as_ref().map(|size| size.0));
        options.memory = memory.map(|ByteSize(bytes)| bytes);
        options.sites = config.site.overridden_by(&self.site);
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct FilterArgs {
    /// Start at this date, time or age: 2026-09-21, 2026-09-21T14:30, 15m, 7d
    #[arg(long, value_name = "TIME")]
    since: Option<PeriodBound>,
    /// Stop at this time, or at the end of this date
    #[arg(long, value_name = "TIME")]
    until: Option<PeriodBound>,
    /// The zone in which days are cut: Europe/Berlin, +05:30 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    tz: Option<Zone>,
    /// Only these bots, or bots of this purpose, such as ai-training
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    bot: Vec<String>,
    /// Only requests to these hosts
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    host: Vec<String>,
    /// Only URLs that match, as in robots.txt: /shop/*?color=; may repeat
    #[arg(long, value_name = "PATTERN")]
    url: Vec<Pattern>,
    /// Leave out your own crawls and monitors
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    ignore_address: Vec<IpNetwork>,
}

impl FilterArgs {
    pub fn apply(&self, config: &Config, mut options: Options) -> Result<Options> {
        options.zone = self
            .tz
            .or(config.tz.as_ref().map(|zone| zone.0))
            .unwrap_or_default();
        let period = &mut options.filter.period;
        period.start = self
            .since
            .map_or(period.start, |since| since.as_start(options.zone));
        period.end = self
            .until
            .map_or(period.end, |until| until.as_end(options.zone));
        if period.start >= period.end {
            return Err(Error::usage("--since must be earlier than --until"));
        }
        let skipped = config.ignore_address.overridden_by(&self.ignore_address);
        options.filter.skipped_addresses = skipped.into_iter().map(canonical_network).collect();
        options = self.url.iter().cloned().fold(options, Options::with_url);
        options = self
            .bot
            .iter()
            .fold(options, |options, bot| options.bot(bot));
        Ok(self
            .host
            .iter()
            .fold(options, |options, host| options.host(host)))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Verification")]
pub(super) struct VerificationArgs {
    /// Contact nothing that was not named: no downloads, no system DNS
    #[arg(long, env = "BOTLOG_OFFLINE", value_parser = FalseyValueParser::new(), hide_env_values = true)]
    offline: bool,
    /// The DNS server to ask, even with --offline
    #[arg(long, value_name = "IP[:PORT]", value_parser = dns_server)]
    resolver: Option<SocketAddr>,
    /// A folder of operators' IP lists, to use in place of downloads
    #[arg(long, value_name = "DIR")]
    ranges: Option<PathBuf>,
    /// Where downloaded lists and DNS answers are kept
    #[arg(
        long,
        value_name = "DIR",
        env = "BOTLOG_CACHE_DIR",
        hide_env_values = true
    )]
    cache_dir: Option<PathBuf>,
    /// Download a list from another URL, even with --offline
    #[arg(long, value_name = "NAME=URL", value_parser = pair)]
    list_url: Vec<(String, String)>,
    /// The longest wait for downloads and DNS together [default: 6]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    verify_budget: Option<Duration>,
    /// Believe X-Forwarded-For from here, as from private addresses and known CDNs
    #[arg(long, value_name = "CIDR|CDN", value_delimiter = ',')]
    trusted_proxy: Vec<TrustedProxy>,
}

impl VerificationArgs {
    pub fn settings(&self, config: &Config) -> VerifySettings {
        VerifySettings {
            offline: self.offline,
            resolver: self.resolver,
            ranges: self.ranges.clone().or(config.ranges.clone()),
            cache_dir: self.cache_dir.clone().or(config.cache_dir.clone()),
            list_urls: self.list_url.clone(),
            budget: self.verify_budget,
            trusted_proxies: config.trusted_proxy.overridden_by(&self.trusted_proxy),
        }
    }
}

fn dns_server(text: &str) -> Result<SocketAddr, String> {
    let with_default_port = |_| {
        text.parse::<IpAddr>()
            .map(|address| SocketAddr::new(address, 53))
    };
    text.parse()
        .or_else(with_default_port)
        .map_err(|_| "give an IP address, with a port if it is not 53".into())
}

fn pair(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => {
            Ok((name.into(), value.into()))
        }
        _ => Err("give two parts joined by =".into()),
    }
}

pub(super) fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| (0.0..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "give a number of seconds, at most 86400".into())
}

/// Written `512M`, `2GiB` or `1.5GB`, all in powers of 1,024; a bare number is bytes.
#[derive(Clone, Copy)]
pub(super) struct ByteSize(usize);

impl FromStr for ByteSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_ascii_lowercase();
        let number = lower.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let unit = lower[number.len()..]
            .trim_end_matches("ib")
            .trim_end_matches('b');
        let power = ["", "k", "m", "g", "t"]
            .iter()
            .position(|known| *known == unit);
        let number = number.trim().parse::<f64>().ok().filter(|it| *it >= 0.0);
        let bytes = number
            .zip(power)
            .map(|(it, power)| it * 1024_f64.powi(power as i32));
        bytes
            .map(|bytes| Self(bytes as usize))
            .ok_or_else(|| "give a size such as 256M or 2G".into())
    }
}
