//! The methods of core handles that only call the ownership core's.

/// One such method.
#[derive(Clone)]
pub struct Forward {
    /// The topic whose file it goes into.
    pub topic: String,
    /// Its handle.
    pub owner: String,
    /// Its declaration.
    pub signature: syn::Signature,
    /// Its documentation.
    pub doc: String,
    /// The C names under which rustdoc finds it.
    pub aliases: Vec<String>,
    /// The core's method.
    pub target: String,
    /// Its arguments, and how that takes each.
    pub args: Vec<(String, Passed)>,
    /// What that takes after those.
    pub last: Option<syn::Expr>,
    /// Whether it returns a `Result`.
    pub can_fail: bool,
    /// The handle in its result, and where.
    pub handle: Option<(String, Held)>,
    /// Whether it returns a C handle, which the core gives as a number.
    pub gives_raw: bool,
    /// Whether `portable` has it too.
    pub is_portable: bool,
}

/// How the core takes an argument.
#[derive(Clone, Copy)]
pub enum Passed {
    /// As it is.
    Plain,
    /// As the number that this C handle is.
    Raw,
    /// As the object that this handle wraps.
    Handle,
    /// As a reference to that.
    Lent,
    /// As what this method of the argument's trait gives.
    Through(&'static str),
}

/// Where a result has a handle.
#[derive(Clone, Copy)]
pub enum Held {
    /// It is one, and the core only lends the object.
    Cloned,
    /// In a `Result`.
    Fallible,
    /// In an `Option` in a `Result`.
    Optional,
}
