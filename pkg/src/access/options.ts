// Checks of what an app gives: its options, and the answers of its `authenticate`. Each throws a TypeError, whose
// message has no value in it, since that might be a token.
import { checkOption, kindOf, rejectUnknownOptions } from '../checks.js'
import { MAX_TIMEOUT_MS } from '../sleep.js'
import type { AccessOptions, Login, UserLimits } from './api.js'

export interface AccessSettings {
  authenticate: NonNullable<AccessOptions['authenticate']>
  validate: AccessOptions['validate']
  limits: UserLimits
  reauthenticateEvery: number
  hookTimeout: number
}

const MAX_NAME_LENGTH = 256
/** A smaller time is before 1973, and so is meant as seconds or as a duration. */
const MIN_UNIX_MS = 1e11

const isPositive = (value: unknown): boolean => typeof value === 'number' && value > 0

/** The engine would not take `undefined` for a field that is left out. */
const withoutUndefined = <T extends object>(fields: T): T =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T

function readLimits(limits: UserLimits = {}): UserLimits {
  checkOption('limits', limits, kindOf(limits) === 'Object', 'an object')
  const { writeBytes, writesPerSecond, bytesPerSecond, scriptWork, ...unknown } = limits
  rejectUnknownOptions('"limits"', unknown)
  const known = withoutUndefined({ writeBytes, writesPerSecond, bytesPerSecond, scriptWork })
  for (const [name, value] of Object.entries(known))
    checkOption(name, value, isPositive(value), 'a number above 0')
  return known
}

/** Takes the options that concern users, and gives the others too. There are no settings without `authenticate`. */
export function takeAccessOptions<T extends AccessOptions>(
  options: T,
): [AccessSettings | undefined, Omit<T, keyof AccessOptions>] {
  const { authenticate, validate, limits, reauthenticateEvery, hookTimeout, ...others } = options
  for (const [name, hook] of Object.entries({ authenticate, validate }))
    checkOption(name, hook, typeof hook === 'function', 'a function')
  for (const [name, time] of Object.entries({ reauthenticateEvery, hookTimeout }))
    checkOption(name, time, isPositive(time), 'a number of milliseconds')
  if (!authenticate) {
    const [given] = Object.keys(withoutUndefined({ validate, limits, reauthenticateEvery, hookTimeout }))
    if (given)
      throw new TypeError(`The option "${given}" concerns the users of "authenticate", and needs that`)
    return [undefined, others]
  }
  const settings = {
    authenticate,
    validate,
    limits: readLimits(limits),
    reauthenticateEvery: reauthenticateEvery ?? 60_000,
    hookTimeout: Math.min(hookTimeout ?? 10_000, MAX_TIMEOUT_MS),
  }
  return [settings, others]
}

/** An answer of `authenticate`, as `Login` in src/access/questions.rs takes it. */
export function readLogin(answer: Login, usualLimits: UserLimits): object {
  if (kindOf(answer) !== 'Object') throw new TypeError('It must be an object')
  const { user, read, write, channels, functions, limits, expiresAt, ...unknown } = answer
  for (const name of Object.keys(unknown)) throw new TypeError(`It cannot have the field "${name}"`)
  // Two names that differ only in lone surrogates would be one in UTF-8.
  if (typeof user !== 'string' || !/^[^\p{Cc}\p{Cs}]+$/u.test(user) || user.length > MAX_NAME_LENGTH)
    throw new TypeError(`"user" must be a line of text, with 1 to ${MAX_NAME_LENGTH} characters`)
  const lists = Object.entries(withoutUndefined({ read, write, channels, functions })).map(([name, list]) => {
    const items: unknown[] | undefined = Array.isArray(list) ? [...list] : undefined
    if (items?.every((item) => typeof item === 'string')) return [name, items]
    throw new TypeError(`"${name}" must be an array of strings`)
  })
  const end = kindOf(expiresAt) === 'Date' ? Number(expiresAt) : expiresAt
  if (end !== undefined && !(typeof end === 'number' && end >= MIN_UNIX_MS))
    throw new TypeError('"expiresAt" must be a Date or Unix milliseconds, not seconds')
  return {
    user,
    ...Object.fromEntries(lists),
    limits: { ...usualLimits, ...readLimits(limits) },
    ...(Number.isFinite(end) && { expiresAt: end }),
  }
}
