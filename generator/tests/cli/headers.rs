//! Bad headers, SDK roots and libclangs.

use std::process::Command;

use gpubind_tests::needs::{self, Outcome};

use crate::harness::Project;
use crate::harness::fixtures::toy;

trials! {
    a_missing_header_is_named_where_it_is_asked_for
    a_clang_error_names_its_file_and_line
    a_header_that_is_cut_short_is_refused
    a_library_that_fails_leaves_the_next_its_own_releases
    a_wrong_sdk_root_is_named
    a_pinned_folder_without_headers_is_passed_over
    an_sdk_may_lack_one_of_its_libraries
    a_missing_or_wrong_libclang_is_named
    libclang_path_may_be_a_file_or_any_spelling_of_its_folder
    what_would_overflow_clangs_stack_is_refused
    depth_that_macros_make_is_named_and_never_a_silent_crash
    operators_up_to_the_limit_or_in_comments_are_read
    a_long_chain_of_records_is_reviewed_and_compared
    damaged_or_newer_facts_are_named
}

const HEADER: &str = ".sdk/toy-2.0/toy.h";

fn a_missing_header_is_named_where_it_is_asked_for() -> Outcome {
    let project = toy()?;
    let place = project.edit(HEADER, "<stdint.h>", "\"gone.h\"")?;
    project.refuses(&[])?.says(&[&format!("{place} 'gone.h' file not found")]);
    let place = project.edit("spec/toy/library.toml", "\"toy.h\"", "\"toy.h\", \"more.h\"")?;
    project.refuses(&[])?.says(&["the header more.h is missing from", ".sdk/toy-1.0", &place]);
    Ok(())
}

fn a_clang_error_names_its_file_and_line() -> Outcome {
    let project = toy()?;
    // What the first release gained is not recorded either.
    project.edit(".sdk/toy-1.0/toy.h", "int toyAdd(", "int toyNew(void);\nint toyAdd(")?;
    let place = project.edit(HEADER, "int toyAdd(", "itn toyAdd(")?;
    project.refuses(&[])?.says(&[&format!("{place} unknown type name 'itn'")]);
    Ok(())
}

fn a_header_that_is_cut_short_is_refused() -> Outcome {
    let project = toy()?;
    let whole = project.read(HEADER)?;
    for (end, words) in [
        ("int toyCut(int", "expected ')'"),
        ("struct toyCut { int a;", "expected '}'"),
        ("static inline int toyCut(void) { return 1;", "a header of toy ends inside the body of a function"),
    ] {
        project.write(HEADER, format!("{whole}{end}"))?;
        project.refuses(&[])?.says(&[words]);
    }
    Ok(())
}

fn a_library_that_fails_leaves_the_next_its_own_releases() -> Outcome {
    let project = toy()?;
    let settings = "format = 1\ndoc = 'More.'\nload = {}\nscan = { sdk = 'toy', headers = ['more.h'] }";
    project.write("spec/more/library.toml", settings)?;
    for (release, header) in [("1.0", "itn more(void);"), ("2.0", "int more(void);")] {
        project.expect_release("more", release)?;
        project.write(format!(".sdk/toy-{release}/more.h"), header)?;
    }
    let run = project.refuses(&[])?;
    assert!(run.stderr.starts_with("toy 1.0: parsed .sdk/toy-1.0\ntoy 2.0: parsed .sdk/toy-2.0\n"), "{}", run.stderr);
    assert_eq!(run.says(&["more.h:1: unknown type name 'itn'"]).errors().len(), 1);
    Ok(())
}

fn a_wrong_sdk_root_is_named() -> Outcome {
    let project = toy()?;
    project.write(HEADER, project.read(".sdk/toy-1.0/toy.h")?)?;
    project.refuses(&[])?.says(&[".sdk/toy-2.0 are of toy 1.0, not 2.0"]);
    project.remove(HEADER)?;
    project.write(".sdk/toy-2.0/usr/include/toy.h", "")?;
    project.refuses(&[])?.says(&[".sdk/toy-2.0 is not an SDK root of toy: it has no toy.h", "spec/toy/library.toml:"]);
    Ok(())
}

