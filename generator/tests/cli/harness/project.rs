//! A temporary folder with a spec, in which `gpubind-gen` runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use gpubind_tests::needs::{self, Outcome};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::generator;

/// The paths that its methods take are relative to its folder.
pub struct Project(TempDir, Option<PathBuf>);

/// What a run printed.
pub struct Run {
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Asserts that standard error has each of `words`.
    #[track_caller]
    pub fn says(&self, words: &[&str]) -> &Self {
        for word in words {
            assert!(self.stderr.contains(word), "expected {word:?} in:\n{}", self.stderr);
        }
        self
    }

    /// The text of each error.
    pub fn errors(&self) -> Vec<&str> {
        let all = self.stderr.strip_prefix("error: ").or(self.stderr.split_once("\nerror: ").map(|(_, rest)| rest));
        all.into_iter().flat_map(|all| all.split("\nerror: ")).collect()
    }
}

impl Project {
    /// An empty project with the pinned libclang, in a folder whose name is an awkward one.
    pub fn new() -> Outcome<Self> {
        Self::named("my 'spec' [é] ")
    }

    /// The same in a folder whose name starts with `prefix`.
    pub fn named(prefix: &str) -> Outcome<Self> {
        let project = Self(TempDir::with_prefix(prefix)?, None);
        project.link(".sdk/libclang-22", &needs::sdk("libclang-22")?)?;
        Ok(project)
    }

    /// From now on its generator is one that has the spec of `upstream` built in, as that is at each run.
    pub fn over(self, upstream: &Self) -> Self {
        Self(self.0, Some(upstream.path("spec")))
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn read(&self, path: &str) -> Outcome<String> {
        Ok(fs::read_to_string(self.path(path)).map_err(|error| format!("{path}: {error}"))?)
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Outcome {
        Ok(fs::write(self.place(path)?, contents)?)
    }

    pub fn link(&self, path: &str, target: &Path) -> Outcome {
        Ok(std::os::unix::fs::symlink(target, self.place(path)?)?)
    }

    /// Replaces the first `old` in a file, and gives the file and line as a message names them.
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Outcome<String> {
        let text = self.read(path)?;
        let (before, after) = text.split_once(old).ok_or(format!("{path} has no {old:?}"))?;
        self.write(path, [before, new, after].concat())?;
        Ok(format!("{path}:{}:", before.split('\n').count()))
    }

    /// Removes a file or a whole folder.
    pub fn remove(&self, path: &str) -> Outcome {
        let path = self.path(path);
        Ok(if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?)
    }

    /// Copies the files below the folder `source` into the folder `path`.
    pub fn copy(&self, source: &Path, path: &str) -> Outcome {
        files(source)?.into_iter().try_for_each(|(name, bytes)| self.write(Path::new(path).join(name), bytes))
    }

    /// The contents of each file below the folder `path`.
    pub fn files(&self, path: &str) -> Outcome<BTreeMap<PathBuf, Vec<u8>>> {
        files(&self.path(path))
    }

    /// Asserts that its folder `path` of the output is as this repository's, whose modules alone mount originals.
    pub fn has_our_output(&self, path: &str) -> Outcome {
        let (mut own, mut ours) = (self.files(path)?, files(&needs::repository().join(path))?);
        assert!(own.keys().eq(ours.keys()), "{path} has other files");
        ours.retain(|_, bytes| !String::from_utf8_lossy(bytes).contains("gpubind_originals"));
        own.retain(|name, _| ours.contains_key(name));
        assert!(own == ours, "{path} differs");
        Ok(())
    }

    /// Lists a release without any item, which `generate` then fills from its pinned headers.
    pub fn expect_release(&self, library: &str, release: &str) -> Outcome {
        let mut facts =
            serde_json::json!({ "format": ::generator::facts::FORMAT, "library": library, "release": release });
        for section in ["headers", "functions", "types", "constants", "data", "skipped"] {
            facts[section] = serde_json::json!({});
        }
        self.write(format!("spec/{library}/releases/{release}.json"), facts.to_string())
    }

    /// `gpubind-gen` with these arguments, for a test that changes its environment or folder.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.1.as_deref().map_or(Command::new(env!("CARGO_BIN_EXE_gpubind-gen")), generator::command);
        command.args(args).current_dir(self.0.path()).env_remove("LIBCLANG_PATH");
        command
    }

    /// Runs it, and asserts success.
    pub fn run(&self, args: &[&str]) -> Outcome<Run> {
        run(&mut self.command(args), 0)
    }

    /// Runs it, and asserts exit status 1, no result, and that nothing in the project was touched.
    pub fn refuses(&self, args: &[&str]) -> Outcome<Run> {
        let run = self.untouched(&mut self.command(args), 1)?;
        assert_eq!(run.stdout, "");
        Ok(run)
    }

    /// Runs `command`, and asserts its exit status, and that nothing was made, removed or written again.
    pub fn untouched(&self, command: &mut Command, code: i32) -> Outcome<Run> {
        // With every time set back, no write can hide in the clock's last tick.
        for path in self.times()?.keys().filter(|path| !path.is_symlink()) {
            fs::File::open(path)?.set_modified(SystemTime::UNIX_EPOCH)?;
        }
        let before = self.times()?;
        let run = run(command, code)?;
        let touched: Vec<_> = self.times()?.into_iter().filter(|(path, time)| before.get(path) != Some(time)).collect();
        assert!(touched.is_empty(), "{command:?} touched {touched:#?}\n{}", run.stderr);
        Ok(run)
    }

    /// When each file and folder was last changed. A folder changes with each entry that comes or goes.
    fn times(&self) -> Outcome<BTreeMap<PathBuf, SystemTime>> {
        let time = |entry: walkdir::DirEntry| Ok((entry.path().to_owned(), entry.metadata()?.modified()?));
        WalkDir::new(self.0.path()).into_iter().map(|entry| time(entry?)).collect()
    }

    /// The whole path of a new file, whose folder is made.
    fn place(&self, path: impl AsRef<Path>) -> Outcome<PathBuf> {
        let path = self.path(path);
        fs::create_dir_all(path.parent().ok_or("a file has a folder")?)?;
        Ok(path)
    }
}

fn run(command: &mut Command, code: i32) -> Outcome<Run> {
    let output = command.output()?;
    let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    assert_eq!(output.status.code(), Some(code), "{command:?}: {}\n{stderr}", output.status);
    Ok(Run { stdout, stderr })
}

fn files(folder: &Path) -> Outcome<BTreeMap<PathBuf, Vec<u8>>> {
    let mut files = BTreeMap::new();
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.insert(entry.path().strip_prefix(folder)?.to_owned(), fs::read(entry.path())?);
        }
    }
    Ok(files)
}
