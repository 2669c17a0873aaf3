import { MiniumObject } from 'minium/cloudflare'
import { authenticate, validate } from './rules.js'
import { seed } from './seed.js'

export class Tracker extends MiniumObject {
  constructor(ctx, env) {
    super(ctx, env, { authenticate, validate })
    ctx.blockConcurrencyWhile(() => this.ready.then(() => seed(this.db, 'json')))
  }
}

export default {
  fetch: (request, env) => env.TRACKER.getByName('tracker').fetch(request),
}
