//! Sources that crash OKL's parser, and headers that change under OCCA's cache.

use std::fs;
use std::path::Path;

use gpubind::ErrorKind;
use gpubind::occa::{CompileOptions, Device, Json};
use gpubind_tests::needs::Outcome;

use crate::kernels::{STORE, compile, compile_with, stored};
use crate::{MODES, refused};

pub fn parser_crashes() -> Outcome {
    extern "C" fn not_for_children(_: libc::c_int) {
        // SAFETY: a handler may write.
        unsafe { libc::write(1, c"!".as_ptr().cast(), 1) };
        std::process::abort();
    }
    // SAFETY: the handler is safe at any time.
    unsafe { libc::signal(libc::SIGFPE, not_for_children as *const () as usize) };
    let log_of = |device: &Device, line: &str| {
        let built = compile(device, &format!("{line}\n#endif\n{STORE}"), "store");
        refused(built, ErrorKind::Compilation, "does not compile").log().unwrap_or_default().to_owned()
    };
    for mode in MODES {
        let device = Device::parse(&format!("{{mode: '{mode}'}}"))?;
        for line in ["#if 1/0", "#if 1 % 0", "#if 1/0"] {
            assert!(log_of(&device, line).contains("SIGFPE"), "{line}");
        }
        assert_eq!(stored(&compile(&device, &STORE.replace("VALUE", "5"), "store")?)?, 5);
    }
    // SAFETY: there is no handler.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    assert!(log_of(&Device::host()?, "#if 1/0").contains("crashed"));
    Ok(())
}

pub fn changing_headers() -> Outcome {
    let (device, first, second) = (Device::host()?, tempfile::tempdir()?, tempfile::tempdir()?);
    let (first, second) = (first.path(), second.path());
    let save = |folder: &Path, name, value: i32| fs::write(folder.join(name), format!("#define {name} {value}\n"));
    let native = CompileOptions::new().with_properties(&Json::parse("{okl: {enabled: false}}")?);
    let native = native.with_shell_compiler_flags(format!("-I{} -I{}", first.display(), second.display()));
    let okl = CompileOptions::new().with_include_dir(first).with_include_dir(second);
    for (text, options) in [(STORE, okl), ("extern \"C\" void store(int *out) { *out = VALUE; }", native)] {
        let source = format!("#include \"TENS\"\n{}", text.replace("VALUE", "TENS"));
        let build = || compile_with(&device, &source, "store", &options);
        let value = || stored(&build()?);
        save(second, "TENS", 10)?;
        assert_eq!((value()?, build()?.binary_filename()?), (10, build()?.binary_filename()?), "it is cached");
        save(second, "TENS", 20)?;
        assert_eq!(value()?, 20, "changed");
        save(first, "TENS", 30)?;
        assert_eq!(value()?, 30, "shadowed");
        fs::rename(first.join("TENS"), second.join("TENS"))?;
        assert_eq!(value()?, 30, "moved");
        fs::remove_file(second.join("TENS"))?;
        assert!(refused(build(), ErrorKind::Compilation, "").log().is_some_and(|log| log.contains("TENS")));
    }
    Ok(())
}
