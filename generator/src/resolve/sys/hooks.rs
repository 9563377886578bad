//! Checks the functions that the loader calls by itself, before or apart from the release rules.

use crate::diagnostic::Diagnostic;
use crate::facts::{Definition, Facts, Primitive, Type, scalar};
use crate::merge::Api;
use crate::spec::Text;

/// As much of a type as tells whether the loader can pass it.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Simple {
    /// An integer or enum of 32 bits.
    Int,
    Char,
    Pointer(Box<Simple>),
    Other,
}

impl Simple {
    pub fn of(facts: &Facts, ty: &Type) -> Self {
        let ty = facts.canonical(ty);
        match (ty, facts.definition(ty)) {
            (Type::Primitive(Primitive::Char), _) => Self::Char,
            (Type::Primitive(integer), _) if scalar::is_signed(*integer).is_some() && scalar::width(*integer) == 4 => {
                Self::Int
            }
            (_, Some(Definition::Enum(values))) if scalar::width(values.repr) == 4 => Self::Int,
            (Type::Ptr(target) | Type::ConstPtr(target), _) => Self::of(facts, target).pointer(),
            _ => Self::Other,
        }
    }

    pub fn pointer(self) -> Self {
        Self::Pointer(Box::new(self))
    }
}

/// A function that is the same in every release that has it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Hook {
    pub symbol: String,
    pub params: Vec<Simple>,
    pub returns: Simple,
}

impl Hook {
    pub fn find(api: &Api, name: &Text) -> Result<Self, Diagnostic> {
        let mut hooks = api.releases.iter().filter_map(|facts| {
            let function = facts.functions.get(name.as_str())?;
            let params = function.signature.params.iter().map(|param| Simple::of(facts, &param.ty));
            Some(Self {
                symbol: function.symbol.clone().unwrap_or_else(|| name.value.clone()),
                params: params.chain(function.signature.variadic.then_some(Simple::Other)).collect(),
                returns: Simple::of(facts, &function.signature.returns),
            })
        });
        let unknown = || name.error(format!("no release has a function `{name}`")).suggest(name, api.functions.keys());
        let hook = hooks.next().ok_or_else(unknown)?;
        if hooks.all(|other| other == hook) {
            Ok(hook)
        } else {
            Err(name
                .error(format!("the loader cannot call `{name}`, whose symbol or signature differs between releases")))
        }
    }
}
