//! Hand-written files: one unchanged copy of each in the output, and the originals for those who edit them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpubind_tests::needs::{self, Outcome, stdout_of};
use syn::{FnArg, ImplItem, Item};

use crate::harness::Project;
use crate::harness::fixtures::toy;

trials! {
    the_output_holds_each_file_once_and_unchanged
    a_copy_is_the_generators_only_while_it_is_listed
    an_included_file_is_copied_for_as_long_as_it_is_included
    errors_and_rustfmt_point_at_the_originals_and_a_package_needs_none
    the_functions_of_the_default_features_are_inline_or_generic
    a_librarys_files_can_be_mounted_beside_another_sys
}

/// The text of each hand-written file of this repository, by its path in the spec.
fn originals() -> Outcome<BTreeMap<PathBuf, String>> {
    let all = Project::new()?.files(&needs::repository().join("spec").to_string_lossy())?;
    let written = all.into_iter().filter(|(path, _)| path.iter().any(|step| step == "manual"));
    written.map(|(path, bytes)| Ok((path, String::from_utf8(bytes)?))).collect()
}

fn the_output_holds_each_file_once_and_unchanged() -> Outcome {
    let output = Project::new()?.files(&needs::repository().join("generated").to_string_lossy())?;
    let output = BTreeMap::from_iter(output.iter().map(|(path, bytes)| (path, String::from_utf8_lossy(bytes))));
    let originals = originals()?;
    assert!(originals.len() > 50);
    for (path, text) in &originals {
        let copy = Path::new("src/hand-written").join(path);
        assert!(output.get(&copy).is_some_and(|it| it == text), "{} is missing or changed", copy.display());
        // A copy with lines added would still have this start.
        let start = text.split_inclusive("\n\n").take(2).collect::<String>();
        let alike = originals.values().filter(|other| other.contains(&start)).count();
        let copies = Vec::from_iter(output.iter().filter(|(_, other)| other.contains(&start)).map(|(path, _)| path));
        assert_eq!(copies.len(), alike, "{copies:?}");
    }
    Ok(())
}

fn an_included_file_is_copied_for_as_long_as_it_is_included() -> Outcome {
    let (project, copy) = (toy()?, "generated/src/hand-written/toy/manual/texts/kernel.cu");
    project.write("spec/toy/manual/texts/kernel.cu", "\u{feff}// A kernel.\r\n")?;
    project.write("spec/toy/manual/source.rs", "pub const SOURCE: &str = include_str!(\"texts/kernel.cu\");\n")?;
    project.run(&[])?;
    assert_eq!(project.read(copy)?, "// A kernel.\n");
    project.remove("spec/toy/manual/source.rs")?;
    project.run(&[])?;
    assert!(!project.path(copy).exists());
    Ok(())
}

fn a_copy_is_the_generators_only_while_it_is_listed() -> Outcome {
    let project = toy()?;
    let [copy, mine] = ["extras", "mine"].map(|name| format!("generated/src/hand-written/toy/manual/{name}.rs"));
    project.edit(&copy, "b: i32,", "b: u8,")?;
    project.refuses(&["generate", "--check"])?.says(&["extras.rs is not up to date"]);
    project.write(&mine, "// Not the generator's.\n")?;
    project.run(&[])?;
    assert_eq!(project.read(&copy)?, project.read("spec/toy/manual/extras.rs")?);

    project.write("spec/toy/manual/mine.rs", "// The spec's.\n")?;
    project.refuses(&[])?.says(&["mine.rs is in the way"]);
    project.remove(&mine)?;
    project.run(&[])?;
    assert_eq!(project.read(&mine)?, "// The spec's.\n");
    project.remove("spec/toy/manual/mine.rs")?;
    project.run(&[])?;
    assert!(!project.path(&mine).exists());
    Ok(())
}

