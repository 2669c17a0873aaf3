export type {
  CommandDefinition,
  DefinedCommands,
  Durability,
  ImportOptions,
  ImportResult,
  ImportSource,
  Minium,
  Mode,
  Numeric,
  OpenOptions,
  Pairs,
  Pipeline,
  Reply,
  Results,
  Stop,
  StreamEntry,
  SyncCommands,
  Transaction,
  Value,
} from './api.js'
export * from './errors.js'
export type * from './generated/commands.js'
