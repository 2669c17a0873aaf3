// Reads a document one level at a time, so its size does not matter. Values stay JSON text from the store to the
// editor and back, because JavaScript would round large numbers and reorder members.
import type { Minium, Reader } from 'minium'
import { bytesOf } from '../../../words.ts'
import type { Bytes } from '../../bytes.ts'
import { positionOf, type Query } from '../../collections/collection.ts'
import { MAX_INLINE_BYTES } from '../../editing/typed.ts'

type Source = Minium | Reader
export type Name = string | number

export interface Node {
  name: Name
  path: string
  /** As JSON.TYPE gives it. It is `none` if the path leads nowhere, and `unreachable` if it is too long to send. */
  type: string
  /** The members, elements or bytes in it. */
  size: number
  /** A short scalar's JSON. */
  text?: string
  /** The start of a container. */
  hint?: string
}

const MAX_PATH_BYTES = 64 * 1024
const HINTED_CHILDREN = 4
/** An object's names come only all at once. */
const MOST_HINTED_NAMES = 200

export const isContainer = ({ type }: Node): boolean => type === 'object' || type === 'array'

/** A path has no escapes but these two. */
export const pathTo = (parent: string, name: Name): string =>
  typeof name === 'number' ? `${parent}[${name}]` : `${parent}["${name.replace(/["\\]/g, '\\$&')}"]`

/** Of the path's one match. The reply has a list around that, and sometimes two. */
async function ask(db: Source, command: string, key: Bytes, path: string): Promise<unknown> {
  return ([await db.call(command, key, path)] as unknown[]).flat(2)[0]
}

/** The JSON at a path, or empty text if there is none. */
export async function textAt(db: Source, key: Bytes, path: string, isIndented = false): Promise<string> {
  const layout = isIndented ? ['INDENT', '  ', 'NEWLINE', '\n', 'SPACE', ' '] : []
  const matches = ((await db.call('JSON.GET', key, ...layout, path)) ?? '[]') as string
  // Takes the value out of the array of matches. No line break can be inside a string.
  return isIndented ? matches.slice(1, -1).replaceAll('\n  ', '\n').trim() : matches.slice(1, -1)
}

const LENGTHS: Record<string, string | undefined> = {
  object: 'JSON.OBJLEN',
  array: 'JSON.ARRLEN',
  string: 'JSON.STRLEN',
}

async function readBare(db: Source, key: Bytes, name: Name, path: string): Promise<Node> {
  if (bytesOf(path).length > MAX_PATH_BYTES) return { name, path, type: 'unreachable', size: 0 }
  const type = String((await ask(db, 'JSON.TYPE', key, path)) ?? 'none')
  const command = LENGTHS[type]
  const node = { name, path, type, size: command ? Number(await ask(db, command, key, path)) : 0 }
  if (isContainer(node) || node.size > MAX_INLINE_BYTES) return node
  return { ...node, text: await textAt(db, key, path) }
}

async function namesIn(db: Source, key: Bytes, path: string): Promise<string[]> {
  const [names] = (await db.call('JSON.OBJKEYS', key, path)) as (string[] | null)[]
  return names ?? []
}

const indexes = (start: number, end: number): number[] =>
  Array.from({ length: Math.max(end - start, 0) }, (_, at) => start + at)

const ELIDED: Record<string, string | undefined> = { object: '{…}', array: '[…]', string: '"…"' }

async function hintOf(db: Source, key: Bytes, { path, type, size }: Node): Promise<string> {
  let names: Name[] = []
  if (type === 'array') names = indexes(0, Math.min(size, HINTED_CHILDREN))
  else if (size <= MOST_HINTED_NAMES) names = (await namesIn(db, key, path)).slice(0, HINTED_CHILDREN)
  const children = await Promise.all(names.map((name) => readBare(db, key, name, pathTo(path, name))))
  const parts = children.map(({ name, type: kind, text = ELIDED[kind] ?? '…' }) =>
    type === 'array' ? text : `${`${name}`.slice(0, MAX_INLINE_BYTES)}: ${text}`,
  )
  const inside = [...parts, ...(size > parts.length ? ['…'] : [])].join(', ')
  return type === 'array' ? `[${inside}]` : `{${inside}}`
}

export async function readNode(db: Source, key: Bytes, name: Name, path: string): Promise<Node> {
  const node = await readBare(db, key, name, path)
  return isContainer(node) ? { ...node, hint: await hintOf(db, key, node) } : node
}

export async function readChildren(db: Source, key: Bytes, parent: Node, { text, from, wanted }: Query) {
  let names: Name[]
  if (parent.type === 'array') {
    const length = Number((await ask(db, 'JSON.ARRLEN', key, parent.path)) ?? 0)
    const start = positionOf(from, length)
    names = indexes(start, Math.min(start + wanted + 1, length))
  } else {
    const found = (await namesIn(db, key, parent.path)).filter((name) => name.includes(text))
    names = text && found.includes(text) ? [text, ...found.filter((name) => name !== text)] : found
  }
  const reading = names.slice(0, wanted).map((name) => readNode(db, key, name, pathTo(parent.path, name)))
  const children = (await Promise.all(reading)).filter(({ type }) => type !== 'none')
  return { children, hasMore: names.length > wanted }
}
