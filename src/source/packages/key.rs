//! A repository's signing key. A package manager is given only the packets that matched the pin.

use sha2::{Digest, Sha256};

use super::distribution::Distribution;
use super::error::unavailable;
use super::openpgp::{BEGIN, armoured, dearmoured, fingerprints};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::native;
use crate::request::Context;

const SIZE_LIMIT: u64 = 1 << 20;

/// A mirror that signs its own copy of the repository names its key in this variable.
const PIN_VARIABLE: &str = "SETUP_CUDA_REPOSITORY_KEY";

#[derive(Debug)]
pub struct SigningKey {
    /// For rpm.
    pub armoured: String,
    /// For apt.
    pub binary: Vec<u8>,
}

/// Why a file is not the pinned key.
#[derive(Debug, PartialEq)]
enum KeyMismatch {
    Malformed,
    SeveralBlocks,
    /// With the fingerprints of the keys that it holds.
    OtherKeys(Vec<String>),
}

pub fn fetch(distribution: &Distribution, context: &Context) -> Result<SigningKey> {
    let repository = &distribution.repository;
    let mut keys = native().keys.iter();
    let Some(known) = keys.find(|key| key.repositories.contains(repository)) else {
        let message = format!("no signing key is pinned for {repository}");
        return Err(unavailable(message));
    };
    let pin = context.vars.get(PIN_VARIABLE).unwrap_or(&known.pin);
    let url = format!("{}{}", distribution.url, known.file);
    context.fetcher.twice_if_need_be(|fetcher| {
        let served = fetcher.document(&url, SIZE_LIMIT)?;
        check(&String::from_utf8_lossy(&served), pin)
            .map_err(|mismatch| refusal(&known.file, repository, pin, mismatch).bad_transfer())
    })
}

/// `pin` is the key's fingerprint, or the SHA-256 of its file.
fn check(served: &str, pin: &str) -> Result<SigningKey, KeyMismatch> {
    let pin = normalized(pin);
    if served.matches(BEGIN).count() > 1 {
        return Err(KeyMismatch::SeveralBlocks);
    }
    let packets = dearmoured(served).ok_or(KeyMismatch::Malformed)?;
    if sha256_without_version(served) != pin {
        let found = fingerprints(&packets).ok_or(KeyMismatch::Malformed)?;
        // A second key would be trusted along with the pinned one.
        if found != [pin] {
            return Err(KeyMismatch::OtherKeys(found));
        }
    }
    // The armour is written anew, since another parser might find more in the served text.
    Ok(SigningKey {
        armoured: armoured(&packets),
        binary: packets,
    })
}

/// gpg prints a fingerprint in upper case, with spaces.
fn normalized(pin: &str) -> String {
    pin.replace(' ', "").to_lowercase()
}

/// A SHA-256 pin leaves out the armour's `Version` header.
fn sha256_without_version(served: &str) -> String {
    let mut hasher = Sha256::new();
    for line in served.split_inclusive('\n') {
        // Without its colon, the line would be decoded as part of the key.
        if !line.starts_with("Version:") {
            hasher.update(line);
        }
    }
    hex::encode(hasher.finalize())
}

