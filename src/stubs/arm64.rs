//! The 64-bit Arm code of stubs. x64.rs says what each function gives.

use super::interface::SymbolBody;

const RET: u32 = 0xd65f_03c0;

pub fn function(start: u64, body: SymbolBody, exit: Option<u64>) -> Vec<u8> {
    let result = match body {
        SymbolBody::ReturnsNumber(number @ 0..) => 0x5280_0000 | ((number as u32) << 5), // movz w0
        SymbolBody::ReturnsNumber(number) => 0x1280_0000 | ((!number as u32) << 5),      // movn w0
        _ => 0x1000_0040, // adr x0, the text
    };
    let leave = match exit {
        Some(exit) => branch(start + 4, exit),
        None => RET,
    };
    let mut code = bytes_of(&[result, leave]);
    if let SymbolBody::ReturnsText(text) = body {
        code.extend(text.bytes());
    }
    code
}

pub fn print_once(notice: &str, flag: u64) -> Vec<u8> {
    let length = notice.len() as u32 & 0xffff;
    let mut code = bytes_of(&[
        0x1000_000a,                 // adr x10, this instruction
        0x9800_01a1,                 // ldrsw x1, the flag's address below
        0x3861_6942,                 // ldrb w2, [x10, x1]
        0x3500_0142,                 // cbnz w2, the return
        0x5280_0022,                 // mov w2, 1
        0x3821_6942,                 // strb w2, [x10, x1]
        0xaa00_03e9,                 // mov x9, x0
        0xd280_0040,                 // mov x0, standard error
        0x1000_00e1,                 // adr x1, the notice
        0xd280_0002 | (length << 5), // mov x2, length
        0xd280_0808,                 // mov x8, write
        0xd400_0001,                 // svc 0
        0xaa09_03e0,                 // mov x0, x9
        RET,
        flag as u32,
    ]);
    code.extend(notice.bytes());
    code
}

fn branch(from: u64, to: u64) -> u32 {
    let instructions = to.wrapping_sub(from) / 4;
    0x1400_0000 | (instructions as u32 & 0x03ff_ffff)
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
