// Opens a folder and keeps it until it is killed.
import { open } from 'minium'

const db = await open({ dir: process.argv[2] })
await db.set('owner', 'holder')
console.log('holding')
process.stdin.resume()
