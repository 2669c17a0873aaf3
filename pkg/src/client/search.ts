// The replies of the search commands as objects. RESP3 has maps where RESP2 has lists, and both come as flat arrays.
import { toObject, valueNamed } from '../resp/maps.js'
import { keyword, type Word } from '../resp/words.js'

type List = unknown[]

/** What may come between a document's key and its fields in RESP2, in this order. */
const EXTRAS = ['score', 'payload', 'sortkey']

/** Each option of FT.SEARCH with the word after it. Names and values may be any word, so they are skipped. */
function optionsIn(words: readonly Word[]): Map<string, Word | undefined> {
  const options = new Map<string, Word | undefined>()
  for (let at = 2; at < words.length; at++) {
    const option = keyword(words[at])
    options.set(option, words[at + 1])
    if (/^(params|return|inkeys|(in)?fields)$/.test(option)) at += Number(words[at + 1]) + 1
    else if (/^(sortby|(geo)?filter|payload)$/.test(option)) at++
  }
  return options
}

/** A JSON document comes as the field `$`, which dialect 3 puts in an array. */
function valueIn(fields: unknown, isInArray: boolean): unknown {
  const { $, ...others } = (toObject(fields) ?? {}) as Record<string, string>
  if ($ === undefined) return others
  try {
    const document = isInArray ? JSON.parse($)[0] : JSON.parse($)
    return document?.constructor === Object ? { ...others, ...document } : { ...others, $: document }
  } catch {
    return { ...others, $ }
  }
}

export function readDocuments(reply: unknown, words: readonly Word[]): unknown {
  if (!Array.isArray(reply)) return reply
  const options = optionsIn(words)
  const extras = EXTRAS.filter((name) => options.has(`with${name}s`))
  let results = valueNamed(reply, 'results') as List[]
  const total = typeof reply[0] === 'number' ? reply[0] : valueNamed(reply, 'total_results')
  if (typeof reply[0] === 'number') {
    results = []
    for (let at = 1; at < reply.length; ) {
      const result = ['id', ...extras].flatMap((name) => [name, reply[at++]])
      results.push(typeof reply[at] === 'object' ? [...result, 'extra_attributes', reply[at++]] : result)
    }
  }
  const documents = results.map((result) => {
    const { id, extra_attributes, ...given } = toObject(result) as Record<string, unknown>
    const document: typeof given = {
      id,
      value: valueIn(extra_attributes, Number(options.get('dialect')) > 2),
    }
    for (const name of extras)
      document[name] = name === 'score' ? Number([given[name]].flat()[0]) : given[name]
    return document
  })
  return { total, documents }
}

export function readRows(reply: unknown): unknown {
  if (!Array.isArray(reply)) return reply
  const [first, ...rest] = reply
  if (Array.isArray(first)) return { ...(readRows(first) as object), cursor: rest[0] }
  if (typeof first === 'number') return { total: first, results: rest.map(toObject) }
  const rows = valueNamed(reply, 'results') as List
  return {
    total: valueNamed(reply, 'total_results'),
    results: rows.map((row) => toObject(valueNamed(row, 'extra_attributes') ?? row)),
  }
}

/** In RESP2 a field's flags follow its other properties, and have no values. */
const FLAG = /^(SORTABLE|UNF|NOSTEM|NOINDEX|CASESENSITIVE|WITHSUFFIXTRIE|INDEX(EMPTY|MISSING))$/

function fieldOf(words: List): unknown {
  const start = words.findIndex((word, at) => at % 2 === 0 && FLAG.test(`${word}`))
  return toObject(
    start < 0 ? ['flags', [], ...words] : ['flags', words.slice(start), ...words.slice(0, start)],
  )
}

export function readInfo(reply: unknown): unknown {
  const info = toObject(reply) as Record<string, unknown>
  for (const [name, value] of Array.isArray(reply) ? Object.entries(info) : []) {
    if (name === 'attributes') info[name] = (value as List[]).map(fieldOf)
    else if (/(definition|stats|Errors)$/.test(name)) info[name] = toObject(value)
    else if (typeof value === 'string' && name !== 'index_name') info[name] = Number(value)
  }
  return info
}

export function readSpellings(reply: unknown): unknown {
  if (!Array.isArray(reply)) return reply
  const byTerm = valueNamed(reply, 'results') as List | undefined
  const terms = (byTerm ?? reply.flatMap((it: List) => it.slice(1))) as List[][]
  return Array.from({ length: terms.length / 2 }, (_, at) => ({
    term: terms[2 * at],
    suggestions: terms[2 * at + 1]?.map((pair) => ({
      suggestion: pair[byTerm ? 0 : 1],
      score: Number(pair[byTerm ? 1 : 0]),
    })),
  }))
}
