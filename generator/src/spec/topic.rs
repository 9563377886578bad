//! A topic file: the review of some functions, and the Rust types that they use.

use std::sync::Arc;

use super::adapter::{ArgumentSpec, HookSpec, OperandSpec, ResultSpec};
use super::method::{ForwardSpec, MethodSpec};
use super::quirk::QuirkSpec;
use super::reader::{Entries, Node, Read, ReadTable, Table, Text};
use super::role::{Role, TypeExpr};
use super::sets::{self, Defaults, Roles};
use crate::diagnostic::Located;

/// The contents of one TOML file of a library or of `common/`.
#[derive(Clone, Debug, Default)]
pub struct Topic {
    /// Handles: by C type in a library, by Rust name in `common/`.
    pub handles: Entries<HandleSpec>,
    /// Enums, by Rust name.
    pub enums: Entries<EnumSpec>,
    /// Sets of flags, by Rust name.
    pub flags: Entries<EnumSpec>,
    /// Structs, by Rust name.
    pub structs: Entries<StructSpec>,
    /// Hand-written argument types, by name.
    pub arguments: Entries<ArgumentSpec>,
    /// Hand-written argument types with fields, by name.
    pub operands: Entries<OperandSpec>,
    /// Hand-written result types, by name.
    pub results: Entries<ResultSpec>,
    /// Hooks, by `Type::method`.
    pub hooks: Entries<HookSpec>,
    /// Reviews, by the C function's source name or by a pattern. In `common/`, by that name without its prefix.
    pub functions: Entries<FunctionSpec>,
    /// The methods that every backend has, by `Type::method`. Only in `common/`.
    pub methods: Entries<MethodSpec>,
    /// The methods that only call the ownership core's, by `Type::method`. Only in `common/`.
    pub forwards: Entries<ForwardSpec>,
    /// The common methods that this library cannot offer, each with the reason. Only in a library.
    pub lacks: Entries<Text>,
    /// What some releases do otherwise than their manual says, by the name that hand-written code asks for.
    pub quirks: Entries<QuirkSpec>,
}

/// A C handle and the Rust type that owns it.
#[derive(Clone, Debug, Default)]
pub struct HandleSpec {
    /// The Rust name, if not the one that naming gives.
    pub name: Option<Text>,
    /// The type's documentation.
    pub doc: Option<Text>,
    /// Whether it wraps the ownership core's type of the same name.
    pub core: bool,
    /// Whether clones share the handle.
    pub clone: bool,
    /// Whether the C type is the context of the core's device, and not its number.
    pub context: bool,
    /// The function that ends its life.
    pub destroy: Option<Text>,
    /// Which threads may use it.
    pub threads: Option<Threads>,
    /// Whether the C type is a struct that is passed by value.
    pub by_value: bool,
    /// Whether the library also lends handles of this type, which must not be destroyed.
    pub lent: bool,
    /// The hand-written type of a second field.
    pub state: Option<Text>,
    /// With `core`: the documentation of its method `close`, if it has one.
    pub close: Option<Text>,
    /// With `core`: that of `as_raw`, which gives the C handle in each backend's module.
    pub as_raw: Option<Text>,
    /// In `common/`: its C types, of which each library that takes the shared reviews binds those that it has.
    pub c: Vec<Text>,
    /// In `common/`: whether each backend has a type of its own of this name, of which that of `portable` holds any.
    pub apart: bool,
}

/// Which threads may use a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    /// Only the one that made it.
    Local,
    /// Any, one at a time.
    Send,
    /// Any, at once.
    Sync,
}

/// An enum or a set of flags: its Rust shape, the C constants behind it, or both.
#[derive(Clone, Debug, Default)]
pub struct EnumSpec {
    /// The type's documentation.
    pub doc: Option<Text>,
    /// Whether only hand-written code uses it.
    pub private: bool,
    /// Whether it is the ownership core's type of that name, whose members stand in the same order.
    pub core: bool,
    /// The members that must have a constant, with their documentation.
    pub variants: Entries<Text>,
    /// The members that a backend may lack.
    pub optional: Entries<Text>,
    /// What the C names start with. The rest is the member's name, whatever the case and underscores.
    pub prefix: Option<Text>,
    /// What follows the prefix, for the members that are written with that. Of `a|b` a library needs one.
    pub endings: Entries<Text>,
    /// For a part of the members' names, what the C names may have in its place.
    pub words: Entries<Text>,
    /// The constants of the members that the prefix does not find.
    pub c: Entries<Text>,
    /// Optional members that are not offered although the prefix finds a constant.
    pub lacks: Vec<Text>,
}

