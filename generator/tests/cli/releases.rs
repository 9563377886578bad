//! `add` and `accept`, and the hint that there is something to add.

use gpubind_tests::needs::{self, Outcome};

use crate::harness::Project;

trials! {
    a_changed_abi_is_unsupported_until_it_is_accepted
    a_damaged_or_newer_lock_is_named
    adding_a_recorded_release_changes_nothing
    a_snapshot_is_named_in_its_record_the_report_and_the_documentation
    a_snapshot_stands_while_pinned_headers_are_a_part_of_it
    a_failed_add_or_accept_changes_nothing
    a_newer_installed_sdk_is_pointed_out
    real_sdks_are_found_in_the_layouts_that_users_have
}

const SETTINGS: &str = r#"
format = 1
doc = "A dial."
load = {}
scan = { headers = ["dial.h"], installed = ["$DIAL_HOME"], release = { major = "DIAL_MAJOR", minor = "0" } }
"#;
const REVIEW: &str = "[fn.dial_read]\ndoc = 'Reads it.'\nparams = { value = 'out i64' }\n";
const FIRST: &str = "#define DIAL_MAJOR 1\nvoid dial_read(int *value);\n";
const SECOND: &str = "#define DIAL_MAJOR 2\nvoid dial_read(long long *value);\nvoid dial_turn(void);\n";

/// A project that has recorded `FIRST`, and has `SECOND` in the folder `new`.
pub fn dial() -> Outcome<Project> {
    let project = Project::new()?;
    project.write("spec/dial/library.toml", SETTINGS)?;
    project.write("spec/dial/values.toml", REVIEW)?;
    project.write("old/include/dial.h", FIRST)?;
    project.write("new/include/dial.h", SECOND)?;
    project.run(&["add", "dial", "old"])?.says(&["dial 1.0: recorded"]);
    Ok(project)
}

fn a_changed_abi_is_unsupported_until_it_is_accepted() -> Outcome {
    let project = dial()?;
    let wrapper = || project.read("generated/src/dial/reviewed/values.rs");
    let added = project.run(&["add", "dial", "new"])?;
    assert!(added.stdout.contains("### ABI breaks (1)\n\n- `dial_read`: "), "{}", added.stdout);
    assert!(added.stdout.contains("- `dial_turn`: function added"), "{}", added.stdout);
    assert!(project.run(&["report"])?.stdout.contains("| `dial_turn` | unreviewed |"));
    assert!(project.read("generated/src/dial/sys/functions.rs")?.contains("fn dial_turn("));
    assert!(!wrapper()?.contains("dial_read_r2_0"));
    let why = ["spec/dial/values.toml:1", "on 2.0", "`int` became `long long`", "`accept dial_read`"];
    project.refuses(&["generate", "--check"])?.says(&why);
    project.run(&[])?.says(&["warning: `dial_read`"]);
    project.refuses(&["generate", "--check"])?;

    project.run(&["accept", "dial_read"])?;
    assert!(wrapper()?.contains("dial_read_r2_0"));
    project.untouched(&mut project.command(&["generate", "--check"]), 0)?;
    Ok(())
}

fn a_damaged_or_newer_lock_is_named() -> Outcome {
    let (project, path) = (dial()?, "spec/dial/reviewed.lock");
    let lock = project.read(path)?;
    for (damaged, cause) in [
        (lock.replace("format = 1", "format = 2"), "this lock has format 2, but this generator reads format 1"),
        (lock.replace("[reviewed]", "<<<<<<< HEAD\n[reviewed]"), "reviewed.lock:6:"),
        (lock.replace("\"1.0\"", "1"), "expected a release"),
        (lock[..lock.len() - 6].to_owned(), "reviewed.lock:7:"),
        (String::new(), "the key `format` is missing"),
    ] {
        project.write(path, damaged)?;
        project.refuses(&[])?.says(&[cause, "reviewed.lock is damaged", "restore it from version control"]);
    }
    Ok(())
}

fn adding_a_recorded_release_changes_nothing() -> Outcome {
    let project = dial()?;
    let again = project.untouched(&mut project.command(&["add", "dial", "old"]), 0)?;
    assert_eq!(again.says(&["dial 1.0: already recorded"]).stdout, "");
    project.write("patched/dial.h", format!("{FIRST}void dial_more(void);"))?;
    let patched = project.untouched(&mut project.command(&["add", "dial", "patched"]), 0)?;
    assert!(patched.says(&["from other headers", "1.0.json"]).stdout.contains("`dial_more`"));
    Ok(())
}

