// Measures the two servers with redis-benchmark, which fails on any error reply.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { HOST, startMinium, startRedis } from '../scripts/lib/servers.mjs'
import { findRedis } from '../scripts/toolchain.mjs'
import { medianRates } from './rounds.mjs'

const KEYS = 100_000
const WARM_UP_READS_PER_MS = 300

/** Requests for each millisecond of a round, by pipeline depth: about what Redis answers. */
const REQUESTS_PER_MS = { 1: 150, 16: 1000, 128: 2000 }

/** The rest of its default tests. */
const OTHERS =
  'PING_INLINE PING_MBULK INCR LPUSH RPUSH LPOP RPOP SADD HSET SPOP ZADD ZPOPMIN LRANGE_100 LRANGE_600 MSET XADD'

/** Commands that it has no test for. */
const COMMANDS = {
  ARSET: 'ARSET array __rand_int__ sixteen-bytes...',
  ARGET: 'ARGET array __rand_int__',
  ARRING: 'ARRING ring 1000 sixteen-bytes...',
  ARGETRANGE_100: 'ARGETRANGE array 100 199',
  AROP_1000: 'AROP numbers 0 999 SUM',
}
const FILL_ARRAYS = `for n = 0, ARGV[1] - 1 do
  redis.call('arset', 'array', n, 'sixteen-bytes...') redis.call('arset', 'numbers', n, n * 7 % 1000) end`

export const serverWorkloads = Object.entries(REQUESTS_PER_MS).flatMap(([depth, requestsPerMs]) =>
  ['SET', 'GET', ...(depth === '16' ? [...OTHERS.split(' '), ...Object.keys(COMMANDS)] : [])].map((test) => ({
    name: `redis-benchmark ${test}, depth ${depth}`,
    test,
    depth,
    requestsPerMs: requestsPerMs / (/_\d+$/.test(test) ? 40 : 1),
  })),
)

/**
 * @param {(typeof serverWorkloads)[number]} workload
 * @param {{rounds: number, budgetMs: number}} settings
 * @returns {Promise<Record<string, number>>} requests per second, by server
 */
export async function measureServers({ test, depth, requestsPerMs }, { rounds, budgetMs }) {
  const { benchmark, cli } = await findRedis()
  const servers = { 'Minium TCP': await startMinium(), Redis: await startRedis() }

  /** @type {(program: string, port: number, args: (string | number)[]) => Promise<string>} */
  const output = async (program, port, args) =>
    (await promisify(execFile)(program, ['-h', HOST, '-p', port, ...args].map(String))).stdout

  /** @type {(port: number, test: string, depth: string, requests: number) => Promise<number>} */
  async function rate(port, test, depth, requests) {
    const command = COMMANDS[/** @type {keyof typeof COMMANDS} */ (test)]
    const which = command?.split(' ') ?? ['-t', test]
    const csv = await output(benchmark, port, [
      '-P',
      depth,
      '-n',
      requests,
      '-r',
      KEYS,
      '-d',
      16,
      '--csv',
      ...which,
    ])
    const measured = Number(new RegExp(`^"${command ?? test}[^"]*","([\\d.]+)"`, 'm').exec(csv)?.[1])
    assert(measured > 0, `redis-benchmark printed no rate:\n${csv}`)
    return measured
  }

  try {
    for (const { port } of Object.values(servers)) {
      await rate(port, 'SET', '128', KEYS * 8)
      // Those were too few reads for V8 to optimize the code of Node's sockets.
      await rate(port, 'GET', '1', WARM_UP_READS_PER_MS * budgetMs)
      assert(Number(await output(cli, port, ['DBSIZE'])) > KEYS * 0.99, 'the keys were not stored')
      if (test in COMMANDS) await output(cli, port, ['EVAL', FILL_ARRAYS, 0, KEYS])
    }
    const measurers = Object.entries(servers).map(([name, { port }]) => [
      name,
      () => rate(port, test, depth, requestsPerMs * budgetMs),
    ])
    return await medianRates(Object.fromEntries(measurers), rounds)
  } finally {
    await Promise.all(Object.values(servers).map((server) => server.kill()))
  }
}
