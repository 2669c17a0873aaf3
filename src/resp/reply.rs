//! The one writer through which every command replies.

use crate::bytes::append_between;
use crate::text::element::{Element, Text};
use crate::text::float::format_double;

/// Room for a string's header and line end.
const FRAMING: usize = 24;
const CRLF: [u8; 2] = *b"\r\n";

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Protocol {
    #[default]
    Resp2,
    Resp3,
}

pub struct Reply {
    pub bytes: Vec<u8>,
    pub protocol: Protocol,
    /// A string that would take the bytes past this is left out, and sets `overflowed`.
    pub limit: usize,
    pub overflowed: bool,
}

impl Default for Reply {
    fn default() -> Self {
        Self::new(Protocol::Resp2)
    }
}

/// The start of an aggregate whose length is not known yet; see [`Reply::defer`].
#[must_use]
pub struct Pending(usize);

/// A line with a number below 100, and its length.
#[inline(always)]
fn short_header(kind: u8, number: usize) -> ([u8; 8], usize) {
    let (kind, number) = (u64::from(kind), number as u64);
    match number {
        0..10 => ((u64::from_le_bytes(*b"\x000\r\n\0\0\0\0") | kind | number << 8).to_le_bytes(), 4),
        _ => {
            let digits = (number / 10) << 8 | (number % 10) << 16;
            ((u64::from_le_bytes(*b"\x0000\r\n\0\0\0") | kind | digits).to_le_bytes(), 5)
        }
    }
}

#[inline(never)]
fn write_header(out: &mut Vec<u8>, kind: u8, len: usize) {
    if len >= 100 {
        return write_line(out, kind, itoa::Buffer::new().format(len).as_bytes());
    }
    let (header, header_len) = short_header(kind, len);
    append_between(out, (header, header_len - 2), &[], CRLF);
}

#[inline(never)]
fn write_line(out: &mut Vec<u8>, kind: u8, line: &[u8]) {
    append_between(out, ([kind; 8], 1), line, CRLF);
}

#[inline(never)]
fn write_bulk(out: &mut Vec<u8>, bytes: &[u8]) {
    let header = if bytes.len() < 100 {
        short_header(b'$', bytes.len())
    } else {
        out.reserve(bytes.len() + FRAMING);
        write_header(out, b'$', bytes.len());
        Default::default()
    };
    append_between(out, header, bytes, CRLF);
}

/// Writes a request, as the log and replicas take it.
pub fn write_command(out: &mut Vec<u8>, words: &[&[u8]]) {
    write_header(out, b'*', words.len());
    for word in words {
        write_bulk(out, word);
    }
}

impl Reply {
    pub fn new(protocol: Protocol) -> Self {
        Self { bytes: Vec::new(), protocol, limit: usize::MAX, overflowed: false }
    }

