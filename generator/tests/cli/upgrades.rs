//! What `add` and `accept` make of each use that a review or hand-written code has of a changed item.

use std::fs;

use gpubind_tests::cc::Cc;
use gpubind_tests::needs::Outcome;

use crate::harness::fixtures::path;
use crate::harness::{Build, Project};

trials! {
    a_program_gets_right_values_from_both_releases
    a_number_that_changes_is_found_however_it_is_written
    what_nothing_would_notice_stops_add
    what_becomes_unsupported_fails_the_check
    a_name_that_is_not_from_sys_is_left_alone
    accept_waits_for_the_hand_written_call
    each_function_must_serve_every_release
    an_older_release_is_checked_too
    a_comment_excuses_one_form_only
    other_libraries_and_common_code_are_checked
    accept_refuses_roles_that_would_keep_the_old_meaning
}

const CODE: &str = "spec/gauge/manual/code.rs";
const REVIEW: &str = "spec/gauge/review.toml";

/// A project that has the headers of releases 1 to 3 in folders of those names, and has recorded the `first`.
fn gauge(first: &str) -> Outcome<Project> {
    let project = Project::new()?;
    project.write("spec/gauge/library.toml", fs::read(path("gauge/library.toml"))?)?;
    let header = fs::read_to_string(path("gauge/gauge.h"))?;
    for major in 1..=3 {
        project.write(format!("{major}/gauge.h"), format!("#define GAUGE_MAJOR {major}\n{header}"))?;
    }
    project.run(&["add", "gauge", first])?;
    Ok(project)
}

/// Asserts that the diagnostics in `text` are one for each of `expected`: its words, at its line of `file`.
#[track_caller]
fn assert_found(text: &str, file: &str, expected: &[(usize, &str)]) {
    let lines = Vec::from_iter(text.lines());
    let found = Vec::from_iter(lines.windows(2).filter(|pair| pair[1].contains(&format!("--> {file}:"))));
    for (line, words) in expected {
        let is_it = |pair: &&[&str]| pair[0].contains(words) && pair[1].contains(&format!("{file}:{line}:"));
        assert!(found.iter().any(is_it), "expected {words:?} at line {line} in:\n{text}");
    }
    assert_eq!(found.len(), expected.len(), "{text}");
}

/// Writes the first of each pair as a line of `file`, and gives the second with that line's number.
fn write_lines<'a>(project: &Project, file: &str, lines: &[(&str, &'a str)]) -> Outcome<Vec<(usize, &'a str)>> {
    project.write(file, lines.iter().flat_map(|(line, _)| [line, "\n"]).collect::<String>())?;
    Ok((1..).zip(lines.iter().map(|(_, words)| *words)).filter(|(_, words)| !words.is_empty()).collect())
}

fn a_program_gets_right_values_from_both_releases() -> Outcome {
    let project = gauge("1")?;
    project.copy(&path("gauge/spec"), "spec/gauge")?;
    project.run(&[])?;
    let run = |reviewed: [&str; 2]| {
        let build = Build::new(&project, &[("gauge", path("gauge/tests.rs"))])?;
        (1..).zip(reviewed).try_for_each(|(major, reviewed)| {
            let cc = Cc::new(path("gauge/gauge.c")).watch(path("gauge/gauge.h")).arg(format!("-DGAUGE_MAJOR={major}"));
            let variables =
                [("GPUBIND_GAUGE_LIBRARY", cc.shared(&format!("libgauge{major}.so"))?), ("REVIEWED", reviewed.into())];
            build.test("gauge", variables.map(|(name, value)| (name.to_owned(), value)))
        })
    };
    let why = ["the parameter `right` has moved", "`gauge_shape` has changed", "`gauge_name_size` has changed"];
    project.run(&["add", "gauge", "2"])?.says(&why);
    assert!(project.run(&["report"])?.stdout.contains("| `gauge_measure` | unreviewed |"));
    run(["yes", "no"])?;
    project.run(&["accept", "gauge_get", "gauge_less", "gauge_measure", "gauge_name"])?;
    project.run(&["generate", "--check"])?;
    run(["yes", "yes"])
}

