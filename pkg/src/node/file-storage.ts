import { closeSync, fdatasync, ftruncateSync, openSync, statSync, writeSync } from 'node:fs'
import { mkdir, open, readdir, rename, rm } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { promisify } from 'node:util'
import type { Storage, WriteStep } from '../engine/storage.js'
import { type DirectoryLock, lockDirectory } from './directory-lock.js'

const STREAM_NAME = /^(manifest|(log|snapshot)-\d+)$/
const READ_SIZE = 512 * 1024
const PRIVATE_FILE = 0o600
const PRIVATE_DIRECTORY = 0o700

const flushFile = promisify(fdatasync)

/** A file per stream, in a directory that may hold other files too. */
export class FileStorage implements Storage {
  readonly #directory: string
  readonly #lock: DirectoryLock
  readonly #descriptors = new Map<string, number>()
  /** Whether the directory may have entries that are not on disk yet, as a killed process can leave it. */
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
          break
        case 'flush':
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
          this.#release(step.name)
          await rm(this.#path(step.name), { force: true })
      }
    }
  }

  async close(): Promise<void> {
    try {
      for (const name of this.#descriptors.keys()) this.#release(name)
    } finally {
      await this.#lock.release()
    }
  }

  /** Synchronous, because a write to the page cache takes less time than a trip to the thread pool. */
  #append(name: string, offset: number, bytes: Uint8Array): void {
    if (offset === 0) {
      this.#release(name)
      this.#descriptors.set(name, openSync(this.#path(name), 'w', PRIVATE_FILE))
      this.#directoryChanged = true
    }
    const descriptor = this.#descriptor(name)
    for (let done = 0; done < bytes.length; ) {
      done += writeSync(descriptor, bytes, done, bytes.length - done, offset + done)
    }
  }

  async #replace(name: string, bytes: Uint8Array): Promise<void> {
    const temporary = `${name}.tmp`
    this.#append(temporary, 0, bytes)
    await flushFile(this.#descriptor(temporary))
    this.#release(temporary)
    this.#release(name)
    await rename(this.#path(temporary), this.#path(name))
    await this.#flushDirectory()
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

  #path(name: string): string {
    return join(this.#directory, name)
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
  } finally {
    await directory.close()
  }
}