fn a_pinned_folder_without_headers_is_passed_over() -> Outcome {
    let project = toy()?;
    for leftover in ["toy-2.0/lib/libtoy.so.2", "toy-2.0/include/.keep", "toy-2.0"] {
        project.remove(".sdk/toy-2.0")?;
        project.write(format!(".sdk/{leftover}"), "")?;
        project.run(&["generate", "--check"])?.says(&["toy 1.0: parsed", "toy 2.0: recorded facts"]);
    }
    Ok(())
}

fn an_sdk_may_lack_one_of_its_libraries() -> Outcome {
    let project = toy()?;
    let settings = "format = 1\ndoc = 'More.'\nload = {}\nscan = { sdk = 'toy', headers = ['more.h'] }";
    project.write("spec/more/library.toml", settings)?;
    project.expect_release("more", "1.0")?;
    project.run(&[])?.says(&["more 1.0: recorded facts", "toy 1.0: parsed .sdk/toy-1.0"]);
    Ok(())
}

fn a_missing_or_wrong_libclang_is_named() -> Outcome {
    let project = toy()?;
    project.write("text/libclang.so", "not a library")?;
    for (path, words) in [
        ("absent", ["no usable libclang in LIBCLANG_PATH (absent)", "No such file"]),
        ("spec", ["no usable libclang in LIBCLANG_PATH (spec)", "holds none"]),
        ("spec/..", ["no usable libclang in LIBCLANG_PATH (spec/..)", "holds none"]),
        (".", ["no usable libclang in LIBCLANG_PATH (.)", "holds none"]),
        ("text", ["cannot use the libclang at text/libclang.so", "LIBCLANG_PATH"]),
    ] {
        assert_eq!(
            project.untouched(project.command(&[]).env("LIBCLANG_PATH", path), 1)?.says(&words).errors().len(),
            1
        );
    }
    Ok(())
}

fn libclang_path_may_be_a_file_or_any_spelling_of_its_folder() -> Outcome {
    let (project, folder) = (toy()?, needs::sdk("libclang-14")?.join("lib"));
    project.remove(".sdk/libclang-22")?;
    project.link("versions/libclang-14.so.1", &folder.join("libclang.so"))?;
    for name in ["libclang-9.so.1", "libclang-cpp.so.20", "below/other"] {
        project.write(format!("versions/{name}"), "not a library")?;
    }
    for path in [folder.join("libclang.so"), folder, "versions/below/..".into()] {
        project.untouched(project.command(&[]).env("LIBCLANG_PATH", path), 0)?.says(&["toy 2.0: parsed"]);
    }
    Ok(())
}

fn what_would_overflow_clangs_stack_is_refused() -> Outcome {
    let (project, libclang) = (toy()?, needs::sdk("libclang-14")?.join("lib"));
    project.edit(HEADER, "#include <stdint.h>", "#include <stdint.h>\n#include \"deep.h\"")?;
    for (start, step, end) in
        [("int ", "*", "a;"), ("int ", "* const /**/", "a;"), ("int a", "[1]", ";"), ("enum { A = ", "!", "1 };")]
    {
        project.write(".sdk/toy-2.0/deep.h", format!("\n{start}{}{end}", step.repeat(200_000)))?;
        for command in [&mut project.command(&[]), project.command(&[]).env("LIBCLANG_PATH", &libclang)] {
            project.untouched(command, 1)?.says(&["deep.h:2: this declarator or expression has more than 1000"]);
        }
    }
    Ok(())
}

