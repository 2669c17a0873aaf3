// A round's script: steps `{ client, args }` that depend on the seed alone.
import { Arguments } from './arguments.mjs'
import { families, generatorOf, generators, groups } from './catalog.mjs'

/** The protocol in which each client starts. */
export const CLIENT_PROTOCOLS = [2, 3, 2]

const STEPS_PER_ROUND = 400
const MISTAKE_RATE = 0.08
const CLIENT_SWITCH_RATE = 0.05

const flatten = (args) => [args].flat(Number.POSITIVE_INFINITY).map(String)

function randomCommand(g, choices) {
  for (;;) {
    const generator = g.weighted(...choices)
    const [name, ...subcommand] = generator.name.toUpperCase().split('|')
    const intended = flatten([subcommand, generator.args(g)])
    const rest = g.chance(MISTAKE_RATE) ? g.spoiled(intended) : intended
    const args = flatten([name, rest]).map((arg) => (/^[A-Z-]{2,16}$/.test(arg) ? g.inAnyCase(arg) : arg))
    if (generatorOf(args).allowed(args)) return args
  }
}

/** A round dwells on one group, so that its values grow, unless `onlyGroups` names the groups to use. */
export function writeScript(seed, onlyGroups) {
  const g = new Arguments(seed, Object.keys(families))
  const favourite = g.oneOf(...groups).name
  const choices = [...generators.values()]
    .filter(({ group }) => onlyGroups?.includes(group) ?? true)
    .map((generator) => [generator.weight * (generator.group === favourite ? 12 : 1), generator])

  const opening = groups.flatMap((group) => group.opening?.(g) ?? [])
  const firstValues = Object.values(families).flatMap((create) => g.times(g.int(0, 3), () => create(g)))
  const commands = [...opening, ...firstValues].map(flatten)
  commands.push(...g.times(STEPS_PER_ROUND, () => randomCommand(g, choices)))

  let client = 0
  return commands.map((args) => {
    if (g.chance(CLIENT_SWITCH_RATE)) client = g.int(0, CLIENT_PROTOCOLS.length - 1)
    return { client, args }
  })
}
