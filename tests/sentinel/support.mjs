import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { freePort, HOST, scratchDir, startProgram } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { findRedis } from '../../scripts/toolchain.mjs'

/** Writes a sentinel's file, and returns its port and the function that starts it. */
export async function prepareSentinel(kind, lines) {
  const [port, file] = [await freePort(), join(scratchDir(), 'sentinel.conf')]
  writeFileSync(file, [`port ${port}`, `bind ${HOST}`, ...lines, ''].join('\n'))
  const start = async () =>
    kind === 'Redis'
      ? startProgram((await findRedis()).server, [file, '--sentinel'], /Sentinel ID is/)
      : startProgram(process.execPath, [join(root, 'pkg/dist/cli.js'), 'sentinel', file], /Ready to accept/)
  return { port, start }
}

export const watching = (port, downAfterMs) => [
  `sentinel monitor mymaster ${HOST} ${port} 2`,
  `sentinel down-after-milliseconds mymaster ${downAfterMs}`,
  'sentinel failover-timeout mymaster 5000',
]
