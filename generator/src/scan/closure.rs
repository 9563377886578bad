//! Which types stay in the facts, and what falls with those that Rust cannot express.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::passing;
use super::types::Named;
use crate::facts::{Definition, Facts, Held, Part, Type, TypeDecl};

/// Why an opaque type cannot be used by value. A typedef of one is ordinary C, and is not reported.
const UNDEFINED: &str = "has no definition";

/// The most typedefs in a row. Later stages follow the row at each use of its name.
const LONGEST_ROW: usize = 64;

/// Gives `facts` the types `own` and all that its items use, and moves what cannot be expressed to `skipped`.
pub fn complete(facts: &mut Facts, mut named: Named, own: &BTreeSet<String>) {
    cut_long_rows(&mut named);
    spread_failures(&mut named);
    let skipped = &mut facts.skipped;
    let mut keep = |name: &String, parts: Vec<Part<'_>>| match obstacle(&named, parts) {
        Some(reason) => {
            skipped.insert(name.clone(), reason);
            false
        }
        None => true,
    };
    facts.functions.retain(|name, function| keep(name, function.signature.parts()));
    facts.constants.retain(|name, constant| keep(name, constant.ty.parts()));
    facts.data.retain(|name, data| keep(name, data.ty.parts_pointed()));
    for name in own {
        let reason = named.failed.get(name).filter(|reason| !reason.ends_with(UNDEFINED));
        facts.skipped.extend(reason.map(|reason| (name.clone(), reason.clone())));
    }
    facts.types = reachable(facts, &named, own);
}

/// Why a declaration with these `parts` cannot be expressed. A failed type that is still there can be pointed to.
fn obstacle(named: &Named, parts: Vec<Part<'_>>) -> Option<String> {
    let missing = parts.iter().copied().filter_map(Part::named).find_map(|(name, held)| {
        let usable = named.types.get(name).is_some_and(|decl| {
            held == Held::Pointed || !named.failed.contains_key(name) && decl.definition != Definition::Opaque {}
        });
        (!usable).then(|| match named.failed.get(name) {
            Some(reason) => format!("uses `{name}`, which {}", reason.rsplit(", which ").next().unwrap_or(reason)),
            None => format!("uses `{name}`, which {UNDEFINED}"),
        })
    });
    missing.or_else(|| {
        parts.into_iter().find_map(|part| match part {
            Part::Passed(ty) if !passing::is_agreed(&named.types, ty) => {
                Some(format!("takes or gives `{ty}` by value, on whose registers C compilers differ"))
            }
            _ => None,
        })
    })
}

fn cut_long_rows(named: &mut Named) {
    let is_long = |name: &&String| {
        let mut row = std::iter::successors(Some(*name), |name| match &named.types.get(*name)?.definition {
            Definition::Typedef(Type::Named(target)) => Some(target),
            _ => None,
        });
        row.nth(LONGEST_ROW + 1).is_some()
    };
    for name in Vec::from_iter(named.types.keys().filter(is_long).cloned()) {
        named.types.remove(&name);
        named.failed.insert(name, format!("goes through more than {LONGEST_ROW} typedefs"));
    }
}

fn spread_failures(named: &mut Named) {
    let mut users: HashMap<String, Vec<String>> = HashMap::new();
    for (name, decl) in &named.types {
        for (used, _) in decl.definition.parts().into_iter().filter_map(Part::named) {
            users.entry(used.to_owned()).or_default().push(name.clone());
        }
    }
    let mut pending: BTreeSet<String> = named.types.keys().cloned().collect();
    while let Some(name) = pending.pop_first() {
        let Some(decl) = named.types.get(&name) else { continue };
        let Some(reason) = obstacle(named, decl.definition.parts()) else { continue };
        // Another name for an opaque record is as good as that record: it can be pointed to.
        let is_alias = matches!(&decl.definition,
            Definition::Typedef(Type::Named(target)) if named.types.contains_key(target));
        if is_alias && named.failed.contains_key(&name) {
            continue;
        } else if matches!(decl.definition, Definition::Record(_) | Definition::Typedef(Type::Array(..))) {
            named.types.insert(name.clone(), TypeDecl { definition: Definition::Opaque {}, ..decl.clone() });
        } else if !is_alias {
            named.types.remove(&name);
        }
        pending.extend(users.get(&name).into_iter().flatten().cloned());
        named.failed.insert(name, reason);
    }
}

/// A system record that is only pointed to is made opaque, since its fields differ between C libraries.
fn reachable(facts: &Facts, named: &Named, own: &BTreeSet<String>) -> BTreeMap<String, TypeDecl> {
    let parts = (facts.functions.values().flat_map(|function| function.signature.parts()))
        .chain(facts.constants.values().flat_map(|constant| constant.ty.parts()))
        .chain(facts.data.values().flat_map(|data| data.ty.parts()));
    let mut pending: Vec<_> = parts.filter_map(Part::named).collect();
    pending.extend(own.iter().map(|name| (name.as_str(), Held::Pointed)));
    let (mut types, mut visited) = (BTreeMap::new(), BTreeSet::new());
    while let Some((name, held)) = pending.pop() {
        let by_value = held != Held::Pointed;
        let Some(decl) = named.types.get(name).filter(|_| visited.insert((name, by_value))) else { continue };
        if !by_value && named.system.contains(name) && matches!(decl.definition, Definition::Record(_)) {
            types.entry(name.to_owned()).or_insert(TypeDecl { definition: Definition::Opaque {}, ..decl.clone() });
            continue;
        }
        let is_alias = matches!(decl.definition, Definition::Typedef(Type::Named(_)));
        let uses = decl.definition.parts().into_iter().filter_map(Part::named);
        pending.extend(uses.map(|(used, inner)| (used, if is_alias { held } else { inner })));
        types.insert(name.to_owned(), decl.clone());
    }
    types
}
