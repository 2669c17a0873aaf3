import { concatenate } from '../bytes.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import { BY_NAME, specOf } from '../table/spec.js'
import { encoder } from '../text.js'

/** An HTTP request, in any runtime. */
export interface RestRequest {
  method: string
  /** The path and the query, as they were sent. */
  target: string
  header(name: string): string | undefined
  body: AsyncIterable<Uint8Array> | null
  /** Aborts when the client has gone. */
  signal: AbortSignal
}

/** A request that is refused whole. */
export class Refusal extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

/** A body is held in memory several times over, and a Worker has 128 MB. */
const MAX_BODY = 10 * 1024 * 1024
/** While it is under way, a command takes far more memory than its text. */
const MAX_COMMANDS = 100_000

const invalid = (cause: string): Refusal => new Refusal(400, `ERR ${cause}`)

/** Unlike `decodeURIComponent`, it takes bytes that are not UTF-8. */
function unescapeBytes(text: string): Uint8Array {
  const parts = text.split(/%([\da-f]{2})/i)
  return concatenate(
    parts.map((part, i) => (i % 2 ? Uint8Array.of(Number.parseInt(part, 16)) : encoder.encode(part))),
  )
}

export function readTarget(target: string): { path: Word[]; query: URLSearchParams } {
  const [, path = '', query] = /^\/?([^?]*)(?:\?(.*))?$/s.exec(target) ?? []
  const segments = path.split('/')
  if (segments.at(-1) === '') segments.pop()
  return { path: segments.map(unescapeBytes), query: new URLSearchParams(query) }
}

/** One that is too large is still read to its end, or the client would miss the refusal. */
export async function readBody({ body }: RestRequest): Promise<Uint8Array> {
  const pieces: Uint8Array[] = []
  let length = 0
  for await (const piece of body ?? []) {
    length += piece.length
    if (length <= MAX_BODY) pieces.push(piece)
  }
  if (length > MAX_BODY) throw new Refusal(413, `ERR a request can have ${MAX_BODY} bytes at the most`)
  return concatenate(pieces)
}

const QUOTE = '"'

/** Puts each number in quotes, so that it reaches the store with all its digits. */
function quoteNumbers(json: string): string {
  let isInString = false
  return json.replace(/\\.|"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g, (token) => {
    if (token === QUOTE) isInString = !isInString
    return isInString || token === QUOTE ? token : QUOTE + token + QUOTE
  })
}

export function parseJson(body: Uint8Array): unknown {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(body)
    // With fewer digits in a row, a double keeps them all.
    return JSON.parse(/[\d.]{16}/.test(text) ? quoteNumbers(text) : text)
  } catch {
    throw invalid('the body is not valid JSON')
  }
}

export function commandFrom(json: unknown): Word[] {
  if (!Array.isArray(json) || json.length === 0) throw invalid('a command must be an array that is not empty')
  return json.map((word: unknown) => {
    if (typeof word === 'object') throw invalid('an argument must be a string, a number or a boolean')
    return String(word)
  })
}

export function commandsFrom(json: unknown): Word[][] {
  if (!Array.isArray(json) || json.length === 0) throw invalid('the body must be an array of commands')
  if (json.length > MAX_COMMANDS)
    throw new Refusal(413, `ERR a request can have ${MAX_COMMANDS} commands at the most`)
  return json.map(commandFrom)
}

/** A server takes these for a stray HTTP request, and hangs up. */
const HTTP_WORDS = ['post', 'host:']

/** Why a command cannot be used, if it needs a connection that lasts or would upset the replies. */
export function objectionTo(words: Word[]): string | undefined {
  const name = keyword(words[0])
  const { role = 'write', sets } = specOf(BY_NAME, words)
  if (role === 'read' || sets === 'database' || (role === 'write' && !HTTP_WORDS.includes(name)))
    return undefined
  return `ERR ${name.toUpperCase()} cannot be sent as a REST command`
}
