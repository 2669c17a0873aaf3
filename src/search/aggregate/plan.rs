//! Turns clauses into steps on numbered columns.
//!
//! A column gets its place when it is first mentioned, but is loaded only just before a step reads it, or else at the
//! end. So a row that a filter or a limit drops costs no more than the fields that decided it.

use super::clauses::{Arrangement, Clause, MAX_COLUMNS, Reduction};
use super::documents::{Documents, Origin};
use super::grouping::GroupBy;
use super::sorting::Arrange;
use crate::memory;
use crate::resp::{Error, Outcome};
use crate::search::expression::{Expression, MATCHED_TERMS};

/// The most that a parsed path takes for each byte of its text.
const BYTES_PER_PATH_BYTE: usize = 32;
/// What a SORTBY keeps if nothing says how many.
const DEFAULT_SORTED: usize = 10;

pub enum Step {
    Load(usize, Origin),
    /// With the columns of its properties, and the column of the result unless it is a filter.
    Evaluate(Expression, Vec<usize>, Option<usize>),
    Group(GroupBy),
    Arrange(Arrange),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Showing {
    Shown,
    Hidden,
    /// Its value is a list of names and values, from `LOAD *`.
    Spread,
}

pub struct Column {
    pub name: Box<[u8]>,
    pub showing: Showing,
    unloaded: Option<Origin>,
}

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Those of the rows that come out.
    pub columns: Vec<Column>,
    pub is_grouped: bool,
    /// About how much memory it holds.
    pub bytes: usize,
    loads_all: bool,
}

/// How a step may come by a field that no LOAD has named.
#[derive(PartialEq)]
enum Loading {
    IfSortable,
    IfInSchema,
}

impl Plan {
    /// `given` names the first columns, whose values come with the rows.
    pub fn new(given: &[(&[u8], Showing)], clauses: Vec<Clause>, documents: &Documents) -> Outcome<Self> {
        let mut plan = Self::default();
        for (name, showing) in given {
            plan.add_column(name, *showing, None)?;
        }
        for clause in clauses {
            match clause {
                Clause::LoadAll => {
                    if !std::mem::replace(&mut plan.loads_all, true) {
                        plan.add_column(b"", Showing::Spread, Some(Origin::All))?;
                    }
                }
                Clause::Load(fields) => {
                    for (field, name) in fields {
                        plan.bytes += BYTES_PER_PATH_BYTE * field.len();
                        let is_given = field == name && given.iter().any(|(given, _)| *given == name);
                        plan.put_column(
                            name,
                            if is_given { None } else { Some(documents.origin_of(field)) },
                        )?;
                    }
                }
                Clause::Apply(expression, name) => plan.evaluate(expression, Some(name), documents)?,
                Clause::Filter(expression) => plan.evaluate(expression, None, documents)?,
                Clause::Group(keys, reductions) => plan.group(&keys, reductions, documents)?,
                Clause::Arrange(arrangement) => plan.arrange(arrangement, documents)?,
            }
        }
        (0..plan.columns.len()).for_each(|column| plan.load(column));
        Ok(plan)
    }

    pub fn column(&self, name: &[u8]) -> Option<usize> {
        self.columns.iter().position(|column| *column.name == *name && column.showing != Showing::Spread)
    }

    fn add_column(&mut self, name: &[u8], showing: Showing, unloaded: Option<Origin>) -> Outcome<usize> {
        if self.columns.len() == MAX_COLUMNS {
            return Err("SEARCH_LIMIT_OVER A row may have 1024 columns".into());
        }
        if showing == Showing::Shown && self.column(name).is_some() {
            return Err(Error::quoting("SEARCH_FIELD_DUP Property `", name, "` specified more than once"));
        }
        self.bytes += size_of::<Column>() + name.len();
        if let Some(Origin::MatchedTerms(terms)) = &unloaded {
            self.bytes +=
                terms.iter().map(|term| memory::footprint(term.len()) + size_of_val(term)).sum::<usize>();
        }
        self.columns.push(Column { name: name.into(), showing, unloaded });
        Ok(self.columns.len() - 1)
    }

