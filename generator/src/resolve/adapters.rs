//! Hand-written pieces that wrappers share: arguments that check and flatten themselves, and results that take a value
//! over.

use super::call::{Lowering, Slot};
use super::plan::{Adapter, ArgKind, Conversion, Direction, Finisher, How};
use super::shapes::{Declaration, rust_type};
use super::{idle, naming, written};
use crate::diagnostic::{Diagnostic, Diagnostics, Located, Result};
use crate::spec::{
    ArgumentSpec, BaseType, Entries, HookSpec, Manual, OperandSpec, ResultSpec, Role, RoleKind, Takes, Text, Topics,
    TypeExpr,
};

/// The `[argument]`, `[operand]`, `[result]` and `[hook]` entries that a library can use.
#[derive(Clone, Default)]
pub struct Adapters<'a> {
    arguments: Vec<(&'a Text, &'a ArgumentSpec)>,
    operands: Vec<(&'a Text, &'a OperandSpec)>,
    results: Vec<(&'a Text, &'a ResultSpec)>,
    hooks: Vec<(&'a Text, &'a HookSpec)>,
    /// The hand-written files, whose functions can be such pieces without an entry.
    pub files: Vec<&'a Manual>,
}

/// A value that a hook or an argument hands to the call.
pub struct Given {
    /// How `from(..)` names it.
    pub key: String,
    /// The local that holds it, or the expression that gives it.
    pub local: String,
    /// Its type.
    pub ty: BaseType,
}

impl<'a> Adapters<'a> {
    /// These, and those of `topics`.
    pub fn with(mut self, topics: &'a Topics, errors: &mut Diagnostics) -> Self {
        self.arguments.extend(topics.all(|topic| &topic.arguments).map(|(_, name, entry)| (name, entry)));
        self.operands.extend(topics.all(|topic| &topic.operands).map(|(_, name, entry)| (name, entry)));
        self.results.extend(topics.all(|topic| &topic.results).map(|(_, name, entry)| (name, entry)));
        self.hooks.extend(topics.all(|topic| &topic.hooks).map(|(_, name, entry)| (name, entry)));
        idle::once(self.arguments.iter().map(|it| it.0).chain(self.operands.iter().map(|it| it.0)), errors);
        idle::once(self.results.iter().map(|(name, _)| *name), errors);
        idle::once(self.hooks.iter().map(|(name, _)| *name), errors);
        self
    }

    /// The entry of the hook at `path`. A hand-written one may have none.
    pub fn hook(&self, path: &Text) -> Result<Option<&'a HookSpec>, Diagnostic> {
        match find(&self.hooks, "hook", path) {
            Err(_) if written::find(&self.files, path).is_some() => Ok(None),
            Err(error) => {
                let methods = self.files.iter().flat_map(|file| &file.functions).map(|it| it.path.as_str());
                Err(error.suggest(path, methods.chain(self.hooks.iter().map(|it| it.0.as_str()))))
            }
            found => found.map(Some),
        }
    }

    /// The operand that `kind` names, with or without parameters.
    pub fn operand(&self, kind: &str) -> Option<&'a OperandSpec> {
        self.operands.iter().find(|(name, _)| kind.split('(').next() == Some(name)).map(|(_, entry)| *entry)
    }
}

fn find<'a, T>(entries: &[(&'a Text, &'a T)], kind: &str, name: &Text) -> Result<&'a T, Diagnostic> {
    let unknown =
        || name.error(format!("unknown {kind} `{name}`")).suggest(name, entries.iter().map(|it| it.0.as_str()));
    entries.iter().find(|(other, _)| other.value == name.value).map(|(_, entry)| *entry).ok_or_else(unknown)
}

/// Whether what is given has the parameter's own C type, which only Rust's compiler checks.
pub fn is_raw(ty: &BaseType) -> bool {
    matches!(ty, BaseType::Named(name) if name == "Raw")
}

