// Appends 0, 1, 2… to a list for ever, and prints each number once its write is acknowledged. After
// `lifetime` of them it kills itself; with `duringCompaction`, only once a compaction is under way.
import { writeSync } from 'node:fs'
import { open } from 'minium'

const LANES = 8

const { options, lifetime, duringCompaction } = JSON.parse(process.argv[2])
const db = await open(options)
const first = await db.llen('sequence')
let next = first

async function writeForever() {
  for (;;) {
    const number = next++
    await Promise.all([
      db.set(`filler:${number % 2000}`, String(number).padEnd(500, '.')),
      db.rpush('sequence', number),
    ])
    writeSync(1, `${number}\n`)
    if (number - first < lifetime) continue
    if (!duringCompaction || (await db.info('persistence')).includes('aof_rewrite_in_progress:1')) {
      process.kill(process.pid, 'SIGKILL')
    }
  }
}

await Promise.all(Array.from({ length: LANES }, writeForever))
