// What an app writes, with the DOM's types.
import { open } from 'minium'

interface User {
  name: string
  age: number
}
declare const user: User

const db = await open({
  name: 'app',
  fallback: 'memory',
  version: 1,
  upgrade: (db, from) => db.set('from', from),
})
await db.hset('user', user)
await db.set('photo', new File([], 'a.png'))
const bytes = await db.getBuffer('photo')
export const photo = bytes && new Blob([bytes])

export const [count, names]: [number, string[]] = await db.transaction(
  (_, write) => write.incr('n').smembers('names'),
  { signal: AbortSignal.timeout(1000) },
)
const [[error, fields]] = await db.pipeline().hgetall('user').exec()
export const name: string | undefined = error ? undefined : fields.name
// @ts-expect-error: INCR gives a number
export const wrong: string = (await db.transaction((_, write) => write.incr('n')))[0]
