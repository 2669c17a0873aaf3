// JavaScript values in the arguments and the replies of the commands that take JSON text.
import type { JsonPlaces } from '../table/spec.js'

/** Replaces the values among `args` with their text. */
export function writeJson(method: string, { first, step }: JsonPlaces, args: unknown[]): void {
  for (let i = first < 0 ? Math.max(args.length + first, 0) : first; i < args.length; i += step ?? Infinity) {
    const text: string | undefined = JSON.stringify(args[i])
    if (text === undefined)
      throw new TypeError(`${method}: a value of the type ${typeof args[i]} has no JSON text`)
    args[i] = text
  }
}

/** Each string of the reply is the text of one value, unless a transaction has only queued the command. */
export function readJson(reply: unknown): unknown {
  if (typeof reply === 'string') return reply === 'QUEUED' ? reply : JSON.parse(reply)
  return Array.isArray(reply) ? reply.map(readJson) : reply
}
