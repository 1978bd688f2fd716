//! What a linker needs to know of an ELF library.

use object::elf;

use crate::model::Platform;

#[derive(Debug, PartialEq)]
pub struct Interface {
    pub soname: Vec<u8>,
    pub machine: u16,
    pub os_abi: u8,
    pub flags: u32,
    pub purpose: StubPurpose,
    /// Another name of the real library. Through it, even a copy that kept its name gives way.
    pub other_name: Option<Vec<u8>>,
    pub symbols: Vec<Symbol>,
}

#[derive(Debug, PartialEq)]
pub enum StubPurpose {
    /// `dlopen` refuses such a stub.
    Linking,
    /// Programs may load and call it. A copy under another name gives way to the real library.
    Loading {
        /// What the first call prints.
        notice: Option<String>,
    },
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
    ReturnsNumber(i16),
    ReturnsText(&'static str),
    /// A program that uses a variable reserves its `size`. The `kind` is an `STT_` constant.
    Variable {
        kind: u8,
        size: u32,
    },
    /// A symbol that is only a number, such as the name of a version.
    Absolute(u64),
}

impl SymbolBody {
    pub fn is_function(self) -> bool {
        matches!(self, Self::ReturnsNumber(_) | Self::ReturnsText(_))
    }
}

impl Interface {
    /// The same symbols, for programs to load. `result_of` says what each function returns. `None`
    /// for a machine whose code we do not write.
    pub fn into_loadable(
        mut self,
        notice: Option<String>,
        result_of: impl Fn(&str) -> SymbolBody,
    ) -> Option<Self> {
        if !matches!(self.machine, elf::EM_X86_64 | elf::EM_AARCH64) {
            return None;
        }
        self.purpose = StubPurpose::Loading { notice };
        for symbol in &mut self.symbols {
            if symbol.body.is_function() {
                symbol.body = result_of(&String::from_utf8_lossy(&symbol.name));
            }
        }
        Some(self)
    }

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
            purpose: StubPurpose::Loading { notice: None },
            other_name: None,
            symbols,
        })
    }
}
