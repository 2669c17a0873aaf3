import { kindOf } from '../checks.js'
import type { Word } from '../resp/words.js'
import type { ObjectForm, Spec, ValuePlaces } from '../table/spec.js'
import { decodeText } from '../text.js'

/** A command's arguments. With `hasBlob`, some are Blobs that `withBlobsRead` must read first. */
export type Words = Word[] & { hasBlob?: true }

/** What decides how a method's arguments are read. */
export type Signature = Pick<Spec, 'name'> & {
  readonly [K in 'forms' | 'values' | 'json']?: Spec[K] | undefined
}

/** Checks and flattens a method's arguments. It may reuse `args` for the result. */
export function toWords(signature: Signature, args: unknown[]): Words {
  for (let i = 0; i < args.length; i++) {
    const arg = args[i]
    if (typeof arg === 'string') continue
    if (typeof arg === 'object' && !ArrayBuffer.isView(arg)) return expand(signature, args)
    args[i] = toWord(signature.name, arg)
  }
  return args as Word[]
}

/** The same for names, which cannot wait for a Blob. */
export function toNames(method: string, names: unknown): Word[] {
  const words = toWords({ name: method }, [names])
  if (words.hasBlob) throw new TypeError(`${method}: a name cannot be a Blob`)
  return words
}

const isBlob = (value: unknown): value is Blob => /^(Blob|File)$/.test(kindOf(value))

/** The other words are copied at once, since their caller may change them. */
export function withBlobsRead(words: readonly (Word | Blob)[]): Promise<Word[]> {
  const read = (word: Word | Blob): Word | Promise<Word> => {
    if (typeof word === 'string') return word
    return isBlob(word) ? word.arrayBuffer().then((bytes) => new Uint8Array(bytes)) : new Uint8Array(word)
  }
  return Promise.all(words.map(read))
}

function toWord(command: string, value: unknown): Word {
  if (typeof value === 'string') return value
  if (Number.isSafeInteger(value) && (value as number) >= 2 ** 31) return digitsOf(value as number)
  if (typeof value === 'bigint' || Number.isFinite(value)) return String(value)
  if (value === Infinity) return 'inf'
  if (value === -Infinity) return '-inf'
  if (value instanceof Uint8Array) return value
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength)
  if (kindOf(value) === 'ArrayBuffer') return new Uint8Array(value as ArrayBuffer)
  const found = Object(value) === value ? `this ${kindOf(value)}` : String(value)
  throw new TypeError(`${command}: an argument must be a string, number, bigint or bytes, not ${found}`)
}

const digits = new Uint8Array(16)

/** `String` prints a timestamp as it would any fraction, which takes longer than the command that it is for. */
function digitsOf(integer: number): string {
  let start = digits.length
  let high = Math.floor(integer / 1e9) | 0
  let low = (integer - high * 1e9) | 0
  for (let place = 0; place < 9; place++, low = (low / 10) | 0) digits[--start] = 0x30 + (low % 10)
  for (; high > 0; high = (high / 10) | 0) digits[--start] = 0x30 + (high % 10)
  return decodeText(digits, start, digits.length)
}

function expand({ name: command, forms, values }: Signature, args: unknown[]): Words {
  const form = forms && (forms[''] ?? ownProperty(forms, String(args[0]).toLowerCase()))
  let words: Words = []
  let options: Word[] | undefined
  const arrayStarts: number[] = []
  let hasBlob = false
  const add = (value: unknown): void => {
    const waits = typeof value === 'object' && !ArrayBuffer.isView(value) && isBlob(value)
    hasBlob ||= waits
    words.push(waits ? (value as unknown as Word) : toWord(command, value))
  }
  for (let i = 0; i < args.length; i++) {
    const arg = args[i]
    const last = i === args.length - 1
    const kind = typeof arg === 'object' ? kindOf(arg) : ''
    if (Array.isArray(arg)) {
      arrayStarts.push(words.length)
      if (last && arg.findIndex((it) => typeof it !== 'string') < 0) words = words.concat(arg)
      else for (const element of arg) add(element)
    } else if (form && !form.options && last && i === form.after && (kind === 'Object' || kind === 'Map')) {
      const pairs = kind === 'Map' ? (arg as Map<unknown, unknown>) : Object.entries(arg as object)
      for (const [name, value] of pairs) {
        add(name)
        add(value)
      }
    } else if (form?.options && !options && kind === 'Object' && takesOptionsAt(form, words.length, last)) {
      options = optionWords(command, form.options, arg as object)
    } else {
      add(arg)
    }
  }
  if (values && arrayStarts.some((start) => isValuePlace(values, start, words.length)))
    throw new TypeError(`${command}: a value cannot be an array; give JSON.stringify(array), or spread it`)
  if (form && options) {
    const at = form.leading ? form.after : words.length
    words = words.slice(0, at).concat(options, words.slice(at))
  }
  if (hasBlob) words.hasBlob = true
  return words
}

/** Groups are counted from the end, since options may come before them. */
function isValuePlace({ first, step }: ValuePlaces, index: number, length: number): boolean {
  return step ? index >= first && (length - index) % step === 1 : index === first
}

/** An option object comes last, or where its tokens would. An object anywhere else is a stray value. */
function takesOptionsAt(form: ObjectForm, position: number, last: boolean): boolean {
  return last ? position >= form.after : form.leading === true && position === form.after
}

function optionWords(command: string, known: NonNullable<ObjectForm['options']>, options: object): Word[] {
  const words: Word[] = []
  for (const [name, value] of Object.entries(options)) {
    const count = ownProperty(known, name)
    if (count === undefined) {
      throw new TypeError(`${command} has no option "${name}"; it has ${Object.keys(known).join(', ')}`)
    }
    if (value === undefined || (count === 0 && value === false)) continue
    words.push(name.toUpperCase())
    if (count === 0) {
      if (value !== true) throw new TypeError(`${command}: the option "${name}" must be true or false`)
    } else if (count === 1 || (count === 'some' && !Array.isArray(value))) {
      words.push(toWord(command, value))
    } else if (count === 'named') {
      if (kindOf(value) !== 'Object')
        throw new TypeError(`${command}: the option "${name}" must be an object`)
      const pairs = Object.entries(value).flat()
      for (const word of [pairs.length, ...pairs]) words.push(toWord(command, word))
    } else if (Array.isArray(value) && (typeof count === 'string' || value.length === count)) {
      if (count === 'counted') words.push(`${value.length}`)
      for (const element of value) words.push(toWord(command, element))
    } else {
      const size = typeof count === 'string' && count !== 'some' ? '' : ` of ${count}`
      throw new TypeError(`${command}: the option "${name}" must be an array${size}`)
    }
  }
  return words
}

function ownProperty<T>(record: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined
}
