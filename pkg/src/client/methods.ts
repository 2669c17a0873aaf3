import { TABLE } from '../generated/table.js'
import { inherit } from '../prototypes.js'
import { toObject } from '../resp/maps.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import type { Session } from '../session/session.js'
import type { Spec } from '../table/spec.js'
import { BY_NAME, concernsMessages } from '../table/spec.js'
import { type Signature, toWords, type Words, withBlobsRead } from './arguments.js'
import { readJson, writeJson } from './json.js'
import { readDocuments, readInfo, readRows, readSpellings } from './search.js'

export interface Method extends Signature {
  readonly command: number
  readonly binary: boolean
  readonly reshape: Reshape | undefined
}

type Reshape = (reply: unknown, words: readonly Word[]) => unknown

const RESHAPE = {
  object: toObject,
  pairs: flattenPairs,
  keyed: nestKeyed,
  json: readJson,
  documents: readDocuments,
  rows: readRows,
  info: readInfo,
  spellings: readSpellings,
}

/** RESP3 nests each member with its score; a method's result does not depend on the protocol. */
function flattenPairs(reply: unknown): unknown {
  return Array.isArray(reply) && Array.isArray(reply.at(-1)) ? reply.flat() : reply
}

/** RESP3 gives a map, which is read as a flat array, where RESP2 gives a pair for each key. */
function nestKeyed(reply: unknown): unknown {
  if (!Array.isArray(reply) || Array.isArray(reply[0])) return reply
  return Array.from({ length: reply.length / 2 }, (_, i) => reply.slice(2 * i, 2 * i + 2))
}

/** These would fill a connection with messages that no call is waiting for. A pattern is quicker than a look-up. */
const LISTENING = new RegExp(
  `^(?:${TABLE.filter(concernsMessages)
    .map(({ name }) => name)
    .join('|')})$`,
  'i',
)

export function wordsOf(method: Method, args: unknown[]): Words {
  if (method.json) writeJson(method.name, method.json, args)
  const words = toWords(method, args)
  if (method.command === BY_NAME) checkName(words[0])
  return words
}

function checkName(name: Word | undefined): void {
  if (typeof name !== 'string' && !ArrayBuffer.isView(name))
    throw new TypeError('call: the command is missing')
  const command = LISTENING.exec(typeof name === 'string' ? name : keyword(name))?.[0]
  if (!command) return
  const method = keyword(command).replace('unsub', 'sub')
  throw new TypeError(
    `call cannot run ${command}: use db.${method}(), which returns the function that stops it`,
  )
}

/** Like `Session.send`, with the reply in the shape that the method promises. `atOnce` is for `db.sync`. */
export function send(session: Session, method: Method, words: Words, atOnce = false): unknown {
  if (words.hasBlob) return sendWithBlobs(session, method, words, atOnce)
  session.watch?.follow(method.command, words)
  const reply = session.caller.call(method.command, words, method.binary, atOnce)
  return method.reshape === undefined ? reply : reshaped(reply, method.reshape, words)
}

/** It is apart from `send`, or each of its calls would have to allocate for the closure. */
function reshaped(reply: unknown, reshape: Reshape, words: Words): unknown {
  return reply instanceof Promise ? reply.then((it) => reshape(it, words)) : reshape(reply, words)
}

function sendWithBlobs(session: Session, method: Method, words: Words, atOnce: boolean): unknown {
  if (atOnce) throw new TypeError(`db.sync cannot wait for a Blob: use await db.${method.name}()`)
  return session.after(withBlobsRead(words), (read) => send(session, method, read))
}

export const run = Symbol('run')

/** Has a method for each command, and its Buffer form. A subclass says how they run. */
export abstract class Methods {
  abstract [run](method: Method, args: unknown[]): unknown
}

/** Adds a method, or with `binary` its Buffer form. */
export function addMethod(prototype: object, name: string, binary: boolean, value: unknown): void {
  Object.defineProperty(prototype, binary ? `${name}Buffer` : name, {
    value,
    writable: true,
    configurable: true,
  })
}

/** The commands whose names start with one word and a dot, such as `db.json`. Their owner runs them. */
class Namespace {
  readonly #owner: Methods

  constructor(owner: Methods) {
    this.#owner = owner
  }

  [run](method: Method, args: unknown[]): unknown {
    return this.#owner[run](method, args)
  }
}

const namespaces = new Map<string, object>()

/** Returns the prototype that takes its methods. */
function namespaceNamed(name: string): object {
  const known = namespaces.get(name)
  if (known) return known
  class Named extends Namespace {}
  const made = new WeakMap<Methods, Named>()
  Object.defineProperty(Methods.prototype, name, {
    get(this: Methods): unknown {
      return made.get(this) ?? made.set(this, new Named(this)).get(this)
    },
    configurable: true,
  })
  namespaces.set(name, Named.prototype)
  return Named.prototype
}

function define(methods: object, spec: Spec, command: number, binary: boolean): void {
  const { name } = spec
  const method = methodOf(spec, command, binary)
  const dot = name.indexOf('.')
  const prototype = dot < 0 ? methods : namespaceNamed(name.slice(0, dot))
  addMethod(prototype, name.slice(dot + 1), binary, function (this: Methods, ...args: unknown[]): unknown {
    return this[run](method, args)
  })
}

function methodOf({ name, forms, values, json, reply }: Spec, command: number, binary: boolean): Method {
  return { name, command, forms, values, json, binary, reshape: reply && RESHAPE[reply] }
}

inherit(Methods.prototype, (methods) => {
  TABLE.forEach((entry, command) => {
    if (entry.method === false) return
    define(methods, entry, command, false)
    if (!entry.name.includes('.')) define(methods, entry, command, true)
  })
  for (const binary of [false, true]) define(methods, { name: 'call' }, BY_NAME, binary)
})
export const CALL = methodOf({ name: 'call' }, BY_NAME, false)
export const CALL_BUFFER = methodOf({ name: 'call' }, BY_NAME, true)
