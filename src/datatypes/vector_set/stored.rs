//! A vector set as a key's value, and in Redis's RDB format.
//!
//! ```text
//! set:      dimensions  count  quantization | M << 8  flags  [inputs  "matrix"]  element...
//! element:  "name"  ["attributes"]  "vector"  number-of-integers  id  level | version << 24  list...  length | range << 32
//! list:     count  capacity  id...  [the farthest link, in version 1]
//! ```
//!
//! Minium writes version 0, for which Redis finds the farthest links itself. Each link is listed at both of its ends.
//! It is made when the second of them is read, so whatever is loaded has sound links.

use std::any::Any;
use std::collections::BTreeMap;

use super::codes::{Code, MAX_DIMENSIONS, Quantization, floats};
use super::projection::Projection;
use super::set::{M_RANGE, VectorSet};
use super::undo;
use crate::memory;
use crate::rdb::module::{self, Field, ModuleLoader, ModuleName};
use crate::rdb::{RdbError, ValueType};
use crate::types::blob::Blob;
use crate::types::extension::Extension;
use crate::types::limits::Limits;
use crate::types::output::Output;
use crate::types::value::{Pieces, Value};
use crate::vector::links::MAX_LEVEL;

pub const NAME: ModuleName = ModuleName::new(b"vectorset");
pub static TYPE: ValueType = ValueType::of_module::<Loader>();

const VERSION: u16 = 0;
const HAS_PROJECTION: u64 = 1;
const HAS_ATTRIBUTES: u64 = 2;
const MAX_SMALL_BYTES: usize = 16 * 1024;
/// How many numbers of a matrix are written in one step.
const MATRIX_STEP: usize = 4096;
const MALFORMED: RdbError = RdbError::Damaged("a malformed vector set");

impl Extension for VectorSet {
    fn type_name(&self) -> &'static str {
        "vectorset"
    }

    fn is_large(&self) -> bool {
        self.memory(1) > MAX_SMALL_BYTES
    }

    fn memory(&self, samples: usize) -> usize {
        let mut sizes = (0..self.graph.len).map(|node| self.elements[node].as_ref().map_or(0, Blob::memory));
        let names = self.names.memory(samples) + memory::estimate(self.len(), samples, &mut sizes);
        let matrix = self.projection.as_ref().map_or(0, |it| size_of_val(&*it.matrix));
        self.graph.memory() + self.elements.memory() + names + matrix
    }

    fn share(&self) -> Box<dyn Extension> {
        Box::new(self.clone())
    }

    fn unshare(&mut self) {
        self.graph.codes.rows.unshare();
        self.graph.links.unshare();
        let elements = std::mem::take(&mut self.elements);
        self.names = Default::default();
        self.attributed = 0;
        for node in 0..self.graph.len {
            if let Some(blob) = &elements[node] {
                self.label(node, blob.key(), blob.tail());
            }
        }
    }

    fn allows_copy(&self) -> bool {
        false
    }

    fn empty(&self) -> Box<dyn Extension> {
        Box::<Self>::default()
    }

    fn into_pieces(self: Box<Self>) -> Option<Pieces> {
        self.is_large().then(|| {
            let graph = self.graph.codes.rows.into_pieces().chain(self.graph.links.into_pieces());
            // The tree goes last, so that it frees the names in its smaller steps.
            Pieces::of(graph.chain(self.elements.into_pieces()).chain(self.names.into_pieces()))
        })
    }

    fn write(&self, out: &mut Output) -> u8 {
        module::write(out, NAME, VERSION, |out| {
            let flags = u64::from(self.projection.is_some()) * HAS_PROJECTION
                + u64::from(self.attributed > 0) * HAS_ATTRIBUTES;
            let settings = self.codes().quantization as u64 | (self.m as u64) << 8;
            write_integers(out.bytes, &[self.codes().dimensions as u64, self.len() as u64, settings, flags]);
            if let Some(Projection { inputs, matrix }) = self.projection.clone() {
                write_integers(out.bytes, &[inputs as u64]);
                module::start_string(out.bytes, size_of_val(&*matrix));
                out.each((0..matrix.len()).step_by(MATRIX_STEP), move |out, start| {
                    out.extend(matrix[start..].iter().take(MATRIX_STEP).flat_map(|it| it.to_le_bytes()));
                });
            }
            let frozen = self.clone();
            out.each(0..self.graph.len, move |out, node| write_element(&frozen, node, out));
        })
    }

    fn write_way_back(&self, old: &dyn Extension) -> Option<Vec<u8>> {
        undo::way_back(self, (old as &dyn Any).downcast_ref()?)
    }

    fn go_back(&mut self, way: &[u8]) -> Option<()> {
        undo::go_back(self, way)
    }
}

fn write_integers(out: &mut Vec<u8>, integers: &[u64]) {
    for integer in integers {
        Field::Integer(*integer).write(out);
    }
}

fn write_element(set: &VectorSet, node: u32, out: &mut Vec<u8>) {
    let code = set.codes().code(node);
    Field::String(set.name(node).into()).write(out);
    if set.attributed > 0 {
        Field::String(set.attributes(node).into()).write(out);
    }
    Field::String(code.bytes.into()).write(out);
    let count = 3 + set.graph.lists(node).map(|list| 2 + list.len() as u64).sum::<u64>();
    write_integers(out, &[count, u64::from(node) + 1, set.graph.links.level(node).into()]);
    for (level, list) in set.graph.lists(node).enumerate() {
        write_integers(out, &[list.len() as u64, (if level == 0 { 2 * set.m } else { set.m }) as u64]);
        for target in list {
            write_integers(out, &[u64::from(*target) + 1]);
        }
    }
    write_integers(out, &[u64::from(code.length.to_bits()) | u64::from(code.range.to_bits()) << 32]);
}

