//! Hooks: the methods that make a wrapper's call at the right moment, and keep what it uses.

use super::adapters::{Given, is_raw, parse};
use super::call::Lowering;
use super::plan::{ArgKind, Hook, Signature, Unwrapped};
use super::shapes::{Declaration, rust_type};
use super::written::{self, HookShape};
use super::{common, spell};
use crate::diagnostic::Diagnostic;
use crate::spec::{BaseType, Expr, HookSpec, RoleKind, Text, TypeExpr};

/// How `from(..)` would name the value that `given` takes for the parameter `key`.
pub fn given_key(key: &str) -> String {
    format!("given {key}")
}

/// Reads a method of the core that `through` declares, as `Type::method(&self, .., uses) -> Result`.
fn of_core(through: &Text) -> Result<HookShape, Diagnostic> {
    let (path, rest) = through.split_at(through.find(['<', '(']).unwrap_or_default());
    let text = format!("fn{}", rest.replacen(", uses)", ")", 1));
    let signature = common::declared(&through.with(path.to_owned()), &through.with(text))?;
    Ok(HookShape { signature, has_result: rest.contains("->"), takes_uses: rest.contains(", uses)"), passes: None })
}

impl Lowering<'_, '_> {
    /// Lets the hook under `through` make the call, and takes its arguments.
    pub fn hook(&mut self, through: &Text) -> Result<(), Diagnostic> {
        if through.contains("self,") || through.contains("self)") {
            return self.call_through(through, of_core(through)?, (true, None), None);
        }
        let split = through.strip_suffix(')').and_then(|call| call.split_once('('));
        let path = &through.with(split.map_or(through.as_str(), |(path, _)| path).to_owned());
        let entry = self.scope.adapters.hook(path)?;
        let (case, sizes) = match split.map(|(_, inside)| (inside, inside.split_once(','))) {
            Some((_, Some((case, sizes)))) => (Some(case), Expr::list(sizes, &through.place)?),
            other => (other.map(|(case, _)| case), Vec::new()),
        };
        self.lowered.work.sizes = sizes;
        let case = match (entry.and_then(|it| it.cases.as_ref()), case) {
            (Some(cases), Some(case)) => Some(format!("{cases}::{case}")),
            (Some(cases), None) => return Err(through.error(format!("name a variant of `{cases}` in parentheses"))),
            (None, Some(case)) if case.contains("::") => Some(case.to_owned()),
            (None, Some(_)) => {
                return Err(through.error(format!("`{path}` has no `cases`")).help("write the variant with its enum"));
            }
            (None, None) => None,
        };
        let case = case.map(|case| parse(&through.with(case), "a variant")).transpose()?;
        let shape = match entry {
            Some(HookSpec { signature: Some(text), forward, .. }) => HookShape {
                signature: common::declared(path, text)?,
                has_result: text.contains("->"),
                takes_uses: !forward,
                passes: None,
            },
            _ => written::hook(written::function(&self.scope.adapters.files, path)?, path, case.is_some())?,
        };
        self.call_through(path, shape, (entry.is_some_and(|it| it.core || it.forward), case), entry)
    }

    fn call_through(
        &mut self,
        path: &Text,
        HookShape { signature, has_result, takes_uses, passes }: HookShape,
        (core, case): (bool, Option<syn::Path>),
        entry: Option<&HookSpec>,
    ) -> Result<(), Diagnostic> {
        let Signature { owner, name, receiver, args, generics, output, .. } = signature;
        if let Some(on) = self.request.on.filter(|on| owner.as_ref() != Some(&on.value)) {
            return Err(on.error(format!("`on` would have no effect, since `{path}` decides whose method this is")));
        }
        self.lowered.receiver = owner.map(|owner| (owner, receiver));
        self.lowered.generics.extend(generics);
        let args = Vec::from_iter(args.into_iter().map(|(name, ty)| (self.push_input(name, ty.clone()), ty)));
        let start = self.given.len();
        match entry.map(|it| &it.gives).filter(|it| !it.0.is_empty()) {
            Some(gives) => drop(self.give(gives, "", "raw")?),
            None => self.give_in_order(passes.as_deref())?,
        }
        let typed =
            |it: &Given| (it.local.clone(), if is_raw(&it.ty) { syn::parse_quote!(_) } else { rust_type(&it.ty) });
        let given = Vec::from_iter(self.given[start..].iter().map(typed));
        if let Some(passes) = passes.filter(|passes| passes.len() != given.len()) {
            let message =
                format!("`{path}` passes {} values to the call, and this takes {}", passes.len(), given.len());
            return Err(path.error(message).help("give the role `given` to a parameter for each, in their order"));
        }
        let unwrapped = (core && !takes_uses).then(|| self.unwrapped(&args, &output, path));
        let (args, output) = (args.into_iter().map(|(name, _)| name).collect(), has_result.then_some(output));
        self.lowered.hook = Some(Hook { method: name, core, takes_uses, unwrapped, case, args, given, output });
        Ok(())
    }

