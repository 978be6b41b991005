//! How a run is set up.

use std::fmt::Display;
use std::net::SocketAddr;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};

use super::KnownBots;
use super::observer::{Observer, SilentObserver};
use crate::analysis::IsoWeek;
use crate::model::time::{Timestamp, Zone};
use crate::model::url::Pattern;
use crate::model::{Error, HitFilter, Result, UrlTest, Who, url};
use crate::parse::FormatSettings;
use crate::report::{ReportSettings, Section};
use crate::scan::SiteRule;
use crate::site::SiteFiles;
use crate::verify::{self, AsnDatabase, VerifySettings};

const DEFAULT_MEMORY: usize = 512 << 20;
const FLAG_TIME: &str = "%FT%TZ";

/// The settings of [`analyse`](super::analyse()) and of the library's other functions. The default
/// is what the commands do without flags.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) format: FormatSettings,
    pub(crate) sites: Vec<SiteRule>,
    pub(crate) bots: KnownBots,
    pub(crate) memory: Option<usize>,
    pub(crate) filter: HitFilter,
    pub(crate) zone: Zone,
    pub(crate) report: ReportSettings,
    pub(crate) site: SiteFiles,
    pub(crate) verify: VerifySettings,
    pub(crate) asn: Option<PathBuf>,
    pub(crate) stores: Vec<PathBuf>,
    pub(crate) source: String,
    /// Ingest files that were ingested before, and those known under another label.
    pub(crate) force: bool,
    /// After an ingest, check all the stored claims again.
    pub(crate) reverify: bool,
    pub(crate) week: Option<IsoWeek>,
    /// The arguments for each finding's `botlog hits` command. By default, the logs or stores.
    pub(crate) hits_arguments: Option<Vec<String>>,
    /// The flags that select the same requests as the setters have, for those commands by default.
    pub(crate) flags: Vec<String>,
    pub(crate) observer: Option<&'static dyn Observer>,
}

// The filter and the observer hold trait objects, which would take these traits away. Nothing is
// changed through either, so a panic cannot leave them half updated.
impl UnwindSafe for Options {}
impl RefUnwindSafe for Options {}

impl Options {
    /// Contacts nothing that was not named: no downloads, and no system DNS.
    #[must_use]
    pub fn offline(mut self, offline: bool) -> Self {
        self.verify.offline = offline;
        self
    }

    /// The DNS server to ask, even when offline.
    #[must_use]
    pub fn resolver(mut self, server: SocketAddr) -> Self {
        self.add_flag("--resolver", server);
        self.verify.resolver = Some(server);
        self
    }

    /// A folder of operators' IP lists, to use in place of downloads.
    #[must_use]
    pub fn ranges(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.add_flag("--ranges", folder.display());
        self.verify.ranges = Some(folder);
        self
    }

