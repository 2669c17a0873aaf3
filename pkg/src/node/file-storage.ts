import { closeSync, fdatasync, ftruncateSync, openSync, statSync, writeSync } from 'node:fs'
import { mkdir, open, readdir, rename, rm } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { NoRoom, type Storage, type WriteStep } from '../engine/storage.js'
import { type DirectoryLock, lockDirectory } from './directory-lock.js'
import { codeOf } from './error-code.js'

const STREAM_NAME = /^(manifest|reserve|emptied|(log|snapshot|part)-\d+)$/
const READ_SIZE = 512 * 1024
const MAX_OPEN_FILES = 16
/** Appends do not wait for anything, so after so many bytes the event loop gets a turn. */
const MAX_APPENDED_IN_TURN = 1024 * 1024
const PRIVATE_FILE = 0o600
const PRIVATE_DIRECTORY = 0o700
/** Node 20 has no name for EDQUOT, and gives its number on Linux or macOS. */
const NO_ROOM = ['ENOSPC', 'EDQUOT', 'Unknown system error -122', 'Unknown system error -69']
/** On Windows, these mean that a virus scanner or an indexer has the file open for a moment. */
const IN_USE = ['EPERM', 'EACCES', 'EBUSY']
const MAX_WAIT_IN_USE_MS = 60_000
/** What file systems say that cannot flush a directory. */
const UNSUPPORTED = ['EINVAL', 'EBADF', 'ENOTSUP', 'ENOSYS']

const flushFile = promisify(fdatasync)

/** A file per stream, in a directory that may hold other files too. */
export class FileStorage implements Storage {
  readonly #directory: string
  readonly #lock: DirectoryLock
  readonly #descriptors = new Map<string, number>()
  /** Whether the directory may have entries that are not on disk yet, as a killed process can leave it. */
  #appendedInTurn = 0
  #directoryChanged = true

  static async open(location: string): Promise<FileStorage> {
    const directory = resolve(location)
    const firstCreated = await mkdir(directory, { recursive: true, mode: PRIVATE_DIRECTORY })
    for (let path = directory; firstCreated && path.length >= firstCreated.length; path = dirname(path)) {
      await flushDirectory(dirname(path))
    }
    return new FileStorage(directory, await lockDirectory(directory))
  }

  private constructor(directory: string, lock: DirectoryLock) {
    this.#directory = directory
    this.#lock = lock
  }

  list(): Promise<[string, number][]> {
    return listStreams(this.#directory)
  }

  async read(name: string, offset: number): Promise<Uint8Array> {
    const file = await open(this.#path(name))
    try {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(READ_SIZE), 0, READ_SIZE, offset)
      return buffer.subarray(0, bytesRead)
    } finally {
      await file.close()
    }
  }

  async write(steps: WriteStep[]): Promise<void> {
    for (const step of steps) {
      const confirming = this.#lock.confirm()
      if (confirming) await confirming
      switch (step.op) {
        case 'append':
          this.#append(step.name, step.offset, step.bytes)
          this.#appendedInTurn += step.bytes.length
          if (this.#appendedInTurn < MAX_APPENDED_IN_TURN) break
          this.#appendedInTurn = 0
          await nextTurn()
          break
        case 'flush':
          this.#appendedInTurn = 0
          await flushFile(this.#descriptor(step.name))
          if (this.#directoryChanged) await this.#flushDirectory()
          break
        case 'replace':
          await this.#replace(step.name, step.bytes)
          break
        case 'truncate':
          ftruncateSync(this.#descriptor(step.name), step.length)
          await flushFile(this.#descriptor(step.name))
          break
        case 'remove':
          await this.#remove(step.name)
      }
    }
    // A store may have many parts, and only its log is written for long.
    if (this.#descriptors.size > MAX_OPEN_FILES) this.#releaseAll()
  }

  async close(): Promise<void> {
    try {
      this.#releaseAll()
    } finally {
      await this.#lock.release()
    }
  }

  /** Synchronous, because a write to the page cache takes less time than a trip to the thread pool. */
  #append(name: string, offset: number, bytes: Uint8Array): void {
    try {
      if (offset === 0) {
        this.#release(name)
        this.#descriptors.set(name, openSync(this.#path(name), 'w', PRIVATE_FILE))
        this.#directoryChanged = true
      }
      const descriptor = this.#descriptor(name)
      for (let done = 0; done < bytes.length; ) {
        done += writeSync(descriptor, bytes, done, bytes.length - done, offset + done)
      }
    } catch (error) {
      throw asNoRoom(error)
    }
  }

  async #replace(name: string, bytes: Uint8Array): Promise<void> {
    const temporary = `${name}.tmp`
    try {
      this.#append(temporary, 0, bytes)
      await flushFile(this.#descriptor(temporary))
      this.#release(temporary)
      this.#release(name)
      await whenNotInUse(() => rename(this.#path(temporary), this.#path(name)))
    } catch (error) {
      await this.#remove(temporary)
      throw asNoRoom(error)
    }
    await this.#flushDirectory()
  }

  async #remove(name: string): Promise<void> {
    this.#release(name)
    await whenNotInUse(() => rm(this.#path(name), { force: true }))
    this.#directoryChanged = true
  }

  async #flushDirectory(): Promise<void> {
    await flushDirectory(this.#directory)
    this.#directoryChanged = false
  }

  #descriptor(name: string): number {
    let descriptor = this.#descriptors.get(name)
    if (descriptor === undefined) {
      descriptor = openSync(this.#path(name), 'r+')
      this.#descriptors.set(name, descriptor)
    }
    return descriptor
  }

  #release(name: string): void {
    const descriptor = this.#descriptors.get(name)
    this.#descriptors.delete(name)
    if (descriptor !== undefined) closeSync(descriptor)
  }

  #releaseAll(): void {
    for (const name of this.#descriptors.keys()) this.#release(name)
  }

  #path(name: string): string {
    return join(this.#directory, name)
  }
}

/** Not for the flush of a stream, after which the system may have dropped writes that were acknowledged. */
const asNoRoom = (error: unknown): unknown => (NO_ROOM.includes(codeOf(error)) ? new NoRoom(true) : error)

async function whenNotInUse(action: () => Promise<void>): Promise<void> {
  for (let waited = 0, pause = 5; ; waited += pause, pause = Math.min(2 * pause, 500)) {
    try {
      return await action()
    } catch (error) {
      const mayPass = process.platform === 'win32' && IN_USE.includes(codeOf(error))
      if (!mayPass || waited >= MAX_WAIT_IN_USE_MS) throw error
      await sleep(pause)
    }
  }
}

export async function listStreams(directory: string): Promise<[string, number][]> {
  const names = (await readdir(directory)).filter((name) => STREAM_NAME.test(name))
  // A compaction may remove a stream meanwhile.
  return names.map((name) => [name, statSync(join(directory, name), { throwIfNoEntry: false })?.size ?? 0])
}

export async function flushDirectory(path: string): Promise<void> {
  // Windows cannot flush a directory.
  if (process.platform === 'win32') return
  const directory = await open(path)
  try {
    await directory.sync()
  } catch (error) {
    if (!UNSUPPORTED.includes(codeOf(error))) throw error
  } finally {
    await directory.close()
  }
}
