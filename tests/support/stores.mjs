import { spawnSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { open } from 'minium'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { clientFor, miniumFor, redisFor } from '../network/support.mjs'

/** A store that is closed when the test ends. */
export async function openFor(t, options) {
  const db = await open(options)
  t.after(() => db.close())
  return db
}

/** A persistent store holds replies back for the log, so they reach the client by another path. */
export const STORE_KINDS = [
  ['in memory', () => ({})],
  ['on disk', () => ({ dir: scratchDir() })],
]

/** Resolves to the first truthy result. The limit is only there to end a test that has failed. */
export async function eventually(read, limitMs = 30_000) {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(5)) {
    const result = await read()
    if (result) return result
  }
  throw new Error(`This never came true: ${read}`)
}

/** Each gives a client of a new store, for what must be the same on all of them. */
export const EVERY_STORE = [
  ...STORE_KINDS.map(([kind, options]) => [kind, (t) => openFor(t, options())]),
  ['through a WebSocket', async (t) => clientFor(t, (await miniumFor(t)).url)],
  ['on Redis', async (t) => clientFor(t, (await redisFor(t)).tcp)],
]

/** A small file system, or nothing where the test may not mount one. tests/engine has a simulated one. */
export function mountDisk(t, size) {
  const dir = scratchDir()
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'tmpfs', dir]).status !== 0)
    return t.skip('it may not mount a tmpfs')
  t.after(() => spawnSync('umount', ['--lazy', dir]))
  return dir
}
