// minium/server, from the packed tarball.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { existsSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { connect as dial } from 'node:net'
import { join } from 'node:path'
import { test } from 'node:test'
import { Redis as Upstash } from '@upstash/redis'
import { buildSync } from 'esbuild'
import Redis from 'ioredis'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { installedWith, outputIn } from '../support/project.mjs'

const { folder, load } = await installedWith()
const { serve } = await load('minium/server')
const { connect, open } = await load('minium')

async function serverFor(t, options) {
  const server = await serve({ port: 0, ...options })
  t.after(() => server.close())
  return server
}

const portOf = (url) => Number(new URL(url).port)

test('its three URLs and its own client reach one store', async (t) => {
  const server = await serverFor(t, { httpPort: 0, config: { requirepass: 'secret' } })
  const redis = new Redis(server.url, { password: 'secret' })
  const page = await connect(server.wsUrl, { password: 'secret' })
  assert.equal(await redis.incr('n'), 1)
  assert.equal(await page.incr('n'), 2)
  assert.equal(await new Upstash({ url: server.restUrl, token: 'secret' }).incr('n'), 3)
  assert.equal(await server.db.incr('n'), 4)
  assert.equal(server.db.sync.get('n'), '4')
  await assert.rejects(connect(server.url, { password: 'wrong' }), /WRONGPASS/)
  await Promise.all([redis.quit(), page.close()])
  assert.equal(existsSync('minium-data'), false)
})

test('close stores pending writes, and frees the port and the directory', async (t) => {
  const dir = scratchDir()
  const first = await serve({ dir, port: 0 })
  assert.deepEqual([first.wsUrl, first.restUrl], [undefined, undefined])
  const pending = first.db.set('k', 'kept')
  await first[Symbol.asyncDispose]()
  assert.equal(await pending, 'OK')
  const second = await serverFor(t, { dir, port: portOf(first.url) })
  assert.equal(await second.db.get('k'), 'kept')
  await second.close()
  const db = await open({ dir })
  assert.equal(await db.get('k'), 'kept')
  await db.close()
})

test('SHUTDOWN ends the server and not the program', async (t) => {
  const server = await serverFor(t)
  dial(portOf(server.url), '127.0.0.1').end('SHUTDOWN\r\n').resume()
  assert.equal(await server.closed, undefined)
  await assert.rejects(server.db.get('k'), { name: 'StoreClosedError' })
})

test('close drops a client that stays in the middle of a request', async () => {
  const server = await serve({ port: 0, httpPort: 0 })
  const socket = dial(portOf(server.restUrl), '127.0.0.1')
  socket.write('POST / HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 99\r\n\r\n')
  await once(socket, 'data')
  await Promise.all([server.close(), once(socket.resume(), 'close')])
})

test('a start that fails keeps no port', async (t) => {
  const [taken, spare] = [await serverFor(t), await serverFor(t)]
  await spare.close()
  const port = portOf(spare.url)
  await assert.rejects(serve({ port, httpPort: portOf(taken.url) }), /already in use/)
  assert.equal((await serverFor(t, { port })).url, spare.url)
})

test('only the pages of allowed origins get in', async (t) => {
  const { restUrl } = await serverFor(t, {
    httpPort: 0,
    allowOrigin: ['https://a.example', 'https://b.example'],
  })
  const statusFor = async (origin) =>
    (await fetch(`${restUrl}/ping`, { headers: { origin, authorization: 'Bearer any' } })).status
  assert.deepEqual([await statusFor('https://b.example'), await statusFor('https://c.example')], [200, 403])
})

test('a configFile keeps the data where it says, and options override it', async (t) => {
  const dir = scratchDir()
  const configFile = join(dir, 'redis.conf')
  writeFileSync(configFile, `dir "${dir}"\nmaxmemory-samples 7\nmaxclients 70\n`)
  const { db } = await serverFor(t, { configFile, config: { maxclients: 80 } })
  assert.deepEqual(await db.call('CONFIG', 'GET', 'maxmemory-samples'), ['maxmemory-samples', '7'])
  assert.deepEqual(await db.call('CONFIG', 'GET', 'maxclients'), ['maxclients', '80'])
  assert.ok(existsSync(join(dir, 'manifest')))
})

test('wrong and unsafe options are refused by name', async () => {
  for (const [options, message] of [
    [{ prot: 1 }, /no option "prot"/],
    [{ port: '80' }, /"port" must be a whole number/],
    [{ dir: '' }, /"dir" must be a string/],
    [{ allowOrigin: [1] }, /"allowOrigin" must be/],
    [{ config: { dir: 'data' } }, /"dir" as an option/],
    [{ config: { maxmemory: null } }, /"maxmemory" must be/],
    [{ config: { nonsense: 1 } }, /nonsense: unknown directive/],
    [{ httpPort: 0, allowOrigin: '*' }, /needs --requirepass/],
  ]) {
    await assert.rejects(serve({ port: 0, ...options }), message)
  }
})

test('it works by require and in a bundle, and a program that closes it ends', async () => {
  const required = await createRequire(join(folder, 'x.js'))('minium/server').serve({ port: 0 })
  assert.equal(await required.db.ping(), 'PONG')
  await required.close()
  const contents = `import { serve } from 'minium/server'
    const server = await serve({ port: 0 })
    console.log(await server.db.ping())
    await server.close()`
  const outfile = join(scratchDir(), 'bundle.mjs')
  buildSync({
    stdin: { contents, resolveDir: folder },
    bundle: true,
    platform: 'node',
    format: 'esm',
    outfile,
  })
  assert.equal(outputIn(folder, process.execPath, outfile), 'PONG')
})
