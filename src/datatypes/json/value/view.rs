//! The one way to read a value, however it is held.

use super::flat::{self, Container};
use super::number::Number;
use super::tree::Tree;

/// Bytes of a flat container that are walked in one step of a path's work.
const BYTES_PER_STEP: usize = 64;

#[derive(Clone, Copy)]
pub enum View<'a> {
    Flat(&'a [u8]),
    Tree(&'a Tree),
}

/// A value's type, with its contents unless it is a container.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape<'a> {
    Null,
    Boolean(bool),
    Number(Number),
    /// Valid UTF-8.
    String(&'a [u8]),
    Array,
    Object,
}

/// An array's element or an object's member.
#[derive(Clone, Copy)]
pub struct Child<'a> {
    /// A flat string, or nothing in an array.
    pub(in crate::datatypes::json) flat_name: &'a [u8],
    pub value: View<'a>,
}

impl<'a> Child<'a> {
    /// Empty in an array.
    #[inline]
    pub fn name(&self) -> &'a [u8] {
        if self.flat_name.is_empty() { b"" } else { flat::text(self.flat_name) }
    }
}

impl<'a> View<'a> {
    #[inline]
    pub fn shape(self) -> Shape<'a> {
        match self {
            Self::Flat(bytes) => flat::shape(bytes),
            Self::Tree(tree) if tree.container() == Container::Object => Shape::Object,
            Self::Tree(_) => Shape::Array,
        }
    }

    #[inline]
    pub fn container(self) -> Option<Container> {
        match self {
            Self::Flat(bytes) => Container::of(bytes),
            Self::Tree(tree) => Some(tree.container()),
        }
    }

    pub fn is_array(self) -> bool {
        matches!(self.container(), Some(Container::Array(_)))
    }

    pub fn is_object(self) -> bool {
        self.container() == Some(Container::Object)
    }

    pub fn number(self) -> Option<Number> {
        if let Shape::Number(number) = self.shape() { Some(number) } else { None }
    }

    /// Returns whether it is an array of exactly as many numbers as `out` has room for.
    pub fn read_numbers(self, out: &mut [f64]) -> bool {
        match self {
            _ if !self.is_array() => false,
            Self::Flat(bytes) => flat::read_numbers(&bytes[flat::HEADER..], out),
            Self::Tree(tree) if tree.count() != out.len() => false,
            Self::Tree(tree) => (tree.nodes().zip(out.chunks_mut(1)))
                .all(|(node, out)| node.flat().is_some_and(|bytes| flat::read_numbers(bytes, out))),
        }
    }

    /// A quick way to read most embeddings. Returns whether it has appended an array's `count` numbers as `f32`s,
    /// without rounding any.
    pub fn copy_singles(self, count: usize, out: &mut Vec<u8>) -> bool {
        matches!(self, Self::Flat(bytes) if self.is_array() && flat::copy_singles(&bytes[flat::HEADER..], count, out))
    }

    /// It tells this value from every other in its document.
    pub fn address(self) -> usize {
        match self {
            Self::Flat(bytes) => bytes.as_ptr().addr(),
            Self::Tree(tree) => std::ptr::from_ref(tree).addr(),
        }
    }

    pub fn string(self) -> Option<&'a [u8]> {
        if let Shape::String(text) = self.shape() { Some(text) } else { None }
    }

    /// Its bytes in the flat encoding.
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Flat(bytes) => bytes.len(),
            Self::Tree(tree) => tree.size(),
        }
    }

    /// The work of finding or counting its children.
    pub fn steps(self) -> usize {
        match self {
            Self::Flat(bytes) if self.container().is_some() => 1 + bytes.len() / BYTES_PER_STEP,
            _ => 1,
        }
    }

    /// The number of its children. Only a container has any.
    #[inline(never)]
    pub fn count(self) -> usize {
        match self {
            Self::Tree(tree) => tree.count(),
            Self::Flat(bytes) if self.is_array() => flat::count(&bytes[flat::HEADER..]),
            Self::Flat(_) => self.children().count(),
        }
    }

    pub fn has_children(self) -> bool {
        self.children().next().is_some()
    }

    #[inline(never)]
    pub fn children(self) -> Children<'a> {
        match self {
            Self::Tree(tree) => Children::Tree { tree, next: 0 },
            Self::Flat(bytes) => Children::Flat {
                rest: if self.container().is_some() { &bytes[flat::HEADER..] } else { &[] },
                has_names: self.is_object(),
            },
        }
    }

    pub fn child(self, position: usize) -> Option<Child<'a>> {
        self.children().nth(position)
    }

    /// An object's member, with its position.
    pub fn member(self, name: &[u8]) -> Option<(usize, Self)> {
        match self {
            _ if !self.is_object() => None,
            Self::Tree(tree) => tree.position_of(name).map(|position| (position, tree.child(position).value)),
            Self::Flat(_) => {
                let (position, child) =
                    self.children().enumerate().find(|(_, child)| child.name() == name)?;
                Some((position, child.value))
            }
        }
    }

    /// How many containers lie inside each other in it.
    pub fn depth(self) -> usize {
        self.container()
            .map_or(0, |_| 1 + self.children().map(|child| child.value.depth()).max().unwrap_or(0))
    }
}

pub enum Children<'a> {
    Flat { rest: &'a [u8], has_names: bool },
    Tree { tree: &'a Tree, next: usize },
}

impl<'a> Iterator for Children<'a> {
    type Item = Child<'a>;

    #[inline(never)]
    fn next(&mut self) -> Option<Child<'a>> {
        match self {
            Self::Flat { rest: [], .. } => None,
            Self::Flat { rest, has_names } => {
                let flat_name = if *has_names { flat::take(rest) } else { &[] };
                Some(Child { flat_name, value: View::Flat(flat::take(rest)) })
            }
            Self::Tree { tree, next } => (*next < tree.count()).then(|| {
                *next += 1;
                tree.child(*next - 1)
            }),
        }
    }

    #[inline(never)]
    fn nth(&mut self, skipped: usize) -> Option<Child<'a>> {
        match self {
            Self::Tree { next, .. } => *next = next.saturating_add(skipped),
            Self::Flat { .. } => (0..skipped).try_for_each(|_| self.next().map(drop))?,
        }
        self.next()
    }
}
