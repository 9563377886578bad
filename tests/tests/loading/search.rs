//! Where a library is found, and what is said when it is not.

use std::fs;

use gpubind_tests::needs::{self, Missing, Outcome};
use gpubind_tests::scratch::Scratch;

use crate::child::{Child, assert_mentions, fake};
use crate::probe;

pub fn no_library_is_an_error_that_lists_the_places_tried() -> Outcome {
    let child = Child::new()?.point("ROCM_PATH", "rocm").point("CUDA_PATH", "cuda");
    fs::create_dir_all(child.path("rocm/lib"))?;
    fs::create_dir_all(child.path("rocm/lib64"))?;
    fs::write(child.path("rocm/lib64/libamdhip64.so"), "no library")?;
    let [available, hip, cuda] = child.ask(["available", "hipInit", "cuda"])?;
    if available.contains("true") {
        return Err(Missing::new("no-driver", "this machine has one of the libraries").into());
    }
    let lines = [
        "LibraryNotFound: hipInit: cannot load the hip library",
        "~/rocm/lib: no file of the library",
        "~/rocm/lib64/libamdhip64.so: file too short",
        "~/rocm/core-*/lib: no such folder",
        "$HIP_PATH: not set",
        "libamdhip64.so.7 (system search): cannot open shared object file",
        "/opt/rocm/lib",
        "/opt/rocm-*/lib",
        "set GPUBIND_HIP_LIBRARY",
        "probe.rs:",
    ];
    assert_mentions(&hip, &lines);
    assert_mentions(&cuda, &["LibraryNotFound", "libcuda.so.1 (system search)", "/usr/lib/wsl/lib", "~/cuda/lib64"]);
    Ok(())
}

pub fn no_library_is_a_quiet_error_under_panic_abort() -> Outcome {
    let scratch = Scratch::new(env!("CARGO_TARGET_TMPDIR"), "probe")?;
    let guard = "\n#[cfg(not(panic = \"abort\"))]\ncompile_error!(\"it unwinds\");";
    scratch.write("src/main.rs", &[include_str!("probe.rs"), guard].concat())?;
    let child = Child::of(scratch.build()?)?;
    let child = probe::libraries().iter().fold(child, |child, library| child.file_of(library.name(), "/absent.so"));
    let calls = ["hipInit", "hiprtcCreateProgram", "cuInit", "cudaDeviceSynchronize", "nvrtcDestroyProgram"];
    for (call, answer) in calls.iter().zip(child.ask(calls)?) {
        assert_mentions(&answer, &["LibraryNotFound", call, "/absent.so: cannot open"]);
    }
    Ok(())
}

pub fn the_variable_overrides_the_search_even_when_it_is_wrong() -> Outcome {
    let child = || -> Outcome<_> {
        let child = Child::new()?.release("6.2").install(fake(), "mine.so")?.install(fake(), "lib/libamdhip64.so.6")?;
        Ok(child.point("ROCM_PATH", ""))
    };
    assert_eq!(child()?.file_of("hip", "mine.so").ask(["hip"])?, ["6.2 ~/mine.so"]);
    assert_eq!(child()?.file_of("hip", "").ask(["hip"])?, ["6.2 ~/lib/libamdhip64.so.6"]);
    let [error] = child()?.file_of("hip", "typo.so").ask(["hip"])?;
    assert_mentions(&error, &["LibraryNotFound", "typo.so", "GPUBIND_HIP_LIBRARY names that file"]);
    Ok(())
}

pub fn a_versioned_file_is_found_through_each_variable() -> Outcome {
    for (library, release, variable, file) in [
        ("cuda", "12.4", "LD_LIBRARY_PATH", "libcuda.so.1"),
        ("hip", "7.2", "LD_LIBRARY_PATH", "libamdhip64.so.7"),
        ("hip", "5.7", "ROCM_PATH", "lib/libamdhip64.so.5"),
        ("hip", "7.15", "ROCM_PATH", "core-10.0/lib/libamdhip64.so.7"),
        ("hiprtc", "7.14", "ROCM_PATH", "core-7.14/lib/libhiprtc.so.7.14.60850-0000000"),
        ("hip", "6.4", "HIP_PATH", "lib/libamdhip64.so.6.4.43483"),
        ("nvrtc", "11.8", "CUDA_PATH", "lib64/libnvrtc.so.11.2"),
        ("nvrtc", "13.0", "CUDA_HOME", "lib/libnvrtc.so.13"),
        ("cudart", "12.9", "CUDA_PATH", "lib64/libcudart.so.12"),
    ] {
        let child = Child::new()?.release(release).install(fake(), file)?.point(variable, "");
        assert_eq!(child.ask([library])?, [format!("{release} ~/{file}")]);
    }
    Ok(())
}

