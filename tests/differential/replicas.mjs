// Replicas of the two servers, which must end each round with their primary's data.
import { HOST, scratchDir, startRedis } from '../../scripts/lib/servers.mjs'
import { RespClient } from '../support/resp.mjs'
import { eventually } from '../support/stores.mjs'
import { rememberDataset } from './dataset.mjs'
import { Difference } from './link.mjs'

export const PROMPT_SYNC = { 'repl-diskless-sync-delay': '0' }

/** Every so many rounds, the data also has to arrive by a full sync. */
const FULL_SYNC_EVERY = 4

async function using(server, use) {
  const client = await RespClient.connect(server.port)
  return use(client).finally(() => client.close())
}

const ask = (server, ...args) => using(server, (client) => client.call(...args))

async function replicationInfo(server) {
  const { text } = await ask(server, 'INFO', 'replication')
  return Object.fromEntries(text.split('\r\n').map((line) => line.split(/:(.*)/)))
}

/** Redis does not replicate its settings, and its own replicas drift if these differ from the primary's. */
const PINNED = { 'hll-sparse-max-bytes': '3000', 'stream-idmp-maxsize': '100', 'stream-idmp-duration': '100' }

export const suitsReplicas = (steps) =>
  steps
    .filter(({ args }) => !args.some((word) => /^(forgottenProducers|replica|slave)$/i.test(word)))
    .map((step) => ({ ...step, args: step.args.map((word, i) => PINNED[step.args[i - 1]] ?? word) }))

/** Redis → Minium → Redis, which must match a Redis that follows directly, and Minium → Redis. */
export class Replicas {
  #links = []
  #rounds = 0

  static async start(servers, startMinium) {
    const replicas = new Replicas()
    const middle = await startMinium({ dir: scratchDir(), config: { appendfsync: 'everysec' } })
    // Redis leaves a few changes out of its stream, such as the key that a refused BITFIELD creates.
    const control = await startRedis()
    replicas.#links = [
      { name: 'Redis → Redis', primary: servers.redis, replica: control, origin: control },
      { name: 'Redis → Minium', primary: servers.redis, replica: middle, origin: control },
      { name: 'Redis → Minium → Redis', primary: middle, replica: await startRedis(), origin: control },
      { name: 'Minium → Redis', primary: servers.minium, replica: await startRedis() },
    ]
    await replicas.#syncInFull()
    return replicas
  }

  async close() {
    await Promise.all(this.#links.map(({ replica }) => replica.kill()))
  }

  async check() {
    try {
      await this.#compare('its stream')
      if (++this.#rounds % FULL_SYNC_EVERY > 0) return
      await this.#syncInFull()
      await this.#compare('a full sync')
    } catch (error) {
      await this.#syncInFull()
      throw error
    }
  }

  async #syncInFull() {
    for (const link of this.#links) {
      // A history of its own rules a partial resync out.
      await ask(link.replica, 'REPLICAOF', 'NO', 'ONE')
      await ask(link.replica, 'SET', 'diverged', 1)
      await ask(link.replica, 'REPLICAOF', HOST, link.primary.port)
      await this.#caughtUp(link)
    }
  }

  async #caughtUp({ name, primary, replica }) {
    await eventually(async () => {
      const [ahead, behind] = [await replicationInfo(primary), await replicationInfo(replica)]
      if (behind.master_link_state === 'stopped')
        throw new Difference([name], 'a link', behind.master_link_error)
      return ['master_replid', 'master_repl_offset'].every((field) => ahead[field] === behind[field])
    })
    // Redis only counts the commands that it could not apply.
    const { text } = await ask(replica, 'INFO', 'stats')
    if (/unexpected_error_replies:[1-9]/.test(text)) {
      const errors = replica.output().match(/CRITICAL.*/g)
      await ask(replica, 'CONFIG', 'RESETSTAT')
      throw new Difference([name], 'no error', errors.at(-1))
    }
  }

  async #compare(route) {
    for (const link of this.#links) {
      await this.#caughtUp(link)
      const expectSameData = await using(link.origin ?? link.primary, (it) =>
        rememberDataset(it, 'onReplica'),
      )
      await using(link.replica, expectSameData).catch((error) => {
        throw Object.assign(error, { replicated: `${link.name}, by ${route}` })
      })
    }
  }
}
