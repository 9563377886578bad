//! Refuses, by file and line, what would overflow clang's stack. It recurses for each bracket and each operator.

use super::text;
use crate::clang::File;
use crate::diagnostic::Diagnostic;

/// The most operators in one declarator or expression.
const MOST_OPERATORS: usize = 1_000;

/// The most brackets inside each other. The versions of clang have different limits of their own.
pub const DEEPEST_BRACKETS: usize = 256;

/// Looks through a file that the headers include.
pub fn check(file: File<'_>) -> Result<(), Diagnostic> {
    let Some((offset, limit, what)) = excess(file.contents()) else { return Ok(()) };
    let line = file.contents()[..offset].split(|byte| *byte == b'\n').count();
    let path = file.path();
    Err(Diagnostic::new(format!(
        "{}:{line}: this declarator or expression has more than {limit} {what}",
        path.display()
    )))
}

/// The first place that is past a limit, with that limit and what it counts.
fn excess(text: &[u8]) -> Option<(usize, usize, &'static str)> {
    let (mut operators, mut open) = (0, 0_usize);
    for (offset, byte) in text::code_where(text, |byte| byte != b'_' && byte.is_ascii_punctuation()) {
        match byte {
            b';' | b'{' | b'}' | b'#' => (operators, open) = (0, 0),
            b',' => operators = 0,
            b'*' | b'[' | b'&' | b'|' | b'!' | b'~' | b'+' | b'-' | b'?' => operators += 1,
            b'(' => open += 1,
            b')' => open = open.saturating_sub(1),
            _ => continue,
        }
        if operators > MOST_OPERATORS {
            return Some((offset, MOST_OPERATORS, "operators"));
        } else if open > DEEPEST_BRACKETS {
            return Some((offset, DEEPEST_BRACKETS, "parentheses inside each other"));
        }
    }
    None
}
