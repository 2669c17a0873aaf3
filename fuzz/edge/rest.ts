// Upstash's protocol, on a store in memory. An input is a request: its first line, headers, an empty line and the
// body. Each must get a well-formed answer, unless it is blocked, and must leave no connection behind.
import assert from 'node:assert/strict'
import { validateHeaderValue } from 'node:http'
import { setImmediate as turn } from 'node:timers/promises'
import type { Minium } from '../../pkg/src/api.js'
import type { Store } from '../../pkg/src/engine/store.js'
import { acceptWire } from '../../pkg/src/engine/wire-peer.js'
import { ConnectionError } from '../../pkg/src/errors.js'
import { TABLE } from '../../pkg/src/generated/table.js'
import { nodePlatform } from '../../pkg/src/node/platform.js'
import { clientOf, loadEngine, openStore } from '../../pkg/src/open.js'
import { readOptions } from '../../pkg/src/options.js'
import type { Platform } from '../../pkg/src/platform.js'
import type { RestRequest } from '../../pkg/src/rest/request.js'
import { type RestResponse, respond } from '../../pkg/src/rest/respond.js'
import type { Target } from './target.js'

/** REPLICAOF and MIGRATE reach nothing. */
const OFFLINE: Platform = { ...nodePlatform, dial: () => Promise.reject(new ConnectionError('no network')) }
const CONFIG = { requirepass: 'pw', 'proto-max-bulk-len': '1mb', 'script-max-work': 100_000 }
const REQUESTS_PER_STORE = 100
/** Turns of the event loop after which a request counts as waiting. */
const PATIENCE = 200
/** The commands that may keep a reply back, or end connections. */
const WAITS = /b[lrz]\w*(pop|move)|block|wait|pause|migrate|eval|fcall|failover|sleep/i
const DISCONNECTS = /kill|shutdown|deluser|setuser|replicaof|slaveof|limit|maxmemory-clients/i

let host: { store: Store; db: Minium; requests: number } | undefined

async function newHost(): Promise<NonNullable<typeof host>> {
  const store = await openStore(OFFLINE, await loadEngine(OFFLINE), readOptions({ config: CONFIG }, OFFLINE))
  const db = clientOf(OFFLINE, store)
  await db.call('ACL', 'SETUSER', 'reader', 'on', '>r', '~*', '+get')
  return { store, db, requests: 0 }
}

function readRequest(input: string, signal: AbortSignal): RestRequest {
  const [, method = '', target = '', head = '', text = ''] =
    /^(\S*) ?([^\n]*)\n?((?:[^\n]+\n?)*)\n?(.*)/s.exec(input) ?? []
  // HTTP has no control characters in a header.
  const headers = new Map(
    [...head.matchAll(/^([\w-]+): ([ -~\x80-\xff]*)$/gm)].map(([, name, value]) => [name, value]),
  )
  const bytes = Buffer.from(text, 'latin1')
  async function* body(): AsyncGenerator<Uint8Array> {
    yield* [bytes.subarray(0, 7), bytes.subarray(7)]
  }
  return { method, target, header: (name) => headers.get(name), body: body(), signal }
}

