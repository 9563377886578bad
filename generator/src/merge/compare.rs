//! Whether machine code built against one release's declaration is right for another's, and if not, why.
//!
//! The relation is symmetric but not transitive: a release that lacks an enumerator agrees with two that number it
//! differently.

use std::collections::VecDeque;
use std::fmt;

use foldhash::{HashMap, HashSet};

use crate::facts::{Data, Definition, Enum, Facts, Field, Function, Primitive, Record, Signature, Type, scalar};
use crate::spec::PLAIN_STATUS;

/// What the spec says is no change.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// The enumerators that only count the others.
    pub sentinels: HashSet<String>,
    /// The types whose values the loader turns into errors, release by release.
    pub statuses: Vec<String>,
    /// The functions whose plain `int` is such a value.
    pub plain_statuses: HashSet<String>,
}

impl Rules {
    /// The status type that `function` returns, directly or through typedefs.
    pub fn status<'a>(&self, facts: &'a Facts, function: &str) -> Option<&'a str> {
        let mut ty = &facts.functions[function].signature.returns;
        loop {
            match (ty, facts.definition(ty)) {
                (Type::Primitive(Primitive::Int), _) if self.plain_statuses.contains(function) => {
                    return Some(PLAIN_STATUS);
                }
                (Type::Named(name), _) if self.statuses.contains(name) => return Some(name),
                (_, Some(Definition::Typedef(target))) => ty = target,
                _ => return None,
            }
        }
    }
}

/// The first difference found between two declarations.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The way to it, outermost first, from the item or from a named type that the item reaches.
    pub path: Vec<String>,
    /// What differs there.
    pub what: String,
}

impl Difference {
    /// Whether it lies inside another named type than the one compared.
    pub fn is_nested(&self) -> bool {
        self.path.first().is_some_and(|step| step.starts_with('`'))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.iter().try_for_each(|step| write!(f, "{step}: "))?;
        f.write_str(&self.what)
    }
}

/// `Ok` where two declarations have one ABI.
pub type Verdict = Result<(), Difference>;

fn differs(what: String) -> Verdict {
    Err(Difference { path: Vec::new(), what })
}

fn equal<T: PartialEq + fmt::Display>(what: &str, old: T, new: T) -> Verdict {
    if old == new { Ok(()) } else { differs(format!("{what} {old} became {new}")) }
}

fn within(verdict: Verdict, step: impl FnOnce() -> String) -> Verdict {
    verdict.map_err(|mut difference| {
        difference.path.insert(0, step());
        difference
    })
}

