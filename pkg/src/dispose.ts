/** Where the runtime lacks the symbol, compilers of `await using` look for this one. */
export const asyncDispose: symbol = Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')
