import { checkType } from '../checks.js'

export class Listeners<T> {
  readonly #all = new Set<(news: T) => void>()

  get isEmpty(): boolean {
    return this.#all.size === 0
  }

  /** Returns the function that removes it. */
  add(listener: (news: T) => unknown): () => void {
    checkType('listener', listener, 'function')
    const own = (news: T): void => {
      try {
        listener(news)
      } catch (error) {
        // It is the app's to see, and must not keep the news from the others.
        queueMicrotask(() => {
          throw error
        })
      }
    }
    this.#all.add(own)
    return () => void this.#all.delete(own)
  }

  tell(news: T): void {
    for (const listener of [...this.#all]) if (this.#all.has(listener)) listener(news)
  }
}
