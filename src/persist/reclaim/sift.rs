//! Making edits in the stored parts, with little room to spare.
//!
//! Every host can cut a stream short, and a file cannot lose its beginning. So the edits are made from the last to
//! the first. A step copies what is to be kept of a part's end into a new part, puts that in the manifest, and then
//! cuts the end off. In this order, what is left of a key's records is always their beginning, which can be replayed.
//!
//! IndexedDB must write a record again to cut it, but can drop records from the middle of a stream. So where there is
//! no room even for a step, the long edits are made by *splitting* a part in two, with nothing copied.

use std::ops::Range;

use super::cursor::{Cursor, LOGS_START, Mark};
use super::survey::NO_CHECKSUM;
use crate::persist::chunk::{Appender, HEADER, MAX_PAYLOAD};
use crate::persist::manifest::{Cut, Part, Start};
use crate::persist::storage::{Request, Response, Step, StoreError};
use crate::persist::streams::Streams;

const MARK_SPACING: u64 = 16 * 1024;
const MAX_WRITE: usize = 4 * MAX_PAYLOAD;
/// The most that a step copies. A later sift has to copy a part again from its first edit on.
const MAX_PART: u64 = 16 << 20;
/// So much is copied for no other reason than to keep the parts few.
const MERGED: u64 = MAX_PAYLOAD as u64;

/// The size of a block in most file systems.
pub const BLOCK: u64 = 4096;

/// The most payload whose chunks fill whole blocks of `room`. With many small parts the waste would use all the room.
fn in_whole_blocks(room: u64) -> u64 {
    let len = (room / BLOCK).max(1) * BLOCK;
    len - len.div_ceil(MAX_PAYLOAD as u64) * (HEADER as u64 + 1)
}

/// It is made whole or not at all.
pub struct Edit {
    pub range: Range<u64>,
    pub replacement: &'static [u8],
    /// The last record that could fail to replay if this edit were made before the later ones.
    pub needed_until: u64,
}

/// Where in the parts each position lies.
#[derive(Default)]
pub struct Index {
    marks: Vec<Mark>,
    /// The positions that each part covers.
    parts: Vec<Range<u64>>,
}

impl Index {
    pub fn add(&mut self, mark: Mark, len: usize) {
        if self
            .marks
            .last()
            .is_none_or(|last| last.part != mark.part || last.position + MARK_SPACING <= mark.position)
        {
            self.marks.push(mark);
        }
        self.parts.resize(mark.part + 1, mark.position..mark.position);
        self.parts[mark.part].end = mark.position + len as u64;
    }

    /// The number of the part that has the byte.
    fn part_of(&self, position: u64) -> usize {
        self.parts.partition_point(|part| part.end <= position)
    }

    /// How many marks lie at or before the position.
    fn marks_up_to(&self, position: u64) -> usize {
        self.marks.partition_point(|mark| mark.position <= position)
    }
}

/// The step under way.
struct Copy {
    /// What it replaces. Unless it splits the part `last`, it ends where that does.
    range: Range<u64>,
    last: usize,
    /// The step's edits are those from here on.
    first_edit: usize,
    len: u64,
    cursor: Cursor,
    /// How far the old bytes have been dealt with, and the edit that comes next.
    position: u64,
    next_edit: usize,
    stream: Appender,
    unwritten: Vec<u8>,
    /// The length that the part in which the range begins is cut to.
    cut: (u64, Cut),
    /// The start of what follows the range in its last part.
    rest: Option<Start>,
    splits: bool,
    is_ending: bool,
}

pub struct Sift {
    /// Those still to be made, in order.
    edits: Vec<Edit>,
    index: Index,
    copy: Option<Copy>,
    pub splits: bool,
}

impl Sift {
    pub fn new(edits: Vec<Edit>, index: Index) -> Self {
        Self { edits, index, copy: None, splits: false }
    }

