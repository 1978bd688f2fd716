//! What a linker needs to know of an ELF library.

use object::elf;

use crate::model::Platform;

#[derive(Debug, PartialEq)]
pub struct Interface {
    pub soname: Vec<u8>,
    pub machine: u16,
    pub os_abi: u8,
    pub flags: u32,
    /// Whether `dlopen` accepts the stub.
    pub is_loadable: bool,
    pub symbols: Vec<Symbol>,
}

#[derive(Debug, PartialEq)]
pub struct Symbol {
    pub name: Vec<u8>,
    /// One of ELF's `STB_` constants.
    pub binding: u8,
    pub version: Option<SymbolVersion>,
    pub body: SymbolBody,
}

#[derive(Debug, PartialEq)]
pub struct SymbolVersion {
    pub name: Vec<u8>,
    /// Such a version serves only programs that were linked earlier.
    pub is_hidden: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SymbolBody {
    ReturnsNumber(u16),
    ReturnsText(&'static str),
    /// A program that uses a variable reserves its `size`. The `kind` is an `STT_` constant.
    Variable {
        kind: u8,
        size: u32,
    },
    /// A symbol that is only a number, such as the name of a version.
    Absolute(u64),
}

impl Interface {
    /// A library of unversioned functions, which programs can load and call. `None` for a platform
    /// whose machine code we do not write.
    pub fn of_functions(
        soname: &str,
        platform: Platform,
        functions: impl IntoIterator<Item = (String, SymbolBody)>,
    ) -> Option<Self> {
        let machine = match platform {
            Platform::LinuxX64 => elf::EM_X86_64,
            Platform::LinuxSbsa | Platform::LinuxJetson => elf::EM_AARCH64,
            Platform::LinuxPower | Platform::WindowsX64 | Platform::WindowsArm64 => return None,
        };
        let mut symbols = Vec::new();
        for (name, body) in functions {
            symbols.push(Symbol {
                name: name.into_bytes(),
                binding: elf::STB_GLOBAL,
                version: None,
                body,
            });
        }
        Some(Self {
            soname: soname.into(),
            machine,
            os_abi: elf::ELFOSABI_NONE,
            flags: 0,
            is_loadable: true,
            symbols,
        })
    }
}
