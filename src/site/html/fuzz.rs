//! Fuzzes the reading of pages and of their headers.

use super::read_page;
use crate::fuzz;

#[test]
fn pages() {
    let seeds = [
        &b"<!doctype html><html lang=fr><meta charset=windows-1252><title>Caf\xe9</title><base href=/b/><link rel=canonical href=c>\
           <meta name=robots content='noindex, max-snippet:1'><h1><a href=d rel=x><img alt=e></a></h1><table><tr><td><p>f<td>g"[..],
        b"<script type=application/ld+json>{\"@graph\":[{\"@type\":[\"A\"],\"name\":\"b\"}]}</script><div id=root></div>\
          <noscript>JavaScript</noscript><template><a href=#></template><svg><title>t</title></svg><meta http-equiv=refresh content='0;url=/'>",
        b"<https://a.example/b>; rel=\"canonical\", </c>;rel=alternate;hreflang=de; x, googlebot: none",
    ];
    let url = "https://a.example/page".parse().unwrap();
    fuzz::run(300, seeds, |bytes| {
        let headers = ["link", "x-robots-tag", "content-type"]
            .map(|name| (name.into(), String::from_utf8_lossy(bytes).into()));
        let Ok(content) = read_page(bytes, Some(&url), &headers) else {
            return false;
        };
        let text = content.text.unwrap();
        assert_eq!(Some(text.chars().count() as u64), content.text_chars);
        assert!(
            text == text.trim() && !text.contains("\n\n") && !text.contains("  "),
            "{text:?}"
        );
        assert!(content.internal_links <= content.links);
        true
    });
}