#[derive(Default)]
struct Loader {
    /// Once the first four integers have been read.
    set: Option<VectorSet>,
    count: u64,
    /// `HAS_PROJECTION` is cleared when the matrix has been read.
    flags: u64,
    /// The fields of the header or the element that is being read.
    strings: Vec<Vec<u8>>,
    integers: Vec<u64>,
    /// This many nodes, from the first, have the id that Minium gives them. The others are in `nodes_by_id`.
    in_order: u32,
    nodes_by_id: BTreeMap<u64, u32>,
}

impl Loader {
    fn read(&mut self, field: Field) -> Option<()> {
        let strings_per_element = if self.flags & HAS_ATTRIBUTES == 0 { 2 } else { 3 };
        match (field, &mut self.set) {
            (Field::Integer(integer), None) => {
                self.integers.push(integer);
                if self.integers.len() == 4 {
                    self.start()?;
                }
            }
            (field, Some(set)) if self.flags & HAS_PROJECTION != 0 => match (field, self.integers.pop()) {
                (Field::Integer(inputs), None) => self.integers.push(inputs),
                (Field::String(bytes), Some(inputs)) if (1..=MAX_DIMENSIONS as u64).contains(&inputs) => {
                    if bytes.len() as u64 != 4 * inputs * set.codes().dimensions as u64 {
                        return None;
                    }
                    set.projection =
                        Some(Projection { inputs: inputs as usize, matrix: floats(&bytes).collect() });
                    self.flags &= !HAS_PROJECTION;
                }
                _ => return None,
            },
            (Field::String(bytes), Some(_)) if self.strings.len() < strings_per_element => {
                self.strings.push(bytes.into());
            }
            (Field::Integer(integer), Some(_)) if self.strings.len() == strings_per_element => {
                self.integers.push(integer);
                if self.integers[0] == self.integers.len() as u64 - 1 {
                    self.add_element()?;
                    self.strings.clear();
                    self.integers.clear();
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn start(&mut self) -> Option<()> {
        let [dimensions, count, settings, flags] = std::mem::take(&mut self.integers).try_into().ok()?;
        let quantization = [Quantization::None, Quantization::Bytes, Quantization::Bits];
        let quantization = *quantization.get(usize::from(settings as u8))?;
        let m = (settings >> 8) as i64;
        let is_known = flags & !(HAS_PROJECTION | HAS_ATTRIBUTES) == 0;
        if !is_known || !(1..=MAX_DIMENSIONS as u64).contains(&dimensions) || !M_RANGE.contains(&m) {
            return None;
        }
        self.set = Some(VectorSet::new(quantization, dimensions as usize, m as usize));
        self.count = count;
        self.flags = flags;
        Some(())
    }

    fn node_with(&self, id: u64) -> Option<u32> {
        let is_in_order = (1..=self.in_order.into()).contains(&id);
        if is_in_order { Some(id as u32 - 1) } else { self.nodes_by_id.get(&id).copied() }
    }

    fn add_element(&mut self) -> Option<()> {
        let [_, id, word, ref rest @ .., floats] = *self.integers else { return None };
        let (top, version) = (word & 0xff_ffff, usize::try_from(word >> 24).ok().filter(|it| *it <= 1)?);
        let (mut rest, mut lists) = (rest, Vec::new());
        for _ in 0..=top {
            let count = usize::try_from(*rest.split_off(..2)?.first()?).ok()?;
            lists.push(
                rest.split_off(..count)?.iter().filter_map(|id| self.node_with(*id)).collect::<Vec<_>>(),
            );
            rest.split_off(..version)?;
        }
        lists.truncate(usize::from(MAX_LEVEL) + 1);
        let code = Code {
            bytes: self.strings.pop()?,
            length: f32::from_bits(floats as u32),
            range: f32::from_bits((floats >> 32) as u32),
        };
        let (name, attributes) = (&self.strings[0], self.strings.get(1).map_or(&[][..], Vec::as_slice));
        let is_id_new = self.node_with(id).is_none();
        let set = self.set.as_mut()?;
        if !rest.is_empty() || !is_id_new || !set.codes().fits(&code) || set.find(name).is_some() {
            return None;
        }

        let node = set.graph.len;
        if node == self.in_order && id == u64::from(node) + 1 {
            self.in_order += 1;
        } else {
            self.nodes_by_id.insert(id, node);
        }
        set.label(node, name, attributes);
        set.graph.resize(node + 1);
        set.graph.place(node, &code, lists.len());
        set.graph.attach(node, &lists);
        set.graph.links.offer_entry(node);
        Some(())
    }
}

impl ModuleLoader for Loader {
    const NAME: ModuleName = NAME;

    fn new(version: u16) -> Result<Self, RdbError> {
        (version == VERSION).then(Self::default).ok_or(MALFORMED)
    }

    fn add(&mut self, field: Field, _: &Limits) -> Result<(), RdbError> {
        self.read(field).ok_or(MALFORMED)
    }

    fn finish(self) -> Result<Value, RdbError> {
        let is_whole =
            |set: &VectorSet| self.count > 0 && set.len() as u64 == self.count && self.strings.is_empty();
        self.set.filter(is_whole).map(Value::from).ok_or(MALFORMED)
    }

    fn abandon(self) -> Option<Value> {
        self.set.map(Value::from)
    }
}
