//! How a struct of the spec is converted to or from one C layout, field by field and by name.

use heck::ToSnakeCase;

use super::ctype::CType;
use super::members;
use super::plan::{Direction, FieldConversion, StructConversion};
use super::values::Scope;
use crate::diagnostic::{Diagnostic, Diagnostics, Place, Result};
use crate::facts::Field;
use crate::merge::Span;
use crate::spec::{StructSpec, Text};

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
        let mut fixed = Vec::new();
        for (path, value) in binding.fixed.iter() {
            let Some(found) = members::find(ty, path) else { continue };
            fixed.extend(errors.keep(self.fixed(value, found.ty, &value.place)).map(|value| (found.path, value)));
            used.push(found.dotted);
        }
        self.releases = callers;
        let left = unused(ty, "", &used, &binding.skip);
        if !left.is_empty() {
            let message = format!("`{name}` leaves out `{}` of `{c_name}`", left.join("`, `"));
            errors.push(key.error(message).help("give each a field, or list it under `skip`"));
        }
        errors.finish(())?;
        self.conversions.push(StructConversion {
            function: function.clone(),
            direction,
            rust: name.to_owned(),
            c_type,
            fixed,
            fields,
        });
        Ok(function)
    }

    /// Reports what the library's `[struct]` entries say in vain: a name that no layout in use has.
    pub fn check_struct_bindings(&self, errors: &mut Diagnostics) {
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
            for pattern in binding.skip.iter().chain(binding.fixed.iter().map(|(path, _)| path)) {
                errors.keep(self.check_skip(pattern));
            }
        }
    }

    fn check_skip(&self, pattern: &Text) -> Result<(), Diagnostic> {
        let fits = super::matcher(pattern.rsplit('.').next().unwrap_or_default());
        let matches = |(release, facts): (usize, &'a crate::facts::Facts)| {
            facts.types.keys().any(|name| {
                let named = crate::facts::Type::Named(name.clone());
                has_field(CType { api: self.api, release, ty: &named }, &fits)
            })
        };
        if self.api.releases.iter().enumerate().any(matches) {
            return Ok(());
        }
        Err(pattern.error(format!("the pattern `{pattern}` matches nothing")))
    }
}

fn has_field(ty: CType<'_>, fits: &impl Fn(&str) -> bool) -> bool {
    ty.record().is_some_and(|(record, ty)| {
        let matches = |field: &Field| field.name.as_deref().is_some_and(fits);
        record.fields.iter().any(|field| matches(field) || has_field(ty.with(&field.ty), fits))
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
