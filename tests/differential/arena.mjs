// The two servers, and playing a script on them.
import { scratchDir, startRedis } from '../../scripts/lib/servers.mjs'
import { RespClient } from '../support/resp.mjs'
import { resetCommands } from './catalog.mjs'
import { listReads, rememberDataset } from './dataset.mjs'
import { Difference, Link } from './link.mjs'
import { PROMPT_SYNC, Replicas } from './replicas.mjs'
import { CLIENT_PROTOCOLS, rulesOf } from './script.mjs'

/** Waits for all of the checks, so that the difference thrown is the earliest. */
async function settle(checks) {
  const failure = (await Promise.allSettled(checks.splice(0))).find(({ status }) => status === 'rejected')
  if (failure) throw failure.reason
}

/** Pipelines a client's consecutive steps. Clients take turns, so both servers see one order. */
async function playSteps(links, steps) {
  const running = []
  let previous
  for (const step of steps) {
    const { check, alone } = rulesOf(step.args)
    if (alone || previous?.alone || previous?.client !== step.client) await settle(running)
    previous = { alone, client: step.client }
    running.push(
      check(links[step.client], step.args).catch((error) => {
        throw Object.assign(error, { step })
      }),
    )
  }
  await settle(running)
}

export class Arena {
  /** How many commands the last script sent to both servers. */
  compared = 0
  #startMinium
  #reopen
  #dir
  #servers = {}
  #replicas

  /** With `reopen` ('log' or 'snapshot'), each script ends by killing Minium and reading its data back. */
  static async open(startMinium, reopen, replicate) {
    const arena = new Arena()
    arena.#startMinium = startMinium
    arena.#reopen = reopen
    arena.#servers.redis = await startRedis({ config: PROMPT_SYNC })
    await arena.#replaceMinium()
    if (replicate) arena.#replicas = await Replicas.start(arena.#servers, startMinium)
    return arena
  }

  async close() {
    await this.#replicas?.close()
    await Promise.all(Object.values(this.#servers).map((server) => server.kill()))
  }

  /** Plays the steps on empty servers, then compares all their data. Resolves to the first difference. */
  async play(steps) {
    const links = await Link.openAll(this.#servers, CLIENT_PROTOCOLS)
    try {
      // How much they undo may differ, since a Minium that was replaced has lost its users.
      await Promise.all(resetCommands.map((args) => links[0].same(args, ({ type }) => type)))
      await playSteps(links, steps)
      await Promise.all(links.map((link) => link.samePushes()))
      this.compared = links.reduce((sum, link) => sum + link.compared, 0)
      const reads = await this.#withClient('redis', listReads)
      await playSteps(
        links,
        reads.map(({ args }) => ({ client: 0, args })),
      )
      if (this.#reopen) await this.#checkReopening()
      await this.#replicas?.check()
      return undefined
    } catch (error) {
      if (!(error instanceof Difference)) throw error
      if (error.want === 'a reply' || error.reopenedFrom) error.output = await this.#replaceMinium()
      return error
    } finally {
      for (const link of links) link.close()
    }
  }

  async #withClient(server, use) {
    const client = await RespClient.connect(this.#servers[server].port)
    return use(client).finally(() => client.close())
  }

  /** Starts Minium, on its folder if it has one. A relaxed write already survives SIGKILL. */
  async #start() {
    const server = await this.#startMinium({ dir: this.#dir, config: { appendfsync: 'everysec' } })
    this.#servers.minium = { ...server, isStored: Boolean(this.#dir) }
  }

  /** Starts afresh after a failure, and resolves to what the old server printed. */
  async #replaceMinium() {
    const old = this.#servers.minium
    await old?.kill()
    this.#dir = this.#reopen && scratchDir()
    await this.#start()
    return old?.output()
  }

  async #checkReopening() {
    const viewName = this.#reopen === 'snapshot' ? 'fromSnapshot' : 'fromLog'
    const expectSameData = await this.#withClient('minium', (client) => rememberDataset(client, viewName))
    try {
      if (this.#reopen === 'snapshot') {
        const { raw } = await this.#withClient('minium', (client) => client.call('SAVE'))
        if (raw !== '+OK\r\n') throw new Difference(['SAVE'], '+OK\r\n', raw)
      }
      await this.#servers.minium.kill()
      await this.#start()
      await this.#withClient('minium', expectSameData)
    } catch (error) {
      const difference =
        error instanceof Difference ? error : new Difference(['(reopen)'], 'a server', error.message)
      throw Object.assign(difference, { reopenedFrom: this.#reopen })
    }
  }
}
