/** The property of a live query's client that has the client which runs it. It is registered, as each entry is a bundle of its own. */
export const OWNER: unique symbol = Symbol.for('minium.owner')