fn errors_and_rustfmt_point_at_the_originals_and_a_package_needs_none() -> Outcome {
    let (project, root) = (Project::named("checkout")?, needs::repository());
    for folder in [".cargo", "spec", "generated", "runtime/support"] {
        project.copy(&root.join(folder), folder)?;
    }
    for file in ["Cargo.toml", "Cargo.lock", "README.md", "rustfmt.toml"] {
        project.write(file, std::fs::read(root.join(file))?)?;
    }
    project.edit("Cargo.toml", "members = [", "members = [\"generated\", \"runtime/support\"]\n# [")?;
    let cargo = |args: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(args.split(' ')).current_dir(project.path("")).env("CARGO_NET_OFFLINE", "true");
        cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("originals"));
        cargo.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
        cargo
    };
    let check = "check --quiet -p gpubind-generated --no-default-features --features nvrtc";
    let place = project.edit("spec/nvrtc/manual/program.rs", "\nimpl ", "\nconst WRONG:u8=\"text\";\nimpl ")?;
    let (file, line) = place.trim_end_matches(':').split_once(':').ok_or("a place has a line")?;
    let printed = String::from_utf8(cargo(check).output()?.stderr)?;
    assert!(printed.contains(&format!("../{file}:{}:", line.parse::<usize>()? + 1)), "{printed}");
    let printed = String::from_utf8(cargo("fmt --check -p gpubind-generated").output()?.stdout)?;
    assert!(printed.contains(file) && printed.matches("Diff in").count() == 1, "{printed}");

    // Flags from the environment take the place of the workspace's, and a dependent crate never gets those.
    project.remove("spec")?;
    stdout_of(cargo(check).env("RUSTFLAGS", "-Dwarnings"))?;
    let packed = stdout_of(&mut cargo("package --list --allow-dirty -p gpubind-generated"))?;
    assert!(packed.contains("src/hand-written/nvrtc/manual/program.rs"), "{packed}");
    Ok(())
}

/// Any other would become machine code in the build of every program, with all that it calls.
fn the_functions_of_the_default_features_are_inline_or_generic() -> Outcome {
    let is_default =
        |path: &Path| ["common/manual", "cuda", "hip", "hiprtc", "nvrtc"].iter().any(|it| path.starts_with(it));
    let is_lazy = |attributes: &[syn::Attribute], signature: &syn::Signature| {
        let is_impl = |arg: &FnArg| quote::quote!(#arg).to_string().contains("impl ");
        attributes.iter().any(|it| it.path().is_ident("inline"))
            || signature.generics.params.len() > signature.generics.lifetimes().count()
            || signature.inputs.iter().any(is_impl)
    };
    let mut eager = Vec::new();
    for (path, text) in
        originals()?.into_iter().filter(|(path, _)| is_default(path) && path.extension() == Some("rs".as_ref()))
    {
        for item in syn::parse_file(&text)?.items {
            let functions = match item {
                Item::Fn(function) => vec![(function.attrs, function.sig)],
                Item::Impl(block) if block.trait_.is_none() && block.generics.type_params().next().is_none() => {
                    let method = |item| if let ImplItem::Fn(it) = item { Some((it.attrs, it.sig)) } else { None };
                    block.items.into_iter().filter_map(method).collect()
                }
                _ => Vec::new(),
            };
            let found = functions.iter().filter(|(attributes, signature)| !is_lazy(attributes, signature));
            eager.extend(found.map(|(_, signature)| format!("{}: {}", path.display(), signature.ident)));
        }
    }
    assert_eq!(eager, [""; 0], "these need `#[inline]`");
    Ok(())
}

/// Under an overlay that has other names in `sys`, such a file is one module deeper, and only `super::sys` has its names.
fn a_librarys_files_can_be_mounted_beside_another_sys() -> Outcome {
    for (path, text) in originals()?.iter().filter(|(path, _)| !path.starts_with("common")) {
        assert!(!text.contains("pub(super)"), "{}: write `pub(crate)`", path.display());
        let is_own = |(at, _)| text[..at].ends_with("super");
        assert!(text.match_indices("::sys::").all(is_own), "{}: reach `sys` as `super::sys`", path.display());
    }
    Ok(())
}
