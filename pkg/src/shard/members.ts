import type { Minium, ShardOptions } from '../api.js'
import { sessionOf } from '../client/client.js'
import { ReplyError, ShardMapError } from '../errors.js'
import type { Word } from '../resp/words.js'
import type { Node } from '../routing/topology.js'
import { BY_NAME } from '../table/spec.js'
import { refusedBy, type ShardMap } from './map.js'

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

  async ask(name: string, words: (Word | number)[], binary = false): Promise<unknown> {
    const { session } = await this.node(name)
    return session.send(
      BY_NAME,
      words.map((word) => (typeof word === 'number' ? `${word}` : word)),
      binary,
    )
  }

  askEach(names: string[], words: Word[], binary = false): Promise<unknown[]> {
    return Promise.all(names.map((name) => this.ask(name, words, binary)))
  }

  async read(name: string): Promise<ShardMap | undefined> {
    const text = await this.ask(name, ['MINIUM', 'SHARD-MAP']).catch((error: unknown) => {
      const isRedis = error instanceof ReplyError && error.message.startsWith('ERR unknown command')
      throw isRedis ? new ShardMapError(`The shard "${name}" is not a Minium store`) : error
    })
    return text === null ? undefined : parse(name, text as string)
  }

  /** Resolves to the map that the shard has then: this one, unless it had one of this version or later. */
  async offer(name: string, map: ShardMap, version = map.version): Promise<ShardMap> {
    const words = ['MINIUM', 'SHARD-SET', version, JSON.stringify({ name, map }), ...refusedBy(map, name)]
    return parse(name, (await this.ask(name, words)) as string)
  }

  async hasKeys(name: string): Promise<boolean> {
    return /^db\d/m.test((await this.ask(name, ['INFO', 'keyspace'])) as string)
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
