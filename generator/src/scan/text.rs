//! The text of a header, where clang's tree does not tell enough.

/// The bytes of `text` that are outside comments and quotes, each with its offset.
pub fn code(text: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    code_where(text, |_| true)
}

/// Those of them that are `wanted`. It passes over the others quickly.
pub fn code_where(text: &[u8], wanted: impl Fn(u8) -> bool) -> impl Iterator<Item = (usize, u8)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            let next = rest.iter().position(|&byte| wanted(byte) || matches!(byte, b'/' | b'"' | b'\''))?;
            rest = match &rest[next..] {
                [] => return None,
                [b'/', b'*', comment @ ..] => after_block_comment(comment),
                [b'/', b'/', comment @ ..] => after_quote(comment, b'\n'),
                [quote @ (b'"' | b'\''), quoted @ ..] => after_quote(quoted, *quote),
                [byte, more @ ..] if !wanted(*byte) => more,
                [byte, more @ ..] => {
                    rest = more;
                    return Some((text.len() - more.len() - 1, *byte));
                }
            };
        }
    })
}

/// Whether `c` can be part of an identifier.
pub fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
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
