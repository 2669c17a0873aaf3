// node-redis's own methods, against a server, in both protocols.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { serve } from 'minium/server'
import { createClient, RESP_TYPES } from 'redis'

const same = (actual, expected) => assert.deepEqual(structuredClone(actual), expected)

async function copyInChunks(client, family) {
  const binary = client.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer })[family]
  for (
    let at = await binary.scanDump('k', 0);
    at.iterator !== 0;
    at = await binary.scanDump('k', at.iterator)
  )
    await client[family].loadChunk('copy', at.iterator, at.chunk)
  same(await client[family].exists('copy', 'a'), true)
}

const FAMILIES = {
  async bf(bf, client) {
    same(await bf.reserve('k', 0.001, 2, { EXPANSION: 3 }), 'OK')
    same([await bf.add('k', 'a'), await bf.mAdd('k', ['a', 'b'])], [true, [false, true]])
    same(await bf.insert('k', ['c'], { NOCREATE: true }), [true])
    same(await bf.insert('other', 'a', { CAPACITY: 9, ERROR: 0.1, NONSCALING: true }), [true])
    same([await bf.exists('k', 'z'), await bf.mExists('k', ['c', 'z'])], [false, [true, false]])
    const info = await bf.info('k')
    same([await bf.card('k'), info.Capacity, info['Number of filters']], [3, 8, 2])
    await copyInChunks(client, 'bf')
  },
  async cf(cf, client) {
    same(await cf.reserve('k', 1000, { BUCKETSIZE: 4, MAXITERATIONS: 9, EXPANSION: 2 }), 'OK')
    same([await cf.add('k', 'a'), await cf.addNX('k', 'a')], [true, false])
    same(await cf.insert('k', ['a', 'b'], { NOCREATE: true }), [true, true])
    same(await cf.insertNX('k', ['b', 'c'], { CAPACITY: 99 }), [0, 1])
    same([await cf.count('k', 'a'), await cf.del('k', 'b'), await cf.exists('k', 'b')], [2, true, false])
    same((await cf.info('k'))['Number of items inserted'], 3)
    await copyInChunks(client, 'cf')
  },
  async cms(cms) {
    same([await cms.initByDim('k', 200, 4), await cms.initByProb('sum', 0.01, 0.1)], ['OK', 'OK'])
    same(await cms.incrBy('k', { item: 'a', incrementBy: 2 }), [2])
    same(await cms.merge('sum', [{ name: 'k', weight: 3 }]), 'OK')
    same(await cms.merge('sum', ['sum', 'k']), 'OK')
    same(await cms.query('sum', ['a', 'b']), [8, 0])
    same(await cms.info('sum'), { width: 200, depth: 4, count: 8 })
  },
  async topK(topK) {
    same(await topK.reserve('k', 2, { width: 99, depth: 3, decay: 0.5 }), 'OK')
    same(await topK.add('k', ['a', 'a', 'b']), [null, null, null])
    same(await topK.incrBy('k', { item: 'c', incrementBy: 5 }), ['b'])
    same([await topK.query('k', ['a', 'b']), await topK.count('k', 'c')], [[true, false], [5]])
    same([await topK.list('k'), (await topK.listWithCount('k'))[1]], [['c', 'a'], { item: 'a', count: 2 }])
    same(await topK.info('k'), { k: 2, width: 99, depth: 3, decay: 0.5 })
  },
  async tDigest(digest) {
    same([await digest.create('k', { COMPRESSION: 50 }), await digest.min('k')], ['OK', Number.NaN])
    same(await digest.add('k', [4, 1, 2, 3.5]), 'OK')
    same([await digest.min('k'), await digest.max('k'), await digest.trimmedMean('k', 0, 0.5)], [1, 4, 1.5])
    same([await digest.quantile('k', [0.5]), await digest.cdf('k', [3])], [[3.5], [0.5]])
    same([await digest.rank('k', [2]), await digest.revRank('k', [2])], [[1], [2]])
    same([await digest.byRank('k', [0, 9]), await digest.byRevRank('k', [0])], [[1, Infinity], [4]])
    same(await digest.merge('sum', ['k', 'k'], { COMPRESSION: 70, OVERRIDE: true }), 'OK')
    same([await digest.reset('k'), (await digest.info('sum')).Observations], ['OK', 8])
  },
}

for (const RESP of [2, 3]) {
  describe(`RESP${RESP}`, () => {
    for (const [family, check] of Object.entries(FAMILIES)) {
      test(family, async (t) => {
        const server = await serve({ port: 0 })
        const client = await createClient({ url: server.url, RESP }).connect()
        t.after(async () => {
          await client.close()
          await server.close()
        })
        await check(client[family], client)
      })
    }
  })
}
