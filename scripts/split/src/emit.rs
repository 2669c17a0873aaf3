//! Writing some of a module's items as a module of their own.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;

use anyhow::{Context, Result};
use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ElementSection, Elements, EntityType, ExportKind, ExportSection,
    Function, FunctionSection, GlobalSection, ImportSection, Instruction, MemorySection, NameMap,
    NameSection, TableSection, TypeSection,
};
use wasmparser::{Export, FunctionBody, Operator};

use crate::graph::{Graph, Item, Items};
use crate::module::Module;
use crate::order::by_likeness;

/// What a part imports from: the exports of the core and of the parts that it needs.
const ENGINE: &str = "engine";
/// A new data segment costs about as many bytes as this.
const SEGMENT_HEADER: u32 = 7;

/// The names under which the modules of one build find each other's items.
pub struct Sharing<'a> {
    /// It is in the names of the tables, so that a part of another build fails to link.
    pub build: &'a str,
    pub functions: BTreeMap<u32, String>,
}

#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// No part is ever added to it.
    Whole,
    Core(&'a Sharing<'a>),
    Part(&'a Sharing<'a>),
}

struct Renumbering(BTreeMap<u32, u32>);

impl Reencode for Renumbering {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Result<u32, reencode::Error> {
        Ok(self.0[&function])
    }
}

pub struct Piece<'a> {
    pub source: &'a Module<'a>,
    pub graph: &'a Graph,
    pub items: &'a Items,
    pub exports: &'a [Export<'a>],
    pub role: Role<'a>,
}

/// The functions that `items` refer to and do not define.
pub fn outside_functions(source: &Module, graph: &Graph, items: &Items) -> Vec<u32> {
    let targets: Items =
        items.iter().filter_map(|item| graph.edges.get(item)).flatten().chain(items).copied().collect();
    let is_outside =
        |function: &u32| source.body(*function).is_none() || !items.contains(&Item::Function(*function));
    functions(&targets).filter(is_outside).collect()
}

fn functions(items: &Items) -> impl Iterator<Item = u32> {
    items.iter().filter_map(|item| if let Item::Function(function) = item { Some(*function) } else { None })
}

