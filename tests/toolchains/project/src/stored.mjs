import { open } from 'minium'
import Redis from 'minium/ioredis'

const store = await open({ dir: process.argv[2] })
console.log(String(await new Redis({ store }).incr('visits')))
await store.close()
