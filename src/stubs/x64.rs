//! The x86-64 code of stubs.

use super::interface::SymbolBody;

/// Machine code that knows its address, so that it can refer to other addresses.
pub struct X64Code {
    start: u64,
    pub bytes: Vec<u8>,
}

impl X64Code {
    pub fn at(start: u64) -> Self {
        Self {
            start,
            bytes: Vec::new(),
        }
    }

    /// The address of the next byte.
    pub fn here(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    /// Adds an instruction that ends in a 32-bit number.
    pub fn add_with_number(&mut self, opcode: &[u8], number: i32) {
        self.add(opcode);
        self.add(&number.to_le_bytes());
    }

    /// Adds an instruction that ends in the distance from its own end to `address`.
    pub fn add_with_address(&mut self, opcode: &[u8], address: u64) {
        let end = self.here() + opcode.len() as u64 + 4;
        self.add_with_number(opcode, address.wrapping_sub(end) as i32);
    }

    /// Adds a C string, and returns its address.
    pub fn add_text(&mut self, text: &str) -> u64 {
        let address = self.here();
        self.add(text.as_bytes());
        self.add(&[0]);
        address
    }
}

/// A function at `start`, with its text behind it. It returns by way of `exit`, if there is one.
pub fn function(start: u64, body: SymbolBody, exit: Option<u64>) -> Vec<u8> {
    let mut code = X64Code::at(start);
    let exit_length = if exit.is_some() { 5 } else { 1 };
    match body {
        SymbolBody::ReturnsNumber(number) => code.add_with_number(&[0xb8], number.into()), // mov eax
        _ => code.add_with_number(&[0x48, 0x8d, 0x05], exit_length), // lea rax, [the text]
    }
    match exit {
        Some(exit) => code.add_with_address(&[0xe9], exit), // jmp
        None => code.add(&[0xc3]),                          // ret
    }
    if let SymbolBody::ReturnsText(text) = body {
        code.add(text.as_bytes());
    }
    code.bytes
}

/// A Linux routine at address 0. It prints the `notice` unless the byte at `flag` is set, sets that
/// byte, and returns with the result that it was given.
pub fn print_once(notice: &str, flag: u64) -> Vec<u8> {
    const END: u64 = 0x2b;
    const NOTICE: u64 = END + 4;
    let mut code = X64Code::at(0);
    code.add(&[0x49, 0x89, 0xc0]); // mov r8, rax
    code.add(&[0xb0, 1]); // mov al, 1
    code.add_with_address(&[0x86, 0x05], flag); // xchg [flag], al
    code.add(&[0x84, 0xc0]); // test al, al
    code.add_with_address(&[0x0f, 0x85], END); // jnz
    code.add_with_number(&[0xbf], 2); // mov edi, standard error
    code.add_with_address(&[0x48, 0x8d, 0x35], NOTICE); // lea rsi
    code.add_with_number(&[0xba], notice.len() as i32); // mov edx
    code.add_with_number(&[0xb8], 1); // mov eax, write
    code.add(&[0x0f, 0x05]); // syscall
    debug_assert_eq!(code.here(), END);
    code.add(&[0x4c, 0x89, 0xc0]); // mov rax, r8
    code.add(&[0xc3]); // ret
    code.add_text(notice);
    code.bytes
}
