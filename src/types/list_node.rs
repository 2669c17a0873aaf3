//! One listpack of a long list, which may be compressed while it is far from both ends.

use std::borrow::Cow;

use super::listpack::Listpack;
use super::lzf;
use crate::memory;

/// A smaller node has too little to gain.
const MIN_COMPRESSED_SIZE: usize = 48;

#[derive(Clone)]
pub enum Node {
    Plain(Listpack),
    Compressed(Box<Compressed>),
}

#[derive(Clone)]
pub struct Compressed {
    data: Box<[u8]>,
    size: usize,
    len: usize,
}

impl Compressed {
    #[cold]
    fn expand(&self) -> Listpack {
        lzf::decompress(&self.data, self.size)
            .ok()
            .and_then(Listpack::from_bytes)
            .expect("room for a list node")
    }
}

impl Node {
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Plain(pack) => pack.len(),
            Self::Compressed(compressed) => compressed.len,
        }
    }

    /// The size of the listpack, compressed or not.
    #[inline]
    pub fn size(&self) -> usize {
        match self {
            Self::Plain(pack) => pack.size(),
            Self::Compressed(compressed) => compressed.size,
        }
    }

    #[inline]
    pub fn read(&self) -> Cow<'_, Listpack> {
        match self {
            Self::Plain(pack) => Cow::Borrowed(pack),
            Self::Compressed(compressed) => Cow::Owned(compressed.expand()),
        }
    }

    /// Leaves the node uncompressed.
    #[inline]
    pub fn open(&mut self) -> &mut Listpack {
        if let Self::Compressed(compressed) = self {
            *self = Self::Plain(compressed.expand());
        }
        let Self::Plain(pack) = self else { unreachable!() };
        pack
    }

    pub fn memory(&self) -> usize {
        match self {
            Self::Plain(pack) => pack.memory(),
            Self::Compressed(it) => memory::of_buffer::<Compressed>(1) + memory::footprint(it.data.len()),
        }
    }

    pub fn compress(&mut self) {
        if let Self::Plain(pack) = self
            && pack.size() >= MIN_COMPRESSED_SIZE
            && let Some(data) = lzf::compress(pack.as_bytes())
        {
            *self = Self::Compressed(Box::new(Compressed {
                data: data.into(),
                size: pack.size(),
                len: pack.len(),
            }));
        }
    }
}
