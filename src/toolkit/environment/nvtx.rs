//! The variable through which Windows builds find the nvToolsExt library.

use super::builder::Builder;
use crate::base::files;
use crate::toolkit::Toolkit;

/// CMake and PyTorch look for this below `NVTOOLSEXT_PATH`, and for the headers in `include`.
const IMPORT_LIBRARY: &str = "lib/x64/nvToolsExt64_1.lib";

/// A toolkit without the library sets nothing, so that builds still find the machine's own copy.
pub fn add(builder: &mut Builder, toolkit: &Toolkit) {
    for dir in [toolkit.dir().join("NvToolsExt"), toolkit.dir().to_owned()] {
        if files::join(&dir, IMPORT_LIBRARY).is_file() {
            builder.set_path("NVTOOLSEXT_PATH", &dir);
            builder.prepend("PATH", &[files::join(&dir, "bin/x64")]);
            return;
        }
    }
}
