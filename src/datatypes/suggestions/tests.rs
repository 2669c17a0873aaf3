use std::collections::BTreeMap;

use super::dictionary::{Dictionary, Suggestion};
use super::ranking;

fn within_one_edit(left: &[char], right: &[char]) -> bool {
    match (left, right) {
        ([a, left @ ..], [b, right @ ..]) if a == b => within_one_edit(left, right),
        ([_, a @ ..], [_, b @ ..]) => a == b || a == right || left == b,
        _ => left.len() + right.len() <= 1,
    }
}

fn plain_rank(text: &str, score: f32, prefix: &str, fuzzy: bool) -> Option<f32> {
    let [text, prefix] = [text, prefix].map(|it| it.to_lowercase().chars().collect::<Vec<_>>());
    let rank = (f64::from(score) / (1.0 + text.len().abs_diff(prefix.len()) as f64).sqrt()) as f32;
    if text.starts_with(&prefix) {
        return Some(if text == prefix { 2f32.powi(31) } else { rank });
    }
    (fuzzy && (0..=text.len()).any(|len| within_one_edit(&text[..len], &prefix))).then_some(rank / 8.0)
}

#[test]
fn the_best_suggestions_are_those_of_a_plain_scan() {
    let mut random = fastrand::Rng::with_seed(1);
    let word = |random: &mut fastrand::Rng, least| -> String {
        (0..random.usize(least..6)).map(|_| ['a', 'A', 'b', 'c', 'é', 'É', '한'][random.usize(..7)]).collect()
    };
    let (mut dictionary, mut model) = (Dictionary::default(), BTreeMap::new());
    for step in 0..3000 {
        let (text, score) = (word(&mut random, 1), random.i32(-3..12) as f32);
        if step % 4 == 0 {
            dictionary.remove(text.as_bytes());
            model.remove(&(text.to_lowercase(), text));
        } else {
            dictionary.put(Suggestion::new(text.as_bytes(), score, b""));
            model.insert((text.to_lowercase(), text), score);
        }
        if step % 10 != 0 {
            continue;
        }
        let (prefix, fuzzy, most) = (word(&mut random, 0), random.bool(), [1, 5, 9999][random.usize(..3)]);
        let ranked = model.iter().filter_map(|((_, text), score)| {
            plain_rank(text, *score, &prefix, fuzzy).map(|rank| (text.as_bytes(), rank))
        });
        let mut expected: Vec<_> = ranked.collect();
        expected.sort_by(|left, right| right.1.total_cmp(&left.1));
        expected.truncate(most);
        let best = ranking::best(&dictionary, prefix.as_bytes(), fuzzy, most);
        let given: Vec<_> = best.iter().map(|it| (it.suggestion.text(), it.rank)).collect();
        assert_eq!(given, expected, "{prefix}, fuzzy: {fuzzy}");
        assert_eq!(dictionary.len(), model.len());
    }
}
