//! All that the classification needs to know of a request, without any of its text.

use std::net::IpAddr;
use std::sync::LazyLock;

use bitflags::bitflags;
use bstr::ByteSlice;
use bytemuck::{Pod, Zeroable};
use ipnetwork::IpNetwork;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::LARGE_ANSWER;
use crate::model::time::Day;
use crate::model::url::{self, Url};
use crate::model::{ClientId, NETWORK_BYTES_V4, NETWORK_BYTES_V6, Request, Status};
use crate::scan::referrer::{self, Referrer};
use crate::util::find;
use crate::util::intern::Memo;
use crate::verify::{HiddenCause, Proxies};

/// Where Chrome's private prefetch proxy has been seen, and whether others use the network too.
const PREFETCH_NETWORKS: [(&str, bool); 4] = [
    ("162.120.0.0/16", true),
    ("193.186.4.0/24", false),
    ("72.14.201.0/24", false),
    ("2001:4860:7::/48", false),
];
const MAX_PATTERN: usize = 80;

/// A hash that stands for a text. It is the same in every run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct TextKey(pub u32);

impl TextKey {
    pub fn of(text: &[u8]) -> Self {
        Self(xxh3_64(text) as u32)
    }

    #[inline]
    fn with_query(self, query: &[u8]) -> Self {
        Self(xxh3_64_with_seed(query, self.0.into()) as u32)
    }
}

/// What a request shows, apart from its answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct RequestSigns(u32);

// Stores keep these bits, so none may change its meaning.
bitflags! {
    impl RequestSigns: u32 {
        const PAGE = 1;
        const ASSET = 1 << 1;
        /// An endpoint for programs: an API, a feed, a webhook, a health check.
        const SERVICE = 1 << 2;
        const FORM = 1 << 3;
        const LOGIN = 1 << 4;
        const PROBE = 1 << 5;
        /// A probe that no page links to, or an injection.
        const ATTACK = 1 << 6;
        /// A file that clients ask for unbidden, such as a favicon.
        const CONVENTIONAL = 1 << 7;
        const PAID_CLICK = 1 << 8;
        const CAMPAIGN = 1 << 9;
        const POST = 1 << 10;
        /// The referrer is a search engine or an assistant.
        const FROM_SEARCH = 1 << 11;
        /// The referrer is some other page, of this site or another.
        const FROM_LINK = 1 << 12;
        const NO_AGENT = 1 << 13;
        /// The address is a known proxy's, or is not logged.
        const RELAYED = 1 << 14;
        /// The address is private, and may be a proxy's or a colleague's.
        const PRIVATE = 1 << 15;
        /// It comes through Chrome's prefetch proxy.
        const PREFETCH = 1 << 16;
        /// Its log's format has no user agent. Only a store sets this, since it merges logs.
        const AGENT_UNLOGGED = 1 << 31;
        /// Its query holds SQL, a script or the like.
        const INJECTION = 1 << 17;
        const TRACKED_LINK = 1 << 18;
        /// It got a large file whole, under a query that only gets past caches.
        const UNCACHED_DOWNLOAD = 1 << 19;
    }
}

/// The first four fields are hashes, and are only ever compared. A store replaces them by others,
/// under a key that holds for one day.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RequestTraits {
    pub address: u64,
    pub agent: u32,
    /// The /24, or the /48 in IPv6.
    pub network: u32,
    /// The /16, or the /32 in IPv6.
    pub wide_network: u32,
    /// The path, with the query unless it only tracks clicks or is a small asset's.
    pub url: TextKey,
    /// Of [`RequestTraits::pattern_of`].
    pub pattern: TextKey,
    pub signs: RequestSigns,
}

impl RequestTraits {
    /// The top byte comes from the address alone, which keeps its clients in one shard.
    #[inline]
    pub fn client_id(&self, day: Day) -> ClientId {
        let rest = u64::from(self.agent) << 32 | u64::from(day.0.cast_unsigned());
        let hash = xxh3_64_with_seed(&rest.to_le_bytes(), self.address);
        ClientId(self.address & 0xff << 56 | hash >> 8)
    }

