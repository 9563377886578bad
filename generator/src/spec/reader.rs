//! Strict reading of TOML: every value keeps its place, every unknown key is an error, and reading goes on after one.

use std::path::Path;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::diagnostic::{Diagnostic, Diagnostics, Located, Place, Source};

/// A string of the spec.
pub type Text = Located<String>;

/// A table whose keys are the user's, in the order written.
#[derive(Clone, Debug)]
pub struct Entries<T>(pub Vec<(Text, T)>);

impl<T> Entries<T> {
    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&T> {
        self.iter().find(|(name, _)| name.value == key).map(|(_, value)| value)
    }

    /// The keys and values.
    pub fn iter(&self) -> std::slice::Iter<'_, (Text, T)> {
        self.0.iter()
    }

    /// The keys.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key.as_str())
    }
}

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// A value that is being read.
pub struct Node<'a> {
    /// The TOML value.
    pub value: &'a DeValue<'a>,
    /// Where it stands.
    pub place: Place,
    /// Where errors go.
    pub errors: &'a mut Diagnostics,
}

impl Node<'_> {
    /// Reports that the value is not `what`.
    pub fn expected<T>(self, what: &str) -> Option<T> {
        let message = format!("expected {what}, found this {}", self.value.type_str());
        self.errors.push(self.place.error(message));
        None
    }

    fn child<T: Read>(&mut self, value: &Spanned<DeValue<'_>>) -> Option<T> {
        T::read(Node { value: value.get_ref(), place: self.place_of(value), errors: self.errors })
    }

    fn place_of<T>(&self, spanned: &Spanned<T>) -> Place {
        Place { source: Arc::clone(&self.place.source), range: spanned.span() }
    }
}

/// What a TOML value can be read as. `None` means that an error was reported.
pub trait Read: Sized {
    /// Reads the value.
    fn read(node: Node<'_>) -> Option<Self>;
}

/// What a table with fixed keys can be read as.
///
/// Ask for every key before the first `?`: a key that was not asked for is reported as unknown.
pub trait ReadTable: Sized {
    /// Reads the keys.
    fn read_table(table: &mut Table<'_>) -> Option<Self>;
}

/// A table with fixed keys that is being read.
pub struct Table<'a> {
    node: Node<'a>,
    entries: &'a DeTable<'a>,
    asked: Vec<&'static str>,
}

impl Table<'_> {
    /// The value of `key`, if it is there and valid.
    pub fn optional<T: Read>(&mut self, key: &'static str) -> Option<T> {
        self.asked.push(key);
        self.node.child(self.entries.get(key)?)
    }

    /// The value of `key`, which is for people to read, and so must say something.
    pub fn prose(&mut self, key: &'static str) -> Option<Text> {
        let text = self.optional::<Text>(key)?;
        if text.trim().is_empty() {
            self.report(text.error(format!("`{key}` says nothing")));
        }
        Some(text)
    }

    /// The same for a key that no message offers.
    pub fn unlisted<T: Read>(&mut self, key: &'static str) -> Option<T> {
        self.entries.contains_key(key).then(|| self.optional(key)).flatten()
    }

    /// The value of `key`, or its type's default.
    pub fn or_default<T: Read + Default>(&mut self, key: &'static str) -> T {
        self.optional(key).unwrap_or_default()
    }

    /// The value of `key`, whose absence is an error.
    pub fn required<T: Read>(&mut self, key: &'static str) -> Option<T> {
        if !self.entries.contains_key(key) {
            self.report(self.node.place.error(format!("the key `{key}` is missing")));
        }
        self.optional(key)
    }

    /// Checks that the key `format` holds the version of `what` that this generator reads.
    pub fn format(&mut self, what: &str, version: u32) {
        if let Some(format) = self.required::<Located<u32>>("format")
            && format.value != version
        {
            let message = format!("this {what} has format {format}, but this generator reads format {version}");
            self.report(format.error(message).help("use a newer gpubind-gen"));
        }
    }

    /// Where the table starts.
    pub fn place(&self) -> Place {
        self.node.place.clone()
    }

    /// Reports an error.
    pub fn report(&mut self, error: Diagnostic) {
        self.node.errors.push(error);
    }
}