/// A struct that is the same on every release: its Rust shape, the C fields behind it, or both.
#[derive(Clone, Debug, Default)]
pub struct StructSpec {
    /// The type's documentation.
    pub doc: Option<Text>,
    /// Whether only hand-written code uses it.
    pub private: bool,
    /// Whether users build it.
    pub input: bool,
    /// The fields.
    pub fields: Entries<FieldSpec>,
    /// The C paths, such as `uuid.bytes` or `type|memoryType`, of fields whose name does not find them.
    pub c: Entries<Text>,
    /// The C fields that are always written with one number or constant.
    pub fixed: Entries<Text>,
    /// Patterns for the C fields that are not read, and are written as zero.
    pub skip: Vec<Text>,
    /// The enum whose variants stand for the fields of their names, and document them.
    pub like: Option<Text>,
    /// If the library fills it by asking for those variants: the several that a field has in place of one.
    pub gather: Option<Entries<Vec<Text>>>,
    /// Whether the library has it from `common/` alone, which offers it to all.
    pub is_shared: bool,
}

/// A field, written `["type", "documentation"]` or `"type"`. After the type may come `at(path)`.
#[derive(Clone, Debug)]
pub struct FieldSpec {
    /// Its Rust type.
    pub ty: Located<TypeExpr>,
    /// Its documentation.
    pub doc: Option<Text>,
    /// Its C path.
    at: Option<Text>,
}

/// The review of a C function.
#[derive(Clone, Debug)]
pub struct FunctionSpec {
    /// Its wrapper, as far as roles describe it.
    pub wrapper: WrapperSpec,
    /// The wrapper's name, if not the one that naming gives.
    pub name: Option<Text>,
    /// More wrappers by name, which differ from that one in some roles.
    pub each: Entries<WrapperSpec>,
    /// The calls that it gives the library's driver, by name. They take nothing else from the entry.
    pub calls: Entries<WrapperSpec>,
    /// The shared review from which it differs only in its keys.
    pub like: Option<Text>,
    /// The hand-written wrapper. A wrapper from roles is then private, for its use.
    pub manual: Option<Text>,
    /// The wrapper of another function that does this one's whole job.
    pub covered: Option<Text>,
    /// Why it stays in `sys`, and what to use instead.
    pub raw: Option<Text>,
    /// Whether it is from the built-in spec, below a user's.
    pub is_builtin: bool,
    /// Its key in `common/`, if it is from there, and so also has the names that other libraries give to the parameters.
    pub shared: Option<Text>,
    /// If its key lists several functions, each of which has this entry: what stands outside the braces.
    pub stem: Option<String>,
    /// The defaults of its file.
    pub defaults: Arc<Defaults>,
}

impl FunctionSpec {
    /// Its own roles, and those under `each`, `call` and `driver`.
    pub fn wrappers(&self) -> impl Iterator<Item = &WrapperSpec> {
        std::iter::once(&self.wrapper).chain(self.each.iter().chain(self.calls.iter()).map(|(_, own)| own))
    }
}

/// Whom a wrapper is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Users, or any hand-written code.
    #[default]
    General,
    /// The hand-written part of a driver, which owes what the C function asks.
    Call,
    /// The ownership core, as a method of its trait `DriverCalls`.
    Driver,
}

