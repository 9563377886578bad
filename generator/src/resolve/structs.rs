//! How a struct of the spec is converted to or from one C layout, field by field and by name.

use heck::ToSnakeCase;

use super::ctype::CType;
use super::members;
use super::plan::{Conversion, Direction, FieldConversion, FieldPath, Fixed, How, StructConversion};
use super::values::Scope;
use crate::diagnostic::{Diagnostics, Place, Result};
use crate::facts::Field;
use crate::merge::Span;
use crate::spec::{StructSpec, Text, is_builtin};

impl<'a> Scope<'a> {
    /// Plans the conversion between the struct `name` and `ty` unless that is done, and gives its function's name.
    pub fn struct_conversion(
        &mut self,
        name: &str,
        shape: &StructSpec,
        ty: CType<'a>,
        direction: Direction,
        place: &Place,
    ) -> Result<String> {
        let c_type = self.sys_type(ty.with(ty.canonical()));
        let c_name = super::spell(&c_type).replace("sys::", "");
        let way = if direction == Direction::FromC { "from" } else { "to" };
        let function = format!("{}_{way}_{}", name.to_snake_case(), c_name.to_snake_case());
        if self.conversions.iter().any(|done| done.function == function) {
            return Ok(function);
        }
        if ty.names().next().is_none() || ty.record().is_none() {
            return Err(self.mismatch(ty, place).into());
        }
        if direction == Direction::ToC && !shape.input && !shape.private {
            return Err(place.error(format!("`{name}` needs `input = true` to be an argument")).into());
        }
        let unbound = || place.error(format!("`{}` has no `[struct.{name}]`", self.spec.name));
        let mut bindings = self.spec.topics.all(|topic| &topic.structs);
        let (_, key, binding) = bindings.find(|(_, key, _)| key.value == name).ok_or_else(unbound)?;

        // One conversion serves every call that has this layout.
        let layouts = ty.names().last().map(|name| &self.api.types[name].variants);
        let layout = layouts.into_iter().flatten().find(|it| it.span.contains(ty.release));
        let callers = std::mem::replace(&mut self.releases, layout.map_or(Span(0), |it| it.span));
        let mut errors = Diagnostics::default();
        let (mut fields, mut used) = (Vec::new(), Vec::new());
        for (field, spec) in shape.fields.iter() {
            let source = binding.c.get(field);
            let found = members::find(ty, source.unwrap_or(field));
            let place = source.map_or(&spec.ty.place, |source| &source.place);
            if found.is_none() && !spec.ty.optional {
                let release = self.api.releases[ty.release].release;
                let error = place.error(format!("`{c_name}` of release {release} has no field for `{name}::{field}`"));
                errors.push(error.help("name the C field under `c`, or make the type optional with `?`"));
            }
            let c = found.and_then(|found| {
                used.push(found.dotted);
                Some((found.path, errors.keep(self.conversion(&spec.ty.base, found.ty, direction, place))?))
            });
            fields.push(FieldConversion { name: field.value.clone(), optional: spec.ty.optional, c });
        }
        let (mut fixed, mut fixed_keys) = (Vec::new(), Vec::new());
        for (path, value) in binding.fixed.iter() {
            let Some(found) = members::find(ty, path) else { continue };
            if direction == Direction::ToC {
                if used.contains(&found.dotted) {
                    errors.push(path.error(format!("`{path}` is also a field of `{name}`, which would overwrite it")));
                }
                self.effective.insert((name.to_owned(), "fixed", path.value.clone()));
            }
            fixed.extend(errors.keep(self.fixed(value, found.ty, &value.place)).map(|value| (found.path, value)));
            fixed_keys.push(path.value.clone());
            used.push(found.dotted);
        }
        self.releases = callers;
        let left = unused(ty, "", &used, &binding.skip);
        if !left.is_empty() {
            let message = format!("`{name}` leaves out `{}` of `{c_name}`", left.join("`, `"));
            errors.push(key.error(message).help("give each a field, or list it under `skip`"));
        }
        let is_effective = |pattern: &&Text| has_field(ty, "", &super::matcher(pattern));
        self.effective
            .extend(binding.skip.iter().filter(is_effective).map(|it| (name.to_owned(), "skip", it.value.clone())));
        errors.finish(())?;
        self.conversions.push(StructConversion {
            function: function.clone(),
            direction,
            rust: name.to_owned(),
            c_type,
            fixed,
            fixed_keys,
            fields,
        });
        Ok(function)
    }

