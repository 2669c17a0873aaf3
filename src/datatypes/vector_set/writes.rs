//! VADD, VREM and VSETATTR. Each enters the effect stream as it was sent, and like Redis's sends no notification.

use super::codes::{MAX_DIMENSIONS, Quantization, floats, length_of};
use super::projection::Projection;
use super::set::{DEFAULT_M, M_RANGE, VectorSet};
use crate::datatypes::prelude::*;
use crate::text::element::parse_integer;
use crate::text::float::parse_double;

const DEFAULT_EF: usize = 200;
const MAX_EF: i64 = 1_000_000;
/// The most numbers in the matrix of REDUCE, which is made in one step.
const MAX_MATRIX: u64 = 1 << 24;
pub(super) const BAD_VECTOR: Error = Error::new("ERR invalid vector specification");

fn parse_dimensions(word: &[u8]) -> Option<usize> {
    parse_integer(word).filter(|it| (1..=MAX_DIMENSIONS as i64).contains(it)).map(|it| it as usize)
}

/// Reads `FP32 bytes` or `VALUES count number...`, and returns the words after it too.
pub(super) fn parse_vector<'a>(words: Args<'a>) -> Option<(Vec<f32>, Args<'a>)> {
    let [form, first, ref rest @ ..] = *words else { return None };
    if is(form, "fp32") && first.len() % 4 == 0 && (1..=MAX_DIMENSIONS).contains(&(first.len() / 4)) {
        return Some((floats(first).collect(), rest));
    }
    let (numbers, rest) = rest.split_at_checked(parse_dimensions(first).filter(|_| is(form, "values"))?)?;
    Some((numbers.iter().map(|word| Some(parse_double(word)? as f32)).collect::<Option<_>>()?, rest))
}

/// Redis takes such a vector, and makes NaN of it. The bits of a NaN differ between processors, and so would replicas.
pub(super) fn refuse_infinite(vector: &[f32]) -> Outcome {
    if length_of(vector).is_finite() { Ok(()) } else { Err(BAD_VECTOR) }
}

pub(super) fn parse_ef(word: &[u8]) -> Outcome<usize> {
    let ef = parse_integer(word).filter(|it| (1..=MAX_EF).contains(it));
    Ok(ef.ok_or("ERR invalid EF")? as usize)
}

pub(super) fn wrong_dimensions(given: usize, set: &VectorSet) -> Error {
    let message =
        format!("ERR Vector dimension mismatch - got {given} but set has {}", set.codes().dimensions);
    Error::join(&[message.as_bytes()])
}

pub(super) fn project(projection: &Projection, vector: &[f32]) -> Outcome<Vec<f32>> {
    let (given, inputs) = (vector.len(), projection.inputs);
    if given == inputs {
        return Ok(projection.apply(vector));
    }
    let message =
        format!("ERR Input dimension mismatch for projection - got {given} but projection expects {inputs}");
    Err(Error::join(&[message.as_bytes()]))
}

struct Addition<'a> {
    reduce: Option<usize>,
    vector: Vec<f32>,
    name: &'a [u8],
    quantization: Quantization,
    m: usize,
    ef: usize,
    attributes: Option<&'a [u8]>,
}

impl<'a> Addition<'a> {
    fn parse(words: Args<'a>) -> Outcome<Self> {
        let (reduce, words) = match *words {
            [option, count, ref rest @ ..] if is(option, "reduce") => {
                (Some(parse_dimensions(count).ok_or(BAD_VECTOR)?), rest)
            }
            _ => (None, words),
        };
        let (vector, words) =
            parse_vector(words).filter(|it| reduce <= Some(it.0.len())).ok_or(BAD_VECTOR)?;
        let [name, ref options @ ..] = *words else { return Err(Error::arity("VADD")) };
        let quantization = Quantization::Bytes;
        let mut addition =
            Self { reduce, vector, name, quantization, m: DEFAULT_M, ef: DEFAULT_EF, attributes: None };
        let mut options = Options(options);
        while let Some(option) = options.keyword() {
            let has_value = !options.0.is_empty();
            match &*option {
                // It asks Redis to look for neighbours on another thread.
                b"cas" => {}
                b"noquant" => addition.quantization = Quantization::None,
                b"q8" => addition.quantization = Quantization::Bytes,
                b"bin" => addition.quantization = Quantization::Bits,
                b"ef" if has_value => addition.ef = parse_ef(options.value()?)?,
                b"m" if has_value => {
                    let m = parse_integer(options.value()?).filter(|it| M_RANGE.contains(it));
                    addition.m = m.ok_or("ERR invalid M")? as usize;
                }
                b"setattr" if has_value => addition.attributes = Some(options.value()?),
                _ => return Err("ERR invalid option after element".into()),
            }
        }
        Ok(addition)
    }

    fn new_set(&self, s: &impl Data) -> Outcome<VectorSet> {
        let mut set = VectorSet::new(self.quantization, self.reduce.unwrap_or(self.vector.len()), self.m);
        if let Some(outputs) = self.reduce {
            let numbers = outputs as u64 * self.vector.len() as u64;
            if numbers > MAX_MATRIX {
                return Err("ERR the dimensions before and after REDUCE may multiply to 16777216".into());
            }
            s.ensure_room(4 * numbers)?;
            set.projection = Some(Projection::new(self.vector.len(), outputs));
        }
        Ok(set)
    }

    /// Checks that it suits the set, and reduces the vector.
    fn fit(&mut self, set: &VectorSet) -> Outcome {
        if self.quantization != set.codes().quantization {
            return Err("ERR asked quantization mismatch with existing vector set".into());
        }
        if self.m != set.m {
            return Err("ERR asked M value mismatch with existing vector set".into());
        }
        let (given, dimensions) = (self.vector.len(), set.codes().dimensions);
        match &set.projection {
            Some(projection) if self.reduce == Some(dimensions) => {
                self.vector = project(projection, &self.vector)?
            }
            None if given == dimensions && self.reduce.is_none() => {}
            None if given == dimensions => {
                return Err("ERR cannot add projection to existing set without projection".into());
            }
            _ => return Err(wrong_dimensions(given, set)),
        }
        refuse_infinite(&self.vector)
    }
}

pub fn vadd(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, mut addition) = (args[1], Addition::parse(&args[2..])?);
    if let Some(set) = s.keys().check::<VectorSet>(key)? {
        addition.fit(set)?;
    } else {
        let set = addition.new_set(s)?;
        addition.fit(&set)?;
        *s.keys().get_or_create(key)? = set;
    }
    let set = s.keys().get_or_create::<VectorSet>(key)?;
    let code = set.codes().encode(&addition.vector);
    out.boolean(set.put(addition.name, &code, addition.attributes, addition.ef));
    s.touch(key);
    Ok(())
}

pub fn vrem(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let key = args[1];
    let found = s.keys().check::<VectorSet>(key)?.and_then(|set| Some((set.find(args[2])?, set.len())));
    if let Some((node, len)) = found {
        if len == 1 {
            s.keys().remove(key);
        } else {
            s.keys().get_or_create::<VectorSet>(key)?.remove(node);
        }
        s.touch(key);
    }
    out.boolean(found.is_some());
    Ok(())
}

pub fn vsetattr(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let key = args[1];
    let node = s.keys().check::<VectorSet>(key)?.and_then(|set| set.find(args[2]));
    if let Some(node) = node {
        s.keys().get_or_create::<VectorSet>(key)?.set_attributes(node, args[3]);
        s.touch(key);
    }
    out.boolean(node.is_some());
    Ok(())
}
