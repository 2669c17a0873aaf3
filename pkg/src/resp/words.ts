import { decodeText } from '../text.js'

/** A checked argument: numbers are already text. */
export type Word = string | Uint8Array

/** A word in lower case, to compare it with a command's name or an option. */
export function keyword(word: Word = ''): string {
  return (typeof word === 'string' ? word : decodeText(word, 0, word.length)).toLowerCase()
}
