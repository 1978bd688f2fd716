//! Reads an ELF library's interface in one pass.
//!
//! The headers that locate the tables come last, so whatever may be a table is kept on the way. A
//! linker puts the tables before the code, and patchelf moves some to small segments at the end.

use std::ops::Range;

use object::elf::{self, FileHeader64, Sym64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionTable, Sym};
use object::{LittleEndian, ReadRef};

use super::StubError;
use super::excerpts::Excerpts;
use super::interface::{Interface, StubPurpose, Symbol, SymbolBody, SymbolVersion};
use crate::base::budget::MIB;
use crate::base::stream::Stream;

/// A larger segment holds kernels.
const MAX_TABLES_SIZE: u64 = 32 * MIB as u64;

/// Each takes some 300 bytes of memory while its stub is written.
const MAX_SYMBOLS: usize = 200_000;

/// "Not initialised" in nearly all of NVIDIA's libraries.
pub const FAILURE_STATUS: i16 = 1;

/// All of NVIDIA's platforms are 64-bit and little-endian.
type ElfHeader = FileHeader64<LittleEndian>;
const ENDIAN: LittleEndian = LittleEndian;

pub fn is_library(head: &[u8]) -> bool {
    ElfHeader::parse(head)
        .is_ok_and(|header| header.is_little_endian() && header.e_type(ENDIAN) == elf::ET_DYN)
}

pub fn read(
    file_name: &str,
    mut excerpts: Excerpts,
    content: &mut dyn Stream,
) -> Result<Interface, StubError> {
    excerpts.keep(possible_tables(&excerpts)?, content)?;
    interface_in(file_name, &excerpts)
}

/// The interface of a library that is small enough to be in memory, such as a stub.
pub fn interface_of(file_name: &str, library: &[u8]) -> Result<Interface, StubError> {
    interface_in(file_name, library)
}

fn interface_in<'a, R: ReadRef<'a>>(file_name: &str, data: R) -> Result<Interface, StubError> {
    let header = ElfHeader::parse(data)?;
    let sections = header.sections(ENDIAN, data)?;
    if sections.is_empty() {
        return Err(StubError::Unusual("it has no section headers".into()));
    }
    let soname = soname_in(&sections, data)?;
    Ok(Interface {
        soname: soname.map_or(file_name.into(), Vec::from),
        machine: header.e_machine(ENDIAN),
        os_abi: header.e_ident.os_abi,
        flags: header.e_flags(ENDIAN),
        purpose: StubPurpose::Linking,
        other_name: None,
        symbols: exported_symbols(&sections, data)?,
    })
}

fn possible_tables(head: &Excerpts) -> object::Result<Vec<Range<u64>>> {
    let header = ElfHeader::parse(head)?;
    let mut ranges = vec![range(header.e_shoff(ENDIAN), MAX_TABLES_SIZE)];
    for segment in header.program_headers(ENDIAN, head)? {
        let (offset, size) = segment.file_range(ENDIAN);
        if !matches!(segment.p_type(ENDIAN), elf::PT_LOAD | elf::PT_DYNAMIC) {
            continue;
        }
        if offset == 0 {
            // Older linkers put the code in this segment too, and make its start the entry point.
            let code_offset = match header.e_entry(ENDIAN) {
                0 => size,
                entry => entry,
            };
            ranges.push(0..size.min(code_offset).min(MAX_TABLES_SIZE));
        } else if size <= MAX_TABLES_SIZE && segment.p_flags(ENDIAN) & elf::PF_X == 0 {
            ranges.push(range(offset, size));
        }
    }
    Ok(ranges)
}

fn range(start: u64, length: u64) -> Range<u64> {
    start..start.saturating_add(length)
}

fn soname_in<'a, R: ReadRef<'a>>(
    sections: &SectionTable<'a, ElfHeader, R>,
    data: R,
) -> object::Result<Option<&'a [u8]>> {
    let Some((entries, strings)) = sections.dynamic(ENDIAN, data)? else {
        return Ok(None);
    };
    let strings = sections.strings(ENDIAN, data, strings)?;
    for entry in entries {
        if entry.tag(ENDIAN) == elf::DT_SONAME {
            return entry.string(ENDIAN, strings).map(Some);
        }
    }
    Ok(None)
}

fn exported_symbols<'a, R: ReadRef<'a>>(
    sections: &SectionTable<'a, ElfHeader, R>,
    data: R,
) -> Result<Vec<Symbol>, StubError> {
    let table = sections.symbols(ENDIAN, data, elf::SHT_DYNSYM)?;
    let versions = sections.versions(ENDIAN, data)?.unwrap_or_default();
    let mut symbols = Vec::new();
    let mut name_bytes = 0;
    for (index, symbol) in table.enumerate() {
        let name = table.symbol_name(ENDIAN, symbol)?;
        if symbol.is_undefined(ENDIAN) || symbol.is_local() || name.is_empty() {
            continue;
        }
        let version_index = versions.version_index(ENDIAN, index);
        let version = versions.version(version_index)?;
        // Any number of symbols may share one long name.
        name_bytes += name.len() + version.map_or(0, |version| version.name().len());
        if name_bytes as u64 > MAX_TABLES_SIZE || symbols.len() == MAX_SYMBOLS {
            return Err(StubError::too_large());
        }
        symbols.push(Symbol {
            name: name.to_vec(),
            binding: symbol.st_bind(),
            version: version.map(|version| SymbolVersion {
                name: version.name().to_vec(),
                is_hidden: version_index.is_hidden(),
            }),
            body: body_for(symbol),
        });
    }
    Ok(symbols)
}

fn body_for(symbol: &Sym64<LittleEndian>) -> SymbolBody {
    if symbol.is_absolute(ENDIAN) {
        return SymbolBody::Absolute(symbol.st_value(ENDIAN));
    }
    match symbol.st_type() {
        elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolBody::ReturnsNumber(FAILURE_STATUS),
        kind => SymbolBody::Variable {
            kind,
            size: u32::try_from(symbol.st_size(ENDIAN)).unwrap_or(u32::MAX),
        },
    }
}
