//! The libraries of functions, which are part of the data.

use std::rc::Rc;

use super::{Scripting, check_source_size, limits, shebang};
use crate::resp::{Error, Outcome};
use crate::script::{Functions, Kind, Limits, Script};
use crate::server::Server;
use crate::server::scripts::Policy;
use crate::types::table::{Keyed, Table};

/// About the half second that Redis gives a library to register its functions.
const MAX_LOADING_WORK: u64 = 50_000_000;
/// A library that has loaded once must always load, though another version may count its work otherwise.
const MAX_RELOADING_WORK: u64 = 16 * MAX_LOADING_WORK;

pub struct Library {
    pub name: Box<[u8]>,
    pub source: Rc<[u8]>,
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

impl Scripting {
    /// Compiles a library and runs it for its functions.
    fn build_library(&self, s: &Server, name: Box<[u8]>, source: &[u8]) -> Outcome<Library> {
        check_source_size(s, source)?;
        let work = if s.keys.replaying { MAX_RELOADING_WORK } else { MAX_LOADING_WORK };
        let functions = self.load_functions(source, Limits { work, ..limits(s) })?;
        Ok(Library { name, source: source.into(), functions, number: 0 })
    }

    fn load_functions(&self, source: &[u8], limits: Limits) -> Outcome<Vec<Rc<Script>>> {
        if self.has_lua() { self.vm(Kind::Function)?.load_library(source, limits) } else { Ok(Vec::new()) }
    }

    /// Takes libraries that are the store's already, so one that does not load is kept with no functions.
    pub(super) fn adopt_libraries(&self, s: &Server, sources: &[Rc<[u8]>]) {
        let mut libraries = Libraries::default();
        let limits = Limits { work: MAX_RELOADING_WORK, ..limits(s) };
        for source in sources {
            let name = shebang::library_name(source).ok().filter(|name| libraries.check_free(name).is_ok());
            let name = name.unwrap_or_else(|| source[..].into());
            let library = |functions| {
                vec![Library { name: name.clone(), source: source.clone(), functions, number: 0 }]
            };
            let loaded =
                self.load_functions(source, limits).and_then(|functions| libraries.put(library(functions)));
            if loaded.is_err() {
                // Only the names of functions can clash.
                _ = libraries.put(library(Vec::new()));
            }
        }
        self.libraries.replace(libraries);
    }

    /// Returns the library's name. After an error nothing has changed.
    pub(super) fn load_library(&self, s: &Server, source: &[u8], replace: bool) -> Outcome<Box<[u8]>> {
        let name = shebang::library_name(source)?;
        if !replace {
            self.libraries.borrow().check_free(&name)?;
        }
        let library = self.build_library(s, name.clone(), source)?;
        self.libraries.borrow_mut().put(vec![library]).map(|()| name)
    }

    /// Loads all of the libraries, or none.
    pub(super) fn load_libraries(&self, s: &Server, sources: &[&[u8]], policy: Policy) -> Outcome {
        let mut incoming = Libraries::default();
        for source in sources {
            let name = shebang::library_name(source)?;
            incoming.check_free(&name)?;
            incoming.put(vec![self.build_library(s, name, source)?])?;
        }
        let present = &mut *self.libraries.borrow_mut();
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

    pub(super) fn flush_libraries(&self) {
        self.libraries.take();
        self.vms[Kind::Function as usize].take();
    }

    /// A build without Lua keeps the libraries that others have checked. One that it took from a user could
    /// stop a full build from opening the store.
    pub(super) fn check_can_verify_libraries(&self, s: &Server) -> Outcome {
        if s.keys.replaying { Ok(()) } else { self.require_lua() }
    }
}
