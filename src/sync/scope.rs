//! Which keys a device has, and which it may write.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub use crate::server::acl::RESERVED_KEYS as RESERVED;
use crate::types::glob;

/// Globs, of which a key must match one.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Patterns(pub Vec<ByteBuf>);

impl Patterns {
    pub fn of(patterns: &[impl AsRef<[u8]>]) -> Self {
        Self(patterns.iter().map(|pattern| ByteBuf::from(pattern.as_ref())).collect())
    }

    #[inline]
    pub fn matches(&self, key: &[u8]) -> bool {
        self.0.iter().any(|pattern| match pattern.split_at(prefix_of(pattern).len()) {
            (prefix, b"*") => key.starts_with(prefix),
            _ => glob::matches(pattern, key, false),
        })
    }

    /// Each key that matches starts with exactly one of these. They are sorted.
    pub fn prefixes(&self) -> Vec<Vec<u8>> {
        let mut prefixes: Vec<_> = self.0.iter().map(|pattern| prefix_of(pattern).to_vec()).collect();
        prefixes.sort();
        prefixes.dedup_by(|later, earlier| later.starts_with(earlier));
        prefixes
    }
}

#[inline]
fn prefix_of(pattern: &[u8]) -> &[u8] {
    let special = pattern.iter().position(|byte| matches!(byte, b'*' | b'?' | b'[' | b'\\'));
    &pattern[..special.unwrap_or(pattern.len())]
}

/// What the server lets a device's user do. The device refuses at once what the server would.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Rights {
    pub read: Patterns,
    pub write: Patterns,
    /// If the user can write only by calling these.
    pub functions: Option<Vec<ByteBuf>>,
    pub max_write_bytes: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_matches_starts_with_one_prefix() {
        let patterns = Patterns::of(&["p:web:*", "p:*:title", "u:1", "u:1?", "a\\*b", "t[12]:*"]);
        assert_eq!(patterns.prefixes(), ["a", "p:", "t", "u:1"].map(str::as_bytes));
        for key in ["p:web:", "p:web:1", "p:api:title", "u:1", "u:12", "a*b", "t2:x"] {
            assert!(patterns.matches(key.as_bytes()), "{key}");
        }
        for key in ["", "p:web", "p:api:body", "u:123", "axb", "t3:x"] {
            assert!(!patterns.matches(key.as_bytes()), "{key}");
        }
        assert!(Patterns::of(&["*"]).matches(b""));
    }
}
