//! Reads IP lists in the formats that operators publish.

use chrono::{DateTime, Datelike, NaiveDate};
use ipnetwork::IpNetwork;
use serde::Deserialize;
use serde_json::Value;

use super::networks::{NetworkList, parse_network};

pub(super) const MAX_LIST_BYTES: u64 = 10_000_000;

/// The widest real entries are a /13 and a /29, both Cloudflare's.
const WIDEST_V4: u8 = 10;
const WIDEST_V6: u8 = 20;

/// The format of a list. Each accepts no more than it must, so that an error page that
/// happens to quote an address is not taken for a list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ListFormat {
    /// JSON with arrays of prefixes.
    #[default]
    Json,
    /// The same, or a network at the start of each line.
    Text,
    /// Like `Text`, or an HTML page with the JSON in a `<code>` element.
    Page,
    /// Like `Text`, but the JSON may be an object of objects.
    Locations,
    /// Amazon's JSON for all its services, of which only CloudFront's entries count.
    Cloudfront,
    /// The TOML of a `.well-known/sail` file, of which only Claude-Agent's sets count.
    Sail,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ListFormatError {
    #[error("it is larger than the limit of 10 MB")]
    TooLarge,
    #[error("it holds no addresses")]
    Empty,
    #[error("it is not a list of addresses")]
    Junk,
    #[error("it is not valid JSON ({0})")]
    Json(serde_json::Error),
    #[error("it is not a valid SAIL file ({0})")]
    Sail(String),
    #[error("{0} is too wide to be a crawler's or a CDN's network")]
    TooWide(IpNetwork),
}

#[derive(Debug)]
pub(super) struct ParsedList {
    /// Sorted, without repeats.
    pub networks: NetworkList,
    pub created: Option<NaiveDate>,
    /// For how many seconds a copy is good, if the list says.
    pub lifetime: Option<u32>,
    /// Whether every entry was understood. If not, the list must not refute a claim.
    pub complete: bool,
}

pub(super) fn parse(bytes: &[u8], shape: ListFormat) -> Result<ParsedList, ListFormatError> {
    if bytes.len() as u64 > MAX_LIST_BYTES {
        return Err(ListFormatError::TooLarge);
    }
    // Bing's list has had zero-width spaces inside its prefixes.
    let text = String::from_utf8_lossy(bytes).replace(['\u{feff}', '\u{200b}'], "");
    let text = text.trim();
    let mut parser = ListParser {
        shape,
        ..ListParser::default()
    };
    match shape {
        _ if text.is_empty() => {}
        ListFormat::Sail => parser.sail(text)?,
        ListFormat::Json | ListFormat::Cloudfront => parser.json(text)?,
        _ if text.starts_with(['{', '[']) => parser.json(text)?,
        ListFormat::Page if text.starts_with('<') => parser.page(text)?,
        ListFormat::Text | ListFormat::Page | ListFormat::Locations => parser.lines(text),
    }
    parser.finish()
}

/// Where a value stands in a JSON document. A string is an entry only if both hold.
#[derive(Clone, Copy)]
struct JsonPlace {
    /// The nearest key above it names addresses, or there is none.
    is_address: bool,
    /// It is within an array, or the format needs none.
    in_list: bool,
}

#[derive(Default)]
struct ListParser {
    shape: ListFormat,
    networks: Vec<IpNetwork>,
    unreadable: usize,
    created: Option<NaiveDate>,
    lifetime: Option<u32>,
}

impl ListParser {
    fn add(&mut self, entry: &str) {
        match parse_network(entry.trim()) {
            Some(network) => self.networks.push(network),
            None if entry.trim().is_empty() => {}
            None => self.unreadable += 1,
        }
    }

    fn lines(&mut self, text: &str) {
        for line in text.lines() {
            // A geofeed has further columns, and any line may end in a comment.
            let mut columns = line.trim_start().split([',', '#', ' ', '\t']);
            self.add(columns.next().unwrap_or_default());
        }
    }

    fn json(&mut self, text: &str) -> Result<(), ListFormatError> {
        let root: Value = serde_json::from_str(text).map_err(ListFormatError::Json)?;
        self.created = root["creationTime"].as_str().and_then(parse_date);
        let place = JsonPlace {
            is_address: true,
            in_list: self.shape == ListFormat::Locations,
        };
        self.walk(&root, place);
        Ok(())
    }

