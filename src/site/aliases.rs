//! Other names for the log's hosts, such as that of a staging copy that was crawled.

use std::str::FromStr;

use super::split_address;
use crate::model::url::normalise_host;

/// Written `LISTED=LOGGED`.
#[derive(Clone, Debug)]
pub(crate) struct HostAlias {
    listed: String,
    logged: String,
}

impl FromStr for HostAlias {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let host = |text: &str| match split_address(text) {
            Some((host, _)) => host,
            None => Some(normalise_host(text.trim().as_bytes())).filter(|it| !it.is_empty()),
        };
        let hosts = text
            .split_once('=')
            .and_then(|(listed, logged)| host(listed).zip(host(logged)));
        let (listed, logged) =
            hosts.ok_or("give two hosts, as in staging.example.com=www.example.com")?;
        Ok(Self { listed, logged })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct HostAliases(pub Vec<HostAlias>);

impl HostAliases {
    /// Returns the log's name for a normalised host of a sitemap or an export.
    pub(super) fn resolve(&self, listed: String) -> String {
        let alias = self.0.iter().find(|it| it.listed == listed);
        alias.map_or(listed, |it| it.logged.clone())
    }
}
