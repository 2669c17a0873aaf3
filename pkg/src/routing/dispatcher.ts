import { ReplyError } from '../errors.js'
import { type Node, pause, type Topology } from './topology.js'

/** Something to be sent to the one node that has its slots. */
export interface Task {
  readonly slots: readonly number[]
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
  resolve(reply: unknown): void
  reject(error: unknown): void
}

export const crossSlot = (): Error => new ReplyError("CROSSSLOT Keys in request don't hash to the same slot")

/** A refusal that takes longer than this has ended a wait for keys. */
const SURELY_BLOCKED_MS = 1000

/**
 * Sends tasks to their nodes and follows redirections. Tasks that share a slot run in the order given, so while one
 * is held back for a slot, so are the later ones. Other slots go on.
 */
export class Dispatcher {
  readonly #topology: Topology
  #order = 0
  #held: Job[] = []
  readonly #stalled = new Set<number>()
  readonly #underWay = new Map<number, { node: Node; count: number }>()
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

  #place(job: Job): void {
    const { slots, divide } = job.task
    const topology = this.#topology
    const groups = new Map<unknown, number[]>()
    slots.forEach((slot, index) => {
      const group = topology.joinsSlots ? topology.ownerOf(slot) : slot
      if (!groups.get(group)?.push(index)) groups.set(group, [index])
    })
    if (groups.size > 1 && divide) {
      const { parts, merge } = divide([...groups.values()])
      Promise.all(parts.map((part) => this.submit(part, job.order)))
        .then(merge)
        .then(job.resolve, job.reject)
    } else if (groups.size > 1) job.reject(crossSlot())
    else {
      const node = job.asked ?? topology.ownerOf(slots[0] as number)
      const mustWait = (slot: number): boolean =>
        this.#stalled.has(slot) || (this.#underWay.get(slot)?.node ?? node) !== node
      if (!node) this.#isStale = true
      if (!node || slots.some(mustWait)) this.#hold(job)
      else this.#run(job, node)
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
    this.#tellIfIdle()
  }

  /** Even ASK is followed only in turn, since refusals need not be known in the order of their tasks. */
  #refuse(job: Job, error: Error): void {
    const advice = this.#topology.advise(error)
    if (!advice) {
      job.reject(error)
      return
    }
    job.refusal = error
    job.asked = advice === 'retry' ? undefined : advice
    if (!job.asked) this.#isStale = true
    this.#hold(job)
  }

  #hold(job: Job): void {
    job.deadline ??= Date.now() + this.#topology.timeout
    this.#held.push(job)
    for (const slot of job.task.slots) this.#stalled.add(slot)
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
