//! What turns a sketch back into an earlier copy of itself, so that a store that syncs can undo a write.
//!
//! It has the old numbers, the runs of old bytes that differ in each array, and the old records, in RDB's encodings.
//! The log stores it, so this form must stay readable.

use std::rc::Rc;

use super::pages::{PAGE, Pages};
use super::stored::Part;
use crate::rdb::{Input, Stop, write_bytes, write_length, write_number};

const NUMBER: u8 = b'n';
/// Starts the next array, as it is now.
const ARRAY: u8 = b'a';
const RUN: u8 = b'b';
const RECORD: u8 = b'r';

/// Pages are compared in pieces of this size.
const PIECE: usize = 16;

fn arrays(parts: Vec<Part<'_>>) -> impl Iterator<Item = &Pages> {
    parts.into_iter().filter_map(|part| if let Part::Array(array) = part { Some(array) } else { None })
}

/// `None` if an old array has gone or has another length.
pub fn write(old: Vec<Part>, new: Vec<Part>) -> Option<Vec<u8>> {
    let (mut out, mut new) = (Vec::new(), arrays(new));
    for part in old {
        match part {
            Part::Integer(number) => write_tagged(&mut out, number),
            Part::Double(number) => write_tagged(&mut out, number.to_bits()),
            Part::Array(old) => write_runs(&mut out, old, new.next().filter(|new| new.len() == old.len())?),
            Part::Records(records) => {
                for record in records {
                    out.push(RECORD);
                    write_bytes(&mut out, &record);
                }
            }
        }
    }
    Some(out)
}

fn write_tagged(out: &mut Vec<u8>, number: u64) {
    out.push(NUMBER);
    write_number(out, number);
}

fn write_runs(out: &mut Vec<u8>, old: &Pages, new: &Pages) {
    out.push(ARRAY);
    for (number, (old, new)) in old.pages().iter().zip(new.pages()).enumerate() {
        if Rc::ptr_eq(old, new) {
            continue;
        }
        for (place, (old, new)) in old.chunks(PIECE).zip(new.chunks(PIECE)).enumerate() {
            if !crate::bytes::equal(old, new) {
                out.push(RUN);
                write_length(out, number * PAGE + place * PIECE);
                write_bytes(out, old);
            }
        }
    }
}

#[derive(Default)]
pub struct Old<'a> {
    pub numbers: Vec<u64>,
    pub arrays: Vec<Pages>,
    pub records: Vec<&'a [u8]>,
}

pub fn read<'a>(way: &'a [u8], new: Vec<Part>) -> Option<Old<'a>> {
    fn bytes<'a>(input: &mut Input<'a>) -> Result<&'a [u8], Stop> {
        let len = input.length()?;
        input.take(len)
    }
    let (mut input, mut new, mut old) = (Input(way), arrays(new), Old::default());
    while let Ok(tag) = input.byte() {
        match tag {
            NUMBER => old.numbers.push(input.number().ok()?),
            ARRAY => old.arrays.push(new.next()?.clone()),
            RUN => old.arrays.last_mut()?.write(input.length().ok()?, bytes(&mut input).ok()?)?,
            RECORD => old.records.push(bytes(&mut input).ok()?),
            _ => return None,
        }
    }
    Some(old)
}
