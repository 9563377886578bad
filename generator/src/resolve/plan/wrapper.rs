//! The plan of a wrapper: one Rust signature, and a C call for each ABI.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{Arm, ConstantPlan, Conversion, DeviceWork, ElementTrait, FieldPath, Fixed};
use crate::diagnostic::Place;
use crate::facts::Type;
use crate::merge::Span;
use crate::resolve::methods::Declared;
use crate::spec::Takes;

/// What users see of a function.
#[derive(Clone)]
pub struct Signature {
    /// The type whose method it is.
    pub owner: Option<String>,
    /// Its name.
    pub name: String,
    /// Its generic parameters.
    pub generics: Vec<syn::GenericParam>,
    /// How it takes `self`.
    pub receiver: Receiver,
    /// The names and types of the other arguments.
    pub args: Vec<(String, syn::Type)>,
    /// What its `Result` holds.
    pub output: syn::Type,
    /// Whether it is `unsafe`.
    pub is_unsafe: bool,
}

/// How a function takes `self`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receiver {
    /// Not at all.
    None,
    /// As `&self`.
    Shared,
    /// As `&mut self`.
    Exclusive,
}

impl Signature {
    /// `Type::method`, or the bare name of a free function.
    pub fn path(&self) -> String {
        self.owner.iter().map(|owner| format!("{owner}::")).collect::<String>() + &self.name
    }

