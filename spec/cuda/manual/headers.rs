//! The headers that a compilation for a device finds without being told.

use std::env;
use std::path::PathBuf;

use gpubind_support::{Error, ErrorKind, Result};

use crate::nvrtc;

/// HIP's names for what NVRTC has. HIP's warp functions take no mask, and CUDA dropped such ones with sm_70.
const HIP_RUNTIME: &str = "\
#define hipTextureObject_t cudaTextureObject_t
#define hipSurfaceObject_t cudaSurfaceObject_t
#if __CUDA_ARCH__ >= 700
#define __shfl(...) __shfl_sync(~0u, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(~0u, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(~0u, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(~0u, __VA_ARGS__)
#define __ballot(...) __ballot_sync(~0u, __VA_ARGS__)
#define __any(...) __any_sync(~0u, __VA_ARGS__)
#define __all(...) __all_sync(~0u, __VA_ARGS__)
#endif
";

pub(crate) const STAND_INS: [(&str, &str); 2] =
    [("hip/hip_runtime.h", HIP_RUNTIME), ("hip/hip_fp16.h", "#include <cuda_fp16.h>\n")];

/// The toolkit's headers that kernels often include. Every release has the first.
const TOOLKIT: [&str; 4] = ["cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuda_runtime.h"];

/// From NVRTC's folder to the headers: in a toolkit, in Debian or on Windows, and among the wheels of CUDA 11 and 12.
const NEARBY: [&str; 3] = ["../include", "../../include", "../../cuda_runtime/include"];

/// The folder of the toolkit's headers, if they are installed. Those that came with NVRTC fit it best.
#[inline]
#[track_caller]
pub(crate) fn folder() -> Result<Option<PathBuf>> {
    let file = nvrtc::library().path()?;
    // Only a link is resolved: on Windows that gives a path in which `..` means nothing.
    let file = file.read_link().and_then(|_| file.canonicalize()).unwrap_or_else(|_| file.to_owned());
    let roots = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(env::var_os).filter(|root| !root.is_empty());
    let nearby = NEARBY.into_iter().map(|way| file.with_file_name(way));
    let mut folders = nearby.chain(roots.map(|root| PathBuf::from(root).join("include")));
    Ok(folders.find(|folder| folder.to_str().is_some() && folder.join(TOOLKIT[0]).is_file()))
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
