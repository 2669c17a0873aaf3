import { connect, MiniumObject, type Sharded, shard } from 'minium/cloudflare'

interface Env {
  STORE: DurableObjectNamespace<Store>
  UNTYPED: DurableObjectNamespace
  SECRET: string
}

export class Store extends MiniumObject<Env> {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      password: env.SECRET,
      config: { maxmemory: '32mb' },
      authenticate: async (token) => {
        const user = await this.db.get(token)
        return user === null ? undefined : { user, read: [`${user}:*`], expiresAt: new Date() }
      },
      validate: ({ commands }) => commands.length < 10,
    })
  }

  top(): Promise<string[]> {
    return this.db.zrange('board', 0, 9, 'REV')
  }

  override webSocketClose(socket: WebSocket, code: number, reason: string, wasClean: boolean) {
    return super.webSocketClose(socket, code, reason, wasClean)
  }
}

export default {
  async fetch(request, env) {
    const top: string[] = await env.STORE.getByName('main').top()
    await env.STORE.getByName('main').reauthenticate('ada')
    const db: Sharded = await shard(top, { open: (name) => connect(env.STORE.getByName(name)) })
    await db.addShard('more', await connect(() => env.UNTYPED.getByName('more')))
    // @ts-expect-error: it takes a stub, not the binding.
    await connect(env.STORE)
    return env.STORE.getByName('main').fetch(request)
  },
} satisfies ExportedHandler<Env>
