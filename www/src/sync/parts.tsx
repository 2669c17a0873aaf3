// What the cards of the devices and the server share.
import type { ReactNode } from 'react'

interface MachineProps {
  name: string
  status: string
  isWell: boolean
  isOn: boolean
  onSwitch(isOn: boolean): void
  children: ReactNode
}

export function Machine({ name, status, isWell, isOn, onSwitch, children }: MachineProps) {
  return (
    <section className={`card machine ${name.toLowerCase()}`} aria-label={name}>
      <header>
        <h2>{name}</h2>
        <p className={isWell ? 'pill good' : 'pill warn'} role="status">
          {status}
        </p>
        <button
          type="button"
          className="switch"
          role="switch"
          aria-label={`${name} is online`}
          aria-checked={isOn}
          onClick={() => onSwitch(!isOn)}
        />
      </header>
      {children}
    </section>
  )
}

/** One key of the plan. */
export function Fact({
  name,
  isPending,
  children,
}: {
  name: string
  isPending: boolean
  children: ReactNode
}) {
  return (
    <div>
      <dt>
        {name} {isPending && <em>pending</em>}
      </dt>
      <dd>{children}</dd>
    </div>
  )
}
