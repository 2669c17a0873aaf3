//! A compressed run of samples.
//!
//! A timestamp is stored as the change in its distance from the one before, as in Facebook's Gorilla, so a regular one
//! takes a bit. Most measured values are short decimals, whose doubles share few bits. So a value is stored as the
//! difference between two integers with an implied decimal point, where that gives it back exactly, and otherwise as its
//! XOR with the value before. Each of those numbers has an exponential Golomb code that follows their recent widths.

use serde::{Deserialize, Serialize};

/// A late sample has its chunk decoded and encoded again, and this keeps that to some microseconds.
pub const MAX_SAMPLES: usize = 512;

const POWERS: [f64; 10] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
const SCALE_BITS: u32 = 4;
/// Digits below 2^52 with their sign.
const DIGITS_BITS: u32 = 53;
const SHIFT_BITS: u32 = 6;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    pub time: i64,
    pub value: f64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Chunk {
    pub first: i64,
    pub last: i64,
    pub len: usize,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl Chunk {
    pub fn of(samples: &[Sample]) -> Self {
        let mut encoder = Encoder::default();
        samples.iter().for_each(|sample| encoder.push(*sample));
        encoder.finish()
    }

    pub fn iter(&self) -> Decoder<'_> {
        crate::work::count(self.len);
        Decoder { bytes: &self.bytes, position: 0, left: self.len, state: State::starting_at(self.first) }
    }

    /// For one that has been loaded.
    pub fn is_valid(&self) -> bool {
        let mut newest = -1;
        (1..=MAX_SAMPLES).contains(&self.len)
            && self.iter().next().is_some_and(|sample| sample.time == self.first)
            && self.iter().all(|sample| std::mem::replace(&mut newest, sample.time) < sample.time)
            && newest == self.last
    }
}

/// Sixteen times the running mean of the widths of some numbers.
#[derive(Clone, Copy, Default)]
struct Width(u32);

impl Width {
    fn expected(self) -> u32 {
        self.0 / 16
    }

    fn learn(&mut self, number: u64) {
        self.0 = self.0 * 3 / 4 + 4 * width_of(number);
    }
}

fn width_of(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
}

fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

fn decimal(digits: i64, scale: usize) -> f64 {
    digits as f64 / POWERS[scale]
}

fn digits_of(value: f64, scale: usize) -> Option<i64> {
    let digits = (value * POWERS[scale]).round_ties_even() as i64;
    let fits = digits.unsigned_abs() < 1 << (DIGITS_BITS - 1);
    (fits && decimal(digits, scale).to_bits() == value.to_bits()).then_some(digits)
}

/// What both sides know from the samples so far.
#[derive(Clone, Default)]
struct State {
    sample: Sample,
    interval: i64,
    /// The last value that was a decimal is `digits` / 10^`scale`.
    digits: i64,
    scale: usize,
    intervals: Width,
    differences: Width,
    xors: Width,
}

impl State {
    fn starting_at(time: i64) -> Self {
        Self { sample: Sample { time, value: 0.0 }, ..Self::default() }
    }
}

/// Bits, from the lowest of each byte.
struct Writer<'a> {
    bytes: &'a mut Vec<u8>,
    /// How many of the last byte's are unused.
    spare: &'a mut u32,
}

impl Writer<'_> {
    /// `bits` has none set from `count` on.
    fn bits(&mut self, mut bits: u64, count: u32) {
        if let Some(last) = self.bytes.last_mut().filter(|_| *self.spare > 0) {
            *last |= (bits << (8 - *self.spare)) as u8;
            bits >>= *self.spare;
        }
        while *self.spare < count {
            self.bytes.push(bits as u8);
            bits >>= 8;
            *self.spare += 8;
        }
        *self.spare -= count;
    }

    /// A zero for each bit that it is wider than expected, a one, and the bits that this leaves unknown.
    fn number(&mut self, number: u64, width: &mut Width) {
        let (expected, actual) = (width.expected(), width_of(number));
        self.bits(0, actual.saturating_sub(expected));
        self.bits(1, 1);
        if actual > expected {
            self.bits(number ^ 1 << (actual - 1), actual - 1);
        } else {
            self.bits(number, expected);
        }
        width.learn(number);
    }
}

#[derive(Clone, Default)]
pub struct Encoder {
    pub chunk: Chunk,
    spare: u32,
    state: State,
}

