//! One listpack of a long list, which may be compressed while it is far from both ends.
//!
//! Clones share it until one of them is opened.

use std::borrow::Cow;
use std::rc::Rc;

use super::listpack::Listpack;
use super::lzf;
use crate::memory;

/// A smaller node has too little to gain.
const MIN_COMPRESSED_SIZE: usize = 48;

#[derive(Clone)]
pub enum Node {
    Plain(Rc<Listpack>),
    Compressed(Rc<Compressed>),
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
    pub fn new(pack: Listpack) -> Self {
        Self::Plain(Rc::new(pack))
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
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
            *self = Self::new(compressed.expand());
        }
        let Self::Plain(pack) = self else { unreachable!() };
        Rc::make_mut(pack)
    }

    pub fn unshare(&mut self) {
        match self {
            Self::Plain(pack) => _ = Rc::make_mut(pack),
            Self::Compressed(compressed) => _ = Rc::make_mut(compressed),
        }
    }

    pub fn memory(&self) -> usize {
        match self {
            Self::Plain(pack) => memory::of_shared::<Listpack>() + pack.memory(),
            Self::Compressed(it) => memory::of_shared::<Compressed>() + memory::footprint(it.data.len()),
        }
    }

    pub fn compress(&mut self) {
        if let Self::Plain(pack) = self
            && pack.size() >= MIN_COMPRESSED_SIZE
            && let Some(data) = lzf::compress(pack.as_bytes())
        {
            *self = Self::Compressed(Rc::new(Compressed {
                data: data.into(),
                size: pack.size(),
                len: pack.len(),
            }));
        }
    }
}
