//! The headers that a compilation for a device finds without being told.

use std::env;
use std::path::PathBuf;

use gpubind_support::{Error, ErrorKind, Result};

use crate::nvrtc;

/// The toolkit's headers that kernels often include. Every release has the first.
const TOOLKIT: [&str; 6] =
    ["cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuda_runtime.h", "cooperative_groups.h", "mma.h"];

/// From NVRTC's folder to the headers: in a toolkit, in Debian or on Windows, and among the wheels of CUDA 11 and 12.
const NEARBY: [&str; 3] = ["../include", "../../include", "../../cuda_runtime/include"];

/// From those headers to the C++ library: from CUDA 13, and among the earlier wheels.
const CXX_LIBRARY: [&str; 2] = ["cccl", "../../cuda_cccl/include"];

/// The folders of the toolkit's headers, if they are installed. Those that came with NVRTC fit it best.
#[inline]
#[track_caller]
pub(crate) fn folders() -> Result<Vec<PathBuf>> {
    let file = nvrtc::library().path()?;
    // Only a link is resolved: on Windows that gives a path in which `..` means nothing.
    let file = file.read_link().and_then(|_| file.canonicalize()).unwrap_or_else(|_| file.to_owned());
    let roots = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(env::var_os).filter(|root| !root.is_empty());
    let nearby = NEARBY.into_iter().map(|way| file.with_file_name(way));
    let mut folders = nearby.chain(roots.map(|root| PathBuf::from(root).join("include")));
    let Some(main) = folders.find(|folder| folder.to_str().is_some() && folder.join(TOOLKIT[0]).is_file()) else {
        return Ok(Vec::new());
    };
    let library = CXX_LIBRARY.into_iter().map(|way| main.join(way)).find(|folder| folder.is_dir());
    Ok(std::iter::once(main).chain(library).collect())
}

/// Says what to install, if a compilation failed for want of one of the toolkit's headers.
#[inline]
pub(crate) fn explain(error: Error) -> Error {
    let log = error.log().unwrap_or_default();
    let Some(header) = TOOLKIT.iter().find(|header| log.contains(&format!("open source file \"{header}\""))) else {
        return error;
    };
    let message = format!(
        "{header} is neither near NVRTC nor under CUDA_PATH; install the headers of NVIDIA's CUDA Toolkit \
         (`cuda-cudart-dev` on conda-forge), or name their folder with `CompileOptions::with_include_dir`"
    );
    Error::new(ErrorKind::NotFound, message).with_log(log.to_owned()).at(error.location())
}
