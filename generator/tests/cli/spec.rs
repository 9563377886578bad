//! Mistakes in a spec. Each is reported at its line with what was likely meant.

use gpubind_tests::needs::Outcome;

use crate::harness::Project;
use crate::harness::fixtures::{add_backend, toy};

trials! {
    each_mistake_is_one_error_at_its_line
    one_run_shows_all_mistakes
    a_syntax_error_hides_no_mistake_of_another_file
    naming_a_wrapper_that_failed_is_no_second_error
    a_topic_cannot_hide_a_module_that_wrappers_use
    structs_that_hold_each_other_are_refused
    a_backend_has_each_common_method_or_says_why_not
    a_family_has_one_library_for_each_backend
    a_method_that_only_forwards_is_generated
    a_forward_may_fill_in_a_value_and_be_only_for_the_backends
    a_shared_review_serves_each_library_with_a_prefix
}

/// A file of the spec, some text in it, what is written instead, and what the error says.
type Mistake = (&'static str, &'static str, &'static str, &'static [&'static str]);

/// No two are in one entry, so they can all be made at once.
#[rustfmt::skip]
const MISTAKES: &[Mistake] = &[
    ("library", "default =", "defualt =", &["unknown key `defualt`", "did you mean `default`?"]),
    ("library", "TOY_*_COUNT", "TOY_*_CUONT", &["`TOY_*_CUONT` matches no"]),
    ("library", "\"TOY_INVALID\"", "\"TOY_INVALDI\"", &["no code of `toyStatus`", "did you mean `TOY_INVALID`?"]),
    ("handles", "clone = true", "clone = \"yes\"", &["expected `true` or `false`"]),
    ("handles", "name = \"has_items\"", "nmae = \"has_items\"", &["unknown key `nmae`", "did you mean `name`?"]),
    ("values", "toyUptime", "toyUpTime", &["no release has a function `toyUpTime`", "did you mean `toyUptime`?"]),
    ("values", "quotient =", "qoutient =", &["no parameter `qoutient`", "did you mean `quotient`?"]),
    ("arrays", "\"strs(count)\"", "\"strs(cuont)\"", &["no integer parameter `cuont`", "did you mean `count`?"]),
    ("handles", "(shelf)\" }", "(shefl)\" }", &["`child(shefl)`", "did you mean `shelf`?"]),
    ("handles", "*count)\"", "*cuont)\", count = \"out\"", &["`cuont` must be a parameter", "did you mean `count`?"]),
    ("arrays", "slice(size) mut", "slcie(size) mut", &["unknown role", "did you mean `slice`?"]),
    ("values", "twice = \"out as", "twice = \"otu as", &["unknown role", "did you mean `out`?"]),
    ("types", "out Info", "out Infos", &["unknown type `Infos`", "did you mean `Info`?"]),
    ("served", "len = \"usize\"", "len = \"Dim³\"", &["unknown role or type `Dim³`"]),
    ("values", "const(TOY_SCALE)", "const(TOY_SCALES)", &["no release has", "did you mean `TOY_SCALE`?"]),
    ("values", "named(truth)", "named(x²)", &["`x²` cannot be a Rust name"]),
    ("arrays", ", suffix = \"str?\"", "", &["the pointer `suffix` of `toyLength` has no role"]),
    ("values", "params = { address = \"Address\" }, ", "", &["the pointer `address` of `toyAdvance` has no role"]),
    ("arrays", "returns = \"str\", ", "", &["the result of `toyGetName` has no role"]),
    ("values", ", safety = \"`place` can be written.\"", "", &["a raw pointer makes the wrapper `unsafe`"]),
    ("arrays", "out vec(capacity, 4)", "str", &["does not fit the C type `*mut u16`"]),
    ("served", "toyReset*", "toyRestart*", &["the pattern `toyRestart*` matches nothing"]),
    ("types", "skip = [\"next\"", "skip = [\"next\", \"prev*\"", &["the pattern `prev*` matches nothing"]),
    ("handles", "\"letters\"", "\"items\"", &["two items have the name `Carton::items`", "handles.toml:"]),
    ("handles", "name = \"push\"", "name = \"close\"", &["two items have the name `Carton::close`"]),
    ("values", "toyNewer = {", "toyNewer = { name = \"sum3\",", &["two items have the name `sum3`", "extras.rs:"]),
    ("values", "toyShadow = {", "toyShadow = { name = \"library\",", &["two items have the name `library`"]),
    ("values", "\"`function` is a C function.\"", "\" \"", &["`safety` says nothing"]),
    ("served", "\"sum3\"", "\"smu3\"", &["the module has no public `smu3`", "did you mean `sum3`?"]),
    ("served", "covered = \"add\"", "covered = \"addd\"", &["the module has no public `addd`", "did you mean `add`?"]),
    ("served", "\"2.0..\"", "\"2.0..1.0\"", &["expected a range of releases that is not empty"]),
    ("text", "[flags.Quoted]", "[flags.Result]", &["two items have the name `Result`"]),
];

fn each_mistake_is_one_error_at_its_line() -> Outcome {
    let project = toy()?;
    project.remove(".sdk")?;
    for (topic, old, new, words) in MISTAKES {
        let file = format!("spec/toy/{topic}.toml");
        let clean = project.read(&file)?;
        let place = project.edit(&file, old, new)?;
        let run = project.refuses(&[])?;
        assert_eq!(run.says(words).says(&[&place]).errors().len(), 1, "{}", run.stderr);
        project.write(file, clean)?;
    }
    Ok(())
}

fn one_run_shows_all_mistakes() -> Outcome {
    let project = toy()?;
    let mut expected = Vec::new();
    for (topic, old, new, words) in MISTAKES {
        expected.push((project.edit(&format!("spec/toy/{topic}.toml"), old, new)?, words));
    }
    let run = project.refuses(&[])?;
    for (place, words) in expected {
        let is_it = |error: &&str| error.contains(&place) && words.iter().all(|word| error.contains(word));
        assert!(run.errors().iter().any(is_it), "expected {words:?} at {place} in:\n{}", run.stderr);
    }
    assert_eq!(run.errors().len(), MISTAKES.len(), "{}", run.stderr);
    Ok(())
}

fn a_syntax_error_hides_no_mistake_of_another_file() -> Outcome {
    let project = toy()?;
    let toml = project.edit("spec/toy/arrays.toml", "\"Where it is.\"", "“Where it is.”")?;
    let rust = project.edit("spec/toy/manual/extras.rs", "b: i32,", "b i32,")?;
    let other = project.edit("spec/toy/values.toml", "toyUptime", "toyUpTime")?;
    assert_eq!(project.refuses(&[])?.says(&[&toml, &rust, &other]).errors().len(), 3);
    Ok(())
}

fn naming_a_wrapper_that_failed_is_no_second_error() -> Outcome {
    let project = toy()?;
    let failed = project.edit("spec/toy/values.toml", "toyAdd = {", "toyAdd = { on = \"Nothing\",")?;
    let misspelt = project.edit("spec/toy/served.toml", "\"sum3\"", "\"smu3\"")?;
    assert_eq!(project.refuses(&[])?.says(&[&failed, &misspelt]).errors().len(), 2);
    Ok(())
}

fn a_topic_cannot_hide_a_module_that_wrappers_use() -> Outcome {
    let project = toy()?;
    project.write("spec/toy/convert.toml", project.read("spec/toy/arrays.toml")?)?;
    project.remove("spec/toy/arrays.toml")?;
    project.refuses(&[])?.says(&["wrappers use a module `convert`", "spec/toy/convert.toml:2:"]);
    Ok(())
}

fn structs_that_hold_each_other_are_refused() -> Outcome {
    let project = toy()?;
    let place = project.edit("spec/toy/types.toml", "fields.depth = [\"u32?\"", "fields.inner = [\"Info?\"")?;
    project.edit("spec/toy/types.toml", "fields.revision = [\"u32?\"", "fields.inner = [\"Size?\"")?;
    project.refuses(&[])?.says(&["`Size` would hold itself", &place]);
    Ok(())
}

fn a_backend_has_each_common_method_or_says_why_not() -> Outcome {
    let project = Project::new()?;
    add_backend(&project)?;
    project.run(&[])?;
    let text = project.read("generated/src/tiny/reviewed/device.rs")?;
    let reason = r#""It has no \"reset\" call.""#;
    for words in
        ["pub unsafe fn reset(&self)", reason, "pub(crate) fn serial(&self)", "self.0.context()", "self.0.enqueue("]
    {
        assert!(text.contains(words), "expected {words} in:\n{text}");
    }
    project.edit("spec/tiny/device.toml", "\"Device::reset\"", "#")?;
    project.refuses(&[])?.says(&["`tiny` has no `Device::reset`", "spec/common/shared.toml:5:"]);
    Ok(())
}

fn a_family_has_one_library_for_each_backend() -> Outcome {
    let project = Project::new()?;
    add_backend(&project)?;
    project.write("spec/common/sums/family.toml", "doc = 'Sums.'")?;
    project.write("spec/common/sums/manual/total.rs", "pub struct Total;")?;
    project.write("spec/common/sums/manual/shared/calls.rs", "pub(crate) trait Calls {}")?;
    project.write(".sdk/tiny-1.0/adder.h", "int add(int a, int b);")?;
    let settings = "format = 1\ndoc = 'Adds.'\ndepends = ['tiny']\nfamily = 'sums'\nload = {}\n\
                    scan = { sdk = 'tiny', headers = ['adder.h'] }";
    project.write("spec/adder/library.toml", settings)?;
    project.expect_release("adder", "1.0")?;
    project.run(&[])?;
    assert!(project.read("generated/Cargo.toml")?.contains("sums = [\"adder\"]"));
    assert!(project.read("generated/src/portable/mod.rs")?.contains("feature = \"adder\"))]\npub mod sums;"));
    for module in ["adder", "portable/sums"] {
        let text = project.read(&format!("generated/src/{module}/mod.rs"))?;
        assert!(text.contains("pub use total::Total;") && text.contains("&crate::adder::calls::CALLS"), "{text}");
    }

    project.write("spec/second/library.toml", settings)?;
    project.expect_release("second", "1.0")?;
    project.refuses(&[])?.says(&["`adder` already serves `tiny`", "spec/second/library.toml:4:"]);
    project.write("spec/second/library.toml", settings.replace("'sums'", "'sum'"))?;
    project.refuses(&[])?.says(&["common/ has no family `sum`", "did you mean `sums`?"]);
    project.write("spec/second/library.toml", settings.replace("['tiny']", "[]"))?;
    project.refuses(&[])?.says(&["exactly one in `depends`"]);
    Ok(())
}

fn a_forward_may_fill_in_a_value_and_be_only_for_the_backends() -> Outcome {
    let project = Project::new()?;
    add_backend(&project)?;
    project.edit(".sdk/tiny-1.0/tiny.h", "typedef struct", "typedef struct queue *tinyStream; typedef struct")?;
    let entries = "[forward]
        'Device::usual' = { signature = 'fn(&self) -> Result<Stream>', to = 'stream(default)', doc = 'Usual.' }
        'Device::select' = { signature = 'fn(&self) -> Result<()>', portable = false, doc = 'Selects it.' }
        'Device::own' = { signature = 'fn(&self, raw: Raw<Stream>) -> Stream', to = 'wrap(true)', doc = 'Owns it.' }
        'Stream::lend' = { signature = 'fn(&self) -> Raw<Stream>', doc = 'Lends it.' }";
    project.write("spec/common/raw.toml", entries)?;
    project.refuses(&[])?.says(&["`tiny` binds no C type to the common handle `Stream`"]);
    project.write("spec/tiny/streams.toml", "handle.tinyStream.name = 'Stream'")?;
    project.run(&[])?;
    let [tiny, portable] = ["tiny", "portable"].map(|it| project.read(&format!("generated/src/{it}/reviewed/raw.rs")));
    let (tiny, portable, usual) = (tiny?, portable?, "self.0.stream(Default::default()).map(Stream)");
    let own = ["raw: sys::tinyStream", "Stream(self.0.wrap(raw as usize, true))", "self.0.lend() as sys::tinyStream"];
    assert!(own.iter().chain(&[usual, "fn select"]).all(|part| tiny.contains(part)), "{tiny}");
    assert!(portable.contains(usual) && portable.matches("pub fn").count() == 1, "{portable}");
    Ok(())
}

fn a_method_that_only_forwards_is_generated() -> Outcome {
    let project = Project::new()?;
    add_backend(&project)?;
    let entry = "[forward.'Device::twin']\nsignature = 'fn(&self, of: &Stream) -> Result<Stream>'\nto = 'copy'\ndoc = 'A twin.'";
    project.write("spec/common/twins.toml", entry)?;
    project.run(&[])?;
    for module in ["tiny", "portable"] {
        let text = project.read(&format!("generated/src/{module}/reviewed/twins.rs"))?;
        assert!(text.contains("/// A twin.") && text.contains("self.0.copy(&of.0).map(Stream)"), "{text}");
    }
    for (old, new, message) in [
        ("Device::", "Devise::", "`Devise` is not a common handle"),
        ("::twin", "::label", "two items have the name `Device::label`"),
        ("&self, ", "", "expected a signature such as"),
        ("of: &Stream", "(a, b): (u8, u8)", "cannot be a Rust name"),
        ("'copy'", "'copy(1 + 1)'", "expected `default`, `true` or `false`"),
        ("'copy'", "'co py(true)'", "`co py` cannot be a Rust name"),
        ("&Stream", "Raw<Straem>", "`Straem` is not a common handle"),
    ] {
        project.write("spec/common/twins.toml", entry.replace(old, new))?;
        project.refuses(&[])?.says(&[message, "spec/common/twins.toml:"]);
    }
    project.remove("spec/common/twins.toml")?;
    project.write("spec/tiny/twins.toml", entry)?;
    project.refuses(&[])?.says(&["`[forward]` belongs in common/"]);
    project.remove("spec/tiny/twins.toml")?;
    project.edit("spec/tiny/device.toml", "context = true", "context = true\nclose = 'Ends it.'")?;
    project.refuses(&[])?.says(&["`close` of `tinyContext` would have no effect outside common/"]);
    Ok(())
}

fn a_shared_review_serves_each_library_with_a_prefix() -> Outcome {
    let upstream = Project::new()?;
    add_backend(&upstream)?;
    upstream.edit(".sdk/tiny-1.0/tiny.h", "void tinyFlush", "void tinyWake(tinyContext context); void tinyFlush")?;
    let review = "[fn.Wake]\ndoc = 'Wakes it.'\nparams = { 'handle|context' = 'self' }\nname = 'wake'";
    upstream.write("spec/common/waking.toml", review)?;
    upstream.refuses(&[])?.says(&["no library takes this review", "spec/common/waking.toml:1:"]);
    upstream.edit("spec/tiny/library.toml", "portable = true", "portable = true\nprefix = 'tiny'")?;
    upstream.run(&[])?;
    let wrapper = "generated/src/tiny/reviewed/waking.rs";
    assert!(upstream.read(wrapper)?.contains("sys::tinyWake("));
    assert!(upstream.read("spec/tiny/reviewed.lock")?.contains("tinyWake"));

    // An overlay replaces it for one library, under the name that it has there.
    let user = Project::new()?.over(&upstream);
    user.write("spec/gpubind.toml", "format = 1\nbuiltin = true\n[replace]\n")?;
    user.write(
        "spec/tiny/waking.toml",
        review.replace("fn.", "fn.tiny").replace("Wakes", "Rouses").replace("handle|", ""),
    )?;
    let warning = user.run(&[])?.stderr;
    let line = warning.lines().map(str::trim).find(|it| it.starts_with("\"tiny/fn.tinyWake")).ok_or(warning.clone())?;
    user.write("spec/gpubind.toml", user.read("spec/gpubind.toml")? + line)?;
    user.run(&[])?;
    let text = user.read(wrapper)?;
    assert!(text.contains("/// Wakes it.\n    ///\n    /// Rouses it."), "{text}");
    assert_eq!(text.matches("sys::tinyWake(").count(), 1, "{text}");

    for (old, new, message) in [
        ("|context", "|device", "`tinyWake` has no parameter `handle`"),
        ("Wake]", "Wait]", "no release has a function `tinyWait`"),
    ] {
        upstream.write("spec/common/waking.toml", review.replace(old, new))?;
        upstream.refuses(&[])?.says(&[message]);
    }
    Ok(())
}