fn a_snapshot_is_named_in_its_record_the_report_and_the_documentation() -> Outcome {
    let project = dial()?;
    assert!(!project.run(&["report"])?.stdout.contains("snapshot"));
    project.run(&["add", "dial", "new", "--snapshot", "main | \"abc\"\n123"])?;
    assert!(project.read("spec/dial/releases/2.0.json")?.contains(r#""snapshot":"main | \"abc\"\n123","#));
    assert!(!project.read("spec/dial/releases/1.0.json")?.contains("snapshot"));
    assert!(project.run(&["report"])?.stdout.contains("|---|\n| dial | 2.0 | main \\| \"abc\" 123 |\n\n"));
    assert!(project.read("generated/src/dial/mod.rs")?.contains("may differ from: 2.0.\n"));

    let again = || project.untouched(&mut project.command(&["add", "dial", "new"]), 0);
    again()?.says(&["dial 2.0: already recorded, from a snapshot that agrees"]);
    project.edit("new/include/dial.h", "dial_turn", "dial_spin")?;
    again()?.says(&["from a snapshot that differs", "2.0.json"]);
    Ok(())
}

fn a_snapshot_stands_while_pinned_headers_are_a_part_of_it() -> Outcome {
    let (project, record) = (dial()?, "spec/dial/releases/2.0.json");
    project.edit("spec/dial/library.toml", "scan = {", "scan = { sdk = 'dial', optional = ['knob.h'],")?;
    project.write("new/include/knob.h", "void knob_push(void);")?;
    project.run(&["add", "dial", "new", "--snapshot", "main"])?;
    project.write(".sdk/dial-2.0/include/dial.h", SECOND)?;
    project.untouched(&mut project.command(&[]), 0)?.says(&["dial 2.0: parsed"]);
    assert!(project.read(record)?.contains("knob_push"));

    project.edit(".sdk/dial-2.0/include/dial.h", "dial_turn", "dial_spin")?;
    project.run(&[])?;
    let text = project.read(record)?;
    assert!(text.contains("dial_spin") && text.contains("\"snapshot\":\"main\""), "{text}");
    Ok(())
}

fn a_failed_add_or_accept_changes_nothing() -> Outcome {
    let project = dial()?;
    project.refuses(&["add", "dial", "spec"])?.says(&["spec is not an SDK root of dial"]);
    project.refuses(&["add", "dial", "new", "--release", "3.0"])?.says(&["2.0", "3.0"]);
    project.refuses(&["accept", "dial_reed"])?.says(&["no review to renew", "did you mean `dial_read`?"]);
    project.edit("new/include/dial.h", "long long *value", "long long *value, char *name")?;
    project.run(&["add", "dial", "new"])?;
    project.refuses(&["accept", "dial_read"])?.says(&["the pointer `name` of `dial_read` has no role"]);
    Ok(())
}

fn a_newer_installed_sdk_is_pointed_out() -> Outcome {
    let project = dial()?;
    let with = |root| project.untouched(project.command(&[]).env("DIAL_HOME", project.path(root)), 0);
    with("new")?.says(&["holds dial 2.0, which is newer than any recorded", "`add dial "]);
    assert!(!with("old")?.stderr.contains("newer"));
    Ok(())
}

fn real_sdks_are_found_in_the_layouts_that_users_have() -> Outcome {
    let project = Project::new()?;
    for library in ["hip", "hiprtc", "cuda", "nvrtc"] {
        let settings = std::fs::read_to_string(needs::repository().join(format!("spec/{library}/library.toml")))?;
        let (scan, _) = settings.split_once("[load]").ok_or("the settings say how to load")?;
        let kept = scan.lines().skip_while(|line| *line != "[scan]").collect::<Vec<_>>().join("\n");
        let links = scan.lines().filter(|line| line.starts_with("depends") || line.starts_with("brings"));
        let head = format!("format = 1\ndoc = 'A library.'\nload = {{}}\n{}\n", links.collect::<String>());
        project.write(format!("spec/{library}/library.toml"), head + &kept)?;
    }
    let (hip, cuda) = (needs::sdk("hip-6.2")?.join("include"), needs::sdk("cuda-12.4")?.join("include"));
    for (library, release) in [("hip", "7.1"), ("hiprtc", "6.2"), ("cuda", "13.0"), ("nvrtc", "13.0")] {
        let name = format!("spec/{library}/releases/{release}.json");
        project.write(&name, std::fs::read(needs::repository().join(&name))?)?;
    }
    let layouts = [
        ("hip", &hip, "rocm", "include", "hip 6.2: recorded"),
        ("hip", &hip, "rocm-10", "core-10.0/include", "hiprtc 6.2: already recorded\n"),
        ("hip", &hip, "wheel", "triton/backends/amd/include", "hip 6.2: already recorded\n"),
        ("cuda", &cuda, "conda", "targets/x86_64-linux/include", "nvrtc 12.4: recorded"),
        ("cuda", &cuda, "wheels", "nvidia/cu12/include", "cuda 12.4: already recorded\n"),
    ];
    for (library, headers, root, below, outcome) in layouts {
        project.link(&format!("{root}/{below}"), headers)?;
        project.run(&["add", library, root])?.says(&[outcome]);
    }
    let recorded = "spec/hip/releases/6.2.json";
    assert_eq!(project.read(recorded)?, std::fs::read_to_string(needs::repository().join(recorded))?);

    let newer = needs::sdk("hip-7.1")?;
    project.link("newer", &newer)?;
    project.run(&["add", "hip", "newer"])?.says(&["hiprtc: not recorded", "hip/hiprtc.h"]);
    project.link("rocm-10/core-10.1/include", &newer.join("include"))?;
    project.refuses(&["add", "hip", "rocm-10"])?.says(&["several SDKs", "core-10.0", "core-10.1"]);
    Ok(())
}
