import { TABLE } from '../generated/table.js'
import { decodeText } from '../text.js'
import type { ObjectForms } from './arguments.js'
import { BY_NAME, type Connection, type Word } from './connection.js'

/** What the client knows of a command. Its index in the generated table is its number. */
export interface TableEntry {
  readonly name: string
  readonly forms?: ObjectForms
  readonly reply?: keyof typeof RESHAPE
}

export interface Method {
  readonly name: string
  readonly command: number
  readonly forms: ObjectForms | undefined
  readonly binary: boolean
  readonly reshape: ((reply: unknown) => unknown) | undefined
}

const RESHAPE = { object: toObject, pairs: flattenPairs }

function toObject(reply: unknown): Record<string, unknown> {
  const flat = reply as Word[]
  const object: Record<string, unknown> = {}
  for (let i = 0; i < flat.length; i += 2) {
    const field = flat[i] as Word
    const name = typeof field === 'string' ? field : decodeText(field, 0, field.length)
    const value = flat[i + 1]
    // Assigning to this one name would call a setter instead of adding a field.
    if (name === '__proto__') {
      Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true })
    } else {
      object[name] = value
    }
  }
  return object
}

/** RESP3 nests each member with its score; a method's result does not depend on the protocol. */
function flattenPairs(reply: unknown): unknown {
  return Array.isArray(reply) && Array.isArray(reply[0]) ? reply.flat() : reply
}

/** Like `Connection.send`, with the reply in the shape that the method promises. */
export function send(connection: Connection, method: Method, words: readonly Word[]): unknown {
  const reply = connection.send(method.command, words, method.binary)
  if (method.reshape === undefined) return reply
  return reply instanceof Promise ? reply.then(method.reshape) : method.reshape(reply)
}

export const run = Symbol('run')

/** Has a method for each command, and its Buffer form. A subclass says how they run. */
export abstract class Methods {
  abstract [run](method: Method, args: unknown[]): unknown
}

function define({ name, forms, reply }: TableEntry, command: number): void {
  for (const binary of [false, true]) {
    const method: Method = { name, command, forms, binary, reshape: reply && RESHAPE[reply] }
    Object.defineProperty(Methods.prototype, binary ? `${name}Buffer` : name, {
      value(this: Methods, ...args: unknown[]): unknown {
        return this[run](method, args)
      },
      writable: true,
      configurable: true,
    })
  }
}

TABLE.forEach(define)
define({ name: 'call' }, BY_NAME)
