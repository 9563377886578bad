//! Closures that a driver calls any number of times.

use std::any::Any;
use std::sync::Arc;

use crate::process::{self, Tokens};

type Closure = Arc<dyn Fn(&dyn Any) + Send + Sync>;

static LISTENERS: Tokens<Closure> = Tokens::new();

/// A closure that [`notify`](Self::notify) reaches for as long as this lives.
pub struct Listener(usize);

impl Listener {
    /// Lists a closure for messages of the type `T`.
    pub fn new<T: Any>(closure: impl Fn(&T) + Send + Sync + 'static) -> Self {
        Self(LISTENERS.add(Arc::new(move |message| message.downcast_ref().into_iter().for_each(&closure))))
    }

    /// What the driver hands back with each message.
    #[inline]
    pub fn token(&self) -> usize {
        self.0
    }

    /// What a vendor's callback calls. The closure runs under the rules of a stream's callback.
    pub fn notify<T: Any>(token: usize, message: &T) {
        if process::is_abandoned() {
            return;
        }
        let Some(closure) = LISTENERS.get(token) else { return };
        process::restricted(|| process::contained(move || closure(message)));
    }
}

impl Drop for Listener {
    #[inline]
    fn drop(&mut self) {
        let closure = LISTENERS.take(self.0);
        // The user's values are dropped outside the lock.
        process::contained(|| drop(closure));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn a_listener_hears_messages_until_it_is_dropped_and_may_panic() {
        let sum = Arc::new(AtomicUsize::new(0));
        let heard = Arc::clone(&sum);
        let listener = Listener::new(move |amount: &usize| {
            assert!(process::check().is_err());
            assert_ne!(heard.fetch_add(*amount, Ordering::Relaxed), 0, "the first run panics");
        });
        let token = listener.token();
        [1usize, 2].iter().for_each(|amount| Listener::notify(token, amount));
        drop(listener);
        Listener::notify(token, &4usize);
        assert_eq!((sum.load(Ordering::Relaxed), Arc::strong_count(&sum)), (3, 1));
    }
}
