//! Rules for the Linux firewall, which sees only addresses.

use ipnetwork::IpNetwork;

use super::syntax::{AddressView, LimitSupport, ServerSyntax};
use super::{RuleFrame, RuleTarget};
use crate::report::BlockRule;
use crate::verify::network_text;

pub(super) const SYNTAX: ServerSyntax = ServerSyntax {
    target: RuleTarget::Nftables,
    usage: &[
        "For nftables: check this file with nft -c -f FILE, and load it with nft -f FILE. It replaces the table botlog, and closes only ports 80 and 443.",
        "nftables can only block addresses. If the server logs an address that a proxy or CDN passed on, the firewall never sees it.",
    ],
    frame: |_| RuleFrame {
        // Adding the table first lets the deletion succeed on a first load too.
        preamble: "add table inet botlog\ndelete table inet botlog\n",
        ..RuleFrame::default()
    },
    requests: None,
    addresses: |rule, networks| table("botlog", &rule.identifier(), networks),
    sees: AddressView::Peer,
    limits: LimitSupport::None("a firewall counts packets, not requests, and cannot answer 429."),
};

/// It has a table of its own, since each file of rules replaces the table `botlog`.
pub(super) fn block(network: IpNetwork) -> BlockRule {
    BlockRule {
        target: "nftables",
        usage: "nftables, in a file for nft -f:",
        text: table("botlog_who", "clients", &[network]),
    }
}

fn table(name: &str, chain: &str, networks: &[IpNetwork]) -> String {
    let (v4, v6): (Vec<IpNetwork>, Vec<_>) = networks.iter().partition(|it| it.is_ipv4());
    let mut text = format!("table inet {name} {{\n\tchain {chain} {{\n");
    // Unlike the input hook, prerouting also sees traffic that is forwarded to a container.
    text += "\t\ttype filter hook prerouting priority -150; policy accept;\n";
    for (family, networks) in [("ip", v4), ("ip6", v6)] {
        if !networks.is_empty() {
            let set: String = networks
                .iter()
                .map(|network| format!("\t\t\t{},\n", network_text(*network)))
                .collect();
            text += &format!(
                "\t\tmeta l4proto {{ tcp, udp }} th dport {{ 80, 443 }} {family} saddr {{\n{set}\t\t}} drop\n"
            );
        }
    }
    text + "\t}\n}\n"
}
