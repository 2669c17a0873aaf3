// A MiniumObject beside a Durable Object's own key-value API, on local workerd.
import assert from 'node:assert/strict'
import { startWorker, workerd } from '../../scripts/lib/workerd.mjs'
import { medianRates } from '../rounds.mjs'
import { startTable } from '../table.mjs'

/** The most that the key-value API takes in one call. */
const BATCH = 128

/** @type {{name: string, size?: number, isWrite?: boolean, megabytes?: number, commits?: number, filled?: number}[]} */
export const objectWorkloads = [
  { name: `Durable Object: keys written in batches of ${BATCH}`, size: BATCH, isWrite: true },
  { name: `Durable Object: keys read in batches of ${BATCH}`, size: BATCH, isWrite: false },
  { name: 'Durable Object: keys written one by one', size: 1, isWrite: true },
  ...[1, 50].map((megabytes) => ({ name: `Durable Object: wake-up with ${megabytes} MB`, megabytes })),
  { name: 'Durable Object: rows for 25,000 commits', commits: 25_000 },
  { name: 'Durable Object: rows for 100,000 commits', commits: 100_000 },
  { name: 'Durable Object: rows for 100,000 commits on top of 50 MB', commits: 100_000, filled: 50 },
]

/** @type {(chosen: typeof objectWorkloads, settings: {rounds: number}) => Promise<void>} */
export async function reportObjects(chosen, { rounds }) {
  const objects = { PLAIN: 'Plain', STORE: 'Store', METERED: 'Metered' }
  const start = () => startWorker('bench/cloudflare/worker.mjs', { objects })
  let worker = await start()
  /** @type {(path: string, ...args: unknown[]) => Promise<any>} */
  const call = async (path, ...args) => {
    const response = await fetch(`${worker.http}/${path}`, { method: 'POST', body: JSON.stringify(args) })
    assert.ok(response.ok, worker.output())
    return response.json()
  }
  console.log(`\nOn local workerd ${workerd.version}, which is not Cloudflare's network.`)

  const printRow = startTable(
    ['Minium', 'Key-value API'],
    [{ title: '÷ API', of: 'Minium', against: ['Key-value API'] }],
  )
  for (const binding of ['STORE', 'PLAIN']) await call(`${binding}/rates/measure`, BATCH, true)
  for (const { name, size, isWrite } of chosen.filter(({ size }) => size)) {
    /** @param {string} binding */
    const on = (binding) => () => call(`${binding}/rates/measure`, size, isWrite)
    printRow(name, await medianRates({ Minium: on('STORE'), 'Key-value API': on('PLAIN') }, rounds))
  }

  const sizes = chosen.filter(({ megabytes }) => megabytes)
  if (sizes.length > 0) console.log('\n| To the first reply | Keys | Milliseconds |\n| --- | --: | --: |')
  for (const { name, megabytes = 0 } of sizes) {
    const object = `STORE/${megabytes}`
    const keys = await call(`${object}/fill`, megabytes * 2 ** 20)
    const wake = async () => {
      await call(`${object}/reset`)
      const began = performance.now()
      assert.equal(await call(`${object}/count`), keys)
      return performance.now() - began
    }
    console.log(
      `| ${name} | ${keys.toLocaleString('en')} | ${(await medianRates({ wake }, rounds)).wake.toFixed(0)} |`,
    )
  }
  await worker.kill()

  const counts = chosen.filter(({ commits }) => commits)
  if (counts.length > 0)
    console.log(
      '\n| Rows | Read | Written | Deleted | Read by the next wake |\n| --- | --: | --: | --: | --: |',
    )
  for (const { name, commits, filled = 0 } of counts) {
    // Objects in one isolate would share its memory.
    worker = await start()
    await call('METERED/rows/fill', filled * 2 ** 20)
    await call('METERED/rows/rows')
    await call('METERED/rows/write', commits)
    const { read, written, deleted } = await call('METERED/rows/rows')
    await call('METERED/rows/reset')
    const figures = [read, written, deleted, (await call('METERED/rows/rows')).read]
    console.log(`| ${name} | ${figures.map((figure) => figure.toLocaleString('en')).join(' | ')} |`)
    await worker.kill()
  }
}
