//! What two backends share: reviews, the C side of types, the methods of `portable`, and the calls of their drivers.

use gpubind_tests::needs::Outcome;

use crate::harness::Project;
use crate::harness::fixtures::path;

trials! {
    a_method_of_portable_comes_from_a_shared_review
    a_library_lists_only_where_it_differs
    roles_adopt_convert_and_pass_zeros_without_a_hook
    a_role_adopts_a_handle_of_the_core
    an_entry_under_a_shared_reviews_name_has_only_the_difference
    one_key_gives_a_role_to_several_parameters_in_its_order
    an_enum_of_the_core_is_only_tied_to_its_constants
    a_replaced_review_keeps_its_doc_and_the_drivers_calls
    each_mistake_of_a_backend_is_an_error_at_its_line
    hooks_arguments_and_results_are_read_from_their_rust
    constants_and_fields_are_named_where_they_are_declared
    a_struct_is_gathered_by_the_names_of_its_fields
    portable_holds_a_type_that_each_backend_has_apart
    each_mistake_in_a_brief_form_is_an_error_at_its_line
}

/// `one` and `two` declare the same functions in other words. They have no driver, so their output is only read.
fn pair() -> Outcome<Project> {
    let project = Project::new()?;
    project.copy(&path("pair/spec"), "spec")?;
    for name in ["one", "two"] {
        project.write(format!(".sdk/{name}-1.0/{name}.h"), std::fs::read(path(&format!("pair/{name}.h")))?)?;
        project.expect_release(name, "1.0")?;
    }
    project.run(&[])?;
    Ok(project)
}

/// The reviewed layer of a module, on one line.
fn reviewed(project: &Project, module: &str) -> Outcome<String> {
    let files = project.files(&format!("generated/src/{module}/reviewed"))?;
    let text = String::from_utf8(files.into_values().flatten().collect())?;
    Ok(Vec::from_iter(text.split_whitespace()).join(" ").replace("( ", "(").replace(", )", ")").replace(" .", "."))
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part} in:\n{text}");
    }
}

fn a_method_of_portable_comes_from_a_shared_review() -> Outcome {
    let text = reviewed(&pair()?, "portable")?;
    has(&text, &["/// Moves it.", "pub fn shift(&self, x: u32, y: u32) -> Result<()>", "this.shift(x, y)"]);
    has(&text, &["/// Its rank.", "pub fn rank(&self) -> Result<i32>"]);
    assert!(!text.contains("Slowly.") && !text.contains("fn secret"), "{text}");
    Ok(())
}

fn a_library_lists_only_where_it_differs() -> Outcome {
    let project = pair()?;
    let (one, two) = (reviewed(&project, "one")?, reviewed(&project, "two")?);
    has(&one, &["sys::oneShift(self.0.raw() as sys::oneDevice, x, y)", "ONE_MODE_MAX_SPEED", "ONE_MODE_QUIET"]);
    has(&two, &["sys::twoMove(self.0.raw() as sys::twoDevice, y, x, Default::default())", "Moves it. /// /// Slowly."]);
    has(&two, &["twoModeMaximumSpeed", "twoModeSilent"]);
    has(&one, &["DriverCalls for driver::Vendor", "unsafe fn stream_wait(&self, stream: usize)", "oneWait(stream, 1)"]);
    has(&two, &["twoWait(stream, 2)", "pub(crate) unsafe fn raw_wait(stream: usize, flags: u32)"]);
    Ok(())
}

fn roles_adopt_convert_and_pass_zeros_without_a_hook() -> Outcome {
    let text = reviewed(&pair()?, "one")?;
    has(&text, &["pub fn open(&self, depth: i32) -> Result<Stream>", "let mut zero_report = 0 as "]);
    has(&text, &["streams::adopt(convert::home(self.0.home())?, out_stream as usize, depth, Origin::New)"]);
    has(
        &text,
        &[
            "self.0.join(&other.0, work) }.map(Stream)",
            "Link { near: self.0.raw() as usize, far: other.0.raw() as usize, }",
        ],
    );
    Ok(())
}

