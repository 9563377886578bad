//! The wrappers that come from roles.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::conversions::{self, from_c, to_c};
use super::device;
use super::tokens::{self, ident};
use crate::resolve::plan::{
    Adapter, Arg, ArgKind, Body, BufferLen, Call, DeviceWork, Finisher, Hook, How, Output, OutputKind, Wrapper,
};
use crate::spec::Takes;

/// One wrapper.
pub fn wrapper(plan: &Wrapper) -> TokenStream {
    let operands = match &plan.body {
        Body::Calls { work, calls, .. } if !calls.is_empty() => {
            work.operands.iter().map(|it| it.name.as_str()).collect()
        }
        _ => Vec::new(),
    };
    let (doc, signature) = (tokens::doc(&plan.doc), plan.signature.tokens(&operands));
    let visibility = (!plan.is_driver).then(|| tokens::visibility(plan.public));
    let (attributes, body) = match &plan.body {
        Body::Unsupported(reason) => {
            (quote!(#[allow(unused_variables)]), quote!(Err(Error::new(ErrorKind::Unsupported, #reason))))
        }
        Body::Calls { function, calls, .. } if calls.is_empty() => {
            let body = quote!(Err(convert::unreviewed(#function)));
            (quote!(#[allow(unused_variables)]), body)
        }
        Body::Calls { function, aliases, home, adapters, hook, work, calls } => {
            let site = Site { function, home: home.as_deref(), is_unsafe: plan.signature.is_unsafe, ready: Vec::new() };
            let (aliases, call) = (tokens::aliases(aliases), site.by_element(calls));
            let unused = (hook.is_some() || !adapters.is_empty()).then(|| quote!(#[allow(unused_variables)]));
            let rest = match (hook, &work.stream) {
                (Some(hook), _) => through(hook, adapters, work, &calls[0], call),
                (None, Some(stream)) => device::on_stream(stream, work, &calls[0], call),
                (None, None) => home
                    .as_deref()
                    .map(ident)
                    .map(|home| quote!(let _current = #home.0.enter_home()?;))
                    .into_iter()
                    .chain([call])
                    .collect(),
            };
            let (adapters, checks) = (adapters.iter().map(adapt), device::checks(work, &plan.signature));
            (quote!(#aliases #unused), quote!(#(#adapters)* #checks #rest))
        }
    };
    quote!(#doc #attributes #[track_caller] #visibility #signature { #body })
}

/// The statement that takes a hand-written argument apart.
fn adapt(Adapter { function, takes, arg, also, given, is_tuple }: &Adapter) -> TokenStream {
    let (uses, arg, given) = (ident(&format!("{arg}_uses")), ident(arg), given.iter().map(|name| ident(name)));
    let also = also.iter().map(|name| ident(name));
    let first = first_argument(*takes);
    let given = if *is_tuple { quote!((#(#given,)*)) } else { quote!(#(#given)*) };
    quote!(let (#given, #uses) = #function(#first #arg #(, #also)*)?;)
}

/// What a hand-written function takes before the value.
fn first_argument(takes: Takes) -> TokenStream {
    match takes {
        Takes::Device => quote!(convert::home(self.0.home())?,),
        Takes::Receiver => quote!(self,),
        Takes::Nothing => quote!(),
    }
}

/// The call of a hook, with the C call as its work, and all that the arguments use.
fn through(hook: &Hook, adapters: &[Adapter], device: &DeviceWork, call: &Call, work: TokenStream) -> TokenStream {
    let ordered = adapters.iter().filter(|adapter| adapter.takes == Takes::Device);
    let adapted = ordered.map(|adapter| ident(&format!("{}_uses", adapter.arg)).into_token_stream());
    let handles = call.args.iter().filter_map(|arg| match (ident(&arg.name), &arg.kind) {
        (name, ArgKind::Handle { optional: true, .. }) => Some(quote!(#name.and_then(|handle| handle.0.kept_alive()))),
        (name, ArgKind::Handle { .. }) if name != "self" => Some(quote!(#name.0.kept_alive())),
        _ => None,
    });
    let uses = Vec::from_iter(adapted.chain(handles));
    let uses = match (device.memory.is_empty(), uses.is_empty()) {
        (true, _) => quote!(let uses = core::iter::empty() #(.chain(#uses))*;),
        (false, false) => quote!(let uses = uses_ #(.chain(#uses))*;),
        (false, true) => quote!(let uses = uses_;),
    };
    let sizes = device::sizes(device);
    let size_names = Vec::from_iter((0..device.sizes.len()).map(|at| ident(&format!("bytes_{at}_"))));
    let end = match device::finish(device) {
        finish if finish.is_empty() => quote!(convert::here(result)),
        finish => quote!(convert::here(result)?; #finish Ok(())),
    };
    let (names, types): (Vec<_>, Vec<_>) = hook.given.iter().map(|(name, ty)| (ident(name), ty)).unzip();
    let is_unwrapped = |name: &String| hook.unwrapped.as_ref().is_some_and(|it| it.args.contains(name));
    let pass = |name: &String| match (is_unwrapped(name), ident(name)) {
        (true, name) => quote!(&#name.0),
        (false, name) => quote!(#name),
    };
    let (method, args) = (ident(&hook.method), hook.args.iter().map(pass));
    let (owner, case) = (if hook.core { quote!(self.0) } else { quote!(self) }, hook.case.iter());
    // Work that does not name the receiver owns its values, so that a hook can keep it.
    let owning = call.args.iter().all(|arg| arg.name != "self").then(|| quote!(move));
    let safety = tokens::safety("its review says that the call touches only what its arguments name.");
    let work = quote!(#(let #size_names = #sizes;)* let work = #owning |#(#names: #types),*| -> Result<_> { #work };);
    let may_be_safe = hook.core.then(|| quote!(#[allow(unused_unsafe)]));
    if !hook.takes_uses {
        let wrap =
            hook.unwrapped.as_ref().and_then(|it| it.result.as_deref()).map(ident).map(|handle| quote!(.map(#handle)));
        return quote! {
            #work
            #safety
            #may_be_safe
            let result = unsafe { #owner.#method(#(#case,)* #(#size_names,)* #(#args,)* work) } #wrap;
            #end
        };
    }
    quote! {
        #uses
        #work
        #safety
        #may_be_safe
        let result = unsafe { #owner.#method(#(#case,)* #(#size_names,)* #(#args,)* uses, work) };
        #end
    }
}

/// What all the calls of one wrapper share.
struct Site<'a> {
    function: &'a str,
    home: Option<&'a str>,
    is_unsafe: bool,
    /// The arguments whose C form has already been made.
    ready: Vec<&'a str>,
}

impl<'a> Site<'a> {
    /// The calls of a generic wrapper in a `match`, after the arguments that are the same in all. Or those of any other.
    fn by_element(mut self, calls: &'a [Call]) -> TokenStream {
        let Some(first) = calls.first().filter(|call| call.member.is_some()) else {
            return self.body(&Vec::from_iter(calls));
        };
        let form = |call: &Call, arg: &Arg| self.prepare(call, &arg.name, &arg.kind).to_string();
        let is_shared = |arg: &&Arg| {
            let is_generic = first.member.iter().flat_map(|it| &it.retyped).any(|(name, _)| *name == arg.name);
            let is_like = |call: &Call, other: &Arg| {
                other.name == arg.name && other.ty == arg.ty && form(call, other) == form(first, arg)
            };
            match arg.kind {
                ArgKind::Aligned => true,
                ArgKind::Value(_) | ArgKind::Given { .. } if !is_generic => {
                    calls.iter().all(|call| call.args.iter().any(|other| is_like(call, other)))
                }
                _ => false,
            }
        };
        let shared = Vec::from_iter(first.args.iter().filter(is_shared));
        let prepared = TokenStream::from_iter(shared.iter().map(|arg| self.prepare(first, &arg.name, &arg.kind)));
        self.ready = shared.iter().map(|arg| arg.name.as_str()).collect();
        let kinds = tokens::group(calls.iter().filter_map(|call| Some((&call.member.as_ref()?.kind, call))));
        let arms = kinds.into_iter().map(|(kind, calls)| {
            let (kind, body) = (ident(kind), self.body(&calls));
            quote!(convert::Kind::#kind => { #body })
        });
        let function = self.function;
        quote!(#prepared match T::KIND { #(#arms)* _ => Err(convert::unreviewed(#function)), })
    }

    fn body(&self, calls: &[&Call]) -> TokenStream {
        let (last, others) = calls.split_last().expect("a wrapper without calls has another body");
        let (function, is_partial, last) = (&last.source, last.is_partial, self.call(last));
        let spans = calls.iter().map(|call| tokens::span(call.span));
        if others.is_empty() {
            let check = is_partial.then(|| quote!(sys::LIBRARY.select(#function, &[#(#spans),*])?;));
            return quote!(#check #last);
        }
        let (indices, arms) = ((0..).map(Literal::usize_unsuffixed), others.iter().map(|call| self.call(call)));
        let indices = indices.take(others.len());
        quote! {
            match sys::LIBRARY.select(#function, &[#(#spans),*])? {
                #(#indices => { #arms })*
                _ => { #last }
            }
        }
    }

    fn call(&self, call: &Call) -> TokenStream {
        let (buffers, others): (Vec<_>, Vec<_>) = call
            .args
            .iter()
            .filter(|arg| !self.ready.contains(&arg.name.as_str()))
            .partition(|arg| matches!(arg.kind, ArgKind::Buffer { .. }));
        let counted = |arg: &Arg| matches!(arg.kind, ArgKind::Buffer { len: BufferLen::Counted(_), .. });
        let count = buffers.iter().any(|arg| counted(arg)).then(|| {
            let args = call.args.iter().map(|arg| if counted(arg) { quote!(core::ptr::null_mut()) } else { pass(arg) });
            let (safety, function) = (self.safety(), ident(&call.function));
            quote!(#safety unsafe { sys::#function(#(#args),*) }?;)
        });
        let prepare = |args: &[&Arg]| args.iter().map(|arg| self.prepare(call, &arg.name, &arg.kind)).collect();
        let prepared = [prepare(&others), count.into_token_stream(), prepare(&buffers)];
        let (function, args) = (ident(&call.function), call.args.iter().map(pass));
        let (safety, invoke) = (self.safety(), quote!(unsafe { sys::#function(#(#args),*) }));
        // Without `?` there is less to compile.
        if call.result.is_none() && call.outputs.is_empty() && call.member.is_none() {
            return quote!(#(#prepared)* #safety #invoke);
        }
        let statement = match call.result.as_deref().map(ident) {
            None => quote!(#safety #invoke?;),
            Some(result) if call.answers.is_empty() => quote!(#safety let #result = #invoke?;),
            Some(result) => {
                let arms = call.answers.iter().map(|(code, answer)| match code {
                    None => quote!(Ok(()) => #answer,),
                    Some(code) => quote!(Err(error) if error.name() == Some(#code) => #answer,),
                });
                quote!(#safety let #result = match #invoke { #(#arms)* Err(error) => return Err(error), };)
            }
        };
        let statement = buffers.iter().fold(statement, |statement, buffer| {
            let ArgKind::Buffer { len: BufferLen::Counted(count), .. } = &buffer.kind else { return statement };
            let (name, count) = (ident(&buffer.name), ident(count));
            // Some drivers refuse a buffer with no room.
            quote!(if !#name.is_empty() { #statement #name.truncate(convert::number(#count)?); })
        });
        // Handles are taken first, so that a later conversion's error destroys them.
        let handles = call.outputs.iter().flat_map(|output| [member(output), self.adopt(output), finish(output)]);
        let results: Vec<_> = call
            .outputs
            .iter()
            .map(|it| if it.into.is_some() { ident(&it.local).into_token_stream() } else { result(it) })
            .collect();
        let results = if results.len() == 1 { quote!(#(#results)*) } else { quote!((#(#results),*)) };
        let same = tokens::safety("in this arm, that is the generic type.");
        let retyped = call.member.iter().flat_map(|it| &it.retyped).map(|(name, ty)| {
            let name = ident(name);
            quote!(#same let #name: #ty = unsafe { convert::retype(#name) };)
        });
        let end = match call.member.as_ref().is_some_and(|it| it.retypes_output) {
            true => {
                quote!(let results = #results; #same let results = unsafe { convert::retype(results) }; Ok(results))
            }
            false => quote!(Ok(#results)),
        };
        quote!(#(#retyped)* #(#prepared)* #statement #(#handles)* #end)
    }

    fn safety(&self) -> TokenStream {
        tokens::safety(match self.is_unsafe {
            true => "each argument has the role that its review gave it, and the caller owes the rest.",
            false => "each argument has the role that its review gave it.",
        })
    }

    /// The statements that make an argument's C form.
    fn prepare(&self, call: &Call, label: &str, kind: &ArgKind) -> TokenStream {
        let name = ident(label);
        match kind {
            ArgKind::Given { source, borrowed, kind } => {
                let source: TokenStream = source.parse().expect("`resolve` makes it of checked names");
                let (borrow, rest) = (borrowed.then(|| quote!(&)), self.prepare(call, label, kind));
                quote!(let #name = #borrow #source; #rest)
            }
            ArgKind::Value(conversion) if matches!(conversion.how, How::Same) && conversion.newtype.is_none() => {
                quote!()
            }
            ArgKind::Value(conversion) => {
                let value = to_c(conversion, quote!(#name));
                quote!(let #name = #value;)
            }
            ArgKind::In(conversion, c_type, None) => {
                let value = to_c(conversion, quote!(#name));
                quote!(let mut #name: #c_type = #value;)
            }
            ArgKind::In(conversion, c_type, Some(path)) => {
                let write = conversions::write(path, to_c(conversion, quote!(#name)));
                quote!(let mut #name = { let mut raw = #c_type::default(); #write raw };)
            }
            ArgKind::Buffer { element, is_number, len: BufferLen::Counted(count) } => {
                let count = ident(count);
                buffer(label, element, *is_number, quote!(convert::number(#count)?))
            }
            ArgKind::OutWord(c_type) => quote!(let mut #name = 0 as #c_type;),
            ArgKind::Out(c_type, presets) => {
                let safety = tokens::safety("zero bytes are a value of every C type.");
                let set =
                    presets.iter().map(|(path, value)| conversions::write_to(label, path, conversions::fixed(value)));
                quote!(#safety let mut #name: #c_type = unsafe { core::mem::zeroed() }; #(#set)*)
            }
            ArgKind::Buffer { element, is_number, len: BufferLen::Fixed(len) } => {
                buffer(label, element, *is_number, Literal::u32_unsuffixed(*len).into_token_stream())
            }
            ArgKind::Buffer { element, is_number, len: BufferLen::Asked { function, count, params } } => {
                let buffer = buffer(label, element, *is_number, quote!(convert::number(#name)?));
                let (function, safety) = (ident(function), self.safety());
                let args = call.args.iter().zip(params).map(|(other, ty)| match other.name == label {
                    true => quote!(&raw mut #name),
                    false => cast(uncast(other), other.cast.as_ref().map(|_| ty)),
                });
                quote! {
                    let mut #name: #count = 0;
                    #safety
                    unsafe { sys::#function(#(#args),*) }?;
                    #buffer
                }
            }
            ArgKind::CountAt { of, c_type } => {
                let of = ident(of);
                quote!(let mut #name: #c_type = convert::number(#of.len())?;)
            }
            ArgKind::Marker { constant, .. } => {
                let constant = conversions::constant(constant);
                quote!(let #name = #constant.value::<usize>(&sys::LIBRARY)?;)
            }
            ArgKind::Aligned => quote!(let #name = convert::Aligned(#name);),
            ArgKind::Str { optional: false } => quote!(let #name = convert::c_string(#label, #name)?;),
            ArgKind::Str { optional: true } => quote!(let #name = convert::optional_c_string(#label, #name)?;),
            ArgKind::Path => quote!(let #name = convert::c_path(#name.as_ref())?;),
            ArgKind::Strs => quote!(let mut #name = convert::CStrings::new(#label, #name)?;),
            ArgKind::Count(_) | ArgKind::Memory | ArgKind::Handle { .. } | ArgKind::Slice { .. } => quote!(),
            ArgKind::Null | ArgKind::Fixed(_) | ArgKind::Variable(_) | ArgKind::Address(_) | ArgKind::Ptr => quote!(),
        }
    }

    /// The statements that take over what an output points to.
    fn adopt(&self, output: &Output) -> TokenStream {
        let local = ident(&output.local);
        if matches!(output.kind, OutputKind::LentText) {
            let safety = tokens::safety("its review says that the call points it at text which is still alive.");
            return quote!(#safety let #local = unsafe { convert::lent_text(#local) };);
        }
        let OutputKind::Handle { rust, cast: c_type, parents, pointer, lent, state } = &output.kind else {
            return quote!();
        };
        let state = state.then(|| match parents.first().map(|parent| ident(parent)) {
            Some(parent) => quote!(, From::from(#parent)),
            None => quote!(, Default::default()),
        });
        let constructor = ident(if *lent { "from_lent" } else { "from_parts" });
        let (rust, parents) = (ident(rust), parents.iter().map(|parent| ident(parent)));
        let (function, raw) = (self.function, cast(quote!(#local), c_type.as_ref()));
        let check = pointer.then(|| quote!(convert::non_null(#function, #local as usize)?;));
        let home = self.home.map(ident).map_or(quote!(None), |home| quote!(#home.0.home()));
        let safety = tokens::safety(match lent {
            true => "its review says that the call lends this handle for as long as these parents live.",
            false => "the call made this handle, and its review names these parents.",
        });
        quote! {
            #check
            #safety
            let #local = unsafe { #rust::#constructor(#raw, #home, vec![#(Box::new(#parents.0.clone())),*] #state) };
        }
    }
}

/// The statement that makes `name` a buffer of `len` zeroed elements.
fn buffer(name: &str, element: &syn::Type, is_number: bool, len: TokenStream) -> TokenStream {
    let name = ident(name);
    if is_number {
        return quote!(let mut #name = convert::buffer::<#element>(#len)?;);
    }
    let safety = tokens::safety("zero bytes are a value of every C type.");
    quote!(#safety let mut #name = convert::filled::<#element>(#len, unsafe { core::mem::zeroed() })?;)
}

/// An argument as it stands in the call.
fn pass(arg: &Arg) -> TokenStream {
    cast(uncast(arg), arg.cast.as_ref())
}

fn cast(value: TokenStream, ty: Option<&syn::Type>) -> TokenStream {
    if ty.is_some() { quote!(#value as #ty) } else { value }
}

fn uncast(arg: &Arg) -> TokenStream {
    let name = ident(&arg.name);
    match &arg.kind {
        ArgKind::Given { kind, .. } if matches!(**kind, ArgKind::In(..)) => quote!(&raw mut #name),
        ArgKind::Value(_) | ArgKind::Ptr | ArgKind::Given { .. } => quote!(#name),
        ArgKind::In(..) | ArgKind::Out(..) | ArgKind::OutWord(_) | ArgKind::CountAt { .. } => quote!(&raw mut #name),
        ArgKind::Aligned => quote!(&raw const #name),
        ArgKind::Memory => quote!(#name.address()),
        ArgKind::Marker { callback: true, .. } => quote!(convert::callback(#name)),
        ArgKind::Marker { callback: false, .. } => quote!(#name),
        ArgKind::Handle { by_value: true, .. } => quote!(#name.as_raw()),
        ArgKind::Handle { context, optional, .. } => {
            let raw = if *context { quote!(#name.0.context()) } else { quote!(#name.0.raw()) };
            if *optional { quote!(#name.map_or(0, |#name| #raw)) } else { quote!(#raw) }
        }
        ArgKind::Buffer { .. } | ArgKind::Slice { mutable: true } | ArgKind::Strs => quote!(#name.as_mut_ptr()),
        ArgKind::Str { optional: false } | ArgKind::Path | ArgKind::Slice { mutable: false } => {
            quote!(#name.as_ptr())
        }
        ArgKind::Str { optional: true } => quote!(convert::text_or_null(#name.as_deref())),
        ArgKind::Count(of) => {
            let names = of.iter().map(|name| ident(name));
            quote!(convert::count(&[#((#of, #names.len())),*])?)
        }
        ArgKind::Variable(accessor) => {
            let accessor = ident(accessor);
            quote!(*sys::#accessor()?)
        }
        ArgKind::Address(accessor) => {
            let accessor = ident(accessor);
            quote!(sys::#accessor()?)
        }
        ArgKind::Null => quote!(Default::default()),
        ArgKind::Fixed(fixed) => conversions::fixed(fixed),
    }
}

fn result(output: &Output) -> TokenStream {
    let local = ident(&output.local);
    match &output.kind {
        OutputKind::Value(conversion) => from_c(conversion, quote!(#local)).value(),
        OutputKind::Handle { .. } | OutputKind::LentText | OutputKind::Plain => {
            quote!(#local)
        }
        OutputKind::Text => quote!(convert::text(#local)),
    }
}

/// The statement that gives an output to the function of its `into(..)`.
fn finish(output: &Output) -> TokenStream {
    let Some(Finisher { function, takes, args, handle }) = &output.into else { return quote!() };
    let (local, first, value) = (ident(&output.local), first_argument(*takes), result(output));
    let safety = tokens::safety("its review says that this function takes what the call returns.");
    let made = quote!(unsafe { #function(#first #value #(, #args)*) });
    let made = handle.as_deref().map(ident).map_or(quote!(#made?), |handle| quote!(#handle(#made)));
    quote!(#safety let #local = #made;)
}

/// The statement that narrows an output to the one member that is returned.
fn member(output: &Output) -> TokenStream {
    let local = ident(&output.local).into_token_stream();
    let narrow = |path| conversions::let_read(local.clone(), conversions::read(local.clone(), path), path.in_union);
    output.member.as_ref().map(narrow).unwrap_or_default()
}
