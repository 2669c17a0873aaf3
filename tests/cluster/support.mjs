import { Cluster } from 'ioredis'
import { HOST } from '../../scripts/lib/servers.mjs'

export function ioredisFor(t, nodes, options) {
  const client = new Cluster(
    nodes.map(({ port }) => ({ host: HOST, port })),
    { maxRedirections: 1000, retryDelayOnClusterDown: 50, retryDelayOnFailover: 50, ...options },
  )
  client.on('error', () => {})
  t.after(() => client.disconnect())
  return client
}

/** Keeps adding to many counters. The function that stops it gives how often each was acknowledged. */
export function keepCounting(client, keys) {
  const counts = new Map()
  let isStopped = false
  const writers = Array.from({ length: 4 }, async (_, first) => {
    for (let turn = first; !isStopped; turn += 4) {
      const key = keys[turn % keys.length]
      await client.incr(key)
      counts.set(key, (counts.get(key) ?? 0) + 1)
    }
  })
  return async () => {
    isStopped = true
    await Promise.all(writers)
    return counts
  }
}
