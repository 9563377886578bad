//! One library across its recorded releases.

use std::collections::BTreeMap;

use super::{Rules, Span};
use crate::facts::{Facts, Release};

/// One library across its recorded releases. Items are keyed by their source names.
#[derive(Clone, Debug, Default)]
pub struct Api {
    /// The releases, oldest first.
    pub releases: Vec<Facts>,
    /// The functions.
    pub functions: BTreeMap<String, Item>,
    /// The named types.
    pub types: BTreeMap<String, Item>,
    /// The constants, which differ only by value.
    pub constants: BTreeMap<String, Item>,
    /// The exported variables.
    pub data: BTreeMap<String, Item>,
    /// What was no change.
    pub rules: Rules,
    /// The releases that an overlay adds to those of the built-in spec.
    pub added: Span,
    /// The releases that were first published together, earliest batch first.
    pub(super) batches: Vec<Span>,
    /// The same as a user's lock has them, where that differs. Only names follow it.
    pub(super) naming: Option<Vec<Span>>,
    pub(super) values: BTreeMap<String, Vec<(i128, Span)>>,
}

/// Everything that one source name has meant.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Item {
    /// One per ABI, the plain-named one first. Their spans do not overlap.
    pub variants: Vec<Variant>,
}

/// The releases in which an item has one ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The releases. Any two of them agree.
    pub span: Span,
    /// The index of the release whose declaration is emitted.
    pub shown: usize,
}

impl Item {
    /// The releases that have it.
    pub fn span(&self) -> Span {
        self.variants.iter().fold(Span(0), |span, variant| span | variant.span)
    }

    /// The index of the variant that a release has.
    pub fn variant_at(&self, release: usize) -> Option<usize> {
        self.variants.iter().position(|variant| variant.span.contains(release))
    }
}

impl Api {
    /// Every recorded release.
    pub fn all(&self) -> Span {
        (0..self.releases.len()).collect()
    }

    /// The releases in words, like `5.2 to 6.4, 7.2`.
    pub fn describe(&self, span: Span) -> String {
        let indices: Vec<usize> = (span & self.all()).iter().collect();
        let runs = indices.chunk_by(|a, b| a + 1 == *b).map(|run| match *run {
            [first, .., last] => format!("{} to {}", self.releases[first].release, self.releases[last].release),
            _ => self.releases[run[0]].release.to_string(),
        });
        runs.collect::<Vec<_>>().join(", ")
    }

    /// The values that an integer constant or an enumerator has had, that of the top-priority release first.
    pub fn values_of(&self, name: &str) -> Vec<(i128, Span)> {
        self.values.get(name).cloned().unwrap_or_default()
    }

    /// The names for which [`Self::values_of`] has an answer.
    pub fn value_names(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    /// The releases of `span`: the earliest batch first, and within a batch the newest first.
    ///
    /// Releases that are published later come last, so whatever is built in this order only grows.
    pub fn by_priority(&self, span: Span) -> impl Iterator<Item = usize> {
        self.batches.iter().flat_map(move |&batch| (batch & span).iter().rev())
    }

    /// The releases that were published before `release` was.
    pub fn published_before(&self, release: usize) -> Span {
        self.batches.iter().take_while(|batch| !batch.contains(release)).fold(Span(0), |span, batch| span | *batch)
    }

    /// Gives each variant the name that it has where the releases were `published` in these batches, and tells
    /// whether any name can differ for that.
    pub fn name_as(&mut self, published: &[Vec<Release>]) -> bool {
        let (naming, is_used) = (super::batches(&self.releases, published), |batch: &&Span| !batch.is_empty());
        self.naming = naming.iter().filter(is_used).ne(self.batches.iter().filter(is_used)).then_some(naming);
        self.naming.is_some()
    }

    /// The name of the variant of `item` at `index`: plain for that which was published first, else like `name_r5_2`.
    pub fn variant_name(&self, name: &str, item: &Item, index: usize) -> String {
        let (batches, span) = (self.naming.as_ref().unwrap_or(&self.batches), item.variants[index].span);
        let first =
            |span: Span| batches.iter().map(|&batch| batch & span).find(|it| !it.is_empty()).unwrap_or_default();
        let is_plain = first(item.span()).iter().next_back().is_some_and(|newest| span.contains(newest));
        match first(span).iter().next().map(|oldest| self.releases[oldest].release) {
            Some(release) if !is_plain => format!("{name}_r{}_{}", release.major, release.minor),
            _ => name.to_owned(),
        }
    }

    /// Splits `span` into variants by a `value` that each release has.
    pub fn group_equal<T: PartialEq>(&self, span: Span, value: impl Fn(usize) -> T) -> Item {
        self.group(span, |shown, member, release| member != shown || value(shown) == value(release))
    }

    /// Splits `span` into variants. A release joins the first variant with all of whose releases it agrees;
    /// `agree` is given the variant's shown release, one of its releases, and the newcomer.
    pub fn group(&self, span: Span, mut agree: impl FnMut(usize, usize, usize) -> bool) -> Item {
        let mut variants: Vec<Variant> = Vec::new();
        for release in self.by_priority(span) {
            match variants.iter_mut().find(|it| it.span.iter().all(|member| agree(it.shown, member, release))) {
                Some(variant) => variant.span |= Span::of(release),
                None => variants.push(Variant { span: Span::of(release), shown: release }),
            }
        }
        Item { variants }
    }
}
