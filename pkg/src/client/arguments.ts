import { kindOf } from '../checks.js'
import type { Word } from '../resp/words.js'
import type { ObjectForm, ObjectForms } from '../table/spec.js'
import { decodeText } from '../text.js'

/** Checks and flattens a method's arguments. It may reuse `args` for the result. */
export function toWords(command: string, forms: ObjectForms | undefined, args: unknown[]): Word[] {
  for (let i = 0; i < args.length; i++) {
    const arg = args[i]
    if (typeof arg === 'string') continue
    if (typeof arg === 'object' && !ArrayBuffer.isView(arg)) return expand(command, forms, args)
    args[i] = toWord(command, arg)
  }
  return args as Word[]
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

function expand(command: string, forms: ObjectForms | undefined, args: unknown[]): Word[] {
  const form = forms && (forms[''] ?? ownProperty(forms, String(args[0]).toLowerCase()))
  const words: Word[] = []
  let options: Word[] | undefined
  for (let i = 0; i < args.length; i++) {
    const arg = args[i]
    const last = i === args.length - 1
    const kind = typeof arg === 'object' ? kindOf(arg) : ''
    if (Array.isArray(arg)) {
      for (const element of arg) words.push(toWord(command, element))
    } else if (form && !form.options && last && i === form.after && (kind === 'Object' || kind === 'Map')) {
      const pairs = kind === 'Map' ? (arg as Map<unknown, unknown>) : Object.entries(arg as object)
      for (const [name, value] of pairs) words.push(toWord(command, name), toWord(command, value))
    } else if (form?.options && !options && kind === 'Object' && takesOptionsAt(form, words.length, last)) {
      options = optionWords(command, form.options, arg as object)
    } else {
      words.push(toWord(command, arg))
    }
  }
  if (!form || !options) return words
  const at = form.leading ? form.after : words.length
  return words.slice(0, at).concat(options, words.slice(at))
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
    } else if (Array.isArray(value) && (typeof count === 'string' || value.length === count)) {
      for (const element of value) words.push(toWord(command, element))
    } else {
      const size = count === 'many' ? '' : ` of ${count}`
      throw new TypeError(`${command}: the option "${name}" must be an array${size}`)
    }
  }
  return words
}

function ownProperty<T>(record: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined
}
