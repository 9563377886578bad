//! The reviewed layer's public types are the same on every target.

use std::fs;
use std::path::Path;

use gpubind_tests::needs::{self, Outcome};
use quote::ToTokens;
use syn::visit::{self, Visit};

/// Collects the public signatures, fields, constants, aliases and enum attributes, as text.
#[derive(Default)]
struct Public(Vec<String>);

impl Public {
    fn keep(&mut self, visibility: &syn::Visibility, tokens: impl ToTokens) {
        if matches!(visibility, syn::Visibility::Public(_)) {
            self.0.push(tokens.into_token_stream().to_string());
        }
    }

    fn read(&mut self, folder: &Path) -> Outcome {
        for entry in fs::read_dir(folder)? {
            match entry?.path() {
                path if path.ends_with("sys") => {}
                path if path.is_dir() => self.read(&path)?,
                path if path.extension().is_none_or(|extension| extension != "rs") => {}
                path => self.visit_file(&syn::parse_file(&fs::read_to_string(path)?)?),
            }
        }
        Ok(())
    }

    /// Those that name a C type whose sign or size depends on the target, or one of `enums`, or a `repr`.
    fn varying(&self, enums: &[String]) -> Vec<&String> {
        let varies = |word: &str| ["c_char", "c_long", "c_ulong", "repr"].contains(&word);
        let names_enum = |after: &str| enums.iter().any(|name| after.split([' ', ']', ')']).next() == Some(name));
        self.0
            .iter()
            .filter(|text| {
                text.split([' ', '[', ']', '(', ')']).any(varies) || text.split("sys :: ").skip(1).any(names_enum)
            })
            .collect()
    }
}

impl Visit<'_> for Public {
    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.keep(&item.vis, &item.sig);
    }

    fn visit_field(&mut self, field: &syn::Field) {
        self.keep(&field.vis, &field.ty);
    }

    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Fn(item) => self.keep(&item.vis, &item.sig),
            syn::Item::Const(item) => self.keep(&item.vis, &item.ty),
            syn::Item::Type(item) => self.keep(&item.vis, &item.ty),
            syn::Item::Enum(item) => {
                item.attrs.iter().for_each(|attribute| self.keep(&item.vis, attribute.path()));
                item.variants.iter().flat_map(|it| &it.fields).for_each(|field| self.keep(&item.vis, &field.ty));
            }
            item => visit::visit_item(self, item),
        }
    }
}

pub fn no_c_char_or_enum_representation_shows_in_the_reviewed_layer() -> Outcome {
    let generated = needs::repository().join("generated/src");
    let mut enums = Vec::new();
    for library in crate::probe::libraries() {
        for file in ["enums.rs", "typedefs.rs"] {
            let text = fs::read_to_string(generated.join(library.name()).join("sys").join(file))?;
            enums.extend(text.lines().filter_map(|line| {
                let newtype = line.strip_prefix("pub struct ").and_then(|rest| Some(rest.split_once('(')?.0));
                newtype.or_else(|| line.split_once(" as ")?.1.strip_suffix(';')).map(str::to_owned)
            }));
        }
    }
    let mut public = Public::default();
    public.read(&generated)?;
    assert!(public.0.iter().any(|text| text.starts_with("fn stream")), "the reviewed layer was not read");
    assert_eq!(public.varying(&enums), [] as [&String; 0]);

    let mut bad = Public::default();
    bad.visit_file(&syn::parse_quote! {
        pub struct Name(pub [c_char; 4]);
        #[repr(u32)]
        pub enum Mode { A }
        impl Name { pub fn status(&self) -> sys::CUresult {} }
    });
    assert_eq!(bad.varying(&enums).len(), 3);
    Ok(())
}
