//! What a host serves, in brief: enough to tell whether a blocked URL has an equivalent.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::keep_least;
use crate::analysis::traps::{ParameterRole, hints, sizes};
use crate::model::url::Url;
use crate::scan::table::Page;
use crate::util::intern::Memo;

/// Past this, some equivalents are missed, which errs on the side of withholding a line.
const MAX_SHAPES: usize = 100_000;
const MAX_KEYS: usize = 32;

/// Remembers which query keys are incidental: their names say that they track, sort or turn pages.
#[derive(Default)]
pub(super) struct KeyKinds(Memo<bool>);

impl KeyKinds {
    fn is_incidental(&mut self, key: &str) -> bool {
        use ParameterRole::{Page, Presentation, Session, Tracking};
        self.0.get_or(key.as_bytes(), || {
            let role = hints::role_of_name(key);
            matches!(role, Some(Page | Presentation | Session | Tracking)) && !hints::is_router(key)
        })
    }
}

/// A URL that some bot was served.
pub(super) struct ServedPage<'a> {
    pub url: Url<'a>,
    pub template: String,
    /// Its query keys that are not incidental, sorted.
    pub keys: Vec<&'a str>,
    /// A [`key_bit`] for each incidental key.
    incidental: u64,
    /// The median size of complete answers.
    pub size: Option<u64>,
    /// `None` unless it was served more than once.
    has_steady_size: Option<bool>,
}

impl<'a> ServedPage<'a> {
    pub fn of(page: Page<'a>, kinds: &mut KeyKinds) -> Option<Self> {
        page.hits.iter().find(|hit| hit.status.is_success())?;
        let (mut keys, mut incidental) = (Vec::new(), 0);
        for (key, _) in page.url.parameters().take(MAX_KEYS) {
            match kinds.is_incidental(key) {
                true => incidental |= key_bit(key),
                false => keys.push(key),
            }
        }
        keys.sort_unstable();
        keys.dedup();
        let mut sent =
            Vec::from_iter(sizes::of_complete_answers(page.hits).take(sizes::SIZED_HITS));
        Some(Self {
            url: page.url,
            template: page.url.template(),
            keys,
            incidental,
            size: sizes::median(&mut sent),
            has_steady_size: (sent.len() > 1).then(|| sizes::are_alike(&mut sent)),
        })
    }

    pub fn shape(&self) -> UrlShape {
        let UrlShape(start) = UrlShape::bare(&self.template);
        UrlShape(self.keys.iter().fold(start, |all, key| all ^ hash(key)))
    }
}

/// A hash of a URL's template and of its keys, without the incidental ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct UrlShape(u64);

impl UrlShape {
    fn bare(template: &str) -> Self {
        Self(hash(template).rotate_left(1))
    }
}

fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

fn key_bit(key: &str) -> u64 {
    1 << (hash(key) % u64::from(u64::BITS))
}

#[derive(Default)]
pub(super) struct HostPages {
    /// Each served shape, with the [`key_bit`]s of the incidental keys that all its URLs have.
    shapes: BTreeMap<UrlShape, u64>,
    refetched: u64,
    steady: u64,
    /// The least and the greatest size of a page.
    extremes: Option<(u64, u64)>,
}

impl HostPages {
    pub fn add(&mut self, page: &ServedPage<'_>) {
        self.add_shape(page.shape(), page.incidental);
        if page.url.is_document() {
            self.refetched += u64::from(page.has_steady_size.is_some());
            self.steady += u64::from(page.has_steady_size == Some(true));
            page.size.into_iter().for_each(|size| self.add_size(size));
        }
    }

    fn add_shape(&mut self, shape: UrlShape, incidental: u64) {
        *self.shapes.entry(shape).or_insert(u64::MAX) &= incidental;
        keep_least(&mut self.shapes, MAX_SHAPES);
    }

    fn add_size(&mut self, size: u64) {
        let (least, greatest) = self.extremes.unwrap_or((size, size));
        self.extremes = Some((least.min(size), greatest.max(size)));
    }

    pub fn merge(&mut self, other: Self) {
        for (shape, incidental) in other.shapes {
            self.add_shape(shape, incidental);
        }
        self.refetched += other.refetched;
        self.steady += other.steady;
        let sizes = other.extremes.into_iter().flat_map(<[u64; 2]>::from);
        sizes.for_each(|size| self.add_size(size));
    }

    /// Whether URLs of this shape, which has `key`, are also served without it.
    pub fn serves_without(&self, shape: UrlShape, key: &str) -> bool {
        if KeyKinds::default().is_incidental(key) {
            let always = self.shapes.get(&shape);
            always.is_some_and(|always| always & key_bit(key) == 0)
        } else {
            self.shapes.contains_key(&UrlShape(shape.0 ^ hash(key)))
        }
    }

    /// Whether URLs with this one's template are served with no key but incidental ones.
    pub fn serves_bare(&self, url: Url<'_>) -> bool {
        self.shapes.contains_key(&UrlShape::bare(&url.template()))
    }

    /// Whether two URLs of different sizes may be taken for different pages.
    pub fn has_steady_sizes(&self) -> bool {
        self.refetched < sizes::MIN_REFETCHED as u64 || 2 * self.steady >= self.refetched
    }

    /// Whether two URLs of one size may be taken for one page. Behind a page shell they may not.
    pub fn has_varied_sizes(&self) -> bool {
        (self.extremes).is_some_and(|(least, greatest)| greatest - least > least / 4)
    }
}
