//! What the shared object that `init` is given exports. The file is only read, so none of its code runs.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use elf::ElfStream;
use elf::endian::AnyEndian;

/// Where systems keep their libraries.
const FOLDERS: [&str; 5] =
    ["/usr/local/lib", "/usr/local/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"];

/// The symbols that `file` defines, unless it is not at hand or not ELF. `root` is the folder of its header.
pub fn exports(file: &Path, root: &Path) -> Option<HashSet<String>> {
    if file.components().count() > 1 {
        return read(file);
    }
    let asked = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let beside = ["../lib", "../lib64", "../../lib", "."].map(|folder| root.join(folder));
    let mut folders = std::env::split_paths(&asked).chain(beside).chain(FOLDERS.map(PathBuf::from));
    folders.find_map(|folder| read(&folder.join(file)))
}

fn read(path: &Path) -> Option<HashSet<String>> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    let mut object = ElfStream::<AnyEndian, _>::open_stream(file).ok()?;
    let (symbols, names) = object.dynamic_symbol_table().ok()??;
    let defined = symbols.iter().filter(|symbol| !symbol.is_undefined());
    Some(defined.filter_map(|symbol| Some(names.get(symbol.st_name as usize).ok()?.to_owned())).collect())
}
