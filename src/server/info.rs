//! The text of INFO, which the server and the protocols write together.

use std::fmt::{Display, Write};

#[derive(Default)]
pub struct Info(pub String);

impl Info {
    pub fn field(&mut self, name: &str, value: &dyn Display) {
        _ = write!(self.0, "{name}:{value}\r\n");
    }

    pub fn numbers(&mut self, fields: &[(&str, i64)]) {
        for (name, value) in fields {
            self.field(name, value);
        }
    }
}
