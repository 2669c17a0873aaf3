//! A key, its deadline and its value in one allocation, behind one thin pointer.
//!
//! ```text
//! deadline:1 epoch:1 key_len:6  form:u8  access:u24  [long_key_len:u32]  key  [deadline:i64]  payload
//! ```
//!
//! The form says what the payload is: so many bytes of a short string, so many significant bytes of an
//! integer, or an aligned [`Value`].
//!
//! Invariants: an `Entry` is the only owner of a live allocation with exactly the layout that its
//! header describes. Every part but padding is initialised, and the payload is a valid `Value` exactly
//! when the form is `OBJECT`.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::ptr::NonNull;

use crate::bytes::copy_to;
use crate::memory::slab;
use crate::text::element::{Element, parse_integer};
use crate::types::table::Keyed;
use crate::types::value::{Kind, Value, ValueRef};

const DEADLINE: u8 = 0x80;
const EPOCH: u8 = 0x40;
/// The bits of a key's length. With all of them set, the length follows the header.
const LONG_KEY: u8 = 0x3f;

/// A form up to this one is the length of a string, and one above it adds the length of an integer.
const MAX_TEXT: u8 = OBJECT - 9;
const OBJECT: u8 = u8::MAX;

const HEADER: usize = size_of::<Header>();

#[repr(C)]
struct Header {
    lead: u8,
    form: u8,
    access: [u8; 3],
}

/// Redis embeds a string up to this length, its key included.
const MAX_EMBEDDED: usize = 41;

#[inline]
fn fits_inline(bytes: &[u8]) -> bool {
    bytes.len() <= MAX_TEXT.into()
}

/// For a string that lies in the entry, the lengths alone tell its encoding.
fn is_embedded(key: &[u8], bytes: &[u8]) -> bool {
    key.len() + bytes.len() <= MAX_EMBEDDED
}

/// A value on its way into an entry.
pub enum Payload<'a> {
    Inline(Element<'a>),
    Object(Value),
}

impl<'a> Payload<'a> {
    /// The inline form of a string, if it has one.
    #[inline]
    pub fn inline(bytes: &'a [u8]) -> Option<Element<'a>> {
        let embedded = || fits_inline(bytes).then_some(Element::Bytes(bytes));
        parse_integer(bytes).map(Element::Integer).or_else(embedded)
    }

    /// Hands `take` the most compact form of a value, which may borrow from it.
    pub(super) fn compact<R>(value: Value, take: impl FnOnce(Payload) -> R) -> R {
        match Vec::of(&value).and_then(|bytes| Payload::inline(bytes)) {
            Some(element) => take(Payload::Inline(element)),
            None => take(Payload::Object(value)),
        }
    }

    /// A string that stays text even if it spells an integer.
    pub fn text(bytes: &'a [u8]) -> Self {
        if fits_inline(bytes) {
            Self::Inline(Element::Bytes(bytes))
        } else {
            Self::Object(Value::String(bytes.to_vec()))
        }
    }

    /// The entry's value, for use under `key`. A raw string stays raw under a shorter key, as in Redis.
    pub fn copy_of(key: &[u8], entry: &'a Entry) -> Self {
        match entry.value() {
            ValueRef::Inline(Element::Bytes(bytes))
                if is_embedded(key, bytes) && !is_embedded(entry.key(), bytes) =>
            {
                Self::Object(Value::String(bytes.to_vec()))
            }
            ValueRef::Inline(element) => Self::Inline(element),
            ValueRef::Object(value) => Self::Object(value.duplicate()),
        }
    }
}

/// The form and the stored bytes of an inline value.
#[inline]
fn inline_form<'a>(element: Element<'a>, scratch: &'a mut [u8; 8]) -> (u8, &'a [u8]) {
    match element {
        Element::Bytes(bytes) => {
            assert!(bytes.len() <= MAX_TEXT.into(), "inline value too long");
            (bytes.len() as u8, bytes)
        }
        Element::Integer(value) => {
            *scratch = value.to_le_bytes();
            let redundant_bits = (value ^ (value >> 63)).leading_zeros() - 1;
            let len = 8 - redundant_bits as u8 / 8;
            (MAX_TEXT + len, &scratch[..len.into()])
        }
    }
}

