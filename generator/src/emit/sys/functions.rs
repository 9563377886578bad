//! The wrappers of functions and variables. A function's body is one call of its [`Caller`].

use super::callers::Caller;
use super::each;
use crate::resolve::sys::{SysData, SysFunction, SysPlan};

/// The attributes at the top of the file.
pub(super) const ALLOWANCES: &str = r#"#![allow(
    unsafe_op_in_unsafe_fn,
    clippy::missing_safety_doc,
    reason = "each body is one call, whose contract the module's page passes on to the caller"
)]
"#;

const ATTRIBUTES: &str = "#[inline]\n#[track_caller]";

/// The columns after which parameters go on lines of their own.
const WIDTH: usize = 120;

/// The most such lines, with which a function takes twelve. They grow longer instead.
const MOST_LINES: usize = 4;

pub(super) fn functions(plan: &SysPlan) -> String {
    let functions = each(plan.functions.iter().zip(0..), |(it, slot)| function(it, slot));
    functions + &each(plan.data.iter().zip(plan.functions.len()..), |(it, slot)| variable(it, slot))
}

fn function(function: &SysFunction, slot: usize) -> String {
    let SysFunction { ident, doc, .. } = function;
    let link = each(&function.reference, |address| format!(" [Reference]({address})"));
    if let Some(pointer) = &function.variadic {
        return format!(
            "
/// The function itself, since Rust can call a variadic function but not wrap one.
/// {doc}{link}
{ATTRIBUTES}
pub unsafe fn {ident}() -> Result<{pointer}> {{
    Ok(transmute::<*mut c_void, {pointer}>(LIBRARY.address({slot})?))
}}
"
        );
    }
    let result = function.returns.as_deref().unwrap_or("()");
    let room = WIDTH.saturating_sub("pub unsafe fn () -> Result<> {".len() + ident.len() + result.len());
    let (params, caller) = (parameters(&function.params, room), Caller::of(function));
    let trampoline = each(&function.trampoline, |symbol| format!(", library::{symbol}"));
    let args = each(&function.params, |(name, _)| format!(", {name}"));
    format!(
        "
/// {doc}{link}
{ATTRIBUTES}
pub unsafe fn {ident}({params}) -> Result<{result}> {{
    library::{caller}({slot}{trampoline}{args})
}}
"
    )
}

/// The parameters on the function's own line if it has the `room`, or else on as few lines as hold them.
fn parameters(params: &[(String, String)], room: usize) -> String {
    let params = Vec::from_iter(params.iter().map(|(name, ty)| format!("{name}: {ty}")));
    let width = |params: &[String]| params.iter().map(|param| param.len() + ", ".len()).sum::<usize>();
    if params.is_empty() || width(&params) - ", ".len() <= room {
        return params.join(", ");
    }
    let on = |lines| params.chunks(params.len().div_ceil(lines));
    let lines = (1..MOST_LINES).find(|&lines| on(lines).all(|line| "   ".len() + width(line) <= WIDTH));
    each(on(lines.unwrap_or(MOST_LINES)), |line| format!("\n    {},", line.join(", "))) + "\n"
}

fn variable(SysData { ident, doc, pointer, address, .. }: &SysData, slot: usize) -> String {
    let (about, offset) = match address {
        None => ("The address of the variable.", 0),
        Some((_, offset)) => ("The value of the macro, which is an address in the library.", *offset),
    };
    let offset = if offset > 0 { format!(".wrapping_byte_add({offset})") } else { String::new() };
    format!(
        "
/// {about}
/// {doc}
{ATTRIBUTES}
pub fn {ident}() -> Result<{pointer}> {{
    Ok(LIBRARY.address({slot})?{offset}.cast())
}}
"
    )
}
