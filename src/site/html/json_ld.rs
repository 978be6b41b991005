//! The items in a page's JSON-LD.

use serde_json::Value;

use super::text::one_line;
use crate::report::check::StructuredItem;

/// Old templates wrap a script in these, and search engines accept that.
const WRAPPERS: [(&str, &str); 3] = [
    ("<!--", "-->"),
    ("//<![CDATA[", "//]]>"),
    ("/*<![CDATA[*/", "/*]]>*/"),
];

/// Returns a block's top items, through arrays and `@graph`.
pub(super) fn items(block: &str) -> serde_json::Result<Vec<StructuredItem>> {
    let block = block.trim();
    let bare = WRAPPERS
        .iter()
        .find_map(|(start, end)| block.strip_prefix(start)?.strip_suffix(end));
    let mut items = Vec::new();
    if !block.is_empty() {
        collect(&serde_json::from_str(bare.unwrap_or(block))?, &mut items);
    }
    Ok(items)
}

/// serde_json limits the depth.
fn collect(value: &Value, items: &mut Vec<StructuredItem>) {
    if let Some(values) = value.as_array() {
        return values.iter().for_each(|it| collect(it, items));
    }
    let types = value["@type"]
        .as_array()
        .map_or(std::slice::from_ref(&value["@type"]), Vec::as_slice);
    let short = |name: &str| one_line(name.rsplit_once("schema.org/").map_or(name, |it| it.1));
    let types = Vec::from_iter(types.iter().filter_map(Value::as_str).map(short));
    if !types.is_empty() {
        let name = value["name"]
            .as_str()
            .or(value["headline"].as_str())
            .map(one_line);
        items.push(StructuredItem { types, name });
    }
    if let Some(graph) = value.get("@graph") {
        collect(graph, items);
    }
}
