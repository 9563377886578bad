//! Finds nodes that conflict and are not ordered. This is pure logic.

use super::edges::Edges;
use super::paths::Paths;
use crate::order::{Access, Index};

/// What a node touches, each with a number that names its resource.
pub(super) type Accesses = Vec<(usize, Access)>;

/// The accesses of a graph whose edges no longer change, so that a change of one node is checked by itself.
pub(super) struct Races {
    paths: Paths,
    /// Its owners are places. It lacks the nodes that are ordered with all others, such as those of a chain.
    index: Index,
}

/// Two nodes that conflict with no path between them, if there are any.
#[inline]
pub(super) fn find_race(edges: &Edges, accesses: &dyn Fn(usize) -> Accesses) -> Option<(usize, usize)> {
    let mut races = Races { paths: Paths::new(edges), index: Index::new() };
    for place in 0..edges.len() {
        let node = races.paths.nodes[place];
        for (resource, access) in if races.can_race(node) { accesses(node) } else { Vec::new() } {
            if let Some(rival) = races.rival_of(edges, place, resource, access) {
                return Some((rival, node));
            }
            if access.write {
                // Whatever conflicts with one of these later must follow this node, and so follows that one too.
                races.index.remove_within(resource, access);
            }
            races.index.insert(resource, access, place);
        }
    }
    None
}

impl Races {
    /// The graph must have no race.
    #[inline]
    pub(super) fn new(edges: &Edges, accesses: &dyn Fn(usize) -> Accesses) -> Self {
        let mut races = Self { paths: Paths::new(edges), index: Index::new() };
        for node in 0..edges.len() {
            if races.can_race(node) {
                races.replace(node, &[], &accesses(node));
            }
        }
        races
    }

    /// A node with which `node` would race if it had these accesses.
    #[inline]
    pub(super) fn rival(&mut self, edges: &Edges, node: usize, accesses: &[(usize, Access)]) -> Option<usize> {
        let place = self.paths.places[node];
        accesses.iter().find_map(|&(resource, access)| match self.index.contains(resource, access, place) {
            true => None,
            false => self.rival_of(edges, place, resource, access),
        })
    }

    /// Gives a node other accesses, for which it has no rival.
    #[inline]
    pub(super) fn replace(&mut self, node: usize, old: &[(usize, Access)], new: &[(usize, Access)]) {
        if self.can_race(node) {
            let place = self.paths.places[node];
            old.iter().for_each(|&(resource, access)| self.index.remove(resource, access, place));
            new.iter().for_each(|&(resource, access)| self.index.insert(resource, access, place));
        }
    }

    #[inline]
    fn can_race(&self, node: usize) -> bool {
        #[cfg(test)]
        crate::base::trials::step();
        !self.paths.orders_all(self.paths.places[node], 0, self.paths.nodes.len() - 1)
    }

    #[inline]
    fn rival_of(&mut self, edges: &Edges, place: usize, resource: usize, access: Access) -> Option<usize> {
        let doubtful = self.index.conflicts(resource, access, &|first, last| self.paths.orders_all(place, first, last));
        let (_, rival) = doubtful.into_iter().find(|&(_, other)| !self.paths.orders(edges, place, other))?;
        Some(self.paths.nodes[rival])
    }
}

#[cfg(test)]
mod tests {
    use super::super::edges::BEFORE;
    use super::*;
    use crate::base::trials::{Dice, assert_grows_in_step};

    #[derive(Default)]
    struct Sample {
        edges: Edges,
        accesses: Vec<Accesses>,
    }

    impl Sample {
        fn add(&mut self, after: impl IntoIterator<Item = usize>, accesses: &[(usize, Access)]) -> usize {
            let node = self.edges.len();
            self.edges.add_node();
            self.accesses.push(accesses.to_vec());
            after.into_iter().for_each(|from| self.edges.link(from, node));
            node
        }

        /// Nodes without accesses, whose numbers say nothing of their order.
        fn random(dice: &mut Dice, count: usize, one_in: usize) -> Self {
            let mut sample = Self::default();
            let ranks: Vec<_> = (0..count).map(|_| (sample.add([], &[]), dice.below(1000))).collect();
            for (from, to) in ranks.iter().flat_map(|from| ranks.iter().map(move |to| (from, to))) {
                if from.1 < to.1 && dice.below(one_in) == 0 {
                    sample.edges.link(from.0, to.0);
                }
            }
            sample
        }

        fn leads(&self, from: usize, to: usize) -> bool {
            let (mut stack, mut seen) = (vec![to], vec![false; self.edges.len()]);
            while let Some(node) = stack.pop() {
                if !std::mem::replace(&mut seen[node], true) {
                    stack.extend(self.edges.beside(node, BEFORE));
                }
            }
            seen[from]
        }

