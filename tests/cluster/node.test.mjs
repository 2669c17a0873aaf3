// One node's replies, beside those of a Redis in cluster mode, and MIGRATE between the two.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { freePort, HOST } from '../../scripts/lib/servers.mjs'
import { rememberDataset } from '../differential/dataset.mjs'
import { node } from '../replication/support.mjs'
import { fill, fullDataset } from '../support/dataset.mjs'
import { eventually } from '../support/stores.mjs'

const BEFORE = `GET a; CLUSTER ADDSLOTS 1 2; CLUSTER ADDSLOTS 2; CLUSTER ADDSLOTS 3 3; CLUSTER ADDSLOTS 16384;
  CLUSTER ADDSLOTSRANGE 9 5; CLUSTER ADDSLOTSRANGE 5 6 7; CLUSTER DELSLOTS 5; CLUSTER DELSLOTSRANGE 1 1; CLUSTER FLUSHSLOTS;
  CLUSTER SET-CONFIG-EPOCH -1; CLUSTER SET-CONFIG-EPOCH 4; CLUSTER SET-CONFIG-EPOCH 5; CLUSTER BUMPEPOCH; CLUSTER SAVECONFIG;
  CLUSTER ADDSLOTSRANGE 0 16383`
const AFTER = `CLUSTER KEYSLOT a; CLUSTER KEYSLOT {a}b{c}; CLUSTER KEYSLOT {}a; CLUSTER KEYSLOT a{b; CLUSTER KEYSLOT a{{b}};
  MSET a 1 b 2; MSET {a}1 1 {a}2 2; RENAME {a}2 {a}3; DEL {a}1; CLUSTER COUNTKEYSINSLOT 15495; CLUSTER GETKEYSINSLOT 15495 9;
  CLUSTER GETKEYSINSLOT 1 -1; CLUSTER COUNTKEYSINSLOT 16384; MULTI; GET a; GET b; EXEC; EXEC; MULTI; MGET a b; EXEC;
  SELECT 0; SELECT 1; MOVE a 1; SWAPDB 0 1; COPY {a}3 {a}4 DB 1; REPLICAOF NO ONE; FAILOVER; READONLY; READWRITE; ASKING;
  SORT a BY x*; SORT a GET x*; SORT a BY {a}* GET # GET {a}*; SORT a BY *{a}; SORT a BY nosort; SPUBLISH a b; SSUBSCRIBE a b;
  EVAL return(redis.pcall('get','a')or(redis.pcall('get','b'))) 0; EVAL return(redis.pcall('mget','a','b')) 0; EVAL return(1) 2 a b;
  EVAL #!lua\nreturn(redis.pcall('get','b')) 1 a; CONFIG GET databases; CLUSTER SETSLOT 1 BOGUS; CLUSTER SETSLOT 1 IMPORTING x;
  CLUSTER SETSLOT 1 MIGRATING x; CLUSTER SETSLOT 1 NODE x; CLUSTER SETSLOT 1 STABLE; CLUSTER FAILOVER; CLUSTER FORGET x;
  CLUSTER FORGET ME; CLUSTER REPLICATE ME; CLUSTER REPLICAS ME; CLUSTER SLAVES x; CLUSTER COUNT-FAILURE-REPORTS ME;
  CLUSTER MEET ${HOST} x; CLUSTER MEET ${HOST} 99999; CLUSTER FLUSHSLOTS; CLUSTER RESET; FLUSHALL; CLUSTER COUNTKEYSINSLOT 15495;
  CLUSTER RESET x; CLUSTER RESET HARD; CLUSTER SLOTS; GET a`

test('a node answers as Redis does', async (t) => {
  const config = { 'cluster-enabled': 'yes' }
  const redis = await node(t, 'Redis', { config: { ...config, 'cluster-port': String(await freePort()) } })
  const both = [redis, await node(t, 'Minium', { config })]
  const ids = await Promise.all(both.map((it) => it.call('CLUSTER', 'MYID')))
  async function compare(script) {
    for (const words of script.split(/;\s+/).map((line) => line.split(' '))) {
      const ask = ({ client }, i) => client.call(...words.map((word) => (word === 'ME' ? ids[i] : word)))
      const [want, got] = await Promise.all(both.map(ask))
      assert.equal(got.raw, want.raw, words.join(' '))
    }
  }
  await compare(BEFORE)
  for (const { call } of both)
    await eventually(async () => (await call('CLUSTER', 'INFO')).includes('state:ok'))
  const shapeOf = ({ type, items, text }) =>
    items?.map(shapeOf) ?? (/^[a-z][a-z-]+$/.test(text) ? text : type)
  for (const name of ['SLOTS', 'SHARDS', 'MYSHARDID']) {
    const [want, got] = await Promise.all(both.map(({ client }) => client.call('CLUSTER', name)))
    assert.deepEqual(shapeOf(got), shapeOf(want))
  }
  await compare(AFTER)
  assert.match(await both[1].call('MINIUM', 'BUS', '\x01\x00junk'), /damaged/)
})

test('MIGRATE takes every type to Redis, and Redis brings it back', async (t) => {
  const [minium, redis] = [
    await node(t, 'Minium'),
    await node(t, 'Redis', { config: { requirepass: 'keys' } }),
  ]
  await fill(minium.client, fullDataset(300))
  const expectSameData = await rememberDataset(await minium.connect())
  const keys = (await minium.client.call('KEYS', '*')).items.map(({ text }) => text)
  const migrate = (...rest) => minium.call('MIGRATE', HOST, redis.port, ...rest)

  assert.match(await migrate('number', 0, 5000), /^ERR Target instance replied with error: /)
  assert.match(await migrate('number', 99, 5000, 'AUTH', 'keys'), /DB index is out of range/)
  assert.equal(await migrate('number', 0, 5000, 'COPY', 'REPLACE', 'AUTH', 'keys'), 'OK')
  assert.match(await migrate('number', 0, 5000, 'AUTH', 'keys'), /BUSYKEY/)
  assert.equal(await migrate('missing', 0, 5000), 'NOKEY')
  assert.match(await minium.call('MIGRATE', HOST, await freePort(), 'number', 0, 5000), /^IOERR/)
  assert.equal(await minium.call('DBSIZE'), String(keys.length))

  assert.equal(await migrate('', 0, 5000, 'REPLACE', 'AUTH2', 'default', 'keys', 'KEYS', ...keys), 'OK')
  assert.equal(await minium.call('DBSIZE'), '0')
  assert.equal(await redis.call('MIGRATE', HOST, minium.port, '', 0, 5000, 'KEYS', ...keys), 'OK')
  // A time to live travels as a duration, and so gains the journey's time.
  await minium.call('PEXPIREAT', 'list:3', 4_102_444_800_000)
  await expectSameData(await minium.connect())
})

test('MIGRATE logs in again after a refusal', async (t) => {
  const [minium, redis] = [
    await node(t, 'Minium'),
    await node(t, 'Redis', { config: { requirepass: 'old' } }),
  ]
  await minium.call('SET', 'k', 1)
  const migrate = () => minium.call('MIGRATE', HOST, redis.port, 'k', 0, 5000, 'AUTH', 'new')
  assert.match(await migrate(), /WRONGPASS/)
  await redis.call('CONFIG', 'SET', 'requirepass', 'new')
  assert.equal(await migrate(), 'OK')
})
