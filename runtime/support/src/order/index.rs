//! Finds, among many accesses, those that conflict with one. This is pure logic.
//!
//! It is a treap whose nodes each know the least and the greatest of every field below them. So a search leaves out each
//! subtree in which no key can fit, and takes about the logarithm of the size for each access that it finds.

use super::Access;

/// In the order in which they sort.
type Key = [usize; 5];
const GROUP: usize = 0;
const WRITE: usize = 1;
const START: usize = 2;
const END: usize = 3;
const OWNER: usize = 4;

const NONE: usize = usize::MAX;

/// Whether a key between these bounds may be wanted. With equal bounds it must be exact.
type Fits<'a> = &'a dyn Fn(&Key, &Key) -> bool;

struct Node {
    key: Key,
    low: Key,
    high: Key,
    /// A free node has the next free one here.
    children: [usize; 2],
}

/// Accesses, with repeats. Each has a number for its owner, and conflicts only within its group. Empty ones are left out.
pub(crate) struct Index {
    nodes: Vec<Node>,
    root: usize,
    free: usize,
}

#[inline]
fn key(group: usize, access: Access, owner: usize) -> Key {
    [group, usize::from(access.write), access.start, access.end, owner]
}

/// It looks random, and has nothing to do with the key.
#[inline]
fn priority(at: usize) -> u64 {
    let mixed = (at as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Index {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self { nodes: Vec::new(), root: NONE, free: NONE }
    }

    #[inline]
    pub(crate) fn insert(&mut self, group: usize, access: Access, owner: usize) {
        if access.start >= access.end {
            return;
        }
        let (key, mut new) = (key(group, access, owner), self.free);
        let node = Node { key, low: key, high: key, children: [NONE; 2] };
        if new == NONE {
            new = self.nodes.len();
            self.nodes.push(node);
        } else {
            self.free = std::mem::replace(&mut self.nodes[new], node).children[0];
        }
        self.root = self.with(self.root, new);
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.root == NONE
    }

    /// Takes out one such access, if there is one.
    #[inline]
    pub(crate) fn remove(&mut self, group: usize, access: Access, owner: usize) {
        self.root = self.without(self.root, &key(group, access, owner));
    }

    #[inline]
    pub(crate) fn contains(&self, group: usize, access: Access, owner: usize) -> bool {
        let (key, mut at) = (key(group, access, owner), self.root);
        while at != NONE && self.nodes[at].key != key {
            at = self.nodes[at].children[usize::from(key > self.nodes[at].key)];
        }
        at != NONE
    }

    /// Those that conflict with `access`, and their owners. `spared` says whether all owners from one to another are
    /// of no interest.
    #[inline]
    pub(crate) fn conflicts(
        &self,
        group: usize,
        access: Access,
        spared: &dyn Fn(usize, usize) -> bool,
    ) -> Vec<(Access, usize)> {
        self.find(group, &|low, high| {
            (access.write || high[WRITE] == 1)
                && low[START].max(access.start) < high[END].min(access.end)
                && !spared(low[OWNER], high[OWNER])
        })
    }

    /// Takes out those that `access` covers.
    #[inline]
    pub(crate) fn remove_within(&mut self, group: usize, access: Access) {
        for (covered, owner) in self.find(group, &|low, high| high[START] >= access.start && low[END] <= access.end) {
            self.remove(group, covered, owner);
        }
    }

    #[inline]
    fn find(&self, group: usize, fits: Fits<'_>) -> Vec<(Access, usize)> {
        let mut found = Vec::new();
        self.search(self.root, &|low, high| low[GROUP] <= group && group <= high[GROUP] && fits(low, high), &mut found);
        found
    }

    #[inline]
    fn search(&self, mut at: usize, fits: Fits<'_>, found: &mut Vec<(Access, usize)>) {
        while at != NONE {
            #[cfg(test)]
            crate::base::trials::step();
            let Node { key, low, high, children } = &self.nodes[at];
            if !fits(low, high) {
                return;
            }
            self.search(children[0], fits, found);
            if fits(key, key) {
                found.push((Access { start: key[START], end: key[END], write: key[WRITE] == 1 }, key[OWNER]));
            }
            at = children[1];
        }
    }

    /// The root of the subtree `at` once it has the node `new`.
    #[inline]
    fn with(&mut self, at: usize, new: usize) -> usize {
        if at == NONE {
            return new;
        }
        let side = usize::from(self.nodes[new].key > self.nodes[at].key);
        let child = self.with(self.nodes[at].children[side], new);
        if priority(child) < priority(at) {
            return self.adopt(at, side, child);
        }
        self.adopt(at, side, self.nodes[child].children[1 - side]);
        self.adopt(child, 1 - side, at)
    }

    #[inline]
    fn without(&mut self, at: usize, key: &Key) -> usize {
        let Some(node) = self.nodes.get_mut(at) else { return NONE };
        let (children, side) = (node.children, usize::from(*key > node.key));
        if node.key == *key {
            node.children[0] = std::mem::replace(&mut self.free, at);
            return self.join(children);
        }
        let child = self.without(children[side], key);
        self.adopt(at, side, child)
    }

    /// Makes one tree of two, of which the first has the lesser keys.
    #[inline]
    fn join(&mut self, mut trees: [usize; 2]) -> usize {
        if trees[0] == NONE || trees[1] == NONE {
            return trees[0].min(trees[1]);
        }
        let side = usize::from(priority(trees[1]) > priority(trees[0]));
        let top = trees[side];
        trees[side] = self.nodes[top].children[1 - side];
        let rest = self.join(trees);
        self.adopt(top, 1 - side, rest)
    }

    /// Gives the node `at` a child and the bounds that follow from it, and returns `at`.
    #[inline]
    fn adopt(&mut self, at: usize, side: usize, child: usize) -> usize {
        #[cfg(test)]
        crate::base::trials::step();
        self.nodes[at].children[side] = child;
        let Node { key, children, .. } = self.nodes[at];
        let (mut low, mut high) = (key, key);
        for child in children {
            let Some(below) = self.nodes.get(child) else { continue };
            for field in GROUP..OWNER + 1 {
                (low[field], high[field]) = (low[field].min(below.low[field]), high[field].max(below.high[field]));
            }
        }
        (self.nodes[at].low, self.nodes[at].high) = (low, high);
        at
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::trials::Dice;

    #[test]
    fn it_finds_what_a_scan_of_a_list_finds() {
        let (mut dice, mut index, mut list, mut found) = (Dice(1), Index::new(), Vec::new(), 0);
        for _ in 0..3000 {
            let (group, access, owner) = (dice.below(2), dice.access(24, 6), dice.below(3));
            assert_eq!(index.contains(group, access, owner), list.contains(&(group, access, owner)));
            match dice.below(10) {
                0 => {
                    index.remove_within(group, access);
                    list.retain(|&(own, other, _)| own != group || !access.covers(other));
                }
                1..3 if !list.is_empty() => {
                    let (group, access, owner) = list.swap_remove(dice.below(list.len()));
                    index.remove(group, access, owner);
                }
                _ => {
                    index.insert(group, access, owner);
                    list.extend((access.start < access.end).then_some((group, access, owner)));
                }
            }
            let asked = dice.access(24, 6);
            let scan = list.iter().filter(|(own, other, by)| *own == group && other.conflicts(asked) && *by != owner);
            let mut expected: Vec<_> = scan.map(|&(_, other, by)| (other, by)).collect();
            expected.sort_by_key(|&(other, by)| key(group, other, by));
            assert_eq!(index.conflicts(group, asked, &|first, last| first == owner && last == owner), expected);
            found += expected.len();
        }
        assert!(found > 3000 && index.nodes.len() < 500, "{found} found, in {} nodes", index.nodes.len());
    }
}