    /// Returns what [`Self::address`] is before a store replaces it.
    pub fn address_hash(address: IpAddr) -> u64 {
        address_keys(address)[0]
    }

    /// Returns what [`Self::url`] is for a URL whose query, if it has one, chooses the page.
    pub fn url_key(url: Url<'_>) -> TextKey {
        let path = TextKey::of(url.path.as_bytes());
        match url.query {
            "" => path,
            query => path.with_query(query.as_bytes()),
        }
    }

    /// Returns a logged URL's template, with a final `?` if its query chooses the page.
    pub fn pattern_of(url: &[u8], signs: RequestSigns) -> String {
        let (path, query) = split_query(url);
        let path = url::normalise(path);
        let mut pattern =
            Self::pattern_of_path(Url::new(str::from_utf8(&path).unwrap_or_default()));
        pattern.extend(chooses_page(query, signs).then_some('?'));
        pattern
    }

    fn pattern_of_path(path: Url<'_>) -> String {
        let mut pattern = match path.text {
            "" => String::new(),
            _ => path.impersonal_template(),
        };
        pattern.truncate(pattern.floor_char_boundary(MAX_PATTERN));
        pattern
    }
}

#[inline]
fn split_query(url: &[u8]) -> (&[u8], &[u8]) {
    find::byte(b'?', url).map_or((url, b""), |mark| (&url[..mark], &url[mark + 1..]))
}

#[inline]
fn chooses_page(query: &[u8], signs: RequestSigns) -> bool {
    let ignored = RequestSigns::ASSET
        | RequestSigns::PAID_CLICK
        | RequestSigns::CAMPAIGN
        | RequestSigns::TRACKED_LINK;
    !query.is_empty() && !signs.intersects(ignored)
}

#[derive(Clone, Copy)]
struct PathTraits {
    signs: RequestSigns,
    url: TextKey,
    /// Without a query, and with one.
    patterns: [TextKey; 2],
}

impl PathTraits {
    fn of(logged: &[u8]) -> Self {
        let normal = url::normalise(logged);
        let path = Url::new(str::from_utf8(&normal).unwrap_or_default());
        let mut signs = RequestSigns::empty();
        if path.is_asset() {
            signs |= RequestSigns::ASSET;
        } else if path.is_form() {
            signs |= RequestSigns::FORM;
            signs.set(RequestSigns::LOGIN, path.is_login());
        }
        if !signs.contains(RequestSigns::ASSET) && !path.text.is_empty() {
            let is_service = path.is_service();
            signs.set(RequestSigns::SERVICE, is_service);
            signs.set(RequestSigns::PAGE, !is_service && path.is_document());
        }
        signs.set(RequestSigns::CONVENTIONAL, path.is_conventional());
        if path.is_probe() {
            signs |= RequestSigns::PROBE;
            signs.set(RequestSigns::ATTACK, path.is_attack());
        }
        let mut pattern = RequestTraits::pattern_of_path(path);
        let without_query = TextKey::of(pattern.as_bytes());
        pattern.push('?');
        Self {
            signs,
            url: TextKey::of(&normal),
            patterns: [without_query, TextKey::of(pattern.as_bytes())],
        }
    }
}

/// One thread's look-ups. Each is made once per distinct path or referring site.
#[derive(Default)]
pub(in crate::scan) struct TraitFinder {
    paths: Memo<PathTraits>,
    search_engines: Memo<bool>,
}

