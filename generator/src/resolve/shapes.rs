//! The Rust side of enums, flags and structs, from the entries that declare them.

use std::collections::BTreeMap;

use quote::format_ident;
use syn::parse_quote;

use super::naming::{self, Names};
use super::plan::{ConstantTable, FieldPlan, Member, Shape, TypePlan};
use crate::diagnostic::Diagnostics;
use crate::spec::{BaseType, EnumSpec, StructSpec, Text, Topics};

/// The most flags in one type: each takes a bit of a `u64`.
const MAX_FLAGS: usize = 64;

/// The entry that declares a type.
#[derive(Clone, Copy)]
pub enum Declaration<'a> {
    /// An `[enum]`.
    Enum(&'a EnumSpec),
    /// A `[flags]`.
    Flags(&'a EnumSpec),
    /// A `[struct]`.
    Struct(&'a StructSpec),
}

impl Declaration<'_> {
    /// Whether only hand-written code uses the type.
    pub fn is_private(self) -> bool {
        match self {
            Self::Enum(entry) | Self::Flags(entry) => entry.private,
            Self::Struct(entry) => entry.private,
        }
    }

    /// Whether it is the ownership core's, and the entry only ties it to C.
    pub fn is_core(self) -> bool {
        matches!(self, Self::Enum(entry) | Self::Flags(entry) if entry.core)
    }

    /// Whether users see documentation that the entry gives.
    fn needs_doc(self) -> bool {
        !self.is_private() && !self.is_core()
    }
}

/// Declarations by Rust name.
pub type Declarations<'a> = BTreeMap<&'a str, Declaration<'a>>;

/// All the type entries of a folder, each with its topic and its Rust name.
pub fn entries(topics: &Topics) -> impl Iterator<Item = (&str, &Text, Declaration<'_>)> {
    let enums = topics.all(|topic| &topic.enums).map(|(topic, name, it)| (topic, name, Declaration::Enum(it)));
    let flags = topics.all(|topic| &topic.flags).map(|(topic, name, it)| (topic, name, Declaration::Flags(it)));
    let structs = topics.all(|topic| &topic.structs).map(|(topic, name, it)| (topic, name, Declaration::Struct(it)));
    enums.chain(flags).chain(structs)
}

/// Plans the types that `topics` declare, and adds them to `known`. An entry for a known type only binds it to C.
pub fn declare<'a>(
    topics: &'a Topics,
    known: &mut Declarations<'a>,
    names: &mut Names,
    errors: &mut Diagnostics,
) -> Vec<TypePlan> {
    let (bound, own): (Vec<_>, Vec<_>) = entries(topics).partition(|(_, name, _)| known.contains_key(name.as_str()));
    super::idle::once(bound.iter().map(|(_, name, _)| *name), errors);
    for (_, name, entry) in bound {
        let redeclares = match entry {
            Declaration::Enum(it) | Declaration::Flags(it) => !(it.variants.0.is_empty() && it.optional.0.is_empty()),
            Declaration::Struct(it) => !it.fields.0.is_empty(),
        };
        if redeclares || std::mem::discriminant(&entry) != std::mem::discriminant(&known[name.as_str()]) {
            errors.push(name.error(format!("`{name}` has its shape from common/; give only its C names here")));
        }
    }
    known.extend(own.iter().map(|(_, name, entry)| (name.as_str(), *entry)));
    let plan = |(topic, name, entry): (&str, &Text, Declaration<'_>)| {
        if !entry.is_core() {
            names.claim_in(Some(topic), name, &name.place, errors);
        }
        let (doc, shape) = match entry {
            Declaration::Enum(it) => (&it.doc, Shape::Enum(members(it, errors))),
            Declaration::Flags(it) => (&it.doc, Shape::Flags(members(it, errors))),
            Declaration::Struct(it) => {
                (&it.doc, Shape::Struct { fields: fields(name, it, known, errors), input: it.input })
            }
        };
        match &shape {
            Shape::Enum(members) | Shape::Flags(members) if members.is_empty() => {
                errors.push(
                    name.error(format!("`{name}` has no `variants`"))
                        .suggest(name, known.keys().filter(|it| **it != name.value)),
                );
            }
            Shape::Flags(members) if members.len() > MAX_FLAGS => {
                errors.push(name.error(format!("`{name}` has more than {MAX_FLAGS} flags")));
            }
            _ => {}
        }
        let doc = doc.as_ref().map(|doc| doc.value.clone()).or((!entry.needs_doc()).then(String::new));
        let doc = errors.keep(doc.ok_or_else(|| name.error(format!("`{name}` needs a `doc`"))))?;
        let (name, topic) = (errors.keep(naming::identifier(name))?, topic.to_owned());
        Some(TypePlan { name, topic, public: !entry.is_private(), is_core: entry.is_core(), doc, shape })
    };
    own.into_iter().filter_map(plan).collect()
}

