//! Things that a thread needs to itself while it waits for a device. Others get their own, and so never wait for it.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard};

use super::{lock, try_lock};

/// It comes to hold as many as were ever in use at once.
#[derive(Debug, Default)]
pub(crate) struct Shelf<T> {
    first: Mutex<T>,
    spares: Mutex<Vec<T>>,
}

pub(crate) enum Taken<'a, T: Default> {
    First(MutexGuard<'a, T>),
    Spare(T, &'a Shelf<T>),
}

impl<T: Default> Shelf<T> {
    pub(crate) fn take(&self) -> Taken<'_, T> {
        match try_lock(&self.first) {
            Some(first) => Taken::First(first),
            None => Taken::Spare(lock(&self.spares).pop().unwrap_or_default(), self),
        }
    }

    /// Drops those that are not in use, and says whether the first was among them.
    pub(crate) fn clear(&self) -> bool {
        let taken = (
            try_lock(&self.first).map(|mut first| std::mem::take(&mut *first)),
            std::mem::take(&mut *lock(&self.spares)),
        );
        taken.0.is_some()
    }
}

impl<T: Default> Drop for Taken<'_, T> {
    fn drop(&mut self) {
        if let Self::Spare(spare, shelf) = self {
            lock(&shelf.spares).push(std::mem::take(spare));
        }
    }
}

impl<T: Default> Deref for Taken<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::First(first) => first,
            Self::Spare(spare, _) => spare,
        }
    }
}

impl<T: Default> DerefMut for Taken<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        match self {
            Self::First(first) => first,
            Self::Spare(spare, _) => spare,
        }
    }
}