/// Where the parts of an entry lie.
struct Offsets {
    key: usize,
    deadline: usize,
    payload: usize,
    end: usize,
    align: usize,
}

impl Offsets {
    #[inline(always)]
    fn new(lead: u8, form: u8, key_len: usize) -> Self {
        let key = if key_len < usize::from(LONG_KEY) { HEADER } else { HEADER + 4 };
        let deadline = key + key_len;
        let payload = deadline + if lead & DEADLINE == 0 { 0 } else { 8 };
        if form != OBJECT {
            let len = if form > MAX_TEXT { form - MAX_TEXT } else { form };
            return Self { key, deadline, payload, end: payload + usize::from(len), align: 1 };
        }
        let payload = payload.next_multiple_of(align_of::<Value>());
        Self { key, deadline, payload, end: payload + size_of::<Value>(), align: align_of::<Value>() }
    }

    fn layout(&self) -> Layout {
        Layout::from_size_align(self.end, self.align).expect("key too large")
    }
}

pub struct Entry(NonNull<u8>);

impl Entry {
    pub fn new(key: &[u8], payload: Payload, deadline: Option<i64>) -> Self {
        let mut scratch = [0; 8];
        let (form, inline) = match payload {
            Payload::Inline(element) => inline_form(element, &mut scratch),
            Payload::Object(_) => (OBJECT, &[][..]),
        };
        let key_len = key.len().min(LONG_KEY.into()) as u8;
        let header =
            Header { lead: key_len | if deadline.is_some() { DEADLINE } else { 0 }, form, access: [0; 3] };
        let long_key_len = u32::try_from(key.len()).expect("key too large");
        let at = Offsets::new(header.lead, form, key.len());
        let start = slab::allocate(at.layout());
        // SAFETY: each part is written once where `at` puts it.
        unsafe {
            if key_len == LONG_KEY {
                start.add(HEADER).cast().write_unaligned(long_key_len);
            }
            start.cast().write(header);
            copy_to(key, start.add(at.key).as_ptr());
            if let Some(deadline) = deadline {
                start.add(at.deadline).cast().write_unaligned(deadline);
            }
            let target = start.add(at.payload);
            match payload {
                Payload::Object(value) => target.cast().write(value),
                Payload::Inline(_) => copy_to(inline, target.as_ptr()),
            }
            Self(start)
        }
    }

    /// A string gets its most compact encoding.
    pub fn of_value(key: &[u8], value: Value, deadline: Option<i64>) -> Self {
        Payload::compact(value, |payload| Self::new(key, payload, deadline))
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: every entry starts with a header, whose alignment is one.
        unsafe { self.0.cast().as_ref() }
    }

    /// Callers must leave alone the fields and flags that fix the layout.
    #[inline]
    fn header_mut(&mut self) -> &mut Header {
        // SAFETY: as in `header`, and `self` is the only owner.
        unsafe { self.0.cast().as_mut() }
    }

    #[inline(always)]
    fn offsets(&self) -> Offsets {
        let header = self.header();
        let key_len = match header.lead & LONG_KEY {
            // SAFETY: a long key's length follows the header.
            LONG_KEY => unsafe { self.0.add(HEADER).cast::<u32>().read_unaligned() as usize },
            short => short.into(),
        };
        Offsets::new(header.lead, header.form, key_len)
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        let at = self.offsets();
        // SAFETY: the key lies between these offsets.
        unsafe { std::slice::from_raw_parts(self.0.add(at.key).as_ptr(), at.deadline - at.key) }
    }