    /// Goes on by splitting, if that would free anything. The edits that it leaves out must not depend on the others.
    pub fn start_splitting(&mut self) -> bool {
        let is_worth_it = |edit: &Edit| {
            edit.range.end - edit.range.start >= MERGED / 2 && edit.range.end > edit.needed_until
        };
        if self.splits || !self.edits.iter().any(is_worth_it) {
            return false;
        }
        self.edits.retain(|edit| is_worth_it(edit) || edit.replacement == NO_CHECKSUM);
        self.splits = true;
        true
    }

    pub fn is_done(&self) -> bool {
        self.edits.is_empty()
    }

    /// Goes back from the end of the part with the last edit until `budget` bytes are to be copied. Returns where it
    /// stopped, the first edit that it passed, and how many bytes that makes.
    fn plan(&self, end: u64, budget: u64) -> (u64, usize, u64) {
        let floor = if end > LOGS_START { LOGS_START } else { 0 };
        let (mut start, mut first_edit, mut len) = (end, self.edits.len(), 0);
        loop {
            let edit = self.edits[..first_edit].last().filter(|edit| edit.range.start >= floor);
            let gap_start = edit.map_or(floor, |edit| edit.range.end);
            let part_start = self.index.parts[self.index.part_of(start.min(end - 1))].start;
            // What lies in earlier parts can stay where it is.
            let is_needed = edit.is_some() && (gap_start > part_start || first_edit == self.edits.len());
            let is_near = |position: u64| start - position <= MERGED.min(budget.saturating_sub(len));
            match edit {
                Some(edit) if len + (start - gap_start) <= budget && (is_needed || is_near(gap_start)) => {
                    len += start - gap_start + edit.replacement.len() as u64;
                    start = edit.range.start;
                    first_edit -= 1;
                }
                _ if is_needed => {
                    let most = start - budget.saturating_sub(len);
                    // IndexedDB must write a record again to cut it.
                    let mark = self.index.marks.get(self.index.marks_up_to(most)).map(|mark| mark.position);
                    let cut = mark
                        .filter(|mark| budget > MERGED / 2 && *mark <= start.min(most + budget / 2))
                        .unwrap_or(most);
                    return (cut, first_edit, len + start - cut);
                }
                _ => {
                    let starts = self.index.parts.iter().map(|part| part.start);
                    let cut = starts
                        .filter(|it| (gap_start..start).contains(it))
                        .find(|it| is_near(*it))
                        .unwrap_or(start);
                    return (cut, first_edit, len + start - cut);
                }
            }
        }
    }

    fn begin(&self, streams: &Streams, budget: u64) -> Option<Copy> {
        let edit = self.edits.last()?;
        let last = self.index.part_of(edit.range.end - 1);
        let end = if self.splits { edit.range.end } else { self.index.parts[last].end };
        let (start, first_edit, len) = match self.splits {
            true => (edit.range.start, self.edits.len() - 1, edit.replacement.len() as u64),
            false => self.plan(end, in_whole_blocks(budget.min(MAX_PART))),
        };
        let mark = self.index.marks[self.index.marks_up_to(start) - 1];
        Some(Copy {
            range: start..end,
            last,
            first_edit,
            len,
            cursor: Cursor::new(&streams.manifest.parts[..=last], mark),
            position: start,
            next_edit: first_edit,
            stream: Appender::new(streams.manifest.next_part_name()),
            unwritten: Vec::new(),
            cut: (0, Cut::NONE),
            rest: None,
            splits: self.splits,
            is_ending: false,
        })
    }

    pub fn request(&mut self, streams: &mut Streams, budget: u64) -> Request {
        self.copy = self.copy.take().or_else(|| self.begin(streams, budget));
        let Some(copy) = &mut self.copy else { return Request::Yield };
        copy.is_ending = copy.cursor.is_done() || copy.rest.is_some();
        if !copy.is_ending && copy.unwritten.len() < MAX_WRITE {
            return copy.cursor.request();
        }
        let mut steps = Vec::new();
        let len = if copy.is_ending { copy.unwritten.len() } else { MAX_WRITE };
        copy.stream.append(&copy.unwritten[..len], &mut steps);
        copy.unwritten.drain(..len);
        if copy.is_ending {
            copy.end(streams, self.index.part_of(copy.range.start), &mut steps);
        }
        Request::Write { steps }
    }