fn refusal(file: &str, repository: &str, pin: &str, mismatch: KeyMismatch) -> Error {
    let actual = match mismatch {
        KeyMismatch::Malformed => "not a well-formed public key".to_owned(),
        KeyMismatch::SeveralBlocks => "more than one block of keys".to_owned(),
        KeyMismatch::OtherKeys(fingerprints) => text::list(fingerprints),
    };
    let message = format!("{file} is not the pinned signing key of {repository}");
    let hint =
        format!("for a mirror with a key of its own, set {PIN_VARIABLE} to that key's fingerprint");
    Error::integrity(message)
        .detail(format!("expected: {}", normalized(pin)))
        .detail(format!("actual:   {actual}"))
        .hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    // gpg made and exported these keys. The fingerprints and the offsets are those that
    // `gpg --list-keys` and `gpg --list-packets` print, and the SHA-256 is from `sha256sum`.
    const PINNED: &str = include_str!("../../../tests/keys/pinned.asc");
    const PINNED_FINGERPRINT: &str = "818dac55ac2a07b924093e7e1be4953150f55102";
    const PINNED_SHA256: &str = "4b1bf14f8e20aa1faf85846be87c84b9f781cb991eda048b35db46cd37bd5975";
    const PINS: [&str; 2] = [PINNED_FINGERPRINT, PINNED_SHA256];
    const KEY_BODY_START: usize = 3;
    const USER_ID_START: usize = 272;
    const SIGNATURE_START: usize = 289;
    /// It has a subkey.
    const OTHER: &str = include_str!("../../../tests/keys/other.asc");
    const OTHER_FINGERPRINT: &str = "2d2889c4d9ccee9bbf563b01a774a16b0ec57600";
    /// Both keys in one block.
    const BOTH: &str = include_str!("../../../tests/keys/both.asc");

    fn pinned_packets() -> Vec<u8> {
        dearmoured(PINNED).unwrap()
    }

    #[track_caller]
    fn assert_refused(served: &str, expected: KeyMismatch) {
        for pin in PINS {
            assert_eq!(check(served, pin).unwrap_err(), expected, "{pin}");
        }
    }

    fn other_keys(fingerprints: &[&str]) -> KeyMismatch {
        KeyMismatch::OtherKeys(fingerprints.iter().map(|f| (*f).to_owned()).collect())
    }

    #[test]
    fn the_pinned_key_is_accepted_by_fingerprint_or_by_sha256() {
        let with_version = PINNED.replacen("\n\n", "\nVersion: GnuPG v2\n\n", 1);
        let as_gpg_prints_it = "818D AC55 AC2A 07B9 2409  3E7E 1BE4 9531 50F5 5102";
        for pin in [PINNED_FINGERPRINT, as_gpg_prints_it, PINNED_SHA256] {
            for served in [PINNED, &with_version] {
                let key = check(served, pin).unwrap();
                assert_eq!(key.armoured, PINNED);
                assert_eq!(key.binary, pinned_packets());
            }
        }
    }

    #[test]
    fn a_subkey_is_not_a_second_key() {
        assert_eq!(check(OTHER, OTHER_FINGERPRINT).unwrap().armoured, OTHER);
    }

    #[test]
    fn a_wrong_key_is_refused() {
        assert_refused(OTHER, other_keys(&[OTHER_FINGERPRINT]));
    }

    #[test]
    fn a_second_key_in_the_same_block_is_refused() {
        assert_refused(BOTH, other_keys(&[PINNED_FINGERPRINT, OTHER_FINGERPRINT]));
    }

    #[test]
    fn a_second_block_is_refused() {
        assert_refused(&[PINNED, OTHER].concat(), KeyMismatch::SeveralBlocks);
        assert_refused(&[OTHER, PINNED].concat(), KeyMismatch::SeveralBlocks);
    }

    #[test]
    fn a_second_key_in_a_compressed_packet_is_refused() {
        const COMPRESSED_WITH_TWO_BYTE_LENGTH: u8 = 0xa1;
        const STORED: u8 = 0;
        let other = dearmoured(OTHER).unwrap();
        let length = u16::try_from(other.len() + 1).unwrap();
        let mut packets = pinned_packets();
        packets.push(COMPRESSED_WITH_TWO_BYTE_LENGTH);
        packets.extend(length.to_be_bytes());
        packets.push(STORED);
        packets.extend(other);
        assert_refused(&armoured(&packets), KeyMismatch::Malformed);
    }

    #[test]
    fn the_sha256_covers_data_that_starts_like_the_version_header() {
        let served = PINNED.replacen("\n\n", "\n\nVersionA\n", 1);
        assert_refused(&served, KeyMismatch::Malformed);
    }

    #[test]
    fn text_that_was_not_checked_is_not_passed_on() {
        let served = PINNED.replacen("\n=", "\nVersion: AAAA\n=", 1);
        for pin in PINS {
            assert_eq!(check(&served, pin).unwrap().armoured, PINNED);
        }
    }

    #[test]
    fn malformed_armour_is_refused() {
        let (_, without_begin) = PINNED.split_once('\n').unwrap();
        let (without_end, _) = PINNED.split_once("\n=").unwrap();
        let not_base64 = PINNED.replacen("mQEN", "mQ*N", 1);
        for served in [
            "",
            "<html>Sign in</html>",
            without_begin,
            without_end,
            &not_base64,
        ] {
            assert_refused(served, KeyMismatch::Malformed);
        }
        assert_refused(&armoured(&[]), other_keys(&[]));
    }

    #[test]
    fn a_truncated_packet_is_refused() {
        let packets = pinned_packets();
        for length in 1..packets.len() {
            if length != USER_ID_START && length != SIGNATURE_START {
                assert_refused(&armoured(&packets[..length]), KeyMismatch::Malformed);
            }
        }
    }

    #[test]
    fn every_definite_length_is_read_and_no_other() {
        // The key's body has 269 bytes.
        let body = &pinned_packets()[KEY_BODY_START..USER_ID_START];
        let old_four_bytes: &[u8] = &[0x9a, 0, 0, 1, 13];
        let new_two_bytes = &[0xc6, 192, 77];
        let new_five_bytes = &[0xc6, 255, 0, 0, 1, 13];
        let user_id_with_new_one_byte = [0xcd, 1, b'x'];
        for header in [old_four_bytes, new_two_bytes, new_five_bytes] {
            let packets = [header, body, &user_id_with_new_one_byte].concat();
            assert_eq!(fingerprints(&packets).unwrap(), [PINNED_FINGERPRINT]);
        }
        let old_indeterminate: &[u8] = &[0x9b];
        let new_partial = &[0xc6, 232];
        let no_format = &[0x19, 1, 13];
        for header in [old_indeterminate, new_partial, no_format] {
            assert_eq!(fingerprints(&[header, body].concat()), None);
        }
    }
}
