//! What the TOML of a library needs of each release, beyond the ABIs of its functions.

use std::sync::Arc;

use super::ctype::CType;
use super::gaps::{Cause, Gap, Site};
use super::plan::ConstantPlan;
use super::sys::SysPlan;
use crate::diagnostic::{Diagnostics, Place};
use crate::merge::{Api, Comparison, Span};
use crate::spec::Settings;

/// The items and the callbacks that have been met so far.
#[derive(Default)]
pub struct Needs<'a> {
    items: Vec<Need>,
    callbacks: Vec<(Place, CType<'a>, Span)>,
}

/// An item that is named at a place.
struct Need {
    names: Vec<String>,
    place: Place,
    lacking: Span,
    cause: Cause,
}

impl<'a> Needs<'a> {
    /// Notes that the `lacking` releases have no item for what stands at `place`. The first of `names` is the item's.
    pub fn item(&mut self, names: &[&str], place: &Place, lacking: Span, cause: Cause) {
        if lacking.is_empty() {
            return;
        }
        match self.items.iter_mut().find(|it| it.names[0] == names[0] && is_same(&it.place, place)) {
            Some(known) => known.lacking |= lacking,
            None => {
                let names = names.iter().map(|&name| name.to_owned()).collect();
                self.items.push(Need { names, place: place.clone(), lacking, cause });
            }
        }
    }

    /// Notes that `constant` is wanted on these `releases`, as a member of the type `owner` if it has one.
    pub fn constant(&mut self, constant: &ConstantPlan, owner: Option<&str>, place: &Place, releases: Span) {
        let names = Vec::from_iter([constant.name.as_str()].into_iter().chain(owner));
        if !constant.values.is_empty() {
            self.item(&names, place, releases - constant.span(), Cause::Missing);
        }
    }

    /// Notes that an address at `place` becomes the callback `ty` on these `releases`.
    pub fn callback(&mut self, place: &Place, ty: CType<'a>, releases: Span) {
        self.callbacks.push((place.clone(), ty, releases));
    }

    /// Notes the releases that give the number of a code in `[error]` another name, which has no kind.
    pub fn codes(&mut self, settings: &Settings, api: &Api, sys: &SysPlan) {
        for status in &sys.statuses {
            let Some(spec) = settings.errors.get(&status.name) else { continue };
            let having = |name: &str| api.values_of(name).iter().fold(Span(0), |span, (_, more)| span | *more);
            if spec.success.parse::<i32>().is_err() {
                let releases = api.types.get(&status.name).map_or(api.all(), |item| item.span());
                self.item(
                    &[&spec.success],
                    &spec.success.place,
                    releases - having(&spec.success),
                    Cause::Unknown(releases),
                );
            }
            for code in spec.kinds.iter().flat_map(|(_, codes)| codes) {
                let values = api.values_of(code);
                let has_number = |value: i32| values.iter().any(|(known, _)| *known == value.into());
                let others = status.codes.iter().filter(|it| it.kind == "Other" && has_number(it.value));
                let renamed = others.fold(Span(0), |span, it| span | it.span) - having(code);
                self.item(&[code], &code.place, renamed, Cause::Missing);
            }
        }
    }

    /// Reports what a release has taken away or changed.
    pub fn report(&self, api: &Api, errors: &mut Diagnostics, outdated: &mut Diagnostics) {
        for Need { names, place, lacking, cause } in &self.items {
            let gap =
                Gap { names: names.iter().map(String::as_str).collect(), span: *lacking, cause: *cause, forms: &[] };
            let (has, mend) = match cause {
                Cause::Changed(_) => ("is not this number", "write the enumerator's name"),
                _ => (
                    "is missing or does not fit",
                    "name what takes its place there too; a constant is written `old|new`",
                ),
            };
            gap.push(gap.report(api, || Site::in_file(place), has, mend), errors, outdated);
        }
        for (place, ty, releases) in &self.callbacks {
            let Some((_, first, named)) = self.callbacks.iter().find(|it| is_same(&it.0, place)) else { continue };
            let mut comparison = Comparison::new(&api.releases[first.release], &api.releases[ty.release], &api.rules);
            let Err(difference) = comparison.uses(first.ty, ty.ty) else { continue };
            let name = ty.names().next().unwrap_or("callback");
            let gap = Gap { names: vec![name], span: *releases, cause: Cause::Changed(*named), forms: &[] };
            let mend =
                format!("{difference}, so one address cannot serve both; give `sys` a function of each type by hand");
            gap.push(gap.report(api, || Site::in_file(place), "has another signature", &mend), errors, outdated);
        }
    }
}

fn is_same(a: &Place, b: &Place) -> bool {
    Arc::ptr_eq(&a.source, &b.source) && a.range == b.range
}
