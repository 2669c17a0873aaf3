// Checks of what a caller gives. Each throws a TypeError.

/** The built-in class of a value. Unlike `instanceof`, it holds for values from another realm. */
export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1)
}

export function checkCount(name: string, value: unknown, most = Number.MAX_SAFE_INTEGER): void {
  if (!(Number.isInteger(value) && Number(value) >= 1 && Number(value) <= most))
    throw new TypeError(`"${name}" must be a whole number from 1 to ${most}`)
}

export function checkType(name: string, value: unknown, type: 'string' | 'function'): void {
  if (typeof value !== type) throw new TypeError(`"${name}" must be a ${type}`)
}

export function rejectUnknownOptions(caller: string, options: object): void {
  for (const name of Object.keys(options)) throw new TypeError(`${caller} has no option "${name}"`)
}

/** An option that is undefined counts as not given. */
export function checkOption(option: string, value: unknown, isValid: boolean, expected: string): void {
  if (value !== undefined && !isValid) throw new TypeError(`The option "${option}" must be ${expected}`)
}

export function checkClock(now: unknown): void {
  const isClock = typeof now === 'function' && Number.isFinite(now())
  checkOption('now', now, isClock, 'a function that returns Unix milliseconds')
}
