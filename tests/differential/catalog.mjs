// Gathers the files in groups/. docs/internals/development.md describes what one may export.
import { readdirSync } from 'node:fs'

const folder = new URL('groups/', import.meta.url)

export const groups = await Promise.all(
  readdirSync(folder)
    .sort()
    .map(async (file) => ({ name: file.replace('.mjs', ''), ...(await import(new URL(file, folder))) })),
)

const merged = (part) => Object.assign({}, ...groups.map((group) => group[part]))

export const families = merged('families')
export const readers = merged('readers')
export const coveredElsewhere = merged('coveredElsewhere')
export const resetCommands = groups.flatMap((group) => group.reset ?? [])

/** Every generator by its name in the command table, with the defaults filled in. */
export const generators = new Map(
  groups.flatMap((group) =>
    Object.entries(group.commands ?? {}).map(([name, given]) => {
      const generator = typeof given === 'function' ? { args: given } : given
      const defaults = { allowed: () => true, check: (link, args) => link.same(args), alone: false }
      const weight = (generator.weight ?? 1) * (group.weight ?? 1)
      const facts = {
        isExact: !generator.check && !generator.onlyInScenes,
        worksOnData: group.worksOnData ?? true,
      }
      return [name, { ...defaults, ...facts, ...generator, name, group: group.name, weight }]
    }),
  ),
)

export const scenarios = new Map(
  groups.flatMap((group) =>
    Object.entries(group.scenarios ?? {}).map(([name, play]) => [name, { play, group: group.name }]),
  ),
)

/** The generator whose rules apply to these arguments, however they came about. */
export function generatorOf([name, subcommand]) {
  return generators.get(`${name}|${subcommand}`.toLowerCase()) ?? generators.get(name.toLowerCase())
}