fn a_number_that_changes_is_found_however_it_is_written() -> Outcome {
    const FAST: &str = "`GAUGE_FAST` has another value than this code uses on gauge 2.0";
    const QUEUES: &str = "`GAUGE_QUEUES` has another value";
    let project = gauge("1")?;
    let lines = [
        ("use super::sys::{self as raw, GAUGE_FAST as SPEED, gauge_limit as Limit};", ""),
        ("macro_rules! pick { ($name:ident) => { super::sys::$name } }", ""),
        ("macro_rules! member { ($of:ty, $name:ident) => { <$of>::$name } }", ""),
        ("fn renamed() -> i32 { SPEED }", FAST),
        ("fn through_a_module() -> i32 { raw::GAUGE_FAST }", FAST),
        ("fn whole() -> i32 { crate::gauge::sys::r#GAUGE_FAST }", FAST),
        ("fn pasted() -> i32 { pick!(GAUGE_FAST) }", FAST),
        ("fn matched(n: i32) -> bool { matches!(n, 0..SPEED) }", FAST),
        ("impl Thing { fn method() -> i32 { use raw::GAUGE_FAST as F; F } }", FAST),
        ("fn enumerator() -> u32 { Limit::GAUGE_QUEUES.0 + Limit::GAUGE_THREADS.0 }", QUEUES),
        ("fn qualified() -> u32 { <Alias>::GAUGE_QUEUES.0 }", QUEUES),
        ("fn pasted_member() -> u32 { member!(Alias, GAUGE_QUEUES).0 }", QUEUES),
        ("fn status(code: u32) -> bool { code == raw::gauge_status::GAUGE_BUSY.0 }", "`GAUGE_BUSY` has another value"),
        ("fn commented() -> i32 { /* GAUGE_FAST_r2_0 */ SPEED }", FAST),
        ("fn both(new: bool) -> i32 { if new { raw::GAUGE_FAST_r2_0 } else { SPEED } }", ""),
        ("fn each() -> [u32; 2] { [Limit::GAUGE_QUEUES.0, raw::gauge_limit_r2_0::GAUGE_QUEUES.0] }", ""),
    ];
    let expected = write_lines(&project, CODE, &lines)?;
    project.write("spec/gauge/manual/globbed.rs", "use super::sys::*;\nconst SPEED: i32 = GAUGE_FAST;")?;
    project.write("spec/gauge/manual/shared.rs", "pub(crate) use super::sys::GAUGE_FAST as SPEED;")?;
    project.run(&[])?;
    let run = project.refuses(&["add", "gauge", "2"])?;
    assert_found(&run.says(&["`loaded::GAUGE_FAST()?`"]).stderr, CODE, &expected);
    assert_found(&run.stderr, "spec/gauge/manual/globbed.rs", &[(2, FAST)]);
    assert_found(&run.stderr, "spec/gauge/manual/shared.rs", &[(1, FAST)]);
    Ok(())
}

fn what_nothing_would_notice_stops_add() -> Outcome {
    let project = gauge("1")?;
    let lines = [
        ("fn dropped() -> i32 { sys::GAUGE_OLD }", "`GAUGE_OLD` is missing on gauge 2.0"),
        ("fn swapped() { sys::gauge_less(5, 3) }", "`gauge_less` has its parameters in another order"),
        ("fn cast() { sys::gauge_measure(&sys::gauge_shape::default() as _) }", "`gauge_shape` has another ABI"),
        ("fn raw(exports: Exports) { exports(\"gauge_name_size\") }", "`gauge_name_size` has another ABI"),
    ];
    let expected = write_lines(&project, CODE, &lines)?;
    assert_found(&project.refuses(&["add", "gauge", "2"])?.stderr, CODE, &expected);
    Ok(())
}

