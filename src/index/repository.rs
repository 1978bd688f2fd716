//! The index of an apt or dnf repository: each package's version, file and digest.

use std::io::Read;

use url::Url;

use super::FOREIGN_PAGE_HINT;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::fetch::too_large;
use crate::model::Sha256;
use crate::model::{Download, VerifiedBy, Version};
use crate::request::Context;
use crate::store::Reuse;

/// NVIDIA's largest has some 20 MB.
const LIMIT: u64 = 128 << 20;

pub struct PackageIndex(pub Vec<IndexEntry>);

#[derive(Debug, PartialEq)]
pub struct IndexEntry {
    pub name: String,
    /// With its revision: `2.23.4-1+cuda12.6`.
    pub version: String,
    pub url: String,
    pub size: Option<u64>,
    pub sha256: Sha256,
    /// The packages that it needs, each with the least version that will do.
    pub needs: Vec<(String, Option<Version>)>,
}

impl IndexEntry {
    pub fn download(&self) -> Download {
        Download {
            name: self.name.clone(),
            version: self.version.clone(),
            url: Some(self.url.clone()),
            size: self.size,
            sha256: Some(self.sha256),
            verified_by: VerifiedBy::Index,
            ..Download::default()
        }
    }

    /// The CUDA that its revision names.
    pub fn built_for(&self) -> Option<Version> {
        Version::leading(self.version.split_once("cuda")?.1)
    }
}

impl PackageIndex {
    /// `list` is the path of `Packages.gz` below `base`.
    pub fn apt(base: &str, list: &str, reuse: Reuse, context: &Context) -> Result<Self> {
        Ok(Self::parse_apt(
            &decompressed(&format!("{base}{list}"), reuse, context)?,
            base,
        ))
    }

    pub fn dnf(base: &str, reuse: Reuse, context: &Context) -> Result<Self> {
        let primary: String = context.documents.read(
            &context.fetcher,
            &format!("{base}repodata/repomd.xml"),
            reuse,
            |xml, location| {
                let primary = text::find(
                    r#"href="(repodata/[\w-]*primary\.xml[.\w]*)""#,
                    &String::from_utf8_lossy(xml),
                );
                primary.ok_or_else(|| {
                    Error::unreachable(format!("{location} is not a repository's index"))
                        .hint(FOREIGN_PAGE_HINT)
                })
            },
        )?;
        Ok(Self::parse_dnf(
            &decompressed(&format!("{base}{primary}"), reuse, context)?,
            base,
        ))
    }

    pub fn exactly(&self, name: &str, version: &str) -> Option<&IndexEntry> {
        self.0
            .iter()
            .find(|listed| listed.name == name && listed.version == version)
    }

    pub fn parse_apt(list: &str, base: &str) -> Self {
        let stanza = |stanza: &str| {
            let field = |name: &str| {
                stanza
                    .lines()
                    .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
            };
            let needs = field("Depends")
                .unwrap_or_default()
                .split(',')
                .filter_map(|need| {
                    let least = need
                        .split_once("= ")
                        .and_then(|(_, version)| Version::leading(version));
                    Some((need.split_whitespace().next()?.to_owned(), least))
                });
            Some(IndexEntry {
                name: field("Package")?.to_owned(),
                version: field("Version")?.to_owned(),
                url: below(base, field("Filename")?)?,
                size: field("Size").and_then(|size| size.parse().ok()),
                sha256: field("SHA256")?.parse().ok()?,
                needs: needs.collect(),
            })
        };
        Self::checked(list.split("\n\n").filter_map(stanza))
    }

    /// createrepo's output is regular enough to be read without an XML parser.
    pub fn parse_dnf(xml: &str, base: &str) -> Self {
        fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
            Some(text.split_once(start)?.1.split_once(end)?.0)
        }
        let package = |element: &str| {
            let attribute = |tag, name| between(between(element, tag, ">")?, name, "\"");
            let needs = between(element, "<rpm:requires>", "</rpm:requires>")
                .unwrap_or_default()
                .split("<rpm:entry");
            let needs = needs.filter_map(|need| {
                Some((
                    between(need, " name=\"", "\"")?.to_owned(),
                    between(need, " ver=\"", "\"").and_then(Version::leading),
                ))
            });
            Some(IndexEntry {
                name: between(element, "<name>", "<")?.to_owned(),
                version: format!(
                    "{}-{}",
                    attribute("<version", " ver=\"")?,
                    attribute("<version", " rel=\"")?
                ),
                url: below(base, attribute("<location", " href=\"")?)?,
                size: attribute("<size", " package=\"").and_then(|size| size.parse().ok()),
                sha256: between(element, "<checksum type=\"sha256\"", "<")?
                    .split_once('>')?
                    .1
                    .parse()
                    .ok()?,
                needs: needs.collect(),
            })
        };
        Self::checked(xml.split("<package ").filter_map(package))
    }

    /// Names and versions become arguments of a package manager, so only plain ones pass.
    fn checked(all: impl Iterator<Item = IndexEntry>) -> Self {
        let is_plain = |listed: &IndexEntry| {
            text::is_plain_name(&listed.name) && text::is_plain_name(&listed.version)
        };
        let mut all: Vec<_> = all.filter(is_plain).collect();
        all.sort_by_cached_key(|listed| {
            (Version::leading(&listed.version), listed.version.clone())
        });
        Self(all)
    }
}

fn below(base: &str, path: &str) -> Option<String> {
    Url::parse(base)
        .ok()?
        .join(path)
        .ok()
        .map(String::from)
        .filter(|url| url.starts_with(base))
}

fn decompressed(url: &str, reuse: Reuse, context: &Context) -> Result<String> {
    context
        .documents
        .read(&context.fetcher, url, reuse, |packed, location| {
            let mut plain = Vec::new();
            let mut read = |decoder: &mut dyn Read| decoder.take(LIMIT + 1).read_to_end(&mut plain);
            let length = match url.ends_with(".zst") {
                true => zstd::Decoder::new(packed).and_then(|mut decoder| read(&mut decoder)),
                false => read(&mut flate2::read::MultiGzDecoder::new(packed)),
            };
            match length {
                Ok(length) if length as u64 > LIMIT => Err(too_large(location, LIMIT)),
                Ok(_) => Ok(String::from_utf8_lossy(&plain).into_owned()),
                Err(cause) => Err(Error::unreachable(format!(
                    "{location} is not a package index: {cause}"
                ))
                .hint(FOREIGN_PAGE_HINT)),
            }
        })
}
