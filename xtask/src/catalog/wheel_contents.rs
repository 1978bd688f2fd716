//! Reads what the catalog records of one wheel: the digest of its headers, and its symbols.
//!
//! It shares no code with the product, so each install checks one reading against the other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use object::read::elf::{ElfFile64, Sym};
use object::read::pe::PeFile64;
use object::{LittleEndian, elf, pe};
use zip::ZipArchive;

#[derive(Default)]
pub struct WheelContents {
    /// What the files that the product takes measure in the wheel.
    pub size: u64,
    pub sha256: String,
    /// Whether each symbol has its library's soname as its version.
    pub is_versioned: bool,
    /// By the name that a linker takes.
    pub libraries: BTreeMap<String, LibraryExports>,
}

pub struct LibraryExports {
    pub file: String,
    /// As lines of symbols.txt.
    pub symbols: BTreeSet<String>,
    is_versioned: bool,
}

/// Fails for a wheel that the catalog cannot describe exactly.
pub fn read(wheel: &Path) -> Result<WheelContents> {
    let mut zip = ZipArchive::new(BufReader::new(File::open(wheel)?))?;
    let mut contents = read_headers(&mut zip)?;
    for (index, path) in members(&zip)? {
        let name = path.rsplit('/').next().unwrap_or(&path);
        if let Some((stem, _)) = name.split_once(".so.") {
            let exports = elf_exports(name, &unpack(&mut zip, index)?);
            let stem = stem.trim_start_matches("lib").to_owned();
            let exports = exports.with_context(|| name.to_owned())?;
            contents.libraries.insert(stem, exports);
        } else if let Some(stem) = import_library_stem(name) {
            let exports = dll_exports(name, &unpack(&mut zip, index)?)?;
            contents.libraries.insert(stem, exports);
        }
    }
    let libraries = contents.libraries.values();
    let kinds: BTreeSet<_> = libraries.map(|library| library.is_versioned).collect();
    ensure!(
        kinds.len() == 1,
        "its libraries are missing, or only some have versions"
    );
    contents.is_versioned = kinds.contains(&true);
    Ok(contents)
}

/// Like [`read`], without the libraries, whose bytes it does not touch.
pub fn read_headers(zip: &mut ZipArchive<impl Read + Seek>) -> Result<WheelContents> {
    let mut contents = WheelContents::default();
    let mut hashes = BTreeMap::new();
    for (index, path) in members(zip)? {
        let is_library = path.contains(".so.") || path.ends_with(".dll");
        let is_for_builds = path.starts_with("include/") || path.starts_with("lib/");
        if path == "LICENSE" || (is_for_builds && !is_library) {
            contents.size += zip.by_index_data(index)?.compressed_size();
            hashes.insert(path, blake3::hash(&unpack(zip, index)?));
        }
    }
    ensure!(hashes.contains_key("LICENSE"), "it has no licence");
    let has_headers = hashes.keys().any(|path| path.starts_with("include/"));
    ensure!(has_headers, "it has no headers");
    let mut lines = String::new();
    for (path, hash) in hashes {
        lines += &format!("{hash}  {path}\n");
    }
    contents.sha256 = testkit::sha256(lines.as_bytes());
    Ok(contents)
}

/// The index and the path in a toolkit of each member that has one.
fn members(zip: &ZipArchive<impl Read + Seek>) -> Result<Vec<(usize, String)>> {
    let mut members = Vec::new();
    for (index, name) in zip.file_names().enumerate() {
        if let Some(path) = path_in_toolkit(&name?) {
            members.push((index, path.to_owned()));
        }
    }
    Ok(members)
}

fn unpack(zip: &mut ZipArchive<impl Read + Seek>, index: usize) -> Result<Vec<u8>> {
    let mut member = zip.by_index(index)?;
    let mut bytes = Vec::with_capacity(member.size() as usize);
    member.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn path_in_toolkit(member: &str) -> Option<&str> {
    if ["/", ".py", ".a", ".lib"]
        .iter()
        .any(|end| member.ends_with(end))
    {
        return None;
    }
    if member.contains(".dist-info/") {
        let name = member.rsplit('/').next()?.to_lowercase();
        return name.starts_with("license").then_some("LICENSE");
    }
    member.splitn(3, '/').nth(2)
}

/// `cublasLt` for `cublasLt64_13.dll`. NVRTC's `.alt.dll` has no import library of its own.
fn import_library_stem(dll: &str) -> Option<String> {
    let name = dll.strip_suffix(".dll")?;
    if name.contains('.') {
        return None;
    }
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    Some(stem.to_owned())
}

fn elf_exports(file: &str, bytes: &[u8]) -> Result<LibraryExports> {
    let endian = LittleEndian;
    let library = ElfFile64::<LittleEndian>::parse(bytes)?;
    let sections = library.elf_section_table();
    let soname = sections.dynamic_table(endian, bytes)?;
    let soname = soname
        .iter()
        .find(|entry| entry.tag == elf::DT_SONAME)
        .map(|entry| soname.string(entry))
        .context("it has no soname")??;
    ensure!(soname == file.as_bytes(), "its soname is another");

    let table = library.elf_dynamic_symbol_table();
    let versions = sections.versions(endian, bytes)?.unwrap_or_default();
    let mut symbols = BTreeSet::new();
    let mut kinds = BTreeSet::new();
    for (index, symbol) in table.enumerate() {
        let name = str::from_utf8(table.symbol_name(endian, symbol)?)?;
        // The product adds the symbol that stands for the version.
        if symbol.is_undefined(endian) || symbol.is_local() || name == file {
            continue;
        }
        let index = versions.version_index(endian, index);
        let version = versions.version(index)?;
        let is_usual = version.is_none_or(|version| version.name() == soname);
        ensure!(is_usual && !index.is_hidden(), "{name} has its own version");
        kinds.insert(version.is_some());

        let mut line = name.to_owned();
        match symbol.st_bind() {
            elf::STB_WEAK => line += " weak",
            elf::STB_GNU_UNIQUE => line += " unique",
            _ => {}
        }
        match symbol.st_type() {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => {}
            elf::STT_OBJECT => line += &format!(" size={}", symbol.st_size(endian)),
            elf::STT_NOTYPE if symbol.st_size(endian) == 0 => line += " untyped",
            _ => bail!("{name} is neither a function nor a variable"),
        }
        symbols.insert(line);
    }
    ensure!(kinds.len() == 1, "only some of its symbols have versions");
    Ok(LibraryExports {
        file: file.to_owned(),
        symbols,
        is_versioned: kinds.contains(&true),
    })
}

fn dll_exports(file: &str, bytes: &[u8]) -> Result<LibraryExports> {
    let dll = PeFile64::parse(bytes)?;
    let table = dll.export_table()?.context("a DLL exports nothing")?;
    let mut symbols = BTreeSet::new();
    for (name, index) in table.name_iter() {
        let mut line = str::from_utf8(table.name_from_pointer(name)?)?.to_owned();
        let address = table.address_by_index(index.into())?;
        let section = dll.section_table().section_containing(address);
        let flags = section.map_or(0, |section| section.characteristics.get(LittleEndian));
        if !table.is_forward(address) && flags & pe::IMAGE_SCN_MEM_EXECUTE == 0 {
            // An import library records no size.
            line += " size=0";
        }
        symbols.insert(line);
    }
    Ok(LibraryExports {
        file: file.to_owned(),
        symbols,
        is_versioned: false,
    })
}