    /// A column of this name keeps its place, and gets a new value.
    fn put_column(&mut self, name: &[u8], unloaded: Option<Origin>) -> Outcome<usize> {
        let Some(index) = self.column(name) else { return self.add_column(name, Showing::Shown, unloaded) };
        self.columns[index].showing = Showing::Shown;
        self.columns[index].unloaded = unloaded;
        Ok(index)
    }

    fn load(&mut self, column: usize) {
        if let Some(origin) = self.columns[column].unloaded.take() {
            self.steps.push(Step::Load(column, origin));
        }
    }

    /// The column that a step is about to read.
    fn read(&mut self, name: &[u8], loading: Loading, documents: &Documents) -> Outcome<Option<usize>> {
        let column = match self.column(name) {
            Some(column) => column,
            None if self.is_grouped => return Ok(None),
            None if name == MATCHED_TERMS => {
                self.add_column(name, Showing::Hidden, Some(documents.matched_terms()))?
            }
            None => {
                let origin = match documents.sortable_origin(name) {
                    _ if self.loads_all => documents.origin_of(name),
                    Some(origin) => origin,
                    None if loading == Loading::IfInSchema && documents.has_field(name) => {
                        documents.origin_of(name)
                    }
                    None => return Ok(None),
                };
                self.add_column(name, Showing::Shown, Some(origin))?
            }
        };
        self.load(column);
        Ok(Some(column))
    }

    fn evaluate(&mut self, expression: Expression, result: Option<&[u8]>, documents: &Documents) -> Outcome {
        let mut columns = Vec::new();
        for name in expression.properties() {
            let unknown =
                || Error::quoting("SEARCH_PROP_NOT_FOUND Property not loaded nor in pipeline: `", name, "`");
            columns.push(self.read(name, Loading::IfSortable, documents)?.ok_or_else(unknown)?);
        }
        let result = result.map(|name| self.put_column(name, None)).transpose()?;
        self.bytes += expression.size();
        self.steps.push(Step::Evaluate(expression, columns, result));
        Ok(())
    }

    fn read_all(&mut self, names: &[&[u8]], documents: &Documents) -> Outcome<Vec<usize>> {
        let mut columns = Vec::new();
        for name in names {
            let unknown = || Error::quoting("SEARCH_PROP_NOT_FOUND No such property `", name, "`");
            columns.push(self.read(name, Loading::IfInSchema, documents)?.ok_or_else(unknown)?);
        }
        Ok(columns)
    }

    fn group(&mut self, keys: &[&[u8]], reductions: Vec<Reduction>, documents: &Documents) -> Outcome {
        let mut by = GroupBy { keys: self.read_all(keys, documents)?, reducers: Vec::new() };
        for reduction in &reductions {
            by.reducers.push((reduction.reducer, self.read_all(&reduction.properties, documents)?));
        }
        self.steps.push(Step::Group(by));
        self.is_grouped = true;
        self.columns.clear();
        for name in keys.iter().copied().chain(reductions.iter().map(|reduction| &reduction.name[..])) {
            self.add_column(name, Showing::Shown, None)?;
        }
        Ok(())
    }

    fn arrange(&mut self, arrangement: Arrangement, documents: &Documents) -> Outcome {
        let mut keys = Vec::new();
        for (name, descends) in arrangement.keys {
            let unknown =
                || Error::quoting("SEARCH_PROP_NOT_FOUND Property `", name, "` not loaded nor in schema");
            keys.push((self.read(name, Loading::IfInSchema, documents)?.ok_or_else(unknown)?, descends));
        }
        let count = arrangement.count.unwrap_or(DEFAULT_SORTED);
        self.steps.push(Step::Arrange(Arrange { keys, offset: arrangement.offset, count }));
        Ok(())
    }
}
