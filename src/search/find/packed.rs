//! The option PACKED, with which documents' vectors travel as bytes beside their text.
//!
//! Printing and parsing the numbers of a page would take twenty times as long as finding it. The bytes have a record
//! for each vector field of each document: the width of its numbers, which is 4 or 8, and those as little-endian
//! floats. The text then has `0` in that place. A width of 0 says that the text has whatever is there.

use crate::datatypes::json::value::{Container, View};
use crate::search::definition::{Definition, Kind};
use crate::search::source::{Item, Source, numbers_of};
use crate::search::vector::{Element, Options};

/// Returns the addresses of the arrays that it has appended.
pub fn pack_vectors(definition: &Definition, root: View, out: &mut Vec<u8>) -> Vec<usize> {
    let mut packed = Vec::new();
    for field in &definition.fields {
        let Kind::Vector(options) = &field.kind else { continue };
        let (mut last, mut matches) = (None, 0);
        _ = field.locator.visit(Source::Json(root), &mut |item| {
            matches += 1;
            if let Item::Json(view) = item {
                last = Some(view);
            }
            Ok(())
        });
        // An array that has been rounded to fewer bits prints with fewer digits, and so reads back as other doubles.
        let array = last.filter(|it| matches == 1 && it.container() == Some(Container::ARRAY));
        let record = out.len();
        out.push(0);
        if let Some((array, element)) = array.and_then(|it| Some((it, append(it, options, out)?))) {
            out[record] = element.width() as u8;
            packed.push(array.address());
        }
    }
    packed
}

/// In the narrower type, if that holds all the numbers.
fn append(array: View, options: &Options, out: &mut Vec<u8>) -> Option<Element> {
    if array.copy_singles(options.dimensions(), out) {
        return Some(Element::Float32);
    }
    let numbers = numbers_of(array, options)?;
    let is_single = numbers.iter().all(|it| f64::from(*it as f32) == *it);
    let element = if is_single { Element::Float32 } else { Element::Float64 };
    element.push(&numbers, out);
    Some(element)
}
