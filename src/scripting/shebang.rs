//! The first line of a script or a library, such as `#!lua flags=no-writes`.

use crate::resp::{Error, Outcome, is, split_words, until_nul};
use crate::script::ScriptFlags;

/// `None` for a line with no end.
fn first_line(source: &[u8]) -> Option<&[u8]> {
    until_nul(&source[..source.iter().position(|byte| *byte == b'\n')? + 1]).strip_suffix(b"\n")
}

/// `None` for a script with no such line.
pub fn script_flags(source: &[u8]) -> Outcome<Option<ScriptFlags>> {
    if !source.starts_with(b"#!") {
        return Ok(None);
    }
    let line = first_line(source).ok_or("ERR Invalid script shebang")?;
    let words = split_words(line).ok_or("ERR Invalid engine in script shebang")?;
    if words[0] != b"#!lua" {
        return Err(Error::quoting("ERR Unexpected engine in script shebang: ", &words[0], ""));
    }
    let mut flags = ScriptFlags::empty();
    for option in &words[1..] {
        let unknown = || Error::quoting("ERR Unknown lua shebang option: ", option, "");
        let names = option.strip_prefix(b"flags=").ok_or_else(unknown)?;
        for name in names.split(|byte| *byte == b',').filter(|_| !names.is_empty()) {
            let unknown = || Error::quoting("ERR Unexpected flag in script shebang: ", name, "");
            flags |= ScriptFlags::named(name).ok_or_else(unknown)?;
        }
    }
    Ok(Some(flags))
}

pub fn library_name(source: &[u8]) -> Outcome<Box<[u8]>> {
    if !source.starts_with(b"#!") {
        return Err("ERR Missing library metadata".into());
    }
    let words = first_line(source).and_then(split_words).ok_or("ERR Invalid library metadata")?;
    let mut name = None;
    for option in &words[1..] {
        let Some((_, value)) = option.split_at_checked(5).filter(|(key, _)| is(key, "name=")) else {
            return Err(Error::quoting("ERR Invalid metadata value given: ", option, ""));
        };
        if name.replace(value).is_some() {
            return Err("ERR Invalid metadata value, name argument was given multiple times".into());
        }
    }
    let name = name.ok_or("ERR Library name was not given")?;
    crate::script::check_name(name)?;
    match &words[0][2..] {
        engine if is(engine, "lua") => Ok(name.into()),
        engine => Err(Error::quoting("ERR Engine '", engine, "' not found")),
    }
}
