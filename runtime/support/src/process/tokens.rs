//! Values that a driver knows by a key and not by a pointer, so that a call which comes late finds nothing.

use std::sync::Mutex;

use super::lock;

pub(crate) struct Tokens<T>(Mutex<List<T>>);

struct List<T> {
    last: usize,
    /// In the order of their tokens. One that is taken leaves a gap, until half are gaps.
    values: Vec<(usize, Option<T>)>,
    gaps: usize,
}

impl<T> List<T> {
    fn slot(&mut self, token: usize) -> Option<&mut Option<T>> {
        let at = self.values.binary_search_by_key(&token, |(known, _)| *known).ok()?;
        Some(&mut self.values[at].1)
    }
}

impl<T> Tokens<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(List { last: 0, values: Vec::new(), gaps: 0 }))
    }

    /// Gives a token that is not 0, and that no other value has had.
    pub(crate) fn add(&self, value: T) -> usize {
        let List { last, values, .. } = &mut *lock(&self.0);
        *last += 1;
        values.push((*last, Some(value)));
        *last
    }

    pub(crate) fn get(&self, token: usize) -> Option<T>
    where
        T: Clone,
    {
        lock(&self.0).slot(token)?.clone()
    }

    /// What `pick` makes of each token and its value, oldest first.
    pub(crate) fn select<R>(&self, pick: impl Fn(usize, &T) -> Option<R>) -> Vec<R> {
        lock(&self.0).values.iter().filter_map(|(token, value)| pick(*token, value.as_ref()?)).collect()
    }

    pub(crate) fn take(&self, token: usize) -> Option<T> {
        let list = &mut *lock(&self.0);
        let value = list.slot(token)?.take()?;
        list.gaps += 1;
        if list.gaps * 2 > list.values.len() {
            list.values.retain(|(_, value)| value.is_some());
            list.gaps = 0;
        }
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::trials::Dice;

    #[test]
    fn each_value_is_taken_once_in_any_order_and_its_room_is_given_back() {
        let (mut dice, tokens) = (Dice(1), Tokens::new());
        let mut left: Vec<_> = (0..200).map(|value| (tokens.add(value), value)).collect();
        while !left.is_empty() {
            let (token, value) = left.remove(dice.below(left.len()));
            assert_eq!([tokens.get(token), tokens.take(token), tokens.take(token)], [Some(value), Some(value), None]);
            assert_eq!(tokens.select(|token, value| Some((token, *value))), left);
            assert!(lock(&tokens.0).values.len() <= 2 * left.len());
        }
    }
}
