import { open } from '../node_modules/minium/pkg/dist/web.js'

const db = await open({ name: 'app' })
console.log(await db.eval("return redis.call('echo', 'Åda')", 0))
