// Real processes: each kind of sentinel watches each kind of server, and they vote together.
import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { Redis } from 'ioredis'
import { prepareSentinel, watching } from '../../scripts/lib/fleets.mjs'
import { HOST, scratchDir } from '../../scripts/lib/servers.mjs'
import { follow, node } from '../replication/support.mjs'
import { RespClient, respClientFor } from '../support/resp.mjs'
import { eventually } from '../support/stores.mjs'

async function sentinelFor(t, kind, lines) {
  const { port, start } = await prepareSentinel(kind, lines)
  const sentinel = { port, call: async (...args) => (await sentinel.client.call(...args)).text }
  sentinel.restart = async () => {
    await sentinel.process?.kill()
    sentinel.process = await start()
    const client = await RespClient.connect(port)
    t.after(sentinel.process.kill)
    t.after(() => client.close())
    sentinel.client = client
  }
  sentinel.primaryPort = async () =>
    Number((await sentinel.client.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', 'mymaster')).items[1].text)
  await sentinel.restart()
  return sentinel
}

describe('a killed primary is replaced by the best replica, and ioredis carries on', {
  concurrency: true,
}, () => {
  for (const [watchers, watched] of [
    [['Minium', 'Minium', 'Minium'], 'Redis'],
    [['Redis', 'Redis', 'Redis'], 'Minium'],
    [['Minium', 'Redis'], 'Minium'],
  ]) {
    test(`${watchers} watching ${watched}`, async (t) => {
      const server = (priority) =>
        node(t, watched, {
          config: { requirepass: 'secret', masterauth: 'secret', 'replica-priority': priority },
        })
      const [primary, worse, best] = await Promise.all(['100', '100', '10'].map(server))
      for (const replica of [worse, best]) await follow(replica, primary)
      const lines = [...watching(primary.port, 3000), 'sentinel auth-pass mymaster secret']
      const sentinels = await Promise.all(watchers.map((kind) => sentinelFor(t, kind, lines)))
      for (const { call } of sentinels) {
        await eventually(async () => (await call('INFO')).includes(`slaves=2,sentinels=${watchers.length}`))
      }
      const client = new Redis({
        name: 'mymaster',
        sentinels: sentinels.map(({ port }) => ({ host: HOST, port })),
        password: 'secret',
        maxRetriesPerRequest: null,
      }).on('error', () => {})
      t.after(() => client.disconnect())
      await client.incr('n')
      await client.wait(2, 0)

      await primary.kill()
      assert.equal(await client.incr('n'), 2)
      for (const { primaryPort } of sentinels)
        await eventually(async () => (await primaryPort()) === best.port)
      // A sentinel drops a server's clients when it repoints it.
      const read = () => worse.connect().then((it) => it.call('GET', 'n'))
      await eventually(async () => (await read().catch(() => ({}))).text === '2')
    })
  }
})

test('events, scripts, settings and a restart', async (t) => {
  const [primary, replica] = [await node(t, 'Minium'), await node(t, 'Minium')]
  await follow(replica, primary)
  const [script, record] = ['hook.sh', 'record'].map((name) => join(scratchDir(), name))
  writeFileSync(script, `#!/bin/sh\nprintf '%s|' "$@" >> '${record}'\n`, { mode: 0o700 })
  const name = '$(id);x'
  const sentinel = await sentinelFor(t, 'Minium', [
    `SENTINEL monitor ${name} ${HOST} ${primary.port} 1\r`,
    `sentinel notification-script ${name} ${script}`,
    `sentinel client-reconfig-script ${name} ${script}`,
  ])
  const ask = (...args) => sentinel.client.call('SENTINEL', ...args)
  const field = async (wanted) => {
    const { items } = await ask('MASTER', name)
    return items[items.findIndex(({ text }) => text === wanted) + 1].text
  }
  await eventually(async () => (await ask('REPLICAS', name)).raw.includes('$2\r\nok'))
  assert.equal((await ask('SET', name, 'down-after-milliseconds', 200, 'parallel-syncs', 0)).type, '-')
  assert.match(
    (await ask('SET', name, 'notification-script', '/bin/true')).text,
    /only in the sentinel's file/,
  )
  assert.equal((await ask('SET', name, 'down-after-milliseconds', 1000)).text, 'OK')
  assert.match(await sentinel.call('SET', 'k', 'v'), /^ERR unknown command 'SET'/)
  assert.match(await sentinel.call('PUBLISH', '+switch-master', 'forged'), /Only HELLO/)

  const listener = await respClientFor(t, sentinel.port)
  await listener.call('SUBSCRIBE', '+switch-master')
  const switched = listener.nextReply()
  await primary.kill()
  const [from, to] = [primary, replica].map(({ port }) => `${HOST} ${port}`)
  assert.equal((await switched).items[2].text, `${name} ${from} ${to}`)
  const reconfigured = [name, 'leader', 'start', ...`${from} ${to}`.split(' ')].join('|')
  await eventually(() => readFileSync(record, 'utf8').includes(reconfigured))
  assert.match(readFileSync(record, 'utf8'), /\+sdown\|master \$\(id\);x .*\+odown\|.*\+switch-master\|/)

  const id = (await ask('MYID')).text
  await sentinel.restart()
  const kept = [
    (await ask('MYID')).text,
    ...(await Promise.all(['port', 'down-after-milliseconds'].map(field))),
  ]
  assert.deepEqual(kept, [id, String(replica.port), '1000'])
})

test("SENTINEL's replies are Redis's", async (t) => {
  // On one primary they would find each other, at different moments.
  const ports = (await Promise.all([node(t, 'Redis'), node(t, 'Redis')])).map(({ port }) => `${port}`)
  const both = await Promise.all(['Redis', 'Minium'].map((kind) => sentinelFor(t, kind, [])))
  const [at, [one, other]] = [`${HOST} PORT`, ['a', 'b'].map((it) => it.repeat(40))]
  const script = `MASTERS; MASTER x; MONITOR m ${at} 0; MONITOR m ${at} 2; MONITOR m ${at} 2; GET-MASTER-ADDR-BY-NAME m;
    GET-MASTER-ADDR-BY-NAME x; SLAVES m; SENTINELS m; CKQUORUM m; SET m quorum 1; CKQUORUM m; SET m quorum x; SET m x 1; FAILOVER m;
    IS-MASTER-DOWN-BY-ADDR ${at} 0 *; IS-MASTER-DOWN-BY-ADDR ${at} 5 ${one}; IS-MASTER-DOWN-BY-ADDR ${at} 5 ${other};
    IS-MASTER-DOWN-BY-ADDR ${at} 6 ${other}; CONFIG SET announce-port 9; CONFIG GET announce-port; FLUSHCONFIG; RESET m*; REMOVE m; REMOVE m`
  for (const words of script.split(/;\s+/).map((line) => line.split(' '))) {
    const ask = async ({ client }, n) => {
      const { raw } = await client.call(
        'SENTINEL',
        ...words.map((word) => (word === 'PORT' ? ports[n] : word)),
      )
      return raw.replace(ports[n], 'PORT')
    }
    const [want, got] = await Promise.all(both.map(ask))
    assert.equal(got, want, words.join(' '))
  }
  assert.ok((await both[1].client.call('SENTINEL', 'HELP')).raw.includes('CKQUORUM'))
})

test('a fault in the file stops the start and names its line', async () => {
  for (const [line, cause] of [
    ['sentinel down-after-milliseconds nobody 5', /line 3: sentinel: No such master/],
    [`sentinel monitor m ${HOST} 99999 2`, /line 3: sentinel: Invalid port/],
  ]) {
    await assert.rejects((await prepareSentinel('Minium', [line])).start(), cause)
  }
})
