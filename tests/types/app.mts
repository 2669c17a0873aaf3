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

await using link = await db.syncWith('wss://example.com', { token: async () => 'token', local: ['ui:*'] })
link.onStatus(({ error }) => error?.code === 'RESET' && link.recover('upload'))
link.onRejected(({ commands, error }) => console.log(commands[0]?.[0], error.message))
// @ts-expect-error: there is no such code
link.onStatus(({ error }) => error?.code === 'OFFLINE')

await db.json.set('user', '$', user, { nx: true })
export const stored: User | null = await db.json.get<User>('user')
export const lengths: (number | null)[] = await db.json.arrappend('user', '$.tags', ['a'], null)
export const age: number = db.sync.json.numincrby('user', '.age', 1)
export const [flipped, found]: [boolean, User | null] = await db.transaction((_, write) =>
  write.json.toggle('user', '.admin').json.get<User>('user'),
)
await db.multi().json.mset('a', '$', user, 'b', '$', [1]).incr('n').exec()
// @ts-expect-error: a $ path gives a list
export const length: number | null = await db.json.strlen('user', '$.name')
// @ts-expect-error: a document's type must be given, not inferred
export const guessed: User | null = await db.json.get('user')
// @ts-expect-error: JSON has no undefined
await db.json.set('user', '$.name', undefined)
// @ts-expect-error: a namespace has no Buffer form
db.jsonBuffer
