//! Plans the types: one for each variant, with the enumerators and union members of all its releases.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt};

use super::record::{Placed, lay_out};
use super::spell::{Names, Speller, Underlying, field_ident, item_ident, variant_at};
use super::{Declared, Dependency, SysType, note};
use crate::facts::{Definition, Enum, Field, Record, Signature, Type, scalar};
use crate::merge::{Api, Comparison, Member, Span, Variant, members};

/// One thing as each of some releases has it, by priority. The first is the one emitted.
type Peers<'a, T> = Vec<(usize, &'a T)>;

pub(super) struct Types<'a> {
    pub api: &'a Api,
    pub names: Names,
    pub planned: Vec<Declared<SysType>>,
}

impl<'a> Types<'a> {
    pub fn plan(api: &'a Api, deps: &[Dependency<'_>]) -> Self {
        let idents = api.types.iter().map(|(name, item)| {
            let idents = (0..item.variants.len()).map(|index| item_ident(&api.variant_name(name, item, index)));
            (name.clone(), idents.collect())
        });
        let mut types = Self { api, names: Names { types: idents.collect(), ..Names::default() }, planned: Vec::new() };
        let mut definitions = definitions(api);
        for (name, item) in &api.types {
            for (index, &variant) in item.variants.iter().enumerate() {
                let ident = types.names.types[name][index].clone();
                let peers = definitions.remove(&(name.clone(), index)).unwrap_or_default();
                let item =
                    types.import(name, variant, deps).unwrap_or_else(|| types.define(name, &ident, variant, peers));
                let doc = note(api, variant.span, |release| api.releases[release].types[name].deprecated);
                types.planned.push(Declared { ident, doc, item });
            }
        }
        types
    }

    /// The type of the library that declares it, if one variant there serves the same releases.
    fn import(&self, name: &str, variant: Variant, deps: &[Dependency<'_>]) -> Option<SysType> {
        let facts = &self.api.releases[variant.shown];
        let origin = facts.types[name].origin.as_deref()?;
        let &(_, api, plan) = deps.iter().find(|(library, ..)| *library == origin)?;
        let there = |here: usize| api.releases.iter().position(|it| it.release == self.api.releases[here].release);
        let item = api.types.get(name)?;
        let is_same = |release: &usize| {
            item.variant_at(*release).is_some()
                && Comparison::new(facts, &api.releases[*release], &api.rules).definition(name).is_ok()
        };
        // A library that numbers its releases by itself takes the type from any release that has the same.
        let release = there(variant.shown).or_else(|| (0..api.releases.len()).rfind(is_same)).filter(is_same)?;
        let index = item.variant_at(release)?;
        let serves = variant.span.iter().filter_map(there).all(|release| item.variants[index].span.contains(release));
        serves.then(|| SysType::Reexport(format!("crate::{origin}::sys::{}", plan.names.types[name][index])))
    }

    fn define(&mut self, name: &str, ident: &str, variant: Variant, peers: Peers<'a, Definition>) -> SysType {
        let (api, shown) = (self.api, variant.shown);
        match &api.releases[shown].types[name].definition {
            Definition::Opaque {} => SysType::Opaque,
            Definition::Typedef(target) => {
                let targets = api.by_priority(variant.span).filter_map(|release| {
                    match &api.releases[release].types[name].definition {
                        Definition::Typedef(target) => Some((release, target)),
                        _ => None,
                    }
                });
                self.unnamed(&format!("{ident}__target"), targets.collect());
                let spelled = self.speller(shown).ty(target);
                if Underlying::of(api, shown, target).is_enum() {
                    SysType::Reexport(format!("super::{spelled}"))
                } else {
                    SysType::Alias(spelled)
                }
            }
            Definition::Record(record) => {
                let records = keep(peers, |peer| if let Definition::Record(it) = peer { Some(it) } else { None });
                self.record(ident, led_by(shown, record, records))
            }
            Definition::Enum(values) => {
                let enums = keep(peers, |peer| if let Definition::Enum(it) = peer { Some(it) } else { None });
                enumeration(api, values, &enums)
            }
        }
    }

    pub fn speller(&self, release: usize) -> Speller<'_> {
        Speller::inside(self.api, &self.names, release)
    }

    /// Plans the records without a name that are written inside a type, and calls them after their place.
    pub fn unnamed(&mut self, ident: &str, peers: Peers<'a, Type>) {
        match peers[0] {
            (_, Type::Named(_) | Type::Primitive(_)) => {}
            (_, Type::Ptr(_) | Type::ConstPtr(_) | Type::Array(..)) => {
                let inner = keep(peers, |ty| match ty {
                    Type::Ptr(inner) | Type::ConstPtr(inner) | Type::Array(inner, _) => Some(&**inner),
                    _ => None,
                });
                self.unnamed(ident, inner);
            }
            (release, Type::Function(signature)) => self.signature(ident, release, signature),
            (_, Type::Record(_)) => {
                let records = keep(peers, |ty| if let Type::Record(it) = ty { Some(&**it) } else { None });
                self.names
                    .records
                    .extend(records.iter().map(|&(_, record)| ((&raw const *record).addr(), ident.to_owned())));
                let doc = note(self.api, span_of(&records), |_| false);
                let item = self.record(ident, records);
                self.planned.push(Declared { ident: ident.to_owned(), doc, item });
            }
        }
    }

    /// Like [`Self::unnamed`], for the parameters and the result of a function.
    pub fn signature(&mut self, ident: &str, release: usize, signature: &'a Signature) {
        for (index, param) in signature.params.iter().enumerate() {
            self.unnamed(&format!("{ident}__arg{index}"), vec![(release, &param.ty)]);
        }
        self.unnamed(&format!("{ident}__result"), vec![(release, &signature.returns)]);
    }

    fn record(&mut self, ident: &str, peers: Peers<'a, Record>) -> SysType {
        let merged = merge_members(&peers);
        for (name, fields) in &merged {
            let types = fields.iter().map(|&(release, field)| (release, &field.ty));
            self.unnamed(&item_ident(&format!("{ident}__{name}")), types.collect());
        }
        let placed = merged.into_iter().map(|(name, fields)| {
            let doc = (fields.len() < peers.len()).then(|| note(self.api, span_of(&fields), |_| false));
            Placed { name, field: fields[0].1, speller: self.speller(fields[0].0), doc }
        });
        SysType::Record(lay_out(peers[0].1, &placed.collect::<Vec<_>>()))
    }
}

