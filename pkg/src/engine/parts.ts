import { loader } from 'built:loader'
import { LoadError } from '../errors.js'
import { PARTS, type PartName } from '../generated/parts.js'

const NAMES = Object.keys(PARTS) as PartName[]
/** What the page has compiled, for all its instances. */
const modules = new Map<string, Promise<WebAssembly.Module>>()

/** A fetch may hang for ever, and a client's later calls wait behind the one that needs it. */
const FETCH_LIMIT_MS = 60_000

const bitOf = (name: PartName): bigint => 1n << BigInt(NAMES.indexOf(name))
const namesIn = (bits: bigint): PartName[] => NAMES.filter((name) => bits & bitOf(name))

/** Those that this entry can fetch. In minium/lite, a part does without the others. */
export const OFFERED = loader.parts.reduce((bits, it) => bits | bitOf(it), 0n)

/** These parts and those that they need, as far as they can be fetched. */
export const bitsOf = (names: readonly PartName[]): bigint =>
  names.reduce((bits, it) => bits | PARTS[it], 0n) & OFFERED

function loadInTime(name: PartName): Promise<WebAssembly.Module> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, FETCH_LIMIT_MS, new Error('it did not arrive within a minute'))
    const loading = loader.load(name)
    const arrive = (module: WebAssembly.Module): void => {
      // If it is late, it serves the next call.
      if (!modules.has(name)) modules.set(name, loading)
      resolve(module)
    }
    loading.then(arrive, reject).finally(() => clearTimeout(timer))
  })
}

/** Gives `use` the package's own module. After a failure of either, the next call fetches the module again. */
export async function withModule<T>(
  name: 'core' | PartName,
  use: (module: WebAssembly.Module) => T | Promise<T>,
): Promise<T> {
  const compiled = modules.get(name) ?? (name === 'core' ? loader.load(name) : loadInTime(name))
  modules.set(name, compiled)
  try {
    return await use(await compiled)
  } catch (cause) {
    if (modules.get(name) === compiled) modules.delete(name)
    if (cause instanceof LoadError) throw cause
    throw new LoadError(`The part "${name}" of Minium could not be loaded: ${(cause as Error).message}`, {
      cause,
    })
  }
}

/** Starts fetching parts beside the core. Whoever adds them hears of a failure. */
export function prefetch(bits: bigint): void {
  for (const name of namesIn(bits)) withModule(name, () => {}).catch(() => {})
}

/** Adds parts to one instance. They share its memory and its function table, and import its functions. */
export class Parts {
  readonly #imports: WebAssembly.Imports
  readonly #exports: WebAssembly.Exports
  readonly #added = new Map<PartName, Promise<void>>()

  /** `exports` are the core's, and gain those of each part. */
  constructor(imports: WebAssembly.Imports, exports: WebAssembly.Exports) {
    this.#imports = { ...imports, engine: exports }
    this.#exports = exports
    for (const name of NAMES) if (this.#register(name)) this.#added.set(name, Promise.resolve())
  }

  /** Resolves once each of the parts has been added or has failed: with the first failure. */
  async load(bits: bigint): Promise<Error | undefined> {
    const outcomes = await Promise.allSettled(namesIn(bitsOf(namesIn(bits))).map((name) => this.#add(name)))
    return outcomes.find((outcome) => outcome.status === 'rejected')?.reason
  }

  #add(name: PartName): Promise<void> {
    let added = this.#added.get(name)
    if (!added) {
      const needs = Promise.all(namesIn(bitsOf([name])).map((other) => other !== name && this.#add(other)))
      // It is awaited only if the fetch succeeds.
      needs.catch(() => {})
      added = withModule(name, async (module) => {
        await needs
        Object.assign(this.#exports, (await WebAssembly.instantiate(module, this.#imports)).exports)
        this.#register(name)
      })
      this.#added.set(name, added)
      added.catch(() => this.#added.delete(name))
    }
    return added
  }

  /** Returns whether the part's code is there. */
  #register(name: PartName): boolean {
    const register = this.#exports[`part_${name.replace('-', '_')}`] as (() => void) | undefined
    register?.()
    return register !== undefined
  }
}
