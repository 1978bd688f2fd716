//! Writes a stub DLL for x64 Windows.
//!
//! A packager may ship it by mistake, so each function first looks for the real DLL and calls that.
//! It asks by name, which serves a copy that delvewheel has renamed, and then in System32, which has
//! the driver's.

use std::collections::BTreeMap;

use object::pe;
use object::write::pe::{NtHeaders, Writer};

use super::StubError;
use super::import_library::MAX_EXPORTS;
use super::interface::SymbolBody;
use super::x64::X64Code;

const SECTION_ALIGNMENT: u32 = 0x1000;
const FILE_ALIGNMENT: u32 = 0x200;

/// The functions of kernel32.dll that the code calls, in the order of [`Imports`].
const IMPORTED: [&str; 4] = [
    "LoadLibraryA",
    "GetProcAddress",
    "GetStdHandle",
    "WriteFile",
];
const IMPORT_DESCRIPTOR_SIZE: usize = size_of::<pe::ImageImportDescriptor>();
const EXPORT_DIRECTORY_SIZE: usize = size_of::<pe::ImageExportDirectory>();

/// The writable section. Its other fields are addresses within it.
struct Imports {
    bytes: Vec<u8>,
    load_library: u64,
    get_proc_address: u64,
    get_std_handle: u64,
    write_file: u64,
    /// A byte that is set once the notice has been printed.
    flag: u64,
}

/// Where a function's name and code are.
struct ExportedFunction {
    name: u64,
    code: u64,
}

/// `notice` is what the first call prints.
pub fn write(
    name: &str,
    functions: &BTreeMap<String, SymbolBody>,
    notice: Option<&str>,
) -> Result<Vec<u8>, StubError> {
    if functions.len() > MAX_EXPORTS {
        return Err(StubError::too_large());
    }
    let mut bytes = Vec::new();
    let mut writer = Writer::new(true, SECTION_ALIGNMENT, FILE_ALIGNMENT, &mut bytes);
    writer.reserve_dos_header_and_stub();
    writer.reserve_nt_headers(pe::IMAGE_NUMBEROF_DIRECTORY_ENTRIES);
    writer.reserve_section_headers(3);

    let imports = imports_at(writer.virtual_len());
    let import_section = writer.reserve_idata_section(imports.bytes.len() as u32);

    let mut code = X64Code::at(writer.virtual_len().into());
    let own_name = code.add_text(name);
    let in_system = code.add_text(&format!(r"C:\Windows\System32\{name}"));
    let dispatch = add_dispatch(&mut code, [own_name, in_system], notice, &imports);
    let mut exported = Vec::new();
    // Windows searches the names in this order, which is that of their bytes.
    for (name, body) in functions {
        exported.push(add_function(&mut code, name, *body, dispatch));
    }
    let code_section = writer.reserve_text_section(code.bytes.len() as u32);

    let exports = exports_at(writer.virtual_len(), own_name, &exported);
    let export_section = writer.reserve_edata_section(exports.len() as u32);

    writer
        .write_dos_header_and_stub()
        .map_err(|cause| StubError::Unusual(cause.to_string()))?;
    writer.write_nt_headers(headers());
    writer.write_section_headers();
    writer.write_section(import_section.file_offset, &imports.bytes);
    writer.write_section(code_section.file_offset, &code.bytes);
    writer.write_section(export_section.file_offset, &exports);
    Ok(bytes)
}

fn headers() -> NtHeaders {
    NtHeaders {
        machine: pe::IMAGE_FILE_MACHINE_AMD64,
        time_date_stamp: 0,
        characteristics: pe::IMAGE_FILE_EXECUTABLE_IMAGE
            | pe::IMAGE_FILE_LARGE_ADDRESS_AWARE
            | pe::IMAGE_FILE_DLL,
        major_linker_version: 0,
        minor_linker_version: 0,
        address_of_entry_point: 0,
        image_base: 0x1_8000_0000,
        major_operating_system_version: 6,
        minor_operating_system_version: 0,
        major_image_version: 0,
        minor_image_version: 0,
        major_subsystem_version: 6,
        minor_subsystem_version: 0,
        subsystem: pe::IMAGE_SUBSYSTEM_WINDOWS_CUI,
        dll_characteristics: pe::IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE
            | pe::IMAGE_DLLCHARACTERISTICS_NX_COMPAT,
        size_of_stack_reserve: 0x10_0000,
        size_of_stack_commit: 0x1000,
        size_of_heap_reserve: 0x10_0000,
        size_of_heap_commit: 0x1000,
    }
}

