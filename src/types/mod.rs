//! Values and their compact encodings. Nothing here knows a command.

pub mod element;
