//! Sending only what differs in a large value.
//!
//! Each side writes its value as a payload for RESTORE, in a form that depends on the content alone and in which a
//! small change stays in one place. A rolling hash cuts that into chunks of about a kilobyte, so an insertion moves
//! the later cuts along with the bytes. The signature lists the hashes of the old chunks, and the patch builds the new
//! payload from those chunks and from literal bytes. This saves the network. Both sides still go through the whole value.

use serde::{Deserialize, Serialize};

use super::whole::write_restore;
use super::{hash, stored_fields};
use crate::datatypes::stream::value::{Entries, Id, Node, Stream};
use crate::keyspace::Entry;
use crate::rdb::{codes, payload, write_bytes, write_length, write_number};
use crate::resp::{Error, Outcome};
use crate::text::element::Text;
use crate::types::value::{Kind, Value, ValueRef};

const WORTH_PATCHING: usize = 32 * 1024;
const MIN_CHUNK: usize = 256;
const MAX_CHUNK: usize = 8192;
/// Past [`MIN_CHUNK`], a chunk ends after one byte in so many.
const CUT_ODDS: u64 = 768;
/// A patch may copy so many times the old payload, which bounds the memory that a short one can ask for.
const MAX_COPIES: usize = 2;
/// A stream's node ends before one entry in so many, or at the size.
const NODE_ODDS: u64 = 32;
const MAX_NODE: usize = 4096;

const MISFIT: Error = Error::new("ERR the patch does not fit the value");

#[derive(Serialize, Deserialize)]
struct Header {
    deadline: Option<i64>,
    /// Of the new payload.
    hash: u64,
}

/// These follow the header, to the end of the patch.
#[derive(Serialize, Deserialize)]
enum Piece<'a> {
    Chunks { first: u32, count: u32 },
    Literal(#[serde(borrow, with = "serde_bytes")] &'a [u8]),
}

pub fn is_worth_patching(entry: &Entry) -> bool {
    entry.object().is_some_and(Value::is_large) && entry.memory(32) >= WORTH_PATCHING
}

pub fn signature(old: &Entry) -> Vec<u8> {
    chunks(&canonical(old.value())).into_iter().flat_map(|chunk| hash(chunk).to_le_bytes()).collect()
}

/// `None` if the signature is malformed, or if the patch would save less than half.
pub fn patch(new: &Entry, signature: &[u8]) -> Option<Vec<u8>> {
    let (known, []) = signature.as_chunks::<8>() else { return None };
    let bytes = canonical(new.value());
    // A signature of a far larger value is not worth sorting.
    if known.len() > bytes.len() / 8 {
        return None;
    }
    let mut sorted: Vec<_> = known.iter().map(|it| u64::from_le_bytes(*it)).zip(0..).collect();
    sort(&mut sorted);
    let (mut pieces, mut copied) = (Vec::new(), 0);
    let mut is_used = vec![false; known.len()];
    // Chunks that are copied again may add up to those that are copied once, which keeps within `MAX_COPIES`.
    let mut repeatable = 0;
    for chunk in chunks(&bytes) {
        let wanted = hash(chunk);
        let next = if let Some(Piece::Chunks { first, count }) = pieces.last() { first + count } else { 0 };
        let found = match known.get(next as usize) {
            Some(it) if *it == wanted.to_le_bytes() => Some(next as usize),
            _ => sorted
                .get(sorted.partition_point(|it| it.0 < wanted))
                .filter(|it| it.0 == wanted)
                .map(|it| it.1),
        };
        let Some(number) = found.filter(|number| !is_used[*number] || chunk.len() <= repeatable) else {
            pieces.push(Piece::Literal(chunk));
            continue;
        };
        let is_repeat = std::mem::replace(&mut is_used[number], true);
        repeatable = if is_repeat { repeatable - chunk.len() } else { repeatable + chunk.len() };
        copied += chunk.len();
        match pieces.last_mut() {
            Some(Piece::Chunks { count, .. }) if number == next as usize => *count += 1,
            _ => pieces.push(Piece::Chunks { first: number as u32, count: 1 }),
        }
    }
    (copied >= bytes.len() / 2).then_some(())?;
    let header = postcard::to_extend(&Header { deadline: new.deadline(), hash: hash(&bytes) }, Vec::new());
    pieces.iter().try_fold(header.ok()?, |patch, piece| postcard::to_extend(piece, patch).ok())
}

/// Writes nothing, and fails, unless the patch was made for this very value.
pub fn write_patched(old: &Entry, patch: &[u8], out: &mut Vec<u8>) -> Outcome {
    let (header, mut rest) = postcard::take_from_bytes::<Header>(patch).map_err(|_| MISFIT)?;
    let old_bytes = canonical(old.value());
    let (chunks, mut bytes) = (chunks(&old_bytes), Vec::new());
    let mut allowance = old_bytes.len().saturating_mul(MAX_COPIES);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = postcard::take_from_bytes(rest).map_err(|_| MISFIT)?;
        let copies = match &piece {
            Piece::Literal(literal) => std::slice::from_ref(literal),
            Piece::Chunks { first, count } => {
                let run =
                    chunks.get(*first as usize..).and_then(|it| it.get(..*count as usize)).ok_or(MISFIT)?;
                allowance = allowance.checked_sub(run.iter().map(|chunk| chunk.len()).sum()).ok_or(MISFIT)?;
                run
            }
        };
        for copy in copies {
            bytes.try_reserve(copy.len())?;
            bytes.extend_from_slice(copy);
        }
    }
    if hash(&bytes) != header.hash {
        return Err(MISFIT);
    }
    write_restore(out, old.key(), &bytes, header.deadline);
    Ok(())
}

