// Checks for the replies that Redis leaves open. Each allows that much and no more.
import { FIXED_DEADLINES_MS } from './arguments.mjs'
import { Difference } from './link.mjs'

const leaves = (reply) => (reply.items ? reply.items.flatMap(leaves) : [reply])

/** The raw entries of a collection, `width` leaves to an entry, whether nested (RESP3) or flat (RESP2). */
export function entries(reply, width = 1) {
  const all = leaves(reply).map(({ raw }) => raw)
  return Array.from({ length: all.length / width }, (_, i) => all.slice(i * width, (i + 1) * width).join(''))
}

export const isNullOrError = ({ type, raw }) => type === '_' || type === '-' || /^[$*]-1\r/.test(raw)

/** A view of a reply that keeps its types, lengths of arrays, nulls and errors. */
export function shape(reply) {
  if (reply.items) return `${reply.type}[${reply.items.map(shape)}]`
  return isNullOrError(reply) ? reply.raw : reply.type
}

/** A view of a reply that forgets the order of its entries. */
export function sorted(width = 1) {
  return (reply) => (reply.items ? shape(reply) + entries(reply, width).sort().join('') : reply.raw)
}

/** Minium words its own help, so any number of status lines will do. */
const helpOutline = (reply) => (reply.items ? [...new Set(reply.items.map(shape))].join() : reply.raw)

/** The generator of a HELP subcommand. */
export const help = { weight: 0.1, args: () => [], check: (link, args) => link.same(args, helpOutline) }

export const viewedAs = (view) => (link, args) => link.same(args, view)

/** Any order if Redis keeps the key in a hash table; Redis's order otherwise. */
export function anyOrderIfHashed(width = 1) {
  return async (link, args) => {
    const [isHashed, [want, got]] = await Promise.all([
      link.isHashed(args[1]),
      link.same(args, sorted(width)),
    ])
    if (!isHashed && want.raw !== got.raw) throw new Difference(args, want.raw, got.raw)
  }
}

/**
 * The reply has the shape of Redis's, and its entries come from those that `readAll` lists, each once
 * unless the count is negative. `population` turns that listing into raw entries. Resolves to Minium's reply.
 */
export async function checkPicks(link, args, readAll, population = entries, width = 1) {
  const [all, [want, got]] = await Promise.all([link.redis.call(...readAll), link.same(args, shape)])
  if (isNullOrError(want)) return got
  const allowed = new Set(population(all))
  const picks = entries(got, width)
  const mayRepeat = Number(args[2]) < 0
  if (!picks.every((pick) => allowed.has(pick)) || (!mayRepeat && new Set(picks).size < picks.length)) {
    throw new Difference(args, `${mayRepeat ? '' : 'distinct '}picks from ${all.raw}`, got.raw)
  }
  return got
}

/** For `key [count [WITH…]]` over names with values, which `readAll(key)` lists. */
export function picksWithValues(readAll) {
  return (link, args) => {
    const names = (all) => entries(all).filter((_, i) => i % 2 === 0)
    const pairs = (all) => entries(all, 2)
    const [population, width] = args.length > 3 ? [pairs, 2] : [names, 1]
    return checkPicks(link, args, readAll(args[1] ?? ''), population, width)
  }
}

/** Redis would try to answer a hugely negative count. It refuses only the lowest. */
export const hasAnswerableCount = ([, , count]) =>
  !(Number(count) < -5000) || count === '-9223372036854775808'

const MAX_SCAN_CALLS = 100_000

async function scanToEnd(call, args, cursorAt, firstReply, width) {
  const found = new Set()
  let reply = firstReply
  for (let calls = 0; calls < MAX_SCAN_CALLS; calls++) {
    if (!reply.items) throw new Difference(args, 'a cursor and a page', reply.raw)
    const [cursor, page] = reply.items
    for (const entry of entries(page, width)) found.add(entry)
    if (cursor.text === '0') return [...found].sort().join('')
    reply = await call(args.with(cursorAt, cursor.text))
  }
  throw new Difference(args, 'an iteration that ends', `no end after ${MAX_SCAN_CALLS} calls`)
}

/** Over a hash table, cursors and pages are open, so whole iterations are compared. Needs `alone`. */
export function wholeIteration({ cursorAt, width = () => 1 }) {
  const outline = (reply) => (reply.items ? reply.type + reply.items.map(({ type }) => type) : reply.raw)
  return async (link, args) => {
    const isKeyspace = cursorAt === 1
    if (!isKeyspace && !(await link.isHashed(args[1]))) return link.same(args)
    const [first, miniumFirst] = await link.same(args, outline)
    if (!first.items || args[cursorAt] !== '0') return
    const want = await scanToEnd((next) => link.redis.call(...next), args, cursorAt, first, width(args))
    const got = await scanToEnd((next) => link.askMinium(next), args, cursorAt, miniumFirst, width(args))
    if (want !== got) throw new Difference(args, `in all: ${want}`, `in all: ${got}`)
  }
}

export const scanArguments = (g, ...more) => [
  g.chance(0.9) ? 0 : g.integer(),
  g.options(
    () => ['MATCH', g.pattern()],
    () => ['COUNT', g.integer(0, 30)],
    ...more,
  ),
]

/**
 * The servers read their clocks at different moments, though both since the link was opened. An
 * `absolute` reply is exact where the deadline was given as one.
 */
export function withinClockSkew({ unitMs, absolute = false }) {
  return async (link, args) => {
    const withoutTimes = (reply) => reply.raw.replace(/^:\d+/gm, 'a time')
    const [want, got] = await link.same(args, withoutTimes)
    const gotten = leaves(got)
    for (const [i, { text }] of leaves(want).entries()) {
      if (text === gotten[i].text) continue
      const wantMs = Number(text) * unitMs
      const isFixed = absolute && wantMs >= FIXED_DEADLINES_MS.min && wantMs <= FIXED_DEADLINES_MS.max
      const skew = isFixed ? 0 : Math.ceil((Date.now() - link.openedAt + 1) / unitMs)
      const gap = BigInt(text) - BigInt(gotten[i].text)
      if (gap > skew || gap < -skew) throw new Difference(args, want.raw, got.raw)
    }
  }
}

const SHORTEST_LIFETIME_MS = 3_600_000

/** Whether a key with this lifetime could expire during a run, and so on one server before the other. */
export const isShortLived = (time, unitMs) => Number(time) > 0 && Number(time) * unitMs < SHORTEST_LIFETIME_MS

export function hasNoShortExpiryOption(args) {
  const unitsMs = { EX: 1000, PX: 1 }
  return !args.some((arg, i) => isShortLived(args[i + 1], unitsMs[arg.toUpperCase()]))
}

/** The Redis has no file to write. A stored Minium needs none, and one in memory fails as Redis does. */
export const savesSettings = {
  args: () => [],
  alone: true,
  async check(link, args) {
    const [redis, { raw }] = await link.both(args)
    const isSaved = link.servers.minium.isStored && /config(ured to use an ACL)? file/.test(redis.raw)
    const want = isSaved ? '+OK\r\n' : redis.raw
    if (raw !== want) throw new Difference(args, want, raw)
  },
}