/// A descriptor and an empty one, the table of names, the table of addresses, the flag, and texts.
fn imports_at(start: u32) -> Imports {
    let table_size = (IMPORTED.len() as u32 + 1) * 8;
    let name_table = start + 2 * IMPORT_DESCRIPTOR_SIZE as u32;
    let address_table = name_table + table_size;
    let flag = address_table + table_size;
    let library_name = flag + 8;

    let mut texts = b"kernel32.dll\0".to_vec();
    let mut table = Vec::new();
    for name in IMPORTED {
        texts.resize(texts.len().next_multiple_of(2), 0);
        table.extend((u64::from(library_name) + texts.len() as u64).to_le_bytes());
        // The first two bytes are a hint, which may be wrong.
        texts.extend(format!("\0\0{name}\0").bytes());
    }
    table.extend([0; 8]);

    let descriptor = bytes_of([name_table, 0, 0, library_name, address_table]);
    let end = [0; IMPORT_DESCRIPTOR_SIZE];
    let address_table = u64::from(address_table);
    Imports {
        bytes: [&descriptor[..], &end, &table, &table, &[0; 8], &texts].concat(),
        load_library: address_table,
        get_proc_address: address_table + 8,
        get_std_handle: address_table + 16,
        write_file: address_table + 24,
        flag: flag.into(),
    }
}

/// The directory, and then the tables of the functions' addresses, names and indexes.
fn exports_at(start: u32, own_name: u64, functions: &[ExportedFunction]) -> Vec<u8> {
    let count = functions.len() as u32;
    let addresses = start + EXPORT_DIRECTORY_SIZE as u32;
    let names = addresses + 4 * count;
    let indexes = names + 4 * count;
    let first_ordinal = 1;
    // Flags, a time and a version come first.
    let mut bytes = bytes_of([0, 0, 0, own_name as u32, first_ordinal]);
    bytes.extend(bytes_of([count, count, addresses, names, indexes]));
    bytes.extend(bytes_of(functions.iter().map(|each| each.code as u32)));
    bytes.extend(bytes_of(functions.iter().map(|each| each.name as u32)));
    bytes.extend((0..count as u16).flat_map(u16::to_le_bytes));
    bytes
}