fn members(entry: &EnumSpec, errors: &mut Diagnostics) -> Vec<Member> {
    let mut names = Names::default();
    let member = |(name, doc): &(Text, Text)| {
        names.claim(name, &name.place, errors);
        errors.keep(naming::identifier(name));
        if name.place.is(&doc.place) && Declaration::Enum(entry).needs_doc() {
            errors.push(name.error(format!("`{name}` needs documentation")).help("write the members as a table"));
        }
        Member { name: name.value.clone(), doc: doc.value.clone(), aliases: Vec::new() }
    };
    entry.variants.iter().chain(entry.optional.iter()).map(member).collect()
}

/// The type `ty` and those of all fields in it, however deep, each once.
pub fn parts<'a>(ty: &'a BaseType, known: &Declarations<'a>) -> Vec<&'a BaseType> {
    let (mut found, mut waiting) = (Vec::new(), vec![ty]);
    while let Some(ty) = waiting.pop() {
        if found.contains(&ty) {
            continue;
        }
        found.push(ty);
        if let BaseType::Named(name) = ty
            && let Some(Declaration::Struct(shape)) = known.get(name.as_str())
        {
            waiting.extend(shape.fields.iter().map(|(_, field)| &field.ty.base));
        }
    }
    found
}

fn fields(owner: &str, entry: &StructSpec, known: &Declarations<'_>, errors: &mut Diagnostics) -> Vec<FieldPlan> {
    let mut fields = Vec::new();
    let like = entry.like.as_ref().and_then(|name| match known.get(name.as_str()) {
        Some(Declaration::Enum(members)) => Some(members),
        _ => errors.keep(Err(name.error(format!("`{name}` is no enum")).suggest(name, known.keys()))),
    });
    for (name, field) in entry.fields.iter() {
        if parts(&field.ty.base, known).contains(&&BaseType::Named(owner.to_owned())) {
            errors.push(field.ty.error(format!("`{owner}` would hold itself")));
        }
        let ty = rust_type(&field.ty.base);
        let lent_as = match &field.ty.base {
            BaseType::Text => Some(parse_quote!(str)),
            BaseType::Named(other) => match known.get(other.as_str()) {
                Some(Declaration::Struct(_)) => Some(ty.clone()),
                Some(_) => None,
                None => {
                    errors.push(field.ty.error(format!("unknown type `{other}`")).suggest(other, known.keys()));
                    None
                }
            },
            _ => None,
        };
        let mut variants = like.iter().flat_map(|it| it.variants.iter().chain(it.optional.iter()));
        let alike = || variants.find(|(variant, _)| naming::loose(variant) == naming::loose(name)).map(|(_, doc)| doc);
        let doc = field.doc.as_ref().or_else(alike).map(|doc| doc.value.clone());
        if doc.is_none() && !entry.private {
            errors.push(field.ty.error("expected `[\"type\", \"documentation\"]`"));
        }
        if let Some(name) = errors.keep(naming::identifier(name)) {
            fields.push(FieldPlan {
                name,
                doc: doc.unwrap_or_default(),
                ty,
                optional: field.ty.optional,
                has_default: matches!(field.ty.base, BaseType::Number(_) | BaseType::Bool | BaseType::Address(_)),
                lent_as,
            });
        }
    }
    fields
}

/// The Rust spelling of a type of the spec.
pub fn rust_type(ty: &BaseType) -> syn::Type {
    let named = |name: &str| {
        let name = format_ident!("{name}");
        parse_quote!(#name)
    };
    match ty {
        BaseType::Number(name) => named(name),
        BaseType::Named(name) => named(name),
        BaseType::Address(number) => named(number),
        BaseType::Bool => named("bool"),
        BaseType::Text => named("String"),
        BaseType::Duration(_) => named("Duration"),
        BaseType::Dim3 => named("Dim3"),
        BaseType::Array(element, len) => {
            let (element, len): (syn::Type, _) = (named(element), proc_macro2::Literal::u64_unsuffixed(*len));
            parse_quote!([#element; #len])
        }
    }
}

/// Lets rustdoc find the members of `types` under the names of their C constants.
pub fn add_aliases(types: &mut [TypePlan], tables: &[ConstantTable]) {
    for plan in types {
        let Some(table) = tables.iter().find(|table| table.rust == plan.name) else { continue };
        let (Shape::Enum(members) | Shape::Flags(members)) = &mut plan.shape else { continue };
        for (member, constant) in members.iter_mut().zip(&table.constants) {
            if !constant.values.is_empty() && constant.name != member.name && !member.aliases.contains(&constant.name) {
                member.aliases.push(constant.name.clone());
            }
        }
    }
}
