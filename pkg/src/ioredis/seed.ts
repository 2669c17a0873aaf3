import type { RedisOptions } from 'ioredis'
import type { Minium } from '../api.js'
import { kindOf } from '../checks.js'
import { toWords } from '../client/arguments.js'
import type { Word } from '../resp/words.js'
import type { MockOptions } from './options.js'

export type Step = [command: string, ...args: Word[]]

const step = (command: string, args: unknown[]): Step => [command, ...toWords(command, undefined, args)]

/** Redis has no empty collections. */
const filling = (command: string, key: string, items: unknown[]): Step[] =>
  items.length === 0 ? [] : [step(command, [key, items])]

function stepsToMake(key: string, value: unknown): Step[] {
  switch (kindOf(value)) {
    case 'Array': {
      const items = value as unknown[]
      if (!items.every(Array.isArray)) return filling('rpush', key, items)
      return items.map(([id, fields]) => step('xadd', [key, id, fields]))
    }
    case 'Set':
      return filling('sadd', key, [...(value as Set<unknown>)])
    case 'Map': {
      const members = [...(value as Map<unknown, unknown>)]
      const scored = members.flatMap(([member, given]) => [Object(given).score ?? given, member])
      return filling('zadd', key, scored)
    }
    case 'Object':
      return filling('hset', key, Object.entries(value as object).flat())
    default:
      return [step('set', [key, value])]
  }
}

/** The commands that the options ask for. Throws a `TypeError` for a value that Redis cannot hold. */
export function readSeed(options: MockOptions & Pick<RedisOptions, 'keyPrefix'>): Step[] {
  const { data = {}, notifyKeyspaceEvents: events, keyPrefix = '' } = options
  if (kindOf(data) !== 'Object') throw new TypeError('The option "data" must be an object')
  const steps = Object.entries(data).flatMap(([name, value]) => {
    const key = keyPrefix + name
    return [step('del', [key]), ...stepsToMake(key, value)]
  })
  if (events !== undefined) steps.push(step('config', ['set', 'notify-keyspace-events', events]))
  return steps
}

/** The steps are sent together, so no client's command comes between them. */
export async function writeSeed(db: Minium, steps: Step[], database = 0): Promise<void> {
  if (steps.length === 0) return
  const connection = db.duplicate()
  try {
    // Were it refused behind them, they would overwrite the keys of database 0.
    if (database !== 0) await connection.select(database)
    await Promise.all(steps.map(([command, ...args]) => connection.call(command, args)))
  } finally {
    await connection.close()
  }
}
