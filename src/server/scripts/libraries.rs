//! The libraries of functions, which are part of the data.

use std::rc::Rc;

use super::shebang;
use crate::script::{self, Kind, Limits, Script};
use crate::server::{Error, Outcome, Server};

/// About the half second that Redis gives a library to register its functions. It is fixed, so that a
/// library that has loaded once always will.
const MAX_LOADING_WORK: u64 = 50_000_000;

pub struct Library {
    pub name: Box<[u8]>,
    pub source: Box<[u8]>,
    /// None in a build without Lua.
    pub functions: Vec<Rc<Script>>,
}

/// What becomes of the present libraries when others come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// A name that is taken is an error.
    Append,
    Replace,
    Flush,
}

#[derive(Clone, Default)]
pub struct Libraries {
    all: Vec<Rc<Library>>,
    /// Sorted by name, without regard to case.
    functions: Vec<Rc<Script>>,
}

impl Libraries {
    pub fn all(&self) -> &[Rc<Library>] {
        &self.all
    }

    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    pub fn sources(&self) -> impl Iterator<Item = &[u8]> {
        self.all.iter().map(|library| &library.source[..])
    }

    fn place_of(&self, name: &[u8]) -> Result<usize, usize> {
        let lower = u8::to_ascii_lowercase;
        self.functions.binary_search_by(|it| it.name.iter().map(lower).cmp(name.iter().map(lower)))
    }

    pub fn function(&self, name: &[u8]) -> Option<&Rc<Script>> {
        self.place_of(name).ok().map(|index| &self.functions[index])
    }

    fn has(&self, name: &[u8]) -> bool {
        self.all.iter().any(|library| *library.name == *name)
    }

    /// Returns whether there was such a library.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        let Some(index) = self.all.iter().position(|library| *library.name == *name) else { return false };
        for function in &self.all.remove(index).functions {
            _ = self.place_of(&function.name).map(|place| self.functions.remove(place));
        }
        true
    }

    /// After an error, some of its functions may have been added.
    fn add(&mut self, library: Rc<Library>) -> Outcome {
        for function in &library.functions {
            let taken = || Error::quoting("ERR Function ", &function.name, " already exists");
            let place = self.place_of(&function.name).err().ok_or_else(taken)?;
            self.functions.insert(place, function.clone());
        }
        self.all.push(library);
        Ok(())
    }
}

impl Server {
    /// Compiles a library and runs it for its functions. It must have a name that `beside` lacks.
    fn build_library(&mut self, source: &[u8], beside: &Libraries) -> Outcome<Rc<Library>> {
        let name = shebang::library_name(source)?;
        if beside.has(&name) {
            return Err(Error::quoting("ERR Library '", &name, "' already exists"));
        }
        self.check_source_size(source)?;
        let limits = Limits { work: MAX_LOADING_WORK, ..self.script_limits() };
        let functions = self.scripts.vm(Kind::Function).load_library(source, limits)?;
        Ok(Rc::new(Library { name, source: source.into(), functions }))
    }

    /// Returns the library's name. After an error nothing has changed.
    pub fn load_library(&mut self, source: &[u8], replace: bool) -> Outcome<Box<[u8]>> {
        let mut libraries = self.scripts.libraries.clone();
        let name = shebang::library_name(source)?;
        if replace {
            libraries.remove(&name);
        }
        libraries.add(self.build_library(source, &libraries)?)?;
        self.scripts.libraries = libraries;
        Ok(name)
    }

    /// Loads all of the libraries, or none.
    pub fn restore_libraries(&mut self, sources: &[Vec<u8>], policy: Policy) -> Outcome {
        let mut incoming = Libraries::default();
        for source in sources {
            incoming.add(self.build_library(source, &incoming)?)?;
        }
        if policy != Policy::Flush {
            let mut merged = self.scripts.libraries.clone();
            for library in &incoming.all {
                if merged.remove(&library.name) && policy == Policy::Append {
                    return Err(Error::quoting("ERR Library ", &library.name, " already exists"));
                }
            }
            incoming.all.into_iter().try_for_each(|library| merged.add(library))?;
            incoming = merged;
        }
        self.scripts.libraries = incoming;
        Ok(())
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
