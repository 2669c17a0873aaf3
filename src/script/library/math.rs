//! The `math` library, with Redis's generator of random numbers.

use std::f64::consts::PI;

use super::prelude::*;

const RADIANS_PER_DEGREE: f64 = PI / 180.0;

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>) {
    runtime.register(
        ctx,
        library,
        &[
            ("abs", |call| unary(call, f64::abs)),
            ("acos", |call| unary(call, |it| unsigned_nan(it.acos()))),
            ("asin", |call| unary(call, |it| unsigned_nan(it.asin()))),
            ("atan", |call| unary(call, f64::atan)),
            ("atan2", |call| binary(call, f64::atan2)),
            ("ceil", |call| unary(call, f64::ceil)),
            ("cos", |call| unary(call, f64::cos)),
            ("cosh", |call| unary(call, f64::cosh)),
            ("deg", |call| unary(call, |it| it / RADIANS_PER_DEGREE)),
            ("exp", |call| unary(call, f64::exp)),
            ("floor", |call| unary(call, f64::floor)),
            ("fmod", |call| binary(call, |left, right| left % right)),
            ("frexp", split_exponent),
            ("ldexp", |call| call.give(scale(call.number(0)?, call.int(1)?))),
            ("log", |call| unary(call, |it| unsigned_nan(it.ln()))),
            ("log10", |call| unary(call, |it| unsigned_nan(it.log10()))),
            ("max", |call| extreme(call, |next, best| next > best)),
            ("min", |call| extreme(call, |next, best| next < best)),
            ("modf", split_fraction),
            ("pow", |call| binary(call, f64::powf)),
            ("rad", |call| unary(call, |it| it * RADIANS_PER_DEGREE)),
            ("random", random),
            ("randomseed", seed),
            ("sin", |call| unary(call, f64::sin)),
            ("sinh", |call| unary(call, f64::sinh)),
            ("sqrt", |call| unary(call, f64::sqrt)),
            ("tan", |call| unary(call, f64::tan)),
            ("tanh", |call| unary(call, f64::tanh)),
        ],
    );
    for (name, value) in
        [("huge", f64::INFINITY.into()), ("pi", PI.into()), ("mod", library.get(ctx, "fmod"))]
    {
        runtime.tables.set_field(ctx, library, name, value);
    }
}

#[inline]
fn unary<'gc>(call: &mut Call<'gc, '_>, apply: fn(f64) -> f64) -> Step<'gc> {
    call.give(apply(call.number(0)?))
}

fn binary<'gc>(call: &mut Call<'gc, '_>, apply: fn(f64, f64) -> f64) -> Step<'gc> {
    call.give(apply(call.number(0)?, call.number(1)?))
}

/// The sign of a NaN shows in its text, and these functions of C give it none.
fn unsigned_nan(value: f64) -> f64 {
    if value.is_nan() { value.abs() } else { value }
}

fn extreme<'gc>(call: &mut Call<'gc, '_>, beats: fn(f64, f64) -> bool) -> Step<'gc> {
    let mut best = call.number(0)?;
    for index in 1..call.stack.len() {
        best = Some(call.number(index)?).filter(|next| beats(*next, best)).unwrap_or(best);
    }
    call.give(best)
}

fn split_fraction<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let value = call.number(0)?;
    let fraction = if value.is_infinite() { 0.0 } else { value.fract() };
    call.give_all(&[value.trunc().into(), fraction.copysign(value).into()])
}

/// For an exponent of a normal number.
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// C's `frexp`.
fn mantissa_and_exponent(value: f64) -> (f64, i32) {
    const EXPONENT_BITS: u64 = 0x7FF << 52;
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let shift = if value.is_normal() { 0 } else { 64 };
    let bits = (value * power_of_two(shift)).to_bits();
    let exponent = ((bits & EXPONENT_BITS) >> 52) as i32 - 1022 - shift;
    (f64::from_bits(bits & !EXPONENT_BITS | 0.5f64.to_bits()), exponent)
}

fn split_exponent<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (mantissa, exponent) = mantissa_and_exponent(call.number(0)?);
    call.give_all(&[mantissa.into(), f64::from(exponent).into()])
}

/// C's `ldexp`. Only the last multiplication can round.
fn scale(value: f64, by: i32) -> f64 {
    let (mantissa, exponent) = mantissa_and_exponent(value);
    let exponent = exponent.saturating_add(by).clamp(-1100, 1100);
    mantissa * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
}

fn seed<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    call.runtime.run.random.seed(call.int(0)?);
    call.give_all(&[])
}

fn random<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let fraction = call.runtime.run.random.fraction();
    let (low, high) = match call.stack.len() {
        0 => return call.give(fraction),
        1 => (1, call.int(0)?),
        2 => (call.int(0)?, call.int(1)?),
        _ => return Err(call.error("wrong number of arguments")),
    };
    if low > high {
        return Err(call.bad_argument(call.stack.len() - 1, "interval is empty"));
    }
    call.give((fraction * f64::from(high.wrapping_sub(low).wrapping_add(1))).floor() + f64::from(low))
}
