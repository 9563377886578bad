//! The releases on which a use of a C item does not get what it names, and which of those to report.
//!
//! A review covers the releases that were published first. A later one must be like them, or be excused by a comment.

use std::ops::Range;

use crate::diagnostic::{Diagnostic, Diagnostics, Place};
use crate::facts::Release;
use crate::merge::{Api, Span};
use crate::spec::is_builtin;

/// What some releases have in place of an item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// Nothing, and the use is `Unsupported` there.
    Missing,
    /// Nothing, unlike these releases, and the use would not notice.
    Unknown(Span),
    /// Another ABI than that of these releases.
    Changed(Span),
    /// Another value.
    Renumbered,
}

/// The releases on which one use does not get its item.
pub struct Gap<'a> {
    /// The item, and then any other names by which a comment may excuse it.
    pub names: Vec<&'a str>,
    /// The releases.
    pub span: Span,
    /// What they have.
    pub cause: Cause,
    /// The releases of each of the item's ABIs or values, where it has several.
    pub forms: &'a [Span],
}

/// Where a use stands.
pub struct Site {
    /// The place to show.
    pub place: Place,
    /// The bytes of its file in which a comment can excuse it.
    pub scope: Range<usize>,
}

impl Site {
    /// A use that a comment anywhere in its file can excuse.
    pub fn in_file(place: &Place) -> Self {
        Self { place: place.clone(), scope: 0..place.source.text.len() }
    }
}

impl Gap<'_> {
    /// The error about the releases that are still open, if any. The item `has` something there; `mend` is the way out.
    pub fn report(&self, api: &Api, site: impl FnOnce() -> Site, has: &str, mend: &str) -> Option<Diagnostic> {
        let open: Span = self.span.iter().filter(|&release| !self.is_settled(api, release)).collect();
        let site = (!open.is_empty()).then(site)?;
        let mut open = open - self.excused(api, &site.place.source.text[site.scope]);
        if is_builtin(&site.place) {
            open = open - (open & api.added).iter().filter(|&release| self.is_trusted(api, release)).collect();
        }
        let (name, releases) = (self.names[0], api.describe(open));
        let is_rust = site.place.source.path.extension().is_some_and(|it| it == "rs");
        let (mark, scope) = if is_rust { ("//", "function") } else { ("#", "file") };
        let excuse = format!("{mark} Without `{name}` on {releases}: <why that is right>");
        let error = site.place.error(format!("`{name}` {has} on {} {releases}", api.releases[0].library));
        (!open.is_empty())
            .then(|| error.help(format!("{mend}\nor, if it is not needed there, say so in this {scope}:\n{excuse}")))
    }

    /// Reports a gap that makes a call `Unsupported` to `outdated`, and one that nothing would notice to `errors`.
    pub fn push(&self, report: Option<Diagnostic>, errors: &mut Diagnostics, outdated: &mut Diagnostics) {
        let list = if self.cause == Cause::Missing { outdated } else { errors };
        report.into_iter().for_each(|error| list.push(error));
    }

    /// Whether the review saw `release`, or it only repeats the releases beside it, which are reported or excused.
    fn is_settled(&self, api: &Api, release: usize) -> bool {
        let earlier = api.published_before(release);
        let mut alike = self.beside(earlier, release).map(|(_, is_alike)| is_alike);
        match self.cause {
            Cause::Missing => earlier.is_empty() || alike.any(|same| same),
            Cause::Changed(named) | Cause::Unknown(named) if earlier.is_empty() => {
                named.iter().any(|it| api.published_before(it).is_empty())
            }
            Cause::Renumbered if earlier.is_empty() => false,
            _ => alike.all(|same| same),
        }
    }

    /// Whether a `release` that a user added is like a built-in one of its major beside it.
    ///
    /// No comment of the built-in spec can name it, and the loader would trust it as far if it were not recorded.
    fn is_trusted(&self, api: &Api, release: usize) -> bool {
        let major = |index: usize| api.releases[index].release.major;
        self.beside(api.all() - api.added, release).any(|(other, is_alike)| is_alike && major(other) == major(release))
    }

    /// The nearest of `others` on each side of `release`, and whether it has the same in place of the item.
    fn beside(&self, others: Span, release: usize) -> impl Iterator<Item = (usize, bool)> {
        let beside = [others.iter().rfind(|&other| other < release), others.iter().find(|&other| other > release)];
        let is_alike = move |other| self.forms.iter().all(|form| form.contains(other) == form.contains(release));
        beside.into_iter().flatten().map(move |other| (other, self.span.contains(other) && is_alike(other)))
    }

    /// The releases that the comments in `text` excuse.
    fn excused(&self, api: &Api, text: &str) -> Span {
        let lists = text.lines().filter_map(|line| {
            let (name, rest) = line.split_once("Without `")?.1.split_once("` on ")?;
            Some(rest.split_once(':')?.0).filter(|_| self.names.contains(&name))
        });
        let runs = lists.flat_map(|list| list.split(',')).filter_map(|run| {
            let (first, last) = run.split_once(" to ").unwrap_or((run, run));
            Some(first.trim().parse::<Release>().ok()?..=last.trim().parse().ok()?)
        });
        runs.flat_map(|run| api.all().iter().filter(move |&index| run.contains(&api.releases[index].release))).collect()
    }
}
