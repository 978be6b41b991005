//! Loads the site's robots.txt, sitemaps and exports, and warns of what is wrong in them.

use super::Options;
use crate::model::Result;
use crate::site::{RobotsFile, Site};

impl Options {
    pub(super) fn load_site(&self) -> Result<Site> {
        Site::load(&self.site).inspect(|site| self.warn_of(site.warnings()))
    }

    /// Loads a robots.txt other than the site's present one. `file` is a path or a URL.
    pub(super) fn load_robots(&self, file: &str) -> Result<RobotsFile> {
        RobotsFile::load(file).inspect(|file| self.warn_of(file.warnings()))
    }

    fn warn_of(&self, warnings: Vec<String>) {
        for warning in warnings {
            self.observer().warn(&warning);
        }
    }
}
