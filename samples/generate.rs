//! Writes the synthetic sample: `cargo run --example generate-sample`.

mod generator;

use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let requests = generator::requests();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/access.log");
    fs::write(&path, generator::log(&requests))?;
    fs::write(
        path.with_file_name("robots.txt"),
        generator::files::robots(),
    )?;
    fs::write(
        path.with_file_name("sitemap.xml"),
        generator::files::sitemap(),
    )?;
    fs::write(
        path.with_file_name("crawl.csv"),
        generator::exports::crawl(),
    )?;
    fs::write(
        path.with_file_name("search-console.csv"),
        generator::exports::search_console(&requests),
    )?;
    println!("Wrote {} requests to {}", requests.len(), path.display());
    Ok(())
}
