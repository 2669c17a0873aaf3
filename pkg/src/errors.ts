/** The engine refused a command. The message is Redis's, such as `WRONGTYPE Operation against…`. */
export class ReplyError extends Error {
  override readonly name = 'ReplyError'
}

/** Another process, thread or tab has the store open. */
export class StoreLockedError extends Error {
  override readonly name = 'StoreLockedError'
}

/** The stored data is damaged. It has been left as it was found. */
export class StoreCorruptError extends Error {
  override readonly name = 'StoreCorruptError'
}

/** The stored data has a format that this version of Minium does not read. */
export class StoreVersionError extends Error {
  override readonly name = 'StoreVersionError'
}

/** The disk or IndexedDB failed, which ends the store. `cause` is the underlying error. */
export class StorageError extends Error {
  override readonly name = 'StorageError'
}

/** The engine trapped, which ends this store and no other. `cause` is the trap. */
export class StoreCrashedError extends Error {
  override readonly name = 'StoreCrashedError'
}

/** The store, or this connection to it, is closed. */
export class StoreClosedError extends Error {
  override readonly name = 'StoreClosedError'
}
