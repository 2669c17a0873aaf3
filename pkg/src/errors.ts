/** The engine refused a command. The message is Redis's, such as `WRONGTYPE Operation against…`. */
export class ReplyError extends Error {
  override readonly name = 'ReplyError'
}

/** Another process or thread has the store open. */
export class StoreLockedError extends Error {
  override readonly name = 'StoreLockedError'
}

/** The stored data is damaged. It has been left as it was found. */
export class StoreCorruptError extends Error {
  override readonly name = 'StoreCorruptError'
}

/** The stored data, or the tab that leads, belongs to a version of Minium that this one cannot work with. */
export class StoreVersionError extends Error {
  override readonly name = 'StoreVersionError'
}

/** The store is not there, or no longer: it has been deleted, or the browser has cleared it. */
export class StoreDeletedError extends Error {
  override readonly name = 'StoreDeletedError'
}

/** The page lacks IndexedDB, Web Locks or BroadcastChannel, or may not use them. */
export class StoreUnsupportedError extends Error {
  override readonly name = 'StoreUnsupportedError'
}

/** The command may have run or not, and was not repeated. */
export class UnknownOutcomeError extends Error {
  override readonly name = 'UnknownOutcomeError'
}

/** What a transaction read changed before each of its attempts ended. It has written nothing. */
export class ConflictError extends Error {
  override readonly name = 'ConflictError'
}

/** The server cannot be reached. The command has changed nothing. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError'
}

/** Code that the call needs could not be fetched. The call has changed nothing, and the next one tries again. */
export class LoadError extends Error {
  override readonly name = 'LoadError'
}

/** Storage is full or has failed. Only a failure ends the store, and one in IndexedDB goes on from what is stored. */
export class StorageError extends Error {
  override readonly name = 'StorageError'
}

/** The engine trapped. A store in IndexedDB goes on from what is stored; any other has ended. */
export class StoreCrashedError extends Error {
  override readonly name = 'StoreCrashedError'
}

/** The store, or this connection to it, is closed. */
export class StoreClosedError extends Error {
  override readonly name = 'StoreClosedError'
}

export const connectionClosed = (): Error => new StoreClosedError('The connection is closed')

/** The shards that were given do not fit the map that they have stored, or each other. */
export class ShardMapError extends Error {
  override readonly name = 'ShardMapError'
}

/**
 * - `NETWORK`, `SERVER`, `STORAGE`: the server cannot be reached or cannot go on, or this device is full.
 * - `LOGIN`: there are no credentials, or the server has refused them.
 * - `OTHER_USER`: the credentials are not those of the user whose data is here.
 * - `RESET`: the server is another, or has lost writes. Nothing moves until `link.recover`.
 * - `LEFT`, `STOPPED`: the link has ended, by a logout in any tab or by `link.stop`.
 */
export type SyncErrorCode =
  'NETWORK' | 'SERVER' | 'STORAGE' | 'LOGIN' | 'OTHER_USER' | 'RESET' | 'LEFT' | 'STOPPED'

/** Why a device is not syncing. Its pending writes are kept. */
export class SyncError extends Error {
  override readonly name = 'SyncError'
  declare readonly code: SyncErrorCode
}

/** The errors that the engine raises, by their names, which are all that crosses from wasm or from a worker. */
export const ENGINE_ERRORS: Readonly<
  Record<string, (new (message?: string, options?: ErrorOptions) => Error) | undefined>
> = {
  LoadError,
  StoreCorruptError,
  StoreDeletedError,
  StoreLockedError,
  StoreVersionError,
}

/** Whether an error already says what is wrong with a store. */
export function isStoreError(error: unknown): error is Error {
  return error instanceof Error && /^(Store[A-Z]\w+|Storage|Load)Error$/.test(error.name)
}
