// An object whose users are in its own store, under `login:TOKEN`.
import { MiniumObject } from 'minium/cloudflare'

export class Store extends MiniumObject {
  #birth = crypto.randomUUID()

  constructor(ctx, env) {
    platform.beginEvent()
    super(ctx, env, {
      authenticate: async (token) => JSON.parse(await this.db.hget('logins', token.split('.')[0])),
      validate({ commands }) {
        if (commands.some(([name]) => name === 'DEL')) throw new Error('Nothing is deleted here')
      },
      reauthenticateEvery: 5000,
    })
  }

  birth() {
    return this.#birth
  }

  call(...words) {
    return this.db.call(...words)
  }

  /** All that would outlast hibernation, one character to a byte. */
  stored() {
    const { sql } = this.ctx.storage
    const tables = sql
      .exec("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'minium%'")
      .toArray()
    const values = [
      ...tables.flatMap(({ name }) => sql.exec(`SELECT * FROM ${name}`).toArray()),
      ...this.ctx.getWebSockets().map((socket) => socket.deserializeAttachment() ?? {}),
    ].flatMap(Object.values)
    const isBytes = (value) => value instanceof ArrayBuffer || ArrayBuffer.isView(value)
    return values
      .map((it) => (isBytes(it) ? String.fromCharCode(...new Uint8Array(it)) : JSON.stringify(it)))
      .join()
  }
}

export default {
  async fetch(request, env) {
    const [, kind, name, path = ''] = /^\/(\w+)\/(\w+)(.*)/.exec(new URL(request.url).pathname)
    const stub = env.STORE.getByName(name)
    if (kind === 'object') return stub.fetch(new Request(`http://object${path}`, request))
    const [method, ...args] = await request.json()
    return Response.json((await stub[method](...args)) ?? null)
  },
}
