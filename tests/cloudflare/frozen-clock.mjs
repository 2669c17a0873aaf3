// A deployed Worker's clocks stand still between I/O, and local workerd's do not. This module runs first in each
// Worker of the tests, and makes them. An event sets the clocks, and a timer moves them only to the time it was set for.
import { MiniumObject } from 'minium/cloudflare'

const realNow = Date.now
let now = 0
Date.now = () => now
Object.defineProperty(performance, 'now', { value: () => now })

const advanceTo = (time) => {
  now = Math.max(now, time)
}

/** Timers that were set in an earlier epoch do nothing. */
let epoch = 0
const pending = new Set()
globalThis.platform = {
  beginEvent: () => advanceTo(realNow()),
  /** As an eviction does. */
  dropTimers: () => void epoch++,
  /** A timer counts until the work that it starts has ended. */
  pendingTimers: () => pending.size,
}

for (const name of ['setTimeout', 'setInterval']) {
  const start = globalThis[name]
  globalThis[name] = (callback, delay = 0) => {
    const setIn = epoch
    let due = now
    const timer = start(async () => {
      due += delay
      advanceTo(due)
      if (setIn === epoch) await callback()
      if (name === 'setTimeout') pending.delete(timer)
    }, delay)
    pending.add(timer)
    return timer
  }
}

for (const name of ['clearTimeout', 'clearInterval']) {
  const clear = globalThis[name]
  globalThis[name] = (timer) => {
    pending.delete(timer)
    clear(timer)
  }
}

const wrapped = new Set()

/** A call of any method is an event, and so is a call on a connection that one has returned. */
function wrapMethods(prototype) {
  if (wrapped.has(prototype)) return
  wrapped.add(prototype)
  for (const [name, { value: method }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (name === 'constructor' || !method) continue
    prototype[name] = function (...args) {
      platform.beginEvent()
      const result = method.apply(this, args)
      result?.then?.(
        (value) => value?.[Symbol.dispose] && wrapMethods(Object.getPrototypeOf(value)),
        () => {},
      )
      return result
    }
  }
}

wrapMethods(MiniumObject.prototype)
