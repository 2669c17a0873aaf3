/** The stub of a `MiniumObject`. Only what every stub's type has is named, so that an untyped binding fits. */
export interface ObjectStub {
  fetch(url: string, init: { headers: Record<string, string> }): Promise<unknown>
}
