//! What an instruction tells the helper that it calls, at no cost until the helper asks.
//!
//! All that piccolo shows of a caller is a number for its line, of 64 bits, and its function's name. So the name
//! holds the descriptions of operands, each with a NUL after it, and the number's upper half says where those of
//! the instruction start.

use super::syntax::Line;

#[derive(Clone, Copy)]
pub struct Site {
    pub line: Line,
    /// An offset in the function's name.
    pub descriptions: u32,
    /// Whether the table that it checks is about to be changed.
    pub is_store: bool,
}

impl Site {
    /// An offset past any name.
    pub const UNDESCRIBED: u32 = u32::MAX >> 1;

    pub fn pack(self) -> u64 {
        u64::from(self.line) | u64::from(self.is_store) << 32 | u64::from(self.descriptions) << 33
    }

    pub fn unpack(bits: u64) -> Self {
        Self { line: bits as Line, is_store: bits >> 32 & 1 == 1, descriptions: (bits >> 33) as u32 }
    }

    /// How an error names an operand, such as `local 'x'`. Some have no name.
    pub fn description(self, function_name: &[u8], operand: usize) -> Option<&[u8]> {
        let own = function_name.get(self.descriptions as usize..)?;
        own.split(|byte| *byte == 0).nth(operand).filter(|text| !text.is_empty())
    }
}
