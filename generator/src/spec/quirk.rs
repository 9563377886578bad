//! `[quirk]`: what some releases of a library do otherwise than their manual says.

use super::reader::{Node, Read, ReadTable, Table, Text};
use crate::release::Release;

/// A behaviour that hand-written code must go round.
#[derive(Clone, Debug)]
pub struct QuirkSpec {
    /// The releases that have it. `common/` names none.
    pub releases: Option<Releases>,
    /// What they do.
    pub doc: Option<Text>,
}

/// A range of releases, written as in Rust: `6.4..7.2` stops before 7.2, and either end may be left out.
#[derive(Clone, Copy, Debug)]
pub struct Releases {
    /// The first.
    pub from: Option<Release>,
    /// The first that follows it.
    pub before: Option<Release>,
}

impl ReadTable for QuirkSpec {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        Some(Self { releases: table.optional("releases"), doc: table.prose("doc") })
    }
}

impl Read for Releases {
    fn read(node: Node<'_>) -> Option<Self> {
        let end = |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
        let range = node.value.as_str().and_then(|text| {
            let (from, before) = text.split_once("..")?;
            Some(Self { from: end(from)?, before: end(before)? })
        });
        let range = range.filter(|range| range.from.zip(range.before).is_none_or(|(from, before)| from < before));
        // The stand-in keeps a bad range from being reported as a missing one too.
        range
            .or_else(|| node.expected("a range of releases that is not empty, such as \"6.4..7.2\" or \"6.4..\""))
            .or(Some(Self { from: None, before: None }))
    }
}
