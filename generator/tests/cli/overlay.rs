//! A user's spec over the built-in one, and what becomes of it under a newer generator.

use gpubind_tests::needs::{self, Outcome};

use crate::harness::{Build, Project, Run};
use crate::releases::dial;

trials! {
    an_overlay_holds_only_what_was_added_and_gets_later_fixes
    a_release_that_is_shipped_later_is_not_there_twice
    other_headers_of_a_shipped_release_win
    builtin_code_serves_a_release_that_is_like_one_beside_it
    names_that_the_user_published_keep_their_meaning
    a_review_of_the_same_function_stays_beside_the_builtin_one
    an_entry_that_clashes_gives_way_and_is_named
    a_replacement_holds_until_the_builtin_one_changes
    a_replaced_review_does_not_cover_what_only_the_builtin_one_saw
    an_acceptance_lapses_where_a_newer_review_does_not_fit
    settings_are_laid_over_key_by_key
    a_library_of_the_users_keeps_its_name
    mistakes_in_an_overlay_are_named
    a_spec_of_ones_own_libraries_has_no_others
}

const BASE: &str = "spec/gpubind.toml";
const WRAPPERS: &str = "generated/src/dial/reviewed/values.rs";
const CHECK: &[&str] = &["generate", "--check"];
const TURN: &str = "[fn.dial_turn]\ndoc = 'Turns it.'\nname = 'turn'\n";

/// The project whose spec is built in, with release 1, and a user who has added and accepted release 2.
fn projects() -> Outcome<(Project, Project)> {
    let upstream = dial()?;
    let user = Project::new()?.over(&upstream);
    user.copy(&upstream.path("new"), "new")?;
    user.run(&["add", "dial", "new"])?.says(&["warning: `dial_read`", "<built-in>/dial/values.toml:1"]);
    user.run(&["accept", "dial_read"])?;
    Ok((upstream, user))
}

fn add(project: &Project, major: u32, declarations: &str) -> Outcome<Run> {
    project.write("sdk/include/dial.h", format!("#define DIAL_MAJOR {major}\n{declarations}"))?;
    project.run(&["add", "dial", "sdk"])
}

/// Follows a warning's advice to list something under `[replace]`.
fn replace_as_told(user: &Project, run: &Run) -> Outcome {
    let line = run.stderr.lines().map(str::trim).find(|line| line.starts_with("\"dial/")).ok_or("no line is given")?;
    let base = user.read(BASE)?;
    user.write(BASE, format!("{}[replace]\n{line}\n", base.split("[replace]").next().unwrap_or_default()))
}

/// All of the library's module.
fn output(project: &Project) -> Outcome<String> {
    Ok(String::from_utf8(project.files("generated/src/dial")?.into_values().flatten().collect())?)
}

fn is_clean(project: &Project) -> Outcome {
    assert!(!project.run(&[])?.stderr.contains("warning"));
    project.untouched(&mut project.command(CHECK), 0).map(drop)
}

fn an_overlay_holds_only_what_was_added_and_gets_later_fixes() -> Outcome {
    let (upstream, user) = projects()?;
    let stored = user.files("spec")?;
    let paths = Vec::from_iter(stored.keys().filter_map(|path| path.to_str()));
    assert_eq!(paths, ["dial/releases/2.0.json", "dial/reviewed.lock", "gpubind.toml"]);
    assert!(user.read("spec/dial/reviewed.lock")?.contains("[reviewed]\n\n[accepted]\ndial_read = "));

    upstream.edit("spec/dial/values.toml", "Reads it.", "Reads it well.")?;
    upstream.write("spec/dial/manual/zero.rs", "/// Zero.\npub const ZERO: i64 = 0;\n")?;
    is_clean(&user)?;
    let wrappers = user.read(WRAPPERS)?;
    assert!(wrappers.contains("Reads it well.") && wrappers.contains("dial_read_r2_0"), "{wrappers}");
    assert!(user.read("generated/src/dial/mod.rs")?.contains("ZERO") && user.files("spec")? == stored);
    Ok(())
}

fn a_release_that_is_shipped_later_is_not_there_twice() -> Outcome {
    let (upstream, user) = projects()?;
    let generated = user.files("generated")?;
    upstream.run(&["add", "dial", "new"])?;
    upstream.run(&["accept", "dial_read"])?;
    user.run(&[])?.says(&["dial 2.0 is built in; spec/dial/releases/2.0.json is from the same headers"]);
    assert!(user.files("generated")? == generated && !user.path("spec/dial/reviewed.lock").exists());
    user.remove("spec/dial/releases/2.0.json")?;
    user.untouched(&mut user.command(CHECK), 0).map(drop)
}