impl Encoder {
    /// The sample must be later than the others.
    pub fn push(&mut self, sample: Sample) {
        if self.chunk.len == 0 {
            self.chunk.first = sample.time;
            self.state = State::starting_at(sample.time);
        }
        let state = &mut self.state;
        let mut out = Writer { bytes: &mut self.chunk.bytes, spare: &mut self.spare };
        let interval = sample.time - state.sample.time;
        out.number(zigzag(interval - state.interval), &mut state.intervals);

        let rescaled = || (0..POWERS.len()).find_map(|scale| Some((digits_of(sample.value, scale)?, scale)));
        if let Some(digits) = digits_of(sample.value, state.scale) {
            out.bits(0b0, 1);
            out.number(zigzag(digits - state.digits), &mut state.differences);
            state.digits = digits;
        } else if let Some((digits, scale)) = rescaled() {
            out.bits(0b01, 2);
            out.bits(scale as u64, SCALE_BITS);
            out.bits(zigzag(digits), DIGITS_BITS);
            (state.digits, state.scale) = (digits, scale);
        } else {
            let xor = sample.value.to_bits() ^ state.sample.value.to_bits();
            let shift = xor.trailing_zeros() % u64::BITS;
            out.bits(0b11, 2);
            out.bits(shift.into(), SHIFT_BITS);
            out.number(xor >> shift, &mut state.xors);
        }
        state.sample = sample;
        state.interval = interval;
        self.chunk.last = sample.time;
        self.chunk.len += 1;
    }

    /// Copies the bytes, since shrinking them in place would leave a hole beside each chunk.
    pub fn finish(self) -> Chunk {
        self.chunk.clone()
    }
}

/// Any bytes decode to some samples. Past their end it reads zeros.
pub struct Decoder<'a> {
    bytes: &'a [u8],
    position: usize,
    left: usize,
    state: State,
}

impl Decoder<'_> {
    /// How many bits of [`Decoder::peek`] are sure to be the stream's.
    const WINDOW: u32 = 56;

    #[inline]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)),
        };
        word >> (self.position % 8)
    }

    #[inline]
    fn short_bits(&mut self, count: u32) -> u64 {
        let bits = self.peek() & ((1 << count) - 1);
        self.position += count as usize;
        bits
    }

    #[inline]
    fn bits(&mut self, count: u32) -> u64 {
        if count <= Self::WINDOW {
            return self.short_bits(count);
        }
        let low = self.short_bits(32);
        low | self.short_bits(count - 32) << 32
    }

    #[inline]
    fn number(&mut self, width: Width) -> (u64, Width) {
        let mut zeros = self.peek().trailing_zeros().min(Self::WINDOW);
        self.position += zeros as usize;
        if zeros == Self::WINDOW {
            let more = self.peek().trailing_zeros();
            self.position += more as usize;
            zeros += more;
        }
        self.position += 1;
        let number = if zeros == 0 {
            self.bits(width.expected())
        } else {
            let top = (width.expected() + zeros).min(u64::BITS) - 1;
            1 << top | self.bits(top)
        };
        let mut learnt = width;
        learnt.learn(number);
        (number, learnt)
    }

    fn value(&mut self) -> f64 {
        if self.bits(1) == 0 {
            let difference;
            (difference, self.state.differences) = self.number(self.state.differences);
            self.state.digits = self.state.digits.wrapping_add(unzigzag(difference));
        } else if self.bits(1) == 0 {
            self.state.scale = (self.bits(SCALE_BITS) as usize).min(POWERS.len() - 1);
            self.state.digits = unzigzag(self.bits(DIGITS_BITS));
        } else {
            let shift = self.bits(SHIFT_BITS);
            let xor;
            (xor, self.state.xors) = self.number(self.state.xors);
            return f64::from_bits(self.state.sample.value.to_bits() ^ xor << shift);
        }
        decimal(self.state.digits, self.state.scale)
    }
}

impl Iterator for Decoder<'_> {
    type Item = Sample;

    fn next(&mut self) -> Option<Sample> {
        self.left = self.left.checked_sub(1)?;
        let change;
        (change, self.state.intervals) = self.number(self.state.intervals);
        self.state.interval = self.state.interval.wrapping_add(unzigzag(change));
        let time = self.state.sample.time.wrapping_add(self.state.interval);
        self.state.sample = Sample { time, value: self.value() };
        Some(self.state.sample)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}
