//! What SCAN, HSCAN, SSCAN and ZSCAN share.

use super::prelude::*;
use crate::resp::{Pending, until_nul};
use crate::text::binary_number::split_sign;
use crate::text::element::{Text, parse_integer};
use crate::types::glob::Search;
use crate::types::table::{Keyed, Table};
use crate::work;

/// What is scanned, which decides the options that are allowed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Keys,
    Hash,
    Members,
}

pub struct Scan<'a> {
    cursor: u64,
    pub count: usize,
    pattern: Option<Search<'a>>,
    pub type_name: Option<&'a [u8]>,
    pub no_values: bool,
}

/// Takes what C's `strtoull` takes, but for a plainly written negative `i64`.
pub fn parse_cursor(word: &[u8]) -> Outcome<u64> {
    let (negative, digits) = split_sign(until_nul(word).trim_ascii_start());
    let refused = digits.starts_with(b"+") || parse_integer(word).is_some_and(i64::is_negative);
    let size = str::from_utf8(digits).ok().and_then(|text| text.parse::<u64>().ok()).filter(|_| !refused);
    size.map(|size| if negative { size.wrapping_neg() } else { size }).ok_or("ERR invalid cursor".into())
}

/// Writes the reply around the `len` items that were written since `items`.
pub fn finish(out: &mut Reply, items: Pending, cursor: u64, len: usize) {
    out.resolve(items, |out| {
        out.array(2);
        out.bulk(&Text::from(cursor as i64));
        out.array(len);
    });
}

impl<'a> Scan<'a> {
    pub fn parse(target: Target, cursor: u64, options: Args<'a>) -> Outcome<Self> {
        let mut scan = Self { cursor, count: 10, pattern: None, type_name: None, no_values: false };
        let mut options = Options(options);
        while let Some(option) = options.keyword() {
            match &*option {
                b"count" => match integer(options.value()?)? {
                    ..1 => return Err(Error::SYNTAX),
                    count => scan.count = saturated(count),
                },
                b"match" => {
                    scan.pattern =
                        Some(options.value()?).filter(|it| it != b"*").map(|it| Search::new(it, false))
                }
                b"type" if target == Target::Keys => scan.type_name = Some(options.value()?),
                b"novalues" if target == Target::Hash => scan.no_values = true,
                b"novalues" => return Err("ERR NOVALUES option can only be used in HSCAN".into()),
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(scan)
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.matches(text))
    }

    /// Fails if the pattern was too slow for what was visited.
    pub fn outcome(&self) -> Outcome {
        Ok(self.pattern.as_ref().map_or(Ok(()), Search::outcome)?)
    }

    /// Visits COUNT entries, and returns the next cursor. A table with no more than that is one page.
    pub fn walk<'t, T: Keyed>(&self, table: &'t Table<T>, mut visit: impl FnMut(&'t T)) -> u64 {
        let (mut cursor, mut seen) = (self.cursor, 0);
        loop {
            cursor = table.scan_some(cursor, self.count.saturating_sub(seen).max(1), &mut |entry| {
                seen += 1;
                visit(entry);
            });
            if cursor == 0 || seen >= self.count && table.len() > self.count {
                work::count(work::PER_ENTRY * seen);
                return cursor;
            }
        }
    }
}
