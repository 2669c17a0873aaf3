// Libraries that need JSON and search, unmodified, against `serve()`. Run by `npm run test:toolchains`.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { serve } from 'minium/server'
import { findNpmTools } from '../../scripts/toolchain.mjs'

const loader = join(findNpmTools('tests/libraries/packages.json'), 'load.mjs')
writeFileSync(loader, 'export const load = (specifier) => import(specifier)\n')
const { load } = await import(pathToFileURL(loader))

const { createClient } = await load('redis')

/** The version of node-redis that these libraries use, on a new server. */
async function clientFor(t) {
  const server = await serve({ port: 0 })
  const client = await createClient({ url: server.url }).connect()
  t.after(async () => {
    await client.disconnect()
    await server.close()
  })
  // Some of the libraries only log a failure.
  const logged = t.mock.method(console, 'error')
  t.after(() => assert.deepEqual(logged.mock.calls, []))
  return client
}

const TOPICS = ['cat', 'dog', 'boat', 'train']
const embed = (text) => TOPICS.map((topic) => text.split(topic).length - 1 + 0.01)
const embeddings = {
  embedQuery: async (text) => embed(text),
  embedDocuments: async (texts) => texts.map(embed),
}

const DOCUMENTS = [
  { pageContent: 'a cat sleeps', metadata: { kind: 'pet', year: 2020 } },
  { pageContent: 'a dog and a cat', metadata: { kind: 'pet', year: 2023 } },
  { pageContent: 'a boat with a dog', metadata: { kind: 'sea-going', year: 2024 } },
  { pageContent: 'a train', metadata: { kind: 'rail', year: 2021 } },
]
const years = (found) => found.map((it) => Number((it[0] ?? it).metadata.year))

describe('@langchain/redis', async () => {
  const { FluentRedisVectorStore, Num, RedisVectorStore, Tag } = await load('@langchain/redis')

  for (const ALGORITHM of ['HNSW', 'FLAT']) {
    test(`a vector store on ${ALGORITHM}`, async (t) => {
      const redisClient = await clientFor(t)
      const store = new RedisVectorStore(embeddings, {
        redisClient,
        indexName: 'docs',
        indexOptions: { ALGORITHM, DISTANCE_METRIC: 'COSINE' },
      })
      await store.addDocuments(DOCUMENTS.slice(0, 2))
      await store.addDocuments(DOCUMENTS.slice(2))
      const [[nearest, distance], ...others] = await store.similaritySearchWithScore('cat', 2)
      assert.deepEqual({ ...nearest }, { ...DOCUMENTS[0], id: undefined })
      assert.ok(Math.abs(distance) < 1e-5, `${distance}`)
      assert.deepEqual(years(others), [2023])
      await store.delete({ ids: ['0'] })
      assert.deepEqual(years(await store.similaritySearch('cat', 1)), [2023])
      await store.delete({ deleteAll: true })
      assert.deepEqual([await store.checkIndexExists(), await redisClient.dbSize()], [false, 0])
    })
  }

  test('filters on metadata', async (t) => {
    const store = await FluentRedisVectorStore.fromDocuments(DOCUMENTS, embeddings, {
      redisClient: await clientFor(t),
      indexName: 'docs',
      customSchema: [
        { name: 'kind', type: 'tag' },
        { name: 'year', type: 'numeric' },
      ],
    })
    const search = async (filter) => years(await store.similaritySearch('dog', 4, filter))
    assert.deepEqual(await search(Tag('kind').eq('pet')), [2023, 2020])
    assert.deepEqual(await search(Tag('kind').eq('sea-going')), [2024])
    assert.deepEqual(await search(Tag('kind').eq('pet').and(Num('year').lt(2023))), [2020])
    assert.deepEqual(await search(Tag('kind').eq('rail').or(Num('year').gte(2024))), [2024, 2021])
  })
})

