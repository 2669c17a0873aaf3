// The demonstration's server: a store in memory, which the devices reach without leaving the page.
import { type Minium, open } from 'minium'
import { Shared } from '../ui/shared.ts'

const MAX_APPLIED = 6
/** A line of MONITOR: the client's address, and the command's name and arguments. */
const MONITORED = /^\S+ \[\d+ (\S+)\] "(\w+)" (.*)$/

interface Applied {
  /** Its place in the order in which the server has run the devices' writes. */
  number: number
  user: string
  command: string
}

export class Server {
  readonly db: Minium
  readonly state = new Shared({ isOn: true, applied: [] as Applied[] })

  private constructor(db: Minium) {
    this.db = db
  }

  static async start(): Promise<Server> {
    const server = new Server(await open({ preload: ['hub', 'acl', 'diagnostics'] }))
    await server.db.monitor((line) => server.#note(line))
    return server
  }

  async addUser(username: string): Promise<{ username: string; password: string }> {
    await this.db.call('ACL', 'SETUSER', username, 'on', 'nopass', 'allkeys', 'allcommands')
    return { username, password: '' }
  }

  async #note(line: string): Promise<void> {
    const [, address, name, words] = MONITORED.exec(line) ?? []
    if (!address || /^(auth|hello|client)$/i.test(name)) return
    // It fails only if the demonstration has been closed.
    const clients = (await this.db.call('CLIENT', 'LIST').catch(() => '')) as string
    const client = clients.split('\n').find((it) => it.includes(` addr=${address} `))
    const user = client?.match(/ user=(\S+)/)?.[1]
    if (!user || user === 'default') return
    const { applied } = this.state.get()
    const command = `${name.toUpperCase()} ${words.replaceAll('"', '')}`
    const number = (applied.at(-1)?.number ?? 0) + 1
    this.state.update({ applied: [...applied, { number, user, command }].slice(-MAX_APPLIED) })
  }
}
