//! Changing the case of text in any script, letter by letter. Bytes that are not UTF-8 stay as they are.

pub fn lowercase(text: &[u8]) -> Vec<u8> {
    recase(text, &|letter, out| out.extend(letter.to_lowercase()))
}

pub fn uppercase(text: &[u8]) -> Vec<u8> {
    recase(text, &|letter, out| out.extend(letter.to_uppercase()))
}

fn recase(text: &[u8], change: &dyn Fn(char, &mut String)) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut letters = String::new();
    for chunk in text.utf8_chunks() {
        letters.clear();
        chunk.valid().chars().for_each(|letter| change(letter, &mut letters));
        bytes.extend_from_slice(letters.as_bytes());
        bytes.extend_from_slice(chunk.invalid());
    }
    bytes
}