    /// When the key expires, in Unix milliseconds.
    #[inline]
    pub fn deadline(&self) -> Option<i64> {
        // SAFETY: the flag says that the deadline is there.
        let read = || unsafe { self.0.add(self.offsets().deadline).cast().read_unaligned() };
        (self.header().lead & DEADLINE != 0).then(read)
    }

    #[inline]
    pub fn value(&self) -> ValueRef<'_> {
        if let Some(value) = self.object() {
            return ValueRef::Object(value);
        }
        let (form, at) = (self.header().form, self.offsets());
        // SAFETY: the payload is inline, and `at` says where it lies.
        let bytes =
            unsafe { std::slice::from_raw_parts(self.0.add(at.payload).as_ptr(), at.end - at.payload) };
        if form <= MAX_TEXT {
            return ValueRef::Inline(Element::Bytes(bytes));
        }
        let unsigned = bytes.iter().rev().fold(0, |value, byte| value << 8 | i64::from(*byte));
        let unused_bits = 64 - 8 * bytes.len();
        ValueRef::Inline(Element::Integer(unsigned << unused_bits >> unused_bits))
    }

    #[inline(always)]
    pub fn object(&self) -> Option<&Value> {
        // SAFETY: the form says that the payload is a `Value`.
        let borrow = || unsafe { self.0.add(self.offsets().payload).cast().as_ref() };
        (self.header().form == OBJECT).then(borrow)
    }

    #[inline]
    pub fn object_mut(&mut self) -> Option<&mut Value> {
        // SAFETY: the form says that the payload is a `Value`, and `self` is the only owner.
        let borrow = || unsafe { self.0.add(self.offsets().payload).cast().as_mut() };
        (self.header().form == OBJECT).then(borrow)
    }

    pub fn encoding(&self) -> &'static str {
        match self.value() {
            ValueRef::Inline(Element::Bytes(bytes)) if is_embedded(self.key(), bytes) => "embstr",
            value => value.encoding(),
        }
    }

    /// The bytes of the entry and its value; see [`Value::memory`].
    pub fn memory(&self, samples: usize) -> usize {
        let owned = self.object().map_or(0, |value| value.memory(samples));
        slab::footprint(self.offsets().end).saturating_add(owned)
    }

    /// Leaves an empty string in the value's place.
    pub fn take_object(&mut self) -> Option<Value> {
        self.object_mut().map(|value| std::mem::replace(value, Value::String(Vec::new())))
    }

    /// Replaces the value and the deadline, in place if the layout stays the same.
    #[inline]
    pub(super) fn assign(&mut self, payload: Payload, deadline: Option<i64>) {
        let at = self.offsets();
        let &Header { lead, form: old_form, .. } = self.header();
        let mut scratch = [0; 8];
        if let Payload::Inline(element) = payload
            && let (form, bytes) = inline_form(element, &mut scratch)
            && old_form != OBJECT
            && (lead & DEADLINE != 0) == deadline.is_some()
            && bytes.len() == at.end - at.payload
        {
            self.header_mut().form = form;
            // SAFETY: the payload is inline and has this very length.
            unsafe { copy_to(bytes, self.0.add(at.payload).as_ptr()) };
            self.set_deadline(deadline);
        } else {
            *self = self.successor(self.key(), payload, deadline);
        }
    }

    #[inline]
    pub(super) fn set_deadline(&mut self, deadline: Option<i64>) {
        match (self.deadline(), deadline) {
            (None, None) => {}
            // SAFETY: there is a deadline to overwrite.
            (Some(_), Some(new)) => unsafe {
                self.0.add(self.offsets().deadline).cast().write_unaligned(new)
            },
            _ => self.rebuild(None, deadline),
        }
    }

    /// The entry must be out of its table.
    pub fn rename(&mut self, key: &[u8]) {
        self.rebuild(Some(key), self.deadline());
    }

    pub(super) fn leave_sparse_page(&mut self) {
        if slab::is_stranded(self.0) {
            self.rebuild(None, self.deadline());
        }
    }

    /// For warming: the end of an inline value, or the start of a longer string.
    #[inline]
    pub(super) fn last_byte(&self) -> u8 {
        match self.value() {
            ValueRef::Inline(Element::Bytes(bytes)) => bytes.last().copied().unwrap_or(0),
            ValueRef::Inline(Element::Integer(value)) => value as u8,
            ValueRef::Object(value) => Vec::of(value).and_then(|it| it.first().copied()).unwrap_or(0),
        }
    }

    fn rebuild(&mut self, key: Option<&[u8]>, deadline: Option<i64>) {
        let object = self.take_object();
        let key = key.unwrap_or(self.key());
        let payload = object.map_or_else(|| Payload::copy_of(key, self), Payload::Object);
        *self = self.successor(key, payload, deadline);
    }

    fn successor(&self, key: &[u8], payload: Payload, deadline: Option<i64>) -> Self {
        let mut entry = Self::new(key, payload, deadline);
        entry.set_access(self.access());
        entry.set_epoch(self.epoch());
        entry
    }

    /// The 24 bits in which eviction keeps the last use.
    #[inline]
    pub fn access(&self) -> u32 {
        let [low, middle, high] = self.header().access;
        u32::from_le_bytes([low, middle, high, 0])
    }

    #[inline]
    pub fn set_access(&mut self, access: u32) {
        let [low, middle, high, _] = access.to_le_bytes();
        self.header_mut().access = [low, middle, high];
    }

    /// Differs from its database's epoch while a snapshot still needs this entry.
    #[inline]
    pub(super) fn epoch(&self) -> bool {
        self.header().lead & EPOCH != 0
    }

    #[inline]
    pub(super) fn set_epoch(&mut self, epoch: bool) {
        let header = self.header_mut();
        header.lead = header.lead & !EPOCH | if epoch { EPOCH } else { 0 };
    }
}

