// In a file, and so a process, of its own. `npm run test:memory` runs it with 5,000 stores.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { open } from 'minium'

const STORES = Number(process.env.STORES ?? 1000)

test(`opening and closing ${STORES} stores does not grow the process`, { timeout: 300_000 }, async (t) => {
  const [peaks, kept] = [[0, 0, 0, 0, 0], []]
  for (let i = 0; i < STORES; i++) {
    const db = await open()
    await db.set('k', 'v'.repeat(100_000), 'EX', 3600)
    await db.close()
    // A closed store's memory goes even while its client is kept.
    if (i % (STORES / 1000) === 0) kept.push(db)
    const fifth = Math.floor((5 * i) / STORES)
    peaks[fifth] = Math.max(peaks[fifth], process.memoryUsage.rss() / 2 ** 20)
  }
  t.diagnostic(`The peaks, in MB: ${peaks.map(Math.round).join(' ')}`)
  // The stores of the 800 clients that were kept after the first peak held over 160 MB.
  assert.ok(peaks[4] < peaks[0] + 64)
  await assert.rejects(kept[0].get('k'), { name: 'StoreClosedError' })
})
