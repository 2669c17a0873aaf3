//! A connection's output, from when it is written until the log lets it go.

/// Three runs of whole replies, in order: free to go, waiting for the commit under way, and waiting for
/// the next one.
#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    released: usize,
    sealed: usize,
}

impl Outbox {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn push(&mut self, replies: &[u8]) {
        self.bytes.extend_from_slice(replies);
    }

    pub fn seal(&mut self) {
        self.sealed = self.bytes.len();
    }

    pub fn release_sealed(&mut self) {
        self.released = self.sealed;
    }

    pub fn take_released(&mut self) -> Vec<u8> {
        let len = std::mem::take(&mut self.released);
        if len == 0 {
            return Vec::new();
        }
        self.sealed -= len;
        let rest = self.bytes.split_off(len);
        std::mem::replace(&mut self.bytes, rest)
    }
}
