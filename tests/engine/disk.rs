use std::collections::{BTreeMap, BTreeSet};

use minium::persist::{Request, Response, Step};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stream {
    pub bytes: Vec<u8>,
    /// How much would survive a power cut; `None` if the stream itself might not.
    flushed: Option<usize>,
    /// The blocks that have been discarded.
    holes: BTreeSet<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Disk {
    pub streams: BTreeMap<String, Stream>,
    /// In bytes. Each stream takes whole blocks of them.
    pub capacity: Option<usize>,
}

const BLOCK: usize = 512;

impl Disk {
    pub fn put(&mut self, name: &str, bytes: Vec<u8>) {
        self.streams
            .insert(name.into(), Stream { flushed: Some(bytes.len()), bytes, holes: BTreeSet::new() });
    }

    pub fn bytes(&mut self, name: &str) -> &mut Vec<u8> {
        &mut self.streams.get_mut(name).unwrap().bytes
    }

    pub fn size(&self) -> usize {
        self.streams.values().map(|stream| stream.bytes.len()).sum()
    }

    /// The blocks in use, in bytes.
    pub fn usage(&self) -> usize {
        self.streams
            .values()
            .map(|stream| stream.bytes.len().next_multiple_of(BLOCK) - stream.holes.len() * BLOCK)
            .sum()
    }

    fn room(&self) -> usize {
        self.capacity.map_or(usize::MAX / 2, |capacity| capacity.saturating_sub(self.usage()) / BLOCK * BLOCK)
    }

    /// Returns whether it had room.
    pub fn apply(&mut self, step: Step) -> bool {
        match step {
            Step::Append { name, offset, bytes } => {
                if offset == 0 {
                    let stream = self.streams.entry(name.clone()).or_default();
                    *stream = Stream {
                        bytes: Vec::new(),
                        flushed: stream.flushed.map(|_| 0),
                        holes: BTreeSet::new(),
                    };
                }
                let (room, stream, offset) = (self.room(), self.bytes(&name), offset as usize);
                let end = (offset + bytes.len()).min(stream.len().next_multiple_of(BLOCK) + room);
                assert!(offset <= stream.len(), "a gap in {name}");
                stream.resize(end.max(stream.len()), 0);
                stream[offset..end].copy_from_slice(&bytes[..end - offset]);
                return end == offset + bytes.len();
            }
            Step::Flush { name } => {
                let bytes = std::mem::take(self.bytes(&name));
                self.put(&name, bytes);
            }
            Step::Replace { bytes, .. } if bytes.len() > self.room() => return false,
            Step::Replace { name, bytes } => self.put(&name, bytes),
            Step::Truncate { name, length } => {
                let bytes = self.bytes(&name)[..length as usize].to_vec();
                self.put(&name, bytes);
            }
            Step::Discard { name, offset, end } => {
                if let Some(stream) = self.streams.get_mut(&name) {
                    let (offset, end) = (offset as usize, stream.bytes.len().min(end as usize));
                    stream.bytes[offset.min(end)..end].fill(0xFF);
                    stream.holes.extend(offset.div_ceil(BLOCK)..end / BLOCK);
                }
            }
            Step::Claim { .. } | Step::Clear { .. } | Step::Guard { .. } => {
                unreachable!("only tabs ask for these")
            }
            Step::Remove { name } => _ = self.streams.remove(&name),
        }
        true
    }

    pub fn answer(&mut self, request: Request) -> Response {
        match request {
            Request::List => Response::Listing(
                self.streams.iter().map(|(name, it)| (name.clone(), it.bytes.len() as u64)).collect(),
            ),
            Request::Read { name, offset } => {
                Response::Bytes(self.bytes(&name)[offset as usize..].iter().copied().take(70_001).collect())
            }
            Request::Yield => Response::Written,
            Request::Census => unreachable!("only tabs ask for it"),
            Request::Write { steps } => {
                let has_room = steps.into_iter().all(|step| self.apply(step));
                if has_room { Response::Written } else { Response::Full { is_partial: true } }
            }
        }
    }

    /// The process dies partway through a write.
    pub fn interrupt(&mut self, mut steps: Vec<Step>, random: &mut fastrand::Rng) {
        steps.truncate(random.usize(..=steps.len()));
        if let Some(Step::Append { bytes, .. }) = steps.last_mut() {
            bytes.truncate(random.usize(..=bytes.len()));
        }
        self.answer(Request::Write { steps });
    }

    /// What was not flushed is cut short, or ends in zeros.
    pub fn cut_power(&mut self, random: &mut fastrand::Rng) {
        for (name, Stream { mut bytes, flushed, .. }) in std::mem::take(&mut self.streams) {
            let (len, kept) = (bytes.len(), random.usize(flushed.unwrap_or(0)..=bytes.len()));
            bytes.truncate(kept);
            bytes.resize(if random.bool() { len } else { kept }, 0);
            if flushed.is_some() || random.bool() {
                self.put(&name, bytes);
            }
        }
    }
}
