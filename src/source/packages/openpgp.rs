//! Enough of OpenPGP (RFC 4880) to tell which keys a file holds. It checks no signature.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha1::{Digest, Sha1};

pub const BEGIN: &str = "-----BEGIN";

// Packet tags (section 4.3).
const SIGNATURE: u8 = 2;
const PUBLIC_KEY: u8 = 6;
const USER_ID: u8 = 13;
const PUBLIC_SUBKEY: u8 = 14;
const USER_ATTRIBUTE: u8 = 17;

/// The packets in the first armoured block of `text` (section 6.2).
pub fn dearmoured(text: &str) -> Option<Vec<u8>> {
    let mut lines = text.lines().map(str::trim);
    lines.find(|line| line.starts_with(BEGIN))?;
    let mut body = String::new();
    for line in lines {
        let is_header = line.contains(':');
        if is_header {
            continue;
        }
        let is_checksum_or_end = line.starts_with(['=', '-']);
        if is_checksum_or_end {
            return BASE64_STANDARD.decode(body).ok();
        }
        body.push_str(line);
    }
    None
}

/// `packets` as an armoured public key, just as gpg writes one.
pub fn armoured(packets: &[u8]) -> String {
    const BYTES_PER_LINE: usize = 48;
    let mut text = format!("{BEGIN} PGP PUBLIC KEY BLOCK-----\n\n");
    for line in packets.chunks(BYTES_PER_LINE) {
        text += &BASE64_STANDARD.encode(line);
        text += "\n";
    }
    let checksum = BASE64_STANDARD.encode(crc24(packets));
    format!("{text}={checksum}\n-----END PGP PUBLIC KEY BLOCK-----\n")
}

/// The armour's checksum (section 6.1).
fn crc24(bytes: &[u8]) -> [u8; 3] {
    const INITIAL: u32 = 0xb7_04ce;
    const POLYNOMIAL: u32 = 0x186_4cfb;
    let mut crc = INITIAL;
    for &byte in bytes {
        crc ^= u32::from(byte) << 16;
        for _ in 0..8 {
            crc <<= 1;
            if crc & (1 << 24) != 0 {
                crc ^= POLYNOMIAL;
            }
        }
    }
    let [_, low_bytes @ ..] = crc.to_be_bytes();
    low_bytes
}

/// The fingerprint of each primary key, in lower case. `None` if a packet is malformed, or is not
/// part of a public key: a compressed packet, for one, could hide another key.
pub fn fingerprints(mut packets: &[u8]) -> Option<Vec<String>> {
    let mut found = Vec::new();
    while !packets.is_empty() {
        let (tag, body) = read_packet(&mut packets)?;
        match tag {
            PUBLIC_KEY => found.push(fingerprint(body)?),
            SIGNATURE | USER_ID | PUBLIC_SUBKEY | USER_ATTRIBUTE => {}
            _ => return None,
        }
    }
    Some(found)
}

/// The fingerprint of a version 4 key (section 12.2).
fn fingerprint(key: &[u8]) -> Option<String> {
    const PREFIX: u8 = 0x99;
    let length = u16::try_from(key.len()).ok()?;
    let mut hasher = Sha1::new();
    hasher.update([PREFIX]);
    hasher.update(length.to_be_bytes());
    hasher.update(key);
    Some(hex::encode(hasher.finalize()))
}

/// Takes a packet from the front of `bytes` (section 4.2), and returns its tag and its body. The
/// top two bits of its first byte give its format.
fn read_packet<'a>(bytes: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    const OLD_FORMAT: u8 = 0b10;
    const NEW_FORMAT: u8 = 0b11;
    let first = *bytes.split_off_first()?;
    let (tag, length) = match first >> 6 {
        OLD_FORMAT => ((first >> 2) & 0b1111, read_old_length(first & 0b11, bytes)?),
        NEW_FORMAT => (first & 0b11_1111, read_new_length(bytes)?),
        _ => return None,
    };
    Some((tag, bytes.split_off(..length)?))
}

fn read_old_length(length_type: u8, bytes: &mut &[u8]) -> Option<usize> {
    match length_type {
        0 => read_number(1, bytes),
        1 => read_number(2, bytes),
        2 => read_number(4, bytes),
        // An indeterminate length, which keys do not use.
        _ => None,
    }
}

fn read_new_length(bytes: &mut &[u8]) -> Option<usize> {
    let first = read_number(1, bytes)?;
    match first {
        0..=191 => Some(first),
        192..=223 => Some(((first - 192) << 8) + read_number(1, bytes)? + 192),
        255 => read_number(4, bytes),
        // A partial length, which keys may not use.
        _ => None,
    }
}

/// Takes a big-endian number of `width` bytes from the front of `bytes`.
fn read_number(width: usize, bytes: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    for &byte in bytes.split_off(..width)? {
        number = (number << 8) | usize::from(byte);
    }
    Some(number)
}