fn other_headers_of_a_shipped_release_win() -> Outcome {
    let upstream = dial()?;
    add(&upstream, 2, "void dial_read(int *value);\nvoid dial_turn(void);\n#define DIAL_STEP 1\n")?;
    upstream.write("spec/dial/turns.toml", TURN)?;
    upstream.run(&[])?;
    let user = Project::new()?.over(&upstream);
    add(&user, 2, "void dial_read(int *value);\n#define DIAL_STEP 5\n")?.says(&["dial 2.0: recorded", "wins"]);
    assert!(user.read("generated/src/dial/sys/constants.rs")?.contains("DIAL_STEP: c_int = 5"));
    assert!(user.read("generated/src/dial/reviewed/turns.rs")?.contains("fn turn("));
    is_clean(&user)
}

fn builtin_code_serves_a_release_that_is_like_one_beside_it() -> Outcome {
    let upstream = dial()?;
    upstream.edit("spec/dial/library.toml", r#"minor = "0""#, r#"minor = "DIAL_MINOR""#)?;
    let header = |minor: u32, more: &str| format!("#define DIAL_MINOR {minor}\nvoid dial_read(int *value);\n{more}");
    add(&upstream, 1, &header(9, "#define DIAL_FAST 1\n"))?;
    let code =
        "// Without `DIAL_FAST` on 1.0: it is not asked for there.\npub const FAST: i32 = super::sys::DIAL_FAST;\n";
    upstream.write("spec/dial/manual/fast.rs", code)?;

    let user = Project::new()?.over(&upstream);
    add(&user, 1, &header(3, ""))?;
    is_clean(&user)?;
    user.write("sdk/include/dial.h", format!("#define DIAL_MAJOR 1\n{}", header(5, "#define DIAL_FAST 2\n")))?;
    user.refuses(&["add", "dial", "sdk"])?.says(&["another value", "on dial 1.5", "replace the entry or file"]);
    Ok(())
}

fn names_that_the_user_published_keep_their_meaning() -> Outcome {
    let header = |ty: &str| format!("void dial_read(int *value);\ntypedef {ty} dial_mark;\nvoid dial_set({ty} to);\n");
    let upstream = dial()?;
    let user = Project::new()?.over(&upstream);
    add(&user, 2, &header("short"))?;

    // Published together, the newest has the plain names.
    add(&upstream, 2, &header("short"))?;
    add(&upstream, 3, &header("double"))?;
    upstream.edit("spec/dial/reviewed.lock", r#"["2.0"], ["3.0"]"#, r#"["2.0", "3.0"]"#)?;
    let code = "use super::sys::{self, dial_mark_r2_0};\n\
        /// Both.\npub fn both() -> (dial_mark_r2_0, sys::dial_mark) {\n    (1_i16, 2_f64)\n}\n";
    upstream.write("spec/dial/manual/marks.rs", code)?;
    is_clean(&upstream)?;
    assert!(output(&upstream)?.contains("type dial_mark = f64;"));

    is_clean(&user)?;
    let types = output(&user)?;
    assert!(types.contains("type dial_mark = c_short;") && types.contains("type dial_mark_r3_0 = f64;"), "{types}");
    assert!(user.read("generated/src/dial/sys/functions.rs")?.contains("fn dial_set(to: c_short)"));

    // Each file keeps its text, and the names in it their meaning.
    user.write("spec/dial/library.toml", "default = true")?;
    let own = "/// Mine.\npub fn mine() -> (super::sys::dial_mark, super::sys::dial_mark_r3_0) {\n    super::marks::both()\n}\n";
    user.write("spec/dial/manual/mine.rs", own)?;
    user.run(&[])?;
    assert_eq!(user.read("generated/src/hand-written/dial/manual/marks.rs")?, code);
    let test = "use gpubind_generated::dial;\n#[test]\nfn marks() {\n    assert_eq!([dial::both(), dial::mine()], [(1, 2.0); 2]);\n}\n";
    user.write("names.rs", test)?;
    let support = needs::repository().join("runtime/support");
    upstream.copy(&support.join("src"), "support")?;
    upstream.write("support.toml", std::fs::read(support.join("Cargo.toml"))?)?;
    Build::new(&user, &[("names", user.path("names.rs"))])?.test("names", [])
}

fn a_review_of_the_same_function_stays_beside_the_builtin_one() -> Outcome {
    let header =
        |more: &str| format!("void dial_read(int *value);\nenum way {{ UP{more} }};\nvoid dial_turn(enum way to);\n");
    let review = |name: &str| format!("[fn.dial_turn]\ndoc = 'Turns.'\nname = '{name}'\nparams.to = 'const(UP)'\n");
    let upstream = dial()?;
    let user = Project::new()?.over(&upstream);
    add(&user, 2, &header(""))?;
    user.write("spec/dial/values.toml", review("twist"))?;
    is_clean(&user)?;

    // Release 3 has the same ABI and another fingerprint, and stands for both.
    add(&upstream, 2, &header(""))?;
    add(&upstream, 3, &header(", DOWN"))?;
    upstream.edit("spec/dial/reviewed.lock", r#"["2.0"], ["3.0"]"#, r#"["2.0", "3.0"]"#)?;
    upstream.write("spec/dial/turns.toml", review("turn"))?;
    is_clean(&upstream)?;
    is_clean(&user)?;
    let wrappers = user.read(WRAPPERS)?;
    assert!(wrappers.contains("fn twist(") && wrappers.contains("fn dial_read("), "{wrappers}");
    assert!(user.read("generated/src/dial/reviewed/turns.rs")?.contains("fn turn("));
    Ok(())
}

fn an_entry_that_clashes_gives_way_and_is_named() -> Outcome {
    let (upstream, user) = projects()?;
    let way = |doc: &str| format!("[enum.Way]\ndoc = '{doc}'\nvariants.Major = 'It.'\nprefix = 'DIAL_'\n");
    user.write("spec/dial/own.toml", TURN.replace("Turns it.", "Mine.") + &way("Mine."))?;
    is_clean(&user)?;
    let stored = (user.read("spec/dial/own.toml")?, user.read("spec/dial/reviewed.lock")?);

    upstream.run(&["add", "dial", "new"])?;
    upstream.write("spec/dial/turns.toml", TURN.to_owned() + &way("Ours."))?;
    upstream.run(&[])?;
    let warnings = ["your `dial/fn.dial_turn` gives way", "own.toml:3", "built-in `dial/enum.Way` has the same name"];
    user.run(&[])?.says(&warnings);
    user.refuses(CHECK)?.says(&warnings);
    assert!(user.read("generated/src/dial/reviewed/turns.rs")?.contains("fn turn("));
    assert!(!user.path("generated/src/dial/reviewed/own.rs").exists());
    assert_eq!((user.read("spec/dial/own.toml")?, user.read("spec/dial/reviewed.lock")?), stored);

    // The same name for another function.
    user.write("spec/dial/own.toml", TURN.replace("'turn'", "'dial_read'"))?;
    user.run(&[])?.says(&["two items have the name `dial_read`"]);
    user.write("spec/dial/own.toml", TURN.replace("'turn'", "'twist'"))?;
    is_clean(&user)?;

    upstream.write("spec/dial/manual/zero.rs", "pub const ZERO: i64 = 0;\n")?;
    user.write("spec/dial/manual/none.rs", "pub const ZERO: u8 = 0;\n")?;
    user.run(&[])?.says(&["this whole file gives way", "spec/dial/manual/none.rs:1"]);
    assert!(
        user.path("generated/src/hand-written/dial/manual/zero.rs").exists()
            && !user.path("generated/src/hand-written/dial/manual/none.rs").exists()
    );
    Ok(())
}

fn a_replacement_holds_until_the_builtin_one_changes() -> Outcome {
    let review = "[fn.dial_read]\ndoc = 'Mine.'\nparams = { value = 'out i64' }\n";
    for (file, text, output) in [
        ("spec/dial/values.toml", review, WRAPPERS),
        (
            "spec/dial/manual/zero.rs",
            "/// Mine.\npub const ZERO: i64 = 0;\n",
            "generated/src/hand-written/dial/manual/zero.rs",
        ),
    ] {
        let (upstream, user) = projects()?;
        upstream.write(file, text.replace("Mine.", "Ours."))?;
        user.write(file, text)?;
        let uses = |doc: &str| Outcome::Ok(user.read(output)?.contains(doc));
        replace_as_told(&user, &user.run(&[])?)?;
        assert!(uses("Ours.")?);
        is_clean(&user)?;
        assert!(uses("Mine.")? && !uses("Ours.")?);

        upstream.edit(file, "Ours.", "Mended.")?;
        replace_as_told(&user, user.run(&[])?.says(&["has changed since this replaced it, and is used"]))?;
        assert!(uses("Mended.")? && user.read(file)? == text);
        is_clean(&user)?;
        assert!(uses("Mine.")?);
    }
    Ok(())
}

fn a_replaced_review_does_not_cover_what_only_the_builtin_one_saw() -> Outcome {
    let (upstream, user) = projects()?;
    user.write("spec/dial/values.toml", "[fn.dial_read]\ndoc = 'Mine.'\nparams = { value = 'out i64' }\n")?;
    replace_as_told(&user, &user.run(&[])?)?;
    is_clean(&user)?;
    add(&upstream, 3, "void dial_read(short *value);\n")?;
    upstream.run(&["accept", "dial_read"])?;
    user.run(&[])?.says(&["`dial_read` has an ABI on 3.0 that its review did not see", "spec/dial/values.toml:1"]);
    assert!(!user.read(WRAPPERS)?.contains("dial_read_r3_0"));
    Ok(())
}

fn an_acceptance_lapses_where_a_newer_review_does_not_fit() -> Outcome {
    let (upstream, user) = projects()?;
    upstream.edit("spec/dial/values.toml", "out i64", "out")?;
    user.run(&[])?.says(&["no longer fits", "`dial_read` has an ABI on 2.0 that its review did not see"]);
    assert!(!user.read(WRAPPERS)?.contains("dial_read_r2_0"));
    user.refuses(&["accept", "dial_read"])?.says(&["on 2.0 the wrapper would be"]);
    Ok(())
}

fn settings_are_laid_over_key_by_key() -> Outcome {
    let (upstream, user) = projects()?;
    let settings = "spec/dial/library.toml";
    upstream.edit(settings, "load = {}", "load.unix = { names = ['libdial.so'], folders = ['/usr/lib'] }")?;
    user.write(settings, "doc = 'My dial.'\nload.unix.folders = ['/srv', '/usr/lib']\n")?;
    is_clean(&user)?;
    let loader = user.read("generated/src/dial/sys/library.rs")?;
    assert!(loader.contains(r#"["/srv", "/usr/lib"]"#) && loader.contains("libdial.so"), "{loader}");
    assert!(user.read("generated/src/dial/mod.rs")?.contains("My dial."));
    let place = user.edit(settings, "folders", "folder")?;
    user.refuses(&[])?.says(&["unknown key `folder`", &place]);
    Ok(())
}

fn a_library_of_the_users_keeps_its_name() -> Outcome {
    let (upstream, user) = projects()?;
    let init = |header: &str| upstream.run(&["init", "knob", header, "--lib", "libknob.so"]);
    init("new/include/dial.h")?;
    user.copy(&upstream.path("spec/knob"), "spec/knob")?;
    upstream.remove("spec/knob")?;
    is_clean(&user)?;
    let generated = user.files("generated")?;

    init("old/include/dial.h")?;
    user.run(&[])?.says(&["the built-in library `knob` is left out"]);
    user.edit(BASE, "builtin = true", "builtin = true\nwithout = ['knob']")?;
    is_clean(&user)?;
    assert!(user.files("generated")? == generated);
    Ok(())
}

fn mistakes_in_an_overlay_are_named() -> Outcome {
    let (_upstream, user) = projects()?;
    let base = "format = 1\nbuiltin = true\n";
    for (path, text, cause) in [
        (BASE, "format = 2\nbuiltin = true\n".to_owned(), "this spec has format 2"),
        (BASE, format!("{base}without = ['dail']\n"), "did you mean `dial`?"),
        (BASE, format!("{base}replace.'dial/manual/none.rs' = '0'\n"), "has no `dial/manual/none.rs`"),
        (BASE, "format = 1\nbuiltin = false\nwithout = ['dial']\n".to_owned(), "no effect without `builtin = true`"),
        ("spec/dail/turns.toml", TURN.to_owned(), "spec/dail is no built-in library"),
        ("spec/dial/turns.toml", TURN.replace("dial_turn", "dial_tune"), "no release has a function `dial_tune`"),
    ] {
        user.write(path, text)?;
        assert_eq!(user.refuses(CHECK)?.says(&[cause]).errors().len(), 1);
        user.remove(path)?;
        user.write(BASE, base)?;
    }
    Ok(())
}

fn a_spec_of_ones_own_libraries_has_no_others() -> Outcome {
    let project = dial()?;
    assert!(!project.path("generated/src/hip").exists() && !project.path(BASE).exists());
    project.refuses(&["add", "hip", "new"])?.says(&["`builtin = true` in spec/gpubind.toml"]);

    project.write(BASE, "format = 1\nbuiltin = true\nwithout = ['hip', 'cuda', 'cudart']\n")?;
    let report = project.run(&["report"])?.stdout;
    assert!(report.contains("`dial_read`") && report.contains("`occaFree`") && !report.contains("hipblas"));
    project.refuses(&["init", "occa", "new/include/dial.h", "--lib", "x"])?.says(&["built-in spec has a library"]);
    let file = std::fs::read_to_string(needs::repository().join("spec/occa/library.toml"))?;
    assert_eq!(project.run(&["explain", "occa/library.toml"])?.stdout, file);
    Ok(())
}