impl Keyed for Entry {
    #[inline]
    fn key(&self) -> &[u8] {
        self.key()
    }

    #[inline(always)]
    fn first_byte(&self) -> u8 {
        self.header().lead
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        drop(self.take_object());
        // SAFETY: this is the layout that `new` used, and what `take_object` left owns nothing.
        unsafe { slab::free(self.0, self.offsets().layout()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(random: &mut fastrand::Rng) -> Vec<u8> {
        if random.bool() {
            return (random.i64(..) >> random.u32(..64)).to_string().into_bytes();
        }
        let len = random.choice([0, 1, 2, 8, 20, 41, 42, 62, 63, 64, 246, 247, 255, 400]).unwrap();
        (0..len).map(|_| random.u8(..)).collect()
    }

    fn payload(value: &[u8]) -> Payload<'_> {
        Payload::inline(value).map_or_else(|| Payload::text(value), Payload::Inline)
    }

    #[test]
    fn behaves_as_a_plain_record() {
        let mut random = fastrand::Rng::with_seed(4);
        let (mut key, mut value, mut deadline, mut access, mut epoch) = (vec![], vec![], None, 0, false);
        let mut entry = Entry::new(&key, payload(&value), deadline);
        for _ in 0..50_000 {
            match random.u8(..5) {
                0 => {
                    key = bytes(&mut random);
                    entry.rename(&key);
                }
                1 => {
                    deadline = random.bool().then(|| random.i64(..));
                    entry.set_deadline(deadline);
                }
                2 => {
                    (access, epoch) = (random.u32(..1 << 24), random.bool());
                    entry.set_access(access);
                    entry.set_epoch(epoch);
                }
                _ => {
                    (value, deadline) = (bytes(&mut random), random.bool().then(|| random.i64(..)));
                    entry.assign(payload(&value), deadline);
                }
            }
            assert_eq!(entry.key(), key);
            assert_eq!(entry.value().string().unwrap().to_vec(), value);
            assert_eq!((entry.deadline(), entry.access(), entry.epoch()), (deadline, access, epoch));
        }
    }
}
