import { RespClient } from '../support/resp.mjs'

/** Minium did what Redis did not. `want` and `got` are raw replies, or descriptions. */
export class Difference extends Error {
  constructor(args, want, got) {
    super('Minium differs from Redis')
    Object.assign(this, { args, want, got })
  }
}

/** One client's connections: one to each server. */
export class Link {
  /** How many commands have gone to both servers. */
  compared = 0
  openedAt = Date.now()

  /** Opens a link for each protocol version listed. Each knows the others as `links`. */
  static async openAll(servers, protocols) {
    const links = []
    for (const protocol of protocols) {
      const link = new Link()
      Object.assign(link, { links, servers })
      link.redis = await RespClient.connect(servers.redis.port)
      link.minium = await RespClient.connect(servers.minium.port)
      links.push(link)
      if (protocol !== 2) await link.both(['HELLO', protocol])
    }
    return links
  }

  /** Sends a command to Minium alone. A dropped connection or silence is a difference. */
  askMinium(args) {
    return this.minium.call(...args).catch((error) => {
      throw new Difference(args, 'a reply', error.message)
    })
  }

  /** Sends a command to both servers at once, and resolves to `[Redis's reply, Minium's]`. */
  both(args) {
    this.compared++
    return Promise.all([this.redis.call(...args), this.askMinium(args)])
  }

  /** As `both`, and the replies must be equal as `view` sees them: byte for byte unless it is given. */
  async same(args, view = (reply) => reply.raw) {
    const [want, got] = await this.both(args)
    if (want.raw !== got.raw && view(want) !== view(got)) throw new Difference(args, want.raw, got.raw)
    return [want, got]
  }

  /** Compares a key's whole value, which must exist, in any order where its type has none. */
  async sameValue(key) {
    const { readers } = await import('./catalog.mjs')
    const [type] = await this.same(['TYPE', key])
    const { args, view, acrossServers = view } = readers[type.text]
    await this.same(args(key).map(String), acrossServers)
  }

  /** Whether Redis keeps the key in a hash table, whose order is its own affair. */
  async isHashed(key = '') {
    const { text } = await this.redis.call('OBJECT', 'ENCODING', key)
    return text === 'hashtable' || text === 'skiplist'
  }

  /** Compares the push messages that have come since the last call. */
  async samePushes() {
    // Whatever was pushed before the reply to this has arrived by then.
    await Promise.all([this.redis.call('PING'), this.askMinium(['PING'])])
    const [want, got] = [this.redis, this.minium].map(({ pushes }) =>
      pushes
        .splice(0)
        .map(({ raw }) => raw)
        .join(''),
    )
    if (want !== got) throw new Difference(['(push messages)'], want, got)
  }

  close() {
    this.redis.close()
    this.minium.close()
  }
}