fn a_role_adopts_a_handle_of_the_core() -> Outcome {
    let project = pair()?;
    project.edit("spec/common/shared.toml", "into(Queue, depth, New)", "into(Stream, depth)")?;
    project.run(&[])?;
    let adopted = "Stream(unsafe { gpubind_support::Stream::from_raw(convert::home(self.0.home())?, out_stream as usize, depth) })";
    has(&reviewed(&project, "one")?, &["pub fn open(&self, depth: i32) -> Result<Stream>", adopted]);
    Ok(())
}

fn an_entry_under_a_shared_reviews_name_has_only_the_difference() -> Outcome {
    let project = pair()?;
    project.write("spec/one/more.toml", "fn.oneWait = { params.flags = 'const(5)', doc = 'Eagerly.' }")?;
    project.run(&[])?;
    has(&reviewed(&project, "one")?, &["Waits for it. /// /// Eagerly.", "oneStream, 5)", "unsafe fn stream_wait("]);
    assert!(!reviewed(&project, "two")?.contains("Eagerly."));
    Ok(())
}

fn one_key_gives_a_role_to_several_parameters_in_its_order() -> Outcome {
    let project = pair()?;
    project.edit("spec/common/shared.toml", "x = \"u32\", y = \"u32\"", "'y, x' = 'u16'")?;
    project.run(&[])?;
    has(&reviewed(&project, "one")?, &["pub fn shift(&self, y: u16, x: u16)", "as sys::oneDevice, x, y)"]);
    project.edit("spec/common/shared.toml", "'y, x'", "'y, z'")?;
    project.refuses(&[])?.says(&["`oneShift` has no parameter `z`", "shared.toml:"]);
    Ok(())
}

fn an_enum_of_the_core_is_only_tied_to_its_constants() -> Outcome {
    let (project, file) = (pair()?, "spec/common/shared.toml");
    project.edit(
        file,
        "{ MaxSpeed = \"Fast.\", Quiet = \"Slowly.\" }",
        "['Fastest = MAX_SPEED|MaximumSpeed', 'Quiet']",
    )?;
    project.refuses(&[])?.says(&["`Fastest` needs documentation", "shared.toml:"]);
    project.edit(file, "doc = \"How a device runs.\"", "core = true")?;
    project.edit("spec/two/own.toml", "words = { Max = \"Maximum\" }", "")?;
    project.run(&[])?;
    has(&reviewed(&project, "one")?, &["ONE_MODE_MAX_SPEED", "MODE.variant(mode as usize)"]);
    let common = project.read("generated/src/common/shared.rs")?;
    has(&common, &["gpubind_support::Mode::Fastest as usize == 0", "gpubind_support::Mode::Quiet as usize == 1"]);
    assert!(!common.contains("enum Mode"), "{common}");
    Ok(())
}

fn a_replaced_review_keeps_its_doc_and_the_drivers_calls() -> Outcome {
    let upstream = pair()?;
    let user = Project::new()?.over(&upstream);
    user.write("spec/gpubind.toml", "format = 1\nbuiltin = true\n[replace]\n")?;
    user.write("spec/one/own.toml", "[fn.oneWait]\nname = 'wait'\nparams = { stream = 'self', flags = 'const(7)' }")?;
    let warning = user.run(&[])?.stderr;
    let line = warning.lines().map(str::trim).find(|it| it.starts_with("\"one/fn.oneWait")).ok_or(warning.clone())?;
    user.write("spec/gpubind.toml", user.read("spec/gpubind.toml")? + line)?;
    assert!(!user.run(&[])?.stderr.contains("warning"));
    has(&reviewed(&user, "one")?, &["/// Waits for it.", "as sys::oneStream, 7)", "unsafe fn stream_wait(&self"]);
    has(&reviewed(&user, "portable")?, &["pub fn wait(&self)"]);
    Ok(())
}

