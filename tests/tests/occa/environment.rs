//! What OCCA reads from the environment as it loads, and programs of their own.

use std::fs;
use std::process::Command;

use gpubind::ErrorKind;
use gpubind::occa::{self, Device};
use gpubind_tests::needs::{self, Outcome};
use gpubind_tests::scratch::Scratch;

use crate::{Install, invalid, kernels, neighbours, order, refused, sources, this_program};

type Test = (&'static str, fn(&Install) -> Outcome);
type Check = (&'static str, fn() -> Outcome);

pub const TESTS: [Test; 12] = [
    ("launches_are_ordered_and_keep_what_they_use", |it| order::with_stand_in(it, "deferred", "late_launches")),
    ("a_gpu_mode_puts_the_context_back_and_blocks_no_other_thread", |it| {
        order::with_stand_in(it, "switching", "contexts")
    }),
    ("a_running_kernel_blocks_no_other_thread", |it| it.run(this_program()?, &["waiting_kernel"], &[])),
    ("threads_launch_throw_and_build_at_once", |it| it.run(this_program()?, &["threads"], &[])),
    ("a_crash_of_the_parser_is_an_error", |it| it.run(this_program()?, &["parser_crashes"], &[])),
    ("a_header_that_changes_appears_moves_or_goes_takes_effect", |it| it.run(this_program()?, &["headers"], &[])),
    ("a_hip_with_a_newer_cxx_runtime_loads_before_or_after", beside_hip),
    ("a_configuration_that_would_abort_the_load_is_an_error", bad_configuration),
    ("a_configuration_cannot_hide_a_failed_build_or_alias_memory", meddling_configuration),
    ("a_cache_folder_that_a_shell_would_expand_is_refused", odd_cache_folder),
    ("an_exception_is_an_error_under_panic_abort", panic_abort),
    ("the_examples_check_their_results", examples),
];

/// What the children of those tests do.
pub const CHECKS: [Check; 12] = [
    ("late_launches", order::late_launches),
    ("contexts", neighbours::contexts_and_turns),
    ("waiting_kernel", neighbours::a_kernel_waits_for_another_thread),
    ("threads", neighbours::threads_work_at_once),
    ("parser_crashes", sources::parser_crashes),
    ("headers", sources::changing_headers),
    ("hip_names_the_remedy", || {
        refused(gpubind::hip::library().path(), ErrorKind::LibraryNotFound, "own libstdc++.so.6 in LD_PRELOAD");
        Ok(())
    }),
    ("hip_then_occa", || hip_loads().and_then(|()| occa_builds_and_throws())),
    ("occa_then_hip", || occa_builds_and_throws().and_then(|()| hip_loads())),
    ("load_is_refused", || {
        refused(occa::settings(), ErrorKind::InvalidState, "cannot load the occa library: OCCA");
        Ok(())
    }),
    ("settings_do_no_harm", || {
        assert!(occa::settings()?.get("kernel/silent")?.ok_or("the file was not read")?.to_bool()?);
        let device = Device::parse("{mode: 'Serial'}")?;
        refused(
            kernels::compile(&device, "@kernel void broken(", "broken"),
            ErrorKind::Compilation,
            "does not compile",
        );
        let mut data = [1, 2];
        let buffer = device.upload(&data)?;
        data.fill(9);
        assert_eq!((buffer.download()?, data), (vec![1, 2], [9, 9]));
        Ok(())
    }),
    ("build_is_refused", || {
        invalid(kernels::kernel(&Device::host()?, "add"), "OCCA_CACHE_DIR");
        Ok(())
    }),
];

fn beside_hip(install: &Install) -> Outcome {
    let root = needs::sdk("hip-6.3")?;
    let run = |check| install.run(this_program()?, &[check], &[("ROCM_PATH", root.as_os_str())]);
    ["hip_then_occa", "occa_then_hip"].into_iter().try_for_each(run)?;

    // A build without `libsupc++.a` starts with the system's runtime, as this does.
    let (hip, own) = (root.join("lib/libamdhip64.so.6"), root.join("lib/libstdc++.so.6"));
    for (runtime, check) in [("libstdc++.so.6".as_ref(), "hip_names_the_remedy"), (own.as_os_str(), "occa_then_hip")] {
        install.run(this_program()?, &[check], &[("GPUBIND_HIP_LIBRARY", hip.as_os_str()), ("LD_PRELOAD", runtime)])?;
    }
    Ok(())
}

fn hip_loads() -> Outcome {
    assert_eq!(gpubind::hip::library().release()?, Some(gpubind::Release::new(6, 3)));
    Ok(())
}

fn occa_builds_and_throws() -> Outcome {
    kernels::kernel(&Device::host()?, "add")?;
    invalid(occa::Json::null()?.array_len(), "not a JSON array");
    Ok(())
}

/// Runs a check with this text as the configuration in a new cache folder.
fn with_configuration(install: &Install, text: &str, check: &str) -> Outcome {
    let cache = tempfile::tempdir()?;
    fs::write(cache.path().join("config.json"), text)?;
    install.run(this_program()?, &[check], &[("OCCA_CACHE_DIR", cache.path().as_os_str())])
}

fn bad_configuration(install: &Install) -> Outcome {
    for text in ["{\"kernel\": ", "", "[1]", "\u{feff}{}"] {
        with_configuration(install, text, "load_is_refused")?;
    }
    install.run(this_program()?, &["load_is_refused"], &[("OCCA_MEM_BYTE_ALIGN", "4".as_ref())])
}

fn meddling_configuration(install: &Install) -> Outcome {
    // A silent build returns no kernel, unless OCCA throws because it will not clear that part of its cache.
    for careful in [true, false] {
        let text =
            format!("{{kernel: {{silent: true}}, memory: {{use_host_pointer: true}}, sys: {{safe_rmrf: {careful}}}}}");
        with_configuration(install, &text, "settings_do_no_harm")?;
    }
    Ok(())
}

fn odd_cache_folder(install: &Install) -> Outcome {
    let cache = tempfile::TempDir::with_prefix("a `b` ")?;
    install.run(this_program()?, &["build_is_refused"], &[("OCCA_CACHE_DIR", cache.path().as_os_str())])
}

fn panic_abort(install: &Install) -> Outcome {
    needs::sdk(&format!("occa-{}", install.release))?;
    let source =
        r#"fn main() { print!("{}", gpubind::occa::Json::null().unwrap().array_len().unwrap_err().message()); }"#;
    let scratch = Scratch::new(env!("CARGO_TARGET_TMPDIR"), &format!("occa_{}", install.release.replace('.', "_")))?;
    scratch.write("src/main.rs", source)?;
    let printed = needs::stdout_of(&mut install.prepare(Command::new(scratch.build()?))?)?;
    assert_eq!(printed, "Input is not a JSON array");
    Ok(())
}

#[path = "../../../runtime/examples"]
mod programs {
    pub mod occa_add;
    pub mod occa_heat;
    pub mod occa_reduce;
}

/// Makes this program the example that it names, which then reads the arguments.
pub const EXAMPLE: &str = "GPUBIND_EXAMPLE";

type Example = (&'static str, fn() -> gpubind::Result<()>);

pub const EXAMPLES: [Example; 3] =
    [("add", programs::occa_add::main), ("heat", programs::occa_heat::main), ("reduce", programs::occa_reduce::main)];

fn examples(install: &Install) -> Outcome {
    for (name, _) in EXAMPLES {
        for mode in crate::MODES {
            let mut command = install.prepare(this_program()?)?;
            assert!(needs::stdout_of(command.env(EXAMPLE, name).arg(format!("{{mode: '{mode}'}}")))?.starts_with(mode));
        }
    }
    Ok(())
}
