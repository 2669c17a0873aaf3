//! The commands that create, change and drop indexes, their aliases and their synonyms.

use super::require_words;
use crate::resp::write_command;
use crate::search::create::define;
use crate::search::definition::parse_fields;
use crate::search::indexes::Indexes;
use crate::search::records::{self, ALIAS, INDEX, REVISION, SYNONYM, Synonyms, name_of, prefix_of};
use crate::search::words;
use crate::server::prelude::*;
use crate::table;

pub fn ft_create(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 3)?;
    if records::find(&s.catalog, args[1]).is_ok() {
        return Err("SEARCH_INDEX_EXISTS Index already exists".into());
    }
    define(s, args, false, out)
}

fn real_name(s: &Server, name: &[u8]) -> Outcome<Vec<u8>> {
    Ok(records::find(&s.catalog, name)?.0.into())
}

pub fn ft_alter(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 5)?;
    // The index is built again in any case.
    let [schema, action, fields @ ..] = &args[2 + usize::from(is(args[2], "skipinitialscan"))..] else {
        return Err(Error::SYNTAX);
    };
    let (name, record) = records::find(&s.catalog, args[1])?;
    if !is(schema, "schema") {
        return Err("ALTER must be followed by SCHEMA".into());
    } else if !is(action, "add") {
        return Err("Unknown action passed to ALTER SCHEMA".into());
    }
    let mut definition = records::decode(record)?;
    parse_fields(&mut definition, fields)?;
    let new = records::with_words(&record[2..], |old| records::encode(&definition, &[old, fields].concat()));
    let new =
        new.filter(|new| records::decode(new).is_ok_and(|it| it.fields.len() == definition.fields.len()));
    let (name, new) =
        (name_of(INDEX, name), new.ok_or("SEARCH_PARSE_ARGS The new field has the name of an option")?);
    s.catalog.ensure_room(0, new.len())?;
    s.write_catalog(&name, Some(&new));
    out.ok();
    Ok(())
}

pub fn ft_dropindex(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 2)?;
    let name = real_name(s, args[1])?;
    match args[2..] {
        [] => {}
        [option] if is(option, "dd") => {
            let Some(open) = Indexes::of(s).ready(s, &name, args)? else { return Ok(()) };
            let mut keys = Vec::new();
            let documents = &open.borrow().index.documents;
            documents.live.for_each(|doc| keys.push(documents.key(doc).to_vec()));
            let del = table::find(b"DEL").ok_or(Error::SYNTAX)?;
            // The error does not say which key.
            let user = s.client().user.clone();
            if user.is_some_and(|user| keys.iter().any(|key| user.check(del, &[b"DEL", key]).is_err())) {
                return Err("NOPERM This user may not delete all documents of the index".into());
            }
            s.within(0, |s| keys.iter().for_each(|key| s.remove_key(key)));
        }
        _ => return Err("SEARCH_ARG_UNRECOGNIZED Unknown argument".into()),
    }
    records::remove_index(s, &name);
    out.ok();
    Ok(())
}

pub fn ft_aliasadd(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 3)?;
    real_name(s, args[2])?;
    if s.catalog.get(&name_of(ALIAS, args[1])).is_some() {
        return Err("SEARCH_INDEX_EXISTS Alias already exists".into());
    }
    ft_aliasupdate(s, args, out)
}

pub fn ft_aliasupdate(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 3)?;
    let index = real_name(s, args[2])?;
    if s.catalog.get(&name_of(INDEX, args[1])).is_some() {
        return Err("SEARCH_INDEX_EXISTS Alias conflicts with an existing index name".into());
    }
    s.catalog.ensure_room(1, args[1].len() + index.len())?;
    s.write_catalog(&name_of(ALIAS, args[1]), Some(&index));
    out.ok();
    Ok(())
}

pub fn ft_aliasdel(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 2)?;
    let name = name_of(ALIAS, args[1]);
    s.catalog.get(&name).ok_or("Alias does not exist")?;
    s.write_catalog(&name, None);
    out.ok();
    Ok(())
}

pub fn ft_synupdate(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 4)?;
    let (index, record) = records::find(&s.catalog, args[1])?;
    let (index, splitting) = (index.to_vec(), records::decode(record)?.splitting());
    let (group, skips_documents) = (args[2], is(args[3], "skipinitialscan"));
    let (words, prefix) = (&args[3 + usize::from(skips_documents)..], prefix_of(SYNONYM, &index));
    let each = prefix.len() + group.len() + 16;
    s.catalog.ensure_room(
        words.len() + 1,
        words.iter().fold(0, |sum, it| sum.saturating_add(each + 2 * it.len())),
    )?;
    // The documents that have been written so far must not get the new synonyms.
    if skips_documents && !s.keys.replaying && Indexes::of(s).ready(s, &index, args)?.is_none() {
        return Ok(());
    }
    let changes = s.changes;
    for word in words.iter().map(|word| words::normalize(word, splitting)) {
        let groups =
            Synonyms::of(&s.catalog, &index).map(|synonyms| synonyms.groups_of(&word)).unwrap_or_default();
        if !groups.iter().any(|known| known == group) {
            let mut record = Vec::new();
            write_command(&mut record, &groups.iter().map(Vec::as_slice).chain([group]).collect::<Vec<_>>());
            s.write_catalog(&[&prefix[..], &word].concat(), Some(&record));
        }
    }
    if !skips_documents && s.changes != changes {
        let name = name_of(REVISION, &index);
        let last =
            s.catalog.get(&name).and_then(|bytes| bytes.first_chunk().copied()).map_or(0, u64::from_le_bytes);
        s.write_catalog(&name, Some(&last.wrapping_add(1).to_le_bytes()));
    }
    out.ok();
    Ok(())
}

pub fn ft_syndump(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 2)?;
    let prefix = prefix_of(SYNONYM, &real_name(s, args[1])?);
    out.map(s.catalog.under(&prefix).count());
    for (word, record) in s.catalog.under(&prefix) {
        out.bulk(word);
        let written = records::with_words(record, |groups| {
            out.array(groups.len());
            groups.iter().for_each(|group| out.bulk(group));
        });
        written.unwrap_or_else(|| out.array(0));
    }
    Ok(())
}