fn what_becomes_unsupported_fails_the_check() -> Outcome {
    let project = gauge("1")?;
    let code = [
        ("fn changed() { sys::gauge_get(limit) }", "`gauge_get` has another ABI than this code calls on gauge 2.0"),
        ("fn gone() { sys::gauge_gone() }", "`gauge_gone` is missing on gauge 2.0"),
        ("fn wrapped() { super::reviewed::gone() }", "`gauge_gone` is missing on gauge 2.0"),
        ("fn variable() { sys::gauge_base() }", "`gauge_base` has another ABI"),
        ("fn looked_up() { loaded::GAUGE_OLD() }", "`GAUGE_OLD` is missing"),
    ];
    let review = [
        (
            "flags.Way = { doc = 'A way.', variants = { FAST = 'Fast.', OLD = 'Old.' }, prefix = 'GAUGE_' }",
            "`GAUGE_OLD`",
        ),
        ("fn.gauge_step = { doc = 'Steps.', params = { how = 'const(GAUGE_OLD)' } }", "`GAUGE_OLD` is missing"),
        ("fn.gauge_poll = { doc = 'Polls.', returns = { GAUGE_OK = true, GAUGE_WAIT = false } }", "`GAUGE_WAIT`"),
        ("fn.gauge_gone.doc = 'Is dropped.'", ""),
    ];
    let (code, review) = (write_lines(&project, CODE, &code)?, write_lines(&project, REVIEW, &review)?);
    project.edit("spec/gauge/library.toml", "load =", "error.gauge_status.success = 'GAUGE_OK'\nload =")?;
    project.run(&[])?;
    for run in [project.run(&["add", "gauge", "2"])?, project.refuses(&["generate", "--check"])?] {
        assert_found(&run.stderr, CODE, &code);
        assert_found(&run.stderr, REVIEW, &review);
    }
    project.remove(CODE)?;
    project.edit(REVIEW, "const(GAUGE_OLD)", "const(GAUGE_OLD|GAUGE_FAST)")?;
    project.edit(
        REVIEW,
        "flags.Way",
        "# Without `Way` on 2.0: it is gone.\n# Without `GAUGE_WAIT` on 2.0: so is this.\nflags.Way",
    )?;
    assert!(!project.run(&[])?.stderr.contains("warning"));
    Ok(())
}

fn a_name_that_is_not_from_sys_is_left_alone() -> Outcome {
    let project = gauge("1")?;
    project.write(REVIEW, "fn.gauge_less = { name = 'gauge_less', doc = 'Subtracts.' }")?;
    let code =
        "use super::*;\nfn wrapped(it: Thing) { gauge_less(1, 2); super::gauge_less(it.gauge_gone(), it.GAUGE_FAST); }";
    project.write(CODE, code)?;
    project.write("spec/gauge/manual/locals.rs", "fn local(gauge_base: i32) { assert!(gauge_base > 0); }")?;
    project.run(&[])?;
    project.run(&["add", "gauge", "2"])?;
    assert!(!project.run(&["accept", "gauge_less"])?.stderr.contains("warning"));
    Ok(())
}