    /// Returns how many bytes have been freed.
    pub fn accept(&mut self, streams: &Streams, response: Response) -> Result<u64, StoreError> {
        let Some(mut copy) = self.copy.take() else { return Ok(0) };
        if !copy.is_ending {
            let mut cursor = std::mem::replace(&mut copy.cursor, Cursor::ENDED);
            cursor.accept(response, &mut |mark, payload| {
                copy.take_chunk(&self.edits, &streams.manifest.parts[mark.part], mark, payload);
                Ok(())
            })?;
            self.copy = Some(Copy { cursor, ..copy });
            return Ok(0);
        }
        let Range { start, end } = copy.range;
        self.edits.truncate(copy.first_edit);
        self.index.parts.truncate(self.index.part_of(start) + 1);
        if let Some(part) = self.index.parts.last_mut() {
            part.end = start;
        }
        Ok((end - start).saturating_sub(copy.len))
    }

    /// Returns how many bytes the step was to write, if there was one.
    pub fn abandon_step(&mut self, streams: &mut Streams) -> Option<u64> {
        let copy = self.copy.take()?;
        streams.discard(copy.stream.name);
        Some(copy.len)
    }
}

impl Copy {
    fn take_chunk(&mut self, edits: &[Edit], part: &Part, mark: Mark, payload: &[u8]) {
        let end = mark.position + payload.len() as u64;
        let within = |position: u64| (position - mark.position) as usize;
        let first = part.start.filter(|start| start.place.offset == mark.place.offset);
        let up_to = |position| {
            first.map_or(Cut::NONE, |start| start.skipped).followed_by(&payload[..within(position)])
        };
        if (mark.position..end).contains(&self.range.start) {
            self.cut = match up_to(self.range.start) {
                _ if self.range.start == mark.position => (mark.place.offset, Cut::NONE),
                cut => (mark.place.offset + HEADER as u64 + u64::from(cut.kept), cut),
            };
        }
        if (mark.position..end).contains(&self.range.end) {
            self.rest = Some(Start { place: mark.place, skipped: up_to(self.range.end) });
        }
        while self.position < end.min(self.range.end) {
            let edit = edits.get(self.next_edit).filter(|edit| edit.range.start < end);
            let kept_end = edit.map_or(end, |edit| edit.range.start);
            self.unwritten.extend_from_slice(&payload[within(self.position)..within(kept_end)]);
            self.position = edit.map_or(end, |edit| edit.range.end);
            if let Some(edit) = edit {
                self.unwritten.extend_from_slice(edit.replacement);
                self.next_edit += 1;
            }
        }
    }

    /// Puts the new part in the place of all from its start, which lies in the part `first`.
    fn end(&self, streams: &mut Streams, first: usize, steps: &mut Vec<Step>) {
        let manifest = streams.change_manifest();
        let (len, cut) = self.cut;
        let head = Part { len, cut: Some(cut), ..manifest.parts[first].clone() };
        let copy = Part::whole(self.stream.name.clone(), head.is_snapshot, self.stream.len);
        let rest = self.rest.map(|start| Part { start: Some(start), ..manifest.parts[self.last].clone() });
        let is_sparse =
            self.splits || manifest.parts.iter().any(|part| part.name == head.name && part.start.is_some());
        let name = head.name.clone();
        if copy.len > 0 {
            manifest.last_part += 1;
            steps.push(self.stream.flush());
        }
        let later = manifest.parts.split_off(self.last + 1);
        manifest.parts.truncate(first);
        manifest
            .parts
            .extend([head, copy].into_iter().filter(|part| part.bytes() > 0).chain(rest).chain(later));
        streams.write_manifest(steps);
        if is_sparse {
            streams.discard_gaps(&name, steps);
        } else if len > 0 {
            steps.push(Step::Truncate { name, length: len });
        }
    }
}
