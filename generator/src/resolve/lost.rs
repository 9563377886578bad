//! Which functions an error may have kept out of a module, so that a mention of one is no second error.

use std::sync::Arc;

use super::naming::loose;
use crate::diagnostic::{Diagnostics, Source};
use crate::spec::Text;

/// The files of which something may be missing, each with its text as [`loose`] gives it. None where that is any file.
pub struct Lost(Option<Vec<(Arc<Source>, String)>>);

impl Lost {
    /// Takes the files that `errors` point into, and those that hold the entries whose wrappers `failed`.
    pub fn new(errors: &Diagnostics, failed: &[&Text]) -> Self {
        let places = errors.places().chain(failed.iter().map(|entry| Some(&entry.place)));
        let sources: Option<Vec<_>> = places.map(|place| Some(Arc::clone(&place?.source))).collect();
        Self(sources.map(|mut sources| {
            sources.sort_by_key(Arc::as_ptr);
            sources.dedup_by_key(|source| Arc::as_ptr(source));
            sources.into_iter().map(|source| (Arc::clone(&source), loose(&source.text))).collect()
        }))
    }

    /// Whether one of the files may define `path`: it has that name, or a C name that gives it, besides `path` itself.
    pub fn may_define(&self, path: &Text) -> bool {
        let name = loose(path.rsplit("::").next().unwrap_or_default());
        let mentions = |(source, text): &(Arc<Source>, String)| {
            text.matches(&name).count() > usize::from(Arc::ptr_eq(source, &path.place.source))
        };
        self.0.as_ref().is_none_or(|files| files.iter().any(mentions))
    }
}
