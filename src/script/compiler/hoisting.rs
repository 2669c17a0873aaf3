//! Functions that are made once, when a script is loaded, and not each time that it runs.
//!
//! A library such as BullMQ starts each script with dozens of helpers, and calls few of them. A function can be hoisted
//! if it captures nothing that differs from run to run, and a run makes it at most once. Nothing is left of an
//! earlier run to compare it with.

use piccolo::types::UpValueDescriptor;

use super::Ambient;
use super::emitter::*;
use super::facts::Origin;
use super::syntax::Variable;

impl Emitter<'_, '_> {
    /// For a function that is defined here, and has these upvalues.
    pub fn can_hoist(&self, upvalues: &[UpValueDescriptor]) -> bool {
        self.hoists
            && self.is_in_main()
            && self.frame.loops.is_empty()
            && upvalues.iter().all(|it| matches!(it, UpValueDescriptor::Outer(_)))
    }

    /// What a function can capture in place of a variable that always holds a builtin or a hoisted function.
    pub fn stand_in(&mut self, variable: Variable) -> Option<Ambient> {
        match self.facts.variables[variable].constant.as_ref().filter(|_| self.hoists)? {
            Origin::Function(id) => self.hoisted.iter().find(|(it, _)| it == id).map(|(_, ambient)| *ambient),
            Origin::Builtin(it) => {
                Some(self.bind(self.facts.globals.look_up(&it.global, it.field.as_deref())?))
            }
            _ => None,
        }
    }
}
