// The states that the demonstration can start in. Each has new stores.
import { Device } from './device.ts'
import { addSandwich, choosePlace, startPlan, takeBicycle } from './picnic.ts'
import { Server } from './server.ts'

export interface Scene {
  title: string
  story: string
  /** What each device does offline. */
  play?(device: Device, place: number): Promise<unknown>
}

export const SCENES: Scene[] = [
  {
    title: 'Start afresh',
    story:
      'Two devices plan a picnic. Switch one off, change the plan on both, and switch it on again. All three stores are scratch copies in this page.',
  },
  {
    title: 'Stage a conflict',
    story:
      'Offline, each has chosen a place and added a sandwich. Switch them on in either order: the place that reaches the server last wins, and both sandwiches count.',
    async play(device, place) {
      await choosePlace(device, ['lake', 'hill'][place])
      await addSandwich(device)
    },
  },
  {
    title: 'Stage a rejection',
    story:
      'Offline, each has taken the only bicycle in a transaction. Switch them on in either order: the server rejects the second, and that device undoes its write.',
    play: takeBicycle,
  },
]

export interface Stage {
  scene: Scene
  server: Server
  devices: Device[]
}

export async function closeStage({ server, devices }: Stage): Promise<void> {
  await Promise.all([...devices, server].map(({ db }) => db.close()))
}

export async function openStage(scene: Scene): Promise<Stage> {
  const stage: Stage = { scene, server: await Server.start(), devices: [] }
  try {
    await startPlan(stage.server.db)
    for (const name of ['Phone', 'Laptop']) stage.devices.push(await Device.start(name, stage.server))
    if (!scene.play) return stage
    for (const [place, device] of stage.devices.entries()) {
      await device.switchTo(false)
      await scene.play(device, place)
    }
    return stage
  } catch (error) {
    await closeStage(stage)
    throw error
  }
}

export async function switchServer({ server, devices }: Stage, isOn: boolean): Promise<void> {
  server.state.update({ isOn })
  await Promise.all(devices.map((device) => device.followSwitches()))
}
