//! Compiled kernels on disk. An entry that is written gets a new inode, and one that is read keeps its own.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use gpubind::ErrorKind::{Compilation, InvalidValue};
use gpubind::Tunable::{self, KernelCacheBytes};
use gpubind::portable::{CompileOptions, Device};
use gpubind_support::{Compiler, Preprocessed};
use gpubind_tests::needs::{self, Outcome};
use gpubind_tests::scenarios::rig::refused;
use gpubind_tests::tuning::CACHE_DIR;
use tempfile::TempDir;

use crate::machine::{Machine, set_variable};

const SOURCE: &str = "extern \"C\" __global__ void empty() {}\n";

struct Cache {
    root: TempDir,
    device: Device,
}

impl Cache {
    fn new() -> Outcome<Self> {
        let root = TempDir::with_prefix("with space ")?;
        set_variable(CACHE_DIR, root.path());
        Ok(Self { root, device: Device::new(0)? })
    }

    fn folder(&self) -> PathBuf {
        self.root.path().join("kernels")
    }

    fn entries(&self) -> Outcome<BTreeMap<PathBuf, u64>> {
        let entries = fs::read_dir(self.folder()).into_iter().flatten();
        entries.map(|entry| Ok(entry.and_then(|entry| Ok((entry.path(), entry.metadata()?.ino())))?)).collect()
    }

    /// Whether compiling wrote an entry.
    fn writes(&self, source: &str, options: &CompileOptions) -> Outcome<bool> {
        let before = self.entries()?;
        self.device.compile_with(source, options)?;
        Ok(self.entries()? != before)
    }

    fn only_entry(&self) -> Outcome<PathBuf> {
        let entries = self.entries()?;
        assert_eq!(entries.len(), 1, "{entries:?}");
        Ok(entries.into_keys().collect())
    }
}

pub fn each_input_of_a_compilation_has_its_own_entry(machine: Machine) -> Outcome {
    let (cache, none) = (Cache::new()?, CompileOptions::new);
    let cases = [
        none(),
        none().with_define("A", 1),
        none().with_name("b.cu"),
        none().with_header("a", "b"),
        none().with_header("ab", ""),
    ];
    for is_new in [true, false] {
        assert_eq!(cache.writes("// another source", &none())?, is_new);
        for options in &cases {
            assert_eq!(cache.writes(SOURCE, options)?, is_new, "{options:?}");
        }
    }
    if machine.is_hip() {
        Device::new(1)?.compile(SOURCE)?;
        assert_eq!(cache.entries()?.len(), cases.len() + 2, "the second device has another architecture");
    }
    Ok(())
}

pub fn a_header_that_is_included_after_a_byte_order_mark_is_noticed(_: Machine) -> Outcome {
    let (cache, folder) = (Cache::new()?, tempfile::tempdir()?);
    let (source, options) = ("#include <saved.h>", CompileOptions::new().with_include_dir(folder.path()));
    fs::write(folder.path().join("saved.h"), "\u{feff}#include \"inner.h\"\r\n")?;
    fs::write(folder.path().join("inner.h"), SOURCE)?;
    cache.device.compile_with(source, &options)?;
    fs::write(folder.path().join("inner.h"), "#error changed")?;
    assert_eq!(cache.device.compile_with(source, &options).unwrap_err().kind(), Compilation);
    Ok(())
}

pub fn another_build_of_the_compiler_compiles_again(machine: Machine) -> Outcome {
    let (cache, copy) = (Cache::new()?, tempfile::tempdir()?);
    let variable = if machine.is_hip() { "GPUBIND_HIPRTC_LIBRARY" } else { "GPUBIND_NVRTC_LIBRARY" };
    let original = PathBuf::from(env::var(variable)?);
    let file = copy.path().join(original.file_name().ok_or("it names a file")?);
    fs::copy(original, &file)?;
    set_variable(variable, &file);
    assert!(cache.writes(SOURCE, &CompileOptions::new())?);
    fs::File::open(file)?.set_modified(std::time::UNIX_EPOCH)?;
    assert!(cache.writes(SOURCE, &CompileOptions::new())?);
    set_variable(if machine.is_hip() { "GPU_ENABLE_WGP_MODE" } else { "NVVM_IR_VER_CHK" }, "0");
    assert!(cache.writes(SOURCE, &CompileOptions::new())?);
    set_variable(if machine.is_hip() { "HIPRTC_COMPILE_OPTIONS_APPEND" } else { "NVRTC_APPEND_FLAGS" }, "-DA");
    assert!(!cache.writes("// a new source", &CompileOptions::new())?);
    Ok(())
}

fn save(path: &Path, text: &str) -> Outcome {
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(fs::write(path, text)?)
}

