// Bytes for each element: Minium's linear memory, beside the `used_memory` of Redis and Valkey, which leaves out their waste.
import assert from 'node:assert/strict'
import { Redis } from 'ioredis'
import { HOST, startMinium, startRedis } from '../scripts/lib/servers.mjs'
import { findValkey } from '../scripts/toolchain.mjs'
import { range } from './data.mjs'
import { startTable } from './table.mjs'

const ELEMENTS = 1_000_000
const PER_COMMAND = 500

/** @type {(lead: string, n: number) => string} */
const text = (lead, n) => lead + String(n).padStart(16 - lead.length, '0')

/** @type {Record<string, [string, (n: number) => (string | number)[]]>} */
const COLLECTIONS = {
  hashes: ['HSET', (n) => [text('f', n), text('v', n)]],
  sets: ['SADD', (n) => [text('m', n)]],
  lists: ['RPUSH', (n) => [text('v', n)]],
  'sorted sets': ['ZADD', (n) => [n, text('m', n)]],
}

/** @type {{name: string, size: number, command: (first: number, count: number) => (string | number)[]}[]} */
export const memoryWorkloads = [
  {
    name: 'Memory: keys of 16 + 16 bytes',
    size: PER_COMMAND,
    command: (first, count) => [
      'MSET',
      ...range(count, (i) => [text('key:', first + i), text('v', i)]).flat(),
    ],
  },
  ...Object.entries(COLLECTIONS).flatMap(([kind, [name, element]]) =>
    [10, 100_000].map((size) => ({
      name: `Memory: ${kind} of ${size.toLocaleString('en')}`,
      size,
      command: (/** @type {number} */ first, /** @type {number} */ count) => [
        name,
        text('key:', Math.floor(first / size)),
        ...range(count, (i) => element(first + i)).flat(),
      ],
    })),
  ),
]

/** @type {(workload: (typeof memoryWorkloads)[number], server: import('../scripts/lib/servers.mjs').Server, field: string) => Promise<number>} */
async function bytesEach({ size, command }, server, field) {
  const client = new Redis(server.port, HOST)
  const read = async () => Number(new RegExp(`^${field}:(\\d+)`, 'm').exec(await client.info('memory'))?.[1])
  const [before, count] = [await read(), Math.min(size, PER_COMMAND)]
  for (let first = 0; first < ELEMENTS; first += 2000) {
    const commands = range(2000 / count, (i) => command(first + i * count, count))
    await Promise.all(commands.map(([name, ...args]) => client.call(String(name), ...args)))
  }
  const bytes = ((await read()) - before) / ELEMENTS
  assert(bytes > 8)
  client.disconnect()
  await server.kill()
  return bytes
}

/** @type {(chosen: typeof memoryWorkloads) => Promise<void>} */
export async function reportMemory(chosen) {
  const ratios = ['Redis', 'Valkey'].map((peer) => ({ title: `÷ ${peer}`, of: 'Minium', against: [peer] }))
  const printRow = startTable(['Minium', 'Redis', 'Valkey'], ratios, 'Bytes for each of a million')
  for (const workload of chosen) {
    printRow(workload.name, {
      Minium: await bytesEach(workload, await startMinium(), 'used_memory_rss'),
      Redis: await bytesEach(workload, await startRedis(), 'used_memory'),
      Valkey: await bytesEach(workload, await startRedis({ program: await findValkey() }), 'used_memory'),
    })
  }
}
