import { deleteStore, type Minium, type OpenOptions, open } from 'minium'

/** A store that exists only for the benchmark. */
export interface Subject {
  write(keys: string[], value: string): unknown
  read(keys: string[]): unknown[] | Promise<unknown[]>
  remove(): unknown
}

export const NAME = 'minium-playground-benchmark'

const ofMinium = (db: Minium, remove: () => unknown): Subject => ({
  write: (keys, value) => Promise.all(keys.map((key) => db.set(key, value))),
  read: (keys) => Promise.all(keys.map((key) => db.get(key))),
  remove: () => db.close().then(remove),
})

const openStored = async (reads: OpenOptions['reads']): Promise<Subject> =>
  ofMinium(await open({ name: NAME, durability: 'relaxed', reads }), () => deleteStore({ name: NAME }))

const resultOf = <T>(request: IDBRequest<T>): Promise<T> =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result)
    request.onerror = () => reject(request.error)
  })

async function openIndexedDb(): Promise<Subject> {
  const opening = indexedDB.open(NAME)
  opening.onupgradeneeded = () => opening.result.createObjectStore('values')
  const db = await resultOf(opening)
  return {
    write: (keys, value) =>
      new Promise((resolve, reject) => {
        const transaction = db.transaction('values', 'readwrite', { durability: 'relaxed' })
        const values = transaction.objectStore('values')
        for (const key of keys) values.put(value, key)
        transaction.commit()
        transaction.oncomplete = resolve
        transaction.onabort = () => reject(transaction.error)
      }),
    read(keys) {
      const values = db.transaction('values').objectStore('values')
      return Promise.all(keys.map((key) => resultOf(values.get(key))))
    },
    remove() {
      db.close()
      return resultOf(indexedDB.deleteDatabase(NAME))
    },
  }
}

const LOCAL_STORAGE: Subject = {
  write(keys, value) {
    for (const key of keys) localStorage.setItem(key, value)
  },
  read: (keys) => keys.map((key) => localStorage.getItem(key)),
  remove() {
    for (const key of Object.keys(localStorage)) if (key.startsWith(NAME)) localStorage.removeItem(key)
  },
}

export const CONTENDERS: { name: string; open(): Promise<Subject> }[] = [
  { name: 'Minium, in memory', open: async () => ofMinium(await open(), () => {}) },
  { name: 'Minium, stored', open: () => openStored('linearizable') },
  { name: 'Minium, stored, local reads', open: () => openStored('local') },
  { name: 'IndexedDB', open: openIndexedDb },
  { name: 'localStorage', open: async () => LOCAL_STORAGE },
]
