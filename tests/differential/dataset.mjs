// Reads all that a server holds.
import { readers } from './catalog.mjs'
import { sorted } from './checks.mjs'
import { Difference } from './link.mjs'

const DATABASES = Array.from({ length: 16 }, (_, index) => String(index))

async function fieldDeadlines(client, key) {
  const fields = (await client.call('HKEYS', key)).items.map(({ text }) => text)
  return { args: ['HPEXPIRETIME', key, 'FIELDS', String(fields.length), ...fields] }
}

/** Commands that together read every key of the server that `client` is connected to. */
export async function listReads(client, viewName = 'view') {
  const reads = []
  const listings = await Promise.all(
    DATABASES.flatMap((db) => [client.call('SELECT', db), client.call('KEYS', '*')]),
  )
  for (const db of DATABASES) {
    const keys = listings[db * 2 + 1].items.map(({ text }) => text).sort()
    reads.push({ args: ['SELECT', db] }, { args: ['KEYS', '*'], view: sorted() })
    if (keys.length === 0) continue
    const [, ...types] = await Promise.all([
      client.call('SELECT', db),
      ...keys.map((key) => client.call('TYPE', key)),
    ])
    for (const [i, key] of keys.entries()) {
      const reader = readers[types[i].text]
      const { args, [viewName]: view = reader.view } = reader
      reads.push({ args: args(key).map(String), view }, { args: ['PEXPIRETIME', key] })
      if (types[i].text === 'hash') reads.push(await fieldDeadlines(client, key))
      // Loading a value chooses its encoding afresh, in Redis too.
      reads.push({ args: ['OBJECT', 'ENCODING', key], isTransient: true })
    }
  }
  return reads
}

/** Resolves to a function that throws unless the client given to it finds the data that this one has now. */
export async function rememberDataset(client, viewName) {
  const reads = (await listReads(client, viewName)).filter(({ isTransient }) => !isTransient)
  const readAll = (from) => Promise.all(reads.map(({ args }) => from.call(...args)))
  const before = await readAll(client)
  return async (reopened) => {
    const after = await readAll(reopened)
    for (const [i, { args, view = (reply) => reply.raw }] of reads.entries()) {
      if (view(before[i]) !== view(after[i])) throw new Difference(args, before[i].raw, after[i].raw)
    }
  }
}
