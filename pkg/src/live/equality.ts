import { kindOf } from '../checks.js'

/** A result that is nested more deeply, as a cyclic one is, counts as changed. */
const MAX_DEPTH = 32

/** The parts of the kinds of object that are plain data. */
function partsOf(value: object): ArrayLike<unknown> | undefined {
  if (Array.isArray(value) || value instanceof Uint8Array) return value
  const kind = kindOf(value)
  if (kind === 'Map' || kind === 'Set') return [...(value as Iterable<unknown>)]
  if (kind === 'Date') return [Number(value)]
  const prototype = Object.getPrototypeOf(value)
  return prototype === Object.prototype || prototype === null ? Object.entries(value) : undefined
}

/** Whether two results hold the same data. An object that both have may have been changed in place, and so does not. */
export function isSameResult(a: unknown, b: unknown, depth = 0): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return Object.is(a, b)
  if (a === b || depth > MAX_DEPTH || kindOf(a) !== kindOf(b)) return false
  const [ours, theirs] = [partsOf(a), partsOf(b)]
  if (!ours || ours.length !== theirs?.length) return false
  for (let i = 0; i < ours.length; i++) if (!isSameResult(ours[i], theirs[i], depth + 1)) return false
  return true
}
