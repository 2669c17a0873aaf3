import { ReplyError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { mapKey } from '../text.js'
import { type Node, pause, type Topology } from './topology.js'

/** Something to be sent to the one node that has its slots. */
export interface Task {
  readonly slots: readonly number[]
  /** Those by which a node decides whether to take it. */
  readonly keys: readonly Word[]
  /** Later tasks do not wait for its reply. */
  readonly blocks?: boolean
  /** `isAsked` says that ASKING must go first. */
  run(node: Node, isAsked: boolean): Promise<unknown>
  /** For one that can be cut up. Each group lists indexes of `slots`. */
  readonly divide?:
    | ((groups: number[][]) => { parts: Task[]; merge(replies: unknown[]): unknown })
    | undefined
}

interface Job {
  task: Task
  order: number
  tries: number
  deadline?: number
  refusal?: Error
  /** Where ASK has sent it, for its next try alone. */
  asked?: Node | undefined
  /** Its different keys, once they have been needed. */
  keys?: ReadonlySet<string>
  resolve(reply: unknown): void
  reject(error: unknown): void
}

function keysOf(job: Job): ReadonlySet<string> {
  job.keys ??= new Set(job.task.keys.map(mapKey))
  return job.keys
}

export const crossSlot = (): Error => new ReplyError("CROSSSLOT Keys in request don't hash to the same slot")

/** A refusal that takes longer than this has ended a wait for keys. */
const SURELY_BLOCKED_MS = 1000

/**
 * Sends tasks to their nodes and follows redirections. Tasks that share a slot are sent in the order given, so while
 * one is held back for a slot, so are the later ones. Other slots go on.
 *
 * Tasks do not wait for each other's replies, because a node that refuses one for a key also refuses the next for that
 * key. But it may refuse a task with several keys for just one of them, and take a later task on another. So a task is
 * queued until an earlier one has its reply, if the two share a key and the earlier has a key that the later lacks.
 */
export class Dispatcher {
  readonly #topology: Topology
  #order = 0
  #held: Job[] = []
  readonly #stalled = new Set<number>()
  readonly #underWay = new Map<number, { node: Node; count: number }>()
  /** By key: the latest task under way that has it among several. It has all the keys of the earlier ones. */
  readonly #multiKey = new Map<string, Job>()
  /** By slot: the tasks that wait for such a one's reply, and those behind them. A stalled slot has none. */
  readonly #queues = new Map<number, Set<Job>>()
  #isRecovering = false
  /** A refusal, or a slot with no owner, has shown that the view is out of date. */
  #isStale = false
  #onIdle: (() => void)[] = []

  constructor(topology: Topology) {
    this.#topology = topology
  }

  submit(task: Task, order = this.#order++): Promise<unknown> {
    return new Promise((resolve, reject) => this.#place({ task, order, tries: 0, resolve, reject }))
  }

  /** Whether a task has yet to be sent. */
  get isBehind(): boolean {
    return this.#held.length + this.#queues.size > 0
  }

  /** Resolves once nothing is held back or under way, but for blocked tasks. */
  idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle.push(resolve)
      this.#tellIfIdle()
    })
  }

  #tellIfIdle(): void {
    if (this.#onIdle.length > 0 && this.#held.length + this.#underWay.size === 0)
      for (const resolve of this.#onIdle.splice(0)) resolve()
  }

  /** The indexes of a task's slots, in groups that can each go as one command. */
  #groupsOf({ slots }: Task): number[][] {
    const topology = this.#topology
    const groups = new Map<unknown, number[]>()
    slots.forEach((slot, index) => {
      const group = topology.joinsSlots ? topology.ownerOf(slot) : slot
      if (!groups.get(group)?.push(index)) groups.set(group, [index])
    })
    return [...groups.values()]
  }

  #place(job: Job): void {
    const { slots, divide } = job.task
    const groups = this.#groupsOf(job.task)
    if (groups.length > 1 && divide) {
      const { parts, merge } = divide(groups)
      Promise.all(parts.map((part) => this.submit(part, job.order)))
        .then(merge)
        .then(job.resolve, job.reject)
    } else if (groups.length > 1) job.reject(crossSlot())
    else if (slots.some((slot) => this.#stalled.has(slot))) this.#hold(job)
    else if (slots.some((slot) => this.#queues.has(slot)) || this.#couldOvertake(job)) {
      for (const slot of slots) this.#queues.set(slot, (this.#queues.get(slot) ?? new Set()).add(job))
    } else this.#start(job)
  }

  #couldOvertake(job: Job): boolean {
    if (this.#multiKey.size === 0) return false
    const keys = keysOf(job)
    const earlier = new Set([...keys].flatMap((key) => this.#multiKey.get(key) ?? []))
    // After ASK, the key for which the earlier one is refused may arrive before the later one is run.
    return [...earlier].some((other) => other.asked || [...keysOf(other)].some((key) => !keys.has(key)))
  }

  #start(job: Job): void {
    const { slots } = job.task
    const node = job.asked ?? this.#topology.ownerOf(slots[0] as number)
    if (!node) this.#isStale = true
    if (!node || slots.some((slot) => (this.#underWay.get(slot)?.node ?? node) !== node)) this.#hold(job)
    else this.#run(job, node)
  }

  /** Starts the queued tasks that no longer have to wait, now that one with these slots has its reply. */
  #startQueued(slots: readonly number[]): void {
    const firstFor = (slot: number): Job | undefined => this.#queues.get(slot)?.values().next().value
    const pending = [...slots]
    for (let slot = pending.pop(); slot !== undefined; slot = pending.pop()) {
      const job = firstFor(slot)
      if (!job?.task.slots.every((own) => firstFor(own) === job) || this.#couldOvertake(job)) continue
      this.#dequeue(job)
      // Its slots may have parted while it waited.
      if (this.#groupsOf(job.task).length > 1) this.#hold(job)
      else this.#start(job)
      for (const own of new Set(job.task.slots)) pending.push(own)
    }
  }

  #dequeue(job: Job): void {
    for (const slot of job.task.slots) {
      const queue = this.#queues.get(slot)
      if (queue?.delete(job) && queue.size === 0) this.#queues.delete(slot)
    }
  }

  #count(task: Task, node: Node, change: number): void {
    if (task.blocks) return
    for (const slot of task.slots) {
      const entry = this.#underWay.get(slot) ?? { node, count: 0 }
      entry.count += change
      if (entry.count > 0) this.#underWay.set(slot, entry)
      else this.#underWay.delete(slot)
    }
  }

  async #run(job: Job, node: Node): Promise<void> {
    const started = job.task.blocks ? Date.now() : 0
    const hasSeveral = !job.task.blocks && job.task.keys.length > 1 && keysOf(job).size > 1
    const keys = hasSeveral ? keysOf(job) : []
    for (const key of keys) this.#multiKey.set(key, job)
    this.#count(job.task, node, 1)
    try {
      job.resolve(await job.task.run(node, job.asked !== undefined))
    } catch (error) {
      // The time for which it was blocked does not count against it.
      if (job.task.blocks && job.deadline && Date.now() - started > SURELY_BLOCKED_MS)
        job.deadline += Date.now() - started
      this.#refuse(job, error as Error)
    }
    this.#count(job.task, node, -1)
    for (const key of keys) if (this.#multiKey.get(key) === job) this.#multiKey.delete(key)
    if (hasSeveral && this.#queues.size > 0) this.#startQueued(job.task.slots)
    this.#tellIfIdle()
  }

  /** Even ASK is followed only in turn, since refusals need not be known in the order of their tasks. */
  #refuse(job: Job, error: Error): void {
    const redirect = this.#topology.redirectFor(error)
    if (!redirect) {
      job.reject(error)
      return
    }
    job.refusal = error
    job.asked = redirect === 'retry' ? undefined : redirect
    if (!job.asked) this.#isStale = true
    this.#hold(job)
  }

  /** The tasks that are queued for its slots are held with it. */
  #hold(first: Job): void {
    const jobs = [first]
    for (const job of jobs) {
      job.deadline ??= Date.now() + this.#topology.timeout
      this.#held.push(job)
      for (const slot of job.task.slots) {
        this.#stalled.add(slot)
        for (const queued of this.#queues.get(slot) ?? []) {
          this.#dequeue(queued)
          jobs.push(queued)
        }
      }
    }
    if (!this.#isRecovering) this.#recover()
  }

  async #recover(): Promise<void> {
    this.#isRecovering = true
    while (this.#held.length > 0) {
      await pause(this.#held.reduce((fewest, { tries }) => Math.min(fewest, tries), Infinity))
      let failure: unknown
      if (this.#isStale) {
        this.#isStale = false
        await this.#topology.recover().catch((error: unknown) => {
          failure = error
        })
      }
      // A task that is still under way may yet be refused, and must then keep its place.
      for (const slot of this.#stalled) if (!this.#underWay.has(slot)) this.#stalled.delete(slot)
      for (const job of this.#held.splice(0).sort((a, b) => a.order - b.order)) {
        if (failure) job.reject(failure)
        else if (job.tries++ > 0 && Date.now() > Number(job.deadline))
          job.reject(job.refusal ?? new ReplyError("TRYAGAIN The key's slot is not being served"))
        else this.#place(job)
      }
    }
    this.#stalled.clear()
    this.#isRecovering = false
    this.#tellIfIdle()
  }
}
