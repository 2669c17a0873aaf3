//! Giving back the room of deleted data where a new snapshot does not fit beside the old streams.
//!
//! It goes in rounds. The open log is closed, and a [`Survey`] finds the stored records that no longer matter. A
//! [`Sift`] takes those out, a little at a time, and frees each old piece before it needs room for the next. That
//! covers keys that were deleted or overwritten. A key that only shrank is then written anew at the end of the closed
//! logs, which makes its history a matter for the next round.
//!
//! What is stored loads as the same data after every step, so a crash or a lack of room can stop it anywhere.

mod cursor;
mod histories;
mod rewrite;
mod sift;
mod survey;

use rewrite::Rewrite;
use sift::{BLOCK, Sift};
use survey::{Findings, Survey};

use super::storage::{Request, Response, StoreError};
use super::streams::Streams;
use crate::server::Server;

/// The room that it counts on until a write shows that there is less.
const PRESUMED_ROOM: u64 = 1 << 20;

enum Stage {
    ClosingLog,
    Surveying(Box<Survey>),
    Sifting(Box<Sift>, Rewrite),
    Rewriting(Rewrite),
    Done,
}

pub struct Reclaim {
    stage: Stage,
    room: u64,
    /// What the last rewriting wrote, less what has been freed since. Rounds go on only while they pay.
    unrepaid: u64,
    pub has_surveyed: bool,
    /// Whether the last round changed anything, so that another may find more.
    pub was_fruitful: bool,
    has_mostly_shrunk: bool,
}

impl Reclaim {
    pub fn new(known_room: u64) -> Self {
        Self {
            stage: Stage::ClosingLog,
            room: known_room.max(PRESUMED_ROOM),
            unrepaid: 0,
            has_surveyed: false,
            was_fruitful: false,
            has_mostly_shrunk: false,
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done)
    }

    /// `is_current` says that the logs have all that has happened in memory.
    pub fn request(&mut self, server: &mut Server, streams: &mut Streams, is_current: bool) -> Request {
        match &mut self.stage {
            Stage::ClosingLog if streams.log.len > 0 => {
                let mut steps = vec![streams.log.flush()];
                streams.close_log(&mut steps);
                streams.write_manifest(&mut steps);
                Request::Write { steps }
            }
            Stage::Surveying(survey) => survey.request(),
            Stage::Sifting(sift, _) => sift.request(streams, self.room / 2),
            Stage::Rewriting(rewrite) => rewrite.request(server, streams, is_current, self.room / 2),
            Stage::ClosingLog | Stage::Done => Request::Yield,
        }
    }

    /// Streams that cannot be read end the reclaim, but not the store, whose data is whole in memory.
    pub fn accept(&mut self, server: &Server, streams: &mut Streams, response: Response) {
        if self.advance(server, streams, response).is_err() {
            self.has_surveyed = true;
            streams.discard(streams.manifest.next_part_name());
        }
    }

    fn advance(&mut self, server: &Server, streams: &Streams, response: Response) -> Result<(), StoreError> {
        self.stage = match std::mem::replace(&mut self.stage, Stage::Done) {
            Stage::ClosingLog => Stage::Surveying(Box::new(Survey::new(&streams.manifest.parts))),
            Stage::Surveying(mut survey) => match survey.accept(server, response)? {
                false => Stage::Surveying(survey),
                true => {
                    let Findings { edits, index, shrunken, shrunken_bytes } = survey.into_findings();
                    self.has_surveyed = true;
                    self.was_fruitful = false;
                    self.has_mostly_shrunk = shrunken_bytes > streams.bytes() / 2;
                    Stage::Sifting(Box::new(Sift::new(edits, index)), Rewrite::new(shrunken))
                }
            },
            Stage::Sifting(mut sift, rewrite) => {
                let freed = sift.accept(streams, response)?;
                self.room += freed;
                self.was_fruitful |= freed > 0;
                self.unrepaid = self.unrepaid.saturating_sub(freed);
                match sift.is_done() {
                    false => Stage::Sifting(sift, rewrite),
                    true if self.unrepaid > 0 || sift.splits => Stage::Done,
                    true => Stage::Rewriting(rewrite),
                }
            }
            Stage::Rewriting(mut rewrite) => {
                rewrite.confirm();
                self.unrepaid = rewrite.written;
                if rewrite.is_done(self.room / 2) { after(&rewrite) } else { Stage::Rewriting(rewrite) }
            }
            Stage::Done => Stage::Done,
        };
        Ok(())
    }

    /// Whether it is about to rewrite most of the data, which a compaction does with less memory.
    pub fn prefers_compaction(&self) -> bool {
        self.has_mostly_shrunk && matches!(&self.stage, Stage::Rewriting(rewrite) if rewrite.written == 0)
    }

    /// Gives up the step that is half written. Returns whether there was one.
    pub fn abandon_step(&mut self, streams: &mut Streams) -> bool {
        let Stage::Sifting(sift, _) = &mut self.stage else { return false };
        let Some(len) = sift.abandon_step(streams) else { return false };
        // A step takes half of the room, so the next is three quarters of this one.
        self.room = self.room.min(len / 2 * 3);
        if len <= BLOCK {
            self.stage = Stage::Done;
        }
        true
    }

    /// Its own write found no room, and no more can be made.
    pub fn lacks_room(&mut self, server: &Server, streams: &mut Streams) {
        if let Stage::Sifting(sift, _) = &mut self.stage
            && server.saving.can_discard
            && sift.start_splitting()
        {
            sift.abandon_step(streams);
            return;
        }
        if !self.abandon_step(streams) {
            self.stage =
                if let Stage::Rewriting(rewrite) = &self.stage { after(rewrite) } else { Stage::Done };
        }
    }

    /// Its own write found no room, and is worth another try now.
    pub fn gains_room(&mut self, streams: &mut Streams, room: u64) {
        if let Stage::Sifting(sift, _) = &mut self.stage {
            sift.abandon_step(streams);
        }
        self.room = self.room.max(room);
    }
}

fn after(rewrite: &Rewrite) -> Stage {
    if rewrite.written > 0 { Stage::ClosingLog } else { Stage::Done }
}
