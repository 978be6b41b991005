//! Who owns an address, by an ASN database in MaxMind's format that the user supplies.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use maxminddb::{LookupResult, MaxMindDbError, Reader, WithinOptions};
use serde::Deserialize;

use crate::input::GZIP_MAGIC;
use crate::model::{Error, ErrorDetail, Result};
use crate::report::Owner;
use crate::util::words::inert;

/// The default one knows no owner. Clones share the file's contents.
#[derive(Clone, Default)]
pub(crate) struct AsnDatabase(Option<Arc<Reader<Vec<u8>>>>);

/// The fields of all the known layouts. A database has only those of its own.
#[derive(Deserialize)]
struct AsnRecord<'a> {
    /// GeoLite2-ASN and DB-IP call it `autonomous_system_number`, and IPinfo `asn`.
    autonomous_system_number: Option<AsNumber<'a>>,
    asn: Option<AsNumber<'a>>,
    autonomous_system_organization: Option<&'a str>,
    /// IPinfo Lite.
    as_name: Option<&'a str>,
    /// IPinfo's ASN database.
    name: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum AsNumber<'a> {
    Number(u32),
    /// As in `AS64496`.
    Text(&'a str),
}

impl AsnDatabase {
    /// Reads the file and checks every record, so that no later look-up can fail.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = std::fs::read(path).map_err(|cause| Error::read(&name, cause))?;
        if bytes.starts_with(GZIP_MAGIC) {
            return Err(Error::usage(format!(
                "{name} is compressed; unpack it, and give --asn the .mmdb file"
            )));
        }
        let reader = Reader::from_source(bytes).map_err(|cause| {
            Error::usage(format!(
                "{name} is not a database in MaxMind's format (.mmdb), or is cut short: {cause}"
            ))
        })?;
        match has_owners(&reader) {
            Ok(true) => Ok(Self(Some(Arc::new(reader)))),
            Ok(false) => Err(Error::usage(format!(
                "{name} is a {} database, which names no network's owner; give --asn GeoLite2-ASN, DB-IP ASN Lite or IPinfo Lite",
                inert(&reader.metadata().database_type)
            ))),
            Err(cause) => {
                let why = cause.to_string();
                Err(ErrorDetail::Damaged { name, why }.into())
            }
        }
    }

    pub fn owner_of(&self, address: IpAddr) -> Option<Owner> {
        // The look-up fails for an IPv6 address in a database of IPv4 only.
        owner_in(&self.0.as_ref()?.lookup(address).ok()?).ok()?
    }
}

/// Decodes each record once, and returns whether any names an owner.
fn has_owners(reader: &Reader<Vec<u8>>) -> Result<bool, MaxMindDbError> {
    // A tree has one more leaf than it has nodes. A damaged one may have loops, and no end of them.
    let most = reader.metadata().node_count as usize + 1;
    let networks = reader.networks(WithinOptions::default().include_networks_without_data())?;
    let (mut seen, mut has_owners) = (HashSet::default(), false);
    for network in networks.take(most) {
        let network = network?;
        if seen.insert(network.offset()) {
            has_owners |= owner_in(&network)?.is_some();
        }
    }
    Ok(has_owners)
}

fn owner_in(found: &LookupResult<'_, Vec<u8>>) -> Result<Option<Owner>, MaxMindDbError> {
    Ok(found.decode()?.and_then(AsnRecord::into_owner))
}

impl AsnRecord<'_> {
    fn into_owner(self) -> Option<Owner> {
        let asn = match self.autonomous_system_number.or(self.asn)? {
            AsNumber::Number(number) => number,
            AsNumber::Text(text) => text.trim_start_matches("AS").parse().ok()?,
        };
        let names = [self.autonomous_system_organization, self.as_name, self.name];
        let name = names.into_iter().flatten().next().unwrap_or_default();
        Some(Owner {
            asn,
            name: name.into(),
        })
    }
}
