//! The generic functions that make the calls. rustc checks each once, where it would check every function's body.

use std::collections::BTreeSet;
use std::fmt;

use super::{each, list};
use crate::resolve::sys::{SysFunction, SysPlan};

/// It calls any function with this status type and this many parameters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Caller<'a> {
    status: Option<&'a str>,
    params: usize,
}

impl<'a> Caller<'a> {
    pub fn of(function: &'a SysFunction) -> Self {
        Self { status: function.status.as_deref(), params: function.params.len() }
    }

    /// With `catches`, it also takes the trampoline to call through.
    fn definition(&self, catches: bool) -> String {
        let numbers = || 0..self.params;
        let (own, returned, result) = if self.status.is_some() { (None, "i32", "()") } else { (Some("R"), "R", "R") };
        let types = || numbers().map(|at| format!("A{at}"));
        let generics = list(types().chain(own.map(str::to_owned)), |ty| ty);
        let generics = if generics.is_empty() { generics } else { format!("<{generics}>") };
        let params = each(numbers(), |at| format!(", a{at}: A{at}"));
        let (trampoline, find, call) = match catches {
            true => (
                ", trampoline: unsafe extern \"C\" fn()",
                format!(
                    "fn(*mut c_void, *mut c_void, *mut {returned}{}) = transmute(trampoline)",
                    each(types(), |ty| format!(", {ty}"))
                ),
                format!(
                    "EXCEPTIONS.catch(SYMBOLS[slot].name, |thrown, out| call(entry.address, thrown, out{}))?",
                    each(numbers(), |at| format!(", a{at}"))
                ),
            ),
            false => (
                "",
                format!("fn({}) -> {returned} = transmute(entry.address)", list(types(), |ty| ty)),
                format!("call({})", list(numbers(), |at| format!("a{at}"))),
            ),
        };
        let finish = match self.status {
            // After the call, the name is only read if there is an error.
            Some(status) => format!("let code = {call};\n    check_{status}(SYMBOLS[slot].name, code.into())"),
            None => format!("Ok({call})"),
        };
        format!(
            "
#[inline(always)]
#[track_caller]
pub(super) unsafe fn {self}{generics}(slot: usize{trampoline}{params}) -> Result<{result}> {{
    let entry = LIBRARY.enter(slot)?;
    let call: unsafe extern \"C\" {find};
    {finish}
}}
"
        )
    }
}

/// Its name.
impl fmt::Display for Caller<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "call_{}", self.params)?;
        self.status.map_or(Ok(()), |status| write!(f, "_{status}"))
    }
}

/// The callers that the library's functions need, and its trampolines.
pub(super) fn callers(plan: &SysPlan) -> String {
    let callers = BTreeSet::from_iter(plan.functions.iter().filter(|it| it.variadic.is_none()).map(Caller::of));
    let trampolines = each(&plan.exceptions, |exceptions| {
        let symbols = each(exceptions.trampolines.keys(), |symbol| format!("    pub(super) fn {symbol}();\n"));
        format!(
            "\n// One serves many signatures of Rust's, so its caller gives it a type.\nunsafe extern \"C\" {{\n{symbols}}}\n"
        )
    });
    trampolines + &each(callers, |caller| caller.definition(plan.exceptions.is_some()))
}
