//! Keys that would have no effect where they stand. Whoever wrote one expects something of it, so each is reported.

use std::collections::HashMap;
use std::sync::Arc;

use super::plan::LibraryPlan;
use super::portable::Shared;
use super::shapes::{self, Declaration};
use crate::diagnostic::Diagnostics;
use crate::facts::{Definition, Facts, Type};
use crate::merge::Api;
use crate::spec::{FunctionSpec, HandleSpec, LibrarySpec, Spelling, Text, Topics, WrapperSpec};

/// Makes errors of the `idle` keys, or warnings where a spec was stored with them. `generate --check` fails on both.
pub fn report(idle: Diagnostics, lenient: Option<&mut LibraryPlan>, errors: &mut Diagnostics) {
    match lenient {
        Some(plan) => plan.lock.lenient |= plan.outdated.keep(idle.finish(())).is_none(),
        None => _ = errors.keep(idle.finish(())),
    }
}

/// Reports those of `keys` that are set.
fn refuse(entry: &Text, keys: &[(&str, bool)], place: &str, errors: &mut Diagnostics) {
    let set = Vec::from_iter(keys.iter().filter(|(_, is_set)| *is_set).map(|(key, _)| *key));
    if !set.is_empty() {
        errors.push(entry.error(format!("`{}` of `{entry}` would have no effect {place}", set.join("`, `"))));
    }
}

/// Checks `common/` or a family's folder. A library with a `prefix` takes the C side of its types.
pub fn in_common(topics: &Topics, is_taken: bool, errors: &mut Diagnostics) {
    anywhere(topics, errors);
    for (_, name, it) in topics.all(|topic| &topic.handles) {
        if it.apart {
            let keys = [("core", it.core), ("clone", it.clone), ("threads", it.threads.is_some())];
            let own = [("name", it.name.is_some()), ("destroy", it.destroy.is_some()), ("context", it.context)];
            let more = [("by_value", it.by_value), ("lent", it.lent), ("state", it.state.is_some())];
            refuse(name, &[&keys[..], &own, &more, &core_methods(it)[1..]].concat(), "beside `apart`", errors);
        } else {
            refuse(name, &core_methods(it).map(|(key, is_set)| (key, is_set && !it.core)), "without `core`", errors);
            refuse(name, &[("c", !it.c.is_empty() && !is_taken)], "while no library has a `prefix`", errors);
        }
    }
    for (_, name, it) in topics.all(|topic| &topic.structs) {
        refuse(name, &[("gather", it.gather.is_some())], "outside a library", errors);
    }
    for (_, name, entry) in shapes::entries(topics).filter(|_| !is_taken) {
        refuse(name, &c_side(entry), "in common/, while no library has a `prefix`", errors);
    }
}

