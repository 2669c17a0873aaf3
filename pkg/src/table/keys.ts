import { keyword, type Word } from '../resp/words.js'

type Begin = readonly ['index', number] | readonly ['keyword', word: string, from: number]
type Find =
  | readonly ['range', last: number, step: number, limit: number]
  | readonly ['keynum', count: number, first: number, step: number]

/** One of the key specs of COMMAND INFO: where its keys begin, and how to find the rest. */
export type KeySpec = readonly [Begin, Find]

/** Where the keys are among a command's words. A malformed command may lack some, and is the server's to refuse. */
export function findKeys(specs: readonly KeySpec[], words: readonly Word[]): number[] {
  return specs.flatMap(([begin, find]) => placesOf(startOf(begin, words), find, words))
}

/** As `find_option` in src/table/keys.rs: a destination or a group may be named like an option, and the last STORE counts. */
function startOf(begin: Begin, words: readonly Word[]): number {
  if (begin[0] === 'index') return begin[1]
  const [, option, from] = begin
  const isDestination = option.startsWith('store')
  let start = words.length
  for (let at = isDestination ? from : 1; at + 1 < words.length; at++) {
    const word = keyword(words[at])
    if (at >= from && word === option) start = at + 1
    if (start < words.length && !isDestination) break
    at += word === 'group' ? 2 : Number(word === 'store' || word === 'storedist')
  }
  return start
}

function placesOf(start: number, find: Find, words: readonly Word[]): number[] {
  let first = start
  let last: number
  const step = find[0] === 'range' ? find[2] : find[3]
  if (find[0] === 'keynum') {
    first += find[2]
    last = first + (Number(keyword(words[start + find[1]])) - 1) * step
  } else last = start + find[1] + (find[1] < 0 ? Math.floor((words.length - start) / (find[3] || 1)) : 0)
  const places: number[] = []
  for (let at = first; at <= last && at < words.length; at += step) places.push(at)
  return places
}