        fn races(&self, a: usize, b: usize) -> bool {
            let conflicts = |(x, first): &(usize, Access)| {
                self.accesses[b].iter().any(|(y, second)| x == y && first.conflicts(*second))
            };
            self.accesses[a].iter().any(conflicts) && !self.leads(a, b) && !self.leads(b, a)
        }

        fn find_race(&self) -> Option<(usize, usize)> {
            find_race(&self.edges, &|node| self.accesses[node].clone())
        }

        fn indexed(&self) -> Races {
            Races::new(&self.edges, &|node| self.accesses[node].clone())
        }
    }

    #[test]
    fn a_race_is_found_exactly_when_trying_every_node_finds_one() {
        let (mut dice, mut racy) = (Dice(1), 0);
        for (count, one_in) in [(2, 2), (5, 1), (7, 2), (12, 2), (30, 3), (60, 8)].repeat(5) {
            let mut sample = Sample::random(&mut dice, count, one_in);
            let mut races = sample.indexed();
            for turn in 0..100 {
                let (node, new) = (dice.below(count), [(); 2].map(|()| (dice.below(2), dice.access(count, 5))));
                let (rival, old) = (races.rival(&sample.edges, node, &new), sample.accesses[node].clone());
                sample.accesses[node] = new.to_vec();
                let expected = (0..count).any(|other| sample.races(node, other));
                assert_eq!(rival.map(|rival| sample.races(node, rival)), expected.then_some(true));
                assert_eq!(sample.find_race().map(|(a, b)| sample.races(a, b)), expected.then_some(true));
                if expected {
                    (sample.accesses[node], racy) = (old, racy + 1);
                } else if turn % 30 == 0 {
                    races = sample.indexed();
                } else {
                    races.replace(node, &old, &new);
                }
            }
        }
        assert!((500..2500).contains(&racy), "{racy} changes of 3000 made a race");
    }

    #[test]
    fn a_path_is_found_exactly_when_a_plain_search_finds_one() {
        let mut dice = Dice(2);
        for one_in in [4, 10, 20] {
            let sample = Sample::random(&mut dice, 60, one_in);
            let mut paths = Paths::new(&sample.edges);
            for (a, b) in (0..60 * 60).map(|pair| (pair / 60, pair % 60)) {
                let found = paths.orders(&sample.edges, paths.places[a], paths.places[b]);
                assert_eq!(found, sample.leads(a, b) || sample.leads(b, a));
            }
        }
    }

    fn read(resource: usize, start: usize, end: usize) -> (usize, Access) {
        (resource, Access { start, end, write: false })
    }

    fn write(resource: usize, at: usize) -> (usize, Access) {
        (resource, Access { start: at, end: at + 1, write: true })
    }

    #[test]
    fn checking_a_graph_and_moving_each_of_its_nodes_grows_in_step() {
        type Shape = fn(&mut Sample, usize);
        let shapes: [(&str, Shape); 5] = [
            ("a chain", |it, count| (0..count).for_each(|at| _ = it.add(at.checked_sub(1), &[write(0, at)]))),
            ("no edges", |it, count| (0..count).for_each(|at| _ = it.add([], &[write(0, at), read(1, 0, 9)]))),
            ("two chains that append, and read all so far", |it, count| {
                (0..count).for_each(|at| _ = it.add(at.checked_sub(2), &[write(at % 2, at), read(at % 2, 0, at)]));
            }),
            ("writers, readers and writers again, with joins between", |it, count| {
                it.add([], &[]);
                (0..3).fold(None, |join, stage| {
                    let access = |at| if stage == 1 { read(0, 0, count) } else { write(0, at) };
                    let nodes: Vec<_> = (0..count).map(|at| it.add(join, &[access(at)])).collect();
                    Some(it.add(nodes, &[]))
                });
            }),
            ("a pipeline of three stages with four slots", |it, count| {
                for (node, stage, slot) in (0..3 * count).map(|node| (node, node % 3, node / 3 % 4)) {
                    let after = [(3, true), (1, stage > 0), (11, stage < 2)];
                    let after = after.into_iter().filter_map(|(back, is)| node.checked_sub(back).filter(|_| is));
                    it.add(after, &[read(stage, slot, slot + 1), write(stage + 1, slot)]);
                }
            }),
        ];
        for (name, shape) in shapes {
            assert_grows_in_step(name, 100, |count| {
                let mut sample = Sample::default();
                shape(&mut sample, count);
                assert_eq!(sample.find_race(), None, "{name}");
                let mut races = sample.indexed();
                for (node, old) in sample.accesses.iter().enumerate() {
                    let new: Accesses = old.iter().map(|&(resource, access)| (resource + 9, access)).collect();
                    assert_eq!(races.rival(&sample.edges, node, &new), None, "{name}");
                    races.replace(node, old, &new);
                }
            });
        }
    }
}
