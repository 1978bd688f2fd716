//! Writes and reads the `.lib` file through which a Windows program links to a DLL.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;

use ar_archive_writer::{COFFShortExport, MachineTypes, write_import_library};
use object::pe::{self, ImageDosHeader, ImageNtHeaders64};
use object::read::archive::ArchiveFile;
use object::read::coff::{ImportFile, ImportName};
use object::read::pe::{ExportTable, ImageNtHeaders, SectionTable};
use object::{LittleEndian, ReadRef};

use super::StubError;
use super::excerpts::Excerpts;
use super::interface::Symbol;
use crate::base::budget::MIB;
use crate::base::stream::Stream;
use crate::model::Platform;

/// An archive's symbol table numbers its members with 16 bits, and three of those are no exports.
pub const MAX_EXPORTS: usize = 65_000;
const MAX_NAME_BYTES: usize = 4 * MIB;

/// What a DLL's headers say.
pub struct DllHeaders<'a> {
    machine: MachineTypes,
    sections: SectionTable<'a>,
    export_directory: Option<&'a pe::ImageDataDirectory>,
}

impl<'a> DllHeaders<'a> {
    /// `None` for anything but a DLL for one of CUDA's platforms.
    pub fn parse(data: &'a [u8]) -> Option<Self> {
        let mut offset = ImageDosHeader::parse(data).ok()?.nt_headers_offset().into();
        let (headers, directories) = ImageNtHeaders64::parse(data, &mut offset).ok()?;
        let machine = match headers.file_header().machine.get(LittleEndian) {
            pe::IMAGE_FILE_MACHINE_AMD64 => MachineTypes::AMD64,
            pe::IMAGE_FILE_MACHINE_ARM64 => MachineTypes::ARM64,
            _ => return None,
        };
        Some(Self {
            machine,
            sections: headers.sections(data, offset).ok()?,
            export_directory: directories.get(pe::IMAGE_DIRECTORY_ENTRY_EXPORT),
        })
    }

    fn is_code(&self, address: u32) -> bool {
        let section = self.sections.section_containing(address);
        section.is_some_and(|section| {
            section.characteristics.get(LittleEndian) & pe::IMAGE_SCN_MEM_EXECUTE != 0
        })
    }
}

pub fn of_dll(
    dll_name: &str,
    headers: &DllHeaders,
    mut excerpts: Excerpts,
    content: &mut dyn Stream,
) -> Result<Vec<u8>, StubError> {
    let Some(directory) = headers.export_directory else {
        return write(dll_name, headers.machine, &[]);
    };
    let (offset, size) = directory.file_range(&headers.sections)?;
    let offset = u64::from(offset);
    let size = u64::from(size);
    let table_range = offset..offset + size;
    excerpts.keep(vec![table_range], content)?;
    let table = excerpts.read_bytes_at(offset, size).unwrap_or_default();
    let table = ExportTable::parse(table, directory.virtual_address.get(LittleEndian))?;

    let mut exports = Vec::new();
    let mut name_bytes = 0;
    for (name, index) in table.name_iter() {
        let name = table.name_from_pointer(name)?;
        name_bytes += name.len();
        if name_bytes > MAX_NAME_BYTES {
            return Err(StubError::too_large());
        }
        let address = table.address_by_index(index.into())?;
        let is_function = table.is_forward(address) || headers.is_code(address);
        exports.push(COFFShortExport {
            data: !is_function,
            ..function(String::from_utf8_lossy(name).into_owned())
        });
    }
    write(dll_name, headers.machine, &exports)
}

/// For a DLL that is not at hand, such as one of the driver's.
pub fn of_functions(
    dll_name: &str,
    platform: Platform,
    names: impl IntoIterator<Item = String>,
) -> Result<Vec<u8>, StubError> {
    let exports: Vec<_> = names.into_iter().map(function).collect();
    write(dll_name, machine_of(platform), &exports)
}

pub fn of_symbols(
    dll_name: &str,
    platform: Platform,
    symbols: &[Symbol],
) -> Result<Vec<u8>, StubError> {
    let mut exports = Vec::new();
    for symbol in symbols {
        exports.push(COFFShortExport {
            data: !symbol.body.is_function(),
            ..function(String::from_utf8_lossy(&symbol.name).into_owned())
        });
    }
    write(dll_name, machine_of(platform), &exports)
}

/// The names that a program may import through an import library, for each DLL.
pub fn imports_in(library: &[u8]) -> Result<BTreeMap<String, BTreeSet<String>>, StubError> {
    let mut by_dll: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for member in ArchiveFile::parse(library)?.members() {
        // The other members are ordinary objects.
        if let Ok(import) = ImportFile::parse(member?.data(library)?)
            && let ImportName::Name(name) = import.import()
        {
            let dll = String::from_utf8_lossy(import.dll()).into_owned();
            let name = String::from_utf8_lossy(name).into_owned();
            by_dll.entry(dll).or_default().insert(name);
        }
    }
    Ok(by_dll)
}

fn machine_of(platform: Platform) -> MachineTypes {
    match platform {
        Platform::WindowsArm64 => MachineTypes::ARM64,
        _ => MachineTypes::AMD64,
    }
}

fn function(name: String) -> COFFShortExport {
    COFFShortExport {
        name,
        ext_name: None,
        symbol_name: None,
        import_name: None,
        export_as: None,
        ordinal: 0,
        noname: false,
        data: false,
        private: false,
        constant: false,
    }
}

fn write(
    dll_name: &str,
    machine: MachineTypes,
    exports: &[COFFShortExport],
) -> Result<Vec<u8>, StubError> {
    if exports.len() > MAX_EXPORTS {
        return Err(StubError::too_large());
    }
    let is_for_mingw = false;
    // MSVC's /WHOLEARCHIVE fails otherwise.
    let suits_whole_archive = true;
    let mut library = Cursor::new(Vec::new());
    write_import_library(
        &mut library,
        dll_name,
        exports,
        machine,
        is_for_mingw,
        suits_whole_archive,
        &[],
    )
    .map_err(|cause| StubError::Unusual(cause.to_string()))?;
    Ok(library.into_inner())
}
