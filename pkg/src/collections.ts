export { defineCollection } from './collections/collection.js'
export type {
  Changes,
  Collection,
  CollectionDefinition,
  CollectionOptions,
  CollectionReader,
  CollectionWriter,
  Filter,
  Indexes,
  Page,
  Query,
  Where,
} from './collections/types.js'
