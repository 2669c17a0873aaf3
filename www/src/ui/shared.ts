import { useSyncExternalStore } from 'react'

/** State of the whole page, which code outside React can read and change too. */
export class Shared<T extends object> {
  #value: T
  readonly #listeners = new Set<() => void>()

  constructor(value: T) {
    this.#value = value
  }

  readonly get = (): T => this.#value

  update(changes: Partial<T>): void {
    if (Object.entries(changes).every(([name, value]) => this.#value[name as keyof T] === value)) return
    this.#value = { ...this.#value, ...changes }
    for (const listener of [...this.#listeners]) listener()
  }

  /** Returns the function that removes the listener. */
  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }
}

export const useShared = <T extends object>(shared: Shared<T>): T =>
  useSyncExternalStore(shared.subscribe, shared.get)