impl Piece<'_> {
    pub fn encode(&self) -> Result<Vec<u8>> {
        let source = self.source;
        let imported = outside_functions(source, self.graph, self.items);
        let (own, bodies): (Vec<u32>, Vec<&[u8]>) =
            functions(self.items).filter_map(|it| Some((it, source.body(it)?.as_bytes()))).unzip();
        let defined: Vec<u32> = by_likeness(&bodies).into_iter().map(|index| own[index]).collect();
        let mut numbers = Renumbering(imported.iter().chain(&defined).copied().zip(0..).collect());

        let mut types = TypeSection::new();
        numbers.parse_type_section(&mut types, source.types.clone().context("the module has no types")?)?;
        let mut signatures = FunctionSection::new();
        let mut code = CodeSection::new();
        for &function in &defined {
            signatures.function(source.signatures[function as usize]);
            code.function(&self.body(source.body(function).expect("it is defined"), &mut numbers)?);
        }

        let mut module = wasm_encoder::Module::new();
        module.section(&types).section(&self.imports(&imported, &mut numbers)?).section(&signatures);
        if !matches!(self.role, Role::Part(_)) {
            self.define_state(&mut module, &mut numbers)?;
        }
        module.section(&self.exports(&defined, &mut numbers)?).section(&self.elements(&numbers));
        module.section(&code).section(&self.data()).section(&self.names(&numbers));
        Ok(module.finish())
    }

    fn body(&self, body: &FunctionBody, numbers: &mut Renumbering) -> Result<Function> {
        let mut function = numbers.new_function_with_parsed_locals(body)?;
        for operator in body.get_operators_reader()? {
            function.instruction(&match operator? {
                Operator::Call { function_index } if self.graph.traps.contains(&function_index) => {
                    Instruction::Unreachable
                }
                other => numbers.instruction(other)?,
            });
        }
        Ok(function)
    }

    fn imports(&self, functions: &[u32], numbers: &mut Renumbering) -> Result<ImportSection> {
        let source = self.source;
        let mut imports = ImportSection::new();
        for function in functions {
            let signature = EntityType::Function(source.signatures[*function as usize]);
            match (source.imports.get(*function as usize), self.role) {
                (Some(import), _) => imports.import(import.module, import.name, signature),
                (None, Role::Part(sharing)) => {
                    imports.import(ENGINE, &sharing.functions[function], signature)
                }
                (None, _) => unreachable!("the core has all that it reaches"),
            };
        }
        if let Role::Part(sharing) = self.role {
            imports.import(ENGINE, "memory", numbers.memory_type(source.memories[0])?);
            for (index, table) in source.tables.iter().enumerate() {
                imports.import(
                    ENGINE,
                    &format!("table {index} {}", sharing.build),
                    numbers.table_type(*table)?,
                );
            }
            for (index, global) in source.globals.iter().enumerate() {
                imports.import(ENGINE, &format!("global {index}"), numbers.global_type(global.ty)?);
            }
        }
        Ok(imports)
    }

    fn define_state(&self, module: &mut wasm_encoder::Module, numbers: &mut Renumbering) -> Result<()> {
        let mut tables = TableSection::new();
        for table in &self.source.tables {
            tables.table(numbers.table_type(*table)?);
        }
        let mut memories = MemorySection::new();
        memories.memory(numbers.memory_type(self.source.memories[0])?);
        let mut globals = GlobalSection::new();
        for global in &self.source.globals {
            numbers.parse_global(&mut globals, global.clone())?;
        }
        module.section(&tables).section(&memories).section(&globals);
        Ok(())
    }

    fn exports(&self, defined: &[u32], numbers: &mut Renumbering) -> Result<ExportSection> {
        let mut exports = ExportSection::new();
        for export in self.exports {
            numbers.parse_export(&mut exports, *export)?;
        }
        if let Role::Core(sharing) | Role::Part(sharing) = self.role {
            for function in defined {
                if let Some(name) = sharing.functions.get(function) {
                    exports.export(name, ExportKind::Func, numbers.0[function]);
                }
            }
        }
        if let Role::Core(sharing) = self.role {
            for index in 0..self.source.tables.len() as u32 {
                exports.export(&format!("table {index} {}", sharing.build), ExportKind::Table, index);
            }
            for index in 0..self.source.globals.len() as u32 {
                exports.export(&format!("global {index}"), ExportKind::Global, index);
            }
        }
        Ok(exports)
    }

    fn elements(&self, numbers: &Renumbering) -> ElementSection {
        let is_own = |(slot, _): &(&u32, &u32)| self.items.contains(&Item::Slot(**slot));
        let slots: Vec<(&u32, &u32)> = self.source.slots.iter().filter(is_own).collect();
        let mut elements = ElementSection::new();
        for run in slots.chunk_by(|(slot, _), (next, _)| **slot + 1 == **next) {
            let functions = run.iter().map(|(_, function)| numbers.0[function]).collect();
            elements.active(None, &ConstExpr::i32_const(*run[0].0 as i32), Elements::Functions(functions));
        }
        elements
    }

    /// Constants go with the code that reaches them, and writing one a second time does no harm. Statics that can
    /// change all start out in the core.
    fn data(&self) -> DataSection {
        let mut data = DataSection::new();
        for segment in &self.source.segments {
            let all = segment.addresses();
            let ranges = match (self.graph.read_only.contains(&all), self.role) {
                (true, _) => self.constants_within(&all),
                (false, Role::Part(_)) => continue,
                (false, _) => vec![all.clone()],
            };
            for Range { start, end } in ranges {
                let bytes = &segment.bytes[(start - all.start) as usize..(end - all.start) as usize];
                data.active(0, &ConstExpr::i32_const(start as i32), bytes.iter().copied());
            }
        }
        data
    }

    fn constants_within(&self, addresses: &Range<u32>) -> Vec<Range<u32>> {
        let mut ranges: Vec<Range<u32>> = Vec::new();
        for item in self.items.range(Item::Data(addresses.start, 0)..Item::Data(addresses.end, 0)) {
            let &Item::Data(start, end) = item else { continue };
            match ranges.last_mut() {
                Some(last) if start <= last.end + SEGMENT_HEADER => last.end = last.end.max(end),
                _ => ranges.push(start..end),
            }
        }
        ranges
    }

    fn names(&self, numbers: &Renumbering) -> NameSection {
        let by_number: BTreeMap<u32, &str> =
            numbers.0.iter().filter_map(|(old, new)| Some((*new, *self.source.names.get(old)?))).collect();
        let mut functions = NameMap::new();
        for (number, name) in by_number {
            functions.append(number, &rustc_demangle::demangle(name).to_string());
        }
        let mut names = NameSection::new();
        names.functions(&functions);
        names
    }
}
