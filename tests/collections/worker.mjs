// A collection inside a Durable Object, and from the Worker in front of it. The path names the routine.
import { connect, MiniumObject } from 'minium/cloudflare'
import { defineCollection } from 'minium/collections'

const notes = defineCollection('note', { indexes: { size: 'number', text: 'text' } })
const search = (db) => notes(db).find({ text: 'word', orderBy: '-size', limit: 2 })

export class Store extends MiniumObject {
  constructor(ctx, env) {
    platform.beginEvent()
    super(ctx, env)
  }

  /** There are enough for several slices. */
  async fill() {
    await notes(this.db).put(Array.from({ length: 1000 }, (_, id) => ({ id, size: id, text: 'some words' })))
    return search(this.db)
  }

  reset() {
    this.ctx.abort()
  }
}

const routines = {
  fill: (stub) => stub.fill(),
  reset: (stub) => stub.reset().catch(({ durableObjectReset }) => durableObjectReset),
  async change(stub) {
    const db = await connect(stub)
    await notes(db).update(5, { size: 5000 })
    return search(db)
  },
}

export default {
  async fetch(request, env) {
    platform.beginEvent()
    const routine = routines[new URL(request.url).pathname.slice(1)]
    return Response.json(await routine(env.STORE.get(env.STORE.idFromName('notes'))))
  },
}
