//! What later stages may take for granted: names are identifiers, every type exists, and no type contains itself.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::{Definition, Facts, Held, Part, Primitive, Type};

/// Whether `name` is a C identifier made of ASCII letters, digits and underscores.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether `name` can be an exported symbol, which an assembler label may give dots, dollars and a version.
pub fn is_symbol(name: &str) -> bool {
    is_identifier(&name.replace(['.', '$', '@'], "_"))
}

/// The first thing that is wrong with `facts`.
pub fn validate(facts: &Facts) -> Result<(), String> {
    let symbols = facts.functions.values().map(|function| &function.symbol);
    let symbols = symbols.chain(facts.data.values().map(|data| &data.symbol));
    if let Some(symbol) = symbols.flatten().find(|symbol| !is_symbol(symbol)) {
        return Err(format!("{symbol:?} is not a symbol"));
    }
    let texts = facts.skipped.iter().chain(&facts.headers).flat_map(|(name, text)| [name, text]);
    if let Some(text) = texts.chain([&facts.library]).find(|text| text.contains(char::is_control)) {
        return Err(format!("{text:?} has a control character"));
    }
    let items = (facts.functions.iter().map(|(name, function)| (name, function.signature.parts())))
        .chain(facts.types.iter().map(|(name, decl)| (name, decl.definition.parts())))
        .chain(facts.constants.iter().map(|(name, constant)| (name, constant.ty.parts())))
        .chain(facts.data.iter().map(|(name, data)| (name, data.ty.parts())));
    let types = HashSet::from_iter(facts.types.keys().map(String::as_str));
    for (name, parts) in items {
        identifier(name)?;
        parts.into_iter().try_for_each(|part| check(&types, part)).map_err(|cause| format!("in `{name}`, {cause}"))?;
    }
    facts
        .types
        .values()
        .filter_map(|decl| decl.origin.as_ref())
        .try_for_each(|name| identifier(&name.replace('-', "_")))?;
    acyclic(facts, |_, _, held| held == Held::Inside)?;
    // A record may point to itself, but a typedef cannot mention itself in any way.
    let is_alias =
        |name: &str| matches!(&facts.types[name].definition, Definition::Typedef(ty) if !matches!(ty, Type::Record(_)));
    acyclic(facts, |user, used, _| is_alias(user) && is_alias(used))
}

fn identifier(name: &str) -> Result<(), String> {
    if is_identifier(name) { Ok(()) } else { Err(format!("{name:?} is not a C identifier")) }
}

fn check(types: &HashSet<&str>, part: Part<'_>) -> Result<(), String> {
    match part {
        Part::Label(name) => identifier(name),
        Part::Named(name, _) if !types.contains(name) => Err(format!("the type {name:?} does not exist")),
        Part::Named(..) | Part::Passed(_) => Ok(()),
        Part::Repr(Primitive::Void | Primitive::Float | Primitive::Double) => Err("an enum is no integer".into()),
        Part::Repr(_) => Ok(()),
        Part::Record(record) => {
            let possible = record.align.is_power_of_two()
                && record.size % record.align == 0
                && record.fields.iter().all(|field| {
                    field.offset <= record.size
                        && field.bits.is_none_or(|bits| bits.shift < 8 && (1..=64).contains(&bits.width))
                });
            if possible { Ok(()) } else { Err("the layout is impossible".into()) }
        }
    }
}

/// Removes types whose definitions are complete until none is left. A loop, since a chain may be very long.
/// `needs` says whether a type's use of another counts.
fn acyclic(facts: &Facts, needs: impl Fn(&str, &str, Held) -> bool) -> Result<(), String> {
    let mut waiting = HashMap::new();
    let mut users: HashMap<&str, Vec<&str>> = HashMap::new();
    for (name, decl) in &facts.types {
        let uses = decl.definition.parts().into_iter().filter_map(Part::named);
        let needed = uses.filter(|&(used, held)| needs(name, used, held));
        waiting.insert(name.as_str(), needed.map(|(used, _)| users.entry(used).or_default().push(name)).count());
    }
    let mut ready: Vec<&str> = waiting.iter().filter(|(_, count)| **count == 0).map(|(name, _)| *name).collect();
    while let Some(name) = ready.pop() {
        waiting.remove(name);
        for user in users.remove(name).unwrap_or_default() {
            if *waiting.entry(user).and_modify(|count| *count -= 1).or_default() == 0 {
                ready.push(user);
            }
        }
    }
    waiting.keys().min().map_or(Ok(()), |name| Err(format!("the definition of `{name}` leads into a cycle")))
}
