//! A child process meets each source first.
//!
//! OKL's parser crashes on some sources and leaks a part of most, so in the CPU's modes the child fills OCCA's cache and
//! the program only loads from it. That cache misses a header that shadows another or that only the compiler reads, and
//! recurses without end when one is gone. So a child also preprocesses the source, and the result is in the key.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, RandomState};
use std::path::PathBuf;
use std::{env, fs};

use gpubind_support::{Error, ErrorKind, Result, convert};

use super::{CompileOptions, Device, Json, Kernel, child, kernels, loading, options};

/// The macro that carries the key. OCCA tells builds apart by their macros, but by few of their other properties.
const KEY: &str = "defines/GPUBIND_BUILD";

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

fn random() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

impl Device {
    /// Calls `build` with the properties for the kernel `name` of `source`, once a child has got through it.
    #[track_caller]
    pub(crate) fn after_trial(
        &self,
        (source, name): (&str, &str),
        options: &CompileOptions,
        build: impl Fn(&Json) -> Result<Kernel>,
    ) -> Result<Kernel> {
        convert::c_string("source", source).and(kernels::name(name)).and(kernels::check_folders())?;
        let (mut properties, on_cpu) =
            (options::properties(options)?.1, ["Serial", "OpenMP"].contains(&&*self.mode()?));
        let mut variables = Vec::from_iter(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(steers_builds)));
        variables.sort();
        let (release, inherited) = (super::library().release()?, self.kernel_properties()?.dump(0)?);
        let settings = format!("{release:?}{variables:?}{inherited}{}", properties.dump(0)?);
        let has_headers = settings.contains("include") || source.replace("\\\n", "").contains("include");

        let mut key = digest((&settings, source));
        if has_headers {
            // A GPU's compiler may find other headers than the host's. Where they are unknown, the kernel is built anew.
            let seen = self.preprocessed(source, &mut properties, on_cpu)?;
            let known = seen.filter(|(_, is_okl)| on_cpu || (*is_okl && !settings.contains("strict_headers")));
            key = digest((key, known.map_or_else(random, |(text, _)| text)));
        }
        properties.set(KEY, key.to_string())?;
        let passed = loading::CACHE.join(format!("gpubind/{key:016x}"));
        let passes = match passed.exists() {
            true => false,
            // What a child prints is lost.
            false if on_cpu && !settings.contains("verbose") => Folder::new().attempt(|| build(&properties), true)?,
            false => !has_headers && self.preprocessed(source, &mut properties, on_cpu)?.is_some(),
        };
        if passes {
            let _ = fs::create_dir_all(passed);
        }
        convert::here(build(&properties))
    }

    /// A digest of all that the compiler will read, and whether it came through OKL's parser.
    #[track_caller]
    fn preprocessed(&self, source: &str, properties: &mut Json, on_cpu: bool) -> Result<Option<(u64, bool)>> {
        // OCCA puts its outputs beside a source that lies in its cache.
        let folder = Folder::new();
        let (file, mode) = (folder.0.join("source.okl"), self.mode()?);
        let preprocess = || {
            let mut own = properties.get(&format!("modes/{mode}"))?.map_or_else(Json::object, Ok)?;
            ["silent", "verbose"].into_iter().try_for_each(|name| own.set(name, false))?;
            own.set(KEY, "trial")?;
            let mut device = self.clone();
            // A GPU's driver cannot be called after a fork, so a `Serial` device stands in.
            if !on_cpu {
                ["compiler", "compiler_flags", "compiler_env_script"].into_iter().try_for_each(|it| own.set(it, ""))?;
                own.set("mode", &mode).and(own.set("defines/OCCA_USING_GPU", 1))?;
                let mut serial = Json::parse("{mode: 'Serial'}")?;
                serial.set("kernel", self.kernel_properties()?)?;
                // SAFETY: those were screened when this device was made.
                device = unsafe { Self::in_any_mode(&serial) }?;
            }
            properties.set(&format!("modes/{}", device.mode()?), own)?;
            // SAFETY: a child has one thread, and the path is plain. The flag stops the compiler early.
            unsafe {
                env::set_var("OCCA_LDFLAGS", "-E");
                device.compile_plain_file("trial", &file.to_string_lossy(), properties)
            }
        };
        if fs::write(&file, source).is_err() || !folder.attempt(preprocess, false)? {
            return Ok(None);
        }
        // Only OKL has a record, which lists each header with its hash.
        let record = folder.read("build.json");
        let headers =
            record.as_deref().and_then(|it| Some(it.split_once("\"dependencies\"")?.1.split_once("\"hash\"")?.0));
        Ok(folder.read("binary").map(|text| (digest((text, headers)), record.is_some())))
    }
}

fn steers_builds(variable: &str) -> bool {
    variable.starts_with("OCCA_") || ["CC", "CXX", "CFLAGS", "CXXFLAGS"].contains(&variable)
}

/// A folder in OCCA's cache, for what one child leaves.
struct Folder(PathBuf);

impl Folder {
    fn new() -> Self {
        let path = loading::CACHE.join(format!("gpubind-{:016x}/", random()));
        let _ = fs::create_dir_all(&path);
        Self(path)
    }

    fn read(&self, name: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&fs::read(self.0.join(name)).ok()?).replace(self.0.to_str()?, ""))
    }

    /// Whether a child ran `build`. A source that it refuses is an error, and other failures are left to the real build.
    #[track_caller]
    fn attempt(&self, mut build: impl FnMut() -> Result<Kernel>, with_compiler: bool) -> Result<bool> {
        let diagnostics = |error: Error| match (error.kind(), error.log().unwrap_or_default()) {
            (ErrorKind::InvalidValue, log) => format!("{log}{}", error.message()),
            (ErrorKind::Compilation, log) if with_compiler => log.to_owned(),
            (_, log)
                if !log.contains("Error compiling")
                    && (log.contains("Error:") || log.contains("Unable to transform")) =>
            {
                log.to_owned()
            }
            _ => String::new(),
        };
        let mut work = || drop(fs::write(self.0.join("log"), build().err().map(diagnostics).unwrap_or_default()));
        let Some(end) = (0..5).find_map(|_| child::run(&self.0.join("printed"), &mut work)) else { return Ok(false) };
        let crash = || format!("{}OCCA crashed on the source ({end})", self.read("printed").unwrap_or_default());
        match self.read("log").unwrap_or_else(crash) {
            log if log.is_empty() => Ok(true),
            log => Err(Error::new(ErrorKind::Compilation, "the kernel does not compile").with_log(log)),
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