    /// Collects the addresses in a JSON value. The recursion is bounded by serde_json's limit on
    /// nesting.
    fn walk(&mut self, value: &Value, place: JsonPlace) {
        match value {
            Value::String(entry) if place.is_address && place.in_list => self.add(entry),
            Value::Array(items) => {
                for item in items {
                    self.walk(
                        item,
                        JsonPlace {
                            in_list: true,
                            ..place
                        },
                    );
                }
            }
            Value::Object(fields) => {
                let other_service = value["service"]
                    .as_str()
                    .is_some_and(|service| !service.starts_with("CLOUDFRONT"));
                if self.shape == ListFormat::Cloudfront && other_service {
                    return;
                }
                for (key, field) in fields {
                    let is_address = is_address_key(key);
                    self.walk(
                        field,
                        JsonPlace {
                            is_address,
                            ..place
                        },
                    );
                }
            }
            _ => {}
        }
    }

    fn page(&mut self, html: &str) -> Result<(), ListFormatError> {
        for element in html.split("<code").skip(1) {
            let code = element
                .split_once("</code")
                .map_or(element, |(code, _)| code);
            if code.contains("prefixes") {
                let fragment = scraper::Html::parse_fragment(&format!("<code{code}"));
                let text = String::from_iter(fragment.root_element().text()).replace('\u{a0}', " ");
                if text.contains("\"prefixes\"") {
                    self.json(&text)?;
                }
            }
        }
        Ok(())
    }

    fn sail(&mut self, text: &str) -> Result<(), ListFormatError> {
        let file: SailFile = toml::from_str(text)
            .map_err(|error| ListFormatError::Sail(error.message().to_owned()))?;
        let Some(service) = file.services.iter().find(|it| it.name == "Claude-Agent") else {
            return Ok(());
        };
        for set in &file.prefix_sets {
            if service.prefix_sets.contains(&set.name) {
                for entry in set.ipv4_prefixes.iter().chain(&set.ipv6_prefixes) {
                    self.add(entry);
                }
            }
        }
        self.unreadable += usize::from(service.exhaustive == Some(false));
        self.lifetime = file.expires_after.and_then(|it| it.try_into().ok());
        self.created = file.modified.and_then(|modified| match modified {
            toml::Value::Datetime(stamp) => parse_date(&stamp.to_string()),
            other => other.as_str().and_then(parse_date),
        });
        Ok(())
    }

    fn finish(mut self) -> Result<ParsedList, ListFormatError> {
        if self.unreadable > self.networks.len() {
            return Err(ListFormatError::Junk);
        }
        if self.networks.is_empty() {
            return Err(ListFormatError::Empty);
        }
        let too_wide = |net: &&IpNetwork| match net {
            IpNetwork::V4(net) => net.prefix() < WIDEST_V4,
            IpNetwork::V6(net) => net.prefix() < WIDEST_V6,
        };
        if let Some(network) = self.networks.iter().find(too_wide) {
            return Err(ListFormatError::TooWide(*network));
        }
        self.networks.sort_unstable();
        self.networks.dedup();
        Ok(ParsedList {
            networks: NetworkList(self.networks),
            created: self.created,
            lifetime: self.lifetime,
            complete: self.unreadable == 0,
        })
    }
}

/// The parts of a `.well-known/sail` file that are read.
#[derive(Deserialize)]
struct SailFile {
    modified: Option<toml::Value>,
    expires_after: Option<toml::Value>,
    prefix_sets: Vec<SailPrefixSet>,
    services: Vec<SailService>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SailPrefixSet {
    name: String,
    ipv4_prefixes: Vec<String>,
    ipv6_prefixes: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SailService {
    name: String,
    exhaustive: Option<bool>,
    prefix_sets: Vec<String>,
}

fn is_address_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    key.contains("prefix")
        || key.contains("address")
        || matches!(key.as_str(), "ip" | "ips" | "ipv4" | "ipv6" | "cidr")
}

/// Reads the date of a timestamp, with or without a fraction and an offset.
fn parse_date(stamp: &str) -> Option<NaiveDate> {
    let day = match DateTime::parse_from_rfc3339(stamp) {
        Ok(time) => time.naive_utc().date(),
        Err(_) => stamp.get(..10)?.parse().ok()?,
    };
    // A zero value for "unset" would put the list in force for all time.
    (day.year() > 1970).then_some(day)
}
