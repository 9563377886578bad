//! `init`, and the lines that then make a library safe to call.

use std::fs;
use std::path::Path;
use std::process::Command;

use gpubind_tests::cc::Cc;
use gpubind_tests::needs::{self, Missing, Outcome};

use crate::harness::fixtures::path;
use crate::harness::{Build, Project};

trials! {
    a_header_becomes_a_crate_that_calls_the_library
    the_guide_binds_sqlite
    headers_are_found_however_they_include_each_other
    the_librarys_symbols_decide_the_language
    a_failed_init_leaves_nothing
    a_status_or_role_that_does_not_fit_is_refused
}

fn append(project: &Project, file: &str, text: &str) -> Outcome {
    project.write(file, format!("{}\n{text}", project.read(file)?))
}

/// A project in which `jar` is bound to the shared object `library`, and reviewed.
fn jar(library: &str) -> Outcome<Project> {
    let project = Project::new()?;
    project.copy(&path("jar/include"), "include")?;
    let left_out = ["left out `jar_vsum`: uses `va_list`", "left out `jar_weight`: uses `long double`"];
    project.run(&["init", "jar", "include/jar/jar.h", "--lib", library])?.says(&left_out);
    append(&project, "spec/jar/library.toml", &fs::read_to_string(path("jar/settings.toml"))?)?;
    project.write("spec/jar/jars.toml", fs::read(path("jar/jars.toml"))?)?;
    Ok(project)
}

fn a_header_becomes_a_crate_that_calls_the_library() -> Outcome {
    let cc = Cc::new(path("jar/jar.c")).watch(path("jar/include/jar/jar.h")).watch(path("jar/include/jar/codes.h"));
    let library = cc.arg("-I").arg(path("jar/include")).shared("libjar.so")?;
    let library = library.to_str().ok_or("the target folder is not UTF-8")?;
    let project = jar(library)?;
    project.run(&["init", "lid", "include/lid.h", "--lib", library])?.says(&["left out `lids`: is a C++ namespace"]);
    project.run(&["add", "jar", "include/jar", "--release", "1.0"])?.says(&["jar 1.0: already recorded\n"]);

    project.copy(&path("world"), "world")?;
    let cc = Cc::new(path("world/world.c")).watch(path("world/world.h")).watch(path("world/versions.map"));
    let world = cc
        .arg("-Xlinker")
        .arg("--version-script")
        .arg("-Xlinker")
        .arg(path("world/versions.map"))
        .shared("libworld.so")?;
    let run = project.run(&["init", "world", "world/world.h", "--lib", &world.to_string_lossy()])?;
    run.says(&["left out other.h: ", "world::sys has 8 functions"]);
    if !needs::stdout_of(Command::new("cc").arg("--version"))?.contains("clang") {
        run.says(&["left out `WORLD_BUILD`: depends on the compiler", "left out `WORLD_COMPILER`"]);
        assert!(!project.read("generated/src/world/sys/constants.rs")?.contains("WORLD_BUILD"));
    }
    project.write("spec/world/calls.toml", project.read("world/calls.toml")?)?;
    let build = Build::new(&project, &[("jar", path("jar/tests.rs")), ("world", path("world/tests.rs"))])?;
    build.test("jar", []).and_then(|()| build.test("world", []))
}

fn the_librarys_symbols_decide_the_language() -> Outcome {
    let project = Project::new()?;
    for (source, library) in [("plain.c", "libplain.so"), ("mangled.cpp", "libmangled.so")] {
        project.write(source, "int one(void) { return 1; }")?;
        project.link(&format!("lib/{library}"), &Cc::new(project.path(source)).shared(library)?)?;
    }
    for (name, header, library, function) in [
        ("capital", "api.H", "libabsent.so", "fn one("),
        ("c_as_hpp", "api.hpp", "lib/libplain.so", "fn one("),
        ("cxx_as_h", "api.h", "lib/libmangled.so", "fn one_cxx("),
        ("by_name", "include/api.H", "libmangled.so", "fn one_cxx("),
    ] {
        project.write(header, "int one(void);")?;
        project.run(&["init", name, header, "--lib", library])?;
        assert!(project.read(&format!("generated/src/{name}/sys/functions.rs"))?.contains(function), "{name}");
    }
    project.write("broken.h", "struct tag;\nint one(tag *it);")?;
    project
        .refuses(&["init", "broken", "broken.h", "--lib", "lib/libplain.so"])?
        .says(&["broken.h:2: must use 'struct'"]);
    project.run(&["init", "unsure", "broken.h", "--lib", "libabsent.so"])?.says(&["note: the header was read as C++"]);
    Ok(())
}

