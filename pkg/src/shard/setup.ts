// What a new shard takes over from those that are there.

import { ShardMapError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import { mapKey } from '../text.js'
import { rangesOf, type ShardMap } from './map.js'
import type { Members } from './members.js'

/** Each user's rules, by its name. A character stands for a byte. */
type Users = Map<string, string[]>

const asBytes = (word: string): Uint8Array => Uint8Array.from(word, (byte) => byte.charCodeAt(0))
const agree = (values: unknown[]): boolean => values.every((value) => `${value}` === `${values[0]}`)

/** Rejects, with nothing copied, if the store lets in more than the shards do. */
export async function copySetup(members: Members, map: ShardMap, to: string): Promise<void> {
  const serving = map.names.filter((name) => rangesOf(map, name).length > 0)
  await copyUsers(members, serving, to)

  const setups = (await members.askEach(serving, ['MINIUM', 'SHARD-SETUP'], true)) as [Word[], Word[]][]
  for (const parameter of new Set(setups.flatMap(([parameters]) => parameters.map(keyword)))) {
    const pairs = (await members.askEach(serving, ['CONFIG', 'GET', parameter], true)) as Word[][]
    if (agree(pairs)) await members.ask(to, ['CONFIG', 'SET', ...(pairs[0] as Word[])])
  }
  const scripts = new Map(setups.flatMap(([, sources]) => sources.map((source) => [mapKey(source), source])))
  await Promise.all([...scripts.values()].map((source) => members.ask(to, ['SCRIPT', 'LOAD', source])))
  const libraries = (await members.ask(map.names[0] as string, ['FUNCTION', 'DUMP'], true)) as Word
  await members.ask(to, ['FUNCTION', 'RESTORE', libraries, 'REPLACE'])
}

/** The store's own users are only checked: to change them might lock its clients out. */
async function copyUsers(members: Members, from: string[], to: string): Promise<void> {
  const lists = (await members.askEach([to, ...from], ['ACL', 'LIST'], true)) as Word[][]
  const [own, ...others] = lists.map(usersIn) as [Users, Users, ...Users[]]
  for (const [user, rules] of own) {
    if (rules.includes('off') || others.some((users) => isAsClosed(rules, users.get(user)))) continue
    throw new ShardMapError(
      `The user "${user}" of the store for "${to}" must be off, or have the rules of that user on the shards, ` +
        'and a password if it has one there',
    )
  }
  for (const [user, rules] of others[0]) {
    if (!own.has(user) && agree(others.map((users) => users.get(user))))
      await members.ask(to, ['ACL', 'SETUSER', ...[user, 'reset', ...rules].map(asBytes)])
  }
}

function usersIn(list: Word[]): Users {
  return new Map(
    list.map((line) => {
      const [, user = '', ...rules] = mapKey(line).split(' ')
      return [user, rules]
    }),
  )
}

/** Each store may have passwords of its own. */
function isAsClosed(rules: string[], model: string[] = []): boolean {
  const rights = (all: string[]): string[] => all.filter((rule) => rule !== 'nopass' && !rule.startsWith('#'))
  return agree([rights(rules), rights(model)]) && (!rules.includes('nopass') || model.includes('nopass'))
}