    /// Where downloaded lists and DNS answers are kept.
    #[must_use]
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.verify.cache_dir = Some(folder.into());
        self
    }

    /// An ASN database in MaxMind's format, such as GeoLite2-ASN, which names the owners of networks.
    #[must_use]
    pub fn asn(mut self, file: impl Into<PathBuf>) -> Self {
        self.asn = Some(file.into());
        self
    }

    /// Believes X-Forwarded-For from this address or network too.
    ///
    /// # Errors
    /// If `proxy` is neither an address, a network nor the name of a known CDN.
    pub fn trusted_proxy(mut self, proxy: &str) -> Result<Self> {
        self.add_flag("--trusted-proxy", proxy);
        let proxy = proxy
            .parse::<verify::TrustedProxy>()
            .map_err(|error| Error::usage(error.to_string()))?;
        self.verify.trusted_proxies.push(proxy);
        Ok(self)
    }

    /// The zone in which days are cut, such as `Europe/Berlin` or `+05:30`; UTC by default.
    ///
    /// # Errors
    /// If there is no such zone.
    pub fn time_zone(mut self, zone: &str) -> Result<Self> {
        self.add_flag("--tz", zone);
        self.zone = zone.parse().map_err(Error::usage)?;
        Ok(self)
    }

    /// A format's name, or an nginx `log_format` or Apache `LogFormat` string; detected by default.
    ///
    /// # Errors
    /// If `format` is neither.
    pub fn log_format(mut self, format: &str) -> Result<Self> {
        self.add_flag("--log-format", format);
        self.format.format = Some(format.parse().map_err(Error::usage)?);
        Ok(self)
    }

    /// The JSON key or CSV column that holds a role, such as `agent`. May be called several times.
    ///
    /// # Errors
    /// If there is no such role.
    pub fn field(mut self, role: &str, key: &str) -> Result<Self> {
        self.add_flag("--field", format!("{role}={key}"));
        self.format
            .fields
            .push(format!("{role}={key}").parse().map_err(Error::usage)?);
        Ok(self)
    }

    /// The zone of logged times that state none; UTC by default.
    ///
    /// # Errors
    /// If there is no such zone.
    pub fn log_time_zone(mut self, zone: &str) -> Result<Self> {
        self.add_flag("--log-tz", zone);
        self.format.zone = Some(zone.parse().map_err(Error::usage)?);
        Ok(self)
    }

    /// Leaves out requests before this instant.
    #[must_use]
    pub fn since(mut self, start: DateTime<Utc>) -> Self {
        self.add_flag("--since", start.format(FLAG_TIME));
        self.filter.period.start = Timestamp::clamped(start.timestamp());
        self
    }

    /// Leaves out requests from this instant on.
    #[must_use]
    pub fn until(mut self, end: DateTime<Utc>) -> Self {
        self.add_flag("--until", end.format(FLAG_TIME));
        self.filter.period.end = Timestamp::clamped(end.timestamp());
        self
    }

    /// Counts only this bot, or the bots of this purpose. May be called several times.
    #[must_use]
    pub fn bot(mut self, name: &str) -> Self {
        self.add_flag("--bot", name);
        self.filter.senders.push(Who::Bot(name.into()));
        self.filter.senders.extend(name.parse().map(Who::Purpose));
        self
    }

    /// Counts only requests to this host. May be called several times.
    #[must_use]
    pub fn host(mut self, name: &str) -> Self {
        self.add_flag("--host", name);
        self.filter.hosts.push(url::normalise_host(name.as_bytes()));
        self
    }

    /// Counts only URLs that match this pattern, or another that is given. As in robots.txt, a
    /// pattern matches from the start, `*` is any text and a final `$` is the end.
    ///
    /// # Errors
    /// If `pattern` starts with neither `/` nor `*`.
    pub fn url(mut self, pattern: &str) -> Result<Self> {
        self.add_flag("--report-url", pattern);
        Ok(self.with_url(pattern.parse().map_err(Error::usage)?))
    }

    pub(crate) fn with_url(mut self, pattern: Pattern) -> Self {
        let patterns = self.filter.url_patterns().cloned().chain([pattern]);
        self.filter.urls = vec![UrlTest::MatchesAny(patterns.collect())];
        self
    }

    /// The site's robots.txt, as a path or a URL.
    #[must_use]
    pub fn robots(mut self, file: impl Into<String>) -> Self {
        let file = file.into();
        self.add_flag("--robots", &file);
        self.site.robots = Some(file);
        self
    }

    /// A sitemap, an index or a list of URLs, as a path or a URL. May be called several times.
    #[must_use]
    pub fn sitemap(mut self, file: impl Into<String>) -> Self {
        let file = file.into();
        self.add_flag("--sitemap", &file);
        self.site.sitemaps.push(file);
        self
    }

    /// A site crawler's export of its internal pages, as CSV, `.xlsx` or zip, which adds
    /// [`Report::pages`](crate::Report::pages). May be called several times.
    #[must_use]
    pub fn crawl(mut self, file: impl Into<PathBuf>) -> Self {
        let file = file.into();
        self.add_flag("--crawl", file.display());
        self.site.crawls.push(file);
        self
    }

    /// Search Console's export of pages, in the same forms. May be called several times.
    #[must_use]
    pub fn search_console(mut self, file: impl Into<PathBuf>) -> Self {
        let file = file.into();
        self.add_flag("--search-console", file.display());
        self.site.search_console.push(file);
        self
    }

    /// Works out only this section. May be called several times.
    #[must_use]
    pub fn only(mut self, section: Section) -> Self {
        self.report.only.push(section);
        self
    }

    /// How many rows each ranked list holds: 10 by default, and at least one.
    #[must_use]
    pub fn top(mut self, rows: usize) -> Self {
        self.report.top = rows.max(1);
        self.report.is_top_given = true;
        self
    }

    /// The report's heading, in text, Markdown and HTML. It is plain text, and never markup.
    #[must_use]
    pub fn title(mut self, text: impl Into<String>) -> Self {
        self.report.title = Some(text.into()).filter(|text| !text.trim().is_empty());
        self
    }

    /// Plain text to show at the top of the report, in text, Markdown and HTML. Each line is a paragraph.
    #[must_use]
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.report.note = Some(text.into());
        self
    }

    /// The memory to aim at, 512 MiB by default. Hits beyond half of it go to a temporary file.
    #[must_use]
    pub fn memory(mut self, bytes: usize) -> Self {
        self.memory = Some(bytes);
        self
    }

    /// The folder of a history. May be called several times, to report on several histories.
    #[must_use]
    pub fn store(mut self, folder: impl Into<PathBuf>) -> Self {
        self.stores.push(folder.into());
        self
    }

    /// The server that wrote the logs to ingest, so that identical lines of several servers all
    /// count.
    #[must_use]
    pub fn source(mut self, label: impl Into<String>) -> Self {
        self.source = label.into();
        self
    }

    /// The week that [`weekly`](super::weekly()) reports on, such as `2026-W39`.
    ///
    /// # Errors
    /// If `week` is not an ISO week.
    pub fn week(mut self, week: &str) -> Result<Self> {
        self.week = Some(week.parse().map_err(Error::usage)?);
        Ok(self)
    }

    fn add_flag(&mut self, flag: &str, value: impl Display) {
        self.flags.extend([flag.into(), value.to_string()]);
    }

    /// Returns these options narrowed to this section, so that nothing else is worked out.
    pub(super) fn for_section(&self, section: Section) -> Self {
        let mut options = self.clone();
        options.report.only = vec![section];
        options
    }

    /// The files and folders that a report on `logs` may name.
    pub(super) fn local_paths(&self, logs: &[impl AsRef<Path>]) -> Vec<String> {
        let stores = self.stores.iter().map(PathBuf::as_path);
        let exports = self.site.crawls.iter().chain(&self.site.search_console);
        let paths = logs
            .iter()
            .map(AsRef::as_ref)
            .chain(stores)
            .chain(exports.map(PathBuf::as_path));
        let site_files = self.site.sitemaps.iter().chain(&self.site.robots);
        let mut paths = Vec::from_iter(paths.map(|path| path.display().to_string()));
        paths.extend(site_files.filter(|name| !name.contains("://")).cloned());
        paths.extend(self.sites.iter().map(|rule| rule.pattern().to_owned()));
        paths.sort_unstable();
        paths
    }

    /// Bytes of rows to hold in memory. The other half is for what is worked out from them.
    pub(super) fn row_memory(&self) -> usize {
        self.memory.unwrap_or(DEFAULT_MEMORY) / 2
    }

    pub(super) fn load_owners(&self) -> Result<AsnDatabase> {
        let file = self.asn.as_deref();
        file.map_or(Ok(AsnDatabase::default()), AsnDatabase::open)
    }

    pub(super) fn observer(&self) -> &'static dyn Observer {
        self.observer.unwrap_or(&SilentObserver)
    }
}
