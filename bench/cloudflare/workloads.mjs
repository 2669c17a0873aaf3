// A MiniumObject beside a Durable Object's own key-value API, on local workerd.
import assert from 'node:assert/strict'
import { startWorker, workerd } from '../../scripts/lib/workerd.mjs'
import { medianRates } from '../rounds.mjs'
import { startTable } from '../table.mjs'

/** The most that the key-value API takes in one call. */
const BATCH = 128

/** @type {{name: string, size?: number, isWrite?: boolean, megabytes?: number}[]} */
export const objectWorkloads = [
  { name: `Durable Object: keys written in batches of ${BATCH}`, size: BATCH, isWrite: true },
  { name: `Durable Object: keys read in batches of ${BATCH}`, size: BATCH, isWrite: false },
  { name: 'Durable Object: keys written one by one', size: 1, isWrite: true },
  ...[1, 50].map((megabytes) => ({ name: `Durable Object: wake-up with ${megabytes} MB`, megabytes })),
]

/** @type {(chosen: typeof objectWorkloads, settings: {rounds: number}) => Promise<void>} */
export async function reportObjects(chosen, { rounds }) {
  const worker = await startWorker('bench/cloudflare/worker.mjs', {
    objects: { PLAIN: 'Plain', STORE: 'Store' },
  })
  /** @type {(path: string, ...args: unknown[]) => Promise<number>} */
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
      const start = performance.now()
      assert.equal(await call(`${object}/count`), keys)
      return performance.now() - start
    }
    console.log(
      `| ${name} | ${keys.toLocaleString('en')} | ${(await medianRates({ wake }, rounds)).wake.toFixed(0)} |`,
    )
  }
  await worker.kill()
}