/// Makes one edit at a time: a file, its old and new text, and the words of the error.
fn refuses_each(mistakes: &[(&str, &str, &str, &[&str])]) -> Outcome {
    let project = pair()?;
    for &(file, old, new, words) in mistakes {
        let text = project.read(file)?;
        project.edit(file, old, new)?;
        project.refuses(&[])?.says(words).says(&[".toml:"]);
        project.write(file, text)?;
    }
    Ok(())
}

fn each_mistake_of_a_backend_is_an_error_at_its_line() -> Outcome {
    let (common, two) = ("spec/common/shared.toml", "spec/two/own.toml");
    #[rustfmt::skip]
    let mistakes: [(_, _, _, &[&str]); _] = [
        (two, "\"Shift\"", "\"Shfit\"", &["takes no shared review `Shfit`", "did you mean `Shift`?"]),
        (two, "{ hint", "{ x = 'i64', hint", &["disagree on `Device::shift`", "(&self, i64, u32)", "(&self, u32, u32)"]),
        (two, "{ hint", "{ x = 'u32 named(y)', y = 'u32 named(x)', hint", &["disagree on", "the arguments `y, x`"]),
        (two, "rank = \"out\"", "rank = 'out u8'", &["disagree on `Device::rank`", "spec/one/own.toml:"]),
        (two, "\"Maximum\"", "'Most'", &["this finds no constant for any member of `Mode`"]),
        (common, "*WAIT_EAGER", "*WAIT_EAGRE", &["no release has an integer constant `*WAIT_EAGRE`"]),
        (common, "Link(self, other)", "Link(self)", &["`Link` takes a value for each of `near`, `far`"]),
        (common, "Link(self, other)", "Link(self, otter)", &["nothing gives `otter`"]),
        (common, "depth, New", "deep, New", &["`deep` is neither an argument before this one, nor a case"]),
        (common, "peer = \"null\"", "peer = 'Stream'", &["takes no uses, so it cannot order"]),
        (common, "{ stream = \"Address\", flags", "{ stream = 'self', flags", &["a driver's call has no `self`"]),
    ];
    refuses_each(&mistakes)
}

fn hooks_arguments_and_results_are_read_from_their_rust() -> Outcome {
    let project = pair()?;
    let (one, two) = (reviewed(&project, "one")?, reviewed(&project, "two")?);
    has(&one, &["pub fn flush(&self, times: u8) -> Result<()>", "|raw_stream: usize, raw_count: u32|"]);
    has(&one, &["self.counted(times, work)", "sys::oneFlush(c_stream, c_count, &raw mut box_)", "box_.fact = "]);
    has(&two, &["|raw_stream: usize, raw_count: u32|", "sys::twoFlush(c_count, c_stream, &raw mut box_)"]);
    has(&one, &["pub fn send<T: Pod>(&self, data: &[T], most: usize)", "let (data_value, data_uses) = pieces::bytes("]);
    has(&one, &[".chain(data_uses)", "self.0.enqueue(uses, work)", "oneSend(c_stream, c_data, Default::default())"]);
    has(&two, &["sys::twoSend(c_stream, c_data)"]);
    has(&one, &["pub fn area(&self) -> Result<f32>", "pieces::area(convert::home(self.0.home())?,", "Unit::Metres)"]);
    Ok(())
}

fn constants_and_fields_are_named_where_they_are_declared() -> Outcome {
    let project = pair()?;
    let (one, two) = (reviewed(&project, "one")?, reviewed(&project, "two")?);
    has(&one, &["ONE_FACT_IS_WARM", "ONE_FACT_HEIGHT", "width: convert::number(raw.extent.x)?"]);
    has(&two, &["twoInfoWarmth", "twoInfoHeight", "width: convert::number(raw.width)?"]);
    has(&reviewed(&project, "portable")?, &["pub fn ask(&self, fact: Fact)", "pub fn speed(&self) -> Result<u32>"]);
    Ok(())
}

