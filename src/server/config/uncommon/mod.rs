//! Redis's parameters that have no field in [`Config`]. Most tune something that Minium does not have, and are only
//! checked and remembered. They are the part `config`: until that has arrived, a store knows only the others.

mod rule;
mod table;

use rule::Rule;

use super::kind::Keeper;
use super::{Config, Parameter};
use crate::text::element::parse_integer;

pub(super) const UNSUPPORTED: &str = "Minium cannot honour it, and will not run as if it did";
const MIN_BACKLOG: i64 = 16 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// It has no effect.
    Inert,
    /// Code outside the core reads it, with [`Config::value_of`].
    Honoured,
    /// It guards data or access in a way that Minium does not, so it must keep its default.
    Safeguard,
}

struct Uncommon {
    default: &'static str,
    rule: Rule,
    standing: Standing,
}

impl Keeper for Uncommon {
    fn default_value(&self) -> &'static str {
        self.default
    }

    fn check(&self, value: &[u8]) -> Result<Vec<u8>, String> {
        let value = self.rule.apply(value)?;
        if self.standing == Standing::Safeguard && value != self.default.as_bytes() {
            return Err(UNSUPPORTED.into());
        }
        Ok(value)
    }

    fn standing(&self) -> Standing {
        self.standing
    }

    fn takes_list(&self) -> bool {
        matches!(self.rule, Rule::List(_))
    }
}

pub fn register() {
    super::UNCOMMON.set(std::hint::black_box(table::PARAMETERS));
}

impl Config {
    /// The value of a parameter that exists, as CONFIG GET gives it.
    pub fn value_of(&mut self, name: &str) -> Vec<u8> {
        Parameter::find(name.as_bytes()).expect("it is a parameter").get(self)
    }

    /// What CONFIG SET does for each parameter that it has changed, once all have their new values.
    pub fn reconcile(&mut self, changed: Parameter) -> Result<(), &'static str> {
        let [fewest, most] =
            ["array-sparse-kmin", "array-sparse-kmax"].map(|name| parse_integer(&self.value_of(name)));
        let is_crossed = most != Some(0) && fewest >= most;
        let value = changed.get(self);
        match changed.name() {
            "array-sparse-kmin" if is_crossed => Err("array-sparse-kmin must be less than array-sparse-kmax"),
            "array-sparse-kmax" if is_crossed => {
                Err("array-sparse-kmax must be greater than array-sparse-kmin when non-zero")
            }
            "key-memory-histograms" | "cluster-slot-stats-enabled"
                if value == b"yes" || value.ends_with(b"mem") =>
            {
                Err("memory tracking cannot be enabled at runtime")
            }
            "repl-backlog-size" => {
                self.repl_backlog_size = self.repl_backlog_size.max(MIN_BACKLOG);
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