/** Returns what the body says, in short. */
async function checkBody({ status, body }: RestResponse, db: Minium): Promise<string> {
  if (body === null) return ''
  if (typeof body === 'string') {
    const outcomes: object[] = [JSON.parse(body)].flat()
    for (const outcome of outcomes) assert.match(Object.keys(outcome).join(), /^(result|error)$/)
    if (!body.startsWith('[')) assert.equal(status === 200, body.startsWith('{"result"'))
    return body.replace(/'.*|"result":"[^"]*|"error":"ERR \S+ cannot|[\d.]+/g, '').slice(0, 50)
  }
  const events = body.getReader()
  await db.publish('news', 'one\r\n\ntwo\r')
  const { value = new Uint8Array() } = await events.read()
  assert.match(Buffer.from(value).toString('latin1'), /^(data:[^\r\n]*\n)+\n$/)
  await events.cancel()
  return 'events'
}

const request = (line: string, body = '', headers = ''): string =>
  `${line}\nauthorization: Bearer pw\n${headers}\n${body}`

export const rest: Target = {
  seeds: [
    request('POST /', '["SET","k","v\\u00e9\\n","EX",100]'),
    request('POST /', '["INCRBY","\\"1\\\\",9007199254740993]'),
    request('POST /', '["EVAL","return {1,{ARGV[1],{err=\'x\'}},{ok=\'OK\'},false}",0,-1.5e3]'),
    request('GET /get/k', '', 'upstash-encoding: base64\norigin: http://app.example\n'),
    request('PUT /set/a%2Fb%FF?EX=100&NX', 'the body'),
    request('GET /blpop/jobs/0', '', 'upstash-response-format: json\n'),
    request('POST /pipeline', '[["HSET","h","a",true],["HGETALL","h"],["SELECT",1],["CLIENT","INFO"],["x"]]'),
    request('POST /pipeline', '[["ZADD","z",1.5,"m"],["ZRANGE","z",0,-1,"WITHSCORES"],["PING"]]'),
    request('POST /multi-exec', '[["INCR","n"],["RPUSH","l","a","b"],["LRANGE","l",0,-1],["INCR","l"]]'),
    request('GET /subscribe/news/a%0Ab'),
    request('POST /psubscribe/n*'),
    request('GET /monitor'),
    request('OPTIONS /', '', 'access-control-request-headers: authorization\n'),
    ...TABLE.map(({ name }) => request('POST /pipeline', `[["${name}","k"],["${name}","l",1,2],["PING"]]`)),
    'GET /ping?_token=pw',
    'GET /get/k\nauthorization: Bearer reader:r\n\n',
  ],
  tokens: [
    ...TABLE.map(({ name }) => name),
    ...Array<string[]>(8)
      .fill([
        ...'[]{}",:\\/?&=%+-.e \n',
        ...[
          '","',
          '"],["',
          ',1',
          ',-1',
          ',"k"',
          'null',
          'true',
          '\\u0000',
          '\\ud800',
          '%00',
          '%0D%0A',
          '%C3',
        ],
        ...['1e400', '0000000000000000', '18446744073709551616', '\xef\xbb\xbf', '_token', '__proto__'],
        ...['pipeline', 'multi-exec', 'reply', 'tracking', 'kill', 'pause', 'debug', 'on', 'off'],
      ])
      .flat(),
  ],
  async run(input) {
    host ??= await newHost()
    const { store, db } = host
    const [gone, connections] = [new AbortController(), store.connections]
    const ends = { peer: '127.0.0.1:1', local: '127.0.0.1:2' }
    let isAnswered = false
    const answer = respond(readRequest(input, gone.signal), {
      ...ends,
      accept: (wire) => acceptWire(store, wire),
    }).finally(() => {
      isAnswered = true
    })
    for (let turns = 0; !isAnswered && turns < PATIENCE; turns++) await Promise.race([answer, turn()])
    const isWaiting = !isAnswered
    if (isWaiting) assert.match(input, WAITS, 'It gets no answer.')
    if (isWaiting) gone.abort()

    const response = await answer
    const { status, headers } = response
    const mayUpset = DISCONNECTS.test(input) || isWaiting
    assert.ok(status < 500 || mayUpset, `${status} ${response.body}`)
    for (const [name, value] of Object.entries(headers)) validateHeaderValue(name, value)
    const outcome = `${status} ${await checkBody(response, db)}`
    await turn()
    assert.ok(store.connections <= connections, 'A connection is left behind.')

    // These can change how the store treats later requests.
    if (mayUpset || /acl|config|client|debug/i.test(input) || ++host.requests === REQUESTS_PER_STORE) {
      host = undefined
      await store.end(undefined)
      assert.ifError(await store.ended)
    } else assert.ok(store.accepting, 'The store has ended.')
    return outcome
  },
}
