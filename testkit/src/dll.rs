//! A minimal 64-bit DLL: headers, a section of code, and a section with the export table.

const PAGE: usize = 0x1000;
/// Each section has one page, at the same offset in the file and in memory.
const CODE: usize = PAGE;
const DATA: usize = 2 * PAGE;

const PE_HEADER: usize = 0x40;
const OPTIONAL_HEADER: usize = PE_HEADER + 24;
const OPTIONAL_HEADER_SIZE: usize = 240;
const SECTION_HEADER_SIZE: usize = 40;
const EXPORT_DIRECTORY_SIZE: usize = 40;

pub fn exporting(functions: &[&str], variables: &[&str]) -> Vec<u8> {
    let mut dll = vec![0; 3 * PAGE];
    put(&mut dll, 0, b"MZ");
    put_number(&mut dll, 0x3c, PE_HEADER);
    // The signature, x86-64, and two sections.
    put(&mut dll, PE_HEADER, b"PE\0\0\x64\x86\x02\0");
    put_number(&mut dll, PE_HEADER + 20, OPTIONAL_HEADER_SIZE);
    // PE32+, with 16 directories, of which the exports are the first.
    put_number(&mut dll, OPTIONAL_HEADER, 0x20b);
    put_number(&mut dll, OPTIONAL_HEADER + 108, 16);
    put_number(&mut dll, OPTIONAL_HEADER + 112, DATA);
    put_number(&mut dll, OPTIONAL_HEADER + 116, PAGE / 2);

    let executable = 0x6000_0020;
    let readable = 0x4000_0040;
    for (index, (start, flags)) in [(CODE, executable), (DATA, readable)].iter().enumerate() {
        let header = OPTIONAL_HEADER + OPTIONAL_HEADER_SIZE + index * SECTION_HEADER_SIZE;
        for (field, value) in [
            (8, PAGE),
            (12, *start),
            (16, PAGE),
            (20, *start),
            (36, *flags),
        ] {
            put_number(&mut dll, header + field, value);
        }
    }

    let mut exports: Vec<_> = functions.iter().map(|name| (*name, CODE)).collect();
    exports.extend(variables.iter().map(|name| (*name, DATA + PAGE / 2)));
    put_exports(&mut dll, &exports);
    dll
}

/// Each export is a name and an address.
fn put_exports(dll: &mut [u8], exports: &[(&str, usize)]) {
    let count = exports.len();
    let addresses = DATA + EXPORT_DIRECTORY_SIZE;
    let names = addresses + 4 * count;
    let indexes = names + 4 * count;
    for (field, value) in [
        (20, count),
        (24, count),
        (28, addresses),
        (32, names),
        (36, indexes),
    ] {
        put_number(dll, DATA + field, value);
    }
    let mut text = indexes + 2 * count;
    for (index, (name, address)) in exports.iter().enumerate() {
        put_number(dll, addresses + 4 * index, *address);
        put_number(dll, names + 4 * index, text);
        put(dll, indexes + 2 * index, &(index as u16).to_le_bytes());
        put(dll, text, name.as_bytes());
        text += name.len() + 1;
    }
}

fn put(dll: &mut [u8], offset: usize, bytes: &[u8]) {
    dll[offset..][..bytes.len()].copy_from_slice(bytes);
}

fn put_number(dll: &mut [u8], offset: usize, number: usize) {
    put(dll, offset, &(number as u32).to_le_bytes());
}
