//! The `components` input: what to add to the compiler, and what to leave out.

use lazy_regex::regex_captures;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::{components, library_of_package};
use crate::model::{Op, Spec, Version};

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
        let (name, version) = split_version(&unmarked);
        if !text::is_plain_name(name) {
            let hint = "list names such as `cublas nvrtc`; \
                        write `-npp` to leave npp out, or `npp?` to take it only where it exists";
            return Err(Error::request(format!("`{word}` is not a component name")).hint(hint));
        }
        let mut wanted = Wanted {
            id: components().id_of(name),
            optional: word.contains('?'),
            version: None,
        };
        if let Some(sdk) = components().separate_sdk(&wanted.id) {
            // No toolkit has it, so there is nothing to leave out, or to take where it exists.
            if wanted.optional || word.starts_with('-') {
                return Ok(());
            }
            let error = Error::request(format!("`{name}` is not part of the CUDA toolkit"));
            return Err(error.detail(&sdk.comes_from).hint(&sdk.hint));
        }
        if let Some((product, major)) = library_of_package(name) {
            wanted.id = product.name().to_owned();
            wanted.version = major.map(|major| Spec::of(Op::Is, Version::new(&[major])));
        }
        if word.starts_with('-') {
            self.left_out.push(wanted.id);
            return Ok(());
        }
        if let Some(version) = version {
            wanted.version = Some(Spec::parse(version, name)?);
        }
        self.share_version(&mut wanted);
        self.wanted.push(wanted);
        Ok(())
    }

    /// A Dockerfile lists several packages of one library, and may pin only one of them.
    fn share_version(&mut self, added: &mut Wanted) {
        for earlier in &mut self.wanted {
            if earlier.id != added.id || earlier.optional != added.optional {
                continue;
            }
            if narrows(earlier.version.as_ref(), added.version.as_ref()) {
                added.version = earlier.version.clone();
            } else if narrows(added.version.as_ref(), earlier.version.as_ref()) {
                earlier.version = added.version.clone();
            }
        }
    }

    pub fn leaves_out(&self, id: &str) -> bool {
        self.left_out.iter().any(|name| name == id)
    }

    /// Whether `id` itself is listed, and not also left out.
    pub fn names(&self, id: &str) -> bool {
        self.wanted.iter().any(|wanted| wanted.id == id) && !self.leaves_out(id)
    }

    pub fn wants_pytorch(&self) -> bool {
        self.names("pytorch")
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

/// Reads `cudnn@9`, apt's `libnccl2=2.23.4-1+cuda12.6`, and dnf's `libnccl-2.23.4-1+cuda12.6`.
fn split_version(word: &str) -> (&str, Option<&str>) {
    if let Some((name, version)) = word.split_once(['@', '=']) {
        return (name, Some(version));
    }
    if let Some((_, name, version)) = regex_captures!(r"^(.+?)-(\d+\.\d+\.\d.*)$", word)
        && library_of_package(name).is_some()
    {
        return (name, Some(version));
    }
    (word, None)
}

/// Whether `narrow` only picks among the versions that `wide` accepts.
fn narrows(narrow: Option<&Spec>, wide: Option<&Spec>) -> bool {
    match (narrow, wide) {
        (Some(_), None) => true,
        (Some(narrow), Some(wide)) => {
            let is_within = narrow.prefix().is_some_and(|version| wide.matches(version));
            is_within && wide.precision() == 1
        }
        (None, _) => false,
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
    fn packages_are_read_as_dockerfiles_list_them() {
        for (typed, meant) in [
            ("libcudnn8 libcudnn8-dev", "cudnn@8"),
            ("libcudnn9-dev-cuda-12 cudnn9-cuda-12-6", "cudnn@9"),
            ("libcudnn9-jit-cuda-13?", "cudnn_jit@9?"),
            (
                "libcudnn8=8.9.7.29-1+cuda12.2 libcudnn8-dev",
                "cudnn@8.9.7.29",
            ),
            ("libcudnn8-devel-8.1.1.33-1.cuda11.2", "cudnn@8.1.1.33"),
            ("libcudnn9-headers-cuda-12=9.5.1.17-1", "cudnn@9.5.1.17"),
            ("libnccl-dev", "nccl"),
            ("cuda-compat-12-6=560.35.05-0ubuntu1", "compat@560.35.05"),
            ("cutensor cutensor@3?", "cutensor cutensor@3?"),
            ("libnccl-dev libnccl2=2.23.4-1+cuda12.6", "nccl@2.23.4"),
            ("libnvinfer10 libnvinfer-plugin-dev TensorRT", "tensorrt@10"),
            ("cuda-compat-12-6 -libnccl2", "-nccl compat"),
            ("nsight-compute ncu nsys", "nsight_compute nsight_systems"),
        ] {
            assert_eq!(Selection::parse(typed).unwrap().to_words().join(" "), meant);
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
