//! catalog/symbols.txt: each symbol of each library once, under the wheels that have it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

type WheelNumbers = BTreeSet<u32>;

/// By library, and then by the symbol's line.
#[derive(Default)]
pub struct Symbols(BTreeMap<String, BTreeMap<String, WheelNumbers>>);

impl Symbols {
    pub fn parse(text: &str) -> Result<Self> {
        let mut symbols = Self::default();
        for section in text.split('[').skip(1) {
            let mut lines = section.lines();
            let heading = lines.next().and_then(|line| line.split_once("] "));
            let (library, numbers) = heading.context("symbols.txt has a broken heading")?;
            for number in numbers.split_whitespace() {
                symbols.add(library, lines.clone(), number.parse()?)?;
            }
        }
        Ok(symbols)
    }

    pub fn add<'a>(
        &mut self,
        library: &str,
        lines: impl IntoIterator<Item = &'a str>,
        wheel: u32,
    ) -> Result<()> {
        let known = self.0.entry(library.to_owned()).or_default();
        for line in lines {
            ensure!(!line.contains(['[', '\n']), "`{line}` cannot be listed");
            known.entry(line.to_owned()).or_default().insert(wheel);
        }
        Ok(())
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for (library, symbols) in &self.0 {
            let mut by_wheels: BTreeMap<_, String> = BTreeMap::new();
            for (line, wheels) in symbols {
                *by_wheels.entry(wheels).or_default() += &format!("{line}\n");
            }
            for (wheels, lines) in by_wheels {
                let numbers: Vec<_> = wheels.iter().map(u32::to_string).collect();
                text += &format!("[{library}] {}\n{lines}", numbers.join(" "));
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_is_listed_once_however_many_wheels_have_it() {
        let mut symbols = Symbols::parse("# A header\n[a] 1\nboth\nold size=4\n").unwrap();
        symbols.add("a", ["both", "new"], 2).unwrap();
        let text = symbols.to_text();
        assert_eq!(text, "[a] 1\nold size=4\n[a] 1 2\nboth\n[a] 2\nnew\n");
        assert_eq!(Symbols::parse(&text).unwrap().to_text(), text);
    }
}
