import { decodeText } from '../text.js'

/** A checked argument: numbers are already text. */
export type Word = string | Uint8Array

/** A word in lower case, to compare it with a command's name or an option. */
export function keyword(word: Word = ''): string {
  return (typeof word === 'string' ? word : decodeText(word, 0, word.length)).toLowerCase()
}

/** For words that may be sent later, by when their caller may have changed the bytes. */
export function copyWords(words: readonly Word[]): readonly Word[] {
  return words.some(isBytes) ? words.map((word) => (isBytes(word) ? new Uint8Array(word) : word)) : words
}

const isBytes = (word: Word): word is Uint8Array => typeof word !== 'string'