/// What roles say of a wrapper.
#[derive(Clone, Debug, Default)]
pub struct WrapperSpec {
    /// The handle whose method it is, where no parameter's type says so.
    pub on: Option<Text>,
    /// The hook that makes the call.
    pub through: Option<Text>,
    /// The Rust arguments of `[argument]` types, by name.
    pub args: Option<Entries<Text>>,
    /// Whether only hand-written code uses it.
    pub private: bool,
    /// The roles, in the order of the Rust arguments and results.
    pub params: Option<Entries<Located<Role>>>,
    /// What the C result means.
    pub returns: Option<Located<Returns>>,
    /// The documentation; for a common method, what to add to it.
    pub doc: Option<Text>,
    /// What the caller owes. It makes the wrapper `unsafe`.
    pub safety: Option<Text>,
    /// Whom it is for.
    pub purpose: Purpose,
    /// Whether a shared review has it.
    pub is_shared: bool,
    /// That review's documentation, to which `doc` adds.
    pub shared_doc: Option<Text>,
}

/// What a C result means.
#[derive(Clone, Debug)]
pub enum Returns {
    /// A value, described like an out-parameter.
    Value(Role),
    /// These status codes are answers, not errors.
    Answers(Entries<bool>),
}

impl ReadTable for Topic {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        let (written, defaults) = (table.or_default("fn"), table.or_default("defaults"));
        Some(Self {
            handles: table.or_default("handle"),
            enums: table.or_default("enum"),
            flags: table.or_default("flags"),
            structs: table.or_default("struct"),
            arguments: table.or_default("argument"),
            operands: table.or_default("operand"),
            results: table.or_default("result"),
            hooks: table.or_default("hook"),
            functions: sets::members(written, defaults, table),
            methods: table.or_default("method"),
            forwards: table.or_default("forward"),
            lacks: table.or_default("lacks"),
            quirks: table.or_default("quirk"),
        })
    }
}

impl ReadTable for HandleSpec {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        refuse_guess(table);
        Some(Self {
            name: table.optional("name"),
            doc: table.prose("doc"),
            core: table.or_default("core"),
            clone: table.or_default("clone"),
            context: table.or_default("context"),
            destroy: table.optional("destroy"),
            threads: table.optional("threads"),
            by_value: table.or_default("by_value"),
            lent: table.or_default("lent"),
            state: table.optional("state"),
            close: table.prose("close"),
            as_raw: table.prose("as_raw"),
            c: table.or_default("c"),
            apart: table.or_default("apart"),
        })
    }
}

impl Read for Threads {
    fn read(node: Node<'_>) -> Option<Self> {
        match node.value.as_str() {
            Some("local") => Some(Self::Local),
            Some("send") => Some(Self::Send),
            Some("sync") => Some(Self::Sync),
            _ => node.expected("\"local\", \"send\" or \"sync\""),
        }
    }
}

/// A member of an enum, written `"documentation"` or `["ENDING", "documentation"]`.
struct Member {
    ending: Option<Text>,
    doc: Text,
}

impl Read for Member {
    fn read(node: Node<'_>) -> Option<Self> {
        Some(match one_or_two(node, "`\"documentation\"` or `[\"ENDING\", \"documentation\"]`")? {
            (ending, Some(doc)) => Self { ending: Some(ending), doc },
            (doc, None) => Self { ending: None, doc },
        })
    }
}

/// The members of an enum: a table of those, or where none needs documentation an array of `"Name"` or `"Name = ENDING"`.
#[derive(Default)]
struct Members(Vec<(Text, Member)>);

impl Read for Members {
    fn read(node: Node<'_>) -> Option<Self> {
        if !node.value.is_array() {
            return Entries::read(node).map(|members| Self(members.0));
        }
        let member = |text: Text| {
            let (name, ending) = text.split_once('=').map_or((text.as_str(), None), |(name, rest)| (name, Some(rest)));
            let part = |part: &str| text.with(part.trim().to_owned());
            (part(name), Member { ending: ending.map(part), doc: part("") })
        };
        Some(Self(Vec::read(node)?.into_iter().map(member).collect()))
    }
}

/// A string, or an array of two.
fn one_or_two(node: Node<'_>, expected: &str) -> Option<(Text, Option<Text>)> {
    match node.value.as_array() {
        None if node.value.is_str() => Some((Text::read(node)?, None)),
        Some(items) if items.len() == 2 => <[Text; 2]>::try_from(Vec::read(node)?).ok().map(|[a, b]| (a, Some(b))),
        _ => node.expected(expected),
    }
}

