//! Writes JSON text.

use super::value::{Container, Number, Precision, Shape, View, flat};
use crate::resp::{Pending, Reply};

#[derive(Clone, Copy, Default)]
pub struct Layout<'a> {
    pub indent: &'a [u8],
    pub newline: &'a [u8],
    /// What follows a member's name.
    pub space: &'a [u8],
}

/// Writes one string of a reply, in place. It stops once the reply has overflowed.
pub struct Printer<'a> {
    out: &'a mut Reply,
    start: Pending,
    layout: Layout<'a>,
    has_lines: bool,
    level: usize,
    /// Nothing has followed the last opening bracket.
    is_first: bool,
    /// The addresses of arrays that print as `0`, because the reply has them in another form.
    pub left_out: Vec<usize>,
}

/// Replies with a value's text.
pub fn reply(out: &mut Reply, value: View, layout: Layout) {
    let mut printer = Printer::new(out, layout);
    printer.value(value);
    printer.finish();
}

/// What `write` prints, as plain text and not as a reply.
pub fn text(write: &dyn Fn(&mut Printer)) -> Vec<u8> {
    let mut out = Reply::default();
    write(&mut Printer::new(&mut out, Layout::default()));
    out.bytes
}

impl<'a> Printer<'a> {
    pub fn new(out: &'a mut Reply, layout: Layout<'a>) -> Self {
        let has_lines = !layout.indent.is_empty() || !layout.newline.is_empty();
        Self { start: out.defer(), out, layout, has_lines, level: 0, is_first: true, left_out: Vec::new() }
    }

    pub fn finish(self) {
        self.out.resolve_bulk(self.start);
    }

    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        if self.out.reserve(1) {
            self.out.bytes.push(byte);
        }
    }

    fn put(&mut self, bytes: &[u8]) {
        if self.out.reserve(bytes.len()) {
            crate::bytes::append(&mut self.out.bytes, bytes);
        }
    }

    fn new_line(&mut self) {
        let Layout { indent, newline, .. } = self.layout;
        self.put(newline);
        (0..self.level).for_each(|_| self.put(indent));
    }

    pub fn open(&mut self, bracket: u8) {
        self.byte(bracket);
        self.level += 1;
        self.is_first = true;
    }

    /// Comes before each element and member.
    #[inline]
    pub fn separate(&mut self) {
        if !std::mem::take(&mut self.is_first) {
            self.byte(b',');
        }
        if self.has_lines {
            self.new_line();
        }
    }

    pub fn close(&mut self, bracket: u8) {
        self.level -= 1;
        if !std::mem::take(&mut self.is_first) && self.has_lines {
            self.new_line();
        }
        self.byte(bracket);
    }

    pub fn name(&mut self, name: &[u8]) {
        self.string(name, true);
        self.colon();
    }

    pub fn text(&mut self, text: &[u8]) {
        self.string(text, true);
    }

    #[inline]
    fn colon(&mut self) {
        self.byte(b':');
        if !self.layout.space.is_empty() {
            self.put(self.layout.space);
        }
    }

    pub fn value(&mut self, value: View) {
        match value.shape() {
            Shape::Null => self.put(b"null"),
            Shape::Boolean(value) => self.put(if value { b"true" } else { b"false" }),
            Shape::Number(Number::Integer(value)) => self.digits(itoa::Buffer::new().format(value)),
            Shape::Number(Number::Unsigned(value)) => self.digits(itoa::Buffer::new().format(value)),
            Shape::Number(Number::Float(value)) => self.float(value, Precision::F64),
            Shape::String(text) => {
                self.string(text, matches!(value, View::Flat(it) if flat::has_escapes(it)))
            }
            Shape::Array if self.left_out.contains(&value.address()) => self.byte(b'0'),
            Shape::Array => self.container(value, *b"[]"),
            Shape::Object => self.container(value, *b"{}"),
        }
    }

    fn container(&mut self, container: View, [opener, closer]: [u8; 2]) {
        let precision = container.container().and_then(Container::narrow_precision);
        self.open(opener);
        for child in container.children() {
            if self.out.overflowed {
                break;
            }
            self.separate();
            if !child.flat_name.is_empty() {
                self.string(child.name(), flat::has_escapes(child.flat_name));
                self.colon();
            }
            match precision.and_then(|precision| Some((child.value.number()?, precision))) {
                Some((number, precision)) => self.float(number.to_f64(), precision),
                None => self.value(child.value),
            }
        }
        self.close(closer);
    }

    fn digits(&mut self, digits: &str) {
        self.put(digits.as_bytes());
    }

    fn float(&mut self, value: f64, precision: Precision) {
        let mut buffer = zmij::Buffer::new();
        let digits = match precision {
            Precision::F64 => buffer.format_finite(value),
            Precision::F32 => buffer.format_finite(value as f32),
            _ => buffer.format_finite(with_fewest_decimals(value, precision)),
        };
        // Redis gives a positive exponent no sign.
        digits.as_bytes().split(|byte| *byte == b'+').for_each(|part| self.put(part));
    }

    #[inline]
    fn string(&mut self, text: &[u8], has_escapes: bool) {
        if self.out.overflowed {
            return;
        }
        if has_escapes {
            self.byte(b'"');
            self.escaped(text);
            self.byte(b'"');
        } else if self.out.reserve(text.len() + 2) {
            self.out.bytes.push(b'"');
            crate::bytes::append(&mut self.out.bytes, text);
            self.out.bytes.push(b'"');
        }
    }

    fn escaped(&mut self, mut text: &[u8]) {
        while let Some(at) = text.iter().position(|byte| flat::needs_escape(*byte)) {
            if self.out.overflowed {
                return;
            }
            let byte = text[at];
            self.put(&text[..at]);
            match b"\"\\\x08\x0c\n\r\t".iter().position(|special| *special == byte) {
                Some(index) => self.put(&[b'\\', b"\"\\bfnrt"[index]]),
                None => {
                    let [high, low] = [byte >> 4, byte & 15].map(|it| b"0123456789abcdef"[usize::from(it)]);
                    self.put(&[b'\\', b'u', b'0', b'0', high, low]);
                }
            }
            text = &text[at + 1..];
        }
        self.put(text);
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
