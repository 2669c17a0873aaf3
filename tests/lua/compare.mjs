// Runs seeded programs on Redis and on Minium, and cuts each difference down to the statements that show it.
import { readFileSync } from 'node:fs'
import { startMinium, startRedis } from '../../scripts/lib/servers.mjs'
import { Random } from '../support/random.mjs'
import { RespClient } from '../support/resp.mjs'
import { Scope } from './expressions.mjs'
import { statement } from './statements.mjs'

const PRELUDE = readFileSync(new URL('prelude.lua', import.meta.url), 'latin1')
const ENDING = 'for _, action in ipairs(waiting) do try(action) end return log'
const BATCH = 20

/** The statements of a program. Half of all programs make no mistakes with operators. */
export function generate(seed) {
  const g = new Random(seed)
  const scope = new Scope(g, g.oneOf(0, 0, 0.002, 0.03))
  const statements = g.times(g.int(4, 14), () => statement(scope, 3))
  const left = scope.variables.map(({ name }) => name)
  return [...statements, `emit(${left.join(', ')})`]
}

/** An error that ends a program still leaves its log to compare, if the program is run protected. */
export const sourceOf = (statements, isProtected) => {
  const body = statements.join(';\n')
  return `${PRELUDE}${isProtected ? `try(function() ${body} end)` : body}\n${ENDING}`
}

/** IEEE 754 leaves the sign of a NaN that arithmetic gives to the machine. */
const withUnsignedNan = (text) => text.replace(/-(?=nan)/gi, '')

const linesOf = (reply) =>
  reply.items?.map(({ text }) => withUnsignedNan(text)) ?? [reply.type === '-' ? 'error' : reply.raw]

/** The first lines of the two logs that differ, and whether the program ran to its end. */
async function run(clients, statements) {
  const both = (isProtected) =>
    Promise.all(clients.map((client) => client.call('EVAL', sourceOf(statements, isProtected), 0)))
  let replies = await both(false)
  const isComplete = replies[0].type !== '-'
  if (replies[0].text.includes('Error compiling')) return { invalid: replies[0].text }
  if (replies.every(({ type }) => type === '-')) replies = await both(true)
  const [want, got] = replies.map(linesOf)
  const at = [...want, undefined].findIndex((line, i) => line !== got[i])
  const shown = (reply, lines) => (reply.items ? lines[at] : reply.raw)
  return { isComplete, difference: at < 0 ? undefined : [shown(replies[0], want), shown(replies[1], got)] }
}

async function describe(clients, seed) {
  let statements = generate(seed)
  for (let i = statements.length - 1; i >= 0; i--) {
    const fewer = statements.toSpliced(i, 1)
    if ((await run(clients, fewer)).difference) statements = fewer
  }
  const [want, got] = (await run(clients, statements)).difference ?? []
  return `Seed ${seed}:\n${statements.join(';\n')}\n  Redis:  ${JSON.stringify(want)}\n  Minium: ${JSON.stringify(got)}`
}

/** Resolves to the reports of differences, and to how many programs ran to their end. */
export async function compare({ seed, programs, maxReports = 3, onReport, start = startMinium }) {
  const servers = [await startRedis(), await start()]
  const clients = await Promise.all(servers.map(({ port }) => RespClient.connect(port)))
  const outcome = { reports: [], complete: 0 }
  try {
    for (let done = 0; done < programs && outcome.reports.length < maxReports; done += BATCH) {
      const seeds = Array.from({ length: Math.min(BATCH, programs - done) }, (_, i) => seed + done + i)
      const results = await Promise.all(seeds.map((each) => run(clients, generate(each)))).catch((cause) => {
        throw new Error(
          `A server failed on one of the ${seeds.length} seeds from ${seeds[0]}:\n${servers[1].output()}`,
          { cause },
        )
      })
      for (const [i, { isComplete, difference, invalid }] of results.entries()) {
        if (isComplete) outcome.complete++
        if (!difference && !invalid) continue
        const report = invalid
          ? `Seed ${seeds[i]} is not valid Lua: ${invalid}`
          : await describe(clients, seeds[i])
        outcome.reports.push(report)
        onReport?.(report)
      }
    }
  } finally {
    for (const client of clients) client.close()
    await Promise.all(servers.map((server) => server.kill()))
  }
  return outcome
}
