// node-redis's own methods, against a server, in both protocols.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { serve } from 'minium/server'
import { createClient } from 'redis'

const same = (actual, expected) => assert.deepEqual(structuredClone(actual), expected)
const at = (timestamp, value) => ({ timestamp, value })

async function writeAndRead(ts) {
  const LABELS = { kind: 'heat', room: 'hall' }
  const IGNORE = { maxTimeDiff: 1, maxValDiff: 0.25 }
  const options = { RETENTION: 900, ENCODING: 'COMPRESSED', CHUNK_SIZE: 64, DUPLICATE_POLICY: 'LAST' }
  same(await ts.create('a', { ...options, LABELS, IGNORE }), 'OK')
  same([await ts.create('d'), await ts.createRule('a', 'd', 'SUM', 10, 0)], ['OK', 'OK'])
  same([await ts.get('a'), await ts.add('a', 1, 0.5), await ts.add('a', 2, 0.6)], [null, 1, 1])
  same(await ts.add('b', new Date(1), 4, { ON_DUPLICATE: 'MAX', LABELS: { kind: 'heat' } }), 1)
  same(await ts.mAdd([{ key: 'a', ...at(5, 2) }]), [5])
  same([await ts.incrBy('a', 3, { TIMESTAMP: 12 }), await ts.decrBy('a', 1, { TIMESTAMP: 14 })], [12, 14])
  same([await ts.get('d'), await ts.get('d', { LATEST: true })], [at(0, 2.5), at(10, 9)])
  same(await ts.range('a', '-', '+', { FILTER_BY_VALUE: { min: 0, max: 2 } }), [at(1, 0.5), at(5, 2)])
  same(await ts.revRange('a', '-', '+', { COUNT: 1, AGGREGATION: { type: 'AVG', timeBucket: 10 } }), [
    at(10, 4.5),
  ])
  const AGGREGATION = { types: ['MIN', 'MAX'], timeBucket: 100 }
  for (const method of ['rangeMultiAggr', 'revRangeMultiAggr'])
    same(await ts[method]('a', '-', '+', { AGGREGATION }), [{ timestamp: 0, values: [0.5, 5] }])

  const info = await ts.info('a')
  same([info.totalSamples, info.ignoreMaxValDiff, info.labels[1]], [4, 0.25, { name: 'room', value: 'hall' }])
  same(info.rules, [{ key: 'd', timeBucket: 10, aggregationType: 'SUM' }])
  const { keySelfName, sourceKey, chunks } = await ts.infoDebug('d')
  same([keySelfName, sourceKey, chunks[0].samples], ['d', 'a', 1])
  same([await ts.deleteRule('a', 'd'), await ts.alter('a', { RETENTION: 0 })], ['OK', 'OK'])
  same(await ts.del('a', 2, '+'), 3)
}

async function queryByLabels(ts) {
  const [filter, labels, samples] = ['room=hall', { kind: 'heat', room: 'hall' }, [at(1, 0.5)]]
  same([...(await ts.queryIndex('kind=heat'))], ['a', 'b'])
  same(await ts.mGet(filter), { a: { sample: samples[0] } })
  same(await ts.mGetWithLabels(filter), { a: { labels, sample: samples[0] } })
  same((await ts.mGetSelectedLabels(filter, 'none')).a.labels, { none: null })
  const group = { label: 'kind', REDUCE: 'SUM' }
  for (const name of ['mRange', 'mRevRange']) {
    const query = (variant, ...args) => ts[name + variant]('-', '+', ...args)
    same(await query('', filter), { a: samples })
    same(await query('WithLabels', filter), { a: { labels, samples } })
    same(await query('SelectedLabels', 'room', filter), { a: { labels: { room: 'hall' }, samples } })
    same(await query('GroupBy', 'kind=heat', group), { 'kind=heat': { samples: [at(1, 4.5)] } })
    same((await query('WithLabelsGroupBy', 'kind=heat', group))['kind=heat'].sources, ['a', 'b'])
    same((await query('SelectedLabelsGroupBy', 'kind', filter, group))['kind=heat'].labels, { kind: 'heat' })
    const options = { AGGREGATION: { types: ['MIN', 'COUNT'], timeBucket: 10 } }
    const rows = [{ timestamp: 0, values: [0.5, 1] }]
    same(await query('MultiAggr', filter, options), { a: rows })
    same(await query('WithLabelsMultiAggr', filter, options), { a: { labels, samples: rows } })
    same((await query('SelectedLabelsMultiAggr', 'room', filter, options)).a.samples, rows)
  }
}

for (const RESP of [2, 3]) {
  test(`RESP${RESP}`, async (t) => {
    const server = await serve({ port: 0 })
    const client = await createClient({ url: server.url, RESP }).connect()
    t.after(async () => {
      await client.close()
      await server.close()
    })
    await writeAndRead(client.ts)
    await queryByLabels(client.ts)
  })
}
