//! The sections of a wasm module, as far as cutting it needs them.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, bail};
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, Export, FunctionBody, Global, Import, KnownCustom,
    Linking, MemoryType, Name, Operator, Parser, Payload, RelocationEntry, SymbolInfo, TableType, TypeRef,
    TypeSectionReader,
};

pub struct Segment<'a> {
    pub address: u32,
    pub bytes: &'a [u8],
    /// Where the bytes lie in the file.
    pub position: u64,
    pub is_read_only: bool,
}

impl Segment<'_> {
    pub fn addresses(&self) -> Range<u32> {
        self.address..self.address + self.bytes.len() as u32
    }
}

#[derive(Default)]
pub struct Module<'a> {
    pub types: Option<TypeSectionReader<'a>>,
    /// All are functions, and they take the first function indexes.
    pub imports: Vec<Import<'a>>,
    /// The type of each function, imported ones included.
    pub signatures: Vec<u32>,
    pub bodies: Vec<FunctionBody<'a>>,
    pub names: BTreeMap<u32, &'a str>,
    pub tables: Vec<TableType>,
    pub memories: Vec<MemoryType>,
    pub globals: Vec<Global<'a>>,
    pub exports: Vec<Export<'a>>,
    /// The function in each slot of the function table. A function pointer is the number of a slot.
    pub slots: BTreeMap<u32, u32>,
    pub segments: Vec<Segment<'a>>,
    pub symbols: Vec<SymbolInfo<'a>>,
    /// Each with its position in the file.
    pub relocations: Vec<(u64, RelocationEntry)>,
}

fn constant(expression: &ConstExpr) -> Result<u32> {
    match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => Ok(value as u32),
        other => bail!("an offset is {other:?}, not a constant"),
    }
}

fn all<T>(items: impl IntoIterator<Item = wasmparser::Result<T>>) -> Result<Vec<T>> {
    Ok(items.into_iter().collect::<Result<_, _>>()?)
}

impl<'a> Module<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut module = Self::default();
        let mut section_starts = Vec::new();
        for payload in Parser::new(0).parse_all(bytes) {
            let payload = payload?;
            section_starts.extend(payload.as_section().map(|(_, range)| range.start));
            module.add(payload, &section_starts)?;
        }
        Ok(module)
    }

    pub fn body(&self, function: u32) -> Option<&FunctionBody<'a>> {
        self.bodies.get((function as usize).checked_sub(self.imports.len())?)
    }

    pub fn bytes_at(&self, addresses: Range<u32>) -> Option<&'a [u8]> {
        let segment = self.segments.iter().find(|segment| segment.addresses().contains(&addresses.start))?;
        segment
            .bytes
            .get((addresses.start - segment.address) as usize..(addresses.end - segment.address) as usize)
    }

    fn add(&mut self, payload: Payload<'a>, section_starts: &[u64]) -> Result<()> {
        match payload {
            Payload::TypeSection(types) => self.types = Some(types),
            Payload::ImportSection(imports) => {
                for import in all(imports.into_imports())? {
                    let TypeRef::Func(signature) = import.ty else { bail!("{} is no function", import.name) };
                    self.signatures.push(signature);
                    self.imports.push(import);
                }
            }
            Payload::FunctionSection(signatures) => self.signatures.extend(all(signatures)?),
            Payload::TableSection(tables) => {
                self.tables = all(tables)?.iter().map(|table| table.ty).collect()
            }
            Payload::MemorySection(memories) => self.memories = all(memories)?,
            Payload::GlobalSection(globals) => self.globals = all(globals)?,
            Payload::ExportSection(exports) => self.exports = all(exports)?,
            Payload::StartSection { .. } => bail!("a start function would run before the parts are there"),
            Payload::ElementSection(elements) => {
                for element in all(elements)? {
                    let (
                        ElementKind::Active { table_index: None | Some(0), offset_expr },
                        ElementItems::Functions(items),
                    ) = (element.kind, element.items)
                    else {
                        bail!("an element segment does not fill the function table");
                    };
                    self.slots.extend((constant(&offset_expr)?..).zip(all(items)?));
                }
            }
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::DataSection(segments) => {
                for segment in all(segments)? {
                    let DataKind::Active { offset_expr, .. } = segment.kind else {
                        bail!("a data segment has no address");
                    };
                    self.segments.push(Segment {
                        address: constant(&offset_expr)?,
                        bytes: segment.data,
                        position: segment.range.end - segment.data.len() as u64,
                        is_read_only: false,
                    });
                }
            }
            Payload::CustomSection(section) => self.add_custom(section.as_known(), section_starts)?,
            _ => {}
        }
        Ok(())
    }

    fn add_custom(&mut self, section: KnownCustom<'a>, section_starts: &[u64]) -> Result<()> {
        match section {
            KnownCustom::Name(subsections) => {
                for subsection in all(subsections)? {
                    if let Name::Function(names) = subsection {
                        self.names.extend(all(names)?.iter().map(|it| (it.index, it.name)));
                    }
                }
            }
            KnownCustom::Linking(subsections) => {
                for subsection in all(subsections)? {
                    match subsection {
                        Linking::SymbolTable(symbols) => self.symbols = all(symbols)?,
                        Linking::SegmentInfo(infos) => {
                            for (segment, info) in self.segments.iter_mut().zip(all(infos)?) {
                                segment.is_read_only = info.name == ".rodata";
                            }
                        }
                        _ => {}
                    }
                }
            }
            KnownCustom::Reloc(section) => {
                let start = section_starts[section.section_index() as usize];
                let entries = all(section.entries())?;
                self.relocations.extend(entries.into_iter().map(|it| (start + u64::from(it.offset), it)));
            }
            _ => {}
        }
        Ok(())
    }
}