fn bytes_of(numbers: impl IntoIterator<Item = u32>) -> Vec<u8> {
    numbers.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn add_function(
    code: &mut X64Code,
    name: &str,
    body: SymbolBody,
    dispatch: u64,
) -> ExportedFunction {
    let name = code.add_text(name);
    let start;
    match body {
        SymbolBody::ReturnsNumber(number) => {
            start = code.here();
            code.add_with_number(&[0x49, 0xc7, 0xc3], number.into()); // mov r11
        }
        SymbolBody::ReturnsText(text) => {
            let text = code.add_text(text);
            start = code.here();
            code.add_with_address(&[0x4c, 0x8d, 0x1d], text); // lea r11
        }
        SymbolBody::Variable { .. } | SymbolBody::Absolute(_) => start = code.here(),
    }
    code.add_with_address(&[0x4c, 0x8d, 0x15], name); // lea r10
    code.add_with_address(&[0xe9], dispatch); // jmp
    ExportedFunction { name, code: start }
}

/// Adds the routine that all functions go on to, with their name in r10 and their result in r11.
/// Its parts are added last first, so that each jumps to an address that is known.
fn add_dispatch(
    code: &mut X64Code,
    real_names: [u64; 2],
    notice: Option<&str>,
    imports: &Imports,
) -> u64 {
    let give_result = code.here();
    code.add(&[0x4c, 0x89, 0xd8, 0xc3]); // mov rax, r11; ret

    let notice = notice.map(|text| (code.add_text(text), text.len()));
    let act_as_stub = code.here();
    if let Some((text, length)) = notice {
        add_print_once(code, text, length, imports);
    }
    code.add_with_address(&[0x48, 0x8d, 0x05], give_result); // lea rax
    let go_to_rax = code.here();
    add_float_moves(code, &[0xf3, 0x0f, 0x7e]); // movq xmm0 to xmm3, [the stack]
    code.add(&[0x48, 0x83, 0xc4, 0x48]); // add rsp, 0x48
    code.add(&[0x41, 0x5b, 0x41, 0x5a, 0x41, 0x59, 0x41, 0x58, 0x5a, 0x59]); // pop r11 to r8, rdx, rcx
    code.add(&[0xff, 0xe0]); // jmp rax

    let mut next_attempt = act_as_stub;
    for name in real_names.into_iter().rev() {
        let attempt = code.here();
        add_lookup(code, name, next_attempt, imports);
        code.add_with_address(&[0xe9], go_to_rax); // jmp
        next_attempt = attempt;
    }

    let dispatch = code.here();
    code.add(&[0x51, 0x52, 0x41, 0x50, 0x41, 0x51, 0x41, 0x52, 0x41, 0x53]); // push the same
    code.add(&[0x48, 0x83, 0xec, 0x48]); // sub rsp, 0x48
    add_float_moves(code, &[0x66, 0x0f, 0xd6]); // movq [the stack], xmm0 to xmm3
    code.add_with_address(&[0xe9], next_attempt); // jmp
    dispatch
}

/// Leaves the function of the DLL `name` in rax. It jumps to `otherwise` if that is this DLL, or none.
fn add_lookup(code: &mut X64Code, name: u64, otherwise: u64, imports: &Imports) {
    code.add_with_address(&[0x48, 0x8d, 0x0d], name); // lea rcx
    code.add_with_address(&[0xff, 0x15], imports.load_library); // call
    code.add_with_address(&[0x48, 0x85, 0xc0, 0x0f, 0x84], otherwise); // test rax, rax; jz
    code.add_with_address(&[0x48, 0x8d, 0x0d], 0); // lea rcx, this DLL
    code.add_with_address(&[0x48, 0x39, 0xc8, 0x0f, 0x84], otherwise); // cmp rax, rcx; je
    code.add(&[0x48, 0x89, 0xc1]); // mov rcx, rax
    code.add(&[0x48, 0x8b, 0x54, 0x24, 0x50]); // mov rdx, [the saved r10]
    code.add_with_address(&[0xff, 0x15], imports.get_proc_address); // call
    code.add_with_address(&[0x48, 0x85, 0xc0, 0x0f, 0x84], otherwise); // test rax, rax; jz
}

/// The four registers of floating-point arguments are kept above the stack that calls use.
fn add_float_moves(code: &mut X64Code, opcode: &[u8]) {
    for register in 0..4 {
        code.add(opcode);
        code.add(&[0x44 | (register << 3), 0x24, 0x28 + 8 * register]);
    }
}

fn add_print_once(code: &mut X64Code, text: u64, length: usize, imports: &Imports) {
    const STANDARD_ERROR: i32 = -12;
    const PRINTING_LENGTH: u8 = 49;
    code.add_with_address(&[0xb0, 1, 0x86, 0x05], imports.flag); // mov al, 1; xchg [flag], al
    code.add(&[0x84, 0xc0, 0x75, PRINTING_LENGTH]); // test al, al; jnz
    let start = code.here();
    code.add_with_number(&[0xb9], STANDARD_ERROR); // mov ecx
    code.add_with_address(&[0xff, 0x15], imports.get_std_handle); // call
    code.add(&[0x48, 0x89, 0xc1]); // mov rcx, rax
    code.add_with_address(&[0x48, 0x8d, 0x15], text); // lea rdx
    code.add_with_number(&[0x41, 0xb8], length as i32); // mov r8d
    code.add_with_address(&[0x4c, 0x8d, 0x0d], imports.flag + 4); // lea r9, room for the count
    code.add_with_number(&[0x48, 0xc7, 0x44, 0x24, 0x20], 0); // mov [the fifth argument]
    code.add_with_address(&[0xff, 0x15], imports.write_file); // call
    debug_assert_eq!(code.here() - start, u64::from(PRINTING_LENGTH));
}
