// The processor time of the thread that runs a server's commands, with and without I/O threads. It needs Linux.
import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { promisify } from 'node:util'
import { HOST, startMinium } from '../scripts/lib/servers.mjs'
import { findRedis } from '../scripts/toolchain.mjs'
import { medianRates } from './rounds.mjs'
import { startTable } from './table.mjs'

/** Requests for each millisecond of a round, by pipeline depth. */
const REQUESTS_PER_MS = { 1: 150, 16: 1000 }
const SETTINGS = { 'One thread': '1', 'io-threads 2': '2' }

export const threadWorkloads = Object.entries(REQUESTS_PER_MS).flatMap(([depth, requestsPerMs]) =>
  ['SET', 'GET'].map((test) => ({ name: `Threads: ${test}, depth ${depth}`, test, depth, requestsPerMs })),
)

/** @type {(pid: number | undefined) => number} */
const nanosecondsOfMainThread = (pid) =>
  Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/schedstat`, 'utf8'), 10)

/** @type {(chosen: typeof threadWorkloads, settings: {rounds: number, budgetMs: number}) => Promise<void>} */
export async function reportThreads(chosen, { rounds, budgetMs }) {
  const { benchmark } = await findRedis()
  /** @type {(...args: (string | number)[]) => Promise<unknown>} */
  const load = (...args) =>
    promisify(execFile)(benchmark, ['-h', HOST, '-r', 100_000, '-d', 16, ...args].map(String))
  const ratio = { title: 'With ÷ without', of: 'io-threads 2', against: ['One thread'] }
  const printRow = startTable(Object.keys(SETTINGS), [ratio], "The engine thread's ns for a command")
  for (const { name, test, depth, requestsPerMs } of chosen) {
    const requests = requestsPerMs * budgetMs
    /** @type {Record<string, () => Promise<number>>} */
    const measurers = {}
    const servers = []
    for (const [contender, threads] of Object.entries(SETTINGS)) {
      const server = await startMinium({ config: { 'io-threads': threads } })
      servers.push(server)
      await load('-p', server.port, '-t', 'SET', '-P', 128, '-n', 800_000)
      measurers[contender] = async () => {
        const before = nanosecondsOfMainThread(server.pid)
        await load('-p', server.port, '-t', test, '-P', depth, '-n', requests)
        return (nanosecondsOfMainThread(server.pid) - before) / requests
      }
    }
    printRow(name, await medianRates(measurers, rounds))
    await Promise.all(servers.map((server) => server.kill()))
  }
}
