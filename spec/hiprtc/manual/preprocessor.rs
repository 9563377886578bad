//! Running hiprtc's preprocessor alone, for the key of the kernel cache.

use gpubind_support::Preprocessed;

use super::{Program, options};

/// The first has hiprtc hand out clang's output as it is. The second takes it back for clang, whose macros would tell.
const OPTIONS: [&str; 3] = ["-fgpu-rdc", "-fno-gpu-rdc", "-E"];

/// With these the image depends on more than the text: the assembler reads files, and the text keeps no columns.
const OPAQUE: [&str; 3] = ["asm", "builtin_COLUMN", "builtin_source_location"];

impl Program {
    /// What [`compile`](Self::compile) would parse, if that decides the code. HIP 5.2 cannot hand it out.
    #[inline]
    #[cfg_attr(not(feature = "hip"), expect(dead_code, reason = "only a device's compilations are cached"))]
    pub(crate) fn preprocess(mut self, options: &[&str]) -> Option<Preprocessed> {
        if !options.iter().all(|option| options::is_harmless(option)) || !super::library().supports("hiprtcGetBitcode")
        {
            return None;
        }
        // `-w` keeps `-Werror` from failing on the options that `-E` leaves unused.
        // SAFETY: these options only stop the compiler early.
        unsafe { self.compile_unchecked(&[&OPTIONS, options, &["-w"]].concat()) }.ok()?;
        let text = String::from_utf8(self.bitcode().ok()?).ok()?;
        // The first line marks the source, in a folder whose name is new each time.
        let folder = &text[text.lines().next()?.find("comgr-")?..];
        let text = text.replace(folder.split(['/', '\\']).next()?, "comgr");
        let (prelude, own) = text.split_once(&format!("\n{} 2\n", text.lines().next()?))?;
        let mut words = own.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let is_opaque = words.any(|word| OPAQUE.contains(&word.trim_matches('_')));
        (!is_opaque).then(|| Preprocessed { prelude: prelude.into(), text: own.into(), log: String::new() })
    }
}
