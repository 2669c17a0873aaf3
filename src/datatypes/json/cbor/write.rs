//! Writes a document for storage, at once or in pieces.
//!
//! Only an array that FPHA has rounded becomes a typed array, because that is how such an array is read back.

use std::rc::Rc;

use super::*;
use crate::datatypes::json::value::{Container, Node, Number, Precision, Shape, Tree, View, flat};

fn write_head(out: &mut Vec<u8>, major: u8, argument: u64) {
    if argument < u64::from(FOLLOWS) {
        out.push(major << 5 | argument as u8);
    } else {
        write_wide_head(out, major, argument, (argument.ilog2() as usize / 8 + 1).next_power_of_two());
    }
}

fn write_wide_head(out: &mut Vec<u8>, major: u8, argument: u64, width: usize) {
    out.push(major << 5 | (FOLLOWS + width.ilog2() as u8));
    out.extend_from_slice(&argument.to_be_bytes()[8 - width..]);
}

fn write_text(out: &mut Vec<u8>, text: &[u8]) {
    write_head(out, TEXT, text.len() as u64);
    out.extend_from_slice(text);
}

/// All but a container's children.
fn write_start(out: &mut Vec<u8>, value: View) {
    match value.shape() {
        Shape::Null => write_head(out, SIMPLE, NULL.into()),
        Shape::Boolean(value) => write_head(out, SIMPLE, if value { TRUE } else { FALSE }.into()),
        Shape::Number(Number::Integer(value @ ..0)) => write_head(out, NEGATIVE, !value as u64),
        Shape::Number(Number::Integer(value)) => write_head(out, UNSIGNED, value as u64),
        Shape::Number(Number::Unsigned(value)) => write_head(out, UNSIGNED, value),
        Shape::Number(Number::Float(value)) => {
            let narrowest = Precision::narrowest(value);
            let precision = if narrowest == Precision::BF16 { Precision::F32 } else { narrowest };
            write_wide_head(out, SIMPLE, precision.encode(value), precision.width());
        }
        Shape::String(text) => write_text(out, text),
        Shape::Object => write_head(out, MAP, value.count() as u64),
        Shape::Array => match value.container().and_then(Container::narrow_precision) {
            Some(precision) => {
                write_head(out, TAG, FLOAT_ARRAYS[precision as usize]);
                write_head(out, BYTES, (value.count() * precision.width()) as u64);
            }
            None => write_head(out, ARRAY, value.count() as u64),
        },
    }
}

/// Writes what comes before a child's value. Returns `false` if that was the whole child.
fn start_child(out: &mut Vec<u8>, container: Container, name: &[u8], value: View) -> bool {
    if container == Container::Object {
        write_text(out, name);
    } else if let (Some(precision), Some(number)) = (container.narrow_precision(), value.number()) {
        out.extend_from_slice(&precision.encode(number.to_f64()).to_le_bytes()[..precision.width()]);
        return false;
    }
    true
}

/// Floats have the same size here, so a run of them is copied at once, and then given its heads and byte order.
fn write_elements(out: &mut Vec<u8>, mut values: &[u8]) {
    const SINGLE: u8 = SIMPLE << 5 | (FOLLOWS + 2);
    while !values.is_empty() {
        let Some((floats, size)) = flat::take_floats(&mut values) else {
            encode(out, View::Flat(flat::take(&mut values)));
            continue;
        };
        let start = out.len();
        out.extend_from_slice(floats);
        for float in out[start..].chunks_exact_mut(size) {
            match float {
                [head, a, b, c, d] => (*head, *a, *b, *c, *d) = (SINGLE, *d, *c, *b, *a),
                [head, double @ ..] => {
                    *head = SINGLE + 1;
                    double.reverse();
                }
                [] => {}
            }
        }
    }
}

pub fn encode(out: &mut Vec<u8>, value: View) {
    write_start(out, value);
    let Some(container) = value.container() else { return };
    if let (View::Flat(bytes), Container::ARRAY) = (value, container) {
        return write_elements(out, &bytes[flat::HEADER..]);
    }
    for child in value.children() {
        if start_child(out, container, child.name(), child.value) {
            encode(out, child.value);
        }
    }
}

/// Encodes a frozen copy, one flat value at a time.
pub struct Encoder {
    root: Option<Node>,
    /// The trees that it is in, each with the position of its next child.
    open: Vec<(Rc<Tree>, usize)>,
}

impl Encoder {
    pub fn new(root: Node) -> Self {
        Self { root: Some(root), open: Vec::new() }
    }

    /// Returns `false` once all is written.
    pub fn step(&mut self, out: &mut Vec<u8>) -> bool {
        let next = match self.open.last_mut() {
            None if self.root.is_none() => return false,
            None => self.root.take(),
            Some((tree, next)) if *next < tree.count() => {
                let (child, node) = (tree.child(*next), tree.node(*next));
                *next += 1;
                start_child(out, tree.container(), child.name(), child.value).then(|| node.clone())
            }
            Some(_) => self.open.pop().and(None),
        };
        match next {
            Some(Node::Tree(tree)) => {
                write_start(out, View::Tree(&tree));
                self.open.push((tree, 0));
            }
            Some(flat) => encode(out, flat.view()),
            None => {}
        }
        true
    }
}