/// Reads a piece of Rust that the spec holds.
pub fn parse<T: syn::parse::Parse>(text: &Text, what: &str) -> Result<T, Diagnostic> {
    syn::parse_str(text).map_err(|_| text.error(format!("expected {what}")))
}

impl<'a> Lowering<'_, 'a> {
    /// Takes the Rust arguments that come before those from roles: the hook's, then the hand-written ones.
    pub fn adapt(&mut self) -> Result<()> {
        let mut errors = Diagnostics::default();
        if let Some(hook) = self.request.through {
            errors.keep(self.hook(hook));
        }
        for (name, kind) in self.request.args {
            errors.keep(match self.scope.adapters.operand(kind) {
                Some(entry) => self.operand(name, kind, entry),
                None => self.argument(name, kind),
            });
        }
        for &(key, role) in &self.request.roles {
            let RoleKind::With(name) = &role.kind else { continue };
            errors.keep(self.with(key, role, &role.with(name.clone())));
        }
        errors.finish(())
    }

    /// Takes the arguments of the role `with(name)`, and makes its value that of the parameter `key`.
    fn with(&mut self, key: &str, role: &Role, name: &Text) -> Result<(), Diagnostic> {
        let (local, ty) = if name.contains("::") {
            let (signature, ty) = written::argument(written::function(&self.scope.adapters.files, name)?, name)?;
            if role.named.is_some() || !self.has_receiver() {
                return Err(name.error(format!("`{name}` names its own arguments, and needs a `self` to check them")));
            }
            let new = Vec::from_iter(signature.generics.into_iter().filter(|it| !self.lowered.generics.contains(it)));
            self.lowered.generics.extend(new);
            let mut also = Vec::from_iter(signature.args.into_iter().map(|(name, ty)| self.push_input(name, ty)));
            let (function, arg) = (parse(name, "the path of a function")?, also.remove(0));
            let local = format!("{arg}_value");
            let given = vec![local.clone()];
            self.lowered.adapters.push(Adapter { function, takes: Takes::Device, arg, also, given, is_tuple: false });
            (local, self.number_or_address(key, ty))
        } else {
            let first = self.given.len();
            self.argument(&name.with(role.named.clone().unwrap_or_else(|| self.local_name(key))), name)?;
            let given = self.given.get(first).ok_or_else(|| name.error(format!("`{name}` gives nothing")))?;
            (given.local.clone(), given.ty.clone())
        };
        self.given.push(Given { key: format!("with {key}"), local, ty });
        Ok(())
    }

    /// The roles `from(..)`, `given` and `with(..)`.
    pub fn given(&mut self, slot: &Slot<'_, 'a>, key: &str) -> Result<()> {
        let is_known = self.given.iter().any(|given| given.key == key);
        if !is_known && matches!(slot.role.kind, RoleKind::Given(_)) {
            return Err(slot.place.error("`given` needs a hook under `through`, and one without `gives`").into());
        }
        if !is_known && !self.lowered.work.operands.is_empty() {
            return self.computed(slot, key);
        }
        let (source, rust) = match key.strip_suffix(')').and_then(|call| call.split_once('(')) {
            Some((name, values)) => (self.literal(slot, name, values)?, BaseType::Named(name.to_owned())),
            None => self.find_given(slot, key).map(|given| (given.local.clone(), given.ty.clone()))?,
        };
        let borrowed = matches!(&rust, BaseType::Named(name) if matches!(self.scope.types.get(name.as_str()), Some(Declaration::Struct(_))));
        let by_pointer = slot.ty.pointee().is_some()
            && (!matches!(rust, BaseType::Address(_)) || slot.role.member.is_some() || slot.role.pointee.is_some());
        if (!by_pointer || is_raw(&rust)) && (slot.role.member.is_some() || slot.role.pointee.is_some()) {
            return Err(slot.place.error("`as` and `at` would have no effect, since this is passed by value").into());
        }
        let kind = match by_pointer {
            _ if is_raw(&rust) => ArgKind::Value(Conversion { how: How::Same, newtype: None }),
            true => self.pointer_to(slot, &rust)?,
            false => ArgKind::Value(self.scope.conversion(&rust, slot.ty, Direction::ToC, slot.place)?),
        };
        let name = format!("c_{}", slot.name.trim_matches('_'));
        self.set(slot.index, slot.place, &name, ArgKind::Given { source, borrowed, kind: Box::new(kind) })
    }

    fn find_given(&self, slot: &Slot<'_, 'a>, key: &str) -> Result<&Given, Diagnostic> {
        let keys = || self.given.iter().map(|given| &given.key).filter(|key| !key.contains(' '));
        let unknown = || slot.place.error(format!("nothing gives `{key}`")).suggest(key, keys());
        self.given.iter().find(|given| given.key == key).ok_or_else(unknown)
    }

    /// Whether the wrapper is a method, or will be once all parameters have their roles.
    fn has_receiver(&self) -> bool {
        self.lowered.receiver.is_some() || self.request.roles.iter().any(|(_, role)| role.is_receiver())
    }

    /// The expression for the private struct `name`, whose fields have these `values` in order.
    fn literal(&self, slot: &Slot<'_, 'a>, name: &str, values: &str) -> Result<String, Diagnostic> {
        let Some(Declaration::Struct(shape)) = self.scope.types.get(name).filter(|it| it.is_private()) else {
            return Err(slot
                .place
                .error(format!("`{name}` is no private struct"))
                .suggest(name, self.scope.types.keys()));
        };
        let values = Vec::from_iter(values.split(',').map(str::trim));
        if values.len() != shape.fields.0.len() {
            let fields = Vec::from_iter(shape.fields.keys()).join("`, `");
            return Err(slot.place.error(format!("`{name}` takes a value for each of `{fields}`")));
        }
        let (mut text, next) = (format!("{name} {{"), super::hooks::given_key(slot.key));
        for ((field, spec), value) in shape.fields.iter().zip(values) {
            let is_variant = |ty: &str| matches!(self.scope.types.get(ty), Some(Declaration::Enum(it)) if it.variants.keys().chain(it.optional.keys()).any(|it| it == value));
            let own = super::spell(&rust_type(&spec.ty.base));
            text += &match &spec.ty.base {
                BaseType::Named(ty) if is_variant(ty) => format!("{field}: {ty}::{value},"),
                _ if value == "self" && self.has_receiver() => format!("{field}: self.0.raw() as {own},"),
                _ if value == "self.device" && self.has_receiver() => {
                    format!("{field}: convert::home(self.0.home())?.raw() as {own},")
                }
                _ => match self.find_given(slot, if value == "given" { &next } else { value })? {
                    Given { local, ty: BaseType::Address(_), .. } => format!("{field}: {local} as {own},"),
                    Given { local, .. } => format!("{field}: {local},"),
                },
            };
        }
        Ok(text + "}")
    }

    /// `into(..)`: has the function of a result type take the last output over, with any further `words`.
    pub fn convert(&mut self, slot: &Slot<'_, 'a>, words: &[String]) -> Result<()> {
        let mut words = words.iter().map(|word| Located { value: word.clone(), place: slot.place.clone() });
        let Some(name) = words.next() else { return Ok(()) };
        let is_adopted = self.scope.handles.named(&name).is_some_and(|handle| handle.owned.is_none());
        let from_raw = name.with(format!("gpubind_support::{name}::from_raw"));
        let (function, (takes, rust), cases) = if is_adopted {
            (&from_raw, (Takes::Device, parse(&name, "a handle")?), None)
        } else if name.contains("::") {
            (&name, written::result(written::function(&self.scope.adapters.files, &name)?, &name)?, None)
        } else {
            let entry = find(&self.scope.adapters.results, "result type", &name)?;
            (&entry.with, (entry.takes, parse(&entry.ty, "a Rust type")?), entry.cases.as_ref())
        };
        if takes != Takes::Nothing && !self.has_receiver() {
            return Err(name.error(format!("a `{name}` needs a `self`, which its function takes")).into());
        }
        let arg = |word: Text| {
            let is_argument = self.lowered.inputs.iter().any(|(name, _)| word.split('.').next() == Some(name));
            let text = match cases {
                _ if word.contains("::") => return parse::<syn::Path>(&word, "a variant").and(parse(&word, "a name")),
                _ if is_argument || word.value == "self" && self.has_receiver() => word.value.clone(),
                Some(cases) if word.starts_with(char::is_uppercase) => format!("{cases}::{word}"),
                _ => return Err(word.error(format!("`{word}` is neither an argument before this one, nor a case"))),
            };
            word.split('.')
                .filter(|step| *step != "self")
                .try_for_each(|step| naming::identifier(&word.with(step.to_owned())).map(drop))?;
            parse(&word.with(text), "a name")
        };
        let args = words.map(arg).collect::<Result<_, _>>()?;
        let (function, handle) = (parse(function, "the path of a function")?, is_adopted.then(|| name.value.clone()));
        let into = Finisher { function, takes, args, handle };
        if let Some((output, ty)) = self.lowered.call.outputs.last_mut().zip(self.lowered.outputs.last_mut()) {
            (output.into, *ty) = (Some(into), rust);
        }
        Ok(())
    }

    fn argument(&mut self, name: &Text, kind: &Text) -> Result<(), Diagnostic> {
        let operands = self.scope.adapters.operands.iter().map(|(name, _)| name.as_str());
        let entry = find(&self.scope.adapters.arguments, "argument type", kind)
            .map_err(|error| error.suggest(kind.split('(').next().unwrap_or(kind), operands))?;
        if !self.has_receiver() && entry.takes != Takes::Nothing {
            return Err(name.error("such an argument needs a `self`, which it is checked against"));
        }
        self.add_generics(entry.generics.as_ref())?;
        let arg = self.push_input(naming::identifier(name)?, parse(&entry.ty, "a Rust type")?);
        let given = self.give(&entry.gives, &format!("{name}."), &arg)?;
        let mut also = Vec::new();
        for (name, ty) in entry.also.iter() {
            also.push(self.push_input(naming::identifier(name)?, parse(ty, "a Rust type")?));
        }
        let function = parse(&entry.with, "the path of a function")?;
        self.lowered.adapters.push(Adapter { function, takes: entry.takes, arg, also, given, is_tuple: true });
        Ok(())
    }

    /// Gives the wrapper those of these generic parameters that it does not have yet.
    pub fn add_generics(&mut self, generics: Option<&Text>) -> Result<(), Diagnostic> {
        let Some(generics) = generics else { return Ok(()) };
        let generics: syn::Generics = parse(&generics.with(format!("<{generics}>")), "generic parameters")?;
        let new: Vec<_> = generics.params.into_iter().filter(|it| !self.lowered.generics.contains(it)).collect();
        self.lowered.generics.extend(new);
        Ok(())
    }

    /// Adds a Rust argument that comes before those from roles, and gives its name.
    pub fn push_input(&mut self, name: String, ty: syn::Type) -> String {
        let name = self.names.get(self.lowered.inputs.len()).cloned().unwrap_or(name);
        self.lowered.inputs.push((name.clone(), ty));
        name
    }

    /// Makes `gives` known to `from(..)`, and names their locals.
    pub fn give(
        &mut self,
        gives: &Entries<Located<TypeExpr>>,
        key: &str,
        local: &str,
    ) -> Result<Vec<String>, Diagnostic> {
        let give = |(name, ty): &(Text, Located<TypeExpr>)| {
            let local = format!("{local}_{}", naming::identifier(name)?);
            self.given.push(Given { key: format!("{key}{name}"), local: local.clone(), ty: ty.base.clone() });
            Ok(local)
        };
        gives.iter().map(give).collect()
    }
}
