//! The stream of deterministic commands that repeats every write.

use super::feed::Feed;
use crate::resp::write_command;
use crate::text::element::Text;

/// More effects than this would make a commit that stalls the page, and that is twice in memory.
const MAX_WITHHELD: usize = 1 << 20;
/// A buffer longer than this grows by a quarter. Doubled, it would fit no hole, and the linear memory would grow.
const LONG_BUFFER: usize = 256 * 1024;
/// The most that RESP adds to a word, or takes to start a command.
const FRAMING: usize = 16;

/// Effects that may yet be taken back.
#[derive(Default)]
pub struct Withheld {
    /// Each with its database, and whether it is a write.
    commands: Vec<(usize, Vec<Vec<u8>>, bool)>,
    /// Past [`MAX_WITHHELD`] no more are kept.
    bytes: usize,
}

impl Withheld {
    fn push(&mut self, database: usize, words: &[&[u8]], is_write: bool) {
        if self.bytes <= MAX_WITHHELD {
            self.bytes += words.iter().map(|word| size_of::<Vec<u8>>() + word.len()).sum::<usize>();
        }
        if self.bytes <= MAX_WITHHELD {
            self.commands.push((database, words.iter().map(|word| word.to_vec()).collect(), is_write));
        }
    }
}

/// Effects that sync has yet to look at. Each run of them starts in database 0.
pub struct Transcript {
    bytes: Vec<u8>,
    database: Option<usize>,
}

impl Default for Transcript {
    fn default() -> Self {
        Self { bytes: Vec::new(), database: Some(0) }
    }
}

impl Transcript {
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(self).bytes
    }
}

#[derive(Default)]
pub struct Effects {
    /// Whether anything consumes the stream. If not, nothing is written.
    pub enabled: bool,
    logs: bool,
    /// `Some` in a primary that has had a replica.
    pub feed: Option<Feed>,
    /// Whether the running command has given its own effects, to stand in for its words.
    pub(crate) replaced: bool,
    /// What the log has yet to take.
    pending: Vec<u8>,
    /// How much of that is notes.
    noted: usize,
    /// One of those must outlast a power cut, as data must.
    pub(super) has_lasting_note: bool,
    /// The same without notes, while some tab keeps a copy of the data.
    pub tap: Option<Vec<u8>>,
    transcript: Option<Transcript>,
    /// What the stream has selected, if that can be relied on.
    database: Option<usize>,
    withheld: Option<Withheld>,
}

/// Writes a command, after a SELECT if the stream needs one.
pub(super) fn write_in(out: &mut Vec<u8>, selected: &mut Option<usize>, database: usize, words: &[&[u8]]) {
    if selected.replace(database) != Some(database) {
        write_command(out, &[b"SELECT", &Text::from(database as i64)]);
    }
    write_command(out, words);
}

impl Effects {
    pub fn set_logging(&mut self, logs: bool) {
        (self.logs, self.enabled) = (logs, logs || self.feed.is_some() || self.transcript.is_some());
    }

    pub fn set_feeding(&mut self, feeds: bool) {
        self.feed = feeds.then(|| self.feed.take().unwrap_or_default());
        self.set_logging(self.logs);
    }

    /// Returns the one that was being written.
    pub fn replace_transcript(&mut self, transcript: Option<Transcript>) -> Option<Transcript> {
        let old = std::mem::replace(&mut self.transcript, transcript);
        self.set_logging(self.logs);
        old
    }

    pub fn take_transcript(&mut self) -> Vec<u8> {
        self.transcript.as_mut().map_or_else(Vec::new, Transcript::take)
    }

    #[inline]
    pub(super) fn has_transcribed(&self) -> bool {
        self.transcript.as_ref().is_some_and(|it| !it.bytes.is_empty())
    }

    fn transcribe(&mut self, database: usize, words: &[&[u8]]) {
        if let Some(transcript) = &mut self.transcript {
            write_in(&mut transcript.bytes, &mut transcript.database, database, words);
        }
    }

    /// For a command that replicas must hear of, although it changes no data.
    pub fn relay(&mut self, database: usize, words: &[&[u8]]) {
        self.transcribe(database, words);
        match (&mut self.feed, &mut self.withheld) {
            (Some(_), Some(withheld)) => withheld.push(database, words, false),
            (Some(feed), None) => feed.push(database, words, false),
            (None, _) => {}
        }
    }

    #[inline]
    pub(super) fn push(&mut self, database: usize, words: &[&[u8]]) {
        if self.enabled {
            self.write(database, words);
        }
    }

    /// Keeps the effects that follow out of the stream. They are known to come to `bytes` at least.
    pub fn withhold(&mut self, bytes: usize) {
        let bytes = if self.enabled && bytes > MAX_WITHHELD { bytes } else { 0 };
        self.withheld = Some(Withheld { commands: Vec::new(), bytes });
    }

    /// `None` if they were too many to keep.
    pub fn stop_withholding(&mut self) -> Option<Withheld> {
        self.withheld.take().filter(|it| it.bytes <= MAX_WITHHELD)
    }

    pub fn release(&mut self, withheld: Withheld) {
        for (database, words, is_write) in withheld.commands {
            let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
            if is_write { self.push(database, &words) } else { self.relay(database, &words) }
        }
    }

    /// Whether an effect is worth the trouble of making it.
    #[inline]
    pub(super) fn are_wanted(&self) -> bool {
        self.enabled && self.withheld.as_ref().is_none_or(|it| it.bytes <= MAX_WITHHELD)
    }

    fn write(&mut self, database: usize, words: &[&[u8]]) {
        if let Some(withheld) = &mut self.withheld {
            return withheld.push(database, words, true);
        }
        if let Some(feed) = &mut self.feed {
            feed.push(database, words, true);
        }
        if self.transcript.is_some() {
            self.transcribe(database, words);
        }
        if !self.logs {
            return;
        }
        let start = self.pending.len();
        let longest = words.iter().map(|word| word.len() + FRAMING).sum::<usize>() + 3 * FRAMING;
        if start + longest > self.pending.capacity().max(LONG_BUFFER) {
            self.pending.reserve_exact(longest + start / 4);
        }
        write_in(&mut self.pending, &mut self.database, database, words);
        if let Some(tap) = &mut self.tap {
            tap.extend_from_slice(&self.pending[start..]);
        }
    }

    pub(super) fn push_note(&mut self, words: &[&[u8]]) {
        if self.logs {
            let start = self.pending.len();
            write_command(&mut self.pending, words);
            self.noted += self.pending.len() - start;
        }
    }

    #[inline]
    pub fn pending_len(&self) -> usize {
        self.pending.len()
    }

    /// Whether what is pending changes the data or a lasting note, and not only other notes.
    pub fn has_data(&self) -> bool {
        self.pending.len() > self.noted || self.has_lasting_note
    }

    pub fn has_notes(&self) -> bool {
        self.noted > 0
    }

    #[inline]
    pub(super) fn pending_capacity(&self) -> usize {
        self.pending.capacity()
    }

    pub fn take(&mut self) -> Vec<u8> {
        (self.noted, self.has_lasting_note) = (0, false);
        std::mem::take(&mut self.pending)
    }

    /// Drops what the running command has given. The log had `len` bytes pending before it.
    pub(super) fn take_back(&mut self, len: usize) {
        self.pending.truncate(len);
        self.noted = 0;
        self.transcript = None;
        self.set_feeding(false);
    }

    /// Makes what follows readable without what came before.
    pub fn restart(&mut self) {
        self.database = None;
    }
}
