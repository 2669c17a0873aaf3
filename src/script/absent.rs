//! The VM of a build without Lua. It compiles nothing, so nothing ever runs.

use std::rc::Rc;

use super::{Host, Kind, Limits, Progress, Script, ScriptFlags};
use crate::resp::{Args, Outcome, Reply};

pub struct Vm;

impl Vm {
    pub fn new(_: Kind) -> Self {
        Self
    }

    pub fn memory(&self) -> usize {
        0
    }

    pub fn work(&self) -> u64 {
        0
    }

    pub fn compile(&mut self, _: &[u8], _: &[u8], _: Option<ScriptFlags>) -> Result<Script, Vec<u8>> {
        Err(super::NO_LUA.into())
    }

    /// The library is kept as source, with no functions.
    pub fn load_library(&mut self, _: &[u8], _: Limits) -> Outcome<Vec<Rc<Script>>> {
        Ok(Vec::new())
    }

    pub fn start(&mut self, _: Rc<Script>, _: Args, _: usize, _: Limits) {}

    pub fn run(&mut self, _: &mut dyn Host, _: u64, _: &mut Reply) -> Progress {
        Progress::Done
    }

    pub fn stop(&mut self, _: &mut dyn Host, _: &str, _: &mut Reply) {}
}
