// Changes to a document. A path through an array names a position, which another element may have taken meanwhile.
// So a node in an array has *witnesses*: what the tree showed around it, which must all be as it was.
import type { Reader } from 'minium'
import { textOf } from '../../../words.ts'
import type { Bytes } from '../../bytes.ts'
import { type Change, Outdated, taken } from '../../editing/changes.ts'
import { checkedJson } from '../../entries.ts'
import { type Node, pathTo, readNode, textAt } from './nodes.ts'

/** How many siblings on each side are witnesses. An object's members say the most about which object it is. */
const NEIGHBOURS = { array: 2, object: 20 }

export interface Spot {
  node: Node
  parent: Node | undefined
  witnesses: Node[]
}

export function spotOf({ node: parent, witnesses }: Spot, siblings: Node[], at: number): Spot {
  const node = siblings[at]
  if (parent.type === 'object' && witnesses.length === 0) return { node, parent, witnesses }
  const reach = parent.type === 'array' ? NEIGHBOURS.array : NEIGHBOURS.object
  return {
    node,
    parent,
    witnesses: [...witnesses, ...siblings.slice(Math.max(at - reach, 0), at + reach + 1)],
  }
}

async function check(read: Reader, key: Bytes, seen: Node[], what: string): Promise<void> {
  const now = await Promise.all(seen.map(({ name, path }) => readNode(read, key, name, path)))
  if (JSON.stringify(now) !== JSON.stringify(seen)) throw new Outdated(what)
}

const checkPosition = (read: Reader, key: Bytes, { witnesses }: Spot) =>
  check(read, key, witnesses, 'The array')

/** `seen` is the node's JSON, indented if it is a container. */
export const replace =
  (spot: Spot, seen: string, value: Bytes): Change =>
  async (read, write, key) => {
    const { path } = spot.node
    await checkPosition(read, key, spot)
    if ((await textAt(read, key, path, true)) !== seen) throw new Outdated('The value')
    write.call('JSON.SET', key, path, checkedJson(value))
  }

export const remove =
  (spot: Spot): Change =>
  async (read, write, key) => {
    await checkPosition(read, key, spot)
    await check(read, key, [spot.node], 'The value')
    // JSON.DEL would delete the key with the document's last member.
    const isLast = spot.parent?.path === '$' && (await readNode(read, key, '', '$')).size === 1
    if (isLast) write.call('JSON.CLEAR', key, '$')
    else write.call('JSON.DEL', key, spot.node.path)
  }

/** `values` has the JSON, after the name if the node is an object. */
export const add =
  (spot: Spot, values: Bytes[]): Change =>
  async (read, write, key) => {
    const { name, path, type } = spot.node
    await checkPosition(read, key, spot)
    if ((await readNode(read, key, name, path)).type !== type) throw new Outdated('The value')
    if (type === 'array') return write.call('JSON.ARRAPPEND', key, path, checkedJson(values[0]))
    const member = pathTo(path, textOf(values[0]))
    if ((await readNode(read, key, '', member)).type !== 'none') throw taken('member')
    return write.call('JSON.SET', key, member, checkedJson(values[1]))
  }
