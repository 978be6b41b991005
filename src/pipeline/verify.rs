//! Verdicts on one address, on a list of them, or on all the addresses in some logs.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::path::Path;

use chrono::{DateTime, NaiveDate, Utc};

use super::Options;
use super::observer::loss_warnings;
use super::requests::RunInput;
use crate::analysis;
use crate::bots::{Bot, BotIdentity};
use crate::model::{Error, Result, Verdict};
use crate::report::{Claimant, Owner, Section};
use crate::verify::{Claim, Judgement, ListUpdate, MethodId, Verifier, VerifySettings};

/// The result of [`verify()`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddressVerdict {
    /// The bot's name in the catalogue.
    pub bot: String,
    /// What came of the checks.
    pub verdict: Verdict,
    /// The evidence, in words.
    pub reason: String,
    /// The owner of the address's network, if [`Options::asn`] names one.
    pub owner: Option<Owner>,
    /// Which checks could not be run, why, and what to do.
    pub notes: Vec<String>,
}

/// Checks whether a request from `address` on `day` (in UTC) came from `bot`, which is a bot's name
/// or its user agent.
///
/// The request is taken to be from the end of that day, or from now if the day is today.
///
/// Each call loads the IP lists anew, and may wait some seconds for downloads and DNS. For the
/// addresses of a log, use [`claimants`].
///
/// ```
/// let options = botlog::Options::default().offline(true);
/// let (address, day) = ("66.249.70.34".parse()?, "2026-09-28".parse()?);
/// let checked = botlog::verify(address, "Googlebot", day, &options)?;
/// assert_eq!(checked.verdict, botlog::Verdict::Verified);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the catalogue has no such bot, or a setting cannot be used.
pub fn verify(
    address: IpAddr,
    bot: &str,
    day: NaiveDate,
    options: &Options,
) -> Result<AddressVerdict> {
    let bot = ClaimedBot::find(bot, options)?;
    let owner = options.load_owners()?.owner_of(address);
    let judged =
        Verifier::start(&options.verify)?.judge(&[bot.claim(address, Claim::latest_on(day))]);
    Ok(AddressVerdict {
        notes: judged.notes,
        ..bot.verdict(&judged.judgements[0], owner)
    })
}

/// The bot that some addresses are said to be.
pub(crate) struct ClaimedBot {
    bot: &'static Bot,
    any_address: bool,
}

/// The result of [`ClaimedBot::verify_all`].
#[derive(Default)]
pub(crate) struct ListVerdicts {
    pub verdicts: HashMap<IpAddr, AddressVerdict>,
    /// Which checks could not be run, for the list as a whole.
    pub notes: Vec<String>,
}

impl ClaimedBot {
    /// `text` is a bot's name or its user agent.
    pub fn find(text: &str, options: &Options) -> Result<Self> {
        let catalogue = options.bots.catalogue();
        let (index, any_address) = match (catalogue.find(text), catalogue.identify(text.as_bytes()))
        {
            (Some(index), _) => (index, false),
            (
                None,
                Some(BotIdentity::Listed {
                    index, any_address, ..
                }),
            ) => (index, any_address),
            _ => {
                let known = catalogue.bots().iter().map(|bot| bot.name.as_str());
                return Err(Error::unknown_bot(text, known));
            }
        };
        let bot = &catalogue.bots()[index];
        Ok(Self { bot, any_address })
    }

    /// Like [`verify()`], but checks the addresses together, and each only once.
    pub fn verify_all(
        &self,
        addresses: impl IntoIterator<Item = IpAddr>,
        day: NaiveDate,
        options: &Options,
    ) -> Result<ListVerdicts> {
        let (addresses, time) = (BTreeSet::from_iter(addresses), Claim::latest_on(day));
        if addresses.is_empty() {
            return Ok(ListVerdicts::default());
        }
        let claims = Vec::from_iter(addresses.iter().map(|&address| self.claim(address, time)));
        let owners = options.load_owners()?;
        let mut verifier = Verifier::start(&options.verify)?;
        let judged = match options.verify.budget {
            Some(_) => verifier.judge(&claims),
            None => verifier.judge_every_address(&claims),
        };
        let verdicts = addresses.into_iter().zip(&judged.judgements);
        let verdicts =
            verdicts.map(|(address, it)| (address, self.verdict(it, owners.owner_of(address))));
        Ok(ListVerdicts {
            verdicts: verdicts.collect(),
            notes: judged.notes,
        })
    }

    fn claim(&self, address: IpAddr, time: DateTime<Utc>) -> Claim {
        Claim {
            method: MethodId::of(self.bot),
            address: Some(address),
            hidden: None,
            any_address: self.any_address,
            time,
            hits: 1,
        }
    }

    fn verdict(&self, judgement: &Judgement, owner: Option<Owner>) -> AddressVerdict {
        AddressVerdict {
            bot: self.bot.name.clone(),
            verdict: judgement.verdict,
            reason: judgement.reason.to_string(),
            owner,
            notes: Vec::new(),
        }
    }
}

/// The result of [`claimants`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Claimants {
    /// One for each address, bot and verdict.
    pub rows: Vec<Claimant>,
    /// Which logs could not be read in full and which checks could not be run, with the causes.
    pub notes: Vec<String>,
}

/// Lists every address that claimed to be a bot which can be verified, with its verdict. The worst
/// verdicts come first. It reads logs or a history as [`analyse`](super::analyse()) does.
///
/// ```
/// let options = botlog::Options::default().offline(true).bot("Googlebot");
/// let claimants = botlog::claimants(&["samples/access.log"], &options)?;
/// assert!(claimants.rows.iter().any(|it| it.verdict == botlog::Verdict::Verified));
/// # Ok::<(), botlog::Error>(())
/// ```
///
/// # Errors
/// As for [`analyse`](super::analyse()).
pub fn claimants(logs: &[impl AsRef<Path>], options: &Options) -> Result<Claimants> {
    let options = &options.for_section(Section::Verification);
    let scanned = RunInput::open(logs, options)?.scan(options)?;
    let input = &scanned.input;
    input
        .notes
        .iter()
        .for_each(|note| options.observer().note(note));
    Ok(Claimants {
        rows: analysis::claimants(&scanned.claims, &scanned.crawl, |_| true, usize::MAX).0,
        notes: loss_warnings(input)
            .into_iter()
            .chain(input.notes.iter().cloned())
            .collect(),
    })
}

/// Downloads the operators' IP lists now.
pub(crate) fn update_lists(settings: &VerifySettings) -> Result<Vec<ListUpdate>> {
    Ok(crate::verify::update(settings)?)
}
