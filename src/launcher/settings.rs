//! What a launcher is to do. It is written behind the program's own bytes, in the same file.
//!
//! So the launcher needs no other file of ours, and a tool that identifies nvcc by its content sees
//! a change whenever the real nvcc or the compiler changes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::machine::{CompilerLimits, ToolsetFolders};
use crate::model::{Blake3, Version};

/// The file's last bytes, with the format's version. The JSON and its length come before them.
const MARK: &[u8] = b"setup-cuda launcher 1\n";
const LENGTH_SIZE: usize = size_of::<u32>();
const LARGEST_JSON: u32 = 1 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Launcher {
    pub release: Version,
    /// The digest of NVIDIA's file.
    pub nvcc: Blake3,
    pub limits: CompilerLimits,
    pub tasks: Tasks,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Tasks {
    /// What takes the place of nvcc's own default.
    pub compiler: Option<DefaultCompiler>,
    pub replaces_refused_compiler: bool,
    pub msvc: Option<ReadyMsvc>,
    /// Options for cl.exe, without which this release's headers do not compile.
    pub msvc_options: Vec<String>,
    /// What `-arch=native` means where there is no GPU, as CMake spells it.
    pub architectures: Vec<String>,
    pub cache: Option<CacheTask>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct CacheTask {
    /// The root that has the results, as the install saw it.
    pub root: PathBuf,
    /// The name of this toolkit's log of calls.
    pub log: String,
    /// Whether results from the Actions cache may be used.
    pub uses_restored: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct DefaultCompiler {
    pub path: PathBuf,
    /// It is never read, but makes the file differ after an upgrade in place.
    pub version: Option<String>,
}

/// A toolset that nvcc can use without vcvars.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ReadyMsvc {
    pub compiler: PathBuf,
    pub folders: ToolsetFolders,
}

impl Tasks {
    /// Replacing a refused compiler is not reason enough, since nvcc's default then fits.
    pub fn need_launcher(&self) -> bool {
        self.compiler.is_some()
            || self.msvc.is_some()
            || !self.msvc_options.is_empty()
            || !self.architectures.is_empty()
            || self.cache.is_some()
    }
}

impl Launcher {
    /// The bytes that turn this program into the launcher, when they are added to its file.
    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(self)?;
        let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
        bytes.extend(length.to_le_bytes());
        bytes.extend(MARK);
        Ok(bytes)
    }

    /// `None` if the file is no launcher, or a later release's.
    pub fn read(program: &Path) -> Option<Self> {
        let mut file = File::open(program).ok()?;
        let end = read_before(&mut file, 0, LENGTH_SIZE + MARK.len())?;
        let length = u32::from_le_bytes(end.strip_suffix(MARK)?.try_into().ok()?);
        if length > LARGEST_JSON {
            return None;
        }
        serde_json::from_slice(&read_before(&mut file, end.len(), length as usize)?).ok()
    }
}

/// The `length` bytes that come before the file's `last` ones.
fn read_before(file: &mut File, last: usize, length: usize) -> Option<Vec<u8>> {
    let offset = i64::try_from(last + length).ok()?;
    file.seek(SeekFrom::End(-offset)).ok()?;
    let mut bytes = vec![0; length];
    file.read_exact(&mut bytes).ok()?;
    Some(bytes)
}
