//! The methods that only forward to the ownership core: the entries of `[forward]`, and each core handle's `close`.

use super::plan::{Forward, HandlePlan, Held, Passed};
use super::{documentation, naming, spell};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::spec::{ForwardSpec, ManualFunction, Text, Topics};

/// The traits that an argument can be an `impl` of, each with the method that gives what the core takes.
const TRAITS: [(&str, &str); 5] = [
    ("AsView", "as_view"),
    ("AsViewMut", "as_view_mut"),
    ("AsRegion", "as_region"),
    ("AsRegionMut", "as_region_mut"),
    ("Into", "into"),
];

/// How the type starts that stands for a handle's C type in each backend.
const RAW: &str = "Raw<";

/// Plans those of `common/`. Each comes with the form in which reviews name it, which is a hand-written method's.
pub fn plan(
    topics: &Topics,
    handles: &[(Text, HandlePlan)],
    errors: &mut Diagnostics,
) -> Vec<(ManualFunction, Forward)> {
    let cores = handles.iter().filter(|(_, plan)| plan.owned.is_none());
    let cores = Vec::from_iter(cores.map(|(name, _)| name.as_str()));
    let closes = topics.all(|topic| &topic.handles).filter_map(|(topic, name, entry)| {
        let doc = entry.close.clone().filter(|_| entry.core)?;
        let (path, signature) = (doc.with(format!("{name}::close")), doc.with("fn(self) -> Result<()>".to_owned()));
        Some(forward(topic, &path, &ForwardSpec::plain(signature, doc), &cores))
    });
    let entries = topics.all(|topic| &topic.forwards).map(|(topic, path, entry)| forward(topic, path, entry, &cores));
    entries.chain(closes).filter_map(|planned| errors.keep(planned)).collect()
}

fn forward(
    topic: &str,
    path: &Text,
    entry: &ForwardSpec,
    cores: &[&str],
) -> Result<(ManualFunction, Forward), Diagnostic> {
    let (owner, name) = path.split_once("::").ok_or_else(|| path.error("a method is named `Type::method`"))?;
    if !cores.contains(&owner) {
        return Err(path.error(format!("`{owner}` is not a common handle with `core = true`")).suggest(owner, cores));
    }
    let name = naming::identifier(&path.with(name.to_owned()))?;
    let (target, last) = entry.to.as_ref().map_or(Ok((name.clone(), None)), target)?;
    let wrong = || entry.signature.error("expected a signature such as `fn(&self, name: &str) -> Result<Function>`");
    let (is_unsafe, rest) = (entry.safety.is_some(), entry.signature.strip_prefix("fn").ok_or_else(wrong)?);
    let text = format!("{} fn {name} {rest}", if is_unsafe { "unsafe" } else { "" });
    let signature =
        syn::parse_str::<syn::Signature>(&text).ok().filter(|it| it.receiver().is_some()).ok_or_else(wrong)?;
    for handle in text.split(RAW).skip(1).map(|rest| rest.split('>').next().unwrap_or(rest)) {
        if !cores.contains(&handle) {
            let error = entry.signature.error(format!("`{handle}` is not a common handle with `core = true`"));
            return Err(error.suggest(handle, cores));
        }
    }
    let mut args = Vec::new();
    for input in &signature.inputs {
        let syn::FnArg::Typed(arg) = input else { continue };
        let name = naming::identifier(&entry.signature.with(spell(&arg.pat)))?;
        args.push((name, passed(&arg.ty, cores)));
    }
    let output = spell(&signature.output);
    let forms =
        [("->", "", Held::Cloned), ("->Result<", ">", Held::Fallible), ("->Result<Option<", ">>", Held::Optional)];
    let handle = forms.into_iter().find_map(|(before, after, held)| {
        let inner = output.strip_prefix(before)?.strip_suffix(after).filter(|inner| cores.contains(inner))?;
        Some((inner.to_owned(), held))
    });
    let callees = [target.clone()].into();
    let function =
        ManualFunction { path: path.clone(), public: true, is_unsafe, signature: signature.clone(), callees };
    let doc = documentation(&[&entry.doc], entry.safety.as_deref().map(String::as_str));
    let (topic, owner, can_fail) = (topic.to_owned(), owner.to_owned(), output.starts_with("->Result<"));
    let (aliases, is_portable, gives_raw) =
        (Vec::new(), entry.portable && !text.contains(RAW), output.starts_with(&format!("->{RAW}")));
    let plan =
        Forward { topic, owner, signature, doc, aliases, target, args, last, can_fail, handle, gives_raw, is_portable };
    Ok((function, plan))
}

/// The core's method that `to` names, and the value in its parentheses.
fn target(to: &Text) -> Result<(String, Option<syn::Expr>), Diagnostic> {
    let Some((name, word)) = to.strip_suffix(')').and_then(|call| call.split_once('(')) else {
        return Ok((naming::identifier(to)?, None));
    };
    let last = match word {
        "default" => syn::parse_quote!(Default::default()),
        _ if word.parse::<bool>().is_ok() => syn::parse_str(word).expect("`true` and `false` are expressions"),
        _ => return Err(to.error("expected `default`, `true` or `false` in the parentheses")),
    };
    Ok((naming::identifier(&to.with(name.to_owned()))?, Some(last)))
}

/// Whether `forward` takes or gives the C type of `handle`.
pub fn has_c_type(forward: &Forward, handle: &str) -> bool {
    spell(&forward.signature).contains(&format!("{RAW}{handle}>"))
}

/// `forward`, with the C type of one of a module's `handles` in the place of each `Raw<Handle>`.
pub fn with_c_types(forward: &Forward, handles: &[HandlePlan]) -> Forward {
    let mut forward = forward.clone();
    let args = forward.signature.inputs.iter_mut().filter_map(|arg| match arg {
        syn::FnArg::Typed(arg) => Some(&mut *arg.ty),
        syn::FnArg::Receiver(_) => None,
    });
    let result = match &mut forward.signature.output {
        syn::ReturnType::Type(_, ty) => Some(&mut **ty),
        syn::ReturnType::Default => None,
    };
    for ty in args.chain(result).filter(|_| !forward.is_portable) {
        let handle = handles.iter().find(|it| spell(ty) == format!("{RAW}{}>", it.name));
        handle.and_then(|it| it.core_c_type.as_ref()).into_iter().for_each(|c_type| ty.clone_from(c_type));
    }
    forward
}

fn passed(ty: &syn::Type, cores: &[&str]) -> Passed {
    let (inner, handle) = match ty {
        syn::Type::Reference(reference) => (&*reference.elem, Passed::Lent),
        _ => (ty, Passed::Handle),
    };
    let text = spell(inner);
    let bound = text.strip_prefix("impl").and_then(|bound| bound.split('<').next());
    match TRAITS.iter().find(|(name, _)| Some(*name) == bound) {
        Some((_, method)) => Passed::Through(method),
        None if cores.contains(&text.as_str()) => handle,
        None if text.starts_with(RAW) => Passed::Raw,
        None => Passed::Plain,
    }
}
