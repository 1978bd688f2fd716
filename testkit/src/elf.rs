//! A minimal ELF library for x86-64, which can be read but not loaded.

use object::build::elf::{Builder, SectionData};
use object::{Endianness, elf};

pub fn exporting(functions: &[&str]) -> Vec<u8> {
    let mut builder = Builder::new(Endianness::Little, true);
    builder.header.e_type = elf::ET_DYN;
    builder.header.e_machine = elf::EM_X86_64;
    let code = SectionData::Data(vec![0xc3].into());
    let mut last = None;
    for (name, kind, data) in [
        (".shstrtab", elf::SHT_STRTAB, SectionData::SectionString),
        (".dynsym", elf::SHT_DYNSYM, SectionData::DynamicSymbol),
        (".dynstr", elf::SHT_STRTAB, SectionData::DynamicString),
        (".text", elf::SHT_PROGBITS, code),
    ] {
        let section = builder.sections.add();
        section.name = name.into();
        section.sh_type = kind;
        section.sh_addralign = 8;
        if name != ".shstrtab" {
            section.sh_flags = elf::SHF_ALLOC.into();
        }
        section.data = data;
        last = Some(section.id());
    }
    for name in functions {
        let symbol = builder.dynamic_symbols.add();
        symbol.name = name.as_bytes().into();
        symbol.set_st_info(elf::STB_GLOBAL, elf::STT_FUNC);
        symbol.section = last;
    }
    builder.set_section_sizes();
    builder.header.e_phoff = builder.file_header_size() as u64;
    let headers_size = builder.file_header_size() + builder.class().program_header_size();
    let segment = builder.segments.add_load_segment(elf::PF_R, 8);
    segment.p_filesz = headers_size as u64;
    segment.p_memsz = headers_size as u64;
    for section in builder.sections.iter_mut().skip(1) {
        segment.append_section(section);
    }
    let mut bytes = Vec::new();
    builder.write(&mut bytes).unwrap();
    bytes
}
