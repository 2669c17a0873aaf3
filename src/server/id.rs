//! Redis's name for a stream of writes, a cluster's node or a sentinel.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Forty hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Id(#[serde(with = "serde_bytes")] pub [u8; 40]);

impl Id {
    pub const NONE: Self = Self([b'0'; 40]);

    pub fn random(random: &mut fastrand::Rng) -> Self {
        Self([(); 40].map(|()| random.digit(16) as u8))
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        text.try_into().ok().filter(|_| text.iter().all(u8::is_ascii_alphanumeric)).map(Self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(str::from_utf8(&self.0).unwrap_or_default())
    }
}
