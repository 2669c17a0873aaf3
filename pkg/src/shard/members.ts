import type { Minium, ShardOptions } from '../api.js'
import { sessionOf } from '../client/client.js'
import { ReplyError, ShardMapError } from '../errors.js'
import type { Word } from '../resp/words.js'
import type { Node } from '../routing/topology.js'
import type { ShardMap } from './map.js'

/** The stores of a map by their names, and what each has stored of it. */
export class Members {
  readonly #open: ShardOptions['open']
  readonly #nodes = new Map<string, Promise<Node>>()

  constructor(open: ShardOptions['open']) {
    this.#open = open
  }

  add(name: string, store: Minium | Promise<Minium>): Promise<Node> {
    const node = Promise.resolve(store).then((db) => {
      const session = sessionOf(db)
      if (session) return { session }
      throw new TypeError(
        `The shard "${name}" must come from open() or connect() of the same entry as shard()`,
      )
    })
    this.#nodes.set(name, node)
    node.catch(() => this.#nodes.delete(name))
    return node
  }

  async node(name: string): Promise<Node> {
    const known = this.#nodes.get(name)
    if (known) return known
    if (this.#open) return this.add(name, this.#open(name))
    throw new ShardMapError(`The shard "${name}" is missing: give its store, or the option "open"`)
  }

  async ask(name: string, words: Word[], binary = false): Promise<unknown> {
    return (await this.node(name)).session.ask(words, binary)
  }

  async read(name: string): Promise<ShardMap | undefined> {
    const text = await this.ask(name, ['MINIUM', 'SHARD-MAP']).catch((error: unknown) => {
      const isRedis = error instanceof ReplyError && error.message.startsWith('ERR unknown command')
      throw isRedis ? new ShardMapError(`The shard "${name}" is not a Minium store`) : error
    })
    return text === null ? undefined : parse(name, text as string)
  }

  async close(): Promise<void> {
    await Promise.all(
      [...this.#nodes.values()].map((node) =>
        node.then(
          ({ session }) => session.close(),
          () => {},
        ),
      ),
    )
  }
}

function parse(expected: string, text: string): ShardMap {
  const { name, map } = JSON.parse(text) as { name: string; map: ShardMap }
  if (name !== expected)
    throw new ShardMapError(`The store that was given as "${expected}" is the shard "${name}"`)
  return map
}
