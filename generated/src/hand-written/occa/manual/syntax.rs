//! JSON text, read here before OCCA sees it.
//!
//! OCCA's parser recurses without a limit, reads past the end of some unfinished texts, cuts integers to 32 bits and
//! does not decode `\u`. So it only gets text that is written from a [`Tree`].

use std::fmt;

use gpubind_support::{Error, Result};

use super::errors::invalid;

/// How many arrays and objects may lie inside each other.
pub(crate) const MAX_DEPTH: usize = 64;

/// A JSON value. It displays as text that OCCA reads to the same value.
#[derive(Clone, Debug)]
pub(crate) enum Tree {
    Null,
    Bool(bool),
    /// As C writes it, with any suffix.
    Number(String),
    Text(String),
    Array(Vec<Tree>),
    Object(Vec<(String, Tree)>),
}

impl Tree {
    /// Reads JSON, and what OCCA adds to it: bare keys, single quotes, a final comma, and C's suffixes on numbers.
    #[track_caller]
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut parser = Parser { rest: text };
        let whole = parser.value(0).and_then(|tree| if parser.peek().is_none() { Ok(tree) } else { Err("the end") });
        match whole {
            Ok(tree) => Ok(tree),
            Err(wanted) => Err(parser.error(text, wanted)),
        }
    }

    pub(crate) fn depth(&self) -> usize {
        match self {
            Self::Array(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Self::Object(members) => 1 + members.iter().map(|(_, value)| value.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }
}

/// A number without C's suffix.
pub(crate) fn digits(number: &str) -> &str {
    number.trim_end_matches(['f', 'F', 'l', 'L', 'u', 'U'])
}

/// Whether OCCA can hold this key. It writes keys out without escaping them.
pub(crate) fn is_key(key: &str) -> bool {
    !key.is_empty() && !key.contains(['"', '\\', '\0'])
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(number) => f.write_str(number),
            Self::Text(text) => write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            Self::Array(items) => {
                f.write_str("[")?;
                items.iter().try_for_each(|item| write!(f, "{item},"))?;
                f.write_str("]")
            }
            Self::Object(members) => {
                f.write_str("{")?;
                members.iter().try_for_each(|(key, value)| write!(f, "\"{key}\":{value},"))?;
                f.write_str("}")
            }
        }
    }
}

/// The error is what should have come next.
type Step<T> = Result<T, &'static str>;

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    #[track_caller]
    fn error(&self, text: &str, wanted: &str) -> Error {
        let line = text[..text.len() - self.rest.len()].split('\n').count();
        let found = match self.rest.chars().next() {
            None => "the end".to_owned(),
            Some('\u{feff}') => "a byte-order mark".to_owned(),
            Some(_) => format!("{:?}", self.rest.chars().take(20).collect::<String>()),
        };
        invalid(format!("line {line} of the JSON has {found} in place of {wanted}"))
    }

    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n']);
        self.rest.chars().next()
    }

    fn eat(&mut self, sign: char) -> bool {
        let found = self.peek() == Some(sign);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    /// Takes the next word if `read` makes something of it.
    fn word<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && !"_.+-/".contains(c));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        read(word).inspect(|_| self.rest = rest)
    }

    fn value(&mut self, depth: usize) -> Step<Tree> {
        match self.peek() {
            Some('[' | '{') if depth == MAX_DEPTH => Err("a value at most 64 levels deep"),
            Some('[') => self.list(']', |parser| parser.value(depth + 1)).map(Tree::Array),
            Some('{') => self.list('}', |parser| Ok((parser.key()?, parser.value(depth + 1)?))).map(Tree::Object),
            Some(quote @ ('"' | '\'')) => self.text(quote).map(Tree::Text),
            _ => self.word(literal).ok_or("a value"),
        }
    }

    fn list<T>(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Step<T>) -> Step<Vec<T>> {
        self.rest = &self.rest[1..];
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(',') && self.peek() != Some(close) {
                return Err("a comma or a closing bracket");
            }
        }
        Ok(items)
    }

    fn key(&mut self) -> Step<String> {
        let (first, start) = (self.peek(), self.rest);
        let key = match first {
            Some(quote @ ('"' | '\'')) => self.text(quote)?,
            _ => self.word(Some).unwrap_or_default().to_owned(),
        };
        if !is_key(&key) {
            self.rest = start;
            return Err("a key that is not empty and has no quote or backslash");
        }
        self.eat(':').then_some(key).ok_or("a colon")
    }

    fn text(&mut self, quote: char) -> Step<String> {
        let (mut chars, mut text) = (self.rest[1..].chars(), String::new());
        loop {
            self.rest = chars.as_str();
            let next = match chars.next().ok_or("a closing quote")? {
                next if next == quote => break,
                '\\' => escaped(&mut chars).ok_or("an escape of JSON")?,
                next => next,
            };
            text.push(Some(next).filter(|next| *next != '\0').ok_or("text without a NUL")?);
        }
        self.rest = chars.as_str();
        Ok(text)
    }
}

/// The character that follows a backslash.
fn escaped(chars: &mut std::str::Chars<'_>) -> Option<char> {
    let unit = |chars: &mut std::str::Chars<'_>| {
        (0..4).try_fold(0, |unit, _| Some(unit << 4 | chars.next()?.to_digit(16)? as u16))
    };
    match chars.next()? {
        'u' => {
            let first = unit(chars)?;
            char::from_u32(first.into()).or_else(|| {
                *chars = chars.as_str().strip_prefix("\\u")?.chars();
                char::decode_utf16([first, unit(chars)?]).next()?.ok()
            })
        }
        letter => "\"'\\/bfnrt".find(letter).and_then(|index| "\"'\\/\x08\x0c\n\r\t".chars().nth(index)),
    }
}

fn literal(word: &str) -> Option<Tree> {
    match word {
        "null" => Some(Tree::Null),
        "true" | "false" => Some(Tree::Bool(word == "true")),
        _ => number(word).map(Tree::Number),
    }
}

/// Gives an integer the suffix without which OCCA would cut it.
pub(crate) fn number(word: &str) -> Option<String> {
    let digits = digits(word);
    let is_octal = |unsigned: &[u8]| unsigned.starts_with(b"0") && unsigned.get(1).is_some_and(u8::is_ascii_digit);
    let unsigned = digits.strip_prefix('-').unwrap_or(digits).as_bytes();
    if !unsigned.first()?.is_ascii_digit() || is_octal(unsigned) || !digits.parse::<f64>().ok()?.is_finite() {
        return None;
    }
    let is_float = word.contains(['.', 'e', 'E', 'f', 'F']);
    Some(match (digits.parse::<i32>(), digits.parse::<i64>(), digits.parse::<u64>()) {
        (small, ..) if is_float || small.is_ok() => word.to_owned(),
        (_, Ok(_), _) => format!("{digits}L"),
        (.., Ok(_)) => format!("{digits}UL"),
        _ => format!("{digits}.0"),
    })
}
