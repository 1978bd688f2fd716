//! Writes an ELF library that has an interface and next to no code.

use std::collections::HashMap;

use object::build::elf::{
    Builder, Dynamic, SectionData, SectionId, VersionData, VersionDef, VersionId,
};
use object::{Endianness, elf};

use super::StubError;
use super::interface::{Interface, Symbol, SymbolBody};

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
    if !interface.is_loadable {
        entries.push(Dynamic::Integer {
            tag: elf::DT_FLAGS_1,
            val: elf::DF_1_NOOPEN.into(),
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
    let mut code = Vec::new();
    let mut variables_size = 0;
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
                let function = machine_code(interface.machine, *body);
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

/// A function's code, with its text behind it. On other machines it is only zeros.
fn machine_code(machine: u16, body: SymbolBody) -> Vec<u8> {
    const ARM_RET: u32 = 0xd65f_03c0;
    let mut code = Vec::new();
    match (machine, body) {
        (elf::EM_X86_64, SymbolBody::ReturnsNumber(number)) => {
            // mov eax, number; ret
            code.push(0xb8);
            code.extend(u32::from(number).to_le_bytes());
            code.push(0xc3);
        }
        (elf::EM_X86_64, SymbolBody::ReturnsText(text)) => {
            // lea rax, [rip + 1]; ret
            code.extend([0x48, 0x8d, 0x05, 1, 0, 0, 0, 0xc3]);
            code.extend(text.bytes());
        }
        (elf::EM_AARCH64, SymbolBody::ReturnsNumber(number)) => {
            // mov w0, number; ret
            code.extend((0x5280_0000 | (u32::from(number) << 5)).to_le_bytes());
            code.extend(ARM_RET.to_le_bytes());
        }
        (elf::EM_AARCH64, SymbolBody::ReturnsText(text)) => {
            // adr x0, . + 8; ret
            code.extend(0x1000_0040_u32.to_le_bytes());
            code.extend(ARM_RET.to_le_bytes());
            code.extend(text.bytes());
        }
        _ => {}
    }
    // At least one zero, which ends the text.
    code.resize((code.len() + 1).next_multiple_of(FUNCTION_ALIGNMENT), 0);
    code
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
