//! The index of an apt or dnf repository: each package's version, file and digest.
//!
//! Every entry has a plain name and version, a SHA-256, and a URL inside the repository.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;
use lazy_regex::regex;
use url::Url;

use super::wrong_document;
use crate::base::error::Result;
use crate::base::text;
use crate::fetch::too_large;
use crate::model::{Download, Sha256, VerifiedBy, Version};
use crate::request::Context;
use crate::store::Reuse;

/// The most that an index may decompress to. NVIDIA's largest has some 20 MB.
const LIMIT: u64 = 128 << 20;

pub struct PackageIndex(Vec<IndexEntry>);

#[derive(Debug, PartialEq)]
pub struct IndexEntry {
    pub name: String,
    /// With its revision: `2.23.4-1+cuda12.6`.
    pub version: String,
    pub url: String,
    pub size: Option<u64>,
    pub sha256: Sha256,
    pub needs: Vec<Dependency>,
}

#[derive(Debug, PartialEq)]
pub struct Dependency {
    pub name: String,
    /// The least version that will do.
    pub minimum: Option<Version>,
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

    /// Its version without the revision.
    pub fn upstream_version(&self) -> Option<Version> {
        Version::leading(&self.version)
    }

    /// The numbers after the upstream version, so that `1+cuda12.10` sorts after `1+cuda12.9`.
    fn revision_numbers(&self) -> Vec<u64> {
        let revision = self
            .version
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        revision
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok())
            .collect()
    }

    /// The CUDA that its revision names.
    pub fn built_for(&self) -> Option<Version> {
        let (_, cuda) = self.version.split_once("cuda")?;
        Version::leading(cuda)
    }

    pub fn depends_on(&self, name: &str) -> bool {
        self.needs.iter().any(|needed| needed.name == name)
    }
}

impl PackageIndex {
    /// `list` is the path of `Packages.gz` below `base`.
    pub fn apt(base: &str, list: &str, reuse: Reuse, context: &Context) -> Result<Self> {
        let list = read_compressed(&format!("{base}{list}"), reuse, context)?;
        Ok(Self::parse_apt(&list, base))
    }

    pub fn dnf(base: &str, reuse: Reuse, context: &Context) -> Result<Self> {
        let repomd = format!("{base}repodata/repomd.xml");
        let documents = &context.documents;
        let primary = documents.read(&context.fetcher, &repomd, reuse, primary_path)?;
        let xml = read_compressed(&format!("{base}{primary}"), reuse, context)?;
        Ok(Self::parse_dnf(&xml, base))
    }

    pub fn parse_apt(list: &str, base: &str) -> Self {
        let stanzas = list.split("\n\n");
        Self::new(stanzas.filter_map(|stanza| apt_entry(stanza, base)))
    }

    /// createrepo's output is regular enough to be read without an XML parser.
    pub fn parse_dnf(xml: &str, base: &str) -> Self {
        let elements = xml.split("<package ");
        Self::new(elements.filter_map(|element| dnf_entry(element, base)))
    }

    /// Names and versions become arguments of a package manager, so only plain ones are kept.
    fn new(entries: impl Iterator<Item = IndexEntry>) -> Self {
        let mut entries: Vec<_> = entries
            .filter(|entry| text::is_plain_name(&entry.name) && text::is_plain_name(&entry.version))
            .collect();
        entries.sort_by_cached_key(|entry| (entry.upstream_version(), entry.revision_numbers()));
        Self(entries)
    }

    /// Every entry, the oldest version first.
    pub fn entries(&self) -> &[IndexEntry] {
        &self.0
    }

    /// The versions of one package, the oldest first.
    pub fn named(&self, name: &str) -> impl DoubleEndedIterator<Item = &IndexEntry> {
        let entries = self.entries().iter();
        entries.filter(move |entry| entry.name == name)
    }
}

fn apt_entry(stanza: &str, base: &str) -> Option<IndexEntry> {
    let depends = apt_field(stanza, "Depends").unwrap_or_default();
    Some(IndexEntry {
        name: apt_field(stanza, "Package")?.to_owned(),
        version: apt_field(stanza, "Version")?.to_owned(),
        url: url_below(base, apt_field(stanza, "Filename")?)?,
        size: apt_field(stanza, "Size").and_then(|size| size.parse().ok()),
        sha256: apt_field(stanza, "SHA256")?.parse().ok()?,
        needs: depends.split(',').filter_map(apt_dependency).collect(),
    })
}

fn apt_field<'a>(stanza: &'a str, name: &str) -> Option<&'a str> {
    stanza
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
        .map(str::trim)
}

/// Reads `libcublas10` or `libcublas10 (>= 10.2.1.243)`.
fn apt_dependency(item: &str) -> Option<Dependency> {
    let name = item.split_whitespace().next()?.to_owned();
    let minimum = item
        .split_once("= ")
        .and_then(|(_, version)| Version::leading(version));
    Some(Dependency { name, minimum })
}

