// Clusters and sentinels made of processes, for the tests and the benchmark.
import { execFile } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { findRedis } from '../toolchain.mjs'
import { BIN, freePort, HOST, scratchDir, startProgram } from './servers.mjs'

/** @type {(server: {port: number}) => string} */
export const addressOf = ({ port }) => `${HOST}:${port}`

/**
 * Runs `redis-cli --cluster`, which fails with its output if it is not content.
 * @param {(string | number)[]} args
 */
export async function manage(...args) {
  const words = ['--cluster', ...args.map(String), '--cluster-yes']
  const { stdout } = await promisify(execFile)((await findRedis()).cli, words).catch((error) => {
    throw new Error(`${error.message}${error.stdout.slice(-2000)}`)
  })
  return stdout
}

/**
 * Writes a sentinel's file, and returns its port and the function that starts it.
 * @param {string} kind Redis or Minium
 * @param {string[]} lines
 */
export async function prepareSentinel(kind, lines) {
  const [port, file] = [await freePort(), join(scratchDir(), 'sentinel.conf')]
  writeFileSync(file, [`port ${port}`, `bind ${HOST}`, ...lines, ''].join('\n'))
  const start = async () =>
    kind === 'Redis'
      ? startProgram((await findRedis()).server, [file, '--sentinel'], /Sentinel ID is/)
      : startProgram(process.execPath, [BIN, 'sentinel', file], /Ready to accept/)
  return { port, start }
}

/** @type {(port: number, downAfterMs: number) => string[]} */
export const watching = (port, downAfterMs) => [
  `sentinel monitor mymaster ${HOST} ${port} 2`,
  `sentinel down-after-milliseconds mymaster ${downAfterMs}`,
  'sentinel failover-timeout mymaster 5000',
]