/// Each way to reach a header is cached, and then fails once the header makes `N` 2.
pub fn a_header_that_changes_or_appears_is_noticed_however_it_is_reached(machine: Machine) -> Outcome {
    let (cache, home) = (Cache::new()?, TempDir::with_prefix("h\u{e9}me ")?);
    env::set_current_dir(&home)?;
    let options = CompileOptions::new().with_include_dir("first").with_include_dir(home.path().join("second"));
    save("second/sub/outer.h".as_ref(), "#include \"inner.h\"\n")?;
    for header in ["second/sub/inner.h", "away/n.h"] {
        save(header.as_ref(), "#define N 1\n")?;
    }
    let absolute = format!("#include \"{}/away/n.h\"", home.path().display());
    let asks = "#define JOIN(a, b) a##b\n#if JOIN(__has_, include)(<new.h>)\n#define N 2\n#else\n#define N 1\n#endif";
    let mut ways = vec![
        ("#define OUTER <sub/outer.h>\n#include OUTER", vec!["second/sub/inner.h", "first/sub/outer.h"]),
        (&absolute, vec!["away/n.h"]),
        (asks, vec!["second/new.h"]),
    ];
    if machine.is_hip() {
        set_variable("CPATH", "away");
        ways.push(("#ifndef __CLANG_RDC__\n#include <n.h>\n#endif", vec!["away/n.h", "first/n.h"]));
    } else {
        ways.push(("// a comment \\ \n#include \"away/n.h\"", vec!["away/n.h"]));
        ways.push(("#include <cuda_fp16.h>\n#ifndef N\n#define N 1\n#endif", vec!["first/cuda_fp16.h"]));
    }
    for (way, headers) in ways {
        let source = format!("{way}\nstatic_assert(N == 1, \"changed\");\n__device__ char file[] = __FILE__;");
        assert!(cache.writes(&source, &options)? && !cache.writes(&source, &options)?, "{way}");
        for header in headers {
            let before = fs::read_to_string(header);
            save(header.as_ref(), "#define N 2\n")?;
            let error = refused(cache.device.compile_with(&source, &options), Compilation, &[]);
            assert!(error.log().is_some_and(|log| log.contains("changed")), "{way}: {error}");
            before.map_or_else(|_| fs::remove_file(header), |text| fs::write(header, text))?;
        }
        assert!(!cache.writes(&source, &options)?, "{way}");
    }

    // This leaves the preprocessor's text as it was.
    save("away/n.h".as_ref(), "#if 1\n#endif\n")?;
    assert!(cache.writes(&absolute, &options)?);
    save("away/n.h".as_ref(), "#if 1 / 0\n#endif\n")?;
    refused(cache.device.compile_with(&absolute, &options), Compilation, &[]);
    Ok(())
}

pub fn the_time_of_day_is_never_served_from_disk(_: Machine) -> Outcome {
    let (cache, source) = (Cache::new()?, "#define JOIN(a, b) a##b\n__device__ char now[] = JOIN(__TI, ME__);");
    // Nothing is written if the second ends while it compiles.
    if !(0..50).any(|_| cache.writes(source, &CompileOptions::new()).is_ok_and(|writes| writes)) {
        return Err("no compilation fitted into one second".into());
    }
    let entry = cache.only_entry()?;
    let written = fs::metadata(&entry)?.modified()?;
    thread::sleep(Duration::from_millis(1100));
    cache.device.compile(source)?;
    assert_eq!(fs::metadata(entry)?.modified()?, written, "a hit renews an entry's time");
    Ok(())
}

pub fn what_the_assembler_reads_is_not_cached(_: Machine) -> Outcome {
    let (cache, file) = (Cache::new()?, tempfile::NamedTempFile::new()?);
    let source = format!(r#"__global__ void k() {{ __asm__(".inc" "lude \"{}\""); }}"#, file.path().display());
    assert!(!cache.writes(&source, &CompileOptions::new())?);
    assert!(cache.writes("__global__ void plasma() {}", &CompileOptions::new())?);
    Ok(())
}

/// The header has its first text before the compilation and after it.
pub fn a_header_that_is_saved_meanwhile_leaves_no_entry(_: Machine) -> Outcome {
    let (cache, folder, options) = (Cache::new()?, tempfile::tempdir()?, CompileOptions::new());
    let header = folder.path().join("n.h");
    fs::write(&header, "first")?;
    let compiler = Compiler { library: gpubind::nvrtc::library(), parts: &[], variables: &[], overrides: &[] };
    let text = format!("#line 1 {header:?}\n").into_bytes();
    let preprocess = |_: &[&str], _: &Path| Some(Preprocessed { prelude: vec![], text: text.clone(), log: "".into() });
    for saves in [true, false] {
        compiler.cached("", &options, "-a", preprocess, |_| {
            for text in ["other", "first"].into_iter().filter(|_| saves) {
                thread::sleep(Duration::from_millis(20));
                fs::write(&header, text).expect("it can be saved");
            }
            Ok(vec![1])
        })?;
        assert_eq!(cache.entries()?.len(), usize::from(!saves));
    }
    Ok(())
}

/// An entry as the first release wrote it, whose image would not load.
pub fn an_entry_of_the_first_release_stays_whole_and_does_no_harm(_: Machine) -> Outcome {
    let digest = |bytes: &[u8]| {
        bytes
            .iter()
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3))
    };
    let counted = |bytes: &[u8]| [&(bytes.len() as u64).to_le_bytes(), bytes].concat();
    let key = ["0.1.0 nvrtc", "source.cu", SOURCE].map(|part| counted(part.as_bytes())).concat();
    let rest = [counted(&key), b"invalid".to_vec()].concat();
    let entry = [&b"gpubind kernel 1"[..], &digest(&rest).to_le_bytes(), &rest].concat();

    let (cache, options) = (Cache::new()?, CompileOptions::new());
    assert!(cache.writes(SOURCE, &options)?);
    let (own, old) = (cache.only_entry()?, cache.folder().join(format!("{:016x}.kernel", digest(&key))));
    // Under its own name, and under that of today's key.
    fs::write(&own, &entry)?;
    fs::copy(&own, &old)?;
    assert!(cache.writes(SOURCE, &options)? && !cache.writes(SOURCE, &options)?);
    assert_eq!(fs::read(old)?, entry);
    Ok(())
}

