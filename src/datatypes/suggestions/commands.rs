//! FT.SUGADD, FT.SUGDEL, FT.SUGGET and FT.SUGLEN.

use super::dictionary::{Dictionary, MAX_TEXT, Suggestion};
use super::ranking::{self, Ranked};
use crate::datatypes::prelude::*;

const DEFAULT_MAX: usize = 5;
const INVALID_SCORE: Error = Error::new("ERR invalid score");
const TOO_LONG: Error = Error::new("ERR a suggestion or a prefix may be 1024 bytes long");

pub fn ft_sugadd(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    // Redis counts these words itself, and then names the command in upper case.
    let [_, key, text, score, ref options @ ..] = *args else { return Err(Error::arity("FT.SUGADD")) };
    let mut options = Options(options);
    let mut increments = false;
    let mut payload = None;
    while let Some(option) = options.keyword() {
        match &*option {
            b"incr" => increments = true,
            b"payload" => payload = Some(options.value()?),
            _ => return Err(Error::SYNTAX),
        }
    }
    let mut score = double(score).map_err(|_| INVALID_SCORE)? as f32;
    if text.len() > MAX_TEXT {
        return Err(TOO_LONG);
    }
    let dictionary = s.keys().check::<Dictionary>(key)?;
    if text.is_empty() {
        out.count(dictionary.map_or(0, Dictionary::len));
        return Ok(());
    }
    let old = dictionary.and_then(|dictionary| dictionary.find(text)).map(|(_, old)| old);
    if increments && let Some(old) = old {
        score += old.score;
    }
    if score.is_nan() {
        return Err(INVALID_SCORE);
    }
    let suggestion =
        Suggestion::new(text, score, payload.or(old.map(Suggestion::payload)).unwrap_or_default());
    let dictionary = s.keys().get_or_create::<Dictionary>(key)?;
    dictionary.put(suggestion);
    out.count(dictionary.len());
    s.touch(key);
    Ok(())
}

pub fn ft_sugdel(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, text) = (args[1], args[2]);
    let dictionary = s.keys().check::<Dictionary>(key)?;
    let len = dictionary.filter(|it| text.len() <= MAX_TEXT && it.find(text).is_some()).map(Dictionary::len);
    match len {
        None => {}
        Some(1) => _ = s.delete(key),
        Some(_) => {
            s.keys().get_or_create::<Dictionary>(key)?.remove(text);
            s.touch(key);
        }
    }
    out.flag(len.is_some());
    Ok(())
}

pub fn ft_suglen(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.keys().get::<Dictionary>(args[1])?.map_or(0, Dictionary::len));
    Ok(())
}

pub fn ft_sugget(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let mut options = Options(&args[3..]);
    let [mut fuzzy, mut with_scores, mut with_payloads] = [false; 3];
    let mut most = DEFAULT_MAX;
    while let Some(option) = options.keyword() {
        match &*option {
            b"fuzzy" => fuzzy = true,
            b"withscores" => with_scores = true,
            b"withpayloads" => with_payloads = true,
            b"max" => most = saturated(at_least(options.value()?, 1, "ERR MAX must be a positive integer")?),
            _ => return Err(Error::SYNTAX),
        }
    }
    if args[2].len() > MAX_TEXT {
        return Err(TOO_LONG);
    }
    let dictionary = s.keys().get::<Dictionary>(args[1])?;
    let best = dictionary.map_or(Vec::new(), |dictionary| ranking::best(dictionary, args[2], fuzzy, most));
    out.array(best.len() * (1 + usize::from(with_scores) + usize::from(with_payloads)));
    for Ranked { rank, suggestion, .. } in best {
        out.bulk(suggestion.text());
        if with_scores {
            out.double(rank.into());
        }
        match suggestion.payload() {
            _ if !with_payloads => {}
            [] => out.null(),
            payload => out.bulk(payload),
        }
    }
    Ok(())
}
