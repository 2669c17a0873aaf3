//! The libraries of functions, which are part of the data.

use std::rc::Rc;

use super::shebang;
use crate::resp::{Error, Outcome};
use crate::script::{self, Functions, Kind, Limits, Script};
use crate::server::Server;
use crate::types::table::{Keyed, Table};

/// About the half second that Redis gives a library to register its functions.
const MAX_LOADING_WORK: u64 = 50_000_000;
/// A library that has loaded once must always load, though another version may count its work otherwise.
const MAX_RELOADING_WORK: u64 = 16 * MAX_LOADING_WORK;

pub struct Library {
    pub name: Box<[u8]>,
    pub source: Box<[u8]>,
    /// None in a build without Lua.
    pub functions: Vec<Rc<Script>>,
    /// Lower for one that was loaded earlier.
    number: u64,
}

impl Keyed for Box<Library> {
    fn key(&self) -> &[u8] {
        &self.name
    }
}

/// What becomes of the present libraries when others come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// A name that is taken is an error.
    Append,
    Replace,
    Flush,
}

#[derive(Default)]
pub struct Libraries {
    all: Table<Box<Library>>,
    functions: Functions,
    loads: u64,
}

impl Libraries {
    pub fn all(&self) -> &Table<Box<Library>> {
        &self.all
    }

    pub fn in_order(&self) -> Vec<&Library> {
        let mut all: Vec<&Library> = self.all.iter().map(|library| &**library).collect();
        all.sort_unstable_by_key(|library| library.number);
        all
    }

    pub fn function_count(&self) -> usize {
        self.functions.count()
    }

    pub fn sources(&self) -> impl Iterator<Item = &[u8]> {
        self.in_order().into_iter().map(|library| &library.source[..])
    }

    pub fn function(&self, name: &[u8]) -> Option<&Rc<Script>> {
        self.functions.get(name)
    }

    /// Returns whether there was such a library.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        let Some(library) = self.all.remove(name) else { return false };
        for function in &library.functions {
            self.functions.remove(&function.name);
        }
        true
    }

    /// Adds all of the libraries or none, each in the place of any with its name. Their own names must not clash.
    fn put(&mut self, incoming: Vec<Library>) -> Outcome {
        let mut leaving = Functions::default();
        let replaced = incoming.iter().filter_map(|library| self.all.get(&library.name));
        for function in replaced.flat_map(|library| &library.functions) {
            leaving.add(function);
        }
        let is_taken = |name: &[u8]| self.functions.get(name).is_some() && leaving.get(name).is_none();
        if let Some(clash) =
            incoming.iter().flat_map(|library| &library.functions).find(|it| is_taken(&it.name))
        {
            return Err(Error::quoting("ERR Function ", &clash.name, " already exists"));
        }
        for library in &incoming {
            self.remove(&library.name);
        }
        for library in incoming {
            for function in &library.functions {
                self.functions.add(function);
            }
            self.loads += 1;
            self.all.insert(Box::new(Library { number: self.loads, ..library }));
        }
        Ok(())
    }

    fn check_free(&self, name: &[u8]) -> Outcome {
        match self.all.get(name) {
            Some(_) => Err(Error::quoting("ERR Library '", name, "' already exists")),
            None => Ok(()),
        }
    }

    fn into_ordered(self) -> Vec<Library> {
        let mut slots: Vec<_> = (0..self.loads).map(|_| None).collect();
        for library in self.all.into_entries() {
            let place = library.number as usize - 1;
            slots[place] = Some(*library);
        }
        slots.into_iter().flatten().collect()
    }
}

impl Server {
    /// Compiles a library and runs it for its functions.
    fn build_library(&mut self, name: Box<[u8]>, source: &[u8]) -> Outcome<Library> {
        self.check_source_size(source)?;
        let work = if self.keys.replaying { MAX_RELOADING_WORK } else { MAX_LOADING_WORK };
        let limits = Limits { work, ..self.script_limits() };
        let functions = self.scripts.vm(Kind::Function).load_library(source, limits)?;
        Ok(Library { name, source: source.into(), functions, number: 0 })
    }

    /// Returns the library's name. After an error nothing has changed.
    pub fn load_library(&mut self, source: &[u8], replace: bool) -> Outcome<Box<[u8]>> {
        let name = shebang::library_name(source)?;
        if !replace {
            self.scripts.libraries.check_free(&name)?;
        }
        let library = self.build_library(name.clone(), source)?;
        self.scripts.libraries.put(vec![library]).map(|()| name)
    }

    /// Loads all of the libraries, or none.
    pub fn restore_libraries(&mut self, sources: &[Vec<u8>], policy: Policy) -> Outcome {
        let mut incoming = Libraries::default();
        for source in sources {
            let name = shebang::library_name(source)?;
            incoming.check_free(&name)?;
            incoming.put(vec![self.build_library(name, source)?])?;
        }
        let present = &mut self.scripts.libraries;
        if policy == Policy::Flush {
            *present = incoming;
            return Ok(());
        }
        let incoming = incoming.into_ordered();
        match incoming.iter().find(|library| present.all.get(&library.name).is_some()) {
            Some(clash) if policy == Policy::Append => {
                Err(Error::quoting("ERR Library ", &clash.name, " already exists"))
            }
            _ => present.put(incoming),
        }
    }

    pub fn flush_libraries(&mut self) {
        self.scripts.libraries = Libraries::default();
        self.scripts.vms[Kind::Function as usize] = None;
    }

    /// A build without Lua keeps the libraries that others have checked. One that it took from a user could
    /// stop a full build from opening the store.
    pub fn check_can_verify_libraries(&self) -> Outcome {
        if self.keys.replaying { Ok(()) } else { script::require_lua() }
    }
}