pub fn a_damaged_entry_is_replaced(_: Machine) -> Outcome {
    let (cache, options) = (Cache::new()?, CompileOptions::new());
    assert!(cache.writes(SOURCE, &options)?);
    let path = cache.only_entry()?;
    let whole = fs::read(&path)?;
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    let ends = [0, 15, 16, 24, 40, whole.len() - 1];
    let longer = [&whole[..], &[0]].concat();
    for damaged in ends.into_iter().flat_map(|at| [flipped(at), whole[..at].to_vec()]).chain([longer]) {
        fs::write(&path, damaged)?;
        assert!(cache.writes(SOURCE, &options)? && fs::read(&path)? == whole);
    }
    Ok(())
}

pub fn the_cache_is_private_or_unused(_: Machine) -> Outcome {
    let (cache, options) = (Cache::new()?, CompileOptions::new());
    cache.device.compile(SOURCE)?;
    let mode = |path: &Path| fs::metadata(path).map(|file| file.mode() & 0o777);
    assert_eq!([mode(&cache.folder())?, mode(&cache.only_entry()?)?], [0o700, 0o600]);
    fs::set_permissions(cache.only_entry()?, Permissions::from_mode(0o666))?;
    assert!(cache.writes(SOURCE, &options)?, "an entry that others can change is not trusted");
    fs::set_permissions(cache.folder(), Permissions::from_mode(0o777))?;
    assert!(!cache.writes("// a new source", &options)?);
    set_variable(CACHE_DIR, cache.only_entry()?);
    cache.device.compile(SOURCE)?;
    Ok(())
}

pub fn the_cache_drops_what_was_used_longest_ago_and_can_be_off(_: Machine) -> Outcome {
    let (cache, options) = (Cache::new()?, CompileOptions::new());
    let writes = |name| cache.writes(&format!("// {name}"), &options);
    writes('a')?;
    KernelCacheBytes.set(fs::metadata(cache.only_entry()?)?.len() as usize * 5 / 2);
    let notes = cache.folder().join("notes.txt");
    fs::write(&notes, [0; 9999])?;
    for (name, expected) in [('b', true), ('a', false), ('c', true), ('a', false), ('b', true)] {
        // Files take their times from a coarse clock.
        thread::sleep(Duration::from_millis(20));
        assert_eq!(writes(name)?, expected, "{name}");
    }
    assert!(notes.exists() && cache.entries()?.len() == 3);
    KernelCacheBytes.set(0);
    assert!(!writes('d')?);
    Ok(())
}

/// The simulated compiler's image is the source, and one that starts with `invalid` does not load.
pub fn processes_share_one_small_cache(_: Machine) -> Outcome {
    if env::var_os(CACHE_DIR).is_some() {
        let device = Device::new(0)?;
        for round in 0..200 {
            let (source, loads) = [(format!("// {}", round % 7), true), ("invalid".into(), false)][round % 2].clone();
            assert_eq!(device.compile(&source).is_ok(), loads);
        }
        return Ok(());
    }
    let cache = Cache::new()?;
    let child = || needs::stdout_of(Command::new(env::current_exe()?).env(KernelCacheBytes.variable(), "8K"));
    let fails = || child().err().map(|error| error.to_string());
    let failures = thread::scope(|scope| [(); 3].map(|()| scope.spawn(fails)).map(|thread| thread.join().unwrap()));
    assert_eq!(failures, [None, None, None]);
    let sizes = cache.entries()?.into_keys().map(|path| Ok(fs::metadata(path)?.len()));
    assert!((1..=8 << 10).contains(&sizes.sum::<Outcome<u64>>()?));
    Ok(())
}

pub fn a_tunable_comes_from_the_environment_or_is_refused(_: Machine) -> Outcome {
    set_variable("GPUBIND_STAGING_BYTES", " 8m\r");
    set_variable("GPUBIND_COPY_THREADS", "many");
    refused(Device::new(0), InvalidValue, &["GPUBIND_COPY_THREADS", "many"]);
    set_variable("GPUBIND_COPY_THREADS", "1000");
    Device::new(0)?;
    assert_eq!([Tunable::StagingBytes, Tunable::CopyThreads].map(Tunable::get), [8 << 20, 64]);
    Ok(())
}
