//! Registers as runs of one value.
//!
//! ```text
//! 00llllll            1 to 64 zeros
//! 01llllll llllllll   1 to 16,384 zeros
//! 1vvvvvll            1 to 4 registers of a value from 1 to 32
//! ```
//!
//! The same registers can be written in many ways. Runs split and join by Redis's rules, so that GET
//! gives the same bytes.

use super::{Corrupt, HEADER};

const MAX_VALUE: u8 = 32;
const MAX_VALUE_RUN: usize = 4;
const MAX_SHORT_ZEROS: usize = 64;
/// How many runs around a change are looked at for joining.
const JOIN_STEPS: usize = 5;

#[derive(Clone, Copy)]
pub struct Run {
    pub value: u8,
    pub len: usize,
}

impl Run {
    /// The run at `position`, and its size in bytes.
    #[inline]
    fn read(bytes: &[u8], position: usize) -> Option<(Self, usize)> {
        let tag = *bytes.get(position)?;
        let (value, extra, size) = match tag {
            0x00..0x40 => (0, tag.into(), 1),
            0x40..0x80 => {
                (0, usize::from(tag & 0x3F) << 8 | usize::from(*bytes.get(position + 1).unwrap_or(&0)), 2)
            }
            _ => ((tag >> 2 & 0x1F) + 1, usize::from(tag & 3), 1),
        };
        Some((Self { value, len: extra + 1 }, size))
    }

    fn value_tag(self) -> u8 {
        0x80 | (self.value - 1) << 2 | (self.len - 1) as u8
    }

    pub(super) fn write(self, out: &mut Vec<u8>) {
        match (self.value, self.len) {
            (_, 0) => {}
            (0, ..=MAX_SHORT_ZEROS) => out.push(self.len as u8 - 1),
            (0, _) => out.extend((0x4000 | (self.len as u16 - 1)).to_be_bytes()),
            _ => out.push(self.value_tag()),
        }
    }
}

/// Each run, after its size in bytes.
pub fn runs(bytes: &[u8]) -> impl Iterator<Item = (usize, Run)> {
    let mut position = HEADER;
    std::iter::from_fn(move || {
        let (run, size) = Run::read(bytes, position)?;
        position += size;
        Some((size, run))
    })
}

/// Returns whether the register was less than `value`, or `None` if that calls for the dense encoding.
pub(super) fn raise(
    bytes: &mut Vec<u8>,
    index: usize,
    value: u8,
    limit: usize,
) -> Result<Option<bool>, Corrupt> {
    if value > MAX_VALUE {
        return Ok(None);
    }
    let (mut previous, mut position, mut before) = (HEADER, HEADER, index);
    let (run, size) = loop {
        let (run, size) = Run::read(bytes, position).ok_or(Corrupt)?;
        if before < run.len {
            break (run, size);
        }
        (previous, position, before) = (position, position + size, before - run.len);
    };
    if run.value >= value {
        return Ok(Some(false));
    }
    let mut pieces = Vec::with_capacity(5);
    for piece in [Run { len: before, ..run }, Run { value, len: 1 }, Run { len: run.len - before - 1, ..run }]
    {
        piece.write(&mut pieces);
    }
    if pieces.len() > size && bytes.len() + pieces.len() - size > limit {
        return Ok(None);
    }
    let end = bytes.len().min(position + size);
    bytes.splice(position..end, pieces);
    join_from(bytes, previous);
    super::mark_stale(bytes);
    Ok(Some(true))
}

fn join_from(bytes: &mut Vec<u8>, mut position: usize) {
    for _ in 0..JOIN_STEPS {
        let Some((run, size)) = Run::read(bytes, position) else { return };
        match Run::read(bytes, position + size) {
            Some((next, _))
                if run.value > 0 && next.value == run.value && run.len + next.len <= MAX_VALUE_RUN =>
            {
                bytes.remove(position);
                bytes[position] = Run { len: run.len + next.len, ..run }.value_tag();
            }
            _ => position += size,
        }
    }
}
