import type { Minium } from '../api.js'
import { kindOf } from '../checks.js'
import { toWords } from '../client/arguments.js'
import type { Word } from '../resp/words.js'
import type { MockOptions } from './options.js'

type Command = [name: string, ...args: Word[]]

/** The commands that one key or option asks for. */
interface Step {
  /** Its name in an error. */
  origin: string
  commands: Command[]
}

const command = (name: string, args: unknown[]): Command => [name, ...toWords({ name }, [args])]

/** Redis has no empty collections. */
const filling = (name: string, key: string, items: unknown[]): Command[] =>
  items.length === 0 ? [] : [command(name, [key, ...items])]

const isNested = (value: unknown): boolean => Array.isArray(value) || kindOf(value) === 'Object'

/** JSON would write these as `{}` or leave them out. */
function refuseLoss(_: string, value: unknown): unknown {
  if (Object(value) !== value || isNested(value)) return value
  throw new TypeError(`JSON cannot hold this ${kindOf(value)}`)
}

/** ioredis-mock keeps any JavaScript value, where Redis keeps text. Null is empty, as ioredis sends it. */
function textOf(value: unknown): unknown {
  if (value === null) return ''
  if (typeof value === 'boolean') return String(value)
  return isNested(value) ? JSON.stringify(value, refuseLoss) : value
}

const isStreamEntry = (item: unknown): item is [string, unknown[]] =>
  Array.isArray(item) && typeof item[0] === 'string' && Array.isArray(item[1])

function commandsToMake(key: string, value: unknown): Command[] {
  switch (kindOf(value)) {
    case 'Null':
      return []
    case 'Array': {
      const items = value as unknown[]
      if (!items.every(isStreamEntry)) return filling('rpush', key, items.map(textOf))
      return items.map(([id, fields]) => command('xadd', [key, id, ...fields.map(textOf)]))
    }
    case 'Set':
      return filling('sadd', key, [...(value as Set<unknown>)].map(textOf))
    case 'Map': {
      const members = [...(value as Map<unknown, unknown>)]
      const scored = members.flatMap(([member, given]) => [Object(given).score ?? given, textOf(member)])
      return filling('zadd', key, scored)
    }
    case 'Object': {
      // HGET gives null for a field that is not there.
      const fields = Object.entries(value as object).filter(([, it]) => it !== null)
      return filling('hset', key, fields.flat().map(textOf))
    }
    default:
      return [command('set', [key, textOf(value)])]
  }
}

function stepOf(origin: string, commands: () => Command[]): Step {
  try {
    return { origin, commands: commands() }
  } catch (cause) {
    throw new TypeError(`${origin}: ${(cause as Error).message}`, { cause })
  }
}

/** What the options ask for. Throws a `TypeError` that names the key of a value that Redis cannot hold. */
export function readSeed(options: MockOptions & { keyPrefix?: string | undefined }): Step[] {
  const { data = {}, notifyKeyspaceEvents: events, keyPrefix = '' } = options
  if (kindOf(data) !== 'Object') throw new TypeError('The option "data" must be an object')
  const steps = Object.entries(data).map(([name, value]) => {
    const key = keyPrefix + name
    return stepOf(`The key "${name}" of "data"`, () => [command('del', [key]), ...commandsToMake(key, value)])
  })
  if (events === undefined) return steps
  const configure = (): Command[] => [command('config', ['set', 'notify-keyspace-events', events])]
  return [...steps, stepOf('The option "notifyKeyspaceEvents"', configure)]
}

/** The steps are sent together, so no client's command comes between them. */
export async function writeSeed(db: Minium, steps: Step[], database = 0): Promise<void> {
  if (steps.length === 0) return
  const connection = db.duplicate()
  const send = ({ origin, commands }: Step): Promise<unknown> =>
    Promise.all(commands.map(([name, ...args]) => connection.call(name, args))).catch((cause: Error) => {
      throw new Error(`${origin}: ${cause.message}`, { cause })
    })
  try {
    // Were it refused behind them, they would overwrite the keys of database 0.
    if (database !== 0) await connection.select(database)
    await Promise.all(steps.map(send))
  } finally {
    await connection.close()
  }
}
