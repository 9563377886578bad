//! `[method]` and `[forward]`: the methods that `common/` declares without a review.

use super::reader::{ReadTable, Table, Text};

/// A method that every backend has.
#[derive(Clone, Debug)]
pub struct MethodSpec {
    /// Such as `fn(&self, end: &Event) -> Duration`, whose result is wrapped in `Result`. Without one, the backends tell.
    pub signature: Option<Text>,
    /// The documentation, unless that of a hand-written method which all backends share will do.
    pub doc: Option<Text>,
    /// Whether only hand-written code uses it.
    pub private: bool,
    /// What the caller owes. It makes the method `unsafe`.
    pub safety: Option<Text>,
}

/// A method of a core handle that only calls one of the core's.
#[derive(Clone, Debug)]
pub struct ForwardSpec {
    /// Such as `fn(&self, name: &str) -> Result<Function>`.
    pub signature: Text,
    /// The documentation.
    pub doc: Text,
    /// What the caller owes. It makes the method `unsafe`.
    pub safety: Option<Text>,
    /// The core's method, if it has another name, with any value that it takes last in parentheses.
    pub to: Option<Text>,
    /// Whether `portable` has it too, unless it takes or gives a C handle.
    pub portable: bool,
}

impl ForwardSpec {
    /// The safe method that calls the core's of its own name.
    pub fn plain(signature: Text, doc: Text) -> Self {
        Self { signature, doc, safety: None, to: None, portable: true }
    }
}

impl ReadTable for MethodSpec {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        let (signature, doc, safety) = (table.optional("signature"), table.optional("doc"), table.prose("safety"));
        Some(Self { private: table.or_default("private"), signature, doc, safety })
    }
}

impl ReadTable for ForwardSpec {
    fn read_table(table: &mut Table<'_>) -> Option<Self> {
        let (signature, doc, safety) = (table.required("signature"), table.required("doc"), table.prose("safety"));
        let (to, portable) = (table.optional("to"), table.optional("portable").unwrap_or(true));
        Some(Self { signature: signature?, doc: doc?, safety, to, portable })
    }
}
