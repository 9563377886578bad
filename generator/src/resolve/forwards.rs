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
        Some(forward(topic, &path, &ForwardSpec { signature, doc, safety: None, to: None }, &cores))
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
    let target = entry.to.as_ref().map_or(Ok(name.clone()), naming::identifier)?;
    let wrong = || entry.signature.error("expected a signature such as `fn(&self, name: &str) -> Result<Function>`");
    let (is_unsafe, rest) = (entry.safety.is_some(), entry.signature.strip_prefix("fn").ok_or_else(wrong)?);
    let text = format!("{} fn {name} {rest}", if is_unsafe { "unsafe" } else { "" });
    let signature =
        syn::parse_str::<syn::Signature>(&text).ok().filter(|it| it.receiver().is_some()).ok_or_else(wrong)?;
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
    Ok((function, Forward { topic, owner, signature, doc, aliases: Vec::new(), target, args, can_fail, handle }))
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
        None => Passed::Plain,
    }
}
