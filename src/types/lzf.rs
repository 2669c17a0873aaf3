//! LZF, with which Redis compresses long strings in snapshots and the inner nodes of lists.

/// Three bytes of input give at most 264 of output.
const MAX_RATIO: usize = 88;
const MAX_LITERALS: usize = 32;
const MIN_MATCH: usize = 3;
const MAX_MATCH: usize = 264;
pub const MAX_DISTANCE: usize = 1 << 13;
const TABLE_BITS: u32 = 12;
/// Compression that saves less is not worth undoing.
const MIN_SAVING: usize = 8;

pub enum LzfError {
    Damaged,
    OutOfMemory,
}

/// `None` if the input does not shrink.
pub fn compress(input: &[u8]) -> Option<Vec<u8>> {
    let write_literals = |out: &mut Vec<u8>, literals: &[u8]| {
        for run in literals.chunks(MAX_LITERALS) {
            out.push(run.len() as u8 - 1);
            out.extend_from_slice(run);
        }
    };
    // Where three bytes with each hash were last seen.
    let mut seen = [0u32; 1 << TABLE_BITS];
    let (mut out, mut written, mut at) = (Vec::new(), 0, 0);
    while let Some(&[a, b, c]) = input[at..].first_chunk() {
        let slot = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9E37_79B1) >> (32 - TABLE_BITS);
        let earlier = std::mem::replace(&mut seen[slot as usize], at as u32) as usize;
        let reach = if (1..=MAX_DISTANCE).contains(&(at - earlier)) { MAX_MATCH } else { 0 };
        let len = input[earlier..].iter().zip(&input[at..]).take(reach).take_while(|(a, b)| a == b).count();
        if len < MIN_MATCH {
            at += 1;
            continue;
        }
        write_literals(&mut out, &input[written..at]);
        let (run, distance) = (len - 2, at - earlier - 1);
        out.push((run.min(7) << 5 | distance >> 8) as u8);
        out.extend(run.checked_sub(7).map(|extra| extra as u8));
        out.push(distance as u8);
        at += len;
        written = at;
    }
    write_literals(&mut out, &input[written..]);
    (out.len() + MIN_SAVING <= input.len()).then_some(out)
}

/// Fails if no input of that length gives `len` bytes.
pub fn check_ratio(input_len: usize, len: usize) -> Result<(), LzfError> {
    if len > input_len.saturating_mul(MAX_RATIO) { Err(LzfError::Damaged) } else { Ok(()) }
}

pub fn decompress(input: &[u8], len: usize) -> Result<Vec<u8>, LzfError> {
    check_ratio(input.len(), len)?;
    let mut out = Vec::new();
    out.try_reserve_exact(len).map_err(|_| LzfError::OutOfMemory)?;
    expand_part(input, true, len, &mut out)?;
    Ok(out)
}

/// Goes on with an output of `len` bytes as far as the input goes, and returns how much of that it used.
///
/// A control byte below 32 starts a literal run. Any other holds three bits of a length and the
/// top five of a distance back into the output.
pub fn expand_part(input: &[u8], is_last: bool, len: usize, out: &mut Vec<u8>) -> Result<usize, LzfError> {
    let mut rest = input;
    loop {
        let (control, run, low, after) = match *rest {
            [control @ 0..32, ref after @ ..] => {
                let Some((literals, after)) = after.split_at_checked(usize::from(control) + 1) else { break };
                if literals.len() > len - out.len() {
                    return Err(LzfError::Damaged);
                }
                out.extend_from_slice(literals);
                rest = after;
                continue;
            }
            [control @ 224..=255, extra, low, ref after @ ..] => {
                (control, 9 + usize::from(extra), low, after)
            }
            [control @ 32..224, low, ref after @ ..] => (control, 2 + usize::from(control >> 5), low, after),
            _ => break,
        };
        let distance = (usize::from(control & 31) << 8 | usize::from(low)) + 1;
        let end = out.len() + run;
        let start = out.len().checked_sub(distance).filter(|_| end <= len).ok_or(LzfError::Damaged)?;
        // A run may repeat what it has just written, so each copy takes only what is there.
        while out.len() < end {
            out.extend_from_within(start..out.len().min(start + end - out.len()));
        }
        rest = after;
    }
    if is_last && (!rest.is_empty() || out.len() != len) {
        return Err(LzfError::Damaged);
    }
    Ok(input.len() - rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_compressed_comes_back() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let mut input: Vec<u8> = (0..random.usize(1..12_000)).map(|_| random.u8(..)).collect();
            assert!(compress(&input).is_none());
            for _ in 0..100 {
                let start = input.len() - random.usize(1..=input.len().min(MAX_DISTANCE + 50));
                (start..start + random.usize(..600)).for_each(|index| input.push(input[index]));
            }
            let compressed = compress(&input).unwrap();
            assert!(decompress(&compressed, input.len()).is_ok_and(|output| output == input));
        }
    }
}
