//! Running NVRTC's preprocessor alone, for the key of the kernel cache.

use std::fs;
use std::path::Path;

use gpubind_support::Preprocessed;

use super::Program;
use super::program::is_harmless;

/// NVRTC reads a file of this name after the source, so an output without its mark has been cut short.
const LAST_FILE: &str = "#line 1 \"__nv_name_map\"";

impl Program {
    /// What [`compile`](Self::compile) would parse. NVRTC can only write that to a file.
    ///
    /// The options for it are those of NVRTC's front end, and a release that drops them gives `None`.
    #[inline]
    #[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "only a device's compilations are cached"))]
    pub(crate) fn preprocess(mut self, options: &[&str], file: &Path) -> Option<Preprocessed> {
        if !options.iter().all(|option| is_harmless(option)) {
            return None;
        }
        let output = format!("-Xcudafe=--output={}", file.to_str()?);
        // The call always fails, since it makes no code. What is wrong with the source is in the log.
        // SAFETY: these two options only stop the front end early, and name its output.
        let _ = unsafe { self.compile_once(&[&["-Xcudafe=-E", &output], options].concat()) };
        // A byte order mark hides the directive that follows it, which a device's compilation obeys.
        let is_whole = |text: &str| text.contains(LAST_FILE) && !text.contains('\u{feff}');
        let text = fs::read(file).ok().filter(|text| is_whole(&String::from_utf8_lossy(text)))?;
        Some(Preprocessed { prelude: Vec::new(), text, log: self.log().ok()? })
    }
}
