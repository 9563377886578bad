//! Values that a driver knows by a key and not by a pointer, so that a call which comes late finds nothing.

use std::sync::Mutex;

use super::lock;

/// The last token that was given, and the values in the order of their tokens.
pub(crate) struct Tokens<T>(Mutex<(usize, Vec<(usize, T)>)>);

impl<T> Tokens<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new((0, Vec::new())))
    }

    /// Gives a token that is not 0, and that no other value has had.
    pub(crate) fn add(&self, value: T) -> usize {
        let (last, values) = &mut *lock(&self.0);
        *last += 1;
        values.push((*last, value));
        *last
    }

    pub(crate) fn get(&self, token: usize) -> Option<T>
    where
        T: Clone,
    {
        let (_, values) = &*lock(&self.0);
        Some(values[values.binary_search_by_key(&token, |(known, _)| *known).ok()?].1.clone())
    }

    /// What `pick` makes of each token and its value, oldest first.
    pub(crate) fn select<R>(&self, pick: impl Fn(usize, &T) -> Option<R>) -> Vec<R> {
        lock(&self.0).1.iter().filter_map(|(token, value)| pick(*token, value)).collect()
    }

    pub(crate) fn take(&self, token: usize) -> Option<T> {
        let (_, values) = &mut *lock(&self.0);
        Some(values.remove(values.binary_search_by_key(&token, |(known, _)| *known).ok()?).1)
    }
}
