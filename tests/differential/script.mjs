// A round's script: steps `{ client, args }` that depend on the seed alone.
import { Arguments } from './arguments.mjs'
import { families, generatorOf, generators, groups, scenarios } from './catalog.mjs'
import { flatten, Scene } from './scene.mjs'

/** The protocol in which each client starts. */
export const CLIENT_PROTOCOLS = [2, 3, 2]

const STEPS_PER_ROUND = 400
const MISTAKE_RATE = 0.08
const CLIENT_SWITCH_RATE = 0.05

const SCENE_RATE = 0.01
/** The first word of a step that plays a scenario. Its name and a seed follow. */
const SCENE = '(scene)'

function randomCommand(g, choices) {
  for (;;) {
    const generator = g.weighted(...choices)
    const [name, ...subcommand] = generator.name.toUpperCase().split('|')
    const intended = flatten([subcommand, generator.args(g)])
    const rest = g.chance(MISTAKE_RATE) ? g.spoiled(intended) : intended
    const args = flatten([name, rest]).map((arg) => (/^[A-Z-]{2,16}$/.test(arg) ? g.inAnyCase(arg) : arg))
    // A mistake can turn one subcommand into another, which may not suit the place.
    const actual = generatorOf(args)
    if ((actual === generator || !actual.name.includes('|')) && actual.allowed(args)) return args
  }
}

function acceptedCommand(g, accept) {
  return randomCommand(
    g,
    [...generators.values()].filter(accept).map((generator) => [generator.weight, generator]),
  )
}

async function playScene(link, [, name, seed]) {
  const tools = { families: Object.keys(families), servers: link.servers, command: acceptedCommand }
  const scene = new Scene(name, seed, tools)
  await scene.play(scenarios.get(name).play)
  link.compared += scene.lines.length
}

/** How to play a step. */
export const rulesOf = (args) => (args[0] === SCENE ? { alone: true, check: playScene } : generatorOf(args))

/** A round dwells on one group, so that its values grow, unless `onlyGroups` names the groups to use. */
export function writeScript(seed, onlyGroups) {
  const g = new Arguments(seed, Object.keys(families))
  const favourite = g.oneOf(...groups).name
  const isChosen = ({ group }) => onlyGroups?.includes(group) ?? true
  const scenes = [...scenarios].filter(([, scenario]) => isChosen(scenario)).map(([name]) => name)
  const choices = [...generators.values()]
    .filter((generator) => isChosen(generator) && !generator.onlyInScenes)
    .map((generator) => [generator.weight * (generator.group === favourite ? 12 : 1), generator])

  const opening = groups.flatMap((group) => group.opening?.(g) ?? [])
  const firstValues = Object.values(families).flatMap((create) => g.times(g.int(0, 3), () => create(g)))
  const commands = [...opening, ...firstValues].map(flatten)
  const scene = () => flatten([SCENE, g.oneOf(...scenes), g.int(0, 1e9)])
  const step = () => (scenes.length > 0 && g.chance(SCENE_RATE) ? scene() : randomCommand(g, choices))
  commands.push(...g.times(STEPS_PER_ROUND, step))

  let client = 0
  return commands.map((args) => {
    if (g.chance(CLIENT_SWITCH_RATE)) client = g.int(0, CLIENT_PROTOCOLS.length - 1)
    return { client, args }
  })
}
