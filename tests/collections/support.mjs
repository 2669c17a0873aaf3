import { isDeepStrictEqual } from 'node:util'
import { defineCollection } from 'minium/collections'
import { eventually } from '../support/stores.mjs'

export const INDEXES = {
  status: 'tag',
  labels: 'tag',
  done: 'tag',
  votes: 'number',
  title: ['tag', 'text'],
  body: 'text',
  'author.name': 'tag',
}

export const issues = defineCollection('issue', { indexes: INDEXES })

export const ISSUES = [
  {
    id: 'a',
    status: 'open',
    labels: ['ui', 'bug'],
    done: false,
    votes: 5,
    title: 'Crash on save',
    body: 'It crashes when saving a draft.',
    author: { name: 'Ada' },
  },
  {
    id: 'b',
    status: 'closed',
    labels: ['bug'],
    done: true,
    votes: 1,
    title: 'Slow start',
    body: 'After a crash, the first start takes a minute or two.',
    author: { name: 'Alan' },
  },
  { id: 'c', status: 'open', labels: [], done: false, votes: 9, title: 'Dark theme', author: null },
  { id: 'd', status: 'draft', labels: ['ui'], votes: -2.5, title: 'Crater icon' },
]

/** The ids that a query finds, in their order. */
export const idsOf = async (collection, query) => (await collection.find(query)).items.map(({ id }) => id)

/** The ids of every page. `between` runs after each. */
export async function idsOfAllPages(collection, query, between = () => {}) {
  const ids = []
  let after
  do {
    const { items, next } = await collection.find({ ...query, after })
    ids.push(...items.map(({ id }) => id))
    await between()
    after = next
  } while (after !== null)
  return ids
}

export const randomIssue = (random, id) => ({
  id,
  status: random.oneOf('open', 'closed'),
  votes: random.int(0, 9),
  body: random.times(random.int(1, 8), () => random.oneOf('red', 'green', 'blue')).join(' '),
})

/** A live query, with its results and errors, and how often it has run. */
export function watch(t, db, query) {
  const seen = { results: [], errors: [], runs: 0 }
  const run = (db) => ++seen.runs && query(db)
  seen.stop = db.live(run, (result) => seen.results.push(result), { onError: (it) => seen.errors.push(it) })
  t.after(seen.stop)
  seen.reaches = (want) => eventually(() => isDeepStrictEqual(seen.results.at(-1), want))
  return seen
}

/** Resolves once a new query has seen a new write. Any query that an earlier write affects has started to run by then. */
export async function settled(t, db) {
  for (let round = 0; round < 2; round++) {
    const witness = watch(t, db, (db) => db.get('witness'))
    await witness.reaches(await db.get('witness'))
    await witness.reaches(`${await db.incr('witness')}`)
    witness.stop()
  }
}

/** How often a store has run a command. */
export const callsOf = async (db, command) =>
  Number(new RegExp(`cmdstat_${command}:calls=(\\d+)`, 'i').exec(await db.info('commandstats'))?.[1] ?? 0)