/// Checks a library, which implements `shared`.
pub fn in_library(spec: &LibrarySpec, api: &Api, shared: &Shared<'_>, errors: &mut Diagnostics) {
    const DECLARED: &str = "here, since common/ declares that type";
    let topics = &spec.topics;
    anywhere(topics, errors);
    for (_, name, entry) in
        shapes::entries(topics).filter(|(_, name, _)| shared.declarations.contains_key(name.as_str()))
    {
        let (has_doc, input, like) = match entry {
            Declaration::Enum(it) | Declaration::Flags(it) => (it.doc.is_some(), false, false),
            Declaration::Struct(it) => (it.doc.is_some(), it.input, it.like.is_some()),
        };
        let keys = [("doc", has_doc), ("private", entry.is_private()), ("core", entry.is_core())];
        refuse(name, &[&keys[..], &[("input", input), ("like", like)]].concat(), DECLARED, errors);
    }
    for (_, c_name, it) in topics.all(|topic| &topic.handles) {
        let name =
            it.name.as_ref().map_or_else(|| super::naming::handle(&spec.settings.naming, c_name), Text::to_string);
        let common = shared.handles.iter().find(|(other, _)| other.value == name);
        if common.is_some() {
            let shape =
                [("doc", it.doc.is_some()), ("core", it.core), ("clone", it.clone), ("threads", it.threads.is_some())];
            let own = [("by_value", it.by_value), ("lent", it.lent), ("state", it.state.is_some())];
            refuse(c_name, &[&shape[..], &own].concat(), DECLARED, errors);
        }
        let shared_keys = [("c", !it.c.is_empty()), ("apart", it.apart)];
        refuse(c_name, &[core_methods(it), shared_keys].concat(), "outside common/", errors);
        let is_core = common.map_or(it.core, |(_, plan)| plan.owned.is_none());
        refuse(c_name, &[("context", it.context && !is_core)], "on a handle that is not the core's", errors);
    }
    topics.all(|topic| &topic.functions).for_each(|(_, name, entry)| function(name, entry, errors));

    let names = || api.functions.keys().chain(api.types.keys());
    for prefix in &spec.settings.naming.strip {
        let mut values = api.value_names().chain(api.constants.keys().chain(api.data.keys()).map(String::as_str));
        if !names().any(|name| name.starts_with(prefix.as_str())) && !values.any(|it| it.starts_with(prefix.as_str())) {
            errors.push(prefix.error(format!("no name starts with `{prefix}`")));
        }
    }
    for word in &spec.settings.naming.words {
        let functions = api.releases.iter().flat_map(|facts| facts.functions.values());
        let params = functions.flat_map(|it| &it.signature.params).map(|param| &param.name);
        if !names().chain(params).any(|name| name.contains(word.as_str())) {
            errors.push(word.error(format!("no name has the word `{word}`")));
        }
    }
    for (key, spelling) in spec.settings.spellings.iter() {
        let (pattern, names) = match spelling {
            Spelling::Also(name) => ("*", vec![name]),
            Spelling::Within(names) => (key.as_str(), names.iter().map(|(_, name)| name).collect()),
        };
        let (fits, functions) = (super::matcher(pattern), || api.releases.iter().flat_map(|facts| &facts.functions));
        let has =
            |name: &str| functions().any(|(of, it)| it.signature.params.iter().any(|it| it.name == name) && fits(of));
        for name in names.into_iter().filter(|names| !names.split('|').all(has)) {
            errors.push(name.error(format!("no such function has a parameter `{name}`")));
        }
    }
    let entries = || topics.all(|topic| &topic.functions).filter(|(.., entry)| entry.shared.is_none());
    for (key, _) in entries().flat_map(|(.., entry)| entry.defaults.params.iter()) {
        let beside = entries().filter(|(_, name, _)| Arc::ptr_eq(&name.place.source, &key.place.source));
        let declared =
            beside.flat_map(|(_, name, _)| api.releases.iter().filter_map(|it| it.functions.get(name.as_str())));
        if !declared.flat_map(|it| &it.signature.params).any(|param| key.split('|').any(|name| name == param.name)) {
            errors.push(key.error(format!("no function of this file has a parameter `{key}`")));
        }
    }
    for (name, error) in spec.settings.errors.iter() {
        let named = Type::Named(name.value.clone());
        let is_enum = |facts: &Facts| matches!(facts.definition(facts.canonical(&named)), Some(Definition::Enum(_)));
        let mut having = api.releases.iter().filter(|facts| facts.types.contains_key(name.as_str())).peekable();
        let is_listed = having.peek().is_some() && having.all(is_enum);
        refuse(name, &[("codes", is_listed && !error.codes.is_empty())], "on an enum, which lists them", errors);
    }
    for (_, name, entry) in shapes::entries(topics) {
        let declared = shared.declarations.get(name.as_str()).unwrap_or(&entry);
        let (Declaration::Enum(it) | Declaration::Flags(it)) = entry else { continue };
        let (Declaration::Enum(shape) | Declaration::Flags(shape)) = declared else { continue };
        let is_sought =
            |member: &str| it.c.get(member).is_none() && it.lacks.iter().all(|lacked| lacked.value != member);
        let is_needless = it.prefix.is_some() && !shape.variants.keys().chain(shape.optional.keys()).any(is_sought);
        refuse(name, &[("prefix", is_needless)], "while every member is under `c` or `lacks`", errors);
    }
}

