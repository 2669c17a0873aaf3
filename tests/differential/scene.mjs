// A short play with connections of its own, for what takes several steps or sends messages unasked.
import { Arguments } from './arguments.mjs'
import { Difference, Link } from './link.mjs'

export const flatten = (args) => [args].flat(Number.POSITIVE_INFINITY).map(String)

const inOrder = (frames) => frames.map(({ raw }) => raw).join('')

/** One of a scene's connections. All that it receives is compared, turn by turn. */
class Actor {
  #link
  #ids
  #scene

  constructor(scene, link, ids, name) {
    this.#scene = scene
    this.#link = link
    this.#ids = ids
    this.name = name
    /** An argument that stands for this connection's id, which each server chooses. */
    this.id = `<id of ${name}>`
  }

  idOn(server) {
    return this.#ids[server]
  }

  /** Sends the commands, and compares all that has come by the end of them as `view` sees it. */
  say(commands = [], view = inOrder) {
    return this.#turn(commands.map(flatten), view)
  }

  /** As `begin`, for commands that leave a transaction open, in which the turn's PING would be queued. */
  queue(commands) {
    return this.#turn(commands.map(flatten), inOrder, 0)
  }

  /** Sends a command that may block. Both servers have begun it when this resolves. */
  begin(command) {
    return this.#turn([flatten(command)], inOrder, 0)
  }

  async #turn(commands, view, pingAt) {
    const scene = this.#scene
    scene.lines.push(...commands.map((args) => ({ actor: this.name, args })))
    const [want, got] = await Promise.all(
      ['redis', 'minium'].map((server) => {
        const withId = (arg) => scene.actors.find(({ id }) => id === arg)?.idOn(server) ?? arg
        const own = commands.map((args) => args.map(withId))
        return this.#transcribe(this.#link[server], own, pingAt).catch((error) => {
          throw new Difference([`(${scene.name})`], 'a reply', `${server}: ${error.message}`)
        })
      }),
    )
    if (view(want) === view(got)) return
    const at = want.findIndex((frame, i) => !got[i] || view([frame]) !== view([got[i]]))
    const rest = (frames) => inOrder(frames.slice(at < 0 ? want.length : at))
    throw new Difference([`(${scene.name})`, this.name, `frame ${at}`], rest(want), rest(got))
  }

  async #transcribe(client, commands, pingAt) {
    const frames = await client.transcribe(commands, pingAt)
    // Redis sends some messages only after the replies to all that it has read.
    return pingAt === 0 ? frames : [...frames, ...(await client.transcribe([]))]
  }

  close() {
    this.#link.close()
  }
}

export class Scene {
  actors = []
  /** What has been sent, for the report. */
  lines = []
  #servers

  /** `command(g, accept)` makes a random command from the generators that `accept` takes. */
  constructor(name, seed, { families, servers, command }) {
    this.name = name
    this.g = new Arguments(seed, families)
    this.command = (accept) => command(this.g, accept)
    this.#servers = servers
  }

  /** Commands on data whose replies and effects are the same on both servers, even in a transaction. */
  dataCommands(count, groups) {
    const accept = ({ isExact, group, worksOnData }) =>
      isExact && worksOnData && (groups?.includes(group) ?? true)
    return this.g.times(count, () => this.command(accept))
  }

  async actor(protocol = this.g.oneOf(2, 3)) {
    const [link] = await Link.openAll(this.#servers, [protocol])
    const [redis, minium] = await link.both(['CLIENT', 'ID'])
    const name = `${'ABCDEFGH'[this.actors.length]} (RESP${protocol})`
    this.actors.push(new Actor(this, link, { redis: redis.text, minium: minium.text }, name))
    return this.actors.at(-1)
  }

  /** Plays a scenario. Each actor ends with RESET, so that it is gone from both servers before the next step. */
  async play(scenario) {
    try {
      await scenario(this)
      for (const actor of this.actors) await actor.say([['RESET']])
    } catch (error) {
      throw Object.assign(error, { lines: this.lines })
    } finally {
      for (const actor of this.actors) actor.close()
    }
  }
}
