//! Gives strings small numbers, which index the arrays that hold what is known of each.

use crate::types::blob::Blob;
use crate::types::table::Table;

#[derive(Default)]
pub struct Dictionary {
    /// Each with its number as its tail.
    table: Table<Blob>,
    texts: Vec<Option<Blob>>,
    /// The first four bytes of each, so that a search by prefix reads one array and few strings.
    starts: Vec<u32>,
    free: Vec<u32>,
    bytes: usize,
}

fn start_of(text: &[u8]) -> u32 {
    text.iter().take(4).rev().fold(0, |start, byte| start << 8 | u32::from(*byte))
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// All numbers are below this.
    pub fn end(&self) -> usize {
        self.texts.len()
    }

    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<u32> {
        Some(u32::from_le_bytes(*self.table.get(text)?.tail().first_chunk()?))
    }

    /// `None` for a number that is not in use.
    #[inline]
    pub fn text(&self, number: u32) -> Option<&[u8]> {
        Some(self.texts.get(number as usize)?.as_ref()?.key())
    }

    /// Finds it, or gives it a number: one that has been freed, or else the next.
    pub fn add(&mut self, text: &[u8]) -> u32 {
        if let Some(number) = self.find(text) {
            return number;
        }
        let number = self.free.pop().unwrap_or_else(|| {
            self.texts.push(None);
            self.starts.push(0);
            self.texts.len() as u32 - 1
        });
        let blob = Blob::new(text, &number.to_le_bytes());
        self.bytes += blob.memory();
        self.table.insert(blob.clone());
        self.texts[number as usize] = Some(blob);
        self.starts[number as usize] = start_of(text);
        number
    }

    pub fn remove(&mut self, number: u32) {
        if let Some(blob) = self.texts[number as usize].take() {
            self.bytes -= blob.memory();
            self.table.remove(blob.key());
            self.free.push(number);
        }
    }

    pub fn visit_prefixed(&self, prefix: &[u8], visit: &mut dyn FnMut(u32, &[u8])) {
        let (wanted, mask) = (start_of(prefix), start_of(&[0xFF; 4][..prefix.len().min(4)]));
        for (number, start) in (0..).zip(&self.starts) {
            if start & mask == wanted
                && let Some(text) = self.text(number).filter(|text| text.starts_with(prefix))
            {
                visit(number, text);
            }
        }
    }

    pub fn memory(&self) -> usize {
        self.bytes + self.table.memory(16, &|_| 0) + 8 * self.texts.capacity()
    }

    /// For freeing it in slices.
    pub fn into_pieces(self) -> impl Iterator<Item = ()> {
        self.table.into_entries().map(drop).chain(self.texts.into_iter().map(drop))
    }
}