impl<T: ReadTable> Read for T {
    fn read(node: Node<'_>) -> Option<Self> {
        let Some(entries) = node.value.as_table() else {
            return node.expected("a table");
        };
        let mut table = Table { node, entries, asked: Vec::new() };
        let value = T::read_table(&mut table);
        for key in entries.keys() {
            if !table.asked.contains(&key.get_ref().as_ref()) {
                let error = (table.node.place_of(key).error(format!("unknown key `{}`", key.get_ref())))
                    .help(format!("the keys here are `{}`", table.asked.join("`, `")))
                    .suggest(key.get_ref(), &table.asked);
                table.report(error);
            }
        }
        value
    }
}

impl Read for String {
    fn read(node: Node<'_>) -> Option<Self> {
        node.value.as_str().map(str::to_owned).or_else(|| node.expected("a string"))
    }
}

impl Read for bool {
    fn read(node: Node<'_>) -> Option<Self> {
        node.value.as_bool().or_else(|| node.expected("`true` or `false`"))
    }
}

impl Read for u32 {
    fn read(node: Node<'_>) -> Option<Self> {
        (node.value.as_integer())
            .and_then(|number| Self::from_str_radix(number.as_str(), number.radix()).ok())
            .or_else(|| node.expected("a whole number"))
    }
}

impl<T: Read> Read for Located<T> {
    fn read(node: Node<'_>) -> Option<Self> {
        let place = node.place.clone();
        T::read(node).map(|value| Self { value, place })
    }
}

impl<T: Read> Read for Vec<T> {
    fn read(mut node: Node<'_>) -> Option<Self> {
        let Some(items) = node.value.as_array() else {
            return node.expected("an array");
        };
        Some(items.iter().filter_map(|item| node.child(item)).collect())
    }
}

impl<T: Read> Read for Entries<T> {
    fn read(mut node: Node<'_>) -> Option<Self> {
        let Some(entries) = node.value.as_table() else {
            return node.expected("a table");
        };
        let entries = entries.iter().filter_map(|(key, value)| {
            let key = Located { value: key.get_ref().to_string(), place: node.place_of(key) };
            Some((key, node.child(value)?))
        });
        Some(Self(entries.collect()))
    }
}

/// Reads a text file of the spec. A byte-order mark and CRLF line ends make no difference.
pub fn read_source(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    let bytes = std::fs::read(path).map_err(|cause| Diagnostic::io("read", path, cause))?;
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        Diagnostic::new(format!("{}:{line}: this line is not UTF-8", path.display())).help("save the file as UTF-8")
    })?;
    Ok(Arc::new(Source { path: path.to_owned(), text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n") }))
}

/// Reads the TOML file at `path`.
pub fn read_file<T: ReadTable>(path: &Path, errors: &mut Diagnostics) -> Option<T> {
    read_text(&errors.keep(read_source(path))?, errors)
}

/// Reads the TOML in `source`.
pub fn read_text<T: ReadTable>(source: &Arc<Source>, errors: &mut Diagnostics) -> Option<T> {
    read_root(source, errors.keep(parse(source, &source.text))?, errors)
}

/// Parses `text`, which has each value where `source` has it.
pub(super) fn parse<'a>(source: &Arc<Source>, text: &'a str) -> Result<DeTable<'a>, Diagnostic> {
    DeTable::parse(text).map(Spanned::into_inner).map_err(|error| {
        let range = error.span().unwrap_or(0..0);
        // A no-break space or a curly quote looks like the right character.
        let odd = text.get(range.start..).and_then(|rest| rest.chars().next()).filter(|c| !c.is_ascii());
        let help =
            odd.map(|c| format!("this is U+{:04X}, which can only stand in a string or a comment", u32::from(c)));
        help.into_iter().fold(Place { source: Arc::clone(source), range }.error(error.message()), Diagnostic::help)
    })
}

pub(super) fn read_root<T: ReadTable>(source: &Arc<Source>, table: DeTable<'_>, errors: &mut Diagnostics) -> Option<T> {
    T::read(Node { value: &DeValue::Table(table), place: Place { source: Arc::clone(source), range: 0..0 }, errors })
}
