//! Tells a Host header that is an address from a forwarding chain, among fields that have no names.

use super::values::is_address;

/// Where among a line's unnamed fields the host stands. Scanners send the server's own address as
/// the host, and only its place shows that it is not the client's.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct HostPosition {
    /// Where the file's first lines have it.
    pub usual: Option<usize>,
    /// Where a host name was last found.
    pub found: Option<usize>,
}

impl HostPosition {
    /// Returns the position at which most of the sampled `requests` have a host name. A few names
    /// say nothing, since a client may send one as its X-Forwarded-For.
    pub fn usual_of(mut found: Vec<usize>, requests: usize) -> Option<usize> {
        found.sort_unstable();
        let middle = *found.get(found.len() / 2)?;
        let agreeing = found.iter().filter(|it| **it == middle).count();
        (2 * agreeing > requests).then_some(middle)
    }

    pub fn is_address_of_host(&self, position: usize, value: &[u8]) -> bool {
        self.usual == Some(position) && is_address(value)
    }
}