#[inline(never)]
pub(super) fn sort(hashes: &mut [(u64, usize)]) {
    hashes.sort_unstable();
}

fn chunks(mut bytes: &[u8]) -> Vec<&[u8]> {
    // Each byte stands for a random number, and is shifted out of the rolling hash 64 bytes later.
    let numbers: [u64; 256] = std::array::from_fn(|byte| hash(&[byte as u8]));
    let mut chunks = Vec::new();
    while !bytes.is_empty() {
        let (most, mut rolling) = (bytes.len().min(MAX_CHUNK), 0u64);
        let is_cut = |index: &usize| {
            rolling = (rolling << 1).wrapping_add(numbers[usize::from(bytes[*index])]);
            *index >= MIN_CHUNK && rolling < u64::MAX / CUT_ODDS
        };
        let chunk;
        (chunk, bytes) = bytes.split_at((MIN_CHUNK - 64..most).find(is_cut).map_or(most, |index| index + 1));
        chunks.push(chunk);
    }
    chunks
}

fn canonical(value: ValueRef) -> Vec<u8> {
    let ValueRef::Object(object) = value else { return payload::dump(value) };
    let (mut body, mut members) = (Vec::new(), Unordered::default());
    match object {
        Value::Hash(hash) => {
            let has_deadlines = hash.next_deadline().is_some();
            body.push(if has_deadlines { codes::EXPIRING_HASH } else { codes::HASH });
            // With 1 as the soonest deadline, each is written as it is.
            body.extend(has_deadlines.then_some(1i64.to_le_bytes()).into_iter().flatten());
            stored_fields(hash, &mut |field| {
                let out = members.start(&field.name.text());
                if has_deadlines {
                    write_number(out, field.deadline.unwrap_or(0) as u64);
                }
                write_bytes(out, &field.name.text());
                write_bytes(out, &field.value.text());
            });
            members.write(&mut body);
        }
        Value::Set(set) => {
            body.push(codes::SET);
            set.iter().for_each(|member| write_bytes(members.start(&member.text()), &member.text()));
            members.write(&mut body);
        }
        Value::SortedSet(set) => {
            body.push(codes::SORTED_SET);
            write_length(&mut body, set.len());
            for scored in set.iter().rev() {
                write_bytes(&mut body, &scored.member.text());
                body.extend(scored.score().to_le_bytes());
            }
        }
        _ if let Some(stream) = Stream::of(object) => {
            let stream = Stream { entries: cut_by_content(&stream.entries), ..stream.clone() };
            return payload::dump_unchecked(ValueRef::Object(&stream.into()));
        }
        _ => return payload::dump(value),
    }
    payload::seal_unchecked(body)
}

/// Members that are written in the order of the hashes of their names.
#[derive(Default)]
struct Unordered {
    bytes: Vec<u8>,
    starts: Vec<usize>,
    /// Each hash with its member's number.
    order: Vec<(u64, usize)>,
}

impl Unordered {
    fn start(&mut self, name: &[u8]) -> &mut Vec<u8> {
        self.order.push((hash(name), self.starts.len()));
        self.starts.push(self.bytes.len());
        &mut self.bytes
    }

    fn write(mut self, out: &mut Vec<u8>) {
        sort(&mut self.order);
        self.starts.push(self.bytes.len());
        write_length(out, self.order.len());
        for (_, number) in self.order {
            out.extend_from_slice(&self.bytes[self.starts[number]..self.starts[number + 1]]);
        }
    }
}

/// The same entries, in nodes that do not depend on what was added and deleted before.
fn cut_by_content(old: &Entries) -> Entries {
    let (mut entries, mut open) = (Entries::default(), None::<Node>);
    for entry in old.range(Id::MIN, Id::MAX, false) {
        let id = entry.id;
        let texts: Vec<Text> = entry.pairs().flat_map(|(name, value)| [name.text(), value.text()]).collect();
        let pairs: Vec<&[u8]> = texts.iter().map(|text| &**text).collect();
        let is_cut = hash(&u128::from(id).to_le_bytes()).is_multiple_of(NODE_ODDS);
        if let Some(node) = open.take_if(|node| is_cut || node.listpack().size() > MAX_NODE) {
            entries.push_node(node);
        }
        open.get_or_insert_with(|| Node::new(id, &pairs)).push(id, &pairs);
    }
    if let Some(node) = open {
        entries.push_node(node);
    }
    entries
}