/// The path of the list of packages, which repomd.xml gives.
fn primary_path(repomd: &[u8], location: &str) -> Result<String> {
    let link = regex!(r#"href="(repodata/[\w-]*primary\.xml[.\w]*)""#);
    text::find(link, &String::from_utf8_lossy(repomd))
        .ok_or_else(|| wrong_document(format!("{location} is not a repository's index")))
}

fn dnf_entry(element: &str, base: &str) -> Option<IndexEntry> {
    let version = between(element, "<version", ">")?;
    let location = between(element, "<location", ">")?;
    let size = between(element, "<size", ">").unwrap_or_default();
    let checksum = between(element, "<checksum type=\"sha256\"", "<")?;
    let (_, sha256) = checksum.split_once('>')?;
    let requires = between(element, "<rpm:requires>", "</rpm:requires>").unwrap_or_default();
    let needs = requires.split("<rpm:entry").filter_map(dnf_dependency);
    Some(IndexEntry {
        name: between(element, "<name>", "<")?.to_owned(),
        version: format!(
            "{}-{}",
            attribute(version, "ver")?,
            attribute(version, "rel")?
        ),
        url: url_below(base, attribute(location, "href")?)?,
        size: attribute(size, "package").and_then(|size| size.parse().ok()),
        sha256: sha256.parse().ok()?,
        needs: needs.collect(),
    })
}

fn dnf_dependency(tag: &str) -> Option<Dependency> {
    Some(Dependency {
        name: attribute(tag, "name")?.to_owned(),
        minimum: attribute(tag, "ver").and_then(Version::leading),
    })
}

fn attribute<'a>(tag: &'a str, name: &str) -> Option<&'a str> {
    between(tag, &format!(" {name}=\""), "\"")
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(start)?;
    let (inside, _) = rest.split_once(end)?;
    Some(inside)
}

/// `None` if `path` leads out of `base`.
fn url_below(base: &str, path: &str) -> Option<String> {
    let url = String::from(Url::parse(base).ok()?.join(path).ok()?);
    if !url.starts_with(base) {
        return None;
    }
    Some(url)
}

fn read_compressed(url: &str, reuse: Reuse, context: &Context) -> Result<String> {
    let documents = &context.documents;
    documents.read(&context.fetcher, url, reuse, |compressed, location| {
        let plain = decompress(url, compressed).map_err(|cause| {
            wrong_document(format!("{location} is not a package index: {cause}"))
        })?;
        if plain.len() as u64 > LIMIT {
            return Err(too_large(location, LIMIT));
        }
        Ok(String::from_utf8_lossy(&plain).into_owned())
    })
}

/// Stops one byte past the limit.
fn decompress(url: &str, compressed: &[u8]) -> io::Result<Vec<u8>> {
    let decoder: Box<dyn Read> = if url.ends_with(".zst") {
        Box::new(zstd::Decoder::new(compressed)?)
    } else {
        Box::new(MultiGzDecoder::new(compressed))
    };
    let mut plain = Vec::new();
    decoder.take(LIMIT + 1).read_to_end(&mut plain)?;
    Ok(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: &str = "https://host.test/repo/";

    fn nvcc(file: &str) -> IndexEntry {
        IndexEntry {
            name: "cuda-nvcc-12-6".into(),
            version: "12.6.85-1".into(),
            url: format!("{BASE}{file}"),
            size: Some(7),
            sha256: Sha256([0xab; 32]),
            needs: vec![
                Dependency {
                    name: "cuda-crt-12-6".into(),
                    minimum: Some(Version::new(&[12, 6, 85])),
                },
                Dependency {
                    name: "gcc".into(),
                    minimum: None,
                },
            ],
        }
    }

    #[test]
    fn an_apt_entry_is_read_unless_it_leaves_the_repository_or_is_not_plain() {
        let sha256 = "ab".repeat(32);
        let good = format!(
            "Package: cuda-nvcc-12-6\nVersion: 12.6.85-1\n\
             Depends: cuda-crt-12-6 (>= 12.6.85), gcc\n\
             Filename: ./nvcc.deb\nSize: 7\nSHA256: {sha256}\n\n"
        );
        let outside = good.replace("./nvcc", "../nvcc");
        let option = good.replace("cuda-nvcc-12-6", "--force");
        let index = PackageIndex::parse_apt(&[outside, good, option].concat(), BASE);
        assert_eq!(index.entries(), [nvcc("nvcc.deb")]);
    }

    #[test]
    fn versions_and_revisions_sort_by_their_numbers() {
        let oldest_first = [
            "2.9.0-1+cuda12.9",
            "2.10.0-1+cuda12.9",
            "2.10.0-1+cuda12.10",
            "2.10.0-2+cuda12.9",
            "2.10.0-10+cuda12.9",
        ];
        let index = PackageIndex::new(oldest_first.iter().rev().map(|version| IndexEntry {
            version: version.to_string(),
            ..nvcc("nvcc.deb")
        }));
        let sorted: Vec<_> = index.entries().iter().map(|entry| &entry.version).collect();
        assert_eq!(sorted, oldest_first);
    }

    #[test]
    fn a_dnf_entry_is_read() {
        let sha256 = "ab".repeat(32);
        let xml = format!(
            r#"<metadata><package type="rpm"><name>cuda-nvcc-12-6</name>
            <version epoch="0" ver="12.6.85" rel="1"/>
            <checksum type="sha256" pkgid="YES">{sha256}</checksum>
            <size package="7" installed="20"/><location href="nvcc.rpm"/>
            <rpm:provides><rpm:entry name="nvcc"/></rpm:provides>
            <rpm:requires><rpm:entry name="cuda-crt-12-6" flags="GE" ver="12.6.85"/>
            <rpm:entry name="gcc"/></rpm:requires></package></metadata>"#
        );
        let index = PackageIndex::parse_dnf(&xml, BASE);
        assert_eq!(index.entries(), [nvcc("nvcc.rpm")]);
    }
}
