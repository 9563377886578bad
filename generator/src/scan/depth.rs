//! Refuses what would overflow clang's stack. It limits the nesting of brackets, but recurses for each operator.

use std::collections::HashSet;

use crate::clang::{CursorKind, Unit};
use crate::diagnostic::Diagnostic;

/// The most operators in one declarator or expression.
const MOST_OPERATORS: usize = 1_000;

/// Looks through every file that a preprocessed `unit` includes, before clang parses any.
pub fn check(unit: &Unit) -> Result<(), Diagnostic> {
    let mut seen = HashSet::new();
    let includes = unit.root().children().into_iter().filter(|cursor| cursor.kind() == CursorKind::Include);
    for file in includes.filter_map(|include| include.included()).filter(|file| seen.insert(file.id())) {
        if let Some(offset) = excess(file.contents()) {
            let line = file.contents()[..offset].split(|byte| *byte == b'\n').count();
            let cause = format!("this declarator or expression has more than {MOST_OPERATORS} operators");
            return Err(Diagnostic::new(format!("{}:{line}: {cause}", file.path().display())));
        }
    }
    Ok(())
}

/// The offset of the first operator past the limit, outside comments and quotes.
fn excess(text: &[u8]) -> Option<usize> {
    let (mut rest, mut count) = (text, 0);
    loop {
        rest = match rest {
            [] => return None,
            [b'/', b'*', comment @ ..] => after_block_comment(comment),
            [b'/', b'/', comment @ ..] => after_quote(comment, b'\n'),
            [quote @ (b'"' | b'\''), quoted @ ..] => after_quote(quoted, *quote),
            [b';' | b',' | b'{' | b'}' | b'#', rest @ ..] => {
                count = 0;
                rest
            }
            [b'*' | b'[' | b'&' | b'|' | b'!' | b'~' | b'+' | b'-' | b'?', rest @ ..] => {
                count += 1;
                if count > MOST_OPERATORS {
                    return Some(text.len() - rest.len());
                }
                rest
            }
            [_, rest @ ..] => rest,
        };
    }
}

fn after_block_comment(text: &[u8]) -> &[u8] {
    let end = memchr::memchr_iter(b'/', text).find(|&slash| text[..slash].ends_with(b"*"));
    end.map_or(&[], |slash| &text[slash + 1..])
}

/// What follows `quote` or the end of the line, where no backslash escapes it.
fn after_quote(mut text: &[u8], quote: u8) -> &[u8] {
    loop {
        match text {
            [] => return text,
            [b'\\', b'\r', b'\n', rest @ ..] | [b'\\', _, rest @ ..] => text = rest,
            [byte, rest @ ..] if *byte == quote || *byte == b'\n' => return rest,
            [_, rest @ ..] => text = rest,
        }
    }
}
