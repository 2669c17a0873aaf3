//! Undoes the LZF compression that Redis applies to long strings.

use super::RdbError;

/// Three bytes of input give at most 264 of output.
const MAX_RATIO: usize = 88;
const DAMAGED: RdbError = RdbError::Damaged("a compressed string that does not decompress");

pub fn decompress(input: &[u8], len: usize) -> Result<Vec<u8>, RdbError> {
    if len > input.len().saturating_mul(MAX_RATIO) {
        return Err(DAMAGED);
    }
    let mut out = Vec::new();
    out.try_reserve_exact(len).map_err(|_| RdbError::OutOfMemory)?;
    expand(input, len, &mut out).ok_or(DAMAGED)?;
    Ok(out)
}

/// A control byte below 32 starts a literal run. Any other holds three bits of a length and the
/// top five of a distance back into the output.
fn expand(mut input: &[u8], len: usize, out: &mut Vec<u8>) -> Option<()> {
    while let Some(control) = input.split_off_first().map(|byte| usize::from(*byte)) {
        let room = len - out.len();
        if control < 32 {
            out.extend_from_slice(input.split_off(..=control).filter(|run| run.len() <= room)?);
            continue;
        }
        let extra = if control >> 5 == 7 { *input.split_off_first()? } else { 0 };
        let run = Some((control >> 5) + usize::from(extra) + 2).filter(|run| *run <= room)?;
        let distance = ((control & 31) << 8 | usize::from(*input.split_off_first()?)) + 1;
        let start = out.len().checked_sub(distance)?;
        // Byte by byte, because a run may repeat what it has just written.
        (start..start + run).for_each(|index| out.push(out[index]));
    }
    (out.len() == len).then_some(())
}