impl TraitFinder {
    /// `url` is the path and query, as logged.
    #[inline]
    pub fn traits(
        &mut self,
        request: &Request<'_>,
        url: &[u8],
        (client, agent): (Option<IpAddr>, TextKey),
        proxies: &Proxies,
    ) -> RequestTraits {
        let (path, query) = split_query(url);
        let known = self.paths.get_or(path, || PathTraits::of(path));
        let mut signs = known.signs | self.referrer_signs(&request.referrer, url);
        if !query.is_empty() && !signs.contains(RequestSigns::ASSET) {
            signs |= query_signs(url);
        }
        let is_uncached = request.bytes >= LARGE_ANSWER
            && request.status == Status::OK
            && !signs.intersects(RequestSigns::PAGE | RequestSigns::SERVICE)
            && Url::new(&String::from_utf8_lossy(url)).busts_cache();
        signs.set(RequestSigns::UNCACHED_DOWNLOAD, is_uncached);
        signs.set(RequestSigns::POST, request.is_post());
        signs.set(RequestSigns::NO_AGENT, request.agent.is_empty());
        signs |= match client.map(|address| proxies.hides(address)) {
            Some(None) => RequestSigns::empty(),
            Some(Some(HiddenCause::Private | HiddenCause::Masked)) => RequestSigns::PRIVATE,
            _ => RequestSigns::RELAYED,
        };
        if client.is_some_and(|address| is_prefetch_proxy(address, signs)) {
            signs |= RequestSigns::PREFETCH;
        }

        let [address, network, wide_network] = client.map(address_keys).unwrap_or_default();
        let has_query = chooses_page(query, signs);
        RequestTraits {
            address,
            agent: agent.0,
            network: network as u32,
            wide_network: wide_network as u32,
            url: match has_query || is_uncached {
                true => known.url.with_query(query),
                false => known.url,
            },
            pattern: known.patterns[usize::from(has_query)],
            signs,
        }
    }

    /// A browser sends a whole URL. Scripts leave out the scheme or the path, or name the very page
    /// that they ask for.
    #[inline]
    fn referrer_signs(&mut self, referrer: &[u8], url: &[u8]) -> RequestSigns {
        if referrer.is_empty() {
            return RequestSigns::empty();
        }
        let site = referrer::host_of(referrer);
        let site_start = find::byte(b':', referrer).map_or(0, |colon| colon + "://".len());
        let Some(rest) = (referrer.get(site_start..))
            .filter(|_| site_start > 0)
            .and_then(|rest| rest.strip_prefix(site))
        else {
            return RequestSigns::empty();
        };
        let is_search = || Referrer::of_host(site).is_some();
        if self.search_engines.get_or(site, is_search) {
            match referrer::is_forged(referrer) {
                true => RequestSigns::empty(),
                false => RequestSigns::FROM_SEARCH,
            }
        } else if referrer.starts_with(b"android-app:") || !(rest.is_empty() || rest == url) {
            RequestSigns::FROM_LINK
        } else {
            RequestSigns::empty()
        }
    }
}

fn query_signs(logged: &[u8]) -> RequestSigns {
    let text = logged.to_str_lossy();
    let (url, mut signs) = (Url::new(&text), RequestSigns::empty());
    let tags = url.link_tags();
    signs.set(RequestSigns::PAID_CLICK, tags.is_paid_click);
    signs.set(RequestSigns::CAMPAIGN, tags.is_campaign);
    signs.set(RequestSigns::TRACKED_LINK, tags.is_tracked);
    let attack = RequestSigns::PROBE | RequestSigns::ATTACK | RequestSigns::INJECTION;
    signs.set(attack, url.has_injection());
    signs
}

#[inline]
fn is_prefetch_proxy(address: IpAddr, signs: RequestSigns) -> bool {
    static NETWORKS: LazyLock<[(IpNetwork, bool); 4]> = LazyLock::new(|| {
        PREFETCH_NETWORKS.map(|(network, is_shared)| (network.parse().expect("valid"), is_shared))
    });
    let from_search = signs.contains(RequestSigns::FROM_SEARCH);
    let mut networks = NETWORKS.iter();
    signs.contains(RequestSigns::PAGE)
        && networks
            .any(|(network, is_shared)| (from_search || !is_shared) && network.contains(address))
}

/// Returns hashes of an address, its network and its wide network.
#[inline]
fn address_keys(address: IpAddr) -> [u64; 3] {
    match address {
        IpAddr::V4(four) => {
            [4, NETWORK_BYTES_V4, 2].map(|bytes| xxh3_64_with_seed(&four.octets()[..bytes], 4))
        }
        IpAddr::V6(six) => {
            [16, NETWORK_BYTES_V6, 4].map(|bytes| xxh3_64_with_seed(&six.octets()[..bytes], 6))
        }
    }
}
