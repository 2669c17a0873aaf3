//! Writes JSON text.

use super::value::{Container, Number, Precision, Shape, View, flat};
use crate::resp::Reply;

/// Beyond what a reply's own limit allows, as that may be none.
const MAX_TEXT: usize = 1 << 30;

#[derive(Clone, Copy, Default)]
pub struct Layout<'a> {
    pub indent: &'a [u8],
    pub newline: &'a [u8],
    /// What follows a member's name.
    pub space: &'a [u8],
}

/// Gathers the text of one string of a reply. Once that is too long, it stops.
pub struct Printer<'a> {
    text: Vec<u8>,
    limit: usize,
    layout: Layout<'a>,
    has_lines: bool,
    level: usize,
    /// Nothing has followed the last opening bracket.
    is_first: bool,
}

/// Replies with a value's text.
pub fn reply(out: &mut Reply, value: View, layout: Layout) {
    let mut printer = Printer::new(out, layout);
    printer.value(value);
    printer.finish(out);
}

impl<'a> Printer<'a> {
    pub fn new(out: &Reply, layout: Layout<'a>) -> Self {
        let limit = if out.overflowed { 0 } else { out.limit.min(MAX_TEXT).saturating_sub(out.bytes.len()) };
        let has_lines = !layout.indent.is_empty() || !layout.newline.is_empty();
        Self { text: Vec::new(), limit, layout, has_lines, level: 0, is_first: true }
    }

    pub fn finish(self, out: &mut Reply) {
        if self.is_full() { out.overflowed = true } else { out.bulk(&self.text) }
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.text.len() >= self.limit
    }

    fn new_line(&mut self) {
        self.text.extend_from_slice(self.layout.newline);
        for _ in 0..self.level {
            if !self.is_full() {
                self.text.extend_from_slice(self.layout.indent);
            }
        }
    }

    pub fn open(&mut self, bracket: u8) {
        self.text.push(bracket);
        self.level += 1;
        self.is_first = true;
    }

    /// Comes before each element and member.
    #[inline]
    pub fn separate(&mut self) {
        if !std::mem::take(&mut self.is_first) {
            self.text.push(b',');
        }
        if self.has_lines && !self.is_full() {
            self.new_line();
        }
    }

    pub fn close(&mut self, bracket: u8) {
        self.level -= 1;
        if !std::mem::take(&mut self.is_first) && self.has_lines && !self.is_full() {
            self.new_line();
        }
        self.text.push(bracket);
    }

    pub fn name(&mut self, name: &[u8]) {
        self.string(name, true);
        self.colon();
    }

    #[inline]
    fn colon(&mut self) {
        self.text.push(b':');
        if !self.layout.space.is_empty() && !self.is_full() {
            self.text.extend_from_slice(self.layout.space);
        }
    }

    pub fn value(&mut self, value: View) {
        if !self.is_full() {
            // Quotes and commas make the text a little longer than the flat encoding.
            self.text.reserve((value.size() + value.size() / 2).min(self.limit - self.text.len()));
            self.write(value);
        }
    }

    fn write(&mut self, value: View) {
        match value.shape() {
            Shape::Null => self.text.extend_from_slice(b"null"),
            Shape::Boolean(value) => self.text.extend_from_slice(if value { b"true" } else { b"false" }),
            Shape::Number(Number::Integer(value)) => self.digits(itoa::Buffer::new().format(value)),
            Shape::Number(Number::Unsigned(value)) => self.digits(itoa::Buffer::new().format(value)),
            Shape::Number(Number::Float(value)) => self.float(value, Precision::F64),
            Shape::String(text) => {
                self.string(text, matches!(value, View::Flat(it) if flat::has_escapes(it)))
            }
            Shape::Array => self.container(value, *b"[]"),
            Shape::Object => self.container(value, *b"{}"),
        }
    }

    fn container(&mut self, container: View, [opener, closer]: [u8; 2]) {
        let precision = container.container().and_then(Container::narrow_precision);
        self.open(opener);
        for child in container.children() {
            if self.is_full() {
                break;
            }
            self.separate();
            if !child.flat_name.is_empty() {
                self.string(child.name(), flat::has_escapes(child.flat_name));
                self.colon();
            }
            match precision.and_then(|precision| Some((child.value.number()?, precision))) {
                Some((number, precision)) => self.float(number.to_f64(), precision),
                None => self.write(child.value),
            }
        }
        self.close(closer);
    }

    fn digits(&mut self, digits: &str) {
        self.text.extend_from_slice(digits.as_bytes());
    }

    fn float(&mut self, value: f64, precision: Precision) {
        let mut buffer = zmij::Buffer::new();
        let digits = match precision {
            Precision::F64 => buffer.format_finite(value),
            Precision::F32 => buffer.format_finite(value as f32),
            _ => buffer.format_finite(with_fewest_decimals(value, precision)),
        };
        // Redis gives a positive exponent no sign.
        self.text.extend(digits.bytes().filter(|byte| *byte != b'+'));
    }

    #[inline]
    fn string(&mut self, text: &[u8], has_escapes: bool) {
        self.text.push(b'"');
        if has_escapes {
            self.escaped(text)
        } else {
            self.text.extend_from_slice(text)
        }
        self.text.push(b'"');
    }

    fn escaped(&mut self, mut text: &[u8]) {
        while let Some(at) = text.iter().position(|byte| flat::needs_escape(*byte)) {
            if self.is_full() {
                return;
            }
            let byte = text[at];
            self.text.extend_from_slice(&text[..at]);
            match b"\"\\\x08\x0c\n\r\t".iter().position(|special| *special == byte) {
                Some(index) => self.text.extend_from_slice(&[b'\\', b"\"\\bfnrt"[index]]),
                None => {
                    let [high, low] = [byte >> 4, byte & 15].map(|it| b"0123456789abcdef"[usize::from(it)]);
                    self.text.extend_from_slice(&[b'\\', b'u', b'0', b'0', high, low]);
                }
            }
            text = &text[at + 1..];
        }
        self.text.extend_from_slice(text);
    }
}

/// The number with the fewest decimals that rounds to `value`.
fn with_fewest_decimals(value: f64, precision: Precision) -> f64 {
    // Higher powers of ten are not exact.
    let scales = std::iter::successors(Some(1.0), |scale| Some(scale * 10.0)).take(23);
    scales
        .map(|scale: f64| (value * scale).round() / scale)
        .find(|it| precision.round(*it) == value)
        .unwrap_or(value)
}
