// The methods that try the shortcut before ioredis's own.
import { specNamed } from '../table/spec.js'
import { loadPart } from './peer.js'
import {
  type Call,
  type Connection,
  exchange,
  hasPlainOptions,
  isIdle,
  resultOf,
  wordsOf,
} from './shortcut.js'

export type Method = (this: unknown, ...args: unknown[]) => unknown

const base = loadPart<{ prototype: Record<string, Method> }>('Redis').prototype

/** Whether a command changes nothing which ioredis keeps of its connection. */
function isPlain(name: string): boolean {
  const spec = specNamed(name)
  return spec !== undefined && !spec.blocks && (spec.role ?? 'read') === 'read'
}

export const PLAIN_COMMANDS = new Set((base.getBuiltinCommands as () => string[])().filter(isPlain))

export function addMethod(prototype: object, name: string, value: unknown): void {
  Object.defineProperty(prototype, name, { value, writable: true, configurable: true, enumerable: true })
}

/** `callOf` gives the command that the method's arguments make, if they are plain. */
function addShortcut(prototype: object, name: string, callOf: (args: unknown[]) => Call | undefined): void {
  const original = base[name]
  addMethod(prototype, name, function (this: Connection, ...args: unknown[]): unknown {
    // A test may have put a spy there since.
    const usual = base[name] as Method
    const call = usual === original && hasPlainOptions(this) && isIdle(this) && callOf(args)
    if (!call) return usual.apply(this, args)
    const replies = exchange(this, [call])
    if (!replies) return this.stream.repeat(() => usual.apply(this, args))
    try {
      return Promise.resolve(resultOf(this, call[0], replies[0]))
    } catch (error) {
      return Promise.reject(error)
    }
  })
}

function callOf(name: string, args: unknown[]): Call | undefined {
  const words = wordsOf(name, args)
  return words && [name, words]
}

export function addShortcuts(prototype: object): void {
  for (const name of PLAIN_COMMANDS) addShortcut(prototype, name, (args) => callOf(name, args))
  // Only for the commands of modules, since versions of ioredis differ on what a name's case means for the others.
  addShortcut(prototype, 'call', ([name, ...args]) =>
    typeof name === 'string' && name.includes('.') && isPlain(name) ? callOf(name, args) : undefined,
  )
}