fn anywhere(topics: &Topics, errors: &mut Diagnostics) {
    once(topics.all(|topic| &topic.handles).map(|(_, name, _)| name), errors);
    let patterns = topics.all(|topic| &topic.functions).filter(|(_, name, it)| name.contains('*') && !it.is_builtin);
    once(patterns.map(|(_, name, _)| name), errors);
    for (_, name, it) in topics.all(|topic| &topic.handles).filter(|(_, _, it)| it.core) {
        let keys = [
            ("threads", it.threads.is_some()),
            ("by_value", it.by_value),
            ("lent", it.lent),
            ("state", it.state.is_some()),
        ];
        refuse(name, &keys, "beside `core`", errors);
    }
    for (_, name, it) in topics.all(|topic| &topic.hooks) {
        refuse(name, &[("core", it.core && it.forward)], "beside `forward`", errors);
    }
    for (_, name, it) in topics.all(|topic| &topic.structs).filter(|(_, _, it)| it.private) {
        refuse(name, &[("input", it.input)], "beside `private`, which lets it be an argument", errors);
    }
    for (_, name, entry) in shapes::entries(topics) {
        let (Declaration::Enum(it) | Declaration::Flags(it)) = entry else { continue };
        refuse(
            name,
            &[("doc", it.core && it.doc.is_some()), ("private", it.core && it.private)],
            "beside `core`",
            errors,
        );
        for (member, _) in it.endings.iter().filter(|(member, _)| it.c.get(member).is_some()) {
            errors.push(member.error(format!("the ending of `{member}` would have no effect while `c` names it")));
        }
        let named = it.lacks.iter().filter(|member| it.c.get(member).is_some());
        named.for_each(|member| refuse(member, &[("lacks", true)], "while `c` names its constant", errors));
    }
    let arguments = topics.all(|topic| &topic.arguments).map(|(_, _, it)| &it.gives);
    for (_, ty) in
        arguments.chain(topics.all(|topic| &topic.hooks).map(|(_, _, it)| &it.gives)).flat_map(|it| it.iter())
    {
        if ty.optional {
            errors.push(ty.error("what is given cannot be optional"));
        }
    }
}

/// Reports each name that comes again, since only its first entry would count.
pub fn once<'a>(names: impl Iterator<Item = &'a Text>, errors: &mut Diagnostics) {
    let mut seen = HashMap::new();
    for name in names {
        if let Some(other) = seen.insert(name.as_str(), &name.place) {
            errors.push(name.error(format!("`{name}` has two entries")).help(format!("the other is at {other}")));
        }
    }
}

/// The keys that give a core handle a method, and whether each is set.
fn core_methods(entry: &HandleSpec) -> [(&'static str, bool); 2] {
    [("close", entry.close.is_some()), ("as_raw", entry.as_raw.is_some())]
}

/// The keys that tie a type to C, and whether each is set.
fn c_side(entry: Declaration<'_>) -> [(&'static str, bool); 3] {
    match entry {
        Declaration::Enum(it) | Declaration::Flags(it) => {
            [("prefix", it.prefix.is_some()), ("c", !it.c.0.is_empty()), ("lacks", !it.lacks.is_empty())]
        }
        Declaration::Struct(it) => {
            [("c", !it.c.0.is_empty()), ("fixed", !it.fixed.0.is_empty()), ("skip", !it.skip.is_empty())]
        }
    }
}

fn function(name: &Text, entry: &FunctionSpec, errors: &mut Diagnostics) {
    let WrapperSpec { on, through, args, private, params, returns, doc, safety, shared_doc, .. } = &entry.wrapper;
    let wrapper = [("name", entry.name.is_some()), ("each", !entry.each.0.is_empty()), ("params", params.is_some())];
    let own = [("doc", doc.is_some() || shared_doc.is_some()), ("private", *private)];
    let inherited = [
        ("on", on.is_some()),
        ("through", through.is_some()),
        ("args", args.is_some()),
        ("returns", returns.is_some()),
        ("safety", safety.is_some()),
    ];
    if entry.raw.is_some() {
        let calls = !entry.calls.0.is_empty();
        let served = [("manual", entry.manual.is_some()), ("covered", entry.covered.is_some()), ("call", calls)];
        let served = if name.contains('*') { &served[..] } else { &[] };
        refuse(name, &[&wrapper[..], &own, &inherited, served].concat(), "beside `raw`", errors);
    } else if (entry.manual.is_some() || entry.covered.is_some()) && wrapper.iter().all(|(_, is_set)| !is_set) {
        refuse(name, &[&own[..], &inherited].concat(), "without `params` or a `name`, which make a wrapper", errors);
    } else if entry.name.is_none() && !entry.each.0.is_empty() {
        refuse(name, &own, "without a `name`; each wrapper under `each` has its own", errors);
    }
}
