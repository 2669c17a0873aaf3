//! Reads a stored document, and trusts none of it.

use super::*;
use crate::datatypes::json::value::{Builder, Container, Node, Number, Precision, flat};

/// `None` if it is malformed, or passes a limit.
pub fn decode(bytes: &[u8]) -> Option<Node> {
    let mut decoder = Decoder { rest: bytes, built: Builder::new(bytes.len()) };
    decoder.value()?;
    (decoder.rest.is_empty() && !decoder.built.is_too_large()).then(|| decoder.built.finish())
}

struct Decoder<'a> {
    rest: &'a [u8],
    built: Builder,
}

fn float(precision: Precision, bits: u64) -> Option<Number> {
    Some(precision.decode(bits)).filter(|value| value.is_finite()).map(Number::Float)
}

impl<'a> Decoder<'a> {
    fn take(&mut self, len: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(len).ok()?)
    }

    /// The major type, the five bits beside it, and the argument.
    fn head(&mut self) -> Option<(u8, u8, u64)> {
        let first = *self.rest.split_off_first()?;
        let argument = match first & 31 {
            small @ ..FOLLOWS => small.into(),
            code @ FOLLOWS..28 => {
                self.take(1 << (code - FOLLOWS))?.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
            }
            _ => return None,
        };
        Some((first >> 5, first & 31, argument))
    }

    fn string(&mut self, major: u8) -> Option<&'a [u8]> {
        let (_, _, len) = self.head().filter(|head| head.0 == major)?;
        self.take(len)
    }

    fn text(&mut self) -> Option<()> {
        let text = str::from_utf8(self.string(TEXT)?).ok()?;
        self.built.string(text.as_bytes());
        Some(())
    }

    fn end_child(&mut self) -> Option<()> {
        self.built.end_child();
        (!self.built.is_too_large()).then_some(())
    }

    fn value(&mut self) -> Option<()> {
        if self.rest.first()? >> 5 == TEXT {
            return self.text();
        }
        match self.head()? {
            (UNSIGNED, _, value) => self.built.number(Number::of_unsigned(value)),
            (NEGATIVE, _, value) => self.built.number(Number::Integer(!i64::try_from(value).ok()?)),
            (ARRAY, _, count) => self.container(Container::ARRAY, count)?,
            (MAP, _, count) => self.container(Container::Object, count)?,
            (TAG, _, tag) => self.typed_array(tag)?,
            (SIMPLE, NULL, _) => self.built.null(),
            (SIMPLE, code @ (FALSE | TRUE), _) => self.built.boolean(code == TRUE),
            (SIMPLE, code @ 25.., bits) => {
                let precision = [Precision::F16, Precision::F32, Precision::F64][usize::from(code - 25)];
                self.built.number(float(precision, bits)?);
            }
            _ => return None,
        }
        Some(())
    }

    fn container(&mut self, container: Container, count: u64) -> Option<()> {
        self.built.begin(container).then_some(())?;
        for _ in 0..count {
            if container == Container::Object {
                self.text()?;
            }
            self.value()?;
            self.end_child()?;
        }
        self.built.end();
        Some(())
    }

    fn typed_array(&mut self, tag: u64) -> Option<()> {
        let [unsigned, signed, floats] =
            [UNSIGNED_ARRAYS, SIGNED_ARRAYS, FLOAT_ARRAYS].map(|tags| tags.iter().position(|it| *it == tag));
        let precision = floats.map(|index| Precision::ALL[index]);
        let width = precision.map(Precision::width).or(unsigned.or(signed).map(|index| 1 << index))?;
        let bytes = self.string(BYTES).filter(|bytes| bytes.len().is_multiple_of(width))?;
        let container = precision.filter(|_| !bytes.is_empty()).map_or(Container::ARRAY, Container::Array);
        self.built.begin(container).then_some(())?;
        for element in bytes.chunks(width) {
            self.built.number(match precision {
                Some(precision) => float(precision, flat::little_endian(element))?,
                None if signed.is_some() => Number::Integer(flat::signed_little_endian(element)),
                None => Number::of_unsigned(flat::little_endian(element)),
            });
            self.end_child()?;
        }
        self.built.end();
        Some(())
    }
}
