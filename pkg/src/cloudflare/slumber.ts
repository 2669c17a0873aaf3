import type { DurableObjectStorage } from '@cloudflare/workers-types/index'
import { Alarm, type Ringing } from '../engine/alarm.js'

/** Work that is due within this time gets a timer, which keeps the object awake. */
const SOON_MS = 2000
/** How long after the last event the object gets ready to hibernate. */
const DOZE_MS = 200
const RETRY_MS = 1000
/** An alarm that is off by no more than this is left as it is. */
const SLACK_MS = 5

/**
 * A Durable Object's clock. It gets no warning of hibernation, but a pending timer prevents that. So a timer
 * follows every event, and on it the object saves what it would lose, and hands its next deadline to the alarm.
 */
export class Slumber implements Ringing {
  readonly #storage: DurableObjectStorage
  readonly #prepare: () => Promise<boolean>
  readonly #ring: () => void
  readonly #timer = new Alarm(() => this.ring())
  #dozing: ReturnType<typeof setTimeout> | undefined
  #isDueSoon = false
  #due: number | null = null
  #alarm: number | null

  /** `alarm` is the one that is set. `prepare` tells whether the object may hibernate now. */
  constructor(
    storage: DurableObjectStorage,
    alarm: number | null,
    ring: () => void,
    prepare: () => Promise<boolean>,
  ) {
    this.#storage = storage
    this.#alarm = alarm
    this.#ring = ring
    this.#prepare = prepare
  }

  set(delay: number): void {
    const wasDueSoon = this.#isDueSoon
    this.#isDueSoon = delay >= 0 && delay <= SOON_MS
    this.#due = delay < 0 ? null : Date.now() + delay
    if (this.#isDueSoon) this.#timer.set(delay, true)
    else if (wasDueSoon || !this.#isAlarmRight()) this.stir()
  }

  ring(): void {
    this.stir()
    this.#ring()
  }

  alarmRang(): void {
    this.#alarm = null
    this.ring()
  }

  /** Something has happened that hibernation might lose. */
  stir(delay = DOZE_MS): void {
    this.#dozing ??= setTimeout(this.#doze, delay)
  }

  #isAlarmRight(): boolean {
    return this.#due === null || this.#alarm === null
      ? this.#due === this.#alarm
      : Math.abs(this.#due - this.#alarm) <= SLACK_MS
  }

  readonly #doze = async (): Promise<void> => {
    this.#dozing = undefined
    // The timer for that work stirs it again.
    if (this.#isDueSoon) return
    if (!(await this.#prepare())) this.stir(RETRY_MS)
    if (this.#isDueSoon || this.#isAlarmRight()) return
    this.#alarm = this.#due
    await (this.#due === null ? this.#storage.deleteAlarm() : this.#storage.setAlarm(this.#due))
  }

  clear(): void {
    this.#timer.clear()
    clearTimeout(this.#dozing)
  }
}