fn the_guide_binds_sqlite() -> Outcome {
    let guide = fs::read_to_string(needs::repository().join("docs/own-library.md"))?;
    let blocks = Vec::from_iter(guide.split("```").skip(1).step_by(2).filter_map(|it| Some(it.split_once('\n')?.1)));
    let [command, settings, reviews, _, program] = blocks[..] else { return Err("the guide has other blocks".into()) };
    let args = Vec::from_iter(command.split_whitespace().skip(1));
    Path::new(args[2]).metadata().map_err(|cause| Missing::new("sqlite", format_args!("{}: {cause}", args[2])))?;
    let project = Project::new()?;
    project.run(&args)?;
    append(&project, "spec/sqlite/library.toml", settings)?;
    project.write("spec/sqlite/queries.toml", reviews)?;
    project.write("guide.rs", format!("#[test] fn runs() -> gpubind_generated::Result<()> {{ {program} Ok(()) }}"))?;
    Build::new(&project, &[("guide", project.path("guide.rs"))])?.test("guide", [])
}

fn headers_are_found_however_they_include_each_other() -> Outcome {
    let project = Project::new()?;
    project.write("other/foreign.h", "void foreign(void);")?;
    for (name, header, first_line, more) in [
        ("stem", "stem.h", "#include <stem/more.h>", "stem/more.h"),
        ("folder", "api/api.h", "\u{feff} # include <api/more.h>\r", "api/more.h"),
        ("sibling", "api/api.h", "#include \"video/more.h\"", "video/more.h"),
        ("quoted", "api/api.h", "#include \"foreign.h\"\n#include \"more.h\"", "api/more.h"),
    ] {
        project.write(format!("{name}/{header}"), format!("{first_line}\nvoid first(void);"))?;
        project.write(format!("{name}/{more}"), "void more(void);")?;
        let run = project.run(&["init", name, &format!("{name}/{header}"), "--lib", "libapi.so", "--", "-Iother"])?;
        run.says(&[&format!("{name}::sys has 2 functions")]);
    }
    Ok(())
}

fn a_failed_init_leaves_nothing() -> Outcome {
    let project = Project::new()?;
    project.write("good.h", "void good(void);")?;
    project.write("bad.h", "void good(void);\nitn bad(void);")?;
    project.write("untyped.h", "void good(const uint64_t);")?;
    project.write("lost.h", "#include <gone.h>")?;
    for (args, cause) in [
        ("api absent.h --lib libapi.so", "cannot read absent.h"),
        ("api .sdk --lib libapi.so", "Is a directory"),
        ("api bad.h --lib libapi.so", "bad.h:2: unknown type name 'itn'"),
        ("api untyped.h --lib libapi.so", "untyped.h:1: type specifier missing"),
        ("api lost.h --lib libapi.so", "lost.h:1: 'gone.h' file not found"),
        ("api good.h --lib absent/libapi.so", "cannot open absent"),
        ("api good.h --lib libapi.so -- --absent", "--absent"),
        ("api good.h --lib libapi.so -- -x fortran", "expected \"c\", \"c23\" or \"c++\""),
        ("Api-2 good.h --lib libapi.so", "`Api-2` cannot be the name"),
        ("type good.h --lib libapi.so", "`type` cannot be the name"),
    ] {
        project.refuses(&Vec::from_iter(["init"].into_iter().chain(args.split(' '))))?.says(&[cause]);
    }

    let init = ["init", "api", "good.h", "--lib", "libapi.so"];
    project.write("generated/Cargo.toml", "Mine.")?;
    assert_eq!(project.command(&init).output()?.status.code(), Some(1));
    assert!(!project.path("spec").exists() && project.files("generated")?.len() == 1);
    project.remove("generated")?;
    project.run(&init)?;
    project.refuses(&init)?.says(&["spec/api already exists"]);
    Ok(())
}

fn a_status_or_role_that_does_not_fit_is_refused() -> Outcome {
    let project = jar("libjar.so")?;
    for (file, right, wrong, cause) in [
        ("library", "functions = ", "# ", "not every `int` is a status"),
        ("library", "error.int", "error.jar", "`functions` belongs to `[error.int]`"),
        ("library", "jar_p*", "jar_text", "`jar_text` matches no function that returns `int`"),
        ("library", "codes = ", "# ", "no error has the name `JAR_EMPTY`"),
        ("jars", "const(JAR_COPY)", "const(JAR_NO_LID)", "a pointer takes only a constant of its type"),
        ("jars", "const(JAR_NO_LID)", "const(2)", "a pointer takes only a constant of its type"),
        ("jars", "slice(*size) mut", "slice(*arg0) mut", "`arg0` must be a parameter that points to an integer"),
    ] {
        let file = format!("spec/jar/{file}.toml");
        let intact = project.read(&file)?;
        project.edit(&file, right, wrong)?;
        project.refuses(&[])?.says(&[cause]);
        project.write(&file, intact)?;
    }
    Ok(())
}
