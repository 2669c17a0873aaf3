// A field's text as pieces, some of which the query has matched.

/** What HIGHLIGHT puts around a match. Unicode keeps these two out of text that is exchanged. */
export const TAGS = ['\uFDD0', '\uFDD1'] as const
const TAG = new RegExp(TAGS.join('|'))

/** A stretch with no match keeps this many characters beside each of its neighbours. */
const CONTEXT = 120
const MAX_MATCHES = 12

export interface Piece {
  text: string
  isMatch: boolean
}

// Neither cuts a character in half.
const headOf = (text: string): string => text.slice(0, CONTEXT).replace(/\p{Cs}$/u, '')
const tailOf = (text: string): string => text.slice(-CONTEXT).replace(/^\p{Cs}/u, '')

/** Of a long text it keeps only the surroundings of the first matches. */
export function piecesOf(marked: string): Piece[] {
  const most = 2 * MAX_MATCHES + 1
  const texts = marked.split(TAG, most + 1)
  const hasMore = texts.length > most
  return texts.slice(0, most).map((text, at, { length }) => {
    const isMatch = at % 2 === 1
    const isLast = at === length - 1
    if (text.length <= 2 * CONTEXT) return { text: isLast && hasMore ? `${text}…` : text, isMatch }
    const head = at > 0 || isLast ? headOf(text) : ''
    return { text: `${head}…${isLast ? '' : tailOf(text)}`, isMatch }
  })
}
