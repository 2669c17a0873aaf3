//! Reads a long string straight into its own buffer, so that it is never in memory twice.

use super::error::{RdbError, Stop};
use super::primitives::Input;
use crate::types::lzf;

/// A shorter string is read in one step.
const MIN_LEN: usize = 64 * 1024;

pub struct LongString {
    bytes: Vec<u8>,
    len: usize,
    /// How many bytes of the input are still to come.
    stored_left: usize,
    is_compressed: bool,
}

impl LongString {
    /// Reads the start of the next string if that is long, and otherwise nothing. It may have `room` bytes.
    #[inline]
    pub fn start(input: &mut Input, room: usize) -> Result<Option<Self>, Stop> {
        let mut rest = Input(input.0);
        let Some((len, compressed_len)) = rest.string_lengths()?.filter(|(len, _)| *len >= MIN_LEN) else {
            return Ok(None);
        };
        if let Some(compressed_len) = compressed_len {
            lzf::check_ratio(compressed_len, len).map_err(RdbError::from)?;
        }
        let mut bytes = Vec::new();
        if len > room || bytes.try_reserve_exact(len).is_err() {
            return Err(RdbError::OutOfMemory.into());
        }
        *input = rest;
        let stored_left = compressed_len.unwrap_or(len);
        Ok(Some(Self { bytes, len, stored_left, is_compressed: compressed_len.is_some() }))
    }

    /// Takes what has arrived, and returns the string once it is whole.
    pub fn read_part(&mut self, input: &mut Input) -> Result<Option<Vec<u8>>, Stop> {
        let arrived = &input.0[..input.0.len().min(self.stored_left)];
        let used = if self.is_compressed {
            lzf::expand_part(arrived, arrived.len() == self.stored_left, self.len, &mut self.bytes)
                .map_err(RdbError::from)?
        } else {
            self.bytes.extend_from_slice(arrived);
            arrived.len()
        };
        if used == 0 {
            return Err(Stop::Incomplete);
        }
        input.take(used)?;
        self.stored_left -= used;
        Ok((self.stored_left == 0).then(|| std::mem::take(&mut self.bytes)))
    }
}