    #[inline]
    pub fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3
    }

    #[inline]
    pub fn ok(&mut self) {
        self.bytes.extend_from_slice(b"+OK\r\n");
    }

    /// Line breaks become spaces, so that users' text cannot end the line and forge a reply.
    fn text_line(&mut self, kind: u8, text: &[u8]) {
        self.bytes.push(kind);
        self.bytes.extend(text.iter().map(|byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { *byte }));
        self.bytes.extend_from_slice(b"\r\n");
    }

    pub fn status(&mut self, text: &str) {
        self.text_line(b'+', text.as_bytes());
    }

    pub fn status_bytes(&mut self, text: &[u8]) {
        self.text_line(b'+', text);
    }

    /// `message` starts with its code, such as `ERR`.
    pub fn error(&mut self, message: &[u8]) {
        self.text_line(b'-', message);
    }

    pub fn integer(&mut self, value: i64) {
        match usize::try_from(value) {
            Ok(value) => write_header(&mut self.bytes, b':', value),
            Err(_) => write_line(&mut self.bytes, b':', &Text::from(value)),
        }
    }

    /// An integer that is a length or a number of things.
    pub fn count(&mut self, value: usize) {
        write_header(&mut self.bytes, b':', value);
    }

    /// The integer 1 or 0, in both protocols.
    pub fn flag(&mut self, value: bool) {
        self.count(value.into());
    }

    /// An integer in RESP2.
    pub fn boolean(&mut self, value: bool) {
        if self.is_resp3() {
            write_line(&mut self.bytes, b'#', if value { b"t" } else { b"f" })
        } else {
            self.flag(value)
        }
    }

    /// A bulk string in RESP2.
    pub fn big_number(&mut self, digits: &[u8]) {
        if self.is_resp3() { self.text_line(b'(', digits) } else { self.bulk(digits) }
    }

    #[inline]
    pub fn bulk(&mut self, bytes: &[u8]) {
        if self.reserve(bytes.len() + FRAMING) {
            write_bulk(&mut self.bytes, bytes);
        }
    }

    /// Returns whether there is room for so many more bytes.
    #[inline(always)]
    pub fn reserve(&mut self, needed: usize) -> bool {
        self.bytes.capacity() - self.bytes.len() >= needed || self.grow(needed)
    }

    /// Makes a bulk string of all that was written since [`Reply::defer`].
    pub fn resolve_bulk(&mut self, pending: Pending) {
        let len = self.bytes.len() - pending.0;
        if self.reserve(FRAMING) {
            self.resolve(pending, |out| write_header(&mut out.bytes, b'$', len));
            self.bytes.extend_from_slice(b"\r\n");
        }
    }

    #[cold]
    fn grow(&mut self, needed: usize) -> bool {
        let room = self.limit.saturating_sub(self.bytes.len());
        let wanted = needed.max(self.bytes.len().max(64).min(room));
        self.overflowed |= needed > room || self.bytes.try_reserve_exact(wanted).is_err();
        !self.overflowed
    }

    pub fn text(&mut self, text: &str) {
        self.bulk(text.as_bytes());
    }

    /// Writes the name of an entry in a map. Its value comes next.
    pub fn field(&mut self, name: &str) -> &mut Self {
        self.text(name);
        self
    }

    /// Always a bulk string, however the element is stored.
    #[inline]
    pub fn element(&mut self, element: Element) {
        match element {
            Element::Bytes(bytes) => self.bulk(bytes),
            Element::Integer(value) => self.digits(value),
        }
    }

    #[inline(never)]
    fn digits(&mut self, value: i64) {
        self.bulk(itoa::Buffer::new().format(value).as_bytes());
    }

    #[inline]
    pub fn element_or_null(&mut self, element: Option<Element>) {
        match element {
            Some(element) => self.element(element),
            None => self.null(),
        }
    }

    /// A bulk string in RESP2.
    pub fn double(&mut self, value: f64) {
        self.decimal(&format_double(value));
    }

    /// A double that is already written out.
    pub fn decimal(&mut self, text: &[u8]) {
        if self.is_resp3() { write_line(&mut self.bytes, b',', text) } else { self.bulk(text) }
    }

    /// Text for people to read; a bulk string in RESP2.
    pub fn verbatim(&mut self, text: &[u8]) {
        self.verbatim_as(*b"txt", text);
    }

    pub fn verbatim_as(&mut self, format: [u8; 3], text: &[u8]) {
        if !self.is_resp3() {
            return self.bulk(text);
        }
        write_header(&mut self.bytes, b'=', text.len() + 4);
        self.bytes.extend(format.into_iter().chain([b':']));
        self.bytes.extend_from_slice(text);
        self.bytes.extend_from_slice(b"\r\n");
    }

    pub fn null(&mut self) {
        self.bytes.extend_from_slice(if self.is_resp3() { b"_\r\n" } else { b"$-1\r\n" });
    }

    pub fn null_array(&mut self) {
        self.bytes.extend_from_slice(if self.is_resp3() { b"_\r\n" } else { b"*-1\r\n" });
    }

    pub fn array(&mut self, len: usize) {
        write_header(&mut self.bytes, b'*', len);
    }

    /// An array in RESP2.
    pub fn set(&mut self, len: usize) {
        let kind = if self.is_resp3() { b'~' } else { b'*' };
        write_header(&mut self.bytes, kind, len);
    }

    /// A message that no command asked for; an array in RESP2.
    pub fn push(&mut self, len: usize) {
        let kind = if self.is_resp3() { b'>' } else { b'*' };
        write_header(&mut self.bytes, kind, len);
    }

    /// A flat array in RESP2.
    pub fn map(&mut self, pairs: usize) {
        if self.is_resp3() { write_header(&mut self.bytes, b'%', pairs) } else { self.array(pairs * 2) }
    }

    /// Begins an aggregate whose header [`Reply::resolve`] writes once the items are counted.
    pub fn defer(&self) -> Pending {
        Pending(self.bytes.len())
    }

    /// Puts what `header` writes in front of all that was written since [`Reply::defer`].
    pub fn resolve(&mut self, pending: Pending, header: impl FnOnce(&mut Self)) {
        let end = self.bytes.len();
        header(self);
        let header_len = self.bytes.len() - end;
        self.bytes[pending.0..].rotate_right(header_len);
    }
}
