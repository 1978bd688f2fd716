//! Seeds that both the fuzzer and a test use, so that they cannot stop parsing unnoticed.

use serde_json::json;

use crate::archive::{Archive, Format};

/// A zstd frame that holds the one byte `a`.
const FRAME: [u8; 10] = [0x28, 0xb5, 0x2f, 0xfd, 0x20, 1, 9, 0, 0, b'a'];

/// A word on each line.
pub const NVCC_CALL: &str =
    "-ccbin\ng++\n-Xcompiler=-fPIC\n--compiler-bindir=cc\n-c\nk.cu\n-o\nk.o";
pub const NVCC_DRY_RUN: &str = r#"#$ CICC_PATH=/cuda/nvvm/bin
#$ gcc -E -x c++ -D'A="b c"' "k.cu" -o "/tmp/tmpxft_00000001_00000000-7_k.ii"
#$ "$CICC_PATH/cicc" "/tmp/tmpxft_00000001_00000000-7_k.ii" -o "k.ptx"
"#;

/// One of nvcc's results, from behind its digest on.
pub fn cached_result() -> Vec<u8> {
    let header = json!({
        "key": { "folder": "", "options": "", "tools": "", "variables": "", "sources": "" },
        "source": "k.cu",
        "cost": { "seconds": 1.0, "peak-memory": 0 },
        "sizes": [1, 0, 0, 0],
    });
    let header = header.to_string();
    let length = (header.len() as u32).to_le_bytes();
    [&length[..], header.as_bytes(), &FRAME].concat()
}

pub fn wheel() -> Vec<u8> {
    let files = [
        "nvidia/a/include/a.h",
        "nvidia/a/lib/liba.so.1",
        "a.dist-info/License.txt",
    ];
    Archive::of(&files).pack(Format::Zip)
}

/// A cache entry's index as JSON, a line break, and its one frame.
pub fn cache_entry() -> Vec<u8> {
    let hash_of_a = "17762fddd969a453925d65717ac3eea21320b66b54342fde15128d6caf21215f";
    let index = json!({
        "key": "key",
        "downloads": [],
        "listing": {
            "files": { "a": { "size": 1, "mtime": 0, "blake3": hash_of_a } },
            "links": { "b": "a" },
        },
        "frames": [[10, 1]],
    });
    [index.to_string().as_bytes(), b"\n", &FRAME].concat()
}
