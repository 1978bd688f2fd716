//! Makes stand-ins of the catalog's lists of symbols, for libraries that are not at hand.
//!
//! A line is a name, and then perhaps `weak` or `unique`, and `size=N` for a variable, or
//! `untyped` for a mere address.

use std::collections::HashSet;

use object::elf;

use super::interface::{Interface, StubPurpose, Symbol, SymbolBody, SymbolVersion};
use super::read_elf::FAILURE_STATUS;
use super::{StubError, import_library, write_elf};
use crate::model::Platform;

/// The symbols of one library.
pub struct SymbolList<'a> {
    /// Its soname, or the name of its DLL.
    pub library: &'a str,
    pub lines: Vec<&'a str>,
    /// Whether each has the soname as its version.
    pub is_versioned: bool,
}

impl SymbolList<'_> {
    /// A stub on Linux, and an import library on Windows.
    pub fn stand_in(&self, platform: Platform) -> Result<Vec<u8>, StubError> {
        if platform.is_windows() {
            return import_library::of_symbols(self.library, platform, &self.symbols());
        }
        let Some(mut interface) = Interface::of_functions(self.library, platform, []) else {
            return Err(StubError::Unusual(format!("it is for {platform}")));
        };
        interface.purpose = StubPurpose::Linking;
        self.add_to(&mut interface);
        write_elf(&interface)
    }

    /// Adds those that the interface lacks.
    pub fn add_to(&self, interface: &mut Interface) {
        let known = interface.symbols.iter().map(|symbol| symbol.name.clone());
        let mut names: HashSet<_> = known.collect();
        for symbol in self.symbols() {
            if symbol.binding == elf::STB_GNU_UNIQUE {
                interface.os_abi = elf::ELFOSABI_GNU;
            }
            if names.insert(symbol.name.clone()) {
                interface.symbols.push(symbol);
            }
        }
    }

    /// They are sorted, so that a stub does not change when the catalog gains other versions.
    fn symbols(&self) -> Vec<Symbol> {
        let mut symbols: Vec<_> = self.lines.iter().map(|line| self.parse(line)).collect();
        if self.is_versioned {
            // A linker gives each version a symbol of its own.
            symbols.push(Symbol {
                body: SymbolBody::Absolute(0),
                ..self.parse(self.library)
            });
        }
        symbols.sort_by(|left, right| left.name.cmp(&right.name));
        symbols
    }

    fn parse(&self, line: &str) -> Symbol {
        let mut words = line.split_whitespace();
        let mut symbol = Symbol {
            name: words.next().unwrap_or_default().into(),
            binding: elf::STB_GLOBAL,
            version: self.is_versioned.then(|| SymbolVersion {
                name: self.library.into(),
                is_hidden: false,
            }),
            body: SymbolBody::ReturnsNumber(FAILURE_STATUS),
        };
        for word in words {
            if word == "weak" {
                symbol.binding = elf::STB_WEAK;
            } else if word == "unique" {
                symbol.binding = elf::STB_GNU_UNIQUE;
            } else if word == "untyped" {
                symbol.body = SymbolBody::Variable {
                    kind: elf::STT_NOTYPE,
                    size: 0,
                };
            } else if let Some(size) = word.strip_prefix("size=") {
                symbol.body = SymbolBody::Variable {
                    kind: elf::STT_OBJECT,
                    size: size.parse().unwrap_or(0),
                };
            }
        }
        symbol
    }
}
