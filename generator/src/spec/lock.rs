//! `reviewed.lock`: what the reviews saw, and the order in which releases were published.

use std::collections::BTreeMap;
use std::fmt;

use super::reader::{Entries, Node, Read, ReadTable, Table};
use crate::release::Release;

/// The version of the lock's format that this generator reads and writes.
const LOCK_FORMAT: u32 = 1;

/// The contents of `reviewed.lock`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    /// Whether it was begun by a generator that took keys without effect. The spec must go on opening with those.
    pub lenient: bool,
    /// The releases, in the batches in which they were first generated. It fixes the names in `sys`.
    pub published: Vec<Vec<Release>>,
    /// For each reviewed function, the fingerprints of the ABIs that its review covers.
    pub reviewed: BTreeMap<String, Vec<String>>,
    /// The same for the reviews of the built-in spec. An overlay's file lists only those that the user accepted.
    pub accepted: BTreeMap<String, Vec<String>>,
    /// For each pattern, the functions that it matched when it was written.
    pub patterns: BTreeMap<String, Vec<String>>,
}

/// The two locks of a built-in library in an overlay.
#[derive(Debug)]
pub struct Layers {
    /// The built-in one.
    pub builtin: Lock,
    /// The user's; empty if there is none.
    pub own: Lock,
}

type Lists = BTreeMap<String, Vec<String>>;

impl Layers {
    /// The lock to plan with. It has the built-in order of releases, which the built-in reviews were made in.
    pub fn joined(&self) -> Lock {
        let (builtin, own) = (&self.builtin, &self.own);
        let join = |below: &Lists, above: &Lists| {
            let mut all = below.clone();
            without(above, below).into_iter().for_each(|(key, more)| all.entry(key).or_default().extend(more));
            all
        };
        Lock {
            lenient: own.lenient,
            published: followed_by(&builtin.published, &own.published),
            reviewed: own.reviewed.clone(),
            accepted: join(&builtin.reviewed, &own.accepted),
            patterns: join(&builtin.patterns, &own.patterns),
        }
    }

    /// The order in which the user got the releases of `published`, which fixes the names in the user's `sys`.
    pub fn naming(&self, published: &[Vec<Release>]) -> Vec<Vec<Release>> {
        followed_by(&self.own.published, published)
    }

    /// What the user's lock must hold of the `planned` one, if anything.
    pub fn added(&self, planned: &Lock) -> Option<Lock> {
        let lock = Lock {
            lenient: planned.lenient,
            published: self.naming(&planned.published),
            reviewed: planned.reviewed.clone(),
            accepted: without(&planned.accepted, &self.builtin.reviewed),
            patterns: without(&planned.patterns, &self.builtin.patterns),
        };
        (lock != Lock { published: self.builtin.published.clone(), ..Lock::default() }).then_some(lock)
    }
}

/// The `first` batches, and then those of `more` with the releases that are new.
fn followed_by(first: &[Vec<Release>], more: &[Vec<Release>]) -> Vec<Vec<Release>> {
    let is_new = |release: &Release| !first.iter().flatten().any(|old| old == release);
    let new = more.iter().map(|batch| Vec::from_iter(batch.iter().copied().filter(is_new)));
    first.iter().cloned().chain(new.filter(|batch| !batch.is_empty())).collect()
}

fn without(all: &Lists, known: &Lists) -> Lists {
    let rest = all.iter().map(|(key, list)| {
        let is_new = |item: &&String| known.get(key).is_none_or(|known| !known.contains(item));
        (key.clone(), Vec::from_iter(list.iter().filter(is_new).cloned()))
    });
    rest.filter(|(_, list)| !list.is_empty()).collect()
}

impl ReadTable for Lock {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        table.format("lock", LOCK_FORMAT);
        let lists = |lists: Entries<Vec<String>>| lists.0.into_iter().map(|(key, list)| (key.value, list)).collect();
        Some(Self {
            lenient: !table.or_default::<bool>("strict"),
            published: table.or_default("published"),
            reviewed: lists(table.or_default("reviewed")),
            accepted: lists(table.or_default("accepted")),
            patterns: lists(table.or_default("patterns")),
        })
    }
}

impl Read for Release {
    fn read(node: Node<'_>) -> Option<Self> {
        node.value.as_str().and_then(|text| text.parse().ok()).or_else(|| node.expected("a release such as \"7.2\""))
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let published: Vec<Vec<String>> =
            self.published.iter().map(|batch| batch.iter().map(Release::to_string).collect()).collect();
        writeln!(f, "# Written by gpubind-gen. Commit it, and do not edit it.")?;
        let strict = if self.lenient { "" } else { "strict = true\n" };
        writeln!(f, "format = {LOCK_FORMAT}\n{strict}published = {published:?}\n\n[reviewed]")?;
        self.reviewed.iter().try_for_each(|(name, prints)| writeln!(f, "{name} = {prints:?}"))?;
        if !self.accepted.is_empty() {
            writeln!(f, "\n[accepted]")?;
        }
        self.accepted.iter().try_for_each(|(name, prints)| writeln!(f, "{name} = {prints:?}"))?;
        if !self.patterns.is_empty() {
            writeln!(f, "\n[patterns]")?;
        }
        self.patterns.iter().try_for_each(|(pattern, names)| writeln!(f, "{pattern:?} = {names:?}"))
    }
}
