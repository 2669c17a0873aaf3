//! What refers to what.
//!
//! Calls are read from wasm-bindgen's module. In it an address or a function pointer looks like any other number,
//! so those are read from the relocations of the linker's module, whose functions have the same names.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use wasmparser::{Operator, RelocationEntry, RelocationType, SymbolInfo};

use crate::module::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Function(u32),
    Slot(u32),
    /// A static or a constant, by its first address and the one after its last.
    Data(u32, u32),
}

pub type Items = BTreeSet<Item>;

#[derive(Default)]
pub struct Graph {
    pub edges: BTreeMap<Item, Items>,
    pub read_only: Vec<Range<u32>>,
    /// Functions whose calls become traps.
    pub traps: BTreeSet<u32>,
}

fn data_of(linked: &Module, symbol: &SymbolInfo) -> Option<Item> {
    let SymbolInfo::Data { symbol: Some(place), .. } = symbol else { return None };
    // Zeroed statics and the linker's own symbols are in no segment of the file.
    let start = linked.segments.get(place.index as usize)?.address + place.offset;
    Some(Item::Data(start, start + place.size))
}

/// wasm-bindgen takes 16 hexadecimal digits off the name of an export.
fn without_crate_id(name: &str) -> &str {
    let is_id = |id: &str| id.len() == 16 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    name.rsplit_once('_').filter(|(_, id)| is_id(id)).map_or(name, |(name, _)| name)
}

impl Graph {
    pub fn new(linked: &Module, bound: &Module) -> Result<Self> {
        let read_only =
            linked.segments.iter().filter(|it| it.is_read_only).map(|it| it.addresses()).collect();
        let mut graph = Self { read_only, ..Self::default() };
        graph.add_calls(bound)?;
        graph.add_pointers(linked, bound)?;
        Ok(graph)
    }

    fn add(&mut self, from: Item, to: Item) {
        self.edges.entry(from).or_default().insert(to);
    }

    fn add_calls(&mut self, bound: &Module) -> Result<()> {
        for (caller, body) in (bound.imports.len() as u32..).zip(&bound.bodies) {
            for operator in body.get_operators_reader()? {
                match operator? {
                    Operator::Call { function_index } | Operator::ReturnCall { function_index } => {
                        self.add(Item::Function(caller), Item::Function(function_index));
                    }
                    Operator::RefFunc { .. } => bail!("a function is referred to without a slot"),
                    _ => {}
                }
            }
        }
        for (&slot, &function) in &bound.slots {
            self.add(Item::Slot(slot), Item::Function(function));
        }
        Ok(())
    }

    fn add_pointers(&mut self, linked: &Module, bound: &Module) -> Result<()> {
        let slots: BTreeMap<u32, u32> =
            linked.slots.iter().map(|(&slot, &function)| (function, slot)).collect();
        let target_of = |entry: &RelocationEntry| -> Result<Option<Item>> {
            use RelocationType::*;
            Ok(match (entry.ty, linked.symbols.get(entry.index as usize)) {
                (TableIndexSleb | TableIndexI32, Some(SymbolInfo::Func { index, .. })) => {
                    Some(Item::Slot(*slots.get(index).context("a function pointer has no slot")?))
                }
                (MemoryAddrLeb | MemoryAddrSleb | MemoryAddrI32, Some(symbol)) => data_of(linked, symbol),
                (FunctionIndexLeb | TypeIndexLeb | GlobalIndexLeb | TableNumberLeb, _) => None,
                // These describe code for a debugger.
                (FunctionOffsetI32 | SectionOffsetI32 | GlobalIndexI32, _) => None,
                (other, _) => bail!("a relocation has the type {other:?}"),
            })
        };
        let mut pointers = BTreeMap::new();
        for (position, entry) in &linked.relocations {
            pointers.extend(target_of(entry)?.map(|target| (*position, target)));
        }

        // Two private functions can have one name. Each is then taken to refer to what both do.
        let mut namesakes: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
        for (&function, name) in &bound.names {
            namesakes.entry(name).or_default().push(function);
        }
        let mut unmatched: BTreeSet<u32> =
            (bound.imports.len() as u32..bound.signatures.len() as u32).collect();
        for (function, body) in (linked.imports.len() as u32..).zip(&linked.bodies) {
            let name = linked.names.get(&function).context("a function has no name")?;
            for &namesake in namesakes.get(without_crate_id(name)).into_iter().flatten() {
                unmatched.remove(&namesake);
                for (_, &target) in pointers.range(body.range()) {
                    self.add(Item::Function(namesake), target);
                }
            }
        }
        // wasm-bindgen's own shims hold no pointers. Those of any other function would be lost.
        for function in unmatched {
            let name = bound.names.get(&function).copied().unwrap_or("a function with no name");
            let is_generated = name.ends_with(" shim") || name.contains("__wbindgen_");
            ensure!(is_generated, "{name} is not in the linker's module");
        }
        for symbol in &linked.symbols {
            let (Some(item), SymbolInfo::Data { symbol: Some(place), .. }) =
                (data_of(linked, symbol), symbol)
            else {
                continue;
            };
            let start = linked.segments[place.index as usize].position + u64::from(place.offset);
            for (_, &target) in pointers.range(start..start + u64::from(place.size)) {
                self.add(item, target);
            }
        }
        Ok(())
    }

    /// All that `roots` lead to, without going through what is `known`.
    pub fn reach(&self, roots: impl IntoIterator<Item = Item>, known: &Items) -> Items {
        let mut reached = Items::new();
        let mut pending: Vec<Item> = roots.into_iter().collect();
        while let Some(item) = pending.pop() {
            if !known.contains(&item) && reached.insert(item) {
                pending.extend(self.edges.get(&item).into_iter().flatten());
            }
        }
        reached
    }
}
