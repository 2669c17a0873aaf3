//! An owned value.

use std::rc::Rc;

use super::flat::{self, Container};
use super::number::Number;
use super::tree::Tree;
use super::view::View;
use crate::memory;

/// What fits beside the tag and the length in a node of 12 bytes. Every number does.
const INLINE: usize = 10;

#[derive(Clone)]
pub enum Node {
    Inline(u8, [u8; INLINE]),
    Flat(Rc<[u8]>),
    Tree(Rc<Tree>),
}

impl Default for Node {
    fn default() -> Self {
        Self::of_flat(&[flat::NULL])
    }
}

impl From<Tree> for Node {
    fn from(tree: Tree) -> Self {
        let mut node = Self::Tree(Rc::new(tree));
        node.settle();
        node
    }
}

impl Node {
    #[inline(never)]
    pub fn of_flat(bytes: &[u8]) -> Self {
        if bytes.len() > INLINE {
            return Self::Flat(bytes.into());
        }
        let mut inline = [0; INLINE];
        inline[..bytes.len()].copy_from_slice(bytes);
        Self::Inline(bytes.len() as u8, inline)
    }

    fn written(size: usize, write: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut bytes = Vec::with_capacity(size);
        write(&mut bytes);
        Self::of_flat(&bytes)
    }

    pub fn boolean(value: bool) -> Self {
        Self::of_flat(&[if value { flat::TRUE } else { flat::FALSE }])
    }

    pub fn number(number: Number) -> Self {
        Self::written(flat::MAX_NUMBER, |out| flat::write_number(out, number))
    }

    pub fn count(count: usize) -> Self {
        Self::number(Number::Integer(count as i64))
    }

    pub fn string(text: &[u8]) -> Self {
        Self::written(flat::string_size(text.len()), |out| flat::write_string(out, text))
    }

    pub fn empty(container: Container) -> Self {
        Self::of_flat(&container.header(0))
    }

    /// A copy that shares nothing.
    pub fn of_view(view: View) -> Self {
        match view {
            View::Flat(bytes) => Self::of_flat(bytes),
            View::Tree(tree) => {
                let mut tree = tree.clone();
                tree.unshare();
                Self::Tree(Rc::new(tree))
            }
        }
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        match self {
            Self::Inline(len, bytes) => View::Flat(&bytes[..usize::from(*len)]),
            Self::Flat(bytes) => View::Flat(bytes),
            Self::Tree(tree) => View::Tree(tree),
        }
    }

    #[inline]
    pub fn flat(&self) -> Option<&[u8]> {
        if let View::Flat(bytes) = self.view() { Some(bytes) } else { None }
    }

    pub fn size(&self) -> usize {
        self.view().size()
    }

    /// Makes a container ready for changes, which [`Node::settle`] must follow.
    pub fn open(&mut self) -> &mut Tree {
        if let Some(bytes) = self.flat() {
            let container = Container::of(bytes).expect("a container");
            *self = Self::Tree(Rc::new(Tree::of_flat(container, &bytes[flat::HEADER..])));
        }
        let Self::Tree(tree) = self else { unreachable!("it has been opened") };
        Rc::make_mut(tree)
    }

    /// Makes a small container flat again.
    pub fn settle(&mut self) {
        if let Self::Tree(tree) = self
            && tree.size() <= flat::MAX_CONTAINER
        {
            *self = Self::written(tree.size(), |out| tree.write_flat(out));
        }
    }

    /// Changes one child of a container, which it may leave open.
    pub fn edit_child(&mut self, position: usize, change: &mut dyn FnMut(&mut Self)) {
        let plain = self.view().container().filter(|it| it.narrow_precision().is_none());
        let (Some(bytes), Some(container)) = (self.flat(), plain) else {
            return self.open().edit(position, change);
        };
        let per_child = 1 + usize::from(container == Container::Object);
        let mut after = &bytes[flat::HEADER..];
        (1..(position + 1) * per_child).for_each(|_| _ = flat::take(&mut after));
        let before = &bytes[flat::HEADER..bytes.len() - after.len()];
        let mut child = Self::of_flat(flat::take(&mut after));
        change(&mut child);
        let contents = before.len() + child.size() + after.len();
        match child.flat().filter(|_| flat::HEADER + contents <= flat::MAX_CONTAINER) {
            Some(new) => *self = Self::of_flat(&[&container.header(contents), before, new, after].concat()),
            None => self.open().edit(position, &mut |node| std::mem::swap(node, &mut child)),
        }
    }

    pub fn unshare(&mut self) {
        match self {
            Self::Inline(..) => {}
            Self::Flat(bytes) => _ = Rc::make_mut(bytes),
            Self::Tree(tree) => Rc::make_mut(tree).unshare(),
        }
    }

    /// Without its own size.
    pub fn memory(&self, samples: usize) -> usize {
        match self {
            Self::Inline(..) => 0,
            Self::Flat(bytes) => memory::footprint(2 * size_of::<usize>() + bytes.len()),
            Self::Tree(tree) => memory::of_shared::<Tree>() + tree.memory(samples),
        }
    }
}