fn depth_that_macros_make_is_named_and_never_a_silent_crash() -> Outcome {
    let project = Project::new()?;
    let nested = |depth: usize, inner: &str| format!("{}{inner}{}", "(".repeat(depth), ")".repeat(depth));
    let init = |name| ["init", name, "deep.h", "--lib", "libdeep.so"];
    project.write("deep.h", format!("\n#define DEEP {}", nested(2000, "1")))?;
    project.refuses(&init("deep"))?.says(&["deep.h:2: ", "more than 256 parentheses inside each other"]);

    // `NOT_n` is 2 to the power of n operators.
    let doubling = String::from_iter((0..20).map(|n| format!("#define NOT_{} NOT_{n} NOT_{n}\n", n + 1)));
    let nots = format!("#define NOT_0 ~\n{doubling}");
    project.write("deep.h", format!("{nots}enum {{ DEEP = NOT_20 7 }};"))?;
    project.refuses(&init("deep"))?.says(&["error: libclang crashed on the headers of deep", "nested very deeply"]);

    let (inner, outer) = (nested(200, "1"), nested(200, "INNER"));
    project.write("deep.h", format!("{nots}#define LONG NOT_14 7\n#define INNER {inner}\n#define OUTER {outer}"))?;
    project.run(&init("deep"))?.says(&["left out `OUTER`: is too large or too deep"]);
    let constants = project.read("generated/src/deep/sys/constants.rs")?;
    assert!(constants.contains("LONG: c_int = 7;") && constants.contains("INNER: c_int = 1;"), "{constants}");
    Ok(())
}

fn operators_up_to_the_limit_or_in_comments_are_read() -> Outcome {
    let (project, stars) = (toy()?, "*".repeat(1000));
    let more = format!(
        "int {stars}deep;\nenum {{ TOY_NOT = {}7 }};\n/*{stars}{stars}*/ //{stars}{stars}\n\
        #define TOY_STARS \"\\\"{stars}{stars}\"\nint toyAdd(",
        "~".repeat(1000)
    );
    project.edit(HEADER, "int toyAdd(", &more)?;
    project.run(&[])?;
    let constants = project.read("generated/src/toy/sys/constants.rs")?;
    assert!(constants.contains("TOY_NOT: c_int = 7;") && constants.contains(&stars));
    let libclang = needs::sdk("libclang-14")?.join("lib");
    project.untouched(project.command(&[]).env("LIBCLANG_PATH", libclang), 0)?;
    Ok(())
}

fn a_long_chain_of_records_is_reviewed_and_compared() -> Outcome {
    let project = Project::new()?;
    let chain: String = (0..1000).map(|n| format!("struct s{} {{ struct s{n} *next; }};\n", n + 1)).collect();
    for (folder, last) in [("old", "int"), ("new", "long")] {
        let header = format!("struct s0 {{ {last} end; }};\n{chain}void walk(struct s1000 *first);");
        project.write(format!("{folder}/chain.h"), header)?;
    }
    project.run(&["init", "chain", "old/chain.h", "--lib", "libchain.so"])?;
    project.write("spec/chain/walk.toml", "fn.walk = { doc = 'Walks.', params = { first = 'null' } }")?;
    // A stage that followed the chain by recursion would overflow so small a stack.
    let mut small = Command::new("sh");
    small.args(["-c", "ulimit -s 384 && exec \"$0\"", env!("CARGO_BIN_EXE_gpubind-gen")]);
    needs::stdout_of(small.current_dir(project.path("")))?;
    project.run(&["add", "chain", "new", "--release", "2.0"])?.says(&["warning: `walk`", "`s0`: the size 4 became 8"]);
    Ok(())
}

fn damaged_or_newer_facts_are_named() -> Outcome {
    let project = toy()?;
    project.edit("spec/toy/releases/1.0.json", "\"format\":1", "\"format\":99")?;
    project.write("spec/toy/releases/2.0.json", &project.read("spec/toy/releases/2.0.json")?[..200])?;
    project.refuses(&[])?.says(&["releases/1.0.json have format 99", "releases/2.0.json are damaged", "at line"]);
    Ok(())
}
