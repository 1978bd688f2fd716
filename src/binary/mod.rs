//! Which libraries an ELF or PE file asks the loader for. Only its tables are read.

use std::fs::File;
use std::path::Path;

use lazy_regex::regex_captures;
use object::pe::{self, ImageDosHeader, ImageNtHeaders64};
use object::read::elf::FileHeader;
use object::read::pe::{ImageNtHeaders, SectionTable};
use object::{FileKind, LittleEndian, ReadCache, ReadRef, elf};

use crate::base::error::{Error, IoResult, Result};
use crate::model::Platform;

const ENDIAN: LittleEndian = LittleEndian;
/// Real files need a few dozen at most.
const MAX_LIBRARIES: usize = 10_000;

#[derive(Default)]
pub struct Linkage {
    pub is_for_windows: bool,
    /// The platforms that have its system and processor. A GPU's own code has none.
    pub platforms: &'static [Platform],
    pub soname: Option<String>,
    pub needed: Vec<String>,
    /// The folders of its `RUNPATH`, or else of its `RPATH`.
    pub search_path: Vec<String>,
    /// Whether the libraries that it loads use that path too, as they do an `RPATH`.
    pub passes_on_search_path: bool,
}

impl Linkage {
    /// `None` for a file that is no 64-bit program or library.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let file = ReadCache::new(File::open(path).cannot("read", path)?);
        Self::parse(&file).map_err(|why| {
            Error::request(format!("cannot tell what {} needs: {why}", path.display()))
                .hint("name the file as the linker wrote it")
        })
    }

    pub fn parse<'a>(data: impl ReadRef<'a>) -> Result<Option<Self>, String> {
        match FileKind::parse(data) {
            Ok(FileKind::Elf64) => of_elf(data).map(Some),
            Ok(FileKind::Pe64) => of_pe(data)
                .map(Some)
                .ok_or("its imports are damaged".into()),
            _ => Ok(None),
        }
    }
}

fn of_elf<'a>(data: impl ReadRef<'a>) -> Result<Linkage, String> {
    let describe = |cause: object::Error| cause.to_string();
    let header = elf::FileHeader64::<LittleEndian>::parse(data).map_err(describe)?;
    let sections = header.sections(ENDIAN, data).map_err(describe)?;
    if sections.is_empty() {
        return Err("it has no section headers".into());
    }
    let table = sections.dynamic_table(ENDIAN, data).map_err(describe)?;
    let texts = |tag| -> Result<Vec<String>, String> {
        let mut texts = Vec::new();
        for entry in table
            .iter()
            .filter(|entry| entry.tag == tag)
            .take(MAX_LIBRARIES)
        {
            let text = table.string(entry).map_err(describe)?;
            texts.push(String::from_utf8_lossy(text).into_owned());
        }
        Ok(texts)
    };
    let (runpath, rpath) = (texts(elf::DT_RUNPATH)?.pop(), texts(elf::DT_RPATH)?.pop());
    let passes_on_search_path = runpath.is_none();
    let search_path = runpath.or(rpath).unwrap_or_default();
    Ok(Linkage {
        is_for_windows: false,
        platforms: match header.e_machine(ENDIAN) {
            elf::EM_X86_64 => &[Platform::LinuxX64],
            elf::EM_AARCH64 => &[Platform::LinuxSbsa, Platform::LinuxJetson],
            elf::EM_PPC64 => &[Platform::LinuxPower],
            _ => &[],
        },
        soname: texts(elf::DT_SONAME)?.pop(),
        needed: texts(elf::DT_NEEDED)?,
        search_path: search_path.split(':').map(str::to_owned).collect(),
        passes_on_search_path,
    })
}

/// The `object` crate would read the whole section of the imports, which in cuBLAS holds kernels.
fn of_pe<'a>(data: impl ReadRef<'a>) -> Option<Linkage> {
    // Each table, with the size of a row and the offset of the DLL's name in it.
    const TABLES: [(usize, u32, u32); 2] = [
        (pe::IMAGE_DIRECTORY_ENTRY_IMPORT, 20, 12),
        (pe::IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT, 32, 4),
    ];
    let mut offset = ImageDosHeader::parse(data).ok()?.nt_headers_offset().into();
    let (headers, directories) = ImageNtHeaders64::parse(data, &mut offset).ok()?;
    let sections = headers.sections(data, offset).ok()?;
    let mut needed = Vec::new();
    for (table, row_size, name_offset) in TABLES {
        let Some(directory) = directories.get(table) else {
            continue;
        };
        let start = directory.virtual_address.get(ENDIAN);
        for row in 0..MAX_LIBRARIES as u32 {
            let field = start.checked_add(row * row_size + name_offset)?;
            let name: &object::U32<LittleEndian> =
                data.read_at(offset_of(field, &sections)?).ok()?;
            if name.get(ENDIAN) == 0 {
                break;
            }
            let name = offset_of(name.get(ENDIAN), &sections)?;
            let name = data.read_bytes_at_until(name..data.len().ok()?, 0).ok()?;
            needed.push(String::from_utf8_lossy(name).into_owned());
        }
    }
    Some(Linkage {
        is_for_windows: true,
        platforms: match headers.file_header().machine.get(ENDIAN) {
            pe::IMAGE_FILE_MACHINE_AMD64 => &[Platform::WindowsX64],
            pe::IMAGE_FILE_MACHINE_ARM64 => &[Platform::WindowsArm64],
            _ => &[],
        },
        needed,
        ..Linkage::default()
    })
}

fn offset_of(address: u32, sections: &SectionTable) -> Option<u64> {
    let (offset, _size) = sections.pe_file_range_at(address)?;
    Some(offset.into())
}

/// `cublasLt` for `libcublasLt.so.13` and for `cublasLt64_13.dll`. `None` for what is no library.
pub fn bare_name(file: &str) -> Option<String> {
    if let Some((_, stem)) = regex_captures!(r"^(?:lib)?(.+?)\.so(?:\.\d+)*$", file) {
        return Some(stem.to_owned());
    }
    let (_, stem, edition) =
        regex_captures!(r"(?i)^(.+?)(?:64)?(?:_[\d._]*\d)?(\.alt)?\.dll$", file)?;
    Some(format!("{stem}{edition}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_has_one_bare_name_on_both_systems() {
        for (files, expected) in [
            (
                "libcublasLt.so.13.1.0.3 libcublasLt.so cublasLt64_13.dll",
                "cublasLt",
            ),
            ("libnvrtc.so.13 nvrtc64_130_0.DLL", "nvrtc"),
            ("libnvrtc.alt.so.13 nvrtc64_130_0.alt.dll", "nvrtc.alt"),
            (
                "libnvrtc-builtins.so.13.0 nvrtc-builtins64_130.dll",
                "nvrtc-builtins",
            ),
            ("libcudnn_ops.so.9 cudnn_ops64_9.dll", "cudnn_ops"),
            ("libnvJitLink.so.13 nvJitLink_130_0.dll", "nvJitLink"),
        ] {
            for file in files.split(' ') {
                assert_eq!(bare_name(file).unwrap(), expected);
            }
        }
        for file in [
            "libcublas_static.a",
            "cublas.lib",
            "liba.so.1.setup-cuda-stub",
        ] {
            assert_eq!(bare_name(file), None);
        }
    }
}