fn a_struct_is_gathered_by_the_names_of_its_fields() -> Outcome {
    let project = pair()?;
    let one = reviewed(&project, "one")?;
    has(&one, &["speed: convert::number(ask(Fact::Speed)?)?", "warm: convert::known(ask(Fact::Warm))?"]);
    has(&one, &["size: convert::all_known([ask(Fact::Width), ask(Fact::Height)])?", "serial: Default::default()"]);
    assert!(!reviewed(&project, "two")?.contains("gather_facts"));
    assert_eq!(project.read("generated/src/common/brief.rs")?.matches("/// Whether it has run.").count(), 2);
    Ok(())
}

fn portable_holds_a_type_that_each_backend_has_apart() -> Outcome {
    let text = reviewed(&pair()?, "portable")?;
    has(&text, &["pub struct Part(pub(super) AnyPart)", "Two(crate::two::Part)", "AnyPart::One(this) => this.size()"]);
    has(&text, &["/// Cuts it in two.", "found.1.map(Into::into), found.2", "pub fn is_whole(&self) -> bool"]);
    has(&text, &["/// Ends it.", "pub fn close(self)", "it.as_two().cloned()", "this.joined(&parts).map(Into::into)"]);
    Ok(())
}

fn each_mistake_in_a_brief_form_is_an_error_at_its_line() -> Outcome {
    let (brief, rust, one) = ("spec/common/brief.toml", "spec/common/manual/vendor/pieces.rs", "spec/one/own.toml");
    #[rustfmt::skip]
    let mistakes: [(_, _, _, &[&str]); _] = [
        (brief, "Stream::counted", "Stream::conted", &["unknown hook `Stream::conted`", "mean `Stream::counted`?"]),
        (brief, "Stream::counted", "Device::joined", &["`Device::joined`, at ", "pieces.rs:", "is no hook"]),
        (brief, "count = \"given\"", "count = 'u32'", &["passes 2 values to the call, and this takes 1"]),
        (brief, "through = \"Stream::counted\"", "", &["`given` needs a hook"]),
        (brief, "[fn.Flush]", "[defaults]\nparams.count = 'given'\n[fn.Flush]", &["`given` cannot be a default"]),
        (brief, "&self, uses", "&self", &["`enqueue` takes no uses, so it cannot order"]),
        (brief, "pieces::bytes", "pieces::byte", &["no hand-written file has `pieces::byte`", "mean `pieces::bytes`?"]),
        (rust, "_: &Device, data", "data", &["`pieces::bytes`, at ", "makes no argument"]),
        (rust, "Result<f32>", "f32", &["must return a `Result`"]),
        (brief, "\"context?\"", "context", &["`twoSend` has no parameter `context`"]),
        (brief, "name = \"Device::ask\"", "name = 'Device::ask'\non = 'Stream'", &["`on` would have no effect"]),
        (brief, "[\"SPEED\", \"u32\", \"How fast it is.\"]", "['SPEED']", &["each of the entry's 2 `columns`"]),
        (brief, "out {}", "out", &["a column is a role with one `{}`"]),
        (brief, "IS_WARM|Warmth", "IS_WRAM|Wramth", &["this finds no constant for `Warm`"]),
        (brief, "skip = [\"fact\"]", "c.width = 'width'", &["`width` has its C field under `c` too"]),
        (brief, "[\"u64?\", \"Its number.\"]", "'u64?'", &["expected `[\"type\", \"documentation\"]`"]),
        (one, "\"Height\"", "'Hight'", &["`Fact` has no member `Hight`", "mean `Height`?"]),
        (one, ", \"Height\"", "", &["`gather` has 1 variants for this"]),
        (brief, "apart = true", "apart = true\ncore = true", &["would have no effect beside `apart`"]),
        (brief, "[method]", "[method]\n'Device::rest' = {}", &["needs a `doc`, since manual/vendor/ does not have it"]),
        (brief, "[handle.Part]", "[handle.Bit]\napart = true\ndoc = 'A bit.'\n[handle.Part]", &["`one` has no handle or"]),
    ];
    refuses_each(&mistakes)
}
