//! Digests. Each algorithm has a type of its own, stored and shown as lower-case hexadecimal.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

macro_rules! digest_type {
    ($(#[$doc:meta])* $name:ident, $bytes:literal, $title:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "String")]
        pub struct $name(pub [u8; $bytes]);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let mut bytes = [0; $bytes];
                match hex::decode_to_slice(text, &mut bytes) {
                    Ok(()) => Ok(Self(bytes)),
                    Err(_) => Err(format!("`{text}` is not {}", $title)),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&hex::encode(self.0))
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(digest: $name) -> Self {
                digest.to_string()
            }
        }
    };
}

digest_type!(
    /// Identifies a download.
    Sha256, 32, "a SHA-256"
);
digest_type!(
    /// Identifies one of the installers for which NVIDIA publishes nothing stronger.
    Md5, 16, "an MD5"
);
digest_type!(
    /// Identifies an unpacked file. It is several times faster to compute than SHA-256.
    Blake3, 32, "a BLAKE3 hash"
);

impl From<blake3::Hash> for Blake3 {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_read_in_either_case_and_only_at_its_length() {
        let lower = "0123456789abcdef".repeat(4);
        let digest: Sha256 = lower.to_uppercase().parse().unwrap();
        assert_eq!(digest.to_string(), lower);
        assert!(lower.parse::<Md5>().is_err());
        assert!(lower[2..].parse::<Sha256>().is_err());
        assert!(lower.replace('f', "g").parse::<Sha256>().is_err());
    }
}
