//! Macros whose value is an address in an exported variable, which is only known once the library is loaded.

use std::collections::BTreeMap;

use super::job::Job;
use super::macros;
use crate::clang::{Cursor, CursorKind};
use crate::diagnostic::Result;
use crate::facts::{Data, Type};

/// A macro that may be such an address.
pub struct Candidate {
    pub name: String,
    /// Its type, which is a pointer.
    pub ty: Type,
    /// A variable that it mentions, by the name that the compiler sees.
    pub variable: String,
    /// That variable's symbol.
    pub symbol: String,
}

/// The names of the variables that an expression mentions.
pub fn variables(expression: Cursor<'_>) -> Vec<String> {
    let (mut pending, mut found) = (vec![expression], Vec::new());
    while let Some(cursor) = pending.pop() {
        found.extend(cursor.referenced().filter(|it| it.kind() == CursorKind::Variable).map(Cursor::name));
        pending.extend(cursor.children());
    }
    found
}

/// Those that lie at a constant distance from their variable. libclang evaluates that, but no pointer.
pub fn resolve(job: &Job<'_>, candidates: Vec<Candidate>) -> Result<BTreeMap<String, Data>> {
    let distance = |it: &Candidate| format!("(const char *)({}) - (const char *)&{}", it.name, it.variable);
    let distances = macros::evaluate(job, &Vec::from_iter(candidates.iter().map(distance)))?;
    let data = candidates.into_iter().zip(distances).filter_map(|(Candidate { name, ty, symbol, .. }, distance)| {
        Some((name, Data { symbol: Some(symbol), ty, constant: true, address: Some(distance?.try_into().ok()?) }))
    });
    Ok(data.collect())
}
