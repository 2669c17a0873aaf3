import { type Bytes, type Minium, open, type Pipeline, type Reply, ReplyError, type SetOptions } from 'minium'
import { useLive } from 'minium/react'

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false

/** `is<Expected>()(value)` compiles only if the value has exactly that type. */
declare function is<Expected>(): <Actual>(
  value: Actual,
  ...mismatch: Same<Actual, Expected> extends true ? [] : [never]
) => void

type Outcome<T> = [error: Error, result: null] | [error: null, result: T]

declare const keys: string[]
declare const options: SetOptions

await using db: Minium = await open({ dir: 'data', durability: 'relaxed', config: { databases: 4 } })

is<string | null>()(await db.get('k'))
is<Bytes | null>()(await db.getBuffer(new Uint8Array()))
is<string | null>()(db.sync.get('k'))
is<'OK'>()(await db.set('k', 1n))
is<'OK'>()(await db.set('k', 'v', 'EX', 60))
is<'OK'>()(await db.set('k', 'v', { ex: 60 }))
is<'OK' | null>()(await db.set('k', 'v', 'EX', 60, 'NX'))
is<'OK' | null>()(await db.set('k', 'v', 'nx', 'ex', 60))
is<'OK' | null>()(await db.set('k', 'v', { ex: 60, xx: true }))
is<string | null>()(await db.set('k', 'v', 'GET', 'XX'))
is<string | null>()(await db.set('k', 'v', { get: true }))
is<string | null>()(await db.set('k', 'v', options))
is<number>()(await db.incr('n'))
is<number | bigint>()(await db.incr<number | bigint>('n'))
is<number>()(await db.del(...keys))
is<(string | null)[]>()(await db.mget(keys))
is<number>()(await db.hset('h', { a: 1 }))
is<number>()(await db.hset('h', new Map([['a', 1]])))
is<Record<string, string>>()(await db.hgetall('h'))
is<Record<string, Bytes>>()(await db.hgetallBuffer('h'))
is<string>()(await db.xadd('x', '*', 'a', 1))
is<string>()(await db.xadd('x', 'MAXLEN', '~', 9, '*', 'a', 1))
is<string | null>()(await db.xadd('x', { nomkstream: true, maxlen: ['~', 9] }, '*', 'a', 1))
is<[string, string[]][]>()(await db.xrange('x', '-', '+'))
is<[string, [string, string[]][]][] | null>()(await db.xread('BLOCK', 0, 'STREAMS', 'x', '$'))
is<string[]>()(await db.xclaim('x', 'g', 'c', 0, '1-1', { justid: true }))
is<[string, string, number, number][]>()(await db.xpending('x', 'g', 'IDLE', 5, '-', '+', 9))
is<string | null>()(await db.xadd('x', 'MAXLEN', 9, 'NOMKSTREAM', '*', 'a', 1))
is<number>()(await db.sort('l', 'STORE', 'sorted', 'DESC', 'ALPHA'))
is<(string | null)[]>()(await db.sort('l', 'LIMIT', 0, 9, 'DESC', 'ALPHA'))
is<(string | null)[] | number>()(await db.sort('l', 'ALPHA', 'DESC', 'LIMIT', 0, 9))
is<string | null>()(await db.lpop('l'))
is<string[] | null>()(await db.lpop('l', 2))
is<number[]>()(await db.lpos('l', 'a', { count: 0 }))
is<[string, string[]] | null>()(await db.lmpop(2, 'a', 'b', 'LEFT', 'COUNT', 2))
is<[string, string[]]>()(await db.scan('0', 'COUNT', 10, 'MATCH', 'a*'))
is<number>()(await db.zadd('z', 1, 'a', 2, 'b'))
is<number>()(await db.zadd('z', { nx: true }, 1, 'a'))
is<string | null>()(await db.zadd('z', 'NX', 'INCR', 1, 'a'))
is<string | null>()(await db.zadd('z', 1, 'a', { incr: true }))
is<string[]>()(await db.zrange('z', '(1', '+inf', { byscore: true, limit: [0, 10] }))
is<string[]>()(await db.zunion(2, 'a', 'b', 'WEIGHTS', 1, 2, 'WITHSCORES'))
is<[number, string] | null>()(await db.zrank('z', 'a', 'WITHSCORE'))
is<string | null>()(await db.object('ENCODING', 'k'))
is<Reply>()(await db.call('OBJECT', 'ENCODING', 'k'))
is<Outcome<Bytes | null>>()((await db.pipeline().incr('n').getBuffer('n').exec())[1])
is<string>()(new ReplyError().message)

declare module 'minium' {
  interface DefinedCommands<M, Text> {
    swap(key: string, value: string): import('minium').Results<Text | null>[M]
  }
}
db.defineCommand('swap', { numberOfKeys: 1, lua: "return redis.call('getset', KEYS[1], ARGV[1])" })
is<string | null>()(await db.swap('k', 'v'))
is<Bytes | null>()(db.sync.swapBuffer('k', 'v'))
is<number | undefined>()((await db.multi().swap('k', 'v').get('k').exec())?.length)
is<Reply>()(await db.eval('return KEYS', 1, 'k', 5))
is<string>()(await db.function('LOAD', 'REPLACE', '#!lua name=l'))

// @ts-expect-error: a defined command has its own arguments
await db.swap('k')
// @ts-expect-error: `is` tells types apart
is<string>()(await db.get('k'))
// @ts-expect-error: the value is missing
await db.set('k')
// @ts-expect-error: undefined is not a value
await db.set('k', undefined)
// @ts-expect-error: an object is not a value
await db.set('k', { a: 1 })
// @ts-expect-error: EX needs its seconds
await db.set('k', 'v', 'EX')
// @ts-expect-error: NX and XX exclude each other
await db.set('k', 'v', 'NX', 'XX')
// @ts-expect-error: there is no such option
await db.set('k', 'v', { ttl: 60 })
// @ts-expect-error: there is no such end of a list
await db.lmove('a', 'b', 'UP', 'LEFT')
// @ts-expect-error: a limit has two numbers
await db.zrange('z', 0, 1, { limit: [1] })
// @ts-expect-error: there is no such subcommand
await db.object('COLOUR', 'k')
// @ts-expect-error: there is no such level
await open({ durability: 'always' })

db.live(
  (db) => db.zrange('board', 0, 9),
  (top) => is<string[]>()(top),
)
is<string | null | undefined>()(useLive(open(), (db) => db.get('k')).data)

// Batches and transactions.
{
  let batch = db.pipeline()
  for (const key of ['a', 'b']) batch = batch.get(key)
  is<[Error | null, unknown][]>()(await batch.exec())
  const more = (batch: Pipeline): Pipeline => batch.incr('n')
  more(db.pipeline().get('k'))
  is<[Outcome<'OK'>, Outcome<string[]>, ...[Error | null, unknown][]] | null>()(
    await db.multi().set('k', 1).smembers('s').exec(),
  )
  is<number>()(await db.transaction(async (read) => Number(await read.get('n'))))
  is<['OK', number]>()(await db.transaction((_, write) => write.set('k', 1).incr('n')))
  is<void>()(await db.transaction(async (_, write): Promise<void> => void write.set('k', 1)))
}

// An object whose type is an interface has no index signature.
interface User {
  name: string
  age?: number
}
declare const user: User
await db.hset('user', user)
// @ts-expect-error: a field cannot be an array
await db.hset('user', { tags: ['bug'] })
