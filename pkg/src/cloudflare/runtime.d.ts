// workerd's own module. Its full types are globals that clash with the DOM's, so only these are taken from them.

declare module 'cloudflare:workers' {
  export abstract class RpcTarget {}
  export abstract class DurableObject<Env = unknown> {
    protected ctx: import('@cloudflare/workers-types/index').DurableObjectState
    protected env: Env
    constructor(ctx: import('@cloudflare/workers-types/index').DurableObjectState, env: Env)
  }
}
