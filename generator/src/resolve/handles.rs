//! Handles: their Rust names, who owns them, and which threads may use them.

use super::adapters::parse;
use std::collections::HashMap;

use super::ctype::CType;
use super::gaps::Cause;
use super::naming::{self, Names};
use super::needs::Needs;
use super::plan::{Destroy, HandlePlan, Ownership};
use super::portable::Shared;
use super::review::Part;
use super::sys::SysPlan;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::facts::Type;
use crate::merge::{Api, Variant};
use crate::spec::{HandleSpec, LibrarySpec, Text, Threads, Topics};

/// The handles of one module.
#[derive(Default)]
pub struct Handles {
    /// The Rust types.
    pub plans: Vec<HandlePlan>,
    /// The C types behind them.
    pub bindings: Vec<Binding>,
    by_rust_name: HashMap<String, usize>,
    by_c_name: HashMap<String, usize>,
}

/// A C type and the Rust handle that it belongs to.
pub struct Binding {
    /// The C type.
    pub c_name: String,
    /// The Rust type.
    pub rust: String,
    /// Whether the C type is the context of the core's device.
    pub context: bool,
    /// The source name of the function that ends its life.
    pub destroy: Option<Text>,
    /// The ABIs of that function which take the handle.
    pub destroyers: Vec<Part>,
}

impl Handles {
    /// The handles that `common/` declares.
    pub fn common(topics: &Topics, errors: &mut Diagnostics) -> Vec<(Text, HandlePlan)> {
        let plan = |(_, name, entry): (_, &Text, &HandleSpec)| {
            if entry.name.is_some() || entry.destroy.is_some() || entry.context {
                errors.push(name.error("`name`, `destroy` and `context` belong to a library's handle"));
            }
            if entry.by_value || entry.lent || entry.state.is_some() {
                errors.push(name.error("a common handle cannot have `by_value`, `lent` or `state`"));
            }
            Some((name.clone(), errors.keep(declare(name, entry))?))
        };
        topics.all(|topic| &topic.handles).filter(|(.., entry)| !entry.apart).filter_map(plan).collect()
    }

    /// The C types that `common/` lists for its handles, each with the entry that a library would have for it.
    pub fn c_types(topics: &Topics) -> Vec<(Text, HandleSpec)> {
        let shared = topics.all(|topic| &topic.handles).filter(|(.., entry)| !entry.apart);
        let binding = |name: &Text| HandleSpec { name: Some(name.clone()), ..HandleSpec::default() };
        shared.flat_map(|(_, name, entry)| entry.c.iter().map(move |c_name| (c_name.clone(), binding(name)))).collect()
    }

    /// The handles of a library: `common`'s, bound to C types, and its own.
    pub fn of_library(
        spec: &LibrarySpec,
        Shared { handles: common, c_types, forwards, .. }: &Shared<'_>,
        (api, sys): (&Api, &SysPlan),
        names: &mut Names,
        needs: &mut Needs<'_>,
        errors: &mut Diagnostics,
    ) -> Self {
        let mut handles = Self::default();
        for (name, plan) in common {
            names.claim(name, &name.place, errors);
            if plan.as_raw.is_some() {
                names.claim(&format!("{name}::as_raw"), &name.place, errors);
            }
            handles.plans.push(plan.clone());
        }
        let own = || spec.topics.all(|topic| &topic.handles).map(|(_, c_name, entry)| (c_name, entry));
        let is_taken = |c_name: &Text| {
            spec.settings.prefix.is_some()
                && api.types.contains_key(c_name.as_str())
                && own().all(|(other, _)| other.value != c_name.value)
        };
        let taken = c_types.iter().filter(|(c_name, _)| is_taken(c_name)).map(|(c_name, entry)| (c_name, entry));
        for (c_name, entry) in taken.chain(own()) {
            let name = entry.name.clone().unwrap_or_else(|| c_name.with(naming::handle(&spec.settings.naming, c_name)));
            let index = common.iter().position(|(other, _)| other.value == name.value).or_else(|| {
                names.claim_in(None, &name, &name.place, errors);
                handles.plans.push(errors.keep(declare(&name, entry))?);
                Some(handles.plans.len() - 1)
            });
            let Some(plan) = index.map(|index| &mut handles.plans[index]) else { continue };
            let destroyers = errors.keep(bind(plan, c_name, entry, api, sys)).unwrap_or_default();
            if let Some(destroy) = entry.destroy.as_ref().filter(|_| !destroyers.is_empty()) {
                let served = destroyers.iter().flat_map(|it| sys.function(destroy, it.variant).slot.span.iter());
                let lacking = api.types[c_name.as_str()].span() - served.collect();
                needs.item(&[destroy], &destroy.place, lacking, Cause::Missing);
            }
            if plan.owned.is_some() {
                for method in ["as_raw", "close"] {
                    names.claim(&format!("{name}::{method}"), &name.place, errors);
                }
            }
            let (context, destroy) = (entry.context, entry.destroy.clone());
            handles.bindings.push(Binding {
                c_name: c_name.value.clone(),
                rust: name.value,
                context,
                destroy,
                destroyers,
            });
        }
        for (name, plan) in common.iter().filter(|(name, _)| !handles.bindings.iter().any(|it| it.rust == name.value)) {
            let is_passed = forwards.iter().any(|(_, forward)| super::forwards::has_c_type(forward, name));
            if plan.owned.is_some() || plan.as_raw.is_some() || is_passed {
                errors.push(name.error(format!("`{}` binds no C type to the common handle `{name}`", spec.name)));
            }
        }
        handles.by_rust_name = handles.plans.iter().enumerate().rev().map(|(at, it)| (it.name.clone(), at)).collect();
        handles.by_c_name = handles.bindings.iter().enumerate().rev().map(|(at, it)| (it.c_name.clone(), at)).collect();
        handles
    }