impl ReadTable for EnumSpec {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        let (doc, private, mut endings) = (table.prose("doc"), table.or_default("private"), Entries::default());
        let [variants, optional] = ["variants", "optional"].map(|key| {
            let members = table.or_default::<Members>(key).0;
            endings.0.extend(members.iter().filter_map(|(name, it)| Some((name.clone(), it.ending.clone()?))));
            Entries(members.into_iter().map(|(name, it)| (name, it.doc)).collect())
        });
        Some(Self {
            doc,
            private,
            core: table.or_default("core"),
            variants,
            optional,
            endings,
            prefix: table.optional("prefix"),
            words: table.or_default("words"),
            c: table.or_default("c"),
            lacks: table.or_default("lacks"),
        })
    }
}

impl ReadTable for StructSpec {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        let mut spec = Self {
            doc: table.prose("doc"),
            private: table.or_default("private"),
            fixed: table.or_default("fixed"),
            input: table.or_default("input"),
            fields: table.or_default("fields"),
            c: table.or_default("c"),
            skip: table.or_default("skip"),
            like: table.optional("like"),
            gather: table.optional("gather"),
            is_shared: false,
        };
        for (name, path) in spec.fields.iter().filter_map(|(name, field)| Some((name, field.at.as_ref()?))) {
            if spec.c.get(name).is_some() {
                table.report(path.error(format!("`{name}` has its C field under `c` too")));
            }
            spec.c.0.push((name.clone(), path.clone()));
        }
        Some(spec)
    }
}

impl Read for FieldSpec {
    fn read(node: Node<'_>) -> Option<Self> {
        let Node { value, place, errors } = node;
        let (text, doc) = one_or_two(Node { value, place, errors }, "`[\"type\", \"documentation\"]`")?;
        let (ty, at) = match text.strip_suffix(')').and_then(|rest| rest.split_once(" at(")) {
            Some((ty, path)) => (ty, Some(text.with(path.to_owned()))),
            None => (text.as_str(), None),
        };
        Some(Self { ty: text.with(errors.keep(TypeExpr::parse(ty, &text.place))?), doc, at })
    }
}

/// Refuses an entry that still has the mark which `suggest` gave it.
fn refuse_guess(table: &mut Table<'_>) {
    if let Some(guess) = table.unlisted::<Text>("guess") {
        let help = "check it against the vendor's documentation, then remove this line";
        table.report(guess.error("this entry is a guess, not a review").help(help));
    }
}

impl ReadTable for FunctionSpec {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        refuse_guess(table);
        let mut calls = Vec::new();
        for (key, purpose) in [("call", Purpose::Call), ("driver", Purpose::Driver)] {
            let call =
                |Roles(params)| WrapperSpec { params: Some(params), private: true, purpose, ..WrapperSpec::default() };
            calls.extend(table.or_default::<Entries<_>>(key).0.into_iter().map(|(name, params)| (name, call(params))));
        }
        let mut entry = Self {
            calls: Entries(calls),
            like: table.optional("like"),
            name: table.optional("name"),
            each: sets::each(table),
            manual: table.optional("manual"),
            covered: table.optional("covered"),
            raw: table.prose("raw"),
            is_builtin: false,
            shared: None,
            stem: None,
            defaults: Arc::default(),
            wrapper: WrapperSpec::read_table(table)?,
        };
        if let Some(path) = entry.name.clone()
            && let Some((owner, name)) = path.split_once("::")
        {
            if let Some(on) = entry.wrapper.on.replace(path.with(owner.to_owned())) {
                table.report(on.error("`on` would have no effect, since the `name` says whose method this is"));
            }
            entry.name = Some(path.with(name.to_owned()));
        }
        Some(entry)
    }
}

impl ReadTable for WrapperSpec {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        Some(Self {
            on: table.optional("on"),
            through: table.optional("through"),
            args: table.optional("args"),
            private: table.or_default("private"),
            params: table.optional::<Roles>("params").map(|it| it.0),
            returns: table.optional("returns"),
            doc: table.prose("doc"),
            safety: table.prose("safety"),
            ..Self::default()
        })
    }
}

impl Read for Returns {
    fn read(node: Node<'_>) -> Option<Self> {
        if node.value.is_table() { Entries::read(node).map(Self::Answers) } else { Role::read(node).map(Self::Value) }
    }
}
