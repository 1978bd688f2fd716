//! Writes an ELF library that has an interface and next to no code.

use std::collections::HashMap;

use object::build::elf::{
    Builder, Dynamic, SectionData, SectionId, VersionData, VersionDef, VersionId,
};
use object::{Endianness, elf};

use super::interface::{Interface, StubPurpose, Symbol, SymbolBody};
use super::{StubError, arm64, x64};

/// The largest page of any platform.
const PAGE_SIZE: u64 = 64 * 1024;
const TABLE_ALIGNMENT: u64 = 8;
/// A program's copy of a variable gets the alignment that it has here, so this is generous.
const VARIABLE_ALIGNMENT: u64 = 64;
const FUNCTION_ALIGNMENT: usize = 16;
/// A version's index has 15 bits, and the first two values are reserved.
const MAX_VERSIONS: usize = 0x7ffd;

/// The sections that symbols lie in.
struct Homes {
    code: SectionId,
    variables: SectionId,
}

pub fn write(interface: &Interface) -> Result<Vec<u8>, StubError> {
    let mut builder = Builder::new(Endianness::Little, true);
    builder.header.e_type = elf::ET_DYN;
    builder.header.e_machine = interface.machine;
    builder.header.os_abi = interface.os_abi;
    builder.header.e_flags = interface.flags;
    builder.header.e_phoff = builder.file_header_size() as u64;
    builder.hash_bucket_count = (interface.symbols.len() / 2 + 1) as u32;

    let versions = add_versions(&mut builder, interface)?;
    let homes = add_sections(&mut builder, interface, !versions.is_empty());
    add_symbols(&mut builder, interface, &versions, &homes);
    builder.set_section_sizes();
    add_segments(&mut builder);
    // Until now, the sections had no addresses.
    for symbol in &mut builder.dynamic_symbols {
        if let Some(section) = symbol.section {
            symbol.st_value += builder.sections.get(section).sh_addr;
        }
    }
    locate_flag(&mut builder, interface, &homes);

    let mut bytes = Vec::new();
    match builder.write(&mut bytes) {
        Ok(()) => Ok(bytes),
        Err(cause) => Err(StubError::Unusual(cause.to_string())),
    }
}

fn add_versions<'a>(
    builder: &mut Builder<'a>,
    interface: &'a Interface,
) -> Result<HashMap<&'a [u8], VersionId>, StubError> {
    let mut ids = HashMap::new();
    for symbol in &interface.symbols {
        if let Some(version) = &symbol.version
            && !ids.contains_key(version.name.as_slice())
        {
            let id = builder.versions.add(VersionData::Def(VersionDef {
                names: vec![version.name.as_slice().into()],
                flags: 0,
            }));
            ids.insert(version.name.as_slice(), id);
        }
        if ids.len() > MAX_VERSIONS {
            return Err(StubError::too_large());
        }
    }
    if !ids.is_empty() {
        builder.version_base = Some(interface.soname.as_slice().into());
    }
    Ok(ids)
}

