import type { Minium, Pipeline, Reader, Transaction, Writer } from '../api.js'

export interface Identified {
  id: string | number
}

/** The documents of a collection whose type is not given. */
export interface AnyDocument extends Identified {
  // biome-ignore lint/suspicious/noExplicitAny: it must fit every kind of index
  [field: string]: any
}

/** Four levels, so that a type which contains itself has an end. */
type Levels = [unknown, unknown, unknown]

/** The names of the fields, with dots for those of nested objects. */
type Field<T, Left = Levels> = T extends readonly unknown[] | Date
  ? never
  : T extends object
    ? {
        [Name in keyof T & string]:
          | Name
          | (Left extends [unknown, ...infer Rest] ? `${Name}.${Field<T[Name], Rest>}` : never)
      }[keyof T & string]
    : never

type ValueAt<T, Path> = T extends object
  ? Path extends keyof T
    ? T[Path]
    : Path extends `${infer Name extends keyof T & string}.${infer Rest}`
      ? ValueAt<T[Name], Rest>
      : never
  : never

type Present<T, Path> = NonNullable<ValueAt<T, Path>>

/** In a ranking, a word of this field counts `weight` times. */
export type TextKind = 'text' | { readonly text: { readonly weight: number } }

export interface VectorKind {
  /** How many numbers each vector has. */
  readonly vector: number
  /** The default is `'cosine'`. */
  readonly metric?: 'cosine' | 'l2' | 'ip' | undefined
  /** Compare with every vector, and keep no graph. */
  readonly exact?: boolean | undefined
}

export type Kind = 'tag' | 'number' | 'geo' | TextKind | VectorKind

type StringKind = 'tag' | TextKind | readonly ['tag', TextKind] | readonly [TextKind, 'tag']

type KindFor<V> = V extends number
  ? 'number'
  : V extends boolean
    ? 'tag'
    : V extends string
      ? StringKind | ('0,0' extends V ? 'geo' : never)
      : V extends readonly string[]
        ? StringKind
        : V extends readonly number[] | Float32Array
          ? VectorKind
          : never

/** The kinds of index that each field of `T` can have. */
export type Indexes<T> = { readonly [F in Field<T>]?: KindFor<Present<T, F>> }

type KindsOf<Given> = Given extends readonly (infer Each)[] ? Each : Given

/** The indexed fields that have one of these kinds. */
type Having<I, Wanted> = keyof {
  [F in keyof I & string as [Extract<KindsOf<I[F]>, Wanted>] extends [never] ? never : F]: unknown
}

interface Presence {
  /** Whether the field is absent, null or an empty array. */
  missing?: boolean | undefined
}

interface Equality<V> extends Presence {
  not?: V | null | undefined
  in?: readonly V[] | undefined
  notIn?: readonly V[] | undefined
}

interface Range extends Equality<number> {
  gt?: number | undefined
  gte?: number | undefined
  lt?: number | undefined
  lte?: number | undefined
}

interface Area extends Presence {
  /** The radius is in metres. */
  within?: { lon: number; lat: number; radius: number } | undefined
}

type TagCondition<V> = [V] extends [readonly (infer Tag)[]]
  ? Tag | (Equality<Tag> & { all?: readonly Tag[] | undefined })
  : V | Equality<V>

type Condition<V, K> = K extends 'tag'
  ? TagCondition<0 extends 1 & V ? readonly (string | boolean)[] : V>
  : K extends 'number'
    ? number | Range
    : K extends 'geo'
      ? Area
      : Presence

/** All conditions must hold. `null` asks for a missing field, and `undefined` asks for nothing. */
export type Where<T, I = Indexes<T>> = {
  [F in Having<I, Kind>]?: Condition<Present<T, F>, NonNullable<KindsOf<I[F & keyof I]>>> | null | undefined
}

export interface Filter<T, I = Indexes<T>> {
  where?: Where<T, I> | undefined
  /** Words that must all be in the text fields. A text with no words asks for nothing. */
  text?: string | undefined
  /** The last word of `text` may be the start of a word, as while someone types. */
  prefix?: boolean | undefined
  /** The text fields to look in. The default is all. */
  fields?: readonly Having<I, TextKind>[] | undefined
}

export interface Query<T, I = Indexes<T>> extends Filter<T, I> {
  /** A field, with `-` before it for the greatest first. The default is the best match of `text`, or else the id. */
  orderBy?: `${'' | '-'}${Having<I, 'tag' | 'number' | TextKind> & string}` | undefined
  /** A vector field and a vector. The nearest documents come first. */
  near?: { [F in Having<I, VectorKind>]?: readonly number[] | Float32Array } | undefined
  /** How many candidates a search for `near` keeps. Fewer are faster, but miss more. The default adapts to the data. */
  ef?: number | undefined
  /** The default is 20. */
  limit?: number | undefined
  /** The `next` of the page before. */
  after?: string | null | undefined
}

export interface Page<T> {
  items: T[]
  /** How many documents match, on all pages. */
  total: number
  /** Give it as `after` for the next page. It is null on the last. */
  next: string | null
}

/** New values by field. `undefined` removes a field. */
export type Changes<T> = { [F in Field<T>]?: ValueAt<T, F> }

export interface CollectionReader<T extends Identified, I = Indexes<T>> {
  get(id: T['id']): Promise<T | null>
  get(ids: readonly T['id'][]): Promise<(T | null)[]>
  find(query?: Query<T, I>): Promise<Page<T>>
  count(filter?: Filter<T, I>): Promise<number>
}

/** Queues writes in a transaction or a batch. */
export interface CollectionWriter<T extends Identified> {
  put(documents: T | readonly T[]): void
  update(id: T['id'], changes: Changes<T>): void
  delete(ids: T['id'] | readonly T['id'][]): void
}

export interface Collection<T extends Identified, I = Indexes<T>> extends CollectionReader<T, I> {
  /** Stores whole documents, in the place of any that have their ids. */
  put(documents: T | readonly T[]): Promise<void>
  /** Changes only these fields. Gives false, and stores nothing, if there is no such document. */
  update(id: T['id'], changes: Changes<T>): Promise<boolean>
  /** Gives the number of documents that it has deleted. */
  delete(ids: T['id'] | readonly T['id'][]): Promise<number>
  /** Drops the indexes that other definitions of this collection have made, even those in use. */
  prune(): Promise<void>
}

export interface CollectionDefinition<T extends Identified, I = Indexes<T>> {
  (db: Minium): Collection<T, I>
  (write: Writer | Transaction | Pipeline): CollectionWriter<T>
  (read: Reader): CollectionReader<T, I>
  /** The name of its index, for `db.ft`. The first `find` or `count` creates that. */
  readonly index: string
  /** The key of a document, for commands such as EXPIRE. */
  key(id: T['id']): string
}

export interface CollectionOptions<I> {
  indexes?: I | undefined
  /** The language whose word endings a search ignores. The default is `'english'`. */
  language?: string | undefined
  /** With `'hash'`, documents are hashes, which every Redis has. They can then hold only strings and indexed numbers. */
  storage?: 'json' | 'hash' | undefined
}

/** Refuses the names that `T` lacks, which `extends` would let through. */
export type OnlyFieldsOf<T, I> = I & { readonly [F in Exclude<keyof I, Field<T>>]: never }
