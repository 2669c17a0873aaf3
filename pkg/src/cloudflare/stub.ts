/** The stub of a `MiniumObject`. Only what every stub's type has is named, so that an untyped binding fits. */
export interface ObjectStub {
  fetch(url: string, init: { headers: Record<string, string> }): Promise<unknown>
}

/** What `connect(stub)` calls on it. */
export interface ObjectMethods extends ObjectStub {
  miniumRun(commands: Uint8Array, client: string): Promise<Uint8Array | ConnectionStub>
  miniumConnect(): Promise<ConnectionStub>
}

/** A connection of the object's store, by RPC. It ends at the latest when the caller's request does. */
export interface ConnectionStub {
  write(bytes: Uint8Array): Promise<void>
  /** Says that nothing more will be written. */
  end(): Promise<void>
  /** Waits for output, and gives none once the connection has ended. */
  read(): Promise<Uint8Array[]>
  close(): Promise<void>
  [Symbol.dispose](): void
}