/// The read-only sections come first, as they share a segment.
fn add_sections<'a>(
    builder: &mut Builder<'a>,
    interface: &'a Interface,
    has_versions: bool,
) -> Homes {
    let mut tables = vec![
        (".hash", elf::SHT_HASH, SectionData::Hash),
        (".dynsym", elf::SHT_DYNSYM, SectionData::DynamicSymbol),
        (".dynstr", elf::SHT_STRTAB, SectionData::DynamicString),
    ];
    if has_versions {
        tables.push((".gnu.version", elf::SHT_GNU_VERSYM, SectionData::GnuVersym));
        tables.push((
            ".gnu.version_d",
            elf::SHT_GNU_VERDEF,
            SectionData::GnuVerdef,
        ));
    }
    let mut strings = None;
    for (name, kind, data) in tables {
        let table = add_section(builder, name, kind, elf::SHF_ALLOC);
        builder.sections.get_mut(table).data = data;
        if kind == elf::SHT_STRTAB {
            strings = Some(table);
        }
    }

    let executable = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
    let writable = elf::SHF_ALLOC | elf::SHF_WRITE;
    let code = add_section(builder, ".text", elf::SHT_PROGBITS, executable);
    let dynamic = add_section(builder, ".dynamic", elf::SHT_DYNAMIC, writable);
    let variables = add_section(builder, ".bss", elf::SHT_NOBITS, writable);
    let names = add_section(builder, ".shstrtab", elf::SHT_STRTAB, 0);

    let sections = &mut builder.sections;
    sections.get_mut(dynamic).data = SectionData::Dynamic(dynamic_entries(interface, has_versions));
    sections.get_mut(dynamic).sh_link_section = strings;
    sections.get_mut(dynamic).sh_entsize = size_of::<elf::Dyn64<Endianness>>() as u64;
    sections.get_mut(variables).sh_addralign = VARIABLE_ALIGNMENT;
    sections.get_mut(names).data = SectionData::SectionString;
    Homes { code, variables }
}

fn add_section(builder: &mut Builder, name: &'static str, kind: u32, flags: u32) -> SectionId {
    let section = builder.sections.add();
    section.name = name.into();
    section.sh_type = kind;
    section.sh_flags = flags.into();
    section.sh_addralign = TABLE_ALIGNMENT;
    section.id()
}

fn dynamic_entries(interface: &Interface, has_versions: bool) -> Vec<Dynamic<'_>> {
    let mut entries = vec![
        Dynamic::String {
            tag: elf::DT_SONAME,
            val: interface.soname.as_slice().into(),
        },
        Dynamic::Integer {
            tag: elf::DT_SYMENT,
            val: size_of::<elf::Sym64<Endianness>>() as u64,
        },
    ];
    let mut computed = vec![elf::DT_HASH, elf::DT_SYMTAB, elf::DT_STRTAB, elf::DT_STRSZ];
    if has_versions {
        computed.extend([elf::DT_VERSYM, elf::DT_VERDEF, elf::DT_VERDEFNUM]);
    }
    for tag in computed {
        entries.push(Dynamic::Auto { tag });
    }
    entries.push(match interface.purpose {
        StubPurpose::Linking => Dynamic::Integer {
            tag: elf::DT_FLAGS_1,
            val: elf::DF_1_NOOPEN.into(),
        },
        // The loader prefers the symbols of this library, if it finds one. Until the stub is
        // renamed, as auditwheel renames what it copies, it finds only the stub itself.
        StubPurpose::Loading { .. } => Dynamic::String {
            tag: elf::DT_AUXILIARY,
            val: interface.soname.as_slice().into(),
        },
    });
    if let Some(name) = &interface.other_name {
        entries.push(Dynamic::String {
            tag: elf::DT_AUXILIARY,
            val: name.as_slice().into(),
        });
    }
    entries
}

/// Adds the symbols with their offsets in their sections, and fills those sections.
fn add_symbols<'a>(
    builder: &mut Builder<'a>,
    interface: &'a Interface,
    versions: &HashMap<&[u8], VersionId>,
    homes: &Homes,
) {
    // The routine that prints the notice comes first in the code, and its flag in the variables.
    let mut code = print_once(interface, 0);
    let (exit, mut variables_size) = if code.is_empty() {
        (None, 0)
    } else {
        (Some(0), VARIABLE_ALIGNMENT)
    };
    for Symbol {
        name,
        binding,
        version,
        body,
    } in &interface.symbols
    {
        let symbol = builder.dynamic_symbols.add();
        symbol.name = name.as_slice().into();
        symbol.version = VersionId::global();
        if let Some(version) = version
            && let Some(id) = versions.get(version.name.as_slice())
        {
            symbol.version = *id;
            symbol.version_hidden = version.is_hidden;
        }
        match *body {
            SymbolBody::ReturnsNumber(_) | SymbolBody::ReturnsText(_) => {
                let function = function(interface.machine, code.len() as u64, *body, exit);
                symbol.set_st_info(*binding, elf::STT_FUNC);
                symbol.section = Some(homes.code);
                symbol.st_value = code.len() as u64;
                symbol.st_size = function.len() as u64;
                code.extend(function);
            }
            SymbolBody::Variable { kind, size } => {
                symbol.set_st_info(*binding, kind);
                symbol.section = Some(homes.variables);
                symbol.st_value = variables_size;
                symbol.st_size = size.into();
                variables_size += symbol.st_size.max(1).next_multiple_of(VARIABLE_ALIGNMENT);
            }
            SymbolBody::Absolute(value) => {
                symbol.set_st_info(*binding, elf::STT_OBJECT);
                symbol.st_shndx = elf::SHN_ABS;
                symbol.st_value = value;
            }
        }
    }
    builder.sections.get_mut(homes.code).data = SectionData::Data(code.into());
    builder.sections.get_mut(homes.variables).data = SectionData::UninitializedData(variables_size);
}

