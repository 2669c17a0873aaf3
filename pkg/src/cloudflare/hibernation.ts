import type { DurableObjectStorage } from '@cloudflare/workers-types/index'
import { Alarm, type Timer } from '../engine/alarm.js'

/** Work that is due within this time gets a timer, which keeps the object from hibernating. */
const SOON_MS = 2000
/** How long after the last event the object gets ready to hibernate. */
const SAVE_DELAY_MS = 200
const RETRY_MS = 1000
/** An object that has had no event for 70 s may be evicted, whatever timers it has. An alarm is an event. */
const WATCHDOG_MS = 30_000
/** An alarm that is late by no more than this is left as it is. */
const SLACK_MS = 5

/**
 * A Durable Object's clock. It gets no warning of hibernation, but a pending timer prevents that. So a timer
 * follows every event, and on it the object saves what it would lose, and hands its next deadline to the alarm.
 *
 * A timer does not prevent eviction. So an object that stays busy also sets the alarm as a watchdog, which keeps it in
 * memory, or else wakes it again.
 */
export class Hibernation implements Timer {
  readonly #storage: DurableObjectStorage
  readonly #prepare: () => Promise<boolean>
  readonly #ring: () => void
  readonly #timer = new Alarm(() => this.ring())
  #saveTimer: ReturnType<typeof setTimeout> | undefined
  #isDueSoon = false
  #due: number | null = null
  #alarm: number | null
  /** Since when no event has come, and each look has found work due soon, or something that cannot be saved. */
  #busySince: number | undefined
  #watchdog: number | null = null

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
    else if (wasDueSoon || !this.#isAlarmRight()) this.scheduleSave()
  }

  ring(): void {
    this.scheduleSave()
    this.#ring()
  }

  alarmRang(): void {
    this.#alarm = this.#watchdog = null
    this.ring()
  }

  /** A request or a message has come, so no eviction is near. */
  eventCame(): void {
    this.#busySince = undefined
  }

  /** Something has happened that hibernation might lose. */
  scheduleSave(delay = SAVE_DELAY_MS): void {
    this.#saveTimer ??= setTimeout(this.#save, delay)
  }

  /** When the alarm must ring at the latest. */
  #deadline(): number | null {
    const due = this.#isDueSoon ? null : this.#due
    return due === null || this.#watchdog === null ? (due ?? this.#watchdog) : Math.min(due, this.#watchdog)
  }

  /** Setting it is billed as a write, so one that rings too early is left as it is. */
  #isAlarmRight(): boolean {
    const deadline = this.#deadline()
    if (deadline === null || this.#alarm === null) return deadline === this.#alarm
    return Date.now() < this.#alarm && this.#alarm <= deadline + SLACK_MS
  }

  readonly #save = async (): Promise<void> => {
    this.#saveTimer = undefined
    const now = Date.now()
    const hasStayedBusy = now - (this.#busySince ?? now) >= SOON_MS
    const needsWatchdog = hasStayedBusy && (this.#watchdog ?? now) <= now
    if (needsWatchdog) this.#watchdog = now + WATCHDOG_MS
    this.#busySince ??= now
    // The timer for that work schedules the next save.
    if (this.#isDueSoon && !needsWatchdog) return
    if (!(await this.#prepare())) this.scheduleSave(RETRY_MS)
    else if (!this.#isDueSoon) {
      this.#busySince = undefined
      this.#watchdog = null
    }
    if (this.#isAlarmRight()) return
    this.#alarm = this.#deadline()
    await (this.#alarm === null ? this.#storage.deleteAlarm() : this.#storage.setAlarm(this.#alarm))
  }

  clear(): void {
    this.#timer.clear()
    clearTimeout(this.#saveTimer)
  }
}
