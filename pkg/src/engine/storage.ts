import { isStoreError, StorageError, StoreUnsupportedError } from '../errors.js'
import { afterEventLoop } from '../sleep.js'

export type WriteStep =
  /** At offset 0 it starts the stream afresh, even with no bytes. */
  | { op: 'append'; name: string; offset: number; bytes: Uint8Array }
  /** Makes the stream durable on disk. */
  | { op: 'flush'; name: string }
  /** Atomic and durable. */
  | { op: 'replace'; name: string; bytes: Uint8Array }
  /** Durable. */
  | { op: 'truncate'; name: string; length: number }
  | { op: 'remove'; name: string }
  /** The rest are only for a store that tabs share: see `Step` in src/persist/storage.rs. */
  | { op: 'discard'; name: string; offset: number; end: number }
  | { op: 'claim'; name: string; bytes: Uint8Array }
  | { op: 'guard' | 'clear'; name: string }

export type StorageRequest =
  | { kind: 'list' | 'census' | 'yield' }
  | { kind: 'read'; name: string; offset: number }
  | { kind: 'write'; steps: WriteStep[] }

/** Named byte streams, asked one request at a time. Framing, checksums and recovery are the engine's. */
export interface Streams {
  list(): Promise<[name: string, length: number][]>
  /** Some bytes from `offset` on; none at the end of the stream or at a gap in it. */
  read(name: string, offset: number): Promise<Uint8Array>
  /** Applies the steps in order. It throws `NoRoom` if storage is full. */
  write(steps: WriteStep[]): Promise<void>
}

export interface Storage extends Streams {
  /** Only where tabs share a store: which tabs have it open, and whether no other has an engine on it. */
  census?(): Promise<{ tabs: number[]; alone: boolean }>
  /** Also frees the store's lock. */
  close(): Promise<void>
}

/** A write found storage full. The engine deals with that, unlike any other failure. */
export class NoRoom extends Error {
  /** Whether the steps up to the one that failed have happened. */
  readonly isPartial: boolean

  constructor(isPartial: boolean) {
    super('Storage is full')
    this.isPartial = isPartial
  }
}

/** Resolves to the answer for the engine. */
export async function perform(storage: Storage, request: StorageRequest): Promise<unknown> {
  switch (request.kind) {
    case 'list':
      return storage.list()
    case 'census':
      return storage.census?.()
    case 'yield':
      return new Promise<void>(afterEventLoop)
    case 'read':
      return storage.read(request.name, request.offset)
    case 'write':
      try {
        return await storage.write(request.steps)
      } catch (error) {
        if (error instanceof NoRoom) return error.isPartial
        throw error
      }
  }
}

/** The error to report for something that storage threw. */
export function storageError(cause: unknown): Error {
  if (Object(cause).name === 'SecurityError')
    return new StoreUnsupportedError(
      'The browser denies this page its storage, as it does in a sandboxed iframe or with site data blocked',
      { cause },
    )
  return isStoreError(cause) ? cause : new StorageError(`Storage failed: ${cause}`, { cause })
}
