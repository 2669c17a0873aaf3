import { type ComponentProps, type ReactNode, useEffect, useState } from 'react'
import type { Action } from './hooks.ts'

/** For text that a phone must not correct. */
export const VERBATIM = { autoComplete: 'off', autoCapitalize: 'off', autoCorrect: 'off', spellCheck: false }

export function Card({ title, about, children }: { title: string; about?: ReactNode; children: ReactNode }) {
  return (
    <section className="card" aria-label={title}>
      <h2>{title}</h2>
      {about && <p className="about">{about}</p>}
      {children}
    </section>
  )
}

export function Field({ label, ...input }: { label: string } & ComponentProps<'input'>) {
  return (
    <label className="field">
      <span>{label}</span>
      <input {...VERBATIM} {...input} />
    </label>
  )
}

export function Failure({ error }: { error: Error | undefined }) {
  return (
    error && (
      <p className="failure" role="alert">
        {error.message}
      </p>
    )
  )
}

interface FormProps {
  action: Action
  /** Gets the text of each named field. */
  onSubmit(fields: Record<string, string>, form: HTMLFormElement): unknown
  children: ReactNode
}

export function Form({ action, onSubmit, children }: FormProps) {
  return (
    <form
      className="row"
      onSubmit={(event) => {
        event.preventDefault()
        const form = event.currentTarget
        action.run(() => onSubmit(Object.fromEntries(new FormData(form)) as Record<string, string>, form))
      }}
    >
      {children}
    </form>
  )
}

/** Asks for a second press. */
export function DangerButton({ label, onConfirm }: { label: string; onConfirm(): void }) {
  const [isAsking, setAsking] = useState(false)
  function press(): void {
    if (isAsking) onConfirm()
    setAsking(!isAsking)
  }
  return (
    <button
      type="button"
      className={isAsking ? 'danger asking' : 'danger'}
      onClick={press}
      onBlur={() => setAsking(false)}
    >
      {isAsking ? `Really ${label.toLowerCase()}?` : label}
    </button>
  )
}

export function CloseButton({ label, onClick }: { label: string; onClick(): void }) {
  return (
    <button type="button" className="icon" aria-label={label} onClick={onClick}>
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <path d="M7 7l10 10M17 7 7 17" />
      </svg>
    </button>
  )
}

const UNITS = [
  [86_400, 'd'],
  [3600, 'h'],
  [60, 'min'],
] as const

/** The time until a deadline, which ticks. */
export function Countdown({ to }: { to: number }) {
  const [, tick] = useState(0)
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 500)
    return () => clearInterval(timer)
  }, [])
  const seconds = Math.max(Math.ceil((to - Date.now()) / 1000), 0)
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? [1, 's']
  return `${Math.round(seconds / size)} ${unit}`
}
