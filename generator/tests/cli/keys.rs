//! A key or a file of the spec has its effect, or is refused.

use gpubind_tests::needs::Outcome;

use crate::harness::{Project, fixtures};

trials! {
    a_key_without_effect_is_refused
    a_spec_that_was_stored_with_such_a_key_opens_with_a_warning
    a_backend_cannot_redeclare_what_common_declares
    a_file_that_would_not_be_read_is_named
    device_memory_is_never_drafted_with_a_host_role
}

const HEADER: &str = "
typedef struct { int version, size; } info;
typedef struct { int other; } unrelated;
typedef union { char small; long large; } either;
typedef struct { int count; int items[]; } flexible;
typedef struct box box;
enum { MODE_A };
typedef enum { OK, BAD } status;
int twice(int number), read(info *out), write(const info *in), unions(either *all, int n), tails(flexible *all, int n);
int raw(void *bytes, int n), close(box *it), hidden(void) __attribute__((visibility(\"hidden\")));
info make(void);";

const INFO: &str = "[struct.Info]\ndoc = 'I.'\ninput = true\nfields.size = ['i32', 'S.']\n";

fn started(header: &str) -> Outcome<Project> {
    let project = Project::new()?;
    project.write("api.h", header)?;
    project.run(&["init", "api", "api.h", "--lib", "libapi.so"])?;
    Ok(project)
}

fn a_key_without_effect_is_refused() -> Outcome {
    let project = started(HEADER)?;
    let wrapper = |function: &str, keys: &str| format!("[fn.{function}]\ndoc = 'D.'\n{keys}\n");
    let with_info = |keys: &str, function, roles| format!("{INFO}{keys}\n{}", wrapper(function, roles));
    for (text, words) in [
        (wrapper("twice", "raw = 'No.'"), "`doc` of `twice` would have no effect beside `raw`"),
        ("fn.'tw*' = { raw = 'No.', covered = 'x' }".into(), "`covered` of `tw*` would have no effect"),
        ("fn.twice = { covered = 'x', returns = 'bool' }".into(), "`returns` of `twice` would have no effect without"),
        ("fn.twice = { private = true, each.a.doc = 'A.' }".into(), "`private` of `twice` would have no effect"),
        (wrapper("twice", "params.number = 'const(1) named(x)'"), "`named` names an argument"),
        (wrapper("twice", "params.number = 'value as(int)'"), "`as` belongs to"),
        (wrapper("twice", "params.number = 'value named(a, b)'"), "`named` takes one name"),
        (wrapper("twice", "returns = 'i32 named(x)'"), "no effect on a result"),
        (wrapper("unions", "params.all = 'slice(n)'"), "must be numbers, or structs and arrays of them"),
        (wrapper("tails", "params.all = 'slice(n)'"), "must be numbers, or structs and arrays of them"),
        (wrapper("hidden", ""), "it was left out, since it is not exported"),
        (with_info("fixed.version = '1'", "make", "returns = 'Info'"), "nothing that is passed to the library"),
        (with_info("fixed = { version = '1', other = '1' }", "read", "params.out = 'out Info'"), "`other` matches"),
        (with_info("fixed = { version = '1', size = '1' }", "write", "params.in = 'in Info'"), "would overwrite it"),
        (with_info("skip = ['version', 'other']", "read", "params.out = 'out Info'"), "`other` matches nothing"),
        ("enum.Mode = { doc = 'M.', optional.A = 'A.', prefix = 'MOOD_' }".into(), "this prefix finds no constant"),
        ("enum.M = { doc = 'M.', optional.A = 'A.', c.A = 'MODE_A', lacks = ['A'] }".into(), "while `c` names"),
        ("handle.box = { name = 'Carton', doc = 'C.', destroy = 'close', context = true }".into(), "`context` of"),
        ("hook.'A::b' = { signature = 'fn(&self)', gives.c = 'i32?' }".into(), "cannot be optional"),
        (with_info("private = true", "write", "params.in = 'in Info'"), "`input` of `Info` would have no effect"),
        (
            "enum.M = { doc = 'M.', variants.A = 'A.', c.A = 'MODE_A', prefix = 'MODE_' }".into(),
            "`prefix` of `M` would",
        ),
        (INFO.into(), "nothing uses the struct `Info`"),
        ("hook.'A::b'.signature = 'fn(&self)'".into(), "nothing uses the hook `A::b`"),
        ("argument.A = { type = 'u8', with = 'f' }".into(), "nothing uses the argument `A`"),
        ("result.R = { type = 'u8', with = 'f' }".into(), "nothing uses the result `R`"),
        ("quirk.SLOW = { releases = '..2.0', doc = 'S.' }".into(), "nothing uses the quirk `SLOW`"),
    ] {
        project.write("spec/api/calls.toml", text)?;
        project.refuses(&[])?.says(&[words, "calls.toml:"]);
    }
    for text in
        ["hook.'A::b'.signature = 'fn(&self)'", "result.R = { type = 'u8', with = 'f' }", "fn.'tw*'.raw = 'No.'"]
    {
        project.write("spec/api/calls.toml", text)?;
        project.write("spec/api/more.toml", text)?;
        project.refuses(&[])?.says(&["has two entries", "more.toml:", "calls.toml:"]);
    }
    project.remove("spec/api/more.toml")?;
    project.edit("spec/api/library.toml", "[scan]", "naming.strip = ['tw', 'absent_']\n[scan]")?;
    assert_eq!(project.refuses(&[])?.says(&["no name starts with `absent_`"]).errors().len(), 1);
    project.edit("spec/api/library.toml", "strip = ['tw', 'absent_']", "words = ['numb', 'PCI']")?;
    assert_eq!(project.refuses(&[])?.says(&["no name has the word `PCI`"]).errors().len(), 1);
    project.edit(
        "spec/api/library.toml",
        "naming.words = ['numb', 'PCI']",
        "error.status = { success = 'OK', codes = ['BAD'] }",
    )?;
    assert_eq!(project.refuses(&[])?.says(&["`codes` of `status` would have no effect"]).errors().len(), 1);
    Ok(())
}

fn a_spec_that_was_stored_with_such_a_key_opens_with_a_warning() -> Outcome {
    let project = Project::new()?;
    project.copy(&fixtures::path("format-1/spec"), "spec")?;
    project.run(&[])?;
    let output = project.files("generated")?;
    project.write("spec/toy/more.toml", "hook.'Shelf::idle'.signature = 'fn(&self)'")?;
    project.edit("spec/toy/library.toml", "strip = [", "strip = ['absent_', ")?;
    let (stored, words) = (project.files("spec")?, ["nothing uses the hook", "no name starts with `absent_`"]);
    for _ in 0..2 {
        let warnings = project.run(&[])?.stderr;
        assert!(words.iter().all(|words| warnings.contains(&format!("warning: {words}"))), "{warnings}");
    }
    assert!(project.files("generated")? == output && project.files("spec")? == stored);
    project.refuses(&["generate", "--check"])?.says(&words);
    Ok(())
}

fn a_backend_cannot_redeclare_what_common_declares() -> Outcome {
    let project = Project::new()?;
    fixtures::add_backend(&project)?;
    project.write("spec/common/more.toml", "enum.Mode = { doc = 'M.', optional.A = 'A.', prefix = 'TINY_' }")?;
    project.write("spec/tiny/more.toml", "enum.Mode.doc = 'Again.'")?;
    project.edit("spec/tiny/device.toml", "context = true", "context = true\nthreads = 'sync'")?;
    project.refuses(&[])?.says(&[
        "`prefix` of `Mode` would have no",
        "`doc` of `Mode` would",
        "`threads` of `tinyContext`",
    ]);
    Ok(())
}

fn a_file_that_would_not_be_read_is_named() -> Outcome {
    let project = started(HEADER)?;
    for file in [
        "api/calls.TOML",
        "api/calls.toml.txt",
        "api/family.toml",
        "api/code.rs",
        "api/manual/code.RS",
        "api/manual/calls.toml",
        "api/Manual/code.rs",
        "api/topics/calls.toml",
        "api/releases/2.0.JSON",
        "api/2.0.json",
        "common/manual/shared/code.rs",
        "other/Library.toml",
    ] {
        project.write(format!("spec/{file}"), "")?;
        project.refuses(&[])?.says(&[&format!("{file} would not be read")]);
        project.remove(&format!("spec/{file}"))?;
    }
    for file in ["api/README.md", "api/calls.toml~", "api/.hidden.TOML", "notes/old.toml"] {
        project.write(format!("spec/{file}"), "[")?;
    }
    project.run(&["generate", "--check"]).map(drop)
}

/// In each function, a pointer whose name starts with `x` is device memory and one with `h` is not.
const DOCUMENTED: &str = r"
/** @param[in] x1 array of n numbers in device memory.
 *  @param[out] h1 the size of the device buffer. */
void doxygen(const float *x1, int n, int *h1);
/*! \param[out] x2, x3 [device] results. \param[out] h2 the number of devices. */
void qt(float *x2, float *x3, int *h2);
/// @param x4 Lives on the
///        current GPU.
/// @param x5 host or device pointer to \c one number.
void lines(const int *x4, const int *x5, const int *h3);
void inline_comments(const int *x6, /**< device pointer */
                     int *h4,       // a count
                     /* in GPU memory */ int *x7,
                     int *x8);      ///< on device
void next(int *h5);
/* Scales \p x9, which is in device memory. */
void prose(float *x9, const float *h6);
/** All arrays are in device memory.
 *  @param[in] h7 on the host. */
void together(const char *x10, const float *h7);
void by_name(const float *d_x, float *devPtr, int *h8);
void reviewed(const float *x1);
";

fn device_memory_is_never_drafted_with_a_host_role() -> Outcome {
    let project = started(DOCUMENTED)?;
    project.write("spec/api/calls.toml", "fn.reviewed = { doc = 'A precedent.', params.x1 = 'in' }")?;
    let drafts = project.run(&["suggest", "api", "--sdk", "."])?.stdout;
    for name in (1..=10).map(|n| format!("x{n}")).chain(["d_x".into(), "devPtr".into()]) {
        assert!(drafts.contains(&format!(" {name} = \"ptr\"")), "{name} in {drafts}");
    }
    for name in (1..=8).map(|n| format!("h{n}")) {
        assert!(
            drafts.contains(&format!(" {name} = \"")) && !drafts.contains(&format!(" {name} = \"ptr")),
            "{name} in {drafts}"
        );
    }
    Ok(())
}
