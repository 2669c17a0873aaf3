//! What flows through a pipeline.

use std::cmp::Ordering;

use crate::search::expression::Value;

#[derive(Clone, Default)]
pub struct Row {
    /// The number of the document that it comes from. It means nothing after a GROUPBY.
    pub document: u32,
    /// By column. Those past the end are missing.
    pub values: Vec<Value>,
}

impl Row {
    pub fn get(&self, column: usize) -> &Value {
        self.values.get(column).unwrap_or(&Value::Missing)
    }

    pub fn set(&mut self, column: usize, value: Value) {
        if self.values.len() <= column {
            self.values.resize(column + 1, Value::Missing);
        }
        self.values[column] = value;
    }
}

/// The order of SORTBY: numbers, then texts, then lists. What does not exist comes last in both directions.
pub fn order(left: &Value, right: &Value, descends: bool) -> Ordering {
    let rank = |value: &Value| match value {
        Value::Number(number) => u8::from(number.is_nan()),
        Value::Text(_) => 2,
        Value::List(_) => 3,
        Value::Missing | Value::Null => 4,
    };
    let ascending = match (left, right) {
        (Value::Number(left), Value::Number(right)) if let Some(order) = left.partial_cmp(right) => order,
        (Value::Text(left), Value::Text(right)) => left.cmp(right),
        (Value::List(left), Value::List(right)) => {
            let mut orders = left.iter().zip(right.iter()).map(|(left, right)| order(left, right, false));
            orders.find(|order| order.is_ne()).unwrap_or(left.len().cmp(&right.len()))
        }
        _ => rank(left).cmp(&rank(right)),
    };
    if descends && left.exists() && right.exists() { ascending.reverse() } else { ascending }
}

/// Appends bytes that are the same for two values just if those belong in one group.
pub fn write_identity(out: &mut Vec<u8>, value: &Value) {
    let mut write = |tag: u8, bits: u64| {
        out.push(tag);
        out.extend_from_slice(&bits.to_le_bytes());
    };
    match value {
        Value::Missing | Value::Null => out.push(0),
        Value::Number(number) if number.is_nan() => out.push(1),
        // Adding zero makes -0 into 0.
        Value::Number(number) => write(2, (number + 0.0).to_bits()),
        Value::Text(text) => {
            write(3, text.len() as u64);
            out.extend_from_slice(text);
        }
        Value::List(items) => {
            write(4, items.len() as u64);
            items.iter().for_each(|item| write_identity(out, item));
        }
    }
}

/// The items of a list, or else the value itself.
pub fn items_of(value: &Value) -> &[Value] {
    if let Value::List(items) = value { items } else { std::slice::from_ref(value) }
}
