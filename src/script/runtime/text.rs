//! A string that is being built, and that counts as the script's memory meanwhile.

use gc_arena::Collect;
use gc_arena::metrics::Metrics;
use piccolo::Value;

use super::{Call, Fault};
use crate::script::number;

const FIRST_CAPACITY: usize = 128;

#[derive(Default, Collect)]
#[collect(require_static)]
pub struct Text {
    bytes: Vec<u8>,
    /// Where a large one is counted, and as how many bytes.
    counted: Option<(Metrics, usize)>,
}

impl Text {
    /// The bytes, to which as many as `more` may be added.
    #[inline(always)]
    pub fn room<'gc>(&mut self, call: &mut Call<'gc, '_>, more: usize) -> Result<&mut Vec<u8>, Fault<'gc>> {
        if more > self.bytes.capacity() - self.bytes.len() {
            self.grow(call, more)?;
        }
        Ok(&mut self.bytes)
    }

    #[cold]
    fn grow<'gc>(&mut self, call: &mut Call<'gc, '_>, more: usize) -> Result<(), Fault<'gc>> {
        let len = self.bytes.len();
        call.check_memory(len as u64 + more as u64)?;
        let limit = call.runtime.run.limits.get().memory;
        let capacity = (2 * self.bytes.capacity()).max(FIRST_CAPACITY).min(limit).max(len + more);
        if capacity > 8 * FIRST_CAPACITY {
            call.charge_bytes(capacity - self.bytes.capacity())?;
            let (metrics, counted) = self.counted.get_or_insert_with(|| (call.ctx.metrics().clone(), 0));
            metrics.mark_external_allocation(capacity - std::mem::replace(counted, capacity));
        }
        self.bytes.reserve_exact(capacity - len);
        Ok(())
    }

    #[inline]
    pub fn push<'gc>(&mut self, call: &mut Call<'gc, '_>, bytes: &[u8]) -> Result<(), Fault<'gc>> {
        self.room(call, bytes.len()).map(|all| crate::bytes::append(all, bytes))
    }

    #[inline]
    pub fn push_byte<'gc>(&mut self, call: &mut Call<'gc, '_>, byte: u8) -> Result<(), Fault<'gc>> {
        self.room(call, 1).map(|all| all.push(byte))
    }

    /// Returns `false` for a value that is neither a string nor a number.
    #[inline]
    pub fn push_value<'gc>(
        &mut self,
        call: &mut Call<'gc, '_>,
        value: Value<'gc>,
    ) -> Result<bool, Fault<'gc>> {
        match value {
            Value::String(text) => self.push(call, &text)?,
            Value::Number(value) => number::write(self.room(call, number::MAX_LEN)?, value),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl std::ops::Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Text {
    fn drop(&mut self) {
        if let Some((metrics, bytes)) = &self.counted {
            metrics.mark_external_deallocation(*bytes);
        }
    }
}
