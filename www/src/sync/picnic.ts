// The small app that the devices run: the plan of a picnic, in three keys.
import type { Minium } from 'minium'
import type { Device } from './device.ts'

export const PLACES = ['park', 'lake', 'hill', 'beach']
const KEYS = ['place', 'sandwiches', 'bicycle'] as const

export type Plan = Record<(typeof KEYS)[number], { value: string | null; isPending: boolean }>

export const startPlan = (db: Minium): Promise<unknown> => db.mset({ place: PLACES[0], sandwiches: 0 })

export async function readPlan(db: Minium): Promise<Plan> {
  const read = async (key: string) => {
    const [value, isPending] = await Promise.all([db.get(key), db.isPending(key)])
    return [key, { value, isPending }]
  }
  return Object.fromEntries(await Promise.all(KEYS.map(read)))
}

export async function choosePlace(device: Device, place: string): Promise<void> {
  await device.db.set('place', place)
  device.wrote(`SET place ${place}`)
}

export async function addSandwich(device: Device): Promise<void> {
  await device.db.incr('sandwiches')
  device.wrote('INCR sandwiches')
}

/** A transaction carries what it has read, so the server rejects it if another device has been quicker. */
export async function takeBicycle(device: Device): Promise<void> {
  let isFree = false
  await device.db.transaction(async (read, write) => {
    isFree = (await read.get('bicycle')) === null
    if (isFree) write.set('bicycle', device.name)
  })
  if (isFree) device.wrote(`SET bicycle ${device.name}, if it is free`)
}

export async function returnBicycle(device: Device): Promise<void> {
  let hasIt = false
  await device.db.transaction(async (read, write) => {
    hasIt = (await read.get('bicycle')) === device.name
    if (hasIt) write.del('bicycle')
  })
  if (hasIt) device.wrote('DEL bicycle, if it is here')
}
