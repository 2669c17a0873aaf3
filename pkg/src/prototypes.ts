/**
 * Puts what `fill` defines between a prototype and its parent. V8 lays a class's own prototype out anew for each method
 * that is added, which for all the commands takes longer than the rest of loading.
 */
export function inherit(prototype: object, fill: (methods: object) => void): void {
  const methods: object = Object.create(null)
  fill(methods)
  Object.setPrototypeOf(prototype, Object.setPrototypeOf(methods, Object.getPrototypeOf(prototype)))
}