/// A type with its spelling taken off.
#[derive(Clone, Copy)]
enum Shape<'a> {
    Primitive(Primitive),
    Pointer(&'a Type),
    Array(&'a Type, u64),
    Function(&'a Signature),
    Record(Option<&'a str>, &'a Record),
    Enum(&'a str, &'a Enum),
    Opaque(&'a str),
}

impl<'a> Shape<'a> {
    fn of(facts: &'a Facts, ty: &'a Type) -> Self {
        match ty {
            Type::Named(name) => Self::named(facts, name),
            Type::Ptr(target) | Type::ConstPtr(target) => Self::Pointer(target),
            Type::Array(element, length) => Self::Array(element, *length),
            Type::Function(signature) => Self::Function(signature),
            Type::Record(record) => Self::Record(None, record),
            Type::Primitive(primitive) => Self::Primitive(*primitive),
        }
    }

    fn named(facts: &'a Facts, name: &'a str) -> Self {
        match &facts.types[name].definition {
            Definition::Record(record) => Self::Record(Some(name), record),
            Definition::Enum(values) => Self::Enum(name, values),
            Definition::Typedef(target) => Self::of(facts, target),
            Definition::Opaque {} => Self::Opaque(name),
        }
    }

    fn tag(self) -> Option<&'a str> {
        match self {
            Self::Record(name, _) => name,
            Self::Opaque(name) => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for Shape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Primitive(primitive) => write!(f, "`{primitive}`"),
            Self::Pointer(_) => f.write_str("a pointer"),
            Self::Array(_, length) => write!(f, "an array of {length}"),
            Self::Function(_) => f.write_str("a function"),
            Self::Record(None, _) => f.write_str("a record"),
            Self::Record(Some(name), _) => write!(f, "the record `{name}`"),
            Self::Enum(name, _) => write!(f, "the enum `{name}`"),
            Self::Opaque(name) => write!(f, "the opaque `{name}`"),
        }
    }
}

/// The names of a type in the old release and in the new.
type Pair<'a> = (&'a str, &'a str);

/// Compares declarations of two releases, remembering the types that agree and those that do not.
pub struct Comparison<'a> {
    old: &'a Facts,
    new: &'a Facts,
    rules: &'a Rules,
    viewer: &'a Facts,
    proven: HashSet<Pair<'a>>,
    disproven: HashMap<Pair<'a>, Difference>,
    /// Pairs met in this question. They count as equal until `pending` shows otherwise, which ends cycles.
    /// Each has the pair in which it was met.
    assumed: HashMap<Pair<'a>, Option<Pair<'a>>>,
    pending: VecDeque<(Pair<'a>, Shape<'a>, Shape<'a>)>,
    current: Option<Pair<'a>>,
}

impl<'a> Comparison<'a> {
    /// A comparison of `old` with `new`.
    pub fn new(old: &'a Facts, new: &'a Facts, rules: &'a Rules) -> Self {
        let (proven, disproven, assumed, pending) = Default::default();
        Self { old, new, rules, viewer: old, proven, disproven, assumed, pending, current: None }
    }

    /// Compares for a caller that has `viewer`'s declarations, and so cannot look into what is opaque there.
    pub fn seen_from(self, viewer: &'a Facts) -> Self {
        Self { viewer, ..self }
    }

    /// Compares two functions by their source names.
    pub fn function(&mut self, old: &str, new: &str) -> Verdict {
        let (a, b): (&Function, &Function) = (&self.old.functions[old], &self.new.functions[new]);
        equal("the symbol", a.symbol.as_deref().unwrap_or(old), b.symbol.as_deref().unwrap_or(new))?;
        let (a, b) = (&a.signature, &b.signature);
        let statuses = (self.rules.status(self.old, old), self.rules.status(self.new, new));
        let verdict = self.params(a, b).and_then(|()| match statuses {
            (None, None) => self.result(a, b),
            (a, b) => equal("the status type", a.unwrap_or("(none)"), b.unwrap_or("(none)")),
        });
        self.settle(verdict)
    }

    /// Compares two variables by their source names.
    pub fn data(&mut self, old: &str, new: &str) -> Verdict {
        let (a, b): (&Data, &Data) = (&self.old.data[old], &self.new.data[new]);
        equal("the symbol", a.symbol.as_deref().unwrap_or(old), b.symbol.as_deref().unwrap_or(new))?;
        let place = |it: &Data| it.address.map_or("its contents".to_owned(), |at| format!("the address of byte {at}"));
        equal("the value,", place(a), place(b))?;
        let verdict = self.types(&a.ty, &b.ty);
        self.settle(verdict)
    }

    /// Compares the definitions of a named type. An enum differs from an integer here, although uses of them agree.
    pub fn definition(&mut self, name: &'a str) -> Verdict {
        let verdict = match (Shape::named(self.old, name), Shape::named(self.new, name)) {
            (a @ Shape::Enum(..), b @ Shape::Primitive(_)) | (a @ Shape::Primitive(_), b @ Shape::Enum(..)) => {
                differs(format!("{a} became {b}"))
            }
            (a, b) => self.shapes(a, b),
        };
        self.settle(verdict)
    }

    /// Compares two uses of a type.
    pub fn uses(&mut self, old: &'a Type, new: &'a Type) -> Verdict {
        let verdict = self.types(old, new);
        self.settle(verdict)
    }

    /// Ends a question by checking the named types that it reached. A queue keeps long chains off the stack.
    fn settle(&mut self, mut verdict: Verdict) -> Verdict {
        while verdict.is_ok()
            && let Some((pair, a, b)) = self.pending.pop_front()
        {
            self.current = Some(pair);
            verdict = match self.disproven.get(&pair) {
                Some(difference) => Err(difference.clone()),
                None => within(self.shapes(a, b), || format!("`{}`", pair.1)),
            };
        }
        let (assumed, last) = (std::mem::take(&mut self.assumed), self.current.take());
        match &verdict {
            Ok(()) => self.proven.extend(assumed.into_keys()),
            Err(difference) => {
                let way = std::iter::successors(last, |pair| assumed[pair]);
                self.disproven.extend(way.map(|pair| (pair, difference.clone())));
            }
        }
        self.pending.clear();
        verdict
    }

    fn types(&mut self, old: &'a Type, new: &'a Type) -> Verdict {
        match (Shape::of(self.old, old), Shape::of(self.new, new)) {
            (a @ Shape::Record(Some(x), _), b @ Shape::Record(Some(y), _))
            | (a @ Shape::Enum(x, _), b @ Shape::Enum(y, _)) => {
                if !self.proven.contains(&(x, y)) && !self.assumed.contains_key(&(x, y)) {
                    self.assumed.insert((x, y), self.current);
                    self.pending.push_back(((x, y), a, b));
                }
                Ok(())
            }
            (a, b) => self.shapes(a, b),
        }
    }

    fn shapes(&mut self, old: Shape<'a>, new: Shape<'a>) -> Verdict {
        match (old, new) {
            (Shape::Primitive(a), Shape::Primitive(b)) if scalar::same(a, b) => Ok(()),
            (Shape::Enum(_, values), Shape::Primitive(integer))
            | (Shape::Primitive(integer), Shape::Enum(_, values))
                if scalar::is_signed(integer).is_some() && scalar::width(integer) == scalar::width(values.repr) =>
            {
                Ok(())
            }
            (Shape::Pointer(a), Shape::Pointer(b)) if self.is_one_handle(a, b) => Ok(()),
            (Shape::Pointer(a), Shape::Pointer(b)) => within(self.types(a, b), || "its target".to_owned()),
            (Shape::Array(a, m), Shape::Array(b, n)) if m == n => self.types(a, b),
            (Shape::Function(a), Shape::Function(b)) => self.params(a, b).and_then(|()| self.result(a, b)),
            (Shape::Record(_, a), Shape::Record(_, b)) => self.records(a, b),
            (Shape::Enum(_, a), Shape::Enum(_, b)) => self.enums(a, b),
            (Shape::Opaque(a), Shape::Opaque(b)) if self.is_respelling(a, b) => Ok(()),
            _ => differs(format!("{old} became {new}")),
        }
    }

    /// Whether pointers to these are the same handle, whose inside the caller does not see in every release.
    fn is_one_handle(&self, old: &'a Type, new: &'a Type) -> bool {
        let (Some(a), Some(b)) = (Shape::of(self.old, old).tag(), Shape::of(self.new, new).tag()) else {
            return false;
        };
        let hides = |facts: &Facts, name| {
            facts.types.contains_key(name) && matches!(Shape::named(facts, name), Shape::Opaque(_))
        };
        (hides(self.old, a) || hides(self.new, b) || hides(self.viewer, a)) && self.is_respelling(a, b)
    }

    /// Opaque types have only their tags to tell them apart: two are different if one release defines both.
    fn is_respelling(&self, old: &str, new: &str) -> bool {
        let defines = |facts: &Facts, name| {
            facts.types.get(name).is_some_and(|decl| !matches!(decl.definition, Definition::Typedef(_)))
        };
        old == new || !(defines(self.new, old) || defines(self.old, new))
    }

    fn params(&mut self, old: &'a Signature, new: &'a Signature) -> Verdict {
        equal("the number of parameters", old.params.len(), new.params.len())?;
        equal("variadic", old.variadic, new.variadic)?;
        (old.params.iter().zip(&new.params))
            .try_for_each(|(a, b)| within(self.types(&a.ty, &b.ty), || format!("parameter `{}`", b.name)))
    }

    fn result(&mut self, old: &'a Signature, new: &'a Signature) -> Verdict {
        within(self.types(&old.returns, &new.returns), || "the result".to_owned())
    }

    fn records(&mut self, old: &'a Record, new: &'a Record) -> Verdict {
        let kind = |record: &Record| if record.union { "union" } else { "struct" };
        equal("the", kind(old), kind(new))?;
        equal("the size", old.size, new.size)?;
        equal("the alignment", old.align, new.align)?;
        if old.union {
            let members: HashMap<_, _> = members(old).collect();
            return self::members(new).try_for_each(|(key, b)| members.get(&key).map_or(Ok(()), |a| self.fields(a, b)));
        }
        let places: HashMap<_, _> = old.fields.iter().filter_map(|field| Some((field.name.as_ref()?, field))).collect();
        for (name, field) in new.fields.iter().filter_map(|field| Some((field.name.as_ref()?, field))) {
            if let Some(before) = places.get(name) {
                within(same_place(before, field), || format!("field `{name}`"))?;
            }
        }
        equal("the number of fields", old.fields.len(), new.fields.len())?;
        old.fields.iter().zip(&new.fields).try_for_each(|(a, b)| self.fields(a, b))
    }

    fn fields(&mut self, old: &'a Field, new: &'a Field) -> Verdict {
        let (a, b) = (unwrapped(old, new), unwrapped(new, old));
        within(same_place(old, new).and_then(|()| self.types(a, b)), || match &new.name {
            Some(name) => format!("field `{name}`"),
            None => format!("the unnamed member at {}", new.offset),
        })
    }

    fn enums(&self, old: &Enum, new: &Enum) -> Verdict {
        equal("the size", scalar::width(old.repr), scalar::width(new.repr))?;
        if old.values.starts_with(&new.values) && !new.values.is_empty()
            || new.values.starts_with(&old.values) && !old.values.is_empty()
        {
            return Ok(());
        }
        let before: HashMap<_, _> = old.values.iter().map(|(name, value)| (name, value)).collect();
        let mut shared =
            new.values.iter().filter_map(|(name, value)| Some((name, before.get(name)?, value))).peekable();
        if shared.peek().is_none() && !old.values.iter().map(|entry| entry.1).eq(new.values.iter().map(|entry| entry.1))
        {
            return differs("the enumerators are different ones".to_owned());
        }
        (shared.filter(|(name, ..)| !self.rules.sentinels.contains(*name)))
            .try_for_each(|(name, a, b)| within(equal("the value", a.get(), b.get()), || format!("`{name}`")))
    }
}

/// The type of `field` to compare with that of `other`. Putting a field into an anonymous union only adds members.
fn unwrapped<'a>(field: &'a Field, other: &Field) -> &'a Type {
    let inner = match (&field.name, &field.ty, &other.name) {
        (None, Type::Record(record), Some(_)) if record.union => {
            record.fields.iter().find(|member| member.name == other.name && member.bits.is_none())
        }
        _ => None,
    };
    &inner.unwrap_or(field).ty
}

fn same_place(old: &Field, new: &Field) -> Verdict {
    let bits = |field: &Field| field.bits.map_or((0, 0), |bits| (bits.shift, bits.width));
    equal("the offset", old.offset, new.offset)?;
    equal("the first bit", bits(old).0, bits(new).0)?;
    equal("the bit width", bits(old).1, bits(new).1)
}

/// What tells a member of a record from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Member<'a> {
    /// Its name.
    Named(&'a str),
    /// Its position among the anonymous members.
    Anonymous(usize),
}

/// The members of a record, without the unnamed bitfields, which are only padding.
pub fn members(record: &Record) -> impl Iterator<Item = (Member<'_>, &Field)> {
    let mut anonymous = 0..;
    record.fields.iter().filter_map(move |field| match (&field.name, field.bits) {
        (Some(name), _) => Some((Member::Named(name), field)),
        (None, None) => Some((Member::Anonymous(anonymous.next()?), field)),
        (None, Some(_)) => None,
    })
}
