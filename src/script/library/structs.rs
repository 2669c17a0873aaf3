//! The `struct` library, with the sizes and the byte order of x86-64.

use super::base::MAX_RESULTS;
use super::prelude::*;
use crate::resp::until_nul;
use crate::script::number;
use crate::script::runtime::to_number;

const MAX_INTEGER_SIZE: u64 = 32;

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>) {
    runtime.register(ctx, library, &[("pack", pack), ("size", size), ("unpack", unpack)]);
}

struct Format<'gc> {
    rest: &'gc [u8],
    is_big_endian: bool,
    alignment: u64,
}

struct Field {
    letter: u8,
    /// 0 where the data decides.
    size: u64,
    /// The bytes that align it.
    padding: u64,
}

impl<'gc> Format<'gc> {
    fn of(call: &mut Call<'gc, '_>) -> Result<Self, Fault<'gc>> {
        let rest = until_nul(call.string(0)?.as_bytes());
        call.charge(rest.len())?;
        Ok(Self { rest, is_big_endian: false, alignment: 1 })
    }

    fn count(&mut self, call: &Call<'gc, '_>, default: u64) -> Result<u64, Fault<'gc>> {
        let digits;
        (digits, self.rest) =
            self.rest.split_at(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let count = digits
            .iter()
            .try_fold(0i32, |count, digit| count.checked_mul(10)?.checked_add((digit - b'0').into()));
        count
            .map(|count| if digits.is_empty() { default } else { count as u64 })
            .ok_or_else(|| call.error("integral size overflow"))
    }

    /// The next letter, for data that has come as far as `offset`. Those that set a mode take effect here.
    fn next(&mut self, call: &Call<'gc, '_>, offset: u64) -> Result<Option<Field>, Fault<'gc>> {
        let Some(&letter) = self.rest.split_off_first() else { return Ok(None) };
        let size = match letter {
            b'b' | b'B' | b'x' => 1,
            b'h' | b'H' => 2,
            b'f' => 4,
            b'l' | b'L' | b'T' | b'd' => 8,
            b'c' => self.count(call, 1)?,
            b'i' | b'I' => self.count(call, 4)?,
            _ => 0,
        };
        match letter {
            b'i' | b'I' if size > MAX_INTEGER_SIZE => {
                return Err(
                    call.error(&format!("integral size {size} is larger than limit of {MAX_INTEGER_SIZE}"))
                );
            }
            b'<' | b'>' => self.is_big_endian = letter == b'>',
            b'!' => self.alignment = self.count(call, 8)?,
            _ => {}
        }
        if !self.alignment.is_power_of_two() {
            return Err(call.error(&format!("alignment {} is not a power of 2", self.alignment)));
        }
        let mask = if letter == b'c' { 0 } else { size.min(self.alignment).saturating_sub(1) };
        Ok(Some(Field { letter, size, padding: (mask + 1 - (offset & mask)) & mask }))
    }
}

fn invalid<'gc>(call: &Call<'gc, '_>, letter: u8) -> Fault<'gc> {
    call.bad_argument(0, &format!("invalid format option '{}'", char::from(letter)))
}

/// The two's complement that C's casts give on x86-64.
fn integer_bits(value: f64) -> u64 {
    let half = 2f64.powi(63);
    if value >= half {
        number::truncate(value - half) as u64 ^ 1 << 63
    } else {
        number::truncate(value) as u64
    }
}

