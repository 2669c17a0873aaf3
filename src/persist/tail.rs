//! Reading a log's tail: its latest commits, which a leader of tabs keeps in a stream each.
//!
//! `tail-E-0`, `tail-E-1` and so on follow the end of the last log. An empty one is a seal, and holds no data.

use super::manifest::{generation_of, log_name};
use super::storage::{Request, Response, Step};

/// How the names of an epoch's tail begin.
pub fn prefix(epoch: u64) -> String {
    format!("tail-{epoch}-")
}

pub fn name(epoch: u64, index: u64) -> String {
    format!("tail-{epoch}-{index}")
}

/// The epoch and the index.
pub fn place_of(name: &str) -> Option<(u64, u64)> {
    let (epoch, index) = name.strip_prefix("tail-")?.split_once('-')?;
    epoch.parse().ok().zip(index.parse().ok())
}

/// Stands between a recovery and the storage, and makes the tail look like a part of the log.
#[derive(Default)]
pub struct TailReader {
    log: String,
    log_len: u64,
    /// The streams of the tail, and where each ends in the log.
    parts: Vec<(String, u64)>,
    /// What has been read of them.
    bytes: Vec<u8>,
    is_reading: bool,
}

impl TailReader {
    pub fn redirect(&mut self, request: Request) -> Request {
        let Request::Read { name, offset } = &request else { return request };
        let mut start = self.log_len;
        for (part, end) in self.parts.iter().filter(|_| *name == self.log) {
            if (start..*end).contains(offset) {
                self.is_reading = true;
                return Request::Read { name: part.clone(), offset: offset - start };
            }
            start = *end;
        }
        request
    }

    pub fn observe(&mut self, response: &mut Response) {
        match (response, std::mem::take(&mut self.is_reading)) {
            (Response::Listing(listing), _) => self.lengthen_log(listing),
            (Response::Bytes(bytes), true) => self.bytes.extend_from_slice(bytes),
            _ => {}
        }
    }

    fn lengthen_log(&mut self, listing: &mut [(String, u64)]) {
        let mut parts: Vec<_> =
            listing.iter().filter_map(|(name, len)| Some((place_of(name)?, *len))).collect();
        self.log = log_name(listing.iter().filter_map(|(name, _)| generation_of(name)).max().unwrap_or(0));
        let Some((_, log_len)) = listing.iter_mut().find(|(name, _)| *name == self.log) else { return };
        self.log_len = *log_len;
        // There are few, and a sort for this type would add to the download.
        while let Some(first) = (0..parts.len()).min_by_key(|it| parts[*it].0) {
            let ((epoch, index), len) = parts.swap_remove(first);
            *log_len += len;
            self.parts.push((name(epoch, index), *log_len));
        }
    }

    /// Adds what was read to the log itself. The leader removes the tail in the same write, as it seals it.
    pub fn fold(&mut self) -> Option<Step> {
        let (name, bytes) = (self.log.clone(), std::mem::take(&mut self.bytes));
        (!bytes.is_empty()).then_some(Step::Append { name, offset: self.log_len, bytes })
    }
}
