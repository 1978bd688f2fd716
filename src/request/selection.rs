//! The `components` input: what to add to the compiler, and what to leave out.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::components;
use crate::model::Spec;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub wanted: Vec<Wanted>,
    pub left_out: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    /// The name in our vocabulary, whatever was typed.
    pub id: String,
    /// `name?`: no error where it does not exist.
    pub optional: bool,
    /// `name@version`.
    pub version: Option<Spec>,
}

impl Wanted {
    pub fn required(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            optional: false,
            version: None,
        }
    }

    fn to_word(&self) -> String {
        let mut word = self.id.clone();
        if let Some(spec) = &self.version {
            word += &format!("@{spec}");
        }
        if self.optional {
            word.push('?');
        }
        word
    }
}

impl Selection {
    pub fn parse(typed: &str) -> Result<Self> {
        Self::from_words(text::words(typed))
    }

    /// The opposite of [`Self::to_words`]. A word may hold a space, as in `cutensor@=2.2 >=2.2`.
    pub fn from_words(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut selection = Self::default();
        for word in words {
            selection.add(word.as_ref())?;
        }
        Ok(selection)
    }

    /// The selection in our names, sorted, for a file.
    pub fn to_words(&self) -> Vec<String> {
        let mut words: Vec<_> = self.wanted.iter().map(Wanted::to_word).collect();
        words.extend(self.left_out.iter().map(|id| format!("-{id}")));
        words.sort();
        words.dedup();
        words
    }

    fn add(&mut self, word: &str) -> Result<()> {
        if word.eq_ignore_ascii_case("none") {
            return Ok(());
        }
        let unmarked = word.strip_prefix('-').unwrap_or(word).replace('?', "");
        let (name, version) = match unmarked.split_once('@') {
            Some((name, version)) => (name, Some(version)),
            None => (unmarked.as_str(), None),
        };
        if !text::is_plain_name(name) {
            let hint = "list names such as `cublas nvrtc`; \
                        `-name` leaves one out and `name?` is optional";
            return Err(Error::request(format!("`{word}` is not a component name")).hint(hint));
        }
        let id = components().id_of(name);
        if word.starts_with('-') {
            self.left_out.push(id);
        } else {
            self.wanted.push(Wanted {
                id,
                optional: word.contains('?'),
                version: version
                    .map(|version| Spec::parse(version, name))
                    .transpose()?,
            });
        }
        Ok(())
    }

    pub fn leaves_out(&self, id: &str) -> bool {
        self.left_out.iter().any(|name| name == id)
    }

    /// Whether `id` itself is listed, and not as optional.
    pub fn requires(&self, id: &str) -> bool {
        self.wanted
            .iter()
            .any(|wanted| wanted.id == id && !wanted.optional)
    }

    /// Removes every mention of `id` that is not optional, and returns the last.
    pub fn take_required(&mut self, id: &str) -> Option<Wanted> {
        self.wanted
            .extract_if(.., |wanted| wanted.id == id && !wanted.optional)
            .last()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn lists_are_read_as_people_type_them() {
        let clean = Selection::parse("cublas nvrtc -nvtx").unwrap();
        assert_eq!(
            clean.wanted,
            [Wanted::required("cublas"), Wanted::required("nvrtc")]
        );
        assert_eq!(clean.left_out, ["nvtx"]);
        for typed in [
            "cuBLAS,NVRTC,-nvtx,",
            "libcublas-dev\r\ncuda_nvrtc\r\n-cuda-nvtx\r\n",
            "[\n  \"cublas_dev\",\n  \"nvrtc_12.6\", \"-nvtx\"\n]",
            "\u{feff}- libcublas-dev-12-6  # maths\n\n- 'nvrtc'\n- -nvtx",
        ] {
            assert_eq!(Selection::parse(typed).unwrap(), clean, "{typed}");
        }
    }

    #[test]
    fn marks_are_read_in_either_order() {
        for typed in ["cutensor@2.2?", "cutensor?@2.2"] {
            let wanted = Selection::parse(typed).unwrap().wanted.remove(0);
            assert_eq!((&*wanted.id, wanted.optional), ("cutensor", true));
            assert_eq!(wanted.version.unwrap().to_string(), "2.2");
        }
    }

    proptest! {
        #[test]
        fn separators_do_not_matter(names in prop::collection::vec("-?[a-z][a-z_]{0,8}\\??", 0..6), gap in "[ ,\n\t]{1,3}") {
            let spaced = Selection::parse(&names.join(" ")).unwrap();
            prop_assert_eq!(&Selection::parse(&names.join(&gap)).unwrap(), &spaced);
            prop_assert_eq!(&Selection::parse(&serde_json::to_string(&names).unwrap()).unwrap(), &spaced);
        }

        #[test]
        fn whatever_is_accepted_is_a_plain_name(typed in "\\PC{0,30}") {
            for wanted in Selection::parse(&typed).unwrap_or_default().wanted {
                prop_assert!(wanted.id.chars().all(|c| c.is_ascii_alphanumeric() || "_.+~".contains(c)));
            }
        }
    }
}
