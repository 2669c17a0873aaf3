// Runs the engine's mover, which makes every decision about a change of the map: see src/shard/mover.

import type { MoverStep } from '../engine/instance.js'
import { ReplyError, ShardMapError } from '../errors.js'
import { spareEngine } from '../open.js'
import { afterEventLoop } from '../sleep.js'
import type { ShardMap } from './map.js'
import type { Members } from './members.js'

export type Job =
  | { found: { map: ShardMap } }
  | { addShard: { home: string; name: string; timeout: number } }
  | { moveSlots: { home: string; first: number; last: number; to: string; timeout: number } }
  | { finishMove: { map: ShardMap } }

export interface MoverClient {
  members: Members
  /** Hears of a stored map, and throws to refuse it. */
  adopt(map: ShardMap): unknown
  /** Makes the store that was given to `addShard` a member. */
  useNewStore?(): unknown
}

/** Each job has an instance of its own, since the shards may all be remote. Its memory goes when the job ends. */
export async function runMover(job: Job, client: MoverClient): Promise<void> {
  const { bindings } = await spareEngine('shard')
  let step = bindings.start_mover(JSON.stringify(job), Date.now())
  for (;;) {
    if (step[0] === 'done') return
    if (step[0] === 'failed') throw step[1]
    if (step[0] === 'mismatch') throw new ShardMapError(step[1])
    if (step[0] === 'unsupported') throw new TypeError(step[1])
    step = await carryOut(step, client).then(
      (result) => bindings.resume_mover(result, false, undefined, Date.now()),
      (error: unknown) =>
        bindings.resume_mover(
          error,
          true,
          error instanceof ReplyError ? error.message : undefined,
          Date.now(),
        ),
    )
  }
}

async function carryOut(
  [kind, detail]: Extract<MoverStep, { 0: 'send' | 'adopt' | 'useNewStore' | 'sleep' }>,
  client: MoverClient,
): Promise<unknown> {
  switch (kind) {
    case 'send':
      return Promise.all(detail.map(([shard, words]) => client.members.ask(shard, words.flat(), true)))
    case 'adopt':
      return client.adopt(JSON.parse(detail))
    case 'useNewStore':
      return client.useNewStore?.()
    case 'sleep':
      return new Promise<void>((resolve) =>
        detail === 0 ? afterEventLoop(resolve) : setTimeout(resolve, detail),
      )
  }
}
