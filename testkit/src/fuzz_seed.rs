//! A seed that both the fuzzer and a test use, so that it cannot stop parsing unnoticed.

use serde_json::json;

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
    // A zstd frame that holds the one byte `a`.
    let frame = [0x28, 0xb5, 0x2f, 0xfd, 0x20, 1, 9, 0, 0, b'a'];
    [index.to_string().as_bytes(), b"\n", &frame].concat()
}