    /// Makes a value for each role `given`, of the type that the role names, or that a hand-written hook `passes`.
    fn give_in_order(&mut self, passes: Option<&[syn::Type]>) -> Result<(), Diagnostic> {
        for (at, &(key, role)) in self.request.given.iter().enumerate() {
            let ty = match (&role.kind, passes.and_then(|it| it.get(at))) {
                (RoleKind::Given(Some(ty)), _) => ty.base.clone(),
                (_, Some(ty)) => self.number_or_address(key, TypeExpr::parse(&spell(ty), &role.place)?.base),
                (RoleKind::From(literal), None) if let Some(ty) = self.given_field(literal) => ty,
                (_, None) => self.number_or_address(key, BaseType::Number("usize")),
            };
            self.given.push(Given { key: given_key(key), local: format!("raw_{}", self.local_name(key)), ty });
        }
        Ok(())
    }

    /// The type of the field that is `given` in the `literal` of a struct.
    fn given_field(&self, literal: &str) -> Option<BaseType> {
        let (name, values) = literal.strip_suffix(')')?.split_once('(')?;
        let Declaration::Struct(shape) = self.scope.types.get(name)? else { return None };
        let ((_, field), _) = shape.fields.iter().zip(values.split(',')).find(|(_, value)| value.trim() == "given")?;
        Some(field.ty.base.clone())
    }

    /// Hand-written code has addresses as `usize`, so the parameter `key` tells whether a value of this type is one.
    pub fn number_or_address(&self, key: &str, ty: BaseType) -> BaseType {
        let is_address = self.position(key).is_some_and(|index| self.scope.holds_pointer(self.param_type(index)));
        if is_address && ty == BaseType::Number("usize") { BaseType::Address("usize") } else { ty }
    }

    /// Finds the core's handles among a hook's `args` and in its `output`, and lets `from(..)` name those arguments.
    fn unwrapped(&mut self, args: &[(String, syn::Type)], output: &syn::Type, hook: &Text) -> Unwrapped {
        let is_core = |name: &str| self.scope.handles.named(name).is_some_and(|it| it.owned.is_none());
        let mut handles = Vec::new();
        for (name, ty) in args.iter().map(|(name, ty)| (name, spell(ty))) {
            if ty.strip_prefix('&').is_some_and(is_core) {
                handles.push(name.clone());
                let (local, ty) = (format!("{name}.0.raw()"), BaseType::Address("usize"));
                self.given.push(Given { key: name.clone(), local, ty });
            } else if let Ok(TypeExpr { base: ty @ BaseType::Number(_), .. }) = TypeExpr::parse(&ty, &hook.place) {
                self.given.push(Given { key: name.clone(), local: name.clone(), ty });
            }
        }
        Unwrapped { args: handles, result: Some(spell(output)).filter(|name| is_core(name)) }
    }

    /// Refuses the uses that a hook which takes none would leave unordered.
    pub fn check_uses(&self) -> Result<(), Diagnostic> {
        let (Some(through), Some(hook)) = (self.request.through, &self.lowered.hook) else { return Ok(()) };
        let has_handle =
            self.args.iter().flatten().any(|it| matches!(it.kind, ArgKind::Handle { .. }) && it.name != "self");
        let has_memory = !self.request.args.is_empty() || !self.lowered.work.memory.is_empty();
        if !hook.takes_uses && (has_handle || has_memory || !self.lowered.adapters.is_empty()) {
            let message = format!("`{}` takes no uses, so it cannot order this call's memory and handles", hook.method);
            return Err(through.error(message));
        }
        Ok(())
    }
}
