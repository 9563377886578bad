//! The declarations of a unit, and the names that a C program knows them by.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::assembly::Assembly;
use super::files::Owners;
use crate::clang::{Cursor, CursorKind, Shape};
use crate::facts::is_identifier;

/// The declarations at file scope, by the names that the compiler sees.
#[derive(Default)]
pub struct Declarations<'u> {
    /// Every declaration of each function and variable that a wanted header declares.
    pub symbols: BTreeMap<String, Vec<Cursor<'u>>>,
    /// The first declaration of each typedef.
    pub typedefs: HashMap<String, Cursor<'u>>,
    /// The typedefs, structs, unions and enums of the wanted headers.
    pub types: Vec<Cursor<'u>>,
    /// The namespaces and class templates of the wanted headers.
    pub cxx_only: Vec<Cursor<'u>>,
    /// Every enumerator.
    pub enumerators: HashMap<String, Cursor<'u>>,
    /// The first declaration of each struct, union and enum that has a name.
    pub tags: HashMap<String, Cursor<'u>>,
    /// What assembly does to symbols.
    pub assembly: Assembly,
    /// The names that a macro hides.
    pub hidden: HashSet<String>,
    /// The typedefs and enumerators of the wanted headers.
    own_names: HashSet<String>,
    /// The source name of each declaration that a macro renames.
    source_names: HashMap<String, String>,
}

impl<'u> Declarations<'u> {
    pub fn gather(root: Cursor<'u>, owners: &Owners<'_>) -> Self {
        let mut found = Self::default();
        let mut pending: Vec<_> = root.children().into_iter().rev().map(|cursor| (cursor, false)).collect();
        while let Some((cursor, in_record)) = pending.pop() {
            let (kind, wanted) = (cursor.kind(), owners.is_wanted(cursor));
            match kind {
                CursorKind::Unexposed if cursor.children().is_empty() => found.assembly.read(cursor),
                // Older versions do not expose `extern "C"`.
                CursorKind::Struct
                | CursorKind::Union
                | CursorKind::Enum
                | CursorKind::Linkage
                | CursorKind::Unexposed => {
                    let is_tag = !matches!(kind, CursorKind::Linkage | CursorKind::Unexposed);
                    if let Some(name) = tag_name(cursor).filter(|_| is_tag) {
                        found.tags.entry(name).or_insert(cursor);
                    }
                    found.types.extend((is_tag && wanted).then_some(cursor));
                    pending.extend(cursor.children().into_iter().rev().map(|child| (child, is_tag)));
                }
                CursorKind::Enumerator => {
                    found.own_names.extend(wanted.then(|| cursor.name()));
                    found.enumerators.insert(cursor.name(), cursor);
                }
                _ if in_record => {}
                CursorKind::Typedef => {
                    found.typedefs.entry(cursor.name()).or_insert(cursor);
                    found.own_names.extend(wanted.then(|| cursor.name()));
                    found.types.extend(wanted.then_some(cursor));
                }
                CursorKind::Function | CursorKind::Variable if wanted => {
                    found.symbols.entry(cursor.name()).or_default().push(cursor);
                }
                // Another header's declaration may add an attribute or a label.
                CursorKind::Function | CursorKind::Variable
                    if cursor.has_attributes() && owners.is_wanted(cursor.first()) =>
                {
                    found.symbols.entry(cursor.name()).or_default().push(cursor);
                }
                CursorKind::Namespace | CursorKind::Template if wanted => found.cxx_only.push(cursor),
                _ => {}
            }
        }
        found
    }

    /// Learns from `aliases`, the macros that expand to one other name, which declarations are renamed.
    ///
    /// A macro renames a declaration that is written with it. It also renames a function whose name is the macro's
    /// with a version put in; any other alias is only a second name, perhaps an outdated one.
    pub fn rename(&mut self, aliases: &BTreeMap<&str, String>) {
        for (&alias, target) in aliases {
            let symbols = self.symbols.get(target).map_or(&[][..], Vec::as_slice);
            let mut declarations = symbols.iter().chain(self.typedefs.get(target)).chain(self.tags.get(target));
            if declarations.any(|cursor| cursor.written_name() == Some(alias)) {
                self.source_names.insert(target.clone(), alias.to_owned());
            } else if !symbols.is_empty() && is_versioned(target, alias) {
                self.source_names.entry(target.clone()).or_insert_with(|| alias.to_owned());
            }
        }
        // What was declared under a name before a macro took that name is out of a C program's reach.
        for (target, alias) in &self.source_names {
            if self.symbols.contains_key(target) {
                self.symbols.remove(alias);
            }
        }
    }

    /// Whether a wanted header declares a function, a variable, a typedef or an enumerator called `name`.
    pub fn has(&self, name: &str) -> bool {
        self.symbols.contains_key(name) || self.own_names.contains(name)
    }

    /// The name that a C program writes for what the compiler calls `name`.
    pub fn source_name(&self, name: String) -> String {
        self.source_names.get(&name).cloned().unwrap_or(name)
    }

    /// The typedef that has the name of this struct, union or enum, and whether it stands for it.
    pub fn namesake(&self, name: &str, tag: Cursor<'u>) -> Option<(Cursor<'u>, bool)> {
        let typedef = *self.typedefs.get(name)?;
        let same =
            matches!(typedef.underlying().canonical().shape(), Shape::Tag(other) if other.first() == tag.first());
        Some((typedef, same))
    }
}

/// The tag of a struct, union or enum, or else the typedef that was declared with it.
pub fn tag_name(tag: Cursor<'_>) -> Option<String> {
    if tag.is_anonymous() {
        return None;
    }
    // Where there is only a typedef, older versions give its name as the type's and not the declaration's.
    let name = Some(tag.name()).filter(|name| !name.is_empty()).unwrap_or_else(|| tag.ty().spelling());
    is_identifier(&name).then_some(name)
}

/// Whether `target` is `alias` with one run of characters put in, which has a digit.
fn is_versioned(target: &str, alias: &str) -> bool {
    let common = alias.bytes().zip(target.bytes()).take_while(|(a, b)| a == b).count();
    let added = target[common..].strip_suffix(&alias[common..]);
    added.is_some_and(|added| added.contains(|c: char| c.is_ascii_digit()))
}
