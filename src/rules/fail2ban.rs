//! A jail for fail2ban, and a shell script that bans addresses in it.

use ipnetwork::IpNetwork;

use super::syntax::{AddressView, LimitSupport, ServerSyntax};
use super::{ProposedRule, RuleFrame, RuleSetup, RuleTarget};
use crate::verify::{is_single_address, network_text};

/// It has no filter, and so bans only what it is told to. Every jail must name a log.
const JAIL: &str = "[botlog]
enabled = true
filter =
backend = polling
logpath = /dev/null
port = http,https
bantime = 1d
";

pub(super) const SYNTAX: ServerSyntax = ServerSyntax {
    target: RuleTarget::Fail2ban,
    usage: &[
        "For fail2ban: add the jail below once, then run this file with sh, as root. A ban lasts a day, and `fail2ban-client set botlog unbanip ADDRESS` lifts it.",
        "fail2ban's firewall can only block the address that connects. If the server logs an address that a proxy or CDN passed on, block it there: see --for cloudflare.",
    ],
    frame: |_| RuleFrame {
        setup: Some(RuleSetup {
            usage: "Save these lines, without the #, as /etc/fail2ban/jail.d/botlog.conf, and run fail2ban-client reload. --jail-file FILE writes them to a file.",
            usage_of_file: "These lines were written to a file of their own. Copy it to /etc/fail2ban/jail.d/botlog.conf, and run fail2ban-client reload.",
            text: JAIL.into(),
        }),
        ..RuleFrame::default()
    },
    requests: None,
    addresses,
    sees: AddressView::Peer,
    limits: LimitSupport::None("fail2ban bans addresses, and cannot answer 429."),
};

fn addresses(_: &ProposedRule, networks: &[IpNetwork]) -> String {
    let ban = |it: &IpNetwork| format!("fail2ban-client set botlog banip {}\n", network_text(*it));
    let caution = match networks.iter().all(|it| is_single_address(*it)) {
        true => "",
        false => {
            "# Not every banaction takes a network: iptables-multiport does. Check fail2ban's log.\n"
        }
    };
    caution.to_owned() + &String::from_iter(networks.iter().map(ban))
}
