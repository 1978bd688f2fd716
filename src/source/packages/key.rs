//! A repository's signing key, held to its pin before a package manager is told to trust it.

use base64::Engine;
use sha2::Digest;

use super::distribution::Distribution;
use super::error::unavailable;
use crate::base::error::{Error, Result};
use crate::catalog::{Key, native};
use crate::request::Context;

pub struct SigningKey {
    /// For rpm.
    pub armoured: String,
    /// For apt.
    pub binary: Vec<u8>,
}

pub fn fetch(distribution: &Distribution, context: &Context) -> Result<SigningKey> {
    let known = native()
        .keys
        .iter()
        .find(|key| key.repositories.contains(&distribution.repository));
    let unknown = || {
        unavailable(format!(
            "no signing key is pinned for {}",
            distribution.repository
        ))
    };
    let Key { file, pin, .. } = known.ok_or_else(unknown)?;
    // A mirror that signs its own copy of the repository names its key in this variable.
    let pin = context
        .vars
        .get("SETUP_CUDA_REPOSITORY_KEY")
        .unwrap_or(pin)
        .replace(' ', "")
        .to_lowercase();
    let served = context
        .fetcher
        .document(&format!("{}{file}", distribution.url), 1 << 20)?;
    let served = String::from_utf8_lossy(&served).into_owned();
    let unversioned: String = served
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("Version"))
        .collect();
    let binary = dearmoured(&served).unwrap_or_default();
    let fingerprints = fingerprints(&binary).unwrap_or_default();
    // A second block or key would be trusted along with the pinned one.
    let is_alone = served.matches("-----BEGIN").count() == 1;
    if is_alone
        && (fingerprints == [pin.clone()] || hex::encode(sha2::Sha256::digest(&unversioned)) == pin)
    {
        return Ok(SigningKey {
            armoured: served,
            binary,
        });
    }
    Err(Error::integrity(format!("{file} is not the pinned signing key of {}", distribution.repository))
        .detail(format!("expected: {pin}"))
        .detail(format!("actual:   {}", crate::base::text::list(fingerprints)))
        .hint("for a mirror with a key of its own, set SETUP_CUDA_REPOSITORY_KEY to that key's fingerprint"))
}

pub fn dearmoured(text: &str) -> Option<Vec<u8>> {
    let lines = text
        .lines()
        .map(str::trim)
        .skip_while(|line| !line.starts_with("-----BEGIN"))
        .skip(1);
    let body: String = lines
        .filter(|line| !line.contains(':'))
        .take_while(|line| !line.starts_with(['=', '-']))
        .collect();
    base64::prelude::BASE64_STANDARD.decode(body).ok()
}

/// The fingerprint of each primary key (RFC 4880, sections 4.2 and 12.2).
pub fn fingerprints(mut packets: &[u8]) -> Option<Vec<String>> {
    const SECRET_KEY: u8 = 5;
    const PUBLIC_KEY: u8 = 6;
    let number = |bytes: &[u8]| {
        bytes
            .iter()
            .fold(0, |sum, byte| sum << 8 | usize::from(*byte))
    };
    let mut found = Vec::new();
    while let [first, rest @ ..] = packets {
        let (tag, header, length) = match (first & 0xc0, rest) {
            (0x80, _) if first & 3 < 3 => (
                first >> 2 & 15,
                1 << (first & 3),
                number(rest.get(..1 << (first & 3))?),
            ),
            (0xc0, [short @ ..192, ..]) => (first & 63, 1, usize::from(*short)),
            (0xc0, [high @ 192..224, low, ..]) => {
                (first & 63, 2, number(&[high - 192, *low]) + 192)
            }
            (0xc0, [255, ..]) => (first & 63, 5, number(rest.get(1..5)?)),
            _ => return None,
        };
        let body;
        (body, packets) = rest.get(header..)?.split_at_checked(length)?;
        if [SECRET_KEY, PUBLIC_KEY].contains(&tag) {
            let framed = [
                &[0x99][..],
                &u16::try_from(length).ok()?.to_be_bytes(),
                body,
            ]
            .concat();
            found.push(hex::encode(sha1::Sha1::digest(framed)));
        }
    }
    Some(found)
}
