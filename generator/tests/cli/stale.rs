//! `add` among the headers of other releases, and with some of its own missing.

use gpubind_tests::needs::Outcome;

use crate::harness::Project;

trials! {
    a_folder_given_to_init_is_taken_from_each_release
    an_argument_that_leads_into_an_old_release_is_refused
    an_old_header_does_not_stand_in_for_a_missing_one
    another_librarys_folder_is_still_searched
    an_old_include_folder_inside_a_new_release_is_refused
    a_brought_library_is_not_taken_from_an_old_folder
    a_number_that_the_headers_contradict_is_refused
    a_missing_header_is_named_with_what_is_lost
}

const ADD: [&str; 5] = ["add", "demo", "two/include", "--release", "2.0"];
const SETTINGS: &str = "spec/demo/library.toml";

/// Two releases, whose struct is in a folder of its own and has grown. `init` gets the first, and these arguments.
fn demo(args: &[&str]) -> Outcome<Project> {
    let project = Project::new()?;
    for (root, major, fields) in [("one", 1, "int threads;"), ("two", 2, "long long memory; int threads;")] {
        let macros = format!("#define DEMO_MAJOR {major}\n#define DEMO_MINOR 0\n");
        project
            .write(format!("{root}/include/demo.h"), macros + "#include <options.h>\nint demo_start(options it);")?;
        project.write(format!("{root}/include/detail/options.h"), format!("typedef struct {{ {fields} }} options;"))?;
    }
    let init = ["init", "demo", "one/include/demo.h", "--lib", "libdemo.so", "--release", "1.0", "--"];
    project.run(&[&init, args].concat())?;
    Ok(project)
}

fn a_folder_given_to_init_is_taken_from_each_release() -> Outcome {
    for args in [&["-Ione/include/detail"][..], &["-I", "one/include/detail"]] {
        let added = demo(args)?.run(&ADD)?;
        assert!(added.stdout.contains("the size 4 became 16"), "{}", added.stdout);
    }
    Ok(())
}

fn an_argument_that_leads_into_an_old_release_is_refused() -> Outcome {
    let project = demo(&["-isystem", "one/include/detail"])?;
    let why = ["one/include/detail/options.h", "two/include/detail/options.h", "`scan.folders`"];
    project.refuses(&ADD)?.says(&why);
    project.edit(SETTINGS, "\"-isystem\", \"", "\"-I")?;
    project.refuses(&ADD)?.says(&why);
    project.edit(SETTINGS, "args =", "folders = ['detail']\nargs =")?;
    assert!(project.run(&ADD)?.stdout.contains("the size 4 became 16"));
    Ok(())
}

fn an_old_header_does_not_stand_in_for_a_missing_one() -> Outcome {
    let project = demo(&["-Ione/include/detail"])?;
    project.remove("two/include/detail")?;
    project.refuses(&ADD)?.says(&["'options.h' file not found"]);
    let with = |folder| project.untouched(project.command(&ADD).env("C_INCLUDE_PATH", project.path(folder)), 1);
    with("one/include/detail")?.says(&["one/include/demo.h, of another release", "C_INCLUDE_PATH"]);
    project.edit("two/include/demo.h", "<options.h>", "<demo_options.h>")?;
    project.write("system/demo_options.h", "typedef int options;")?;
    with("system")?.says(&["the header demo_options.h is missing from", "system/demo_options.h"]);
    Ok(())
}

fn another_librarys_folder_is_still_searched() -> Outcome {
    let project = demo(&["-Ione/include/detail", "-Iother/include"])?;
    project.write("other/include/demo_other.h", "typedef short other;")?;
    project.edit(
        "two/include/demo.h",
        "int demo_start",
        "#include <demo_other.h>\nother demo_more(void);\nint demo_start",
    )?;
    assert!(project.run(&ADD)?.stdout.contains("`demo_more`: function added"));
    Ok(())
}

fn an_old_include_folder_inside_a_new_release_is_refused() -> Outcome {
    let project = demo(&["-Ione/include/detail"])?;
    project.edit(SETTINGS, "include = [\".\"]", "include = ['include', 'core-*/include', '.']")?;
    project.copy(&project.path("one"), "new")?;
    project.copy(&project.path("two"), "new/core-2")?;
    let add = ["add", "demo", "new", "--release", "2.0"];
    project.refuses(&add)?.says(&["several SDKs", "new/include", "new/core-2/include"]);
    project.remove("new/include")?;
    project.link("new/include", &project.path("new/core-2/include"))?;
    assert!(project.run(&add)?.says(&["demo 2.0: parsed new/include"]).stdout.contains("the size 4 became 16"));
    Ok(())
}

fn a_brought_library_is_not_taken_from_an_old_folder() -> Outcome {
    let project = demo(&["-Ione/include/detail"])?;
    let include = "include = ['include', 'core-*/include']";
    project.edit(SETTINGS, "include = [\".\"]", include)?;
    project.edit(SETTINGS, "default =", "brings = ['more']\ndefault =")?;
    let settings = format!("format = 1\ndoc = 'More.'\nload = {{}}\n[scan]\nheaders = ['more.h']\n{include}");
    project.write("spec/more/library.toml", settings)?;
    project.copy(&project.path("two"), "new/core-2")?;
    project.write("new/include/more.h", "int more(void);")?;
    project.refuses(&["add", "demo", "new", "--release", "2.0"])?.says(&["but those of more in new/include"]);
    Ok(())
}

fn a_number_that_the_headers_contradict_is_refused() -> Outcome {
    let project = demo(&["-Ione/include/detail"])?;
    let stale = ["add", "demo", "one/include", "--release", "2.0"];
    project.refuses(&stale)?.says(&["by `DEMO_MAJOR`, these headers are of demo 1.0, not 2.0"]);
    project.edit(SETTINGS, "[scan]", "[scan]\nomit = ['DEMO_*']")?;
    project.run(&stale)?.says(&["warning: demo 2.0 has the very headers of 1.0"]);
    Ok(())
}

fn a_missing_header_is_named_with_what_is_lost() -> Outcome {
    let project = demo(&["-Ione/include/detail"])?;
    project.edit(SETTINGS, "[scan]", "[scan]\noptional = ['extra.h']\ncxx.headers = ['ext.h']")?;
    project.write("one/include/extra.h", "int demo_extra(void);")?;
    project.write("one/include/ext.h", "int demo_ext(int threads = 1);")?;
    project.remove("spec/demo/releases")?;
    let whole = project.run(&["add", "demo", "one/include", "--release", "1.0"])?;
    assert!(!whole.stderr.contains("warning"), "{}", whole.stderr);
    project.run(&ADD)?.says(&["warning: demo 2.0 has no extra.h", "has no ext.h", "on it: `demo_ext`, `demo_extra`"]);
    Ok(())
}