fn pack<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (mut format, mut out, mut index) = (Format::of(call)?, Vec::new(), 0);
    // A missing argument is reported as nil.
    call.stack.push_back(Value::Nil);
    while let Some(Field { letter, size, padding }) = format.next(call, out.len() as u64)? {
        out.resize(out.len() + padding as usize, 0);
        index += usize::from(letter.is_ascii_alphabetic() && letter != b'x');
        let bits = match letter {
            b' ' | b'<' | b'>' | b'!' => continue,
            b'x' => 0,
            b'b' | b'B' | b'h' | b'H' | b'l' | b'L' | b'T' | b'i' | b'I' => integer_bits(call.number(index)?),
            b'f' => (call.number(index)? as f32).to_bits().into(),
            b'd' => call.number(index)?.to_bits(),
            b'c' | b's' => {
                let text = call.string(index)?.as_bytes();
                let too_short = || call.bad_argument(index + 1, "string too short");
                let text = if size == 0 { text } else { text.get(..size as usize).ok_or_else(too_short)? };
                call.check_memory((out.len() + text.len()) as u64)?;
                out.extend(text.iter().chain((letter == b's').then_some(&0)));
                continue;
            }
            _ => return Err(invalid(call, letter)),
        };
        let start = out.len();
        out.extend(bits.to_le_bytes().into_iter().chain(std::iter::repeat(0)).take(size as usize));
        if format.is_big_endian {
            out[start..].reverse();
        }
    }
    call.give_string(&out)
}

fn read_number(letter: u8, bytes: &[u8], is_big_endian: bool) -> f64 {
    let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
    let bits = if is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) };
    // The width is taken modulo 64, as the processor takes a shift.
    let sign = u64::MAX.wrapping_shl((bytes.len() as u32 * 8).wrapping_sub(1));
    match letter {
        b'f' => f32::from_bits(bits as u32).into(),
        b'd' => f64::from_bits(bits),
        b'A'..=b'Z' => bits as f64,
        _ => (if bits & sign == 0 { bits } else { bits | sign }) as i64 as f64,
    }
}

fn unpack<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (mut format, data) = (Format::of(call)?, call.string(1)?.as_bytes());
    let start = call.integer_or(2, 1)? as u64;
    let mut offset =
        start.checked_sub(1).ok_or_else(|| call.bad_argument(2, "offset must be 1 or greater"))?;
    let slice = |call: &Call<'gc, '_>, offset: u64, size: u64| {
        let end = offset.checked_add(size).filter(|end| *end <= data.len() as u64);
        end.map(|end| &data[offset as usize..end as usize])
            .ok_or_else(|| call.bad_argument(1, "data string too short"))
    };
    if !format.rest.is_empty() {
        slice(call, offset, 0)?;
    }
    let mut results = Vec::new();
    while let Some(Field { letter, mut size, padding }) = format.next(call, offset)? {
        offset = offset.saturating_add(padding);
        let bytes = slice(call, offset, size)?;
        if (results.len() + call.stack.len() + 2) as i64 > MAX_RESULTS {
            return Err(call.error("stack overflow (too many results)"));
        }
        match letter {
            b' ' | b'<' | b'>' | b'!' | b'x' => {}
            b'b' | b'B' | b'h' | b'H' | b'l' | b'L' | b'T' | b'i' | b'I' | b'f' | b'd' => {
                results.push(Value::Number(read_number(letter, bytes, format.is_big_endian)))
            }
            b'c' => {
                if size == 0 {
                    let previous = results.pop().and_then(to_number);
                    size = integer_bits(
                        previous.ok_or_else(|| call.error("format 'c0' needs a previous size"))?,
                    );
                }
                results.push(call.new_string(slice(call, offset, size)?)?);
            }
            b's' => {
                let rest = &data[offset as usize..];
                let len = rest
                    .iter()
                    .position(|byte| *byte == 0)
                    .ok_or_else(|| call.error("unfinished string in data"))?;
                results.push(call.new_string(&rest[..len])?);
                size = len as u64 + 1;
            }
            _ => return Err(invalid(call, letter)),
        }
        offset += size;
    }
    results.push(Value::Number(offset.wrapping_add(1) as i64 as f64));
    call.give_all(&results)
}

fn size<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (mut format, mut total) = (Format::of(call)?, 0);
    while let Some(Field { letter, size, padding }) = format.next(call, total)? {
        total += match (letter, size) {
            (b's', _) => return Err(call.bad_argument(0, "option 's' has no fixed size")),
            (b'c', 0) => return Err(call.bad_argument(0, "option 'c0' has no fixed size")),
            _ if letter.is_ascii_alphanumeric() || b" <>!".contains(&letter) => padding + size,
            _ => return Err(invalid(call, letter)),
        };
    }
    call.give(total as f64)
}
