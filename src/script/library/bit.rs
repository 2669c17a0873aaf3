//! The `bit` library: operations on 32 bits, with signed results.

use super::prelude::*;

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>) {
    runtime.register(
        ctx,
        library,
        &[
            ("arshift", |call| shift(call, |value, by| (value as i32).wrapping_shr(by) as u32)),
            ("band", |call| fold(call, |left, right| left & right)),
            ("bnot", |call| give_bits(call, !bits(call, 0)?)),
            ("bor", |call| fold(call, |left, right| left | right)),
            ("bswap", |call| give_bits(call, bits(call, 0)?.swap_bytes())),
            ("bxor", |call| fold(call, |left, right| left ^ right)),
            ("lshift", |call| shift(call, u32::wrapping_shl)),
            ("rol", |call| shift(call, u32::rotate_left)),
            ("ror", |call| shift(call, u32::rotate_right)),
            ("rshift", |call| shift(call, u32::wrapping_shr)),
            ("tobit", |call| give_bits(call, bits(call, 0)?)),
            ("tohex", to_hex),
        ],
    );
}

/// Adding 2^52 + 2^51 rounds a number, and leaves it in the low bits of the sum.
#[inline]
fn bits<'gc>(call: &Call<'gc, '_>, index: usize) -> Result<u32, Fault<'gc>> {
    call.number(index).map(|value| (value + (3u64 << 51) as f64).to_bits() as u32)
}

#[inline]
fn give_bits<'gc>(call: &mut Call<'gc, '_>, result: u32) -> Step<'gc> {
    call.give(f64::from(result as i32))
}

fn shift<'gc>(call: &mut Call<'gc, '_>, apply: fn(u32, u32) -> u32) -> Step<'gc> {
    give_bits(call, apply(bits(call, 0)?, bits(call, 1)?))
}

fn fold<'gc>(call: &mut Call<'gc, '_>, apply: fn(u32, u32) -> u32) -> Step<'gc> {
    let result =
        (1..call.stack.len()).try_fold(bits(call, 0)?, |all, index| Ok(apply(all, bits(call, index)?)))?;
    give_bits(call, result)
}

/// A negative number of digits asks for capitals.
fn to_hex<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let mut text = format!("{:08x}", bits(call, 0)?);
    let digits = if call.stack.len() > 1 { bits(call, 1)? as i32 } else { 8 };
    if digits < 0 {
        text.make_ascii_uppercase();
    }
    call.give_string(&text.as_bytes()[8 - digits.unsigned_abs().min(8) as usize..])
}