fn keep<'a, T, U>(peers: Peers<'a, T>, pick: impl Fn(&'a T) -> Option<&'a U>) -> Peers<'a, U> {
    peers.into_iter().filter_map(|(release, peer)| Some((release, pick(peer)?))).collect()
}

fn led_by<'a, T>(shown: usize, leader: &'a T, mut peers: Peers<'a, T>) -> Peers<'a, T> {
    peers.sort_by_key(|&(release, peer)| release != shown || !std::ptr::eq(peer, leader));
    peers
}

fn span_of<T>(peers: &Peers<'_, T>) -> Span {
    peers.iter().map(|&(release, _)| release).collect()
}

/// The definitions behind each variant of each type. One whose name is now an alias counts for the alias's target.
fn definitions(api: &Api) -> HashMap<(String, usize), Peers<'_, Definition>> {
    let mut homes = HashMap::<_, Vec<_>>::new();
    for release in api.by_priority(api.all()) {
        for (name, decl) in &api.releases[release].types {
            if let Definition::Enum(_) | Definition::Record(_) = decl.definition
                && let Underlying { release: shown, ty: Type::Named(home), .. } =
                    Underlying::of(api, release, &Type::Named(name.clone()))
            {
                let key = (home.clone(), variant_at(api, shown, home).0);
                homes.entry(key).or_default().push((release, &decl.definition));
            }
        }
    }
    homes
}

/// A struct's members match by position and a union's by name, so a union has those of every release.
fn merge_members<'a>(peers: &Peers<'a, Record>) -> Vec<(String, Peers<'a, Field>)> {
    let mut merged: Vec<(String, Peers<'a, Field>)> = Vec::new();
    for &(release, record) in peers {
        for (position, (member, field)) in members(record).enumerate() {
            let name = match member {
                Member::Named(name) => name.to_owned(),
                Member::Anonymous(index) => format!("anon{index}"),
            };
            let place = if record.union { merged.iter().position(|(known, _)| *known == name) } else { Some(position) };
            match place.and_then(|place| merged.get_mut(place)) {
                Some((_, fields)) => fields.push((release, field)),
                None if record.union || std::ptr::eq(record, peers[0].1) => merged.push((name, vec![(release, field)])),
                None => {}
            }
        }
    }
    merged
}

fn enumeration(api: &Api, shown: &Enum, peers: &Peers<'_, Enum>) -> SysType {
    let (mut order, mut values) = (Vec::new(), HashMap::<&str, BTreeMap<usize, i128>>::new());
    for &(release, definition) in peers {
        for (name, value) in &definition.values {
            let by_release = values.entry(name).or_insert_with(|| {
                order.push(name.as_str());
                BTreeMap::new()
            });
            by_release.insert(release, value.get());
        }
    }
    let mut planned = Vec::new();
    for name in order {
        let by_release = &values[name];
        let item = api.group_equal(by_release.keys().copied().collect(), |release| by_release[&release]);
        planned.extend(item.variants.iter().enumerate().map(|(index, variant)| Declared {
            ident: field_ident(&api.variant_name(name, &item, index)),
            doc: note(api, variant.span, |_| false),
            item: scalar::wrap(shown.repr, by_release[&variant.shown]),
        }));
    }
    let sign = if scalar::is_signed(shown.repr) == Some(true) { 'i' } else { 'u' };
    let repr = format!("{sign}{}", scalar::width(shown.repr) * 8);
    SysType::Enum { repr, values: planned }
}
