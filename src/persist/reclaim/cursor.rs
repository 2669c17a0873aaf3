//! Reading the payload of a run of parts, with the position of each chunk in it.

use crate::persist::manifest::{Part, Place};
use crate::persist::reader::ChunkReader;
use crate::persist::storage::{Request, Response, StoreError};

/// Positions count the bytes of payload: the snapshot's from 0, and the closed logs' from here.
pub const LOGS_START: u64 = 1 << 56;

/// The start of a chunk.
#[derive(Clone, Copy)]
pub struct Mark {
    pub position: u64,
    /// An index in the manifest.
    pub part: usize,
    pub place: Place,
}

/// Takes a chunk's payload. Its error says what is wrong with that.
type Visit<'a> = &'a mut dyn FnMut(Mark, &[u8]) -> Result<(), String>;

pub struct Cursor {
    /// Those still to be read, the present one last.
    parts: Vec<Part>,
    chunks: Option<ChunkReader>,
    next: Mark,
}

impl Cursor {
    pub const ENDED: Self =
        Self { parts: Vec::new(), chunks: None, next: Mark { position: 0, part: 0, place: Place::START } };

    /// Reads from `start` to the end of `parts`, which are a manifest's first.
    pub fn new(parts: &[Part], start: Mark) -> Self {
        let parts = parts[start.part..].iter().rev().cloned().collect();
        let mut cursor = Self { parts, chunks: None, next: start };
        cursor.open_part();
        cursor
    }

    fn open_part(&mut self) {
        self.chunks = self.parts.last().map(|part| {
            let mut chunks = ChunkReader::new(part);
            if self.next.place.offset == 0 {
                self.next.place = part.first_place();
            }
            chunks.seek(self.next.place);
            if !part.is_snapshot {
                self.next.position = self.next.position.max(LOGS_START);
            }
            chunks
        });
    }

    pub fn is_done(&self) -> bool {
        self.chunks.is_none()
    }

    pub fn request(&self) -> Request {
        self.chunks.as_ref().map_or(Request::Yield, ChunkReader::request)
    }

    /// Takes the answer to [`Cursor::request`], and visits the chunks that it completes.
    pub fn accept(&mut self, response: Response, visit: Visit) -> Result<(), StoreError> {
        let (Some(chunks), Response::Bytes(bytes)) = (&mut self.chunks, response) else { return Ok(()) };
        let mut read = || {
            chunks.feed(&bytes)?;
            while let Some(chunk) = chunks.next_chunk()? {
                visit(self.next, chunk.payload)?;
                self.next.position += chunk.payload.len() as u64;
                self.next.place = chunks.place();
            }
            if chunks.has_read_all() && !chunks.has_passed_all() {
                Err("its end is damaged".into())
            } else {
                Ok(())
            }
        };
        read().map_err(|cause: String| StoreError::corrupt(&chunks.passed.name, &cause))?;
        if chunks.has_read_all() {
            self.parts.pop();
            self.next.part += 1;
            self.next.place = Place::START;
            self.open_part();
        }
        Ok(())
    }
}
