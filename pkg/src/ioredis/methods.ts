// The methods that try the shortcut before ioredis's own.
import { specNamed } from '../table/spec.js'
import { loadPart } from './peer.js'
import { type Connection, exchange, hasPlainOptions, isIdle, resultOf, wordsOf } from './shortcut.js'

export type Method = (this: unknown, ...args: unknown[]) => unknown

const base = loadPart<{ prototype: Record<string, Method> }>('Redis').prototype

/** The commands that change nothing which ioredis keeps of its connection. */
export const PLAIN_COMMANDS = new Set(
  (base.getBuiltinCommands as () => string[])().filter((name) => {
    const spec = specNamed(name)
    return spec && !spec.blocks && (spec.role ?? 'read') === 'read'
  }),
)

export function addMethod(prototype: object, name: string, value: unknown): void {
  Object.defineProperty(prototype, name, { value, writable: true, configurable: true, enumerable: true })
}

export function addShortcuts(prototype: object): void {
  for (const name of PLAIN_COMMANDS) {
    const original = base[name]
    addMethod(prototype, name, function (this: Connection, ...args: unknown[]): unknown {
      // A test may have put a spy there since.
      const usual = base[name] as Method
      const words = usual === original && hasPlainOptions(this) && isIdle(this) && wordsOf(name, args)
      if (!words) return usual.apply(this, args)
      const replies = exchange(this, [[name, words]])
      if (!replies) return this.stream.repeat(() => usual.apply(this, args))
      try {
        return Promise.resolve(resultOf(this, name, replies[0]))
      } catch (error) {
        return Promise.reject(error)
      }
    })
  }
}