pub fn a_named_root_goes_first_and_the_newest_of_its_folders() -> Outcome {
    let files = ["system/libamdhip64.so.7", "core-9.1/lib/libamdhip64.so.7", "core-10.0/lib/libamdhip64.so.7"];
    let child = files.into_iter().try_fold(Child::new()?, |child, file| child.install(fake(), file))?;
    let child = child.release("7.2").point("LD_LIBRARY_PATH", "system").point("ROCM_PATH", "");
    assert_eq!(child.ask(["hip"])?, ["7.2 ~/core-10.0/lib/libamdhip64.so.7"]);
    Ok(())
}

pub fn a_damaged_file_does_not_hide_a_good_one() -> Outcome {
    let child = Child::new()?.release("6.2").install(fake(), "lib/libamdhip64.so.6")?.point("ROCM_PATH", "");
    fs::write(child.path("lib/libamdhip64.so.7"), "no library")?;
    assert_eq!(child.ask(["hip"])?, ["6.2 ~/lib/libamdhip64.so.6"]);
    Ok(())
}

pub fn hiprtc_comes_from_the_runtimes_file_or_from_beside_it() -> Outcome {
    let child = |runtime| -> Outcome<_> {
        let child = Child::new()?.install(runtime, "a/libamdhip64.so")?.install(fake(), "a/libhiprtc.so")?;
        let child = child.install(fake(), "lib/libhiprtc.so.7")?.point("ROCM_PATH", "");
        Ok(child.point("GPUBIND_HIP_LIBRARY", "a/libamdhip64.so"))
    };
    assert_eq!(child(fake())?.release("5.7").ask(["hiprtc"])?, ["5.7 ~/a/libamdhip64.so"]);
    let apart = child(fake().arg("-DWITHOUT_COMPILER"))?;
    assert_eq!(apart.release("7.2").ask(["hiprtc"])?, ["7.2 ~/a/libhiprtc.so"]);
    Ok(())
}

pub fn real_hip_libraries_tell_their_release_and_hold_the_compiler() -> Outcome {
    for release in ["5.2", "6.3"] {
        let sdk = format!("hip-{release}");
        let child = Child::new()?.env("ROCM_PATH", needs::sdk(&sdk)?);
        for answer in child.ask(["hip", "hiprtc"])? {
            assert!(answer.starts_with(release) && answer.contains("/lib/libamdhip64.so."), "{answer}");
        }
    }
    Ok(())
}

pub fn real_nvrtc_finds_its_builtins_beside_it() -> Outcome {
    let [found, compiled] = Child::new()?.env("CUDA_PATH", needs::sdk("cuda-13.0")?).ask(["nvrtc", "compile"])?;
    assert_mentions(&found, &["13.0 ", "/lib/libnvrtc.so.13"]);
    assert_eq!(compiled, "ok");
    Ok(())
}

pub fn the_windows_names_are_those_that_the_vendors_ship() -> Outcome {
    let expected = [
        "amdhip64_7.dll amdhip64_6.dll amdhip64.dll",
        "hiprtc0714.dll hiprtc0702.dll hiprtc0604.dll hiprtc0602.dll hiprtc0507.dll",
        "nvcuda.dll",
        "cudart64_13.dll cudart64_12.dll cudart64_110.dll",
        "nvrtc64_130_0.dll nvrtc64_120_0.dll nvrtc64_112_0.dll",
    ];
    for (library, names) in probe::libraries().iter().zip(expected) {
        let listed = library.description().windows.names;
        let shipped: Vec<_> = listed.iter().copied().filter(|name| names.split(' ').any(|it| it == *name)).collect();
        assert_eq!(shipped.join(" "), names);
    }
    Ok(())
}
