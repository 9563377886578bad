//! Macros that hide a declaration of their own name, so that a C program which writes the name gets something else.

use std::collections::HashSet;

use super::declarations::Declarations;
use super::job::Job;
use super::macros::{self, Listed, Probes};
use super::text::is_word;
use crate::clang::{CursorKind, Evaluated, Shape};
use crate::diagnostic::Result;

/// The reason for leaving such a declaration out.
pub const HIDDEN: &str = "is hidden by a macro of that name, which `scan.omit` can set aside";

/// The library's functions, variables, typedefs and enumerators that are hidden after the last header.
pub fn find(
    job: &Job<'_>,
    declarations: &Declarations<'_>,
    listed: &Listed,
    probes: &Probes<'_>,
) -> Result<HashSet<String>> {
    let mut hidden = HashSet::new();
    for (index, name) in listed.macros.iter().map(|it| &it.name).enumerate().filter(|(_, it)| declarations.has(it)) {
        let has_its_value = || {
            let enumerator = declarations.enumerators.get(name)?;
            let Evaluated::Integer(value) = probes.value(index)?.evaluate()? else { return None };
            let is_signed =
                matches!(enumerator.ty().canonical().shape(), Shape::Primitive(crate::facts::Primitive::Int));
            (enumerator.enumerator_value(is_signed || value.get() < 0) == value).then_some(())
        };
        if probes.expansion(index).is_some_and(|text| bare(&text) != *name) && has_its_value().is_none() {
            hidden.insert(name.clone());
        }
    }

    // Macros with parameters, and those of other headers, have not been put to clang. Few have a declaration's name.
    let uses = listed.others.iter().filter(|name| declarations.has(name)).map(|name| {
        let function = declarations.symbols.get(name).and_then(|all| all.last());
        let count = function.filter(|it| it.kind() == CursorKind::Function).map(|it| it.ty().parameters().len());
        (name.as_str(), count.map(|count| Vec::from_iter((0..count).map(|index| format!("gpubind_{index}")))))
    });
    let uses = Vec::from_iter(uses);
    let written = uses.iter().map(|(name, args)| (*name, args.as_ref().map(|it| format!("({})", it.join(",")))));
    for ((name, args), text) in uses.iter().zip(macros::expand(job, &Vec::from_iter(written))?) {
        let text = text.unwrap_or_default();
        if !args.as_ref().map_or_else(|| bare(&text) == *name, |args| calls(&text, name, args)) {
            hidden.insert((*name).to_owned());
        }
    }
    Ok(hidden)
}

fn bare(text: &str) -> String {
    text.replace(['(', ')', ' '], "")
}

/// Whether `text` calls `function` with `args` in their order, changed by no more than a cast.
fn calls(text: &str, function: &str, args: &[String]) -> bool {
    let is_name = |at: usize| !text[..at].ends_with(is_word) && !text[at + function.len()..].starts_with(is_word);
    text.match_indices(function).filter(|(at, _)| is_name(*at)).any(|(at, _)| {
        let Some(rest) = text[at + function.len()..].trim_start_matches([')', ' ']).strip_prefix('(') else {
            return false;
        };
        let mut depth = 1;
        let mut closes = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        };
        let passed = Vec::from_iter(rest.split(&mut closes).next().unwrap_or_default().split(',').map(str::trim));
        let is_cast_of = |(passed, arg): (&&str, &String)| {
            let cast = passed.trim_end_matches([')', ' ']).strip_suffix(arg.as_str());
            cast.map(|it| it.trim_end_matches(['(', ' '])).is_some_and(|it| it.is_empty() || it.ends_with(')'))
        };
        passed == [""] && args.is_empty() || passed.len() == args.len() && passed.iter().zip(args).all(is_cast_of)
    })
}
