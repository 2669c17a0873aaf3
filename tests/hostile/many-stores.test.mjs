// In a file, and so a process, of its own.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { open } from 'minium'

test('opening and closing 5,000 stores does not grow the process', { timeout: 300_000 }, async () => {
  const [peaks, kept] = [[0, 0, 0, 0, 0], []]
  for (let i = 0; i < 5000; i++) {
    const db = await open()
    await db.set('k', 'v'.repeat(100_000), 'EX', 3600)
    await db.close()
    // A closed store's memory goes even while its client is kept.
    if (i % 5 === 0) kept.push(db)
    const thousand = Math.floor(i / 1000)
    peaks[thousand] = Math.max(peaks[thousand], process.memoryUsage.rss() / 2 ** 20)
  }
  // The 800 clients that were kept after the first peak held over 160 MB.
  assert.ok(peaks[4] < peaks[0] + 64, `The peaks, in MB: ${peaks.map(Math.round).join(' ')}`)
  await assert.rejects(kept[0].get('k'), { name: 'StoreClosedError' })
})
