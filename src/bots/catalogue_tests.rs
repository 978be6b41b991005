//! The catalogue's entries, built in and a site's own.

use super::catalogue::CatalogueError;
use super::tests::bot;
use super::*;

fn with_extra(entries: &[&str]) -> Result<BotCatalogue, CatalogueError> {
    BotCatalogue::with_extra(
        entries
            .iter()
            .map(|entry| toml::from_str(entry).unwrap())
            .collect(),
    )
}

#[test]
fn robots_facts_and_their_defaults() {
    assert_eq!(bot("applebot").robots, ["Applebot", "Googlebot", "*"]);
    assert_eq!(bot("AdsBot-Google").robots, ["AdsBot-Google"]);
    assert_eq!(bot("ChatGPT-User").obedience, Obedience::Exempt);
    assert_eq!(bot("Claude-User").obedience, Obedience::Obeys);
    assert_eq!(bot("Bytespider").obedience, Obedience::Doubtful);
    assert_eq!(bot("Amazonbot").robots_cache_hours, 720);
    let unlisted = Bot::unlisted("Acme", Purpose::Other);
    assert_eq!(unlisted.robots, ["Acme", "*"]);
    assert_eq!((unlisted.robots_cache_hours, unlisted.method), (24, None));
}

#[test]
fn a_sites_own_bots_add_to_and_replace_the_built_in_ones() {
    let catalogue = with_extra(&["name = 'Warmer'", "name = 'gptbot'\npurpose = 'seo'"]).unwrap();
    assert_eq!(
        catalogue.bots().len(),
        BotCatalogue::builtin().bots().len() + 1
    );
    assert_eq!(
        catalogue.bots()[catalogue.find("GPTBot").unwrap()].purpose,
        Purpose::Seo
    );
    let index = catalogue.find("warmer").unwrap();
    assert_eq!(
        catalogue.identify(b"Googlebot/2.1 Warmer/1"),
        Some(BotIdentity::Listed {
            index,
            device: None,
            any_address: false
        })
    );
}

#[test]
fn faulty_entries_are_refused() {
    assert!(toml::from_str::<Bot>("name = 'a'\npurpos = 'seo'").is_err());
    assert!(matches!(
        with_extra(&["name = ''"]),
        Err(CatalogueError::Name(_))
    ));
    assert!(matches!(
        with_extra(&["name = 'a'\ntokens = ['^*']"]),
        Err(CatalogueError::Token(_))
    ));
    assert!(matches!(
        with_extra(&["name = 'a'", "name = 'A'"]),
        Err(CatalogueError::Duplicate(_))
    ));
}

#[test]
fn purposes_round_trip_through_their_keys() {
    for purpose in Purpose::ALL {
        assert_eq!(purpose.key().parse::<Purpose>().unwrap(), purpose);
        assert_eq!(serde_json::to_value(purpose).unwrap(), purpose.key());
    }
    assert!("ai".parse::<Purpose>().is_err());
}