    /// Its declaration, from `unsafe` or `fn` to its result. The arguments in `mutable` are `mut`.
    pub fn tokens(&self, mutable: &[&str]) -> TokenStream {
        let (head, output) = (self.head(mutable), &self.output);
        quote!(#head -> Result<#output>)
    }

    /// The same without its result.
    pub fn head(&self, mutable: &[&str]) -> TokenStream {
        let receiver = match self.receiver {
            Receiver::None => None,
            Receiver::Shared => Some(quote!(&self)),
            Receiver::Exclusive => Some(quote!(&mut self)),
        };
        let args = self.args.iter().map(|(name, ty)| {
            let (binding, name) = (mutable.contains(&name.as_str()).then(|| quote!(mut)), format_ident!("{name}"));
            quote!(#binding #name: #ty)
        });
        let inputs = receiver.into_iter().chain(args);
        let (name, generics) = (format_ident!("{}", self.name), &self.generics);
        let unsafety = self.is_unsafe.then(|| quote!(unsafe));
        let generics = (!generics.is_empty()).then(|| quote!(<#(#generics),*>));
        quote!(#unsafety fn #name #generics(#(#inputs),*))
    }

    /// Whether that is its [`Self::path`].
    pub fn has_path(&self, path: &str) -> bool {
        path.ends_with(&self.name) && self.path() == path
    }
}

/// A method of `common/`, which `portable` forwards to the backend's.
#[derive(Clone)]
pub struct CommonMethod {
    /// The topic that declares it, which names its file.
    pub topic: String,
    /// Its signature.
    pub signature: Signature,
    /// Its documentation.
    pub doc: String,
    /// The names under which rustdoc finds it.
    pub aliases: Vec<String>,
    /// The arguments that are handles, and so must be of the receiver's backend.
    pub handle_args: Vec<String>,
    /// The same for slices of handles.
    pub list_args: Vec<String>,
    /// Whether its receiver holds a type of the backend's own, and not the core's.
    pub is_apart: bool,
    /// Whether it returns a `Result`.
    pub can_fail: bool,
    /// How its result holds handles.
    pub returned: Returned,
    /// Whether users can call it.
    pub public: bool,
}

/// How a result holds handles, which `portable` must wrap.
#[derive(Clone)]
pub enum Returned {
    /// Not at all.
    Plain,
    /// It is one.
    Handle,
    /// In an `Option`.
    Optional,
    /// In a `Vec`.
    List,
    /// In the members of a tuple.
    Tuple(Vec<Self>),
}

/// An argument that a hand-written function checks and takes apart.
pub struct Adapter {
    /// The function.
    pub function: syn::Path,
    /// What it takes first.
    pub takes: Takes,
    /// The Rust argument.
    pub arg: String,
    /// The Rust arguments that go with it.
    pub also: Vec<String>,
    /// The locals that take its parts.
    pub given: Vec<String>,
    /// Whether those come as a tuple, and not as one value.
    pub is_tuple: bool,
}

/// A hand-written method of the receiver, which is given the call as a closure.
pub struct Hook {
    /// Its name.
    pub method: String,
    /// Whether it is a method of the core's type inside the receiver.
    pub core: bool,
    /// Whether it takes the uses that the call makes.
    pub takes_uses: bool,
    /// How it takes and gives handles, if it is the core's and takes no uses.
    pub unwrapped: Option<Unwrapped>,
    /// The variant that it takes first.
    pub case: Option<syn::Path>,
    /// The Rust arguments that it takes.
    pub args: Vec<String>,
    /// The closure's arguments.
    pub given: Vec<(String, syn::Type)>,
    /// What it returns in place of the call's results.
    pub output: Option<syn::Type>,
}

/// The handles in a hook's signature, which the core knows by the objects that they wrap.
pub struct Unwrapped {
    /// The arguments that are references to one.
    pub args: Vec<String>,
    /// The one that is its result.
    pub result: Option<String>,
}

/// A function whose body comes from roles.
pub struct Wrapper {
    /// The topic that declares it, which names its file.
    pub topic: String,
    /// Where the spec names it.
    pub place: Place,
    /// Its signature.
    pub signature: Signature,
    /// What a shared review says of it, if it has one.
    pub(crate) shared: Option<Declared>,
    /// Whether it is a method of the core's trait `DriverCalls`.
    pub is_driver: bool,
    /// Whether users can call it.
    pub public: bool,
    /// Its documentation.
    pub doc: String,
    /// What it does.
    pub body: Body,
    /// The trait that is made for its generic parameter.
    pub element_trait: Option<ElementTrait>,
}

impl Body {
    /// Whether it calls the function of that source name.
    pub fn calls(&self, name: &str) -> bool {
        let Self::Calls { function, calls, .. } = self else { return false };
        if calls.is_empty() { function == name } else { calls.iter().any(|call| call.source == name) }
    }
}

/// What a wrapper does.
pub enum Body {
    /// It calls a C function.
    Calls {
        /// The function's source name, or that of the first of a set.
        function: String,
        /// The names under which rustdoc finds the wrapper.
        aliases: Vec<String>,
        /// The argument whose device is made current, and on which new handles live.
        home: Option<String>,
        /// The arguments that are taken apart first.
        adapters: Vec<Adapter>,
        /// The hook that makes the call.
        hook: Option<Hook>,
        /// What it does about device memory.
        work: DeviceWork,
        /// A call for each reviewed ABI of each function.
        calls: Vec<Call>,
    },
    /// It stands for a common method that this library lacks, for this reason.
    Unsupported(String),
}

/// One C call.
pub struct Call {
    /// The releases that it is for.
    pub span: Span,
    /// Whether `sys` lets the function be called on others too.
    pub is_partial: bool,
    /// The function's source name.
    pub source: String,
    /// The element type that it is for, in a generic wrapper.
    pub member: Option<Arm>,
    /// The function's name in `sys`.
    pub function: String,
    /// The C arguments, in C's order.
    pub args: Vec<Arg>,
    /// The status codes that are answers, by name; none for success.
    pub answers: Vec<(Option<String>, bool)>,
    /// The local that takes the C result, where that is a value.
    pub result: Option<String>,
    /// What the wrapper returns, in Rust's order.
    pub outputs: Vec<Output>,
}

/// One C argument.
pub struct Arg {
    /// The Rust argument or local that it comes from.
    pub name: String,
    /// How it is made.
    pub kind: ArgKind,
    /// The parameter's type, if what is made has to be cast to that.
    pub cast: Option<syn::Type>,
    /// The parameter's type in C.
    pub ty: Type,
}

/// The ways to make a C argument.
pub enum ArgKind {
    /// A converted value.
    Value(Conversion),
    /// A pointer to a converted value of this C type, or to one that is zero but for that member.
    In(Conversion, syn::Type, Option<FieldPath>),
    /// A pointer to a number as it is, which may be generic or complex.
    Aligned,
    /// The address of device memory that has been checked.
    Memory,
    /// A `Value` or an `In` of what a hook or an adapter gave.
    Given {
        /// The local that holds it, or the expression that makes it of such locals.
        source: String,
        /// Whether it is a struct, and so is converted by reference.
        borrowed: bool,
        /// How it is passed.
        kind: Box<ArgKind>,
    },
    /// A handle's raw value.
    Handle {
        /// Whether it is the context of a device.
        context: bool,
        /// Whether it is a struct.
        by_value: bool,
        /// Whether `None` passes null.
        optional: bool,
    },
    /// A pointer to a zeroed local of this C type, in which these members are set first.
    Out(syn::Type, Vec<(FieldPath, Fixed)>),
    /// The same for an integer or a pointer to data, whose zero takes no `unsafe`, and less time to compile.
    OutWord(syn::Type),
    /// A pointer to a zeroed buffer.
    Buffer {
        /// The Rust type of its elements.
        element: syn::Type,
        /// Whether that is a number, and not a type of `sys`.
        is_number: bool,
        /// Its length.
        len: BufferLen,
    },
    /// Text with a final NUL.
    Str {
        /// Whether `None` passes null.
        optional: bool,
    },
    /// An array of such texts.
    Strs,
    /// A path with a final NUL.
    Path,
    /// A slice's pointer.
    Slice {
        /// Whether the call writes it.
        mutable: bool,
    },
    /// The length of these arguments, which must all have the same.
    Count(Vec<String>),
    /// A pointer to a local that starts as an argument's length.
    CountAt {
        /// That argument.
        of: String,
        /// The local's type.
        c_type: syn::Type,
    },
    /// A constant that the library takes in place of a pointer.
    Marker {
        /// The constant.
        constant: ConstantPlan,
        /// Whether the pointer is one to a function.
        callback: bool,
    },
    /// A null pointer.
    Null,
    /// A fixed number.
    Fixed(Fixed),
    /// The value of an exported variable, by the name of its accessor in `sys`.
    Variable(String),
    /// The value of a macro that is an address in the library, by its accessor in `sys`.
    Address(String),
    /// The caller's raw pointer or address.
    Ptr,
}

/// The length of an output buffer.
pub enum BufferLen {
    /// A fixed one.
    Fixed(u32),
    /// What the function writes to this `Out` local when it is given null for its buffers.
    Counted(String),
    /// What a function writes when it is given a pointer to this C type in place of the buffer.
    Asked {
        /// The function's name in `sys`.
        function: String,
        /// The C type of the count.
        count: syn::Type,
        /// The types of its parameters.
        params: Vec<syn::Type>,
    },
}

/// One value that a wrapper returns.
pub struct Output {
    /// The local that holds its C form.
    pub local: String,
    /// The one member of that local which is returned.
    pub member: Option<FieldPath>,
    /// How it is made.
    pub kind: OutputKind,
    /// The hand-written function that then takes it over.
    pub into: Option<Finisher>,
}

/// The call of a hand-written function that makes a result.
pub struct Finisher {
    /// The function.
    pub function: syn::Path,
    /// What it takes before the value.
    pub takes: Takes,
    /// What it takes after that.
    pub args: Vec<syn::Expr>,
    /// The handle to put round what it gives, if it is the core's and cannot fail.
    pub handle: Option<String>,
}

/// The ways to make a result.
pub enum OutputKind {
    /// A converted value.
    Value(Conversion),
    /// A new handle.
    Handle {
        /// Its Rust type.
        rust: String,
        /// The C type that this takes, if the local has to be cast to that.
        cast: Option<syn::Type>,
        /// The arguments that it keeps alive.
        parents: Vec<String>,
        /// Whether it is a pointer, so that null means failure.
        pointer: bool,
        /// Whether it stays the library's.
        lent: bool,
        /// Whether it has a state, which its first parent gives.
        state: bool,
    },
    /// A copy of text that the library owns.
    LentText,
    /// The text in a buffer.
    Text,
    /// The local as it is.
    Plain,
}
