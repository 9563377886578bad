//! The methods of `common/`, and the check that a backend's method is the same.

use quote::format_ident;
use syn::parse_quote;

use super::plan::{CommonMethod, HandlePlan, Receiver, Returned, Signature};
use super::{documentation, naming, spell};
use crate::diagnostic::{Diagnostic, Diagnostics, Place};
use crate::spec::{ManualFunction, MethodSpec, Text, Topics};

/// Reads the common methods.
pub fn methods(topics: &Topics, handles: &[(Text, HandlePlan)], errors: &mut Diagnostics) -> Vec<(Text, CommonMethod)> {
    let handles: Vec<&str> = handles.iter().map(|(name, _)| name.as_str()).collect();
    let method = |(topic, path, entry): (&str, &Text, _)| {
        Some((path.clone(), errors.keep(method(topic, path, entry, &handles))?))
    };
    topics.all(|topic| &topic.methods).filter_map(method).collect()
}

fn method(topic: &str, path: &Text, entry: &MethodSpec, handles: &[&str]) -> Result<CommonMethod, Diagnostic> {
    let signature = Signature { is_unsafe: entry.safety.is_some(), ..declared(path, &entry.signature)? };
    if let Some(owner) = signature.owner.as_deref().filter(|owner| !handles.contains(owner)) {
        return Err(path.error(format!("`{owner}` is not a common handle")).suggest(owner, handles));
    }
    let holds = |ty: &str, (before, after): (&str, &str)| {
        ty.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).is_some_and(|inner| handles.contains(&inner))
    };
    let forms = [(("", ""), Returned::Handle), (("Option<", ">"), Returned::Optional), (("Vec<", ">"), Returned::List)];
    let output = spell(&signature.output);
    let handle_args = signature.args.iter().filter(|(_, ty)| holds(&spell(ty), ("&", "")));
    Ok(CommonMethod {
        topic: topic.to_owned(),
        doc: documentation(&[&entry.doc], entry.safety.as_deref().map(String::as_str)),
        aliases: Vec::new(),
        handle_args: handle_args.map(|(name, _)| name.clone()).collect(),
        returned: forms.iter().find(|(form, _)| holds(&output, *form)).map_or(Returned::Plain, |it| it.1),
        public: !entry.private,
        signature,
    })
}

/// The method that the spec declares under `path`.
pub fn declared(path: &Text, text: &Text) -> Result<Signature, Diagnostic> {
    let (owner, name) = path.split_once("::").ok_or_else(|| path.error("a method is named `Type::method`"))?;
    let [owner, name] = [owner, name].map(|part| naming::identifier(&path.with(part.to_owned())));
    let wrong = || text.error("expected a signature such as `fn(&self, end: &Event) -> Duration`");
    let parsed = syn::parse_str(&text.replacen("fn", "fn f", 1)).map_err(|_| wrong())?;
    let shape = shape(&parsed).filter(|shape| shape.receiver != Receiver::None).ok_or_else(wrong)?;
    Ok(Signature { owner: Some(owner?), name: name?, ..shape })
}

/// The signature of a function that is written in Rust, without its owner.
fn shape(written: &syn::Signature) -> Option<Signature> {
    let receiver = match written.receiver().map(spell).as_deref() {
        None => Receiver::None,
        Some("&self") => Receiver::Shared,
        Some("&mut self") => Receiver::Exclusive,
        Some(_) => return None,
    };
    let arg = |arg: &syn::FnArg| match arg {
        syn::FnArg::Typed(arg) => Some((spell(&arg.pat), (*arg.ty).clone())),
        syn::FnArg::Receiver(_) => None,
    };
    let output = match &written.output {
        syn::ReturnType::Default => parse_quote!(()),
        syn::ReturnType::Type(_, ty) => (**ty).clone(),
    };
    let args: Vec<_> = written.inputs.iter().filter_map(arg).collect();
    let name = written.ident.to_string();
    let plain = args.iter().all(|(name, _)| syn::parse_str::<syn::Ident>(name).is_ok());
    let generics = written.generics.params.iter().cloned().collect();
    plain.then_some(Signature { owner: None, name, generics, receiver, args, output, is_unsafe: false })
}

/// The arguments and the result, as they are compared and shown.
pub fn describe(signature: &Signature) -> String {
    let receiver = match signature.receiver {
        Receiver::None => None,
        Receiver::Shared => Some("&self".to_owned()),
        Receiver::Exclusive => Some("&mut self".to_owned()),
    };
    let args: Vec<String> = receiver.into_iter().chain(signature.args.iter().map(|(_, ty)| spell(ty))).collect();
    let prefix = if signature.is_unsafe { "unsafe " } else { "" };
    let generics: String = signature.generics.iter().map(|param| format!("<{}>", spell(param))).collect();
    format!("{prefix}fn{generics}({}) -> {}", args.join(", "), spell(&signature.output))
}

/// Checks a wrapper from roles against the common method of its name.
pub fn check(found: &Signature, place: &Place, common: &Signature) -> Result<(), Diagnostic> {
    let (found, wanted) = (describe(found), describe(common));
    if found == wanted {
        return Ok(());
    }
    Err(place
        .error(format!("`{}` is `{found}` here", common.path()))
        .help(format!("common/ declares it as `{wanted}`")))
}

/// Checks a hand-written method against the common method of its name.
pub fn check_manual(manual: &ManualFunction, common: &Signature) -> Result<(), Diagnostic> {
    let (result, output) = (format_ident!("Result"), &common.output);
    let wanted = Signature { output: parse_quote!(#result<#output>), ..common.clone() };
    let found =
        shape(&manual.signature).ok_or_else(|| manual.path.error("this does not match the method in common/"))?;
    check(&Signature { is_unsafe: manual.is_unsafe, ..found }, &manual.path.place, &wanted)
}
