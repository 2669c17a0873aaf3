import type { CommandDefinition } from '../api.js'
import { TABLE } from '../generated/table.js'
import { Pipeline } from './batches.js'
import { addMethod, type Method, Methods, run } from './methods.js'

/** Gives an object the methods of one defined command. */
export type Installer = (target: Methods) => void

/** As in ioredis, a definition may hide a command. It may not hide the client's own members. */
function isReserved(name: string, client: object): boolean {
  if (name in Object.prototype || name === 'then' || name === 'sync') return true
  return !(name in Methods.prototype) && (name in Object.getPrototypeOf(client) || name in Pipeline.prototype)
}

/**
 * Every call is an EVAL, which the engine finds in its cache almost as quickly as an EVALSHA. Trying again
 * after NOSCRIPT would put the call behind later ones, and cannot be done in a transaction.
 */
export function defineScript(client: object, name: string, definition: CommandDefinition): Installer {
  const { lua, numberOfKeys, readOnly } = Object(definition) as Partial<CommandDefinition>
  if (typeof name !== 'string' || name === '' || isReserved(name, client)) {
    throw new TypeError(`defineCommand: a command cannot be named "${String(name)}"`)
  }
  if (typeof lua !== 'string') throw new TypeError('defineCommand: "lua" must be the source of a script')
  if (numberOfKeys !== undefined && !(Number.isInteger(numberOfKeys) && numberOfKeys >= 0)) {
    throw new TypeError('defineCommand: "numberOfKeys" must be a whole number')
  }
  const command = TABLE.findIndex((entry) => entry.name === (readOnly ? 'eval_ro' : 'eval'))
  const source = new TextEncoder().encode(lua)
  const lead = numberOfKeys === undefined ? [source] : [source, String(numberOfKeys)]
  const [text, bytes] = [false, true].map((binary) => {
    const method: Method = {
      name,
      command,
      forms: undefined,
      values: undefined,
      json: undefined,
      binary,
      reshape: undefined,
    }
    return function (this: Methods, ...args: unknown[]): unknown {
      return this[run](method, [...lead, ...args])
    }
  })
  return (target) => {
    addMethod(target, name, false, text)
    addMethod(target, name, true, bytes)
  }
}
