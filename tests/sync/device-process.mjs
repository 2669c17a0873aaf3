// A device that appends numbers to a list for ever, and prints each once its write has resolved.
import { open } from 'minium'

const [dir, url, mode] = process.argv.slice(2)
const db = await open({ dir })
const link = await db.syncWith(url, { token: 'writer' })
if (mode === 'once') {
  await db.rpush('p:log', 'once')
  console.log('written')
  await link.confirmed()
  await link.stop()
  console.log('stopped')
} else {
  for (let n = 0; ; n++) {
    await db.rpush('p:log', `${mode}:${n}`)
    console.log(n)
  }
}
