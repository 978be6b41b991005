//! Bare addresses, one a line, for whatever takes such a list.

use super::syntax::{AddressView, LimitSupport, ServerSyntax};
use super::{RuleFrame, RuleTarget};
use crate::verify::network_text;

pub(super) const SYNTAX: ServerSyntax = ServerSyntax {
    target: RuleTarget::List,
    usage: &[],
    frame: |_| RuleFrame::default(),
    requests: None,
    addresses: |_, networks| networks.iter().map(|it| network_text(*it) + "\n").collect(),
    sees: AddressView::Client,
    limits: LimitSupport::None("a list holds only addresses."),
};
