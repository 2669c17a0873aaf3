// Leaves a store open, with a key that has long to live.
import { open } from 'minium'

const db = await open(JSON.parse(process.argv[2]))
await db.set('session', 'alive', 'EX', 3600)
