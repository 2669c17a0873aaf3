/** The addresses that stand for stores in this process, each with the function that gives a client of its store. */
export const routes = new Map<string, () => unknown>()
