//! The `link-only` input: whether the GPU libraries are installed as stubs, and which are not.

use super::selection::Selection;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::components;

#[derive(Clone, Debug, PartialEq)]
pub enum LinkOnly {
    Off,
    /// With the components and products that the job does run.
    Except(Vec<String>),
}

impl LinkOnly {
    /// `None` if nothing was typed. The `selection` may name products that the catalog lacks.
    pub fn parse(typed: &str, selection: &Selection) -> Result<Option<Self>> {
        let words: Vec<_> = text::words(typed).collect();
        match words[..] {
            [] => return Ok(None),
            [word] if text::as_boolean(word) == Some(false) => return Ok(Some(Self::Off)),
            _ => {}
        }
        let mut exceptions = Vec::new();
        for word in words {
            if text::as_boolean(word) == Some(true) {
                continue;
            }
            if !word.starts_with('-') {
                return Err(Error::request(format!(
                    "`link-only` takes true, false or exceptions, not `{word}`"
                ))
                .hint("write `true`, or `-nvrtc` for all but a library that the job runs"));
            }
            for id in Selection::from_words([word])?.left_out {
                exceptions.extend(members_of(id, selection)?);
            }
        }
        Ok(Some(Self::Except(exceptions)))
    }
}

fn members_of(id: String, selection: &Selection) -> Result<Vec<String>> {
    if let Some(members) = components().members(&id) {
        return Ok(members.into_iter().map(str::to_owned).collect());
    }
    let is_selected = selection.wanted.iter().any(|wanted| wanted.id == id);
    if is_selected || components().names().any(|known| known == id) {
        return Ok(vec![id]);
    }
    let mut error = Error::request(format!("`{id}` in `link-only` is not a component"));
    let nearest = text::nearest(&id, components().names());
    if !nearest.is_empty() {
        error = error.detail(format!("nearest names: {}", text::list(nearest)));
    }
    Err(error.hint("use the names that `components` takes"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(typed: &str) -> Result<Option<LinkOnly>> {
        LinkOnly::parse(typed, &Selection::default())
    }

    #[test]
    fn it_is_read_as_people_type_it() {
        assert_eq!(parse(" \n").unwrap(), None);
        assert_eq!(parse("False").unwrap(), Some(LinkOnly::Off));
        assert_eq!(parse("'TRUE'").unwrap(), Some(LinkOnly::Except(vec![])));
        let expected = Some(LinkOnly::Except(vec!["nvrtc".into(), "cudnn".into()]));
        for typed in [
            "-nvrtc -cudnn",
            "-cuda-nvrtc-dev-12-6 -libcudnn9-dev-cuda-12",
            "-nvrtc -libcudnn8=8.9.7.29-1+cuda12.2",
            "true,-NVRTC;-cuDNN,",
            "\u{feff}- -cuda_nvrtc\r\n\r\n- -libcudnn  # tests\r\n",
            r#"["-nvrtc", "-cudnn"]"#,
        ] {
            assert_eq!(parse(typed).unwrap(), expected, "{typed}");
        }
    }

    #[test]
    fn what_is_ambiguous_or_unknown_is_refused() {
        for (typed, why) in [
            ("cublas", "not `cublas`"),
            ("false -nvrtc", "not `false`"),
            ("-nvrct", "is not a component"),
        ] {
            let message = parse(typed).unwrap_err().to_string();
            assert!(message.contains(why), "{message}");
        }
    }
}
