//! PyTorch's caching allocator as a contestant, on cudarc's streams. It needs `c++`, and a `python3` that has PyTorch.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, mem};

use cudarc::driver::sys::CUstream;

use super::output_of;
use super::peer::Peer;
use super::replay::{Contestant, Touch};
use super::shapes::Request;
use crate::Outcome;

const SOURCE: &str = include_str!("torch.cpp");

/// Importing PyTorch would take seconds.
const FIND: &str = "from importlib.metadata import distribution
torch = distribution('torch')
print(torch.version, torch.locate_file('torch'), sep='\\n')";

/// PyTorch's release, and `torch.cpp` compiled against it. The library is kept beside this program.
pub fn build() -> Outcome<(String, PathBuf)> {
    let found = output_of(Command::new("python3").args(["-c", FIND]))?;
    let (release, root) = found.trim_end().split_once('\n').ok_or("python3 did not say where PyTorch is")?;
    let mut hasher = DefaultHasher::new();
    (SOURCE, &found).hash(&mut hasher);
    let library = env::current_exe()?.with_file_name(format!("torch-{:016x}.so", hasher.finish()));
    if !library.exists() {
        let (source, partial) = (library.with_extension("cpp"), library.with_extension("partial"));
        let toolkit = env::var("CUDA_HOME").unwrap_or_else(|_| "/usr/local/cuda".into());
        fs::write(&source, SOURCE)?;
        output_of(
            Command::new("c++")
                .args(["-std=c++20", "-O2", "-shared", "-fPIC", "-o"])
                .args([&partial, &source])
                .args([format!("-I{root}/include"), format!("-I{toolkit}/include")])
                .args([format!("-L{root}/lib"), format!("-Wl,-rpath,{root}/lib")])
                .args(["-lc10_cuda", "-lc10"]),
        )?;
        fs::rename(partial, &library)?;
    }
    Ok((release.into(), library))
}

pub struct Torch {
    peer: Peer,
    allocate: unsafe extern "C" fn(usize, CUstream) -> usize,
    delete: unsafe extern "C" fn(usize),
    peak_held: extern "C" fn() -> usize,
    /// Whether its first segment is expandable.
    pub expandable: extern "C" fn() -> bool,
}

impl Torch {
    pub fn open(library: &Path, peer: Peer) -> Outcome<Self> {
        // SAFETY: the signatures are those of `torch.cpp`, and the library is never unloaded.
        unsafe {
            let library = mem::ManuallyDrop::new(libloading::Library::new(library)?);
            library.get::<extern "C" fn()>("bench_open")?();
            Ok(Self {
                peer,
                allocate: *library.get("bench_allocate")?,
                delete: *library.get("bench_delete")?,
                peak_held: *library.get("bench_peak_held")?,
                expandable: *library.get("bench_expandable")?,
            })
        }
    }
}

pub struct Block {
    address: usize,
    delete: unsafe extern "C" fn(usize),
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it is deleted once, and only the stream that it was allocated for has used it.
        unsafe { (self.delete)(self.address) }
    }
}

impl Contestant for Torch {
    type Buffer = Block;

    fn allocate(&self, request: Request) -> Outcome<Block> {
        // SAFETY: the stream lives.
        let address = unsafe { (self.allocate)(request.bytes, self.peer.streams[request.stream].cu_stream()) };
        Ok(Block { address, delete: self.delete })
    }

    unsafe fn launch(&self, buffer: &mut Block, touch: Touch) -> Outcome {
        // SAFETY: the caller owes the same.
        unsafe { self.peer.touch(&buffer.address, &touch) }
    }

    fn wait(&self) -> Outcome {
        self.peer.wait()
    }

    fn peak_held(&self) -> Outcome<usize> {
        Ok((self.peak_held)())
    }
}