    /// The Rust type `name`.
    pub fn named(&self, name: &str) -> Option<&HandlePlan> {
        self.by_rust_name.get(name).map(|index| &self.plans[*index])
    }

    /// The binding of `ty`, or of a typedef on its way.
    pub fn binding(&self, ty: CType<'_>) -> Option<&Binding> {
        ty.names().find_map(|name| self.by_c_name.get(name)).map(|index| &self.bindings[*index])
    }
}

fn declare(name: &Text, entry: &HandleSpec) -> Result<HandlePlan, Diagnostic> {
    let doc = entry.doc.as_ref().ok_or_else(|| name.error(format!("`{name}` needs a `doc`")))?;
    let threads = entry.threads.unwrap_or(Threads::Local);
    if entry.clone && threads == Threads::Send && !entry.core {
        return Err(name.error("clones of a handle with `threads = \"send\"` could be used at once"));
    }
    let (by_value, lent) = (entry.by_value, entry.lent);
    let state = entry.state.as_ref().map(|state| parse(state, "a Rust type")).transpose()?;
    Ok(HandlePlan {
        name: naming::identifier(name)?,
        doc: doc.value.clone(),
        aliases: Vec::new(),
        clone: entry.clone,
        owned: (!entry.core).then_some(Ownership { threads, c_type: None, destroy: None, by_value, lent, state }),
        core_c_type: None,
        as_raw: entry.as_raw.as_ref().map(|doc| doc.value.clone()),
    })
}

/// Gives the ABIs of the function `destroy` that take the handle.
fn bind(
    plan: &mut HandlePlan,
    c_name: &Text,
    entry: &HandleSpec,
    api: &Api,
    sys: &SysPlan,
) -> Result<Vec<Part>, Diagnostic> {
    let unknown = || c_name.error(format!("no release has a type `{c_name}`")).suggest(c_name, api.types.keys());
    let release = api.types.get(c_name.as_str()).ok_or_else(unknown)?.variants[0].shown;
    let named = Type::Named(c_name.value.clone());
    let is_word = |ty: CType<'_>| ty.pointee().is_some() || ty.is_integer();
    let own = CType { api, release, ty: &named };
    if entry.by_value && own.record().is_none() {
        return Err(c_name.error(format!("`by_value` is for a struct, and `{c_name}` is none")));
    }
    // Many libraries name only the struct, and pass pointers to it.
    let raw = if entry.by_value || is_word(own) { named.clone() } else { Type::Ptr(Box::new(named.clone())) };
    plan.aliases.push(c_name.value.clone());
    if plan.owned.is_none() && !entry.context {
        plan.core_c_type.get_or_insert_with(|| sys.rust_type(api, release, &raw));
    }
    let Some(owned) = &mut plan.owned else {
        return entry
            .destroy
            .as_ref()
            .map_or(Ok(Vec::new()), |it| Err(it.error("the ownership core destroys this handle")));
    };
    owned.c_type = Some(sys.rust_type(api, release, &raw));
    let Some(destroy) = &entry.destroy else { return Ok(Vec::new()) };
    let unknown =
        || destroy.error(format!("no release has a function `{destroy}`")).suggest(destroy, api.functions.keys());
    let abis = &api.functions.get(destroy.as_str()).ok_or_else(unknown)?.variants;
    let is_handle = |ty: CType<'_>| match entry.by_value {
        // Handles that are one struct under several names may share the function.
        true => {
            ty.canonical() == own.canonical()
                && sys.rust_type(api, ty.release, ty.canonical()) == sys.rust_type(api, release, own.canonical())
        }
        false => handle_type(ty).names().any(|name| name == c_name.value),
    };
    let (mut parts, mut calls) = (Vec::new(), Vec::new());
    for (variant, &Variant { span, shown }) in abis.iter().enumerate() {
        let params = &api.releases[shown].functions[destroy.as_str()].signature.params;
        let param = params.first().filter(|_| params.len() == 1).map(|it| CType { api, release: shown, ty: &it.ty });
        match param.filter(|it| is_handle(*it) || it.pointee().is_some_and(|(target, _)| is_handle(target))) {
            Some(param) => {
                parts.push(Part { variant, span, shown });
                let taken = param.pointee().filter(|_| !is_handle(param)).map_or(param, |(target, _)| target);
                let c_type = sys.rust_type(api, shown, taken.ty);
                calls.push((span, sys.function(destroy, variant).ident.clone(), c_type, !is_handle(param)));
            }
            None if variant == 0 => {
                return Err(destroy.error(format!("`{destroy}` must take one `{c_name}`, or a pointer to one")));
            }
            None => {}
        }
    }
    owned.destroy = Some(Destroy { function: destroy.value.clone(), calls, note: Default::default() });
    Ok(parts)
}

/// The type whose name says which handle `ty` is: itself, or the struct that it points to.
pub fn handle_type(ty: CType<'_>) -> CType<'_> {
    match (ty.ty, ty.pointee()) {
        (Type::Ptr(_) | Type::ConstPtr(_), Some((target, _))) if target.pointee().is_none() && !target.is_integer() => {
            target
        }
        _ => ty,
    }
}
