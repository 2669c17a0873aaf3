// Every write of the key browser: a transaction that first checks what the user saw.
import type { Reader, Writer } from 'minium'
import { createContext, use } from 'react'
import { preview } from '../../words.ts'
import type { Bytes } from '../bytes.ts'
import { useOpenKey } from '../open-key.ts'

/** Reads, throws if the store is not as it was seen, and queues the writes. It runs again if the key changes meanwhile. */
export type Change = (read: Reader, write: Writer, key: Bytes) => unknown

/** Somebody else has changed what the user was looking at. */
export class Outdated extends Error {
  constructor(what: string) {
    super(`${what} has changed since you saw it, so nothing was written.`)
  }
}

export const taken = (what: string): Error =>
  new Error(`That ${what} exists already, so nothing was written.`)

/** Runs a transaction, and gives the error if it fails. The panel reports that under the label. */
export type Commit = (
  label: string,
  body: (read: Reader, write: Writer) => Promise<void>,
) => Promise<Error | undefined>

export const CommitContext = createContext<Commit | undefined>(undefined)

export const useCommit = (): Commit => use(CommitContext) as Commit

/** Gives the function that changes the open key, if that still has its type. Its name follows the verb in reports. */
export function useApply(): (verb: string, change: Change) => Promise<Error | undefined> {
  const { name, type } = useOpenKey()
  const commit = useCommit()
  return (verb, change) =>
    commit(`${verb} ${preview(name, 40)}`, async (read, write) => {
      const found = await read.type(name)
      if (found === 'none')
        throw new Error('The key has been deleted or has expired, so nothing was written.')
      if (found !== type) throw new Outdated('The key’s type')
      await change(read, write, name)
    })
}