    /// The `fixed` values of a struct that a call is to fill, and of the structs in it. It lies at `start`.
    pub fn presets(&mut self, conversion: &Conversion, start: &FieldPath) -> Vec<(FieldPath, Fixed)> {
        let (mut presets, mut pending) = (Vec::new(), vec![(conversion, start.clone())]);
        while let Some((conversion, start)) = pending.pop() {
            let How::Struct(function) = &conversion.how else { continue };
            let Some(plan) = self.conversions.iter().find(|plan| plan.function == *function) else { continue };
            let below =
                |path: &FieldPath| FieldPath { names: [&start.names[..], &path.names].concat(), ..path.clone() };
            presets.extend(plan.fixed.iter().map(|(path, value)| (below(path), value.clone())));
            pending.extend(plan.fields.iter().flat_map(|field| &field.c).map(|(path, inner)| (inner, below(path))));
            self.effective.extend(plan.fixed_keys.iter().map(|key| (plan.rust.clone(), "fixed", key.clone())));
        }
        presets
    }

    /// Reports what the library's `[struct]` entries say in vain: a name that no layout in use has.
    /// Unless `all_planned`, a wrapper that failed may be the one that writes a `fixed` field.
    pub fn check_struct_bindings(&self, all_planned: bool, idle: &mut Diagnostics, errors: &mut Diagnostics) {
        for (_, name, binding) in self.spec.topics.all(|topic| &topic.structs) {
            let conversions = || self.conversions.iter().filter(|conversion| conversion.rust == name.value);
            let fields = || conversions().flat_map(|conversion| &conversion.fields);
            if conversions().next().is_none() {
                continue;
            }
            for (field, path) in binding.c.iter() {
                if !fields().any(|it| it.name == field.value) {
                    let error = field.error(format!("`{name}` has no field `{field}`"));
                    errors.push(error.suggest(field, fields().map(|it| &it.name)));
                } else if !fields().any(|it| it.name == field.value && it.c.is_some()) {
                    errors.push(path.error(format!("no release has the C field `{path}`")));
                }
            }
            // A user's review may have replaced the built-in one that needed a key.
            let is_idle = |word, key: &Text| {
                !is_builtin(&key.place) && !self.effective.contains(&(name.value.clone(), word, key.value.clone()))
            };
            for pattern in binding.skip.iter().filter(|pattern| is_idle("skip", pattern)) {
                idle.push(pattern.error(format!("the pattern `{pattern}` matches nothing")));
            }
            for (path, _) in binding.fixed.iter().filter(|(path, _)| all_planned && is_idle("fixed", path)) {
                let error = path.error(format!("`{path}` matches nothing that is passed to the library"));
                idle.push(error.help("`fixed` writes a field of a struct that is an argument, or has the role `out`"));
            }
        }
    }
}

/// Whether the path of a field below `prefix` `fits`.
fn has_field(ty: CType<'_>, prefix: &str, fits: &impl Fn(&str) -> bool) -> bool {
    let Some((record, ty)) = ty.record() else { return false };
    record.fields.iter().any(|field| match &field.name {
        None => has_field(ty.with(&field.ty), prefix, fits),
        Some(name) => {
            fits(&format!("{prefix}{name}")) || has_field(ty.with(&field.ty), &format!("{prefix}{name}."), fits)
        }
    })
}

/// The C fields below `prefix` that are neither used nor skipped.
fn unused(ty: CType<'_>, prefix: &str, used: &[String], skip: &[Text]) -> Vec<String> {
    let Some((record, ty)) = ty.record() else { return Vec::new() };
    let of_field = |field: &Field| match &field.name {
        None => unused(ty.with(&field.ty), prefix, used, skip),
        Some(name) => {
            let (path, inner) = (format!("{prefix}{name}"), format!("{prefix}{name}."));
            if used.contains(&path) || skip.iter().any(|pattern| super::matcher(pattern)(&path)) {
                Vec::new()
            } else if used.iter().any(|other| other.starts_with(&inner)) {
                unused(ty.with(&field.ty), &inner, used, skip)
            } else {
                vec![path]
            }
        }
    };
    let left = record.fields.iter().map(of_field);
    // Of a union, one member is enough.
    if record.union { left.min_by_key(Vec::len).unwrap_or_default() } else { left.flatten().collect() }
}
