//! Which public types are `Send` and `Sync`. Their private fields decide that, so the compiler is asked.

use std::collections::BTreeMap;
use std::fs;

use gpubind_tests::needs::Outcome;
use gpubind_tests::rustc;

use super::api::Api;

const HEAD: &str = "use gpubind_tests::gpubind; fn is_Send<T: Send>() {} fn is_Sync<T: Sync>() {}\n";

/// Adds `impl Send` and `impl Sync` to each type that has them under the path that a program would write.
pub fn add_auto_traits(api: &mut Api) -> Outcome {
    // The fields of the records in `sys` are public, and so recorded already.
    let parts = || api.iter().filter(|(part, _)| !part.ends_with("-sys"));
    let declared = parts().flat_map(|(_, lines)| lines).filter_map(|line| line.split_once(": type"));
    let mut generic = BTreeMap::<&str, bool>::new();
    declared.for_each(|(name, rest)| *generic.entry(name).or_default() |= rest.starts_with('<'));

    let (mut source, mut claims) = (HEAD.to_owned(), Vec::new());
    for (part, lines) in
        parts().filter(|(part, _)| !["core", "common", "families"].iter().any(|it| part.starts_with(it)))
    {
        let module = if part == "root" { String::new() } else { part.replace('-', "::") + "::" };
        let named = lines
            .iter()
            .filter_map(|line| line.strip_suffix(": exported").or(line.split_once(": type").map(|it| it.0)));
        for (name, is_generic) in named.filter_map(|name| generic.get_key_value(name)) {
            for arguments in ["", "<f32>"].into_iter().take(1 + usize::from(*is_generic)) {
                for marker in ["Send", "Sync"] {
                    source += &format!("const _: fn() = || is_{marker}::<gpubind::{module}{name}{arguments}>();\n");
                    claims.push((part.clone(), format!("{name}: impl {marker}")));
                }
            }
        }
    }
    // The last claim is false. A compiler that does not say so has stopped before it checked the others.
    source += "const _: fn() = || is_Send::<*mut ()>();\n";
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("claims.rs"), source)?;
    let (errors, messages) = rustc::errors(&folder.path().join("claims.rs"))?;
    assert!(errors.contains(&(claims.len() + 2, "E0277".to_owned())), "{messages}");
    for (_, (part, line)) in (2..).zip(claims).filter(|(number, _)| errors.iter().all(|(wrong, _)| wrong != number)) {
        api.entry(part).or_default().insert(line);
    }
    Ok(())
}