fn accept_waits_for_the_hand_written_call() -> Outcome {
    let project = gauge("1")?;
    project.write(REVIEW, "fn.gauge_get.manual = 'get'")?;
    project.write(CODE, "\npub fn get() { sys::gauge_get(limit) }")?;
    project.run(&[])?;
    project.run(&["add", "gauge", "2"])?;
    project.refuses(&["accept", "gauge_get"])?.says(&["code.rs:2:", "call `sys::gauge_get_r2_0` there"]);
    project.edit(CODE, "\n", "// Without `gauge_get` on 2.0: nobody needs it there.\n")?;
    project.run(&["accept", "gauge_get"])?;
    project.run(&["generate", "--check"])?;
    let rows: Vec<serde_json::Value> = serde_json::from_str(&project.run(&["report", "--json"])?.stdout)?;
    let rows = rows.iter().filter(|row| row["symbol"] == "gauge_get");
    let served = Vec::from_iter(rows.map(|row| format!("{} {}", row["releases"], row["status"])));
    assert_eq!(served, [r#"["1.0"] "safe""#, r#"["2.0"] "raw""#]);
    Ok(())
}

fn each_function_must_serve_every_release() -> Outcome {
    let project = gauge("1")?;
    project.run(&["add", "gauge", "2"])?;
    let lines = [
        ("fn both() { sys::gauge_get(a).or(sys::gauge_get_r2_0(b)) }", ""),
        ("fn old() { sys::gauge_get(a) }", "calls on gauge 2.0"),
        ("fn new() { sys::gauge_get_r2_0(b) }", "calls on gauge 1.0"),
        ("fn late() -> u32 { sys::gauge_limit_r2_0::GAUGE_GRIDS.0 }", "`GAUGE_GRIDS` is missing on gauge 1.0"),
        ("// Without `gauge_get` on 1.0: only 2.0 gets here.", ""),
        ("fn excused() { sys::gauge_get_r2_0(b) }", ""),
    ];
    let expected = write_lines(&project, CODE, &lines)?;
    assert_found(&project.refuses(&[])?.stderr, CODE, &expected[2..]);
    project.edit(CODE, "sys::gauge_limit_r2_0::GAUGE_GRIDS.0", "loaded::GAUGE_THREADS()")?;
    assert_found(&project.refuses(&["generate", "--check"])?.stderr, CODE, &expected[..2]);
    Ok(())
}

fn an_older_release_is_checked_too() -> Outcome {
    let project = gauge("2")?;
    let lines = [
        ("fn renumbered() -> i32 { sys::GAUGE_FAST }", "another value than this code uses on gauge 1.0"),
        ("fn early() -> u32 { sys::gauge_limit::GAUGE_GRIDS.0 }", "`GAUGE_GRIDS` is missing on gauge 1.0"),
    ];
    let expected = write_lines(&project, CODE, &lines)?;
    assert_found(&project.refuses(&["add", "gauge", "1"])?.stderr, CODE, &expected);
    Ok(())
}

fn a_comment_excuses_one_form_only() -> Outcome {
    let project = gauge("1")?;
    project
        .write(CODE, "fn fast() -> i32 {\n// Without `GAUGE_FAST` on 2.0: it never gets here.\nsys::GAUGE_FAST }")?;
    project.run(&["add", "gauge", "2"])?;
    project.edit("3/gauge.h", "GAUGE_FAST 8", "GAUGE_FAST 32")?;
    assert_found(&project.refuses(&["add", "gauge", "3"])?.stderr, CODE, &[(3, "on gauge 3.0")]);
    project.edit("3/gauge.h", "GAUGE_FAST 32", "GAUGE_FAST 8")?;
    assert!(!project.run(&["add", "gauge", "3"])?.stderr.contains("warning"));
    Ok(())
}

fn other_libraries_and_common_code_are_checked() -> Outcome {
    let project = gauge("1")?;
    project.edit("spec/gauge/library.toml", "load =", "portable = true\nload =")?;
    let settings =
        "format = 1\ndoc = 'More.'\ndepends = ['gauge']\nfamily = 'tools'\nload = {}\nscan.headers = ['more.h']";
    project.write("spec/more/library.toml", settings)?;
    project.write("spec/common/tools/family.toml", "doc = 'Tools.'")?;
    project.expect_release("more", "1.0")?;
    let files = [
        ("spec/more/manual/code.rs", "crate::gauge::sys"),
        ("spec/common/manual/vendor/hooks.rs", "super::sys"),
        ("spec/common/manual/portable/choice.rs", "crate::gauge::sys"),
        ("spec/common/tools/manual/vendor/calls.rs", "super::backend::sys"),
        ("spec/common/tools/manual/shared/plans.rs", "crate::gauge::sys"),
    ];
    for (file, module) in files {
        project.write(file, format!("use {module};\nconst SPEED: i32 = sys::GAUGE_FAST;"))?;
    }
    let run = project.refuses(&["add", "gauge", "2"])?;
    files.iter().for_each(|(file, _)| assert_found(&run.stderr, file, &[(2, "`GAUGE_FAST` has another value")]));
    Ok(())
}

fn accept_refuses_roles_that_would_keep_the_old_meaning() -> Outcome {
    let project = gauge("1")?;
    let lines = [
        ("fn.gauge_get = { doc = 'Queues.', params = { limit = 'const(1)' } }", "`GAUGE_QUEUES` is not this number"),
        ("fn.gauge_visit = { doc = 'Visits.', safety = 'Fits.', params.visitor = 'Address' }", "another signature"),
    ];
    let expected = write_lines(&project, REVIEW, &lines)?;
    project.run(&[])?;
    project.run(&["add", "gauge", "2"])?;
    assert_found(&project.refuses(&["accept", "gauge_get", "gauge_visit"])?.stderr, REVIEW, &expected);
    Ok(())
}