/// On other machines, a function is only zeros.
fn function(machine: u16, start: u64, body: SymbolBody, exit: Option<u64>) -> Vec<u8> {
    padded(match machine {
        elf::EM_X86_64 => x64::function(start, body, exit),
        elf::EM_AARCH64 => arm64::function(start, body, exit),
        _ => Vec::new(),
    })
}

/// It is empty for a stub without a notice. `flag` is counted from the start of the code.
fn print_once(interface: &Interface, flag: u64) -> Vec<u8> {
    let StubPurpose::Loading {
        notice: Some(notice),
    } = &interface.purpose
    else {
        return Vec::new();
    };
    padded(match interface.machine {
        elf::EM_AARCH64 => arm64::print_once(notice, flag),
        _ => x64::print_once(notice, flag),
    })
}

/// Adds at least one zero, which ends any text.
fn padded(mut code: Vec<u8>) -> Vec<u8> {
    code.resize((code.len() + 1).next_multiple_of(FUNCTION_ALIGNMENT), 0);
    code
}

/// Writes the routine that prints the notice again, now that its flag has an address.
fn locate_flag(builder: &mut Builder, interface: &Interface, homes: &Homes) {
    let variables = builder.sections.get(homes.variables).sh_addr;
    let code = builder.sections.get_mut(homes.code);
    let routine = print_once(interface, variables - code.sh_addr);
    if let SectionData::Data(bytes) = &mut code.data {
        bytes.to_mut().splice(..routine.len(), routine);
    }
}

/// Gives the sections their offsets and addresses.
fn add_segments(builder: &mut Builder) {
    const SEGMENT_COUNT: usize = 4;
    let headers_size =
        builder.file_header_size() + SEGMENT_COUNT * builder.class().program_header_size();
    let Builder {
        segments, sections, ..
    } = builder;

    let read_only = segments.add_load_segment(elf::PF_R | elf::PF_X, PAGE_SIZE);
    read_only.p_filesz = headers_size as u64;
    read_only.p_memsz = headers_size as u64;
    for section in &mut *sections {
        if section.is_alloc() && section.p_flags() & elf::PF_W == 0 {
            read_only.append_section(section);
        }
    }
    let writable = segments.add_load_segment(elf::PF_R | elf::PF_W, PAGE_SIZE);
    for section in &mut *sections {
        if section.p_flags() & elf::PF_W != 0 {
            writable.append_section(section);
        }
    }

    let dynamic = segments.add();
    dynamic.p_type = elf::PT_DYNAMIC;
    dynamic.p_flags = elf::PF_R | elf::PF_W;
    dynamic.p_align = TABLE_ALIGNMENT;
    for section in &mut *sections {
        if section.sh_type == elf::SHT_DYNAMIC {
            dynamic.append_section(section);
        }
    }

    // Without this, glibc would want an executable stack, which from 2.41 it refuses.
    let stack = segments.add();
    stack.p_type = elf::PT_GNU_STACK;
    stack.p_flags = elf::PF_R | elf::PF_W;
}