describe('@langchain/langgraph-checkpoint-redis', async () => {
  const { Annotation, Command, END, interrupt, START, StateGraph } = await load('@langchain/langgraph')
  const { RedisSaver } = await load('@langchain/langgraph-checkpoint-redis')
  const { ShallowRedisSaver } = await load('@langchain/langgraph-checkpoint-redis/shallow')
  const { RedisStore } = await load('@langchain/langgraph-checkpoint-redis/store')

  const graphOn = (checkpointer) =>
    new StateGraph(
      Annotation.Root({ steps: Annotation({ reducer: (a, b) => [...a, ...b], default: () => [] }) }),
    )
      .addNode('plan', () => ({ steps: ['planned'] }))
      .addNode('ask', () => ({ steps: [interrupt('Go on?')] }))
      .addEdge(START, 'plan')
      .addEdge('plan', 'ask')
      .addEdge('ask', END)
      .compile({ checkpointer })

  async function all(iterable) {
    const items = []
    for await (const item of iterable) items.push(item)
    return items
  }

  for (const [Saver, durability, history] of [
    [RedisSaver, 'async', [-1, 0, 1, 2]],
    // If it saves each step, it reads a checkpoint and writes it back while it stores the next, and so can lose that.
    [ShallowRedisSaver, 'exit', [2]],
  ]) {
    test(`${Saver.name} resumes a graph, and lists its checkpoints by a search`, async (t) => {
      const client = await clientFor(t)
      const saver = new Saver(client)
      await saver.ensureIndexes()
      const [thread, other] = ['thread-1', 'thread-2'].map((id) => ({
        configurable: { thread_id: id },
        durability,
      }))
      for (const config of [thread, other]) await graphOn(saver).invoke({ steps: ['asked'] }, config)

      const later = graphOn(new Saver(client))
      assert.deepEqual((await later.getState(thread)).next, ['ask'])
      assert.deepEqual(await later.invoke(new Command({ resume: 'yes' }), thread), {
        steps: ['asked', 'planned', 'yes'],
      })
      const steps = async (...args) =>
        (await all(saver.list(...args))).map(({ metadata }) => metadata.step).sort((a, b) => a - b)
      assert.deepEqual(await steps(thread, { filter: {} }), history)
      assert.deepEqual(await steps({ configurable: {} }, { filter: { source: 'loop', step: 2 } }), [2])
      assert.match(await client.info('commandstats'), /cmdstat_ft\.search:calls=\d+,.*failed_calls=0/i)
      await saver.deleteThread('thread-1')
      assert.deepEqual(await steps(thread), [])
      assert.deepEqual((await later.getState(other)).next, ['ask'])
    })
  }

  test('RedisStore finds items by key, by filter and by meaning', async (t) => {
    const store = new RedisStore(await clientFor(t), {
      index: { dims: 4, embed: embeddings, fields: ['text'] },
    })
    await store.setup()
    await store.put(['users', 'ada'], 'pet-1', { text: 'a cat', age: 3 })
    await store.put(['users', 'ada'], 'trip-1', { text: 'a boat', age: 9 })
    await store.put(['teams'], 'pet-1', { text: 'a dog', age: 1 })
    assert.deepEqual((await store.get(['users', 'ada'], 'pet-1')).value, { text: 'a cat', age: 3 })
    const keys = async (...args) => (await store.search(...args)).map(({ key }) => key)
    assert.deepEqual(await keys(['users'], { filter: { age: { $gt: 5 } } }), ['trip-1'])
    assert.deepEqual(await keys(['users'], { query: 'boat', limit: 1 }), ['trip-1'])
    assert.deepEqual(await store.listNamespaces(), [['teams'], ['users', 'ada']])
    await store.delete(['users', 'ada'], 'pet-1')
    assert.equal(await store.get(['users', 'ada'], 'pet-1'), null)
  })
})

describe('redis-om', async () => {
  const { Repository, Schema } = await load('redis-om')

  for (const dataStructure of ['JSON', 'HASH']) {
    test(`a repository on ${dataStructure}`, async (t) => {
      const client = await clientFor(t)
      const fields = {
        artist: { type: 'string' },
        title: { type: 'text', sortable: true },
        year: { type: 'number', sortable: true },
        genres: { type: 'string[]' },
        live: { type: 'boolean' },
        released: { type: 'date' },
        studio: { type: 'point' },
      }
      const albums = new Repository(new Schema('album', fields, { dataStructure }), client)
      // As on Redis 8.8, it fails to create a first index: it drops the index before, and does not know that error.
      await assert.rejects(albums.createIndex(), /SEARCH_INDEX_NOT_FOUND/)
      await client.ft.create('album:index', { placeholder: 'TAG' })
      await albums.createIndex()

      const album = (artist, title, year, genres, live, longitude) => ({
        ...{ artist, title, year, genres, live },
        released: new Date(Date.UTC(year, 0)),
        studio: { longitude, latitude: 50 },
      })
      await albums.save('a', album('A & B', 'Running Rivers', 1999, ['folk', 'rock'], true, 8))
      await albums.save('b', album('Cleo', 'The River Runs', 2005, ['rock'], false, 9))
      await albums.save('c', album('Cleo', 'Quiet Hills', 2012, ['jazz'], false, 20))
      const found = async (narrow) => (await narrow(albums.search()).sortAscending('year').allIds()).join('')
      assert.equal(await found((it) => it.where('artist').equals('A & B')), 'a')
      assert.equal(await found((it) => it.where('title').matches('rivers')), 'ab')
      assert.equal(await found((it) => it.where('year').between(2000, 2020)), 'bc')
      assert.equal(await found((it) => it.where('genres').contains('rock').and('live').is.false()), 'b')
      assert.equal(await found((it) => it.where('artist').not.equals('Cleo').or('year').gt(2010)), 'ac')
      assert.equal(await found((it) => it.where('released').before(new Date('2001-01-01'))), 'a')
      assert.equal(
        await found((it) => it.where('studio').inRadius((circle) => circle.origin(8, 50).radius(100).km)),
        'ab',
      )
      assert.equal((await albums.search().max('year')).title, 'Quiet Hills')
      await albums.remove('c')
      assert.equal(await albums.search().count(), 2)
      assert.deepEqual((await albums.fetch('a')).genres, ['folk', 'rock'])
    })
  }
})
